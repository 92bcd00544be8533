"""Features of the unfolded curve.

None depends on the mean magnitude, the position, the colour, the survey's name or the origin of time.
"""

import math

import numpy as np

from starbeat.learning.folds import write_features
from starbeat.learning.views import CurveViews
from starbeat.numerics.jit import Floats, Ints, kernel, scalar_step, step
from starbeat.numerics.lanes import optimize_for_size
from starbeat.spectra.signal import compute_median
from starbeat.spectra.spectrum import Spectrum

_LAG_BIN_COUNT, _TIME_BIN_COUNT, _EVENT_BIN_COUNT = 14, 16, 8
_QUANTILES = np.array([0, 0.01, 0.04, 0.12, 0.3, 0.7, 0.88, 0.96, 0.99, 0.99999])
_BAND_EDGES = np.geomspace(1e-3, 25, 17)
_MODE_RATIOS = np.array([0.5, 0.62, 0.71, 0.745, 0.775, 0.805, 0.9, 0.99])
_MODE_RATIO_WIDTHS = np.array([0.01, 0.02, 0.02, 0.008, 0.012, 0.012, 0.06, 0.02])
_MAX_POINT_COUNT = 8000
_POWER_SAMPLE_COUNT = 128
_TIME_FEATURE_COUNT = 3 * _LAG_BIN_COUNT + 7 + 2 * _TIME_BIN_COUNT + 4 * _EVENT_BIN_COUNT + 6 + 9


