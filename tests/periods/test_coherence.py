import numpy as np
import pytest
from oracles import simulate_sine_arrays, simulate_wandering_sawtooth

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times

TIMES = draw_seasonal_times(np.random.default_rng(0))


def test_a_strictly_periodic_sawtooth_is_coherent_though_the_qpo_says_not():
    curve = simulate_wandering_sawtooth(TIMES, 5.3, np.inf, np.random.default_rng(0))
    result, qpo = sb.coherence(curve), sb.fit(curve, "qpo")
    assert qpo.tau / qpo.period < 100
    assert result.is_periodic
    assert result.is_lower_limit
    assert result.harmonics >= 5


@pytest.mark.parametrize("period", [0.6, 5])
@pytest.mark.parametrize("ratio", [10, 100])
def test_a_wandering_phase_gives_its_own_coherence_time(period, ratio):
    rng = np.random.default_rng(1)
    results = [
        sb.coherence(simulate_wandering_sawtooth(TIMES, period, ratio * period, rng)) for _ in range(11)
    ]
    assert 1 / 1.5 < np.median([result.coherence for result in results]) / ratio < 1.5
    assert not any(result.is_periodic for result in results)


def test_an_outlier_leaves_a_sine_coherent():
    time, mag, error = simulate_sine_arrays()
    mag[60] += 3
    result = sb.coherence(sb.LightCurve(time, mag, error))
    assert (result.is_periodic, result.n_outliers) == (True, 1)
    assert result.period == pytest.approx(0.57, rel=1e-3)


def test_lower_limits_hold():
    rng = np.random.default_rng(2)
    results = [
        sb.coherence(simulate_wandering_sawtooth(TIMES[::4], 3, 1e6, rng, error=0.03)) for _ in range(40)
    ]
    limits = np.array([result.tau for result in results if result.is_lower_limit])
    assert len(limits) > 10
    assert np.mean(limits < 1e6) > 0.85


def test_noise_has_no_coherence():
    results = [
        sb.coherence(sb.simulate(TIMES, "white", sigma=0.01, error=0.02, seed=seed)) for seed in range(10)
    ]
    assert all(np.isnan(result.coherence) and not result.is_periodic for result in results)


def test_a_given_period_is_held():
    assert sb.coherence(sb.LightCurve(*simulate_sine_arrays()), period=0.57).period == pytest.approx(
        0.57, rel=1e-12
    )


def test_a_random_walk_is_incoherent():
    walks = [sb.simulate(TIMES, "drw", sigma=0.2, tau=300, error=0.02, seed=seed) for seed in range(12)]
    assert sum(sb.coherence(walk, min_period=0.5).coherence > 2 for walk in walks) <= 1


def test_narrow_eclipses_seen_from_space_are_periodic():
    rng, time = np.random.default_rng(0), np.arange(1300) / 48
    for period in (1.7, 3.3, 6.1):
        dips = [np.clip(1 - abs((time / period - at + 0.5) % 1 - 0.5) / 0.03, 0, 0.8) for at in (0, 0.5)]
        curve = sb.LightCurve(time, rng.normal(0.7 * dips[0] + 0.3 * dips[1], 0.0015), 0.0015)
        result = sb.coherence(curve)
        assert result.is_periodic is not False
        assert result.period == pytest.approx(period, rel=1e-3)
        assert len(sb.find_period(curve).modes) == 1
        fitted = result.fit.curve
        assert np.allclose(
            fitted.value + result.fine_structure(fitted.time), curve.value[fitted.row], atol=0.01
        )


def test_random_walks_seen_in_pairs_are_not_periodic():
    rng, is_periodic = np.random.default_rng(0), []
    for _ in range(25):
        visits = np.round(rng.uniform(0, 4000, 20)) / 4
        walk = sb.simulate([*visits, *(visits + 0.074)], "drw", sigma=0.2, tau=300, error=0.02, seed=rng)
        is_periodic.append(sb.coherence(walk).is_periodic)
    assert is_periodic.count(True) <= 2
