"""A star's further periods: the same search, on what the periods before them leave."""

import math

import numpy as np

from starbeat.learning.views import CurveViews, convert_to_magnitudes
from starbeat.lightcurve import LightCurve
from starbeat.periods.final_fit import FinalFit, fit_final_model
from starbeat.periods.fourier import FourierFit
from starbeat.periods.ranking import RankedCandidates, rank_candidates
from starbeat.periods.result import Mode
from starbeat.periods.series import HIGHEST_ORDER
from starbeat.spectra.signal import Signal, preprocess_signal
from starbeat.spectra.spectrum import compute_spectrum

_SEGMENT_SCALE_ERROR = 0.2
_WANDERING_WIDTH = 0.2
_MAX_SUBTRACTED_DEPTH = 3.0
_MIN_PEAK_SCORE = 2.0


def describe_mode(fourier: FourierFit) -> Mode:
    return Mode(fourier.period, fourier.period_err, float(abs(fourier.bands[fourier.band].coefficients[0])))


def _is_leakage(signal: Signal, fit: FinalFit, frequency: float, size: float = math.inf) -> bool:
    """Return whether a sinusoid of amplitude ``size`` may be a harmonic of ``fit``, or due to unequal
    segments.
    """
    series = fit.series
    order = max(round(frequency / series.frequency), 1)
    distance = abs(frequency - order * series.frequency)
    width = _WANDERING_WIDTH * series.frequency * (fit.shape == "wandering")
    if fit.shape in ("eclipses", "transit"):
        return distance < min(0.5 / signal.curve.span, 0.005 * frequency)
    if distance < max(min(1 / signal.longest_group, 0.03 * series.frequency), 1.5 / signal.curve.span, width):
        return True
    # A regular cadence folds the harmonics that the series lacks to any frequency.
    if len(series.harmonics) >= HIGHEST_ORDER and size < 2 * np.abs(series.harmonics[-4:]).max():
        return True
    harmonic = abs(series.harmonics[min(order, len(series.harmonics)) - 1])
    return signal.group_count > 1 and size * distance * signal.longest_group < _SEGMENT_SCALE_ERROR * harmonic


def _should_search_residuals(ranked: RankedCandidates, fit: FinalFit) -> bool:
    """Return False where the residual spectrum that the search already has shows nothing but leakage."""
    views = ranked.views
    if views.signal.is_continuous or not _is_leakage(views.signal, fit, views.ranking.frequency[0]):
        return True
    (frequency, *_), (score, *_) = views.residual_ranking
    return bool(score > _MIN_PEAK_SCORE) and not _is_leakage(views.signal, fit, frequency)


def _subtract_fit(fit: FinalFit) -> LightCurve:
    fourier, curve = fit.fourier, fit.fourier.curve
    means = np.array([fourier.bands[name].mean for name in curve.band_names])[curve.band]
    residual = curve.with_values(value=means + fourier.residual)
    if fit.eclipses is None or fit.shape == "contact":
        return residual
    # No model fits a deep eclipse to within the noise. Shallow ones stay, since gaps would mark their period.
    if fit.eclipses.depth < _MAX_SUBTRACTED_DEPTH * fourier.scatter:
        return residual
    is_outside = ~fit.eclipses.mask(margin=1.1)
    return residual.take(is_outside) if is_outside.mean() > 0.6 else residual


def find_further_modes(
    ranked: RankedCandidates, fit: FinalFit, limits: tuple[float, float], count: int
) -> list[Mode]:
    """Return at most ``count`` further significant periods of the curve that ``fit`` describes."""
    fits, grid = [(ranked.views.signal, fit)], ranked.views.spectrum.grid
    if not _should_search_residuals(ranked, fit):
        return []
    while len(fits) <= count and np.ptp((curve := _subtract_fit(fit)).value) > 0:
        views = CurveViews(compute_spectrum(preprocess_signal(convert_to_magnitudes(curve)), grid))
        if not views.signal.is_continuous and views.ranking.score[0] < _MIN_PEAK_SCORE:
            break
        ranked = rank_candidates(views, limits)
        if not ranked.is_significant:
            break
        signal = views.signal if views.signal.curve is curve else preprocess_signal(curve)
        fit = fit_final_model(signal, ranked, limits, is_fixed=False)
        size = float(np.abs(fit.series.harmonics).max() * abs(views.signal.main_scale))
        if any(
            _is_leakage(earlier_signal, earlier, fit.series.frequency, size / abs(earlier_signal.main_scale))
            for earlier_signal, earlier in fits
        ):
            break
        fits.append((views.signal, fit))
    return [describe_mode(fit.fourier) for _, fit in fits[1:]]
