"""The kernel of the robust Fourier fit of Dékány et al. (2019). Points come in order of phase."""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics.elementary import cos_sin
from starbeat.numerics.jit import Bools, Floats, kernel, scalar_step, step
from starbeat.numerics.lanes import WIDTH, as_lanes, splat
from starbeat.numerics.linear import cholesky, dot, solve_lower, solve_upper, subtract_multiple

_CACHED_POINTS = 1024
_FOLDS = 10
_CLIP = 3.0
_HUBER_SIGMAS = 2.0
_MAX_ITERATIONS = 12
_NEGLIGIBLE_CLIP_COUNT = 2000
"""One more point clipped among this many changes nothing."""


class Regression(NamedTuple):
    coefficients: Floats
    """For the other terms, then cos 1, sin 1, cos 2, ..."""
    errors: Floats
    """Of each coefficient, were it the last one."""
    frequency: float
    frequency_error: float
    residual: Floats
    weight: Floats
    """Inverse variances that match the residuals; zero where clipped."""


@scalar_step
def _fill_harmonics(time: Floats, frequency: float, rows: Floats) -> None:
    full = len(time) // WIDTH
    for j in range(full):
        as_lanes(rows[0])[j], as_lanes(rows[1])[j] = cos_sin(splat(frequency), as_lanes(time)[j])
    for n in range(full * WIDTH, len(time)):
        angle = 2 * math.pi * (time[n] * frequency % 1)
        rows[0, n], rows[1, n] = math.cos(angle), math.sin(angle)
    for k in range(2, len(rows), 2):
        cosine, sine, below_cos, below_sin, new_cos, new_sin = (
            rows[0],
            rows[1],
            rows[k - 2],
            rows[k - 1],
            rows[k],
            rows[k + 1],
        )
        for n in range(len(time)):
            new_cos[n] = below_cos[n] * cosine[n] - below_sin[n] * sine[n]
        for n in range(len(time)):
            new_sin[n] = below_cos[n] * sine[n] + below_sin[n] * cosine[n]


@step
def _build_normal_equations(rows: Floats, value: Floats, weight: Floats, ridge: Floats) -> Floats:
    """The lower triangle, with the right-hand side as one more row."""
    normal, buffer = np.zeros((len(rows) + 1, len(rows) + 1)), np.empty(_CACHED_POINTS)
    for start in range(0, len(value), _CACHED_POINTS):
        end = min(start + _CACHED_POINTS, len(value))
        weighted, block_weight = buffer[: end - start], weight[start:end]
        for a in range(len(rows) + 1):
            row = rows[a, start:end] if a < len(rows) else value[start:end]
            for n in range(end - start):
                weighted[n] = row[n] * block_weight[n]
            for b in range(a):
                normal[a, b] += dot(weighted, rows[b, start:end])
            normal[a, a] += dot(weighted, row) * (1 + 1e-12)
    for a in range(len(rows)):
        normal[a, a] += ridge[a]
    return normal


