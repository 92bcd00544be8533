"""Eclipsing and ellipsoidal binaries, and transiting planets."""

import math

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.pulsators import draw_gamma_dor, draw_low_amplitude, draw_multimode_delta_scuti
from starbeat.simulation.random_processes import (
    Process,
    Rng,
    draw_item,
    draw_log_normal,
    draw_log_uniform,
    draw_smooth_noise,
    draw_uniform,
)
from starbeat.simulation.rotators import draw_spotted_star, draw_stable_rotator
from starbeat.simulation.source import (
    PHASE_GRID,
    Source,
    SourceGenerator,
    add_sources,
    apply_color,
    build_source,
    compute_color_factor,
    convert_to_magnitudes,
    draw_period,
    interpolate_phase,
    wrap_phase,
)
from starbeat.simulation.tables import draw_table_row

_PROFILE_GRID = np.linspace(0, 1, 49)


def compute_overlap(separation: Floats, radius_ratio: float) -> Floats:
    """Return the covered fraction of a disc of radius ``radius_ratio`` <= 1 by a disc of radius 1."""
    distance, ratio = np.maximum(separation, 1e-9), radius_ratio
    small_angle = np.arccos(((distance**2 + ratio**2 - 1) / (2 * distance * ratio)).clip(-1, 1))
    large_angle = np.arccos(((distance**2 + 1 - ratio**2) / (2 * distance)).clip(-1, 1))
    area = ratio**2 * (small_angle - np.sin(2 * small_angle) / 2) + large_angle - np.sin(2 * large_angle) / 2
    return area / (np.pi * ratio**2)


def _compute_eclipse_profile(radius_ratio: float, impact: float, limb_darkening: float) -> Floats:
    """Return the light lost from mid-eclipse (1) to last contact (0). ``impact`` is in sums of the radii."""
    separation = (1 + radius_ratio) * np.sqrt(impact**2 + (1 - impact**2) * _PROFILE_GRID**2)
    cosine = np.sqrt(1 - (separation / (1 + radius_ratio)).clip(max=1) ** 2)
    profile = compute_overlap(separation, radius_ratio) * (1 - limb_darkening * (1 - cosine))
    return profile / profile[0]


def _evaluate_eclipse(phase: Floats, half_width: float, profile: Floats) -> Floats:
    return np.interp(np.abs(wrap_phase(phase)) / half_width, _PROFILE_GRID, profile)


def _draw_spot_wave(rng: Rng, amplitude: float) -> Process:
    """Draw the O'Connell effect's coefficient against time: constant, or slowly changing."""
    mean = amplitude * draw_item(rng, (0.005, 0.02, 0.04)) * rng.standard_normal()
    if rng.random() < 0.6:
        return lambda time: np.full(len(time), mean)
    variation = draw_smooth_noise(rng, draw_log_uniform(rng, 30, 1000))
    size = amplitude * draw_uniform(rng, 0.01, 0.06)
    return lambda time: mean + size * variation(time)


def _build_close_binary(rng: Rng, period: float, table: Floats) -> Source:
    """Return a source from one orbit's magnitudes, with spots and sometimes a wandering period."""
    amplitude, offset = float(np.ptp(table)), rng.random()
    table = table - table.mean()
    spot_wave, wander = _draw_spot_wave(rng, amplitude), draw_smooth_noise(rng, 2000)
    wander_size = draw_log_uniform(rng, 0.003, 0.04) * (rng.random() < 0.25)

    def evaluate(time: Floats) -> Floats:
        phase = time / period + offset
        phase = phase + wander_size * wander(time) if wander_size else phase
        return interpolate_phase(phase, table) + spot_wave(time) * np.sin(math.tau * phase)

    return build_source(apply_color(evaluate, 1, draw_uniform(rng, 0, 0.22)), amplitude, period)


def _compute_roche_curve(
    mass_ratio: float, radius_sum: float, inclination: float, brightness_ratio: float, tide: float
) -> Floats:
    """Approximate a tidally distorted pair by two discs whose light is modulated at twice the orbit."""
    angle, radius_ratio = math.tau * PHASE_GRID, mass_ratio**0.46
    alignment = math.sin(inclination) * np.cos(angle)
    separation = np.sqrt(1 - alignment**2) * (1 + radius_ratio) / radius_sum
    limb_weight = 1.1 - 0.3 * (separation / (1 + radius_ratio)).clip(max=1) ** 2
    covered = (
        compute_overlap(separation, radius_ratio)
        * radius_ratio**2
        * np.where(alignment > 0, limb_weight, brightness_ratio)
    )
    eclipses = 1 - 0.92 * covered / (1 + brightness_ratio * radius_ratio**2)
    return convert_to_magnitudes(eclipses * (1 - tide * alignment**2))


