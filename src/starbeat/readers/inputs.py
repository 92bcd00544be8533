"""The entry points of reading: any supported input as partitions, as light curves, or as a report."""

import hashlib
import json
import os
import pickle
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from starbeat.disk import wrap_read_errors
from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.lightcurve.bands import match_band
from starbeat.options import split_options
from starbeat.readers.containers.memory import from_memory, is_table
from starbeat.readers.containers.table import Block
from starbeat.readers.dialects.guess import HEADERLESS_NOTES
from starbeat.readers.objects.assemble import ReadResult
from starbeat.readers.objects.origin import Origin, escape_surrogates
from starbeat.readers.objects.sources import read_source
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.options import NO_COLUMN, ReadOptions
from starbeat.readers.planning.files import find_files
from starbeat.readers.planning.inplace import clear_parquet_cache, plan_in_place
from starbeat.readers.planning.partitions import (
    CurvesPartition,
    Partition,
    PartitionPlan,
    SizePolicy,
    split_by_points,
)
from starbeat.readers.planning.staging import load_plan, sort_by_object

PARTITION_POINTS = 2**19


class Input:
    """Files, directories, globs, tables or light curves: one, or a list of them."""

    def __init__(self, source: Any, options: ReadOptions) -> None:
        items = _as_list(source)
        paths = [item for item in items if isinstance(item, str | os.PathLike)]
        self.options, self.ignored_files = options, list[Path]()
        self.name = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "") or "the table"
        are_curves = all(isinstance(item, LightCurve | LightCurves) for item in items)
        self.curves = _to_batch(items) if are_curves else None
        self.files = find_files(paths, self.ignored_files)
        self.paths = [origin.path for origin in self.files]
        self.tables: dict[Origin, Block] = {}
        tables = [item for item in items if not (are_curves or isinstance(item, str | os.PathLike))]
        for index, table in enumerate(tables):
            if not is_table(table):
                raise InputError(
                    f"source is a {type(table).__name__}, not a path or a table; give arrays to LightCurve"
                )
            origin = Origin("the table" if len(tables) == 1 else f"table {index}", str(index))
            with wrap_read_errors(origin.path):
                self.tables[origin] = from_memory(table)

    @cached_property
    def _file_versions(self) -> dict[str, tuple[int, int]]:
        return {path: _get_file_version(path) for path in self.paths}

    def find_changed_file(self) -> str | None:
        """Return a file of light curves that changed since the fingerprint. A growing log does not count."""
        for origin in self.files:
            if (version := _get_file_version(origin.path)) != (before := self._file_versions[origin.path]):
                next(read_source(origin, None, self.options, statistics := ReadStatistics()), None)
                if statistics.layouts or version[0] < before[0]:
                    return origin.path
        return None

    def compute_fingerprint(self) -> str:
        """Return a hash of each file's name, size and modification time, and of each table's contents."""
        digest = hashlib.blake2b(digest_size=16)
        if (batch := self.curves) is not None:
            for array in (batch.offsets, batch.time, batch.value, batch.error, batch.band, batch.segment):
                digest.update(array.data)
            digest.update(repr((batch.ids, batch.band_names, batch.kind, batch.unit, batch.meta)).encode())
        for path, version in self._file_versions.items():
            digest.update(repr((path, *version)).encode())
        for table in self.tables.values():
            digest.update(pickle.dumps((table.columns, table.units)))
        return digest.hexdigest()

    def plan(self, get_size: SizePolicy, scratch: Path | None = None) -> PartitionPlan:
        """Divide the input into partitions. Any sorting uses the directory `scratch`, or else memory."""
        if (batch := self.curves) is not None:
            ranges = split_by_points(batch.lengths + 1, get_size(len(batch.time)))
            batches = (batch[start:stop] for start, stop in ranges)
            parts: list[Partition] = [CurvesPartition(curves, len(curves)) for curves in batches]
            return PartitionPlan(
                parts, ReadStatistics(layouts=Counter([json.dumps({"format": "light curves in memory"})]))
            )
        plan = load_plan(scratch) or (
            None if self.tables else plan_in_place(self.files, self.options, get_size)
        )
        plan = plan or sort_by_object(
            self._iter_matched_rows(statistics := ReadStatistics()), statistics, get_size, scratch
        )
        note = "not a data file by its name; name it as an input to read it"
        notes = [escape_surrogates(f"{path}: {note}") for path in self.ignored_files]
        plan.statistics.add(ReadStatistics(n_skipped=len(notes), skipped=notes))
        return plan

    def iter_results(self, statistics: ReadStatistics, *, on_disk: bool) -> Iterator[ReadResult]:
        """Read each partition in turn, and add its counts to `statistics`. `on_disk` says where to sort."""
        with tempfile.TemporaryDirectory(prefix="starbeat-") if on_disk else nullcontext() as scratch:
            try:
                plan = self.plan(lambda _: PARTITION_POINTS, Path(scratch) if scratch else None)
                statistics.add(plan.statistics)
                for part in plan.parts:
                    statistics.add((result := part.read()).statistics)
                    yield result
            finally:
                clear_parquet_cache()
        statistics.require_light_curves(self.name)

    def _iter_rows(self, statistics: ReadStatistics) -> Iterator[pa.Table]:
        for origin in (*self.files, *self.tables):
            yield from read_source(origin, self.tables.get(origin), self.options, statistics)

    def _iter_matched_rows(self, statistics: ReadStatistics) -> Iterator[pa.Table]:
        if not self.options.match_radius:
            return self._iter_rows(statistics)
        from starbeat.readers.objects.matching import match_by_position, replace_ids

        new_ids = match_by_position(self._iter_rows(ReadStatistics()), self.options.match_radius)
        as_segments = self.options.segment_column != NO_COLUMN
        return (replace_ids(rows, new_ids, as_segments=as_segments) for rows in self._iter_rows(statistics))


