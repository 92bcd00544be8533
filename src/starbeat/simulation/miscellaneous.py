"""Constant stars, and variables that belong to none of the named classes."""

import math

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.giants import draw_damped_mode
from starbeat.simulation.pulsators import draw_low_amplitude, draw_modes
from starbeat.simulation.random_processes import (
    Rng,
    draw_event_ages,
    draw_item,
    draw_log_uniform,
    draw_red_noise,
    draw_smooth_noise,
    draw_uniform,
)
from starbeat.simulation.rotators import draw_flares
from starbeat.simulation.source import (
    PHASE_GRID,
    Source,
    apply_color,
    build_source,
    draw_period,
    interpolate_phase,
)


def draw_constant(rng: Rng, cadence: Cadence) -> Source:
    return build_source(lambda time, wavelength: np.zeros(len(time)), 0.0)


def _draw_any_period(rng: Rng, cadence: Cadence) -> float:
    """Draw a period that ``cadence`` resolves; a regular cadence resolves those above twice its step."""
    if cadence.regime == "survey":
        return draw_period(rng, cadence, 0.03, 1500)
    step = float(np.median(np.diff(cadence.time[:50]))) if len(cadence) > 1 else 1.0
    shortest = max(2.3 * step, cadence.coverage / 400, 0.002)
    return draw_period(rng, cadence, shortest, 0.45 if cadence.regime == "campaign" else 1500, 2)


def _draw_any_amplitude(rng: Rng, cadence: Cadence) -> float:
    if cadence.regime in ("xray", "binned"):
        return draw_log_uniform(rng, 0.15, 2)
    return 2 * draw_low_amplitude(rng, cadence, 0.8)


def _build_periodic_source(rng: Rng, period: float, amplitude: float, table: Floats) -> Source:
    offset, table = rng.random(), (table - table.mean()) / np.ptp(table)
    signal = apply_color(
        lambda time: interpolate_phase(time / period + offset, table), amplitude, rng.random() - 0.2
    )
    return build_source(signal, amplitude, period)


def draw_sinusoid(rng: Rng, cadence: Cadence) -> Source:
    """A sine in magnitude or in flux, at any period and amplitude."""
    amplitude, table = _draw_any_amplitude(rng, cadence), np.sin(math.tau * PHASE_GRID)
    if rng.random() < 0.5:
        table = -np.log(1 + math.tanh(0.46 * amplitude) * table)
    return _build_periodic_source(rng, _draw_any_period(rng, cadence), amplitude, table)


def draw_odd_shape(rng: Rng, cadence: Cadence) -> Source:
    """A square wave, a pulse, a reversed sawtooth or a random Fourier series."""
    angle, orders = math.tau * PHASE_GRID, np.arange(1, 6)
    shapes = (
        lambda: np.tanh(draw_uniform(rng, 3, 20) * (np.sin(angle) + draw_uniform(rng, -0.6, 0.6))),
        lambda: -np.exp(draw_log_uniform(rng, 2, 40) * (np.cos(angle) - 1)),
        lambda: np.sin(angle + draw_uniform(rng, 0.5, 1) * np.sin(angle)) * -1,
        lambda: (
            np.sin(np.outer(angle, orders) + math.tau * rng.random(5))
            @ np.append(1, rng.random(4) / orders[:4])
        ),
    )
    period, amplitude = _draw_any_period(rng, cadence), 2 * _draw_any_amplitude(rng, cadence)
    return _build_periodic_source(rng, period, amplitude, draw_item(rng, shapes)())


def draw_ultrashort_variable(rng: Rng, cadence: Cadence) -> Source:
    """Pulsating, rotating or irradiated white dwarfs and subdwarfs, at periods from 5 minutes to 3 hours."""
    shortest = max(0.0035, 1.2 * cadence.exposure)
    period = draw_log_uniform(rng, shortest, 0.04 if rng.random() < 0.75 else 0.13)
    frequency = np.append(1, rng.lognormal(0, 0.25, draw_item(rng, (0, 0, 0, 1, 4)))) / period
    return draw_modes(rng, frequency, draw_log_uniform(rng, 0.015, 0.25), 0.2 * rng.random() ** 3)


