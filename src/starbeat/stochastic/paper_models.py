"""The global maximum of the likelihood of each model of Zinn et al. (2017)."""

import math

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.numerics.kalman import evaluate_likelihood
from starbeat.stochastic import starts
from starbeat.stochastic.problem import Problem
from starbeat.stochastic.search import Search, rank_within_groups
from starbeat.stochastic.sine_over_noise import search_sine_over_noise
from starbeat.stochastic.spectral_peaks import PeakFinder, compute_weighted_periodogram

_SLOW_CYCLES = np.geomspace(0.3, 12, 16)
_SLOW_COHERENCES = np.tile([0.2, 3.0], 8)
# A trend absorbs most of an oscillation with about one cycle, so those are also tried 30 times as strong.
_STRICT_SLOW_CYCLES = np.concatenate([_SLOW_CYCLES, np.geomspace(0.2, 1.5, 8)])
_STRICT_SLOW_BOOSTS = np.repeat([1.0, 30.0], [16, 8])
_ALIAS_CYCLES = np.linspace(-3.75, 3.75, len(_SLOW_CYCLES))
_MAX_ALIAS_DEFICIT = 15.0
_MIN_DOMINANT_SCORE = 60.0
"""Explained fraction times effective point count. Chance peaks of a periodogram reach about 25."""
_FEW_DOF = 12
_PEAKS_PER_WIDTH = 6


def _score_and_rescale(search: Search, points: Floats, sigma_slot: int) -> Floats:
    """Return ln L at each row of ``points``, then move each sigma towards a reduced chi-square of 1."""
    lnl, chi_square = evaluate_likelihood(search.problem.system, search.problem.clip(points))
    points[:, sigma_slot] += 0.5 * np.log(np.fmax(chi_square / search.problem.observations.dof, 1e-3))
    return lnl


def select_walk_starts(search: Search, extra: Floats | None = None, max_count: int = 16) -> Floats:
    """Return the DRW starts that score near the best or above their neighbours along tau.

    ``extra`` is one more candidate.
    """
    problem = search.problem
    points = starts.build_walk_starts(problem, ss.DRW_SIGMA, ss.DRW_TAU)
    points = starts.add_noisy_variants(problem, points, ss.DRW_SIGMA)
    if extra is not None:
        points[-1] = extra
    lnl = _score_and_rescale(search, points, ss.DRW_SIGMA).tolist()
    threshold, padded = max(lnl) - 1 - 0.01 * len(problem.observations.curve), [-math.inf, *lnl, -math.inf]
    neighbours = [max(pair) for pair in zip(padded, padded[2:], strict=False)]
    chosen = [index for index in range(len(lnl)) if lnl[index] >= min(neighbours[index], threshold)]
    # Far below the cadence ln L is flat, so a start there cannot climb to a maximum near the cadence.
    log_tau = problem.observations.walk_ridge[0]
    at_cadence = int(log_tau.searchsorted(math.log(problem.observations.cadence))) - 1
    if lnl.index(max(lnl)) < at_cadence and at_cadence not in chosen:
        chosen.append(at_cadence)
    return points[sorted(chosen, key=lambda index: (lnl[index] < neighbours[index], -lnl[index]))[:max_count]]


def _build_starts_at_peaks(problem: Problem, finder: PeakFinder, peaks: Floats) -> Floats:
    return _add_subharmonics(problem, starts.build_peak_starts(problem, finder.grid, peaks))


def _add_subharmonics(problem: Problem, points: Floats) -> Floats:
    """Append starts at 1/2 and 1/3 of each frequency, since a peak may be a model's higher harmonic."""
    if problem.model.oscillators == 1:
        return points
    divisors = np.arange(1, min(problem.model.oscillators, 3) + 1)
    points = np.repeat(points, len(divisors), axis=0)
    points[:, ss.FREQUENCY] /= np.resize(divisors, len(points))
    return points


def _is_dominant(search: Search) -> bool:
    """Return whether the best sine explains far more than a chance peak could, under any weights."""
    observations = search.problem.observations
    weight = 1 / observations.variance
    squares = weight * observations.residual**2
    effective_count = min(weight.sum() ** 2 / (weight @ weight), 3 * squares.sum() ** 2 / (squares @ squares))
    chi_square = search.chi_square * math.exp(2 * search.point[ss.ERROR_SCALE])
    return bool((1 - chi_square / squares.sum()) * effective_count > _MIN_DOMINANT_SCORE)


