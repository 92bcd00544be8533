"""A small simulated survey with an OGLE-like cadence. Each id starts with the simulated class.

It does not use `starbeat.simulation`, on which the classifier is trained, so that it is an independent check.
"""

from collections.abc import Callable

import numpy as np

from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.numerics.jit import Floats
from starbeat.stochastic.simulation import simulate

Rng = np.random.Generator
_COUNT_PER_CLASS = 15


def draw_seasonal_times(rng: Rng, points: int = 400, years: int = 8) -> Floats:
    """Draw Julian dates within a few hours of midnight, in observing seasons of 245 days a year."""
    nights = np.flatnonzero(np.arange(365 * years) % 365.25 < 245)
    return 2_452_100.5 + np.sort(rng.choice(nights, points) + rng.uniform(0, 0.3, points))


def _draw_pulsator(
    time: Floats, rng: Rng, period: float, amplitude: float, ratio: float, lag: float
) -> Floats:
    """Return a sawtooth: each harmonic is ``ratio`` times the previous one, shifted by ``lag`` radians."""
    k = np.arange(7)[:, None]
    shape = (ratio**k * np.cos((k + 1) * 2 * np.pi * (time / period + rng.random()) + k * lag)).sum(axis=0)
    return amplitude * shape / np.ptp(shape)


def _draw_eclipsing_binary(time: Floats, rng: Rng) -> Floats:
    phase, width = (time / rng.uniform(0.8, 6) + rng.random()) % 1, rng.uniform(0.02, 0.05)
    primary, secondary = (np.exp(-0.5 * ((phase - center) / width) ** 2) for center in (0.25, 0.75))
    return rng.uniform(0.4, 0.7) * (primary + rng.uniform(0.3, 0.7) * secondary)


def _draw_mira(time: Floats, rng: Rng) -> Floats:
    period = rng.uniform(150, 450)
    return simulate(time, "qpo", sigma=0.8, tau=15 * period, period=period, seed=rng).value


_GENERATORS: dict[str, tuple[float, Callable[[Floats, Rng], Floats]]] = {
    "rrab": (
        18.8,
        lambda t, rng: _draw_pulsator(t, rng, rng.uniform(0.48, 0.68), rng.uniform(0.4, 0.7), 0.55, 4.3),
    ),
    "rrc": (
        18.9,
        lambda t, rng: _draw_pulsator(t, rng, rng.uniform(0.27, 0.38), rng.uniform(0.22, 0.3), 0.14, 4.7),
    ),
    "cepheid": (
        15.2,
        lambda t, rng: _draw_pulsator(t, rng, rng.uniform(2.8, 5), rng.uniform(0.35, 0.5), 0.42, 4.4),
    ),
    "eclipsing": (17.0, _draw_eclipsing_binary),
    "mira": (14.0, _draw_mira),
    "quasar": (
        19.0,
        lambda t, rng: simulate(t, "drw", sigma=0.18, tau=rng.uniform(150, 500), seed=rng).value,
    ),
    "constant": (17.5, lambda t, rng: np.zeros(len(t))),
}


def simulate_example_survey(seed: int = 0) -> LightCurves:
    rng, curves = np.random.default_rng(seed), []
    for kind, (mean_magnitude, signal) in _GENERATORS.items():
        for number in range(1, _COUNT_PER_CLASS + 1):
            time = draw_seasonal_times(rng)
            mag = mean_magnitude + rng.normal(0, 0.3) + signal(time, rng)
            error = 0.005 + 0.02 * 10 ** (0.4 * (mag - 18))
            curves.append(LightCurve(time, rng.normal(mag, error), error, band="I", id=f"{kind}-{number:02}"))
    return LightCurves.from_curves(curves)
