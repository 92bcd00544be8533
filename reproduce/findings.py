"""The numbers that Zinn et al. (2017) state, measured on our tables and printed beside theirs."""

import json
from importlib.resources import files

import numpy as np
from common import show
from experiments import INFLATED, LPVS, PAPER_OPTIONS, PULSATORS, RR_LYRAE, load_curve
from matplotlib.path import Path
from scipy.optimize import curve_fit

import starbeat as sb

REGION = np.array(json.loads(files("starbeat.quasars").joinpath("cut.json").read_text())["region"])
"""Polygon vertices in (tau, sigma-hat): the default of `paper_selection`."""


def _format_fraction(mask):
    return f"{mask.mean():.1%} of {len(mask):,}" if len(mask) else "none"


def compute_running_median(x, y, bins=14):
    """Return the centres of logarithmic bins, and the 16th, 50th and 84th percentiles in each."""
    edges = np.geomspace(x.min(), x.max() * 1.0001, bins + 1)
    bin_index = np.digitize(x, edges) - 1
    populated_bins = [n for n in range(bins) if (bin_index == n).sum() >= 10]
    bin_centers = np.sqrt(edges[1:] * edges[:-1])[populated_bins]
    return bin_centers, np.array([np.percentile(y[bin_index == n], [16, 50, 84]) for n in populated_bins]).T


def fit_period_error_law(table):
    """Return B and C of ``|dP| / P = 1 / (1 + B (tau / P)^C)``, fitted to the running median."""
    x, (_, median, _) = compute_running_median(
        table.tau / table.period, abs(table.period_out / table.period - 1)
    )
    return curve_fit(lambda x, b, c: -np.log(1 + b * x**c), x, np.log(median), (1, 1), bounds=(0, np.inf))[0]


def is_in_region(table):
    return Path(np.log(REGION)).contains_points(np.log(table[["drw_tau", "drw_sigma_hat"]]))


def print_recovery(table):
    show("Simulated curves", f"{len(table):,}", "12,000")
    show(
        "B and C in |dP|/P = 1/(1 + B (tau/P)^C)",
        "{:.0f}, {:.2f}".format(*fit_period_error_law(table)),
        "14, ?",
    )
    error, tau_over_span = abs(table.tau_out / table.tau - 1), table.tau / table.span
    ranges = {"< 0.001": (0, 1e-3, "poor"), "0.001-0.1": (1e-3, 0.1, "about 10%"), "> 1": (1, np.inf, "poor")}
    for name, (low, high, paper) in ranges.items():
        show(
            f"Median error of tau, tau/T {name}",
            f"{error[tau_over_span.between(low, high)].median():.0%}",
            paper,
        )


def print_miras(table):
    for trend, paper in (("cubic", "fewer than with a constant"), ("constant", "")):
        subset = table[table.trend == trend]
        is_outlier = abs(subset.period - subset.published) > 1.5 * (subset.high - subset.low)
        show(f"Miras 3 sigma from OGLE's period, {trend} trend", _format_fraction(is_outlier), paper)
        show("  within 5% of it", _format_fraction(abs(subset.period / subset.published - 1) < 0.05))
    fit = sb.fit(load_curve("OGLE-LMC-LPV-00144"), "qpo", **PAPER_OPTIONS)
    estimate = fit.sample(seed=0)["period"]
    show("Period of OGLE-LMC-LPV-00144 (OGLE: 364 d): maximum", f"{fit.period:.0f} d", "")
    show("  posterior mean (68%)", f"{estimate.mean:.0f} ({estimate.low:.0f}-{estimate.high:.0f}) d", "577 d")


def print_shapes(table):
    published = {
        "sine": ("periodic, 1", ""),
        "sawtooth": ("170 d, well above 1", "probably 1.4"),
        RR_LYRAE: ("30 d", ""),
    }
    for name, (as_given, transition) in published.items():
        subset = table[(table.experiment == "scale") & (table.name == name)]
        unscaled = subset.iloc[abs(subset.x - 1).argmin()]
        show(
            f"{name}: tau and chi2/dof, errors as given",
            f"{unscaled.tau:.4g} d, {unscaled.chi2_dof:.2f}",
            as_given,
        )
        show(
            "  least f_err that favours the periodic model",
            f"{subset.x[subset.preference > 0].min():.1f}",
            transition,
        )
        show(
            "  least f_err with chi2/dof <= 1.05 from there on",
            f"{subset.x[subset.chi2_dof > 1.05].max() + 0.1:.1f}",
        )
    for name, paper in (("sine", "always"), ("sawtooth", "at low signal-to-noise")):
        subset = table[(table.experiment == "noise") & (table.name == name)]
        show(f"{name}: periodic from sigma/2A of", f"{subset.x[subset.preference > 0].min():.2g}", paper)


