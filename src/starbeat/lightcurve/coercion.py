"""Conversion of NumPy, Astropy, pandas, Polars and Arrow columns to plain arrays, importing only NumPy."""

import math
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Kind = Literal["mag", "flux"]

UNKNOWN_BAND = "unknown"
MAX_ABSOLUTE_MAGNITUDE = 50.0
UNIX_EPOCH_JD = 2440587.5
MAGNITUDES_PER_E_FOLD = 2.5 / math.log(10)


class Labels(NamedTuple):
    """A label for every point, as ``names[codes]``."""

    codes: NDArray[np.integer]
    names: tuple[str, ...]


class Brightness(NamedTuple):
    value: Floats
    error: Floats
    kind: Kind
    unit: str | None


def as_floats(column: Any, name: str) -> Floats:
    """Return `column` as one-dimensional float64, with NaN in masked and null cells."""
    mask = column.mask if hasattr(column, "filled") else None
    try:
        if hasattr(column, "iloc"):
            column = column.to_numpy(dtype=np.float64, na_value=np.nan)
        values = np.asarray(getattr(column, "unmasked", column), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers ({error})") from None
    if values.ndim > 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {values.shape}")
    return values if mask is None else np.where(mask, np.nan, values)


def is_astropy_time(value: Any) -> bool:
    """Return whether `value` is an Astropy `Time`, as opposed to a `TimeDelta` or a number."""
    return hasattr(value, "jd1") and hasattr(value, "sidereal_time")


def as_positive_days(value: Any, name: str) -> float:
    """Validate the duration `name`: a number of days, a quantity, or a result that has a ``period``."""
    days = convert_to_unit(value, "d", name)
    if not isinstance(np.asarray(days)[()], Real) or not 0 < float(days) < math.inf:
        raise InputError(f"{name} must be a positive number of days; got {value!r:.60}")
    return float(days)


def as_days(time: Any) -> Floats:
    """Return `time` in days. Numbers are unchanged, quantities are converted, and dates become JDs."""
    if hasattr(time, "jd1"):
        return as_floats(time.jd, "time")
    if _has_time_zone(time):
        time = time.dt.tz_convert(None) if hasattr(time, "dt") else time.tz_convert(None)
    if isinstance(time, datetime) and time.tzinfo:
        time = time.astimezone(UTC).replace(tzinfo=None)
    stored = np.asarray(np.datetime64(time) if isinstance(time, date) else time)
    if stored.dtype.kind == "M":
        return (
            as_floats((stored - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"), "time") + UNIX_EPOCH_JD
        )
    if stored.dtype.kind == "m":
        return as_floats(stored / np.timedelta64(1, "D"), "time")
    return as_floats(time, "time") * _get_days_per_unit(time)


def get_storage_precision(time: Any) -> float:
    """Return the relative precision of the type of `time`, or 0 for double precision and better."""
    if hasattr(time, "jd1"):
        return 0.0
    dtype = np.asarray(time).dtype
    return float(np.finfo(dtype).eps) if dtype.kind == "f" and dtype.itemsize < 8 else 0.0


def as_brightness(value: Any, error: Any, kind: Kind | None, unit: str | None) -> Brightness:
    """Return `value` and `error` in one unit. Without `kind`, it is inferred from the unit or values."""
    if kind not in (None, "mag", "flux"):
        raise InputError(f"kind must be 'mag' or 'flux', not {kind!r}")
    values = np.atleast_1d(as_floats(value, "the brightness"))
    errors = as_floats(np.nan if error is None else error, "the errors")
    if errors.ndim == 0:
        errors = np.full(len(values), errors)
    value_unit, error_unit = _get_unit(value), _get_unit(error)
    if (
        value_unit is not None
        and error_unit is not None
        and value_unit != error_unit
        and "mag(" not in str(value_unit)
    ):
        try:
            errors = errors * error_unit.to(value_unit)
        except ValueError:
            raise InputError(f"the errors are in {error_unit} but the values in {value_unit}") from None
    unit = unit or (None if value_unit is None else str(value_unit))
    if unit == "mmag":
        values, errors = values / 1000, errors / 1000
    kind = kind or ("flux" if ("mag" not in unit if unit else _are_fluxes(values)) else "mag")
    return Brightness(values, errors, kind, "mag" if kind == "mag" else unit)


def as_labels(labels: Any, size: int) -> Labels:
    """Encode `labels` as codes into sorted, distinct names. A scalar or None labels every point."""
    if labels is None or isinstance(labels, str | int):
        return Labels(np.zeros(size, np.int64), (UNKNOWN_BAND if labels is None else str(labels),))
    if not isinstance(labels, Labels):
        column = np.asarray(labels)
        unique_labels, codes = np.unique(
            column.astype(str) if column.dtype.kind in "OS" else column, return_inverse=True
        )
        labels = Labels(codes, tuple(map(str, unique_labels)))
    cleaned_names = [name.strip() for name in labels.names]
    cleaned_names = [UNKNOWN_BAND if name in ("", "None", "nan", "<NA>") else name for name in cleaned_names]
    names = sorted(set(cleaned_names), key=lambda name: (int(name) if name.isdecimal() else np.inf, name))
    codes_by_name = {name: code for code, name in enumerate(names)}
    return Labels(
        np.array([codes_by_name[name] for name in cleaned_names], np.int64)[labels.codes], tuple(names)
    )


def _has_time_zone(time: Any) -> bool:
    return getattr(getattr(time, "dtype", None), "tz", None) is not None


def _get_unit(column: Any) -> Any:
    unit = getattr(column, "unit", None)
    return unit if hasattr(unit, "to") else None


def _get_days_per_unit(time: Any) -> float:
    unit = _get_unit(time)
    if unit is None or not str(unit):
        return 1.0
    try:
        return float(unit.to("d"))
    except ValueError:
        raise InputError(f"the times are in {unit}, which is not a unit of time") from None


def convert_to_unit(value: Any, unit: str | None, name: str) -> Any:
    """Convert a quantity to plain numbers in `unit`, and a result such as `PeriodResult` to its period."""
    if unit == "d":
        value = getattr(value, "period", value)
    if not hasattr(value, "to_value"):
        return value
    try:
        return value.to_value(unit or "")
    except ValueError, TypeError:
        raise InputError(
            f"{name} must be a number, or in a unit like {unit or 'that of the curve'}; got {value.unit}"
        ) from None


def _are_fluxes(values: Floats) -> bool:
    """Return whether most `values` are too large or small for magnitudes. Repeated values count once."""
    size = np.abs(values[:: 1 + len(values) // 200])
    if not (size >= MAX_ABSOLUTE_MAGNITUDE).any() and (size > 1e-6).any():
        return False
    size = np.unique(size[size > 0])
    return len(size) > 4 and not 1e-6 < np.median(size) < MAX_ABSOLUTE_MAGNITUDE
