"""The periodogram peaks from which the global search starts."""

import math
from dataclasses import dataclass, field

from starbeat.numerics.jit import Floats
from starbeat.spectra.peaks import find_highest_peaks, find_peaks_at_every_width
from starbeat.spectra.periodogram import compute_classical_power, compute_grid_power
from starbeat.spectra.sampling import Grid, build_frequency_grid
from starbeat.stochastic.observations import Observations

_SAMPLES_PER_PEAK = 3
_MIN_POINTS_FOR_CLASSICAL = 200
_RELATIVE_MISFIT = 0.25
"""A sinusoid misses a real star's shape by about this fraction of its scatter, however small the errors."""


@dataclass(frozen=True, eq=False)
class PeakFinder:
    """A periodogram whose peaks are cached. ``is_error_weighted`` says that its weights are 1 / error^2."""

    grid: Grid
    power: Floats
    is_error_weighted: bool = False
    _cache: dict[int, Floats] = field(default_factory=dict)

    def find_sharp_peaks(self, count: int) -> Floats:
        """Return rows of grid position and height of the ``count`` highest peaks."""
        return find_highest_peaks(self.power, count)

    def find_peaks_by_width(self, count: int) -> Floats:
        """Return rows of grid position, height and width: ``count`` peaks for each smoothing width."""
        if count not in self._cache:
            self._cache[count] = find_peaks_at_every_width(self.power, count)
        return self._cache[count]


def compute_weighted_periodogram(observations: Observations, grid: Grid) -> PeakFinder:
    """Return the periodogram that approximates the likelihood of a strict sine, over ``grid``'s range."""
    width = grid.last - grid.first
    size = min(grid.size, math.ceil(width * _SAMPLES_PER_PEAK * observations.curve.span) + 5)
    grid = Grid(grid.first, width / (size - 1), size)
    power = compute_grid_power(
        observations.curve.time, 1 / observations.variance, observations.residual, grid
    )
    return PeakFinder(grid, power, is_error_weighted=True)


def compute_periodogram(
    observations: Observations, min_period: float | None, max_period: float | None
) -> PeakFinder:
    """Return a periodogram of the detrended values that suits every oscillating model."""
    curve = observations.curve
    grid = build_frequency_grid(curve, min_period, max_period, _SAMPLES_PER_PEAK)
    # Many points cover all phases at nearly any frequency, so one transform of the three is enough.
    is_dense = min(len(curve), 5 * curve.span) > _MIN_POINTS_FOR_CLASSICAL
    if not is_dense and observations.variance.all():
        return compute_weighted_periodogram(observations, grid)
    weight = 1 / (observations.variance + (_RELATIVE_MISFIT * observations.scale) ** 2)
    compute_power = compute_classical_power if is_dense else compute_grid_power
    return PeakFinder(grid, compute_power(curve.time, weight, observations.residual, grid))
