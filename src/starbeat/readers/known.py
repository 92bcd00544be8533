"""Tables of values that the user already knows, such as periods, by object id."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from starbeat.disk import cache_file_contents
from starbeat.errors import InputError
from starbeat.lightcurve.coercion import Floats
from starbeat.readers.dialects.timesystems import get_days_per_unit
from starbeat.readers.plain import ID, PlainTable, open_table


def map_values_by_id(table: PlainTable, name: str, values: Floats) -> dict[str, float]:
    """Map the ids of `table` to the finite `values`, which are those of the quantity `name`."""
    ids, result = table.read_texts(f"{ID}|num" if table.has_names else "col1"), dict[str, float]()
    for id, value in zip(ids.tolist(), values.tolist(), strict=True):
        if math.isfinite(value) and result.setdefault(id, value) != value:
            raise InputError(f"it gives {id!r} more than one {name}; keep one row an object")
    return result


@cache_file_contents
def read_periods(path: Path) -> Mapping[str, float]:
    """Return periods in days, by id."""
    with open_table(path, ("period", "per", "id")) as table:
        key = "col2" if table.keys == ["col1", "col2"] else "period|per|perioddays|periodd|p"
        return map_values_by_id(table, "period", read_days(table, key))


def read_days(table: PlainTable, key: str) -> Floats:
    """Return a column of durations in days, with NaN for the 0 or -99 that marks a missing one."""
    values = table.read_numbers(key) * get_days_per_unit(
        table.get_unit(key), table.find_column(key), "write it as d, h or yr"
    )
    return np.where(values > 0, values, np.nan)
