from pathlib import Path
from typing import Annotated, Literal

import typer

from starbeat.cli.messages import format_count
from starbeat.disk import require_new_file, require_suffix, write_atomically
from starbeat.errors import InputError


def simulate(
    model: Annotated[
        str,
        typer.Argument(
            metavar="[CLASS|MODEL]",
            help="A class, such as rrab or contact; or a model, such as drw or sho+drw.",
        ),
    ] = "qpo",
    *,
    out: Annotated[Path, typer.Option("--out", "-o", help="A file ending in .csv or .parquet.")],
    sigma: Annotated[float | None, typer.Option(help="Standard deviation, in magnitudes.")] = None,
    tau: Annotated[float | None, typer.Option(help="Damping or coherence time, in days.")] = None,
    period: Annotated[float | None, typer.Option(help="In days.")] = None,
    amplitude: Annotated[float | None, typer.Option(help="A class's peak-to-peak amplitude, in mag.")] = None,
    amplitudes: Annotated[str | None, typer.Option(metavar="A,B,...", help="Each harmonic's sigma.")] = None,
    decay: Annotated[
        Literal["shared", "wandering"], typer.Option(help="Harmonic k's tau: tau, or tau / k^2.")
    ] = "shared",
    drw_sigma: Annotated[float | None, typer.Option(help="The DRW's sigma in periodic_drw.")] = None,
    drw_tau: Annotated[float | None, typer.Option(help="The DRW's tau in periodic_drw.")] = None,
    jitter: Annotated[float | None, typer.Option(help="White noise that the errors do not report.")] = None,
    others: Annotated[
        str | None,
        typer.Option("--set", metavar="NAME=VALUE,...", help="Any other parameters, such as sho_tau=30."),
    ] = None,
    mean: Annotated[float, typer.Option(help="Mean magnitude.")] = 18.0,
    error: Annotated[
        float | None, typer.Option(help="Every point's error. Default: 0.02, or as in --like.")
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="INPUT", help="Take times and errors from these light curves, in turn."),
    ] = None,
    points: Annotated[int, typer.Option(min=1, help="Points a curve, on a seasonal cadence.")] = 400,
    years: Annotated[int, typer.Option(min=1, help="That cadence's span.")] = 8,
    count: Annotated[
        int | None, typer.Option(min=1, help="Curves to draw. Default: 1, or as in --like.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Draw light curves of a class or from a model, on any cadence."""
    from starbeat.readers.planning.files import list_input_files
    from starbeat.survey.simulated import WRITERS, simulate_table

    require_suffix(out, *WRITERS)
    require_new_file(out, overwrite=overwrite, inputs=list_input_files(like))
    try:
        shape = None if amplitudes is None else [float(part) for part in amplitudes.split(",")]
    except ValueError:
        raise InputError(f"--amplitudes takes numbers separated by commas, not {amplitudes!r}") from None
    given = {
        "sigma": sigma,
        "tau": tau,
        "period": period,
        "amplitude": amplitude,
        "drw_sigma": drw_sigma,
        "drw_tau": drw_tau,
        "jitter": jitter,
    }
    options = {name: value for name, value in given.items() if value is not None}
    try:
        for name, value in (item.split("=") for item in others.split(",")) if others else ():
            options[name.strip()] = float(value)
    except ValueError:
        raise InputError(f"--set takes NAME=VALUE pairs separated by commas, not {others!r}") from None
    table = simulate_table(
        model,
        options | {"amplitudes": shape, "decay": decay, "mean": mean},
        count,
        seed,
        like or (points, years),
        error,
    )
    with write_atomically(out) as temporary:
        WRITERS[out.suffix.lower()](table, temporary)
    print(f"Wrote {format_count(len(table['id'].unique()), 'curve')} with {len(table):,} points to {out}.")
