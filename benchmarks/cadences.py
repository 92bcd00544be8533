"""Simulated cadences, and simple variables to observe with them."""

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats

Rng = np.random.Generator
_GROUND = {"ztf": (2200, 700, 0.02), "atlas": (2500, 1600, 0.04), "asassn": (3000, 900, 0.03)}
"""Span in days, points, and the error in magnitudes."""


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ground_cadence(rng: Rng, survey: str) -> LightCurve:
    """A constant star. ATLAS takes four exposures within an hour, and ASAS-SN has sites around the world."""
    span, points, error = _GROUND[survey]
    visit = 4 if survey == "atlas" else 1
    nights = rng.choice(np.flatnonzero(np.arange(span) % 365.25 < 250), points // visit)
    time = nights * 1.0 + rng.normal(0, 0.07, len(nights)) - (nights % 365.25 - 125) / 1000
    time += rng.choice([0, 0.3, 0.7], len(time)) * (survey == "asassn")
    time = 58_000 + np.add.outer(time, np.arange(visit) * 0.012).ravel()
    errors = error * log_uniform(rng, 0.5, 2) * rng.lognormal(0, 0.25, len(time))
    return LightCurve(time, rng.normal(16, errors), errors)


def observed(like: LightCurve, signal: Floats, rng: Rng, error: Floats | None = None) -> LightCurve:
    """In magnitudes, with this curve's times and errors, and a few outliers."""
    error = like.error if error is None else error
    noise = error * rng.standard_normal(len(like)) * np.where(rng.random(len(like)) < 0.005, 6, 1)
    return like._replace(value=16 + signal + noise, error=error, kind="mag", unit="mag", flags=())


def eclipses(
    time: Floats, rng: Rng, period: float, duty: float, depth: float, ratio: float, phase: float = 0.5
) -> Floats:
    """Two dips, each lasting ``duty`` of the orbit, the second ``phase`` later and ``ratio`` as deep."""
    apart = np.abs((time / period + rng.random() - np.array([[0], [phase]]) + 0.5) % 1 - 0.5) / (duty / 2)
    return np.array([depth, depth * ratio]) @ (1 - np.minimum(apart, 1) ** log_uniform(rng, 1.3, 5))


def red_noise(time: Floats, rng: Rng, slope: float, bend: float) -> Floats:
    """Of unit scatter, with power that falls as frequency to the ``slope`` past a
    time scale of ``bend`` days.
    """
    size, span = 2**15, 4 * (time[-1] - time[0])
    frequency = np.arange(size // 2 + 1) / span
    amplitude = (1 + (2 * np.pi * frequency * bend) ** 2) ** (-slope / 4)
    even = np.fft.irfft(amplitude * (rng.standard_normal((len(frequency), 2)) @ [1, 1j]))
    values = np.interp(time - time[0], np.arange(size) * span / size, even)
    return (values - values.mean()) / values.std()


def thinned(curve: LightCurve, rng: Rng, points: int) -> LightCurve:
    """So many points. Where bands were taken together, each visit keeps one of them."""
    visit = (
        np.cumsum(np.diff(curve.time, prepend=curve.time[0]) > 0.01)
        if len(curve.band_names) > 2
        else np.arange(len(curve))
    )
    order = rng.permutation(len(curve))
    one_each = order[np.unique(visit[order], return_index=True)[1]]
    return curve.take(rng.permutation(one_each)[:points])
