"""Adaptive importance sampling of a posterior under log-uniform priors.

The proposal starts with a component on every local maximum that a thorough search finds, so rival periods
get their right weights without a chain having to hop between them. Its draws are independent and
fill the lanes. Where the weights show that it falls short, it is refitted and extended.
"""

import math
from typing import NamedTuple

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Bools, Floats
from starbeat.numerics.kalman import evaluate_likelihood
from starbeat.numerics.newton import OptimizationResult, maximize_from_starts
from starbeat.stochastic.global_search import maximize_likelihood
from starbeat.stochastic.mixture import PRIOR_WEIGHT, Mixture
from starbeat.stochastic.problem import Problem
from starbeat.stochastic.spectral_peaks import compute_periodogram

_FIRST_BATCH = 1000
_MAX_BATCH = 8000
_NEW_COMPONENTS = 6
_MAX_WIDTH = 2.0


class Draws(NamedTuple):
    """Columns of the free parameters' logarithms, with weights that sum to one."""

    points: Floats
    weight: Floats
    evaluations: int

    @property
    def ess(self) -> float:
        return float(1 / (self.weight @ self.weight))

    def are_sufficient(self, ess: float) -> bool:
        """Return whether ``ess`` is reached with no dominant weight, which would mean a missed mode."""
        return self.ess >= ess and float(self.weight.max()) < min(10 / ess, 0.05)

    def resample(self, size: int, rng: np.random.Generator) -> Floats:
        chosen = self.weight.cumsum().searchsorted((np.arange(size) + rng.random()) / size)
        return self.points[:, rng.permutation(chosen.clip(max=len(self.weight) - 1))]


