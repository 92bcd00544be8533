"""The stage of ``starbeat periodicity``."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column
from starbeat.numerics.jit import Floats
from starbeat.numerics.statespace import SIGMA, TAU
from starbeat.settings import Settings
from starbeat.stages.stage import Stage, WholeSampleResult, WholeSampleStep, per_object

_DISCOVERY_RATE = 0.05
_COLUMNS = (
    Column("period", "The period that does most to beat red noise", "d"),
    Column("p_value", "The chance that red noise would give one as convincing"),
    Column("q_value", "The false-discovery rate of the sample, cut at this object (Benjamini-Hochberg)"),
    Column("simulations", "Simulations drawn; few where p was plainly large", type=int),
    Column("statistic", "Gain in ln L over the red noise, less the log of the period's sharpness"),
    Column("model", "The best rival: `qpo`, or an oscillation on top of the null", type=str),
    Column("sigma", "The oscillation's standard deviation", INPUT_UNIT),
    Column("tau", "Its coherence time; infinite for a strict sine", "d"),
    Column("null_model", "The red noise: `drw`, or the steeper `drw+matern32`", type=str),
    Column("null_sigma", "Its standard deviation", INPUT_UNIT),
    Column("null_tau", "The damping time of its DRW", "d"),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result = star.periodicity
    flags = {
        "p_value_upper_limit": result.p_value == 1 / (star.settings.simulations + 1),
        "period_edge": any(flag.endswith("period_at_bound") for flag in result.fit.flags),
    }
    return {name: getattr(result, name) for name in ("period", "p_value", "simulations", "statistic")} | {
        "model": result.fit.model,
        "sigma": math.exp(result.fit.point[SIGMA]),
        "tau": math.exp(result.fit.point[TAU]),
        "null_model": result.null.model,
        "null_sigma": result.null.sigma,
        "null_tau": result.null.tau,
        "flags": [name for name, applies in flags.items() if applies],
    }


def compute_q_values(catalog: Mapping[str, Floats], settings: Settings) -> WholeSampleResult:
    from scipy.stats import false_discovery_control

    p_value = catalog["p_value"]
    q_value, tested = np.full(len(p_value), np.nan), ~np.isnan(p_value)
    q_value[tested] = false_discovery_control(p_value[tested]) if tested.any() else []
    counts = {
        "tested": int(tested.sum()),
        "with p < 0.01:": int((p_value < 0.01).sum()),
        f"at a false-discovery rate of {_DISCOVERY_RATE:.0%}:": int((q_value <= _DISCOVERY_RATE).sum()),
    }
    return WholeSampleResult({"q_value": q_value}, {"periodicity": counts})


PERIODICITY = Stage(
    "periodicity", _COLUMNS, measure, whole_sample=WholeSampleStep(("p_value",), compute_q_values)
)
