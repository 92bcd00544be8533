"""The Cepheid search on held-out stars: ``python benchmarks/cepheids.py [PART...] [--quick]``.

``--quick`` uses a quarter of the trials. STARBEAT_CEPHEID_MODELS names a directory of models to score in
place of the shipped ones, such as the output of ``starbeat.training.cepheids.shipped --architecture paper``.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from common import DATA, load, main, show, truth
from peers import nifty

import starbeat as sb
from starbeat.cepheids.bands import load_cepheid_model
from starbeat.cepheids.funnel import Cuts
from starbeat.cepheids.search import count_survivors, search_curves
from starbeat.cepheids.shapes import CLASSES, CLASSICAL, OTHER
from starbeat.periods.search import find_periods
from starbeat.stages.cepheids import MAX_OVERTONE_PROBABILITY
from starbeat.training.cepheids import data
from starbeat.training.cepheids.examples import LABELS, draw_noise
from starbeat.training.cepheids.mismatch import inject_stars, run_trials

IS_QUICK = "--quick" in sys.argv
sys.argv = [argument for argument in sys.argv if argument != "--quick"]
PARTITION = os.environ.get("STARBEAT_PARTITION", "test")
TRIAL_COUNT = 700 if IS_QUICK else 3000
CUTS, NO_AMPLITUDE_CUT = Cuts(), Cuts(amplitude=0)
VVV_TARGETS = (">= 0.95, 0.88", ">= 0.80, 0.65")


def get_model_path(band):
    directory = os.environ.get("STARBEAT_CEPHEID_MODELS")
    return Path(directory, f"cepheids_{band.lower()}.npz") if directory else None


def load_model(band):
    return load_cepheid_model(band, get_model_path(band))


@cache
def load_labelled(partition):
    """Return each star once, from the first survey that has it. Of the training partition, only the LMC's."""
    datasets = data.BANDS if partition == PARTITION else data.I_BAND_SETS[:2]
    return list(
        {
            star.id: (star, source)
            for star, source in reversed([*data.load_stars(DATA, partition, datasets)])
        }.values()
    )


def select_scored_stars(partition=PARTITION):
    """Return the I-band stars that are of either type and in the period range, or not Cepheids at all."""
    return [
        star
        for star, source in load_labelled(partition)
        if source.dataset in data.I_BAND_SETS
        and (star.get_label(CUTS) < OTHER or "cepheid" not in str(source.truth["family"]))
    ]


@cache
def fit_transform():
    stars = [star for star, source in load_labelled("train") if source.dataset in data.I_BAND_SETS]
    return data.fit_ks_transform(DATA, stars)


@cache
def load_hosts(faintest=14.5):
    return [curve for curve in data.load_vvv_curves(DATA, PARTITION) if np.median(curve.value) <= faintest]


def inject_in_ks(stars, hosts, size=TRIAL_COUNT, noise="drawn"):
    return inject_stars(stars, hosts, size, noise=noise, transform=fit_transform())


def show_scores(name, scores, targets=("", "")):
    for index, target in enumerate(targets):
        figures = f"{scores.precision[index]:.3f}, {scores.recall[index]:.3f}"
        show(f"{name}: {CLASSES[index]} precision, recall (n = {scores.support[index]:,})", figures, target)


def format_shares(labels):
    return ", ".join(f"{name} {np.mean(labels == index):.1%}" for index, name in enumerate(CLASSES))


def compute_calibration_error(trials):
    trials = trials.take(np.isfinite(trials.probabilities[:, 0]) & (trials.reason != "alias"))
    confidence, predicted = trials.probabilities.max(axis=1), trials.probabilities.argmax(axis=1)
    is_correct = predicted == np.where(trials.period_found, trials.truth, OTHER)
    return np.abs(np.bincount((confidence * 10).astype(int), confidence - is_correct)).sum() / len(confidence)


def score_i_band():
    stars = select_scored_stars()
    trials = run_trials(load_model("I"), stars, [star.curve for star in stars], NO_AMPLITUDE_CUT)
    print(trials, Counter(trials.reason[trials.truth != OTHER].tolist()))
    show_scores("Real I, no amplitude cut", trials.scores(), (">= 0.995, 0.984", ">= 0.92, 0.88"))
    show("  expected calibration error", f"{compute_calibration_error(trials):.3f}")


