"""Features of the deepest dips in a flattened curve, folded at each candidate frequency."""

import math

import numpy as np

from starbeat.learning.folds import assign_bins, write_features
from starbeat.numerics.jit import Floats, inlined, kernel, scalar_step, step
from starbeat.numerics.lanes import optimize_for_size

# The leading columns of a row, which the search reads by name. Phases are those at time 0.
PHASE, SECONDARY_PHASE, DUTY, DEPTH, SECONDARY_DEPTH, SNR, SECONDARY_SNR, REPEATED_SNR = range(8)
DIP_FEATURE_COUNT = 49
_MAX_DUTY = 0.2


@inlined
def _measure_box(cumulative: Floats, start: int, width: int) -> tuple[float, float]:
    """Return the weighted sum and the sum of weights in the bins from ``start``."""
    return (
        cumulative[0, start + width] - cumulative[0, start],
        cumulative[1, start + width] - cumulative[1, start] + 1e-9,
    )


@scalar_step
def _find_best_box(cumulative: Floats, first: int, last: int, width: int, sign: float) -> tuple[float, int]:
    """Return the highest signal-to-noise ratio among boxes that start in ``first..last``, and that start."""
    optimize_for_size()
    best, best_start = 0.0, first
    for start in range(first, last, 1 + width // 6):
        signal, mass = _measure_box(cumulative, start, width)
        # The added weight keeps one or two points from making a box.
        if sign * signal * abs(signal) > best * (mass + 2):
            best, best_start = signal * signal / (mass + 2), start
    return math.sqrt(best), best_start


@step
def _describe_repeats(
    time: Floats, value: Floats, weight: Floats, frequency: float, row: Floats, start: int
) -> int:  # fmt: skip
    """Write how alike the single dips are, and how much of the faint excess they explain."""
    optimize_for_size()
    depth, half_duty = row[DEPTH], row[DUTY] / 2
    parity = np.zeros((2, 2))
    current, dip_signal, dip_mass, dip_count, point_count = -1e18, 0.0, 1e-9, 0.0, 0.0
    total = squares = largest = largest_mass = chi2 = missing = scatter = explained = excess = 1e-9
    for n in range(len(time) + 1):
        cycle = 1e18
        if n < len(time):
            turns = time[n] * frequency - row[PHASE]
            cycle, faint = np.rint(turns), max(value[n] - 2, 0.0) * weight[n]
            secondary = abs(turns - row[SECONDARY_PHASE] - np.rint(turns - row[SECONDARY_PHASE]))
            excess += faint
            explained += faint if min(abs(turns - cycle), secondary) < 1.6 * half_duty else 0.0
            if abs(turns - cycle) > half_duty:
                continue
        if cycle != current and dip_count + point_count:
            dip_count, total, squares = dip_count + 1, total + dip_signal, squares + dip_signal**2
            chi2 += (dip_signal - depth * dip_mass) ** 2 / dip_mass
            missing += dip_mass if dip_signal < 0.3 * depth * dip_mass else 0.0
            largest, largest_mass = (
                (dip_signal, dip_mass) if dip_signal > largest else (largest, largest_mass)
            )
            parity[0, int(current) & 1] += dip_signal
            parity[1, int(current) & 1] += dip_mass
            dip_signal, dip_mass = 0.0, 1e-9
        if n < len(time):
            current, point_count = cycle, point_count + 1
            dip_signal, dip_mass = dip_signal + weight[n] * value[n], dip_mass + weight[n]
            scatter += weight[n] * (value[n] - depth) ** 2
    mass, balance = parity[1, 0] + parity[1, 1] + 1e-9, parity[1, 0] * parity[1, 1]
    difference = abs(parity[0, 0] / (parity[1, 0] + 1e-9) - parity[0, 1] / (parity[1, 1] + 1e-9)) * (
        balance > 0
    )
    row[REPEATED_SNR] = (total - largest) / math.sqrt(abs(mass - largest_mass) + 2)
    return write_features(row, start, (
        math.log(dip_count + 0.5), math.log(point_count + 0.5), math.log(total**2 / squares + 0.3),
        math.log(chi2 / max(dip_count - 1, 1.0) + 0.2),
        3 * math.sqrt(chi2 / mass) / (depth + 0.1), 5 * missing / mass,
        math.log(scatter / mass + 0.2), 3 * math.sqrt(scatter / mass) / (depth + 0.1), 3 * explained / excess,
        difference * math.sqrt(balance / mass), 3 * difference / (depth + 0.1), 8 * balance / mass**2,
    ))  # fmt: skip


@kernel
def extract_dip_features(time: Floats, value: Floats, weight: Floats, frequencies: Floats) -> Floats:
    """Return a row for each frequency. ``value`` is a `FlatSignal`'s, with a weighted mean near zero."""
    bin_count = 256 if len(time) < 600 else 512 if len(time) < 5000 else 2048
    rows, bins = np.zeros((len(frequencies), DIP_FEATURE_COUNT)), np.empty(len(time), np.int32)
    cumulative = np.empty((2, 3 * bin_count + 1))
    for index in range(len(frequencies)):
        row = rows[index]
        assign_bins(time, frequencies[index], bin_count, bins)
        for b in range(bin_count + 1):
            cumulative[0, b] = cumulative[1, b] = 0.0
        for n in range(len(time)):
            cumulative[0, (bins[n] & (bin_count - 1)) + 1] += weight[n] * value[n]
            cumulative[1, (bins[n] & (bin_count - 1)) + 1] += weight[n]
        for b in range(bin_count):
            cumulative[0, b + 1] += cumulative[0, b]
            cumulative[1, b + 1] += cumulative[1, b]
        for k in range(2):
            for b in range(1, 2 * bin_count + 1):
                cumulative[k, bin_count + b] = cumulative[k, bin_count] + cumulative[k, b]
        snr, first, width, trial_width = -1.0, 0, 1, 2
        while trial_width <= _MAX_DUTY * bin_count:
            trial_snr, trial_first = _find_best_box(cumulative, 0, bin_count, trial_width, 1.0)
            if trial_snr > snr:
                snr, first, width = trial_snr, trial_first, trial_width
            trial_width += 1 + trial_width // 3
        away = first + 2 * width, first + bin_count - 2 * width + 1
        secondary_snr, secondary = _find_best_box(cumulative, away[0], away[1], width, 1.0)
        bright_snr = _find_best_box(cumulative, away[0], away[1], width, -1.0)[0]
        signal, mass = _measure_box(cumulative, first, width)
        secondary_signal, secondary_mass = _measure_box(cumulative, secondary, width)
        depth, offset = max(signal / mass, 0.0), (secondary - first) / bin_count
        start = write_features(row, 0, (
            (first + width / 2) / bin_count, offset, width / bin_count,
            depth, secondary_signal / secondary_mass,
            snr, secondary_snr, 0.0, bright_snr,
            3 * secondary_signal / (secondary_mass + 0.3) / (depth + 0.1),
            abs(offset - 0.5) * bin_count / width,
        ))  # fmt: skip
        typical_mass = cumulative[1, bin_count] * width / bin_count
        for shift in (bin_count // 2, bin_count // 3):
            signal, mass = _measure_box(cumulative, first + shift, width)
            ratio = signal / (mass + 0.3) / (depth + 0.1)
            start = write_features(row, start, (signal / math.sqrt(mass + 2), 3 * ratio, mass / typical_mass))
        # Two zooms, in thirds of the primary's width and in halves of it.
        for center, parts, count in ((first, 3, 12), (secondary % bin_count, 2, 8)):
            stride = max(width // parts, 1)
            for part in range(count):
                left = center + width // 2 + bin_count + (part - count // 2) * stride
                signal, mass = _measure_box(cumulative, left, stride)
                row[start + part] = 2 * signal / (mass + 0.3) / (depth + 0.1)
            start += count
        _describe_repeats(time, value, weight, frequencies[index], row, start)
    return rows
