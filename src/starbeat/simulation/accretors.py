"""Quasars, blazars and cataclysmic variables."""

import math

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
    Process,
    Rng,
    draw_event_ages,
    draw_item,
    draw_log_normal,
    draw_log_uniform,
    draw_red_noise,
    draw_smooth_noise,
    draw_uniform,
)
from starbeat.simulation.source import (
    Source,
    add_sources,
    apply_color,
    build_source,
    compute_color_factor,
    convert_to_magnitudes,
    wrap_phase,
)


def draw_quasar(rng: Rng, cadence: Cadence, slope: float | None = None) -> Source:
    """Red noise with the time scales and amplitudes of MacLeod et al. (2010), and lags of a thin disc."""
    timescale = draw_log_normal(rng, 350, 1.0)
    sigma = min(draw_log_normal(rng, 0.16, 0.45) * (timescale / 350) ** 0.25, 0.6)
    slope = slope or (2.0 if rng.random() < 0.45 else draw_uniform(rng, 1.8, 3.0))
    process, lag = draw_red_noise(rng, timescale, slope), draw_log_uniform(rng, 0.3, 12)
    exponent = draw_uniform(rng, 0.3, 1.0)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        delayed = time - lag * compute_color_factor(wavelength, -4 / 3)
        return sigma * process(delayed) * compute_color_factor(wavelength, exponent)

    return build_source(evaluate, 4 * sigma)


def draw_rapid_quasar(rng: Rng, cadence: Cadence) -> Source:
    """A low-luminosity nucleus, whose random walk is quick enough to pass for a semiregular giant."""
    process, sigma = (
        draw_red_noise(rng, draw_log_uniform(rng, 20, 600), 2.0),
        draw_log_uniform(rng, 0.07, 0.4),
    )
    return build_source(
        lambda time, wavelength: sigma * process(time) * compute_color_factor(wavelength, 0.6), 4 * sigma
    )


def draw_smooth_quasar(rng: Rng, cadence: Cadence) -> Source:
    return draw_quasar(rng, cadence, draw_uniform(rng, 2.6, 4))


def draw_blazar(rng: Rng, cadence: Cadence) -> Source:
    """A log-normal jet, with power on time scales of days, over a constant host or disc."""
    process = draw_red_noise(rng, draw_log_uniform(rng, 20, 600), draw_uniform(rng, 1.4, 2.1))
    sigma, jet_fraction = draw_log_uniform(rng, 0.25, 1.0), draw_uniform(rng, 0.3, 1)

    def evaluate(time: Floats) -> Floats:
        return convert_to_magnitudes(1 - jet_fraction + jet_fraction * np.exp(sigma * process(time)))

    return build_source(apply_color(evaluate, 1, draw_uniform(rng, -0.1, 0.3)), 4 * sigma * jet_fraction)


def _draw_orbital_period(rng: Rng) -> float:
    return draw_log_uniform(rng, 0.053, 0.09) if rng.random() < 0.4 else draw_log_uniform(rng, 0.11, 0.5)


def _draw_quiescence(rng: Rng, has_orbit: bool) -> Source:
    """Flickering and slow drift, and with ``has_orbit`` an orbital hump and sometimes an eclipse."""
    amplitude = draw_log_uniform(rng, 0.1, 0.8)
    flicker_sigma = (
        amplitude * draw_log_uniform(rng, 0.02, 0.4) if has_orbit else draw_uniform(rng, 0.04, 0.22)
    )
    flicker = draw_red_noise(rng, draw_log_uniform(rng, 0.004, 2), 2.4)
    drift, drift_sigma = (
        draw_smooth_noise(rng, draw_log_uniform(rng, 20, 600)),
        1.3 * flicker_sigma * rng.random(),
    )
    noise = build_source(
        apply_color(lambda time: flicker_sigma * flicker(time) + drift_sigma * drift(time), 1, 0.4),
        4 * flicker_sigma,
    )
    if not has_orbit:
        return noise
    period, (offset, hump_phase, harmonic_phase) = _draw_orbital_period(rng), rng.random(3)
    harmonic, width = 0.6 * rng.random() ** 3, draw_uniform(rng, 0.015, 0.045)
    depth = draw_log_uniform(rng, 0.4, 2.5) * (rng.random() < 0.25)

    def evaluate(time: Floats) -> Floats:
        phase = wrap_phase(time / period + offset)
        hump = np.cos(math.tau * (phase + hump_phase)) + harmonic * np.cos(
            math.tau * (2 * phase + harmonic_phase)
        )
        return amplitude / 2 * hump + depth * np.exp(-0.5 * (phase / width) ** 2)

    return add_sources(build_source(apply_color(evaluate, 1, 0.2), amplitude + depth, period), noise)


