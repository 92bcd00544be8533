"""The embeddings of the report's rows, and each row's nearest neighbours among them."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.catalog.ownership import EMBEDDINGS, is_from_run
from starbeat.learning.neighbors import find_neighbors
from starbeat.numerics.jit import Floats
from starbeat.report.packing import pack_array
from starbeat.survey.selection import iter_batches

_NEIGHBOR_COUNT = 7


def read_embeddings(catalog: Path, metadata: dict[str, Any], table_rows: pa.Table) -> Floats | None:
    """Return an embedding for each of ``table_rows``, of NaN if it has none; None if the run wrote none."""
    path = catalog.with_name(EMBEDDINGS)
    if not (path.exists() and is_from_run(path, metadata)):
        return None
    embeddings = None
    for rows in iter_batches(path):
        # With --band all, an object has a row for each band.
        key_names = [name for name in ("id", "band") if name in rows.schema.names]
        keys, table_keys = (
            pc.binary_join_element_wise(*(source[name] for name in key_names), "\0")
            for source in (rows, table_rows)
        )
        size = rows["embedding"].type.list_size
        embeddings = np.full((len(table_rows), size), np.nan) if embeddings is None else embeddings
        indices = pc.index_in(keys, table_keys)
        is_selected = pc.and_(indices.is_valid(), rows["embedding"].is_valid())
        values = rows["embedding"].filter(is_selected).flatten().to_numpy(zero_copy_only=False)
        embeddings[indices.filter(is_selected).to_numpy()] = values.reshape(-1, size)
    return embeddings


def pack_neighbors(embeddings: Floats) -> dict[str, Any] | None:
    """Return the indices of each row's nearest other rows, and their distances or NaN."""
    indices = np.flatnonzero(np.isfinite(embeddings).all(axis=1))
    count = min(_NEIGHBOR_COUNT, len(indices) - 1)
    if count < 1:
        return None
    vectors = embeddings[indices].astype(np.float32)
    nearest, distances = find_neighbors(vectors, vectors, count + 1)
    # Among identical embeddings, a row need not be its own first neighbour.
    others = np.argsort(nearest == np.arange(len(indices))[:, None], axis=1, kind="stable")[:, :count]
    all_rows, all_distances = np.zeros((len(embeddings), count)), np.full((len(embeddings), count), np.nan)
    all_rows[indices] = indices[np.take_along_axis(nearest, others, axis=1)]
    all_distances[indices] = np.take_along_axis(distances, others, axis=1)
    return {"count": count, "rows": pack_array(all_rows, "u2"), "distances": pack_array(all_distances, "f4")}
