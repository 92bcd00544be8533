"""Long-period variables: Miras, semiregular variables and small-amplitude red giants."""

import math

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
    Process,
    Rng,
    draw_log_normal,
    draw_log_uniform,
    draw_red_noise,
    draw_smooth_noise,
    draw_uniform,
)
from starbeat.simulation.source import Source, apply_color, build_source, compute_color_factor


def draw_mira(rng: Rng, cadence: Cadence, period_change: float = 0.0) -> Source:
    """``period_change`` is the fractional change of the frequency over the span."""
    period = min(max(draw_log_normal(rng, 290, 0.35), 90), 900)
    amplitude = min(max(draw_log_normal(rng, 3.8 * (period / 300) ** 0.3, 0.3), 1.5), 8.5)
    skew, hump, hump_phase = draw_uniform(rng, -0.1, 0.45), 0.2 * rng.random() ** 2, math.tau * rng.random()
    wander, height = draw_smooth_noise(rng, 4 * period), draw_smooth_noise(rng, period / 2)
    mean = draw_red_noise(rng, period * draw_log_uniform(rng, 0.5, 8), 3)
    wander_size, height_size, mean_size = rng.random(3) * (0.05, 0.14, 0.09)
    mean_size *= 3 if rng.random() < 0.15 else 1  # Carbon stars form dust.
    midpoint, offset, exponent = cadence.start + cadence.span / 2, rng.random(), draw_uniform(rng, 0.9, 1.4)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        elapsed = time - midpoint
        cycles = elapsed / period * (1 + period_change * elapsed / (2 * cadence.span))
        angle = math.tau * (cycles + offset + wander_size * wander(time) - 0.06 * (wavelength - 0.6))
        shape = np.sin(angle - skew * np.sin(angle)) + hump * np.sin(2 * angle + hump_phase)
        value = shape / 2 * (1 + height_size * height(time)) + mean_size * mean(time)
        return amplitude * value * compute_color_factor(np.maximum(wavelength, 0.5), exponent)

    return build_source(evaluate, amplitude, period)


def draw_evolving_mira(rng: Rng, cadence: Cadence) -> Source:
    return draw_mira(rng, cadence, draw_uniform(rng, -0.3, 0.3) * min(cadence.span / 25_000, 1))


def draw_damped_mode(rng: Rng, period: float, lifetime_cycles: float, coherent_amplitude: float) -> Process:
    """Draw a stochastically driven oscillation of about unit variance, part of which may be coherent."""
    in_phase, quadrature = (draw_smooth_noise(rng, period * lifetime_cycles) for _ in range(2))
    offset, norm = rng.random(), math.sqrt(1 + coherent_amplitude**2 / 2)

    def evaluate(time: Floats) -> Floats:
        angle = math.tau * (time / period + offset)
        return (
            (coherent_amplitude + in_phase(time)) * np.cos(angle) + quadrature(time) * np.sin(angle)
        ) / norm

    return evaluate


def _draw_red_giant(rng: Rng, period: float, amplitude: float, max_coherence: float) -> Source:
    """Two pulsation modes, convection, and in a third of the stars a long secondary period."""
    second_period = period * (
        draw_uniform(rng, 0.48, 0.75) if rng.random() < 0.6 else draw_uniform(rng, 1.35, 2)
    )
    first = draw_damped_mode(rng, period, draw_log_uniform(rng, 0.7, 8), draw_uniform(rng, 1, max_coherence))
    second = draw_damped_mode(rng, second_period, draw_log_uniform(rng, 0.7, 8), 1)
    convection = draw_red_noise(rng, period * draw_log_uniform(rng, 0.1, 4), draw_uniform(rng, 2.0, 3.4))
    second_weight, convection_weight = draw_uniform(rng, 0.05, 0.7), draw_uniform(rng, 0.15, 0.8)
    long_period, long_offset = period * draw_uniform(rng, 6, 14), rng.random()
    long_weight = draw_uniform(rng, 0.4, 2.2) * (rng.random() < 0.3)

    def evaluate(time: Floats) -> Floats:
        long_term = long_weight * np.sin(math.tau * (time / long_period + long_offset))
        return first(time) + second_weight * second(time) + convection_weight * convection(time) + long_term

    # A long secondary period above the pulsation's amplitude is the strongest mode.
    periods = (long_period, period) if long_weight > 1.3 else (period, second_period)
    return build_source(
        apply_color(evaluate, amplitude / 4.5, draw_uniform(rng, 0.9, 1.5)), amplitude, *periods
    )


def draw_semiregular(rng: Rng, cadence: Cadence) -> Source:
    period = min(max(draw_log_normal(rng, 90, 0.62), 25), 700)
    return _draw_red_giant(rng, period, min(draw_log_normal(rng, 0.55 * (period / 100) ** 0.6, 0.5), 2.4), 6)


def draw_osarg(rng: Rng, cadence: Cadence) -> Source:
    period = draw_log_uniform(rng, 4 if cadence.regime == "space" else 10, 80)
    return _draw_red_giant(rng, period, draw_log_normal(rng, 0.06 * (period / 30) ** 1.1, 0.45), 2.5)
