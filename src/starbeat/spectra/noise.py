"""A quick estimate of a signal's red noise, as a damped random walk plus white noise.

The walk is fitted on a grid of time scales and variance ratios, with the overall scale profiled out.
"""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics.elementary import exp, log
from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.lanes import WIDTH, as_lanes, optimize_for_size
from starbeat.spectra.signal import compute_median

_GRID_POSITIONS = np.linspace(0, 1, WIDTH)
_LOG_RATIO_RANGE = (-4.0, 14.0)
_STEPS_PER_LOGARITHM = 16
_MIN_ERROR_SCALE, _MIN_LIKELIHOOD_GAIN = 1.2, 3.0


class RedNoise(NamedTuple):
    """The fitted model, and its Kalman filter at each point.

    Attributes
    ----------
    tau, variance_ratio
        The walk's time scale in days, and its variance over that of the white noise.
    white_variance
        The white noise's variance at the median error.
    likelihood_gain
        The gain in log likelihood over white noise alone.
    decay, gain, precision, innovation
        The filter's transition, Kalman gain, inverse innovation variance and innovation.
    """

    tau: float
    variance_ratio: float
    white_variance: float
    likelihood_gain: float
    decay: Floats
    gain: Floats
    precision: Floats
    innovation: Floats


@kernel
def evaluate_walk_grid(
    time: Floats, value: Floats, variance: Floats, rates: Floats, ratios: Floats
) -> Floats:
    """Return the chi-square and the log determinant, each indexed by ``ratios`` and by eight ``rates``."""
    optimize_for_size()
    size = len(ratios)
    result = np.zeros((5, size, WIDTH))
    chi_square, log_determinant = as_lanes(result), as_lanes(result) + size
    means, variances, products = chi_square + 2 * size, chi_square + 3 * size, chi_square + 4 * size
    for row in range(size):
        variances[row], products[row] = ratios[row], 1.0
    for n in range(len(time)):
        decay = exp(as_lanes(rates)[0] * (time[max(n - 1, 0)] - time[n]))
        for row in range(size):
            mean, state_variance = (
                decay * means[row],
                ratios[row] + decay * decay * (variances[row] - ratios[row]),
            )
            innovation, innovation_variance = value[n] - mean, state_variance + variance[n]
            precision = 1.0 / innovation_variance
            means[row] = mean + state_variance * precision * innovation
            variances[row] = state_variance * precision * variance[n]
            products[row] *= innovation_variance
            chi_square[row] += innovation * innovation * precision
            if n % _STEPS_PER_LOGARITHM == 0 or n == len(time) - 1:
                log_determinant[row] += log(products[row])
                products[row] = 1.0
    return result[:2]


@kernel
def _run_filter(time: Floats, value: Floats, variance: Floats, tau: float, ratio: float) -> Floats:
    optimize_for_size()
    rows, mean, state_variance = np.empty((4, len(time))), 0.0, ratio
    for n in range(len(time)):
        decay = math.exp((time[max(n - 1, 0)] - time[n]) / tau)
        mean, state_variance = decay * mean, ratio + decay * decay * (state_variance - ratio)
        precision = 1 / (state_variance + variance[n])
        gain, innovation = state_variance * precision, value[n] - mean
        rows[0, n], rows[1, n], rows[2, n], rows[3, n] = decay, gain, precision, innovation
        mean, state_variance = mean + gain * innovation, gain * variance[n]
    return rows


def _normalize_variance(variance: Floats) -> Floats:
    typical = compute_median(variance)
    return (variance / typical).clip(0.2, 1e4) if typical > 0 else np.ones(len(variance))


def _search_walk_grid(
    time: Floats, value: Floats, variance: Floats, min_tau: float, zoom_count: int, white_variance: float = 0
) -> tuple[float, float, float, float]:
    """Return the best log likelihood, tau, variance ratio and white variance (fitted if given as 0)."""
    tau_range = math.log(min_tau), math.log(max(time[-1] - time[0], 4 * min_tau))
    (low_tau, high_tau), (low_ratio, high_ratio), count = tau_range, _LOG_RATIO_RANGE, len(time)
    for _ in range(zoom_count):
        log_taus = low_tau + (high_tau - low_tau) * _GRID_POSITIONS
        log_ratios = low_ratio + (high_ratio - low_ratio) * _GRID_POSITIONS
        chi_square, log_determinant = evaluate_walk_grid(
            time, value, variance, np.exp(-log_taus), np.exp(log_ratios)
        )
        chi_square += 1e-200
        if white_variance:
            deviance = chi_square / white_variance + log_determinant + count * math.log(white_variance)
        else:
            deviance = count * (1 + np.log(chi_square / count)) + log_determinant
        row, column = divmod(int(deviance.argmin()), WIDTH)
        low_tau, high_tau = log_taus[max(column - 1, 0)], log_taus[min(column + 1, WIDTH - 1)]
        low_ratio, high_ratio = log_ratios[max(row - 1, 0)], log_ratios[min(row + 1, WIDTH - 1)]
    tau, ratio = math.exp(log_taus[column]), math.exp(log_ratios[row])
    return -deviance[row, column] / 2, tau, ratio, chi_square[row, column] / count


def fit_red_noise(time: Floats, value: Floats, variance: Floats, min_tau: float) -> RedNoise:
    """Fit ``value``, whose mean is near zero. Only the relative sizes of ``variance`` matter."""
    variance = _normalize_variance(variance)
    likelihood, tau, ratio, white_variance = _search_walk_grid(time, value, variance, min_tau, 2)
    white_deviance = len(time) * (1 + math.log(value @ (value / variance) / len(time) + 1e-200))
    likelihood_gain = likelihood + (white_deviance + float(np.log(variance).sum())) / 2
    decay, gain, precision, innovation = _run_filter(time, value, variance, tau, ratio)
    return RedNoise(
        tau, ratio, white_variance, likelihood_gain, decay, gain, precision / white_variance, innovation
    )


def estimate_error_scale(time: Floats, residual: Floats, variance: Floats, min_tau: float) -> float:
    """Return the factor by which the errors are understated, or 1 if red noise can make up the difference.

    Noise that decorrelates within ``min_tau`` days cannot be told from measurement errors.
    """
    stated_variance, relative_variance = compute_median(variance), _normalize_variance(variance)
    if not stated_variance > 0:
        return 1.0
    likelihood, *_, white_variance = _search_walk_grid(time, residual, relative_variance, min_tau, 3)
    factor = math.sqrt(white_variance / stated_variance)
    if factor < _MIN_ERROR_SCALE:
        return 1.0
    stated_likelihood = _search_walk_grid(time, residual, relative_variance, min_tau, 3, stated_variance)[0]
    return factor if likelihood > stated_likelihood + _MIN_LIKELIHOOD_GAIN else 1.0
