"""The damped harmonic oscillator."""

from dataclasses import dataclass
from typing import Any

from starbeat.stochastic.terms.term import Term, set_oscillator


@dataclass(frozen=True)
class SHO(Term):
    """An oscillator with the undamped ``period`` and the damping time ``tau``: celerite2's ``rho`` and
    ``tau``.

    Its quality is ``pi tau / period``. Below one half it is overdamped: red noise with two bends.
    """

    name, parameters = "sho", ("sigma", "tau", "period")

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        set_oscillator(pairs, 0, values[0], values[2], values[1])
