"""The feature kernels against slow, obvious versions."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import starbeat as sb
from starbeat.learning import dips, folds
from starbeat.learning.features import extract_features
from starbeat.learning.inference import load_network
from starbeat.learning.labels import LABELS
from starbeat.periods.candidates import generate_candidates
from starbeat.periods.eclipse_fit import PARAMETER_COUNT, evaluate_eclipses
from starbeat.periods.search import build_views
from starbeat.simulation import LABELS as SIMULATED_LABELS
from starbeat.simulation import simulate_star
from starbeat.spectra.flattening import smooth_with_spline
from starbeat.spectra.noise import estimate_error_scale, evaluate_walk_grid


def test_the_walk_grid_matches_a_dense_likelihood():
    rng = np.random.default_rng(0)
    time, value, variance = np.sort(rng.uniform(0, 50, 40)), rng.normal(size=40), rng.uniform(0.5, 2, 40)
    rates, ratios = np.geomspace(0.01, 10, 8), np.array([0.1, 30.0])
    chi_square, log_determinant = evaluate_walk_grid(time, value, variance, rates, ratios)
    for row, column in np.ndindex(2, 8):
        covariance = ratios[row] * np.exp(-rates[column] * abs(time - time[:, None])) + np.diag(variance)
        expected = multivariate_normal(cov=covariance).logpdf(value) + 20 * np.log(2 * np.pi)
        assert -(chi_square + log_determinant)[row, column] / 2 == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("factor", [1, 2])
def test_the_error_scale_of_a_random_walk(factor):
    time = np.sort(np.random.default_rng(0).uniform(0, 2000, 400))
    walk = sb.simulate(time, "drw", sigma=0.2, tau=200, error=0.04, seed=1)
    estimate = estimate_error_scale(time, walk.value - walk.value.mean(), (walk.error / factor) ** 2, 10)
    assert estimate == pytest.approx(factor, rel=0.1)


@pytest.mark.parametrize("frequency", [0.5, 1.0, 2.0])
def test_the_spline_has_its_stated_response(frequency):
    time = np.arange(0, 60, 0.005)
    wave = np.sin(2 * np.pi * frequency * time)
    smooth = smooth_with_spline(time, wave, np.ones(len(time)), 1.0)
    assert np.ptp(smooth[4000:8000]) / 2 == pytest.approx(1 / (1 + frequency**6), abs=0.01)


def test_a_fold_leaves_the_residuals_of_least_squares():
    rng = np.random.default_rng(1)
    time = np.sort(rng.uniform(0, 300, 500))
    design = np.array([wave(2 * np.pi * k * time / 0.7) for k in range(1, 5) for wave in (np.cos, np.sin)]).T
    views = build_views(sb.LightCurve(time, rng.normal(design @ rng.normal(0, 0.1, 8), 0.1), 0.1))
    rows, residual = folds.extract_fold_features(views.fold_input, np.array([1 / 0.7]))
    values, design = views.fold_input.detrended, np.column_stack([design, np.ones(500)])
    expected = values - design @ np.linalg.lstsq(design, values)[0]
    assert np.std(residual - expected) < 0.1 * expected.std()
    assert rows[0, folds.LOG_RESIDUAL] == pytest.approx(np.log(expected.var() / values.var()), abs=0.03)


def test_a_dip_has_its_phase_width_and_depth():
    time = np.sort(np.random.default_rng(2).uniform(-100, 100, 4000))
    value = 5.0 * (abs(time / 3 % 1 - 0.3) < 0.02) + 2.0 * (abs(time / 3 % 1 - 0.7) < 0.02)
    (row,) = dips.extract_dip_features(time, value, np.ones(4000), np.array([1 / 3]))
    assert row[[dips.PHASE, dips.SECONDARY_PHASE, dips.DUTY]] == pytest.approx([0.3, 0.4, 0.04], abs=0.008)
    assert row[[dips.DEPTH, dips.SECONDARY_DEPTH]] == pytest.approx([5, 2], rel=0.15)


def test_the_eclipse_derivatives_match_differences():
    time = np.linspace(-10, 10, 701)
    parameters = np.array([1, 0.2, -2.5, 0.4, 0.75, -2.2, 0.7, 0.31, 0.1, 0, 0, 0, 0])
    for index, step in enumerate(1e-6 * np.eye(PARAMETER_COUNT)):
        above, below = (evaluate_eclipses(time, parameters + sign * step)[-1] for sign in (1, -1))
        assert evaluate_eclipses(time, parameters)[index] == pytest.approx((above - below) / 2e-6, abs=1e-3)


def test_padding_and_the_order_of_candidates_change_nothing():
    rng, network = np.random.default_rng(3), load_network()
    for _ in range(10):
        views = build_views(simulate_star(rng).curve)
        features = extract_features(views, generate_candidates(views))
        joint, count = network.predict(features).joint, len(features.frequency)
        assert joint.sum() == pytest.approx(1)
        padded = np.vstack(
            [features.candidates[::-1], np.ones((2, features.candidates.shape[1]), np.float32)]
        )
        other = network.compute_outputs(
            padded[None], np.arange(count + 2)[None] < count, features.curve[None, None]
        )[0]
        assert other[0, count:0:-1] == pytest.approx(joint[1:], abs=1e-4)


def test_the_network_has_an_output_for_every_simulated_label():
    assert LABELS == SIMULATED_LABELS
