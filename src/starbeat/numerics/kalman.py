"""The exact likelihood in O(N): one Kalman pass for eight parameter sets at once."""

import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.elementary import allocate_lanes
from starbeat.numerics.jit import Floats, Ints, compile_callback, inlined, kernel, scalar_step, step
from starbeat.numerics.lanes import (
    WIDTH,
    LaneArray,
    as_lanes,
    call_address,
    minimum,
    on_stack,
    optimize_for_size,
    splat,
)

_POINTER = numba.types.CPointer(numba.float64)
PASS_SIGNATURE = numba.void(*[_POINTER] * 4, *[numba.int64] * 8)
# Past these sizes the state no longer fits in registers, and one general kernel does as well.
_MAX_UNROLLED_COMPONENTS = 8
_MAX_UNROLLED_COLUMNS = 7
NO_TERMS, NO_PERIODS = np.zeros((0, 4), np.int64), np.zeros((0, 2), np.int64)


class System(NamedTuple):
    """A light curve and the structure of a model, as the kernels take them.

    Attributes
    ----------
    terms
        For each term that is made of pairs: the address of its `compile_term`, its numbers of pairs and of
        parameters, and then their coordinates.
    periods
        Each coordinate that is the logarithm of a period, with that of its damping time.
    bands
        With more than one, the last coordinates are the logarithms of the later bands' amplitudes.
    heap_size
        The lanes of working memory that the pass needs; 0 if it keeps its state on the stack.
    """

    table: Floats
    oscillators: int
    walks: int
    wandering: int
    address: int
    terms: Ints = NO_TERMS
    periods: Ints = NO_PERIODS
    pairs: int = 0
    bands: int = 1
    heap_size: int = 0


def compute_state_size(components: int, columns: int) -> int:
    return (6 + components + columns) * components + (1 + columns) * columns


@cache
def compile_term(make_pairs: Callable[[Any, Any], None]) -> Any:
    """``make_pairs(parameters, pairs)`` fills a term's pairs, one after the other."""
    return compile_callback(make_pairs, numba.void(_POINTER, _POINTER))


@inlined
def _run_filter(
    table: Any, points: Any, out: Any, state: LaneArray, n: int, columns: int, oscillators: int, walks: int,
    wandering: int, pairs: int, bands: int, coordinates: int, reuses_columns: int,
) -> None:  # fmt: skip
    """Write ln L and chi-square of eight parameter sets to ``out``. `compile_pass` inlines this."""
    optimize_for_size()
    diagonal_size = 2 * oscillators + walks
    size, variance = diagonal_size + 2 * pairs, state
    loading, decay_fraction, cross_covariance = variance + size, variance + 2 * size, variance + 3 * size
    next_transition, covariance = variance + 4 * size, variance + 6 * size
    means = covariance + size * size
    innovations = means + columns * size
    gram = innovations + columns

    point = as_lanes(points)
    first_pair, gains = point + coordinates, point + (coordinates + pairs * ss.PAIR)
    for a in range(size * (size + columns) + columns * (1 + columns)):
        covariance[a] = 0.0
    ss.fill_stationary_variances(point, oscillators, walks, variance)
    for a in range(diagonal_size):
        covariance[a * size + a] = variance[a]
    rates, (variance_scale, extra_variance) = ss.compute_rates(point), ss.compute_noise_terms(point)
    determinant, min_pivot, terms = (splat(1.0), splat(0.0)), splat(np.inf), columns - 1

    stride = ss.TREND + columns
    ss.fill_transition(
        rates, 0.0, 0.0, oscillators, walks, wandering, next_transition, next_transition + size
    )
    for index in range(n):
        row = index * stride
        if reuses_columns and table[row + ss.ENDED_COLUMN]:
            pivot = ss.marginalize_trend_column(
                size, columns, int(table[row + ss.ENDED_COLUMN]) - 1, covariance, means, gram
            )
            determinant, min_pivot = ss.accumulate_product(determinant, pivot), minimum(min_pivot, pivot)
            terms += 1
        # Computing the next transition now overlaps it with this step's dependency chain.
        for a in range(diagonal_size):
            loading[a], decay_fraction[a] = next_transition[a], next_transition[size + a]
        next_row = row + stride if index + 1 < n else row
        time, time_step = table[next_row + ss.TIME], table[next_row + ss.TIME_STEP]
        ss.fill_transition(
            rates, time, time_step, oscillators, walks, wandering, next_transition, next_transition + size
        )
        signal = ss.predict(
            diagonal_size, size, columns, first_pair, gains, bands, table[row + ss.BAND],
            table[row + ss.TIME_STEP], variance, loading, decay_fraction, covariance, means, cross_covariance,
        )  # fmt: skip
        innovation_variance = signal + (variance_scale * table[row + ss.VARIANCE] + extra_variance)
        weight = 1.0 / innovation_variance
        ss.update_covariance(size, cross_covariance, weight, covariance)
        determinant, min_pivot = (
            ss.accumulate_product(determinant, innovation_variance),
            minimum(min_pivot, innovation_variance),
        )
        for a in range(columns):
            observed = table[row + ss.TREND + a]
            innovations[a] = ss.filter_column(
                size, observed, loading, decay_fraction, cross_covariance, weight, means + a * size
            )
            weighted = innovations[a] * weight
            for b in range(a + 1):
                gram[a * columns + b] += weighted * innovations[b]
    ss.finish_likelihood(columns, gram, determinant, min_pivot, n - terms, as_lanes(out))


