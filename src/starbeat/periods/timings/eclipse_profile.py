"""The symmetric mean profile of a star's eclipses."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from starbeat.numerics.jit import Floats
from starbeat.periods.timings.eclipse_windows import EclipseWindows

_TABLE_SIZE = 1024
_PRIOR_WIDTHS = np.array([1.0, 0.5, 1.5, 1.5, 1.5])
"""Standard deviations of the parameters of `_evaluate_trapezoid`."""
_MAX_CORRECTION_BINS = 32
_MIN_POINTS_PER_BIN = 12


def _evaluate_trapezoid(parameters: Floats, distance: Floats) -> Floats:
    """Return a smoothed trapezoid with a parabolic floor, ``distance`` days from its middle.

    ``parameters`` are the logs of the depth and of the half-width at half depth, then the logits of the
    ingress duration over the full width, of the floor's curvature, and of the smoothing length over the
    ingress. The smoothing is a moving average, as in a long exposure.
    """
    log_depth, log_half_width, logit_ingress, logit_curvature, logit_smoothing = parameters.clip(-20, 20)
    scaled, smoothing = distance * math.exp(-log_half_width), scipy.special.expit(logit_smoothing)
    # Unbounded, a convex floor on a triangle imitates a box and traps the fit.
    curvature = 0.5 * scipy.special.expit(logit_curvature) - 0.05
    position = (1 - scaled) / (2 * scipy.special.expit(logit_ingress))
    from_corner = ((1 + smoothing) / 2 - np.abs(position)).clip(0)
    rise = np.where(from_corner < smoothing, from_corner**2 / (2 * smoothing), from_corner - smoothing / 2)
    return math.exp(log_depth) * np.where(position < 0, rise, 1 - rise) * (1 - curvature * scaled**2)


@dataclass(frozen=True, eq=False)
class EclipseProfile:
    """Faintness against the time from mid-eclipse: a trapezoid, plus binned corrections where needed."""

    parameters: Floats
    prior_mean: Floats
    correction: tuple[Floats, Floats] | None = None
    """Distances from mid-eclipse in days, and the mean residual at each."""

    @classmethod
    def from_estimates(cls, depth: float, duration: float) -> Self:
        parameters = np.array([math.log(depth), math.log(0.375 * duration), -1.3, -1.0, -0.5])
        return cls(parameters, parameters)

    @property
    def half_width(self) -> float:
        """At half depth, in days."""
        return math.exp(self.parameters[1])

    @property
    def ingress_duration(self) -> float:
        return (
            2
            * self.half_width
            * float(scipy.special.expit(self.parameters[2]) * (1 + scipy.special.expit(self.parameters[4])))
        )

    @cached_property
    def distances(self) -> Floats:
        return np.linspace(0, 1.2 * (self.half_width + self.ingress_duration / 2), _TABLE_SIZE)

    @cached_property
    def table(self) -> Floats:
        """The profile at `distances`. It is zero beyond them."""
        table = _evaluate_trapezoid(self.parameters, self.distances)
        return table + np.interp(self.distances, *self.correction) if self.correction else table

    def __call__(self, offset: Floats) -> Floats:
        return np.interp(np.abs(offset), self.distances, self.table)

    def with_shape(self, half_width: float, ingress_duration: float) -> EclipseProfile:
        """Return the trapezoid with these lengths, in days, and with no correction."""
        parameters = self.parameters.copy()
        fraction = ingress_duration / (2 * half_width * (1 + scipy.special.expit(parameters[4])))
        parameters[1:3] = math.log(half_width), scipy.special.logit(min(fraction, 0.99))
        return EclipseProfile(parameters, self.prior_mean)

    @property
    def log_prior(self) -> float:
        return float(-np.sum(((self.parameters - self.prior_mean) / _PRIOR_WIDTHS) ** 2) / 2)

    def compute_slope(self, offset: Floats, min_step: float = 0.0) -> Floats:
        """Return the derivative by ``offset``, as a central difference over at least ``min_step`` days."""
        step = max(self.ingress_duration / 4, min_step) / 2
        return (self(offset + step) - self(offset - step)) / (2 * step)

    def refit(self, windows: EclipseWindows, timing_variance: float) -> EclipseProfile:
        """Return the best profile for ``windows``, fitted together with a linear ephemeris.

        Shifts about that ephemeris, of variance ``timing_variance``, are marginalised to first order.
        """
        slope = windows.whiten(self.compute_slope(windows.offset))
        information = windows.sum_intervals(slope**2) + 1e-300
        absorption = (1 - (1 + timing_variance * information) ** -0.5) / information
        initial = np.append(self.parameters, [0, 0])

        def compute_scores(steps: Floats) -> Floats:
            parameters, ephemeris = np.split(initial + steps - 1, [-2])
            distance = np.abs(windows.offset - self.half_width * ephemeris @ windows.ephemeris_terms)
            residual = windows.whiten(windows.values - _evaluate_trapezoid(parameters, distance))
            residual -= slope * windows.expand_intervals(absorption * windows.sum_intervals(slope * residual))
            return np.concatenate([residual, (parameters - self.prior_mean) / _PRIOR_WIDTHS, ephemeris])

        # MINPACK's finite differences are relative, so every variable starts at one.
        steps = scipy.optimize.leastsq(
            compute_scores, np.ones(len(initial)), full_output=True, ftol=0.02 / len(windows.offset),
            epsfcn=1e-6, factor=0.3, diag=np.ones(len(initial)), maxfev=250,
        )[0]  # fmt: skip
        parameters, ephemeris = np.split(initial + steps - 1, [-2])
        offset = windows.offset - self.half_width * ephemeris @ windows.ephemeris_terms
        correction = EclipseProfile(parameters, self.prior_mean)._fit_correction(windows, offset)
        return EclipseProfile(parameters, self.prior_mean, correction)

    def propagate_uncertainty(
        self, windows: EclipseWindows, shift: Floats, error: Floats, timing_variance: float
    ) -> Floats:
        """Return the error that the profile's uncertainty adds to each interval's ``shift``, in days.

        It dominates where only the ingress or only the egress is sampled. ``timing_variance`` is that of
        the true times about a linear ephemeris.
        """
        offset = windows.offset - windows.expand_intervals(shift)
        slope, distance = windows.whiten(self.compute_slope(offset)), np.abs(offset)
        differences = [
            _evaluate_trapezoid(self.parameters + step, distance)
            - _evaluate_trapezoid(self.parameters - step, distance)
            for step in 0.005 * np.eye(len(self.parameters))
        ]
        ephemeris_rows = self.half_width * slope * windows.ephemeris_terms
        jacobian = np.vstack([*(windows.whiten(row / 0.01) for row in differences), ephemeris_rows])
        coupling, information = windows.sum_intervals(jacobian * slope), windows.sum_intervals(slope**2)
        precision = jacobian @ jacobian.T + np.diag(np.append(_PRIOR_WIDTHS, [1, 1]) ** -2)
        precision -= coupling * (timing_variance / (1 + timing_variance * information)) @ coupling.T
        sensitivity = coupling[:-2] / np.maximum(information, error**-2)
        covariance = np.linalg.pinv(precision, hermitian=True)[:-2, :-2]
        return np.sqrt((sensitivity * (covariance @ sensitivity)).sum(axis=0).clip(0))

    def _fit_correction(self, windows: EclipseWindows, offset: Floats) -> tuple[Floats, Floats] | None:
        """Return the binned residuals, or None unless they differ from zero at the 0.1% level."""
        limit = self.distances[-1]
        is_inside = np.abs(offset) < limit
        bin_count = min(int(is_inside.sum()) // _MIN_POINTS_PER_BIN, _MAX_CORRECTION_BINS)
        if bin_count < 4:
            return None
        residual = windows.subtract_baseline(windows.values - self(offset))[is_inside]
        distance, weight = np.abs(offset[is_inside]), windows.root_weight[is_inside] ** 2
        bins = np.unique((distance / limit * bin_count).astype(np.intp), return_inverse=True)[1]
        bin_weight = np.bincount(bins, weight)
        centres, means = (np.bincount(bins, weight * values) / bin_weight for values in (distance, residual))
        chi2 = bin_weight @ means**2
        if chi2 < scipy.special.chdtri(len(means), 0.001):
            return None
        return np.append(centres, limit), np.append(means * (1 - len(means) / chi2), 0)
