"""Sums of ``strength * exp(2 pi i f t)`` over uneven times, on an even grid of frequencies.

This is the type-1 non-uniform FFT with the kernel of Barnett, Magland & af Klinteberg (2019).
Light curves have far fewer points than frequencies, so it is done in blocks of frequencies that
stay in the cache, with an interleaved grid in each lane. Unlike a FINUFFT plan it needs no
set-up for each curve, and it can be called from a kernel.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from starbeat.numerics.elementary import cos_sin, exp, rotate
from starbeat.numerics.jit import Floats, Ints, step
from starbeat.numerics.lanes import WIDTH, as_lanes, maximum, splat, sqrt, store_lanes

_CACHED_CELLS = 256
_CACHE_MISSES = {3: 1.0, 4: 1.0, 5: 1.12, 6: 1.24, 7: 1.55, 8: 4.0, 9: 8.5}
"""How much slower each step is in a block of 4 ** digits cells, as measured."""
LANE_NUMBERS = np.arange(2.0 * WIDTH)


class Accuracy(NamedTuple):
    taps: int
    used_fraction: float
    """The fraction of each FFT's outputs that is used."""
    dtype: Any

    @property
    def width(self) -> int:
        """The number of lanes."""
        return WIDTH * 8 // np.dtype(self.dtype).itemsize


PRECISE = Accuracy(taps=10, used_fraction=0.5, dtype=np.float64)  # errors near 1e-9
COARSE = Accuracy(taps=5, used_fraction=0.75, dtype=np.float32)  # errors near 1e-3


class Plan(NamedTuple):
    cells: int
    width: int
    taps: int
    beta: float
    twiddles: Floats
    order: Ints
    """Where the FFT leaves each kept output, from the lowest frequency."""
    correction: Floats
    """One over the spreading kernel's own transform, at each kept output."""


class Spreading(NamedTuple):
    """The first cell that each time is spread to, and its kernel weight in each of ``taps`` cells."""

    first_cell: Ints
    weights: Floats


