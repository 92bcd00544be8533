import sys
from pathlib import Path
from typing import Annotated

import typer


def similar(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The directory of a run with --embeddings.")],
    id: Annotated[str, typer.Argument(metavar="ID", help="The object to compare with.")],
    count: Annotated[int, typer.Option(help="How many objects to list.")] = 10,
) -> None:
    """List the objects whose light curves are most like one, as CSV, nearest first."""
    import csv

    from starbeat.startup import import_arrow_without_pandas

    import_arrow_without_pandas()
    from starbeat.catalog.spreadsheet import escape_formulas
    from starbeat.survey.similarity import find_similar

    table = find_similar(out, id, count)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(table.column_names)
    writer.writerows(zip(*(escape_formulas(column).to_pylist() for column in table.columns), strict=True))
