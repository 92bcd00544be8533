"""The period search and the class: accuracy against catalogues, stability, and speed.

    python benchmarks/periods.py [catalogues] [nulls] [stability] [generators] [planets] [errors] [speed]

Real stars come from the test partition, which played no part in training or calibration.
"""

import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from common import DATA, best_time, cpu_time, load, main, sample, show

# isort: split
import cadences
import nifty_ls
import numpy as np
import pandas as pd
from astropy.timeseries import BoxLeastSquares
from peers import nifty

import starbeat as sb
from starbeat.periods.candidates import GENERATORS, select_candidates
from starbeat.periods.search import build_views
from starbeat.survey.example import draw_seasonal_times
from starbeat.training.datasets import load_dataset

SURVEYS = ("ztf", "atlas", "asassn")
SHORT_PULSATORS = ("rr_lyrae", "delta_scuti")
SINGLE_MODE_TYPES = ("CEP F", "CEP 1O", "CEP 2O", "RRLYR RRab", "RRLYR RRc")


def load_test_stars(dataset, max_count=None, **allowed_values):
    stars = load_dataset(DATA, dataset, partition="test")
    return [
        star for star in stars if all(star.truth[key] in values for key, values in allowed_values.items())
    ][:max_count]


def summarize_period(curve):
    try:
        result = sb.find_period(curve, modes=1)
    except sb.UnusableCurve:
        return np.nan, 0.0, False
    return result.period, result.probability, result.significant


def search_curves(curves):
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(summarize_period, curves, chunksize=20))
    return pd.DataFrame(rows, columns=["period", "probability", "significant"])


def simulate_narrow_eclipses(rng, count=200):
    """These come from a simulator of their own, not the one that the network was trained with."""
    while count:
        template, period = (
            cadences.ground_cadence(rng, SURVEYS[count % 3]),
            cadences.log_uniform(rng, 0.5, 30),
        )
        duty, depth = cadences.log_uniform(rng, 0.008, 0.04), cadences.log_uniform(rng, 0.2, 0.8)
        phase = rng.choice([0.5, 0.5, rng.uniform(0.3, 0.7)])
        dips = cadences.eclipses(template.time, rng, period, duty, depth, rng.uniform(0, 0.9), phase)
        if np.sum(dips > 0.3 * dips.max()) >= 10:
            count -= 1
            yield cadences.observed(template, dips, rng), period


def load_period_groups():
    """Return, by name, pairs of curve and true period, the tolerance and the target."""
    groups = {
        "ZTF binaries": (load_test_stars("ztf_chen", family=["eclipsing"]), 0.93),
        "Catalina binaries": (load_test_stars("crts_north", family=["eclipsing"]), 0.89),
        "Gaia binaries": (load_test_stars("gaia_eb"), 0.82),
        "ZTF short pulsators": (load_test_stars("ztf_chen", family=SHORT_PULSATORS), 0.97),
        "Catalina short pulsators": (load_test_stars("crts_north", family=SHORT_PULSATORS), 0.90),
        "Pan-STARRS RR Lyrae stars": (load_test_stars("ps1_rrlyrae"), 0.55),
        "Stripe 82 RR Lyrae stars": (load_test_stars("s82_rrlyrae"), 0.97),
        "OGLE single-mode pulsators": (load_test_stars("ogle3_lmc", published_type=SINGLE_MODE_TYPES), 0.995),
        "TESS planets": ([star for star in load_test_stars("tess_planets") if star.period < 9], 0.84),
    }
    return {
        name: ([(star.curve, star.period) for star in stars], 0.01 if "TESS" in name else 0.001, target)
        for name, (stars, target) in groups.items()
    } | {"Narrow eclipses": (list(simulate_narrow_eclipses(np.random.default_rng(7))), 0.001, 0.9)}


def catalogues():
    for name, (stars, tolerance, target) in load_period_groups().items():
        results = search_curves([curve for curve, _ in stars])
        is_right = abs(results.period / [period for _, period in stars] - 1) < tolerance
        excess = np.bincount((results.probability * 9.99).astype(int), results.probability - is_right)
        figures = f"{is_right.mean():.1%}; {np.abs(excess).sum() / len(results):.3f}"
        show(f"{name} ({len(stars)}): right; calibration error", figures, f">= {target:.1%}")


