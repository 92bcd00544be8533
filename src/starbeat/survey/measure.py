"""Apply stages to the curves of one part. Threads, processes, Dask workers and LSDB all run this module."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import pyarrow as pa

from starbeat.analysis import Analysis
from starbeat.errors import UnusableCurve
from starbeat.fixed_parameters import FixedParameters
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.bands import match_band
from starbeat.readers.objects.assemble import ReadResult
from starbeat.settings import ALL_BANDS
from starbeat.spectra.sampling import UNMEASURABLE_STATUSES
from starbeat.stages.batch import AnalysisBatch
from starbeat.stages.sample_classes import CONSTANT
from starbeat.stages.user_stage import UserStage
from starbeat.survey.job import Job
from starbeat.survey.warning_filter import drop_period_warnings

OK = "ok"
MAX_BATCH_BYTES = 2**26
MAX_BATCH_SIZE = 256
_BYTES_PER_POINT = 400
_SPECTRUM_BYTES_PER_CYCLE = 32
_TYPICAL_MIN_PERIOD = 0.04
_MAX_PERIOD_BLURRED_BY_LIGHT_TIME = 2.0
"""In days. Light crosses the Earth's orbit in 17 minutes, which matters only to shorter periods."""


class Monitor:
    """Receives a worker's progress, and can cancel it. The default does neither."""

    def advance(self, n_objects: int) -> None:
        pass

    def check_cancelled(self) -> None:
        pass


@dataclass(slots=True)
class _Row:
    """The state of one catalogue row. No stage runs on a row that has a ``refusal``."""

    object_index: int
    star: Analysis
    refusal: UnusableCurve | None
    flags: list[str] = field(default_factory=list)
    failures: dict[str, UnusableCurve] = field(default_factory=dict)


def measure_curves(job: Job, reading: ReadResult, monitor: Monitor) -> tuple[pa.RecordBatch, list[int]]:
    """Return the rows of ``reading.curves`` without carried columns, and the index of each row's curve."""
    known = FixedParameters(job.settings)
    rows = [
        _Row(index, *target)
        for index, curve in enumerate(reading.curves)
        for target in _select_bands(curve, job, known.get_values(curve.id), reading.refused.get(curve.id))
    ]
    object_indices = [row.object_index for row in rows]
    columns: dict[str, list[Any]] = {field.name: [] for field in job.row_type}
    n_finished = 0
    for batch in _iter_batches(rows, job.settings.min_period or _TYPICAL_MIN_PERIOD):
        values = _measure_batch(job, batch, monitor.check_cancelled)
        nulls = [None] * len(batch)
        for name, column in columns.items():
            column += values.get(name, nulls)
        monitor.advance(batch[-1].object_index + 1 - n_finished)
        n_finished = batch[-1].object_index + 1
    arrays = [pa.array(columns[field.name], field.type, from_pandas=True) for field in job.row_type]
    table = pa.record_batch(arrays, pa.schema(job.row_type))
    warnings = drop_period_warnings(table, "class")
    return table.set_column(table.schema.get_field_index("warnings"), "warnings", warnings), object_indices


def _select_bands(
    curve: LightCurve, job: Job, known: dict[str, float], refusal: UnusableCurve | None
) -> Iterator[tuple[Analysis, UnusableCurve | None]]:
    """Yield the analysis and any refusal of each row of ``curve``: one row, or one for each band."""
    bands: Sequence[str | None] = [None]
    settings, choose_band = job.settings, job.stages[0].choose_band if job.stages else None
    if refusal is None and not len(curve):
        refusal = UnusableCurve("no_data", "it has no usable points")
    elif refusal is None and choose_band:
        try:
            chosen_band = choose_band(curve, settings)
            bands = curve.band_names if chosen_band == ALL_BANDS else [chosen_band]
        except UnusableCurve as error:
            refusal = error.copy()
    elif refusal is None and settings.band == ALL_BANDS:
        bands = curve.band_names
    elif refusal is None and settings.band:
        bands = [match_band(settings.band, curve.band_names) or settings.band]
    for band in bands:
        try:
            selected = curve if choose_band or not band else curve.select_band(band)
            star = Analysis(selected, settings, known, band=band)
            star.given_single.require_size_within_limit()
        except UnusableCurve as error:
            is_absent = error.status == "no_such_band"
            yield Analysis(curve.take([]), settings, known) if is_absent else star, error.copy()
        else:
            yield star, refusal


