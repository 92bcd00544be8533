"""The public search for transits and eclipses alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.learning.features import extract_features
from starbeat.learning.inference import load_network
from starbeat.learning.labels import DIP_LABELS, LABELS
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.periods.candidates import generate_candidates, propose_dips
from starbeat.periods.eclipse_fit import fit_eclipses, scale_depths
from starbeat.periods.eclipses import Eclipses
from starbeat.periods.ranking import choose_period
from starbeat.periods.search import build_views
from starbeat.spectra.sampling import check_period_range, require_measurable
from starbeat.spectra.signal import preprocess_signal

_MIN_POINT_COUNT = 20
_IS_ECLIPSING = np.isin(LABELS, (*DIP_LABELS, "contact"))


@dataclass(frozen=True, eq=False, repr=False)
class BoxResult(Eclipses):
    """`Eclipses`, with the chance that the period is right, and any ``further`` planets."""

    probability: float
    further: tuple[BoxResult, ...] = ()


def _find_strongest_dips(curve: LightCurve, limits: tuple[float, float]) -> BoxResult | None:
    views = build_views(curve)
    proposals = [*propose_dips(views, limits)]
    if not any(limits[0] <= proposal.frequency <= limits[1] for proposal in proposals):
        return None
    frequency = generate_candidates(views, proposals, skipped="dips")
    features = extract_features(views, frequency)
    joint = load_network().predict(features).joint * _IS_ECLIPSING
    joint[0] = 0
    choice = choose_period(
        frequency, joint, views.counted_span, (frequency >= limits[0]) & (frequency <= limits[1])
    )
    signal = views.signal if curve.kind == views.signal.curve.kind else preprocess_signal(curve)
    box, cutoff = features.dips[choice.index], views.flat.cutoff_frequency
    eclipses = fit_eclipses(signal, frequency[choice.index], box, cutoff, is_fixed=False)[1]
    eclipses = replace(scale_depths(eclipses, abs(signal.main_scale)), curve=curve)
    return BoxResult(**vars(eclipses), probability=float(choice.probabilities[choice.index]))


@coerce_arguments
def box_search(
    curve: LightCurve,
    *,
    min_period: float | None = None,
    max_period: float | None = None,
    band: str | None = None,
    planets: int = 1,
) -> BoxResult:
    """The strongest train of transits or eclipses. `find_period` runs this search too, among its others.

    Slow changes are taken out first, so the curve need not be flat.

    Parameters
    ----------
    min_period, max_period : float, optional
        In days. By default from 3 hours on a dense curve, or 8 on a sparse one, to the span.
    planets : int
        The most to look for. Each that is likelier than not is masked, and the search is repeated.
    """
    check_period_range(min_period, max_period)
    if planets < 1:
        raise InputError(f"planets must be at least 1; got {planets}")
    remaining = curve = curve if band is None else curve.select_band(band)
    require_measurable(curve, fitted=16)
    limits = 1 / (max_period or curve.span), 1 / min_period if min_period else math.inf
    results: list[BoxResult] = []
    while len(results) < planets and len(remaining) >= _MIN_POINT_COUNT and np.ptp(remaining.value) > 0:
        result = _find_strongest_dips(remaining, limits)
        if result and (result.probability > 0.5 or not results):
            results.append(result)
        if not result or result.probability <= 0.5:
            break
        remaining = remaining.take(~result.mask(remaining.time))
    if not results:
        message = (
            f"no dips repeat between periods of {1 / limits[1]:g} and {1 / limits[0]:g} d; widen that range"
        )
        raise UnusableCurve("no_periods_in_range", message)
    return replace(results[0], further=tuple(results[1:]))
