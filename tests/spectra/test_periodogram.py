import numpy as np
import pytest
from astropy.timeseries import LombScargle
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import simulate_sine, simulate_sine_arrays

import starbeat as sb
from starbeat.spectra.sampling import find_regular_step


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(8, 400), st.integers(2, 20_000), st.booleans())
def test_power_matches_astropy(seed, points, size, nightly):
    rng = np.random.default_rng(seed)
    time = rng.integers(0, 1000, points) + rng.uniform(0, 0.05 if nightly else 1, points)
    error = 10 ** rng.uniform(-2.5, -1, points)
    mag = np.sin(time * rng.uniform(0, 20)) + rng.normal(0, 0.3, points)
    frequency = np.linspace(2e-4, rng.uniform(0.1, 12), size)
    some = np.unique(np.r_[0, 1, size - 1, rng.integers(0, size, 200), np.argsort(abs(frequency - 1))[:20]])
    expected = LombScargle(time, mag, error).power(frequency[some], method="slow")
    curve = sb.LightCurve(time, mag, error)
    assert_allclose(sb.periodogram(curve, frequency).power[some], expected, atol=1e-7)
    assert_allclose(sb.periodogram(curve, frequency[some]).power, expected, atol=1e-7)


def test_default_grid_finds_the_sine():
    result = sb.periodogram(simulate_sine())
    assert result.period[result.power.argmax()] == pytest.approx(0.57, rel=3e-4)
    assert result.period.min() == pytest.approx(0.04)


def test_a_batch_equals_its_curves_and_survives_a_bad_one():
    curves = [simulate_sine(1), sb.LightCurve([1, 2], [1, 2], [1, 1]), simulate_sine(2, 40)]
    frequency = np.linspace(0.01, 5, 500)
    first, bad, last = sb.periodogram(sb.LightCurves.from_curves(curves), frequency)
    assert_array_equal(first.power, sb.periodogram(curves[0], frequency).power)
    assert_array_equal(last.power, sb.periodogram(curves[2], frequency).power)
    assert np.isnan(bad.power).all()


def test_integer_times_stop_at_nyquist_and_keep_power_in_range():
    time, mag, error = simulate_sine_arrays()
    curve = sb.LightCurve(np.rint(time), mag, error)
    assert sb.periodogram(curve).period.min() == pytest.approx(2)
    power = sb.periodogram(curve, np.arange(1, 4001) / 1000).power
    assert ((power >= 0) & (power <= 1)).all()


def test_regular_cadences_are_told_from_nightly_ones():
    def step(time):
        return find_regular_step(sb.LightCurve(time, np.ones(len(time))))

    rng = np.random.default_rng(0)
    spacecraft = np.flatnonzero(rng.random(20_000) < 0.9) / 720
    assert step(spacecraft + 0.005 * np.sin(spacecraft / 58)) == pytest.approx(1 / 720, rel=2e-4)
    assert step(np.arange(500) + rng.normal(0, 0.01, 500)) is None


def test_an_oversized_grid_is_refused():
    with pytest.raises(sb.UnusableCurve, match="Raise the shortest period"):
        sb.periodogram(simulate_sine(), min_period=1e-7)