def _iter_batches(rows: list[_Row], min_period: float) -> Iterator[list[_Row]]:
    """Empty ``rows`` into batches, so that each batch's spectra and fits are freed once it is measured."""
    rows.reverse()
    while rows:
        batch: list[_Row] = []
        byte_count = 0.0
        while rows and len(batch) < MAX_BATCH_SIZE and byte_count < MAX_BATCH_BYTES:
            batch.append(rows.pop())
            curve = batch[-1].star.given
            byte_count += _BYTES_PER_POINT * len(curve) + _SPECTRUM_BYTES_PER_CYCLE * curve.span / min_period
        yield batch


def _measure_batch(
    job: Job, rows: list[_Row], check_cancelled: Callable[[], None]
) -> dict[str, Sequence[Any]]:
    columns: dict[str, Sequence[Any]] = {}
    is_screened = [not row.refusal and row.star.is_screened for row in rows]
    indices = [index for index, row in enumerate(rows) if not (row.refusal or is_screened[index])]
    batch = AnalysisBatch([rows[index].star for index in indices], job.settings, check_cancelled)
    for stage in job.stages if indices else ():
        for name in stage.batched_results:
            batch.compute(name)
        output = stage.measure(batch)
        for index, failure in output.failures.items():
            rows[indices[index]].failures[stage.name] = failure
        for index, flags in zip(indices, output.columns.get("flags", ()), strict=False):
            rows[index].flags += flags or ()
        columns |= {
            name: _expand_column(values, indices, len(rows)) for name, values in output.columns.items()
        }
    for row in compress(rows, is_screened):
        row.flags.append("screened")
    for name in ("class", "family") if any(is_screened) else ():
        labels = zip(is_screened, columns.get(name, [None] * len(rows)), strict=True)
        columns[name] = [CONSTANT if is_constant else label for is_constant, label in labels]
    return columns | _build_object_columns(job, rows, columns)


def _expand_column(values: Sequence[Any], indices: list[int], row_count: int) -> Sequence[Any]:
    """Return a column of ``row_count`` entries, with ``values`` at ``indices`` and None elsewhere."""
    if len(indices) == row_count:
        return values
    return list(map(dict(zip(indices, values, strict=True)).get, range(row_count)))


def _resolve_failures(job: Job, row: _Row) -> tuple[str, str | None]:
    """Return the status and the message of ``row``, and add a flag for each stage that failed."""
    if not row.refusal and not row.failures:
        return OK, None
    # The first stage is the purpose of the command, so its failure is the row's.
    refusal = row.refusal or row.failures.get(job.stages[0].name)
    messages = [refusal.message] if refusal else []
    for stage in job.stages:
        failure = row.failures.get(stage.name)
        if failure and not (refusal and refusal.message == failure.message):
            is_sparse = failure.status in UNMEASURABLE_STATUSES and not isinstance(stage, UserStage)
            if not (is_sparse and refusal):
                row.flags.append("band_too_sparse" if is_sparse else f"{stage.name}_failed")
                messages.append(f"{stage.name}: {failure.message}")
    return refusal.status if refusal else OK, "; ".join(messages)


def _build_object_columns(
    job: Job, rows: list[_Row], results: dict[str, Sequence[Any]]
) -> dict[str, Sequence[Any]]:
    """Return the columns of `OBJECT_COLUMNS`. ``results`` holds the stages' columns."""
    statuses, messages = zip(*(_resolve_failures(job, row) for row in rows), strict=True)
    curves, singles = [row.star.given for row in rows], [row.star.given_single for row in rows]
    flags = [dict.fromkeys([*single.flags, *row.flags]) for single, row in zip(singles, rows, strict=True)]
    periods = results.get("period") or results.get("qpo_period") or [None] * len(rows)
    for names, period in zip(flags, periods, strict=True):
        if not (period and period < _MAX_PERIOD_BLURRED_BY_LIGHT_TIME):
            names.pop("uncorrected_times", None)
    return {
        "id": [curve.id for curve in curves],
        "status": statuses,
        "message": messages,
        "flags": [",".join(names) for names in flags],
        "warnings": [",".join([name for name in names if job.get_flag(name).is_warning]) for names in flags],
        "band": [single.band_names[0] if single.band_names else None for single in singles],
        "n_points": [len(single.time) for single in singles],
        "n_dropped": [sum(curve.dropped.values()) for curve in curves],
        "dropped": [
            ",".join([f"{reason}={count}" for reason, count in sorted(curve.dropped.items())])
            for curve in curves
        ],
        "unit": [single.unit_name if single.band_names else None for single in singles],
        "ra": [curve.meta.get("ra") for curve in curves],
        "dec": [curve.meta.get("dec") for curve in curves],
    }