def draw_irradiated_companion(rng: Rng, cadence: Cadence) -> Source:
    """A white dwarf with a heated companion or a spot. Unlike a pulsator, it varies no less in the red."""
    period, amplitude, offset = (
        draw_log_uniform(rng, 0.04, 0.3),
        draw_log_uniform(rng, 0.03, 0.5),
        rng.random(),
    )
    table = np.cos(math.tau * PHASE_GRID) - 0.2 * rng.random() * np.cos(2 * math.tau * PHASE_GRID)
    signal = apply_color(
        lambda time: interpolate_phase(time / period + offset, table),
        amplitude / 2,
        draw_uniform(rng, -1.5, 0.5),
    )
    return build_source(signal, amplitude, period)


def draw_quasi_periodic_oscillation(rng: Rng, cadence: Cadence) -> Source:
    period = min(_draw_any_period(rng, cadence), cadence.coverage / 15)
    mode = draw_damped_mode(rng, period, draw_log_uniform(rng, 3, 40), draw_uniform(rng, 0.5, 3))
    noise, noise_weight = (
        draw_red_noise(rng, period * draw_log_uniform(rng, 1, 30)),
        draw_uniform(rng, 0.2, 2),
    )
    amplitude = _draw_any_amplitude(rng, cadence) / 2
    signal = apply_color(lambda time: mode(time) + noise_weight * noise(time), amplitude / 3, 0.3)
    return build_source(signal, amplitude, period)


def draw_aperiodic_noise(rng: Rng, cadence: Cadence) -> Source:
    """Red noise of any slope. In sparse surveys its time scale is shorter than a quasar's."""
    is_sparse = cadence.regime in ("survey", "binned")
    timescale = (
        draw_log_uniform(rng, 0.2, 30) if is_sparse else cadence.coverage * draw_log_uniform(rng, 0.003, 1)
    )
    amplitude = _draw_any_amplitude(rng, cadence)
    process = draw_red_noise(rng, timescale, draw_uniform(rng, 1.2, 4))
    return build_source(apply_color(process, amplitude / 3, rng.random()), amplitude)


def draw_dipper(rng: Rng, cadence: Cadence) -> Source:
    """A young star that dust occults at irregular times."""
    process = draw_red_noise(rng, draw_log_uniform(rng, 0.3, 25), draw_uniform(rng, 2, 3.5))
    amplitude, threshold = draw_log_uniform(rng, 0.15, 2.5), draw_uniform(rng, 0, 1.2)
    signal = apply_color(lambda time: np.logaddexp(0, 4 * (process(time) - threshold)), amplitude / 7, 0.8)
    return build_source(signal, amplitude)


def draw_fading_or_outburst(rng: Rng, cadence: Cadence) -> Source:
    """The deep fadings of R Coronae Borealis stars, or the disc outbursts of Be stars."""
    is_fading = rng.random() < 0.45
    amplitude = draw_uniform(rng, 1.5, 7) if is_fading else -draw_log_uniform(rng, 0.1, 0.7)
    interval = cadence.span * draw_log_uniform(rng, 0.1, 0.7)
    get_ages = draw_event_ages(rng, cadence.start, cadence.end, interval, 0.6)
    decay_time = interval * draw_uniform(rng, 0.08, 0.3)
    onset_time, ripple = (
        decay_time * draw_log_uniform(rng, 0.05, 0.6),
        draw_smooth_noise(rng, decay_time / 15),
    )

    def evaluate(time: Floats) -> Floats:
        age, deviate = get_ages(time)
        profile = (1 - np.exp(-age / onset_time)) * np.exp(-((age / decay_time) ** 1.5))
        return profile * np.exp(0.3 * deviate) + 0.02 * ripple(time)

    return build_source(apply_color(evaluate, amplitude, 0.4 if is_fading else -0.5), abs(amplitude))


def draw_flare_star(rng: Rng, cadence: Cadence) -> Source:
    return draw_flares(rng, cadence, draw_log_uniform(rng, 0.003 if cadence.regime == "space" else 0.1, 0.4))
