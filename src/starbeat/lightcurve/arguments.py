"""Coercion of the public functions' arguments: inputs to light curves, quantities to plain numbers."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

import starbeat
from starbeat.errors import InputError
from starbeat.lightcurve.batch import LightCurves
from starbeat.lightcurve.coercion import convert_to_unit
from starbeat.lightcurve.curve import LightCurve

_DURATION_SUFFIXES = ("period", "tau", "known")
_BRIGHTNESS_SUFFIXES = ("sigma", "jitter", "error", "error_floor", "huber", "mean", "amplitudes")


def as_curves(source: Any) -> LightCurve | LightCurves:
    """Return `source` if it is a curve or a batch, and otherwise the result of ``starbeat.read(source)``."""
    return source if isinstance(source, LightCurve | LightCurves) else starbeat.read(source)


def as_curve(source: Any) -> LightCurve:
    """Return the single light curve in `source`."""
    if isinstance(curves := as_curves(source), LightCurves):
        raise InputError(
            f"curve must be one light curve, not a batch of {len(curves):,}; select one, as in curves[0] or "
            "curves['its id'], or measure them all with sb.run(curves)"
        )
    return curves


def strip_units(name: str, value: Any, brightness_unit: str | None) -> Any:
    """Convert the argument `name` to days or to `brightness_unit`, recursing into tuples and mappings."""
    if isinstance(value, Mapping):
        return {key: strip_units(key, item, brightness_unit) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(strip_units(name, item, brightness_unit) for item in value)
    if name.endswith(_DURATION_SUFFIXES):
        return convert_to_unit(value, "d", name)
    return convert_to_unit(value, brightness_unit, name) if name.endswith(_BRIGHTNESS_SUFFIXES) else value


def coerce_arguments[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Decorate `function` so that ``curve`` may be any readable input, and any number an Astropy quantity.

    A `PeriodResult` is replaced by its period, unless the parameter is annotated as taking one.
    """
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    result_parameters = {name for name in parameters if "PeriodResult" in str(parameters[name].annotation)}

    @functools.wraps(function)
    def call_with_coerced_arguments(*arguments: Any, **keywords: Any) -> Result:
        positional = dict(zip(parameters, arguments, strict=False))
        unit: str | None = "mag"
        for group in (positional, keywords):
            if "curve" in group:
                group["curve"] = as_curve(group["curve"])
                unit = group["curve"].unit
        for group in (positional, keywords):
            for name, value in group.items():
                if not (name in result_parameters and hasattr(value, "period")):
                    group[name] = strip_units(name, value, unit)
        return function(*positional.values(), *arguments[len(positional) :], **keywords)

    return call_with_coerced_arguments
