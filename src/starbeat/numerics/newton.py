"""Trust-region Newton ascent from many starts, whose finite-difference stencils share the lanes."""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats, Ints, kernel, scalar_step
from starbeat.numerics.kalman import System, allocate_workspace, evaluate_into
from starbeat.numerics.lanes import optimize_for_size
from starbeat.numerics.linear import cholesky, solve_lower, solve_upper

_DIFFERENCE_STEP = 2e-3
_MAX_ITERATIONS = 100
_MAX_RADIUS = 6.0
_RUNNER_UP_TOLERANCE = 0.02
_DUPLICATE_DISTANCE_SQUARED = 0.1
# A start is abandoned if this multiple of its predicted gain would not make it competitive.
_FIRST_GAIN_FACTOR, _LATER_GAIN_FACTOR = 8.0, 4.0

# Columns of the state of each start. EXTRAPOLATION multiplies the Newton step.
_LNL, _CHI_SQUARE, _RADIUS, _STEP_LENGTH, _PREDICTED_GAIN, _EXTRAPOLATION, _STATE_SIZE = range(7)


class OptimizationResult(NamedTuple):
    """A row for each start. ``curvature`` is minus the Hessian of ln L in the free coordinates."""

    point: Floats
    lnl: Floats
    chi_square: Floats
    curvature: Floats


@scalar_step
def _compute_scale(system: System, points: Floats, row: int, slot: int) -> float:
    """Return the step in coordinate ``slot`` over which ln L changes shape: 1, or the width of a peak."""
    optimize_for_size()
    tau_slot = ss.TAU if slot == ss.FREQUENCY else -1
    for index in range(len(system.periods)):
        tau_slot = system.periods[index, 1] if system.periods[index, 0] == slot else tau_slot
    if tau_slot < 0:
        return 1.0
    width = (math.exp(-points[row, tau_slot]) + 3 / system.table[-1, ss.TIME]) / (2 * math.pi)
    if slot != ss.FREQUENCY:
        return min(width * math.exp(points[row, slot]), 1.0)
    if system.oscillators:
        return width / math.sqrt(system.oscillators)
    return min(width, 0.7 * points[row, slot])


