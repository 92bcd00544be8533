"""Posteriors, coherence times and the red-noise test.

python benchmarks/inference.py [sampling] [coverage] [coherence] [wandering] [false_alarms] [power] [quasars]
"""

import sys
import time
from functools import cache
from pathlib import Path

from common import best_time, load, main, sample, show, truth

# isort: split
import emcee
import numpy as np
from peers import CeleriteQpo

import starbeat as sb
from starbeat.stochastic.models import get_model
from starbeat.stochastic.simulation import draw_process

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracles import simulate_wandering_sawtooth


@cache
def load_cadences():
    """Curves of 60 to 700 points from five surveys."""
    sets = (
        ("s82_qso", "g"),
        ("crts_s82", "V_CSS"),
        ("ogle3_lmc", "I"),
        ("debosscher", "Hp"),
        ("vvv_field_b", "Ks"),
    )
    return [
        c
        for name, band in sets
        for c in sample([c for c in load(name, band=band).values() if 40 < len(c) < 700], 8)
    ]


def run_emcee(fit, log_probability, steps, **options):
    start = np.log([samples[:32] for samples in fit.sample(seed=1).samples.values()]).T
    start += 1e-9 * np.random.default_rng(0).normal(size=start.shape)
    sampler = emcee.EnsembleSampler(32, len(fit.free), log_probability, **options)
    sampler.run_mcmc(
        emcee.State(start, random_state=np.random.RandomState(0).get_state()),
        steps,
        skip_initial_state_check=True,
    )
    return sampler


def measure_sampling():
    for star in ("RRLYR-00001", "LPV-00082", "CEP-0069", "LPV-00144"):
        (curve,) = load("ogle3_lmc", [f"OGLE-LMC-{star}"], "I").values()
        fit, peer = sb.fit(curve, "qpo", trend="cubic", min_period=0.1), CeleriteQpo(curve)
        low, high = np.log(list(fit.bounds.values())).T

        def log_probability(logs, peer=peer, low=low, high=high):
            return peer(*np.exp(logs[::-1])) if ((logs > low) & (logs < high)).all() else -np.inf

        started = time.process_time()
        short = run_emcee(fit, log_probability, 600)
        peer_rate = 1 / (time.process_time() - started) * short.get_chain(flat=True).shape[0]
        long = run_emcee(fit, fit.log_probability, 10_000, vectorize=True)
        peer_rate /= long.get_autocorr_time(quiet=True).max()
        posterior = fit.sample()
        rate = posterior.ess / best_time(fit.sample, 3)
        show(
            f"{star}: effective samples a second, {rate:.0f} against {peer_rate:.0f}",
            f"{rate / peer_rate:.0f}x",
            ">= 100x",
        )
        gaps = [
            np.mean(chain < value) - share
            for name, chain in zip(fit.free, np.exp(long.get_chain(flat=True)).T, strict=True)
            for value, share in (
                (posterior[name].low, 0.1587),
                (posterior[name].median, 0.5),
                (posterior[name].high, 0.8413),
            )
        ]
        show("  largest gap in a quantile's level from 320,000 emcee steps", f"{np.abs(gaps).max():.3f}")


def measure_coverage():
    rng, priors = np.random.default_rng(0), {"sigma": (0.01, 1), "tau": (1, 1e4), "period": (0.2, 1000)}
    for model, names in (
        ("drw", ("sigma", "tau")),
        ("qpo", tuple(priors)),
        ("periodic", ("sigma", "period")),
    ):
        bounds, covered, converged = {name: priors[name] for name in names}, [], []
        for index in range(800):
            drawn = {name: float(np.exp(rng.uniform(*np.log(ends)))) for name, ends in bounds.items()}
            curve = sb.simulate(load_cadences()[index % 40].time, model, error=0.02, seed=rng, **drawn)
            posterior = sb.fit(curve, model, trend="cubic", bounds=bounds).sample(seed=rng, ess=500)
            covered.append(
                [posterior[name].low < value < posterior[name].high for name, value in drawn.items()]
            )
            converged.append(posterior.converged)
        shares = ", ".join(f"{share:.1%}" for share in np.mean(covered, axis=0))
        show(
            f"{model}: 68% intervals of {', '.join(names)} cover ({np.mean(converged):.1%} converged)",
            shares,
            "63-73%",
        )


