"""Quasar parameters and selection.

    python benchmarks/quasars.py [macleod] [dirty] [fit]

`fit`, which runs only when named, rewrites the default region of `paper_selection`.
"""

import json
import sys
from pathlib import Path

from common import load, main, sample, show, truth

# isort: split
import numpy as np

import starbeat as sb
from starbeat.quasars import selection as cut


def load_usable_curves(dataset, band=None):
    return {name: curve for name, curve in load(dataset, band=band).items() if len(curve.select_band()) >= 8}


def measure_macleod():
    table = truth("s82_qso").query(
        "drw_g_npts >= 40 and drw_g_edge == 0 "
        "and drw_g_Plike - drw_g_Pnoise > 2 and drw_g_Plike - drw_g_Pinf > 0.05"
    )
    curves = load("s82_qso", table.index, "g")
    for robust in (False, True):
        fits = [sb.fit_quasar(curves[name], robust=robust) for name in table.index]
        log_parameters = np.log10([[fit.tau, fit.sigma_hat] for fit in fits])
        tau, sigma = np.median(
            abs(log_parameters - table[["drw_g_log_tau", "drw_g_log_sigma"]].to_numpy()), axis=0
        )
        name = f"{len(table)} quasars, {'defaults' if robust else 'as given'}: dex in tau, sigma-hat"
        show(name, f"{tau:.4f}, {sigma:.4f}", "< 0.02")


def measure_dirty():
    rng = np.random.default_rng(0)
    templates = [c for c in sample(load_usable_curves("s82_qso", "g").values(), 400) if len(c) >= 40]
    for name, outliers, understated in (
        ("clean", 0, 1),
        ("3% outliers of 0.5-2 mag", 0.03, 1),
        ("errors understated twofold", 0, 2),
    ):
        ratios = []
        for template in templates:
            curve = sb.simulate(
                template.time, "drw", sigma=0.18, tau=400, error=understated * template.error, seed=rng
            )
            jumps = (
                (rng.random(len(curve)) < outliers)
                * rng.uniform(0.5, 2, len(curve))
                * rng.choice([-1, 1], len(curve))
            )
            curve = curve.with_values(value=curve.value + jumps, error=curve.error / understated)
            fits = [sb.fit_quasar(curve, robust=robust) for robust in (False, True)]
            ratios.append(
                [[fit.tau / 400, fit.sigma_hat / (0.18 * np.sqrt(2 * 365.25 / 400))] for fit in fits]
            )
        plain, robust = np.median(abs(np.log10(ratios)), axis=0)
        figures = f"{plain[0]:.2f}, {plain[1]:.2f} -> {robust[0]:.2f}, {robust[1]:.2f}"
        show(f"{name}: dex off in tau, sigma-hat; as given -> defaults", figures)


def fit():
    walks = [
        sb.fit_quasar(curve.select_band())
        for name in ("macho_qso", "s82_qso")
        for curve in load_usable_curves(name).values()
    ]
    tau = np.quantile([walk.tau for walk in walks], 0.05)
    low, high = np.quantile([walk.sigma_hat for walk in walks], [0.01, 0.99])
    region = np.round([[tau, low], [1e7, low], [1e7, high], [tau, high]], 3).tolist()
    Path(cut.__file__).with_name("cut.json").write_text(json.dumps({"region": region}) + "\n")


if __name__ == "__main__":
    main(*[fit] * ("fit" in sys.argv), measure_macleod, measure_dirty)
