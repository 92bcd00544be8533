"""Each survey's quality rules and time keywords, and malformed rows and lists."""

import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import Table
from inputs import CHEAP, make_sine_columns, write_csv

import starbeat as sb
from starbeat.readers.options import ReadOptions
from starbeat.survey.runner import run_stages

TIME, MAG, ERROR = make_sine_columns().values()
MJD = TIME + 60000
POSITION = {"ra": np.full(120, 10.0), "dec": np.full(120, 5.0)}
ROW_INDEX = np.arange(120)


@pytest.mark.parametrize("index", range(9))
def test_each_made_download_gives_its_expected_counts(shared, index):
    entry = json.loads((shared / "downloads/expected_more.json").read_text())[index]
    path = shared / "downloads" / entry["file"]
    report = sb.inspect(path)
    assert (report["n_objects"], report["n_usable"]) == (entry["n_objects"], entry["n_usable"])
    curves = sb.read(path)
    if path.name == "ogip":
        assert curves[1].time[0] - curves[0].time[0] == pytest.approx(10)
    elif path.name == "timesys.vot":
        np.testing.assert_array_equal(curves.time, Table.read(path)["mjd"])
    else:
        assert ("difference_flux" in curves.flags) == (path.stem in ("rubin_dia_subset", "atlas_faq"))


def test_timezero_is_in_the_unit_of_the_timeunit_keyword(tmp_path):
    hdu = fits.table_to_hdu(Table({"TIME": TIME * 86400, "RATE": MAG, "ERROR": ERROR}, units={"TIME": "s"}))
    hdu.header.update(TIMEZERI=12000, TIMEZERF=0.25, TIMEUNIT="d", MJDREF=40000.0)
    hdu.writeto(tmp_path / "a.lc")
    curve = sb.read(tmp_path / "a.lc")
    assert curve.time + curve.time_origin == pytest.approx(TIME + 2452000.75, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "seconds_ahead_of_utc"),
    [("JD_TDB", 69.184), ("MJD_TAI", 37), ("MJD_TT", 69.184), ("mjdtt", 69.184), ("JD (TT)", 69.184)],
)
def test_a_time_scale_in_the_column_name_is_applied(name, seconds_ahead_of_utc):
    origin = 0 if "M" in name.upper() else 2400000.5
    expected = sb.read({"mjd": MJD, "mag": MAG} | POSITION)
    curve = sb.read({name: MJD + origin + seconds_ahead_of_utc / 86400, "mag": MAG} | POSITION)
    assert curve.time - origin == pytest.approx(expected.time, abs=1e-7)


def test_heliocentric_times_in_tt_are_not_corrected_again():
    curve = sb.read({"HJD_TT": MJD + 2400000.5, "mag": MAG} | POSITION)
    assert (curve.time.tolist(), curve.meta["time_scale"]) == ((MJD + 2400000.5).tolist(), "tt")


def make_rubin_sources(size, **columns):
    common = {"midpointMjdTai": MJD, "band": ["r"] * 120, "psfFlux": 900 + MAG, "psfFluxErr": ERROR}
    return {name: list(values[:size]) for name, values in (common | columns).items()}


def test_a_rubin_dia_object_catalogue_gives_its_forced_photometry(tmp_path):
    forced = make_rubin_sources(
        120,
        psfDiffFlux=MAG - 15,
        psfDiffFluxErr=ERROR,
        psfFlux_flag=ROW_INDEX < 2,
        psfDiffFlux_flag=ROW_INDEX >= 115,
        diff_PixelFlags_nodataCenter=ROW_INDEX == 50,
    )
    detections = make_rubin_sources(7, diaSourceId=ROW_INDEX)
    table = pa.table({"diaObjectId": [7], "diaSource": [detections], "diaObjectForcedSource": [forced]})
    pq.write_table(table, tmp_path / "a.parquet")
    curve = sb.read(tmp_path / "a.parquet")
    assert (curve.id, len(curve), curve.is_difference) == ("7", 118, False)
    curve = sb.read(tmp_path / "a.parquet", flux_column="psfDiffFlux")
    assert (len(curve), curve.is_difference) == (114, True)
    assert sb.read(table.drop_columns("diaObjectForcedSource")).is_difference


def test_atlas_reference_changes_start_segments():
    curve = sb.read({"MJD": 58200 + 3 * TIME, "uJy": MAG, "duJy": ERROR, "F": ["o"] * 120})
    np.testing.assert_array_equal(curve.segment, np.digitize(curve.time, [58417, 58882]))


def test_the_hard_mask_drops_qlp_low_precision_cadences():
    columns = {"TIME": TIME, "SAP_FLUX": MAG, "DET_FLUX": MAG, "DET_FLUX_ERR": ERROR, "ORBITID": [9] * 120}
    columns["QUALITY"] = np.where(ROW_INDEX < 10, 2**30, 0)
    assert [len(sb.read(columns, quality=quality)) for quality in ("default", "hard")] == [120, 110]


