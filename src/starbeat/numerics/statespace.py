"""The one state-space system behind every model, and the steps of its Kalman filter.

The state is a set of independent damped random walks. A DRW is one of them, with loading 1. An
oscillator of frequency f is two, with loadings cos(2 pi f t) and sin(2 pi f t), which gives the
covariance sigma^2 exp(-|t| / tau) cos(2 pi f t) of Zinn et al. (2017), equation 2. In this
rotating frame the transition is diagonal. Each lane holds its own parameter set.

Every other term is made of pairs: two components with the covariance exp(-c t) (a C + b S), where C is
cos(sqrt(D) t) and S is sin(sqrt(D) t) / sqrt(D). D may be zero or negative, so one form holds oscillators
that are under-, critically and overdamped. A pair's covariance is kept as its departure from the stationary
one.
"""

import math

import numpy as np

from starbeat.numerics.elementary import LN2, cos_sin, decayed_fraction, exp, log, rotate
from starbeat.numerics.jit import Floats, inlined, unrolled
from starbeat.numerics.lanes import (
    LaneArray,
    Lanes,
    exponent,
    mantissa,
    maximum,
    minimum,
    splat,
    sqrt,
    where_less,
)

# A parameter set is a row of these coordinates: the frequency, and logarithms of the rest.
# Harmonic k > 1 adds its amplitude over the first harmonic's at SIGMA + k - 1.
ERROR_SCALE, WHITE, JITTER, DRW_SIGMA, DRW_TAU, FREQUENCY, TAU, SIGMA = range(8)

# A light curve is a table of these columns, then the trend's columns, then the values.
# ENDED_COLUMN is 1 plus the index of a trend column that is zero from this row on, or else 0. The filter
# marginalises that column at once, so that a later segment can reuse it.
TIME, TIME_STEP, VARIANCE, BAND, ENDED_COLUMN, TREND = range(6)

# A pair is these numbers. Band 0 may measure the first component plus LEAD times its rate of change, which
# undoes an exponential smoothing; that needs the second component's variance too.
A, B, DECAY, DISCRIMINANT, LEAD, SECOND_VARIANCE, PAIR = range(7)

_LN_2PI = math.log(2 * math.pi)


@unrolled
def fill_stationary_variances(point: LaneArray, oscillators: int, walks: int, variance: LaneArray) -> None:
    """Divide sigma^2 among the harmonics by their squared ratios. The DRW's variance comes last."""
    power = splat(0.0)
    for k in range(oscillators):
        variance[2 * k] = exp(2.0 * point[SIGMA + k]) if k else splat(1.0)
        power += variance[2 * k]
    for k in range(oscillators):
        variance[2 * k] *= exp(2.0 * point[SIGMA]) / power
        variance[2 * k + 1] = variance[2 * k]
    if walks:
        variance[2 * oscillators] = exp(2.0 * point[DRW_SIGMA])


@inlined
def compute_noise_terms(point: LaneArray) -> tuple[Lanes, Lanes]:
    """Return the factor on the measurement variance, and the white variance that is added to it."""
    return exp(2.0 * point[ERROR_SCALE]), exp(2.0 * point[WHITE]) + exp(2.0 * point[JITTER])


@inlined
def compute_rates(point: LaneArray) -> tuple[Lanes, Lanes, Lanes]:
    """Return the frequency, and the half-lives a day of the oscillator and of the DRW."""
    return point[FREQUENCY], exp(0.0 - point[TAU]) / LN2, exp(0.0 - point[DRW_TAU]) / LN2


@inlined
def _combine_decays(first: Lanes, second: Lanes) -> Lanes:
    """Return the decayed fraction after two consecutive decays."""
    return first + second - first * second


