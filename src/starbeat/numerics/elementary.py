"""Elementary functions on lanes, as polynomials good to a few parts in 1e15.

A call into the C maths library would handle one lane at a time.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from starbeat.numerics.jit import Floats, inlined, step
from starbeat.numerics.lanes import (
    ROUNDER,
    WIDTH,
    Lanes,
    exact_fma,
    exponent,
    mantissa,
    maximum,
    minimum,
    negate_if_odd,
    power_of_two,
    splat,
)

LN2 = math.log(2)


def _build_minimax_polynomial(
    term: Callable[[int], float], degree: int, domain: tuple[float, float]
) -> tuple[float, ...]:
    """Return near-minimax coefficients, highest power first, for the power series of ``term``."""
    series = Polynomial([term(k) for k in range(degree + 5)])
    truncated = series.convert(kind=Chebyshev, domain=domain).truncate(degree + 1)
    return tuple(truncated.convert(kind=Polynomial).coef[::-1].tolist())


_EXP2M1 = _build_minimax_polynomial(lambda k: LN2 ** (k + 1) / math.factorial(k + 1), 9, (-0.5, 0.5))
_COS_PI = _build_minimax_polynomial(lambda k: (-(math.pi**2)) ** k / math.factorial(2 * k), 7, (0, 0.25))
_SIN_PI = _build_minimax_polynomial(
    lambda k: math.pi * (-(math.pi**2)) ** k / math.factorial(2 * k + 1), 7, (0, 0.25)
)
_ATANH = tuple(2 / (2 * k + 1) for k in reversed(range(10)))


@inlined
def _evaluate_polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    value = splat(coefficients[0])
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


@inlined
def _split_exp2(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return ``scale`` and ``excess`` such that ``2 ** x = scale * (1 + excess)``."""
    rounded = x + ROUNDER
    remainder = x - (rounded - ROUNDER)
    return power_of_two(rounded), remainder * _evaluate_polynomial(_EXP2M1, remainder)


@inlined
def exp(x: Lanes) -> Lanes:
    """Return the exponential, clipped to 2 ** -500 to 2 ** 500 so that products never go subnormal."""
    scale, excess = _split_exp2(minimum(500.0, maximum(-500.0, x * (1 / LN2))))
    return scale + scale * excess


@inlined
def decayed_fraction(half_lives: Lanes) -> Lanes:
    """Return ``1 - 2 ** -half_lives``, with full relative precision near zero."""
    scale, excess = _split_exp2(0.0 - minimum(60.0, half_lives))
    return (1.0 - scale) - scale * excess


@inlined
def log(x: Lanes) -> Lanes:
    """Return the natural logarithm of positive numbers."""
    centred = mantissa(x) * math.sqrt(0.5)
    ratio = (centred - 1.0) / (centred + 1.0)
    return (exponent(x) + 0.5) * LN2 + ratio * _evaluate_polynomial(_ATANH, ratio * ratio)


@inlined
def cos_sin(frequency: Lanes, time: Lanes) -> tuple[Lanes, Lanes]:
    """Return the cosine and sine of ``2 pi frequency time``, accurate for any number of cycles."""
    rounded = exact_fma(frequency + frequency, time, ROUNDER)
    remainder = exact_fma(frequency + frequency, time, ROUNDER - rounded)
    square = remainder * remainder
    return (
        negate_if_odd(_evaluate_polynomial(_COS_PI, square), rounded),
        negate_if_odd(remainder * _evaluate_polynomial(_SIN_PI, square), rounded),
    )


@inlined
def rotate(real: Lanes, imaginary: Lanes, cosine: Lanes, sine: Lanes) -> tuple[Lanes, Lanes]:
    """Return the complex product of (``real``, ``imaginary``) and (``cosine``, ``sine``)."""
    return real * cosine - imaginary * sine, real * sine + imaginary * cosine


@step
def allocate_lanes(size: int) -> Floats:
    """Return zeroed memory for ``size`` lanes, aligned to a cache line."""
    memory = np.zeros((size + 1) * WIDTH)
    start = np.int64(memory.ctypes.data) // 8 * -1 % WIDTH
    return memory[start : start + size * WIDTH]
