"""Subtracting sinusoids from a curve one by one, while they are significant against the local noise."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from starbeat.numerics.jit import Bools, Floats
from starbeat.periods.frequencies.sinusoids import JointFit, SinusoidFitter, sum_waves
from starbeat.spectra.peaks import find_highest_peaks
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.power import compute_power_at
from starbeat.spectra.sampling import Grid
from starbeat.spectra.signal import Signal, compute_median
from starbeat.spectra.window import SIDEREAL_DAY, are_aliases, compute_window_strength, is_sampling_period

_FALSE_ALARM_PROBABILITY = 0.01
"""That of noise alone giving a star any mode."""
_MIN_NOISE_BINS = 60
_MAX_INSIGNIFICANT_PEAKS = 4
"""Modes raise each other's noise, so this many insignificant peaks in a row are subtracted provisionally."""
_MAX_REFIT_COST = 3e7
"""Below this many operations, all waves are refitted after each new one."""
_MAX_ALIAS_CHECKS = 12
_DAILY_SHIFTS = np.append(0, np.outer([-2, -1, 1, 2], [1, SIDEREAL_DAY]))


@dataclass(frozen=True, eq=False)
class Extraction:
    """The significant waves.

    Attributes
    ----------
    noise : ndarray
        The mean squared amplitude of the residuals around each wave.
    is_mode : ndarray
        False for slow drifts, and for frequencies of the sampling.
    """

    fit: JointFit
    noise: Floats
    is_mode: Bools
    total_weight: float

    @property
    def amplitude(self) -> Floats:
        return np.hypot(self.fit.waves[:, 1], self.fit.waves[:, 2])

    @property
    def errors(self) -> Floats:
        """Those of ``fit.waves``, scaled to the noise around each wave to allow for correlated noise."""
        formal_variance = np.linalg.inv(self.fit.normal).diagonal().reshape(-1, 3)
        return np.sqrt(formal_variance * (self.noise * self.total_weight / 4)[:, None])


