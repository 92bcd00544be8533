import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starbeat import InputError, LightCurve, LightCurves, UnusableCurve

RNG = np.random.default_rng(0)
TIME = np.sort(RNG.uniform(0, 300, 120))
MAG = 15 + 0.3 * np.sin(2 * np.pi * TIME / 0.57) + RNG.normal(0, 0.05, 120)
ERR = np.full(120, 0.05)


def assert_same(a, b, names=("time", "value", "error", "band", "segment")):
    for name in names:
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
    assert a.band_names == b.band_names


@pytest.mark.parametrize(
    ("column", "bad", "reason"),
    [
        (0, np.nan, "bad_time"),
        (0, 0.0, "bad_time"),
        (1, np.nan, "missing_value"),
        (1, np.inf, "missing_value"),
        (1, 99.99, "placeholder"),
        (1, np.float32(99.99), "placeholder"),
        (1, -99, "placeholder"),
        (1, 0, "placeholder"),
        (2, 9.999, "placeholder"),
        (2, 0, "bad_error"),
        (2, -1, "bad_error"),
        (2, np.nan, "bad_error"),
    ],
)
def test_a_bad_row_is_dropped_and_counted(column, bad, reason):
    columns = [TIME + 2458000, MAG.copy(), ERR.copy()]
    columns[column][7] = bad
    curve = LightCurve(*columns)
    assert curve.dropped == {reason: 1}
    np.testing.assert_array_equal(curve.value, np.delete(MAG, 7))
    assert np.isnan(curve.in_input_order(curve.value)[7])


def test_a_first_time_of_zero_negative_magnitudes_and_fluxes_are_data():
    for curve in (
        LightCurve(TIME - TIME[0], MAG - 22, ERR),
        LightCurve(TIME, flux=MAG - 15, fluxerr=ERR),
        LightCurve(TIME, MAG * 1e9, ERR * 1e9),
    ):
        assert len(curve) == 120


def test_columns_of_other_libraries():
    import astropy.units as u
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    from astropy.table import MaskedColumn
    from astropy.time import Time
    from astropy.utils.masked import Masked

    clean = LightCurve(TIME, MAG, ERR)
    for wrap in (pd.Series, pl.Series, pa.array, list, lambda x: x.astype(">f8")):
        curve = LightCurve(wrap(TIME), wrap(MAG), wrap(ERR))
        assert_same(curve, clean)
        assert all(type(x) is np.ndarray and x.flags.carray for x in (curve.time, curve.value, curve.error))
    hours = LightCurve(TIME * 24 * u.h, MAG * u.mag, ERR * 1000 * u.mmag)
    np.testing.assert_allclose([hours.time, hours.error], [TIME, ERR])
    dates = Time(TIME + 58000, format="mjd", scale="tai")
    for time in (dates, dates.datetime64, pd.Series(dates.datetime64).dt.tz_localize("UTC")):
        np.testing.assert_allclose(LightCurve(time, MAG, ERR).time, TIME + 2458000.5, atol=1e-8, rtol=0)
    assert LightCurve(TIME, MAG * u.mJy, ERR * u.mJy).kind == "flux"
    mask = np.arange(120) == 3
    for masked in (
        np.ma.array(MAG, mask=mask),
        MaskedColumn(MAG, mask=mask),
        Masked(MAG * u.mag, mask=mask),
        pd.Series(MAG, dtype="Float64").mask(mask),
        pl.Series(pa.array(MAG, mask=mask)),
    ):
        assert LightCurve(TIME, masked, ERR).dropped == {"missing_value": 1}


def test_lost_time_precision_is_recorded():
    single = (TIME + 2458000).astype(np.float32)
    for time in (single, single.astype(float), single.astype(str).astype(float)):
        assert LightCurve(time, MAG, ERR).time_resolution == 0.25
    assert LightCurve((TIME + 58000).astype(np.float32), MAG, ERR).time_resolution == 2**-8
    assert LightCurve(TIME + 2458000, MAG, ERR).time_resolution == 0
    assert LightCurve(np.arange(120) + 2458000, MAG, ERR).time_resolution == 0


