"""Continuous autoregressive moving averages (Kelly et al. 2014)."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from starbeat.errors import InputError
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import inlined
from starbeat.stochastic.terms.term import Term

MAX_ORDER = 5


def _list_factor_names(side: str, order: int) -> list[str]:
    quadratic = [f"{side}{k + 1}_{name}" for k in range(order // 2) for name in ("tau", "period")]
    return [*quadratic, *[f"{side}_tau"] * (order % 2)]


@inlined
def _evaluate_polynomial(values: Any, first: int, order: int, s: complex, skipped: int) -> complex:
    """Return the product of one side's factors at ``s``, omitting factor number ``skipped``."""
    product = s + 1 / values[first + order - 1] if order % 2 and skipped != order // 2 else 1 + 0j
    for k in range(order // 2):
        if k != skipped:
            product *= s * (s + 2 / values[first + 2 * k]) + (2 * math.pi / values[first + 2 * k + 1]) ** 2
    return product


@inlined
def _compute_residue(values: Any, p: int, q: int, root: complex, factor: int) -> complex:
    numerator = _evaluate_polynomial(values, 1 + p, q, root, -1) * _evaluate_polynomial(
        values, 1 + p, q, -root, -1
    )
    return numerator / (
        _evaluate_polynomial(values, 1, p, root, factor) * _evaluate_polynomial(values, 1, p, -root, -1)
    )


@cache
def _build_pair_maker(p: int, q: int) -> Callable[[Any, Any], None]:
    def make_pairs(values: Any, pairs: Any) -> None:
        """Expand in partial fractions between factors only, so that a double root is not singular."""
        variance = 0.0
        for k in range((p + 1) // 2):
            offset, decay = k * ss.PAIR, 1 / values[1 + 2 * k]
            pairs[offset + ss.DECAY] = decay
            if 2 * k + 1 == p:
                pairs[offset + ss.A] = _compute_residue(values, p, q, -decay + 0j, k).real
            else:
                pairs[offset + ss.DISCRIMINANT] = discriminant = (
                    2 * math.pi / values[2 + 2 * k]
                ) ** 2 - decay**2
                root_offset = (
                    cmath.sqrt(-discriminant + 0j)
                    if abs(discriminant) > 1e-10 * decay**2
                    else 1e-5 * decay + 0j
                )
                upper, lower = (
                    _compute_residue(values, p, q, root_offset - decay, k),
                    _compute_residue(values, p, q, -root_offset - decay, k),
                )
                pairs[offset + ss.A], pairs[offset + ss.B] = (
                    ((upper - lower) / (2 * root_offset)).real,
                    (upper + lower).real / 2,
                )
            variance += pairs[offset + ss.A]
        for k in range((p + 1) // 2):
            pairs[k * ss.PAIR + ss.A] *= values[0] ** 2 / variance
            pairs[k * ss.PAIR + ss.B] *= values[0] ** 2 / variance

    make_pairs.__qualname__ = f"carma_{p}_{q}"
    return make_pairs


@dataclass(frozen=True)
class CARMA(Term):
    """CARMA(p, q), with ``sigma`` its standard deviation. `Fit.carma` gives the usual coefficients.

    Each side is a product of factors ``s^2 + 2 s / tau + (2 pi / period)^2``, and for an odd order ``s + 1 /
    tau``. So any positive values give a stable process. They are named as in ``ar1_period`` and ``ma_tau``.
    """

    p: int = 2
    q: int = 1

    name = "carma"

    def __post_init__(self) -> None:
        if not (isinstance(self.p, int) and isinstance(self.q, int) and 0 <= self.q < self.p <= MAX_ORDER):
            raise InputError(
                f"CARMA(p, q) needs whole numbers with 0 <= q < p <= {MAX_ORDER}; got {self.label}"
            )
        parameters = ("sigma", *_list_factor_names("ar", self.p), *_list_factor_names("ma", self.q))
        vars(self).update(parameters=parameters, pairs=(self.p + 1) // 2)

    @property
    def label(self) -> str:
        return f"carma({self.p},{self.q})"

    @property
    def pair_maker(self) -> Callable[[Any, Any], None]:
        return _build_pair_maker(self.p, self.q)