def nulls():
    rng = np.random.default_rng(7)
    names = "ztf_agn", "s82_qso", "ztf_bts", "ogle2_microlensing", "crts_field"
    groups = {name: [star.curve for star in load_test_stars(name, 400)] for name in names}
    groups["steep red noise"] = []
    for index in range(200):
        template = cadences.ground_cadence(rng, SURVEYS[index % 3])
        noise = cadences.red_noise(
            template.time, rng, rng.uniform(1.5, 4), cadences.log_uniform(rng, 10, 1000)
        )
        groups["steep red noise"].append(cadences.observed(template, 0.15 * noise, rng))
    for name, curves in groups.items():
        show(
            f"{name} ({len(curves)}): significant",
            f"{search_curves(curves).significant.mean():.1%}",
            "<= 1.5%",
        )


def swap_unit(curve):
    if curve.kind == "flux":
        return curve if curve.is_difference else curve.in_magnitudes()
    flux, bands = 10 ** (-0.4 * curve.value), np.array(curve.band_names)[curve.band]
    return sb.LightCurve(
        curve.time, flux=flux, fluxerr=flux * curve.error / 1.0857362, band=bands, segment=curve.segment
    )


def stability():
    rng = np.random.default_rng(0)
    names = "ogle3_lmc", "crts_north", "crts_field", "ztf_chen", "gaia_dr3", "s82_qso", "asas_acvs"
    curves = [star.curve for name in names for star in load_test_stars(name, 100)]
    changes = {
        "errors scaled by 1.01": lambda curve: curve.with_values(error=1.01 * curve.error),
        "one point dropped": lambda curve: curve.take(np.arange(len(curve)) != rng.integers(len(curve))),
        "fluxes for magnitudes": swap_unit,
    }
    baseline = search_curves(curves).probability
    for name, change in changes.items():
        moved = abs(search_curves(list(map(change, curves))).probability - baseline) > 0.2
        show(f"Probability moves by over 0.2, {name} ({len(curves)})", f"{moved.mean():.1%}", "< 1%")


def generators():
    """Each generator's recall alone, and its cost averaged over all the curves of a group."""
    for name, (stars, tolerance, _) in load_period_groups().items():
        hits, seconds = Counter(), Counter()
        for curve, period in stars[:100]:
            views, proposals = build_views(curve), []
            for generator in GENERATORS:
                start = time.process_time()
                proposed = list(generator.propose(views)) if generator.is_needed(views) else []
                seconds[generator.name] += time.process_time() - start
                hits[generator.name] += any(abs(one.frequency * period - 1) < tolerance for one in proposed)
                proposals += proposed
            hits["all"] += (abs(select_candidates(proposals, curve.span) * period - 1) < tolerance).any()
        count = len(stars[:100])
        costs = ", ".join(
            f"{key} {hits[key] / count:.0%} {value / count * 1e3:.1f} ms"
            for key, value in seconds.items()
            if value > 1e-4 * count
        )
        print(f"{name}: recall {hits['all'] / count:.0%}; {costs}", flush=True)


def search_with_astropy(curve):
    flat = curve.flatten(1.0)
    periods = 1 / np.arange(2 / curve.span, 2, 0.03 / curve.span)
    result = BoxLeastSquares(flat.time, flat.value * (1 if curve.kind == "flux" else -1)).power(
        periods, [0.05, 0.1, 0.2]
    )
    return result.period[result.power.argmax()]


