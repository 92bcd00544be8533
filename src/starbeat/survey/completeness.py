"""Run the pipeline on injected curves, and write the selection function."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from starbeat.catalog.ownership import COMPLETENESS_FIGURES, COMPLETENESS_TABLES, INJECTIONS, is_result
from starbeat.catalog.storage import add_stamp
from starbeat.disk import require_new_file, write_atomically
from starbeat.errors import InputError
from starbeat.options import split_list
from starbeat.plotting.completeness import draw_selection_function
from starbeat.readers.options import ReadOptions
from starbeat.settings import ALL_BANDS, Execution, InjectionOptions, Settings
from starbeat.simulation.populations import require_class_name
from starbeat.stages import select_stages
from starbeat.survey.injection import TRUTH_COLUMNS, InjectedInput
from starbeat.survey.recovery import score_injections, tabulate_recovery
from starbeat.survey.runner import Progress, run_stages

RUN_DIRECTORY = "injected"
"""The run has a subdirectory, so that it cannot replace a real catalogue in the same output directory."""


@dataclass(frozen=True)
class CompletenessResult:
    tables: dict[str, pa.Table]
    metadata: dict[str, Any]


def _require_replaceable(directory: Path, inputs: list[str], *, overwrite: bool) -> None:
    has_earlier_result = is_result(directory / INJECTIONS)
    for name in COMPLETENESS_TABLES:
        path = directory / name
        require_new_file(path, overwrite=overwrite or is_result(path), inputs=inputs)
    for name in COMPLETENESS_FIGURES:
        require_new_file(directory / name, overwrite=overwrite or has_earlier_result)


def _write_results(directory: Path, result: CompletenessResult) -> None:
    for name, table in result.tables.items():
        with write_atomically(directory / f"{name}.parquet") as temporary:
            pq.write_table(table, temporary)
    figure = draw_selection_function(
        *(result.tables[name].to_pylist() for name in ("completeness", "confusion"))
    )
    for name in COMPLETENESS_FIGURES:
        with write_atomically(directory / name) as temporary:
            figure.savefig(temporary, format=Path(name).suffix[1:], dpi=130)


def measure_completeness(
    source: Any,
    out: str | os.PathLike[str],
    injection: InjectionOptions,
    settings: Settings,
    reading: ReadOptions,
    execution: Execution,
    *,
    progress: Progress | None = None,
    is_temporary: bool = False,
) -> CompletenessResult:
    """Measure the injections in ``out/injected``. Unless ``is_temporary``, write the tables and figures."""
    class_names = list(dict.fromkeys(map(require_class_name, split_list(injection.class_) or [""])))
    if settings.band == ALL_BANDS:
        raise InputError(f"band={ALL_BANDS!r} is not valid for completeness; measure each band on its own")
    directory = Path(out).absolute()
    survey = InjectedInput(source, reading, class_names, injection.count, settings.seed)
    _require_replaceable(directory, survey.paths, overwrite=execution.overwrite)
    outcome = run_stages(
        survey, directory / RUN_DIRECTORY, select_stages("run", "classify"), settings=settings,
        reading=replace(reading, carry=",".join([*split_list(reading.carry), *TRUTH_COLUMNS])),
        execution=execution, progress=progress, with_curves=not is_temporary,
    )  # fmt: skip
    metadata = {
        key: outcome.metadata[key] for key in ("starbeat_version", "source", "input", "settings", "read")
    }
    tables = tabulate_recovery(score_injections(outcome.catalog))
    result = CompletenessResult(
        {name: table.cast(add_stamp(table.schema, metadata)) for name, table in tables.items()}, metadata
    )
    if not is_temporary:
        _write_results(directory, result)
    return result
