"""The points around each eclipse, with a polynomial baseline per interval marginalised out."""

import numpy as np

from starbeat.numerics.jit import Floats, Ints, kernel

_BASELINE_TERM_COUNT = 4


@kernel
def _compute_chi2_grid(
    offset: Floats, whitened: Floats, root_weight: Floats, basis: Floats, shrinkage: Floats, edges: Ints,
    shifts: Floats, profile: Floats, profile_step: float,
) -> Floats:  # fmt: skip
    """Return chi-square for each interval (row) at each of its ``shifts`` (columns)."""
    chi2, projection = np.zeros(shifts.shape), np.zeros(_BASELINE_TERM_COUNT)
    for interval in range(shifts.shape[0]):
        for column in range(shifts.shape[1]):
            total = 0.0
            for point in range(edges[interval], edges[interval + 1]):
                position = abs(offset[point] - shifts[interval, column]) / profile_step
                residual = whitened[point]
                if position < len(profile) - 1:
                    index = int(position)
                    model = profile[index] + (profile[index + 1] - profile[index]) * (position - index)
                    residual -= model * root_weight[point]
                total += residual**2
                for term in range(_BASELINE_TERM_COUNT):
                    projection[term] += basis[term, point] * residual
            for term in range(_BASELINE_TERM_COUNT):
                total -= shrinkage[term] * projection[term] ** 2
                projection[term] = 0.0
            chi2[interval, column] = total
    return chi2


class EclipseWindows:
    """Points grouped into intervals, each with a cubic baseline in ``offset`` under a Gaussian prior.

    Parameters
    ----------
    cycle, offset : ndarray
        For each point: the number of the nearest eclipse, and the days from its predicted middle.
    starts : ndarray
        The index of each interval's first point.
    model : ndarray
        The current eclipse model. Its residuals set the variances of the baseline's prior.
    """

    def __init__(
        self, cycle: Floats, offset: Floats, values: Floats, weight: Floats, starts: Ints, model: Floats
    ) -> None:
        self.offset, self.values, self.root_weight, self.starts = offset, values, np.sqrt(weight), starts
        self.counts = np.diff(starts, append=len(offset))
        self.ephemeris_terms = np.array([np.ones(len(cycle)), (cycle - cycle.mean()) / (np.ptp(cycle) + 1)])
        self.basis = self._build_basis()
        whitened = (values - model) * self.root_weight
        power = self.sum_intervals(self.basis * whitened) ** 2
        term_counts = self.sum_intervals(self.basis**2).sum(axis=1)
        degrees_of_freedom = max(len(offset) - term_counts.sum(), len(offset) / 5)
        noise_variance = max(float(whitened @ whitened - power.sum()), 1e-12) / degrees_of_freedom
        self.shrinkage = (1 - noise_variance * term_counts / (power.sum(axis=1) + 1e-300)).clip(0, 1)
        """For each term: the prior's variance over that of the prior and the noise together."""

    def sum_intervals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def expand_intervals(self, values: Floats) -> Floats:
        """Repeat each interval's value for each of its points."""
        return np.repeat(values, self.counts, axis=-1)

    def _build_basis(self) -> Floats:
        """Return weighted polynomials that are orthonormal in each interval, or zero where degenerate."""
        basis = np.zeros((_BASELINE_TERM_COUNT, len(self.offset)))
        for degree in range(_BASELINE_TERM_COUNT):
            term = self.root_weight * self.offset**degree
            initial_norm = self.sum_intervals(term**2)
            for lower_term in basis[:degree]:
                term = term - lower_term * self.expand_intervals(self.sum_intervals(lower_term * term))
            norm = self.sum_intervals(term**2)
            basis[degree] = term / self.expand_intervals(
                np.sqrt(np.where(norm > 1e-12 * initial_norm, norm, np.inf))
            )
        return basis

    def _subtract_projection(self, values: Floats, fraction: Floats) -> Floats:
        weighted = values * self.root_weight
        coefficients = fraction[:, None] * self.sum_intervals(self.basis * weighted)
        return weighted - (self.basis * self.expand_intervals(coefficients)).sum(axis=0)

    def whiten(self, values: Floats) -> Floats:
        """Return independent standard scores of ``values`` under the noise and the baseline's prior."""
        return self._subtract_projection(values, 1 - np.sqrt(1 - self.shrinkage))

    def subtract_baseline(self, residual: Floats) -> Floats:
        """Return ``residual`` minus the posterior mean of the baseline."""
        return self._subtract_projection(residual, self.shrinkage) / self.root_weight

    def compute_chi2(self, shifts: Floats, profile: Floats, profile_step: float) -> Floats:
        """Return chi-square at ``shifts``, for a ``profile`` tabulated every ``profile_step`` days."""
        return _compute_chi2_grid(
            self.offset, self.values * self.root_weight, self.root_weight, self.basis, self.shrinkage,
            np.append(self.starts, len(self.offset)), np.ascontiguousarray(shifts), profile, profile_step,
        )  # fmt: skip
