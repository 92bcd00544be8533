"""The objects of a run that are most like a given one."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from starbeat.catalog.ownership import EMBEDDINGS, is_from_run
from starbeat.catalog.storage import get_catalog_path, read_metadata
from starbeat.disk import wrap_read_errors
from starbeat.errors import InputError
from starbeat.learning.neighbors import Neighbors, find_neighbors

type Singles = NDArray[np.float32]

_CATALOG_COLUMNS = ("class", "period")
_BATCH_ROWS = 4096


def _iter_embeddings(file: pq.ParquetFile, row_groups: list[int] | None = None) -> Iterator[Singles]:
    for rows in file.iter_batches(_BATCH_ROWS, row_groups, ["embedding"], use_threads=False):
        yield rows[0].flatten().to_numpy().reshape(len(rows), -1)


def _read_embedding(file: pq.ParquetFile, row: int) -> Singles:
    sizes = np.array([file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)])
    group = int(sizes.cumsum().searchsorted(row, "right"))
    return np.vstack(list(_iter_embeddings(file, [group])))[row - sizes[:group].sum()]


def _search_file(file: pq.ParquetFile, query: Singles, count: int) -> Neighbors:
    """Return the ``count`` rows nearest to ``query`` and their distances, in bounded memory."""
    rows, distances, start = np.zeros(0, np.int64), np.zeros(0), 0
    for embeddings in _iter_embeddings(file):
        indices, lengths = find_neighbors(embeddings, query[None], count)
        rows, distances = np.append(rows, start + indices[0]), np.append(distances, lengths[0])
        nearest = distances.argsort(kind="stable")[:count]
        rows, distances, start = rows[nearest], distances[nearest], start + len(embeddings)
    return rows, distances


def _join_catalog(catalog: Path, keys: pa.Table) -> pa.Table:
    """Return `_CATALOG_COLUMNS` for the rows of ``keys``, which has ``id`` and perhaps ``band``."""
    names = keys.column_names
    with pq.ParquetFile(catalog) as file:
        rows = file.read([*names, *_CATALOG_COLUMNS])
    rows = rows.filter(pc.is_in(rows["id"], keys["id"].combine_chunks()))
    indices = {tuple(key.values()): index for index, key in enumerate(rows.select(names).to_pylist())}
    selected = [indices[tuple(key.values())] for key in keys.to_pylist()]
    return rows.select(_CATALOG_COLUMNS).take(pa.array(selected, pa.int64()))


def find_similar(out: str | os.PathLike[str], id: str, count: int) -> pa.Table:
    """Return ``id``, ``distance``, ``class`` and ``period`` of the ``count`` objects nearest to ``id``."""
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"count must be a whole number of at least 1; got {count!r}")
    metadata, catalog = read_metadata(out), get_catalog_path(out)
    path = catalog.with_name(EMBEDDINGS)
    if EMBEDDINGS not in metadata["tables"]:
        raise InputError(f"{out} has no embeddings; repeat the run with --embeddings --overwrite")
    if not is_from_run(path, metadata):
        raise InputError(f"{path} is missing, damaged or from another run; repeat the run to restore it")
    with wrap_read_errors(path), pq.ParquetFile(path) as file:
        keys = file.read([name for name in file.schema_arrow.names if name != "embedding"])
        is_query = pc.equal(keys["id"], id).to_numpy()
        if not is_query.any():
            raise InputError(
                f"it has no object with the id {id!r}; an object that was not classified has no embedding"
            )
        query = _read_embedding(file, int(is_query.argmax()))
        rows, distances = _search_file(file, query, min(count, len(keys)) + int(is_query.sum()))
    is_other = ~is_query[rows]
    keys = keys.take(rows[is_other][:count])
    details = _join_catalog(catalog, keys)
    return details.add_column(0, "id", keys["id"]).add_column(
        1, "distance", pa.array(distances[is_other][:count])
    )
