"""Plans for inputs that need no sorting: one object a file, or Parquet grouped by object."""

import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from starbeat.disk import wrap_read_errors
from starbeat.errors import InputError
from starbeat.lightcurve import MAX_POINTS
from starbeat.lightcurve.coercion import Integers
from starbeat.readers import names
from starbeat.readers.containers.opening import PARQUET_MAGIC, read_first_bytes
from starbeat.readers.containers.parquet import ParquetFile
from starbeat.readers.containers.text import NUMERIC_ROW
from starbeat.readers.dialects.layout import Layout
from starbeat.readers.dialects.recognition import find_layout
from starbeat.readers.objects.assemble import ReadResult, assemble_curves
from starbeat.readers.objects.extract import extract_rows
from starbeat.readers.objects.ids import get_object_ids, hash_id_runs
from starbeat.readers.objects.origin import Origin
from starbeat.readers.objects.rows import concatenate_rows
from starbeat.readers.objects.sources import read_source, record_error
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.options import NO_COLUMN, ReadOptions
from starbeat.readers.planning.partitions import Partition, PartitionPlan, SizePolicy, split_by_points
from starbeat.readers.planning.staging import StagedPartition

BYTES_PER_POINT = 24
MAX_ROW_GROUP_POINTS = 2**22
_VALUE_KEYS = {*names.MAGNITUDES, *names.FLUXES}
_OTHER_KEYS = {*names.BAND_COLUMNS, *names.ERRORS, "magerr", "magerror", "fluxerr", "fluxerror"}
_cache_lock = threading.Lock()