@step
def _describe_structure(time: Floats, value: Floats, row: Floats) -> int:
    """Write the mean absolute change by lag, whether the lag is sampled, its tails, and its asymmetry."""
    optimize_for_size()
    sums, separation = np.zeros((4, _LAG_BIN_COUNT)), 1
    while separation < len(time):
        for n in range(0, len(time) - separation, 1 + len(time) // 500):
            lag, change = time[n + separation] - time[n], value[n + separation] - value[n]
            index, edge = 0, 0.008
            while lag > edge and index < _LAG_BIN_COUNT - 1:
                index, edge = index + 1, 2.7 * edge
            sums[0, index] += 1
            sums[1, index] += abs(change)
            sums[2, index] += change**2
            sums[3, index] += change**3
        separation += 1 + separation // 2
    for index in range(_LAG_BIN_COUNT):
        count, absolute, square = sums[0, index] + 1e-9, sums[1, index] + 1e-9, sums[2, index] + 1e-9
        confidence = count / (count + 4)
        tails = 4 * (absolute / math.sqrt(square * count) - 0.8) * (count > 3)
        write_features(
            row, 3 * index, (confidence * math.log(absolute / count + 0.01), confidence, confidence * tails)
        )
    for index in range(0, _LAG_BIN_COUNT, 2):
        count, square = sums[0, index] + sums[0, index + 1], sums[2, index] + sums[2, index + 1] + 1e-9
        skewness = (sums[3, index] + sums[3, index + 1]) * math.sqrt(count) / square**1.5
        row[3 * _LAG_BIN_COUNT + index // 2] = 2 * skewness * count / (count + 10)
    return 3 * _LAG_BIN_COUNT + _LAG_BIN_COUNT // 2


@step
def _describe_event(time: Floats, value: Floats, row: Floats, start: int) -> int:
    """Write the profile on either side of the brightest event, and how often the curve comes near it."""
    optimize_for_size()
    peak, height, count = 1, -np.inf, len(time)
    for n in range(1, count - 1):
        # The median of three, so that no single outlier is an event.
        light = -max(min(value[n - 1], value[n]), min(max(value[n - 1], value[n]), value[n + 1]))
        peak, height = (n, light) if light > height else (peak, height)
    sums, span = np.zeros((2, 2 * _EVENT_BIN_COUNT)), time[-1] - time[0]
    event_count = bright_count = first = last = 0.0
    for n in range(count):
        index, edge = 0, 0.6
        while abs(time[n] - time[peak]) > edge and index < _EVENT_BIN_COUNT - 1:
            index, edge = index + 1, 2.8 * edge
        index += _EVENT_BIN_COUNT * (n > peak)
        sums[0, index] += 1
        sums[1, index] -= value[n]
        if -value[n] > height / 2:
            event_count += n == 0 or -value[n - 1] <= height / 2
            first, last, bright_count = first if bright_count else time[n], time[n], bright_count + 1
    for index in range(2 * _EVENT_BIN_COUNT):
        level = 2 * sums[1, index] / (sums[0, index] + 0.2) / (abs(height) + 0.3)
        start = write_features(row, start, (level, sums[0, index] / (sums[0, index] + 1)))
    decline_ratio = (last - time[peak] + 0.3) / (abs(time[peak] - first) + 0.3)
    return write_features(row, start, (
        height, math.log(event_count + 0.5), 5 * bright_count / count,
        math.log((last - first) / span + 0.003),
        4 * (time[peak] - time[0]) / span - 2, math.log(decline_ratio + 1e-3) if last >= time[peak] else 0.0,
    ))  # fmt: skip


@kernel
def _describe_time_series(time: Floats, raw: Floats, variance: Floats, band: Ints) -> Floats:
    optimize_for_size()
    row, value, count = np.zeros(_TIME_FEATURE_COUNT), np.empty(len(time)), len(time)
    mean = square = 0.0
    for n in range(count):
        mean, square = mean + raw[n] / count, square + raw[n] ** 2 / count
    deviation = math.sqrt(max(square - mean**2, 1e-12))
    sums = np.zeros((2, _TIME_BIN_COUNT))
    cube = fourth = lagged = across = across_count = running = step_size = error_sum = error_square = (
        overlap
    ) = 0.0
    for n in range(count):
        value[n] = z = (raw[n] - mean) / deviation
        index = int((time[n] - time[0]) / (time[-1] - time[0]) * (_TIME_BIN_COUNT - 1e-6))
        sums[0, index] += 1
        sums[1, index] += z
        cube, fourth, running = cube + z**3 / count, fourth + z**4 / count, running + z
        step_size = max(step_size, running**2 / ((n + 3) * (count - n + 2)))
        error = math.sqrt(math.sqrt(variance[n]))
        error_sum, error_square, overlap = (
            error_sum + error / count,
            error_square + error**2 / count,
            overlap + error * z,
        )
        if n:
            lagged += z * value[n - 1] / count
            is_across = band[n] != band[n - 1] and time[n] - time[n - 1] < 0.02
            across, across_count = across + is_across * z * value[n - 1], across_count + is_across
    start = _describe_event(time, value, row, _describe_structure(time, value, row))
    for index in range(_TIME_BIN_COUNT):
        start = write_features(
            row, start, (2 * sums[1, index] / (sums[0, index] + 0.5), sums[0, index] / (sums[0, index] + 1))
        )
    error_spread = math.sqrt(max(error_square - error_sum**2, 0.0))
    write_features(row, start, (
        math.log(deviation), cube, math.log(fourth + 0.1), 3 * lagged, math.log(max(1 - lagged, 1e-4)),
        2 * across / (across_count + 3), 3 * math.sqrt(step_size), 5 * error_spread / (error_sum + 1e-9),
        2 * overlap / count / (error_spread + 0.02 * error_sum + 1e-9),
    ))  # fmt: skip
    return row


@scalar_step
def average_power(power: Floats, first: int, last: int) -> float:
    """Return the mean of ``power[first : last + 1]``, from a bounded number of samples."""
    optimize_for_size()
    total, count = 0.0, 1e-9
    for index in range(first, last + 1, 1 + max(last - first, 0) // _POWER_SAMPLE_COUNT):
        total, count = total + power[index], count + 1
    return total / count


@kernel
def _average_ranges(power: Floats, edges: Ints) -> Floats:
    means = np.empty(len(edges) - 1)
    for index in range(len(means)):
        means[index] = average_power(power, edges[index], edges[index + 1])
    return means


def _describe_spectrum(spectrum: Spectrum, point_count: float) -> list[Floats]:
    """Return the highest and the mean power in each range of frequency, over that of white noise."""
    grid = spectrum.grid
    edges = ((_BAND_EDGES - grid.first) / grid.spacing).clip(0, grid.size - 1).astype(int)
    widths = edges[1:] - edges[:-1]
    highest = np.maximum.reduceat(spectrum.power, edges)[:-1]
    mean = _average_ranges(spectrum.power, edges)
    return [np.log(power * point_count / 2 + 1e-4) / 2 * (widths > 0) for power in (highest, mean)]


def _describe_second_mode(views: CurveViews) -> Floats:
    """Return the strength of the residuals' best peak, and its ratio to the leading frequency."""
    (second, *_), (score, *_) = views.residual_ranking
    first, confidence = views.ranking.frequency[0], 1 / (1 + math.exp(-min(max(score - 3, -30), 30) / 2))
    ratio = min(first / second, second / first)
    harmonic_distance = abs(second - round(second / first) * first) * views.span
    scalars = score / 5, math.log(second / first), math.log(second) / 2, math.log(harmonic_distance + 0.1) / 2
    is_calendar = abs(second - round(second)) < 0.012
    nearness = 2 * np.exp(-(((ratio - _MODE_RATIOS) / _MODE_RATIO_WIDTHS) ** 2))
    return confidence * np.concatenate([scalars, [2.0 * is_calendar, 2.0], nearness])


def compute_scale_slope(views: CurveViews) -> float:
    """Return the slope of the bands' log scale against their log wavelength; 0 for difference fluxes."""
    signal, colors = views.signal, views.band_colors[0]
    if len(colors) == 1 or not signal.magnitude_scale:
        return 0.0
    weighted = np.bincount(signal.curve.band) * colors
    return float(weighted @ np.log(signal.scale) / (weighted @ colors + 1e-9))


def extract_curve_features(views: CurveViews) -> Floats:
    signal, curve, flat = views.signal, views.signal.curve, views.flat
    count, unit, steps = len(signal.time), signal.magnitude_scale, curve.time_steps
    effective_count, typical_variance = (
        min(signal.effective_count, _MAX_POINT_COUNT),
        compute_median(signal.variance),
    )
    slope, has_wavelengths = compute_scale_slope(views), views.band_colors[1]
    scalars = [
        math.log(min(count, _MAX_POINT_COUNT) / 200), math.log(effective_count / 200),
        math.log(min(views.visit_count, 1000) / 100), math.log(min(views.span, 6000) / 300) / 2,
        *(math.log(steps[len(steps) * tenth // 10] + 1e-3) / 3 for tenth in (1, 5, 9)),
        steps[-1] / views.span,
        signal.is_continuous, views.is_sparse, len(curve.band_names) > 1,
        math.log(min(signal.group_count, 10)),
        unit > 0, math.log(unit / 0.05) if unit else 0,
        math.log(unit * flat.scatter / 0.02 + 1e-5) if unit else 0,
        math.log(typical_variance + 1e-5) / 3 if typical_variance else 0, typical_variance == 0,
        math.log(flat.scatter), math.log(flat.cutoff_frequency),
        signal.trend_evidence / 20, len(signal.polynomial),
        math.log(signal.residual.std() + 1e-3), slope * has_wavelengths,
        abs(slope), views.ranking.score[0] / 10,
        # Difference fluxes have no amplitude, but their scatter over the errors and their level say
        # something.
        0 if unit else compute_median(curve.value) / signal.main_scale,
    ]  # fmt: skip
    for noise in (views.noise, views.residual_noise):
        strength = noise.variance_ratio / (1 + noise.variance_ratio)
        scalars += [
            math.log(noise.tau) / 2 * strength,
            math.log(noise.variance_ratio) / 3, noise.likelihood_gain / 10,
            5 * noise.likelihood_gain / count, math.log(noise.white_variance + 1e-8) / 3,
            math.log(noise.white_variance / typical_variance + 1e-3) / 2 if typical_variance else 0,
        ]  # fmt: skip
    ranks = (_QUANTILES * count).astype(int)
    return np.concatenate([
        scalars, np.sort(signal.value)[ranks], np.sort(flat.value)[ranks[4:]] / 2,
        _describe_time_series(signal.time, signal.clipped, signal.variance, curve.band),
        *_describe_spectrum(views.spectrum, effective_count),
        _describe_spectrum(views.residual_spectrum, effective_count)[0], _describe_second_mode(views),
    ])  # fmt: skip
