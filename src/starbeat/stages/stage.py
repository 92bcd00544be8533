"""The contract between the runner and the science. A command is a list of stages."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from starbeat.analysis import Analysis
from starbeat.catalog import Column, SideTable
from starbeat.errors import InputError, UnusableCurve, is_machine_fault
from starbeat.flags import Flag
from starbeat.lightcurve import LightCurve
from starbeat.settings import Settings
from starbeat.stages.batch import AnalysisBatch

Values = Mapping[str, Any]


@dataclass(frozen=True)
class StageOutput:
    """A stage's results for a batch.

    Attributes
    ----------
    columns
        A list for each column, with an entry for each object. A missing column, None and NaN become nulls.
        The entries of ``"flags"`` are lists of flag names, and those of a side table are lists of dicts.
    failures
        The reason why an object has no values, by its index in the batch.
    """

    columns: Mapping[str, Sequence[Any]]
    failures: Mapping[int, UnusableCurve] = field(default_factory=dict)


def to_failure(error: Exception, *, is_user_code: bool = False) -> UnusableCurve:
    """Convert ``error`` to one object's failure. A machine fault is raised, since a retry may succeed."""
    if is_machine_fault(error) or (isinstance(error, OSError) and not is_user_code):
        raise error
    if isinstance(error, UnusableCurve):
        return error.copy()
    return UnusableCurve("error", f"{type(error).__name__}: {error}")


def tabulate_objects(
    batch: AnalysisBatch, measure_object: Callable[[Analysis], Values], *, is_user_code: bool = False
) -> StageOutput:
    """Call ``measure_object`` on each object, and transpose the resulting rows into columns."""
    rows: list[Values] = []
    failures = {}
    for index, star in enumerate(batch):
        try:
            rows.append(measure_object(star))
        except Exception as error:
            failures[index] = to_failure(error, is_user_code=is_user_code)
            rows.append({})
    return StageOutput({name: [row.get(name) for row in rows] for name in set().union(*rows)}, failures)


def per_object(measure_object: Callable[[Analysis], Values]) -> Callable[[AnalysisBatch], StageOutput]:
    """Make a function of one object, which returns a dict of its values, into a `Stage.measure`."""

    @wraps(measure_object)
    def measure(batch: AnalysisBatch) -> StageOutput:
        return tabulate_objects(batch, measure_object)

    return measure


@dataclass(frozen=True)
class WholeSampleResult:
    """The result of a whole-sample step.

    Attributes
    ----------
    columns
        Whole columns that replace the catalogue's.
    summary
        JSON-ready figures for the catalogue's metadata and the printed summary.
    compute_columns
        Returns further columns for any batch of rows, so that no whole column is held in memory.
    """

    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    summary: Mapping[str, Any] = field(default_factory=dict)
    compute_columns: Callable[[pa.RecordBatch], Mapping[str, Any]] = lambda rows: {}


class CatalogColumns(Mapping[str, NDArray[Any]]):
    """The columns ``names`` of all rows as arrays, with NaN or None for nulls, loaded on first use.

    A step that must run in bounded memory calls ``iter_batches`` instead, which yields every column. It may
    keep temporary files in ``scratch_directory``.
    """

    def __init__(
        self,
        names: Sequence[str],
        iter_batches: Callable[[], Iterator[pa.RecordBatch]],
        scratch_directory: Path | None = None,
    ) -> None:
        self._names, self.iter_batches, self.scratch_directory = names, iter_batches, scratch_directory

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in self._names}
        for rows in self.iter_batches():
            for name, arrays in pieces.items():
                # A view would keep the whole chunk in memory.
                arrays.append(np.array(rows[name].to_numpy(zero_copy_only=False)))
        return {name: np.concatenate(arrays) for name, arrays in pieces.items()}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


@dataclass(frozen=True)
class WholeSampleStep:
    """A final step over every row. ``conclude`` gets the columns named in ``reads``."""

    reads: tuple[str, ...]
    conclude: Callable[[CatalogColumns, Settings], WholeSampleResult]


@dataclass(frozen=True)
class Stage:
    """Some columns of the catalogue, and how they are read off an `Analysis`.

    Attributes
    ----------
    columns
        The columns that it fills, or a function that gives them for the run's settings.
    measure
        Returns the columns of a batch; see `per_object`. Where an object fails, this stage's columns are
        null and the row's ``message`` gives the reason.
    batched_results
        Names of results of `Analysis` that ``measure`` reads, which are computed for the whole batch first.
    needs
        Names of stages whose columns ``--only`` brings along.
    tables
        Further tables, with any number of rows an object, or a function that gives them.
    flags
        Flags of its own, beyond those in `starbeat.flags`.
    whole_sample
        A step after the last chunk.
    choose_band
        Names the band of `Analysis.single` in place of the usual rule; `Analysis.curve` then keeps every
        band. If it refuses every object with the status ``no_model``, the run stops with its message.
    check
        Raises `InputError` for unusable settings, before any curve is read.
    finish
        Given a finished run's directory, writes any further file there, and returns a sentence on it.
    """

    name: str
    columns: Sequence[Column] | Callable[[Settings], Sequence[Column]]
    measure: Callable[[AnalysisBatch], StageOutput]
    needs: tuple[str, ...] = ()
    batched_results: tuple[str, ...] = ()
    tables: Sequence[SideTable] | Callable[[Settings], Sequence[SideTable]] = ()
    flags: tuple[Flag, ...] = ()
    whole_sample: WholeSampleStep | None = None
    choose_band: Callable[[LightCurve, Settings], str] | None = None
    check: Callable[[Settings], object] | None = None
    finish: Callable[[Path], str | None] | None = None

    def get_columns(self, settings: Settings) -> Sequence[Column]:
        return self.columns(settings) if callable(self.columns) else self.columns

    def get_tables(self, settings: Settings) -> Sequence[SideTable]:
        return self.tables(settings) if callable(self.tables) else self.tables


def filter_stages(stages: Sequence[Stage], only: str | Iterable[str] | None) -> tuple[Stage, ...]:
    """Return the stages named in ``only`` and their dependencies, in the order of ``stages``."""
    if only is None:
        return tuple(stages)
    by_name = {stage.name: stage for stage in stages}
    selected_names = [name.strip() for name in (only.split(",") if isinstance(only, str) else only)]
    for name in selected_names:
        if name not in by_name:
            raise InputError(f"there is no stage {name!r}; choose from {', '.join(by_name)}")
        selected_names.extend(
            dependency for dependency in by_name[name].needs if dependency not in selected_names
        )
    return tuple(stage for stage in stages if stage.name in selected_names)
