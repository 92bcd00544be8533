"""Conversion of Astropy, Lightkurve, pandas, Polars and Arrow tables, and dicts of columns, to a `Block`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from starbeat.errors import InputError
from starbeat.lightcurve.coercion import is_astropy_time
from starbeat.readers.containers.cells import split_lists
from starbeat.readers.containers.table import Block, flatten_structs


def is_table(source: Any) -> bool:
    is_structured = bool(getattr(getattr(source, "dtype", None), "names", None))
    has_columns = any(hasattr(source, name) for name in ("colnames", "iloc", "__arrow_c_stream__"))
    return is_structured or has_columns or isinstance(source, Mapping)


def from_memory(source: Any, format: str | None = None, header: Mapping[str, Any] | None = None) -> Block:
    format, meta = format or f"{type(source).__module__.partition('.')[0]} table", dict[Any, Any]()
    if hasattr(source, "colnames"):
        columns, meta = {name: source[name] for name in source.colnames}, getattr(source, "meta", {})
    elif hasattr(source, "iloc"):
        columns, meta = dict(source.items()), source.attrs
        for index in map(source.index.get_level_values, range(source.index.nlevels)):
            if index.name is not None or index.dtype.kind == "M":
                columns.setdefault(index.name or "datetime", index.to_series())
    elif hasattr(source, "__arrow_c_stream__"):
        table = source.to_arrow() if hasattr(source, "to_arrow") else pa.table(source)
        return Block(flatten_structs(table), format, units=get_arrow_units(table.schema))
    else:
        names = source if isinstance(source, Mapping) else source.dtype.names
        columns = {name: source[name] for name in names}
    arrays, units = dict[str, pa.Array](), {}
    for name, column in columns.items():
        if hasattr(column, "ra") and hasattr(column, "icrs"):
            arrays |= {"ra": pa.array(column.icrs.ra.deg), "dec": pa.array(column.icrs.dec.deg)}
        else:
            values, units[str(name)] = _split_unit(column)
            arrays[str(name)] = split_lists(_to_arrow(values))
    if len(set(lengths := [len(array) for array in arrays.values()])) > 1:
        raise InputError(f"its columns differ in length: {dict(zip(arrays, lengths, strict=True))}")
    keywords = {str(key).upper(): value for key, value in meta.items()} | dict(header or {})
    return Block(flatten_structs(pa.table(arrays)), format, units=units, header=keywords)


def from_json(document: Any) -> Block:
    """Convert a broker's answer: a list of records, one record that holds lists, or a dict of columns."""
    if isinstance(document, dict) and all(isinstance(column, list) for column in document.values()):
        return Block(flatten_structs(pa.table(document)), "JSON")
    records = pa.array(document if isinstance(document, list) else [document])
    return Block(flatten_structs(pa.Table.from_struct_array(records)), "JSON")


def get_arrow_units(schema: pa.Schema) -> dict[str, str]:
    return {field.name: unit.decode() for field in schema if (unit := (field.metadata or {}).get(b"unit"))}


def _split_unit(column: Any) -> tuple[Any, str]:
    """Return the values and unit of `column`. The unit of an Astropy `Time` states its origin and scale."""
    if is_astropy_time(column):
        format = column.format if column.format in ("btjd", "bkjd", "mjd") else "jd"
        return getattr(column, format), f"{format} {column.scale}"
    if hasattr(column, "jd1"):
        return column.jd, "d"
    return column, "" if hasattr(column, "iloc") else str(getattr(column, "unit", None) or "")


def _to_arrow(column: Any) -> pa.Array:
    if hasattr(column, "iloc") and getattr(column.dtype, "isnative", True):
        try:
            array = pa.array(column, from_pandas=True)
        except pa.ArrowInvalid, pa.ArrowTypeError:
            array = pa.array(column.astype(str), from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if isinstance(column, list | tuple):
        return pa.array(column)
    values = np.asarray(getattr(column, "unmasked", column))
    mask = np.broadcast_to(column.mask if hasattr(column, "filled") else False, values.shape)
    if values.dtype.kind == "O" and any(isinstance(cell, np.ndarray) for cell in values):
        lengths = np.where(mask, 0, [len(cell) if np.ndim(cell) else 0 for cell in values])
        items = np.ma.concatenate(list(values[lengths > 0]) or [[]])
        return pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), _to_arrow(items))
    if values.dtype.kind in "SO":
        is_bytes = values.dtype.kind == "S"
        values = np.char.decode(values, "utf-8", "backslashreplace") if is_bytes else values.astype(str)
    flat = pa.array(values.astype(values.dtype.newbyteorder("=")).ravel(), mask=mask.ravel())
    return flat if values.ndim <= 1 else pa.FixedSizeListArray.from_arrays(flat, np.prod(values.shape[1:]))