def planets():
    stars = load_test_stars("tess_planets")
    short = [star for star in stars if star.period < 9]
    for name, search in (
        ("starbeat", lambda curve: sb.box_search(curve).period),
        ("Astropy", search_with_astropy),
    ):
        periods, seconds = cpu_time(search, [star.curve for star in short])
        right = np.mean(np.abs(np.array(periods) / [star.period for star in short] - 1) < 0.01)
        show(
            f"Box search of {len(short)} TESS planets, {name}: right, and time",
            f"{right:.0%}, {seconds * 1e3:.0f} ms",
        )
    further = [
        (
            signal.probability,
            any(abs(signal.period / float(period) - 1) < 0.01 for period in parse_periods(star)),
        )
        for star in stars
        for signal in sb.box_search(star.curve, planets=3).further
    ]
    stated, right = np.mean(further, axis=0)
    show(
        f"Further signals ({len(further)}): planets, and mean stated probability",
        f"{right:.0%}, {stated:.2f}",
    )


def parse_periods(star):
    return [
        text
        for text in str(star.truth["all_periods"]).replace(";", " ").replace(",", " ").split()
        if text[0].isdigit()
    ]


def errors():
    rng, pulls = np.random.default_rng(0), []
    sources = (("ogle3_lmc", "I"), ("asas_acvs", "V"), ("crts_s82", "V_CSS"), ("debosscher", "Hp"))
    samplings = [curve.time for name, band in sources for curve in sample(load(name, band=band).values(), 30)]
    for _ in range(400):
        times, period = samplings[rng.integers(len(samplings))], cadences.log_uniform(rng, 0.2, 50)
        order, error = np.arange(1, 6)[:, None], rng.uniform(0.01, 0.1)
        waves = rng.uniform(0, 0.55) ** (order - 1) * np.sin(
            order * 2 * np.pi * (times / period + rng.random())
        )
        result = sb.find_period(
            sb.LightCurve(times, rng.normal(0.2 * waves.sum(axis=0), error), error), modes=1
        )
        pulls.append((result.period - period) / result.period_err)
    show("period_err covers the truth", f"{np.mean(np.abs(pulls) < 1):.1%}", "62-74%")


def time_nifty_batch(curves, frequency):
    """Return the quicker of a loop and nifty-ls's own batch, which needs the curves to share their times."""
    grid = {"fmin": frequency[0], "fmax": frequency[-1], "Nf": len(frequency), "nthreads": 1}
    values, errors = np.array([curve.value for curve in curves]), np.array([curve.error for curve in curves])
    return min(
        best_time(
            lambda: [nifty_ls.lombscargle(curve.time, curve.value, curve.error, **grid) for curve in curves],
            3,
        ),
        best_time(lambda: nifty_ls.lombscargle(curves[0].time, values, errors, **grid), 3),
    )


def speed():
    rng = np.random.default_rng(0)
    for point_count, size, count in ((70, 2000, 200), (400, 145_000, 1), (20, 500, 200), (100_000, 10**6, 1)):
        times = draw_seasonal_times(rng, point_count)
        curves = [
            sb.simulate(times, "periodic", sigma=0.2, period=5, error=0.02, seed=rng) for _ in range(count)
        ]
        frequency, batch = np.linspace(1 / 14500, size / 14500, size), sb.LightCurves.from_curves(curves)
        peer = time_nifty_batch(curves, frequency)
        ours = best_time(lambda batch=batch, frequency=frequency: sb.periodogram(batch, frequency), 3)
        show(
            f"periodogram, {point_count} x {size} ({ours / count * 1e3:.3f} ms)",
            f"{peer / ours:.1f}x",
            ">= 2x",
        )
    for dataset, band in (
        ("ogle3_lmc", "I"),
        ("s82_rrlyrae", None),
        ("asas_acvs", "V"),
        ("vvv_field_b", "Ks"),
    ):
        curves = sample(load(dataset, band=band).values(), 60)
        list(map(sb.find_period, curves))
        peer = cpu_time(lambda curve: nifty(curve, 1 / curve.span, 25), curves)[1]
        ours = cpu_time(sb.find_period, curves)[1]
        show(
            f"find_period on {dataset} ({ours * 1e3:.1f} ms) against a bare periodogram",
            f"{peer / ours:.1f}x",
            ">= 2x",
        )


if __name__ == "__main__":
    main(catalogues, nulls, stability, generators, planets, errors, speed)
