"""Spotted stars, and their flares."""

import math

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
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
    draw_period,
)


def _draw_rotation(rng: Rng, cadence: Cadence) -> tuple[float, float, float]:
    """Return a period, an amplitude and a spot lifetime. Sparse surveys detect only large, lasting spots."""
    if cadence.regime == "space":
        period = draw_period(rng, cadence, 0.2 if rng.random() < 0.3 else 1.0, 45, 2.0)
        return (
            period,
            draw_log_uniform(rng, 6e-4, 0.08),
            period * draw_log_uniform(rng, 0.5, 8 + 100 / period),
        )
    period = (
        draw_period(rng, cadence, 0.2, 120) if rng.random() < 0.4 else 0.15 + draw_log_normal(rng, 2.2, 1.15)
    )
    return period, draw_log_normal(rng, 0.13, 0.55), max(draw_log_uniform(rng, 100, 5000), 10 * period)


def draw_spotted_star(rng: Rng, cadence: Cadence, longitudes: Floats | None = None) -> Source:
    """Spot groups that grow, decay and drift in longitude, and an activity cycle."""
    period, amplitude, lifetime = _draw_rotation(rng, cadence)
    is_opposite = longitudes is not None
    if is_opposite:
        # Unless the groups take turns to lead, nothing shows that the period is not half as long.
        lifetime = min(max(lifetime, 2 * period), cadence.coverage / 3)
    if longitudes is None:
        longitudes = rng.random() + np.array([0, *rng.normal(0, 0.25, draw_item(rng, (0, 1, 1, 2)))])
    count = len(longitudes)
    weight = np.append(1, rng.uniform(0.7, 1, 1) if is_opposite else rng.uniform(0.15, 0.8, count - 1))
    # The constant term of the foreshortening: 1 for a spot that never sets, 0 for one on the equator.
    visibility = rng.uniform(-0.1, 0.3 if is_opposite else 1.2, count)
    growth = [draw_smooth_noise(rng, lifetime) for _ in range(count)]
    drift = [draw_smooth_noise(rng, 2 * lifetime) for _ in range(count)]
    growth_size = draw_uniform(rng, 0.35, 0.7) if is_opposite else draw_uniform(rng, 0.05, 0.55)
    drift_size = (0.03 if is_opposite else 0.22) * rng.random() ** 2
    cycle = draw_red_noise(rng, draw_log_uniform(rng, 200, 2000), 3.5)
    cycle_size = 0.6 * rng.random() ** 2
    mean_fraction = 1.0 if cadence.regime == "space" and rng.random() < 0.6 else rng.random()

    def evaluate(time: Floats) -> Floats:
        total = cycle_size * cycle(time)
        for index in range(count):
            phase = time / period + longitudes[index] + drift_size * drift[index](time)
            projection = np.maximum(visibility[index] + np.cos(math.tau * phase), 0)
            peak = 1 + visibility[index]
            darkening = projection * (0.7 + 0.3 * projection / peak) / min(peak, 2)
            area = weight[index] * np.maximum(1 + growth_size * growth[index](time), 0.05)
            total += area * (darkening - mean_fraction * (0.3 + 0.2 * visibility[index]))
        return total

    return build_source(apply_color(evaluate, amplitude, draw_uniform(rng, 0.3, 1.0)), amplitude, period)


def draw_opposite_spots(rng: Rng, cadence: Cadence) -> Source:
    return draw_spotted_star(rng, cadence, rng.random() + np.array([0, draw_uniform(rng, 0.44, 0.56)]))


def draw_stable_rotator(rng: Rng, cadence: Cadence) -> Source:
    """Fixed spots, as on chemically peculiar stars and rapidly rotating M dwarfs."""
    period, amplitude, _ = _draw_rotation(rng, cadence)
    offset, harmonic_phase, harmonic = rng.random(), math.tau * rng.random(), 0.55 * rng.random() ** 1.5

    def evaluate(time: Floats) -> Floats:
        angle = math.tau * (time / period + offset)
        return np.cos(angle) + harmonic * np.cos(2 * angle + harmonic_phase)

    return build_source(
        apply_color(evaluate, amplitude / 2.5, draw_uniform(rng, 0, 1)), 0.8 * amplitude, period
    )


def draw_flares(rng: Rng, cadence: Cadence, min_flux: float) -> Source:
    """Flares with a power law of peak fluxes above ``min_flux``."""
    get_ages = draw_event_ages(rng, cadence.start, cadence.end, draw_log_uniform(rng, 0.2, 4), 1.0)
    decay_time = draw_log_uniform(rng, 0.006, 0.05)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        age, deviate = get_ages(time)
        scaled_age = age / (decay_time * np.exp(0.25 * deviate))
        peak = np.minimum(min_flux * np.exp(1.4 * (deviate + 1)), 3) * compute_color_factor(wavelength, 2)
        return convert_to_magnitudes(
            1 + peak * (0.7 * np.exp(-1.6 * scaled_age) + 0.3 * np.exp(-0.3 * scaled_age))
        )

    return build_source(evaluate, 20 * min_flux)


def draw_flaring_rotator(rng: Rng, cadence: Cadence) -> Source:
    star = draw_spotted_star(rng, cadence) if rng.random() < 0.6 else draw_stable_rotator(rng, cadence)
    return add_sources(
        star, draw_flares(rng, cadence, min(star.amplitude * draw_log_uniform(rng, 0.1, 4), 0.1))
    )


def draw_young_rotator(rng: Rng, cadence: Cadence) -> Source:
    """A T Tauri star: spots, and aperiodic accretion or extinction."""
    star = draw_spotted_star(rng, cadence)
    accretion = draw_red_noise(rng, draw_log_uniform(rng, 0.5, 100), draw_uniform(rng, 1.6, 2.6))
    sigma = star.amplitude * draw_uniform(rng, 0.08, 0.4)
    return add_sources(star, build_source(apply_color(accretion, sigma, 0.7), 4 * sigma))