def compile_pass(shape: tuple[int, ...]) -> Any:
    """Compile the pass for ``shape``: (oscillators, walks, pairs, columns, bands, may_retire), or () for any.

    Numba types the filter once. LLVM inlines it, and the constants let it keep the state in registers.
    """
    if shape:
        oscillators, walks, pairs, columns, bands, reuses_columns = map(np.int64, shape)
        stack_size = compute_state_size(int(2 * (oscillators + pairs) + walks), int(columns))

        def run_pass(
            table: Any, points: Any, out: Any, heap: Any, n: int, _columns: int, _oscillators: int,
            _walks: int, wandering: int, _pairs: int, _bands: int, coordinates: int,
        ) -> None:  # fmt: skip
            _run_filter(
                table, points, out, on_stack(stack_size), n, columns, oscillators, walks, wandering, pairs,
                bands, coordinates, reuses_columns,
            )  # fmt: skip

    else:

        def run_pass(
            table: Any, points: Any, out: Any, heap: Any, n: int, _columns: int, _oscillators: int,
            _walks: int, wandering: int, _pairs: int, _bands: int, coordinates: int,
        ) -> None:  # fmt: skip
            _run_filter(
                table, points, out, as_lanes(heap), n, _columns, _oscillators, _walks, wandering, _pairs,
                _bands, coordinates, np.int64(1),
            )  # fmt: skip

    # A cache file for each shape, so that processes compiling side by side cannot mix them up.
    run_pass.__qualname__ = "kalman_pass_" + ("_".join(map(str, shape)) or "any")
    return compile_callback(run_pass, PASS_SIGNATURE)


_passes: dict[tuple[int, ...], Any] = {}
_compile_lock = threading.Lock()


def attach_pass(system: System, reuses_columns: bool = False) -> System:
    """Return ``system`` with the address of a pass for its shape.

    ``reuses_columns`` says whether the table's ``ENDED_COLUMN`` column is ever set.
    """
    columns = system.table.shape[1] - ss.TREND
    components = 2 * (system.oscillators + system.pairs) + system.walks
    shape: tuple[int, ...] = ()
    if components <= _MAX_UNROLLED_COMPONENTS and columns <= _MAX_UNROLLED_COLUMNS:
        shape = (
            system.oscillators,
            system.walks,
            system.pairs,
            columns,
            min(system.bands, 2),
            int(reuses_columns),
        )
    if shape not in _passes:
        with _compile_lock:
            _passes[shape] = _passes.get(shape) or compile_pass(shape)
    heap_size = 0 if shape else compute_state_size(components, columns)
    return system._replace(address=_passes[shape].address, heap_size=heap_size)


