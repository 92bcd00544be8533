"""Linear and quadratic ephemerides, allowing for a phase that wanders."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from starbeat.numerics.jit import Floats

_MAX_TIMING_COUNT = 60
"""Further timings are averaged in groups, since only their slow changes matter."""
_ERROR_SCALES = np.array([1, 1.4, 2, 3, 5, 10])
_SCALE_PRIOR = np.array([0.9, 0.04, 0.02, 0.02, 0.01, 0.01])
_WALK_VARIANCES = np.append(0, np.geomspace(1, 1e9, 28))
"""The variance that a random walk in phase gains over the span, in units of a timing's."""
_WALK_PRIOR = np.append(0.5, np.full(28, 0.5 / 28))


@dataclass(frozen=True)
class Ephemeris:
    """``time = epoch + period cycle + period period_change cycle^2 / 2``, in days."""

    epoch: float
    epoch_err: float
    period: float
    period_err: float
    period_change: float = 0.0
    period_change_err: float = math.nan

    def __call__(self, cycle: Floats) -> Floats:
        return self.epoch + self.period * cycle * (1 + self.period_change * cycle / 2)


class OMinusCModel:
    """Timings about a polynomial in the cycle, with errors that may be too small and a random walk in phase.

    Both are marginalised, so a parabola that a random walk could have produced gets a wide error.
    """

    def __init__(self, cycle: Floats, time: Floats, error: Floats) -> None:
        self.cycle_scale = float(np.abs(cycle).max())
        line, x = np.polyfit(cycle, time, 1), cycle / self.cycle_scale
        self.initial_coefficients = np.array([line[1], line[0] * self.cycle_scale, 0])
        starts = np.unique(np.arange(_MAX_TIMING_COUNT) * len(x) // _MAX_TIMING_COUNT)
        weight = np.add.reduceat(error**-2.0, starts)
        rows = np.array([np.ones(len(x)), x, x**2, time - np.polyval(line, cycle)])
        rows = np.add.reduceat(rows / error**2, starts, axis=1) / weight
        elapsed, root_weight = (rows[1] - x[0]) / np.ptp(x), np.sqrt(weight)
        eigenvalues, eigenvectors = np.linalg.eigh(
            np.minimum.outer(elapsed, elapsed) * np.outer(root_weight, root_weight) / np.median(weight)
        )
        variance = _ERROR_SCALES[:, None, None] ** 2 + _WALK_VARIANCES[:, None] * eigenvalues.clip(0)
        self.variance = variance.reshape(-1, len(weight))
        self.rows = rows * root_weight @ eigenvectors
        self.normal_matrices = (self.rows / self.variance[:, None]) @ self.rows.T

    def _solve(self, term_count: int) -> tuple[Floats, Floats, Floats]:
        """Return, for each noise model, the coefficients, their errors and its posterior probability."""
        normal = self.normal_matrices[:, :term_count, :term_count]
        covariance = np.linalg.inv(normal)
        coefficients = (covariance @ self.normal_matrices[:, :term_count, 3:])[:, :, 0]
        chi2 = ((self.rows[3] - coefficients @ self.rows[:term_count]) ** 2 / self.variance).sum(axis=1)
        log_evidence = -(chi2 + np.log(self.variance).sum(axis=1) + np.linalg.slogdet(normal)[1]) / 2
        posterior = np.exp(log_evidence - log_evidence.max()) * np.outer(_SCALE_PRIOR, _WALK_PRIOR).ravel()
        if len(self.rows[0]) <= term_count:
            posterior = np.eye(len(posterior))[0]
        errors = np.sqrt(covariance.diagonal(0, 1, 2))
        return coefficients + self.initial_coefficients[:term_count], errors, posterior / posterior.sum()

    def fit_ephemeris(self, term_count: int, time_origin: float = 0.0) -> Ephemeris:
        """Return the linear (``term_count`` 2) or quadratic (3) ephemeris, offset by ``time_origin``."""
        coefficients, errors, posterior = self._solve(term_count)
        # A line is the plain weighted fit, about which O-C is customarily drawn.
        value = (posterior @ coefficients if term_count > 2 else coefficients[0]).tolist()
        error = np.exp(posterior @ np.log(errors)).tolist()
        period = value[1] / self.cycle_scale
        change = [2 * row[2] / self.cycle_scale**2 / period for row in (value, error) if term_count > 2]
        return Ephemeris(value[0] + time_origin, error[0], period, error[1] / self.cycle_scale, *change)

    def compute_p_value(self) -> float:
        """Return the probability of so significant a parabola from a random walk in phase alone."""
        coefficients, errors, posterior = self._solve(3)
        posterior = posterior * np.tile(_WALK_VARIANCES > 0, len(_ERROR_SCALES))
        if not posterior.any():
            return 1.0
        lower_tail = float(
            posterior @ scipy.special.ndtr(coefficients[:, 2] / errors[:, 2]) / posterior.sum()
        )
        return 2 * min(lower_tail, 1 - lower_tail)

    def has_random_walk(self) -> bool:
        """Return whether the posterior probability of no random walk is under 2%."""
        return bool(self._solve(3)[2].reshape(-1, len(_WALK_VARIANCES))[:, 0].sum() < 0.02)
