"""Containers, tables in memory, and the guessing of columns."""

import astropy.units as u
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from astropy.timeseries import TimeSeries
from inputs import make_sine_columns, make_survey_table

from starbeat import InputError, read

BASE = make_sine_columns()
TIME, MAG, ERR = BASE.values()


@pytest.mark.parametrize("format", ["fits", "votable", "ascii.ecsv", "ascii.ipac", "ascii.mrt", "parquet"])
def test_containers_keep_units_masks_and_ids(tmp_path, format):
    flux = MaskedColumn(MAG - 15, mask=np.arange(120) == 5, unit="mJy")
    table = Table(
        {"objid": [2**62 + 1] * 120, "time": TIME * 24 * u.h, "flux": flux, "e_flux": ERR * 1000 * u.uJy}
    )
    table.write(tmp_path / "file", format=format)
    curve = read(tmp_path / "file")
    assert (curve.id, curve.unit, curve.dropped) == (str(2**62 + 1), "mJy", {"missing_value": 1})
    np.testing.assert_allclose(
        [curve.time, curve.value, curve.error], np.delete([TIME, MAG - 15, ERR], 5, 1), atol=1e-9
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["fits", "ascii.ecsv", "parquet"])
def test_a_saved_time_series(tmp_path, format):
    series = TimeSeries(time=Time(TIME + 58000, format="mjd", scale="tdb"), data={"mag": MAG * u.mag})
    series.write(tmp_path / "file", format=format)
    curve = read(tmp_path / "file")
    np.testing.assert_allclose(curve.time + curve.meta["time_origin"], TIME + 2458000.5, rtol=0, atol=1e-8)
    assert "uncorrected_times" not in curve.flags


@pytest.mark.parametrize("format", ["fits", "votable", "parquet"])
def test_a_truncated_container_is_refused_by_name(tmp_path, format):
    Table(make_sine_columns(size=2000)).write(tmp_path / "file", format=format)
    (tmp_path / "cut").write_bytes((tmp_path / "file").read_bytes()[:9000])
    with pytest.raises(InputError, match=r"cut: .*truncated"):
        read(tmp_path / "cut")


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        Table,
        lambda columns: Table(columns).as_array(),
        lambda columns: pd.DataFrame(columns).set_index("time"),
        lambda columns: pd.DataFrame({name: values.astype(">f8") for name, values in columns.items()}),
        lambda columns: QTable(columns, units=["d", "mag", "mag"]),
        lambda columns: TimeSeries(
            time=Time(TIME, format="mjd", scale="tdb"), data={"mag": MAG, "magerr": ERR}
        ),
    ],
)
def test_tables_in_memory(make):
    curve = read(make(BASE))
    np.testing.assert_allclose([curve.time, curve.value, curve.error], [TIME, MAG, ERR])


def test_every_kind_of_nesting_gives_the_long_table(tmp_path):
    long = make_survey_table(5)
    frame = pl.from_arrow(long).group_by("id", maintain_order=True)
    fields = ["time", "mag", "magerr", "band"]
    nested = {
        "lists": frame.agg(fields),
        "struct of lists": frame.agg(fields).select("id", lc=pl.struct(fields)),
        "list of structs": frame.agg(lc=pl.struct(fields)),
        "lists of lists": pl.from_arrow(long)
        .group_by("id", "band", maintain_order=True)
        .agg(lc=pl.struct(fields[:3]))
        .group_by("id", maintain_order=True)
        .agg(survey=pl.struct("band", "lc")),
    }
    expected = read(long)
    for name, table in nested.items():
        table.write_parquet(tmp_path / name)
        for actual in (read(table), read(tmp_path / name)):
            assert (actual.ids, actual.band_names) == (expected.ids, expected.band_names)
            np.testing.assert_array_equal([actual.value, actual.band], [expected.value, expected.band])


def test_lists_of_unequal_length_are_never_paired_up():
    curves = read(
        pa.table(
            {"id": ["a", "b", "c"], "time": [[1.0, 2], None, [1.0, 2]], "mag": [[15.0], [9.0], [16.0, 17]]}
        )
    )
    assert [list(curve.value) for curve in curves] == [[], [], [16, 17]]
    assert curves[0].dropped == {"missing_value": 2}


