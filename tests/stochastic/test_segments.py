"""Many segments, in sequence or interleaved, against dense solves."""

import numpy as np
import pytest
from term_oracles import build_covariance, compute_dense_lnl, draw_parameters, simulate_noise

import starbeat as sb
from starbeat.stochastic.alignment import BandAlignment
from starbeat.stochastic.observations import build_observations
from starbeat.stochastic.robust import compute_walk_residuals


@pytest.mark.parametrize("model", ["white", "drw", "qpo+drw", "sho+drw", "rotation"])
def test_interleaved_segments_agree_with_a_dense_solve(model):
    rng = np.random.default_rng(0)
    curve = simulate_noise(
        rng, 200, segment=rng.integers(20, size=200), band=rng.choice(["g", "r", "r"], 200)
    )
    values, amplitude = (
        draw_parameters(model, rng),
        np.where(curve.band == 0, 1 if model == "white" else 1.7, 1),
    )
    covariance = build_covariance(model, curve.time, values) * np.outer(amplitude, amplitude) + np.diag(
        curve.error**2
    )
    segment = curve.join_bands().segment
    trend = np.column_stack([np.eye(segment.max() + 1)[segment], (curve.time[:, None] / 100 - 1) ** [1, 2]])
    likelihood = sb.Likelihood(curve, model, band="all", trend="quadratic")
    assert likelihood._system.table.shape[1] < 12
    expected = compute_dense_lnl(covariance, curve.value, trend)
    assert likelihood(**values, amplitude_g=1.7) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("segment", [np.zeros(90, int), np.arange(90) // 10, np.arange(90) % 7])
def test_leave_one_out_residuals_agree_with_a_dense_solve(segment):
    curve, parameters = (
        simulate_noise(np.random.default_rng(1), 90, segment=segment),
        {"sigma": 0.3, "tau": 20.0},
    )
    precision = np.linalg.inv(build_covariance("drw", curve.time, parameters) + np.diag(curve.error**2))
    trend = np.column_stack([np.eye(curve.n_segments)[curve.segment], curve.time])
    weighted = trend.T @ precision
    detrended = curve.value - trend @ np.linalg.solve(weighted @ trend, weighted @ curve.value)
    point = sb.fit(curve, "drw", trend="linear", fixed=parameters).point
    result = compute_walk_residuals(build_observations(curve, trend="linear"), point, **parameters)
    expected = [precision @ detrended / np.sqrt(precision.diagonal()), detrended]
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_a_lag_profile_agrees_with_dense_solves_of_the_shifted_curve():
    curve = simulate_noise(np.random.default_rng(2), 40, band=["g", "r"] * 20)
    alignment = BandAlignment(curve, ("g", "r"), sb.terms.DRW(), inflate_errors=False)
    fit = alignment.fitter.build_fit(alignment.refit())
    lags, lnl = alignment.compute_profile(1, (-10, 10), 5)

    def compute_lnl(lag, amplitude):
        loading = np.where(curve.band, amplitude, 1)
        covariance = build_covariance("drw", curve.time - lag * curve.band, fit.parameters)
        covariance = covariance * np.outer(loading, loading) + np.diag(curve.error**2)
        return compute_dense_lnl(covariance, curve.value, np.eye(2)[curve.band])

    amplitudes = fit.parameters["amplitude_r"] * np.exp(0.075 * np.arange(-2, 3))
    expected = np.array([max(compute_lnl(lag, amplitude) for amplitude in amplitudes) for lag in lags[::5]])
    np.testing.assert_allclose(lnl[::5] - lnl[0], expected - expected[0], atol=1e-7)
