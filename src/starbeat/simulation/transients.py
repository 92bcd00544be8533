"""Supernovae, tidal disruption events and microlensing."""

import math

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
    Rng,
    draw_log_normal,
    draw_log_uniform,
    draw_uniform,
    draw_weighted,
)
from starbeat.simulation.source import (
    Signal,
    Source,
    build_source,
    compute_color_factor,
    convert_to_magnitudes,
)


def draw_event_time(rng: Rng, cadence: Cadence, scatter: float) -> float:
    """Draw a time within about ``scatter`` days of an observation."""
    return float(cadence.time[int(rng.random() * len(cadence))]) + scatter * rng.standard_normal()


def _compute_sigmoid(argument: Floats) -> Floats:
    return 0.5 * (1 + np.tanh(argument / 2))


def _draw_supernova_flux(rng: Rng, cadence: Cadence) -> Signal:
    """Draw a supernova's flux, with a peak near 1. Blue light fades faster than red."""
    peak_time, stretch = draw_event_time(rng, cadence, 5), draw_log_normal(rng, 1.05, 0.13)
    kind = draw_weighted(rng, {"thermonuclear": 6, "stripped": 1, "plateau": 2, "interacting": 1})
    rise, fall, plateau = {
        "thermonuclear": (2.4, 15.0, 0.0),
        "stripped": (draw_uniform(rng, 2, 4), draw_uniform(rng, 12, 30), 0.0),
        "plateau": (draw_uniform(rng, 0.8, 2.2), draw_uniform(rng, 50, 220), draw_uniform(rng, 60, 120)),
        "interacting": (draw_uniform(rng, 3, 12), draw_uniform(rng, 30, 120), 0.0),
    }[kind]
    tail, shoulder = draw_uniform(rng, 0.04, 0.13), 0.22 * (kind == "thermonuclear")

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        age = (time - peak_time) / stretch
        after_peak = np.maximum(age, -3 * rise)
        photosphere = np.exp(
            -(np.hypot(after_peak, 2 * rise) + after_peak)
            / 2
            / fall
            * compute_color_factor(wavelength.clip(max=0.8), 1.0)
        )
        if plateau:
            photosphere *= _compute_sigmoid((plateau - age) / 4)
        second_maximum = (
            shoulder * ((wavelength - 0.52) / 0.25).clip(0, 1.3) * np.exp(-0.5 * ((age - 25) / 8) ** 2)
        )
        radioactive_tail = tail * np.exp(-np.abs(age) / 75)
        return _compute_sigmoid(age / rise + 3.2) * (photosphere + radioactive_tail + second_maximum)

    return evaluate


def _add_host(flux: Signal, contrast: float) -> Source:
    """Return a transient whose peak is ``contrast`` times the flux of its host."""
    return build_source(
        lambda time, wavelength: convert_to_magnitudes(1 + contrast * flux(time, wavelength)),
        2.5 * math.log10(1 + contrast),
    )


def draw_supernova(rng: Rng, cadence: Cadence) -> Source:
    return _add_host(_draw_supernova_flux(rng, cadence), draw_log_uniform(rng, 0.5, 20))


def draw_hostless_supernova(rng: Rng, cadence: Cadence) -> Source:
    """A supernova in difference magnitudes, which is detected only near its peak."""
    return _add_host(_draw_supernova_flux(rng, cadence), 1000)


def draw_tidal_disruption(rng: Rng, cadence: Cadence) -> Source:
    peak_time, rise, fall = (
        draw_event_time(rng, cadence, 10),
        draw_log_uniform(rng, 8, 40),
        draw_log_uniform(rng, 40, 250),
    )

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        age = time - peak_time
        flux = np.exp(-0.5 * (np.minimum(age, 0) / rise) ** 2) * (1 + np.maximum(age, 0) / fall) ** (-5 / 3)
        return flux * compute_color_factor(wavelength, 1.5)

    return _add_host(evaluate, draw_log_uniform(rng, 0.3, 5))


def draw_microlensing(rng: Rng, cadence: Cadence) -> Source:
    """A blended point lens (Paczyński 1986), sometimes with the distortion of parallax or a companion."""
    crossing_time = min(draw_log_normal(rng, 25, 0.85), cadence.span / 5)
    peak_time = draw_event_time(rng, cadence, crossing_time / 6)
    impact = draw_uniform(rng, 0.02, 1.0) if rng.random() < 0.7 else draw_log_uniform(rng, 0.005, 0.3)
    source_fraction = min(draw_uniform(rng, 0.15, 1.5), 1)
    parallax, parallax_phase = 0.15 * rng.random() * (crossing_time > 40), rng.random()
    anomaly = draw_uniform(rng, 0.2, 1.5) * (rng.random() < 0.07)
    anomaly_time, anomaly_width = 0.5 * rng.standard_normal(), draw_log_uniform(rng, 0.02, 0.2)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        along = (time - peak_time) / crossing_time
        separation = np.hypot(along + parallax * np.sin(math.tau * (time / 365.25 + parallax_phase)), impact)
        magnification = (separation**2 + 2) / (separation * np.hypot(separation, 2))
        magnification *= 1 + anomaly * np.exp(-0.5 * ((along - anomaly_time) / anomaly_width) ** 2)
        return convert_to_magnitudes(1 + source_fraction * (magnification - 1))

    peak = (impact**2 + 2) / (impact * math.hypot(impact, 2))
    return build_source(evaluate, 2.5 * math.log10(1 + source_fraction * (peak - 1)))
