import numpy as np
import pytest

import starbeat as sb

TIME = np.sort(np.random.default_rng(0).uniform(0, 3000, 200))


def simulate_walk(seed, time=TIME):
    return sb.simulate(time, "drw", sigma=0.2, tau=300, error=0.02, seed=seed)


def test_p_values_of_red_noise_are_uniform():
    curves = [simulate_walk(seed, TIME[::4]) for seed in range(240)]
    p = np.array(
        [
            sb.periodicity(curve, min_period=100, simulations=9, seed=seed + 1000).p_value
            for seed, curve in enumerate(curves)
        ]
    )
    levels = np.arange(1, 10) / 10
    assert np.mean(p[:, None] <= levels + 1e-9, axis=0) == pytest.approx(levels, abs=0.1)
    assert np.mean(p <= 0.1) == pytest.approx(0.1, abs=0.06)


def test_a_large_p_value_needs_few_simulations():
    results = [
        sb.periodicity(simulate_walk(seed, TIME[::4]), min_period=100, simulations=39) for seed in range(10)
    ]
    counts = [result.simulations for result in results if result.p_value > 0.53]
    assert counts
    assert max(counts) < 20


def test_a_sinusoid_is_found_across_joined_surveys_with_an_outlier():
    curve = simulate_walk(1)
    late = curve.time > 1500
    mag = curve.value + 0.1 * np.sin(2 * np.pi * curve.time / 73) + 2 * late + 3 * (np.arange(200) == 50)
    joined = sb.LightCurve(curve.time, mag, curve.error, band=np.where(late, "a", "b")).join_bands()
    result = sb.periodicity(joined, simulations=199)
    assert result.period == pytest.approx(73, rel=0.01)
    assert (result.p_value, result.simulations) == (1 / 200, 199)


def test_a_range_beyond_the_span_is_refused_with_advice():
    with pytest.raises(sb.UnusableCurve, match="shorter shortest period"):
        sb.periodicity(simulate_walk(0, TIME / 200), min_period=10)


def test_a_slow_sinusoid_that_the_null_absorbs_is_still_found():
    time = np.sort(np.random.default_rng(1).uniform(0, 3000, 400))
    curve = sb.simulate(time, "drw", sigma=0.04, tau=25, error=0.02, seed=3)
    result = sb.periodicity(curve.with_values(value=curve.value + 0.14 * np.sin(time / 200)), simulations=49)
    assert (result.period, result.p_value) == (pytest.approx(400 * np.pi, rel=0.1), 1 / 50)
