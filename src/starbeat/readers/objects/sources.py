"""Reading of one file or in-memory table into rows, with its errors counted."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from starbeat.disk import wrap_read_errors
from starbeat.errors import InputError
from starbeat.lightcurve import MAX_POINTS
from starbeat.readers.containers.opening import PARQUET_MAGIC, read_blocks, read_first_bytes
from starbeat.readers.containers.parquet import ParquetFile
from starbeat.readers.containers.table import Block, NotALightCurve
from starbeat.readers.dialects.recognition import find_layout
from starbeat.readers.objects.extract import extract_rows
from starbeat.readers.objects.limit import TOO_MANY_ROWS, require_text_within_limit
from starbeat.readers.objects.origin import Origin, escape_surrogates
from starbeat.readers.objects.rows import UNREADABLE, make_placeholder_rows
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.options import ReadOptions


def read_source(
    origin: Origin, table: Block | None, options: ReadOptions, statistics: ReadStatistics
) -> Iterator[pa.Table]:
    """Yield the rows of the in-memory `table`, or else of the file at `origin`.

    An unreadable source is counted, and yields at most a placeholder row. An error after the first
    block is raised instead, since objects would otherwise be measured on part of their data.
    """
    path, layout, has_yielded = Path(origin.path), None, False
    try:
        with wrap_read_errors(origin.path):
            blocks: Iterable[Block] = read_blocks(path, options.named_columns) if table is None else [table]
            is_parquet = table is None and read_first_bytes(path).startswith(PARQUET_MAGIC)
            if is_parquet and not (file := ParquetFile(path)).needs_astropy:
                layout = find_layout(file.read_sample(), path.name, options)
                if not (layout.id or layout.is_nested) and file.metadata.num_rows > MAX_POINTS:
                    raise InputError(TOO_MANY_ROWS)
                blocks = file.iter_blocks(layout.columns)
            for block in blocks:
                if layout is None:
                    require_text_within_limit(path, block, layout := find_layout(block, path.name, options))
                rows = extract_rows(block, layout, origin)
                if not has_yielded:
                    statistics.layouts[json.dumps(layout.describe())] += 1
                has_yielded = True
                yield rows
    except InputError as error:
        if has_yielded:
            raise
        yield from record_error(origin, error, statistics)


def record_error(origin: Origin, error: InputError, statistics: ReadStatistics) -> list[pa.Table]:
    """Count `error`, and return a placeholder row for the file unless it is a table of something else."""
    if isinstance(error, NotALightCurve):
        statistics.add(ReadStatistics(n_skipped=1, skipped=[str(error)]))
        return []
    statistics.add(ReadStatistics(n_unreadable=1, unreadable=[str(error)]))
    return [make_placeholder_rows([origin.name], UNREADABLE + escape_surrogates(str(error)))]
