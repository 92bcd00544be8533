"""Removing slow changes from a signal without removing its eclipses or transits."""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.lanes import optimize_for_size
from starbeat.numerics.running import compute_running_median
from starbeat.spectra.signal import SIGMA_PER_MAD, Signal, compute_median

_KNOT_SPACING = 0.03
_LONGEST_BRIDGED_GAP = 0.35
_CUTOFF_FREQUENCIES = (0.35, 0.7, 1.3, 2.4)
_TYPICAL_TRANSIT_DAYS = 0.11
_GROUND_WINDOW_DAYS, _MIN_WINDOW_POINTS = 20.0, 31
_THIRD_DIFFERENCE = np.array([-1.0, 3.0, -3.0, 1.0])


class FlatSignal(NamedTuple):
    """``value`` is in units of ``scatter``, which is in the signal's; ``weight`` has a median near 1."""

    value: Floats
    weight: Floats
    scatter: float
    cutoff_frequency: float


@kernel
def smooth_with_spline(time: Floats, value: Floats, weight: Floats, cutoff_frequency: float) -> Floats:
    """Return a penalised spline (Eilers 2003) whose response is ``1 / (1 + (f / cutoff_frequency) ** 6)``.

    The pieces on either side of a long gap are independent.
    """
    optimize_for_size()
    position, piece_start = np.empty(len(time)), np.zeros(len(time), np.int64)
    origin, first_knot, weight_sum = time[0], 0, 0.0
    for n in range(len(time)):
        if n and time[n] - time[n - 1] > _LONGEST_BRIDGED_GAP:
            origin, first_knot = time[n], int(position[n - 1]) + 2
        position[n], piece_start[n] = first_knot + (time[n] - origin) / _KNOT_SPACING, first_knot
        weight_sum += weight[n]
    knot_count = int(position[-1]) + 2
    # Row k of `band` holds the entries (k, k), (k, k - 1), (k, k - 2) and (k, k - 3).
    band, knots = np.zeros((knot_count + 3, 4)), np.zeros(knot_count + 3)
    starts_piece = np.zeros(knot_count, np.bool_)
    for n in range(len(time)):
        k = int(position[n])
        right = position[n] - k
        band[k, 0] += weight[n] * (1 - right) ** 2
        band[k + 1, 0] += weight[n] * right**2
        band[k + 1, 1] += weight[n] * right * (1 - right)
        knots[k] += weight[n] * value[n] * (1 - right)
        knots[k + 1] += weight[n] * value[n] * right
        starts_piece[piece_start[n]] = True
    density = weight_sum / knot_count
    penalty = density / (2 * math.pi * cutoff_frequency * _KNOT_SPACING) ** 6
    for k in range(knot_count):
        if k and not starts_piece[k]:
            # A weak penalty on the slope keeps a piece with few points, or a gap, from extrapolating.
            band[k, 0] += 0.02 * density
            band[k - 1, 0] += 0.02 * density
            band[k, 1] -= 0.02 * density
        if k >= 3 and not (starts_piece[k] or starts_piece[k - 1] or starts_piece[k - 2]):
            for a in range(4):
                for b in range(a + 1):
                    band[k - 3 + a, a - b] += penalty * _THIRD_DIFFERENCE[a] * _THIRD_DIFFERENCE[b]
    for k in range(knot_count):
        band[k, 0] += 1e-6 * density
    for k in range(knot_count):
        for a in range(1, 4):
            multiplier = band[k + a, a] / band[k, 0]
            knots[k + a] -= multiplier * knots[k]
            for b in range(1, a + 1):
                band[k + a, a - b] -= multiplier * band[k + b, b]
    for k in range(knot_count - 1, -1, -1):
        for a in range(1, 4):
            knots[k] -= band[k + a, a] * knots[k + a]
        knots[k] /= band[k, 0]
    for n in range(len(time)):
        k = int(position[n])
        position[n] = knots[k] + (position[n] - k) * (knots[k + 1] - knots[k])
    return position


def _compute_scatter(residual: Floats) -> float:
    return SIGMA_PER_MAD * compute_median(np.abs(residual[:: 1 + len(residual) // 1000])) + 1e-9


def _compute_robust_weight(residual: Floats) -> Floats:
    squared = (residual / (3 * _compute_scatter(residual))) ** 2
    return 1 / (1 + squared * squared) + 1e-6


def _fit_continuous_trend(time: Floats, value: Floats) -> tuple[Floats, float]:
    """Return the spline, and its cutoff, that leave a typical transit the highest signal-to-noise ratio."""
    weight = _compute_robust_weight(
        value - compute_running_median(time, value, 0.8, time, _MIN_WINDOW_POINTS)
    )
    bin_starts = np.flatnonzero(np.diff(time // _TYPICAL_TRANSIT_DAYS, prepend=-np.inf))
    best_noise, best_cutoff, best_trend = math.inf, 0.0, value
    for cutoff in _CUTOFF_FREQUENCIES:
        trend = smooth_with_spline(time, value, weight, cutoff)
        binned = np.add.reduceat(value - trend, bin_starts)
        noise = _compute_scatter(binned) / (1 - 2 * cutoff * _TYPICAL_TRANSIT_DAYS)
        if noise < best_noise:
            best_noise, best_cutoff, best_trend = noise, cutoff, trend
    for _ in range(2):
        best_trend = smooth_with_spline(time, value, _compute_robust_weight(value - best_trend), best_cutoff)
    return best_trend, best_cutoff


def flatten_signal(signal: Signal) -> FlatSignal:
    """Return the signal without slow changes or flares, with dips positive."""
    time, value = signal.time, signal.clipped
    if signal.is_continuous:
        trend, cutoff = _fit_continuous_trend(time, value)
    else:
        trend = compute_running_median(time, value, _GROUND_WINDOW_DAYS, time, _MIN_WINDOW_POINTS)
        cutoff = 1 / _GROUND_WINDOW_DAYS
    flat = value - trend
    scatter = max(_compute_scatter(flat), 1e-3 * float(flat.std()))
    # The scatter sets the scale, since overstated errors would hide a dip.
    variance = signal.variance + max(scatter**2 - compute_median(signal.variance), 0.3 * scatter**2)
    return FlatSignal(np.maximum(flat / scatter, -3.0), compute_median(variance) / variance, scatter, cutoff)