@step
def _choose_order(
    rows: Floats, value: Floats, weight: Floats, ridge: Floats, other_count: int, lowest: int
) -> int:
    """The lowest order that predicts held-out phases about as well as the best one does."""
    size, highest = len(rows), (len(rows) - other_count) // 2
    full, loss = _build_normal_equations(rows, value, weight, ridge), np.zeros(highest + 1)
    for fold in range(min(_FOLDS, len(value))):
        count = (len(value) - fold + _FOLDS - 1) // _FOLDS
        held_rows, held = np.empty((size, count)), np.empty((2, count))
        for n in range(count):
            held[0, n], held[1, n] = value[fold + n * _FOLDS], weight[fold + n * _FOLDS]
            for a in range(size):
                held_rows[a, n] = rows[a, fold + n * _FOLDS]
        training = _build_normal_equations(held_rows, held[0], held[1], np.zeros(size))
        for a in range(size + 1):
            for b in range(a + 1):
                training[a, b] = full[a, b] - training[a, b]
        cholesky(training, size)
        solve_lower(training, training[size], size)
        # In the basis that the factor makes orthonormal, each term adds to the prediction on its own.
        for a in range(size):
            for b in range(a):
                subtract_multiple(held_rows[a], training[a, b], held_rows[b])
            for n in range(count):
                held_rows[a, n] /= training[a, a]
            subtract_multiple(held[0], training[size, a], held_rows[a])
            if a > other_count and (a - other_count) % 2:
                for n in range(count):
                    loss[(a - other_count + 1) // 2] += held[1, n] * held[0, n] ** 2
    best = lowest
    for order in range(lowest + 1, highest + 1):
        if loss[order] * (1 + 2 * (order - best) / len(value)) < loss[best]:
            best = order
    return best


@scalar_step
def _update_weights(
    residual: Floats,
    variance: Floats,
    fitted: int,
    huber: float,
    clip: bool,
    kept: Bools,
    inverse_variance: Floats,
    robust: Floats,
) -> int:
    """Match the weights to the residuals, clip lone outliers, temper the rest. Counts the newly clipped."""
    count = excess = norm = 0.0
    for n in range(len(residual)):
        count += kept[n]
    shrinkage = max(count - fitted, 0.25 * count) / count
    for n in range(len(residual)):
        excess += kept[n] * inverse_variance[n] ** 2 * (residual[n] ** 2 / shrinkage - variance[n])
        norm += kept[n] * inverse_variance[n] ** 2
    chi_square = 1e-12
    for n in range(len(residual)):
        inverse_variance[n] = 1 / (variance[n] + max(excess / norm, 1e-12))
        chi_square += kept[n] * inverse_variance[n] * residual[n] ** 2
    scale, clipped = count * shrinkage / chi_square, 0
    for n in range(len(residual)):
        inverse_variance[n] *= scale
    for n in range(len(residual)):
        size = abs(residual[n]) * math.sqrt(inverse_variance[n])
        if clip and kept[n] and size > _CLIP:
            # Neighbours in phase that miss the same way mark a sharp feature, such as an eclipse.
            neighbor_ratio = max(
                residual[n - 1] / residual[n], residual[(n + 1) % len(residual)] / residual[n]
            )
            kept[n] = neighbor_ratio > 0.6
            clipped += not kept[n]
        limit = huber * math.sqrt(inverse_variance[n]) if huber else _HUBER_SIGMAS
        robust[n] = kept[n] * inverse_variance[n] * (limit / size if size > limit else 1.0)
    return clipped


@kernel
def fit_robust_regression(
    time: Floats, value: Floats, variance: Floats, other_terms: Floats, frequency: float, max_shift: float,
    prior: Floats, lowest_order: int, huber: float,
) -> Regression:  # fmt: skip
    """Fit the other terms and a Fourier series to values of about unit scatter.

    ``prior`` is the variance of each harmonic's coefficients, up to the highest order to try. The
    frequency may move by up to ``max_shift``. The loss turns linear at ``huber``, or at two sigma if that is
    0.
    """
    count, other_count, order, start = len(time), len(other_terms), len(prior), frequency
    rows, ridge = np.zeros((other_count + 2 * order + 1, count)), np.empty(other_count + 2 * order + 1)
    kept, inverse_variance, robust = np.empty(count, np.bool_), np.empty(count), np.empty(count)
    for n in range(count):
        kept[n], inverse_variance[n], robust[n] = True, 1 / (variance[n] + 0.05), 1 / (variance[n] + 0.05)
        for a in range(other_count):
            rows[a, n] = other_terms[a, n]
    for a in range(len(ridge)):
        ridge[a] = 1 / prior[(a - other_count) // 2] if other_count <= a < len(ridge) - 1 else 1e-4
    coefficients, errors, residual = np.zeros(len(ridge)), np.zeros(len(ridge)), value.copy()
    shift, frequency_error = np.inf, np.nan

    for iteration in range(_MAX_ITERATIONS):
        if shift:
            _fill_harmonics(time, frequency, rows[other_count : other_count + 2 * order])
        if iteration == 3 and lowest_order < order:
            order = _choose_order(rows[:-1], value, robust, ridge, other_count, lowest_order)
        size, refining = other_count + 2 * order, max_shift > 0 and iteration > 0
        if refining:
            # The model's derivative with respect to frequency joins the terms: a Gauss-Newton step.
            slope, ridge[size] = rows[size], 1 / max_shift**2
            for n in range(count):
                slope[n] = 0.0
            for a in range(other_count, size, 2):
                angular = math.pi * (a - other_count + 2)
                subtract_multiple(slope, angular * coefficients[a], rows[a + 1])
                subtract_multiple(slope, -angular * coefficients[a + 1], rows[a])
            for n in range(count):
                slope[n] *= time[n]
        terms = size + refining
        normal = _build_normal_equations(rows[:terms], value, robust, ridge)
        cholesky(normal, terms)
        solve_lower(normal, normal[terms], terms)
        solve_upper(normal, normal[terms], terms)
        for n in range(count):
            residual[n] = value[n]
        for a in range(terms):
            coefficients[a], errors[a] = normal[terms, a], 1 / normal[a, a]
            subtract_multiple(residual, coefficients[a], rows[a])
        shift = 0.0
        if refining:
            shift = min(max(frequency + coefficients[size], start - max_shift), start + max_shift) - frequency
            frequency, frequency_error = frequency + shift, errors[size]
        clipped = _update_weights(
            residual, variance, terms, huber, iteration > 0, kept, inverse_variance, robust
        )
        if (
            iteration >= 3
            and clipped <= count // _NEGLIGIBLE_CLIP_COUNT
            and not abs(shift) > 0.05 * frequency_error
        ):
            break
    for n in range(count):
        inverse_variance[n] *= kept[n]
    return Regression(
        coefficients[:size], errors[:size], frequency, frequency_error, residual, inverse_variance
    )
