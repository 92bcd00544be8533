"""Features of a curve folded at each candidate frequency.

Points are first summed into phase bins, so the cost of a candidate is two passes over the points.
"""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics.jit import Floats, Ints, inlined, kernel, scalar_step, step
from starbeat.numerics.lanes import optimize_for_size
from starbeat.numerics.linear import cholesky, dot, solve_lower, solve_upper, subtract_multiple

ORDER, BIN_COUNT = 8, 256
_TERM_COUNT = 2 * ORDER + 1
_ANGLES = 2 * np.pi * np.outer(np.arange(_TERM_COUNT), np.arange(BIN_COUNT) + 0.5) / BIN_COUNT
_WAVES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).reshape(-1, BIN_COUNT)
"""Rows of cos 0, sin 0, cos 1, sin 1, ... at the middle of each bin."""
_BLOCK_COUNT = 8
_MIN_POINTS_PER_OFFSET = 40

# The first and last columns of a row, which other modules read by name.
EVIDENCE, SINE_EVIDENCE, WHITENED_SNR, LOG_RESIDUAL, LOG_ABSOLUTE_RESIDUAL, LOG_SCATTER, ALTERNATION = range(
    7
)
FOLD_FEATURE_COUNT = 137
LOG_MODEL_SIZE, COLOR_GAIN, COLOR_SHIFT, COLOR_ERROR = range(FOLD_FEATURE_COUNT - 4, FOLD_FEATURE_COUNT)


class FoldInput(NamedTuple):
    """One curve's points.

    ``color`` is each band's centred log wavelength; the last four are a `RedNoise`'s.
    """

    time: Floats
    value: Floats
    detrended: Floats
    weight: Floats
    group: Ints
    group_count: int
    dof: float
    color: Floats
    decay: Floats
    gain: Floats
    precision: Floats
    innovation: Floats


@inlined
def write_features(row: Floats, start: int, values: tuple[float, ...]) -> int:
    """Copy ``values`` into ``row`` from ``start``, and return the next free index."""
    for offset in range(len(values)):
        row[start + offset] = values[offset]
    return start + len(values)


@scalar_step
def assign_bins(time: Floats, frequency: float, bin_count: int, bins: Ints) -> None:
    """Number each point's phase bin over two cycles, so that odd and even cycles can be compared."""
    for n in range(len(time)):
        turns = time[n] * frequency / 2
        bins[n] = min(np.int32((turns - np.floor(turns)) * 2 * bin_count), 2 * bin_count - 1)


@step
def _fit_harmonics(sums: Floats, variance_sum: float, dof: float, fit: Floats) -> None:
    """Fit a ridge-regularised series to binned weights ``sums[0]`` and weighted values ``sums[1]``.

    The rows of ``fit`` get the coefficients, the log Bayes factor and log residual variance after each
    harmonic, and the sampling window's strength at each harmonic.
    """
    window, normal = np.empty(2 * _TERM_COUNT), np.zeros((_TERM_COUNT, _TERM_COUNT))
    coefficients, ridge = fit[0], np.empty(_TERM_COUNT)
    for k in range(2 * _TERM_COUNT):
        window[k] = dot(_WAVES[k], sums[0])
    normal[0, 0], coefficients[0] = window[0], dot(_WAVES[0], sums[1])
    for j in range(1, ORDER + 1):
        cosine, sine = 2 * j - 1, 2 * j
        coefficients[cosine], coefficients[sine] = (
            dot(_WAVES[2 * j], sums[1]),
            dot(_WAVES[2 * j + 1], sums[1]),
        )
        normal[cosine, 0], normal[sine, 0] = window[2 * j], window[2 * j + 1]
        for k in range(1, j + 1):
            above, below = 2 * (j + k), 2 * (j - k)
            normal[cosine, 2 * k - 1] = (window[below] + window[above]) / 2
            normal[cosine, 2 * k] = (window[above + 1] - window[below + 1]) / 2
            normal[sine, 2 * k - 1] = (window[above + 1] + window[below + 1]) / 2
            normal[sine, 2 * k] = (window[below] - window[above]) / 2
        ridge[j] = 0.1 * j * j * window[0] / dof
        normal[cosine, cosine] += ridge[j]
        normal[sine, sine] += ridge[j]
        fit[3, j - 1] = math.hypot(window[2 * j], window[2 * j + 1]) / window[0]
    cholesky(normal, _TERM_COUNT)
    solve_lower(normal, coefficients, _TERM_COUNT)
    total = max(variance_sum - coefficients[0] ** 2, 1e-12)
    remaining, occam, best = total, 0.0, 1
    for j in range(1, ORDER + 1):
        remaining -= coefficients[2 * j - 1] ** 2 + coefficients[2 * j] ** 2
        occam += math.log(normal[2 * j - 1, 2 * j - 1] * normal[2 * j, 2 * j] / ridge[j])
        fit[2, j - 1] = math.log(max(remaining / total, 1e-5))
        fit[1, j - 1] = -dof / 2 * fit[2, j - 1] - occam
        best = j if fit[1, j - 1] > fit[1, best - 1] else best
    used = 2 * max(best, 4) + 1
    solve_upper(normal, coefficients, used)
    for k in range(used, _TERM_COUNT):
        coefficients[k] = 0.0


