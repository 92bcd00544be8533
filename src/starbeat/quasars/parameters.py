"""A quasar's damped random walk."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from starbeat.errors import InputError
from starbeat.learning.classifier import MIN_POINT_COUNT, Classification
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.periods.search import find_period
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.intervals import compute_tau_interval
from starbeat.stochastic.models import get_model
from starbeat.stochastic.result import Fit
from starbeat.stochastic.robust import RobustWalk, fit_joint_walk, fit_robust_walk

_MIN_SPAN = 250.0


@dataclass(frozen=True, eq=False, repr=False)
class Quasar:
    """A DRW with offsets only, since a polynomial would absorb real variability.

    Attributes
    ----------
    fit, joint : Fit
        Of one band, and of all bands with one process, or None. The values come from ``joint`` if there is
        one; ``sigma`` is still that of ``fit``'s band.
    n_outliers : int
        Points dropped because their neighbours contradict them.
    error_scale : float
        What the errors were multiplied by; 1 unless the likelihood asked for more.
    redshift : float
        NaN if none was given; so are the rest-frame values then.
    """

    fit: Fit
    n_outliers: int
    error_scale: float
    redshift: float
    joint: Fit | None
    curve: LightCurve
    classification: Classification | None = None

    @property
    def tau(self) -> float:
        """In observed days."""
        return (self.joint or self.fit).tau

    @cached_property
    def _tau_interval(self) -> tuple[float, float]:
        return compute_tau_interval(self.joint or self.fit)

    @property
    def tau_low(self) -> float:
        return self._tau_interval[0]

    @property
    def tau_high(self) -> float:
        """With `tau_low`, a 68% interval. NaN where the data give only a lower limit."""
        return self._tau_interval[1]

    @property
    def is_span_too_short(self) -> bool:
        """Whether the span is under ten times tau, which then comes out low (Kozłowski 2017)."""
        return math.isnan(self.tau_high) or 10 * self.tau > self.fit.curve.span

    @property
    def sigma(self) -> float:
        return (self.joint or self.fit).sigma

    @property
    def sigma_hat(self) -> float:
        """``sigma sqrt(2 / tau)``, with tau in observed years."""
        return (self.joint or self.fit).sigma_hat

    @property
    def tau_rest(self) -> float:
        return self.tau / (1 + self.redshift)

    @property
    def sigma_hat_rest(self) -> float:
        return self.sigma_hat * math.sqrt(1 + self.redshift)

    @cached_property
    def score(self) -> float:
        """The classifier's log odds that it is a quasar. NaN for a span under 250 d."""
        # Within one season a quasar is just a slope, as is much else.
        if self.curve.span < _MIN_SPAN or len(self.curve) < MIN_POINT_COUNT:
            return math.nan
        classification = self.classification or find_period(self.curve, modes=1).classify()
        probability = min(max(classification.probabilities.get("quasar", math.nan), 1e-9), 1 - 1e-9)
        return math.log(probability / (1 - probability))

    @property
    def candidate(self) -> bool | None:
        return None if math.isnan(self.score) else self.score > 0

    def plot(self, ax: Any = None) -> Any:
        """Draw the damped random walk, as `Fit.plot` does."""
        return self.fit.plot(ax, title=repr(self).strip("<>"))

    def __repr__(self) -> str:
        unit = self.fit.curve.unit_name
        rest = "" if math.isnan(self.redshift) else f" ({self.tau_rest:.4g} d at rest)"
        return (
            f"<Quasar: tau = {self.tau:.4g} d{rest}, sigma = {self.sigma:.3g} {unit}, sigma_hat = "
            f"{self.sigma_hat:.3g} {unit} / sqrt(yr), candidate = {self.candidate}>"
        )


@coerce_arguments
def fit_quasar(
    curve: LightCurve, *, redshift: float | None = None, robust: bool = True, band: str | None = None
) -> Quasar:
    """Fit a damped random walk, and score how like a quasar the curve is.

    Parameters
    ----------
    redshift : float, optional
        By default the curve's own, if its table had that column.
    robust : bool
        Drop outliers and inflate understated errors. If false, every point and error is taken as given.
    band : str, optional
        Use this band alone. By default the bands share one walk, each with its own amplitude.
    """
    single = curve.select_band(band)
    return measure_quasar(Fitter(single, trend="constant"), single if band else curve, redshift, robust)


def measure_quasar(fitter: Fitter, curve: LightCurve, redshift: float | None, robust: bool) -> Quasar:
    """Fit the band that ``fitter`` holds, which must have a constant trend, and then all of ``curve``."""
    if redshift is not None and redshift <= -1:
        raise InputError(f"redshift must be above -1; got {redshift}")
    redshift = curve.meta.get("redshift") if redshift is None else redshift
    redshift = math.nan if redshift is None or not redshift > -1 else float(redshift)
    walk = fit_robust_walk(fitter) if robust else RobustWalk(fitter.fit(get_model("drw")), 0, 1.0)
    return Quasar(*walk, redshift, fit_joint_walk(curve, walk.fit, robust), curve)
