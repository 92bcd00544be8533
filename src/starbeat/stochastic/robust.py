"""A damped-random-walk fit that is robust to outliers and to understated errors."""

import math
from typing import NamedTuple

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Bools, Floats
from starbeat.numerics.leave_one_out import compute_leave_one_out_residuals
from starbeat.spectra.signal import compute_median
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.global_search import estimate_band_amplitudes
from starbeat.stochastic.models import get_model
from starbeat.stochastic.observations import Observations
from starbeat.stochastic.paper_models import select_walk_starts
from starbeat.stochastic.result import NOISE_THRESHOLD, Fit
from starbeat.stochastic.search import Search

ERROR_SCALE_BOUNDS = {"error_scale": (1.0, 100.0)}
_OUTLIER_SIGMAS = 4.0
_MAX_ROUNDS, _MAX_JOINT_ROUNDS = 5, 3
_MIN_KEPT_FRACTION = 0.85
_MIN_POINTS_PER_BAND = 10
_TOLERANCE = 0.02


class RobustWalk(NamedTuple):
    """``fit.curve`` lacks the outliers, and has the errors that were adopted."""

    fit: Fit
    n_outliers: int
    error_scale: float


def compute_walk_residuals(observations: Observations, point: Floats, sigma: float, tau: float) -> Floats:
    """Return two rows: the standardised leave-one-out residuals, and the values minus the best trend.

    ``point`` supplies the noise parameters and the bands' amplitudes.
    """
    loading, band = np.full(len(observations.curve), sigma), observations.band
    if band is not None:
        loading *= np.exp(np.append(0.0, point[len(point) - band.max() :]))[band]
    noise = observations.variance * math.exp(2 * point[ss.ERROR_SCALE]) + math.exp(2 * point[ss.JITTER])
    decay = np.exp(observations.likelihood_table[:, ss.TIME_STEP] * (-1 / tau))
    return compute_leave_one_out_residuals(
        decay, loading, noise, observations.residual, observations.curve.segment, observations.offset_count,
        observations.basis,
    )  # fmt: skip


def _find_outliers(search: Search, min_point_count: float) -> Bools | None:
    """Return a mask of the points that the others contradict; None if there are none, or too many."""
    observations, point = search.problem.observations, search.point
    sigma, tau = math.exp(point[ss.DRW_SIGMA]), math.exp(point[ss.DRW_TAU])
    deviation = np.abs(compute_walk_residuals(observations, point, sigma, tau)[0])
    # Outliers inflate the fitted noise and so mask each other; the median deviation reveals that.
    is_outlier = deviation > _OUTLIER_SIGMAS * min(max(1.25 * compute_median(deviation) / 0.6745, 0.2), 1)
    if not is_outlier.any():
        return None
    # An outlier also raises the deviation of its neighbours, so only local maxima are dropped.
    is_outlier[1:] &= deviation[1:] >= deviation[:-1]
    is_outlier[:-1] &= deviation[:-1] >= deviation[1:]
    kept = observations.curve.value[~is_outlier]
    # With coarsely rounded values, every point off the commonest value looks like an outlier.
    return (
        is_outlier if len(kept) >= max(min_point_count, observations.n_terms + 8) and np.ptp(kept) else None
    )


def fit_robust_walk(fitter: Fitter) -> RobustWalk:
    """Drop points that their neighbours contradict, and inflate the errors if the likelihood requires it.

    A curve that needs neither gets the plain maximum-likelihood fit.
    """
    model, point_count = get_model("drw"), len(fitter.curve)
    has_errors = "no_errors" not in fitter.curve.flags
    bounds, previous = ERROR_SCALE_BOUNDS if has_errors else {}, None
    for round_number in range(1, _MAX_ROUNDS + 1):
        search = Search(fitter.build_problem(model, {}, bounds), tolerance=_TOLERANCE)
        search.optimize(select_walk_starts(search, previous, max_count=2))
        if not math.isfinite(search.lnl) or round_number == _MAX_ROUNDS:
            break
        if (is_outlier := _find_outliers(search, _MIN_KEPT_FRACTION * point_count)) is None:
            break
        fitter, previous = fitter.with_curve(fitter.curve.take(~is_outlier)), search.point
    curve, outlier_count, plain = fitter.curve, point_count - len(fitter.curve), fitter.fit(model)
    if has_errors and search.lnl < plain.lnl + NOISE_THRESHOLD:
        return RobustWalk(plain, outlier_count, 1.0)
    if has_errors:
        point, scale = search.point, math.exp(search.point[ss.ERROR_SCALE])
        error, fixed = curve.error * scale, {}
    else:
        point, scale = plain.point, math.nan
        error, fixed = np.hypot(curve.error, plain.jitter), {"jitter": 0.0}
    fitter = fitter.with_curve(curve.with_values(error=error))
    final = Search(fitter.build_problem(model, fixed, {}), tolerance=1e-3)
    final.optimize(point[None])
    return RobustWalk(fitter.build_fit(final, fixed), outlier_count, scale)


def fit_joint_walk(curve: LightCurve, single: Fit, robust: bool) -> Fit | None:
    """Fit one walk to all bands with enough points, starting from ``single``, the main band's fit.

    Return None if there is no other such band, or if ``single`` is no better than white noise.
    """
    (main_band,) = single.curve.band_names
    counts = curve.points_by_band
    bands = (
        main_band,
        *(name for name in counts if name != main_band and counts[name] >= _MIN_POINTS_PER_BAND),
    )
    if len(bands) < 2 or single.lnl < single.white_lnl + NOISE_THRESHOLD or not curve.error.all():
        return None
    is_used = np.zeros(curve.n_rows, bool)
    is_used[curve.row] = np.array([name in bands[1:] for name in curve.band_names])[curve.band]
    is_used[single.curve.row] = True
    fitter = Fitter(curve.take(is_used[curve.row]), trend="constant", bands=bands)
    model, min_point_count = get_model("drw", bands=bands), _MIN_KEPT_FRACTION * len(fitter.curve)
    point = np.append(single.point, estimate_band_amplitudes(fitter.observations).clip(-0.7, 0.7))
    for round_number in range(1, _MAX_JOINT_ROUNDS + 1):
        # Bands never follow each other exactly, and what they do not share counts as noise.
        problem = fitter.build_problem(model, {}, ERROR_SCALE_BOUNDS if robust else {})
        search = Search(problem, tolerance=_TOLERANCE)
        search.optimize(point[None])
        if not robust or round_number == _MAX_JOINT_ROUNDS:
            break
        if (is_outlier := _find_outliers(search, min_point_count)) is None:
            break
        remaining = fitter.curve.take(~is_outlier)
        if len(remaining.band_names) < len(bands):
            break
        fitter, point = fitter.with_curve(remaining), search.point
    return fitter.build_fit(search)