class Workspace(NamedTuple):
    """Memory for `evaluate_into`. ``block`` holds eight parameter sets in the layout that a pass reads."""

    block: Floats
    term_values: Floats
    out: Floats
    heap: Floats


@step
def allocate_workspace(system: System, coordinates: int) -> Workspace:
    optimize_for_size()
    size = coordinates + system.pairs * ss.PAIR
    block, out, heap = (
        allocate_lanes(size + system.bands),
        allocate_lanes(np.int64(2)),
        allocate_lanes(system.heap_size),
    )
    return Workspace(block, np.empty(size), out, heap)


@scalar_step
def fill_lane(system: System, point: Floats, workspace: Workspace, lane: int) -> None:
    """Write one lane of ``workspace.block``: the coordinates, the pairs, then each band's amplitude."""
    optimize_for_size()
    block, values, offset = workspace.block, workspace.term_values, len(point)
    for c in range(len(point)):
        block[c * WIDTH + lane] = point[c]
    for term in range(len(system.terms)):
        count, parameter_count = system.terms[term, 1] * ss.PAIR, system.terms[term, 2]
        for c in range(parameter_count):
            slot = system.terms[term, 3 + c]
            values[c] = 1 / point[slot] if slot == ss.FREQUENCY else math.exp(point[slot])
        for c in range(count):
            values[parameter_count + c] = 0.0
        call_address(system.terms[term, 0], (values, values[parameter_count:]))
        for c in range(count):
            block[(offset + c) * WIDTH + lane] = values[parameter_count + c]
        offset += count
    for band in range(system.bands):
        amplitude = math.exp(point[len(point) - system.bands + band]) if band else 1.0
        block[(offset + band) * WIDTH + lane] = amplitude


@scalar_step
def evaluate_into(system: System, points: Floats, count: int, workspace: Workspace, results: Floats) -> None:
    """Write ln L and chi-square of the first ``count`` rows of ``points`` to the two rows of ``results``."""
    optimize_for_size()
    table, (block, _, out, heap), coordinates = system.table, workspace, points.shape[1]
    arguments = (
        table, block, out, heap, len(table), table.shape[1] - ss.TREND, system.oscillators, system.walks,
        system.wandering, system.pairs, system.bands, coordinates,
    )  # fmt: skip
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            fill_lane(system, points[min(first + lane, count - 1)], workspace, lane)
        call_address(system.address, arguments)
        for lane in range(min(WIDTH, count - first)):
            results[0, first + lane], results[1, first + lane] = out[lane], out[WIDTH + lane]


@kernel
def evaluate_likelihood(system: System, points: Floats) -> Floats:
    """Return rows of ln L (minus infinity where it fails) and chi-square, for each row of ``points``."""
    optimize_for_size()
    count, coordinates = points.shape
    results = np.empty((2, count))
    evaluate_into(system, points, count, allocate_workspace(system, coordinates), results)
    for row in range(count):
        for slot in range(coordinates):
            if math.isnan(points[row, slot]):
                results[0, row] = -np.inf
    return results


def build_table(time: Floats, variance: Floats, basis: Floats, value: Floats) -> Floats:
    """Return the table that a pass reads. ``basis`` has a row for each trend column."""
    table = np.zeros((len(time), ss.TREND + len(basis) + 1))
    np.subtract(time, time[0], out=table[:, ss.TIME])
    np.subtract(time[1:], time[:-1], out=table[1:, ss.TIME_STEP])
    table[:, ss.VARIANCE], table[:, ss.TREND : -1], table[:, -1] = variance, basis.T, value
    return table
