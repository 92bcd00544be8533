"""The stage of ``starbeat frequencies``."""

from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column, SideTable
from starbeat.stages.stage import Stage, per_object

_COLUMNS = (
    Column("n_frequencies", "How many were found", type=int),
    Column("n_independent", "How many of those are not harmonics or combinations", type=int),
    Column("period", "That of the strongest", "d"),
    Column("semi_amplitude", "Its amplitude, from the mean to the peak", INPUT_UNIT),
    Column("residual_scatter", "Standard deviation of what they leave, in the best-sampled band", INPUT_UNIT),
)
_TABLE = SideTable(
    "frequencies",
    (
        Column("name", "f1, f2 and so on, strongest first", type=str),
        Column("frequency", "Cycles a day", "1/d"),
        Column("frequency_err", "Its standard error", "1/d"),
        Column("amplitude", "In amplitude sin(2 pi frequency (t - epoch) + phase)", INPUT_UNIT),
        Column("amplitude_err", "Its standard error", INPUT_UNIT),
        Column("phase", "At `epoch`", "rad"),
        Column("phase_err", "Its standard error", "rad"),
        Column("epoch", "The middle of the data", "d"),
        Column("snr", "The amplitude over the mean amplitude of the noise around it"),
        Column("combination", "The sum of stronger modes that it equals, such as 2f1 or f1+f2", type=str),
        Column("unresolved", "Another frequency lies within 1.5 cycles over the span", type=bool),
        Column("alias", "A daily alias that fits nearly as well", "1/d"),
    ),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result = star.frequencies
    strongest = {"period": 1 / result[0].frequency, "semi_amplitude": result[0].amplitude} if result else {}
    return strongest | {
        "n_frequencies": len(result),
        "n_independent": sum(mode.combination is None for mode in result),
        "residual_scatter": float(result.residual.select_band().value.std()),
        "frequencies": [vars(mode) | {"epoch": result.epoch} for mode in result],
        "flags": ["frequencies_at_limit"] * (len(result) == star.settings.modes),
    }


FREQUENCIES = Stage("frequencies", _COLUMNS, measure, tables=(_TABLE,))
