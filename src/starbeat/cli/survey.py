"""The progress bar and the summary that all survey commands share."""

import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starbeat.cli.messages import describe_problems, describe_reading, describe_results, format_count
from starbeat.readers.options import ReadOptions
from starbeat.settings import Execution, Settings
from starbeat.startup import import_arrow_without_pandas


def print_compilation_notice() -> None:
    print(
        "Compiling the numerical kernels for this machine. This happens once, and takes a while.",
        file=sys.stderr,
    )


def run_and_report(
    command: str,
    source: list[str] | Callable[[], Any],
    out: Path,
    only: str | None,
    settings: Settings,
    reading: ReadOptions,
    execution: Execution,
) -> None:
    """Run the command's stages with a progress bar, and print a summary. ``source`` may be a factory."""
    started = time.perf_counter()
    if execution.scheduler:
        # Dask logs a traceback for each lost connection; the runner says what happened in a line.
        logging.disable(logging.ERROR)
    else:
        import_arrow_without_pandas()
    from starbeat.cli.progress import show_progress
    from starbeat.numerics.jit import on_first_compilation
    from starbeat.stages import select_stages
    from starbeat.survey.runner import run_stages

    stages = select_stages(command, only)
    with show_progress() as progress, on_first_compilation(print_compilation_notice):
        outcome = run_stages(
            source() if callable(source) else source,
            out,
            stages,
            command=command,
            settings=settings,
            reading=reading,
            execution=execution,
            progress=progress,
        )
    for line in describe_problems(outcome.metadata["read"]):
        print(line, file=sys.stderr)
    print(describe_reading(outcome.metadata["read"]))
    if not reading.match_radius:
        for name in {
            layout["dialect"] for layout in outcome.metadata["read"]["layouts"] if layout.get("splits_stars")
        }:
            print(f"{name} gives a star a new id in each field and filter; --match-radius 1.5 joins them.")
    print(describe_results(outcome.metadata))
    if outcome.was_finished:
        print(f"{out / outcome.catalog.name} already holds this run; --overwrite repeats it.")
    else:
        print(f"Wrote {out / outcome.catalog.name} in {time.perf_counter() - started:.1f} s.")
    for name, count in outcome.metadata["tables"].items():
        print(f"{out / name} has {format_count(count, 'row')}.")
    for remark in outcome.remarks:
        print(remark)
    if execution.report:
        from starbeat.report.page import write_report

        print(f"Open {write_report(out, overwrite=execution.overwrite)} to see the results.")
