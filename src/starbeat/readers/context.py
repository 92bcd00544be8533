"""The table of ``--context``: further numbers, such as colours, by object id."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from starbeat.disk import cache_file_contents
from starbeat.errors import InputError
from starbeat.lightcurve.coercion import Floats
from starbeat.readers.plain import ID, open_table


@dataclass(frozen=True, eq=False)
class ContextTable:
    """``values`` has a column for each of ``names``, with NaN where a value is missing."""

    names: tuple[str, ...]
    row_indices: Mapping[str, int]
    values: Floats

    def get_row(self, id: str) -> Floats:
        return (
            self.values[self.row_indices[id]] if id in self.row_indices else np.full(len(self.names), np.nan)
        )

    def get_values(self, id: str) -> dict[str, float]:
        """Return the values that the object ``id`` has, by column name."""
        row = zip(self.names, self.get_row(id).tolist(), strict=True)
        return {name: value for name, value in row if value == value}


@cache_file_contents
def read_context(path: Path) -> ContextTable:
    """Read every numeric column but the id."""
    with open_table(path, ("id",)) as table:
        ids, columns = (
            table.read_texts(ID).tolist(),
            table.read_numeric_columns(excluded=table.find_column(ID)),
        )
        if not columns:
            raise InputError(f"it needs numeric columns beside id; it has {table.format_names()}")
        values = np.column_stack(list(columns.values()))
        values[np.isinf(values)] = np.nan
        row_indices: dict[str, int] = {}
        for index, id in enumerate(ids):
            first = row_indices.setdefault(id, index)
            if first != index and not np.array_equal(values[first], values[index], equal_nan=True):
                raise InputError(f"it has different rows for the id {id!r}; keep one row for each object")
    return ContextTable(tuple(columns), row_indices, values)