@unrolled
def fill_transition(
    rates: tuple[Lanes, Lanes, Lanes],
    time: float,
    time_step: float,
    oscillators: int,
    walks: int,
    wandering: int,
    loading: LaneArray,
    decay_fraction: LaneArray,
) -> None:
    """Write each component's loading at ``time``, and the fraction that decays over ``time_step``.

    With a wandering phase, harmonic k decays k^2 times as fast as the first.
    """
    frequency, oscillator_rate, walk_rate = rates
    if oscillators:
        loading[0], loading[1] = cos_sin(frequency, splat(time))
        decay_fraction[0] = decay_fraction[1] = increment = decayed_fraction(oscillator_rate * time_step)
        twice = _combine_decays(increment, increment)
        for c in range(2, 2 * oscillators, 2):
            loading[c], loading[c + 1] = rotate(loading[c - 2], loading[c - 1], loading[0], loading[1])
            increment = _combine_decays(increment, twice)
            decay_fraction[c] = decay_fraction[c + 1] = (
                _combine_decays(decay_fraction[c - 2], increment) if wandering else decay_fraction[0]
            )
    if walks:
        loading[2 * oscillators] = 1.0
        decay_fraction[2 * oscillators] = decayed_fraction(walk_rate * time_step)


@inlined
def compute_pair_transition(pair: LaneArray, time_step: float) -> tuple[Lanes, Lanes, Lanes]:
    """Return the diagonal, upper and lower entries of a pair's 2 x 2 transition matrix."""
    discriminant = pair[DISCRIMINANT]
    root = maximum(sqrt(maximum(discriminant, 0.0 - discriminant)), 1e-9 * pair[DECAY] + 1e-150)
    retention = exp(
        maximum(where_less(0.0, discriminant, 0.0, root) * time_step - pair[DECAY] * time_step, -100.0)
    )
    cosine, sine = cos_sin(root * (0.5 / np.pi), splat(time_step))
    half = 0.5 * decayed_fraction(root * (2 * time_step / LN2))
    coupling = retention * where_less(0.0, discriminant, sine, half) / root
    return (
        retention * where_less(0.0, discriminant, cosine, 1.0 - half),
        coupling,
        0.0 - coupling * discriminant,
    )


@inlined
def _transform_pair(state: LaneArray, first: int, second: int, move: tuple[Lanes, Lanes, Lanes]) -> None:
    state[first], state[second] = (
        move[0] * state[first] + move[1] * state[second],
        move[2] * state[first] + move[0] * state[second],
    )


@unrolled
def propagate_pair(
    size: int, columns: int, p: int, move: tuple[Lanes, Lanes, Lanes], covariance: LaneArray, means: LaneArray
) -> None:
    """Apply the transition ``move`` to the pair that starts at component ``p``."""
    for a in range(size):
        if a < p:
            _transform_pair(covariance, p * size + a, (p + 1) * size + a, move)
        elif a > p + 1:
            _transform_pair(covariance, a * size + p, a * size + p + 1, move)
    top, low = p * size + p, (p + 1) * size + p
    covariance[top + 1] = covariance[low]
    for step, other in ((1, size), (size, 1)):
        _transform_pair(covariance, top, top + step, move)
        _transform_pair(covariance, top + other, top + other + step, move)
    for c in range(columns):
        _transform_pair(means, c * size + p, c * size + p + 1, move)


@inlined
def fill_pair_loading(pair: LaneArray, gain: Lanes, leads: float, loading: LaneArray) -> tuple[Lanes, Lanes]:
    """Set the pair's loading, and return its stationary covariance with the signal."""
    loading[1] = gain * (leads * pair[LEAD])
    loading[0] = gain - loading[1] * pair[DECAY]
    return pair[A] * loading[0] + pair[B] * loading[1], pair[B] * loading[0] + pair[
        SECOND_VARIANCE
    ] * loading[1]


@unrolled
def predict(
    diagonal_size: int, size: int, columns: int, pairs: LaneArray, gains: LaneArray, bands: int, band: float,
    time_step: float, variance: LaneArray, loading: LaneArray, decay_fraction: LaneArray,
    covariance: LaneArray, means: LaneArray, cross_covariance: LaneArray,
) -> Lanes:  # fmt: skip
    """Run the prediction step, after `fill_transition`, and return the signal's variance."""
    gain = gains[int(band)] if bands > 1 else splat(1.0)
    for a in range(diagonal_size if bands > 1 else 0):
        loading[a] *= gain
    for p in range(diagonal_size, size, 2):
        pair = pairs + (p - diagonal_size) // 2 * PAIR
        propagate_pair(size, columns, p, compute_pair_transition(pair, time_step), covariance, means)
        fill_pair_loading(pair, gain, 1.0 if bands > 1 and band == 0 else 0.0, loading + p)
        decay_fraction[p] = decay_fraction[p + 1] = variance[p] = variance[p + 1] = 0.0
    signal = advance_covariance(
        diagonal_size // 2 * 2, size, variance, loading, decay_fraction, covariance, cross_covariance
    )
    for p in range(diagonal_size, size, 2):
        first, second = fill_pair_loading(
            pairs + (p - diagonal_size) // 2 * PAIR,
            gain,
            1.0 if bands > 1 and band == 0 else 0.0,
            loading + p,
        )
        cross_covariance[p] += first
        cross_covariance[p + 1] += second
        signal += first * loading[p] + second * loading[p + 1]
    return signal


