"""Distances, mean magnitudes and the extinction ratio; and the fits behind relations.toml."""

import numpy as np
import pandas as pd
from common import DATA, load, main, show, truth
from scipy.optimize import least_squares

from starbeat.cepheids.distances import cepheid_distances, fit_extinction_ratio
from starbeat.cepheids.funnel import fit_fourier_series
from starbeat.cepheids.means import build_colour_terms, mean_magnitudes
from starbeat.cepheids.relations import load_relations

SHIPPED = load_relations()
LMC_MODULUS, LMC_A_KS = 18.477, 0.04


def fit_robust_line(period, values, *others):
    """The line as a table of relations.toml, and the coefficients of any other terms."""
    design = np.column_stack([np.ones(len(period)), np.log10(period) - 1, *others])
    fit = least_squares(
        lambda p: design @ p - values, np.zeros(design.shape[1]), loss="soft_l1", f_scale=0.03
    )
    scatter = 1.4826 * np.median(np.abs(fit.fun))
    return {"at_10_days": fit.x[0], "slope": fit.x[1], "scatter": scatter, "source": ""}, fit.x[2:]


def load_galactic():
    stars = pd.read_parquet(DATA / "infrared/galactic_cepheid_means.parquet")
    return stars[stars["mode"] == "F"].dropna(subset="distance_pc")


def load_lmc(*subclasses):
    stars = pd.read_parquet(DATA / "infrared/magellanic_cepheid_means.parquet")
    return stars[(stars.galaxy == "LMC") & stars.subclass.isin(subclasses) & (stars.period > 1.5)].dropna(
        subset="ks"
    )


def measure_distances(stars, relations):
    return cepheid_distances(stars.period, stars.ks, j=stars.j, h=stars.h, relations=relations)


def fit_classical_relations(stars):
    """Colours at zero E(B-V), then luminosities with the extinction that those colours give."""
    (j, j_excess), (h, h_excess) = (
        fit_robust_line(stars.period, stars[b] - stars.ks, stars.ebv) for b in "jh"
    )
    law = {"ratio": SHIPPED["extinction", "j_ks"]["ratio"] * j_excess[0] / h_excess[0]}
    fitted = SHIPPED.replace_tables(
        {"classical": {"j_ks": j, "h_ks": h}, "extinction": {"h_ks": SHIPPED["extinction", "h_ks"] | law}}
    )
    absolute = stars.ks - measure_distances(stars, fitted).a_ks - 5 * np.log10(stars.distance_pc / 10)
    return fitted.replace_tables({"classical": {"ks": fit_robust_line(stars.period, absolute)[0]}})


def load_monson():
    """Each star's curve, and a Fourier fit in each band."""
    stars = truth("monson_cepheids").query("mode == 'F' and 3.8 <= period <= 40")
    return [
        (
            curve,
            {
                b.lower(): fit_fourier_series(curve.select_band(b), stars.period[id], refine=False)
                for b in curve.band_names
            },
        )
        for id, curve in load("monson_cepheids", stars.index).items()
    ]


def fit_colour_curves(stars):
    tables = {}
    for band in "jh":
        design = np.vstack([build_colour_terms(fits["ks"], fits[band].curve.time) for _, fits in stars])
        values = np.concatenate([fits[band].curve.value - fits[band].mean for _, fits in stars])
        gains = np.linalg.lstsq(design, values)[0]
        scatter = np.std(design @ gains - values)
        tables[band] = {"gains": gains.reshape(4, 3).round(3).tolist(), "scatter": scatter, "source": ""}
    return SHIPPED.replace_tables({"colour_curve": tables})


def print_relations():
    classical, curves, type2 = (
        fit_classical_relations(load_galactic()),
        fit_colour_curves(load_monson()),
        load_lmc("WVir", "BLHer"),
    )
    tables = {key: table for key, table in classical.tables.items() if key[0] in ("classical", "extinction")}
    tables["type2", "ks"] = fit_robust_line(type2.period, type2.ks - LMC_MODULUS - LMC_A_KS)[0]
    tables["type2", "j_ks"] = fit_robust_line(type2.period, type2.j - type2.ks - LMC_A_KS / 0.49)[0]
    for key, table in (tables | {("colour_curve", b): curves["colour_curve", b] for b in "jh"}).items():
        print(".".join(key), {name: np.round(v, 3).tolist() for name, v in table.items() if name != "source"})


