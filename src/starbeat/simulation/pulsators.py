"""Cepheids, RR Lyrae stars and main-sequence pulsators."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
    Process,
    Rng,
    draw_band_noise,
    draw_item,
    draw_log_normal,
    draw_log_uniform,
    draw_red_noise,
    draw_smooth_noise,
    draw_uniform,
)
from starbeat.simulation.source import (
    PHASE_GRID,
    Source,
    add_sources,
    apply_color,
    build_source,
    compute_color_factor,
    interpolate_phase,
)
from starbeat.simulation.tables import draw_table_row

type Complexes = NDArray[np.complex128]
type PhaseSignal = Callable[[Floats, Floats], Floats]

# A band's curve is a weighted sum of the I-band curve, which follows temperature, and of its integral, which
# follows radius. The second dominates in the infrared, where curves are rounder and peak later.
_MICRONS = np.array([0.36, 0.44, 0.48, 0.55, 0.63, 0.8, 0.97, 1.25, 1.65, 2.2, 4.6])
_TEMPERATURE_WEIGHT = np.array([2.15, 2.1, 1.9, 1.6, 1.32, 1.0, 0.83, 0.58, 0.28, 0.22, 0.17])
_RADIUS_WEIGHT = np.array([-0.3, -0.3, -0.25, -0.17, -0.1, 0.0, 0.08, 0.27, 0.46, 0.48, 0.5])
_I_BAND_TO_REFERENCE = 1.42
_ORDERS = np.arange(1, 15)
_WAVES = np.exp(1j * math.tau * np.outer(PHASE_GRID, _ORDERS))


def _draw_phase_signal(rng: Rng, harmonics: Complexes, amplitude: float) -> PhaseSignal:
    """Return magnitudes against phase and wavelength, given the I band's ``harmonics``."""
    temperature, radius = (_WAVES @ harmonics).real, (_WAVES @ (harmonics / _ORDERS)).imag
    scale = amplitude / _I_BAND_TO_REFERENCE / (temperature.max() - temperature.min())
    temperature_weight = (
        scale
        * _I_BAND_TO_REFERENCE
        * (_TEMPERATURE_WEIGHT / _I_BAND_TO_REFERENCE) ** draw_uniform(rng, 0.8, 1.15)
    )
    radius_weight = scale * _RADIUS_WEIGHT * draw_uniform(rng, 0.6, 1.2)

    def evaluate(phase: Floats, wavelength: Floats) -> Floats:
        return np.interp(wavelength, _MICRONS, temperature_weight) * interpolate_phase(
            phase, temperature
        ) + np.interp(wavelength, _MICRONS, radius_weight) * interpolate_phase(phase, radius)

    return evaluate


def _draw_template(rng: Rng, table: str, period_sigma: float) -> tuple[float, float, Complexes]:
    """Return a period, an amplitude and harmonics, scattered about a centroid of ``table``."""
    row = draw_table_row(table, rng)
    harmonics = row[2:16] + 1j * row[16:]
    tilt = complex(0.05 * rng.standard_normal(), 0.07 * rng.standard_normal())
    harmonics *= np.exp(tilt * np.minimum(_ORDERS - 1, 5) + 0.06 * rng.standard_normal(len(_ORDERS)))
    amplitude = draw_log_normal(rng, _I_BAND_TO_REFERENCE * math.exp(row[1]), 0.15)
    return draw_log_normal(rng, math.exp(row[0]), period_sigma), amplitude, harmonics


def _draw_sawtooth_harmonics(rng: Rng, ratio: float, phase: float) -> Complexes:
    """Return geometrically decaying harmonics with R21 = ``ratio`` and cosine phi21 = ``phase``."""
    decay = min(ratio * draw_uniform(rng, 0.9, 1.35), 0.62)
    amplitude = np.append(1, ratio * decay ** (_ORDERS[1:] - 2))
    return amplitude * np.exp(1j * phase * (_ORDERS - 1))


def _draw_phase(rng: Rng, period: float, drift_probability: float, max_drift: float) -> Process:
    """Return phase against time. With ``drift_probability`` it wanders by up to ``max_drift`` cycles."""
    offset = rng.random()
    if rng.random() >= drift_probability:
        return lambda time: time / period + offset
    wander = draw_smooth_noise(rng, max(draw_log_uniform(rng, 300, 3000), 15 * period))
    drift = draw_log_uniform(rng, 0.1 * max_drift, max_drift)
    return lambda time: time / period + offset + drift * wander(time)


