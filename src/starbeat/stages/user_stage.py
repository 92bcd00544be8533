"""Stages that users define with ``@sb.stage``."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import Column, SideTable
from starbeat.errors import InputError
from starbeat.flags import Flag
from starbeat.stages.batch import AnalysisBatch
from starbeat.stages.stage import Stage, StageOutput, Values, tabulate_objects

type Declarations = Mapping[str, Column | SideTable]
type UserFunction = Callable[[Analysis], Values | None]


@dataclass(frozen=True)
class _TypedFunction:
    """A user's function, whose values are converted to their declared types."""

    function: UserFunction
    declarations: Declarations

    def __call__(self, batch: AnalysisBatch) -> StageOutput:
        return tabulate_objects(batch, self.measure_object, is_user_code=True)

    def measure_object(self, star: Analysis) -> Values:
        values = self.function(star)
        if values is not None and not isinstance(values, Mapping):
            raise TypeError(f"a stage must return a dict of its columns' values, not {type(values).__name__}")
        values = dict(values or {})
        flags = values.pop("flags", None) or ()
        flags = [flags] if isinstance(flags, str) else list(map(str, flags))
        return _coerce_values(values, self.declarations, star.given.unit) | {"flags": flags}


@dataclass(frozen=True)
class UserStage(Stage):
    """The result of `stage`. Calling it on one `Analysis` returns that object's values."""

    measure: _TypedFunction

    def __call__(self, star: Analysis) -> Values:
        return self.measure.measure_object(star)


def _coerce_values(values: Values, declarations: Declarations, unit: str | None) -> dict[str, Any]:
    coerced: dict[str, Any] = {}
    for name, value in values.items():
        if (declaration := declarations.get(name)) is None:
            raise ValueError(f"the stage returned {name!r}, and declares only {', '.join(declarations)}")
        if isinstance(declaration, SideTable):
            columns = {column.name: column for column in declaration.columns}
            coerced[name] = [_coerce_values(row, columns, unit) for row in value]
        else:
            coerced[name] = declaration.coerce(value, unit)
    return coerced


def stage(
    *declared: Column | SideTable | Flag, name: str | None = None
) -> Callable[[UserFunction], UserStage]:
    """Make a function into a stage, which `run` applies to every object.

    The function gets the object's `Analysis`, and returns a dict with a value for each column.

    Parameters
    ----------
    *declared
        A `Column` for each value. With a `Flag`, the dict may list its name under ``"flags"``. With a
        `SideTable`, the dict may have a list of rows under the table's name.
    name : str, optional
        By default the function's.

    Examples
    --------
    >>> @sb.stage(sb.Column("cycles", "Periods in the span"))
    ... def cycles(star):
    ...     return {"cycles": star.curve.span / star.period.period}
    >>> sb.run("photometry.parquet", stages=[cycles])
    """
    if not declared or not all(isinstance(item, Column | SideTable | Flag) for item in declared):
        raise InputError('declare what the stage returns, as in @sb.stage(sb.Column("name", "What it is"))')

    def make_stage(function: UserFunction) -> UserStage:
        return UserStage(
            re.sub(r"\W", "", name or getattr(function, "__name__", type(function).__name__)),
            tuple(item for item in declared if isinstance(item, Column)),
            _TypedFunction(function, {item.name: item for item in declared if not isinstance(item, Flag)}),
            tables=tuple(item for item in declared if isinstance(item, SideTable)),
            flags=tuple(item for item in declared if isinstance(item, Flag)),
        )

    return make_stage
