"""Check the options, run a task, and save its model and figures."""

import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from starbeat.disk import require_new_file, write_atomically
from starbeat.options import split_options
from starbeat.readers.options import ReadOptions
from starbeat.readers.planning.files import list_input_files
from starbeat.training.fitting import require_training_libraries
from starbeat.training.options import TrainOptions
from starbeat.training.result import Report, Training

_TASK_MODULES = {"classify": "starbeat.training.classes.task", "cepheids": "starbeat.training.cepheids.task"}


def get_figure_paths(model: Path) -> tuple[Path, Path]:
    """Return the paths of the learning curves, and of the data-mismatch test."""
    return model.with_name(f"{model.stem}-learning.png"), model.with_name(f"{model.stem}-mismatch.png")


def run_task(
    source: Any, labels: Any, out: Path | None, options: TrainOptions, reading: ReadOptions, report: Report
) -> Training:
    if out is not None:
        source = list(source) if isinstance(source, Iterator) else source
        named = [source, labels, *(value for value in vars(options).values() if isinstance(value, Path))]
        inputs = [path for item in named for path in list_input_files(item)]
        for path in (out, *get_figure_paths(out)):
            require_new_file(path, overwrite=options.overwrite, inputs=inputs)
    if options.task == "cepheids":
        require_training_libraries()
    training: Training = import_module(_TASK_MODULES[options.task]).train(
        source, labels, options, reading, report
    )
    if out is not None:
        training.model.save(out)
        for path, subject in zip(get_figure_paths(out), (training, training.mismatch), strict=True):
            path.unlink(missing_ok=True)
            if subject is not None:
                with write_atomically(path) as temporary:
                    subject.plot().savefig(temporary, format="png", dpi=120)
    return training


def train(source: Any, labels: Any, out: str | os.PathLike[str] | None = None, **options: Any) -> Training:
    """Fit a model to labelled light curves, as ``starbeat train`` does.

    Parameters
    ----------
    source
        Anything that `read` takes.
    labels
        A mapping from id to class, or a file or table with the columns ``id`` and ``class`` or ``label``.
    out
        A file for the model, to give to ``model=``. Its figures are written beside it.
    **options
        The command line's options, such as ``task="cepheids"`` or ``folds=10``.
    """
    train_options, reading = split_options(options, TrainOptions, ReadOptions)
    return run_task(
        source, labels, None if out is None else Path(out), train_options, reading, lambda _: None
    )
