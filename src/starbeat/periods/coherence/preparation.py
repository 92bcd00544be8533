"""Removing from a curve what a harmonic model would mistake for a wandering phase."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats
from starbeat.numerics.running import compute_running_median
from starbeat.periods.result import PeriodResult
from starbeat.periods.series import evaluate_series
from starbeat.spectra.signal import compute_median

MAX_HARMONICS = 12
_OUTLIER_SIGMAS = 4
_MIN_RED_TO_WHITE_RATIO = 1.3


class PreparedCurve(NamedTuple):
    """``fine_structure`` gives, at any times, the strictly periodic part that was subtracted."""

    curve: LightCurve
    outlier_count: int
    fine_structure: Callable[[Floats], Floats]


def has_narrow_eclipses(period: PeriodResult) -> bool:
    return period.significant and period.shape in ("eclipses", "transit")


def _estimate_fine_structure(harmonics: NDArray[np.complex128], cycle: Floats, residual: Floats) -> Floats:
    """Return the part of the folded curve that is too sharp for `MAX_HARMONICS`, as narrow eclipses are."""
    fine = np.zeros(len(cycle))
    if len(harmonics) > MAX_HARMONICS:
        fine = evaluate_series(harmonics * (np.arange(len(harmonics)) >= MAX_HARMONICS), cycle)
    # What the whole series misses in even cycles is interpolated from the odd ones, and the reverse.
    whole_cycles = np.floor(cycle)
    phase, repeating = cycle - whole_cycles, np.zeros(len(cycle))
    order = phase.argsort()
    is_odd = (whole_cycles.astype(np.int64)[order] & 1).astype(bool)
    odd, even = order[is_odd], order[~is_odd]
    for target, source in ((odd, even), (even, odd)) if len(odd) and len(even) else ():
        repeating[target] = np.interp(phase[target], phase[source], residual[source])
    return fine + repeating * min(max(float(repeating @ residual / (repeating @ repeating + 1e-300)), 0), 1)


def _has_red_noise(residual: Floats) -> bool:
    white = compute_median(np.abs(residual[1:] - residual[:-1])) / 2**0.5
    return compute_median(np.abs(residual)) > _MIN_RED_TO_WHITE_RATIO * white


def prepare_curve(curve: LightCurve, period: PeriodResult) -> PreparedCurve:
    """Return ``curve``, one band of the curve that gave ``period``, without outliers and fine structure."""
    fourier, (band_name,) = period.fourier, curve.band_names
    band_fit, in_band = (
        fourier.bands[band_name],
        fourier.curve.band == fourier.curve.band_names.index(band_name),
    )
    residual = fourier.residual[in_band]
    is_outlier = ~fourier.kept[in_band] & (np.abs(residual) > _OUTLIER_SIGMAS * band_fit.scatter)
    if has_narrow_eclipses(period) and period.eclipses and _has_red_noise(residual):
        # Narrow dips hold little of the variance, so red noise beside them would decide the fit.
        red_noise = compute_running_median(curve.time, residual, 3 * period.eclipses.duration, curve.time)
        curve = curve.with_values(value=curve.value - red_noise)
    fine_structure: Callable[[Floats], Any] = np.zeros_like
    if period.significant and len(band_fit.coefficients) >= MAX_HARMONICS:
        cycle = (curve.time - fourier.epoch) / fourier.period
        fine = _estimate_fine_structure(band_fit.coefficients, cycle, residual)
        curve = curve.with_values(value=curve.value - fine)
        fine_structure = partial(np.interp, xp=curve.time, fp=fine, period=period.period)
    outlier_count = int(np.count_nonzero(is_outlier))
    return PreparedCurve(curve.take(~is_outlier) if outlier_count else curve, outlier_count, fine_structure)
