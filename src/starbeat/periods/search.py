"""The best period of a light curve, in five steps: signal, candidates, features, ranking and final fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.learning import folds
from starbeat.learning.labels import DIP_LABELS, LABELS
from starbeat.learning.views import CurveViews, convert_to_magnitudes
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.periods.candidates import Proposal
from starbeat.periods.final_fit import FinalFit, fit_final_model
from starbeat.periods.modes import describe_mode, find_further_modes
from starbeat.periods.ranking import RankedCandidates, rank_candidates
from starbeat.periods.result import Candidate, PeriodResult
from starbeat.spectra.sampling import (
    build_frequency_grid,
    build_precision_error,
    check_period_range,
    get_rounding_limit,
    require_measurable,
)
from starbeat.spectra.screening import PeakRanker, find_peak_frequencies
from starbeat.spectra.signal import preprocess_signal
from starbeat.spectra.spectrum import SAMPLES_PER_PEAK, Spectrum, compute_spectrum
from starbeat.spectra.window import are_aliases, is_sampling_period

RUNNERS_UP = 3
_MIN_RIVAL_PROBABILITY = 0.1
"""A rival with this probability is worth a warning."""
_MIN_RED_NOISE_GAIN = 5.0
_IS_FLAT_LABEL = np.isin(LABELS, ("constant", *DIP_LABELS))


def build_views(curve: LightCurve, min_period: float | None = None) -> CurveViews:
    """Return the views of ``curve`` over the default frequencies, and on to ``min_period`` if that is
    shorter.
    """
    # Rounded times cannot measure a short period, but can show that there is one.
    curve = curve._replace(time_resolution=curve.time_resolution / 2) if curve.time_resolution else curve
    grid = build_frequency_grid(curve, get_rounding_limit(curve), None, SAMPLES_PER_PEAK)
    if min_period and min_period * grid.last < 1:
        grid = build_frequency_grid(curve, min_period, None, SAMPLES_PER_PEAK)
    return CurveViews(compute_spectrum(preprocess_signal(convert_to_magnitudes(curve)), grid))


def _propose_within_limits(spectrum: Spectrum) -> list[Proposal]:
    """Return the best frequencies of a spectrum whose grid ends on the caller's limits."""
    signal, limits = spectrum.signal, (spectrum.grid.first, spectrum.grid.last)
    peaks = find_peak_frequencies(spectrum.grid, spectrum.power, limits, 8)
    ranking = PeakRanker(signal, signal.residual, signal.weight, limits).rank_peaks(peaks, 3)
    return [Proposal(frequency, 2 * rank - 1) for rank, frequency in enumerate(ranking.frequency.tolist())]


def _list_flags(
    ranked: RankedCandidates, rivals: list[int], fit: FinalFit, limits: tuple[float, float]
) -> Iterator[str]:
    signal, span, frequency = ranked.views.signal, ranked.views.span, fit.series.frequency
    others = [
        ranked.features.frequency[index]
        for index in rivals
        if ranked.choice.probabilities[index] > _MIN_RIVAL_PROBABILITY
    ]
    is_double = [abs(2 * other - frequency) * span < 1 for other in others]
    has_period = ranked.choice.is_periodic and ranked.prediction.joint[0].sum() < 0.5
    if not (ranked.is_significant or has_period):
        is_flat = ranked.prediction.label_probabilities @ _IS_FLAT_LABEL > 0.5
        is_red = ranked.views.noise.likelihood_gain > _MIN_RED_NOISE_GAIN and not is_flat
        yield "red_noise" if is_red else "no_signal"
    if not all(is_double) or (has_period and not ranked.is_significant):
        yield "ambiguous"
    if (ranked.probability < 1 - _MIN_RIVAL_PROBABILITY and is_sampling_period(signal, frequency)) or any(
        are_aliases(signal, frequency, other) for other in others
    ):
        yield "aliased"
    if min(frequency - limits[0], limits[1] - frequency) * span < 0.25:
        yield "edge"
    if any(is_double) and ranked.is_significant:
        yield "maybe_half"
    if fit.shape == "eclipses" or abs(fit.series.harmonics[1]) > abs(fit.series.harmonics[0]) * (
        1 + (fit.shape == "transit")
    ):
        yield "doubled"


