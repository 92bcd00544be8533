"""An external sort by object, for inputs in which an object's rows may lie anywhere.

Objects are ranked by first appearance. Each block of rows is sorted by rank and saved, and a partition reads
one range of ranks from the memory-mapped blocks.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from starbeat.disk import write_atomically
from starbeat.lightcurve import MAX_POINTS
from starbeat.lightcurve.coercion import Integers
from starbeat.readers.objects.assemble import ReadResult, assemble_curves
from starbeat.readers.objects.ids import hash_id_runs
from starbeat.readers.objects.rows import TOO_LONG, concatenate_rows, make_placeholder_rows
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.planning.partitions import Partition, PartitionPlan, SizePolicy, split_by_points

BLOCK_ROWS = 2**19
MAX_OPEN_BLOCKS = 32
INDEX_FILE_NAME = "index.json"


class _ObjectRanks:
    """Each object's rank by first appearance and its number of rows, in 24 bytes an object."""

    def __init__(self) -> None:
        self.hashes = self.ranks = self.row_counts = np.zeros(0, np.int64)

    def add(self, ids: pa.Array) -> Integers:
        """Count the rows with `ids`, and return the rank of each."""
        starts, run_hashes = hash_id_runs(ids)
        hashes, first_runs, run_codes = np.unique(run_hashes, return_index=True, return_inverse=True)
        indices = self.hashes.searchsorted(hashes)
        is_new, ranks = np.append(self.hashes, 0)[indices] != hashes, np.append(self.ranks, 0)[indices]
        ranks[is_new] = len(self.hashes) + first_runs[is_new].argsort().argsort()
        self.hashes = np.insert(self.hashes, indices[is_new], hashes[is_new])
        self.ranks = np.insert(self.ranks, indices[is_new], ranks[is_new])
        row_ranks = np.repeat(ranks[run_codes], np.diff(starts, append=len(ids)))
        self.row_counts = np.pad(self.row_counts, (0, int(is_new.sum())))
        self.row_counts += np.bincount(row_ranks, minlength=len(self.hashes))
        return row_ranks


@dataclass(frozen=True)
class StagedPartition:
    """The objects ranked ``start:stop``. If the last has too many rows, `oversized_id` is its id."""

    blocks: tuple[Path | pa.Table, ...]
    start: int
    stop: int
    oversized_id: str | None = None

    @property
    def n_objects(self) -> int:
        return self.stop - self.start

    def read(self) -> ReadResult:
        groups = batched(map(self._slice_block, self.blocks), MAX_OPEN_BLOCKS, strict=False)
        tables = list(map(concatenate_rows, groups))
        tables += [make_placeholder_rows([self.oversized_id], TOO_LONG)] if self.oversized_id else []
        return assemble_curves(concatenate_rows(tables), ReadStatistics())

    def _slice_block(self, block: Path | pa.Table) -> pa.Table:
        table = pa.ipc.open_file(pa.memory_map(str(block))).read_all() if isinstance(block, Path) else block
        start, stop = table["rank"].to_numpy().searchsorted([self.start, self.stop - bool(self.oversized_id)])
        return table[start:stop]


def sort_by_object(
    tables: Iterable[pa.Table], statistics: ReadStatistics, get_size: SizePolicy, directory: Path | None
) -> PartitionPlan:
    """Sort `tables`, whose iteration fills `statistics`, into `directory`, or in memory if that is None."""
    objects, blocks, oversized_ids = _ObjectRanks(), list[tuple[Any, int, int]](), dict[int, str]()
    for table in _merge_into_blocks(tables):
        ranks = objects.add(table["id"].combine_chunks())
        order = ranks.argsort(kind="stable")
        if len(oversized := np.flatnonzero(objects.row_counts > MAX_POINTS)):
            for rank in set(oversized.tolist()) - set(oversized_ids):
                oversized_ids[rank] = table["id"][int((ranks == rank).argmax())].as_py()
            order = order[~np.isin(ranks[order], oversized)]
        table, name = table.take(order).append_column("rank", pa.array(ranks[order])), f"{len(blocks)}.arrow"
        if directory:
            with (
                write_atomically(directory / name) as temporary,
                pa.ipc.new_file(str(temporary), table.schema) as writer,
            ):
                writer.write(table)
        blocks.append((name if directory else table, int(ranks.min()), int(ranks.max())))
    # An object with more rows than the limit is always the last of its range.
    ranges = split_by_points(objects.row_counts, min(get_size(int(objects.row_counts.sum())), MAX_POINTS))
    index = {
        "blocks": blocks,
        "ranges": [(start, stop, oversized_ids.get(stop - 1)) for start, stop in ranges],
    }
    if directory:
        with write_atomically(directory / INDEX_FILE_NAME) as temporary:
            temporary.write_text(json.dumps(index | {"statistics": statistics.to_json()}))
    return _build_plan(index, statistics, directory)


def load_plan(directory: Path | None) -> PartitionPlan | None:
    """Return the plan of an interrupted run that had finished sorting into `directory`, if there is one."""
    if directory is None or not (directory / INDEX_FILE_NAME).exists():
        return None
    index = json.loads((directory / INDEX_FILE_NAME).read_text())
    return _build_plan(index, ReadStatistics.from_json(index["statistics"]), directory)


def _build_plan(index: dict[str, Any], statistics: ReadStatistics, directory: Path | None) -> PartitionPlan:
    blocks = [directory / block if directory else block for block, *_ in index["blocks"]]
    min_ranks, max_ranks = np.reshape([ranks for _, *ranks in index["blocks"]], (-1, 2)).T
    parts: list[Partition] = []
    for start, stop, oversized_id in index["ranges"]:
        overlapping = np.flatnonzero((min_ranks < stop) & (max_ranks >= start))
        parts.append(StagedPartition(tuple(blocks[i] for i in overlapping), start, stop, oversized_id))
    return PartitionPlan(parts, statistics)


def _merge_into_blocks(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    pending, row_count = [], 0
    for table in tables:
        pending.append(table)
        if (row_count := row_count + len(table)) >= BLOCK_ROWS:
            yield concatenate_rows(pending)
            pending, row_count = [], 0
    if row_count:
        yield concatenate_rows(pending)
