"""What the period search found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.flags import format_warnings
from starbeat.learning.classifier import (
    MIN_POINT_COUNT,
    Classification,
    Classifier,
    build_unclassified,
    classify_prediction,
    load_classifier,
)
from starbeat.learning.inference import Prediction
from starbeat.periods.eclipses import Eclipses
from starbeat.periods.fourier import FourierFit
from starbeat.spectra.noise import estimate_error_scale
from starbeat.spectra.periodogram import Periodogram
from starbeat.spectra.signal import compute_median, winsorize_outliers
from starbeat.spectra.spectrum import Spectrum

_MIN_POINTS_IN_ONE_BAND = 30


@dataclass(frozen=True)
class Mode:
    period: float
    """In days."""
    period_err: float
    semi_amplitude: float
    """Of the first harmonic, in the best-sampled band."""


@dataclass(frozen=True)
class Candidate:
    period: float
    """In days."""
    score: float
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class PeriodResult:
    """The best period, its rivals, and the curve's shape at that period.

    Attributes
    ----------
    probability : float
        The chance that ``period`` is the true one, and not an alias, a multiple or noise.
    significant : bool
        Whether the star has this period, or a multiple of it. About 1% of stars with no period pass.
    shape : str
        What fits best: ``series``, ``template``, ``contact``, ``eclipses``, ``transit`` or ``wandering``.
    evidence : mapping
        The log Bayes factor, against white noise, of each shape at this period and of red noise (``noise``).
    score : float
        That of the best shape at this period.
    runners_up : tuple of Candidate
        The next best periods, with their scores and probabilities.
    modes : tuple of Mode
        The best period, then any further significant ones.
    eclipses : Eclipses or None
        Their times, depths and duration, for a binary or a planet.
    alternation : float
        By about how many standard errors alternate cycles of the strongest wave differ.
    flags : tuple of str
        Remarks such as ``ambiguous`` and ``aliased``. Printing the result explains those that are warnings.
    """

    fourier: FourierFit
    score: float
    runners_up: tuple[Candidate, ...]
    modes: tuple[Mode, ...]
    alternation: float
    flags: tuple[str, ...]
    is_given: bool
    spectrum: Spectrum = field(repr=False)
    probability: float
    significant: bool
    shape: str
    evidence: Mapping[str, float]
    eclipses: Eclipses | None
    prediction: Prediction = field(repr=False)

    @cached_property
    def error_scale(self) -> float:
        """The factor by which the errors are understated; 1 unless they plainly are."""
        signal, curve = self.spectrum.signal, self.fourier.curve
        residual = self.fourier.residual / signal.scale[curve.band] if self.significant else signal.residual
        is_used = curve.band == curve.main_band_index
        is_used |= np.count_nonzero(is_used) < _MIN_POINTS_IN_ONE_BAND
        time = signal.time[is_used]
        min_tau = 3 * max(compute_median(np.diff(time)), 1e-6)
        return estimate_error_scale(
            time, winsorize_outliers(residual[is_used]), signal.variance[is_used], min_tau
        )

    def classify(
        self, model: Classifier | None = None, context: Mapping[str, float] | None = None
    ) -> Classification:
        """Return the class that goes with this period: the shipped network's, or a trained ``model``'s.

        ``context`` has the values of the columns that ``model`` was trained with, if any.
        """
        if len(self.fourier.curve) < MIN_POINT_COUNT:
            return build_unclassified("too_few_points")
        return classify_prediction(load_classifier(model), self.prediction, context)

    @property
    def embedding(self) -> NDArray[np.float32]:
        """The network's description of the curve: a vector in which similar objects are near each other."""
        return self.prediction.embedding

    @property
    def period(self) -> float:
        """In days."""
        return self.fourier.period

    @property
    def period_err(self) -> float:
        return self.fourier.period_err

    @property
    def amplitude(self) -> float:
        return self.fourier.amplitude

    def plot(self, ax: Any = None) -> Any:
        """Draw the folds at P and 2P, the curve, and the searched periodogram with the period's aliases.

        It returns an array of those Matplotlib axes. On ``ax`` it draws only the fold at P.
        """
        spectrum = Periodogram(self.spectrum.grid.frequency, self.spectrum.power, self.fourier.curve)
        draw = partial(spectrum.plot, period=self.period)
        return self.fourier.plot(ax, title=repr(self).splitlines()[0].strip("<>"), draw_periodogram=draw)

    def __repr__(self) -> str:
        curve = self.fourier.curve
        flags = f"; flags: {', '.join(self.flags)}" if self.flags else ""
        return (
            f"<PeriodResult: period = {self.period:.9g} +- {self.period_err:.2g} d, amplitude = "
            f"{self.amplitude:.4g} {curve.unit_name}, probability = {self.probability:.3f}{flags}>"
            + format_warnings("period", self.flags)
        )