@step
def _fit_fold(
    points: FoldInput, frequency: float, bins: Ints, value: Floats, sums: Floats, fit: Floats
) -> None:
    """Fit the fold. ``value`` gets the values less each group's offset, and ``sums`` their binned sums.

    Row 2 of ``sums`` is the weighted squares, row 3 the model and row 4 its derivative by phase.
    """
    time, weight, group = points.time, points.weight, points.group
    source = points.detrended if frequency * (time[-1] - time[0]) > 4 else points.value
    for n in range(len(time)):
        value[n] = source[n]
    assign_bins(time, frequency, BIN_COUNT, bins)
    needs_offsets = 1 < points.group_count > len(time) / _MIN_POINTS_PER_OFFSET
    for iteration in range(3 if needs_offsets else 1):
        if iteration:
            offsets = np.zeros((2, points.group_count))
            for n in range(len(time)):
                offsets[0, group[n]] += weight[n] * (value[n] - sums[3, bins[n] % BIN_COUNT] - fit[0, 0])
                offsets[1, group[n]] += weight[n]
            for n in range(len(time)):
                value[n] -= offsets[0, group[n]] / offsets[1, group[n]]
        for row in range(5):
            for b in range(BIN_COUNT):
                sums[row, b] = 0.0
        variance_sum = 0.0
        for n in range(len(time)):
            b, weighted = bins[n] & (BIN_COUNT - 1), weight[n] * value[n]
            sums[0, b] += weight[n]
            sums[1, b] += weighted
            sums[2, b] += weighted * value[n]
            variance_sum += weighted * value[n]
        _fit_harmonics(sums, variance_sum, points.dof, fit)
        for j in range(1, ORDER + 1):
            subtract_multiple(sums[3], -fit[0, 2 * j - 1], _WAVES[2 * j])
            subtract_multiple(sums[3], -fit[0, 2 * j], _WAVES[2 * j + 1])
            subtract_multiple(sums[4], j * fit[0, 2 * j - 1], _WAVES[2 * j + 1])
            subtract_multiple(sums[4], -j * fit[0, 2 * j], _WAVES[2 * j])


@scalar_step
def _describe_harmonics(fit: Floats, noise: float, row: Floats, start: int) -> int:
    """Write the evidence and size of each harmonic, and its phase relative to the first and the second."""
    optimize_for_size()
    for j in (0, 1, 2, 3, 5, 7):
        size = math.hypot(fit[0, 2 * j + 1], fit[0, 2 * j + 2])
        gain = fit[1, j] - (fit[1, j - 1] if j else 0.0)
        start = write_features(row, start, (gain / 5, fit[2, j], size / noise))
    for base, last in ((1, 6), (2, 4)):
        first = complex(fit[0, 2 * base - 1], -fit[0, 2 * base])
        turn = first.conjugate() / (abs(first) + 1e-9)
        rotation = turn
        for multiple in range(2, last + 1):
            rotation *= turn
            harmonic = complex(fit[0, 2 * base * multiple - 1], -fit[0, 2 * base * multiple])
            relative = 2 * multiple * harmonic * rotation / (abs(first) + abs(harmonic) + noise)
            start = write_features(row, start, (relative.real, relative.imag))
            if multiple <= 4 - base:
                direction = 2 * harmonic * rotation / (abs(harmonic) + 2 * noise + 0.01 * abs(first))
                start = write_features(row, start, (direction.real, direction.imag))
    return write_features(row, start, (3 * fit[3, 0], 3 * fit[3, 1], 3 * fit[3, 2], 3 * fit[3, 3]))


