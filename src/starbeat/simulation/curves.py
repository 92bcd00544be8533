"""`simulate`: a light curve of a class or a stochastic model, at given times and errors."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.populations import CLASS_NAMES, draw_unobserved_source
from starbeat.simulation.random_processes import Rng
from starbeat.simulation.source import Source
from starbeat.stochastic import simulation as stochastic
from starbeat.stochastic.models import get_model
from starbeat.stochastic.terms import Term

_PERIOD_MATCH_ATTEMPTS = 30
_CLASS_PARAMETERS = ("period", "amplitude")


def _draw_at_period(name: str, rng: Rng, cadence: Cadence, period: float) -> Source:
    """Stretch the nearest of several sources in time, since a star's shape depends on its period."""
    sources = [draw_unobserved_source(name, rng, cadence) for _ in range(_PERIOD_MATCH_ATTEMPTS)]
    sources = [source for source in sources if source.period > 0]
    if not sources:
        raise InputError(f"period={period} is valid only for a periodic class; got {name!r}")
    source = min(sources, key=lambda candidate: abs(math.log(candidate.period / period)))
    rate = source.period / period
    return replace(
        source,
        period=period,
        second_period=source.second_period / rate,
        evaluate=lambda time, wavelength: source.evaluate(
            cadence.start + rate * (time - cadence.start), wavelength
        ),
    )


def _add_class_signal(noise: LightCurve, name: str, rng: Rng, parameters: dict[str, float]) -> LightCurve:
    for parameter, value in parameters.items():
        if parameter not in _CLASS_PARAMETERS:
            raise InputError(
                f"the class {name!r} has no parameter {parameter!r}; it takes period and amplitude"
            )
        if not isinstance(value, int | float | np.number) or not 0 < value < math.inf:
            raise InputError(f"{parameter} must be one positive number; got {value!r:.60}")
    if not len(noise):
        raise InputError("time must hold at least one value")
    cadence = Cadence.from_curve(noise)
    if "period" in parameters:
        source = _draw_at_period(name, rng, cadence, parameters["period"])
    else:
        source = draw_unobserved_source(name, rng, cadence)
    amplitude = parameters.get("amplitude", source.amplitude)
    if amplitude and not source.amplitude:
        raise InputError(f"amplitude={amplitude} is valid only for a variable class; got {name!r}")
    signal = source.evaluate(cadence.time, cadence.wavelength) * (amplitude / (source.amplitude or 1))
    truth = {"true_class": source.label, "true_period": source.period, "true_amplitude": amplitude}
    return noise.with_values(value=noise.value + signal)._replace(meta=truth)


def _require_model(model: str | Term) -> None:
    try:
        get_model(model)
    except InputError as error:
        raise InputError(f"{error}; or give a class: {', '.join(sorted(CLASS_NAMES))}") from None


@coerce_arguments
def simulate(
    time: ArrayLike,
    model: str | Term,
    *,
    seed: int | np.random.Generator | None = None,
    error: ArrayLike = 0.0,
    mean: float = 0.0,
    band: Any = None,
    amplitudes: ArrayLike | None = None,
    decay: str = "shared",
    id: str = "",
    **parameters: float,
) -> LightCurve:
    """Draw a light curve, in magnitudes, of a class of the classifier or from one of the models of `fit`.

    Parameters
    ----------
    time : array
        In days, in any order.
    model : str or Term
        A class or subtype, such as ``"rrab"`` or ``"contact"``, or a model, such as ``"drw"``. For a class,
        the result's ``meta`` holds ``true_class``, ``true_period`` and ``true_amplitude``.
    seed : int or Generator, optional
        By default each call gives another curve.
    error : float or array
        The measurement errors, which are both added and reported.
    band : label or array of labels, optional
        For a class, each point's filter, on which the amplitude and the shape depend.
    amplitudes : array, optional
        For the harmonic model, each harmonic's sigma; or their proportions, if ``sigma`` is given too.
    **parameters
        A model's, such as ``sigma``, ``tau`` and ``period``, and optionally ``jitter``. A class takes
        ``period`` and ``amplitude`` (peak to peak, near 0.6 micron), which are otherwise random.
    """
    rng = np.random.default_rng(seed)
    if not (isinstance(model, str) and model in CLASS_NAMES):
        _require_model(model)
        if band is not None:
            raise InputError(f"band is valid only with a class, such as 'rrab'; got model={model!r}")
        return stochastic.simulate(
            time,
            model,
            seed=rng,
            error=error,
            mean=mean,
            amplitudes=amplitudes,
            decay=decay,
            id=id,
            **parameters,
        )
    if amplitudes is not None:
        raise InputError(f"amplitudes is valid only with model='harmonic'; for {model!r} give amplitude")
    days, errors = stochastic.validate_sampling(time, error)
    value = mean + errors * rng.standard_normal(len(days))
    noise = LightCurve(days, value, errors if errors.any() else None, band=band, id=id, kind="mag")
    return _add_class_signal(noise, model, rng, parameters)
