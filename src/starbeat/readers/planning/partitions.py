"""Partitions: pieces of the input that hold whole objects and can be read on any thread or machine."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from starbeat.lightcurve import LightCurves
from starbeat.lightcurve.coercion import Integers
from starbeat.readers.objects.assemble import ReadResult
from starbeat.readers.objects.statistics import ReadStatistics

SizePolicy = Callable[[int], int]
"""Maps the number of points in the input to the number that a partition should hold."""


class Partition(Protocol):
    @property
    def n_objects(self) -> int:
        """An estimate of the number of objects, for progress bars."""

    def read(self) -> ReadResult: ...


@dataclass(frozen=True)
class PartitionPlan:
    """The partitions in order, and the counts that planning itself collected."""

    parts: list[Partition]
    statistics: ReadStatistics


def split_by_points(point_counts: Integers, limit: int) -> list[tuple[int, int]]:
    """Return ranges of consecutive objects that hold about `limit` points each."""
    buckets = (np.cumsum(point_counts) - point_counts) // limit
    edges = [0, *(np.flatnonzero(np.diff(buckets)) + 1).tolist(), len(point_counts)]
    return list(pairwise(edges)) if len(point_counts) else []


@dataclass(frozen=True)
class CurvesPartition:
    """Curves that are already in memory."""

    curves: LightCurves
    n_objects: int

    def read(self) -> ReadResult:
        curves, statistics = list(self.curves), ReadStatistics()
        statistics.count_curves(curves)
        for curve in curves:
            statistics.bands.update(curve.points_by_band)
        return ReadResult(curves, {}, statistics)