def test_neowise_rows_without_an_allwise_match_join_the_only_matched_source():
    columns = {"mjd": MJD, "w1mpro": MAG, "w1sigmpro": ERROR, "allwise_cntr": [55, None] * 60}
    curve = sb.read(columns)
    assert (curve.id, len(curve)) == ("55", 120)


@pytest.mark.parametrize("edited_row", [0, 3])
@pytest.mark.parametrize("edit", ["short", "no observer", "no band"])
def test_aavso_tab_separated_rows_may_be_short_or_have_empty_cells(tmp_path, edited_row, edit):
    last_cells = ["", "", "", "No", "", "G", "", "", "", "X CYG"]
    rows = [
        [f"245400{day}.5", "5.3", "", "", "Vis.", "OBS", "", "48" * (day % 2), *last_cells]
        for day in range(9)
    ]
    if edit == "short":
        del rows[edited_row][5:]
    else:
        rows[edited_row][5 if edit == "no observer" else 4] = ""
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, rows)))
    curve = sb.read(tmp_path / "a.tsv")
    assert (curve.id, len(curve)) == ("X CYG", 9)


@pytest.mark.parametrize("header", ["jd\tmag\tuncertainty\tairmass\n", ""])
def test_tab_separated_rows_may_lack_their_trailing_cells(tmp_path, header):
    rows = [f"245400{day}.5\t5.{day}\t0.01" + "\t1.2" * (day != 6) for day in range(9)]
    (tmp_path / "a.tsv").write_text(header + "\n".join(rows))
    assert sb.read(tmp_path / "a.tsv").error.tolist() == [0.01] * 9


def test_a_short_error_list_gives_its_median_and_a_short_band_list_drops_the_points():
    lists = {"time": [TIME] * 3, "mag": [MAG] * 3, "magerr": [ERROR[1:], ERROR, ERROR]}
    curves = sb.read(pa.table({"id": list("abc"), "band": [["g"] * 120] * 2 + [["g"] * 119]} | lists))
    assert [curve.error.tolist() for curve in curves] == [ERROR.tolist(), ERROR.tolist(), []]
    assert curves.flags[:2] == [("estimated_errors",), ()]
    assert curves[2].dropped == {"unequal_lists": 120}


@pytest.mark.parametrize("last_row", ["Total,,1800.5,", "TOTAL,17000.1,1800.5,6", "Average,,15.0,0.05"])
def test_a_summary_row_is_counted_and_is_no_object(tmp_path, last_row):
    path = write_csv(tmp_path / "a.csv", {"id": ["a"] * 120} | make_sine_columns())
    path.write_text(path.read_text() + last_row)
    report = sb.inspect(path)
    assert (report["n_objects"], report["n_usable"], report["n_rows"]) == (1, 120, 121)


def test_files_that_a_directory_search_skips_are_counted(tmp_path):
    write_csv(tmp_path / "a.csv", make_sine_columns())
    for name in ("b.json", "README.md", ".hidden"):
        (tmp_path / name).write_text("{}")
    report = sb.inspect(tmp_path)
    assert report["n_skipped"] == 2 and "b.json" in report["skipped"][1]


def test_a_carried_binary_column_is_exported_as_text(tmp_path):
    table = pa.table(make_sine_columns() | {"note": [b"=2+2\xff"] * 120})
    run_stages(table, tmp_path, CHEAP, reading=ReadOptions(carry="note"))
    sb.export(tmp_path, tmp_path / "a.csv")
    assert next(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))["note"] == "'=2+2\\xff"


def test_time_origin_must_be_finite():
    with pytest.raises(sb.InputError, match=r"time_origin.*nan"):
        sb.read(make_sine_columns(), time_origin=np.nan)


def test_aavso_rows_with_quotes_a_title_or_no_date_are_all_counted(tmp_path):
    cells = ["5.3", "", "", "Vis.", "OBS", *[""] * 5, "No", "", "G", "", "", "", "X CYG"]
    rows = [["" if day in (1, 4) else f"245400{day}.5", *cells] for day in range(9)]
    lines = ["Observations of X Cyg", *("\t".join(f'"{cell}"' for cell in row) for row in rows)]
    (tmp_path / "a.tsv").write_text("\n".join(lines))
    curve = sb.read(tmp_path / "a.tsv")
    assert (curve.id, len(curve), curve.dropped) == ("X CYG", 7, {"bad_time": 2})


def test_composed_and_decomposed_accents_name_one_object(tmp_path):
    write_csv(tmp_path / "E\u0301toile.csv", make_sine_columns())
    write_csv(tmp_path / "more.csv", make_sine_columns(1) | {"id": ["\xc9toile", "E\u0301toile"] * 60})
    curve = sb.read(tmp_path)
    assert (curve.id, len(curve)) == ("\xc9toile", 240)
