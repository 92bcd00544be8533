"""What the sampling does to a period: its daily and yearly aliases."""

import math

import numpy as np

from starbeat.spectra.signal import Signal

YEAR = 365.25
SIDEREAL_DAY = 1 + 1 / YEAR
"""In cycles a day."""


def compute_window_strength(signal: Signal, frequency: float) -> float:
    """How strongly the times themselves repeat at a frequency: 0 if not at all, 1 if exactly."""
    stride = 1 + len(signal.time) // 2000
    weight = signal.weight[::stride]
    return float(abs(weight @ np.exp(2j * math.pi * frequency * signal.time[::stride])) / weight.sum())


def _is_sampling_rhythm(signal: Signal, frequency: float) -> bool:
    return compute_window_strength(signal, frequency) > max(0.25, 2 / math.sqrt(len(signal.time)))


def is_sampling_period(signal: Signal, frequency: float) -> bool:
    """Whether a drift or a seasonal error could pass for this frequency."""
    span = signal.curve.span
    if frequency * span < 1.5:
        return False
    nearest_day = round(frequency)
    if nearest_day and abs(frequency - nearest_day) < (nearest_day + 1) / YEAR + 1 / span:
        return _is_sampling_rhythm(signal, 1.0) or _is_sampling_rhythm(signal, SIDEREAL_DAY)
    if min(abs(frequency - harmonic / YEAR) for harmonic in (1, 2)) < 0.5 / span:
        return True
    return compute_window_strength(signal, frequency) > max(0.5, 3 / math.sqrt(len(signal.time)))


def are_aliases(signal: Signal, first: float, second: float) -> bool:
    """Whether the sampling makes a sinusoid at one frequency look like one at the other."""
    return _is_sampling_rhythm(signal, first - second) or _is_sampling_rhythm(signal, first + second)


def list_alias_periods(signal: Signal, period: float) -> dict[str, list[float]]:
    """The periods that each rhythm of the sampling confuses with this one, by the rhythm's name."""
    day = max(1.0, SIDEREAL_DAY, key=lambda frequency: compute_window_strength(signal, frequency))
    rhythms = {"daily": (day, 2 * day), "monthly": (1 / 29.53,), "yearly": (1 / YEAR,)}
    return {
        name: [
            1 / abs(beat)
            for rhythm in frequencies
            if rhythm * signal.curve.span > 1.5 and _is_sampling_rhythm(signal, rhythm)
            for beat in (1 / period - rhythm, 1 / period + rhythm)
            if beat
        ]
        for name, frequencies in rhythms.items()
    }
