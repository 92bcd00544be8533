"""A block of rows as Arrow columns, and the flattening of its structs and lists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.errors import InputError
from starbeat.lightcurve.coercion import Integers

DETECTIONS = "detections"
ALERT_OBJECT_ID = "diaObjectId"
_ALERT_HISTORIES = {"candidate": "prv_candidates", "diaSource": "prvDiaSources"}


class NotALightCurve(InputError):
    """A valid table that holds something else, such as a survey's list of stars."""


@dataclass(frozen=True)
class Block:
    """Arrow arrays by column name. A nested field is named ``outer.inner`` and holds (lists of) lists.

    `header` maps upper-case keywords, such as FITS cards, to values. `first_row` is the block's row offset.
    """

    columns: Mapping[str, pa.Array]
    format: str
    units: Mapping[str, str] = field(default_factory=dict)
    header: Mapping[str, Any] = field(default_factory=dict)
    has_names: bool = True
    decimal_comma: bool = False
    first_row: int = 0

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def get_keyword(self, *keywords: str) -> str:
        """Return the value of the first of `keywords` that the header has, or an empty string."""
        values = map(self.header.get, keywords)
        return next((str(value).strip() for value in values if isinstance(value, str | Real)), "")

    def get_depth(self, name: str) -> int:
        """Return the number of list levels in the column `name`."""
        data_type, depth = self.columns[name].type, 0
        while is_list(data_type):
            data_type, depth = data_type.value_type, depth + 1
        return depth


def is_list(data_type: pa.DataType) -> bool:
    return isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def get_list_lengths(array: pa.Array) -> Integers:
    return pc.list_value_length(array).fill_null(0).to_numpy().astype(np.int64)


def flatten_structs(table: pa.Table | pa.RecordBatch) -> dict[str, pa.Array]:
    """Return the columns of `table`, with structs and lists of structs split into their fields."""
    columns: dict[str, pa.Array] = {}
    for name, column in zip(table.schema.names, table.columns, strict=True):
        while name in columns:
            name += "'"
        array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        columns.update(_iter_fields(name, array))
    for current, history in _ALERT_HISTORIES.items():
        _merge_alert_history(columns, current, history)
    return columns


def _iter_fields(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    if pa.types.is_struct(array.type):
        for child, values in zip(array.type, array.flatten(), strict=True):
            yield from _iter_fields(f"{name}.{child.name}", values)
    elif is_list(array.type) and pa.types.is_nested(array.type.value_type):
        offsets = pa.array(np.append(0, np.cumsum(get_list_lengths(array))))
        for field_name, values in _iter_fields(name, array.flatten()):
            yield field_name, pa.LargeListArray.from_arrays(offsets, values)
    else:
        yield name, array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array


def get_merged_name(name: str) -> str:
    """Return the column that `flatten_structs` makes of the alert field `name`; other names are unchanged."""
    nest, dot, field_name = name.partition(".")
    is_alert_field = dot and nest in (*_ALERT_HISTORIES, *_ALERT_HISTORIES.values())
    return f"{DETECTIONS}.{field_name}" if is_alert_field else name


def _merge_alert_history(columns: dict[str, pa.Array], current: str, history: str) -> None:
    """Merge each alert's `current` detection and its `history` list into one list, in place."""
    fields = [name.partition(".")[2] for name in columns if name.startswith(f"{current}.")]
    if not fields or is_list((first_column := columns[f"{current}.{fields[0]}"]).type):
        return
    earlier = {name: columns.pop(name) for name in list(columns) if name.partition(".")[0] == history}
    lists = next((array for array in earlier.values() if is_list(array.type)), None)
    parents = np.zeros(0, np.int64) if lists is None else pc.list_parent_indices(lists).to_numpy()
    rows = np.append(np.arange(len(first_column)), parents)
    order, offsets = rows.argsort(kind="stable"), pa.array(np.append(0, np.bincount(rows).cumsum()))
    for name in fields:
        latest, previous = columns.pop(f"{current}.{name}"), earlier.get(f"{history}.{name}")
        previous = pa.nulls(len(parents)) if previous is None else previous.flatten()
        data_type = previous.type if pa.types.is_null(latest.type) else latest.type
        values = pa.concat_arrays([latest.cast(data_type), previous.cast(data_type, safe=False)])
        columns[f"{DETECTIONS}.{name}"] = pa.LargeListArray.from_arrays(offsets, values.take(order))
        if name == ALERT_OBJECT_ID:
            columns[name] = latest


def unnest(array: pa.Array, lengths_by_level: list[Integers]) -> pa.Array:
    """Return one value a measurement, given the lengths of the lists of times at each level.

    Scalars are repeated. A list whose length differs from that of its times gives nulls.
    """
    for lengths in lengths_by_level:
        if not is_list(array.type):
            array = array.take(np.repeat(np.arange(len(lengths)), lengths))
        elif (is_paired := get_list_lengths(array) == lengths).all():
            array = array.flatten()
        else:
            is_valid = np.repeat(is_paired, lengths)
            array = array.filter(is_paired).flatten().take(pa.array(is_valid.cumsum() - 1, mask=~is_valid))
    return array