def _draw_contact_period(rng: Rng) -> float:
    return 0.19 + draw_log_normal(rng, 0.15, 0.55) if rng.random() < 0.9 else draw_log_uniform(rng, 0.45, 1.6)


def draw_contact_binary(rng: Rng, cadence: Cadence) -> Source:
    inclination = math.acos(draw_uniform(rng, 0, 0.58))
    brightness_ratio = draw_uniform(rng, 0.85, 1.12) if rng.random() < 0.8 else draw_uniform(rng, 0.5, 0.9)
    table = _compute_roche_curve(
        draw_log_uniform(rng, 0.1, 1), draw_uniform(rng, 0.72, 0.86), inclination, brightness_ratio,
        draw_uniform(rng, 0.15, 0.27),
    )  # fmt: skip
    return _build_close_binary(rng, _draw_contact_period(rng), table * min(draw_uniform(rng, 0.55, 1.6), 1))


def draw_semidetached_binary(rng: Rng, cadence: Cadence) -> Source:
    """Beta Lyrae stars and short-period Algols: unequal eclipses on a curved baseline."""
    period = (
        0.3 + draw_log_normal(rng, 0.55, 0.9) if rng.random() < 0.85 else draw_period(rng, cadence, 3, 250)
    )
    radius_sum = draw_uniform(rng, 0.48, 0.72)
    table = _compute_roche_curve(
        draw_uniform(rng, 0.25, 1), radius_sum, math.acos(draw_uniform(rng, 0, 0.6 * radius_sum)),
        draw_log_uniform(rng, 0.08, 0.8), radius_sum**3 * draw_uniform(rng, 0.2, 0.55),
    )  # fmt: skip
    reflection = draw_uniform(rng, 0, 0.03) * np.cos(math.tau * PHASE_GRID)
    return _build_close_binary(rng, period, table + reflection)


def _draw_gaia_binary(rng: Rng, table_name: str) -> Source:
    """A two-Gaussian model, scattered about a centroid of Gaia's binaries."""
    row = draw_table_row(table_name, rng)
    period, depth = draw_log_normal(rng, math.exp(row[0]), 0.13), draw_log_normal(rng, math.exp(row[1]), 0.2)
    ratio = min(draw_log_normal(rng, row[2], 0.08), 1)
    sigma = np.exp(row[3:5] + (row[3:5].mean() - row[3:5]) * rng.random() + 0.1 * rng.standard_normal())
    secondary_phase, ellipsoidal = (row[5] if abs(row[5] - 0.5) > 0.015 and period > 1.5 else 0.5), row[6]
    offset, spot_wave = rng.random(), _draw_spot_wave(rng, depth * (1 if table_name == "contact" else 0.4))

    def evaluate(time: Floats) -> Floats:
        phase = wrap_phase(time / period + offset)
        primary = np.exp(-0.5 * (phase / sigma[0]) ** 2)
        secondary = np.exp(-0.5 * (wrap_phase(phase - secondary_phase) / sigma[1]) ** 2)
        baseline = ellipsoidal * np.cos(2 * math.tau * phase) + spot_wave(time) * np.sin(math.tau * phase)
        return depth * (primary + ratio * secondary) + baseline

    return build_source(apply_color(evaluate, 1, draw_uniform(rng, 0, 0.22)), depth + 2 * ellipsoidal, period)


def draw_gaia_contact_binary(rng: Rng, cadence: Cadence) -> Source:
    return _draw_gaia_binary(rng, "contact")


def draw_gaia_detached_binary(rng: Rng, cadence: Cadence) -> Source:
    return _draw_gaia_binary(rng, "detached")


