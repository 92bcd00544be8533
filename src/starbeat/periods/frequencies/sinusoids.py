"""Many sinusoids fitted together, frequencies included."""

import math
from dataclasses import dataclass

import numpy as np

from starbeat.numerics.elementary import cos_sin
from starbeat.numerics.jit import Bools, Floats, Ints, kernel
from starbeat.numerics.lanes import WIDTH, as_lanes, splat
from starbeat.spectra.groups import center_groups

_BLOCK_SIZE = 4096


@kernel
def _fill_jacobian(time: Floats, root_weight: Floats, waves: Floats, rows: Floats, model: Floats) -> None:
    """Fill ``model``, and ``rows`` with the weighted derivatives by each wave's three parameters.

    The arrays' lengths must be multiples of `WIDTH`. ``rows`` may be empty.
    """
    for lane in range(len(time) // WIDTH):
        as_lanes(model)[lane] = 0.0
    for wave in range(len(waves)):
        frequency, a, b = waves[wave, 0], waves[wave, 1], waves[wave, 2]
        for lane in range(len(time) // WIDTH):
            t, root = as_lanes(time)[lane], as_lanes(root_weight)[lane]
            cosine, sine = cos_sin(splat(frequency), t)
            as_lanes(model)[lane] += a * cosine + b * sine
            if len(rows):
                as_lanes(rows[3 * wave])[lane] = (b * cosine - a * sine) * t * (2 * math.pi * root)
                as_lanes(rows[3 * wave + 1])[lane] = cosine * root
                as_lanes(rows[3 * wave + 2])[lane] = sine * root


@kernel
def _accumulate_group_sums(rows: Floats, root_weight: Floats, group: Ints, sums: Floats) -> None:
    """Add each row's weighted sum over each group to ``sums``, which has a row for each of ``rows``."""
    for row in range(len(rows)):
        for point in range(len(group)):
            sums[row, group[point]] += rows[row, point] * root_weight[point]


def _pad_to_lanes(values: Floats) -> Floats:
    return np.concatenate([values, np.zeros((*values.shape[:-1], -values.shape[-1] % WIDTH))], axis=-1)


def sum_waves(waves: Floats, time: Floats) -> Floats:
    """Return the sum of ``waves``, whose rows are a frequency and the cosine's and sine's coefficients."""
    model, padded = np.empty(len(time) + -len(time) % WIDTH), _pad_to_lanes(time)
    _fill_jacobian(padded, padded, waves, np.empty((0, 0)), model)
    return model[: len(time)]


def _is_crowded(waves: Floats, span: float) -> Bools:
    """Return whether each wave is so near a stronger one that they could merge with opposite amplitudes."""
    amplitude = np.hypot(waves[:, 1], waves[:, 2])
    is_close = np.abs(waves[:, :1] - waves[:, 0]) * span < 0.7
    return (is_close & (amplitude > amplitude[:, None])).sum(axis=1) > 0


@dataclass(frozen=True, eq=False)
class JointFit:
    waves: Floats
    residual: Floats
    normal: Floats
    """The matrix of the normal equations of the waves' parameters, with the offsets eliminated."""


class SinusoidFitter:
    """Fits sinusoids together with one offset for each code in ``group``.

    The offsets are eliminated by a Schur complement, so the cost is linear in their number.
    """

    def __init__(self, time: Floats, weight: Floats, group: Ints) -> None:
        self.time, self.weight, self.group, self.span = (
            time,
            weight,
            group.astype(np.intp),
            time[-1] - time[0],
        )
        self._time, self._root_weight = _pad_to_lanes(time), _pad_to_lanes(np.sqrt(weight))
        self._group_weight = np.bincount(group, weight) + 1e-300

    def _build_normal_equations(self, padded_values: Floats, waves: Floats) -> Floats:
        """Return the normal matrix, with the residuals as one more row and column."""
        size = 3 * len(waves)
        normal, group_sums = np.zeros((size + 1, size + 1)), np.zeros((size + 1, len(self._group_weight)))
        for start in range(0, len(padded_values), _BLOCK_SIZE):
            block = slice(start, start + _BLOCK_SIZE)
            rows = np.empty((size + 1, len(padded_values[block])))
            _fill_jacobian(self._time[block], self._root_weight[block], waves, rows, rows[size])
            rows[size] = (padded_values[block] - rows[size]) * self._root_weight[block]
            normal += rows @ rows.T
            if len(self._group_weight) == 1:
                group_sums[:, 0] += rows @ self._root_weight[block]
            else:
                _accumulate_group_sums(rows, self._root_weight[block], self.group[block], group_sums)
        return normal - (group_sums / self._group_weight) @ group_sums.T

    def fit(self, values: Floats, waves: Floats, max_steps: int = 6) -> JointFit:
        """Take Gauss-Newton steps from ``waves``, until they move by a small fraction of their errors."""
        size, padded_values, waves = 3 * len(waves), _pad_to_lanes(values), waves.copy()
        for _ in range(max_steps):
            normal = self._build_normal_equations(padded_values, waves)
            matrix, gradient = normal[:size, :size], normal[size, :size]
            variance = max(normal[size, size], 0) / len(values) + 1e-300
            # Slight damping fixes the frequency of a wave that has no amplitude yet.
            ridge = 1e-9 * matrix.diagonal() + 1e-12 * (1 + self._group_weight.sum())
            ridge[::3] += variance * (2 * self.span) ** 2
            constraint = ridge.copy()
            constraint[::3] += 1e6 * matrix.diagonal()[::3] * _is_crowded(waves, self.span)
            step = np.linalg.solve(matrix + np.diag(constraint), gradient)
            damping = 1 / max(np.abs(step[::3]).max(initial=0) * self.span * 4, 1)
            waves += damping * step.reshape(-1, 3)
            if step @ matrix @ step < 0.05 * max(size, 1) * variance and damping == 1:
                break
        waves[waves[:, 0] < 0] *= [-1, 1, -1]
        residual = center_groups(values - sum_waves(waves, self.time), self.weight, self.group)
        return JointFit(waves, residual, matrix + np.diag(ridge))
