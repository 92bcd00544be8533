import emcee
import numpy as np
import pytest
from oracles import simulate_sine, simulate_sine_arrays

import starbeat as sb

TIME = simulate_sine_arrays()[0]


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        ("drw", {"sigma": 0.2, "tau": 60}),
        ("qpo", {"sigma": 0.2, "tau": 40, "period": 7}),
        ("harmonic", {"sigma": 0.2, "tau": 200, "period": 7, "ratio_2": 0.5}),
    ],
)
def test_agrees_with_emcee(model, truth):
    fit = sb.fit(sb.simulate(TIME, model, error=0.03, seed=1, **truth), model, trend="cubic", min_period=1)
    posterior = fit.sample(seed=0, ess=4000)
    start = np.log([posterior.samples[name][:48] for name in fit.free]).T
    start += 1e-6 * np.random.default_rng(0).normal(size=start.shape)
    sampler = emcee.EnsembleSampler(48, len(fit.free), fit.log_probability, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 2500)
    assert posterior.converged
    for name, chain in zip(fit.free, np.exp(sampler.get_chain(discard=300, flat=True)).T, strict=True):
        estimate = posterior[name]
        below = [np.mean(chain < value) for value in (estimate.low, estimate.median, estimate.high)]
        assert below == pytest.approx([0.159, 0.5, 0.841], abs=0.045)


def test_rival_periods_get_the_weights_of_a_full_integral():
    rng = np.random.default_rng(3)
    time = rng.choice(100, 30, replace=False) + rng.normal(0, 0.004, 30)
    curve = sb.simulate(time, "periodic", sigma=0.2, period=0.77, error=0.04, seed=2)
    fit = sb.fit(
        curve, "periodic", min_period=0.25, max_period=20, trend="cubic", bounds={"sigma": (0.01, 2)}
    )
    frequency, sigma = np.linspace(0.05, 4, 80_000), np.geomspace(0.01, 2, 25)[:, None]
    lnl = sb.Likelihood(curve, "periodic", trend="cubic")(sigma=sigma, period=1 / frequency)
    edges = np.arange(9) / 2
    expected = (
        np.histogram(frequency, edges, weights=np.exp(lnl - lnl.max()).sum(axis=0) / frequency, density=True)[
            0
        ]
        / 2
    )
    actual = np.histogram(1 / fit.sample(ess=5000).samples["period"], edges, density=True)[0] / 2
    assert (expected > 0.05).sum() >= 3
    assert actual == pytest.approx(expected, abs=0.02)


def test_intervals_cover_truths_drawn_from_the_prior():
    rng, bounds, covered = np.random.default_rng(0), {"sigma": (0.01, 1), "tau": (1, 3000)}, []
    for _ in range(400):
        truth = {name: float(np.exp(rng.uniform(*np.log(ends)))) for name, ends in bounds.items()}
        fit = sb.fit(
            sb.simulate(TIME[::3], "drw", error=0.03, seed=rng, **truth),
            "drw",
            trend="constant",
            bounds=bounds,
        )
        posterior = fit.sample(seed=rng, ess=300)
        covered.append([posterior[name].low < value < posterior[name].high for name, value in truth.items()])
    assert np.mean(covered, axis=0) == pytest.approx([0.683, 0.683], abs=0.06)


def test_a_posterior_at_a_bound_is_a_limit():
    posterior = sb.fit(simulate_sine(), "qpo", bounds={"tau": (0.1, 1e6)}).sample()
    assert (posterior["tau"].limit, posterior["period"].limit) == ("lower", None)
    assert posterior["tau"].prior == pytest.approx((0.1, 1e6))
    assert "tau: > " in repr(posterior)


def test_a_short_run_says_why_it_has_not_converged():
    posterior = sb.fit(simulate_sine()).sample(max_evaluations=100)
    assert not posterior.converged
    assert "of 2000 effective samples" in posterior.reason


def test_the_seed_decides_the_samples():
    fit = sb.fit(simulate_sine(), "periodic")
    first, again, other = (fit.sample(seed=seed)["period"] for seed in (1, 1, 2))
    assert first == again != other
