import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from starbeat.cli.messages import describe_format, describe_problems, format_count, format_counts
from starbeat.cli.options import Inputs
from starbeat.readers.options import ReadOptions
from starbeat.startup import import_arrow_without_pandas


def inspect(
    *,
    inputs: Inputs,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    reading: ReadOptions,
) -> None:
    """Show how the input is read: format, columns, times, bands and dropped rows."""
    import_arrow_without_pandas()
    from starbeat.readers import inputs as readers

    report = readers.inspect(inputs, **asdict(reading))
    if as_json:
        print(json.dumps(report, indent=2))
        return
    for name, text in _iter_facts(report):
        print(f"{name:<12} {text}")
    for line in describe_problems(report):
        print(line)


def _iter_facts(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for layout in report["layouts"]:
        yield "Format", f"{describe_format(layout)} ({format_count(layout['n_files'], 'file')})"
        yield from ((f"  {role}", ", ".join(columns)) for role, columns in layout["columns"].items())
        yield "  times in", layout["time_system"]
    yield "Objects", f"{report['n_objects']:,}, of which {report['n_objects_usable']:,} with usable points"
    yield "Points", f"{report['n_usable']:,} usable of {report['n_rows']:,}"
    yield "Dropped", format_counts(report["dropped"])
    yield "Bands", format_counts(report["bands"])
    yield "Unit", ", ".join(report["units"]) or "none"
    yield "Times used", "; ".join(report["time_systems"]) or "none"
    yield "Segments", f"up to {report['most_segments']} an object"
