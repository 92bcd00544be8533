"""One robust zero point for each group of detections, such as a chip in a pawprint."""

from typing import Any, NamedTuple

import numpy as np

from starbeat.numerics.jit import Floats, Ints

_BIWEIGHT_THRESHOLD = 3.5
_ERROR_FLOOR = 0.005
_ITERATION_COUNT = 8
# A group's residual scale is shrunk toward the global one, with the weight of this many stars.
_PRIOR_STARS = 10


class ZeroPoints(NamedTuple):
    """By group, in magnitudes. ``colour_term`` is shared by all groups."""

    offset: Floats
    error: Floats
    n_stars: Ints
    colour_term: float


def _compute_quantiles(values: Floats, group: Ints, count: int, fraction: float) -> Floats:
    n = np.bincount(group, minlength=count)
    ordered = np.append(values[np.lexsort((values, group))], np.nan)
    return np.where(n > 0, ordered[n.cumsum() - n + (fraction * n).astype(int)], np.nan)


def fit_zero_points(
    difference: Floats, error: Floats, group: Ints, count: int, colour: Floats | None = None
) -> ZeroPoints:
    """Fit ``difference = offset[group] + colour_term * colour``, with Tukey's biweight.

    ``difference`` is the pipeline's magnitude less the reference's. An unnoticed blend can only make it too
    large, so the fit starts below the median and takes its scale from the residuals below zero.
    """

    def sum_by_group(values: Any) -> Any:
        return np.bincount(group, values, count)

    error, term = np.hypot(error, _ERROR_FLOOR), 0.0
    offset = _compute_quantiles(difference, group, count, 0.4)
    residual = difference - offset[group]
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(_ITERATION_COUNT):
            is_negative = residual < 0
            pulls = -(residual / error)[is_negative]
            global_median, n = np.median(pulls) if len(pulls) else 0.0, sum_by_group(1.0 * is_negative)
            group_median = np.nan_to_num(_compute_quantiles(pulls, group[is_negative], count, 0.5))
            scale = (1.4826 * (n * group_median + _PRIOR_STARS * global_median) / (n + _PRIOR_STARS)).clip(
                0.1
            )
            u = np.minimum((residual / (_BIWEIGHT_THRESHOLD * scale[group] * error)) ** 2, 1)
            weight = (1 - u) ** 2 / error**2
            if colour is not None:
                centred = colour - np.nan_to_num(sum_by_group(weight * colour) / sum_by_group(weight))[group]
                term = float(np.nan_to_num((weight * centred) @ difference / (weight @ centred**2)))
            corrected = difference if colour is None else difference - term * colour
            offset = np.where(
                sum_by_group(weight) > 0, sum_by_group(weight * corrected) / sum_by_group(weight), offset
            )
            residual = corrected - offset[group]
        inlier_counts = sum_by_group(1.0 * (u < 1))
        # The sandwich estimate, but never less than the weights alone imply.
        sandwich = np.sqrt(sum_by_group((weight * residual) ** 2)) / sum_by_group(
            (1 - u) * (1 - 5 * u) / error**2
        ).clip(sum_by_group(weight) / 2)
        standard_error = np.maximum(sandwich, scale / np.sqrt(sum_by_group(weight)))
    return ZeroPoints(offset, standard_error, inlier_counts.astype(np.int64), term)