@scalar_step
def _describe_profile(sums: Floats, mean: float, row: Floats, start: int) -> int:
    """Write the binned fold from its faintest phase: 32 means, then 16 scatters and coverages."""
    optimize_for_size()
    faintest, brightest, weight_sum, gap, largest_gap = 0, 0, 0.0, 0, 0
    for b in range(BIN_COUNT):
        faintest = b if sums[3, b] > sums[3, faintest] else faintest
        brightest = b if sums[3, b] < sums[3, brightest] else brightest
        weight_sum += sums[0, b]
    for b in range(2 * BIN_COUNT):
        gap = 0 if sums[0, b & (BIN_COUNT - 1)] else gap + 1
        largest_gap = max(gap, largest_gap)
    prior_scatter = math.exp(row[LOG_RESIDUAL])
    for coarse in range(16):
        coverage = scatter = 0.0
        for half in range(2):
            mass, moment, square = 1e-9, 0.0, 0.0
            for offset in range(8):
                b = (faintest + 16 * coarse + 8 * half + offset - 4) & (BIN_COUNT - 1)
                mass, moment, square = mass + sums[0, b], moment + sums[1, b], square + sums[2, b]
            row[start + 2 * coarse + half] = (moment - mean * mass) / (mass + 0.2)
            coverage, scatter = coverage + mass, scatter + max(square - moment * moment / mass, 0.0)
        row[start + 32 + coarse] = 4 * math.sqrt(scatter / (coverage + 0.5))
        # The mean log scatter rewards a fold that is tight at some phases, whatever outliers the rest have.
        row[LOG_SCATTER] += (
            coverage / weight_sum * math.log((scatter + prior_scatter) / (coverage + 1) + 1e-5) / 2
        )
        row[start + 48 + coarse] = math.sqrt(16 * coverage / weight_sum) - 1
    rise = ((brightest - faintest) & (BIN_COUNT - 1)) / BIN_COUNT
    extremes = sums[3, faintest], sums[3, brightest]
    return write_features(row, start + 64, (4 * rise - 2, 10 * largest_gap / BIN_COUNT, *extremes))