def measure_coherence():
    for dataset, classes, target in (
        ("ogle3_lmc", ["cepheid_f"], ">= 95%"),
        ("ogle3_lmc", ["rrab"], ">= 90%"),
        ("ogle3_lmc", ["mira", "srv"], "<= 2%"),
        ("ogle3_blg_lpv", ["mira", "srv"], "<= 2%"),
    ):
        table = truth(dataset)
        ratios = np.array(
            [
                sb.coherence(c).coherence
                for c in load(dataset, table.index[table["class"].isin(classes)]).values()
            ]
        )
        show(
            f"{dataset}, {len(ratios)} {'/'.join(classes)}: > 1000 (median {np.nanmedian(ratios):.3g})",
            f"{np.mean(ratios > 1000):.1%}",
            target,
        )


def measure_wandering():
    rng, times = np.random.default_rng(0), [c.time for c in sample(load("ogle3_lmc", band="I").values(), 60)]
    for period in (0.6, 5):
        for ratio in (10, 100):
            ratios = [
                sb.coherence(simulate_wandering_sawtooth(t, period, ratio * period, rng)).coherence
                for t in times
            ]
            show(
                f"sawtooth, P = {period} d, tau / P = {ratio}: median over the truth",
                f"{np.nanmedian(ratios) / ratio:.2f}",
                "0.67-1.5",
            )
    strict = [
        sb.coherence(simulate_wandering_sawtooth(t, rng.uniform(150, 600), np.inf, rng, amplitude=2))
        for t in times * 3
    ]
    share = np.mean([result.coherence > 1000 or result.is_lower_limit for result in strict])
    show("strictly periodic at Mira periods: above 1000, or a lower limit", f"{share:.1%}", ">= 90%")
    for name, strength in (
        ("steady", 0),
        ("weak Blazhko (5%, 0.01 cycles)", 0.2),
        ("strong Blazhko (25%, 0.05 cycles)", 1),
    ):
        ratios = []
        for t in times:
            slow = 2 * np.pi * t / rng.uniform(20, 200)
            phase = (t / rng.uniform(0.45, 0.65) + 0.05 * strength * np.sin(slow)) % 1
            mag = (
                0.6 * (1 + 0.25 * strength * np.cos(slow)) * np.interp(phase, [0, 0.85, 1], [-0.5, 0.5, -0.5])
            )
            result = sb.coherence(sb.LightCurve(t, rng.normal(18 + mag, 0.03), np.full(len(t), 0.03)))
            ratios.append([result.coherence, result.jitter])
        for what, subset in zip(("tau / P", "jitter"), np.transpose(ratios), strict=True):
            show(
                f"{name} RRab: {what} at 10, 50, 90%",
                ", ".join(f"{q:.2g}" for q in np.quantile(subset, [0.1, 0.5, 0.9])),
            )