def _add_brightening(rng: Rng, quiescence: Source, brightening: Process, amplitude: float) -> Source:
    """Add ``brightening`` (magnitudes, positive), whose light dilutes the quiescent variability or not."""
    dilution = draw_item(rng, (0.0, 0.3, 0.7))

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        excess = brightening(time) * compute_color_factor(wavelength, 0.25)
        return quiescence.evaluate(time, wavelength) * np.exp(-dilution * np.maximum(excess, 0)) - excess

    return build_source(evaluate, amplitude, quiescence.period)


def draw_dwarf_nova(rng: Rng, cadence: Cadence, has_orbit: bool = False) -> Source:
    interval = draw_log_uniform(rng, 10, min(500, max(cadence.span / 2, 20)))
    amplitude = min(draw_log_normal(rng, 2.9 * (interval / 60) ** 0.18, 0.25), 7)
    duration = min(draw_log_uniform(rng, 3, 16), interval / 2.5)
    get_ages = draw_event_ages(rng, cadence.start, cadence.end, interval, draw_uniform(rng, 0.15, 0.6))
    rise_time, decline_power = draw_uniform(rng, 0.3, 1.8), draw_uniform(rng, 1.2, 4)

    def evaluate(time: Floats) -> Floats:
        age, deviate = get_ages(time)
        scaled_age = np.minimum(age / (duration * np.where(deviate > 0.9, 2.0, 0.8 + 0.1 * deviate)), 10)
        decline = np.exp(-(scaled_age**decline_power))
        return amplitude * (1 + 0.1 * deviate) * np.minimum(age / rise_time, 1) * decline

    return _add_brightening(rng, _draw_quiescence(rng, has_orbit), evaluate, amplitude)


def draw_dwarf_nova_with_orbit(rng: Rng, cadence: Cadence) -> Source:
    return draw_dwarf_nova(rng, cadence, has_orbit=True)


def draw_nova_like(rng: Rng, cadence: Cadence) -> Source:
    """Polars and nova-like stars: high and low states, or a slow drift."""
    state = draw_red_noise(rng, draw_log_uniform(rng, 20, 600), 2.6)
    amplitude, sharpness, bias = draw_log_uniform(rng, 0.2, 3.5), draw_log_uniform(rng, 0.5, 5), rng.random()
    quiescence = _draw_quiescence(rng, rng.random() < 0.45)
    return _add_brightening(
        rng,
        quiescence,
        lambda time: amplitude / 2 * (np.tanh(sharpness * (state(time) + bias)) - 1),
        amplitude,
    )


def draw_nova(rng: Rng, cadence: Cadence) -> Source:
    onset = cadence.start + draw_item(rng, (0.0, 0.0, rng.random() * 0.8)) * cadence.span - rng.random()
    amplitude = draw_uniform(rng, 5, 11)
    decline_time = min(draw_log_uniform(rng, 5, 200), cadence.span * draw_uniform(rng, 0.1, 0.6))
    ripple, ripple_size = (
        draw_smooth_noise(rng, decline_time * draw_log_uniform(rng, 0.03, 0.5)),
        0.07 * rng.random(),
    )
    power = draw_uniform(rng, 0.5, 1.1)

    def evaluate(time: Floats) -> Floats:
        age = np.maximum(time - onset, 0)
        decline = np.exp(-((age / (2 * decline_time)) ** power))
        return amplitude * np.minimum(age / 0.7, 1) * decline * (1 + ripple_size * ripple(time))

    return _add_brightening(rng, _draw_quiescence(rng, False), evaluate, amplitude)