@lru_cache(maxsize=16)
def _build_plan(digits: int, accuracy: Accuracy) -> Plan:
    cells, taps = 4**digits, accuracy.taps
    beta = 0.97 * math.pi * taps * (1 - accuracy.used_fraction / 2)
    used_count = int(cells * accuracy.used_fraction)
    modes = np.arange(used_count) - used_count // 2
    reversed_digits = np.arange(cells).reshape([4] * digits).T.ravel()
    nodes, weights = np.polynomial.legendre.leggauss(4 * taps)
    shape = weights * np.exp(beta * (np.sqrt(1 - nodes**2) - 1))
    response: Any = sum(
        height * np.cos(math.pi * taps / cells * node * modes)
        for node, height in zip(nodes, shape, strict=True)
    )
    twiddles = np.exp(2j * math.pi / cells * np.outer(np.arange(cells // 4), [1, 2, 3]))
    return Plan(
        cells,
        accuracy.width,
        taps,
        beta,
        twiddles.view(float).astype(accuracy.dtype),
        reversed_digits[modes],
        (2 / taps / response).astype(accuracy.dtype),
    )


@lru_cache(maxsize=1024)
def choose_plan(points: int, frequencies: int, accuracy: Accuracy) -> Plan:
    """Balance spreading, done again for each block, against the FFT, slower in large blocks."""

    def estimate_cost(digits: int) -> float:
        blocks = math.ceil(frequencies / (accuracy.width * accuracy.used_fraction * 4**digits))
        return blocks * _CACHE_MISSES[digits] * (points * (accuracy.taps + 4) + 2 * digits * 4**digits)

    return _build_plan(min(_CACHE_MISSES, key=estimate_cost), accuracy)


@step
def allocate_cells(plan: Plan, count: int) -> Floats:
    """Return uninitialised memory for ``count`` complex lanes of the plan's dtype, cache-line aligned."""
    memory = np.empty((2 * count + 1) * plan.width, plan.correction.dtype)
    return memory[np.int64(memory.ctypes.data) // memory.itemsize * -1 % plan.width :]


@step
def compute_spreading(plan: Plan, time: Floats, spacing: float) -> Spreading:
    first_cell = np.empty(len(time), np.int64)
    weights = np.empty(len(time) * plan.taps + 2 * WIDTH, plan.correction.dtype)
    for n in range(len(time)):
        turns = time[n] * spacing * plan.width
        start = (turns - math.floor(turns)) * plan.cells - plan.taps / 2
        first_cell[n] = math.ceil(start)
        for part in range(0, plan.taps, WIDTH):
            z = (as_lanes(LANE_NUMBERS)[0] + (part + first_cell[n] - start)) * (2 / plan.taps) - 1.0
            weight = exp(plan.beta * (sqrt(maximum(1.0 - z * z, 0.0)) - 1.0))
            store_lanes(weights, n * plan.taps + part, weight)
    return Spreading(first_cell, weights)


@step
def fill_block_phasors(plan: Plan, time: Floats, first: float, spacing: float, phasors: Floats) -> None:
    """Store ``exp(2 pi i f t)`` at the central frequency of each lane, for the block from ``first`` on."""
    for lane in range(0, plan.width, WIDTH):
        central = first + spacing * (as_lanes(LANE_NUMBERS)[0] + (len(plan.order) // 2 * plan.width + lane))
        for n in range(len(time)):
            cosine, sine = cos_sin(central, splat(time[n]))
            store_lanes(phasors, 2 * n * plan.width + lane, cosine)
            store_lanes(phasors, (2 * n + 1) * plan.width + lane, sine)


@step
def transform_block(
    plan: Plan, spreading_weights: Spreading, phasors: Floats, strength: Floats, doubled: bool, cells: Floats
) -> None:
    """Fill ``cells`` with one block's sums, or with those at twice its frequencies.

    Output j is at ``2 * plan.order[j]`` (real, then imaginary), still to be multiplied by
    ``plan.correction[j]``.
    """
    grid, phasor = as_lanes(cells), as_lanes(phasors)
    for c in range(2 * plan.cells):
        grid[c] = 0.0
    first_cell, weights = spreading_weights
    for n in range(len(strength)):
        real, imaginary = phasor[2 * n], phasor[2 * n + 1]
        if doubled:
            real, imaginary = rotate(real, imaginary, real, imaginary)
        real, imaginary, cell = real * strength[n], imaginary * strength[n], first_cell[n]
        for tap in range(plan.taps):
            c, weight = 2 * ((cell + tap) & (plan.cells - 1)), weights[np.uint64(n * plan.taps + tap)]
            grid[c] += real * weight
            grid[c + 1] += imaginary * weight
    _run_fft(plan.cells, plan.twiddles, cells)


@step
def _run_fft(size: int, twiddles: Floats, cells: Floats) -> None:
    """Radix 4, in place, leaving the outputs in digit-reversed order. Depth first, to stay in the cache."""
    chunk_size = min(size, _CACHED_CELLS)
    for first in range(0, size, chunk_size):
        length = size
        while length >= 4:
            if first % length == 0:
                _apply_butterflies(
                    first, first + max(length, chunk_size), length, size // length, twiddles, cells
                )
            length //= 4


@step
def _apply_butterflies(
    first: int, end: int, length: int, stride: int, twiddles: Floats, cells: Floats
) -> None:
    gap = length // 2
    for start in range(first, end, length):
        for j in range(length // 4):
            x, w = as_lanes(cells) + 2 * (start + j), np.uint64(j * stride)
            sum_re, sum_im = x[0] + x[2 * gap], x[1] + x[2 * gap + 1]
            dif_re, dif_im = x[0] - x[2 * gap], x[1] - x[2 * gap + 1]
            odd_re, odd_im = x[gap] + x[3 * gap], x[gap + 1] + x[3 * gap + 1]
            rot_re, rot_im = x[3 * gap + 1] - x[gap + 1], x[gap] - x[3 * gap]
            output_1 = dif_re + rot_re, dif_im + rot_im
            output_2 = sum_re - odd_re, sum_im - odd_im
            output_3 = dif_re - rot_re, dif_im - rot_im
            if j:
                output_1 = rotate(output_1[0], output_1[1], twiddles[w, 0], twiddles[w, 1])
                output_2 = rotate(output_2[0], output_2[1], twiddles[w, 2], twiddles[w, 3])
                output_3 = rotate(output_3[0], output_3[1], twiddles[w, 4], twiddles[w, 5])
            x[0], x[1] = sum_re + odd_re, sum_im + odd_im
            x[gap], x[gap + 1] = output_1
            x[2 * gap], x[2 * gap + 1] = output_2
            x[3 * gap], x[3 * gap + 1] = output_3
