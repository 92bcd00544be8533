"""The first pass of ``--variables-only``: a score from variability indices and a coarse periodogram.

A network of one hidden layer combines the statistics. `starbeat.training.variability` fits it, and sets its
threshold by the completeness that it must reach.
"""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from starbeat.errors import UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats, jit_with_gil, step
from starbeat.spectra.groups import assign_offset_groups, list_group_indices
from starbeat.spectra.peaks import find_highest_peaks
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.sampling import build_frequency_grid, get_rounding_limit, require_measurable

MODEL_PATH = Path(__file__).with_name("variability.npz")
MIN_POINT_COUNT = 20
"""Fewer points cannot show that an object is constant."""
_SAMPLES_PER_PEAK = 2
_CLIP_SIGMA = 3.5
_MAD_TO_SIGMA = 1.4826
_VISIT_DAYS = 0.03
_MAX_POWER = 0.95


def _compute_median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def subtract_medians(curve: LightCurve) -> Floats:
    """Return the values less the median of each band and segment."""
    residual = curve.value.copy()
    for points in list_group_indices(assign_offset_groups(curve)):
        residual[points] -= _compute_median(residual[points])
    return residual


@step
def _correlate_visits(time: Floats, pull: Floats) -> tuple[float, float, float, float]:
    """Return the correlation of neighbours in a visit, their pairs, the correlation of visits, and visits.

    A visit is the points within `_VISIT_DAYS` of its first, which tend to share a systematic error.
    """
    pair_sum = pair_count = serial_sum = visit_squares = visit_count = previous = 0.0
    start = 0
    while start < len(time):
        stop, total = start + 1, pull[start]
        while stop < len(time) and time[stop] - time[start] < _VISIT_DAYS:
            pair_sum, pair_count, total = (
                pair_sum + pull[stop] * pull[stop - 1],
                pair_count + 1,
                total + pull[stop],
            )
            stop += 1
        total /= math.sqrt(stop - start)
        serial_sum, visit_squares = serial_sum + total * previous, visit_squares + total**2
        start, previous, visit_count = stop, total, visit_count + 1
    return pair_sum / max(pair_count, 1.0), pair_count, serial_sum / (visit_squares + 1e-300), visit_count


@step
def _find_excursions(pull: Floats) -> tuple[float, float]:
    """Return the faintest and the brightest mean of 2, 4, 8... consecutive points, in standard errors."""
    faintest = brightest = 0.0
    width = 2
    while 2 * width < len(pull):
        total, factor = 0.0, 1 / math.sqrt(width)
        for n in range(len(pull)):
            total += pull[n] - (pull[n - width] if n >= width else 0.0)
            faintest, brightest = max(faintest, total * factor), max(brightest, -total * factor)
        width *= 2
    return faintest, brightest


@jit_with_gil
def _compute_indices(time: Floats, pull: Floats) -> tuple[float, float, float, float, float, float]:
    """Return `_correlate_visits` and `_find_excursions` of ``pull``, which is standardised."""
    pair_correlation, pair_count, serial_correlation, visit_count = _correlate_visits(time, pull)
    faintest, brightest = _find_excursions(pull)
    return pair_correlation, pair_count, serial_correlation, visit_count, faintest, brightest


def compute_statistics(curve: LightCurve, min_period: float | None = None) -> Floats:
    """Return the network's inputs, from all bands. A lone outlier changes none of them by much."""
    pull, point_count = subtract_medians(curve) * (1.0 if curve.kind == "mag" else -1.0), len(curve)
    has_errors = bool(curve.error.all())
    error = curve.error if has_errors else np.ones(point_count)
    pull /= error
    deviation = np.abs(pull)
    scatter = max(_MAD_TO_SIGMA * _compute_median(deviation), 0.3 * float(deviation.mean()), 1e-30)
    faint_tail, bright_tail = np.sort(pull)[[-3, 2]] / scatter
    pull = pull.clip(-_CLIP_SIGMA * scatter, _CLIP_SIGMA * scatter)
    pull -= pull.mean()
    clipped_scatter = math.sqrt(pull @ pull / point_count) or scatter
    pull /= clipped_scatter
    pair_correlation, pair_count, serial_correlation, visit_count, *excursions = _compute_indices(
        curve.time, pull
    )

    grid = build_frequency_grid(curve, min_period or get_rounding_limit(curve), None, _SAMPLES_PER_PEAK)
    weight = error**-2
    positions, heights = find_highest_peaks(
        compute_classical_power(curve.time, weight, pull * error, grid), 1
    )
    power, cycles = min(heights.sum(), _MAX_POWER), positions.sum() / _SAMPLES_PER_PEAK
    log_likelihood_ratio = -(weight.sum() ** 2 / (weight @ weight) - 3) / 2 * math.log1p(-power)
    residual_correlation = max(pair_correlation - power, 0) / (1 - power)
    visit_inflation = 1 + (point_count / visit_count - 1) * residual_correlation
    log_trials = math.log(grid.size / _SAMPLES_PER_PEAK)
    statistics = (
        has_errors and math.log(clipped_scatter), has_errors, clipped_scatter / scatter,
        math.log(point_count), math.log(point_count / visit_count),
        pair_correlation, pair_correlation * math.sqrt(pair_count),
        serial_correlation * math.sqrt(visit_count),
        *excursions, faint_tail, -bright_tail, power, math.log1p(cycles),
        (log_likelihood_ratio - log_trials) / 4, (log_likelihood_ratio / visit_inflation - log_trials) / 4,
    )  # fmt: skip
    return np.arcsinh(np.array(statistics, float))


def compute_scores(model: Mapping[str, Floats], statistics: Floats) -> Floats:
    """Return the log odds of variability for one row of ``statistics``, or for each of several."""
    inputs = (statistics - model["mean"]) / model["scale"]
    return np.tanh(inputs @ model["hidden_weights"] + model["hidden_biases"]) @ model["output_weights"]


@cache
def load_screening_model() -> dict[str, Floats]:
    with np.load(MODEL_PATH) as arrays:
        return dict(arrays)


def is_constant(curve: LightCurve, min_period: float | None = None) -> bool:
    """Whether the first pass finds no variability in ``curve``. False if it cannot be tested."""
    if len(curve) < MIN_POINT_COUNT:
        return False
    try:
        require_measurable(curve)
        statistics = compute_statistics(curve, min_period)
    except UnusableCurve:
        return False
    model = load_screening_model()
    return bool(compute_scores(model, statistics) < model["threshold"])
