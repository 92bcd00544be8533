"""The computations for the figures of Zinn et al. (2017). Each ``run_`` function returns a table."""

import math

import numpy as np
import pandas as pd
from common import load, sample, truth

import starbeat as sb
from starbeat.quasars.selection import compute_paper_aic

RR_LYRAE = "OGLE-LMC-RRLYR-00001"
PERIODS = {"min_period": 0.1, "max_period": 1e4}
PAPER_OPTIONS = PERIODS | {"trend": "cubic"}
INFLATED = {"error_scale": 1.2, "error_floor": 0.004}
"""An approximation of the paper's error corrections, which differ from field to field."""
CLASSES = {
    "mira": "Miras",
    "quasar": "QSOs",
    "srv": "SRVs",
    "osarg": "OSARGs",
    "cepheid_f": "F Cepheids",
    "cepheid_overtone": "1O Cepheids",
    "rrab": "RRab+RRd",
    "rrd": "RRab+RRd",
    "rrc": "RRc+RRe",
}
PULSATORS = ["F Cepheids", "1O Cepheids", "RRab+RRd", "RRc+RRe"]
LPVS = ["Miras", "SRVs", "OSARGs"]
BANDS = {"ogle3_lmc": "I", "ogle3_blg_lpv": "I", "macho_qso": "V"}


def load_curve(name):
    dataset = "macho_qso" if "MACHO" in name else "ogle3_blg_lpv" if "BLG" in name else "ogle3_lmc"
    return load(dataset, [name], BANDS[dataset])[name]


def _iter_labelled_curves(datasets, classes, max_count):
    """Yield (curve, group, published period) for up to ``max_count`` objects of each of ``classes``."""
    for dataset in datasets:
        labels = truth(dataset)
        labels = labels.assign(group=labels["class"].map(CLASSES))[labels.published_type != "CEP 2O"]
        ids = [name for group in classes for name in sample(labels.index[labels.group == group], max_count)]
        for name, curve in load(dataset, ids, BANDS[dataset]).items():
            yield curve, labels.group[name], labels.period[name] if "period" in labels else math.nan


def _compare_with_periodic(curve, model="qpo", fixed=None, **options):
    """Return the fit of ``model``, and equation 6 between it and its strictly periodic limit."""
    free_fit = sb.fit(curve, model, fixed=fixed, **PAPER_OPTIONS, **options)
    periodic_fit = sb.fit(curve, model, fixed={"tau": math.inf, **(fixed or {})}, **PAPER_OPTIONS, **options)
    return free_fit, sb.preference(free_fit, periodic_fit)


def run_recovery(quick):
    """Figure 2: QPOs drawn on OGLE cadences, and fitted blind."""
    rng = np.random.default_rng(0)
    cadences = [curve.time for curve, *_ in _iter_labelled_curves(["ogle3_lmc"], [*PULSATORS, *LPVS], 30)]
    rows = []
    for _ in range(300 if quick else 12_000):
        time = cadences[rng.integers(len(cadences))]
        period, tau, sigma = 10 ** rng.uniform([-1, -1, -2], [3, 4, 0])
        curve = sb.simulate(time, "qpo", period=period, tau=tau, sigma=sigma, error=0.02, seed=rng)
        fit = sb.fit(curve, "qpo", **PAPER_OPTIONS)
        rows.append((period, tau, sigma, curve.span, fit.period, fit.tau))
    return pd.DataFrame(rows, columns=["period", "tau", "sigma", "span", "period_out", "tau_out"])


def run_miras(quick):
    """Figure 3: periods under each trend, with the posterior's mean and width as the paper has them."""
    rows = []
    for curve, group, period in _iter_labelled_curves(
        ["ogle3_lmc", "ogle3_blg_lpv"], ["Miras"], 3 if quick else None
    ):
        for trend in ("cubic", "constant"):
            fit = sb.fit(curve, "qpo", trend=trend, **PERIODS)
            estimate = fit.sample(seed=0)["period"]
            rows.append((curve.id, group, trend, period, fit.period, estimate.low, estimate.high))
    return pd.DataFrame(rows, columns=["id", "group", "trend", "published", "period", "low", "high"])