@unrolled
def marginalize_trend_column(
    size: int, columns: int, column: int, covariance: LaneArray, means: LaneArray, gram: LaneArray
) -> Lanes:
    """Marginalise trend column ``column`` into the state covariance, zero it, and return its pivot."""
    pivot = splat(1.0)
    for c in range(columns - 1):
        if c == column:
            pivot = gram[c * columns + c]
            for a in range(size):
                for b in range(a + 1):
                    covariance[a * size + b] += means[c * size + a] * means[c * size + b] / pivot
            for a in range(columns):
                multiple = gram[max(a, c) * columns + min(a, c)] / pivot
                for b in range(size if a != c else 0):
                    means[a * size + b] -= multiple * means[c * size + b]
                for b in range(a + 1 if a != c else 0):
                    if b != c:
                        gram[a * columns + b] -= multiple * gram[max(b, c) * columns + min(b, c)]
            for a in range(columns):
                gram[max(a, c) * columns + min(a, c)] = 0.0
            for a in range(size):
                means[c * size + a] = 0.0
    return pivot


@inlined
def compute_process_variance(variance: Lanes, decay_fraction: Lanes) -> Lanes:
    return variance * (decay_fraction * (2.0 - decay_fraction))


@unrolled
def advance_covariance(
    paired_size: int, size: int, variance: LaneArray, loading: LaneArray, decay_fraction: LaneArray,
    covariance: LaneArray, cross_covariance: LaneArray,
) -> Lanes:  # fmt: skip
    """Propagate the lower triangle of ``covariance`` to the next time, and return the signal's variance.

    ``cross_covariance`` receives the covariance of the state with the signal. The first ``paired_size``
    components belong to oscillators and decay in twos, so they are processed in 2 x 2 blocks.
    """
    for a in range(0, paired_size, 2):
        retention, cosine, sine = 1.0 - decay_fraction[a], loading[a], loading[a + 1]
        upper, lower = covariance + a * size, covariance + (a + 1) * size
        decay, process_variance = (
            retention * retention,
            compute_process_variance(variance[a], decay_fraction[a]),
        )
        cc, sc, ss = (
            upper[a] * decay + process_variance,
            lower[a] * decay,
            lower[a + 1] * decay + process_variance,
        )
        upper[a], lower[a], lower[a + 1] = cc, sc, ss
        upper_sum, lower_sum = cc * cosine + sc * sine, ss * sine + sc * cosine
        for b in range(0, a, 2):
            decay = retention * (1.0 - decay_fraction[b])
            cc, cs, sc, ss = upper[b] * decay, upper[b + 1] * decay, lower[b] * decay, lower[b + 1] * decay
            upper[b], upper[b + 1], lower[b], lower[b + 1] = cc, cs, sc, ss
            upper_sum += cc * loading[b] + cs * loading[b + 1]
            lower_sum += sc * loading[b] + ss * loading[b + 1]
            cross_covariance[b] = cross_covariance[b] + cc * cosine + sc * sine
            cross_covariance[b + 1] = cross_covariance[b + 1] + cs * cosine + ss * sine
        cross_covariance[a], cross_covariance[a + 1] = upper_sum, lower_sum
    for a in range(paired_size, size):
        retention, row_loading = 1.0 - decay_fraction[a], loading[a]
        diagonal = covariance[a * size + a] * (retention * retention) + compute_process_variance(
            variance[a], decay_fraction[a]
        )
        covariance[a * size + a] = diagonal
        row = diagonal * row_loading
        for b in range(a):
            entry = covariance[a * size + b] * (retention * (1.0 - decay_fraction[b]))
            covariance[a * size + b] = entry
            row += entry * loading[b]
            cross_covariance[b] += entry * row_loading
        cross_covariance[a] = row
    signal = splat(0.0)
    for a in range(size):
        signal += cross_covariance[a] * loading[a]
    return signal


