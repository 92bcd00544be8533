"""Errors for the points of one band that lack them, where its other points have them. Times are sorted."""

import numpy as np

from starbeat.lightcurve.coercion import Floats, Integers

LOW_COUNT_THRESHOLD = 6.5
COUNTS_IN_WINDOW = 50
SIGMA_PER_MEDIAN_STEP = 1.048


def are_low_counts(value: Floats, error: Floats) -> bool:
    """Return whether `error` scales as the root of `value`, with counts low enough for empty bins."""
    is_detected = (value > 0) & (error > 0)
    if is_detected.sum() < 3 or (value < 0).sum() > is_detected.sum():
        return False
    counts = (value[is_detected] / error[is_detected]) ** 2
    are_integers = np.mean(np.abs(counts - np.rint(counts)) < 0.05) > 0.9 and counts.min() > 0.5
    follow_square_root = (
        np.log(error[is_detected] ** 2 / value[is_detected]).std() < np.log(error[is_detected] ** 2).std() / 2
    )
    return bool(counts.min() < LOW_COUNT_THRESHOLD and (are_integers or follow_square_root))


def compute_poisson_errors(value: Floats, error: Floats) -> Floats:
    """Return Poisson errors of the count expected from each bin's neighbours.

    The root of a bin's own count would give most weight to the bins that are low by chance.
    """
    is_detected, indices = (value > 0) & (error > 0), np.arange(len(value))
    value_per_count = np.interp(indices, indices[is_detected], error[is_detected] ** 2 / value[is_detected])
    rate = np.maximum(value, 0)
    half_width = int(np.ceil(COUNTS_IN_WINDOW / 2 / np.mean(rate / value_per_count)))
    first, last = np.maximum(indices - half_width, 0), np.minimum(indices + half_width + 1, len(value))
    cumulative = np.append(0, np.cumsum(rate))
    # Half a count more keeps the error above 0 in an empty stretch.
    return np.sqrt(
        value_per_count
        * (cumulative[last] - cumulative[first] - rate + value_per_count / 2)
        / (last - first - 1)
    )


def estimate_missing_error(value: Floats, error: Floats, segment: Integers) -> float:
    """Return one error for the points whose `error` is 0, at least the median of the others.

    It is the smaller of two estimates: their point-to-point scatter, which includes fast variability, and
    their variance in excess of the other points', which is noisy.
    """
    is_missing = error == 0
    median_error = float(np.median(error[~is_missing]))
    if is_missing.sum() < 5:
        return median_error
    group = 2 * segment + is_missing
    centred = value - (np.bincount(group, value) / np.maximum(np.bincount(group), 1))[group]
    excess_variance = np.mean(centred[is_missing] ** 2) - np.mean(centred[~is_missing] ** 2) + median_error**2
    scatter = SIGMA_PER_MEDIAN_STEP * np.median(np.abs(np.diff(value[is_missing])))
    return max(median_error, float(min(scatter, np.sqrt(max(excess_variance, 0)))))
