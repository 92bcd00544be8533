"""Leave-one-out residuals of a damped random walk, in O(N) for any number of segments."""

import math

import numpy as np

from starbeat.numerics.jit import Floats, Ints, kernel, scalar_step
from starbeat.numerics.lanes import optimize_for_size

_MAX_ITERATIONS = 30
_LOADING, _DECAY, _GAIN, _WEIGHT, _PRECISION = range(5)


@scalar_step
def _solve_covariance(steps: Floats, values: Floats) -> None:
    """Replace ``values`` by ``C^-1 values``: a Kalman filter, then the smoother of de Jong (1989)."""
    optimize_for_size()
    mean = adjoint = 0.0
    for n in range(len(values)):
        mean *= steps[n, _DECAY]
        values[n] -= mean * steps[n, _LOADING]
        mean += steps[n, _GAIN] * values[n]
    for n in range(len(values) - 1, -1, -1):
        values[n] = steps[n, _WEIGHT] * values[n] - steps[n, _GAIN] * adjoint
        adjoint = (adjoint + steps[n, _LOADING] * values[n]) * steps[n, _DECAY]


@kernel
def compute_leave_one_out_residuals(
    decay: Floats, loading: Floats, noise: Floats, value: Floats, segment: Ints, segment_count: int,
    basis: Floats,
) -> Floats:  # fmt: skip
    """Return two rows: the standardised leave-one-out residuals, and ``value - trend``.

    Point n is ``loading[n]`` times a walk of unit variance, which keeps the fraction ``decay[n]`` since the
    previous point, plus white noise of variance ``noise[n]``. The trend is an offset for each of
    ``segment_count`` segments plus the rows of ``basis``. It is fitted by conjugate gradients on all points.
    """
    optimize_for_size()
    count, term_count = len(value), segment_count + len(basis)
    steps, variance, information = np.empty((count, 5)), 1.0, 0.0
    for n in range(count):
        variance = variance * decay[n] * decay[n] + (1 - decay[n]) * (1 + decay[n])
        weight = 1 / (variance * loading[n] * loading[n] + noise[n])
        steps[n, _LOADING], steps[n, _DECAY] = loading[n], decay[n]
        steps[n, _GAIN], steps[n, _WEIGHT] = variance * loading[n] * weight, weight
        variance *= noise[n] * weight
    result, trend, direction_solved = np.empty((2, count)), np.empty(count), np.empty(count)
    solved, detrended = result[0], result[1]
    diagonal, gradient, direction = np.zeros(term_count), np.zeros(term_count), np.zeros(term_count)
    for n in range(count - 1, -1, -1):
        gain, weight, kept = steps[n, _GAIN], steps[n, _WEIGHT], noise[n] * steps[n, _WEIGHT]
        steps[n, _PRECISION] = precision = weight + gain * gain * information
        information = (information * kept * kept + loading[n] * loading[n] * weight) * decay[n] * decay[n]
        solved[n] = detrended[n] = value[n]
        if segment_count:
            diagonal[segment[n]] += precision
        for term in range(len(basis)):
            diagonal[segment_count + term] += precision * basis[term, n] * basis[term, n]

    _solve_covariance(steps, solved)
    previous_norm = np.inf
    for _ in range(min(term_count, _MAX_ITERATIONS)):
        for term in range(term_count):
            gradient[term] = 0.0
        for n in range(count if segment_count else 0):
            gradient[segment[n]] += solved[n]
        for term in range(len(basis)):
            total = 0.0
            for n in range(count):
                total += basis[term, n] * solved[n]
            gradient[segment_count + term] = total
        norm = 0.0
        for term in range(term_count):
            norm += gradient[term] * gradient[term] / diagonal[term]
        if not norm > 1e-10:
            break
        for term in range(term_count):
            direction[term] = gradient[term] / diagonal[term] + norm / previous_norm * direction[term]
        previous_norm, curvature = norm, 0.0
        for n in range(count):
            total = direction[segment[n]] if segment_count else 0.0
            for term in range(len(basis)):
                total += direction[segment_count + term] * basis[term, n]
            trend[n] = direction_solved[n] = total
        _solve_covariance(steps, direction_solved)
        for n in range(count):
            curvature += trend[n] * direction_solved[n]
        for n in range(count):
            solved[n] -= norm / curvature * direction_solved[n]
            detrended[n] -= norm / curvature * trend[n]
    for n in range(count):
        solved[n] /= math.sqrt(steps[n, _PRECISION])
    return result
