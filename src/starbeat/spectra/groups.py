"""Which points share a zero point, and which were taken together."""

from itertools import pairwise

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats, Ints, jit_with_gil, step

_MIN_RUN_LENGTH = 300
_EDGE_POINT_COUNT = 25
_VISIT_DAYS = 0.005


def _find_runs_with_jumps(curve: LightCurve) -> Ints | None:
    """Number a spacecraft's unbroken runs, if the level jumps more across a gap than within a run."""
    if len(curve) < 2 * _MIN_RUN_LENGTH:
        return None
    steps, cadence = np.diff(curve.time), curve.time_steps[len(curve.time_steps) // 2]
    starts = 1 + np.flatnonzero(steps > 20 * cadence)
    if not 0 < len(starts) < len(curve) / _MIN_RUN_LENGTH:
        return None
    level = np.median(
        curve.value[: len(curve) // _EDGE_POINT_COUNT * _EDGE_POINT_COUNT].reshape(-1, _EDGE_POINT_COUNT),
        axis=1,
    )
    for start in starts[(starts >= _EDGE_POINT_COUNT) & (starts <= len(curve) - _EDGE_POINT_COUNT)]:
        lag = min(1 + int(steps[start - 1] / cadence / _EDGE_POINT_COUNT), len(level) // len(starts) // 4 + 1)
        jump = np.median(curve.value[start : start + _EDGE_POINT_COUNT]) - np.median(
            curve.value[start - _EDGE_POINT_COUNT : start]
        )
        if abs(jump) > 3 * np.quantile(np.abs(level[lag:] - level[:-lag]), 0.7):
            lengths = [end - begin for begin, end in pairwise([0, *starts, len(curve)])]
            return np.repeat(np.arange(len(lengths)), lengths)
    return None


def assign_offset_groups(curve: LightCurve) -> Ints:
    """A code for each band and segment; sectors joined without labels are found from their jumps."""
    if len(curve.band_names) > 1:
        codes = curve.band.astype(np.int64) * curve.n_segments + curve.segment
        return np.unique(codes, return_inverse=True)[1]
    runs = None if curve.n_segments > 1 else _find_runs_with_jumps(curve)
    return curve.segment.astype(np.int64) if runs is None else runs


def list_group_indices(codes: Ints) -> list[Ints | slice]:
    """An index for the points of each code."""
    count = int(codes[codes.argmax()]) + 1
    if count == 1:
        return [slice(None)]
    order, ends = codes.argsort(kind="stable"), np.bincount(codes).cumsum().tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]


@step
def subtract_group_means(values: Floats, weight: Floats, group: Ints, group_count: int) -> None:
    """Subtract each group's weighted mean from ``values``, in place."""
    sums = np.zeros((group_count, 2))
    for n in range(len(values)):
        sums[group[n], 0] += weight[n] * values[n]
        sums[group[n], 1] += weight[n]
    for code in range(group_count):
        sums[code, 0] /= sums[code, 1] + 1e-300
    for n in range(len(values)):
        values[n] -= sums[group[n], 0]


@jit_with_gil
def center_groups(values: Floats, weight: Floats, group: Ints) -> Floats:
    group_count, centered = 0, values.copy()
    for code in group:
        group_count = max(group_count, code + 1)
    subtract_group_means(centered, weight, group, group_count)
    return centered


def count_visit_bands(curve: LightCurve) -> Ints | int:
    """For each point, how many bands were taken within minutes of it, and so at the same phase."""
    if len(curve.band_names) == 1:
        return 1
    visit = np.cumsum(np.diff(curve.time, prepend=curve.time[0]) > _VISIT_DAYS)
    return np.minimum(np.bincount(visit)[visit], len(curve.band_names))
