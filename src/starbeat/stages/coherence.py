"""The ``coherence`` stage."""

import math
from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column
from starbeat.stages.stage import Stage, per_object

_COLUMNS = (
    Column("coherence", "tau / P of the harmonic model; null where nothing oscillates"),
    Column("coherence_tau", "Its coherence time", "d"),
    Column("coherence_period", "Its period", "d"),
    Column(
        "coherence_is_limit", "A strict period fits as well, and the two values are lower limits", type=bool
    ),
    Column("coherence_vs_periodic", "asinh((its AIC - the strictly periodic limit's) / 4)"),
    Column("coherence_harmonics", "Its number of harmonics", type=int),
    Column("jitter", "Its extra white noise", INPUT_UNIT),
    Column("is_periodic", "`coherence` is above 1000; null if the data cannot tell", type=bool),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result = star.coherence
    if math.isnan(result.tau):
        return {"is_periodic": False, "flags": ["coherence_no_signal"]}
    flags = {
        "coherence_lower_limit": result.is_lower_limit,
        "coherence_below_cadence": result.tau < result.fit.problem.observations.cadence,
    }
    return {
        "coherence": result.coherence,
        "coherence_tau": result.tau,
        "coherence_period": result.period,
        "coherence_is_limit": result.is_lower_limit,
        "coherence_vs_periodic": result.vs_periodic,
        "coherence_harmonics": result.harmonics,
        "jitter": result.jitter,
        "is_periodic": result.is_periodic,
        "flags": [name for name, applies in flags.items() if applies],
    }


COHERENCE = Stage("coherence", _COLUMNS, measure, needs=("period",))