def score_vvv():
    model = load_model("Ks")
    stars, curves = inject_in_ks(select_scored_stars(), load_hosts())
    trials = run_trials(model, stars, curves, CUTS)
    is_cepheid = (trials.truth != OTHER) & (trials.reason != "low_amplitude")
    print(trials, Counter(trials.reason[is_cepheid & trials.period_found].tolist()))
    show_scores("VVV, Ks <= 14.5", trials.scores(), VVV_TARGETS)
    show("  Cepheids whose period is found", f"{trials.period_found[is_cepheid].mean():.1%}")
    show("  expected calibration error", f"{compute_calibration_error(trials):.3f}")
    show_scores(
        "  with 50 or more epochs", trials.take(np.array([len(curve) >= 50 for curve in curves])).scores()
    )
    show_scores("  with the true periods", run_trials(model, stars, curves, CUTS, use_periods=True).scores())
    exact_hosts = [host.with_values(error=np.full(len(host), 0.001)) for host in load_hosts()]
    injected = inject_in_ks(select_scored_stars(), exact_hosts, TRIAL_COUNT // 2)
    show_scores("  with no noise", run_trials(model, *injected, CUTS).scores())


def score_mismatch():
    """The paper's test. The real noise is that of VVV's periodic stars, with their signals subtracted."""
    hosts = load_hosts(15)[:: 4 if IS_QUICK else 1]
    results = find_periods(hosts, modes=1)
    quiet = [
        data.subtract_signal(host, result.period)
        for host, result in zip(hosts, results, strict=True)
        if not isinstance(result, sb.UnusableCurve) and result.probability > 0.9
    ]
    for partition in ("train", PARTITION):
        injected = inject_in_ks(select_scored_stars(partition), quiet, TRIAL_COUNT // 2, "residuals")
        trials = run_trials(load_model("Ks"), *injected, CUTS)
        show_scores(
            f"Residuals of {len(quiet)} stars to Ks = 15, {partition} signals", trials.scores(), ("0.9",) * 2
        )
    injected = inject_in_ks(select_scored_stars(), load_hosts(), TRIAL_COUNT // 2, "residuals")
    show_scores("Raw curves as noise, Ks <= 14.5", run_trials(load_model("Ks"), *injected, CUTS).scores())


def score_monson():
    stars = truth("monson_cepheids").query("mode == 'F' and 3.8 <= period <= 40")
    curves = list(load("monson_cepheids", stars.index, "Ks").values())
    periods = DATA / "monson_cepheids/truth.parquet"
    for name, options, target in (
        ("known periods, no amplitude cut", {"periods": periods, "amplitude_cut": 0}, ">= 95%"),
        ("known periods", {"periods": periods}, ""),
        ("periods found", {}, ""),
    ):
        catalog = sb.find_cepheids(curves, model=get_model_path("Ks"), workers=1, **options)
        show(
            f"{len(curves)} Monson Cepheids called classical, {name}",
            f"{np.mean(catalog['class'] == 'classical'):.1%}",
            target,
        )


def score_overtones():
    stars = [star for star, _ in load_labelled(PARTITION) if star.get_label(CUTS) == LABELS["overtone"]]
    fundamentals = [star for star in select_scored_stars() if star.group == "classical"]
    for name, members in (("First overtones", stars), ("Fundamental modes", fundamentals)):
        curves = {
            "I": [star.curve for star in members],
            "Ks": inject_in_ks(members, load_hosts(), TRIAL_COUNT // 10)[1],
        }
        for band in curves:
            result = search_curves(
                load_model(band), sb.LightCurves.from_curves(curves[band]), NO_AMPLITUDE_CUT
            )
            is_classical = result.label == CLASSICAL
            has_warning = is_classical & (result.overtone_fraction > MAX_OVERTONE_PROBABILITY)
            show(
                f"{name} in {band}: called classical; and warned",
                f"{is_classical.mean():.1%}; {has_warning.mean():.1%}",
            )


def score_rotators():
    """Rotators of 0.24 mag: real held-out ones, and a simulation that is unlike those in training."""
    rng, model = np.random.default_rng(0), load_model("Ks")
    stars = [
        replace(star, template=star.template.scale_amplitude(0.24 / star.template.amplitude))
        for star, _ in load_labelled(PARTITION)
        if star.group == "rotator" and CUTS.contains_period(star.template.period)
    ]
    trials = run_trials(model, *inject_in_ks(stars, load_hosts(), TRIAL_COUNT // 4), CUTS)
    show(f"{len(stars)} real rotators, VVV to Ks = 14.5", format_shares(trials.predicted), "other > 90%")

    def simulate_rotator(point_count):
        days = np.sort(55300 + 365 * rng.integers(5, size=point_count) + rng.uniform(0, 240, point_count))
        size, lag = (sb.simulate(days, "drw", sigma=sigma, tau=700, seed=rng).value for sigma in (0.025, 0.3))
        angle = 2 * np.pi * days / rng.uniform(5, 30)
        mag = (0.12 + size) * np.cos(angle + lag) + 0.025 * np.cos(2 * angle + rng.uniform(0, 7))
        return sb.LightCurve(days, rng.normal(13 + mag, 0.02), 0.02, band=band)

    for band, point_count in (("I", 300), ("Ks", 70)):
        curves = sb.LightCurves.from_curves(simulate_rotator(point_count) for _ in range(TRIAL_COUNT // 15))
        labels = search_curves(load_model(band), curves, CUTS).label
        show(f"Simulated rotators, {point_count} points in {band}", format_shares(labels), "other > 90%")


def score_fields():
    model, label_by_id = load_model("Ks"), {}
    for name in data.VVV_FIELDS:
        curves = sb.read(DATA / name / "photometry.parquet")
        result = search_curves(model, curves, CUTS)
        print(name, count_survivors(result.reason), format_shares(result.label))
        label_by_id |= zip(curves.ids, result.label.tolist(), strict=True)
    for partition in (PARTITION, None):
        parts = [partition] if partition else ["train", "calibration", "test"]
        stars = [star for part in parts for star in data.load_vvv_variables(DATA, part)]
        for name, prefix, target in (("RR Lyrae stars", "RR", "0"), ("binaries", "E", "< 2%")):
            labels = [
                label_by_id[star.curve.id]
                for star in stars
                if star.truth["published_type"].startswith(prefix)
            ]
            show(
                f"Accepted {name}, {partition or 'all'}",
                f"{np.sum(np.less(labels, OTHER))} of {len(labels)}",
                target,
            )
    rng = np.random.default_rng(0)
    noise = [
        draw_noise(host.with_values(error=np.full(len(host), 0.07)), rng)
        for host in load_hosts(99) * (1 if IS_QUICK else 4)
    ]
    curves = sb.LightCurves.from_curves(curve.with_values(error=curve.error / 2) for curve in noise)
    show(
        "Accepted of white noise at twice its errors",
        f"{np.mean(search_curves(model, curves, CUTS).label != OTHER):.2%}",
    )


def measure_speed():
    paths = [DATA / name / "photometry.parquet" for name in data.VVV_FIELDS]
    curves = sb.read(paths)
    peer_curves = list(curves)[:: 10 if IS_QUICK else 1]
    with tempfile.TemporaryDirectory() as directory:
        jobs = {
            "nifty-ls, a call a curve": lambda: [nifty(curve, 1 / 40, 1 / 3.8) for curve in peer_curves],
            "The funnel alone": lambda: search_curves(load_model("Ks"), curves, CUTS).label,
            "find_cepheids, files to catalogue": lambda: sb.find_cepheids(
                paths, directory, workers=1, overwrite=True
            ),
        }
        seconds = dict.fromkeys(jobs, np.inf)
        for name, job in list(jobs.items()) * (2 if IS_QUICK else 3):
            start = time.process_time()
            count = len(job())
            seconds[name] = min(seconds[name], (time.process_time() - start) / count)
    for name, value in seconds.items():
        speedup = seconds["nifty-ls, a call a curve"] / value
        show(
            f"{name}: CPU time a curve; speed-up",
            f"{value * 1e6:.0f} us; {speedup:.2f}",
            ">= 3" * ("find" in name),
        )


if __name__ == "__main__":
    main(
        score_i_band,
        score_vvv,
        score_mismatch,
        score_monson,
        score_overtones,
        score_rotators,
        score_fields,
        measure_speed,
    )