def _search_strict_period(search: Search, finder: PeakFinder) -> None:
    problem, observations = search.problem, search.problem.observations

    def select_peak_starts(finder: PeakFinder) -> Floats:
        if finder.is_error_weighted:
            # With few degrees of freedom, the trend changes the ranking of hundreds of peaks.
            peaks = finder.find_sharp_peaks(search.scale_count(48 if observations.dof < _FEW_DOF else 16))
        else:
            peaks = finder.find_peaks_by_width(search.scale_count(_PEAKS_PER_WIDTH))
            peaks = peaks[:, peaks[2] == 1]
        return search.select_best(_build_starts_at_peaks(problem, finder, peaks), search.scale_count(3))

    search.optimize(select_peak_starts(finder))
    # The trend hides slow oscillations from a periodogram.
    slow = starts.build_slow_starts(problem, _STRICT_SLOW_CYCLES, 1.0, _STRICT_SLOW_BOOSTS)
    search.optimize(search.select_best(slow, 2))
    if search.effort > 2:
        # It also hides their daily aliases, which can be the maximum of a short curve.
        aliases = starts.build_slow_starts(problem, _SLOW_CYCLES, 1.0)
        aliases[:, ss.FREQUENCY] = 1 + _ALIAS_CYCLES / observations.curve.span
        search.optimize(search.select_best(aliases, 2))
    # Without decay or extra noise, the periodogram weighted by the errors is nearly the likelihood.
    if not finder.is_error_weighted and observations.variance.all() and not _is_dominant(search):
        search.optimize(select_peak_starts(compute_weighted_periodogram(observations, finder.grid)))


def search_damped_oscillation(search: Search, finder: PeakFinder, is_exhaustive: bool = True) -> None:
    """Unless ``is_exhaustive``, a short curve gets no more local searches than a long one."""
    problem, observations = search.problem, search.problem.observations
    peaks = _build_starts_at_peaks(
        problem, finder, finder.find_peaks_by_width(search.scale_count(_PEAKS_PER_WIDTH))
    )
    if observations.dof < _FEW_DOF and is_exhaustive:
        sharp = _build_starts_at_peaks(problem, finder, finder.find_sharp_peaks(search.scale_count(32)))
        sharp[:, ss.TAU] += 3
        peaks = np.concatenate([peaks, sharp])
    if not problem.is_free(ss.JITTER):
        # The oscillation must then also explain whatever variance the errors do not.
        peaks[:, ss.SIGMA] = np.maximum(
            peaks[:, ss.SIGMA], 0.5 * math.log(observations.excess_variance + 1e-300)
        )
    slow = starts.build_slow_starts(problem, _SLOW_CYCLES, _SLOW_COHERENCES)
    walks = starts.add_noisy_variants(problem, starts.build_walk_starts(problem, ss.SIGMA, ss.TAU), ss.SIGMA)
    points = np.concatenate([peaks, slow, walks])
    # Scores compare fairly only within a family: the peaks of one width, or one kind of slow start.
    family = np.concatenate([peaks[:, ss.TAU], 1000 + _SLOW_COHERENCES, np.full(len(walks), 2000.0)])
    lnl = _score_and_rescale(search, points, ss.SIGMA)
    chosen = np.flatnonzero(rank_within_groups(lnl, family) < (search.scale_count(1) if is_exhaustive else 1))
    multiple = search.effort**0.7 if is_exhaustive else 1
    search.optimize(points[chosen[(-lnl[chosen]).argsort(kind="stable")[: round(4 * multiple)]]])
    # Aliases differ little in sigma and tau, so the maximum's values rank all frequencies fairly.
    nearest = np.abs(peaks[:, ss.TAU] - search.point[ss.TAU]).argsort(kind="stable")[: search.scale_count(24)]
    aliases = starts.copy_at_frequencies(search.point, peaks[nearest, ss.FREQUENCY])
    search.optimize(search.select_distinct(aliases, round(3 * multiple), _MAX_ALIAS_DEFICIT))


def _search_known_period(search: Search) -> None:
    problem = search.problem
    points = starts.add_noisy_variants(problem, starts.build_walk_starts(problem, ss.SIGMA, ss.TAU), ss.SIGMA)
    steady = points.copy()
    steady[:, ss.SIGMA] = math.log(problem.observations.scatter + 1e-300)
    steady[:, ss.TAU] += 2
    search.optimize(np.concatenate([search.select_best(points, 3), search.select_best(steady, 3)]))


def search_paper_model(search: Search, finder: PeakFinder | None) -> None:
    """Run ``search`` to its global maximum. ``finder`` is required if the period is free."""
    problem, model = search.problem, search.problem.model
    if not model.oscillators:
        search.optimize(select_walk_starts(search) if model.walks else starts.build_white_starts(problem))
        return
    if model.walks:
        walk = Search(problem.with_fixed([ss.SIGMA, ss.FREQUENCY], [-math.inf, 0]))
        walk.optimize(select_walk_starts(walk))
        search_sine_over_noise(search, finder, walk.point)
        return
    # A harmonic model is searched with a fixed shape first.
    first_search = search
    if model.oscillators > 1:
        ratios = slice(ss.SIGMA + 1, None)
        shaped = problem.with_fixed(ratios, problem.clip(starts.build_base_point(problem))[ratios])
        first_search = Search(shaped, search.thorough, search.tolerance)
    if finder is None:
        _search_known_period(first_search)
    elif problem.lower[ss.TAU] == math.inf:
        _search_strict_period(first_search, finder)
    else:
        search_damped_oscillation(first_search, finder)
    if first_search is not search:
        search.optimize(first_search.select_best(first_search.collect_results().point, 6))
