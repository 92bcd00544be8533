"""What is to be fitted: observations, a model, and the bounds of its parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from starbeat.errors import InputError
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.numerics.kalman import System
from starbeat.spectra.sampling import choose_min_period
from starbeat.stochastic.models import NOISE_SLOTS, Covariance, from_coordinate, is_time
from starbeat.stochastic.observations import Observations

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Problem:
    """A coordinate is held fixed by giving it equal bounds."""

    observations: Observations
    model: Covariance
    lower: Floats
    upper: Floats

    @cached_property
    def system(self) -> System:
        return self.observations.build_system(self.model)

    def __getstate__(self) -> dict[str, object]:
        """A system holds addresses, which mean nothing in another process."""
        return {name: value for name, value in vars(self).items() if name != "system"}

    @cached_property
    def free(self) -> dict[str, int]:
        """The fitted parameters' coordinates, in the kernel's order."""
        slots = sorted(self.model.slots.items(), key=lambda item: item[1])
        return {name: slot for name, slot in slots if self.lower[slot] < self.upper[slot]}

    def is_free(self, slot: int) -> bool:
        return bool(self.lower[slot] < self.upper[slot])

    def get_bounds(self, name: str) -> Range:
        slot = self.model.slots[name]
        ends = [float(from_coordinate(slot, limits[slot])) for limits in (self.lower, self.upper)]
        return min(ends), max(ends)

    def clip(self, points: Floats) -> Floats:
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def with_fixed(self, slots: slice | list[int], values: Floats | list[float]) -> Problem:
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[slots] = upper[slots] = values
        return Problem(self.observations, self.model, lower, upper)


def _get_default_bounds(observations: Observations, name: str) -> Range:
    curve = observations.curve
    if is_time(name):
        return observations.min_tau, max(1e5, 30 * curve.span)
    if name == "error_scale":
        return 1e-2, 1e3
    if not name.endswith(("sigma", "jitter")) or name.startswith("amplitude_"):
        return 1e-3, 1e2
    scale = observations.scale
    if curve.kind == "mag":
        return min(1e-4, 1e-2 * scale), max(10.0, 10 * scale)
    return 1e-4 * scale, 1e2 * scale


def build_problem(
    observations: Observations,
    model: Covariance,
    *,
    fixed: Mapping[str, float],
    bounds: Mapping[str, Range],
    min_period: float | None = None,
    max_period: float | None = None,
    jitter: bool = False,
    fit_error_scale: bool = False,
) -> Problem:
    curve = observations.curve
    lower, upper = model.blank.tolist(), model.blank.tolist()
    for name in (*fixed, *bounds):
        model.get_slot(name)
    # The white model's sigma is already extra noise.
    noise = {"jitter": (jitter or "no_errors" in curve.flags) and ss.WHITE not in model.names}
    noise["error_scale"] = fit_error_scale and bool(observations.variance.any())
    for name, slot in model.slots.items():
        if name in fixed:
            low = high = float(fixed[name])
            if not (low > 0 or (low == 0 and not is_time(name))) or (
                low == math.inf and (slot not in (ss.TAU, ss.DRW_TAU) or model.paired)
            ):
                raise InputError(f"{name} cannot be fixed at {low}; it must be positive and finite")
        elif name in bounds:
            low, high = map(float, bounds[name]) if np.shape(bounds[name]) == (2,) else (0, 0)
            if not 0 < low < high < math.inf:
                raise InputError(
                    f"the bounds of {name} must be (low, high), positive and finite; got {bounds[name]}"
                )
        elif name in NOISE_SLOTS and not noise[name]:
            continue
        elif slot == ss.FREQUENCY:
            low = choose_min_period(curve, min_period, max_period)
            high = max_period or max(1e4, 3 * curve.span, 10 * low)
        else:
            low, high = _get_default_bounds(observations, name)
        if slot == ss.FREQUENCY:
            lower[slot], upper[slot] = 1 / high, 1 / low
        else:
            lower[slot], upper[slot] = (math.log(low), math.log(high)) if low else (-math.inf, -math.inf)
    return Problem(observations, model, np.array(lower), np.array(upper))