@scalar_step
def _fill_stencil(center: Floats, scale: Floats, free: Ints, rows: Floats, first: int) -> int:
    """Write the centre, each axis up and down, and each pair of axes up. Return the next unused row."""
    optimize_for_size()
    size = len(scale)
    pair = first + 1 + 2 * size
    for row in range(first, pair + size * (size - 1) // 2):
        for slot in range(len(center)):
            rows[row, slot] = center[slot]
    for a in range(size):
        rows[first + 1 + 2 * a, free[a]] += _DIFFERENCE_STEP * scale[a]
        rows[first + 2 + 2 * a, free[a]] -= _DIFFERENCE_STEP * scale[a]
        for b in range(a):
            rows[pair, free[a]] += _DIFFERENCE_STEP * scale[a]
            rows[pair, free[b]] += _DIFFERENCE_STEP * scale[b]
            pair += 1
    return pair


@scalar_step
def _compute_derivatives(lnl: Floats, first: int, gradient: Floats, curvature: Floats) -> None:
    """Differentiate the stencil that starts at ``lnl[first]``, in scaled coordinates."""
    optimize_for_size()
    pair, step = first + 1 + 2 * len(gradient), _DIFFERENCE_STEP
    for a in range(len(gradient)):
        up, down = lnl[first + 1 + 2 * a] - lnl[first], lnl[first + 2 + 2 * a] - lnl[first]
        gradient[a], curvature[a, a] = (up - down) / (2 * step), -(up + down) / (step * step)
        for b in range(a):
            curvature[a, b] = curvature[b, a] = (up - (lnl[pair] - lnl[first + 1 + 2 * b])) / (step * step)
            pair += 1


@scalar_step
def _solve_trust_region(
    gradient: Floats, curvature: Floats, is_blocked: Ints, radius: float, factor: Floats, move: Floats
) -> float:
    """Write a damped Newton step no longer than ``radius`` to ``move``, and return its predicted gain."""
    optimize_for_size()
    size, damping, slope = len(gradient), 0.0, 0.0
    for a in range(size):
        slope += 0.0 if is_blocked[a] else gradient[a] * gradient[a]
    for _ in range(40):
        for a in range(size):
            move[a] = 0.0 if is_blocked[a] else gradient[a]
            for b in range(a):
                factor[a, b] = 0.0 if is_blocked[a] or is_blocked[b] else curvature[a, b]
            factor[a, a] = 1.0 if is_blocked[a] else curvature[a, a] + damping
        if not cholesky(factor, size):
            damping = max(3 * damping, 0.01 * math.sqrt(slope) / radius + 1e-5)
            continue
        solve_lower(factor, move, size)
        solve_upper(factor, move, size)
        squared_length = rise = 0.0
        for a in range(size):
            squared_length, rise = squared_length + move[a] * move[a], rise + gradient[a] * move[a]
        if squared_length <= radius * radius:
            return 0.5 * (rise + damping * squared_length)
        # The update of Moré & Sorensen (1983), aimed slightly inside the region.
        solve_lower(factor, move, size)
        sensitivity = 0.0
        for a in range(size):
            sensitivity += move[a] * move[a]
        damping += squared_length / sensitivity * (math.sqrt(squared_length) / (0.9 * radius) - 1)
    return 0.0


@scalar_step
def _is_duplicate(points: Floats, scale: Floats, state: Floats, start: int, free: Ints) -> bool:
    """Return whether a start with a higher ln L is at nearly the same point as ``start``."""
    optimize_for_size()
    lnl = state[start, _LNL]
    for other in range(len(points)):
        if state[other, _LNL] > lnl or (state[other, _LNL] == lnl and other < start):
            distance = 0.0
            for a in range(len(scale)):
                offset = (points[other, free[a]] - points[start, free[a]]) / scale[a]
                distance += offset * offset
            if distance < _DUPLICATE_DISTANCE_SQUARED:
                return True
    return False


@kernel
def maximize_from_starts(
    system: System, starts: Floats, lower: Floats, upper: Floats, margin: float, target_lnl: float,
    tolerance: float,
) -> OptimizationResult:  # fmt: skip
    """Maximise ln L from each row of ``starts``, over the coordinates whose bounds differ.

    A start is abandoned once it cannot come within ``margin`` of the best start, or of ``target_lnl``.
    The best start continues until its predicted gain is below ``tolerance``.
    """
    optimize_for_size()
    count, coordinates = starts.shape
    free, size = np.empty(coordinates, np.int64), 0
    for slot in range(coordinates):
        free[size] = slot
        size += lower[slot] < upper[slot]
    stencil_size = 1 + size * (size + 3) // 2
    trial, point = np.empty((count, coordinates)), np.empty((count, coordinates))
    trial_scale, scale, gradient = np.empty((count, size)), np.empty((count, size)), np.zeros((count, size))
    state, curvature = np.empty((count, _STATE_SIZE)), np.zeros((count, size, size))
    factor, move, is_blocked = np.empty((size, size)), np.empty(size), np.empty(size, np.int64)
    rows, values = np.empty((count * stencil_size, coordinates)), np.empty((2, count * stencil_size))
    active, active_count = np.empty(count, np.int64), count
    workspace = allocate_workspace(system, coordinates)
    for start in range(count):
        active[start] = start
        state[start, _LNL], state[start, _PREDICTED_GAIN] = -np.inf, np.inf
        state[start, _RADIUS], state[start, _STEP_LENGTH], state[start, _EXTRAPOLATION] = 1.5, 0.0, 1.0
        for slot in range(coordinates):
            trial[start, slot] = point[start, slot] = min(max(starts[start, slot], lower[slot]), upper[slot])

    for iteration in range(_MAX_ITERATIONS):
        row_count = 0
        for index in range(active_count):
            start = active[index]
            for a in range(size):
                trial_scale[start, a] = _compute_scale(system, trial, start, free[a])
            row_count = _fill_stencil(trial[start], trial_scale[start], free, rows, row_count)
        evaluate_into(system, rows, row_count, workspace, values)

        for index in range(active_count):
            start, first = active[index], index * stencil_size
            gain = values[0, first] - state[start, _LNL]
            if not gain > 0:
                if state[start, _EXTRAPOLATION] == 1:
                    state[start, _RADIUS] = 0.3 * state[start, _STEP_LENGTH]
                state[start, _EXTRAPOLATION] = 1.0
                continue
            state[start, _LNL], state[start, _CHI_SQUARE] = values[0, first], values[1, first]
            for a in range(size):
                point[start, free[a]], scale[start, a] = trial[start, free[a]], trial_scale[start, a]
            _compute_derivatives(values[0], first, gradient[start], curvature[start])
            radius = max(state[start, _RADIUS], 2 * state[start, _STEP_LENGTH])
            state[start, _RADIUS] = min(radius, _MAX_RADIUS)
            # On an exponential tail, as towards a bound, each Newton step gains 1.26 times its prediction
            # and has the same length as the last. Doubling the step ends that in a few iterations.
            is_tail = gain > 1.2 * state[start, _PREDICTED_GAIN] and state[start, _STEP_LENGTH] > 0.3
            state[start, _EXTRAPOLATION] = 2 * state[start, _EXTRAPOLATION] if is_tail else 1.0
            target_lnl = max(target_lnl, state[start, _LNL])

        kept_count = 0
        for index in range(active_count):
            start = active[index]
            lnl, radius = state[start, _LNL], state[start, _RADIUS]
            for a in range(size):
                value, slot = point[start, free[a]], free[a]
                is_blocked[a] = value >= upper[slot] if gradient[start, a] > 0 else value <= lower[slot]
            gain = _solve_trust_region(gradient[start], curvature[start], is_blocked, radius, factor, move)
            length = 1e-300
            for a in range(size):
                length += move[a] * move[a]
            multiple = min(state[start, _EXTRAPOLATION], radius / math.sqrt(length))
            state[start, _EXTRAPOLATION] = multiple = multiple if multiple > 1.2 else 1.0
            state[start, _STEP_LENGTH], state[start, _PREDICTED_GAIN] = multiple * math.sqrt(length), gain
            for a in range(size):
                slot = free[a]
                moved = point[start, slot] + multiple * move[a] * scale[start, a]
                trial[start, slot] = min(max(moved, lower[slot]), upper[slot])
            required_gain = tolerance if lnl > target_lnl - 0.5 else max(tolerance, _RUNNER_UP_TOLERANCE)
            reachable = lnl + (_LATER_GAIN_FACTOR if iteration else _FIRST_GAIN_FACTOR) * gain + margin
            if gain > required_gain and reachable >= target_lnl:
                active[kept_count] = start
                kept_count += not _is_duplicate(point, scale[start], state, start, free)
        active_count = kept_count
        if not active_count:
            break

    final_lnl, chi_square = np.empty(count), np.empty(count)
    for start in range(count):
        final_lnl[start], chi_square[start] = state[start, _LNL], state[start, _CHI_SQUARE]
        for a in range(size if final_lnl[start] > -np.inf else 0):
            for b in range(size):
                curvature[start, a, b] /= scale[start, a] * scale[start, b]
    return OptimizationResult(point, final_lnl, chi_square, curvature)
