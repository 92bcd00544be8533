import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import build_covariance, build_polynomial, compute_noise_variance, simulate_sine_arrays

import starbeat as sb

CASES = [
    ("white", {"sigma": 0.1}),
    ("drw", {"sigma": 0.3, "tau": 25, "jitter": 0.03}),
    ("qpo", {"sigma": 0.3, "tau": 20, "period": 0.57}),
    ("periodic", {"sigma": 0.3, "period": 0.57}),
    ("periodic_drw", {"sigma": 0.3, "period": 3, "drw_sigma": 0.2, "drw_tau": 9}),
    ("harmonic", {"sigma": 0.3, "tau": 50, "period": 0.57, "ratio_2": 0.6}),
]
TIME, MAG, ERROR = simulate_sine_arrays(points=60)
CURVE = sb.LightCurve(TIME, MAG + 0.5 * (TIME > 150), ERROR, segment=TIME > 150)
TIMES_REQUESTED = np.r_[
    np.random.default_rng(0).uniform(-30, 140, 20), TIME[3], TIME[3], np.linspace(160, 330, 10)
]


def build_design(time):
    return np.column_stack([time <= 150, time > 150, build_polynomial(CURVE, 3, time)[:, 1:]])


def solve_dense(model, p):
    """The mean and covariance at TIMES_REQUESTED, and those of the trend's coefficients."""
    inverse = np.linalg.inv(
        build_covariance(TIME, TIME, model, **p) + np.diag(compute_noise_variance(CURVE, model, **p))
    )
    trend, cross = build_design(TIME), build_covariance(TIMES_REQUESTED, TIME, model, **p)
    trend_covariance = np.linalg.inv(trend.T @ inverse @ trend)
    coefficients = trend_covariance @ trend.T @ inverse @ CURVE.value
    left = build_design(TIMES_REQUESTED) - cross @ inverse @ trend
    mean = build_design(TIMES_REQUESTED) @ coefficients + cross @ inverse @ (
        CURVE.value - trend @ coefficients
    )
    matrix = (
        build_covariance(TIMES_REQUESTED, TIMES_REQUESTED, model, **p)
        - cross @ inverse @ cross.T
        + left @ trend_covariance @ left.T
    )
    return mean, matrix, coefficients, trend_covariance


@pytest.mark.parametrize(("model", "p"), CASES)
def test_matches_the_dense_formulae(model, p):
    mean, matrix, coefficients, trend_covariance = solve_dense(model, p)
    fit, matrix_fit = (sb.fit(CURVE, model, fixed=p, trend=trend) for trend in ("cubic", build_design(TIME)))
    for prediction in (
        fit.predict(TIMES_REQUESTED),
        matrix_fit.predict(TIMES_REQUESTED, trend=build_design(TIMES_REQUESTED)),
    ):
        assert_allclose(prediction.mean, mean, rtol=0, atol=1e-9)
        assert_allclose(prediction.std, np.sqrt(matrix.diagonal()), rtol=0, atol=1e-9)
        assert_allclose(prediction.trend, build_design(TIMES_REQUESTED) @ coefficients, rtol=0, atol=1e-9)
    assert_allclose(matrix_fit.trend.coefficients, coefficients, atol=1e-9)
    assert_allclose(matrix_fit.trend.covariance, trend_covariance, atol=1e-9)
    assert_allclose(matrix_fit.predict().mean, fit.predict(TIME).mean, atol=1e-9)


def test_polynomial_coefficients_are_for_x_from_minus_one_to_one():
    x = (TIME - (TIME[0] + TIME[-1]) / 2) / (np.ptp(TIME) / 2)
    fit = sb.fit(sb.LightCurve(TIME, 15 + 2 * x - x**3 + 1e-4 * np.sin(TIME), ERROR), "white", trend="cubic")
    assert_allclose(fit.trend.coefficients, [15, 2, 0, -1], atol=1e-3)


def test_realisations_have_the_conditional_mean_and_covariance():
    model, p = CASES[2]
    mean, matrix, *_ = solve_dense(model, p)
    draws = sb.fit(CURVE, model, fixed=p, trend="cubic").realise(TIMES_REQUESTED, 4000, seed=0)
    scale = np.sqrt(matrix.diagonal())
    assert np.abs((draws.mean(axis=0) - mean) / scale).max() < 0.06
    assert np.abs((np.cov(draws.T) - matrix) / np.outer(scale, scale)).max() < 0.08


def test_output_follows_the_users_rows():
    order = np.random.default_rng(0).permutation(60)
    mag = np.where(np.arange(60) == 7, np.nan, MAG[order])
    fit = sb.fit(sb.LightCurve(TIME[order], mag, ERROR), "drw")
    expected = np.where(np.isnan(mag), np.nan, fit.predict(TIME[order]).mean)
    assert_allclose(fit.predict().mean, expected, atol=1e-12)


def test_many_times_need_no_square_matrix():
    fit = sb.fit(CURVE, "drw", fixed=CASES[1][1])
    times = np.linspace(0, 300, 400_000)
    assert_allclose(fit.predict(times).std[::40_000], fit.predict(times[::40_000]).std, atol=1e-9)
