"""The likelihood and the global fit against their peers.

    python benchmarks/models.py [maxima] [fits] [likelihood] [eztao] [instructions]

Set EZTAO_PYTHON to an interpreter that has EzTao. For AVX2 on a newer processor, set
NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES=+avx2,+fma.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import DATA, best_time, cpu_time, load, main, sample, show

# isort: split
import numpy as np
import pandas as pd
from peers import CeleriteQpo, fit_seeded_qpo

import starbeat as sb
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.models import get_model
from starbeat.survey.example import draw_seasonal_times

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracles import build_polynomial, compute_dense_lnl

MODELS = ("drw", "qpo", "periodic")
RANGE = {"min_period": 0.1, "max_period": 1e4}


def fit_paper_models(curve, **limits):
    fitter = Fitter(curve, trend="cubic", **limits)
    return [fitter.fit(get_model(model)) for model in MODELS]


def load_reference_curves():
    reference = pd.read_csv(DATA / "max_likelihood.csv")
    curves = {name: load(name, rows.id) for name, rows in reference.groupby("dataset")}
    return reference, [curves[row.dataset][row.id].select_band(row.band) for row in reference.itertuples()]


def measure_maxima():
    reference, curves = load_reference_curves()
    for model, fits in zip(
        MODELS, zip(*[fit_paper_models(c, **RANGE) for c in curves], strict=True), strict=True
    ):
        reached = np.array([fit.lnl for fit in fits]) >= reference[f"{model}_lnl"] - 0.5
        halves = f"{reached[::2].mean():.1%}, {reached[1::2].mean():.1%}"
        show(f"{model}: reaches the maximum (tuning half, held-out half)", halves, ">= 99%")
        dense = [
            compute_dense_lnl(f.curve, model, build_polynomial(f.curve, 3), **f.parameters) for f in fits
        ]
        errors = [abs(f.lnl - d) / max(1e-6, 1e-9 * abs(d)) for f, d in zip(fits, dense, strict=True)]
        show(f"{model}: worst gap to a dense solve, in units of 1e-6 or 1e-9 relative", f"{max(errors):.2g}")
    for star, published in (("OGLE-LMC-RRLYR-00001", 38.62), ("OGLE-LMC-LPV-00082", 5.18)):
        fit = sb.fit(load("ogle3_lmc", [star], "I")[star], trend="cubic")
        show(f"{star}: tau / P", f"{fit.tau / fit.period:.2f}", f"{published} +- 15%")


def measure_fits():
    curves = sample(load("ogle3_lmc", band="I").values(), 100)
    theirs, peer = cpu_time(fit_seeded_qpo, curves)
    results, ours = cpu_time(lambda curve: fit_paper_models(curve, **RANGE), curves)
    show(
        f"three fits ({ours * 1e3:.1f} ms) against the seeded QPO ({peer * 1e3:.0f} ms)",
        f"{peer / ours:.0f}x",
        ">= 45x",
    )
    show(
        "the same with the default range, down to 0.04 d",
        f"{peer / cpu_time(fit_paper_models, curves)[1]:.0f}x",
    )
    gap = np.array([fit[1].lnl for fit in results]) - theirs
    show(
        "stars where the peer is 0.5 lower, and where it is 0.5 higher",
        f"{(gap > 0.5).sum()}, {(gap < -0.5).sum()}",
    )


def measure_likelihood():
    rng = np.random.default_rng(0)
    for points, target in ((60, ""), (400, ">= 40x"), (4000, ">= 25x"), (100_000, "")):
        curve = sb.simulate(draw_seasonal_times(rng, points), "drw", sigma=0.2, tau=30, error=0.02, seed=rng)
        peer, ours = CeleriteQpo(curve), sb.Likelihood(curve, "qpo", trend="cubic")
        sets = {name: rng.uniform(0.1, 10, 256) for name in ("sigma", "tau", "period")}
        theirs = best_time(lambda peer=peer: peer(0.2, 30.0, 0.6))
        batched = best_time(lambda ours=ours, sets=sets: ours(**sets)) / 256
        single = best_time(lambda ours=ours: ours(sigma=0.2, tau=30.0, period=0.6))
        show(
            f"N = {points}: batched ({batched / points * 1e9:.1f} ns a point)",
            f"{theirs / batched:.0f}x",
            target,
        )
        show(f"N = {points}: a single call", f"{theirs / single:.1f}x", ">= 2x")


EZTAO = """
import json, sys, time, numpy as np
from eztao.ts import drw_fit
curves = [[np.array(column) for column in curve] for curve in json.load(sys.stdin)]
drw_fit(*curves[0])
started = time.process_time()
for curve in curves: drw_fit(*curve)
print((time.process_time() - started) / len(curves))
"""


def measure_eztao():
    if "EZTAO_PYTHON" not in os.environ:
        return show("DRW fit against EzTao", "skipped", "set EZTAO_PYTHON")
    for dataset, band in (("s82_qso", "g"), ("macho_qso", "V")):
        curves = sample([c for c in load(dataset, band=band).values() if len(c) >= 8], 100)
        arrays = json.dumps([[c.time.tolist(), c.value.tolist(), c.error.tolist()] for c in curves])
        peer = float(
            subprocess.check_output([os.environ["EZTAO_PYTHON"], "-c", EZTAO], input=arrays, text=True)
        )
        ours = cpu_time(lambda curve: sb.fit(curve, "drw", trend="constant"), curves * 10)[1]
        name = f"DRW fit on {dataset} ({ours * 1e6:.0f} us) against EzTao ({peer * 1e3:.0f} ms)"
        show(name, f"{peer / ours:.0f}x", ">= 200x")


def measure_instructions():
    """Count the floating-point instructions of the QPO pass, compiled afresh, by register width."""
    code = "from starbeat.numerics.kalman import compile_pass\n"
    code += "print(compile_pass((1, 0, 0, 5, 1, 0))._library.get_asm_str())"
    with tempfile.TemporaryDirectory() as cache:
        assembly = subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, text=True
        )
    matches = re.findall(r"\tv(?:fn?m\w+|mul|add|sub|div)(pd|sd)\t.*%([xyz]mm)", assembly)
    counts = Counter("scalar" if kind == "sd" else register for kind, register in matches)
    show(
        "arithmetic instructions in the QPO pass",
        ", ".join(f"{n} {kind}" for kind, n in counts.most_common()),
    )


if __name__ == "__main__":
    main(measure_maxima, measure_fits, measure_likelihood, measure_eztao, measure_instructions)