def _print_quasars(table):
    quasars, stars = table[table.group == "QSOs"], table[table.group != "QSOs"]
    show(
        "Quasars that strongly favour the DRW, with the paper's trends",
        _format_fraction(quasars.vs_drw > 1),
        "58%",
    )
    show("  that strongly favour the QPO", _format_fraction(quasars.vs_drw < -1))
    show(
        "  that favour a QPO with tau/P > 1",
        _format_fraction((quasars.vs_drw < 0) & (quasars.ratio > 1)),
        "under 20%",
    )
    show(
        "  that strongly favour the QPO, with one trend for both",
        _format_fraction(quasars.vs_drw_same_trend < -1),
    )
    for name, min_preference, paper in (("", -np.inf, "62%, 0.52"), (" and DRW preferred", 0, "55%, 0.20")):
        is_quasar_kept, is_star_kept = (
            is_in_region(rows) & (rows.vs_drw > min_preference) for rows in (quasars, stars)
        )
        contamination = is_star_kept.sum() / max(is_quasar_kept.sum(), 1)
        measured = f"{is_quasar_kept.mean():.0%}, {contamination:.2f}"
        show(f"In the region{name}: quasars kept, stars a quasar", measured, paper)


def print_survey(table):
    for name, paper in (("CEP-0069", "5532"), ("RRLYR-00001", "38.62"), ("LPV-00082", "5.18")):
        fit = sb.fit(load_curve(f"OGLE-LMC-{name}"), "qpo", **PAPER_OPTIONS)
        show(f"tau/P of OGLE-LMC-{name}", f"{fit.tau / fit.period:.4g}", paper)
        fit = sb.fit(fit.curve, "qpo", **PAPER_OPTIONS, **INFLATED)
        show("  errors inflated", f"{fit.tau / fit.period:.5g}")
    show("Rejected as white noise", _format_fraction(table.is_noise))
    table = table[~table.is_noise]
    groups = dict(list(table.groupby("group")))
    _print_quasars(table)
    for name in (*PULSATORS, *LPVS):
        show(
            f"{name}: strongly favour the QPO over the DRW",
            _format_fraction(groups[name].vs_drw < -1),
            "most",
        )
    show(
        "Quasars that favour the QPO over a strict period",
        _format_fraction(groups["QSOs"].vs_periodic < 0),
        "97%",
    )
    show(
        "Miras that strongly favour a strict period", _format_fraction(groups["Miras"].vs_periodic > 1), "25%"
    )
    for name, paper in zip(LPVS, ("20%", "under 1%", "under 1%"), strict=True):
        show(f"{name} with tau/P > 1000", _format_fraction(groups[name].ratio > 1000), paper)
    published = (("90%", "65%"), ("30%", "90%"), ("85%", "90%"), ("20%", "95%"))
    for name, (qpo, rescaled) in zip(PULSATORS, published, strict=True):
        subset = groups[name]
        show(
            f"{name}: strongly favour the QPO over a strict period",
            _format_fraction(subset.vs_periodic < -1),
            qpo,
        )
        show(
            "  the same with two harmonics",
            _format_fraction(subset.two_vs_periodic < -1),
            "halved" * ("RRab" in name),
        )
        show("  one harmonic, errors inflated", _format_fraction(subset.inflated_vs_periodic < -1), qpo)
        show("  two harmonics, errors inflated", _format_fraction(subset.inflated_two_vs_periodic < -1))
        show(
            "  favour a strict period once chi2/dof = 1",
            _format_fraction(subset.rescaled_vs_periodic > 0),
            rescaled,
        )
        show("  tau/P > 1000 with two harmonics", _format_fraction(subset.two_tau / subset.published > 1000))
        show("  tau/P > 1000 by sb.coherence", _format_fraction(subset.coherence > 1000))
    for name in ("Miras", "SRVs"):
        show(f"{name}: median tau/P", f"{groups[name].ratio.median():.1f}", "Miras are higher")
        show("  by sb.coherence", f"{groups[name].coherence.median():.1f}")