def _draw_radial_pulsator(
    rng: Rng, period: float, amplitude: float, harmonics: Complexes, drift_probability: float
) -> Source:
    signal, phase = (
        _draw_phase_signal(rng, harmonics, amplitude),
        _draw_phase(rng, period, drift_probability, 0.12),
    )
    return build_source(lambda time, wavelength: signal(phase(time), wavelength), amplitude, period)


def draw_fundamental_cepheid(rng: Rng, cadence: Cadence) -> Source:
    # Long periods are rare in the Magellanic Clouds, and common in magnitude-limited samples.
    templates = [_draw_template(rng, "cepheid_f", 0.13) for _ in range(draw_item(rng, (1, 1, 3, 6)))]
    period, amplitude, harmonics = max(templates, key=lambda template: template[0])
    if period > 20 and rng.random() < 0.3:
        period *= draw_uniform(rng, 1, 2.5)
    return _draw_radial_pulsator(rng, period, amplitude, harmonics, 0.1)


def draw_overtone_cepheid(rng: Rng, cadence: Cadence) -> Source:
    return _draw_radial_pulsator(rng, *_draw_template(rng, "cepheid_overtone", 0.15), 0.25)


def draw_anomalous_cepheid(rng: Rng, cadence: Cadence) -> Source:
    return _draw_radial_pulsator(rng, *_draw_template(rng, "anomalous_cepheid", 0.1), 0.05)


def draw_type2_cepheid(rng: Rng, cadence: Cadence) -> Source:
    period, amplitude, harmonics = _draw_template(rng, "type2_cepheid", 0.12)
    amplitude *= draw_uniform(rng, 0.9, 1.4)
    source = _draw_radial_pulsator(rng, period, amplitude, harmonics, 0.6 if period > 8 else 0.1)
    if period < 8:
        return source
    jitter = apply_color(draw_smooth_noise(rng, period / 4), amplitude * draw_uniform(rng, 0, 0.06), 0.8)
    return add_sources(source, build_source(jitter, 0))


def draw_rv_tauri(rng: Rng, cadence: Cadence) -> Source:
    """Deep and shallow minima alternate; RVb stars add a slow change of the mean."""
    period, amplitude = draw_log_uniform(rng, 32, 150), draw_log_uniform(rng, 0.4, 2.2)
    angle = math.tau * PHASE_GRID
    warped = angle + draw_uniform(rng, -0.05, 0.25) * np.cos(2 * angle)
    minima = np.abs(np.cos(warped)) ** draw_log_uniform(rng, 1.6, 7)
    table = minima * np.where(np.cos(warped) > 0, 1, draw_uniform(rng, 0.2, 0.8))
    table += draw_uniform(rng, -0.1, 0.1) * np.sin(angle)
    table = amplitude * (table - table.mean()) / np.ptp(table)
    phase, variation = _draw_phase(rng, period, 0.6, 0.06), draw_smooth_noise(rng, period / 2)
    variation_depth, slow_period = 0.25 * rng.random() ** 2, draw_uniform(rng, 500, 2500)
    slow_amplitude = amplitude * draw_uniform(rng, 0.1, 0.7) * (rng.random() < 0.2)

    def evaluate(time: Floats) -> Floats:
        pulsation = interpolate_phase(phase(time), table) * (1 + variation_depth * variation(time))
        return pulsation + slow_amplitude * np.sin(math.tau * time / slow_period)

    return build_source(apply_color(evaluate, 1, 0.8), amplitude, period)


def draw_rrab(rng: Rng, cadence: Cadence) -> Source:
    return _draw_radial_pulsator(rng, *_draw_template(rng, "rrab", 0.05), 0.08)


def draw_rrc(rng: Rng, cadence: Cadence) -> Source:
    period, amplitude, harmonics = _draw_template(rng, "rrc", 0.07)
    return _draw_radial_pulsator(rng, period, 1.1 * amplitude, harmonics, 0.35)


