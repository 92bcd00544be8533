"""The Kalman smoother, in the disturbance form of de Jong (1989). It costs O(N)."""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.elementary import allocate_lanes
from starbeat.numerics.jit import Floats, kernel, step
from starbeat.numerics.kalman import System, allocate_workspace, fill_lane
from starbeat.numerics.lanes import WIDTH, as_lanes, optimize_for_size, total
from starbeat.numerics.linear import dot, subtract_multiple
from starbeat.stochastic.models import Covariance

_LOADING, _CROSS_COVARIANCE, _RETENTION, _COUPLING = range(4)


class Smoothed(NamedTuple):
    """For each row of a table, and where it has two indices for each of its columns x."""

    weight: Floats
    """One over the innovation's variance."""
    innovation: Floats
    residual: Floats
    """x less the process's mean given x."""
    variance: Floats
    """The process's variance given the data."""
    solved: Floats
    """``C^-1 x``."""
    precision: Floats
    """The diagonal of ``C^-1``."""


@step
def _run_forward_pass(system: System, point: Floats, work: Floats, steps: Floats, out: Smoothed) -> None:
    """Run the Kalman filter, recording each step's loading, cross-covariance and transition."""
    optimize_for_size()
    table, oscillators, walks, wandering = system[:4]
    diagonal_size, columns = 2 * oscillators + walks, table.shape[1] - ss.TREND
    size, variance = diagonal_size + 2 * system.pairs, as_lanes(work)
    loading, decay_fraction, cross_covariance = variance + size, variance + 2 * size, variance + 3 * size
    covariance, means = variance + 4 * size, variance + (4 + size) * size
    pairs = as_lanes(point) + (len(point) // WIDTH - system.pairs * ss.PAIR - system.bands)
    ss.fill_stationary_variances(as_lanes(point), oscillators, walks, variance)
    for a in range(diagonal_size):
        covariance[a * size + a] = variance[a]
    rates, (variance_scale, extra_variance) = (
        ss.compute_rates(as_lanes(point)),
        ss.compute_noise_terms(as_lanes(point)),
    )
    for n in range(len(table)):
        row = table[n]
        ss.fill_transition(
            rates, row[ss.TIME], row[ss.TIME_STEP], oscillators, walks, wandering, loading, decay_fraction
        )
        signal = ss.predict(
            diagonal_size, size, columns, pairs, pairs + system.pairs * ss.PAIR, system.bands, row[ss.BAND],
            row[ss.TIME_STEP], variance, loading, decay_fraction, covariance, means, cross_covariance,
        )  # fmt: skip
        weight = 1.0 / (signal + (variance_scale * row[ss.VARIANCE] + extra_variance))
        ss.update_covariance(size, cross_covariance, weight, covariance)
        out.weight[n], out.variance[n] = total(weight) / WIDTH, total(signal) / WIDTH
        for c in range(columns):
            innovation = ss.filter_column(
                size, row[ss.TREND + c], loading, decay_fraction, cross_covariance, weight, means + c * size
            )
            out.innovation[n, c] = total(innovation) / WIDTH
        for a in range(size):
            steps[n, _LOADING, a], steps[n, _CROSS_COVARIANCE, a] = (
                total(loading[a]) / WIDTH,
                total(cross_covariance[a]) / WIDTH,
            )
            steps[n, _RETENTION, a] = 1 - total(decay_fraction[a]) / WIDTH
        for a in range(diagonal_size, size, 2):
            move = ss.compute_pair_transition(pairs + (a - diagonal_size) // 2 * ss.PAIR, row[ss.TIME_STEP])
            steps[n, _RETENTION, a] = steps[n, _RETENTION, a + 1] = total(move[0]) / WIDTH
            steps[n, _COUPLING, a], steps[n, _COUPLING, a + 1] = (
                total(move[1]) / WIDTH,
                total(move[2]) / WIDTH,
            )


@step
def _apply_transition(state: Floats, record: Floats, diagonal_size: int, backward: int) -> None:
    """Apply one step's transition, or its transpose."""
    optimize_for_size()
    for a in range(diagonal_size):
        state[a] *= record[_RETENTION, a]
    for a in range(diagonal_size, len(state), 2):
        state[a], state[a + 1] = (
            record[_RETENTION, a] * state[a] + record[_COUPLING, a + backward] * state[a + 1],
            record[_RETENTION, a] * state[a + 1] + record[_COUPLING, a + 1 - backward] * state[a],
        )


@step
def _record_filter_steps(system: System, point: Floats, out: Smoothed) -> Floats:
    size, columns = 2 * (system.oscillators + system.pairs) + system.walks, system.table.shape[1] - ss.TREND
    workspace = allocate_workspace(system, len(point))
    for lane in range(WIDTH):
        fill_lane(system, point, workspace, lane)
    steps = np.empty((len(system.table), 4, size))
    _run_forward_pass(system, workspace.block, allocate_lanes((4 + size + columns) * size + 1), steps, out)
    return steps


@kernel
def _draw(system: System, point: Floats, out: Smoothed, normal: Floats) -> None:
    """Turn rows of standard normal numbers into curves, each point from what the earlier ones predict."""
    optimize_for_size()
    steps = _record_filter_steps(system, point, out)
    for values in normal:
        state = np.zeros(steps.shape[2])
        for n in range(len(values)):
            _apply_transition(state, steps[n], 2 * system.oscillators + system.walks, 0)
            innovation = values[n] / math.sqrt(out.weight[n])
            values[n] = dot(state, steps[n, _LOADING]) + innovation
            subtract_multiple(state, -out.weight[n] * innovation, steps[n, _CROSS_COVARIANCE])


@kernel
def _smooth(system: System, point: Floats, out: Smoothed) -> None:
    optimize_for_size()
    table, steps, diagonal_size = (
        system.table,
        _record_filter_steps(system, point, out),
        2 * system.oscillators + system.walks,
    )
    size, columns = steps.shape[2], table.shape[1] - ss.TREND
    adjoint, information, projection = np.zeros((columns, size)), np.zeros((size, size)), np.empty(size)
    for n in range(len(table) - 1, -1, -1):
        loading, cross_covariance = steps[n, _LOADING], steps[n, _CROSS_COVARIANCE]
        weight = out.weight[n]
        for c in range(columns):
            out.solved[n, c] = weight * (out.innovation[n, c] - dot(cross_covariance, adjoint[c]))
            subtract_multiple(adjoint[c], -out.solved[n, c], loading)
            out.residual[n, c] = out.innovation[n, c] - dot(cross_covariance, adjoint[c])
            _apply_transition(adjoint[c], steps[n], diagonal_size, 1)
        for a in range(size):
            projection[a] = dot(information[a], cross_covariance)
        later_information, unexplained = dot(projection, cross_covariance), 1 - weight * out.variance[n]
        out.precision[n] = weight + weight**2 * later_information
        out.variance[n] = out.variance[n] * unexplained - later_information * unexplained**2
        for a in range(size):
            for b in range(size):
                update = (
                    loading[a] * (loading[b] * out.precision[n] - weight * projection[b])
                    - weight * projection[a] * loading[b]
                )
                information[a, b] += update
        for _ in range(2):
            for a in range(size):
                _apply_transition(information[a], steps[n], diagonal_size, 1)
            for a in range(size):
                for b in range(a):
                    information[a, b], information[b, a] = information[b, a], information[a, b]


def _allocate_result(table: Floats) -> Smoothed:
    rows, columns = len(table), table.shape[1] - ss.TREND
    return Smoothed(*(np.empty((rows, columns) if wide else rows) for wide in (0, 1, 1, 0, 1, 0)))


def smooth(table: Floats, model: Covariance, point: Floats) -> Smoothed:
    """Smooth every column of ``table``. A row with infinite variance is a time to predict at."""
    _smooth(model.build_layout(table), point, out := _allocate_result(table))
    return out


def draw(table: Floats, model: Covariance, point: Floats, normal: Floats) -> None:
    """Replace each row of ``normal`` by a curve with the model's covariance and the table's errors."""
    _draw(model.build_layout(table), point, _allocate_result(table), normal)
