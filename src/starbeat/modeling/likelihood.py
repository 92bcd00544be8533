"""The public likelihood."""

from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments, strip_units
from starbeat.modeling.defaults import resolve_trend
from starbeat.numerics.kalman import System, evaluate_likelihood
from starbeat.stochastic.fitting import select_bands
from starbeat.stochastic.models import get_model
from starbeat.stochastic.observations import build_observations
from starbeat.stochastic.terms import Term


class Likelihood:
    """The exact ln L of one curve under one model, for any number of parameter sets at once.

    With C the covariance plus the squared errors, L the N x l trend matrix and r the residual
    from the best trend, it is equation 3 of Zinn et al. (2017) with a constant that makes it
    independent of the trend's basis::

        ln L = -[r' C^-1 r + ln|C| + ln|L' C^-1 L| - ln|L' L| + (N - l) ln 2 pi] / 2

    The options are those of `fit`.

    Examples
    --------
    >>> lnl = Likelihood(curve, "qpo")
    >>> lnl(sigma=0.2, tau=[10, 100, 1000], period=0.57)
    """

    @coerce_arguments
    def __init__(
        self,
        curve: LightCurve,
        model: str | Term,
        *,
        harmonics: int | None = None,
        decay: str = "shared",
        trend: str | ArrayLike | None = None,
        segments: str = "offsets",
        error_scale: float = 1.0,
        error_floor: float = 0.0,
        band: str | None = None,
    ) -> None:
        self._unit = curve.unit
        selected, bands = select_bands(curve, band)
        self._model = get_model(model, harmonics, decay, bands)
        self._observations = build_observations(
            selected,
            trend=resolve_trend(trend, curve, band),
            segments=segments,
            error_scale=error_scale,
            error_floor=error_floor,
            bands=bands,
        )

    @cached_property
    def _system(self) -> System:
        return self._observations.build_system(self._model)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_system"}

    def __call__(self, **parameters: ArrayLike) -> Any:
        """ln L in the shape that the parameters broadcast to; minus infinity for invalid ones.

        Times are in days; ``sigma`` and ``jitter`` (optional) in the curve's unit. ``tau`` may be infinite.
        """
        if any(hasattr(value, "unit") for value in parameters.values()):
            parameters = strip_units("", parameters, self._unit)
        points, shape = self._model.build_points(parameters)
        lnl = evaluate_likelihood(self._system, points)[0]
        return lnl.reshape(shape) if shape else float(lnl[0])
