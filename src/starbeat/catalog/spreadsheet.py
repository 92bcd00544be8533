"""CSV output in which a spreadsheet cannot run text as a formula."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv


def write_csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch], destination: Path) -> None:
    names = escape_formulas(pa.array(schema.names)).to_pylist()
    types = [pa.string() if _is_text(type) else type for type in schema.types]
    schema = pa.schema(zip(names, types, strict=True))
    with pyarrow.csv.CSVWriter(str(destination), schema) as writer:
        for batch in batches:
            writer.write(
                pa.record_batch([escape_formulas(column) for column in batch.columns], schema=schema)
            )


def _is_text(type: pa.DataType) -> bool:
    return "string" in str(type) or "binary" in str(type)


def escape_formulas(column: pa.Array) -> pa.Array:
    """An apostrophe keeps a spreadsheet from running a cell such as ``=1+1`` as a formula."""
    if not _is_text(column.type):
        return column
    column = column.cast(pa.string())
    escaped = pc.replace_substring_regex(column, r"^(\s*[=+\-@\t\r])", r"'\1")
    return pc.if_else(pc.match_substring_regex(column, r"^-\d+(\.\d+)?$"), column, escaped)
