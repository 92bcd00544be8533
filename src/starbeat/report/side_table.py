"""The second table that a command writes beside its catalogue, with several rows per object."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.catalog.ownership import is_from_run
from starbeat.catalog.storage import read_metadata
from starbeat.disk import wrap_read_errors
from starbeat.errors import InputError
from starbeat.lightcurve.bands import get_wavelength
from starbeat.report.packing import pack_column
from starbeat.survey.selection import iter_batches

COMMANDS = ("lags", "frequencies", "timings")
MAX_ROW_COUNT = 100_000


def _sort_by_wavelength(rows: pa.Table) -> pa.Table:
    """Bands of unknown wavelength come last, in their given order."""
    return rows.take(np.argsort([get_wavelength(band) for band in rows["band"].to_pylist()], kind="stable"))


def read_side_table(catalog: Path, command: str, ids: pa.ChunkedArray) -> pa.Table | None:
    """Return all the rows of as many of the first ``ids`` as fit in `MAX_ROW_COUNT` rows."""
    path = catalog.with_name(f"{command}.parquet")
    if command not in COMMANDS or not path.exists():
        return None
    if not is_from_run(path, read_metadata(catalog)):
        raise InputError(f"{path} is damaged or belongs to another run; repeat the command to restore it")
    with wrap_read_errors(path):
        row_counts: Counter[str] = Counter()
        for rows in iter_batches(path, ("id",)):
            row_counts.update(rows["id"].filter(pc.is_in(rows["id"], ids)).to_pylist())
        totals = np.cumsum([row_counts[object_id] for object_id in ids.to_pylist()])
        selected_ids = ids.slice(0, max(1, totals.searchsorted(MAX_ROW_COUNT, "right")))
        selected = [rows.filter(pc.is_in(rows["id"], selected_ids)) for rows in iter_batches(path)]
    if not selected:
        return None
    table = pa.Table.from_batches(selected)
    return _sort_by_wavelength(table) if command == "lags" else table


def pack_side_table(side_table: pa.Table, ids: pa.ChunkedArray) -> list[dict[str, Any]]:
    rows = side_table.filter(pc.is_in(side_table["id"], ids))
    return [pack_column(rows, field) for field in rows.schema]
