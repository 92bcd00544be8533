"""The measurements of a binary's eclipses or a planet's transits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.periods.series import Series, sample_cycles
from starbeat.plotting import figures
from starbeat.spectra.signal import Signal

_PHASE_COUNT = 256


@dataclass(frozen=True, eq=False, repr=False)
class Eclipses:
    """A binary's eclipses, or a planet's transits. Each measurement has a standard error, as ``depth_err``.

    Attributes
    ----------
    period, time : float
        The orbit in days, and the middle of a primary eclipse near the middle of the data.
    depth, secondary_depth : float
        In the curve's unit, for the best-sampled band. The primary is the deeper.
    duration : float
        Days from the primary's first contact to its last.
    secondary_phase : float
        The part of an orbit by which the secondary follows the primary; NaN if none is seen.
    """

    curve: LightCurve
    period: float
    period_err: float
    time: float
    time_err: float
    depth: float
    depth_err: float
    secondary_depth: float
    secondary_depth_err: float
    duration: float
    duration_err: float
    secondary_phase: float
    secondary_phase_err: float

    @property
    def snr(self) -> float:
        return self.depth / self.depth_err

    def mask(self, time: Any = None, margin: float = 1.3) -> Any:
        """Whether each time, by default the curve's, is within ``margin`` durations centred on an eclipse."""
        phase = (
            (self.curve.time if time is None else self.curve.convert_times(time)) - self.time
        ) / self.period
        distance = np.abs((np.subtract.outer(phase, [0, self.secondary_phase]) + 0.5) % 1 - 0.5)
        return (distance < margin * self.duration / self.period / 2).any(axis=-1)

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve folded on the orbit, and return the Matplotlib axes."""
        axes = figures.plot_light_curve(self.curve, period=self.period, epoch=self.time, ax=ax)
        axes.set_title(repr(self).strip("<>"), fontsize="small")
        return axes

    def __repr__(self) -> str:
        return (
            f"<Eclipses: period = {self.period:.8g} d, time = {self.time:.5f}, depth = {self.depth:.3g} "
            f"{self.curve.unit_name}, duration = {24 * self.duration:.3g} h, S/N = {self.snr:.1f}>"
        )


def measure_minima(signal: Signal, series: Series, scale: float) -> Eclipses:
    """Return the minima of a contact binary's series, from maximum light.

    ``scale`` converts to the curve's unit.
    """
    cycle, period = sample_cycles(series.harmonics, _PHASE_COUNT), 1 / series.frequency
    deepest, quarter = int(cycle.argmax()), _PHASE_COUNT // 4
    shifted = np.roll(cycle, -deepest)
    second = quarter + int(shifted[quarter:-quarter].argmax())

    def interpolate_peak(index: int) -> float:
        before, at, after = shifted.take(index + np.array([-1, 0, 1]), mode="wrap")
        return (
            index + min(max(0.5 * (before - after) / (before - 2 * at + after or 1), -1), 1)
        ) / _PHASE_COUNT

    phase = deepest / _PHASE_COUNT + interpolate_peak(0)
    orders = np.arange(1, len(series.harmonics) + 1)
    depth_error = scale * float(np.linalg.norm(series.harmonic_errors))
    curvature = 2 * np.pi * math.sqrt(2) * (orders**2 @ np.abs(series.harmonics)) + 1e-300
    phase_error = float(np.linalg.norm(orders * series.harmonic_errors) / curvature)
    return Eclipses(
        signal.curve, period, series.frequency_error * period**2,
        signal.middle + (phase - round(phase)) * period, phase_error * period,
        scale * np.ptp(cycle), depth_error, scale * (shifted[second] - cycle.min()), depth_error,
        math.nan, math.nan, interpolate_peak(second) - interpolate_peak(0), math.sqrt(2) * phase_error,
    )  # fmt: skip
