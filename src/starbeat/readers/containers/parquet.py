"""Parquet files, read by column and by block of rows."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from starbeat.readers.containers.memory import get_arrow_units
from starbeat.readers.containers.table import (
    ALERT_OBJECT_ID,
    DETECTIONS,
    Block,
    flatten_structs,
    get_merged_name,
)

BLOCK_POINTS = 2**19
SAMPLE_POINTS = 2**13
_LIST_LEVEL = re.compile(r"\.(list\.(element|item)|array)(?=\.|$)")


class ParquetFile(pq.ParquetFile):
    """`leaf_paths` maps column names to Parquet's own; `partition_values` are those in directory names."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, buffer_size=2**20, pre_buffer=False)
        self.leaf_paths = {_LIST_LEVEL.sub("", leaf.path): leaf.path for leaf in self.schema}
        pairs = (part.split("=", 1) for part in path.parts[:-1] if "=" in part)
        self.partition_values = {key: unquote(value) for key, value in pairs if key not in self.leaf_paths}
        self.units = get_arrow_units(self.schema_arrow)
        if astropy_header := (self.metadata.metadata or {}).get(b"table_meta_yaml"):
            from astropy.table.meta import get_header_from_yaml

            columns = get_header_from_yaml(astropy_header.decode().splitlines())["datatype"]
            self.units |= {column["name"]: column["unit"] for column in columns if "unit" in column}
        # Astropy stores a column's mask, and the two parts of a time, as separate columns.
        has_split_columns = any(name.endswith((".mask", ".jd1")) for name in self.leaf_paths)
        self.needs_astropy = bool(astropy_header) and has_split_columns

    @cached_property
    def row_groups(self) -> list[pq.RowGroupMetaData]:
        return list(map(self.metadata.row_group, range(self.num_row_groups)))

    def count_values_by_group(self, column: str) -> list[int]:
        """Return the number of values of `column` in each row group, counting each item of a list."""
        if column not in self.leaf_paths:
            return [group.num_rows for group in self.row_groups]
        return [group.column(list(self.leaf_paths).index(column)).num_values for group in self.row_groups]

    def read_sample(self) -> Block:
        return next(self.iter_blocks(None, SAMPLE_POINTS))

    def iter_blocks(self, columns: Collection[str] | None = None, point_count: int = 0) -> Iterator[Block]:
        """Yield at least one block of `columns`, each of about `point_count` measurements."""
        if not self.metadata.num_rows:
            yield self.to_block(self.schema_arrow.empty_table())
            return
        paths, group, first_row = self.select_paths(columns), self.metadata.row_group(0), 0
        chunks = map(group.column, range(group.num_columns))
        value_count = max(chunk.num_values for chunk in chunks if chunk.path_in_schema in paths)
        row_count = max(1, (point_count or BLOCK_POINTS) * max(group.num_rows, 1) // max(value_count, 1))
        for batch in self.iter_batches(row_count, columns=columns and paths, use_threads=False):
            yield self.to_block(batch, first_row)
            first_row += len(batch)

    def to_block(self, table: pa.Table | pa.RecordBatch, first_row: int = 0) -> Block:
        constants = {name: pa.repeat(value, len(table)) for name, value in self.partition_values.items()}
        return Block(flatten_structs(table) | constants, "Parquet", units=self.units, first_row=first_row)

    def select_paths(self, columns: Collection[str] | None) -> list[str]:
        """Return the leaf paths that `columns` are made of; for None, all of them."""
        names = set(columns or self.leaf_paths)
        names |= {f"{DETECTIONS}.{ALERT_OBJECT_ID}"} if ALERT_OBJECT_ID in names else set()
        return [path for name, path in self.leaf_paths.items() if {name, get_merged_name(name)} & names]
