"""The exact likelihood for S segments that overlap in time, in O(N S + S^3) instead of O(N S^2).

Each point belongs to one segment, so each row of C^-1 L adds to one row of L' C^-1 L. A forward pass
stores the Kalman gains, and a backward pass (de Jong 1989) applies the upper triangle of C^-1 to every
column of L.
"""

from functools import cache
from typing import Any

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import compile_callback, inlined
from starbeat.numerics.kalman import PASS_SIGNATURE, System
from starbeat.numerics.lanes import LaneArray, Lanes, as_lanes, minimum, splat

# The table's first two trend columns hold the segment's index and the value of its offset column.
SEGMENT, OFFSET_VALUE, DENSE = ss.TREND, ss.TREND + 1, ss.TREND + 2
_UNDERFLOW_GUARD = 1e-150


@inlined
def _dot_lanes(first: LaneArray, second: LaneArray, size: int) -> Lanes:
    result = splat(0.0)
    for a in range(size):
        result += first[a] * second[a]
    return result


def _run_interleaved_pass(
    table: Any, points: Any, out: Any, heap: Any, n: int, table_columns: int, oscillators: int, walks: int,
    wandering: int, pairs: int, bands: int, coordinates: int,
) -> None:  # fmt: skip
    diagonal_size, stride, dense_count = 2 * oscillators + walks, ss.TREND + table_columns, table_columns - 2
    size, segment_count = diagonal_size + 2 * pairs, 0
    for index in range(n):
        segment_count = max(segment_count, int(table[index * stride + SEGMENT]) + 1)
    columns, record_size = segment_count + dense_count, 3 * size + 1
    variance = as_lanes(heap)
    projected, covariance = variance + size, variance + 2 * size
    adjoints = covariance + size * size
    solved = adjoints + columns * size
    gram = solved + columns
    records = gram + columns * columns
    for a in range(size * (size + columns) + columns * (1 + columns)):
        covariance[a] = 0.0

    point = as_lanes(points)
    first_pair, gains = point + coordinates, point + (coordinates + pairs * ss.PAIR)
    ss.fill_stationary_variances(point, oscillators, walks, variance)
    for a in range(diagonal_size):
        covariance[a * size + a] = variance[a]
    rates, (variance_scale, extra_variance) = ss.compute_rates(point), ss.compute_noise_terms(point)
    determinant, min_pivot = (splat(1.0), splat(0.0)), splat(np.inf)
    for index in range(n):
        row, loading = index * stride, records + index * record_size
        decay_fraction, cross_covariance, time_step = (
            loading + size,
            loading + 2 * size,
            table[row + ss.TIME_STEP],
        )
        ss.fill_transition(
            rates, table[row + ss.TIME], time_step, oscillators, walks, wandering, loading, decay_fraction
        )
        innovation_variance = ss.predict(
            diagonal_size, size, 0, first_pair, gains, bands, table[row + ss.BAND], time_step, variance,
            loading, decay_fraction, covariance, adjoints, cross_covariance,
        ) + (variance_scale * table[row + ss.VARIANCE] + extra_variance)  # fmt: skip
        cross_covariance[size] = 1.0 / innovation_variance
        ss.update_covariance(size, cross_covariance, cross_covariance[size], covariance)
        determinant, min_pivot = (
            ss.accumulate_product(determinant, innovation_variance),
            minimum(min_pivot, innovation_variance),
        )

    information = covariance
    for a in range(size * size):
        information[a] = 0.0
    for index in range(n - 1, -1, -1):
        row, loading = index * stride, records + index * record_size
        decay_fraction, kalman_gain = loading + size, loading + 2 * size
        weight, segment = kalman_gain[size], int(table[row + SEGMENT])
        for a in range(size):
            kalman_gain[a] *= weight
        for a in range(size):
            projected[a] = 0.0
            for b in range(size):
                projected[a] += information[max(a, b) * size + min(a, b)] * kalman_gain[b]
        precision = weight + _dot_lanes(projected, kalman_gain, size)
        for c in range(columns):
            adjoint = adjoints + c * size
            solved[c] = 0.0 - _dot_lanes(adjoint, kalman_gain, size)
            for a in range(size):
                adjoint[a] = (adjoint[a] + solved[c] * loading[a]) * (
                    1.0 - decay_fraction[a]
                ) + _UNDERFLOW_GUARD
        # The columns that are not zero in this row: the segment's offset, then the dense ones.
        for k in range(dense_count + 1):
            c, value = segment_count + k - 1 if k else segment, table[row + OFFSET_VALUE + k]
            solved[c] += (0.5 * value) * precision
            for a in range(size):
                adjoints[c * size + a] += (
                    value * (loading[a] * precision - projected[a]) * (1.0 - decay_fraction[a])
                )
        for k in range(dense_count + 1):
            gram_row = gram + (segment_count + k - 1 if k else segment) * columns
            value = table[row + OFFSET_VALUE + k]
            for c in range(columns):
                gram_row[c] += value * solved[c]
        for a in range(size):
            for b in range(a + 1):
                update = loading[a] * (loading[b] * precision - projected[b]) - projected[a] * loading[b]
                decay = (1.0 - decay_fraction[a]) * (1.0 - decay_fraction[b])
                information[a * size + b] = (information[a * size + b] + update) * decay
        for p in range(diagonal_size, size, 2):
            move = ss.compute_pair_transition(
                first_pair + (p - diagonal_size) // 2 * ss.PAIR, table[row + ss.TIME_STEP]
            )
            ss.propagate_pair(size, columns, p, (move[0], move[2], move[1]), information, adjoints)

    for a in range(columns):
        for b in range(a + 1):
            gram[a * columns + b] += gram[b * columns + a]
    ss.finish_likelihood(columns, gram, determinant, min_pivot, n - columns + 1, as_lanes(out))


@cache
def _compile_interleaved_pass() -> Any:
    return compile_callback(_run_interleaved_pass, PASS_SIGNATURE)


def attach_interleaved_pass(system: System, segment_count: int) -> System:
    """Return ``system`` with this pass's address. Its table must have the layout of `SEGMENT`."""
    row_count, columns = len(system.table), segment_count + system.table.shape[1] - DENSE
    size = 2 * (system.oscillators + system.pairs) + system.walks
    heap_size = size * (2 + size + columns) + columns * (1 + columns) + row_count * (3 * size + 1)
    return system._replace(address=_compile_interleaved_pass().address, heap_size=heap_size)