def draw_blazhko(rng: Rng, cadence: Cadence) -> Source:
    period, amplitude, harmonics = _draw_template(rng, "rrab", 0.05)
    period *= 0.95
    strong = _draw_phase_signal(rng, harmonics, amplitude)
    smooth = _draw_phase_signal(rng, harmonics * draw_uniform(rng, 0.6, 0.95) ** (_ORDERS - 1), amplitude)
    modulation_period = max(draw_log_normal(rng, 50, 0.9), 5)
    depth, phase_depth = draw_uniform(rng, 0.08, 0.4), draw_uniform(rng, 0.005, 0.07)
    offset, modulation_offset, lag = rng.random(3)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        angle = math.tau * (time / modulation_period + modulation_offset)
        phase, state = time / period + offset + phase_depth * np.sin(angle + math.tau * lag), np.sin(angle)
        shape = (1 + state) / 2 * strong(phase, wavelength) + (1 - state) / 2 * smooth(phase, wavelength)
        return (1 + depth * state) * shape

    return build_source(evaluate, amplitude, period)


def _draw_double_mode(rng: Rng, periods: tuple[float, float], amplitude: float, ratio: float) -> Source:
    """Two radial modes, the second ``ratio`` times as strong, with their sum and difference frequencies."""
    first, second = (
        _draw_phase_signal(
            rng,
            _draw_sawtooth_harmonics(rng, draw_uniform(rng, 0.08, 0.33), draw_uniform(rng, 3.9, 4.9)),
            size,
        )
        for size in (amplitude, amplitude * ratio)
    )
    offsets, coupling = rng.random(2), amplitude * ratio * draw_uniform(rng, 0.04, 0.22)
    difference_weight = draw_uniform(rng, 0.4, 1)

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        phase, second_phase = time / periods[0] + offsets[0], time / periods[1] + offsets[1]
        combinations = np.cos(math.tau * (phase + second_phase) + 4.3)
        combinations += difference_weight * np.cos(math.tau * (phase - second_phase) + 2)
        modes = first(phase, wavelength) + second(second_phase, wavelength)
        return modes + coupling * combinations * compute_color_factor(wavelength, 1.1)

    return build_source(evaluate, amplitude * (1 + ratio), *periods)


def draw_rrd(rng: Rng, cadence: Cadence) -> Source:
    overtone = draw_log_normal(rng, 0.375, 0.08)
    fundamental = overtone / draw_uniform(rng, 0.741, 0.748)
    periods = (overtone, fundamental) if rng.random() < 0.87 else (fundamental, overtone)
    return _draw_double_mode(rng, periods, draw_log_normal(rng, 0.37, 0.17), draw_uniform(rng, 0.25, 0.92))


def draw_multimode_cepheid(rng: Rng, cadence: Cadence) -> Source:
    if rng.random() < 0.5:
        overtone = draw_log_normal(rng, 0.8, 0.4)
        periods = (overtone, overtone * draw_uniform(rng, 0.795, 0.81))
        return _draw_double_mode(rng, periods, draw_log_normal(rng, 0.3, 0.25), draw_uniform(rng, 0.12, 0.6))
    fundamental = draw_log_uniform(rng, 1, 7.5)
    overtone = fundamental * draw_uniform(rng, 0.695, 0.745)
    periods = (fundamental, overtone) if rng.random() < 0.6 else (overtone, fundamental)
    return _draw_double_mode(rng, periods, draw_log_normal(rng, 0.4, 0.35), draw_uniform(rng, 0.2, 0.92))


def draw_high_amplitude_delta_scuti(rng: Rng, cadence: Cadence) -> Source:
    period, amplitude = (
        min(max(draw_log_normal(rng, 0.085, 0.42), 0.033), 0.26),
        draw_log_uniform(rng, 0.08, 0.75),
    )
    if rng.random() < 0.2:
        periods = (period, period * draw_uniform(rng, 0.76, 0.805))
        return _draw_double_mode(rng, periods, 0.8 * amplitude, draw_uniform(rng, 0.1, 0.7))
    ratio = min(draw_log_normal(rng, 0.52 * amplitude**0.45, 0.25), 0.5)
    harmonics = _draw_sawtooth_harmonics(rng, ratio, 4.05 + 0.25 * rng.standard_normal())
    return _draw_radial_pulsator(rng, period, amplitude, harmonics, 0.05)


