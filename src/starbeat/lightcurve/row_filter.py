"""Bookkeeping of the rows that validation keeps and drops."""

import numpy as np

from starbeat.lightcurve.coercion import Integers, Mask


class RowFilter:
    """The mask of rows still kept. Each dropped row is counted once, under the first reason that applies."""

    def __init__(self, object_indices: Integers, n_objects: int) -> None:
        self.object_indices = object_indices
        self.n_objects = n_objects
        self.is_kept = np.ones(len(object_indices), bool)
        self.dropped: list[dict[str, int]] = [{} for _ in range(n_objects)]

    def drop(self, reason: str, rows: Mask) -> None:
        rows = rows & self.is_kept
        if rows.any():
            self.is_kept &= ~rows
            counts = self.count(rows)
            for index in np.flatnonzero(counts).tolist():
                self.dropped[index][reason] = self.dropped[index].get(reason, 0) + int(counts[index])

    def count(self, rows: Mask) -> Integers:
        return np.bincount(self.object_indices[rows], minlength=self.n_objects)

    def is_majority(self, rows: Mask) -> Mask:
        """Return, for every row, whether most kept rows of its object are in the mask `rows`."""
        return (2 * self.count(rows & self.is_kept) > self.count(self.is_kept))[self.object_indices]

    def count_kept(self, rows: Mask) -> Integers:
        """Return the number of kept rows in the mask `rows`, for each object."""
        return self.count(rows & self.is_kept)
