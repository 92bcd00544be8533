"""The trend that the likelihood marginalises over: Zinn et al. (2017), appendix."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats, Ints
from starbeat.numerics.linear import build_trend_terms

ORDERS = {"constant": 0, "linear": 1, "quadratic": 2, "cubic": 3}
SEGMENT_MODES = ("offsets", "polynomials", "none")


@dataclass(frozen=True, eq=False)
class PolynomialTrend:
    """An offset for each segment, and powers of x = (time - centre) / half_span.

    The powers are shared unless ``separate``; then each segment has its own, and its own x.
    """

    order: int
    segments: int
    separate: bool
    centre: Floats | float
    half_span: Floats | float

    def evaluate_terms(self, time: Floats, segment: Ints) -> Floats:
        """Return the transpose of the paper's matrix L at ``time``."""
        if self.segments == 1:
            segment = np.zeros(len(time), np.int64)
        if self.separate:
            x = (time - np.take(self.centre, segment)) / np.take(self.half_span, segment)
        else:
            x = (time - self.centre) / self.half_span
        return build_trend_terms(x, segment, self.segments, self.order, self.separate)


def choose_default_trend(has_significant_period: bool) -> Literal["constant", "cubic"]:
    """Return the cubic of Zinn et al. (2017) for a periodic star, and otherwise a constant.

    A cubic would absorb the slow variability of an aperiodic source, and so bias its tau.
    """
    return "cubic" if has_significant_period else "constant"


def build_polynomial_trend(curve: LightCurve, name: str, segments: str) -> PolynomialTrend:
    if name not in ORDERS:
        raise InputError(f"trend must be one of {', '.join(ORDERS)}, or a matrix; not {name!r}")
    if segments not in SEGMENT_MODES:
        raise InputError(f"segments must be one of {', '.join(SEGMENT_MODES)}; not {segments!r}")
    count = 1 if segments == "none" else curve.n_segments
    if segments != "polynomials" or count == 1:
        half_span = curve.span / 2
        return PolynomialTrend(ORDERS[name], count, False, curve.time[0] + half_span, half_span or 1.0)
    first, last = np.array([curve.time[curve.segment == code][[0, -1]] for code in range(count)]).T
    return PolynomialTrend(
        ORDERS[name], count, True, (first + last) / 2, np.where(last > first, last - first, 2) / 2
    )


def validate_trend_matrix(matrix: Any, rows: int, keep: Ints | slice) -> Floats:
    """Check that ``matrix`` has ``rows`` finite rows, and return the transpose of its rows ``keep``."""
    matrix = np.asarray(matrix, dtype=float)
    if matrix.ndim not in (1, 2) or len(matrix) != rows:
        raise InputError(
            f"trend must be one of {', '.join(ORDERS)}, or a matrix with {rows} rows, one for each given; "
            f"its shape is {matrix.shape}"
        )
    terms = np.ascontiguousarray(matrix.reshape(rows, -1)[keep].T)
    if not np.isfinite(terms).all():
        raise InputError("the trend matrix holds values that are not finite")
    return terms