def plan_in_place(
    origins: Sequence[Origin], options: ReadOptions, get_size: SizePolicy
) -> PartitionPlan | None:
    """Return a plan, or None if an object's rows may lie anywhere, so that the input must be sorted."""
    if options.match_radius:
        return None
    if options.id_column not in (None, NO_COLUMN) or not all(map(_is_single_object_file, origins)):
        return _plan_parquet(origins, options, get_size)
    groups: dict[str, list[Origin]] = {}
    for origin in origins:
        groups.setdefault(origin.name, []).append(origin)
    objects = list(groups.values())
    counts = np.array([sum(map(_get_file_size, files)) // BYTES_PER_POINT + 1 for files in objects])
    ranges = split_by_points(counts, get_size(int(counts.sum())))
    return PartitionPlan(
        [FilesPartition(objects[start:stop], options, stop - start) for start, stop in ranges],
        ReadStatistics(),
    )


def _read_first_line(origin: Origin) -> bytes:
    """Return the first non-blank line. An unreadable file has none; it is reported when it is read."""
    with suppress(InputError), wrap_read_errors(origin.path):
        return read_first_bytes(Path(origin.path)).lstrip().partition(b"\n")[0]
    return b""


def _is_single_object_file(origin: Origin) -> bool:
    """Return whether the file starts with a few numbers, or with a header that can hold no id."""
    line = _read_first_line(origin).decode("utf-8-sig", "replace").rstrip("\r")
    if not line or NUMERIC_ROW.match(f"{line}\n"):
        return True
    keys = {names.parse_name(name).key for name in re.split(r"[,;|\s]+", line.strip("# "))}
    other_keys = keys - _VALUE_KEYS - _OTHER_KEYS
    return bool(keys & _VALUE_KEYS and other_keys) and other_keys.issubset(names.TIMES)


def _get_file_size(origin: Origin) -> int:
    return path.stat().st_size if (path := Path(origin.path)).exists() else 0


@dataclass(frozen=True)
class FilesPartition:
    """The files of each of several objects."""

    files_by_object: list[list[Origin]]
    options: ReadOptions
    n_objects: int

    def read(self) -> ReadResult:
        origins, statistics = (origin for files in self.files_by_object for origin in files), ReadStatistics()
        tables = [rows for origin in origins for rows in read_source(origin, None, self.options, statistics)]
        return assemble_curves(concatenate_rows(tables), statistics)


@lru_cache(maxsize=2)
def _open_cached(path: Path, *_version: int) -> tuple[ParquetFile, Integers]:
    """Return the file and the row offsets of its row groups. `_version` invalidates the cache."""
    file = ParquetFile(path)
    return file, np.cumsum([0, *(group.num_rows for group in file.row_groups)])


@lru_cache(maxsize=2)
def _read_row_group(file: ParquetFile, index: int, columns: frozenset[str]) -> pa.Table:
    """Decode one row group, which consecutive partitions share."""
    return file.read_row_group(index, columns=file.select_paths(columns), use_threads=False)


def clear_parquet_cache() -> None:
    _open_cached.cache_clear()
    _read_row_group.cache_clear()


@dataclass(frozen=True)
class ParquetPartition:
    """The rows ``start:stop`` of a Parquet file."""

    origin: Origin
    layout: Layout
    start: int
    stop: int
    n_objects: int

    def read(self) -> ReadResult:
        path, statistics = Path(self.origin.path), ReadStatistics()
        try:
            with wrap_read_errors(self.origin.path):
                with _cache_lock:
                    file, offsets = _open_cached(path, path.stat().st_mtime_ns, path.stat().st_size)
                    first_group = offsets.searchsorted(self.start, "right") - 1
                    groups = range(first_group, offsets.searchsorted(self.stop))
                    tables = [_read_row_group(file, index, self.layout.columns) for index in groups]
                table = pa.concat_tables(tables).slice(
                    self.start - offsets[first_group], self.stop - self.start
                )
                block = file.to_block(table, self.start)
                return assemble_curves(extract_rows(block, self.layout, self.origin), statistics)
        except InputError as error:
            origin = self.origin._replace(name=f"{self.origin.name} rows {self.start + 1}-{self.stop}")
            return assemble_curves(concatenate_rows(record_error(origin, error, statistics)), statistics)


def _plan_parquet(
    origins: Sequence[Origin], options: ReadOptions, get_size: SizePolicy
) -> PartitionPlan | None:
    statistics, files, hashes, placeholders = ReadStatistics(), [], [np.zeros(0, np.int64)], []
    layouts: dict[pa.Schema, Layout] = {}
    for origin in origins:
        if (line := _read_first_line(origin)) and not line.startswith(PARQUET_MAGIC):
            return None
        try:
            with wrap_read_errors(origin.path):
                if (file := ParquetFile(path := Path(origin.path))).needs_astropy:
                    return None
                if not file.metadata.num_rows and len(origins) > 1:
                    continue
                partition_fields = [(name, pa.string()) for name in file.partition_values]
                schema = pa.schema([*file.schema_arrow, *partition_fields])
                layout = layouts.get(schema) or find_layout(file.read_sample(), path.name, options)
                layouts[schema] = layout
                point_counts, offsets = file.count_values_by_group(layout.channels[0].time), None
                # Each row of a nested HATS partition is one whole object.
                if not (origin.is_hats_partition and layout.is_nested):
                    is_indexable = layout.id and max(point_counts, default=0) <= MAX_ROW_GROUP_POINTS
                    if not is_indexable or (offsets := _index_objects(file, layout, origin, hashes)) is None:
                        return None
        except InputError as error:
            placeholders += record_error(origin, error, statistics)
            continue
        statistics.layouts[json.dumps(layout.describe())] += 1
        point_count = sum(point_counts) * len(layout.channels)
        files.append((origin, layout, offsets, file.metadata.num_rows, point_count))
    if _contains_duplicates(np.concatenate(hashes)):
        return None
    parts: list[Partition] = []
    limit = get_size(sum(point_count for *_, point_count in files))
    for origin, layout, offsets, row_count, point_count in files:
        offsets = np.arange(row_count + 1) if offsets is None else offsets
        rows_per_partition = max(1, limit * row_count // max(point_count, 1))
        for start, stop in split_by_points(np.diff(offsets), rows_per_partition):
            parts.append(
                ParquetPartition(origin, layout, int(offsets[start]), int(offsets[stop]), stop - start)
            )
    return PartitionPlan(
        parts + [StagedPartition((rows.append_column("rank", [[0]]),), 0, 1) for rows in placeholders],
        statistics,
    )


def _contains_duplicates(hashes: Integers) -> bool:
    return not np.diff(np.sort(hashes)).all()


def _index_objects(
    file: ParquetFile, layout: Layout, origin: Origin, hashes: list[Integers]
) -> Integers | None:
    """Return the row offsets of the objects, and append their ids' hashes to `hashes`.

    Return None if an id recurs after another, or if an object has more than `MAX_POINTS` rows.
    """
    starts, last_hash = [], None
    stored_columns = set(layout.id) & set(file.leaf_paths) or {layout.channels[0].time}
    for block in filter(len, file.iter_blocks({*stored_columns, *layout.id})):
        run_starts, run_hashes = hash_id_runs(get_object_ids(block, layout, origin))
        if _contains_duplicates(run_hashes):
            return None
        continued = int(run_hashes[0] == last_hash)
        starts.append(run_starts[continued:] + block.first_row)
        hashes.append(run_hashes[continued:])
        last_hash = run_hashes[-1]
    offsets = np.concatenate([*starts, [file.metadata.num_rows]])
    return None if np.diff(offsets).max(initial=0) > MAX_POINTS else offsets
