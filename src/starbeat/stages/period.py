"""The ``period`` stage: variability indices, the best period and the shape."""

from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column
from starbeat.periods.search import RUNNERS_UP
from starbeat.stages.stage import Stage, per_object

_INDEX_COLUMNS = (
    Column("chi2_dof", "Reduced chi-square about the mean, with the errors as given"),
    Column("iqr", "Interquartile range", INPUT_UNIT),
    Column("von_neumann", "Von Neumann ratio: near 2 for noise, less for smooth changes"),
    Column("stetson_j", "Stetson's J, from neighbours in time"),
    Column("stetson_k", "Stetson's K: 0.798 for Gaussian noise, 0.9 for a sine"),
)
_SHAPE_COLUMNS = (
    Column("period", "The best period, from all bands together", "d"),
    Column("period_err", "Its standard error; null for a period that was given", "d"),
    Column("amplitude", "Peak-to-peak amplitude of the Fourier fit", INPUT_UNIT),
    Column("mean", "Mean of the Fourier fit", INPUT_UNIT),
    Column("intensity_mean", "Magnitude of the fit's mean flux", INPUT_UNIT),
    Column("scatter", "Root mean square of the residuals that were not clipped", INPUT_UNIT),
    Column("epoch", "Time of maximum light, near the middle of the data", "d"),
    Column("harmonics", "Order of the Fourier fit", type=int),
    Column("r21", "Amplitude of the second harmonic over the first's"),
    Column("phi21", "Phase of the second harmonic, in OGLE's cosine convention", "rad"),
    Column("r31", "Amplitude of the third harmonic over the first's"),
    Column("phi31", "Phase of the third harmonic", "rad"),
    Column("phase_coverage", "One less the largest gap in phase"),
)
_ECLIPSES = {
    "primary_time": ("time", "For a binary or a planet, the middle of a primary eclipse", "d"),
    "primary_depth": ("depth", "The depth of the deeper eclipse", INPUT_UNIT),
    "secondary_depth": ("secondary_depth", "The depth of the other", INPUT_UNIT),
    "eclipse_duration": ("duration", "From first to last contact; null for a contact binary", "d"),
    "secondary_phase": ("secondary_phase", "The part of an orbit from the primary to the secondary", ""),
}
_COLUMNS = (
    *_INDEX_COLUMNS,
    *_SHAPE_COLUMNS,
    Column(
        "period_significant",
        "The star has this period or a multiple; about 1% of stars with none pass",
        type=bool,
    ),
    Column("period_probability", "The chance that `period` is the true one; for a binary, the orbit"),
    Column(
        "period_shape", "What fits best: series, template, contact, eclipses, transit or wandering", type=str
    ),
    Column("period_score", "Log Bayes factor of the period against white noise"),
    *(
        column
        for rank in range(1, RUNNERS_UP + 1)
        for column in (
            Column(f"runner_up_{rank}", f"Rival period number {rank}", "d"),
            Column(f"runner_up_{rank}_score", "Its score"),
            Column(f"runner_up_{rank}_probability", "The chance that it is the true period"),
        )
    ),
    Column(
        "second_period",
        "If `period` is significant, another in the residuals, as double-mode stars have",
        "d",
    ),
    Column("second_amplitude", "Peak-to-peak amplitude of its first harmonic", INPUT_UNIT),
    *(
        column
        for name, (_, description, unit) in _ECLIPSES.items()
        for column in (Column(name, description, unit), Column(f"{name}_err", "Its standard error", unit))
    ),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result = star.period
    values = dict(vars(star.indices))
    values |= {column.name: getattr(result.fourier, column.name) for column in _SHAPE_COLUMNS}
    values |= {"period_significant": result.significant, "period_score": result.score}
    values |= {"period_probability": result.probability, "period_shape": result.shape}
    for name, (field, *_) in _ECLIPSES.items() if result.eclipses else ():
        values |= {name + end: getattr(result.eclipses, field + end) for end in ("", "_err")}
    for rank, rival in enumerate(result.runners_up, start=1):
        values |= {f"runner_up_{rank}": rival.period, f"runner_up_{rank}_score": rival.score}
        values[f"runner_up_{rank}_probability"] = rival.probability
    for mode in result.modes[1:]:
        values |= {"second_period": mode.period, "second_amplitude": 2 * mode.semi_amplitude}
    return values | {"flags": [f"period_{flag}" for flag in result.flags]}


PERIOD = Stage("period", _COLUMNS, measure, batched_results=("indices", "period"))
