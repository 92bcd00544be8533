"""Draw the figures of a finished catalogue, from a bounded sample of its rows."""

import os
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from starbeat.catalog.storage import get_catalog_path, read_metadata
from starbeat.errors import InputError
from starbeat.plotting import style
from starbeat.plotting.catalog import CATALOG_FIGURES, CLASS_COLUMN, Columns

ALL_FIGURES = "all"
MAX_ROWS_PER_CLASS = 20_000


def _get_classes(rows: pa.RecordBatch) -> NDArray[Any]:
    """Return ``sample_class``, or ``class`` in a catalogue that has no such column."""
    for name in ("sample_class", CLASS_COLUMN):
        if name in rows.schema.names:
            return rows[name].fill_null("unclassified").to_numpy(zero_copy_only=False)
    return np.full(len(rows), "unclassified", object)


def _sample_rows(file: pq.ParquetFile, names: Collection[str]) -> tuple[Columns, bool]:
    """Return about ``MAX_ROWS_PER_CLASS`` random rows of each class at most, and whether any were omitted."""
    class_names = [
        name for name in ("sample_class", CLASS_COLUMN, "status") if name in file.schema_arrow.names
    ]
    counts: Counter[str] = Counter()
    for rows in file.iter_batches(columns=class_names):
        counts.update(_get_classes(rows).tolist())
    rng, samples = np.random.default_rng(0), []
    for rows in file.iter_batches(columns=list({*names, *class_names})):
        class_sizes = np.array([counts[name] for name in _get_classes(rows).tolist()])
        samples.append(rows.filter(rng.random(len(rows)) * class_sizes < MAX_ROWS_PER_CLASS))
    sample = pa.concat_batches(samples)
    columns = {name: sample[name].to_numpy(zero_copy_only=False) for name in names}
    return columns | {CLASS_COLUMN: _get_classes(sample)}, len(sample) < counts.total()


def plot_catalog(out: str | os.PathLike[str], kind: str = ALL_FIGURES) -> Any:
    """Draw a finished run's objects by class, and return an array of Matplotlib axes.

    Parameters
    ----------
    out
        The run's directory, or its ``catalog.parquet``.
    kind : str
        A figure such as ``"period-amplitude"``, ``"period-coherence"`` or ``"quasar-plane"``. The default
        draws every figure for which the catalogue has the columns.
    """
    if kind != ALL_FIGURES and kind not in CATALOG_FIGURES:
        raise InputError(
            f"kind must be one of {', '.join(CATALOG_FIGURES)} or all for a catalogue; got {kind!r}"
        )
    read_metadata(out)
    with pq.ParquetFile(get_catalog_path(out)) as file:
        requested = list(CATALOG_FIGURES.values()) if kind == ALL_FIGURES else [CATALOG_FIGURES[kind]]
        available = set(file.schema_arrow.names)
        figures = [figure for figure in requested if available.issuperset(figure.columns)]
        if not figures:
            missing = ", ".join(name for name in requested[0].columns if name not in available)
            raise InputError(
                f"kind={kind!r} needs the columns {missing}, which the run in {out} did not measure"
            )
        columns, is_sampled = _sample_rows(file, {name for figure in figures for name in figure.columns})
    axes = style.create_figure(8, 5 * len(figures)).subplots(len(figures), squeeze=False)[:, 0]
    for ax, figure in zip(axes, figures, strict=True):
        figure.draw(ax, columns)
        ax.set_title(figure.title + f" (about {MAX_ROWS_PER_CLASS:,} objects a class at most)" * is_sampled)
    return axes
