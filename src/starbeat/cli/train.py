import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from starbeat.cli.options import Inputs
from starbeat.readers.options import ReadOptions
from starbeat.training.options import TrainOptions


def train(
    *,
    inputs: Inputs,
    labels: Annotated[Path, typer.Option(metavar="FILE", help="A table with id, and class or label.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The file for the model.")],
    options: TrainOptions,
    reading: ReadOptions,
) -> None:
    """Fit a model to your labelled curves, and report its cross-validation. Use it with --model."""
    from starbeat.training.tasks import get_figure_paths, run_task

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
        training = run_task(inputs, labels, out, options, reading, lambda line: print(line, flush=True))
    print(training)
    print("Wrote " + ", ".join(str(path) for path in (out, *get_figure_paths(out)) if path.exists()) + ".")
