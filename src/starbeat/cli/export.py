from pathlib import Path
from typing import Annotated

import typer


def export(
    catalog: Annotated[Path, typer.Argument(help="A run's directory, or its catalog.parquet.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A file ending in .csv, .ecsv, .fits or .vot.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
) -> None:
    """Write a catalogue as CSV, ECSV, FITS or VOTable, for TOPCAT or a spreadsheet."""
    from starbeat.catalog.export import export as write

    write(catalog, out, overwrite=overwrite)
    print(f"Wrote {out}.")
