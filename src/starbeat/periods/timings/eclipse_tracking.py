"""Timing narrow eclipses and transits, by fitting their profile and their shifts in turn."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from starbeat.errors import UnusableCurve
from starbeat.numerics.jit import Bools, Floats, Ints
from starbeat.numerics.running import compute_running_median
from starbeat.periods.eclipses import Eclipses
from starbeat.periods.timings.eclipse_profile import EclipseProfile
from starbeat.periods.timings.eclipse_shifts import (
    MAX_UNVERIFIED_SHIFT,
    MIN_SNR,
    estimate_shifts,
    marginalize_profile,
)
from starbeat.periods.timings.eclipse_windows import EclipseWindows
from starbeat.periods.timings.modulation import LinearizedModel
from starbeat.periods.timings.phase_track import PhaseTrack, compute_robust_weights, find_season_starts
from starbeat.spectra.signal import Signal, compute_median

_WINDOW_DURATIONS = 2.5
"""Points this many durations either side of an eclipse are fitted."""
_MIN_POINTS_PER_WINDOW = 10
_SEASON_SNR = 5.0
"""Seasons are made long enough to reach this signal-to-noise ratio."""
_MAX_ITERATIONS = 12


def _compute_binned_power(scores: Floats, bin_size: int) -> Floats:
    """Return the squared sum of the ``bin_size`` scores around each point, over ``bin_size``."""
    return scipy.ndimage.uniform_filter1d(scores, bin_size, mode="constant") ** 2 * bin_size


def _estimate_weights(
    windows: EclipseWindows, profile: EclipseProfile, residual: Floats, variance: Floats, cadence: float
) -> Floats:
    """Return inverse variances that match ``residual``.

    They allow for outliers, for noise that is correlated over an ingress, and for intervals that are
    significantly noisier than the rest, from point to point or over half an eclipse.
    """
    weight = compute_robust_weights(residual, variance)
    scores = residual * np.sqrt(weight)
    ingress_size, half_eclipse_size = (
        int(np.clip(round(length / cadence), 1, len(scores) // 10))
        for length in (profile.ingress_duration, profile.half_width)
    )
    interval_factor = np.ones(len(windows.starts))
    for bin_size in (1, half_eclipse_size):
        power = windows.sum_intervals(_compute_binned_power(scores, bin_size)) / windows.counts
        typical_power = compute_median(windows.expand_intervals(power)) + 1e-12
        ratio = power / typical_power - 2 * np.sqrt(2 * bin_size / windows.counts)
        interval_factor = np.maximum(interval_factor, ratio)
    weight /= windows.expand_intervals(interval_factor)
    scores = residual * np.sqrt(weight)
    noise = max(np.mean(scores**2), _compute_binned_power(scores, ingress_size).mean(), 1e-12)
    parameter_count = (1 + windows.shrinkage.sum()) * len(windows.starts) + len(profile.parameters)
    return weight * max(1 - parameter_count / len(scores), 0.2) / noise


def _reject_isolated_delays(delay: Floats, is_timed: Bools, width: float) -> Bools:
    """Return ``is_timed`` without the dips that are far displaced although the other eclipses are not."""
    if not is_timed.any():
        return is_timed
    deviation = np.abs(delay - np.median(delay[is_timed]))
    return is_timed & (deviation < max(MAX_UNVERIFIED_SHIFT * width, 8 * compute_median(deviation[is_timed])))


def _shrink_delays(cycle: Floats, delay: Floats, error: Floats) -> tuple[Floats, float]:
    """Return ``delay`` shrunk toward its linear fit, and the intrinsic variance about that line.

    Aligning the eclipses on their noise would sharpen the profile.
    """
    line = np.polyval(np.polyfit(cycle, delay, 1, w=1 / error), cycle).astype(float)
    chi2, degrees_of_freedom = np.sum(((delay - line) / error) ** 2), len(delay) - 2
    if not degrees_of_freedom or chi2 < scipy.special.chdtri(degrees_of_freedom, 0.01):
        return line, 0.0
    variance = float((chi2 / degrees_of_freedom - 1) / np.mean(error**-2))
    return line + (delay - line) * variance / (variance + error**2), variance


class EclipseSolution(NamedTuple):
    """``model`` is linearised about each point's measured ``phase_offset``."""

    track: PhaseTrack
    typical_snr: float
    model: LinearizedModel
    phase_offset: Floats