def test_columns_in_the_directory_names_of_a_dataset(tmp_path):
    pq.write_to_dataset(make_survey_table(5), tmp_path, partition_cols=["band"])
    actual, expected = read(tmp_path), read(make_survey_table(5))
    assert (actual["00003"].band_names, actual["00003"].n_segments) == (("g", "r"), 1)
    np.testing.assert_array_equal(actual["00003"].value, expected["00003"].value)


@pytest.mark.parametrize(
    "names",
    [
        "MJD Mag MagErr",
        "t m e",
        "HJD Magnitude Uncertainty",
        "bjd_tdb psf_mag psf_mag_err",
        "JD-2450000 Vmag e_Vmag",
        "Time MAG_AUTO MAGERR_AUTO",
    ],
)
def test_usual_names(names):
    curve = read(
        dict(zip(names.split(), BASE.values(), strict=True)) | {"airmass": ERR * 30, "mag_limit": MAG + 5}
    )
    np.testing.assert_array_equal([curve.time, curve.value, curve.error], [TIME, MAG, ERR])


@pytest.mark.parametrize(
    "pattern", ["{}mag e_{}mag", "mag_{} magerr_{}", "{}_mag {}_err", "{} {}_err", "flux_{} fluxerr_{}"]
)
def test_bands_in_columns(pattern):
    columns = {"mjd": TIME}
    for shift, band in enumerate(["g", "I", "i"]):
        columns |= dict(zip(pattern.format(band, band).split(), (MAG + shift, ERR + shift), strict=True))
    curve = read(columns)
    assert curve.band_names == ("I", "g", "i")
    np.testing.assert_array_equal(
        [curve.select_band("i").value, curve.select_band("i").error], [MAG + 2, ERR + 2]
    )


@pytest.mark.parametrize(
    ("columns", "message", "options"),
    [
        (
            {"time": TIME, "mag_ap": MAG + 1, "mag_psf": MAG},
            "mag_ap, mag_psf.*--mag-column",
            {"mag_column": "MAG_PSF"},
        ),
        (BASE | {"mjd": TIME[::-1]}, "mjd, time.*--time-column", {"time_column": "time"}),
        (BASE | {"e_mag": ERR * 2}, "e_mag, magerr.*--error-column", {"error_column": "magerr"}),
        ({"time": TIME, "mag": MAG, "photerr": ERR}, "photerr.*--error-column", {"error_column": "photerr"}),
        (BASE | {"id": ["a"] * 120, "name": ["x", "y"] * 60}, "id, name.*--id-column", {"id_column": "id"}),
        (BASE | {"vsx_number": [1, 2] * 60}, "vsx_number.*--id-column", {"id_column": "none"}),
        (BASE | {"id": np.arange(120)}, "single epoch.*--id-column none", {"id_column": "none"}),
        (BASE | {"time": TIME // 100, "kind": ["x", "y"] * 60}, "kind.*--id-column", None),
        (BASE | {"time": 1.6e9 + TIME * 86400}, "cannot be days.*--time-unit", None),
        ({"when": TIME, "mag": MAG}, "when, mag.*--time-column", {"time_column": "when"}),
    ],
)
def test_an_ambiguous_table_is_refused_until_an_option_resolves_it(columns, message, options):
    with pytest.raises(InputError, match=message):
        read(columns)
    if options:
        curve = read(columns, **options)
        np.testing.assert_array_equal([curve.time, curve.value], [TIME, MAG])


def test_choices_that_are_not_ambiguous():
    both = read(
        {
            "mjd": TIME + 58000,
            "hjd": TIME + 2458000.503,
            "flux": MAG,
            "flux_err": ERR,
            "mag": MAG,
            "mag_err": ERR,
        }
    )
    assert (both.kind, both.time[0]) == ("mag", TIME[0] + 2458000.503)
    assert read(BASE | {"id": np.arange(120), "star": ["a", "b"] * 60}).ids == ["a", "b"]
    assert read(BASE | {"pb": ["g", "r"] * 60}).band_names == ("g", "r")
    assert read({"JD": TIME, "l_Vmag": ["", ">"] * 60, "Vmag": MAG}).dropped == {"limit": 60}
    assert read({"time": TIME, "mag": MAG}).flags == ("no_errors",)


def test_ids_that_lost_digits_are_refused():
    with pytest.raises(InputError, match="lost digits"):
        read(BASE | {"id": np.full(120, 4.05e18)})
