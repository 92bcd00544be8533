"""Sums of terms, several bands and many segments, against dense solves and celerite2."""

import celerite2
import numpy as np
import pytest
from scipy.integrate import quad
from term_oracles import build_covariance, compute_dense_lnl, draw_parameters, simulate_noise

import starbeat as sb
from starbeat.stochastic.terms.echo import Echo

SUMS = [
    "sho",
    "matern32",
    "rotation",
    "sho+drw",
    "carma(2,1)",
    "carma(5,3)",
    "drw+drw+white",
    "qpo+periodic+sho",
]


@pytest.mark.parametrize("name", SUMS)
def test_random_sums_agree_with_a_dense_solve_and_with_celerite2(name):
    rng = np.random.default_rng(len(name))
    for _ in range(6):
        curve, values = simulate_noise(rng), draw_parameters(name, rng)
        kernel = build_covariance(name, curve.time, values)
        fit = sb.fit(curve, name, fixed=values, trend="constant")
        covariance = kernel + np.diag(curve.error**2)
        assert fit.lnl == pytest.approx(
            compute_dense_lnl(covariance, curve.value, np.ones((70, 1))), rel=1e-8
        )
        white = values.get("white_sigma", 0) ** 2
        peer = celerite2.GaussianProcess(fit.to_celerite2(), curve.time, diag=curve.error**2 + white)
        np.testing.assert_allclose(
            peer.kernel.get_value(curve.time - curve.time[0])[1:], kernel[0, 1:], atol=1e-9
        )
        np.testing.assert_allclose(
            fit.structure_function(curve.time - curve.time[0])[1:] ** 2 / 2,
            kernel[0, 0] - white - kernel[0, 1:],
            atol=1e-8,
        )
        left = curve.value - fit.predict().trend
        mean = (kernel - white * np.eye(70)) @ np.linalg.solve(covariance, left)
        np.testing.assert_allclose(fit.predict().mean - fit.predict().trend, mean, atol=1e-7)


def test_the_oscillator_is_celerite2s_and_its_spectrum_holds_its_variance():
    fit = sb.fit(
        simulate_noise(np.random.default_rng(0)),
        sb.terms.SHO(),
        trend="constant",
        fixed={"sigma": 0.4, "tau": 9, "period": 5},
    )
    frequency, peer = np.geomspace(0.01, 3, 9), celerite2.terms.SHOTerm(sigma=0.4, tau=9, rho=5)
    np.testing.assert_allclose(fit.psd(frequency), peer.get_psd(2 * np.pi * frequency) * np.sqrt(8 * np.pi))
    assert quad(fit.psd, 0, 30, points=[0.2], limit=200)[0] == pytest.approx(0.16, rel=1e-4)


@pytest.mark.parametrize("name", ["drw", "sho", "sho+drw", "carma(3,1)"])
def test_carma_coefficients_give_the_same_spectrum(name):
    rng = np.random.default_rng(1)
    fit = sb.fit(simulate_noise(rng), name, fixed=draw_parameters(name, rng), trend="constant")
    (alpha, beta), s = fit.carma(), 2j * np.pi * np.geomspace(0.001, 1, 9)
    np.testing.assert_allclose(
        2 * np.abs(np.polyval(beta[::-1], s) / np.polyval([1, *alpha], s)) ** 2,
        fit.psd(s.imag / 2 / np.pi),
        rtol=1e-6,
    )


@pytest.mark.parametrize("model", ["drw", "sho"])
def test_many_segments_and_bands_agree_with_a_dense_solve(model):
    rng = np.random.default_rng(2)
    curve = simulate_noise(
        rng,
        120,
        segment=np.arange(120) // 15 + (rng.random(120) < 0.3),
        band=rng.choice(["g", "r", "r"], 120),
    )
    values, gain = draw_parameters(model, rng), np.where(curve.band == 0, 1.7, 1)
    covariance = build_covariance(model, curve.time, values) * np.outer(gain, gain) + np.diag(curve.error**2)
    offsets = np.eye(curve.join_bands().n_segments)[curve.join_bands().segment]
    trend = np.column_stack([offsets, (curve.time[:, None] / 100 - 1) ** [1, 2, 3]])
    actual = sb.Likelihood(curve, model, band="all", trend="cubic")(**values, amplitude_g=1.7)
    assert actual == pytest.approx(compute_dense_lnl(covariance, curve.value, trend), rel=1e-8)


def test_an_echo_agrees_with_its_convolution():
    curve, (tau, width) = simulate_noise(np.random.default_rng(3), 60, band=["c", "c", "l"] * 20), (30, 6)
    lag, is_line = curve.time[:, None] - curve.time, curve.band == 1
    delay = (np.arange(40_000) + 0.5) * 0.005
    grid = np.linspace(-400, 400, 16_001)
    once = np.array(
        [np.exp(-np.abs(x - delay) / tau - delay / width).sum() * 0.005 / width for x in grid[::20]]
    )
    twice = (
        (tau * np.exp(-np.abs(lag) / tau) - width * np.exp(-np.abs(lag) / width)) * tau / (tau**2 - width**2)
    )
    crossed = np.interp(np.where(is_line[:, None], lag, -lag), grid[::20], once)
    covariance = np.where(
        is_line[:, None] ^ is_line, crossed, np.where(is_line[:, None], twice, np.exp(-np.abs(lag) / tau))
    )
    actual = sb.Likelihood(curve, Echo(), band="all", trend="constant")(
        sigma=0.05, tau=tau, width_tau=width, amplitude_l=1
    )
    expected = compute_dense_lnl(
        0.05**2 * covariance + np.diag(curve.error**2), curve.value, np.eye(2)[curve.band]
    )
    assert actual == pytest.approx(expected, rel=1e-3)


def test_a_sum_is_simulated_fitted_sampled_and_drawn():
    truth = {"sho_sigma": 0.2, "sho_tau": 40, "sho_period": 7.3, "drw_sigma": 0.3, "drw_tau": 80}
    time = np.random.default_rng(4).uniform(0, 800, 700)
    curve = sb.simulate(time, "sho+drw", seed=4, error=0.02, **truth)
    fit = sb.fit(curve, sb.terms.SHO() + sb.terms.DRW(), trend="constant")
    assert fit.lnl >= sb.Likelihood(curve, "sho+drw", trend="constant")(**truth)
    assert fit.chi2_dof == pytest.approx(1, abs=0.15) and fit.period == pytest.approx(7.3, rel=0.03)
    posterior = fit.sample(ess=200)
    low, middle, high = fit.psd([0.01, 0.137], posterior)
    assert (low < middle).all() and (middle < high).all() and len(fit.plot_spectrum(posterior)) == 2
    draws = fit.realise([400.5, 900], 400)
    np.testing.assert_allclose(draws.std(axis=0), fit.predict([400.5, 900]).std, rtol=0.15)


def test_lags_of_six_bands(shared):
    misses, covered = [], []
    for curve in sb.read(shared / "hard/simulated/six_bands.parquet").take(slice(4)):
        actual = sb.lags(curve, band="g")
        for band, truth in zip("urizy", (-1.53, 2.01, 4.07, 5.94, 7.69), strict=True):
            misses.append(abs(actual[band].lag - truth))
            covered.append(actual[band].low < truth < actual[band].high)
    assert np.median(misses) < 2 and np.mean(covered) > 0.4