@unrolled
def update_covariance(size: int, cross_covariance: LaneArray, weight: Lanes, covariance: LaneArray) -> None:
    """Subtract ``weight * spread * spread'`` from the lower triangle, in 2 x 2 blocks where they fit."""
    for a in range(0, size - 1, 2):
        upper, lower = covariance + a * size, covariance + (a + 1) * size
        first, second = cross_covariance[a], cross_covariance[a + 1]
        upper_gain, lower_gain = first * weight, second * weight
        for b in range(0, a, 2):
            left, right = cross_covariance[b], cross_covariance[b + 1]
            upper[b] -= upper_gain * left
            upper[b + 1] -= upper_gain * right
            lower[b] -= lower_gain * left
            lower[b + 1] -= lower_gain * right
        upper[a] -= (first * first) * weight
        lower[a] -= (first * second) * weight
        lower[a + 1] -= (second * second) * weight
    for b in range(size if size % 2 else 0):
        covariance[(size - 1) * size + b] -= (cross_covariance[size - 1] * cross_covariance[b]) * weight


@unrolled
def filter_column(
    size: int,
    observed: float,
    loading: LaneArray,
    decay_fraction: LaneArray,
    cross_covariance: LaneArray,
    weight: Lanes,
    mean: LaneArray,
) -> Lanes:
    """Predict and update one column's state ``mean``, and return the innovation."""
    innovation = splat(observed)
    for a in range(size):
        mean[a] *= 1.0 - decay_fraction[a]
        innovation -= mean[a] * loading[a]
    for a in range(size):
        mean[a] += (cross_covariance[a] * weight) * innovation
    return innovation


@inlined
def accumulate_product(product: tuple[Lanes, Lanes], factor: Lanes) -> tuple[Lanes, Lanes]:
    """Multiply ``product``, held as (mantissa, exponent) so that it cannot overflow, by ``factor``."""
    grown = product[0] * factor
    return mantissa(grown), product[1] + exponent(grown)


@unrolled
def finish_likelihood(
    columns: int,
    gram: LaneArray,
    determinant: tuple[Lanes, Lanes],
    min_pivot: Lanes,
    dof: int,
    out: LaneArray,
) -> None:
    """Marginalise the trend columns of ``gram``, and write ln L and chi-square to ``out``.

    Gaussian elimination leaves |L' C^-1 L| in the pivots and chi-square in the last diagonal entry.
    ``determinant`` and ``min_pivot`` are the product and the minimum of the pivots of C.
    """
    for c in range(columns - 1):
        pivot = gram[c * columns + c]
        determinant, min_pivot = accumulate_product(determinant, pivot), minimum(min_pivot, pivot)
        # Column c is copied to the unused upper triangle, so that the inner loop is contiguous.
        for a in range(c + 1, columns):
            gram[c * columns + a] = gram[a * columns + c]
            multiple = gram[a * columns + c] / pivot
            for b in range(c + 1, a + 1):
                gram[a * columns + b] -= multiple * gram[c * columns + b]
    chi_square = gram[columns * columns - 1]
    lnl = -0.5 * (chi_square + log(determinant[0]) + determinant[1] * LN2 + dof * _LN_2PI)
    out[0] = where_less(0.0, min_pivot, where_less(lnl, np.inf, lnl, -np.inf), -np.inf)
    out[1] = chi_square


def build_blank_point(oscillators: int, extra_count: int) -> Floats:
    """Return coordinates at which every term is zero, with ``extra_count`` trailing coordinates."""
    point = np.full(SIGMA + max(oscillators, 1) + extra_count, -np.inf)
    point[[ERROR_SCALE, FREQUENCY]] = 0
    point[[TAU, DRW_TAU]] = np.inf
    return point
