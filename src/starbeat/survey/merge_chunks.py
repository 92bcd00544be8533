"""The last step of a run: whole-sample results, and the chunks merged into one catalogue."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from starbeat.catalog import SideTable
from starbeat.catalog.ownership import UPDATE_INDEX
from starbeat.catalog.storage import FILE_NAME, add_stamp, build_schema
from starbeat.disk import write_atomically
from starbeat.readers.objects.rows import find_common_type
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.stages.stage import CatalogColumns, WholeSampleResult
from starbeat.stages.user_stage import UserStage
from starbeat.survey.chunks import REUSED_COLUMN, Chunk
from starbeat.survey.job import Job
from starbeat.survey.update import build_index_rows
from starbeat.survey.warning_filter import drop_period_warnings

ROW_GROUP_ROWS = 2**16
MAX_HEADLINE_ROWS = 10
"""The summary of a run with at most this many rows describes each of them."""
_MAX_ROW_GROUP_BATCHES = 1024
_HEADLINE_COLUMNS = ("id", "period", "period_probability", "class", "probability", "warnings", "message")
type ChunkSource = Callable[[], Iterator[Chunk]]


@dataclass
class Totals:
    """Sums over the chunks. ``is_reused`` has an array for each chunk, with an entry for each row."""

    statistics: ReadStatistics
    carried_types: dict[str, set[pa.DataType]]
    statuses: Counter[str] = field(default_factory=Counter)
    n_known: int = 0
    table_rows: Counter[str] = field(default_factory=Counter)
    is_reused: list[NDArray[np.bool_]] = field(default_factory=list)

    @property
    def unit(self) -> str | None:
        """The unit of brightness, if every object has the same known one."""
        units = set(self.statistics.units)
        return units.pop() if len(units) == 1 and "flux" not in units else None


def _count_values(texts: pa.Array) -> Counter[str]:
    return Counter(
        {item["values"]: item["counts"] for item in texts.value_counts().to_pylist() if item["values"]}
    )


def _count_flags(flags: pa.Array) -> Counter[str]:
    return _count_values(pc.split_pattern(flags, ",").flatten())


def _sort_counts(counts: Counter[str]) -> dict[str, int]:
    """Sort by descending count and then by name, so that the order of the rows does not matter."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def sum_chunks(job: Job, chunks: ChunkSource, planning_tally: ReadStatistics) -> Totals:
    totals = Totals(planning_tally, {name: set() for name in job.carried_as.values()})
    for chunk in chunks():
        totals.statistics.add(chunk.statistics)
        totals.statuses += _count_values(chunk.rows["status"])
        totals.n_known += chunk.n_known
        for table in job.tables:
            totals.table_rows[table.file_name] += len(chunk.rows[table.name].flatten())
        totals.is_reused.append(chunk.rows[REUSED_COLUMN].to_numpy(zero_copy_only=False))
        for name, types in totals.carried_types.items():
            types.add(chunk.rows[name].type)
    return totals


def write_tables(
    directory: Path, job: Job, chunks: ChunkSource, totals: Totals, metadata: dict[str, Any]
) -> None:
    """Write the catalogue, its side tables and the index for ``--update`` into ``directory``."""
    conclusions: list[WholeSampleResult] = []
    for step in filter(None, (stage.whole_sample for stage in job.stages)):
        iter_batches = partial(_iter_concluded_rows, chunks, tuple(conclusions))
        conclusions.append(step.conclude(CatalogColumns(step.reads, iter_batches, directory), job.settings))
    summary, flags = _summarize_rows(job, _iter_concluded_rows(chunks, conclusions), totals)
    user_stages = [stage for stage in job.stages if isinstance(stage, UserStage)]
    metadata = metadata | {
        "own_columns": [column.name for stage in user_stages for column in stage.get_columns(job.settings)],
        "read": totals.statistics.report(),
        "summary": summary,
        "whole_sample": {name: value for item in conclusions for name, value in item.summary.items()},
    }
    for table in job.tables:
        schema = add_stamp(build_schema([*table.keys, *table.columns], totals.unit), metadata)
        _write_parquet(directory / table.file_name, schema, (_flatten_table(table, c.rows) for c in chunks()))
    no_rows = pa.RecordBatch.from_pylist([], pa.schema(job.row_type))
    replaced = sorted(
        {name for item in conclusions for name in (*item.columns, *item.compute_columns(no_rows))}
    )
    index_batches = (build_index_rows(job, chunk.rows, replaced) for chunk in chunks())
    first_batch = next(index_batches)
    schema = add_stamp(first_batch.schema, metadata)
    _write_parquet(directory / UPDATE_INDEX, schema, chain([first_batch], index_batches))
    schema = add_stamp(_build_schema(job, totals), metadata | {"flags": flags, "tables": totals.table_rows})
    _write_parquet(directory / FILE_NAME, schema, _iter_concluded_rows(chunks, conclusions))