def _get_file_version(path: str) -> tuple[int, int]:
    with suppress(FileNotFoundError):
        return (status := Path(path).stat()).st_size, status.st_mtime_ns
    return 0, 0


def _as_list(source: Any) -> list[Any]:
    is_single = isinstance(source, str | os.PathLike | LightCurve | LightCurves) or is_table(source)
    with suppress(TypeError):
        if not is_single and not (source := list(source)):
            raise InputError("there is no input: the list of sources is empty")
    return source if isinstance(source, list) else [source]


def _to_batch(items: list[LightCurve | LightCurves]) -> LightCurves:
    curves = (curve for item in items for curve in (item if isinstance(item, LightCurves) else [item]))
    is_batch = len(items) == 1 and isinstance(items[0], LightCurves)
    batch: Any = items[0] if is_batch else LightCurves.from_curves(curves)
    ids = [id or str(index) for index, id in enumerate(batch.ids)]
    if len(set(ids)) < len(ids):
        raise InputError(f"several light curves have the id {Counter(ids).most_common(1)[0][0]!r}")
    return replace(batch, ids=ids)


def read(source: Any, *, band: str | None = None, **options: Any) -> LightCurve | LightCurves:
    """Read light curves into memory.

    Parameters
    ----------
    source
        A file, directory or glob; an Astropy, Lightkurve, pandas, Polars or Arrow table; or a list of them.
    band
        Keep this band only.
    **options
        The command line's reading options, such as ``time_column="hjd"`` or ``match_radius=1.5``.

    Returns
    -------
    LightCurve or LightCurves
        One curve if the input holds one object, and otherwise a batch. Times keep the input's origin (see
        ``time_origin``), unless inputs with different ones were joined into Julian dates.

    Raises
    ------
    InputError
        If nothing can be read. One bad file or object among many gives a warning.
    """
    curves = read_curves(source, *split_options(options, ReadOptions))
    if len(curves) == 1:
        curves[0].require_size_within_limit()
    result = curves[0] if len(curves) == 1 else LightCurves.from_curves(curves)
    return result.select_band(resolve_band(band, curves)) if band else result


def read_curves(source: Any, options: ReadOptions) -> list[LightCurve]:
    """Return at least one curve. A bad file or object among many gives a warning."""
    results = Input(source, options).iter_results(statistics := ReadStatistics(), on_disk=False)
    curves = [curve for result in results for curve in result.curves if curve.id not in result.refused]
    problems = [*statistics.refused, *statistics.unreadable]
    if not curves:
        raise InputError(problems[0])
    notes = (note for layout in statistics.report()["layouts"] for note in layout.get("assumed", ()))
    for problem in [*problems, *dict.fromkeys(note for note in notes if note != HEADERLESS_NOTES["mag"])]:
        warnings.warn(problem, stacklevel=3)
    return curves


def resolve_band(band: str, curves: list[LightCurve]) -> str:
    """Return the name that `band` has in `curves`."""
    names = {name for curve in curves for name in curve.band_names}
    if not (name := match_band(band, names)):
        raise make_missing_band_error(band, names)
    return name


def read_single_curve(source: Any, id: str | None, options: ReadOptions) -> LightCurve:
    """Return the object with `id`, or the only object. A large survey need not fit in memory."""
    survey, match, first_ids = Input(source, options), None, list[str]()
    for result in survey.iter_results(ReadStatistics(), on_disk=True):
        first_ids = (first_ids + [curve.id for curve in result.curves[:4]])[:4]
        match = next((curve for curve in result.curves if id in (None, curve.id)), match)
        if match is not None and match.id in result.refused and (id is not None or len(first_ids) == 1):
            raise result.refused[match.id]
        if match is not None and (id is not None or len(first_ids) > 1):
            break
    if match is None or (id is None and len(first_ids) > 1):
        problem = "holds several objects" if id is None else f"has no object {id!r}"
        raise InputError(f"{survey.name} {problem}; give --id, such as {', '.join(map(repr, first_ids))}")
    if not len(match):
        raise InputError(f"{match.id} has no usable points; starbeat inspect says why")
    match.require_size_within_limit()
    return match


def make_missing_band_error(band: str, names: Iterable[str]) -> InputError:
    return InputError(f"no object has the band {band!r}; the bands are {', '.join(sorted(names)) or 'none'}")


def inspect(source: Any, **options: Any) -> dict[str, Any]:
    """Return how `source` is read: its format, columns, time system, objects, bands and dropped rows."""
    for _ in Input(source, *split_options(options, ReadOptions)).iter_results(
        statistics := ReadStatistics(), on_disk=True
    ):
        pass
    return statistics.report()
