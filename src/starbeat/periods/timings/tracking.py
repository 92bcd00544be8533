"""Tracking the phase of a smooth light curve, with its own Fourier series as the template."""

import numpy as np

from starbeat.numerics.jit import Floats, Ints
from starbeat.periods.result import PeriodResult
from starbeat.periods.series import fit_series_with_offsets, sample_cycles
from starbeat.periods.timings.modulation import LinearizedModel
from starbeat.periods.timings.phase_track import PhaseTrack, compute_robust_weights, find_season_starts

_TEMPLATE_SIZE = 1024
_MIN_POINTS_PER_INTERVAL = 6
_MIN_POINTS_PER_CYCLE = 10
_MAX_PHASE_ERROR = 0.08
"""In cycles. A timing with a larger error could be assigned to the wrong cycle."""
_PRIOR_PRECISION = np.diag([10.0, 4.0, 4.0])
"""Of an interval's offset, relative change of amplitude and phase shift."""


class PhaseTemplate:
    """One cycle of faintness at evenly spaced phases, in the signal's scale."""

    def __init__(self, values: Floats) -> None:
        self.values = values - values.mean()
        slopes = (np.roll(values, -1) - np.roll(values, 1)) * len(values) / 2
        self._table = np.array([np.append(row, row[0]) for row in (self.values, slopes)])

    def __call__(self, phase: Floats) -> Floats:
        """Return two rows: the values at ``phase``, and their derivatives by phase."""
        position = (phase - np.floor(phase)) * len(self.values)
        index = np.minimum(position.astype(np.intp), len(self.values) - 1)
        lower = self._table.take(index, axis=1)
        return lower + (self._table.take(index + 1, axis=1) - lower) * (position - index)

    def find_extremum(self, sign: float) -> float:
        """Return the phase at which ``sign * values`` is greatest; for a flat top, its centroid."""
        values = sign * self.values
        height = (values - values.max() + 0.01 * np.ptp(values)).clip(0)
        offset = ((np.arange(len(values)) - values.argmax()) / len(values) + 0.5) % 1 - 0.5
        centroid = np.average(offset, weights=height * (abs(offset) < 0.2))
        return float(values.argmax() / len(values) + centroid)