class LogSpace:
    """The logarithms of the free parameters, in which the prior is a box."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.slots = problem, list(problem.free.values())
        self.is_period = np.array(self.slots) == ss.FREQUENCY
        self.lower, self.upper = np.sort(
            self.from_coordinates(np.array([problem.lower, problem.upper])), axis=0
        )

    def from_coordinates(self, points: Floats) -> Floats:
        logs = points[:, self.slots]
        logs[:, self.is_period] = -np.log(logs[:, self.is_period])
        return logs

    def to_coordinates(self, logs: Floats) -> Floats:
        points = np.tile(self.problem.lower, (len(logs), 1))
        points[:, self.slots] = logs
        if self.is_period.any():
            points[:, ss.FREQUENCY] = np.exp(-points[:, ss.FREQUENCY])
        return points

    def contains(self, logs: Floats) -> Bools:
        return ((logs >= self.lower) & (logs <= self.upper)).all(axis=1)

    def compute_lnl(self, logs: Floats) -> Floats:
        """Return ln L at each row of ``logs``; minus infinity outside the prior."""
        result, inside = np.full(len(logs), -np.inf), self.contains(logs)
        result[inside] = evaluate_likelihood(self.problem.system, self.to_coordinates(logs[inside]))[0]
        return result

    def compute_laplace_approximation(self, maxima: OptimizationResult) -> tuple[Floats, Floats]:
        """Return centres and covariances from the curvature, regularised where it is flat or indefinite."""
        scale = np.where(self.is_period, -maxima.point[:, ss.FREQUENCY, None], 1.0)
        curvature = np.nan_to_num(maxima.curvature, posinf=0, neginf=0) * scale[:, :, None] * scale[:, None]
        curvature += np.diag(np.minimum(_MAX_WIDTH, (self.upper - self.lower) / 3) ** -2)
        # A period can be known a million times better than a tau, so the axes are balanced first.
        unit = np.maximum(np.abs(np.einsum("kdd->kd", curvature)), _MAX_WIDTH**-2) ** -0.5
        units = unit[:, :, None] * unit[:, None]
        values, vectors = np.linalg.eigh(curvature * units)
        floor = np.einsum("kdj,kd->kj", vectors**2, unit**2) / _MAX_WIDTH**2
        inverse = vectors / np.maximum(np.abs(values), floor)[:, None] @ vectors.transpose(0, 2, 1)
        return self.from_coordinates(maxima.point), inverse * units


def _build_first_proposal(space: LogSpace, best: Floats) -> Mixture:
    problem = space.problem
    spectrum = (
        compute_periodogram(problem.observations, *problem.get_bounds(problem.model.names[ss.FREQUENCY]))
        if space.is_period.any()
        else None
    )
    search = maximize_likelihood(problem, spectrum, thorough=True)
    search.optimize(best[None])
    maxima = search.collect_results()
    candidates = np.argsort(-maxima.lnl)[: np.count_nonzero(maxima.lnl > search.lnl - 14)]
    centre, covariance = space.compute_laplace_approximation(
        OptimizationResult(*(column[candidates] for column in maxima))
    )
    offset = centre[None] - centre[:, None]
    distance = np.einsum("kjd,kde,kje->kj", offset, np.linalg.inv(covariance), offset)
    distinct = ~np.triu(distance < 2, 1).any(axis=0)
    log_mass = (maxima.lnl[candidates] + np.linalg.slogdet(covariance)[1] / 2)[distinct]
    share = np.exp(0.7 * (log_mass - log_mass.max()))
    return Mixture(
        share / share.sum(), centre[distinct], covariance[distinct], space.lower, space.upper
    ).drop_minor_components(1e-4)


def _normalize_weights(log_weight: Floats) -> Floats:
    weight = np.exp(log_weight - log_weight.max())
    return weight / weight.sum()


def _refine_proposal(
    space: LogSpace, mixture: Mixture, points: Floats, weight: Floats, ess: float
) -> Mixture:
    """Add components where the heaviest draws fell, then refit to the draws."""
    heaviest = np.argsort(-weight)[:_NEW_COMPONENTS]
    heaviest = heaviest[weight[heaviest] > 8 / len(weight)]
    if len(heaviest):
        problem, starts = space.problem, space.to_coordinates(points[:, heaviest].T)
        local = maximize_from_starts(
            problem.system, starts, problem.lower, problem.upper, math.inf, -math.inf, math.inf
        )
        mixture = mixture.add_components(
            *space.compute_laplace_approximation(local), np.minimum(weight[heaviest], 0.1) + 0.01
        )
    chosen = weight > 0.02 / len(weight)
    tempered = np.minimum(weight[chosen], 3 / max(ess, 30))
    for _ in range(2):
        mixture = mixture.refit(
            points[:, chosen], tempered / tempered.sum(), mixture.compute_densities(points[:, chosen])
        )
    return mixture


def draw_posterior(
    problem: Problem, best: Floats, rng: np.random.Generator, ess: float, max_count: int
) -> Draws:
    """Draw until ``ess`` effective samples or ``max_count`` likelihood evaluations are reached."""
    space = LogSpace(problem)
    mixture = _build_first_proposal(space, best)
    points, log_weight = np.empty((len(space.slots), 0)), np.empty(0)
    evaluation_count, batch, refits = 0, _FIRST_BATCH, 0
    while True:
        batch = max(min(batch, max_count - evaluation_count), 16)
        drawn = mixture.draw(batch, rng)
        drawn = drawn[:, space.contains(drawn.T)]
        density = mixture.compute_densities(drawn).sum(axis=0) + PRIOR_WEIGHT
        points, log_weight = (
            np.hstack([points, drawn]),
            np.append(log_weight, space.compute_lnl(drawn.T) - np.log(density)),
        )
        evaluation_count += batch
        draws = Draws(points, _normalize_weights(log_weight), evaluation_count)
        if draws.are_sufficient(ess) or evaluation_count >= max_count:
            return draws
        efficiency = draws.ess / len(log_weight)
        if efficiency < 0.4 * 0.7**refits and evaluation_count < 0.6 * max_count:
            # Draws that shaped the proposal are not reused, since that would bias the answer.
            mixture = _refine_proposal(space, mixture, points, draws.weight, draws.ess)
            points, log_weight, refits = points[:, :0], log_weight[:0], refits + 1
            batch = min(_FIRST_BATCH + 40 * len(mixture.share) + 300 * refits, _MAX_BATCH)
        else:
            batch = int(min(max(1.15 * (ess - draws.ess) / efficiency, _FIRST_BATCH / 2), _MAX_BATCH))
