"""Ranges of Julian dates, and the detection of mistyped times and of rounding by storage."""

import numpy as np

from starbeat.lightcurve.coercion import Floats, Mask

MJD_ORIGIN = 2400000.5
MJD_RANGE = (15_000.0, 100_000.0)
EARLIEST_JD = 2_300_000.0
MIN_OUTLIER_GAP = 1000.0
CENTURY = 36_525.0


def is_mjd_like(days: Floats) -> Mask:
    """Return which of `days` lie in the range of modified Julian dates."""
    return (days > MJD_RANGE[0]) & (days < MJD_RANGE[1])


def find_time_outliers(sorted_days: Floats) -> Mask:
    """Return which times of one object are mistyped: a few points that a huge gap separates from the rest.

    At each end, two points may lie beyond a gap of 1,000 days plus ten times the span of the rest, or a
    twentieth of the points beyond a gap of a century plus three times that span.
    """
    size = len(sorted_days)
    is_outlier, gaps = np.zeros(size, bool), sorted_days[1:] - sorted_days[:-1]
    if size < 5 or gaps.max() <= MIN_OUTLIER_GAP:
        return is_outlier
    rules = ((min(2, size // 20), MIN_OUTLIER_GAP, 10), (max(1, size // 20), CENTURY, 3))
    for max_count, min_gap, span_factor in rules:
        inner_span = sorted_days[-1 - max_count] - sorted_days[max_count]
        for boundary in np.flatnonzero(gaps > min_gap + span_factor * inner_span) + 1:
            is_outlier[:boundary] |= boundary <= max_count
            is_outlier[boundary:] |= size - boundary <= max_count
    return is_outlier


def compute_rounding_step(days: Floats, precision: float | Floats) -> Floats:
    """Return the spacing of floating-point numbers near `days`, at the relative `precision`."""
    return precision * 2.0 ** (np.frexp(days)[1] - 1)


def is_on_quarter_day(days: Floats) -> Mask:
    """Return which full Julian dates may have been rounded to float32, and perhaps printed as .2 or .8."""
    hundredths = (days - np.floor(days)) * 100
    nearest = np.rint(hundredths)
    is_quarter = (np.abs(hundredths - nearest) < 1e-6) & np.isin(nearest, (0, 20, 25, 50, 75, 80))
    return (days > EARLIEST_JD) & is_quarter
