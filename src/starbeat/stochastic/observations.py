"""A light curve in the layout that the kernels read, shared by all the models fitted to it."""

import heapq
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.numerics import statespace as ss
from starbeat.numerics.interleaved import attach_interleaved_pass
from starbeat.numerics.jit import Floats, Ints
from starbeat.numerics.kalman import System, attach_pass, build_table
from starbeat.numerics.linear import orthonormalise
from starbeat.stochastic.models import Covariance
from starbeat.stochastic.trend import PolynomialTrend, build_polynomial_trend, validate_trend_matrix

_RIDGE_FRACTIONS = np.linspace(0, 1, 8)
_MAX_STEP_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Observations:
    """A curve and its trend matrix L, whose columns are orthonormal so that |L' L| is 1.

    Attributes
    ----------
    trend
        None for a user's own matrix.
    basis
        A row for each dense column of L. These follow the ``offset_count`` columns of segment offsets, which
        are mostly zeros and are never stored.
    basis_mixing
        Maps the trend's terms, other than those offsets, to ``basis``.
    band
        Each point's band index, if the model has several bands.
    """

    curve: LightCurve
    trend: PolynomialTrend | None
    basis_mixing: Floats
    basis: Floats
    offset_count: int
    variance: Floats
    band: Ints | None = None

    @property
    def n_terms(self) -> int:
        return self.offset_count + len(self.basis)

    @property
    def dof(self) -> int:
        return len(self.curve) - self.n_terms

    @cached_property
    def _offset_values(self) -> Floats:
        return 1 / np.sqrt(np.bincount(self.curve.segment))

    @cached_property
    def mixing(self) -> Floats:
        """The matrix that maps all the trend's terms to the columns of L."""
        if not self.offset_count:
            return self.basis_mixing
        assert self.trend
        segment_means = _compute_powers(self.curve, self.trend)[1]
        padding = np.zeros((self.offset_count, len(segment_means)))
        return np.block(
            [[np.diag(self._offset_values), padding], [-self.basis_mixing @ segment_means, self.basis_mixing]]
        )

    @cached_property
    def _least_squares_fit(self) -> tuple[Floats, Floats]:
        value, offsets = self.curve.value, np.zeros(0)
        if self.offset_count:
            offsets = np.bincount(self.curve.segment, value) * self._offset_values
            value = value - (offsets * self._offset_values)[self.curve.segment]
        coefficients = self.basis @ value
        return value - coefficients @ self.basis, np.concatenate([offsets, coefficients])

    @property
    def residual(self) -> Floats:
        """The values minus the unweighted least-squares trend, which preserves the filter's precision."""
        return self._least_squares_fit[0]

    @property
    def subtracted_coefficients(self) -> Floats:
        """The coefficient of each column of L in the trend that `residual` lacks."""
        return self._least_squares_fit[1]

    @cached_property
    def scatter(self) -> float:
        return math.sqrt(self.residual @ self.residual / max(self.dof, 1))

    @cached_property
    def scale(self) -> float:
        """`scatter`, with a floor for a curve that the trend fits to rounding error."""
        return float(max(self.scatter, 1e-3 * math.sqrt(self.variance[0]), 1e-14 * abs(self.curve.value[0])))

    @cached_property
    def excess_variance(self) -> float:
        """An estimate of the variance that the errors do not explain; at least 0."""
        weight = (self.variance + 0.5 * self.scale**2) ** -2.0
        squares = self.residual**2 * (len(weight) / max(self.dof, 1))
        return max(float(weight @ (squares - self.variance) / weight.sum()), 0.0)

    @cached_property
    def mean_variance(self) -> float:
        return float(self.variance.sum()) / len(self.variance)

    @cached_property
    def mean_squared_difference(self) -> float:
        """Between consecutive values of `residual`."""
        differences = self.residual[1:] - self.residual[:-1]
        return max(float(differences @ differences) / len(differences), 1e-300)

    @cached_property
    def min_tau(self) -> float:
        """The default lower bound of a timescale, in days."""
        return min(0.01, self.curve.span / len(self.curve) / 10)

    @cached_property
    def walk_ridge(self) -> tuple[Floats, Floats]:
        """ln tau and ln sigma of eight random walks that each match `mean_squared_difference`."""
        table, span = self.likelihood_table, self.curve.span
        shortest = 2 * min(max(self.min_tau, 1e-4), span / 100)
        log_tau = math.log(shortest) + math.log(2 * span / shortest) * _RIDGE_FRACTIONS
        excess = max(
            self.mean_squared_difference - 2 * self.mean_variance, 0.03 * self.mean_squared_difference
        )
        steps = table[1 :: 1 + len(table) // _MAX_STEP_SAMPLE, ss.TIME_STEP] + 1e-12 * span
        expected = (1 / (steps + 0.7 * np.exp(log_tau)[:, None])) @ steps * (2 / len(steps))
        return log_tau, 0.5 * np.log(excess / expected)

    @cached_property
    def cadence(self) -> float:
        """The median time between points, in days."""
        steps = self.curve.time_steps
        return float(steps[len(steps) // 2])

    def _build_table(self, offset_columns: Floats) -> Floats:
        basis = np.concatenate([offset_columns, self.basis])
        table = build_table(self.curve.time, self.variance, basis, self.residual)
        if self.band is not None:
            table[:, ss.BAND] = self.band
        return table

    def _build_offset_columns(self, column_of_segment: Ints) -> Floats:
        segment = self.curve.segment
        columns = np.zeros((column_of_segment.max() + 1, len(segment)))
        columns[column_of_segment[segment], np.arange(len(segment))] = self._offset_values[segment]
        return columns

    @cached_property
    def table(self) -> Floats:
        """The table with every column of L."""
        if not self.offset_count:
            return self._build_table(self.basis[:0])
        return self._build_table(self._build_offset_columns(np.arange(self.offset_count)))

    @cached_property
    def _likelihood_layout(self) -> tuple[Floats, str]:
        """The cheapest table for the likelihood, and its layout: dense, sequential or interleaved."""
        if self.offset_count < 3:
            return self.table, "dense"
        segment, count = self.curve.segment, self.offset_count
        column_of_segment, ended = _assign_columns(segment, count)
        # Vector operations for each point.
        if (column_of_segment.max() + 4) ** 2 > 12 * count + 150 + count**3 / (3 * len(segment)):
            return self._build_table(np.array([segment, self._offset_values[segment]])), "interleaved"
        table = self._build_table(self._build_offset_columns(column_of_segment))
        table[:, ss.ENDED_COLUMN] = ended
        return table, "sequential" if ended.any() else "dense"

    @property
    def likelihood_table(self) -> Floats:
        return self._likelihood_layout[0]

    def build_system(self, model: Covariance) -> System:
        table, layout = self._likelihood_layout
        if layout == "interleaved":
            return attach_interleaved_pass(model.build_layout(table), self.offset_count)
        return attach_pass(model.build_layout(table), reuses_columns=layout == "sequential")

    def with_values(self, value: Floats) -> Observations:
        return replace(self, curve=self.curve.with_values(value=value))


def _assign_columns(segment: Ints, segment_count: int) -> tuple[Ints, Floats]:
    """Give each segment a table column, reusing those of segments that have ended.

    Return each segment's column, and the values of the table's ``ENDED_COLUMN`` column.
    """
    first, last, rows = np.empty(segment_count, int), np.empty(segment_count, int), np.arange(len(segment))
    first[segment[::-1]], last[segment] = rows[::-1], rows
    columns, ended = np.zeros(segment_count, np.int64), np.zeros(len(segment))
    in_use: list[tuple[int, int]] = []
    for code in first.argsort().tolist():
        if in_use and in_use[0][0] < first[code]:
            columns[code] = heapq.heappop(in_use)[1]
            ended[first[code]] = columns[code] + 1
        else:
            columns[code] = len(in_use)
        heapq.heappush(in_use, (last[code], columns[code]))
    return columns, ended


def rescale_variance(error: Floats, error_scale: float, error_floor: float) -> Floats:
    """Return ``(error_scale * error)^2 + error_floor^2``."""
    if isinstance(error_scale, str) or not (0 < error_scale < math.inf and 0 <= error_floor < math.inf):
        raise InputError(
            "error_scale must be a positive number and error_floor must not be negative; "
            f"got error_scale={error_scale!r}, error_floor={error_floor!r}"
        )
    return error * error * error_scale**2 + error_floor**2


def _compute_powers(curve: LightCurve, trend: PolynomialTrend) -> tuple[Floats, Floats]:
    """Return the powers of time that all segments share, and their mean in each segment."""
    powers, counts = (
        replace(trend, segments=1).evaluate_terms(curve.time, curve.segment)[1:],
        np.bincount(curve.segment),
    )
    means = np.array([np.bincount(curve.segment, power) / counts for power in powers])
    return powers, means.reshape(len(powers), len(counts))


def build_observations(
    curve: LightCurve,
    *,
    trend: Any,
    segments: str = "offsets",
    error_scale: float = 1.0,
    error_floor: float = 0.0,
    bands: tuple[str, ...] = (),
) -> Observations:
    """Lay out a curve of one band, or of ``bands`` with an offset for each."""
    if not len(curve):
        raise UnusableCurve("no_data", "the curve has no usable points")
    band = None
    if len(bands) > 1:
        band = np.array([bands.index(name) for name in curve.band_names])[curve.band]
        curve = curve._replace(segment=np.zeros_like(curve.segment)) if segments == "none" else curve
        curve = curve._replace(segment=curve.join_bands().segment)
        segments = segments.replace("none", "offsets")
    variance = rescale_variance(curve.error, error_scale, error_floor)
    if not isinstance(trend, str):
        basis, mixing = orthonormalise(validate_trend_matrix(trend, curve.n_rows, curve.row))
        return Observations(curve, None, mixing, basis, 0, variance, band)
    polynomial = build_polynomial_trend(curve, trend, segments)
    if polynomial.segments > 1 and not polynomial.separate:
        powers, segment_means = _compute_powers(curve, polynomial)
        basis, mixing = orthonormalise(np.ascontiguousarray(powers - segment_means[:, curve.segment]))
        return Observations(curve, polynomial, mixing, basis, polynomial.segments, variance, band)
    basis, mixing = orthonormalise(polynomial.evaluate_terms(curve.time, curve.segment))
    return Observations(curve, polynomial, mixing, basis, 0, variance, band)
