"""The network's inputs: a row of features for each candidate frequency, and one for the unfolded curve.

No feature says which generator proposed a candidate, so generators can change without retraining.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from starbeat.learning import dips, folds
from starbeat.learning.curve_features import average_power, compute_scale_slope, extract_curve_features
from starbeat.learning.folds import write_features
from starbeat.learning.views import CurveViews
from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.lanes import optimize_for_size
from starbeat.spectra.power import compute_power_at
from starbeat.spectra.window import SIDEREAL_DAY, YEAR

VERSION = 3
_LOG_FREQUENCY_CENTERS = np.concatenate([np.arange(-7, -1, 0.6), np.arange(-1, 3, 0.25), [3.2, 4, 5]])
_LOG_FREQUENCY_WIDTHS = np.gradient(_LOG_FREQUENCY_CENTERS)
# The solar and sidereal days, Gaia's spin and K2's thruster firings, in cycles a day; all have harmonics.
_INSTRUMENT_FREQUENCIES = (1.0, SIDEREAL_DAY, 4.0, 4.078)
# The Moon, the year and the orbit of TESS.
_SLOW_FREQUENCIES = (1 / 29.53, 1 / YEAR, 1 / 13.7)
_CONTEXT_FEATURE_COUNT = 35
_MAX_FEATURE = 8.0


@dataclass(frozen=True, eq=False)
class Features:
    """``candidates`` and ``curve`` are the network's inputs; ``folds`` and ``dips`` are unscaled
    measurements.
    """

    frequency: Floats
    candidates: NDArray[np.float32]
    curve: NDArray[np.float32]
    folds: Floats
    dips: Floats
    template_evidence: Floats


@kernel
def _describe_context(
    frequencies: Floats, power: Floats, first: float, spacing: float,
    span: float, point_count: float, scores: Floats
) -> Floats:  # fmt: skip
    """Return the spectrum around each frequency, its nearness to artefacts, and its multiples' scores."""
    optimize_for_size()
    rows = np.zeros((len(frequencies), _CONTEXT_FEATURE_COUNT))
    for index, frequency in enumerate(frequencies):
        row, start = rows[index], 0
        for multiple in (1.0, 2.0, 0.5):
            center = (multiple * frequency - first) / spacing
            for fraction, resolutions in ((0.0, 0.1), (0.01, 1.5), (0.04, 3.0), (0.12, 6.0), (0.4, 20.0)):
                half_width = max(fraction * multiple * frequency, resolutions / span) / spacing
                low, high = int(center - half_width + 0.5), int(center + half_width + 0.5)
                mean_power = average_power(power, max(low, 0), min(high, len(power) - 1))
                row[start] = math.log(mean_power * point_count / 2 + 1e-3) / 2 if center < len(power) else 0.0
                start += 1
        for multiple in (1.0, 2.0):
            for rhythm in _INSTRUMENT_FREQUENCIES:
                harmonic = max(np.rint(multiple * frequency / rhythm), 1.0)
                row[start] = 2 / (1 + (abs(multiple * frequency - harmonic * rhythm) * span) ** 2)
                start += 1
        beat = abs(frequency - np.rint(frequency))
        for rhythm in _SLOW_FREQUENCIES:
            distance = min(abs(frequency - rhythm), abs(frequency - 2 * rhythm), abs(2 * frequency - rhythm))
            start = write_features(row, start, (2 / (1 + (2 * distance * span) ** 2),))
        double = half = math.nan
        for other in range(len(frequencies)):
            if (
                abs(frequencies[other] - 2 * frequency) * span < 0.3
                and not scores[other] - scores[index] < double
            ):
                double = scores[other] - scores[index]
            if (
                abs(frequencies[other] - frequency / 2) * span < 0.15
                and not scores[other] - scores[index] < half
            ):
                half = scores[other] - scores[index]
        write_features(row, start, (
            2 / (1 + ((beat - _SLOW_FREQUENCIES[0]) * span) ** 2), math.log(beat * span + 0.3) / 2,
            2 / (1 + (beat / 0.01) ** 2), 0.0 if math.isnan(double) else double / 3, 1.0 * math.isnan(double),
            0.0 if math.isnan(half) else half / 3, 1.0 * math.isnan(half), math.log(frequency),
            math.log(min(frequency * span, 2e4)) / 2,
        ))  # fmt: skip
    return rows


