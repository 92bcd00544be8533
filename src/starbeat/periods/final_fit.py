"""The one fit at the chosen period, which gives its error, the shape and the eclipses."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starbeat.learning.folds import extract_fold_features
from starbeat.learning.labels import DIP_LABELS
from starbeat.learning.views import DOMINANT_GAP_FRACTION
from starbeat.numerics.jit import Floats
from starbeat.periods.eclipse_fit import fit_eclipses, scale_depths
from starbeat.periods.eclipses import Eclipses, measure_minima
from starbeat.periods.fourier import FourierFit, describe_bands
from starbeat.periods.ranking import RankedCandidates
from starbeat.periods.series import HIGHEST_ORDER, LOWEST_ORDER, Series, fit_series_with_offsets
from starbeat.spectra.signal import SIGMA_PER_MAD, Signal, compute_median

_MIN_POINTS_PER_BLOCK, _MAX_BLOCK_COUNT = 20, 40
_MIN_PLAUSIBLE_PROBABILITY = 0.01
_WANDERING_GAIN = 1.15


class FinalFit(NamedTuple):
    """``shape`` is a value of the ``period_shape`` column."""

    series: Series
    fourier: FourierFit
    eclipses: Eclipses | None
    shape: str


def _measure_wandering(signal: Signal, series: Series) -> tuple[float, float]:
    """Return the frequency's error, and the true amplitude over the fold's, allowing for a drifting phase.

    The strongest harmonic's amplitude and phase are fitted in each of several blocks of time.
    """
    time, weight = signal.time, series.weight
    block_count = int(
        min(len(time) / _MIN_POINTS_PER_BLOCK, series.frequency * signal.curve.span / 1.5, _MAX_BLOCK_COUNT)
    )
    order = int(np.abs(series.harmonics).argmax()) + 1
    harmonic = series.harmonics[order - 1]
    if block_count < 4 or not harmonic:
        return series.frequency_error, 1.0
    angle = (2 * np.pi * ((order * series.frequency * time + np.angle(harmonic) / (2 * np.pi)) % 1)).astype(
        np.float32
    )
    cosine, sine, residual = np.cos(angle), np.sin(angle), series.residual / abs(harmonic)
    products = (
        np.array([cosine * cosine, cosine * sine, sine * sine, cosine * residual, sine * residual, time])
        * weight
    )
    cc, cs, ss, rc, rs, time_sum = np.add.reduceat(
        products, np.arange(block_count) * len(time) // block_count, axis=1
    )
    ridge = 0.02 * (cc + ss) + 1e-12
    determinant = (cc + ridge) * (ss + ridge) - cs * cs
    in_phase, quadrature = (
        (rc * (ss + ridge) - rs * cs) / determinant,
        (rs * (cc + ridge) - rc * cs) / determinant,
    )
    in_phase_noise, phase_noise = (np.array([ss, cc]) + ridge) / determinant / abs(harmonic) ** 2
    chi_square = float(np.mean(quadrature**2 / phase_noise)) * block_count / (block_count - 2)
    if chi_square < 1 + 2.5 * math.sqrt(2 / (block_count - 2)):
        return series.frequency_error, 1.0
    excess = np.average(in_phase**2 + quadrature**2 - in_phase_noise - phase_noise, weights=cc + ss + ridge)
    phase = np.unwrap(np.arctan2(quadrature, 1 + in_phase))
    steps, intervals = np.diff(phase), np.diff(time_sum / (cc + ss + 1e-300))
    error = series.frequency_error * math.sqrt(chi_square)
    if steps @ steps < 1.5 * phase.var() * len(steps):
        # The phase is a random walk, whose whole drift passes for a change of frequency.
        drift = math.sqrt(max(steps @ steps - 2 * phase_noise[1:].sum(), 0)) / (2 * np.pi * order)
        error = max(
            error, drift / (np.minimum(np.abs(intervals), 3 * compute_median(intervals)).sum() + 1e-9)
        )
    return error, math.sqrt(1 + max(excess, 0))


def _compute_error_across_gap(signal: Signal, series: Series) -> float:
    """Where one gap is most of the span, return the error that is left if its cycles cannot be counted."""
    curve = signal.curve
    if curve.time_steps[-1] < DOMINANT_GAP_FRACTION * curve.span:
        return 0.0
    cut, estimates = int(np.diff(curve.time).argmax()) + 1, []
    for side in (slice(cut), slice(cut, None)):
        time = signal.time[side] - signal.time[side].mean()
        if len(time) < 30 or np.ptp(time) * series.frequency < 2:
            return 0.0
        fit = fit_series_with_offsets(
            time, signal.clipped[side], signal.variance[side], signal.group[side], np.empty((0, len(time))),
            series.frequency, max_shift=0.3 / np.ptp(time), orders=(LOWEST_ORDER, LOWEST_ORDER),
        )  # fmt: skip
        residual = fit.residual.clip(-3 * fit.residual.std(), 3 * fit.residual.std())
        correlation = min(max(residual[1:] @ residual[:-1] / (residual @ residual + 1e-300), 0), 0.995)
        estimates.append((fit.frequency, fit.frequency_error**2 * (1 + correlation) / (1 - correlation)))
    frequency, variance = np.array(estimates).T
    error = float((1 / variance).sum() ** -0.5)
    offset = abs(error**2 * (frequency / variance).sum() - series.frequency)
    return (
        0.0
        if error * curve.span < 0.01 and offset < 3 * error
        else max(math.hypot(error, offset), np.ptp(frequency) / 2)
    )


def _suppress_outbursts(signal: Signal, ranked: RankedCandidates) -> Floats:
    """Return variances that discount outbursts, which come in runs that clipping would take for the shape."""
    residual = extract_fold_features(ranked.views.fold_input, np.array([ranked.frequency]))[1]
    residual = residual - compute_median(residual)
    is_bright = residual < -max(5 * SIGMA_PER_MAD * compute_median(np.abs(residual)), 1)
    return signal.variance + is_bright * 100 * residual**2


def fit_final_model(
    signal: Signal, ranked: RankedCandidates, limits: tuple[float, float], *, is_fixed: bool
) -> FinalFit:
    """Fit ``signal``, in the curve's own unit, near ``ranked.frequency`` and between the frequencies
    ``limits``.
    """
    frequency, label, span = ranked.frequency, ranked.label, signal.curve.span
    has_dips, eclipses, gain = label in DIP_LABELS and ranked.is_significant, None, 1.0
    if has_dips:
        box, cutoff = ranked.features.dips[ranked.index], ranked.views.flat.cutoff_frequency
        series, eclipses = fit_eclipses(signal, frequency, box, cutoff, is_fixed=is_fixed)
        shape = "transit" if math.isnan(eclipses.secondary_phase) else "eclipses"
    else:
        is_contact = label in ("contact", "ellipsoidal")
        max_order = (
            HIGHEST_ORDER + 8 * is_contact
            if ranked.probability > _MIN_PLAUSIBLE_PROBABILITY
            else LOWEST_ORDER + 1
        )
        signal = replace(signal, variance=_suppress_outbursts(signal, ranked))
        series = fit_series_with_offsets(
            signal.time, signal.value, signal.variance, signal.group,
            signal.get_trend_terms(frequency), frequency,
            max_shift=0.0 if is_fixed else min(0.3 / span, 0.1 * frequency),
            orders=(LOWEST_ORDER + is_contact, max_order),
        )  # fmt: skip
        if ranked.probability > _MIN_PLAUSIBLE_PROBABILITY or ranked.is_significant:
            error, gain = _measure_wandering(signal, series)
            series = replace(series, frequency_error=max(error, _compute_error_across_gap(signal, series)))
        is_template = (
            ranked.views.is_sparse
            and ranked.features.template_evidence[0, ranked.index] > ranked.series_score
        )
        shape = (
            "contact"
            if is_contact
            else "wandering"
            if gain > _WANDERING_GAIN
            else "template"
            if is_template
            else "series"
        )
    frequency = frequency if is_fixed else min(max(series.frequency, limits[0]), limits[1])
    series = replace(
        series, frequency=frequency, frequency_error=math.nan if is_fixed else series.frequency_error
    )
    fourier = describe_bands(signal, series)
    if shape == "wandering":
        # A drifting phase blurs the fold, but not the star's range.
        bands = {name: replace(band, amplitude=band.amplitude * gain) for name, band in fourier.bands.items()}
        fourier = replace(fourier, bands=bands)
    if has_dips or (shape == "contact" and ranked.is_significant):
        main = fourier.bands[fourier.band].coefficients
        scale = float(np.linalg.norm(main) / (np.linalg.norm(series.harmonics) + 1e-300))
        eclipses = scale_depths(eclipses, scale) if eclipses else measure_minima(signal, series, scale)
        eclipses = replace(eclipses, period=fourier.period, period_err=fourier.period_err)
    return FinalFit(series, fourier, eclipses, shape)