def draw_modes(rng: Rng, frequency: Floats, semi_amplitude: float, nonlinearity: float = 0.0) -> Source:
    """Sinusoids at ``frequency``, of which the first is the strongest. ``nonlinearity`` sharpens maxima."""
    amplitude = draw_uniform(rng, 0.25, 0.9) * np.sort(rng.random(len(frequency)))[::-1] ** draw_uniform(
        rng, 1, 4
    )
    amplitude[0] = 1
    offsets, power = rng.random((len(frequency), 1)), float(amplitude @ amplitude)

    def evaluate(time: Floats) -> Floats:
        phase = frequency[:, None] * time + offsets
        total = amplitude @ np.sin((math.tau * (phase - np.floor(phase))).astype(np.float32))
        return total + nonlinearity * (power / 2 - total**2) / math.sqrt(power)

    signal = apply_color(evaluate, semi_amplitude, draw_uniform(rng, 0.7, 1.3))
    second_period = 1 / frequency[1] if len(frequency) > 1 else math.nan
    return build_source(signal, 2 * semi_amplitude * math.sqrt(power), 1 / frequency[0], second_period)


def draw_low_amplitude(rng: Rng, cadence: Cadence, high: float) -> float:
    """Draw a semi-amplitude up to ``high`` magnitudes, from the smallest that ``cadence`` can detect."""
    return draw_log_uniform(rng, min(max(1.5 * cadence.error_range[0], 1e-4), high / 2), high)


def draw_multimode_delta_scuti(rng: Rng, cadence: Cadence, center: float | None = None) -> Source:
    center = center or draw_log_normal(rng, 13, 0.42)
    frequency = center * rng.lognormal(0, draw_uniform(rng, 0.12, 0.4), int(draw_log_uniform(rng, 2, 22)))
    frequency[0] = center
    if len(frequency) > 5 and rng.random() < 0.35:
        frequency[-3:] = rng.uniform(0.4, 3.5, 3)
    return draw_modes(rng, frequency, draw_low_amplitude(rng, cadence, 0.06), 0.05 * rng.random())


def draw_fast_delta_scuti(rng: Rng, cadence: Cadence) -> Source:
    """Modes above the Nyquist frequency of a 30-minute cadence."""
    center = draw_uniform(rng, 25, 70)
    if rng.random() < 0.5:
        return draw_multimode_delta_scuti(rng, cadence, center)
    return draw_modes(rng, np.array([center]), draw_low_amplitude(rng, cadence, 0.03))


def draw_gamma_dor(rng: Rng, cadence: Cadence) -> Source:
    """Gravity modes in one or two close groups, as in gamma Doradus and slowly pulsating B stars."""
    count = int(draw_log_uniform(rng, 2, 16))
    frequency = draw_log_normal(rng, 1.3, 0.5) * rng.lognormal(0, draw_uniform(rng, 0.04, 0.25), count)
    frequency[2:] *= 1 + (rng.random(count - 2) < draw_item(rng, (0, 0.3)))
    return draw_modes(rng, frequency, draw_low_amplitude(rng, cadence, 0.04), 0.25 * rng.random() ** 2)


def draw_solar_like(rng: Rng, cadence: Cadence) -> Source:
    """A red giant's granulation and oscillations, scaled with nu_max as in Kallinger et al. (2014)."""
    microhertz = draw_log_uniform(rng, 6, 250) if rng.random() < 0.6 else draw_log_normal(rng, 35, 0.25)
    peak_frequency, sigma = 0.0864 * microhertz, draw_log_normal(rng, 3.6e-3 * microhertz**-0.61, 0.2)
    slow = draw_red_noise(rng, 3.2 / (math.tau * peak_frequency), 4)
    fast = draw_red_noise(rng, 1.05 / (math.tau * peak_frequency), 4)
    # Narrow-band noise modulates the carrier, which gives an envelope about 0.3 nu_max wide.
    envelopes = [
        draw_band_noise(rng, peak_frequency * np.array([0.04, 0.13]), np.full(2, 0.7)) for _ in range(2)
    ]
    oscillation_weight = draw_uniform(rng, 0.5, 1.1)

    def evaluate(time: Floats) -> Floats:
        angle = math.tau * peak_frequency * time
        oscillation = envelopes[0](time) * np.cos(angle) + envelopes[1](time) * np.sin(angle)
        return slow(time) + 0.8 * fast(time) + oscillation_weight * oscillation

    return build_source(apply_color(evaluate, sigma, 1), 6 * sigma)