def _compare_candidates(fold_rows: Floats, dip_rows: Floats, log_prior: Floats, templates: Floats) -> Floats:
    """Return each candidate's scores relative to the best candidate's."""
    scores = np.array([
        fold_rows[:, folds.EVIDENCE] + log_prior, fold_rows[:, folds.SINE_EVIDENCE] + log_prior,
        fold_rows[:, folds.WHITENED_SNR] * np.abs(fold_rows[:, folds.WHITENED_SNR]) / 2 + log_prior,
        -10 * fold_rows[:, folds.LOG_RESIDUAL], -20 * fold_rows[:, folds.LOG_ABSOLUTE_RESIDUAL],
        -20 * fold_rows[:, folds.LOG_SCATTER],
        dip_rows[:, dips.SNR], dip_rows[:, dips.REPEATED_SNR],
        np.hypot(dip_rows[:, dips.SNR], dip_rows[:, dips.SECONDARY_SNR]), templates.max(axis=0),
    ])  # fmt: skip
    best = scores.max(axis=1, keepdims=True)
    behind = scores - best
    share = np.exp(behind[[0, -1]] / 1.5)
    return np.vstack(
        [behind, 20 * behind[6:9] / (best[6:9] + 1), 3 * share / share.sum(axis=1, keepdims=True)]
    ).T


def _score_robust_sinusoids(views: CurveViews, frequency: Floats) -> Floats:
    """Return the log odds of a sinusoid at each frequency, and at twice it with red noise filtered out."""
    time, (value, weight), flat = views.signal.time, views.whitened, views.flat
    power = np.append(
        compute_power_at(time, weight, value, np.append(frequency, 2 * frequency)),
        compute_power_at(time, flat.weight, flat.value.clip(-2.5, 2.5), frequency),
    ).reshape(3, -1)
    scores = -views.fold_input.dof / 2 * np.log(1.001 - power) - np.log(frequency * views.span)
    return np.vstack([scores / 5, (scores - scores.max(axis=1, keepdims=True)) / 3]).T


def _compress(values: Floats) -> NDArray[np.float32]:
    compressed = np.arcsinh(values.astype(np.float32))
    compressed[~np.isfinite(compressed)] = 0
    return compressed.clip(-_MAX_FEATURE, _MAX_FEATURE)


def extract_features(views: CurveViews, frequency: Floats) -> Features:
    """Describe the curve, and its fold at each ``frequency`` in cycles a day."""
    signal, flat, (first, spacing, _) = views.signal, views.flat, views.spectrum.grid
    fold_rows = folds.extract_fold_features(views.fold_input, frequency)[0]
    dip_rows = dips.extract_dip_features(signal.time, flat.value, flat.weight, frequency)
    templates = (
        views.raw_ranker.score_templates(frequency) if views.is_sparse else np.zeros((2, len(frequency)))
    )
    log_frequency, unit = np.log(frequency), signal.magnitude_scale
    context = _describe_context(
        frequency, views.spectrum.power, first, spacing, views.span, min(signal.effective_count, 8000.0),
        fold_rows[:, folds.EVIDENCE].copy(),
    )  # fmt: skip
    slope, has_wavelengths = (
        (fold_rows[:, folds.COLOR_GAIN] + compute_scale_slope(views)) * (unit > 0),
        views.band_colors[1],
    )
    log_duty = np.log(dip_rows[:, dips.DUTY])
    center_distances = (log_frequency[:, None] - _LOG_FREQUENCY_CENTERS) / _LOG_FREQUENCY_WIDTHS
    derived = [
        2 * slope * has_wavelengths, 2 * np.abs(slope), fold_rows[:, folds.COLOR_SHIFT] * has_wavelengths,
        (fold_rows[:, folds.LOG_MODEL_SIZE] + math.log(unit / 0.05 + 1e-12)) * (unit > 0),
        np.log(dip_rows[:, dips.DEPTH] * flat.scatter * unit / 0.05 + 1e-4) * (unit > 0),
        log_duty + 3, log_duty - 2 / 3 * log_frequency + 3, templates[0] / 3, templates[1] / 3,
        (templates[0] - templates[1]) / 2,
        fold_rows[:, folds.EVIDENCE] / 5 - log_frequency / 5 - math.log(views.span) / 5,
    ]  # fmt: skip
    rows = np.hstack([
        fold_rows[:, : folds.COLOR_GAIN], fold_rows[:, folds.COLOR_ERROR :],
        dip_rows[:, dips.DEPTH :], context,
        np.array(derived).T, _compare_candidates(fold_rows, dip_rows, -log_frequency, templates),
        _score_robust_sinusoids(views, frequency),
        2 * np.exp(-(center_distances**2).clip(0, 20)),
    ])  # fmt: skip
    return Features(
        frequency, _compress(rows), _compress(extract_curve_features(views)), fold_rows, dip_rows, templates
    )
