"""The statistic of the red-noise test: how far the best oscillation beats the best red noise."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.global_search import maximize_likelihood
from starbeat.stochastic.models import get_model
from starbeat.stochastic.observations import Observations
from starbeat.stochastic.paper_models import search_paper_model
from starbeat.stochastic.problem import Problem
from starbeat.stochastic.search import Search
from starbeat.stochastic.sine_over_noise import DENSE_POINT_COUNT, search_sine_over_noise
from starbeat.stochastic.spectral_peaks import compute_periodogram

_STEEP_PENALTY = 1.0
_TOLERANCE = 0.02


class StatisticResult(NamedTuple):
    """The statistic, and the problem and point of the oscillation that gave it."""

    value: float
    problem: Problem
    point: Floats


class PeriodStatistic:
    """Computes the statistic for the curve of ``fitter``, or for simulations at the same times."""

    def __init__(self, fitter: Fitter) -> None:
        self.fitter = fitter
        self._problems: dict[str, Problem] = {}

    def _get_problem(self, model_name: str, observations: Observations) -> Problem:
        """Simulations keep the bounds of the real curve."""
        if model_name not in self._problems:
            self._problems[model_name] = self.fitter.build_problem(get_model(model_name), {"jitter": 0.0}, {})
        return replace(self._problems[model_name], observations=observations)

    def fit_null(self, observations: Observations) -> Search:
        """Return the DRW, or the DRW plus a Matérn term if that is clearly better."""
        walk = maximize_likelihood(self._get_problem("drw", observations), None, tolerance=_TOLERANCE)
        target_lnl = walk.lnl + _STEEP_PENALTY
        steep = Search(self._get_problem("drw+matern32", observations), False, _TOLERANCE, target_lnl)
        starts = np.append(walk.point, [math.log(observations.scale), 0.0])[None].repeat(16, axis=0)
        log_tau = np.linspace(math.log(2 * observations.cadence), math.log(observations.curve.span / 2), 8)
        starts[:, -1] = log_tau.repeat(2)
        starts[:, ss.DRW_SIGMA] -= np.tile([0.5, 2.0], 8)
        steep.optimize(steep.select_best(starts, 1 if len(observations.curve) > DENSE_POINT_COUNT else 2))
        return steep if steep.lnl > target_lnl else walk

    def compute(self, observations: Observations, threshold: float = -math.inf) -> StatisticResult:
        """Return the statistic. Starts that cannot reach ``threshold`` are abandoned early."""
        null, span = self.fit_null(observations), observations.curve.span
        finder = compute_periodogram(observations, self.fitter.min_period, self.fitter.max_period)
        noise_name, target_lnl = null.problem.model.total.label, null.lnl + threshold

        def create_search(model_name: str) -> Search:
            return Search(self._get_problem(model_name, observations), False, _TOLERANCE, target_lnl)

        sine, qpo = create_search(f"periodic+{noise_name}"), create_search("qpo")
        # A lower maximum at a longer period may yet score best.
        sine.margin = 5.0
        search_sine_over_noise(sine, finder, null.point)
        search_paper_model(qpo, finder)
        searches = [sine, qpo]
        if len(observations.curve) > DENSE_POINT_COUNT:
            # So many points can resolve the width of an oscillation that lies on top of red noise.
            starts, damped = sine.rounds[0].point.copy(), create_search(f"qpo+{noise_name}")
            starts[:, ss.TAU] = np.log(5 / starts[:, ss.FREQUENCY])
            starts[:, ss.SIGMA] += 0.5
            damped.optimize(damped.select_best(starts, 1))
            searches.append(damped)
        best = StatisticResult(-math.inf, sine.problem, sine.point)
        for search in searches:
            point, lnl, *_ = search.collect_results()
            frequency, width = point[:, ss.FREQUENCY], np.exp(-point[:, ss.TAU]) / math.pi + 1 / span
            # An incoherent QPO is no period, but only red noise of another shape.
            is_coherent = point[:, ss.TAU] > -np.log(frequency)
            scores = np.where(is_coherent, lnl - null.lnl - np.log(frequency / width), -np.inf)
            if scores.max() > best.value:
                best = StatisticResult(float(scores.max()), search.problem, point[scores.argmax()])
        return best
