from pathlib import Path
from typing import Annotated

import typer

from starbeat.startup import import_arrow_without_pandas


def report(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A finished run's directory.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a report.html of your own.")
    ] = False,
) -> None:
    """Write OUT/report.html again. The input is not needed."""
    import_arrow_without_pandas()
    from starbeat.report.page import write_report

    print(f"Wrote {write_report(out, overwrite=overwrite)}.")
