"""A well-observed star as a signal that can be evaluated at any times."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats
from starbeat.periods.fourier import fourier_fit
from starbeat.periods.search import find_period
from starbeat.periods.series import Complexes, evaluate_series, sample_cycles
from starbeat.simulation import Source

_NEIGHBOR_OFFSETS = np.arange(-6, 6)


@dataclass(frozen=True, eq=False)
class Template:
    """A Fourier series in magnitudes, and the star's intrinsic ``residuals`` at the unwrapped ``phases``."""

    period: float
    harmonics: Complexes
    phases: Floats
    residuals: Floats

    @classmethod
    def from_curve(cls, curve: LightCurve, period: float | None = None) -> Self:
        """Fit one band at ``period`` in days, or else at the best period of any length."""
        fit = find_period(curve, modes=1).fourier if period is None else fourier_fit(curve, period)
        noise_variance, variance = (np.mean(x[fit.kept] ** 2) for x in (curve.error, fit.residual))
        residuals = np.sqrt(max(1 - 1.2 * noise_variance / (variance + 1e-12), 0)) * fit.residual
        phases = (curve.time - fit.epoch) / fit.period
        return cls(fit.period, fit.bands[fit.band].coefficients, phases, residuals)

    @property
    def amplitude(self) -> float:
        return float(np.ptp(sample_cycles(self.harmonics, 64))) + 1e-9

    def scale_amplitude(self, factor: float) -> Self:
        return replace(self, harmonics=self.harmonics * factor, residuals=self.residuals * factor)

    def to_source(self, rng: np.random.Generator) -> Source:
        """Return the star from a random start. Residuals come from points near in time and phase."""
        span = np.ceil(self.phases[-1] - self.phases[0])
        start = rng.uniform(0, span)

        def evaluate(time: Floats, wavelength: Floats) -> Floats:
            phases = self.phases[0] + (time / self.period + start) % span
            neighbors = (self.phases.searchsorted(phases)[:, None] + _NEIGHBOR_OFFSETS) % len(self.phases)
            lags = self.phases[neighbors] - phases[:, None]
            nearest = neighbors[np.arange(len(time)), np.abs(lags - np.rint(lags)).argmin(axis=1)]
            return evaluate_series(self.harmonics, phases) + self.residuals[nearest]

        return Source("template", self.period, np.nan, self.amplitude, evaluate)
