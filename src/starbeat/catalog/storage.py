"""The catalogue on disk: a Parquet file with units, settings and a format version in its metadata."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from starbeat.catalog.columns import Column, VectorColumn
from starbeat.disk import require_known_version
from starbeat.errors import InputError

FORMAT_VERSION = 3
FILE_NAME = "catalog.parquet"
METADATA_KEY = b"starbeat"
ARROW_TYPES = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.string()}


def get_arrow_type(column: Column) -> pa.DataType:
    if isinstance(column, VectorColumn):
        return pa.list_(pa.field("element", pa.float32(), nullable=False), column.size)
    return ARROW_TYPES[column.type]


def build_schema(columns: Sequence[Column], input_unit: str | None = None) -> pa.Schema:
    return pa.schema(
        pa.field(
            column.name,
            get_arrow_type(column),
            metadata={"unit": column.resolve_unit(input_unit), "description": column.description},
        )
        for column in columns
    )


def build_struct_type(columns: Sequence[Column]) -> pa.StructType:
    return pa.struct([(column.name, get_arrow_type(column)) for column in columns])


def add_stamp(schema: pa.Schema, metadata: Mapping[str, Any]) -> pa.Schema:
    """Return `schema` with the format version, the columns' units and `metadata` attached."""
    units = {
        field.name: field.metadata[b"unit"].decode()
        for field in schema
        if (field.metadata or {}).get(b"unit")
    }
    stamp = {"format_version": FORMAT_VERSION, **metadata, "units": units}
    return schema.with_metadata({METADATA_KEY: json.dumps(stamp, default=_to_json_value)})


def _to_json_value(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def get_catalog_path(path: str | os.PathLike[str]) -> Path:
    """Return the catalogue file, given that file or a run's output directory."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            "path must be the output directory of a run, as in sb.run(source, directory); got a "
            f"{type(path).__name__}. A table has its own .write()"
        )
    path = Path(path)
    if path.is_dir() and not (path / FILE_NAME).exists():
        raise InputError(f"{path} holds no finished catalogue; if a run was interrupted, repeat its command")
    return path / FILE_NAME if path.is_dir() else path


def read_metadata(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings, units and summary of a catalogue."""
    path = get_catalog_path(path)
    try:
        metadata = json.loads(pq.read_schema(path).metadata[METADATA_KEY])
    except FileNotFoundError:
        raise InputError(
            f"{path}: no such file or directory; give the directory that a run wrote with -o"
        ) from None
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(
            f"{path} is not a starbeat catalogue; give the directory that a run wrote with -o"
        ) from None
    require_known_version(path, metadata["format_version"], FORMAT_VERSION)
    # Version 1 had no side tables, and did not describe its flags.
    return {"tables": {}, "flags": {}} | metadata


def read_arrow(path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> pa.Table:
    read_metadata(path)
    return pq.ParquetFile(get_catalog_path(path)).read(columns)
