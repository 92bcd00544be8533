"""Exact nearest neighbours by Euclidean distance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Not the aliases of `numerics.jit`: `starbeat similar` should not wait for Numba to load.
type Neighbors = tuple[NDArray[np.int64], NDArray[np.float64]]

_MAX_BLOCK_ENTRIES = 2**22


class NeighborIndex:
    """A search among the rows of ``points``, in single precision."""

    def __init__(self, points: NDArray[Any]) -> None:
        self.points = np.asarray(points, np.float32)
        self._half_norms = np.einsum("ij,ij->i", self.points, self.points) / 2

    def find_nearest(self, queries: NDArray[Any], count: int) -> Neighbors:
        """Return the indices and distances of up to ``count`` points for each query, nearest first."""
        queries, count = np.asarray(queries, np.float32), min(count, len(self.points))
        indices, distances = np.empty((len(queries), count), np.int64), np.empty((len(queries), count))
        block_size = max(_MAX_BLOCK_ENTRIES // max(len(self.points), count * queries.shape[1], 1), 1)
        for start in range(0, len(queries) if count else 0, block_size):
            block = queries[start : start + block_size]
            nearest = np.argpartition(self._half_norms - block @ self.points.T, count - 1)[:, :count]
            # The expanded square loses precision near zero, so the selected distances are recomputed.
            exact = np.linalg.norm(self.points[nearest] - block[:, None], axis=2)
            order = np.lexsort((nearest, exact))
            rows = np.arange(len(block))[:, None]
            indices[start : start + block_size] = nearest[rows, order]
            distances[start : start + block_size] = exact[rows, order]
        return indices, distances


def find_neighbors(embeddings: NDArray[Any], queries: NDArray[Any], count: int) -> Neighbors:
    """Return the indices and distances of the ``count`` rows of ``embeddings`` nearest to each query."""
    return NeighborIndex(embeddings).find_nearest(queries, count)
