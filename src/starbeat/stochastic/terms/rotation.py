"""A spotted star."""

import math
from dataclasses import dataclass
from typing import Any

from starbeat.stochastic.terms.term import Term, set_oscillator


@dataclass(frozen=True)
class Rotation(Term):
    """Two `SHO` terms that last for ``tau``, at ``period`` and at half of it.

    The second's sigma is ``ratio`` times the first's, and ``sigma`` is that of both together.
    """

    name, parameters, pairs = "rotation", ("sigma", "tau", "period", "ratio"), 2

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        first = values[0] / math.hypot(1.0, values[3])
        set_oscillator(pairs, 0, first, values[2], values[1])
        set_oscillator(pairs, 1, first * values[3], values[2] / 2, values[1])