def score_distances():
    stars = load_galactic()
    fold, (estimates, error) = np.random.default_rng(0).permutation(len(stars)) % 5, np.empty((2, len(stars)))
    for k in range(5):
        result = measure_distances(stars[fold == k], fit_classical_relations(stars[fold != k]))
        estimates[fold == k], error[fold == k] = result.distance, result.distance_err
    cloud = load_lmc("F")
    line = fit_robust_line(cloud.period, cloud.ks - LMC_MODULUS - LMC_A_KS)[0]
    outside = measure_distances(stars, SHIPPED.replace_tables({"classical": {"ks": line}})).distance
    for name, distance in (("five-fold", estimates), ("the LMC's Ks relation", outside)):
        relative_error = distance * 1000 / stars.distance_pc - 1
        show(
            f"{len(stars)} distances, {name}: median absolute difference",
            f"{relative_error.abs().median():.2%}",
            "< 3%",
        )
        show("  bias: median, mean", f"{relative_error.median():+.2%}, {relative_error.mean():+.2%}", "< 2%")
    show(
        "Within one standard error",
        f"{np.mean(np.abs(estimates - stars.distance_pc / 1000) < error):.0%}",
        "68%",
    )


def score_means():
    stars, rng, errors = load_monson(), np.random.default_rng(0), {"j": [], "h": []}
    for k in range(5):
        fitted = fit_colour_curves([star for number, star in enumerate(stars) if number % 5 != k])
        for curve, fits in stars[k::5] * 10:
            points = {name: np.flatnonzero(curve.band == code) for code, name in enumerate(curve.band_names)}
            two = {name: rng.choice(points[name], 2, replace=False) for name in "JH"}
            thinned = curve.take(np.concatenate([points["Ks"], *two.values()]))
            estimates = mean_magnitudes(thinned, fits["ks"].period, relations=fitted)
            for band, band_errors in errors.items():
                full, plain = fits[band].intensity_mean, curve.value[two[band.upper()]].mean()
                band_errors.append(
                    (
                        estimates[band].value - full,
                        plain - full,
                        (estimates[band].value - full) / estimates[band].error,
                    )
                )
    for band, band_errors in errors.items():
        rms, plain, pull = np.sqrt(np.mean(np.square(band_errors), axis=0))
        show(
            f"Mean {band.upper()} from two epochs, five-fold: rms (plain mean; rms pull)",
            f"{rms:.3f} ({plain:.3f}; {pull:.2f})",
            "< 0.03",
        )


def score_extinction_ratio():
    """500 stars in a bulge 0.6 kpc deep, a tenth of them in front of it or behind."""
    rng, results = np.random.default_rng(0), []
    for ratio in rng.uniform(0.42, 0.56, 300):
        period, excess = np.exp(rng.uniform(np.log(4), np.log(20), 500)), rng.uniform(0.3, 4, 500)
        distance = np.where(rng.random(500) < 0.1, rng.uniform(3, 16, 500), rng.normal(8.2, 0.6, 500))
        ks = SHIPPED.evaluate("type2", "ks", period) + 5 * np.log10(100 * distance) + ratio * excess
        ks += rng.normal(0, 0.1, 500)
        j = (
            ks
            + SHIPPED.evaluate("type2", "j_ks", period)
            + excess
            + rng.normal(0, np.hypot(0.069, 0.05), 500)
        )
        fit = fit_extinction_ratio(period, ks + rng.normal(0, 0.02, 500), j, ks_err=0.02, other_err=0.05)
        results.append((fit.ratio - ratio, fit.ratio_err))
    deviation, error = np.transpose(results)
    show("Planted extinction ratio: rms, bias", f"{deviation.std():.4f}, {deviation.mean():+.4f}", "< 0.02")
    show(
        "  within 0.02; within one standard error",
        f"{np.mean(abs(deviation) < 0.02):.0%}; {np.mean(abs(deviation) < error):.0%}",
    )


if __name__ == "__main__":
    main(score_distances, score_means, score_extinction_ratio, print_relations)
