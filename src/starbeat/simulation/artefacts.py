"""Systematic errors. Each function returns magnitude offsets in units of the typical error."""

import math
from collections.abc import Callable

import numpy as np

from starbeat.numerics.jit import Floats, Ints
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
    Rng,
    draw_item,
    draw_log_uniform,
    draw_red_noise,
    draw_smooth_noise,
    draw_uniform,
)
from starbeat.simulation.source import wrap_phase
from starbeat.simulation.surveys import SYNODIC_MONTH, TESS_ORBIT, YEAR, compute_moonlight

type Artefact = Callable[[Rng, Cadence], Floats]

_SIDEREAL_DAY, _K2_THRUSTER_INTERVAL = 0.99726957, 0.2452
_GAIA_SPURIOUS_PERIODS = (31.5, 45.8, 53.7, 63.1, 76.1, 91.3, 96.1, 182.6)


def compute_run_indices(cadence: Cadence, min_gap: float = 0.3) -> Ints:
    """Return each point's run: a night, or a stretch between gaps of more than ``min_gap`` days."""
    return np.append(0, np.cumsum(cadence.time[1:] - cadence.time[:-1] > min_gap))


def _draw_sign(rng: Rng) -> int:
    return draw_item(rng, (-1, 1))


def draw_nightly_offsets(rng: Rng, cadence: Cadence) -> Floats:
    run = compute_run_indices(cadence)
    size = draw_log_uniform(rng, 0.2, 4 if cadence.regime == "campaign" else 1.2)
    return size * rng.standard_t(6, run[-1] + 1)[run]


def draw_seasonal_offsets(rng: Rng, cadence: Cadence) -> Floats:
    run = compute_run_indices(cadence, 50)
    return draw_log_uniform(rng, 0.15, 0.9) * rng.standard_normal(run[-1] + 1)[run]


