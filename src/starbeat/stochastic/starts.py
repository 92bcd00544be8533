"""Starting points of the global search. All are deterministic."""

import math

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.spectra.sampling import Grid
from starbeat.stochastic.problem import Problem


def build_base_point(problem: Problem) -> Floats:
    """Return a point whose harmonics fall as a sawtooth's do, with extra noise at a tenth of the scatter."""
    point = problem.model.blank.copy()
    point[ss.WHITE] = point[ss.JITTER] = math.log(0.1 * problem.observations.scatter + 1e-300)
    point[ss.SIGMA + 1 :] = 0
    if (count := problem.model.oscillators) > 1:
        point[ss.SIGMA + 1 : ss.SIGMA + count] = -np.log(np.arange(2, count + 1))
    return point


def build_white_starts(problem: Problem) -> Floats:
    observations, points = problem.observations, build_base_point(problem)[None]
    total = observations.scale**2
    points[0, ss.WHITE] = 0.5 * math.log(max(total - observations.mean_variance, 0.1 * total))
    return points


def build_walk_starts(problem: Problem, sigma_slot: int, tau_slot: int) -> Floats:
    log_tau, log_sigma = problem.observations.walk_ridge
    points = build_base_point(problem)[None].repeat(len(log_tau), axis=0)
    points[:, tau_slot], points[:, sigma_slot] = log_tau, log_sigma
    return points


def add_noisy_variants(problem: Problem, points: Floats, sigma_slot: int) -> Floats:
    """If white noise is fitted, append copies of ``points`` that give it most of the variance."""
    if not (problem.is_free(ss.JITTER) or problem.is_free(ss.ERROR_SCALE)):
        return points
    observations, noisy = problem.observations, points.copy()
    noise_ratio = 0.4 * observations.mean_squared_difference / (observations.mean_variance + 1e-300)
    noisy[:, ss.ERROR_SCALE] = 0.5 * math.log(min(max(noise_ratio, 1), 1e12))
    noisy[:, ss.JITTER] += math.log(7)
    noisy[:, sigma_slot] = np.minimum(noisy[:, sigma_slot] - 1, math.log(0.7 * observations.scale))
    return np.concatenate([points, noisy])


def copy_at_frequencies(point: Floats, frequency: Floats) -> Floats:
    points = point[None].repeat(len(frequency), axis=0)
    points[:, ss.FREQUENCY] = frequency
    return points


def build_peak_starts(problem: Problem, grid: Grid, peaks: Floats) -> Floats:
    """Return a start for each column of ``peaks``: grid position, height and, optionally, width.

    A QPO's peak is about 1 / (2 pi tau) wide, which sets tau. The peak's area sets sigma.
    """
    points = copy_at_frequencies(build_base_point(problem), grid.first + grid.spacing * peaks[0])
    observations = problem.observations
    width = peaks[2] * (grid.spacing * observations.curve.span) if len(peaks) > 2 else 0.0
    explained = np.minimum(peaks[1] * np.maximum(width, 1), 1)
    log_scatter = math.log(observations.scatter + 1e-300)
    points[:, ss.SIGMA] = 0.5 * np.log(explained) + log_scatter
    points[:, ss.TAU] = math.log(observations.curve.span) - np.log(np.where(width > 0.6, 4 * width, 0.25))
    points[:, ss.JITTER] = 0.5 * np.log(1.01 - explained) + (log_scatter + math.log(0.7))
    return points


def build_slow_starts(
    problem: Problem, cycles: Floats, coherence: Floats | float, boost: Floats | float = 1.0
) -> Floats:
    """Return oscillators with so few ``cycles`` in the span that the trend hides them from a periodogram.

    ``coherence`` is tau / period, and ``boost`` is sigma over the scatter.
    """
    observations = problem.observations
    points = copy_at_frequencies(build_base_point(problem), cycles / observations.curve.span)
    points[:, ss.TAU] = np.log(coherence * observations.curve.span / cycles)
    points[:, ss.SIGMA] = np.log(boost * (observations.scatter + 1e-300))
    return points


def build_faint_starts(problem: Problem, walk: Floats, frequency: Floats) -> Floats:
    """Return sinusoids just strong enough to be detected above the noise model at the point ``walk``.

    That model is a DRW, plus a Matérn term if ``walk`` has its two trailing coordinates.
    """
    observations = problem.observations
    variance, tau = math.exp(2 * walk[ss.DRW_SIGMA]), math.exp(min(walk[ss.DRW_TAU], 100))
    red = 2 * variance * tau / (1 + (2 * math.pi * frequency * tau) ** 2) / observations.curve.span
    if len(walk) > ss.SIGMA + 1:
        rate = math.sqrt(3) * math.exp(-walk[-1])
        steep = 4 * math.exp(2 * walk[-2]) * rate**3 / (rate**2 + (2 * math.pi * frequency) ** 2) ** 2
        red = red + steep / observations.curve.span
    white = observations.mean_variance + math.exp(2 * walk[ss.JITTER])
    aliased = variance * min(1, observations.cadence / tau)
    points = copy_at_frequencies(walk, frequency)
    points[:, ss.SIGMA] = 0.5 * np.log(12 * (red + (white + aliased) / len(observations.curve)))
    return points
