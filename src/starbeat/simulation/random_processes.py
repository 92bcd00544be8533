"""Random draws, and Gaussian processes that can be evaluated at any times."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from starbeat.numerics.jit import Floats

type Rng = np.random.Generator
type Process = Callable[[Floats], Floats]

_TABLE_SIZE, _SAMPLES_PER_CYCLE = 2**17, 20
_OCTAVES = 2.0 ** np.arange(-3, 14)
_MIN_VARIANCE_FRACTION = 3e-5


def draw_uniform(rng: Rng, low: float, high: float) -> float:
    """Draw one value, several times faster than ``rng.uniform``."""
    return low + (high - low) * rng.random()


def draw_log_uniform(rng: Rng, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def draw_log_normal(rng: Rng, median: float, log_sigma: float) -> float:
    return median * math.exp(log_sigma * rng.standard_normal())


def draw_item[T](rng: Rng, items: Sequence[T]) -> T:
    return items[int(rng.random() * len(items))]


def draw_weighted[T](rng: Rng, weights: Mapping[T, float]) -> T:
    """Draw a key of ``weights`` with a probability proportional to its value."""
    remaining = rng.random() * sum(weights.values())
    for key, weight in weights.items():
        remaining -= weight
        if remaining < 0:
            return key
    return max(weights, key=weights.__getitem__)


@cache
def _build_octave_table() -> tuple[Floats, Floats]:
    """Return a periodic unit-variance noise sequence one octave wide, and its forward differences."""
    octave = np.log2(np.arange(1, _TABLE_SIZE // 2 + 1) * _SAMPLES_PER_CYCLE / _TABLE_SIZE)
    amplitude = np.cos(np.pi / 2 * octave.clip(-1, 1)) * 2 ** (-octave)
    phase = np.random.default_rng(0).random(len(octave))
    values = np.fft.irfft(np.append(0, amplitude * np.exp(2j * np.pi * phase)))
    values /= values.std()
    return values, np.roll(values, -1) - values


def draw_band_noise(rng: Rng, frequency: Floats, amplitude: Floats) -> Process:
    """Draw a sum of octave-wide noise bands about ``frequency``, with standard deviations ``amplitude``.

    Unlike a sum of sinusoids it has no spectral lines, and unlike a recursion it is a function of time.
    """
    values, differences = _build_octave_table()
    rate, offset = frequency[:, None] * _SAMPLES_PER_CYCLE, rng.random((len(frequency), 1)) * _TABLE_SIZE

    def evaluate(time: Floats) -> Floats:
        position = rate * time + offset
        whole = np.floor(position)
        index = whole.astype(np.int64) & (_TABLE_SIZE - 1)
        return amplitude @ (values.take(index) + (position - whole) * differences.take(index))

    return evaluate


def draw_red_noise(rng: Rng, timescale: float, slope: float = 2.0) -> Process:
    """Draw a unit-variance process with power 1 / (1 + (2 pi f ``timescale``) ** ``slope``); 2 is a DRW."""
    octaves = _OCTAVES * 2 ** (rng.random() - 0.5)
    variance = octaves / (1 + octaves**slope)
    variance /= variance.sum()
    is_used = variance > _MIN_VARIANCE_FRACTION
    return draw_band_noise(rng, octaves[is_used] / (math.tau * timescale), np.sqrt(variance[is_used]))


def draw_smooth_noise(rng: Rng, timescale: float) -> Process:
    """Draw a smooth unit-variance process that decorrelates over about ``timescale`` days."""
    frequency = np.array([0.04, 0.09, 0.2]) * draw_uniform(rng, 0.8, 1.25) / timescale
    return draw_band_noise(rng, frequency, np.array([0.55, 0.65, 0.52]))


def draw_event_ages(
    rng: Rng, start: float, end: float, interval: float, log_sigma: float
) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Draw recurring events. The result maps times to the age of the last event and its normal deviate."""
    count = min(int(1.5 * (end - start) / interval) + 6, 20_000)
    onsets = start - interval * (2 + rng.random()) + np.cumsum(interval * rng.lognormal(0, log_sigma, count))
    onsets[0] = min(onsets[0], start) - interval
    deviates = rng.standard_normal(count)

    def evaluate(time: Floats) -> tuple[Floats, Floats]:
        index = np.maximum(onsets.searchsorted(time) - 1, 0)
        return np.abs(time - onsets[index]), deviates[index]

    return evaluate
