"""Merging of objects by position, which ZTF needs: it gives a star a new id in each field and filter."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from starbeat.errors import InputError
from starbeat.lightcurve import Labels
from starbeat.readers.containers.cells import parse_labels
from starbeat.readers.objects.extract import combine_labels
from starbeat.readers.objects.rows import EXTRA_PREFIX, encode_labels
from starbeat.readers.sky import to_unit_vectors


def match_by_position(tables: Iterable[pa.Table], radius: float) -> dict[str, str]:
    """Map each id within `radius` arcseconds of another to the first id of its group in sorted order."""
    vector_sums: dict[str, np.ndarray] = {}
    table = None
    for table in tables:
        if f"{EXTRA_PREFIX}ra" in table.column_names:
            vectors = to_unit_vectors(*(table[EXTRA_PREFIX + name].to_numpy() for name in ("ra", "dec")))
            codes, names = parse_labels(table["id"].combine_chunks())
            is_known, sums = np.isfinite(vectors).all(axis=1), np.zeros((len(names), 3))
            np.add.at(sums, codes[is_known], vectors[is_known])
            for code in np.flatnonzero(sums.any(axis=1)).tolist():
                vector_sums[names[code]] = vector_sums.get(names[code], 0) + sums[code]
    if table is not None and not vector_sums:
        raise InputError("--match-radius needs positions, and the input has no columns ra and dec in degrees")
    ids = sorted(vector_sums)
    points = np.array([vector_sums[id] for id in ids]).reshape(-1, 3)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    pairs = KDTree(points).query_pairs(2 * np.sin(np.radians(radius / 3600) / 2), output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(ids), len(ids)))
    groups = connected_components(graph, directed=False)[1]
    first_indices = np.unique(groups, return_index=True)[1][groups].tolist()
    return {id: ids[first] for id, first in zip(ids, first_indices, strict=True) if ids[first] != id}


def replace_ids(table: pa.Table, new_ids: dict[str, str], *, as_segments: bool) -> pa.Table:
    """Replace the ids in `table` by `new_ids`. With `as_segments`, each former id becomes a segment."""
    codes, names = parse_labels(table["id"].combine_chunks())
    columns = {"id": pa.array([new_ids.get(id, id) for id in names], pa.string()).take(codes)}
    if as_segments:
        former_ids = Labels(codes, tuple(id if id in new_ids else "" for id in names))
        segments = parse_labels(table["segment"].combine_chunks())
        columns["segment"] = encode_labels(combine_labels(segments, former_ids))
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})