def _draw_eclipsing_pair(
    rng: Rng,
    period: float,
    radius_sum: float,
    eccentricity: float,
    brightness_ratio: float,
    reflection: float = 0,
    dilution: float = 1,
) -> Source:
    """Two limb-darkened spheres. ``radius_sum`` is in semi-major axes; the primary is the hotter star."""
    radius_ratio = draw_uniform(rng, 0.6, 1) if brightness_ratio > 0.7 else draw_uniform(rng, 0.25, 1)
    impact = draw_uniform(rng, 0, 0.75)
    is_hot_star_smaller = rng.random() < (0.4 if brightness_ratio < 0.4 else 0.15)
    total_light = (
        radius_ratio**2 + brightness_ratio if is_hot_star_smaller else 1 + brightness_ratio * radius_ratio**2
    )
    covered = float(compute_overlap(np.array(impact * (1 + radius_ratio)), radius_ratio)) * radius_ratio**2
    depth = min(covered / total_light, 0.93) * min(draw_uniform(rng, 0.3, 2.2), 1) * dilution
    profile = _compute_eclipse_profile(radius_ratio, impact, draw_uniform(rng, 0, 0.5))
    half_width = math.asin(radius_sum * math.sqrt(1 - impact**2)) / math.tau
    periastron = math.tau * rng.random()
    secondary_phase = 0.5 + 2 / math.pi * eccentricity * math.cos(periastron)
    stretch = eccentricity * math.sin(periastron)
    tide = radius_sum**3 * draw_uniform(rng, 0.05, 0.35)
    reflection += radius_sum**2 * (1 - brightness_ratio) * draw_uniform(rng, 0, 0.1)
    offset, spot_wave = rng.random(), _draw_spot_wave(rng, min(depth, 0.4) * radius_sum * 2)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        phase = wrap_phase(time / period + offset)
        # The cooler star contributes more light at longer wavelengths.
        ratio = brightness_ratio ** compute_color_factor(wavelength, 0.7)
        lost = _evaluate_eclipse(phase, half_width * (1 - stretch), profile) * (
            1 - 0.3 * (ratio - brightness_ratio)
        )
        lost += ratio * _evaluate_eclipse(phase - secondary_phase, half_width * (1 + stretch), profile)
        angle = math.tau * phase
        baseline = tide * np.cos(2 * angle) + reflection * np.cos(angle) + spot_wave(time) * np.sin(angle)
        return convert_to_magnitudes(np.maximum(1 - depth * lost, 0.03)) + baseline

    return build_source(evaluate, -2.5 * math.log10(1 - depth) + 2 * (tide + reflection), period)


def _draw_brightness_ratio(rng: Rng) -> float:
    return draw_uniform(rng, 0.85, 1) if rng.random() < 0.3 else draw_uniform(rng, 0.03, 0.9)


def _draw_radius_sum(rng: Rng, period: float) -> float:
    return min(draw_log_normal(rng, 0.42 * period**-0.5, 0.35), draw_uniform(rng, 0.45, 0.6))


def draw_detached_binary(rng: Rng, cadence: Cadence) -> Source:
    period = (
        0.25 + draw_log_normal(rng, 1.5, 1.0) if rng.random() < 0.85 else draw_period(rng, cadence, 2, 200)
    )
    eccentricity = 0.35 * rng.random() ** 2 * (period > 2.5 and rng.random() < 0.4)
    return _draw_eclipsing_pair(
        rng, period, _draw_radius_sum(rng, period), eccentricity, _draw_brightness_ratio(rng)
    )


def draw_eccentric_binary(rng: Rng, cadence: Cadence) -> Source:
    period = draw_period(rng, cadence, 2, 40)
    radius_sum = min(_draw_radius_sum(rng, period), 0.3)
    return _draw_eclipsing_pair(
        rng, period, radius_sum, draw_uniform(rng, 0.05, 0.6), draw_uniform(rng, 0.2, 1)
    )


def draw_narrow_binary(rng: Rng, cadence: Cadence) -> Source:
    """Eclipses that last 1-6% of the orbit. From space, grazing and blended ones are detected too."""
    period = draw_period(rng, cadence, 1.5 if cadence.regime == "space" else 0.5, 30, 2)
    eccentricity = 0.3 * rng.random() * (period > 3 and rng.random() < 0.4)
    return _draw_eclipsing_pair(
        rng,
        period,
        draw_uniform(rng, 0.04, 0.2),
        eccentricity,
        _draw_brightness_ratio(rng),
        dilution=draw_log_uniform(rng, 0.03, 1) if cadence.regime == "space" else 1,
    )


def draw_compact_binary(rng: Rng, cadence: Cadence) -> Source:
    """A white dwarf or hot subdwarf with a cool companion, whose day side is bright."""
    return _draw_eclipsing_pair(
        rng, draw_log_uniform(rng, 0.06, 0.6), draw_uniform(rng, 0.12, 0.45), 0,
        draw_log_uniform(rng, 0.01, 0.2),
        draw_log_uniform(rng, 0.01, 0.2),
    )  # fmt: skip


def draw_active_binary(rng: Rng, cadence: Cadence) -> Source:
    """A detached binary with a spotted or pulsating component."""
    binary = draw_detached_binary(rng, cadence)
    generators: tuple[SourceGenerator, ...] = (draw_spotted_star, draw_multimode_delta_scuti, draw_gamma_dor)
    star = draw_item(rng, generators)(rng, cadence)
    return add_sources(binary, star, min(1, 0.4 * binary.amplitude / star.amplitude))


