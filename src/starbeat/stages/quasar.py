"""The ``quasar`` stage."""

from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column
from starbeat.stages.stage import Stage, per_object

_RATE_UNIT = f"{INPUT_UNIT} / yr(1/2)"
_COLUMNS = (
    Column("quasar_tau", "Damping time of a DRW that all bands share, in the observer's frame", "d"),
    Column("quasar_tau_low", "The lower end of its 68% interval", "d"),
    Column("quasar_tau_high", "The upper end; null where the data give only a lower limit", "d"),
    Column("quasar_sigma", "Its standard deviation", INPUT_UNIT),
    Column("quasar_sigma_hat", "sigma sqrt(2 / tau), with tau in years", _RATE_UNIT),
    Column("quasar_tau_rest", "tau in the rest frame, where there is a redshift", "d"),
    Column("quasar_sigma_hat_rest", "sigma-hat in the rest frame", _RATE_UNIT),
    Column("quasar_n_outliers", "Points left out of that fit", type=int),
    Column("quasar_error_scale", "Factor by which the errors were found to be understated"),
    Column("quasar_score", "The classifier's log odds that it is a quasar"),
    Column(
        "quasar_candidate",
        "It varies as a quasar does; null for a span under 250 d",
        type=bool,
    ),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    values = {column.name: getattr(star.quasar, column.name.removeprefix("quasar_")) for column in _COLUMNS}
    flags = [*star.quasar.fit.flags, *["span_too_short"] * star.quasar.is_span_too_short]
    return values | {"flags": [f"quasar_{flag}" for flag in flags]}


QUASAR = Stage("quasar", _COLUMNS, measure, batched_results=("period",))
