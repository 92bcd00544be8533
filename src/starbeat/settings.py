"""What a run computes (`Settings`) and where it computes it (`Execution`).

Each field is also a command-line option: its annotation holds the help text and, optionally, the set of
commands that offer it. This module must stay quick to import, since ``--help`` reads it.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from starbeat.errors import InputError
from starbeat.options import coerce_options, require_at_least, require_at_most

Trend = Literal["constant", "linear", "quadratic", "cubic"]
ALL_BANDS = "all"
_PERIOD_COMMANDS = {"run", "cepheids", "completeness", "frequencies", "periodicity", "timings"}
MAX_MODES = 1000
_MAX_SIMULATIONS = 10_000_000
_MAX_INJECTIONS = 1_000_000
_MAX_WORKERS = 4096
_MIN_DAYS, _MAX_DAYS = 1e-9, 1e9
_MIN_ERROR_SCALE, _MAX_ERROR_SCALE = 1e-9, 1e9
_MAX_ERROR_FLOOR = 1e100
PARAMETERS = (
    "drw_sigma",
    "drw_tau",
    "qpo_sigma",
    "qpo_tau",
    "qpo_period",
    "periodic_sigma",
    "periodic_period",
)


def get_column_prefix(model: str) -> str:
    """``sho_drw`` for ``sho+drw``, and ``carma21`` for ``carma(2,1)``."""
    return re.sub(r"\W", "", model.replace("+", "_"))


def _format_bound(name: str, limits: Any) -> str:
    try:
        unit = "d" if name.endswith(("tau", "period")) else "mag"
        low, high = (float(limit.to_value(unit) if hasattr(limit, "unit") else limit) for limit in limits)
    except TypeError, ValueError:
        raise InputError(f"bounds: give {name} a pair of numbers (low, high), not {limits!r:.60}") from None
    return f"{name}={low!r}:{high!r}"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides a catalogue's values. It is stored in the catalogue's metadata."""

    band: Annotated[
        str | None, "A band's name, or 'all' for a row a band. Default: each object's best-sampled band."
    ] = None
    periods: Annotated[
        Path | None,
        "A table of known periods in days, with columns id and period.",
        {"run", "cepheids", "timings"},
    ] = None
    fix: Annotated[
        Path | None, "A table of parameters to hold fixed: id, and e.g. qpo_period, drw_tau.", {"run"}
    ] = None
    trend: Annotated[
        Trend | None,
        "The polynomial that is marginalised. Default: cubic if the period is significant, else constant.",
        {"run", "periodicity"},
    ] = None
    segments: Annotated[
        Literal["offsets", "polynomials", "none"], "What each sector, camera or survey has of its own."
    ] = "offsets"
    min_period: Annotated[
        float | None, "Shortest period, in days. Default: to suit each curve.", _PERIOD_COMMANDS
    ] = None
    max_period: Annotated[
        float | None, "Longest period, in days. Default: to suit each curve.", _PERIOD_COMMANDS
    ] = None
    error_scale: Annotated[float, "Multiply the errors by this."] = 1.0
    error_floor: Annotated[float, "Add this to the errors in quadrature, in the input's unit."] = 0.0
    fit_error_scale: Annotated[bool, "Scale each model's errors to a reduced chi-square of 1.", {"run"}] = (
        False
    )
    jitter: Annotated[bool, "Fit extra white noise in the DRW, QPO and periodic models.", {"run"}] = False
    models: Annotated[
        str,
        "The models to fit and compare, each a sum of terms, such as drw,sho,sho+drw,carma(2,1).",
        {"run"},
    ] = "drw,qpo,periodic"
    max_lag: Annotated[
        float | None, "Longest lag either way, in days. Default: a quarter of the span.", {"lags"}
    ] = None
    smoothing: Annotated[bool, "Fit a smoothing width, as emission lines need.", {"lags"}] = False
    modes: Annotated[int, "The most frequencies an object.", {"frequencies"}] = 100
    extremum: Annotated[
        Literal["maximum", "minimum"] | None,
        "What to time. Default: minimum light for a binary.",
        {"timings"},
    ] = None
    by: Annotated[
        Literal["cycle", "season"] | None, "One timing for each. Default: to suit the cadence.", {"timings"}
    ] = None
    seed: Annotated[int, "Seed of every random number in the run."] = 0
    variables_only: Annotated[
        bool,
        "Skip the fits of objects in which a quick first pass finds no variability.",
        {"run", "completeness"},
    ] = False
    posterior: Annotated[bool, "Sample the posterior, for credible intervals.", {"run"}] = False
    bounds: Annotated[
        str | None, "Bounds of the fits and priors, such as drw_tau=1:1e4,qpo_sigma=0.01:1.", {"run"}
    ] = None
    errors_as_given: Annotated[
        bool, "Do not inflate understated errors, nor drop outliers in the quasar stage.", {"run", "lags"}
    ] = False
    simulations: Annotated[int, "The most simulations an object.", {"periodicity"}] = 1000
    join_bands: Annotated[
        bool, "Use all bands or surveys as one curve, each with its own offset.", {"periodicity"}
    ] = False
    model: Annotated[
        Path | None,
        "A model from `starbeat train`, in place of the shipped one.",
        {"run", "cepheids", "completeness"},
    ] = None
    context: Annotated[
        Path | None, "A table of id and the further columns, such as a colour, that --model needs.", {"run"}
    ] = None
    embeddings: Annotated[bool, "Write OUT/embeddings.parquet, for `starbeat similar`.", {"run"}] = False
    amplitude_cut: Annotated[float, "The least max - min - scatter, in mag; 0 for no cut.", {"cepheids"}] = (
        0.15
    )
    min_score: Annotated[float, "The least period_score of an accepted Cepheid.", {"cepheids"}] = 2.0
    classes: Annotated[
        Path | None, "A table of known classes, which override the network: id, class.", {"cepheids"}
    ] = None
    apertures: Annotated[
        bool, "The segments (see --segment-column) are apertures; use each star's best.", {"cepheids"}
    ] = False
    colours: Annotated[
        Path | None,
        "A table of id and any of j, h, ks (mean magnitudes), ra, dec, parallax and parallax_err.",
        {"cepheids"},
    ] = None
    reddening_map: Annotated[Path | None, "A table of E(J-Ks) on the sky: l, b, ejk.", {"cepheids"}] = None
    relations: Annotated[
        Path | None, "A TOML file of relations or an extinction law to use instead.", {"cepheids"}
    ] = None
    fit_extinction: Annotated[
        bool, "Fit the extinction ratio to the type II Cepheids, taken to be at one distance.", {"cepheids"}
    ] = False

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(re.split(r",(?!\d)", re.sub(r"\s", "", self.models.lower()))))

    @property
    def needs_period_for_models(self) -> bool:
        """Whether the period search decides the stochastic models' trend or error scale."""
        return self.trend is None or not self.errors_as_given

    @property
    def periodicity_trend(self) -> Trend:
        return self.trend or "constant"

    @property
    def parsed_bounds(self) -> dict[str, tuple[float, float]]:
        parsed = {}

        def is_parameter(name: str) -> bool:
            other_models = set(self.model_names) - {"drw", "qpo", "periodic"}
            return name in PARAMETERS or name.startswith(
                tuple(f"{get_column_prefix(model)}_" for model in other_models)
            )

        for item in self.bounds.split(",") if self.bounds else ():
            match = re.fullmatch(r"(\w+)=([^:]+):([^:]+)", item.strip())
            try:
                low, high = (float(match[2]), float(match[3])) if match else (0, 0)
            except ValueError:
                low = high = 0
            if not match or not is_parameter(match[1]) or not 0 < low < high < math.inf:
                raise InputError(
                    f"bounds: {item!r} is not NAME=LOW:HIGH with 0 < LOW < HIGH; "
                    f"the names are {', '.join(PARAMETERS)}"
                )
            parsed[match[1]] = low, high
        return parsed

    def __post_init__(self) -> None:
        if isinstance(given := cast(Any, self.bounds), dict):
            object.__setattr__(
                self, "bounds", ",".join(map(_format_bound, given, given.values(), strict=True))
            )
        coerce_options(self)
        for name in ("min_period", "max_period", "error_scale", "simulations", "max_lag", "modes"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value}")
        _ = self.parsed_bounds
        durations = ("min_period", "max_period", "max_lag")
        require_at_least(self, seed=0, error_floor=0, amplitude_cut=0, error_scale=_MIN_ERROR_SCALE)
        require_at_least(self, **dict.fromkeys(durations, _MIN_DAYS))
        require_at_most(self, **dict.fromkeys(durations, _MAX_DAYS))
        require_at_most(self, modes=MAX_MODES, simulations=_MAX_SIMULATIONS)
        require_at_most(self, error_scale=_MAX_ERROR_SCALE, error_floor=_MAX_ERROR_FLOOR)
        if (self.min_period or 0) >= (self.max_period or math.inf):
            raise InputError(f"min_period ({self.min_period}) must be below max_period ({self.max_period})")