def draw_ellipsoidal_binary(rng: Rng, cadence: Cadence) -> Source:
    period = 0.14 + draw_log_normal(rng, 0.16, 1.0)
    if rng.random() < 0.25:
        period = draw_period(rng, cadence, 1, 400)
    angle = math.tau * PHASE_GRID
    asymmetry = draw_uniform(rng, 0.02, 0.3)
    table = np.cos(2 * angle) + asymmetry * (np.cos(angle) + draw_uniform(rng, 0, 0.5) * np.cos(3 * angle))
    table += draw_uniform(rng, 0, 0.06) * np.cos(4 * angle) + 0.06 * rng.standard_normal() * np.sin(angle)
    semi_amplitude = (
        draw_low_amplitude(rng, cadence, 0.1)
        if cadence.regime == "space"
        else draw_log_uniform(rng, 0.02, 0.13)
    )
    return _build_close_binary(rng, period, semi_amplitude * table)


def draw_heartbeat_star(rng: Rng, cadence: Cadence) -> Source:
    """The tide of an eccentric orbit (Kumar et al. 1995), and a tidally excited oscillation."""
    period = draw_period(rng, cadence, 2, 40 if cadence.regime == "space" else 400, 3)
    eccentricity, anomaly = draw_uniform(rng, 0.25, 0.8), math.tau * PHASE_GRID
    orbit_phase = (anomaly - eccentricity * np.sin(anomaly)) / math.tau
    true_anomaly = np.arctan2(
        math.sqrt(1 - eccentricity**2) * np.sin(anomaly), np.cos(anomaly) - eccentricity
    )
    projection = draw_uniform(rng, 0.02, 1) * np.sin(true_anomaly + math.tau * rng.random()) ** 2
    tide = (3 * projection - 1) / (1 - eccentricity * np.cos(anomaly)) ** 3
    amplitude = 2 * draw_low_amplitude(rng, cadence, 0.01 if cadence.regime == "space" else 0.08)
    tide *= amplitude / np.ptp(tide)
    harmonic, ringing = int(draw_uniform(rng, 5, 45)), amplitude * 0.2 * rng.random() ** 1.5
    offset, ringing_phase = rng.random(2)

    def evaluate(time: Floats) -> Floats:
        phase = (time / period + offset) % 1
        return np.interp(phase, orbit_phase, tide) + ringing * np.sin(
            math.tau * (harmonic * phase + ringing_phase)
        )

    return build_source(apply_color(evaluate, 1, 0.1), amplitude, period)


def draw_transit(rng: Rng, cadence: Cadence, timing_amplitude: float = 0.0) -> Source:
    """``timing_amplitude`` is the semi-amplitude of the transit times' variation, in transit durations."""
    is_space = cadence.regime == "space"
    period = draw_period(rng, cadence, 0.4 if rng.random() < 0.25 else 1.5, 40 if is_space else 7, 2.3)
    depth = draw_log_uniform(rng, 2.5e-4, 0.025) if is_space else draw_log_uniform(rng, 0.007, 0.035)
    radius_ratio, impact = math.sqrt(depth), draw_uniform(rng, 0, 0.88)
    half_width = min(draw_log_normal(rng, 0.04, 0.3) * period ** (-2 / 3) * math.sqrt(1 - impact**2), 0.09)
    profile = _compute_eclipse_profile(radius_ratio, impact, draw_uniform(rng, 0.2, 0.7))
    occultation = draw_log_uniform(rng, 0.003, 0.05) * (period < 3 and rng.random() < 0.3)
    timing_period, (offset, timing_offset) = period * draw_log_uniform(rng, 5, 40), rng.random(2)

    def evaluate(time: Floats) -> Floats:
        phase = time / period + offset
        if timing_amplitude:
            phase += (
                2 * half_width * timing_amplitude * np.sin(math.tau * (time / timing_period + timing_offset))
            )
        lost = _evaluate_eclipse(phase, half_width, profile)
        if occultation:
            lost += occultation * (
                _evaluate_eclipse(phase - 0.5, half_width, profile) + np.cos(math.tau * phase) / 2
            )
        return lost

    return build_source(apply_color(evaluate, 1.086 * depth, 0.05), 1.086 * depth, period)


def draw_shifting_transit(rng: Rng, cadence: Cadence) -> Source:
    return draw_transit(rng, cadence, draw_uniform(rng, 0.1, 0.9))


def draw_two_planets(rng: Rng, cadence: Cadence) -> Source:
    """The planet with the larger signal-to-noise ratio, which goes as depth / period ** (1 / 3), is first."""
    first, second = draw_transit(rng, cadence), draw_transit(rng, cadence)
    strength_ratio = second.amplitude / first.amplitude * (first.period / second.period) ** (1 / 3)
    return add_sources(first, second, draw_uniform(rng, 0.3, 0.95) / strength_ratio)


def draw_transit_on_rotator(rng: Rng, cadence: Cadence) -> Source:
    planet = draw_transit(rng, cadence)
    star = draw_item(rng, (draw_spotted_star, draw_stable_rotator))(rng, cadence)
    amplitude = min(planet.amplitude * draw_log_uniform(rng, 0.3, 30), 0.08)
    return add_sources(planet, star, amplitude / star.amplitude)
