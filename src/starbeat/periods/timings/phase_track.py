"""The result that both trackers return, and the steps that they share."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from starbeat.numerics.jit import Floats, Ints
from starbeat.spectra.signal import SIGMA_PER_MAD, compute_median
from starbeat.spectra.window import YEAR

_SEASONAL_GAP_DAYS = 60.0
_MIN_POINTS_PER_SEASON = 15
_EXTRAPOLATION_TIMING_COUNT = 6


@dataclass(frozen=True, eq=False)
class PhaseTrack:
    """One phase measurement per interval (a cycle or a season), in cycles.

    Attributes
    ----------
    time : ndarray
        The time of each measurement, in days from the middle of the data.
    phase_offset, error : ndarray
        The star's phase minus ``time * frequency``, and its standard error.
    innovation : ndarray
        ``phase_offset`` minus its extrapolation from the preceding measurements.
    """

    time: Floats
    phase_offset: Floats
    error: Floats
    innovation: Floats

    @classmethod
    def from_wrapped_offsets(cls, time: Floats, phase_offset: Floats, error: Floats) -> Self:
        """Add the whole cycles that bring each ``phase_offset`` closest to its extrapolation."""
        times, offsets, innovations = time.tolist(), phase_offset.tolist(), [0.0] * len(time)
        for index in range(1, len(times)):
            first, last = max(index - _EXTRAPOLATION_TIMING_COUNT, 0), index - 1
            baseline, gap = times[last] - times[first], times[index] - times[last]
            damped_slope = (offsets[last] - offsets[first]) * baseline / (baseline**2 + gap**2 / 4)
            expected = offsets[last] + damped_slope * gap
            innovations[index] = (offsets[index] - expected + 0.5) % 1 - 0.5
            offsets[index] = expected + innovations[index]
        return cls(time, np.array(offsets), error + 1e-12, np.array(innovations))

    def has_uncertain_cycle_count(self) -> bool:
        """Return whether some gap is too long to extrapolate the phase across to a quarter of a cycle."""
        baseline = np.maximum(self.time[:-1] - self.time[0], self.time[-1] - self.time[1:])
        scatter = math.hypot(np.median(self.error), np.median(np.abs(self.innovation)))
        drift = np.diff(self.time) / np.where(baseline > 0, baseline, np.inf) * scatter
        return bool(np.abs(self.innovation).max() > 0.3 or drift.max() > 0.25)


def find_season_starts(time: Floats, period: float, min_length: float = 0.0) -> Ints:
    """Return the index in ``time`` of each season's first point.

    Data without seasonal gaps are split into years, or into eight parts if those are shorter, but not
    into parts of under two periods or ``min_length`` days.
    """
    gaps = np.flatnonzero(np.diff(time) > max(_SEASONAL_GAP_DAYS, 1.001 * period)) + 1
    target_length = max(min(YEAR, (time[-1] - time[0]) / 8), 2 * period, min_length)
    starts = []
    for first, end in pairwise([0, *gaps.tolist(), len(time)]):
        length = time[end - 1] - time[first]
        part_count = max(min(round(length / target_length), (end - first) // _MIN_POINTS_PER_SEASON), 1)
        starts += time.searchsorted(time[first] + length * np.arange(part_count) / part_count).tolist()
    return np.unique(starts)


def compute_robust_weights(residual: Floats, variance: Floats) -> Floats:
    """Return inverse variances that include the excess scatter, and that fall beyond three sigma."""
    excess_variance = max(
        (SIGMA_PER_MAD * compute_median(np.abs(residual))) ** 2 - compute_median(variance), 1e-10
    )
    return 1 / np.maximum(variance + excess_variance, (residual / 3) ** 2)
