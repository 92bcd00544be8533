import logging
import sys
from typing import Any

from starbeat.cli.messages import describe_problems
from starbeat.cli.options import Inputs, Out
from starbeat.cli.survey import print_compilation_notice
from starbeat.readers.options import ReadOptions
from starbeat.settings import Execution, InjectionOptions, Settings
from starbeat.startup import import_arrow_without_pandas


def _describe_class(total: dict[str, Any], confusion: list[dict[str, Any]]) -> str:
    name = total["injected_class"]
    rows = [row for row in confusion if (row["injected_class"], row["quantity"]) == (name, "all")]
    classes = ", ".join(f"{row['class']} {row['fraction']:.0%}" for row in rows[:4])
    return (
        f"{name}: {total['n_recovered']:,} of {total['n_injected']:,} recovered "
        f"({total['completeness']:.1%} +/- {total['completeness_err']:.1%}). Classified as {classes}."
    )


def completeness(
    *,
    inputs: Inputs,
    out: Out,
    injection: InjectionOptions,
    settings: Settings,
    execution: Execution,
    reading: ReadOptions,
) -> None:
    """Add simulated stars to the input's own curves, and measure how many are recovered."""
    if execution.scheduler:
        logging.disable(logging.ERROR)
    else:
        import_arrow_without_pandas()
    from starbeat.catalog.ownership import COMPLETENESS_FIGURES, COMPLETENESS_TABLES
    from starbeat.cli.progress import show_progress
    from starbeat.numerics.jit import on_first_compilation
    from starbeat.survey.completeness import RUN_DIRECTORY, measure_completeness

    with show_progress() as progress, on_first_compilation(print_compilation_notice):
        result = measure_completeness(inputs, out, injection, settings, reading, execution, progress=progress)
    for line in describe_problems(result.metadata["read"]):
        print(line, file=sys.stderr)
    confusion = result.tables["confusion"].to_pylist()
    for row in result.tables["completeness"].to_pylist():
        if row["quantity"] == "all":
            print(_describe_class(row, confusion))
    print(f"Wrote {', '.join([*COMPLETENESS_TABLES, *COMPLETENESS_FIGURES])} in {out}.")
    if execution.report:
        from starbeat.report.page import write_report

        report = write_report(out / RUN_DIRECTORY, overwrite=execution.overwrite)
        print(f"Open {report} to see the injected curves.")
