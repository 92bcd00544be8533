"""The Arrow table of measurements into which every input is converted.

Its columns are `NUMBER_COLUMNS`, ``id``, the dictionary-encoded `LABEL_COLUMNS`, and the position and carried
columns under `EXTRA_PREFIX`. ``status`` is `KEPT` or the reason to drop the row. An object without usable
input has a placeholder row whose status is `NO_MEASUREMENTS`, `TOO_LONG`, or `UNREADABLE` and a message.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starbeat.lightcurve import Kind, Labels
from starbeat.lightcurve.coercion import Floats
from starbeat.readers.dialects.timesystems import TimeSystem

KEPT = ""
NO_MEASUREMENTS = "no_measurements"
UNREADABLE = "unreadable: "
TOO_LONG = "too_many_points"
NUMBER_COLUMNS = ("time", "value", "error")
LABEL_COLUMNS = ("band", "segment", "status", "calibration")
EXTRA_PREFIX = "extra."
_BASE_COLUMN_COUNT = len(NUMBER_COLUMNS) + 1 + len(LABEL_COLUMNS)


class Calibration(NamedTuple):
    """The units and properties of a row's numbers. The column ``calibration`` holds it as JSON."""

    kind: Kind
    unit: str | None
    system: TimeSystem
    time_precision: float = 0.0  # Relative, for times stored in fewer than 64 bits.
    is_difference: bool = False
    errors_optional: bool = False
    has_observers: bool = False
    is_from_alerts: bool = False
    has_estimated_errors: bool = False

    @property
    def is_uncorrected(self) -> bool:
        return self.system.reference == "observer"


format_calibration = lru_cache(maxsize=256)(json.dumps)


@lru_cache(maxsize=256)
def parse_calibration(label: str) -> Calibration:
    kind, unit, system, *properties = json.loads(label)
    return Calibration(kind, unit, TimeSystem(*system), *properties)


def make_constant_labels(label: str, size: int) -> Labels:
    return Labels(np.zeros(size, np.int32), (label,))


@lru_cache(maxsize=16)
def _make_dictionary(names: tuple[str, ...]) -> pa.Array:
    return pa.array(names, pa.string())


def encode_labels(labels: Labels) -> pa.DictionaryArray:
    codes = labels.codes.astype(np.int32, copy=False)
    return pa.DictionaryArray.from_arrays(codes, _make_dictionary(labels.names), safe=False)


def make_rows(
    ids: pa.Array, numbers: Sequence[Floats], labels: Sequence[Labels], extras: Mapping[str, pa.Array]
) -> pa.Table:
    names = [*NUMBER_COLUMNS, "id", *LABEL_COLUMNS, *(EXTRA_PREFIX + name for name in extras)]
    arrays = [*map(pa.array, numbers), ids, *map(encode_labels, labels), *extras.values()]
    return pa.Table.from_arrays(arrays, names)


def make_placeholder_rows(
    ids: pa.Array | list[str], status: str, extras: Mapping[str, pa.Array] = {}
) -> pa.Table:
    names = ("", "", status, format_calibration(Calibration("mag", "mag", TimeSystem())))
    labels = [make_constant_labels(name, len(ids)) for name in names]
    return make_rows(pa.array(ids, pa.string()), [np.full(len(ids), np.nan)] * 3, labels, extras)


def concatenate_rows(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate `tables` into one chunk. Carried columns may be missing or differ in type."""
    types: dict[str, set[pa.DataType]] = {}
    for field in (
        field for table in tables if table.num_columns > _BASE_COLUMN_COUNT for field in table.schema
    ):
        types.setdefault(field.name, set()).add(field.type)
    if casts := {name: find_common_type(types[name]) for name in types if len(types[name]) > 1}:
        schemas = (pa.schema([(f.name, casts.get(f.name, f.type)) for f in table.schema]) for table in tables)
        tables = [table.cast(schema, safe=False) for table, schema in zip(tables, schemas, strict=True)]
    tables = tables or [make_placeholder_rows([], NO_MEASUREMENTS)]
    return pa.concat_tables(tables, promote_options="default").combine_chunks()


def find_common_type(types: set[pa.DataType]) -> pa.DataType:
    """Return a type that holds all of `types`: Arrow's promotion, or else text."""
    try:
        schemas = [pa.schema({"": type}) for type in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowInvalid, pa.ArrowTypeError:
        return pa.string()
