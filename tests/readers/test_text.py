"""Text as people and spreadsheets save it gives the clean file's curve, or a message that names the cause."""

import re
from compression import bz2, gzip, lzma, zstd

import numpy as np
import pytest
from astropy.table import Table
from inputs import make_sine_columns

from starbeat import InputError, read
from starbeat.readers.containers import text

BASE = make_sine_columns(size=30)
ROWS = "".join(f"{t},{m},{e}\n" for t, m, e in zip(*BASE.values(), strict=True))
HEADER = "time,mag,magerr\n"
CLEAN = HEADER + ROWS


def to_decimal_commas(content, delimiter=";"):
    return content.replace(",", delimiter).replace(".", ",")


def quote_cells(content, delimiter=","):
    return re.sub(f"[^{delimiter}\n]+", r'"\g<0>"', content)


EQUIVALENT_TEXTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": to_decimal_commas(CLEAN),
    "decimal commas between tabs": to_decimal_commas(CLEAN, "\t"),
    "decimal commas between spaces, no header": to_decimal_commas(ROWS, " "),
    "quoted decimal commas": quote_cells(to_decimal_commas(CLEAN), ";").replace(";", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with tabs": HEADER.replace(",", "\t") + ROWS.replace(",", "\t\t"),
    "spaces": "  " + CLEAN.replace(",", "   "),
    "bars": CLEAN.replace(",", " | "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + ROWS.replace(",", " "),
    "title rows": "Photometry of star 12, night 3\nExported,2024-01-01,5\n,,\n" + CLEAN,
    "title above no header": "Star 12 in the V band\n" + ROWS.replace(",", " "),
    "Excel's separator line": "sep=;\n" + to_decimal_commas(CLEAN),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n", 3) + ",,\n",
    "padded, upper-case header": " TIME , MAG , MAG_ERR \n" + ROWS.replace(",", " , "),
    "quoted": quote_cells(CLEAN),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "commented header": "# taken in 2020\n# Time Magnitude Error\n" + ROWS.replace(",", " "),
    "comment that is no header": "# time in days\n" + ROWS.replace(",", " "),
    "units in the header": "time (d)  mag [mag]  e_mag\n" + ROWS.replace(",", " "),
    "rows of units and dashes": HEADER + "d,mag,mag\n---,---,---\n" + ROWS,
    "header repeated": HEADER + ROWS.replace("\n", "\n" + HEADER, 1),
    "no header": ROWS,
    "no final newline": CLEAN.rstrip(),
    "a band for a name": "HJD,V,V_err\n" + ROWS,
}


def write(tmp_path, content, name="star.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def assert_is_base(curve):
    np.testing.assert_array_equal([curve.time, curve.value, curve.error], list(BASE.values()))
    assert (curve.id, curve.kind, curve.dropped) == ("star", "mag", {})


@pytest.mark.parametrize("name", EQUIVALENT_TEXTS)
def test_gives_the_clean_curve(tmp_path, name):
    assert_is_base(read(write(tmp_path, EQUIVALENT_TEXTS[name])))


@pytest.mark.parametrize("delimiter", [",", " "])
@pytest.mark.parametrize("form", ["{}T{}", "{} {}", "{}T{}Z"])
def test_iso_dates(tmp_path, delimiter, form):
    rows = [["date", "mag"], *([form.format(f"2020-01-0{day}", "18:00:00"), "15.1"] for day in (1, 2))]
    curve = read(write(tmp_path, "\n".join(map(delimiter.join, rows))))
    assert list(curve.time) == [2458850.25, 2458851.25]


@pytest.mark.parametrize(
    "header", ["time (h),mag,magerr\n", "time_hours,mag,magerr\n", HEADER + "h,mag,mag\n"]
)
def test_times_in_hours(tmp_path, header):
    np.testing.assert_allclose(read(write(tmp_path, header + ROWS)).time, BASE["time"] / 24)


TEXTS_BY_ERROR = {
    "decimal commas in a comma-separated": HEADER + ROWS.replace(".", ","),
    "one decimal mark": CLEAN.replace(",", ";") + "1,234;15.0;0.05\n",
    "ISO 8601": HEADER + "01/02/2024,15.0,0.05\n02/02/2024,15.1,0.05\n",
    "separate columns": "date,time,mag\n2024-02-01,03:00:00,15.0\n2024-02-01,04:00:00,15.1\n",
    "truncated": CLEAN[:-9],
    "UTF-16": CLEAN.encode("utf-16"),
    "is empty": "",
    "no rows": "Dear colleague,\nthe data follow.\n",
    "workbook": b"PK\x03\x04\x14\0",
    "damaged": gzip.compress(CLEAN.encode())[:-20],
    "spreadsheets": "id,time,mag\n4.05709E+18,1.5,15\n4.05709E+18,2.5,15.1\n",
    "no column holds times": "# phase mag err\n" + ROWS.replace(",", " "),
    "do not look like time": "".join(f"7 {row}\n" for row in ROWS.replace(",", " ").splitlines()),
    "number them": "".join(f"{row},14.2,0.03\n" for row in ROWS.splitlines()),
}


@pytest.mark.parametrize("cause", TEXTS_BY_ERROR)
def test_is_refused_with_the_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"star.txt: .*{cause}"):
        read(write(tmp_path, TEXTS_BY_ERROR[cause]))


def test_options_read_a_file_without_a_header(tmp_path):
    path = write(tmp_path, TEXTS_BY_ERROR["number them"])
    curve = read(path, time_column=1, mag_column=[2, 4], error_column="3,5", band_names="V,I")
    assert_is_base(curve.select_band("V"))
    assert set(curve.select_band("I").error) == {0.03}


def test_errors_beside_their_bands_need_no_names_of_their_own(tmp_path):
    curve = read(write(tmp_path, "time g err r err i err\n1.5 15 0.1 16 0.2 17 0.3\n"))
    assert (curve.band_names, list(curve.error)) == (("g", "i", "r"), [0.1, 0.3, 0.2])


def test_a_file_of_placeholders_has_no_points(tmp_path):
    assert read(write(tmp_path, "1.5 99.99 9.99\n2.5 99.99 9.99\n")).dropped == {"placeholder": 2}


def test_blocks_end_on_whole_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 999)
    rows = "".join(f'{i},15.{i},0.1,"a note,\nin two lines"\n' for i in range(1, 3000))
    curve = read(write(tmp_path, "time,mag,magerr,note\n" + rows))
    assert list(curve.time) == list(range(1, 3000))


@pytest.mark.parametrize(("codec", "suffix"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz"), (zstd, "zst")])
@pytest.mark.parametrize("format", ["csv", "fits"])
def test_compressed_files_are_read(tmp_path, codec, suffix, format):
    Table(BASE).write(tmp_path / "plain", format=format)
    assert_is_base(
        read(write(tmp_path, codec.compress((tmp_path / "plain").read_bytes()), f"star.{format}.{suffix}"))
    )
