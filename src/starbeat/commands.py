"""The commands that run over a survey, as Python functions."""

import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import astropy.table

from starbeat.catalog.export import convert_to_astropy, open_catalog
from starbeat.options import require_supported, split_options
from starbeat.readers.options import ReadOptions
from starbeat.report.page import write_report
from starbeat.settings import Execution, InjectionOptions, Settings
from starbeat.stages import select_stages
from starbeat.stages.stage import Stage
from starbeat.survey.completeness import RUN_DIRECTORY, measure_completeness
from starbeat.survey.runner import run_stages
from starbeat.survey.similarity import find_similar

_MATCH_COUNT_KEYS = {
    "periods": "n_known",
    "fix": "n_known",
    "context": "n_known",
    "classes": "known_classes",
    "colours": "given_colours",
}


def run(
    source: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    command: str = "run",
    only: str | Iterable[str] | None = None,
    stages: Iterable[Stage] = (),
    **options: Any,
) -> astropy.table.Table:
    """Measure every object, as ``starbeat run`` does, and return the catalogue.

    Parameters
    ----------
    source
        Anything that `read` takes, or `LightCurve` or `LightCurves` objects. Unreadable files give warnings.
    out
        A directory for ``catalog.parquet`` and, unless ``report=False``, ``report.html``. It also makes the
        run resumable. By default nothing is kept.
    command : str
        The command whose stages to run, such as ``"periodicity"`` or ``"cepheids"``.
    only
        Which of them; those that they need run too.
    stages
        Measurements of your own, made with `stage`, to run after those.
    **options
        The command line's options, such as ``band="I"``, ``min_period=0.1`` or ``workers=4``.

    Returns
    -------
    astropy.table.Table
        With units, masked nulls, and the settings and a summary in ``meta``.
    """
    settings, reading, execution = split_options(options, Settings, ReadOptions, Execution)
    with tempfile.TemporaryDirectory(prefix="starbeat-") as temporary:
        outcome = run_stages(
            source, out or temporary, select_stages(command, only, stages), command=command,
            settings=settings, reading=reading, execution=execution, with_curves=bool(out),
        )  # fmt: skip
        for problem in outcome.metadata["read"]["unreadable"]:
            warnings.warn(problem, stacklevel=2)
        counts = outcome.metadata["whole_sample"] | outcome.metadata["summary"]
        for name, count in _MATCH_COUNT_KEYS.items():
            if getattr(settings, name) and not counts[count]:
                warnings.warn(f"no object has an id that is in {getattr(settings, name)}", stacklevel=2)
        if out and execution.report:
            write_report(out, overwrite=execution.overwrite)
        return open_catalog(outcome.catalog)


def completeness(
    source: Any,
    out: str | os.PathLike[str] | None = None,
    class_: str | Iterable[str] = "rrab",
    **options: Any,
) -> astropy.table.Table:
    """Add simulated stars to the curves of ``source`` and measure them, as ``starbeat completeness`` does.

    Parameters
    ----------
    out
        A directory for the tables and figures. By default nothing is kept.
    class_
        A class or subtype, such as ``"rrab"`` or ``"contact"``, or several.
    **options
        ``count``, the injections of each class; and the options of the run to be characterised.

    Returns
    -------
    astropy.table.Table
        A row for each injection. ``meta["completeness"]`` and ``meta["confusion"]`` are the binned tables.
    """
    groups = split_options(options | {"class_": class_}, InjectionOptions, Settings, ReadOptions, Execution)
    injection, settings, reading, execution = groups
    require_supported(settings, "completeness")
    with tempfile.TemporaryDirectory(prefix="starbeat-") as temporary:
        result = measure_completeness(
            source, out or temporary, injection, settings, reading, execution, is_temporary=not out
        )
    for problem in result.metadata["read"]["unreadable"]:
        warnings.warn(problem, stacklevel=2)
    if out and execution.report:
        write_report(Path(out) / RUN_DIRECTORY, overwrite=execution.overwrite)
    tables = {name: convert_to_astropy(table) for name, table in result.tables.items()}
    injections = tables.pop("injections")
    injections.meta = result.metadata | tables
    return injections


def find_cepheids(
    source: Any, out: str | os.PathLike[str] | None = None, **options: Any
) -> astropy.table.Table:
    """Search for Cepheids: `run` with the stage and options of ``starbeat cepheids``.

    The catalogue's ``meta["whole_sample"]["funnel"]`` has the counts at each step.
    """
    return run(source, out, command="cepheids", **options)


def similar(out: str | os.PathLike[str], id: str | int, count: int = 10) -> astropy.table.Table:
    """The objects whose light curves are most like that of ``id``, as ``starbeat similar`` prints them.

    Parameters
    ----------
    out
        The directory of a run with ``embeddings=True``.
    count : int
        How many objects to return.

    Returns
    -------
    astropy.table.Table
        ``id``, ``distance``, ``class`` and ``period``, nearest first, without ``id`` itself.
    """
    return convert_to_astropy(find_similar(out, str(id), count))
