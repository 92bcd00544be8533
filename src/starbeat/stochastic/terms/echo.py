"""A random walk and its smoothed echo."""

from dataclasses import dataclass
from typing import Any

from starbeat.numerics import statespace as ss
from starbeat.stochastic.terms.term import Term


@dataclass(frozen=True)
class Echo(Term):
    """A DRW in the first band, and in the others the same smoothed by ``exp(-t / width_tau)``."""

    name, parameters = "echo", ("sigma", "tau", "width_tau")

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        walk_rate, smoothing_rate = 1 / values[1], 1 / values[2]
        variance, decay = (
            values[0] ** 2 * smoothing_rate / (walk_rate + smoothing_rate),
            (walk_rate + smoothing_rate) / 2,
        )
        pairs[ss.A], pairs[ss.B], pairs[ss.DECAY] = variance, variance * decay, decay
        pairs[ss.DISCRIMINANT], pairs[ss.LEAD] = -((walk_rate - smoothing_rate) ** 2) / 4, values[2]
        pairs[ss.SECOND_VARIANCE] = variance * (decay**2 + walk_rate * smoothing_rate)
