"""The defaults of `fit` and `Likelihood` that need the period search."""

from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from numpy.typing import ArrayLike

from starbeat.errors import UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.periods.result import PeriodResult
from starbeat.periods.search import find_period
from starbeat.settings import ALL_BANDS
from starbeat.stochastic.rotation import PeriodEstimate
from starbeat.stochastic.spectral_peaks import PeakFinder
from starbeat.stochastic.trend import choose_default_trend

_MIN_ROTATION_COUNT = 3


class PeriodSummary(NamedTuple):
    significant: bool
    rotation: PeriodEstimate | None


# The search costs more than most fits, and a curve is usually fitted with several models.
_summaries: WeakKeyDictionary[LightCurve, dict[str | None, PeriodSummary]] = WeakKeyDictionary()


@lru_cache(maxsize=1)
def _search_period(curve: LightCurve, band: str | None) -> PeriodResult:
    """Only the latest result is cached, since it holds a spectrum of several MB."""
    return find_period(curve, band=band, modes=1)


def get_search_peaks(curve: LightCurve) -> PeakFinder | None:
    """Return the peaks of the period search, from which a run's fits of a one-band curve start too."""
    try:
        spectrum = _search_period(curve, None).spectrum
    except UnusableCurve:
        return None
    return PeakFinder(spectrum.grid, spectrum.power)


def select_rotation_period(result: PeriodResult) -> PeriodEstimate | None:
    """Return the likeliest period that repeats three times in the span; a longer one may be a drift."""
    longest = result.fourier.curve.span / _MIN_ROTATION_COUNT
    if result.period <= longest:
        return PeriodEstimate(result.period, result.significant)
    periods = (candidate.period for candidate in result.runners_up if candidate.period <= longest)
    return next((PeriodEstimate(period, False) for period in periods), None)


def summarize_period(curve: LightCurve, band: str | None) -> PeriodSummary:
    """Run the period search on ``band``, or by default on all bands, once for each curve."""
    band, cached = None if band == ALL_BANDS else band, _summaries.setdefault(curve, {})
    if band not in cached:
        try:
            result = _search_period(curve, band)
            cached[band] = PeriodSummary(result.significant, select_rotation_period(result))
        except UnusableCurve:
            cached[band] = PeriodSummary(False, None)
    return cached[band]


def resolve_trend(trend: str | ArrayLike | None, curve: LightCurve, band: str | None) -> str | ArrayLike:
    """Return ``trend``, or the default. That ignores the model's options, so that fits are comparable."""
    return choose_default_trend(summarize_period(curve, band).significant) if trend is None else trend
