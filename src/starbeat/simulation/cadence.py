"""The sampling of a light curve: times, bands, segments and relative errors."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.bands import get_wavelength
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.numerics.jit import Floats, Ints

type Regime = Literal["survey", "space", "campaign", "binned", "xray"]

_DEFAULT_WAVELENGTH = 0.62


@dataclass(frozen=True, eq=False)
class Cadence:
    """When and how well an object is observed.

    Attributes
    ----------
    survey : str
        One of ``SURVEYS``, or any other name.
    time : ndarray
        Sorted, in days.
    band, segment : ndarray of int
        ``band_names[band]`` is each point's filter. A segment has its own zero point.
    relative_error : ndarray
        Each point's error over the typical error.
    error_range : tuple of float
        The typical errors of the survey's brightest and faintest objects, in magnitudes.
    regime : str
        ``survey`` (sparse, for years), ``space`` (continuous), ``campaign`` (dense nightly runs), ``binned``
        or ``xray``. It selects the classes and the artefacts that are plausible.
    exposure : float
        The integration time in days, or 0 if it is negligible.
    """

    survey: str
    time: Floats
    band: Ints
    band_names: tuple[str, ...]
    segment: Ints
    relative_error: Floats
    error_range: tuple[float, float]
    regime: Regime = "survey"
    exposure: float = 0.0

    @classmethod
    def from_curve(cls, curve: LightCurve, survey: str = "real") -> Self:
        """Reuse the sampling of ``curve``, with errors from well below to a few times its own."""
        error = curve.error if curve.error.all() else np.ones(len(curve))
        typical_error = median_error = float(np.median(error))
        if curve.is_difference or not curve.error.all():
            typical_error = 0.04
        elif curve.kind == "flux":
            typical_error *= MAGNITUDES_PER_E_FOLD / float(np.median(curve.value))
        steps = np.diff(curve.time)
        is_dense = len(curve) > 50 and np.mean(steps < 0.07) > 0.9
        run_count = 1 + np.count_nonzero(steps > 0.3)
        is_continuous = is_dense and steps[steps <= 0.3].sum() > run_count
        regime: Regime = (
            "space" if is_continuous else "campaign" if is_dense and curve.span < 100 else "survey"
        )
        error_range = (
            min(typical_error / 2, 0.01),
            min(max(4 * typical_error, 0.003 if is_dense else 0.05), 0.3),
        )
        relative_error = (error / median_error).clip(0.2, 10)
        return cls(
            survey,
            curve.time,
            curve.band,
            curve.band_names,
            curve.segment,
            relative_error,
            error_range,
            regime,
        )

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def start(self) -> float:
        return float(self.time[0])

    @cached_property
    def end(self) -> float:
        return float(self.time[-1])

    @cached_property
    def span(self) -> float:
        return max(self.end - self.start, 1e-3)

    @cached_property
    def coverage(self) -> float:
        """The days over which cycles can be counted: for dense runs, the span without its long gaps."""
        if self.regime in ("survey", "binned"):
            return self.span
        steps = np.diff(self.time)
        return max(float(steps[steps < (5 if self.regime == "space" else 0.3)].sum()), 1e-3)

    @cached_property
    def wavelength(self) -> Floats:
        """Each point's wavelength in microns."""
        microns = [get_wavelength(name) for name in self.band_names]
        return np.array([_DEFAULT_WAVELENGTH if math.isnan(value) else value for value in microns])[self.band]