class EclipseTracker:
    """Times the primary eclipse. Its public members are those of `PhaseTracker`."""

    def __init__(self, signal: Signal, eclipses: Eclipses, period: float) -> None:
        self.signal, self.eclipses, self.period = signal, eclipses, period
        self.epoch = eclipses.time - signal.middle
        self.extremum_phase = self.epoch / period
        self._solutions: dict[bool, EclipseSolution] = {}

    def can_time_cycles(self) -> bool:
        """Return whether single eclipses are sampled and detected well enough to be timed."""
        counts = np.unique(self._select_points(np.zeros((2, 1)))[1], return_counts=True)[1]
        if not counts[counts >= _MIN_POINTS_PER_WINDOW].sum() > 0.7 * counts.sum():
            return False
        return len(self.measure_track(True).time) >= 2 and self._solution.typical_snr > MIN_SNR + 0.5

    def measure_track(self, by_cycle: bool) -> PhaseTrack:
        if by_cycle not in self._solutions:
            self._solutions[by_cycle] = self._solve(by_cycle)
        self._solution = self._solutions[by_cycle]
        return self._solution.track

    def linearize(self, drift: Floats) -> LinearizedModel:
        """Return the model about the phase offset ``numpy.polyval(drift, time)``."""
        _, _, model, phase_offset = self._solution
        deviation = phase_offset - np.polyval(drift, model.time)
        return model._replace(residual=model.residual + model.derivatives[1] * deviation)

    def _select_points(self, knots: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        """Return the indices of the points near an eclipse, and their cycles, delays and offsets.

        The delays from the linear ephemeris are interpolated between ``knots``: rows of cycles and days.
        """
        elapsed, duration = self.signal.time - self.epoch, self.eclipses.duration
        cycle = np.rint((elapsed - np.interp(elapsed / self.period, *knots)) / self.period)
        delay = np.interp(cycle, *knots)
        offset = elapsed - cycle * self.period - delay
        from_secondary = (offset / self.period - self.eclipses.secondary_phase + 0.5) % 1 - 0.5
        is_secondary = np.abs(from_secondary) * self.period < 0.65 * duration
        indices = np.flatnonzero((np.abs(offset) < _WINDOW_DURATIONS * duration) & ~is_secondary)
        return indices, cycle[indices], delay[indices], offset[indices]

    def _subtract_trend(self) -> Floats:
        """Return the values minus a running median of those outside the eclipses."""
        time, values, is_outside = self.signal.time, self.signal.value, ~self.eclipses.mask()
        window = 4 * self.eclipses.duration
        return values - compute_running_median(time[is_outside], values[is_outside], window, time, 25)

    def _solve(self, by_cycle: bool) -> EclipseSolution:
        """Fit the profile, the shifts and the weights in turn, until the shifts converge.

        If the times vary and the ingress is about a cadence long, the profile is searched for once on a grid.
        If the ingress proves shorter, the shifts marginalised over that grid are final.
        """
        signal, period = self.signal, self.period
        values = signal.value if by_cycle else self._subtract_trend()
        weight = 1 / np.maximum(signal.variance, compute_median(np.abs(np.diff(values))) ** 2 + 1e-10)
        depth = self.eclipses.depth / abs(signal.main_scale)
        profile = EclipseProfile.from_estimates(depth, self.eclipses.duration)
        knots, min_season_length, timing_variance, may_search = np.zeros((2, 1)), 0.0, 0.0, by_cycle
        for iteration in range(_MAX_ITERATIONS):
            indices, cycle, delay, offset = self._select_points(knots)
            if len(indices) < _MIN_POINTS_PER_WINDOW:
                raise UnusableCurve("too_few_points", f"only {len(indices)} points lie near an eclipse")
            if by_cycle:
                starts = np.flatnonzero(np.diff(cycle, prepend=np.nan) != 0)
            else:
                starts = find_season_starts(cycle * period, period, min_season_length)
            windows = EclipseWindows(cycle, offset, values[indices], weight[indices], starts, profile(offset))
            cadence, previous_profile = compute_median(np.diff(signal.time[indices])) + 1e-9, profile
            is_marginalized = False
            if may_search and iteration >= 3 and timing_variance and profile.ingress_duration < 2 * cadence:
                profile, (shift, error, snr, is_timed) = marginalize_profile(windows, profile, cadence)
                may_search, is_marginalized = False, profile.ingress_duration < 0.8 * cadence
            if not is_marginalized:
                profile = profile.refit(windows, timing_variance)
                shift, error, snr, is_timed = estimate_shifts(windows, profile)
                error = np.hypot(error, profile.propagate_uncertainty(windows, shift, error, timing_variance))
            total_delay = windows.sum_intervals(delay) / windows.counts + shift
            is_timed = _reject_isolated_delays(total_delay, is_timed, profile.half_width)

            point_shift = windows.expand_intervals(shift * is_timed)
            model = profile(offset - point_shift)
            residual = windows.subtract_baseline(windows.values - model)
            weight[indices] = _estimate_weights(windows, profile, residual, signal.variance[indices], cadence)
            min_season_length = signal.curve.span * min(_SEASON_SNR**2 / float(snr @ snr + 1e-12), 0.5)

            information = weight[indices] * model**2 + 1e-300
            mean_cycle, mean_delay = (
                (windows.sum_intervals(information * row) / windows.sum_intervals(information))[is_timed]
                for row in (cycle, delay + point_shift)
            )
            if is_marginalized or (len(mean_cycle) < 2 and iteration >= 2):
                break
            if len(mean_cycle) >= 2:
                previous_delay = np.interp(mean_cycle, *knots)
                shrunk_delay, timing_variance = _shrink_delays(mean_cycle, mean_delay, error[is_timed])
                knots = np.array([mean_cycle, shrunk_delay])
                delay_change = np.mean(np.abs(shrunk_delay - previous_delay) / error[is_timed])
                profile_change = windows.whiten(profile(offset) - previous_profile(offset))
                is_stable = delay_change < 0.15 and profile_change @ profile_change < 1
                if is_stable and iteration >= (3 if timing_variance else 2):
                    break

        time = self.epoch + mean_cycle * period + mean_delay
        track = PhaseTrack.from_wrapped_offsets(time, -mean_delay / period, error[is_timed] / period)
        # The slope is scaled, and the residual along it removed, so that they carry each timing and no more.
        slope = profile.compute_slope(offset - point_shift, min_step=cadence * by_cycle)
        slope /= windows.expand_intervals(np.sqrt(windows.sum_intervals(weight[indices] * slope**2)) + 1e-300)
        residual -= slope * windows.expand_intervals(
            windows.sum_intervals(weight[indices] * slope * residual)
        )
        derivatives = np.array([model, slope * windows.expand_intervals(is_timed * period / error)])
        linearized = LinearizedModel(signal.time[indices], weight[indices], residual, derivatives)
        typical_snr = math.sqrt(np.average(snr**2, weights=windows.counts))
        return EclipseSolution(track, typical_snr, linearized, -(delay + point_shift) / period)
