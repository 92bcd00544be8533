"""Declarations of catalogue columns, each with its unit and description."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from starbeat.errors import InputError

INPUT_UNIT = "{input}"
"""Stands for the light curve's own unit, alone or as in ``f"{INPUT_UNIT} / yr(1/2)"``."""


@dataclass(frozen=True)
class Column:
    """One column of a catalogue.

    Attributes
    ----------
    name, description : str
    unit : str
        In Astropy's spelling, such as ``"d"``. ``"{input}"`` stands for the light curve's own unit.
    type : {float, int, bool, str}
    """

    name: str
    description: str = ""
    unit: str = ""
    type: type = float

    def __post_init__(self) -> None:
        if (
            not all(isinstance(text, str) for text in (self.name, self.description, self.unit))
            or not self.name
        ):
            raise InputError(
                'name, description and unit must be text, as in Column("lag", "Delay", "d"); '
                f"got {self.name!r}, {self.description!r} and {self.unit!r}"
            )
        if self.type not in (float, int, bool, str):
            raise InputError(f"the type of {self.name!r} must be float, int, bool or str; got {self.type}")

    def coerce(self, value: Any, input_unit: str | None) -> Any:
        """Return `value` in this column's type and unit, or None for NaN or a masked value."""
        if hasattr(value, "to_value"):
            value = value.to_value(self.resolve_unit(input_unit))
        if np.ndim(value):
            raise TypeError(f"{self.name} takes one value, and was given {np.size(value)}")
        if value is None or value is np.ma.masked or value != value:
            return None
        if self.type is str:
            return str(value).encode(errors="replace").decode()
        typed = self.type(value)
        if isinstance(value, str) or (self.type is not float and (typed != value or abs(typed) >= 2**63)):
            raise TypeError(f"{self.name} has type={self.type.__name__}, and was given {value!r:.60}")
        return typed

    def resolve_unit(self, input_unit: str | None) -> str:
        """Return the unit for light curves in `input_unit`; it is empty if it depends on an unknown one."""
        if input_unit is None and INPUT_UNIT in self.unit:
            return ""
        if input_unit and "/" in input_unit and self.unit != INPUT_UNIT:
            input_unit = f"({input_unit})"
        return self.unit.replace(INPUT_UNIT, input_unit or "")


@dataclass(frozen=True, kw_only=True)
class VectorColumn(Column):
    """A column of a side table whose every entry is ``size`` single-precision numbers."""

    size: int


@dataclass(frozen=True)
class SideTable:
    """A table beside the catalogue, ``OUT/<name>.parquet``, with any number of rows an object.

    Each row starts with its object's ``id``, and ``band`` unless that is among ``columns``.
    """

    name: str
    columns: Sequence[Column]
    key_names: tuple[str, ...] = ("id", "band")

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or self.name.lower() == "catalog":
            raise InputError(f"{self.name!r} cannot name a table; use letters, digits and underscores")
        if not self.columns or any(column.name == "id" for column in self.columns):
            raise InputError(f"the table {self.name!r} needs columns, and gets `id` by itself")

    @property
    def file_name(self) -> str:
        return f"{self.name}.parquet"

    @property
    def keys(self) -> list[Column]:
        """The columns that it takes from its object's row."""
        column_names = {column.name for column in self.columns}
        return [column for column in OBJECT_COLUMNS if column.name in set(self.key_names) - column_names]


OBJECT_COLUMNS = (
    Column("id", "The object's id in the input, or its file's name without the extension", type=str),
    Column("status", "`ok`, or why the object has no results", type=str),
    Column("warnings", "The flags that mean that the period or class may be wrong", type=str),
    Column("flags", "Every remark on the results, separated by commas", type=str),
    Column("band", "The band used by stages that work on one band", type=str),
    Column("n_points", "Usable points in that band", type=int),
    Column("n_dropped", "Input rows dropped, in all bands", type=int),
    Column("dropped", "Those rows by reason, as `reason=count`, separated by commas", type=str),
    Column("unit", "The unit of this object's brightness: `mag`, a flux unit, or `flux`", type=str),
    Column("ra", "Right ascension, where the input gives it", "deg"),
    Column("dec", "Declination, where the input gives it", "deg"),
    Column("message", "Why the object, or one of its stages, has no results", type=str),
)


def format_markdown_table(columns: Iterable[Column]) -> str:
    """Return `columns` as a Markdown table for the manual."""
    lines = ["| Column | Type | Unit | Meaning |", "|---|---|---|---|"]
    for column in columns:
        type_name = "text" if column.type is str else column.type.__name__
        type_name = f"{column.size} floats" if isinstance(column, VectorColumn) else type_name
        description = column.description.replace("|", "\\|")
        lines.append(
            f"| `{column.name}` | {type_name} | {column.resolve_unit('mag or flux')} | {description} |"
        )
    return "\n".join(lines)
