"""The global maximum of the likelihood of any sum of terms."""

import math
from functools import cache

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.stochastic import starts
from starbeat.stochastic.models import is_time
from starbeat.stochastic.observations import Observations
from starbeat.stochastic.paper_models import search_paper_model
from starbeat.stochastic.problem import Problem
from starbeat.stochastic.search import DEFAULT_TOLERANCE, Search, rank_within_groups
from starbeat.stochastic.spectral_peaks import PeakFinder, compute_periodogram


@cache
def _generate_quasirandom_points(count: int, dimensions: int) -> Floats:
    """Return ``count`` points of Roberts's low-discrepancy sequence in the unit cube."""
    root = 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / (dimensions + 1))
    return np.mod(0.5 + np.outer(np.arange(1, count + 1), root ** -np.arange(1.0, dimensions + 1)), 1)


def estimate_band_amplitudes(observations: Observations) -> Floats:
    """Return the logarithm of each later band's intrinsic scatter over the first band's."""
    band = observations.band
    assert band is not None
    squares, noise = np.bincount(band, observations.residual**2), np.bincount(band, observations.variance)
    log_scatter = np.log(np.maximum(squares - noise, 0.1 * squares) / np.bincount(band) + 1e-300) / 2
    return log_scatter[1:] - log_scatter[0]


def _build_term_starts(
    problem: Problem, point: Floats, slots: dict[str, int], count: int, peaks: Floats
) -> Floats:
    """Return copies of ``point`` whose ``slots`` cover their likely ranges, then copies at ``peaks``."""
    observations, steps = problem.observations, problem.observations.curve.time_steps
    times = math.log(steps[len(steps) // 10] / 2), math.log(3 * observations.curve.span)
    points, scatter = point[None].repeat(count + len(peaks), axis=0), math.log(observations.scale)
    for (name, slot), fraction in zip(
        slots.items(), _generate_quasirandom_points(len(points), len(slots)).T, strict=True
    ):
        low, high = (
            times if is_time(name) else (scatter - 1.3, scatter + 0.4) if name == "sigma" else (-1.5, 0.7)
        )
        points[:, slot] = low + (high - low) * fraction
        if name.endswith("period"):
            points[count:, slot] = -np.log(peaks[:, ss.FREQUENCY].clip(1e-9))
            if (tau := slots.get(name.removesuffix("period") + "tau")) and not name.startswith("ma"):
                points[count:, tau] = peaks[:, ss.TAU]
            points[:, slot] = np.exp(-points[:, slot]) if slot == ss.FREQUENCY else points[:, slot]
    return points


def _optimize_best_of_families(search: Search, points: Floats, family: Floats, count_per_family: int) -> None:
    """Optimise the best starts of each ``family``; scores compare fairly only within one."""
    search.optimize(points[rank_within_groups(search.score(points), family) < count_per_family])


def _search_sum(search: Search, finder: PeakFinder | None) -> None:
    """Search each term globally with the earlier terms in place, then again with all the others."""
    problem, model = search.problem, search.problem.model
    peaks = np.zeros((0, len(model.blank)))
    if any(name.endswith("period") for name in problem.free):
        finder = finder or compute_periodogram(problem.observations, None, None)
        peaks = starts.build_peak_starts(
            problem, finder.grid, finder.find_peaks_by_width(search.scale_count(4))
        )
    point = starts.build_base_point(problem)
    if model.bands:
        point[1 - len(model.bands) :] = estimate_band_amplitudes(problem.observations)
    for slots in model.term_slots:
        point = _build_term_starts(problem, point, slots, 1, peaks[:0])[0]
        point[slots["sigma"]] -= 2
    term_order = sorted(model.term_slots, key=len) * min(len(model.term_slots), 2)
    for slots in term_order:
        oscillates, times = (
            any(name.endswith("period") for name in slots),
            [slot for name, slot in slots.items() if name.endswith("tau")],
        )
        count = 4 * len(slots) ** 2 if len(slots) < 3 else 8 * len(slots) ** 2
        points = _build_term_starts(problem, point, slots, count, peaks[: len(peaks) * oscillates])
        if ss.FREQUENCY in slots.values() and len(slots) > 3:
            halved = points[count:].copy()
            halved[:, ss.FREQUENCY] /= 2
            points = np.vstack([points, halved])
        if len(term_order) > 1:
            # The other terms may have absorbed this term's variance.
            weakened = points.copy()
            weakened[:, [other["sigma"] for other in model.term_slots if other is not slots]] -= 1.5
            points = np.vstack([points, weakened])
        family = np.floor(points[:, times[0]] / 2.5) if times else np.zeros(len(points))
        if oscillates:
            family += 100 * (np.arange(len(points)) >= count)
        _optimize_best_of_families(search, points, family, 1 + (len(slots) > 3))
        point = search.point
    for name, slot in problem.free.items():
        if name.endswith("period") and not name.startswith("ma") and len(peaks):
            # Aliases differ little in sigma and tau, so the maximum's values rank all frequencies fairly.
            aliases, frequency = (
                search.point[None].repeat(len(peaks), axis=0),
                peaks[:, ss.FREQUENCY].clip(1e-9),
            )
            aliases[:, slot] = frequency if slot == ss.FREQUENCY else -np.log(frequency)
            search.optimize(
                search.select_distinct(aliases, search.scale_count(3))
                if slot == ss.FREQUENCY
                else search.select_best(aliases, 3)
            )


def maximize_likelihood(
    problem: Problem,
    finder: PeakFinder | None,
    *,
    thorough: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Search:
    """Return the finished global search of ``problem``. ``finder`` is required if the period is free."""
    if problem.model.is_simple:
        search_paper_model(search := Search(problem, thorough, tolerance), finder)
    else:
        _search_sum(search := Search(problem, thorough, max(tolerance, 1e-4)), finder)
    return search