def test_bands():
    band = np.where(np.arange(120) % 3, "V", "I")
    curve = LightCurve(TIME, MAG, np.where(band == "I", np.nan, ERR), band=band, segment=TIME > 100)
    assert (len(curve), curve.flags) == (120, ("no_errors",))
    best = curve.select_band()
    assert (best.band_names, len(best), best.flags, best.band.max()) == (("V",), 80, (), 0)
    assert best.select_band() is best
    assert curve.select_band("I").flags == ("no_errors",)
    assert curve.join_bands().n_segments == 4
    with pytest.raises(UnusableCurve, match="I, V"):
        curve.select_band("g")


def test_unusable_columns_are_named():
    with pytest.raises(InputError, match="120 times but 119 values"):
        LightCurve(TIME, MAG[1:])
    with pytest.raises(InputError, match="numbers"):
        LightCurve(["a"], [1.0])


ROWS = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from([1.0, 2.0, 3.5, np.nan]),
        st.sampled_from([14.0, 15.0, 99.99, np.nan]),
        st.sampled_from([0.1, 0.2, 0.0]),
        st.sampled_from("gr"),
        st.integers(0, 2),
    ),
    min_size=1,
    max_size=30,
)


@given(ROWS, st.randoms())
def test_a_batch_equals_its_curves_one_by_one_in_any_order(rows, random):
    ids, time, mag, err, band, segment = map(np.array, zip(*rows, strict=True))
    batch = pickle.loads(pickle.dumps(LightCurves.from_rows(ids, time, mag, err, band=band, segment=segment)))
    assert batch.ids == list(dict.fromkeys(ids))
    for curve, best, rebuilt in zip(batch, batch.select_band(), LightCurves.from_curves(batch), strict=True):
        row_indices = np.flatnonzero(ids == curve.id)
        np.testing.assert_array_equal(mag[row_indices][curve.row], curve.value)
        random.shuffle(row_indices)
        single = LightCurve(
            time[row_indices],
            mag[row_indices],
            err[row_indices],
            band=band[row_indices],
            segment=segment[row_indices],
        )
        assert_same(curve, single)
        assert_same(curve, rebuilt)
        assert_same(curve, batch.take(slice(None, None, -1))[curve.id])
        assert_same(best, single.select_band())
        assert (curve.dropped, best.flags) == (single.dropped, single.select_band().flags)
        assert len(curve) + sum(curve.dropped.values()) == len(row_indices)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"u": 61, "g": 57, "r": 59, "i": 60, "z": 62}, "g"),
        ({"zg": 30, "zr": 100, "zi": 110}, "zr"),
        ({"BP": 41, "G": 40, "RP": 42}, "G"),
        ({"V": 50, "I": 400}, "I"),
        ({"b": 21, "a": 20}, "a"),
    ],
)
def test_a_fixed_order_chooses_among_about_equally_sampled_bands(counts, expected):
    band = np.repeat(list(counts), list(counts.values()))
    curve = LightCurve(np.arange(len(band)), np.resize(MAG, len(band)), 0.05, band=band)
    assert curve.select_band().band_names == (expected,)
    assert LightCurves.from_curves([curve]).select_band().band_names == [(expected,)]


def test_fluxes_that_are_often_negative_are_flagged_until_a_reference_is_added():
    curve = LightCurve(TIME, flux=MAG - 15, fluxerr=ERR)
    assert curve.flags == ("difference_flux",)
    assert curve.with_values(value=curve.value + 100).in_magnitudes().flags == ()


@pytest.mark.parametrize(("limit", "is_flagged"), [(15.1, True), (14.0, False)])
def test_limits_at_minimum_light_make_the_amplitude_a_lower_limit(limit, is_flagged):
    from starbeat import read

    curve = read({"time": TIME, "mag": [f">{limit}" if mag > 15.1 else str(mag) for mag in MAG], "err": ERR})
    assert ("amplitude_lower_limit" in curve.flags) == is_flagged