@step
def _describe_residuals(
    points: FoldInput, frequency: float, bins: Ints, value: Floats,
    sums: Floats, mean: float, row: Floats, start: int
) -> int:  # fmt: skip
    """Write how well the model holds by block of time, by cycle, by band and under red noise."""
    optimize_for_size()
    time, count = points.time, len(points.time)
    blocks, odd = np.zeros((4, _BLOCK_COUNT)), np.zeros((2, 32))
    absolute = square = cube = fourth = lagged = previous = at_minimum = on_slopes = 0.0
    color_gain = color_shift = color_norm = shift_norm = slope_norm = 1e-9
    filtered = overlap = whitened_norm = cycle_sum = cycle_total = cycle_squares = cycle_max = 0.0
    cycle_end = time[0] + 1 / frequency
    for n in range(count):
        b, weight, block = bins[n] & (BIN_COUNT - 1), points.weight[n], n * _BLOCK_COUNT // count
        model, slope = sums[3, b], sums[4, b]
        residual = value[n] - mean - model
        weighted = weight * residual
        absolute += abs(weighted)
        square += weighted * residual
        cube += weighted * residual**2
        fourth += weighted * residual**3
        lagged, previous = lagged + weighted * previous, residual
        at_minimum += weighted * residual * model
        on_slopes += weighted * residual * slope**2
        blocks[0, block] += weighted * model
        blocks[1, block] += weight * model**2
        blocks[2, block] += weighted * slope
        blocks[3, block] += weight * slope**2
        odd[0, bins[n] >> 4] += weighted
        odd[1, bins[n] >> 4] += weight
        color_gain += weighted * model * points.color[n]
        color_norm += weight * (model * points.color[n]) ** 2
        color_shift += weighted * slope * points.color[n]
        shift_norm += weight * (slope * points.color[n]) ** 2
        slope_norm += weight * slope**2
        filtered *= points.decay[n]
        innovation = model - filtered
        filtered += points.gain[n] * innovation
        overlap += innovation * points.precision[n] * points.innovation[n]
        whitened_norm += innovation * points.precision[n] * innovation
        if time[n] > cycle_end:
            cycle_squares, cycle_sum, cycle_end = cycle_squares + cycle_sum**2, 0.0, time[n] + 1 / frequency
        cycle_sum += weight * (residual + model) * model
        cycle_total += weight * (residual + model) * model
        cycle_max = max(cycle_max, cycle_sum)
    variance, cycle_total = square / count + 1e-10, abs(cycle_total) + 1e-9
    alternation = gain_chi2 = shift_chi2 = model_norm = 0.0
    for b in range(16):
        mass = odd[1, b] * odd[1, b + 16] / (odd[1, b] + odd[1, b + 16] + 1e-9)
        difference = odd[0, b] / (odd[1, b] + 1e-9) - odd[0, b + 16] / (odd[1, b + 16] + 1e-9)
        alternation += mass * difference**2 / variance - (mass > 0)
    min_gain, max_gain = 1.0, 1.0
    for block in range(_BLOCK_COUNT):
        gain_chi2 += blocks[0, block] ** 2 / (blocks[1, block] + 1e-9)
        shift_chi2 += blocks[2, block] ** 2 / (blocks[3, block] + 1e-9)
        model_norm += blocks[1, block] + 1e-9
        gain = 1 + blocks[0, block] / (blocks[1, block] + 3 * variance)
        min_gain, max_gain = min(min_gain, gain), max(max_gain, gain)
    row[WHITENED_SNR] = overlap / math.sqrt(whitened_norm + 1e-9)
    row[LOG_ABSOLUTE_RESIDUAL] = math.log(absolute / count + 1e-4)
    row[ALTERNATION] = alternation / math.sqrt(32)
    gain_error, shift_error = math.sqrt(variance / color_norm), math.sqrt(variance / shift_norm)
    return write_features(row, start, (
        cube / count / variance**1.5, math.log(fourth / count / variance**2 + 0.1),
        3 * lagged / (square + 1e-9),
        3 * at_minimum / (square + 1e-9) / math.sqrt(model_norm / count),
        math.log(on_slopes / (square + 1e-9) / (slope_norm / count) + 0.1),
        math.log(gain_chi2 / variance / _BLOCK_COUNT + 0.1),
        math.log(shift_chi2 / variance / _BLOCK_COUNT + 0.1),
        5 * math.sqrt(gain_chi2 / model_norm),
        5 * math.sqrt(shift_chi2 / slope_norm), 2 * min_gain, 2 * max_gain,
        math.log(cycle_total**2 / (cycle_squares + cycle_sum**2 + 1e-18) + 0.1),
        4 * min(cycle_max / cycle_total, 2.0),
        2 * overlap / (whitened_norm + 1e-9), math.log(model_norm / count + 1e-6) / 2,
        color_gain / color_norm / (1 + gain_error**2),
        5 * color_shift / shift_norm / (1 + 25 * shift_error**2),
        2 * min(gain_error, 1.0),
    ))  # fmt: skip


@kernel
def extract_fold_features(points: FoldInput, frequencies: Floats) -> tuple[Floats, Floats]:
    """Return a row of features for each frequency, and the residuals from the fold at the first."""
    optimize_for_size()
    count = len(points.time)
    rows, residual = np.zeros((len(frequencies), FOLD_FEATURE_COUNT)), np.empty(count)
    bins, value = np.empty(count, np.int32), np.empty(count)
    sums, fit = np.empty((5, BIN_COUNT)), np.empty((4, _TERM_COUNT))
    for index in range(len(frequencies)):
        row, best = rows[index], 0
        _fit_fold(points, frequencies[index], bins, value, sums, fit)
        for j in range(ORDER):
            best = j if fit[1, j] > fit[1, best] else best
        row[EVIDENCE], row[SINE_EVIDENCE], row[LOG_RESIDUAL] = fit[1, best], fit[1, 0], fit[2, best]
        noise = 2 * math.sqrt(math.exp(fit[2, best]) / points.dof)
        start = _describe_harmonics(fit, noise, row, ALTERNATION + 1)
        start = _describe_profile(sums, fit[0, 0], row, start)
        _describe_residuals(points, frequencies[index], bins, value, sums, fit[0, 0], row, start)
        for n in range(count if index == 0 else 0):
            residual[n] = value[n] - fit[0, 0] - sums[3, bins[n] & (BIN_COUNT - 1)]
    return rows, residual
