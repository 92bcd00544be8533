"""The terms of Zinn et al. (2017). The filter has quicker forms of these for the first of each in a sum."""

import math
from dataclasses import dataclass
from typing import Any

from starbeat.numerics import statespace as ss
from starbeat.stochastic.terms.term import Term


@dataclass(frozen=True)
class White(Term):
    """Covariance ``sigma^2`` at zero lag only."""

    name, parameters, pairs = "white", ("sigma",), 0


@dataclass(frozen=True)
class DRW(Term):
    """The damped random walk: ``sigma^2 exp(-|t| / tau)``."""

    name, parameters = "drw", ("sigma", "tau")

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        pairs[ss.A], pairs[ss.DECAY] = values[0] ** 2, 1 / values[1]


@dataclass(frozen=True)
class QPO(Term):
    """``sigma^2 exp(-|t| / tau) cos(2 pi t / period)``."""

    name, parameters = "qpo", ("sigma", "tau", "period")

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        pairs[ss.A], pairs[ss.DECAY] = values[0] ** 2, 1 / values[1]
        pairs[ss.DISCRIMINANT] = (2 * math.pi / values[2]) ** 2


@dataclass(frozen=True)
class Periodic(Term):
    """A strict sine: ``sigma^2 cos(2 pi t / period)``."""

    name, parameters = "periodic", ("sigma", "period")

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        pairs[ss.A], pairs[ss.DISCRIMINANT] = values[0] ** 2, (2 * math.pi / values[1]) ** 2


@dataclass(frozen=True)
class Harmonic(Term):
    """QPOs at P, P/2, ... P/K, whose sigmas over the first's are ``ratio_2``, ``ratio_3``, ...

    With ``decay="wandering"``, harmonic k decays in ``tau / k^2``.
    """

    harmonics: int = 2
    decay: str = "shared"

    name, parameters = "harmonic", ("sigma", "tau", "period")
