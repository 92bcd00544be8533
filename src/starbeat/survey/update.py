"""``--update``: reuse the rows of objects whose input has not changed since the catalogue in OUT.

Each run writes an index beside its catalogue, with a row for each of the catalogue's: the hash of the
object's input, its number of rows in each side table, and its values before any whole-sample step.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from starbeat.catalog.ownership import UPDATE_INDEX
from starbeat.catalog.storage import FILE_NAME, build_struct_type
from starbeat.disk import wrap_read_errors
from starbeat.errors import UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.survey.job import Job

HASH_COLUMN = "__input_hash__"
_BATCH_ROWS = 4096
_ROWS_FILE, _LOOKUP_FILE = "rows.arrow", "lookup.npy"


def hash_object(curve: LightCurve, known: Mapping[str, float], refusal: UnusableCurve | None) -> bytes:
    """Return 8 bytes that depend on everything that a stage can read of this object."""
    header = (
        curve.id, len(curve.time), curve.band_names, curve.kind, curve.unit, curve.flags,
        curve.time_resolution, sorted(curve.dropped.items()), curve.meta, known, refusal,
    )  # fmt: skip
    digest = hashlib.sha256(ascii(header).encode())
    for array in (curve.time, curve.value, curve.error, curve.band, curve.segment):
        digest.update(array.tobytes())
    return digest.digest()[:8]


def build_index_rows(job: Job, rows: pa.RecordBatch, replaced_columns: Iterable[str]) -> pa.RecordBatch:
    """Return the index of a chunk's ``rows``, in which whole-sample steps overwrite ``replaced_columns``."""
    counts = {table.name: pc.list_value_length(rows[table.name]).fill_null(0) for table in job.tables}
    return pa.record_batch({name: rows[name] for name in (HASH_COLUMN, *replaced_columns)} | counts)


@dataclass(frozen=True)
class PreviousRows:
    """An earlier run's rows in ``directory``, in files that any worker can map into memory."""

    directory: Path

    def take(self, hashes: NDArray[np.int64]) -> tuple[pa.Table, NDArray[np.intp]]:
        """Return the rows that have one of ``hashes``, and for each row the index of its hash."""
        sorted_hashes, row_numbers = np.load(self.directory / _LOOKUP_FILE, mmap_mode="r")
        starts, stops = (sorted_hashes.searchsorted(hashes, side) for side in ("left", "right"))
        hash_indices = np.repeat(np.arange(len(hashes)), stops - starts)
        offsets = np.arange(len(hash_indices)) - hash_indices.searchsorted(hash_indices)
        row_indices = np.array(row_numbers[starts[hash_indices] + offsets])
        order = row_indices.argsort()
        batch_indices, batch_offsets = np.divmod(row_indices[order], _BATCH_ROWS)
        with pa.memory_map(str(self.directory / _ROWS_FILE)) as file:
            reader = pa.ipc.open_file(file)
            batches = [
                reader.get_batch(index).take(batch_offsets[batch_indices == index])
                for index in np.unique(batch_indices).tolist()
            ]
            return pa.Table.from_batches(batches, reader.schema), hash_indices[order]


class _SequentialReader:
    """Reads any number of consecutive rows from a Parquet file."""

    def __init__(self, file: pq.ParquetFile, columns: Sequence[str] | None) -> None:
        self._batches = file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        self._buffer = file.schema_arrow.empty_table().select(columns or file.schema_arrow.names)

    def read(self, row_count: int) -> dict[str, Any]:
        while len(self._buffer) < row_count:
            self._buffer = pa.concat_tables([self._buffer, pa.table(next(self._batches))])
        rows, self._buffer = self._buffer[:row_count], self._buffer[row_count:]
        return {name: rows[name].combine_chunks() for name in rows.column_names}


def extract_previous_rows(job: Job, output_directory: Path, directory: Path) -> PreviousRows:
    """Convert the finished run in ``output_directory`` back to chunk rows, in bounded memory."""
    directory.mkdir(parents=True, exist_ok=True)
    schema = pa.schema(job.row_type)
    with ExitStack() as stack:

        def open_reader(name: str, columns: Sequence[Any] | None = None) -> _SequentialReader:
            file = stack.enter_context(pq.ParquetFile(output_directory / name))
            return _SequentialReader(file, columns and [column.name for column in columns])

        stack.enter_context(wrap_read_errors(output_directory))
        index_reader, catalog_reader = open_reader(UPDATE_INDEX), open_reader(FILE_NAME, job.columns)
        table_readers = [open_reader(table.file_name, table.columns) for table in job.tables]
        hashes = pq.read_table(output_directory / UPDATE_INDEX, columns=[HASH_COLUMN])[0].to_numpy()
        writer = stack.enter_context(pa.ipc.new_file(str(directory / _ROWS_FILE), schema))
        for start in range(0, len(hashes), _BATCH_ROWS):
            row_count = min(_BATCH_ROWS, len(hashes) - start)
            columns = catalog_reader.read(row_count) | index_reader.read(row_count)
            for table, reader in zip(job.tables, table_readers, strict=True):
                offsets = np.append(0, columns[table.name].to_numpy().cumsum())
                fields = reader.read(int(offsets[-1])).values()
                structs = pa.StructArray.from_arrays(list(fields), type=build_struct_type(table.columns))
                columns[table.name] = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), structs)
            writer.write(pa.record_batch([columns[name] for name in schema.names], schema))
    order = hashes.argsort(kind="stable")
    np.save(directory / _LOOKUP_FILE, np.stack([hashes[order], order]))
    return PreviousRows(directory)