@dataclass(frozen=True, kw_only=True)
class InjectionOptions:
    """What ``starbeat completeness`` adds to the input's curves."""

    class_: Annotated[str, "The class or subtype to inject, or several separated by commas."] = "rrab"
    count: Annotated[int, "Injections of each class."] = 1000

    def __post_init__(self) -> None:
        coerce_options(self)
        require_at_least(self, count=1)
        require_at_most(self, count=_MAX_INJECTIONS)


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How the work is distributed. None of it changes the catalogue's values."""

    workers: Annotated[int | None, "Threads or processes on this machine. Default: one a core."] = None
    processes: Annotated[
        bool | None, "Make the workers processes, or threads. Default: processes once a run proves long."
    ] = None
    scheduler: Annotated[str | None, "Run on the Dask scheduler at this address."] = None
    chunk_points: Annotated[int | None, "Points in a chunk, the unit of saving and resuming."] = None
    overwrite: Annotated[bool, "Replace other results that OUT already holds."] = False
    update: Annotated[bool, "Measure only the objects that are new or changed since the run in OUT."] = False
    report: Annotated[bool, "Write OUT/report.html."] = True

    def __post_init__(self) -> None:
        coerce_options(self)
        require_at_least(self, workers=1, chunk_points=1)
        require_at_most(self, workers=_MAX_WORKERS)
        if self.scheduler and self.processes:
            raise InputError("give --scheduler or --processes, not both")
