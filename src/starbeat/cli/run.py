from typing import Annotated

import typer

from starbeat.cli.options import OptionalInputs, Out
from starbeat.cli.survey import run_and_report
from starbeat.errors import InputError
from starbeat.readers.options import ReadOptions
from starbeat.settings import Execution, Settings


def run(
    *,
    inputs: OptionalInputs = None,
    out: Out,
    example: Annotated[
        bool, typer.Option("--example", help="Use a seeded, simulated survey as input.")
    ] = False,
    only: Annotated[
        str | None, typer.Option(metavar="STAGE,...", help="Run these stages, and what they need.")
    ] = None,
    settings: Settings,
    execution: Execution,
    reading: ReadOptions,
) -> None:
    """Measure every object, and write OUT/catalog.parquet and OUT/report.html."""
    if bool(inputs) == example:
        raise InputError("give either input files or --example")

    def simulate_example() -> object:
        from starbeat.survey.example import simulate_example_survey

        return simulate_example_survey(settings.seed)

    run_and_report("run", inputs or simulate_example, out, only, settings, reading, execution)
