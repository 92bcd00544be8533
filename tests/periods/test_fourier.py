import numpy as np
import pytest
from numpy.testing import assert_allclose

import starbeat as sb
from starbeat.spectra.evidence import compute_harmonic_evidence


def series(phase):
    angle = 2 * np.pi * phase
    return (
        15 + 0.3 * np.cos(angle + 1) + 0.12 * np.cos(2 * angle + 2 + 4.2) + 0.06 * np.cos(3 * angle + 3 + 2.1)
    )


def star(seed=0, points=300, error=0.01, coverage=1.0, shape=series):
    rng = np.random.default_rng(seed)
    phase = rng.integers(0, 200, points) + rng.uniform(0, coverage, points)
    return sb.LightCurve(5 * phase, rng.normal(shape(phase), error), np.full(points, error))


def test_parameters_follow_ogles_convention():
    fit, grid = sb.fourier_fit(star(), 5.002), np.arange(4000) / 4000
    assert fit.period == pytest.approx(5, abs=4 * fit.period_err)
    assert (fit.r21, fit.r31) == pytest.approx((0.4, 0.2), abs=0.01)
    assert (fit.phi21, fit.phi31) == pytest.approx((4.2, 2.1), abs=0.04)
    assert (fit.mean, fit.amplitude, fit.scatter) == pytest.approx(
        (15, np.ptp(series(grid)), 0.01), abs=0.004
    )
    assert fit.intensity_mean == pytest.approx(
        -2.5 * np.log10(np.mean(10 ** (-0.4 * series(grid)))), abs=0.002
    )
    assert fit.epoch / 5 % 1 == pytest.approx(grid[series(grid).argmin()], abs=0.004)
    assert_allclose(fit(fit.curve.time) + fit.residual, fit.curve.value, atol=1e-4)


def test_the_shape_is_aligned_and_standardised():
    shapes = [sb.fourier_fit(star(shape=lambda p, s=s: (1 + s) * series(p + s)), 5).shape() for s in (0, 0.3)]
    assert_allclose(*shapes, atol=0.03)
    assert (len(shapes[0]), shapes[0].mean(), shapes[0].std()) == pytest.approx((38, 0, 1))
    assert np.angle(np.fft.rfft(shapes[0])[1]) == pytest.approx(0, abs=1e-9)


def test_cross_validation_finds_the_order():
    orders = [sb.fourier_fit(star(seed), 5, orders=(1, 10)).harmonics for seed in range(20)]
    assert min(orders) == np.median(orders) == 3
    assert sb.fourier_fit(star(shape=lambda p: series(p) + 0.02 * np.cos(14 * np.pi * p)), 5).harmonics >= 7


@pytest.mark.parametrize("huber", [None, 0.05])
def test_outliers_are_clipped(huber):
    curve = star()
    spoiled = curve.value + np.where(np.arange(300) % 25 == 0, np.linspace(-2, 2.5, 300), 0)
    fit = sb.fourier_fit(curve.with_values(value=spoiled), 5, huber=huber)
    assert fit.amplitude == pytest.approx(sb.fourier_fit(curve, 5).amplitude, abs=0.004)
    assert not fit.kept[::25].any()


@pytest.mark.parametrize("coverage", [0.35, 0.5, 0.7])
def test_no_blow_up_in_a_gap(coverage):
    for seed in range(10):
        curve = star(seed, 60, 0.02, coverage, lambda p, seed=seed: series(p + seed / 10))
        fit = sb.fourier_fit(curve, 5)
        assert fit.amplitude < 1.35 * np.ptp(curve.value)
        assert fit.phase_coverage == pytest.approx(coverage, abs=0.08)


def test_the_cleanest_aperture_wins():
    apertures = [star(error=0.05), sb.LightCurve([1], [1], [1]), star(error=0.01), star(error=0.03)]
    assert sb.best_aperture(apertures, 5)[0] == 2


def test_evidence_matches_a_dense_marginal_likelihood():
    rng = np.random.default_rng(0)
    time, weight, value = rng.uniform(-50, 50, 40), rng.uniform(1, 9, 40), rng.normal(size=40)
    value += 2 * np.sin(2 * np.pi * 0.3 * time) + np.cos(2 * np.pi * 0.9 * time)
    offsets = np.repeat(np.eye(2), [15, 25], axis=0) * np.sqrt(weight)[:, None]
    project = np.eye(40) - offsets @ np.linalg.pinv(offsets)
    white, prior, frequency = (
        project @ (value * np.sqrt(weight)),
        np.array([4, 1, 0.5, 0.2]),
        np.arange(1, 9) / 10,
    )
    points = np.column_stack([time, weight, white / np.sqrt(weight)])
    result = compute_harmonic_evidence(points, np.array([15, 40]), frequency[None], prior, 38.0)[0]
    for f, evidence in zip(frequency, result, strict=True):
        covariance, expected = np.eye(40), []
        for k, variance in enumerate(prior, start=1):
            wave = project @ (np.exp(2j * np.pi * k * f * time) * np.sqrt(weight))
            covariance = covariance + variance * np.outer(wave, wave.conj()).real
            left = white @ np.linalg.solve(covariance, white) / (white @ white)
            expected.append(-19 * np.log(left) - 0.5 * np.linalg.slogdet(covariance)[1] - np.log(k))
        assert evidence == pytest.approx(max(expected), abs=1e-9)
