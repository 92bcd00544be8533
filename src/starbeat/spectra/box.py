"""Proposing the frequencies of eclipses and transits.

A train of dips has equal power in all its harmonics up to one over its duty cycle. So one transform and sums
over harmonics, as in pulsar searches, leave a few dozen frequencies, and only those are folded (Kovács et al.
2002).
"""

import math
from typing import Any

import numpy as np

from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.lanes import optimize_for_size
from starbeat.spectra.peaks import find_highest_peaks, select_distinct_peaks
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.sampling import Grid

_MAX_BINS = 2048
_MAX_DUTY = 0.2
_SHORTEST_TRANSIT_DAYS = 0.035
"""At a period of one day. It grows as the cube root of the period."""
_MAX_FREQUENCIES = 2_000_000
_TIME_BIN_DAYS = 0.02
_PEAKS_PER_LEVEL = 14
_FEW_DIPS, _MAX_GRID_COST = 14, 6_000_000
SCORE, DUTY = range(2)


@kernel
def fold_boxes(time: Floats, value: Floats, weight: Floats, frequencies: Floats, shortest: float) -> Floats:
    """Return rows of the best box's score and duty cycle at each frequency.

    Dips are positive, and the weighted mean of ``value`` is zero. ``shortest`` is in days. The score is a
    rough log posterior, lowered where the span holds so few cycles that any two dips would fit.
    """
    boxes, sums = np.zeros((2, len(frequencies))), np.empty((2, 2 * _MAX_BINS + 1))
    bins, weighted, weight_sum, total = np.empty(len(time), np.uint32), np.empty(len(time)), 0.0, 1e-12
    for n in range(len(time)):
        weighted[n] = weight[n] * value[n]
        weight_sum += weight[n]
        total += weighted[n] * value[n]
    signal, mass, regularizer = sums[0], sums[1], weight_sum / len(time)
    for index, frequency in enumerate(frequencies):
        duty = max(shortest * frequency, _SHORTEST_TRANSIT_DAYS * frequency ** (2 / 3), 3 / len(time))
        bin_count = min(max(int(1.5 / duty), 48), _MAX_BINS)
        for b in range(bin_count + 1):
            signal[b] = mass[b] = 0.0
        for n in range(len(time)):
            turns = time[n] * frequency
            phase_bin: Any = np.int32((turns - np.floor(turns)) * bin_count)
            bins[n] = min(phase_bin, bin_count - 1) + 1
        for n in range(len(time)):
            signal[bins[n]] += weighted[n]
            mass[bins[n]] += weight[n]
        for b in range(1, bin_count + 1):
            signal[b] += signal[b - 1]
            mass[b] += mass[b - 1]
        for b in range(1, bin_count // 4):
            signal[bin_count + b], mass[bin_count + b] = (
                signal[bin_count] + signal[b],
                mass[bin_count] + mass[b],
            )
        best, width, boxes[DUTY, index] = 0.0, 1, duty
        while width <= min(_MAX_DUTY, 10 * duty) * bin_count:
            for b in range(0, bin_count, 1 + width // 5):
                inside, held = signal[b + width] - signal[b], mass[b + width] - mass[b] + regularizer
                if inside * abs(inside) > best * held:
                    best, boxes[DUTY, index] = inside * inside / held, width / bin_count
            width += 1 + width // 2
        cycle_count = frequency * (time[-1] - time[0])
        explained = min(best / total, 0.98) * (1 - 1 / (cycle_count + 0.8))
        boxes[SCORE, index] = -len(time) / 2 * math.log1p(-explained) - math.log(cycle_count)
    return boxes


@kernel
def _add_odd_harmonics(power: Floats, previous: Floats, harmonic_count: int, threshold: float) -> Floats:
    """Return sums over twice the harmonics of ``previous``, where that exceeds ``threshold``; elsewhere 0.

    Entry j is for the frequency whose last harmonic is ``power[j]``.
    """
    optimize_for_size()
    sums, survivors, count = np.zeros(len(power)), np.empty(len(power) + 1, np.int64), 0
    for j in range(len(power)):
        survivors[count] = j
        count += previous[np.uint64((j + 1) >> 1)] > threshold
    for k in range(count):
        j = survivors[k]
        total, stride = previous[np.uint64((j + 1) >> 1)], (j << 32) // harmonic_count
        for odd in range(1, harmonic_count, 2):
            total += power[np.uint64((odd * stride + (1 << 31)) >> 32)]
        sums[j] = total
    return sums


def _find_harmonic_peaks(
    time: Floats, value: Floats, weight: Floats, limits: tuple[float, float], highest: float
) -> Floats:
    """Return the frequencies whose harmonics, up to the frequency ``highest``, hold the most power."""
    spacing = 1 / (2.5 * (time[-1] - time[0]))
    grid = Grid(0.0, spacing, min(int(highest / spacing) + 8, _MAX_FREQUENCIES))
    sums = power = compute_classical_power(time, weight, value, grid)
    mean_power, frequencies, harmonic_count = float(power[::7].mean()), [np.empty(0)], 2
    while harmonic_count <= min(max(len(time) / 10, 8), 256) and harmonic_count * limits[0] < 2 * highest:
        # A sum that will be significant is, with half of its harmonics, already above the average.
        half = harmonic_count / 2
        threshold = mean_power * (half + 1.2 * math.sqrt(half)) if half >= 2 and grid.size > 20_000 else 0.0
        sums = _add_odd_harmonics(power, sums, harmonic_count, threshold)
        first, last = (int(limit * harmonic_count / spacing) for limit in limits)
        if harmonic_count > 2 and len(allowed := sums[first : last + 2]) > 2:
            positions = first + find_highest_peaks(allowed, _PEAKS_PER_LEVEL)[0]
            frequencies.append(np.add.outer([-0.25, 0.25], positions).ravel() * spacing / harmonic_count)
        harmonic_count *= 2
    return np.concatenate(frequencies)


def _list_few_dip_frequencies(time: Floats, value: Floats, weight: Floats, highest: float) -> Floats:
    """A few dips give a forest of harmonics, so their frequencies are listed directly.

    Where the folds are cheap enough, that is a full grid. Otherwise it is those that align the deepest dips.
    """
    span = time[-1] - time[0]
    # The step in frequency is the duty cycle over the span, which makes the cube root of frequency uniform.
    roots = np.arange(span ** (-1 / 3), (_FEW_DIPS / span) ** (1 / 3), _SHORTEST_TRANSIT_DAYS / 2.5 / span)
    if span < len(time) / 10 and len(roots) * len(time) < _MAX_GRID_COST:
        return roots**3
    score, deepest = value * np.sqrt(weight), []
    for _ in range(3):
        deepest.append(time[score.argmax()])
        score = np.where(np.abs(time - deepest[-1]) < 0.3, 0, score)
    separation = min(abs(deepest[1] - deepest[0]), abs(deepest[2] - deepest[0]), abs(deepest[2] - deepest[1]))
    cycles = np.arange(1, min(highest * separation, 30_000 / len(time) + 8) + 1)
    return cycles / (separation + 1e-9)


def _bin_in_time(time: Floats, value: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    starts = np.flatnonzero(np.diff(time // _TIME_BIN_DAYS, prepend=-np.inf))
    mass, time_sum, value_sum = (np.add.reduceat(weight * column, starts) for column in (1.0, time, value))
    return time_sum / mass, value_sum / mass, mass


def find_box_frequencies(
    time: Floats, value: Floats, weight: Floats, limits: tuple[float, float], seeds: Floats, count: int
) -> tuple[Floats, Floats]:
    """Return the frequencies of the best ``count`` trains of dips between ``limits``, and their `fold_boxes`.

    ``value`` is flat, and positive when faint. ``seeds`` are further frequencies to try.
    """
    span, cadence = (
        time[-1] - time[0],
        float(np.partition(np.diff(time), len(time) // 2 - 1)[len(time) // 2 - 1]),
    )
    # A dip is seen only if some points fall in it, so sparse curves need few harmonics.
    highest = min(max(0.5 / max(cadence, 1e-9), 12.0), 32.0) if cadence < 0.1 and span < 1600 else 12.0
    limits = max(limits[0], 1 / span), min(limits[1], highest / 4)
    if limits[0] >= limits[1]:
        return np.empty(0), np.empty((2, 0))
    if cadence < _TIME_BIN_DAYS / 1.5 and span > 1:
        time, value, weight = _bin_in_time(time, value, weight)
    # One deep event must not outweigh a train of shallow ones.
    value = np.minimum(value, np.partition(value, -1 - len(value) // 150)[-1 - len(value) // 150])
    value = value - weight @ value / weight.sum()

    def select_best(frequencies: Floats, kept_count: int) -> tuple[Floats, Floats]:
        frequencies = frequencies[(frequencies >= limits[0]) & (frequencies <= limits[1])]
        boxes = fold_boxes(time, value, weight, frequencies, 0.4 / highest)
        kept = select_distinct_peaks(frequencies, boxes[SCORE], 0.2 / span, kept_count)
        return frequencies[kept], boxes[:, kept]

    def add_neighbors(frequencies: Floats, boxes: Floats, step: float) -> Floats:
        return (frequencies + np.outer(np.arange(-2, 3) * step / span, boxes[DUTY])).ravel()

    trials = [
        _find_harmonic_peaks(time, value, weight, limits, highest),
        _list_few_dip_frequencies(time, value, weight, limits[1]),
        np.add.outer(np.arange(-2, 3) * 0.05 / span, seeds).ravel(),
    ]
    frequencies, boxes = select_best(np.concatenate(trials), count + 6)
    multiples = np.outer(frequencies[:3], [1 / 5, 1 / 3, 0.5, 2, 3]).ravel()
    frequencies, boxes = select_best(np.append(add_neighbors(frequencies, boxes, 0.6), multiples), count + 2)
    return select_best(add_neighbors(frequencies, boxes, 0.2), count)
