"""The cuts of Dékány et al. (2019) and their Fourier fit, which precede the network."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.numerics.jit import Bools, Floats
from starbeat.numerics.lanes import WIDTH
from starbeat.numerics.records import ByRow
from starbeat.periods.fourier import FourierFit, fourier_fit
from starbeat.spectra.evidence import compute_harmonic_evidence
from starbeat.spectra.indices import variability_indices
from starbeat.spectra.peaks import find_highest_peaks
from starbeat.spectra.periodogram import compute_grid_power
from starbeat.spectra.sampling import build_frequency_grid, check_period_range, require_measurable
from starbeat.spectra.signal import preprocess_signal

ORDERS = (3, 8)
HUBER_THRESHOLD = 0.05
"""In magnitudes."""
MIN_REPORTED_SCORE = -2.0
"""Below this score, the best period is noise's and is not reported."""
_HARMONIC_VARIANCES = np.array([1.0, 0.06, 0.015, 0.005])


@dataclass(frozen=True, kw_only=True)
class Cuts:
    """The period range in days, the minimum ``max - min - scatter`` in magnitudes (0 disables that cut), and
    the minimum score of an accepted Cepheid whose period was searched for."""

    min_period: float = 3.8
    max_period: float = 40.0
    amplitude: float = 0.15
    score: float = 2.0

    def __post_init__(self) -> None:
        check_period_range(self.min_period, self.max_period)
        if not 0 <= self.amplitude < math.inf:
            raise InputError(f"amplitude_cut must be zero or positive; got {self.amplitude}")

    def contains_period(self, period: float | Floats) -> Bools:
        return np.logical_and(self.min_period <= period, period <= self.max_period)


@dataclass(frozen=True, eq=False)
class Measurements(ByRow):
    """One entry per curve. ``period`` (days) and ``score`` are NaN if a curve was rejected before that step.

    Attributes
    ----------
    reason
        Why the curve was rejected, or empty if it was fitted.
    score
        The log Bayes factor of ``period`` against white noise, less the log of the number of trial periods.
    fit
        The curve's `FourierFit`; the `UnusableCurve` that it raised; or None if a cut rejected it.
    """

    reason: NDArray[np.object_]
    is_searched: Bools
    period: Floats
    score: Floats
    fit: NDArray[np.object_]


def fit_fourier_series(curve: LightCurve, period: float, *, refine: bool) -> FourierFit:
    """Return the shared robust Fourier fit with the paper's orders and Huber threshold."""
    return fourier_fit(curve, period, refine=refine, orders=ORDERS, huber=HUBER_THRESHOLD)


def _find_best_period(curve: LightCurve, cuts: Cuts, known_period: float) -> tuple[float, float]:
    """Return the period and score of the best of the highest GLS peaks, or of ``known_period`` unless NaN."""
    signal, trial_count = preprocess_signal(curve), 1
    frequencies = np.full((1, WIDTH), 1 / known_period)
    if math.isnan(known_period):
        grid = build_frequency_grid(curve, cuts.min_period, cuts.max_period, 5)
        peaks = find_highest_peaks(
            compute_grid_power(signal.time, signal.weight, signal.residual, grid), WIDTH
        )[0]
        frequencies[:], trial_count = grid.first, grid.size
        frequencies[0, : len(peaks)] += grid.spacing * peaks
    points = np.array([signal.time, signal.weight, signal.residual]).T.copy()
    degrees_of_freedom = signal.effective_count - signal.group_count - len(signal.polynomial)
    ends = np.array([len(curve)])
    scores = compute_harmonic_evidence(points, ends, frequencies, _HARMONIC_VARIANCES, degrees_of_freedom)[0]
    return 1 / frequencies[0, scores.argmax()], scores[scores.argmax()] - math.log(trial_count)


def is_above_amplitude_cut(curve: LightCurve, min_amplitude: float) -> bool:
    value = curve.value
    if curve.n_segments > 1:
        value = value - (np.bincount(curve.segment, value) / np.bincount(curve.segment))[curve.segment]
    weights = np.where(curve.error > 0, curve.error, 1.0) ** -2
    return bool(np.ptp(value) - np.sqrt(np.cov(value, aweights=weights, ddof=0)) > min_amplitude)


def measure_curves(curves: LightCurves, cuts: Cuts, known_periods: Floats | None = None) -> Measurements:
    """Apply the cuts to single-band magnitudes, and fit the curves that pass.

    An entry of ``known_periods`` that is not NaN replaces that curve's variability cut and period search.
    """
    count = len(curves)
    periods = np.full(count, np.nan) if known_periods is None else np.array(known_periods, float)
    is_searched, scores, fits = np.isnan(periods), np.full(count, np.nan), np.full(count, None, object)
    indices = variability_indices(curves)
    is_variable = ~(indices.chi2_dof < 1.1) | (indices.von_neumann < 1.2)
    # The interquartile range rejects curves whose scatter comes from a few outliers.
    is_variable &= indices.iqr > cuts.amplitude / 8

    def measure_curve(row: int, curve: LightCurve) -> str:
        try:
            require_measurable(curve, fitted=curve.n_segments + 2 * ORDERS[0] - 1)
            if is_searched[row] and not is_variable[row]:
                return "not_variable"
            if not is_searched[row] and not cuts.contains_period(periods[row]):
                return "period_out_of_range"
            period, scores[row] = _find_best_period(curve, cuts, periods[row])
            if is_searched[row]:
                if scores[row] < min(MIN_REPORTED_SCORE, cuts.score):
                    return "no_period"
                periods[row] = period
            if cuts.amplitude and not is_above_amplitude_cut(curve, cuts.amplitude):
                return "low_amplitude"
            if is_searched[row] and scores[row] < cuts.score:
                return "weak_period"
            fits[row] = fit_fourier_series(curve, periods[row], refine=is_searched[row])
            periods[row] = fits[row].period if is_searched[row] else periods[row]
        except UnusableCurve as error:
            fits[row] = error
            return error.status
        return ""

    reasons = np.array([measure_curve(row, curve) for row, curve in enumerate(curves)], object)
    return Measurements(reasons, is_searched, periods, scores, fits)
