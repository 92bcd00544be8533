"""The defaults that keep the ``rotation`` term on a star's spots, and off its flares and red noise."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from starbeat.numerics.jit import Bools, Floats
from starbeat.spectra.signal import compute_median
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.models import Covariance, get_model
from starbeat.stochastic.problem import Range
from starbeat.stochastic.result import Fit
from starbeat.stochastic.terms import Rotation

_PERIOD_FACTOR, _RED_NOISE_FACTOR = 1.25, 1.001
_AGREEMENT = 0.03
_PEAK_SIGMAS, _TAIL_SIGMAS = 4.0, 1.0
_MIN_ASYMMETRY = 2
_MAX_ROUNDS = 3
_MAX_FLARE_FRACTION = 0.3


class PeriodEstimate(NamedTuple):
    """The period search's best ``period``, in days."""

    period: float
    significant: bool


def has_rotation_term(model: Covariance) -> bool:
    return any(isinstance(term, Rotation) for term in model.total.terms)


def fit_with_rotation_defaults(
    fitter: Fitter,
    model: Covariance,
    estimate: PeriodEstimate | None,
    fixed: Mapping[str, float],
    bounds: Mapping[str, Range],
    jitter: bool,
) -> Fit:
    """Fit ``model``. If it has a `Rotation` term whose period is free, also fit jitter and bound that term.

    The period stays near ``estimate``, with a tau of at least one cycle, if that is significant or if a free
    search finds only an incoherent oscillation. The user's ``bounds`` override these defaults.
    """
    terms = zip(model.total.terms, model.term_slots, strict=True)
    slots = next(slots for term, slots in terms if isinstance(term, Rotation))
    period_name, tau_name = model.names[slots["period"]], model.names[slots["tau"]]
    if period_name in fixed:
        return fitter.fit(model, fixed=fixed, bounds=bounds, jitter=jitter)

    def fit_within(defaults: Mapping[str, Range]) -> Fit:
        return fitter.fit(model, fixed=fixed, bounds={**defaults, **bounds}, jitter=True)

    problem = fitter.build_problem(model, fixed, bounds)
    shortest, longest = problem.get_bounds(period_name)
    if estimate and not shortest <= estimate.period <= longest:
        estimate = None
    if not (estimate and estimate.significant):
        # Below twice the shortest period, the harmonic is an alias of slow noise.
        is_aliased = not fitter.min_period and 2 * shortest < longest
        fit = fit_within({period_name: (2 * shortest, longest)} if is_aliased else {})
        if not estimate or fit.parameters[tau_name] >= fit.parameters[period_name]:
            return fit
    period = estimate.period
    period_range = max(period / _PERIOD_FACTOR, shortest), min(period * _PERIOD_FACTOR, longest)
    tau_range = period, max(problem.get_bounds(tau_name)[1], 10 * period)
    fit = fit_within({period_name: period_range, tau_name: tau_range})
    if period_name != "period" or "period" in bounds or math.isclose(fit.period, period, rel_tol=_AGREEMENT):
        return fit
    # Red noise can pull a lone rotation term off the period, so a model with both decides.
    ranges = {"rotation_period": period_range, "rotation_tau": tau_range}
    period = fitter.fit(get_model("rotation+drw", bands=model.bands), bounds=ranges, jitter=True).period
    if math.isclose(fit.period, period, rel_tol=_AGREEMENT):
        return fit
    return fit_within(
        {period_name: (period / _RED_NOISE_FACTOR, period * _RED_NOISE_FACTOR), tau_name: tau_range}
    )


def find_flares(brightening: Floats) -> Bools:
    """Return a mask of the runs of positive residuals ``brightening`` that peak above 4 sigma.

    The mask is empty unless those peaks hold twice the power of equally significant dips.
    """
    excess = brightening - compute_median(brightening)
    sigma = compute_median(np.abs(excess)) / 0.6745
    is_peak, is_tail = excess > _PEAK_SIGMAS * sigma, excess > _TAIL_SIGMAS * sigma
    # A model that is pulled towards a flare leaves shallow dips beside it, so power is compared, not counts.
    dips, peaks = excess[excess < -_PEAK_SIGMAS * sigma], excess[is_peak]
    if peaks @ peaks <= _MIN_ASYMMETRY * (dips @ dips):
        return np.zeros(len(excess), bool)
    run_index = np.cumsum(~is_tail)
    return is_tail & (np.bincount(run_index, is_peak)[run_index] > 0)


def remove_flares(fitter: Fitter, estimate: PeriodEstimate | None) -> Fitter:
    """Return a fitter of the points outside flares, which are found in the residuals of a rotation model."""
    model, point_count = get_model("rotation", bands=fitter.bands), len(fitter.curve)
    for _ in range(_MAX_ROUNDS):
        fit, curve = fit_with_rotation_defaults(fitter, model, estimate, {}, {}, True), fitter.curve
        # A short tau lets the model follow a flare, so the residuals are those of a smoother model.
        smoothed = {**fit.parameters, "tau": max(fit.tau, 10 * fit.period)}
        residual = curve.value - fitter.fit(model, fixed=smoothed).predict().mean[curve.row]
        noise = np.sqrt(fitter.observations.variance + fit.jitter**2)
        is_flare = find_flares(residual / noise * (1 if curve.kind == "flux" else -1))
        kept_count = len(curve) - np.count_nonzero(is_flare)
        if not math.ceil((1 - _MAX_FLARE_FRACTION) * point_count) <= kept_count < len(curve):
            break
        fitter = fitter.with_curve(curve.take(~is_flare))
    return fitter
