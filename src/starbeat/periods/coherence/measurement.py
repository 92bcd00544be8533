"""Choosing among the harmonic models, and reporting the coherence time."""

import math

from numpy.typing import ArrayLike

from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.numerics import statespace as ss
from starbeat.periods.coherence.preparation import has_narrow_eclipses, prepare_curve
from starbeat.periods.coherence.result import Coherence
from starbeat.periods.coherence.search import LIMIT_LNL_DROP, HarmonicSearcher
from starbeat.periods.result import PeriodResult
from starbeat.periods.search import find_period
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.models import get_model
from starbeat.stochastic.result import Fit, preference
from starbeat.stochastic.search import Search
from starbeat.stochastic.spectral_peaks import PeakFinder
from starbeat.stochastic.trend import choose_default_trend

_DETECTION_LNL = 10.0
"""The gain in ln L over noise that an oscillation needs, beyond the log of its number of cycles."""
_MAX_SAWTOOTH_GAIN = 5.0


def _is_chance_peak(fit: Fit, fitter: Fitter, is_white: bool) -> bool:
    """Return whether a search of white noise, or for a long tau one of red noise, would do as well."""
    penalty = math.log(1 + fit.curve.span / fit.period) + _DETECTION_LNL
    if is_white and fit.lnl < fit.white_lnl + penalty:
        return True
    return fit.tau > 30 * fit.period and fit.lnl < fitter.fit(get_model("drw"), jitter=True).lnl + penalty


def _select_model(searcher: HarmonicSearcher, period: PeriodResult, is_white: bool) -> Search:
    """Return the best by the BIC of the folded shape, a wandering sine and a wandering sawtooth."""
    curve = searcher.fitter.observations.curve
    parameter_penalty, candidates = math.log(len(curve)) / 2, []
    target_lnl = searcher.fitter.white_noise.lnl + _DETECTION_LNL if is_white else -math.inf
    # Folded on a period that is only red noise, fast-decaying harmonics would stand in for that noise.
    if period.significant:
        folded = searcher.fit_folded_shape(period.fourier.bands[curve.band_names[0]], period.period)
        # One chance peak of a broad oscillation also has a long tau, but leaves most variance to the jitter.
        is_stable = (
            folded.point[ss.TAU] >= math.log(curve.span) and folded.point[ss.JITTER] < folded.point[ss.SIGMA]
        )
        if is_stable or has_narrow_eclipses(period):
            return folded
        # Each harmonic's ratio was fitted too, by the Fourier fit.
        target_lnl = folded.lnl - (folded.problem.model.oscillators - 1) * parameter_penalty
        candidates.append((target_lnl, folded))
    sine = searcher.fit_sine(target_lnl if is_white else -math.inf)
    candidates.append((sine.lnl, sine))
    is_oscillating = sine.point[ss.TAU] >= -math.log(sine.point[ss.FREQUENCY])
    if is_oscillating and not (is_white and sine.lnl < target_lnl - _MAX_SAWTOOTH_GAIN):
        sawtooth = searcher.fit_sawtooth(sine, max(sine.lnl, target_lnl) + parameter_penalty)
        candidates.append((sawtooth.lnl - parameter_penalty, sawtooth))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def measure_coherence(fitter: Fitter, period: PeriodResult, peak_finder: PeakFinder | None) -> Coherence:
    """Return the coherence of the one band that ``fitter`` holds, given the ``period`` of all bands.

    ``peak_finder`` proposes periods; with None, the band's own periodogram does.
    """
    prepared = prepare_curve(fitter.curve, period)
    fitter = fitter.with_curve(prepared.curve, peak_finder)
    searcher = HarmonicSearcher(fitter, period.period if period.is_given else None)
    is_white = not period.significant and "no_signal" in period.flags
    best = _select_model(searcher, period, is_white)
    fit = fitter.build_fit(best)
    shared = prepared.outlier_count, period.significant, fit, prepared.fine_structure
    if not period.significant and _is_chance_peak(fit, fitter, is_white):
        return Coherence(math.nan, False, math.nan, *shared)
    strict = searcher.fit_strict_period(best)
    is_limit = best.lnl < strict.lnl + LIMIT_LNL_DROP
    tau = searcher.find_lower_limit(best) if is_limit else fit.tau
    return Coherence(tau, is_limit, preference(fit, fitter.build_fit(strict)), *shared)


@coerce_arguments
def coherence(
    curve: LightCurve,
    *,
    period: float | PeriodResult | None = None,
    min_period: float | None = None,
    max_period: float | None = None,
    trend: str | ArrayLike | None = None,
    segments: str = "offsets",
    band: str | None = None,
) -> Coherence:
    """Measure how many periods an oscillation keeps its phase for.

    Parameters
    ----------
    period : float or PeriodResult, optional
        A period in days to hold fixed, or what `find_period` returned for this curve.
    band : str, optional
        By default the best-sampled band. The period is found from all bands.

    The other options are those of `fit`.
    """
    if not isinstance(period, PeriodResult):
        period = find_period(curve, min_period=min_period, max_period=max_period, known=period, modes=1)
    trend = choose_default_trend(period.significant) if trend is None else trend
    fitter = Fitter(
        curve.select_band(band), trend=trend, segments=segments, min_period=min_period, max_period=max_period
    )
    peak_finder = PeakFinder(period.spectrum.grid, period.spectrum.power) if isinstance(trend, str) else None
    return measure_coherence(fitter, period, peak_finder)
