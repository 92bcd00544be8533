"""The runner: partition the input, measure the parts that have no chunk yet, and merge the chunks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from starbeat.catalog.ownership import CURVES, REPORT, UPDATE_INDEX
from starbeat.catalog.storage import FILE_NAME, read_metadata
from starbeat.errors import InputError
from starbeat.options import split_list
from starbeat.readers.inputs import Input, make_missing_band_error
from starbeat.readers.options import ReadOptions
from starbeat.readers.planning.inplace import clear_parquet_cache
from starbeat.settings import Execution, Settings
from starbeat.stages.stage import Stage
from starbeat.stages.user_stage import UserStage
from starbeat.survey.chunks import Chunk, measure_part
from starbeat.survey.curve_sample import CachedPart, read_curves, write_curves
from starbeat.survey.executors import count_available_cores, start_workers
from starbeat.survey.fingerprint import compute_code_digest, serialize_options
from starbeat.survey.job import Job
from starbeat.survey.merge_chunks import ChunkSource, Totals, sum_chunks, write_tables
from starbeat.survey.output_directory import OutputDirectory
from starbeat.survey.stage_digest import compute_stage_digest
from starbeat.survey.update import extract_previous_rows
from starbeat.version import __version__

CHUNKS_PER_WORKER = 16
CHUNKS_FOR_ONE_WORKER = 4
MIN_CHUNK_POINTS, MAX_CHUNK_POINTS = 1_000, 100_000


class Progress:
    """Receives a run's progress. `advance` is called from other threads."""

    def start(self, n_objects: int, n_done_before: int) -> None:
        pass

    def advance(self, n_objects: int) -> None:
        pass


@dataclass(frozen=True)
class Outcome:
    catalog: Path
    metadata: dict[str, Any]
    was_finished: bool
    remarks: list[str]


def run_stages(
    source: Any,
    out: str | os.PathLike[str],
    stages: Sequence[Stage],
    *,
    command: str = "run",
    settings: Settings | None = None,
    reading: ReadOptions | None = None,
    execution: Execution | None = None,
    progress: Progress | None = None,
    with_curves: bool = True,
) -> Outcome:
    """Write ``out/catalog.parquet``, resuming if the same call was interrupted."""
    settings, reading, execution = settings or Settings(), reading or ReadOptions(), execution or Execution()
    out = Path(out).absolute()
    job = Job(tuple(stages), settings, tuple(split_list(reading.carry)), compute_code_digest())
    job.check(command)
    survey = source if isinstance(source, Input) else Input(source, reading)
    identity = {
        "command": command,
        "stages": [stage.name for stage in stages],
        "stage_digests": _compute_stage_digests(job),
        "settings": serialize_options(settings),
        "reading": serialize_options(reading),
        "input": survey.compute_fingerprint(),
        "code": job.code,
    }
    names = [FILE_NAME, UPDATE_INDEX, *(table.file_name for table in job.tables), *[CURVES] * with_curves]
    directory = OutputDirectory(out, identity, names, [*survey.paths, *vars(settings).values()])
    with directory.lock():
        directory.require_replaceable(
            [REPORT] * (with_curves and execution.report), overwrite=execution.overwrite
        )
        was_finished = directory.is_finished(execution)
        if not was_finished:
            try:
                _measure_and_publish(directory, survey, job, execution, progress or Progress(), with_curves)
            finally:
                clear_parquet_cache()
        directory.discard_work()
        remarks = [remark for stage in stages if stage.finish and (remark := stage.finish(out))]
        return Outcome(directory.catalog, read_metadata(directory.catalog), was_finished, remarks)


def _compute_stage_digests(job: Job) -> dict[str, str]:
    return {stage.name: compute_stage_digest(stage) for stage in job.stages if isinstance(stage, UserStage)}


def _choose_chunk_points(n_points: int, worker_count: int) -> int:
    """Small chunks balance the load between workers; large ones cost less for each object."""
    chunk_count = CHUNKS_FOR_ONE_WORKER if worker_count == 1 else CHUNKS_PER_WORKER * worker_count
    return min(max(n_points // chunk_count, MIN_CHUNK_POINTS), MAX_CHUNK_POINTS)


def _measure_and_publish(
    directory: OutputDirectory,
    survey: Input,
    job: Job,
    execution: Execution,
    progress: Progress,
    with_curves: bool,
) -> None:
    previous_metadata = directory.get_updatable_metadata() if execution.update else None
    previous_rows = previous_curves = None
    fits_in_memory = False
    has_user_stages = bool(directory.identity["stage_digests"])
    with start_workers(execution, progress.advance, has_user_stages=has_user_stages) as workers:

        def get_chunk_points(n_points: int) -> int:
            nonlocal fits_in_memory
            fits_in_memory = n_points <= CachedPart.MAX_INPUT_POINTS
            count = (
                max(workers.count_workers(), 2)
                if execution.scheduler
                else execution.workers or count_available_cores()
            )
            return directory.get_chunk_points(execution.chunk_points or _choose_chunk_points(n_points, count))

        plan = survey.plan(get_chunk_points, directory.work_directory / "sorted")
        if with_curves and fits_in_memory and not (execution.scheduler or execution.processes):
            plan.parts[:] = map(CachedPart, plan.parts)
        if previous_metadata:
            previous_rows = extract_previous_rows(job, directory.path, directory.work_directory / "previous")
            with suppress(InputError):
                previous_curves = read_curves(directory.path / CURVES, previous_metadata)
        finished = set(filter(directory.is_chunk_readable, directory.list_chunks()))
        pending = {number: part for number, part in enumerate(plan.parts) if number not in finished}
        n_objects = sum(part.n_objects for part in plan.parts)
        progress.start(n_objects, n_objects - sum(part.n_objects for part in pending.values()))
        for number, chunk in workers.measure(partial(measure_part, job, previous_rows), pending):
            directory.save_chunk(number, chunk)

    def iter_chunks() -> Iterator[Chunk]:
        return map(directory.load_chunk, range(len(plan.parts)))

    totals = sum_chunks(job, iter_chunks, plan.statistics)
    try:
        _validate_run(survey, job, iter_chunks, totals)
    except InputError:
        directory.discard_work()
        raise
    metadata = {"starbeat_version": __version__, "source": survey.name, **directory.identity}
    metadata["final_stage_digests"] = _compute_stage_digests(job)
    metadata["first_input"] = directory.get_first_input(is_update=execution.update)
    results = directory.create_results_directory()
    write_tables(results, job, iter_chunks, totals, metadata)
    if with_curves:
        write_curves(
            results / CURVES,
            results / FILE_NAME,
            plan.parts,
            totals.is_reused,
            previous_curves,
            metadata["input"],
        )
    directory.publish(results, is_update=execution.update)


def _validate_run(survey: Input, job: Job, chunks: ChunkSource, totals: Totals) -> None:
    """Raise `InputError` for a fault of the whole input, which shows only once every part has been read."""
    if changed := survey.find_changed_file():
        raise InputError(f"{changed} changed while it was being read; run again once it has stopped changing")
    totals.statistics.require_light_curves(survey.name)
    if totals.statuses["no_such_band"] == totals.statistics.n_objects_usable > 0:
        raise make_missing_band_error(str(job.settings.band), totals.statistics.bands)
    if totals.statuses["no_model"] == totals.statistics.n_objects_usable > 0:
        rows = (row for chunk in chunks() for row in chunk.rows.to_pylist())
        raise InputError(next(row["message"] for row in rows if row["status"] == "no_model"))