def _summarize_evidence(ranked: RankedCandidates, shape: str) -> dict[str, float]:
    as_series, as_dips = ranked.shape_scores[:, ranked.index].tolist()
    evidence = {
        "white_noise": 0.0,
        "noise": max(ranked.views.noise.likelihood_gain - 2, 0.0),
        "series": as_series,
    }
    if shape == "template":
        return evidence | {shape: float(ranked.features.template_evidence[0, ranked.index])}
    return evidence | {shape: as_dips if shape in ("eclipses", "transit") else as_series}


@coerce_arguments
def find_period(
    curve: LightCurve,
    *,
    min_period: float | None = None,
    max_period: float | None = None,
    band: str | None = None,
    modes: int = 2,
    known: float | None = None,
) -> PeriodResult:
    """The period that best explains a light curve, using all its bands, and the chance that it is right.

    Periodograms, templates and a box search propose periods. A neural network reads the curve folded at each,
    and gives the probability of each and of there being none. For a binary, the period is the orbit.

    Parameters
    ----------
    min_period, max_period : float, optional
        In days. By default from 5 minutes, or as short as the times can tell, to the span.
    band : str, optional
        Use this band alone.
    modes : int
        Look for at most this many periods.
    known : float, optional
        A period to take as it is. Its probability is still weighed against the other candidates'.
    """
    if modes < 1:
        raise InputError(f"modes must be at least 1; got {modes}")
    check_period_range(known, None)
    curve = curve if band is None else curve.select_band(band)
    require_measurable(curve, fitted=max(len(curve.band_names), curve.n_segments))
    shortest = min_period or get_rounding_limit(curve)
    grid = (
        build_frequency_grid(curve, shortest, max_period, SAMPLES_PER_PEAK)
        if shortest or max_period
        else None
    )
    views = build_views(curve, min_period)
    is_converted = views.signal.curve.kind != curve.kind
    signal = preprocess_signal(curve) if is_converted else replace(views.signal, curve=curve)
    spectrum = compute_spectrum(signal, grid) if grid else replace(views.spectrum, signal=signal)
    limits = (
        1 / max_period if max_period else min(views.limits[0], spectrum.grid.last / 2),
        1 / shortest if shortest else math.inf,
    )

    ranked = rank_candidates(
        views, limits, _propose_within_limits(spectrum) if grid else (), known and 1 / known
    )
    if shortest and not (min_period or known):
        is_unresolved = (
            not ranked.is_significant and views.noise.white_variance > 4 * views.signal.variance.mean()
        )
        if is_unresolved or ranked.choice.probabilities[~ranked.is_allowed].max(initial=0) > 0.5:
            raise build_precision_error(curve)
    fit = fit_final_model(signal, ranked, limits, is_fixed=known is not None)
    fourier = replace(fit.fourier, period=known) if known else fit.fourier
    found_modes = [describe_mode(fourier)]
    if ranked.is_significant and modes > 1:
        found_modes += find_further_modes(ranked, fit, limits, modes - 1)
    rivals, scores = ranked.list_rivals()[:RUNNERS_UP], ranked.shape_scores.max(axis=0).tolist()
    runners_up = [
        Candidate(
            float(1 / ranked.features.frequency[index]),
            scores[index],
            float(ranked.choice.probabilities[index]),
        )
        for index in rivals
    ]
    alternation = math.sqrt(max(views.leading_fold[0][folds.ALTERNATION], 0) * math.sqrt(32))
    return PeriodResult(
        fourier, scores[ranked.index], tuple(runners_up), tuple(found_modes), alternation,
        tuple(_list_flags(ranked, rivals, fit, (0, math.inf) if known else limits)),
        known is not None, spectrum,
        ranked.probability, ranked.is_significant, fit.shape,
        _summarize_evidence(ranked, fit.shape), fit.eclipses,
        ranked.prediction,
    )  # fmt: skip


def find_periods(
    curves: Sequence[LightCurve],
    *,
    min_period: float | None = None,
    max_period: float | None = None,
    known: Sequence[float | None] | None = None,
    modes: int = 2,
) -> list[PeriodResult | UnusableCurve]:
    """Return `find_period` of each curve, or the reason why that curve cannot be measured."""
    results: list[PeriodResult | UnusableCurve] = []
    for curve, period in zip(curves, known or [None] * len(curves), strict=True):
        try:
            results.append(
                find_period(curve, min_period=min_period, max_period=max_period, known=period, modes=modes)
            )
        except UnusableCurve as error:
            results.append(error)
    return results
