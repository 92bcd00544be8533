"""The ``models`` stage: by default the DRW, QPO and periodic fits of Zinn et al. (2017)."""

from collections.abc import Iterable, Iterator
from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column
from starbeat.errors import InputError
from starbeat.settings import PARAMETERS, Settings, get_column_prefix
from starbeat.stages.stage import Stage, per_object
from starbeat.stochastic.models import get_model
from starbeat.stochastic.result import Fit, compute_noise_threshold, preference

_TITLES = {"drw": "DRW", "qpo": "QPO"}
_PARAMETERS = {
    "sigma": (INPUT_UNIT, "standard deviation"),
    "tau": ("d", "damping time"),
    "period": ("d", "period"),
    "jitter": (INPUT_UNIT, "extra white noise, where it was fitted"),
    "scale": ("", "factor on the errors, where it was fitted"),
}
_ESTIMATES = {
    "mean": "Posterior mean",
    "median": "Posterior median",
    "low": "16th percentile",
    "high": "84th percentile",
    "prior_low": "Lower bound of the log-uniform prior",
    "prior_high": "Upper bound of the log-uniform prior",
}
_STATISTICS = {"lnl": "ln L", "aic": "AIC", "bic": "BIC", "chi2_dof": "chi-square per degree of freedom"}


def _list_model_columns(model: str, with_posterior: bool) -> Iterator[Column]:
    prefix, title, estimates = get_column_prefix(model), _TITLES.get(model, model), []
    for name in get_model(model).slots:
        column_name = f"{prefix}_{name}"
        unit, meaning = _PARAMETERS.get(name.rpartition("_")[2], ("", "ratio of amplitudes"))
        yield Column(column_name, f"The {title} model's {meaning}", unit)
        estimates += [
            Column(f"{column_name}_{end}", f"{meaning} of `{column_name}`", unit)
            for end, meaning in _ESTIMATES.items()
        ]
        estimates.append(
            Column(f"{column_name}_limit", "`lower`, `upper` or `unconstrained`, at a bound", type=str)
        )
    for name, meaning in _STATISTICS.items():
        yield Column(f"{prefix}_{name}", f"The {title} model's {meaning}")
    if with_posterior:
        yield from estimates
        yield Column(f"{prefix}_ess", f"Effective samples of the {title} model's posterior")
        yield Column(f"{prefix}_converged", "Whether they were enough", type=bool)


def _list_qpo_comparisons(names: Iterable[str]) -> list[str]:
    return [other for other in ("drw", "periodic") if {"qpo", other} <= set(names)]


def list_columns(settings: Settings) -> list[Column]:
    columns = [
        column for model in settings.model_names for column in _list_model_columns(model, settings.posterior)
    ]
    columns += [
        Column(
            "error_scale",
            "The factor by which the errors were found to be understated, which the fits allow for",
        ),
        Column("trend", "The polynomial that this object's stochastic models used", type=str),
        Column("best_model", "The fitted model with the lowest AIC", type=str),
        Column("white_lnl", "ln L of white noise under the same trend"),
        Column("is_noise", "No model beats white noise by more than chance, nor does a period", type=bool),
    ]
    for other in _list_qpo_comparisons(settings.model_names):
        meaning = f"asinh((AIC of the QPO - AIC of the {_TITLES.get(other, other)} model) / 4)"
        columns.append(Column(f"qpo_vs_{other}", f"{meaning}; negative favours the QPO"))
    return columns


def check_bounds(settings: Settings) -> None:
    known = {
        f"{get_column_prefix(model)}_{name}"
        for model in settings.model_names
        for name in get_model(model).slots
    }
    if unknown := set(settings.parsed_bounds) - known - set(PARAMETERS):
        raise InputError(f"bounds: no model has {min(unknown)}; the names are {', '.join(sorted(known))}")


def _sample_posterior_values(star: Analysis, fit: Fit) -> Iterator[tuple[str, Any]]:
    posterior = fit.sample(seed=star.seed(f"{fit.model} posterior"), ess=1000, max_evaluations=100_000)
    for name, estimate in posterior.estimates.items():
        numbers = estimate.mean, estimate.median, estimate.low, estimate.high, *estimate.prior
        yield from zip((f"{name}_{suffix}" for suffix in _ESTIMATES), numbers, strict=True)
        yield f"{name}_limit", estimate.limit
    yield from (("ess", posterior.ess), ("converged", posterior.converged))


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    fits = {name: star.fit(name) for name in star.settings.model_names}
    has_signal = any(fit.lnl >= fit.white_lnl + compute_noise_threshold(fit.problem) for fit in fits.values())
    flags: list[str] = []
    values: dict[str, Any] = {
        "error_scale": star.error_scale,
        "trend": star.trend,
        "best_model": min(fits, key=lambda name: fits[name].aic),
        "white_lnl": star.fitter.white_noise.lnl,
        "is_noise": not has_signal and not star.period.significant,
    }
    values |= {
        f"qpo_vs_{other}": preference(fits["qpo"], fits[other]) for other in _list_qpo_comparisons(fits)
    }
    for model, fit in zip(map(get_column_prefix, fits), fits.values(), strict=True):
        values |= {f"{model}_{name}": value for name, value in fit.parameters.items()}
        values |= {f"{model}_{name}": getattr(fit, name) for name in _STATISTICS}
        flags.extend(f"{model}_{flag}" for flag in fit.flags)
        if star.settings.posterior and fit.free:
            values |= {f"{model}_{name}": value for name, value in _sample_posterior_values(star, fit)}
            flags += [f"{model}_too_few_effective_samples"] * (not values[f"{model}_converged"])
    return values | {"flags": flags}


MODELS = Stage("models", list_columns, measure, check=check_bounds)
