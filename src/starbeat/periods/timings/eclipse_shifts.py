"""The posterior of each eclipse's shift from its predicted time.

A Gauss-Newton step diverges when no point lies on the ingress or the egress, and the curvature at a
noise peak understates the error. The posterior on a grid has neither fault.
"""

import copy
import math
from typing import NamedTuple

import numpy as np
import scipy

from starbeat.numerics.jit import Bools, Floats
from starbeat.periods.timings.eclipse_profile import EclipseProfile
from starbeat.periods.timings.eclipse_windows import EclipseWindows

MIN_SNR = 3.0
MAX_UNVERIFIED_SHIFT = 0.7
"""In half-widths. A larger shift needs the evidence `_DISPLACEMENT_LOG_ODDS`."""
_DISPLACEMENT_LOG_ODDS = 12.5
"""Five sigma."""
_SHIFT_GRID = np.linspace(0, 1, 49)
_PROFILE_GRID_SIZE = 11
_MAX_GRID_SNR = 25.0
"""The grid of profiles resolves the likelihood of eclipses up to this S/N. Stronger ones lose weight."""
_ZOOM_LEVELS = 3
_LOG_DENSITY_RANGE = 8.0
"""Each zoom keeps the grid points whose log density is within this much of the peak."""


class ShiftEstimates(NamedTuple):
    """For each interval: the eclipse's delay from its prediction and the error of that, in days."""

    shift: Floats
    error: Floats
    snr: Floats
    is_timed: Bools


class _ShiftPosterior(NamedTuple):
    """For each interval: the median, half the 68% interval, and the log of the marginal likelihood."""

    shift: Floats
    error: Floats
    log_evidence: Floats


def _compute_log_likelihood(windows: EclipseWindows, profile: EclipseProfile, shifts: Floats) -> Floats:
    return -windows.compute_chi2(shifts, profile.table, profile.distances[1]) / 2


def _compute_posterior(windows: EclipseWindows, profile: EclipseProfile) -> _ShiftPosterior:
    upper = np.full((len(windows.starts), 1), 3 * profile.half_width)
    lower = -upper
    for _ in range(_ZOOM_LEVELS):
        grid, step = lower + (upper - lower) * _SHIFT_GRID, (upper - lower) * _SHIFT_GRID[1]
        log_prior = -_DISPLACEMENT_LOG_ODDS * (np.abs(grid) > 1.5 * profile.half_width)
        log_density = _compute_log_likelihood(windows, profile, grid) + log_prior
        peak = log_density.max(axis=1, keepdims=True)
        is_probable = log_density > peak - _LOG_DENSITY_RANGE
        lower = grid.min(axis=1, keepdims=True, where=is_probable, initial=np.inf) - step
        upper = grid.max(axis=1, keepdims=True, where=is_probable, initial=-np.inf) + step
    density = np.exp(log_density - peak)
    total = density.sum(axis=1, keepdims=True)
    mass, levels = density / total, scipy.special.ndtr(np.array([-1.0, 0.0, 1.0]))[:, None, None]
    cells_below = ((levels - mass.cumsum(axis=1) + mass) / (mass + 1e-300)).clip(0, 1).sum(axis=2)
    low, middle, high = grid[:, 0] + (cells_below - 0.5) * step[:, 0]
    return _ShiftPosterior(middle, (high - low) / 2, (peak + np.log(total * step))[:, 0])


def _validate_shifts(
    windows: EclipseWindows, profile: EclipseProfile, shift: Floats, error: Floats, best_shift: Floats
) -> ShiftEstimates:
    """Decide which of ``shift`` are reliable timings, by the fit of ``profile`` at ``best_shift``."""
    shifts = np.column_stack([np.full(len(shift), np.inf), np.zeros(len(shift)), best_shift])
    without_eclipse, at_prediction, at_best = _compute_log_likelihood(windows, profile, shifts).T
    model = windows.whiten(profile(windows.offset - windows.expand_intervals(best_shift)))
    snr, width = np.sqrt(windows.sum_intervals(model**2)), profile.half_width
    is_detected = (snr > MIN_SNR) & (at_best > without_eclipse) & (error < 0.5 * width)
    is_displaced = at_best - np.maximum(at_prediction, without_eclipse) > _DISPLACEMENT_LOG_ODDS
    # A dip that does not overlap the prediction is another body's, unless the predicted one is absent.
    is_same_body = (np.abs(shift) < 2 * width) | (at_prediction < without_eclipse - snr**2 / 4)
    is_plausible = (np.abs(shift) < MAX_UNVERIFIED_SHIFT * width) | (is_displaced & is_same_body)
    return ShiftEstimates(shift, error, snr, is_detected & is_plausible)


def estimate_shifts(windows: EclipseWindows, profile: EclipseProfile) -> ShiftEstimates:
    """Return each interval's posterior median shift, and whether that is a reliable timing."""
    shift, error, _ = _compute_posterior(windows, profile)
    return _validate_shifts(windows, profile, shift, error, shift)


def marginalize_profile(
    windows: EclipseWindows, profile: EclipseProfile, cadence: float
) -> tuple[EclipseProfile, ShiftEstimates]:
    """Return the likeliest profile, and the shifts averaged over the width and the ingress duration.

    If the times are free and the ingress is shorter than ``cadence``, many profiles fit equally well, each
    with its own shifts. Only the likelihood integrated over the shifts tells them apart.
    """
    snr = math.sqrt(np.median(windows.sum_intervals(windows.whiten(profile(windows.offset)) ** 2)))
    tempered = copy.copy(windows)
    tempered.root_weight = windows.root_weight * min(_MAX_GRID_SNR / (snr + 1e-12), 1)
    width_range = min(0.5 * cadence, 0.5 * profile.half_width)
    lower = np.array([profile.half_width - width_range, math.log(0.05 * cadence)])
    upper = np.array([profile.half_width + width_range, math.log(2.5 * cadence)])
    for _ in range(2):
        axes = np.linspace(lower, upper, _PROFILE_GRID_SIZE).T
        grid = np.array(np.meshgrid(*axes)).reshape(2, -1).T
        profiles = [profile.with_shape(width, math.exp(log_ingress)) for width, log_ingress in grid]
        shifts, errors, log_evidence = np.stack(
            [_compute_posterior(tempered, trial) for trial in profiles], 1
        )
        log_density = log_evidence.sum(axis=1) + [trial.log_prior for trial in profiles]
        probable, step = grid[log_density > log_density.max() - _LOG_DENSITY_RANGE], axes[:, 1] - axes[:, 0]
        lower, upper = probable.min(axis=0) - step, probable.max(axis=0) + step
    probability, best = scipy.special.softmax(log_density), int(log_density.argmax())
    shift = probability @ shifts
    error = np.sqrt(probability @ (errors**2 + (shifts - shift) ** 2))
    return profiles[best], _validate_shifts(tempered, profiles[best], shift, error, shifts[best])
