"""A periodic change of amplitude or phase: the Blazhko effect, or the light-travel time of an orbit."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.spectra.periodogram import compute_grid_power
from starbeat.spectra.sampling import Grid
from starbeat.spectra.signal import compute_median

_FALSE_ALARM_PROBABILITY = 0.003
_MIN_CYCLES_PER_MODULATION = 4
_MEDIAN_CHI2 = 3.357
"""With four degrees of freedom."""


@dataclass(frozen=True)
class Modulation:
    """A sinusoidal change of amplitude and phase.

    Attributes
    ----------
    period, period_err : float
        In days.
    amplitude : float
        Half the change of amplitude, as a fraction of the mean amplitude.
    delay : float
        Half the change of O-C, in days.
    """

    period: float
    period_err: float
    amplitude: float
    delay: float


class LinearizedModel(NamedTuple):
    """A periodic model's residuals, and its ``derivatives`` by relative amplitude and by phase (two rows)."""

    time: Floats
    weight: Floats
    residual: Floats
    derivatives: Floats


def _compute_delta_chi2(model: LinearizedModel, grid: Grid) -> Floats:
    """Return the decrease in chi-square when amplitude and phase vary at each frequency of ``grid``."""
    total = np.zeros(grid.size)
    for derivative in np.where(np.abs(model.derivatives) < 1e-6, 1e-6, model.derivatives):
        weight, deviation = model.weight * derivative**2, model.residual / derivative
        chi2 = weight @ (deviation - weight @ deviation / weight.sum()) ** 2
        total += compute_grid_power(model.time, weight, deviation, grid) * chi2
    return total


def find_modulation(model: LinearizedModel, period: float, span: float) -> Modulation | None:
    """Return the strongest modulation, if it exceeds the power at nearby frequencies.

    That comparison rejects a phase that only wanders.
    """
    time, weight, residual, derivatives = model
    size = min(int(5 * (span / period / _MIN_CYCLES_PER_MODULATION - 1)), 200_000)
    if size < 10 or len(time) < 30:
        return None
    grid = Grid(1 / span, 0.2 / span, size)
    delta_chi2 = _compute_delta_chi2(model, grid)
    peak_index = min(max(int(delta_chi2.argmax()), 1), size - 2)
    before, peak, after = delta_chi2[peak_index - 1 : peak_index + 2]
    if peak < max(before, after, 20):
        return None
    vertex = peak_index + 0.5 * (before - after) / (before - 2 * peak + after - 1e-12)
    frequency = grid.first + grid.spacing * vertex
    angle = math.tau * frequency * time
    rows = np.vstack(
        [derivatives * np.cos(angle), derivatives * np.sin(angle), derivatives, np.ones(len(time))]
    )
    coefficients = np.linalg.lstsq((rows * weight) @ rows.T, rows @ (weight * residual), rcond=None)[0]
    residual = residual - coefficients @ rows
    half_width = min(max(peak_index // 2, 25), 1000)
    nearby = Grid(grid.first + grid.spacing * max(peak_index - half_width, 0), grid.spacing, 2 * half_width)
    white_noise, bin_count = weight @ residual**2 / (len(time) - 20), min(0.5 * half_width, len(time) / 2)
    nearby_noise = _compute_delta_chi2(model._replace(residual=residual), nearby) / _MEDIAN_CHI2
    # A random walk's power rises toward long periods, and a plain median would miss that.
    walk_noise = compute_median((nearby_noise - white_noise) * nearby.frequency**2) / frequency**2
    noise = max(compute_median(nearby_noise), white_noise + max(walk_noise, 0))
    statistic = bin_count * math.log1p(peak / noise / 2 / bin_count)
    if statistic - math.log1p(statistic) < math.log(size / _FALSE_ALARM_PROBABILITY):
        return None
    frequency_error = math.sqrt(noise / peak) / (math.tau * time.std())
    amplitude, phase = np.hypot(coefficients[:2], coefficients[2:4]).tolist()
    return Modulation(float(1 / frequency), frequency_error / frequency**2, amplitude, phase * period)
