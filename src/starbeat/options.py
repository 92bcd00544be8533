"""Options as frozen dataclasses, each field annotated with its help text. Quick to import, for ``--help``."""

import math
from contextlib import suppress
from dataclasses import Field, fields
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from starbeat.errors import InputError

_UNITS = {"period": "d", "lag": "d", "origin": "d", "radius": "arcsec", "cut": "mag", "floor": "mag"}
"""The unit that an Astropy quantity is converted to, by the last word of the option's name."""


def split_list(option: str | None) -> list[str]:
    return [item.strip() for item in option.split(",")] if option else []


def split_options(options: dict[str, Any], *groups: type) -> list[Any]:
    """Return an instance of each dataclass in ``groups``, built from the ``options`` that are its fields."""
    names = [[field.name for field in fields(group)] for group in groups]
    if unknown := set(options).difference(*names):
        valid_names = ", ".join(name for group in names for name in group)
        raise InputError(f"unknown option {min(unknown)!r}; the options are {valid_names}")
    return [
        group(**{name: options[name] for name in group_names if name in options})
        for group, group_names in zip(groups, names, strict=True)
    ]


def coerce_options(options: Any) -> None:
    """Give each field of a frozen dataclass its declared type, as the command line would have."""
    for field in fields(options):
        declared, value = get_args(field.type)[0], getattr(options, field.name)
        kind = get_args(declared)[0] if NoneType in get_args(declared) else declared
        if value is not None or kind is declared:
            value = _coerce_value(value, kind, field.name)
            if (kind is float and not math.isfinite(value)) or (kind is int and abs(value) >= 2**63):
                raise InputError(f"{field.name} must be a finite 64-bit number; got {value}")
            object.__setattr__(options, field.name, value)


def _coerce_value(value: Any, kind: Any, name: str) -> Any:
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise InputError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
        return str(value)
    if kind is str and isinstance(value, list | tuple | int):
        return str(value) if isinstance(value, int) else ",".join(map(str, value))
    with suppress(TypeError, ValueError, OverflowError):
        if kind is Path:
            return Path(value).expanduser().absolute()
        if kind is float and hasattr(value, "jd1"):
            return float(value.jd)
        if kind is float and hasattr(value, "unit"):
            return float(value.to_value(_UNITS.get(name.rpartition("_")[2], "")))
        if kind(value) == value or (kind is float and math.isnan(value)):
            return kind(value)
    descriptions = {Path: "a file's name", str: "text", bool: "True or False", int: "a whole number"}
    raise InputError(
        f"{name} must be {descriptions.get(kind, 'a number')}, not {type(value).__name__} {value!r:.60}"
    )


def require_at_least(options: Any, **minima: float) -> None:
    for name, limit in minima.items():
        if (value := getattr(options, name)) is not None and not limit <= value < math.inf:
            raise InputError(f"{name} must be at least {limit}, not {value}")


def require_at_most(options: Any, **maxima: float) -> None:
    for name, limit in maxima.items():
        if (value := getattr(options, name)) is not None and value > limit:
            raise InputError(f"{name} must be at most {limit:,}; got {value}")


def is_supported(field: Field[Any], command: str) -> bool:
    """An option's annotation may end with the set of commands, or of tasks, that it is for."""
    return command in (*get_args(field.type)[2:], {command})[0]


def require_supported(options: Any, command: str) -> None:
    """Raise `InputError` for a non-default option that has no effect on ``command``."""
    for field in fields(options):
        if not is_supported(field, command) and getattr(options, field.name) != field.default:
            commands = " and ".join(sorted(get_args(field.type)[2]))
            raise InputError(
                f"--{field.name.replace('_', '-')} is for {commands}, not {command}; leave it out"
            )
