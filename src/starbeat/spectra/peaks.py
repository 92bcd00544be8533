"""Finding and smoothing the peaks of a sampled spectrum."""

import numpy as np

from starbeat.numerics.jit import Floats, Ints, inlined, jit_with_gil, kernel, step
from starbeat.numerics.lanes import WIDTH, as_lanes, maximum, total, where_less


@inlined
def _find_next_above(power: Floats, k: int, floor: float) -> int:
    while k % WIDTH and k < len(power) and not power[k] > floor:
        k += 1
    while k % WIDTH == 0 and k + 4 * WIDTH <= len(power):
        block = as_lanes(power) + k // WIDTH
        if total(
            where_less(floor, maximum(maximum(block[0], block[1]), maximum(block[2], block[3])), 1.0, 0.0)
        ):
            break
        k += 4 * WIDTH
    while k < len(power) and not power[k] > floor:
        k += 1
    return k


@kernel
def find_highest_peaks(power: Floats, count: int) -> Floats:
    """Rows of position (a fractional index) and height of the highest local maxima, best first."""
    peaks = np.zeros((2, count))
    peak_count, floor, last = 0, 0.0, len(power) - 1
    k = -1
    while True:
        k = _find_next_above(power, k + 1, floor)
        if k > last:
            break
        middle = power[k]
        left, right = power[k - 1] if k else 0.0, power[k + 1] if k < last else 0.0
        if middle <= left or middle < right:
            continue
        shift = 0.5 * (right - left) / (2 * middle - left - right) if 0 < k < last else 0.0
        height = middle + 0.25 * (right - left) * shift
        if peak_count == count and height <= peaks[1, count - 1]:
            continue
        peak_count = min(peak_count + 1, count)
        rank = peak_count - 1
        while rank and peaks[1, rank - 1] < height:
            peaks[0, rank], peaks[1, rank] = peaks[0, rank - 1], peaks[1, rank - 1]
            rank -= 1
        peaks[0, rank], peaks[1, rank] = k + shift, height
        # A sample this far below the last peak kept cannot rise above it by interpolation.
        floor = 0.88 * peaks[1, count - 1]
    return peaks[:, :peak_count].copy()


@step
def _smooth_and_decimate(power: Floats) -> Floats:
    """Smooth with a triangle and keep every fourth sample: output k is centred on input 4 k."""
    out, last = np.empty((len(power) + 3) // 4), len(power) - 1
    for k in range(len(out) - 2):
        n = np.uint64(4 * k)
        outer = power[n + np.uint64(1)] + power[n + np.uint64(7)]
        middle = power[n + np.uint64(2)] + power[n + np.uint64(6)]
        inner = power[n + np.uint64(3)] + power[n + np.uint64(5)]
        out[np.uint64(k + 1)] = (outer + 2 * middle + 3 * inner + 4 * power[n + np.uint64(4)]) * 0.0625
    for k in (0, len(out) - 1):
        out[k] = 0.0
        for lag in range(-3, 4):
            out[k] += (4 - abs(lag)) / 16 * power[min(abs(4 * k + lag), last)]
    return out


@kernel
def find_peaks_at_every_width(power: Floats, count: int) -> Floats:
    """Rows of position, height and width of the highest peaks, as the smoothing grows fourfold."""
    peaks, peak_count, width = np.empty((3, 16 * count)), 0, 1
    while len(power) > 2:
        level_peaks = find_highest_peaks(power, count)
        for k in range(level_peaks.shape[1]):
            peaks[0, peak_count], peaks[1, peak_count], peaks[2, peak_count] = (
                level_peaks[0, k] * width,
                level_peaks[1, k],
                width,
            )
            peak_count += 1
        power, width = _smooth_and_decimate(power), 4 * width
    return peaks[:, :peak_count].copy()


@jit_with_gil
def select_distinct_peaks(frequencies: Floats, scores: Floats, separation: float, count: int) -> Ints:
    """Return the indices of the ``count`` best ``scores`` with no better one within ``separation``."""
    selected, is_taken = np.empty(count, np.int64), np.zeros(len(scores), np.bool_)
    for rank in range(count):
        best = -1
        for index in range(len(scores)):
            if not is_taken[index] and (best < 0 or scores[index] > scores[best]):
                best = index
        if best < 0:
            return selected[:rank]
        selected[rank] = best
        for index in range(len(scores)):
            is_taken[index] |= abs(frequencies[index] - frequencies[best]) < separation
    return selected
