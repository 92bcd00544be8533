"""The state of a global search: starts are ranked by the exact likelihood, and the best are optimised."""

import math

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.numerics.kalman import evaluate_likelihood
from starbeat.numerics.newton import OptimizationResult, maximize_from_starts
from starbeat.spectra.peaks import select_distinct_peaks
from starbeat.stochastic.problem import Problem

DEFAULT_TOLERANCE = 1e-5


class Search:
    """The local maxima found so far, and the best of them.

    Parameters
    ----------
    thorough
        Try more starts, and also finish those that end up to 12 below the best ln L.
    tolerance
        The predicted gain in ln L below which the best start stops.
    target_lnl
        Starts that cannot approach this ln L are abandoned.
    """

    def __init__(
        self,
        problem: Problem,
        thorough: bool = False,
        tolerance: float = DEFAULT_TOLERANCE,
        target_lnl: float = -math.inf,
    ) -> None:
        self.problem, self.tolerance, self.target_lnl = problem, tolerance, target_lnl
        self.thorough, self.margin = thorough, 12.0 if thorough else 1.0
        self.rounds: list[OptimizationResult] = []
        self.lnl, self.point = -math.inf, problem.lower
        self.chi_square, self.curvature = math.nan, np.empty((0, 0))
        # Short curves have more competing peaks, and each evaluation costs less.
        self.effort = min(max(500 / len(problem.observations.curve), 1), 8) * (4 if thorough else 1)

    def scale_count(self, base_count: float) -> int:
        """Return the number of starts to use where a long curve would get ``base_count``."""
        return max(round(base_count * self.effort), 1)

    def optimize(self, points: Floats) -> None:
        """Maximise ln L from each row of ``points``."""
        if not len(points):
            return
        problem, target_lnl = self.problem, max(self.lnl, self.target_lnl)
        result = maximize_from_starts(
            problem.system, points, problem.lower, problem.upper, self.margin, target_lnl, self.tolerance
        )
        self.rounds.append(result)
        best = result.lnl.argmax()
        if result.lnl[best] > self.lnl:
            self.lnl, self.point = float(result.lnl[best]), result.point[best]
            self.chi_square, self.curvature = float(result.chi_square[best]), result.curvature[best]

    def score(self, points: Floats) -> Floats:
        """Return ln L at each row of ``points``, clipped to the bounds."""
        return evaluate_likelihood(self.problem.system, self.problem.clip(points))[0]

    def select_best(self, points: Floats, count: int) -> Floats:
        return points[(-self.score(points)).argsort(kind="stable")[:count]]

    def select_distinct(self, points: Floats, count: int, max_deficit: float = math.inf) -> Floats:
        """Return up to ``count`` of the best points, each on a different frequency peak from the maximum.

        Points whose ln L is more than ``max_deficit`` below the maximum are left out.
        """
        width = (math.exp(-self.point[ss.TAU]) + 3 / self.problem.observations.curve.span) / (2 * math.pi)
        lnl = self.score(points)
        is_close = lnl > self.lnl - max_deficit
        points, lnl = np.concatenate([points[is_close], self.point[None]]), np.append(lnl[is_close], np.inf)
        return points[select_distinct_peaks(points[:, ss.FREQUENCY].copy(), lnl, width, count + 1)[1:]]

    def collect_results(self) -> OptimizationResult:
        """Return the end point of every start so far."""
        if len(self.rounds) == 1:
            return self.rounds[0]
        return OptimizationResult(*map(np.concatenate, zip(*self.rounds, strict=True)))


def rank_within_groups(score: Floats, group: Floats) -> Floats:
    """Return each element's rank by descending ``score`` among those with its value of ``group``."""
    order, rank = np.lexsort((-score, group)), np.empty(len(score))
    sorted_group = group[order]
    rank[order] = np.arange(len(order)) - sorted_group.searchsorted(sorted_group)
    return rank
