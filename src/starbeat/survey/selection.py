"""Ranking a catalogue's rows for the report. The order is the same on every run and machine."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

NOT_MEASURED = "not measured"
BACKGROUND = (NOT_MEASURED, "other", "constant", "noise", "not significant")
_BACKGROUND_FRACTION = 0.1
_BACKGROUND_RUN_LENGTH = 100
"""Background rows are chosen in consecutive runs, so that few parts of the input are read again for them."""
_MIN_ANOMALY_SCORE = 0.95
"""Rows from this score up are selected as one more group, highest first."""
_GOLDEN_RATIO = (5**0.5 - 1) / 2
GROUPING_COLUMNS = (
    "status",
    "class",
    "sample_class",
    "q_value",
    "p_value",
    "quasar_candidate",
    "is_periodic",
    "period_significant",
    "is_noise",
)


def iter_batches(catalog: Path, names: tuple[str, ...] | None = None) -> Iterator[pa.RecordBatch]:
    """Yield the catalogue in batches, with those columns of ``names`` that it has; by default all."""
    with pq.ParquetFile(catalog) as file:
        columns = names and [name for name in dict.fromkeys(names) if name in file.schema_arrow.names]
        yield from file.iter_batches(columns=columns, use_threads=False)


def get_float_column(rows: pa.RecordBatch | pa.Table, name: str) -> NDArray[np.float64]:
    """Return the column ``name`` as floats: NaN for nulls, and all NaN if it is absent or not numeric."""
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    if name not in rows.schema.names or not any(is_kind(rows[name].type) for is_kind in kinds):
        return np.full(len(rows), np.nan)
    return np.array(rows[name].to_numpy(zero_copy_only=False), float)


def assign_groups(rows: pa.RecordBatch | pa.Table) -> NDArray[np.str_]:
    """Return each row's class, or in a catalogue without classes its stages' main conclusion."""
    if "class" in rows.schema.names:
        rules = {}
        labels = rows["sample_class" if "sample_class" in rows.schema.names else "class"]
        default = np.array([str(name or "unknown") for name in labels.to_pylist()], str)
    elif "q_value" in rows.schema.names:
        rules = {
            "q <= 0.05": get_float_column(rows, "q_value") <= 0.05,
            "p < 0.01": get_float_column(rows, "p_value") < 0.01,
        }
        default = np.array("not significant")
    else:
        rules = {
            "quasar candidate": get_float_column(rows, "quasar_candidate") == 1,
            "coherent": get_float_column(rows, "is_periodic") == 1,
            "has a period": get_float_column(rows, "period_significant") == 1,
            "noise": get_float_column(rows, "is_noise") == 1,
        }
        default = np.array("no period" if "period_significant" in rows.schema.names else "measured")
    is_failed = np.array([status != "ok" for status in rows["status"].to_pylist()], bool)
    return np.select([is_failed, *rules.values()], [NOT_MEASURED, *rules], default)


def _rank_within_groups(group: NDArray[np.str_], key: NDArray[np.float64]) -> NDArray[np.intp]:
    order = np.lexsort((key, group))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - group[order].searchsorted(group[order])
    return ranks


def rank_rows(catalog: Path, count: int) -> NDArray[np.int64]:
    """Return the indices of at most ``count`` rows, highest priority first, in bounded memory.

    Groups are interleaved, so rare ones are complete; `BACKGROUND` groups get a tenth of a share. Within a
    group the lowest p-values come first, and otherwise rows are spread evenly over the catalogue.
    """
    row, group, key, start = np.zeros(0, np.int64), np.zeros(0, str), np.zeros(0), 0
    for rows in iter_batches(catalog, (*GROUPING_COLUMNS, "anomaly_score")):
        batch_rows = start + np.arange(len(rows))
        start += len(rows)
        batch_groups = assign_groups(rows)
        tie_breaker = (
            np.where(np.isin(batch_groups, BACKGROUND), batch_rows // _BACKGROUND_RUN_LENGTH, batch_rows)
            * _GOLDEN_RATIO
            % 1
        )
        anomaly_score = get_float_column(rows, "anomaly_score")
        is_anomalous = anomaly_score >= _MIN_ANOMALY_SCORE
        batch_groups = np.where(is_anomalous, " anomalous", batch_groups)
        tie_breaker = np.where(is_anomalous, -anomaly_score, tie_breaker)
        row, group = np.append(row, batch_rows), np.append(group, batch_groups)
        key = np.append(key, np.nan_to_num(get_float_column(rows, "p_value")) * 1e9 + tie_breaker)
        priority = _rank_within_groups(group, key) / np.where(
            np.isin(group, BACKGROUND), _BACKGROUND_FRACTION, 1
        )
        selected = np.lexsort((group, priority))[:count]
        row, group, key = row[selected], group[selected], key[selected]
    return row


def read_rows(
    catalog: Path, row_indices: NDArray[np.int64], names: tuple[str, ...] | None = None
) -> pa.Table:
    """Return the catalogue's rows at ``row_indices``, in that order."""
    ascending, row_batches, start = np.sort(row_indices), [], 0
    for rows in iter_batches(catalog, names):
        row_batches.append(
            rows.take(ascending[(ascending >= start) & (ascending < start + len(rows))] - start)
        )
        start += len(rows)
    return pa.Table.from_batches(row_batches).take(ascending.searchsorted(row_indices))
