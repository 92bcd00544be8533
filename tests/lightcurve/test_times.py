"""Dates on a curve's time axis, and mistyped or mixed times."""

import numpy as np
import pytest
from astropy.time import Time
from astropy.utils import iers

import starbeat as sb

RNG = np.random.default_rng(0)
MJD = np.sort(RNG.uniform(58000, 58900, 300))
MAG = 15 + 0.3 * np.sin(2 * np.pi * MJD / 0.57) + RNG.normal(0, 0.02, 300)
ERROR = np.full(300, 0.02)


@pytest.fixture(autouse=True)
def disable_leap_second_download():
    with iers.conf.set_temp("auto_download", False):
        yield


@pytest.fixture(params=["arrays", "mjd", "HJD-2450000", "btjd"])
def curve_and_dates(request):
    dates = Time(MJD, format="mjd")
    if request.param == "arrays":
        return sb.LightCurve(MJD, MAG, ERROR), dates
    days = {"mjd": MJD, "HJD-2450000": dates.jd - 2450000, "btjd": dates.tdb.jd - 2457000}[request.param]
    return sb.read({request.param: days, "mag": MAG, "magerr": ERROR}), dates


def test_select_time_and_fold_convert_dates_to_the_origin_of_the_curve(curve_and_dates):
    curve, dates = curve_and_dates
    margin = Time(58000.00001, format="mjd") - Time(58000, format="mjd")
    assert curve.select_time(dates[10] - margin, dates[19] + margin).row.tolist() == list(range(10, 20))
    assert curve.fold(0.57, dates[7]).time == pytest.approx(curve.fold(0.57, curve.time[7]).time, abs=1e-7)


def test_conversions_keep_the_dates(curve_and_dates):
    curve, dates = curve_and_dates
    expected = dates.tdb.jd if curve.meta.get("time_scale") == "tdb" else dates.jd
    assert curve.to_lightkurve().time.jd == pytest.approx(expected, abs=1e-7)
    for converted in (curve.to_lightkurve(), curve.to_astropy(), curve.to_pandas()):
        restored = sb.read(converted)
        assert restored.time + restored.time_origin == pytest.approx(expected, abs=1e-7)


def test_a_date_is_refused_on_a_curve_of_unknown_origin():
    with pytest.raises(sb.InputError, match="no known origin"):
        sb.LightCurve(MJD - 58000, MAG, ERROR).select_time(Time(58100, format="mjd"))


@pytest.mark.parametrize("column", [None, "mjd", "time"])
@pytest.mark.parametrize("mistyped", [580000.0, 1900000.0, 5800000.0, 5800.5, 85000.0])
def test_a_mistyped_time_is_dropped_and_counted(column, mistyped):
    time = np.where(np.arange(300) == 40, mistyped, MJD)
    curve = sb.read({column: time, "mag": MAG, "err": ERROR}) if column else sb.LightCurve(time, MAG, ERROR)
    assert curve.dropped == {"bad_time": 1}
    np.testing.assert_array_equal(curve.time, np.delete(MJD, 40))
    assert "assumed_time_origin" not in curve.flags


@pytest.mark.parametrize(
    "time",
    [
        np.append(MJD[:-1], 60000.0),
        np.append(58000 + np.arange(290) / 1000, 60000 + np.arange(10) / 1000),
        np.append(np.arange(2380000.0, 2440000, 6000), MJD[10:] + 2400000.5),
        np.geomspace(1, 1e7, 300),
    ],
)
def test_sparse_early_points_and_short_later_visits_are_kept(time):
    assert len(sb.LightCurve(time, MAG, ERROR)) == 300


def test_julian_dates_and_mjds_in_one_column_are_aligned():
    time = MJD + 2400000.5 * (np.arange(300) % 2)
    for curve in (sb.read({"hjd": time, "mag": MAG, "err": ERROR}), sb.LightCurve(time, MAG, ERROR)):
        assert curve.time == pytest.approx(MJD + 2400000.5, abs=0.001)
        assert curve.flags == ("assumed_time_origin",)