def _iter_concluded_rows(
    chunks: ChunkSource, conclusions: Sequence[WholeSampleResult]
) -> Iterator[pa.RecordBatch]:
    """Yield each chunk's rows, with the columns of ``conclusions`` filled in."""
    start = 0
    for chunk in chunks():
        rows = chunk.rows
        for conclusion in conclusions:
            columns = {name: values[start : start + len(rows)] for name, values in conclusion.columns.items()}
            for name, values in {**columns, **conclusion.compute_columns(rows)}.items():
                index = rows.schema.get_field_index(name)
                rows = rows.set_column(index, name, pa.array(values, rows[name].type, from_pandas=True))
        start += len(rows)
        yield rows


def _summarize_rows(
    job: Job, batches: Iterable[pa.RecordBatch], totals: Totals
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the ``summary`` and the ``flags`` of the catalogue's metadata."""
    flags, warnings, bands = Counter[str](), Counter[str](), Counter[str]()
    n_warned, headlines = 0, []
    for rows in batches:
        flags += _count_flags(rows["flags"])
        relevant_warnings = drop_period_warnings(rows)
        warnings += _count_flags(relevant_warnings)
        n_warned += _count_values(relevant_warnings).total()
        if "amplitude" in rows.schema.names:
            bands += _count_values(rows["band"].filter(rows["amplitude"].is_valid()))
        if totals.statuses.total() <= MAX_HEADLINE_ROWS:
            headlines += rows.select(
                [name for name in _HEADLINE_COLUMNS if name in rows.schema.names]
            ).to_pylist()
    summary = {
        "n_rows": totals.statuses.total(),
        "statuses": _sort_counts(totals.statuses),
        "n_known": totals.n_known,
        "n_reused": sum(int(is_reused.sum()) for is_reused in totals.is_reused),
        "n_screened": flags["screened"],
        "n_warned": n_warned,
        "warnings": _sort_counts(warnings),
        "shape_bands": _sort_counts(bands),
        "rows": headlines,
    }
    return summary, {
        name: {
            "sentence": job.get_flag(name).sentence,
            "is_warning": job.get_flag(name).is_warning,
            "count": count,
        }
        for name, count in _sort_counts(flags).items()
    }


def _flatten_table(table: SideTable, rows: pa.RecordBatch) -> pa.RecordBatch:
    keys = [rows[key.name].take(pc.list_parent_indices(rows[table.name])) for key in table.keys]
    names = [column.name for column in (*table.keys, *table.columns)]
    return pa.record_batch([*keys, *rows[table.name].flatten().flatten()], names)


def _build_schema(job: Job, totals: Totals) -> pa.Schema:
    schema = build_schema(job.columns, totals.unit)
    carried_units = {
        name: unit
        for layout in totals.statistics.layouts
        for name, unit in json.loads(layout).get("carried", {}).items()
    }
    for name, column in job.carried_as.items():
        notes = {"unit": carried_units.get(name, ""), "description": f"The input's column {name}"}
        schema = schema.append(
            pa.field(column, find_common_type(totals.carried_types[column]), metadata=notes)
        )
    return schema


def _write_parquet(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    # Measured values are all distinct, so a dictionary of them would only cost time and space.
    text_columns = [item.name for item in schema if pa.types.is_string(item.type)]
    # Embeddings hardly compress, and decompressing them would double the time of a search.
    compression = "none" if any(map(pa.types.is_fixed_size_list, schema.types)) else "zstd"
    with (
        write_atomically(path) as temporary,
        pq.ParquetWriter(temporary, schema, compression=compression, use_dictionary=text_columns) as writer,
    ):
        for rows in _group_rows(batches, schema):
            writer.write_table(rows)


def _group_rows(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    """Yield row groups of ``schema``. Each chunk inferred its own types for the carried columns."""
    pending, row_count = [], 0
    for rows in batches:
        rows = rows.select(schema.names)
        pending.append(rows if rows.schema.equals(schema) else rows.cast(schema, safe=False))
        row_count += len(rows)
        if row_count >= ROW_GROUP_ROWS or len(pending) == _MAX_ROW_GROUP_BATCHES:
            yield pa.Table.from_batches(pending, schema).combine_chunks()
            pending, row_count = [], 0
    if row_count:
        yield pa.Table.from_batches(pending, schema).combine_chunks()