def draw_airmass_trend(rng: Rng, cadence: Cadence) -> Floats:
    period = draw_item(rng, (1.0, _SIDEREAL_DAY, _SIDEREAL_DAY))
    wave = np.cos(
        math.tau * ((cadence.time - cadence.time[len(cadence) // 2]) / period + 0.1 * rng.standard_normal())
    )
    return _draw_sign(rng) * draw_log_uniform(rng, 0.15, 1.2) * (wave - wave.mean()) / (wave.std() + 0.1)


def draw_lunar_bias(rng: Rng, cadence: Cadence) -> Floats:
    return _draw_sign(rng) * draw_log_uniform(rng, 0.3, 2) * compute_moonlight(cadence.time)


def draw_lunar_wave(rng: Rng, cadence: Cadence) -> Floats:
    """A bias from the sky's subtraction, whose phase depends on where the Moon passes the field."""
    wave = np.cos(math.tau * (cadence.time / SYNODIC_MONTH + rng.random()))
    return draw_log_uniform(rng, 0.3, 2.2) * (wave + 0.5 * rng.random() ** 2 * wave**2)


def draw_annual_wave(rng: Rng, cadence: Cadence) -> Floats:
    return draw_log_uniform(rng, 0.2, 1.5) * np.sin(math.tau * (cadence.time / YEAR + rng.random()))


def draw_correlated_noise(rng: Rng, cadence: Cadence) -> Floats:
    """Noise with a memory of minutes to hours, from seeing, transparency or pointing."""
    timescale = draw_log_uniform(rng, 0.004, 0.06 if cadence.regime == "campaign" else 0.3)
    size = draw_log_uniform(rng, 0.3, 3) if cadence.regime == "campaign" else draw_log_uniform(rng, 0.15, 1)
    return size * draw_red_noise(rng, timescale, 2.5)(cadence.time)


def draw_slow_drift(rng: Rng, cadence: Cadence) -> Floats:
    size = draw_log_uniform(rng, 0.15, 3 if cadence.regime == "space" else 0.7)
    return size * draw_smooth_noise(rng, cadence.coverage * draw_log_uniform(rng, 0.03, 0.7))(cadence.time)


def draw_reference_steps(rng: Rng, cadence: Cadence) -> Floats:
    """Steps where a reference image or a camera changed."""
    steps = np.sort(cadence.start + cadence.span * rng.uniform(0.1, 0.9, draw_item(rng, (1, 2, 2))))
    if cadence.survey == "atlas":
        steps = np.array([58_417, 58_882])
    size = draw_log_uniform(rng, 1, 20) if cadence.survey == "atlas" else draw_log_uniform(rng, 0.5, 3)
    return size * rng.standard_normal(3)[steps.searchsorted(cadence.time)]


def draw_two_level_blend(rng: Rng, cadence: Cadence) -> Floats:
    """In poor seeing a neighbour merges with the star, for single exposures or whole nights."""
    group = compute_run_indices(cadence) if rng.random() < 0.6 else np.arange(len(cadence))
    is_merged = rng.random(group[-1] + 1) < draw_log_uniform(rng, 0.02, 0.5)
    return -draw_log_uniform(rng, 2, 15) * (is_merged * rng.normal(1, 0.12, len(is_merged)))[group]


def draw_bad_nights(rng: Rng, cadence: Cadence) -> Floats:
    run = compute_run_indices(cadence)
    offsets = np.zeros(run[-1] + 1)
    count = draw_item(rng, (1, 1, 2, 3))
    offsets[rng.integers(0, len(offsets), count)] = draw_log_uniform(rng, 3, 20) * rng.standard_normal(count)
    return offsets[run]


def draw_scan_angle_bias(rng: Rng, cadence: Cadence) -> Floats:
    """Gaia's flux of a close pair depends on the scan angle, which recurs at Holl et al.'s (2023) periods."""
    wave = np.sin(math.tau * (cadence.time / draw_item(rng, _GAIA_SPURIOUS_PERIODS) + rng.random()))
    run = compute_run_indices(cadence, 3)
    return draw_log_uniform(rng, 0.5, 4) * (wave + 0.6 * rng.standard_normal(run[-1] + 1)[run])


def draw_scattered_light(rng: Rng, cadence: Cadence) -> Floats:
    """Ramps at the end or the start of each TESS orbit, or after each Kepler downlink."""
    run = compute_run_indices(cadence, 0.6)
    first = np.flatnonzero(np.diff(run, prepend=-1))
    since_start = cadence.time - cadence.time[first][run]
    until_end = cadence.time[np.append(first[1:], len(run)) - 1][run] - cadence.time
    if cadence.survey == "tess" and rng.random() < 0.3:
        since_start = (cadence.time - cadence.start) % TESS_ORBIT
        until_end = TESS_ORBIT - 1 - since_start.clip(max=TESS_ORBIT - 1)
    ramp_time, scatter = draw_log_uniform(rng, 0.2, 2), draw_uniform(rng, 0.05, 0.6)
    heights = rng.normal(1, scatter, (2, len(first)))[:, run]
    end_weight, start_weight = draw_item(rng, ((1, 0), (1, 0), (0, 1), (1, 0.6), (1, -0.6)))
    ramps = end_weight * heights[0] * np.exp(-until_end / ramp_time)
    ramps += start_weight * heights[1] * np.exp(-since_start / ramp_time)
    return draw_item(rng, (-1, -1, 1)) * draw_log_uniform(rng, 1.5, 30) * ramps


def draw_momentum_dumps(rng: Rng, cadence: Cadence) -> Floats:
    """Brief losses of flux, of unequal depths, when the reaction wheels are unloaded."""
    interval = draw_uniform(rng, 2.3, 5.6)
    cycles = (cadence.time - cadence.start) / interval + rng.random()
    event, age = np.rint(cycles).astype(int), wrap_phase(cycles) * interval
    duration = draw_log_uniform(rng, 0.01, 0.12)
    profile = np.exp(-np.abs(age) / np.where(age > 0, duration, duration * draw_item(rng, (0.01, 0.01, 1))))
    depth = rng.lognormal(0, draw_uniform(rng, 0.35, 0.9), event[-1] + 1)[event]
    return draw_log_uniform(rng, 2, 15) * depth * profile


def draw_thruster_sawtooth(rng: Rng, cadence: Cadence) -> Floats:
    """K2 rolls until its thrusters fire, which they may do every six hours."""
    cycles = (cadence.time - cadence.start) / _K2_THRUSTER_INTERVAL + rng.random()
    slot = cycles.astype(int)
    has_fired = rng.random(slot[-1] + 1) < draw_uniform(rng, 0.45, 1.1)
    last_firing = np.maximum.accumulate(np.arange(len(has_fired)) * has_fired)
    roll = (cycles - last_firing[slot]).clip(max=4) * (
        1 + 0.5 * rng.random() * draw_smooth_noise(rng, 15)(cadence.time)
    )
    return draw_item(rng, (1, 1, -1)) * draw_log_uniform(rng, 1, 20) * (roll + 0.3 * rng.random() * roll**2)


ARTEFACTS: dict[str, Artefact] = {
    "nightly_offsets": draw_nightly_offsets,
    "seasonal_offsets": draw_seasonal_offsets,
    "airmass": draw_airmass_trend,
    "moon": draw_lunar_bias,
    "lunar_wave": draw_lunar_wave,
    "year": draw_annual_wave,
    "correlated_noise": draw_correlated_noise,
    "drift": draw_slow_drift,
    "reference_steps": draw_reference_steps,
    "two_level_blend": draw_two_level_blend,
    "bad_nights": draw_bad_nights,
    "scan_angle": draw_scan_angle_bias,
    "scattered_light": draw_scattered_light,
    "momentum_dumps": draw_momentum_dumps,
    "thruster_sawtooth": draw_thruster_sawtooth,
}

_GROUND = {
    **{"nightly_offsets": 0.25, "seasonal_offsets": 0.12, "airmass": 0.1, "moon": 0.08, "year": 0.08},
    **{"drift": 0.1, "reference_steps": 0.03, "two_level_blend": 0.02, "bad_nights": 0.06},
}
_PROBABILITIES: dict[str, dict[str, float]] = {
    "survey": _GROUND,
    "atlas": _GROUND | {"reference_steps": 0.25},
    "catalina": _GROUND | {"nightly_offsets": 0.5, "two_level_blend": 0.05, "bad_nights": 0.12},
    "gaia": {"scan_angle": 0.12, "nightly_offsets": 0.3, "drift": 0.1},
    "hipparcos": {"nightly_offsets": 0.3, "drift": 0.1},
    "space": {"drift": 0.4, "correlated_noise": 0.25, "scattered_light": 0.15},
    "tess": {"drift": 0.4, "correlated_noise": 0.25, "scattered_light": 0.22, "momentum_dumps": 0.08},
    "k2": {"drift": 0.6, "correlated_noise": 0.2, "thruster_sawtooth": 0.4},
    "campaign": {"nightly_offsets": 0.55, "airmass": 0.3, "correlated_noise": 0.35},
    "random": {"drift": 0.05},
    "occasional": {name: probability / 2 for name, probability in _GROUND.items()},
    "binned": {"year": 0.1},
    "xray": {},
}


def draw_artefact_names(rng: Rng, cadence: Cadence, rate: float = 1.0) -> list[str]:
    """Draw the artefacts that affect one curve, at ``rate`` times their usual probabilities."""
    probabilities = _PROBABILITIES.get(cadence.survey, _PROBABILITIES[cadence.regime])
    return [name for name, probability in probabilities.items() if rng.random() < rate * probability]