def run_shapes(quick):
    """Figure 5: a sine and a sawtooth with the period, range, cadence and errors of one RR Lyrae star."""
    star, rng = load_curve(RR_LYRAE), np.random.default_rng(0)
    published = truth("ogle3_lmc").loc[RR_LYRAE]
    phase, error = star.time / published.period % 1, float(np.median(star.error))
    # The paper's sawtooth is a triangle wave of unstated skew. Ours brightens in a fifth of a cycle.
    waves = {"sine": np.sin(2 * np.pi * phase) / 2, "sawtooth": np.interp(phase, [0, 0.8, 1], [0, 1, 0])}
    noise = rng.standard_normal(len(phase))

    def simulate_wave(name, error):
        return sb.LightCurve(star.time, published.amplitude * waves[name] + error * noise, error + 0 * noise)

    def measure_row(experiment, name, x, curve, scale=1.0):
        fit, preference = _compare_with_periodic(curve, error_scale=scale)
        return experiment, name, x, fit.tau, fit.tau / fit.period, fit.chi2_dof, preference

    curves = {name: simulate_wave(name, error) for name in waves} | {RR_LYRAE: star}
    scales = np.arange(2, 31, 4 if quick else 1) / 10
    rows = [measure_row("scale", name, x, curve, x) for name, curve in curves.items() for x in scales]
    for x in np.geomspace(0.01, 1, 7 if quick else 31):
        rows += [
            measure_row("noise", name, x, simulate_wave(name, x * published.amplitude)) for name in waves
        ]
    rows.append(measure_row("noise", RR_LYRAE, error / published.amplitude, star))
    return pd.DataFrame(rows, columns=["experiment", "name", "x", "tau", "ratio", "chi2_dof", "preference"])


def _measure_object(curve, group, published):
    # As in the paper, a quasar's DRW has a mean only, and everything else has a cubic.
    drw = sb.fit(curve, "drw", trend="constant" if group == "QSOs" else "cubic")
    qpo, vs_periodic = _compare_with_periodic(curve)
    row = {
        "id": curve.id,
        "group": group,
        "published": published,
        **{name: getattr(qpo, name) for name in ("period", "tau", "sigma")},
        "ratio": qpo.tau / qpo.period,
        "below_cadence": "below_cadence" in qpo.flags,
        "is_noise": "white_noise" in qpo.flags and "white_noise" in drw.flags,
        "drw_tau": drw.tau,
        "drw_sigma_hat": drw.sigma_hat,
        "vs_drw": math.asinh((compute_paper_aic(qpo) - compute_paper_aic(drw)) / 4),
        "vs_periodic": vs_periodic,
    }
    if group == "QSOs":
        row["vs_drw_same_trend"] = sb.preference(qpo, sb.fit(curve, "drw", trend="cubic"))
    if group in PULSATORS:
        fixed_period = {"period": published}
        harmonic_fit, row["two_vs_periodic"] = _compare_with_periodic(curve, "harmonic", fixed_period)
        row["two_tau"] = harmonic_fit.tau
        row["inflated_vs_periodic"] = _compare_with_periodic(curve, fixed=fixed_period, **INFLATED)[1]
        row["inflated_two_vs_periodic"] = _compare_with_periodic(curve, "harmonic", fixed_period, **INFLATED)[
            1
        ]
        row["rescaled_vs_periodic"] = _compare_with_periodic(curve, fixed=fixed_period, error_scale="chi2")[1]
    if group in (*PULSATORS, "Miras", "SRVs"):
        row["coherence"] = sb.coherence(curve).coherence
    return row


def run_survey(quick):
    """Figures 1 and 6-13: fit every available star and quasar of the paper's classes."""
    groups = list(dict.fromkeys(CLASSES.values()))
    objects = _iter_labelled_curves(["ogle3_lmc", "macho_qso"], groups, 12 if quick else None)
    return pd.DataFrame(_measure_object(*labelled) for labelled in objects)