class Prewhitener:
    """Extracts sinusoids from values at the times of ``signal``, searching the frequencies of ``grid``."""

    def __init__(self, signal: Signal, grid: Grid, weight: Floats) -> None:
        self.signal, self.grid, self.weight, self.span = signal, grid, weight, signal.curve.span
        self.fitter = SinusoidFitter(signal.time, weight, signal.group)
        self._bin_counts: dict[int, float] = {}

    def _compute_variance(self, values: Floats) -> float:
        centred = values - self.weight @ values / self.weight.sum()
        return float(self.weight @ centred**2 / self.weight.sum())

    def compute_spectrum(self, values: Floats) -> Floats:
        """Return the squared amplitude at each frequency of the grid."""
        power = compute_classical_power(self.signal.time, self.weight, values, self.grid)
        return power * (2 * self._compute_variance(values))

    def _count_independent_bins(self, log2_width: int) -> float:
        """Return how many independent frequencies lie in a band ``2 ** log2_width / span`` wide.

        That is the effective number of time intervals with data, among ``2 ** log2_width`` equal ones.
        """
        if log2_width not in self._bin_counts:
            elapsed = (self.signal.time - self.signal.time[0]) / self.span
            interval_weight = np.bincount((elapsed * 2**log2_width * 0.999999).astype(np.int64), self.weight)
            self._bin_counts[log2_width] = self.weight.sum() ** 2 / (interval_weight**2).sum()
        return self._bin_counts[log2_width]

    def _fold_daily_alias(self, frequency: float) -> float:
        """Return the low frequency whose red noise nightly sampling repeats at ``frequency``."""
        daily_harmonic = round(frequency / SIDEREAL_DAY) * SIDEREAL_DAY
        if (
            self.span < 100
            or not self._is_nightly
            or compute_window_strength(self.signal, daily_harmonic) < 0.2
        ):
            return frequency
        return max(abs(frequency - daily_harmonic), 1 / self.span)

    def _score_peak(
        self, power: Floats, frequency: float, squared_amplitude: float, subtracted: Floats
    ) -> tuple[float, float]:
        """Return the noise around a peak, and its score: positive if it is significant.

        ``subtracted`` holds the frequencies already removed from ``power``, which lower its noise.
        """
        grid, log2_width = self.grid, 2
        cycle_count = self._fold_daily_alias(frequency) * self.span
        min_bin_count = min(_MIN_NOISE_BINS, len(self.weight) / 4)
        max_width = min(1.8 * cycle_count, 2**20)
        while self._count_independent_bins(log2_width) < min_bin_count and 2 ** (log2_width + 1) < max_width:
            log2_width += 1
        # Where the noise is flat a wide band measures it better, and a tenth of the frequency is flat enough.
        while 2 ** (log2_width + 1) < min(0.2 * cycle_count, 2**10):
            log2_width += 1
        half_width, bin_count = 2**log2_width / self.span / 2, self._count_independent_bins(log2_width)
        first, last = (int((frequency + side * half_width - grid.first) / grid.spacing) for side in (-1, 1))
        nearby = power[min(max(first, 0), grid.size - 2) : max(last, 2) : max(1, 2**log2_width // 128)]
        subtracted_count = np.count_nonzero(np.abs(subtracted - frequency) < half_width)
        free_bin_count = max(bin_count - 1.5 * subtracted_count, 0.2 * bin_count)
        noise, dof = (
            compute_median(nearby) / math.log(2) * bin_count / free_bin_count + 1e-300,
            0.5 * free_bin_count,
        )
        threshold = math.log((grid.last - grid.first) * self.span * 2 / _FALSE_ALARM_PROBABILITY)
        return noise, dof * math.log1p(squared_amplitude / noise / dof) - threshold

    def _find_next_peak(self, residual: Floats, power: Floats, subtracted: Floats) -> tuple[float, float]:
        """Return the frequency and score of the highest significant peak, or else of the highest."""
        grid, masked = self.grid, power.copy()
        mask_radius = 0.5 / self.span / grid.spacing
        for position in ((subtracted - grid.first) / grid.spacing).tolist():
            masked[max(int(position - mask_radius), 0) : max(int(position + mask_radius) + 2, 0)] = 0
        indices = [find_highest_peaks(masked, 4)[0]]
        start = grid.size // 4
        while start * grid.spacing * self.span > 30 and len(indices) < 4:
            indices.append(start + find_highest_peaks(masked[start:], 1)[0])
            start //= 8
        frequency = grid.first + grid.spacing * np.concatenate(indices)
        separation = np.abs(frequency[:, None] - np.append(subtracted, 0)).min(axis=1)
        frequency = frequency[separation > 0.5 / self.span]
        if not len(frequency):
            return math.nan, -math.inf
        squared = compute_power_at(self.signal.time, self.weight, residual, frequency)
        squared = squared * (2 * self._compute_variance(residual))
        scores = np.array(
            [self._score_peak(power, *peak, subtracted)[1] for peak in zip(frequency, squared, strict=True)]
        )
        best, best_significant = squared.argmax(), np.where(scores > 0, squared, -1).argmax()
        if scores[best] <= 0 < scores[best_significant] and not are_aliases(
            self.signal, frequency[best], frequency[best_significant]
        ):
            best = best_significant
        return float(frequency[best]), float(scores[best])

    def _evaluate_daily_aliases(self, fit: JointFit, index: int) -> tuple[Floats, Floats]:
        """Return a wave's frequency and its aliases, and the power at each without the other waves."""
        time, frequencies = self.signal.time, np.abs(fit.waves[index, 0] + _DAILY_SHIFTS)
        values = fit.residual + sum_waves(fit.waves[index : index + 1], time)
        return frequencies, compute_power_at(time, self.weight, values, frequencies)

    def find_likely_alias(self, extraction: Extraction, index: int) -> float | None:
        """Return a daily alias that has at least a twentieth of the likelihood of the wave at ``index``."""
        if not self._is_nightly:
            return None
        frequencies, power = self._evaluate_daily_aliases(extraction.fit, index)
        best = 1 + power[1:].argmax()
        log_ratio = (1 - power[best] / power[0]) * extraction.amplitude[index] ** 2 / extraction.noise[index]
        return float(frequencies[best]) if log_ratio < 3 else None

    def _replace_aliases(self, values: Floats, fit: JointFit) -> JointFit:
        """Move each wave to a daily alias that fits better now that other waves are subtracted."""
        if len(fit.waves) < 2 or not self._is_nightly:
            return fit
        for index in range(min(len(fit.waves), _MAX_ALIAS_CHECKS)):
            frequencies, power = self._evaluate_daily_aliases(fit, index)
            if best := power.argmax():
                waves = fit.waves.copy()
                waves[index] = frequencies[best], 0, 0
                alternative = self.fitter.fit(values, waves)
                fit = min(fit, alternative, key=lambda candidate: self.weight @ candidate.residual**2)
        return fit

    @cached_property
    def _is_nightly(self) -> bool:
        return max(compute_window_strength(self.signal, day) for day in (1, SIDEREAL_DAY)) > 0.5

    def _score_waves(self, fit: JointFit, power: Floats) -> Floats:
        """Return two rows: the noise around each wave, and its score."""
        frequency, squared = fit.waves[:, 0], fit.waves[:, 1] ** 2 + fit.waves[:, 2] ** 2
        scores = [self._score_peak(power, *peak, frequency) for peak in zip(frequency, squared, strict=True)]
        return np.array(scores).reshape(-1, 2).T

    def _add_waves(self, values: Floats, max_count: int) -> tuple[JointFit, Floats]:
        """Subtract peaks until none is significant. Return the joint fit and its residuals' spectrum."""
        fit, insignificant_count, next_refit_count = self.fitter.fit(values, np.empty((0, 3)), 1), 0, 1
        waves, residual = fit.waves, fit.residual
        power = self.compute_spectrum(residual)
        while len(waves) < min(max_count + insignificant_count, (len(values) - self.signal.group_count) // 5):
            frequency, score = self._find_next_peak(residual, power, waves[:, 0])
            insignificant_count = 0 if score > 0 else insignificant_count + 1
            # A peak with little of the variance does not raise the noise of others, so it is not subtracted.
            is_negligible = score < -4 and power.max() < 0.15 * 2 * residual.var()
            if not score > -math.inf or insignificant_count > _MAX_INSIGNIFICANT_PEAKS or is_negligible:
                break
            new_fit = self.fitter.fit(residual, np.array([[frequency, 0, 0]]), 3)
            waves, residual = np.vstack([waves, new_fit.waves]), new_fit.residual
            if len(waves) >= next_refit_count or 9 * len(values) * len(waves) ** 2 < _MAX_REFIT_COST:
                fit = self._replace_aliases(values, self.fitter.fit(values, waves, 3))
                waves, residual, next_refit_count = fit.waves, fit.residual, math.ceil(1.5 * len(waves))
            power = self.compute_spectrum(residual)
        if len(waves) > len(fit.waves):
            fit = self.fitter.fit(values, waves)
            power = self.compute_spectrum(fit.residual)
        return fit, power

    def extract(self, values: Floats, max_count: int) -> Extraction:
        """Return up to ``max_count`` significant waves of ``values``, fitted together."""
        fit, power = self._add_waves(values, max_count)
        noise, scores = self._score_waves(fit, power)
        # A rejected wave returns to the noise, which may make others insignificant.
        while (scores < 0).any() or len(fit.waves) > max_count:
            fit = self.fitter.fit(values, fit.waves[np.flatnonzero(~(scores < 0))[:max_count]])
            noise, scores = self._score_waves(fit, self.compute_spectrum(fit.residual))
        is_mode = [
            frequency * self.span > 2 and (frequency > 4.5 or not is_sampling_period(self.signal, frequency))
            for frequency in fit.waves[:, 0].tolist()
        ]
        return Extraction(fit, noise, np.array(is_mode, bool), float(self.weight.sum()))