class PhaseTracker:
    """Times the minimum (``sign`` 1) or the maximum (``sign`` -1) of light.

    ``phase`` holds each point's phase, and includes the measured drift once `measure_track` has run.
    """

    def __init__(self, period: PeriodResult, sign: float) -> None:
        self.signal, self.frequency, self.sign = period.spectrum.signal, 1 / period.period, sign
        self.time = self.signal.time
        self.phase = self.time * self.frequency
        self._fit_template()

    @property
    def extremum_phase(self) -> float:
        return self.template.find_extremum(self.sign)

    def _fit_template(self) -> None:
        """Fit the series and each group's offset at the current phases."""
        signal, no_trend = self.signal, np.empty((0, len(self.time)))
        series = fit_series_with_offsets(
            self.phase / self.frequency, signal.value, signal.variance, signal.group, no_trend, self.frequency
        )
        self.template = PhaseTemplate(sample_cycles(series.harmonics, _TEMPLATE_SIZE))
        self.values = self.template(self.phase)[0] + series.residual
        self.weight = compute_robust_weights(series.residual, self.signal.variance)

    def _set_phase_offset(self, phase_offset: Floats) -> None:
        self.phase = self.time * self.frequency + phase_offset
        self._fit_template()

    def can_time_cycles(self) -> bool:
        """Return whether most points lie in cycles that are sampled well enough to be timed alone."""
        counts = np.unique(np.floor(self.phase), return_counts=True)[1]
        is_dense = counts[counts >= _MIN_POINTS_PER_CYCLE].sum() > 0.7 * len(self.phase) and len(counts) > 3
        median_step = self.signal.curve.time_steps[len(self.time) // 2 :][:1].sum()
        return bool(is_dense and (self.frequency < 0.3 or median_step < 0.1))

    def _search_shifts(self, starts: Ints, counts: Ints) -> Floats:
        """Return each interval's best phase shift on a grid over the whole cycle."""

        def sum_intervals(values: Floats) -> Floats:
            return np.add.reduceat(self.weight * values, starts)

        total_weight = sum_intervals(np.ones(len(self.time)))
        centred = self.values - np.repeat(sum_intervals(self.values) / total_weight, counts)
        shifts, scores = np.arange(-12, 12) / 24, []
        for shift in shifts:
            model = self.template(self.phase + shift)[0]
            norm = np.maximum(sum_intervals(model**2) - sum_intervals(model) ** 2 / total_weight, 1e-12)
            scores.append(sum_intervals(model * centred) / np.sqrt(norm))
        log_likelihood = np.array(scores).clip(0) ** 2 / 2
        # A drifting phase blurs the first template, which makes it too shallow and the noise too large.
        model = self.template(self.phase + np.repeat(shifts[log_likelihood.argmax(axis=0)], counts))[0]
        gain = max(float((self.weight * model) @ self.values / (self.weight @ model**2 + 1e-300)), 1)
        self.template, previous_weight = PhaseTemplate(gain * self.template.values), self.weight.mean()
        self.weight = compute_robust_weights(self.values - gain * model, self.signal.variance)
        log_likelihood *= self.weight.mean() / previous_weight
        return shifts[(log_likelihood - np.abs(shifts[:, None]) * 12).argmax(axis=0)]

    def _fit_shifts(self, starts: Ints, *, search_grid: bool) -> PhaseTrack:
        """Fit an offset, an amplitude and a phase shift to each interval, by Gauss-Newton steps."""
        counts = np.diff(starts, append=len(self.time))
        shift = self._search_shifts(starts, counts) if search_grid else np.zeros(len(starts))
        gain = np.ones(len(starts))
        for _ in range(3):
            model, slope = self.template(self.phase + np.repeat(shift, counts))
            rows = np.array(
                [np.ones(len(model)), model, slope * np.repeat(gain, counts), self.values - model]
            )
            sums = np.add.reduceat(rows[:3, None] * (rows * self.weight), starts, axis=2).transpose(2, 0, 1)
            covariance = np.linalg.inv(sums[:, :, :3] + _PRIOR_PRECISION)
            step = (covariance @ sums[:, :, 3:])[:, :, 0]
            shift, gain = shift + step[:, 2].clip(-0.05, 0.05), (1 + step[:, 1]).clip(0.2)
        fitted = (np.repeat(step, counts, axis=0).T * rows[:3]).sum(axis=0)
        residual = (rows[3] - fitted) * np.sqrt(self.weight)
        chi2, point_count = residual @ residual, len(residual)
        reduced_chi2 = chi2 / max(point_count - 3 * len(starts) - 8, point_count / 5)
        autocorrelation = np.clip(residual[1:] @ residual[:-1] / (chi2 + 1e-300) - point_count**-0.5, 0, 0.9)
        variance = covariance[:, 2, 2]
        error = np.sqrt(variance * reduced_chi2 * (1 + autocorrelation) / (1 - autocorrelation))
        information = self.weight * slope**2 + 1e-300
        time, phase_offset = (
            np.add.reduceat(information * values, starts) / np.add.reduceat(information, starts)
            for values in (self.time, self.phase - self.time * self.frequency)
        )
        is_timed = (counts >= _MIN_POINTS_PER_INTERVAL) & (error < _MAX_PHASE_ERROR) & (variance < 0.1)
        return PhaseTrack.from_wrapped_offsets(
            time[is_timed], (phase_offset + shift)[is_timed], error[is_timed]
        )

    def _find_interval_starts(self, by_cycle: bool) -> Ints:
        if not by_cycle:
            return find_season_starts(self.time, 1 / self.frequency)
        cycle = np.rint(np.maximum.accumulate(self.phase) - self.extremum_phase)
        return np.flatnonzero(np.diff(cycle, prepend=np.nan) != 0)

    def measure_track(self, by_cycle: bool) -> PhaseTrack:
        """Time each interval, refit the template with those timings, and time the intervals again."""
        track = self._fit_shifts(self._find_interval_starts(by_cycle), search_grid=True)
        if len(track.time) < 2:
            return track
        self._set_phase_offset(np.interp(self.time, track.time, track.phase_offset))
        return self._fit_shifts(self._find_interval_starts(by_cycle), search_grid=False)

    def linearize(self, drift: Floats) -> LinearizedModel:
        """Return the model about the phase offset ``numpy.polyval(drift, time)``."""
        self._set_phase_offset(np.polyval(drift, self.time).astype(float))
        derivatives = self.template(self.phase)
        return LinearizedModel(self.time, self.weight, self.values - derivatives[0], derivatives)
