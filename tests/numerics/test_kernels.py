"""Each numerical kernel against NumPy, SciPy or a direct sum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import simulate_sine
from scipy import optimize, stats

import starbeat as sb
from starbeat.numerics.linear import build_trend_terms, orthonormalise
from starbeat.numerics.running import compute_running_median
from starbeat.spectra.periodogram import compute_classical_power, compute_grid_power
from starbeat.spectra.sampling import Grid
from starbeat.stochastic.flags import compute_standard_errors
from starbeat.stochastic.mixture import PRIOR_WEIGHT, Mixture


def test_orthonormalise_spans_the_trend_terms_and_drops_dependent_rows():
    x, group = np.linspace(-1, 1, 30), np.arange(30) % 2
    terms = build_trend_terms(x, group, 2, 2, False)
    assert_allclose(terms, [group == 0, group == 1, x, x**2])
    rows = np.vstack([terms, terms[0] - 3 * terms[2]])
    basis, mixing = orthonormalise(rows)
    assert_allclose(np.abs(basis), np.abs(np.linalg.qr(terms.T)[0].T), atol=1e-12)
    assert_allclose(mixing @ rows, basis, atol=1e-12)


def test_standard_errors_match_the_inverse_of_the_curvature():
    matrix = np.random.default_rng(0).normal(size=(4, 9))
    curvature, point = matrix @ matrix.T, np.zeros(4)
    expected = np.sqrt(np.linalg.inv(curvature + 0.01 * np.eye(4)).diagonal())
    assert_allclose(compute_standard_errors(curvature, point, point - 1, point + 1), expected)


def test_running_median_matches_numpy():
    time, value = np.arange(60.0), np.random.default_rng(0).normal(size=60)
    expected = [np.median(value[index - 2 : index + 3]) for index in range(2, 58)]
    assert_allclose(compute_running_median(time, value, 5.0, time[2:58], 1), expected)


@pytest.mark.parametrize("point_count", [12, 300])
def test_single_precision_periodograms_match_direct_sums(point_count):
    rng, grid = np.random.default_rng(0), Grid(0.01, 3e-4, 30_001)
    time, weight = np.sort(rng.uniform(0, 1000, point_count)), rng.dirichlet(np.full(point_count, 5))
    value = rng.normal(size=point_count)
    value = (value - weight @ value) / np.sqrt(np.cov(value, aweights=weight, ddof=0))
    phasors = np.exp(2j * np.pi * grid.frequency[::300, None] * time)
    assert_allclose(
        compute_classical_power(time, weight, value, grid)[::300],
        2 * np.abs(phasors @ (weight * value)) ** 2,
        atol=3e-3,
    )
    designs = (
        np.stack([np.ones(phasors.shape), phasors.real, phasors.imag], axis=2) * np.sqrt(weight)[:, None]
    )
    expected = [1 - np.linalg.lstsq(design, value * np.sqrt(weight))[1][0] for design in designs]
    assert_allclose(compute_grid_power(time, weight, value, grid)[::300], expected, atol=5e-3)


def test_newton_reaches_scipys_maximum():
    curve = sb.simulate(simulate_sine().time, "qpo", sigma=0.2, tau=40, period=7, error=0.02, seed=0)
    fit = sb.fit(curve, "qpo", trend="constant", min_period=3)
    start = np.log([fit.parameters[name] for name in fit.free]) + np.array([0.003, 0.3, -0.2])
    expected = optimize.minimize(lambda logs: -fit.log_probability(logs), start, method="Nelder-Mead")
    assert fit.lnl == pytest.approx(-expected.fun, abs=1e-4)


def test_proposal_densities_match_scipy():
    rng = np.random.default_rng(0)
    center, covariance, points = rng.normal(size=2), np.cov(rng.normal(size=(2, 6))), rng.normal(size=(2, 20))
    mixture = Mixture(np.ones(1), center[None], covariance[None], np.zeros(2), np.ones(2))
    expected = (1 - PRIOR_WEIGHT) * stats.multivariate_t(center, covariance, df=4).pdf(points.T)
    assert_allclose(mixture.compute_densities(points)[0], expected)
