"""Dirty forms of one curve, through the library and through the command line, with the real stages."""

import astropy.units as u
import numpy as np
import pandas as pd
import polars as pl
import pytest
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from inputs import make_sine_columns, run_cli, write_csv

import starbeat as sb
from starbeat import run

BASE = make_sine_columns()
TIME, MAG, ERR = BASE.values()
STAGES = "period,models"
FITTED = ["period", "amplitude", "qpo_period", "qpo_lnl", "drw_tau", "drw_lnl", "periodic_sigma"]


def with_cell(column, value, table=BASE):
    return table | {column: np.where(np.arange(120) == 7, value, table[column])}


@pytest.fixture(params=["library", "command line"])
def measure(request, tmp_path_factory):
    """The catalogue's row for a dict of columns. The command line gets them as a FITS file."""

    def get_row(columns):
        if request.param == "library":
            return run(columns, only=STAGES).to_pandas().iloc[0]
        directory = tmp_path_factory.mktemp("dirty")
        Table(columns).write(directory / "star.fits")
        assert run_cli("run", directory / "star.fits", "-o", directory / "out", "--only", STAGES) == 0
        return pd.read_parquet(directory / "out/catalog.parquet").iloc[0]

    return get_row


@pytest.fixture(scope="module")
def clean():
    return run(BASE, only=STAGES).to_pandas().iloc[0]


def assert_same_fit(actual, expected, names=FITTED):
    np.testing.assert_allclose(actual[names].astype(float), expected[names].astype(float), rtol=1e-3)


ONE_BAD_ROW = {
    "NaN": with_cell("mag", np.nan),
    "infinite": with_cell("mag", np.inf),
    "zero error": with_cell("magerr", 0),
    "negative error": with_cell("magerr", -0.05),
    "masked": BASE | {"mag": MaskedColumn(MAG, mask=np.arange(120) == 7)},
    "99.99": with_cell("mag", 99.99),
    "a time of 0 among Julian dates": with_cell("time", 0, BASE | {"time": TIME + 2458000}),
}


@pytest.mark.parametrize("name", ONE_BAD_ROW)
def test_a_bad_row_is_dropped_and_counted(measure, name):
    row = measure(ONE_BAD_ROW[name])
    assert (row.status, row.n_points, row.n_dropped) == ("ok", 119, 1)
    assert row.period == pytest.approx(0.57, abs=1e-3)
    assert sb.find_period(sb.LightCurve(*ONE_BAD_ROW[name].values())).period == pytest.approx(row.period)


SAME = {
    "shuffled": {name: np.random.default_rng(0).permutation(values) for name, values in BASE.items()},
    "Julian dates": BASE | {"time": TIME + 2458000},
    "big-endian": {name: values.astype(">f8") for name, values in BASE.items()},
    "single-precision values": BASE | {"mag": MAG.astype("f4"), "magerr": ERR.astype("f4")},
    "hours": BASE | {"time": TIME * 24 * u.h},
    "Time": BASE | {"time": Time(TIME + 58000, format="mjd", scale="tdb")},
    "every row twice": {name: np.tile(values, 2) for name, values in BASE.items()},
}


@pytest.mark.filterwarnings("ignore:Time column")
@pytest.mark.parametrize("name", SAME)
def test_the_same_fit(measure, clean, name):
    assert_same_fit(measure(SAME[name]), clean)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda columns: QTable(columns, units=["d", "mag", "mag"])]
)
def test_the_same_fit_from_other_libraries(clean, make):
    assert_same_fit(run(make(BASE), only=STAGES).to_pandas().iloc[0], clean)


def test_single_precision_times(measure, tmp_path):
    rounded = BASE | {"time": (TIME + 2458000).astype("f4")}
    as_text = run(write_csv(tmp_path / "star.csv", rounded), only=STAGES).to_pandas().iloc[0]
    for row in (measure(rounded), as_text):
        assert pd.isna(row.period)
        assert "precision" in row.status + row.message
    assert measure(BASE | {"time": (TIME + 58000).astype("f4")}).period == pytest.approx(0.57, abs=1e-3)


@pytest.mark.parametrize("step", [0, 1e-9])
def test_different_values_at_one_time_are_both_kept(measure, step):
    row = measure(with_cell("time", TIME[6] + step))
    assert row.n_points == 120
    assert np.isfinite([row.drw_lnl, row.qpo_lnl, row.periodic_lnl]).all()


@pytest.mark.parametrize("scale", [1e-15, 1e9])
def test_fluxes_of_any_size(measure, clean, scale):
    row = measure({"time": TIME, "flux": MAG * scale, "flux_err": ERR * scale})
    assert_same_fit(row, clean, ["period", "qpo_period", "drw_tau"])
    assert row.drw_sigma == pytest.approx(clean.drw_sigma * scale, rel=1e-3, abs=0)


@pytest.mark.parametrize("kept", ["constant", 0, 1, 5])
def test_nothing_to_measure_gives_a_status_and_nulls(measure, kept):
    row = measure(
        BASE
        | {"mag": np.full(120, 15.0) if kept == "constant" else np.where(np.arange(120) < kept, MAG, np.nan)}
    )
    assert row.status == {"constant": "constant_values", 0: "no_data"}.get(kept, "too_few_points")
    assert row[FITTED].isna().all()


def test_missing_errors_are_fitted_and_flagged(measure):
    row = measure({"time": TIME, "mag": MAG})
    assert "no_errors" in row["flags"]
    assert row.period == pytest.approx(0.57, abs=1e-3)


def test_only_short_periods_from_uncorrected_times_are_flagged(measure):
    assert "uncorrected_times" in measure({"mjd": TIME + 58000, "mag": MAG, "magerr": ERR})["flags"]
    assert "uncorrected_times" not in measure({"mjd": 10 * TIME + 58000, "mag": MAG, "magerr": ERR})["flags"]
