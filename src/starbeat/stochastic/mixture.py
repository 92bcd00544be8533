"""The proposal for importance sampling: Student-t components, and a share of the uniform prior."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.linear import dot, subtract_multiple

_DEGREES = 4
PRIOR_WEIGHT = 0.06


@kernel
def _compute_student_densities(points: Floats, centre: Floats, whitening: Floats, height: Floats) -> Floats:
    size, count = points.shape
    out, projection = np.zeros((len(centre), count)), np.empty(count)
    for k in range(len(centre)):
        squares = out[k]
        for a in range(size):
            shift = dot(whitening[k, a], centre[k])
            for n in range(count):
                projection[n] = -shift
            for b in range(a + 1):
                subtract_multiple(projection, -whitening[k, a, b], points[b])
            for n in range(count):
                squares[n] += projection[n] ** 2
        for n in range(count):
            projection[n], squares[n] = 1 / math.sqrt(1 + squares[n] / _DEGREES), height[k]
        for _ in range(_DEGREES + size):
            for n in range(count):
                squares[n] *= projection[n]
    return out


@dataclass(frozen=True, eq=False)
class Mixture:
    share: Floats
    centre: Floats
    covariance: Floats
    lower: Floats
    upper: Floats

    @cached_property
    def _factor(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.covariance), float)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return ``count`` columns of points, stratified by component to lower the variance."""
        size = len(self.lower)
        ends = np.floor(np.cumsum(self.share) * (1 - PRIOR_WEIGHT) * count + rng.random()).astype(int)
        points = rng.standard_normal((size, count)) / np.sqrt(rng.chisquare(_DEGREES, count) / _DEGREES)
        for centre, factor, start, end in zip(self.centre, self._factor, [0, *ends], ends, strict=False):
            points[:, start:end] = centre[:, None] + factor @ points[:, start:end]
        points[:, ends[-1] :] = rng.uniform(self.lower, self.upper, (count - ends[-1], size)).T
        return points

    def compute_densities(self, points: Floats) -> Floats:
        """Return each component's weighted density at each column of ``points``, over the prior's."""
        size = len(self.lower)
        constant = (
            math.gamma((_DEGREES + size) / 2) / math.gamma(_DEGREES / 2) / (_DEGREES * math.pi) ** (size / 2)
        )
        volume = ((self.upper - self.lower) / np.einsum("kdd->kd", self._factor)).prod(axis=1)
        height = (1 - PRIOR_WEIGHT) * constant * self.share * volume
        return _compute_student_densities(
            np.ascontiguousarray(points), self.centre, np.linalg.inv(self._factor), height
        )

    def refit(self, points: Floats, weight: Floats, densities: Floats) -> Mixture:
        """Take one step of expectation-maximisation. A component with few points mostly keeps its shape."""
        responsibility = densities * (weight / (densities.sum(axis=0) + PRIOR_WEIGHT))
        mass = responsibility.sum(axis=1) + 1e-150
        responsibility /= mass[:, None]
        effective = 1 / ((responsibility**2).sum(axis=1) + 1e-12)
        step_size = np.where(mass > 1e-12, effective / (effective + 3 * len(self.lower)), 0)[:, None]
        centre = self.centre + step_size * (responsibility @ points.T - self.centre)
        offset = points - centre[:, :, None]
        scatter = (offset * responsibility[:, None]) @ offset.transpose(0, 2, 1)
        covariance = self.covariance + step_size[:, :, None] * (0.85 * scatter - self.covariance)
        # Minor modes get more than their share, which keeps their weights from being rare and large.
        share = mass**0.8 + 0.05 * self.share
        return Mixture(share / share.sum(), centre, covariance, self.lower, self.upper).drop_minor_components(
            1e-4
        )

    def drop_minor_components(self, min_weight: float, max_count: int = 150) -> Mixture:
        keep = np.argsort(-self.share, kind="stable")[
            : min(max_count, np.count_nonzero(self.share >= min_weight))
        ]
        return Mixture(
            self.share[keep] / self.share[keep].sum(),
            self.centre[keep],
            self.covariance[keep],
            self.lower,
            self.upper,
        )

    def add_components(self, centre: Floats, covariance: Floats, share: Floats) -> Mixture:
        share = np.concatenate([self.share, share])
        centre, covariance = (
            np.concatenate([self.centre, centre]),
            np.concatenate([self.covariance, covariance]),
        )
        return Mixture(share / share.sum(), centre, covariance, self.lower, self.upper)
