"""A chunk is the catalogue's rows for one part of the input. It is the unit of work, saving and resuming."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from starbeat.errors import InputError
from starbeat.fixed_parameters import FixedParameters
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.planning.partitions import Partition
from starbeat.survey.fingerprint import compute_code_digest
from starbeat.survey.job import Job
from starbeat.survey.measure import Monitor, measure_curves
from starbeat.survey.update import HASH_COLUMN, PreviousRows, hash_object

REUSED_COLUMN = "__is_reused__"


@dataclass(frozen=True)
class Chunk:
    """``rows`` has `Job.row_type`, the carried columns, `HASH_COLUMN` and `REUSED_COLUMN`.

    ``n_known`` counts the objects that ``--periods`` or ``--fix`` names.
    """

    rows: pa.RecordBatch
    statistics: ReadStatistics
    n_known: int


def measure_part(
    job: Job, previous: PreviousRows | None, part: Partition, monitor: Monitor | None = None
) -> Chunk:
    """Read ``part``, and measure those of its objects that have no rows in ``previous``."""
    if job.code not in (None, compute_code_digest()):
        raise InputError(
            "a worker has another version of starbeat than this command; install the same on all"
        )
    reading, known, monitor = part.read(), FixedParameters(job.settings), monitor or Monitor()
    curves = reading.curves
    known_values = [known.get_inputs(curve.id) for curve in curves]
    refusals = [reading.refused.get(curve.id) for curve in curves]
    hashes = np.frombuffer(b"".join(map(hash_object, curves, known_values, refusals, strict=True)), "<i8")
    reused_rows, reused_indices = previous.take(hashes) if previous else (None, np.zeros(0, np.intp))
    changed = np.setdiff1d(np.arange(len(curves)), reused_indices)
    monitor.advance(len(curves) - len(changed))
    rows, row_curves = measure_curves(job, replace(reading, curves=[curves[i] for i in changed]), monitor)
    curve_indices = np.append(changed[row_curves], reused_indices)
    order = curve_indices.argsort(kind="stable")
    is_reused, curve_indices = order >= len(rows), curve_indices[order]
    if reused_rows:
        rows = pa.concat_batches([rows, *reused_rows.to_batches()]).take(order)
    for name, column in job.carried_as.items():
        values = [curves[index].meta.get(name) for index in curve_indices.tolist()]
        rows = rows.append_column(column, _build_carried_column(values))
    rows = rows.append_column(HASH_COLUMN, pa.array(hashes[curve_indices]))
    rows = rows.append_column(REUSED_COLUMN, pa.array(is_reused))
    return Chunk(rows, reading.statistics, sum(map(bool, known_values)))


def _build_carried_column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except OverflowError, pa.ArrowInvalid, pa.ArrowTypeError:
        return pa.array([None if value is None else str(value) for value in values], pa.string())
