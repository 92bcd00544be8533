"""The stage of ``starbeat timings``."""

from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import Column, SideTable
from starbeat.stages.stage import Stage, per_object

_COLUMNS = (
    Column("period", "That of the linear ephemeris", "d"),
    Column("period_err", "Its standard error", "d"),
    Column("period_probability", "The chance that it is the true period, and not an alias or a multiple"),
    Column("epoch", "The time of cycle 0 in the linear ephemeris", "d"),
    Column("epoch_err", "Its standard error", "d"),
    Column("extremum", "What was timed: maximum or minimum light", type=str),
    Column("n_timings", "How many cycles or seasons were timed", type=int),
    Column("period_change", "The rate of period change, in days a day"),
    Column("period_change_err", "Its standard error, which allows for a wandering phase"),
    Column("period_change_p_value", "The chance of so clear a change, if the phase only wanders"),
    Column("period_changing", "That chance is under 1%", type=bool),
    Column("modulation_period", "Of a periodic change in amplitude or phase, if there is one", "d"),
    Column("modulation_period_err", "Its standard error", "d"),
    Column("modulation_amplitude", "Half the change of amplitude, as a share of the mean amplitude"),
    Column("modulation_delay", "Half the periodic change of O-C", "d"),
)
_TABLE = SideTable(
    "timings",
    (
        Column("cycle", "Counted from the middle of the data", type=int),
        Column("time", "Of maximum or minimum light", "d"),
        Column("time_err", "Its standard error", "d"),
        Column("o_minus_c", "`time` less that of the linear ephemeris", "d"),
    ),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result, names = star.timings, [column.name for column in _TABLE.columns]
    values = vars(result.linear) | {
        "period_probability": star.period.probability,
        "extremum": result.extremum,
        "n_timings": len(result),
        "period_change": result.period_change,
        "period_change_err": result.period_change_err,
        "period_change_p_value": result.p_value,
        "period_changing": result.is_changing,
    }
    if result.modulation:
        values |= {f"modulation_{name}": value for name, value in vars(result.modulation).items()}
    rows = zip(*(getattr(result, name).tolist() for name in names), strict=True)
    flags = [f"timings_{flag}" for flag in result.flags] + [f"period_{flag}" for flag in star.period.flags]
    return values | {"timings": [dict(zip(names, row, strict=True)) for row in rows], "flags": flags}


TIMINGS = Stage("timings", _COLUMNS, measure, batched_results=("period",), tables=(_TABLE,))
