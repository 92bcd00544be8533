"""Red noise whose power falls as the fourth power of frequency."""

import math
from dataclasses import dataclass
from typing import Any

from starbeat.numerics import statespace as ss
from starbeat.stochastic.terms.term import Term


@dataclass(frozen=True)
class Matern32(Term):
    """``sigma^2 (1 + x) exp(-x)``, with ``x = sqrt(3) |t| / tau``."""

    name, parameters = "matern32", ("sigma", "tau")

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        rate = math.sqrt(3) / values[1]
        pairs[ss.A], pairs[ss.B], pairs[ss.DECAY] = values[0] ** 2, values[0] ** 2 * rate, rate