def simulate_red_noise(index, rng):
    tau = (30, 100, 300, 1000, 3000)[index // 40 % 5]
    return sb.simulate(load_cadences()[index % 40].time, "drw", sigma=0.2, tau=tau, error=0.03, seed=rng), tau


def measure_false_alarms():
    rng = np.random.default_rng(0)
    p = np.array(
        [sb.periodicity(simulate_red_noise(index, rng)[0], seed=rng).p_value for index in range(2000)]
    )
    show(
        "2,000 pure DRWs: p < 0.05, p < 0.01",
        f"{np.mean(p < 0.05):.2%}, {np.mean(p < 0.01):.2%}",
        "3.5-6.5%, <= 1.6%",
    )


def compute_lomb_scargle_p(curve, rng, simulations=199):
    def compute_max_power(value):
        return sb.periodogram(
            curve.with_values(value=value), min_period=10, max_period=curve.span / 2
        ).power.max()

    null = sb.fit(curve, "drw", trend="constant", bounds={"tau": (0.01, curve.span)})
    samples = null.sample(seed=rng, ess=300).samples
    points = get_model("drw").build_points({name: values[:simulations] for name, values in samples.items()})[
        0
    ]
    simulated_values = rng.normal(draw_process(curve.time, get_model("drw"), points, rng), curve.error)
    return (
        1
        + sum(
            compute_max_power(simulated) >= compute_max_power(curve.value) for simulated in simulated_values
        )
    ) / (1 + len(simulated_values))


def compute_oracle_p(curve, tau, rng, simulations=199):
    """A likelihood-ratio test that is given the true DRW, and still has to search for the period."""
    covariance = 0.04 * np.exp(-abs(curve.time[:, None] - curve.time) / tau) + np.diag(curve.error**2)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    angle = 2 * np.pi * np.outer(curve.time - curve.time[0], np.arange(2 / curve.span, 0.1, 0.2 / curve.span))
    values = np.column_stack([whiten @ curve.value, rng.normal(size=(len(curve), simulations))])
    basis, gain = [], 0
    for wave in (np.ones((len(curve), 1)), np.cos(angle), np.sin(angle)):
        wave = whiten @ wave
        for earlier in basis:
            wave = wave - earlier * (earlier * wave).sum(axis=0)
        basis.append(wave / np.linalg.norm(wave, axis=0))
    gain = sum((wave.T @ values) ** 2 for wave in basis[1:]).max(axis=0)
    return np.mean(gain >= gain[0])


def measure_power():
    rng, rows = np.random.default_rng(1), []
    for index in range(300):
        curve, tau = simulate_red_noise(index, rng)
        period, amplitude = (
            np.exp(rng.uniform(np.log(10), np.log(curve.span / 2))),
            (0.1, 0.2, 0.4)[index % 3],
        )
        curve = curve.with_values(
            value=curve.value + amplitude * np.sin(2 * np.pi * (curve.time / period + rng.random()))
        )
        result = sb.periodicity(curve, simulations=199, seed=rng)
        rows.append(
            [
                amplitude,
                period,
                result.p_value,
                compute_lomb_scargle_p(curve, rng),
                compute_oracle_p(curve, tau, rng),
            ]
        )
    amplitude, period, *p = np.array(rows).T
    groups = {"all": amplitude > 0} | {f"amplitude {a} mag": amplitude == a for a in np.unique(amplitude)}
    for name, subset in (groups | {"P < 200 d": period < 200, "P > 200 d": period >= 200}).items():
        show(
            f"power at p < 0.01, {name}: ours, Lomb-Scargle, true DRW known",
            ", ".join(f"{np.mean(q[subset] < 0.01):.0%}" for q in p),
        )


def measure_quasars():
    curves = [c for c in sample(load("s82_qso", band="g").values(), 1000) if len(c) >= 40]
    p = np.array([sb.periodicity(curve, seed=seed).p_value for seed, curve in enumerate(curves)])
    show(
        f"{len(p)} Stripe 82 quasars in g: p < 0.05, p < 0.01",
        f"{np.mean(p < 0.05):.1%}, {np.mean(p < 0.01):.1%}",
    )
    (curve,) = load("pg1302").values()
    early = curve.take(curve.band != curve.band_names.index("ASAS-SN"))
    for name, part in (("LINEAR and CRTS", early), ("with ASAS-SN", curve)):
        result = sb.periodicity(part.join_bands())
        show(f"PG 1302-102, {name}", f"{result.period:.0f} d, p = {result.p_value:.3f}")
    time_ = np.sort(np.random.default_rng(0).uniform(0, 3000, 300))
    curve = sb.simulate(
        time_, "periodic_drw", sigma=0.3, period=70, drw_sigma=0.2, drw_tau=300, error=0.02, seed=0
    )
    started = time.process_time()
    done = sb.periodicity(curve).simulations
    show(f"{done} simulations of a 300-point curve", f"{time.process_time() - started:.1f} s", "< 3 s")


if __name__ == "__main__":
    main(
        measure_sampling,
        measure_coverage,
        measure_coherence,
        measure_wandering,
        measure_false_alarms,
        measure_power,
        measure_quasars,
    )
