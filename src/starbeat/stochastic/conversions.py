"""A model's covariance in other forms: its power spectrum, and other libraries' terms."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from starbeat.errors import InputError
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.kalman import System, allocate_workspace, fill_lane
from starbeat.numerics.lanes import WIDTH
from starbeat.stochastic.models import Covariance


@kernel
def _build_lane_block(system: System, point: Floats) -> Floats:
    workspace = allocate_workspace(system, len(point))
    fill_lane(system, point, workspace, 0)
    return workspace.block


def compute_pairs(model: Covariance, point: Floats) -> Floats:
    """Return rows of a, b, c and D, whose covariances ``exp(-c t) (a C + b S)`` add up to the model's."""
    system = model.build_layout(np.zeros((1, ss.TREND + 1)))
    filled = _build_lane_block(system, point)[len(point) * WIDTH :: WIDTH][: system.pairs * ss.PAIR]
    rows = filled.reshape(-1, ss.PAIR)[:, : ss.LEAD].tolist()
    variances = np.exp(2 * np.append(0, point[ss.SIGMA + 1 : ss.SIGMA + model.oscillators]))
    for k in range(1, model.oscillators + 1):
        variance, rate = (
            math.exp(2 * point[ss.SIGMA]) * variances[k - 1] / variances.sum(),
            math.exp(-point[ss.TAU]),
        )
        rows.append(
            [
                variance,
                0,
                rate * (k**2 if model.wandering else 1),
                (2 * math.pi * k * point[ss.FREQUENCY]) ** 2,
            ]
        )
    rows += [[math.exp(2 * point[ss.DRW_SIGMA]), 0, math.exp(-point[ss.DRW_TAU]), 0]] * model.walks
    return np.array(rows).reshape(-1, 4)


def compute_power_spectrum(pairs: Floats, frequency: Floats) -> Floats:
    a, b, c, discriminant = pairs.T
    s = 2j * np.pi * frequency[..., None] + c
    return 4 * ((a * s + b) / (s**2 + discriminant)).real.sum(axis=-1)


def compute_covariance(pairs: Floats, lag: Floats) -> Floats:
    a, b, c, discriminant = pairs.T
    lag, root = np.abs(lag)[..., None], np.sqrt(-discriminant + 0j) + 1e-9 * c + 1e-150
    slow, decayed = np.exp((root - c) * lag), -np.expm1(-2 * root * lag) / 2
    return (slow * (a * (1 - decayed) + b * decayed / root)).real.sum(axis=-1)


def to_celerite2(pairs: Floats) -> Any:
    """celerite2 has no critically damped term, so such a pair is moved off it by a part in 10^5."""
    from celerite2 import terms

    parts = []
    for a, b, c, discriminant in pairs.tolist():
        root = max(math.sqrt(abs(discriminant)), 1e-5 * c)
        if b == discriminant == 0:
            parts.append(terms.RealTerm(a=a, c=c))
        elif discriminant >= 0:
            parts.append(terms.ComplexTerm(a=a, b=b / root, c=c, d=root))
        else:
            parts += [terms.RealTerm(a=(a + sign * b / root) / 2, c=c - sign * root) for sign in (1, -1)]
    if not parts:
        raise InputError("white noise is no term of celerite2; add its variance to `diag`")
    return parts[0] if len(parts) == 1 else terms.TermSum(*parts)


def to_carma(pairs: Floats) -> tuple[Floats, Floats]:
    """Any sum of damped terms is one CARMA process, whose moving average factors its spectrum."""
    if not len(pairs) or (pairs[:, ss.DECAY] <= 0).any():
        raise InputError("only terms that decay make a CARMA process")
    numerator, denominator, mirror = Polynomial([0.0]), Polynomial([1.0]), Polynomial([0, -1])
    for a, b, c, discriminant in pairs.tolist():
        s = Polynomial([c, 1])
        top, bottom = (Polynomial([a]), s) if b == discriminant == 0 else (a * s + b, s**2 + discriminant)
        numerator, denominator = numerator * bottom + top * denominator, denominator * bottom
    even = 2 * (numerator * denominator(mirror)).coef[::2]
    # A smooth process has a numerator of lower order, whose higher terms cancel but for rounding.
    sizes = np.abs(even) * np.abs(denominator.roots()).max() ** (2 * np.arange(len(even)))
    even = even[: np.flatnonzero(sizes > 1e-11 * sizes.max())[-1] + 1]
    average = (
        Polynomial.fromroots(-np.sqrt(Polynomial(even).roots().astype(complex))).coef.real
        if len(even) > 1
        else np.ones(1)
    )
    return denominator.coef[-2::-1].astype(float), average * math.sqrt(even[0]) / average[0]
