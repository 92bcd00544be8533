"""The result of `coherence`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from starbeat.numerics.jit import Floats
from starbeat.stochastic.result import Fit

PERIODIC_COHERENCE = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Coherence:
    """The coherence time of a harmonic model.

    Attributes
    ----------
    tau : float
        In days; the phase's variance grows as 2 t / tau. NaN if nothing oscillates.
    is_lower_limit : bool
        A strict period fits as well, and ``tau`` is the shortest that the data allow (95%).
    vs_periodic : float
        The preference of equation 6; negative favours a finite tau.
    fine_structure : callable
        At any times, the part too sharp for the harmonics, which ``fit.curve`` has had taken out.
    """

    tau: float
    is_lower_limit: bool
    vs_periodic: float
    n_outliers: int
    period_significant: bool
    fit: Fit
    fine_structure: Callable[[Floats], Floats]

    @property
    def period(self) -> float:
        return self.fit.period

    @property
    def coherence(self) -> float:
        """``tau / P``."""
        return self.tau / self.period

    @property
    def jitter(self) -> float:
        return self.fit.jitter

    @property
    def harmonics(self) -> int:
        return self.fit.problem.model.oscillators

    @property
    def is_periodic(self) -> bool | None:
        """Whether tau / P exceeds 1000; None where the baseline is too short, or the period too doubtful."""
        if self.coherence > PERIODIC_COHERENCE:
            return self.period_significant or None
        return None if self.is_lower_limit else False

    def plot(self, ax: Any = None) -> Any:
        """Draw the harmonic model, as `Fit.plot` does."""
        return self.fit.plot(ax, title=repr(self).strip("<>"), removed=self.fine_structure)

    def __repr__(self) -> str:
        if math.isnan(self.tau):
            return "<Coherence: no oscillation>"
        sign = ">" if self.is_lower_limit else "="
        return (
            f"<Coherence: tau / P {sign} {self.coherence:.4g}, tau {sign} {self.tau:.4g} d, "
            f"period = {self.period:.7g} d, {self.harmonics} harmonics, "
            f"jitter = {self.jitter:.2g} {self.fit.curve.unit_name}>"
        )
