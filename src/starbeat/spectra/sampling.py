"""What a curve's sampling can measure: its range of periods, and the grid that covers it."""

import math
from typing import NamedTuple

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats, jit_with_gil

MIN_POINTS = 8
UNMEASURABLE_STATUSES = ("too_few_points", "single_epoch", "constant_values")
"""The statuses of a curve that has points, but nothing to measure."""
SHORTEST_DEFAULT_PERIOD = 0.04
MAX_FREQUENCIES = 200_000_000
# A few fast runs spread over decades count as a regular cadence, but do not warrant a vast default grid.
_MAX_DEFAULT_CYCLES = 5_000_000
# Times rounded to this share of a period cost a sinusoid a fifth of its power.
_COARSEST_ROUNDING = 0.25


class Grid(NamedTuple):
    """Evenly spaced frequencies, in cycles a day."""

    first: float
    spacing: float
    size: int

    @property
    def last(self) -> float:
        return self.first + self.spacing * (self.size - 1)

    @property
    def frequency(self) -> Floats:
        return self.first + self.spacing * np.arange(self.size)


def require_measurable(curve: LightCurve, *, fitted: int = 0) -> None:
    """Refuse a curve with nothing to measure, once ``fitted`` offsets and slopes are taken out."""
    needed = max(MIN_POINTS, fitted + 4)
    if len(curve) < needed:
        status = "too_few_points" if len(curve) else "no_data"
        raise UnusableCurve(status, f"{len(curve)} usable points are too few; at least {needed} are needed")
    if curve.span == 0:
        raise UnusableCurve("single_epoch", "all points have the same time")
    if curve.value[0] == curve.value[-1] and np.ptp(curve.value) == 0:
        raise UnusableCurve("constant_values", "all values are equal")


@jit_with_gil
def _fit_lattice_step(steps: Floats, step: float) -> float:
    total = multiples = count = 0.0
    for interval in steps:
        multiple = np.rint(interval / step)
        # Barycentric corrections stretch a spacecraft's steps by up to a part in 10,000.
        on_lattice = abs(interval / step - multiple) < 2e-3 and multiple > 0
        total, multiples, count = (
            total + on_lattice * interval,
            multiples + on_lattice * multiple,
            count + on_lattice,
        )
    return total / multiples if count >= (0.9 if len(steps) > 50 else 1.0) * len(steps) else 0.0


def find_regular_step(curve: LightCurve) -> float | None:
    """The step of the lattice that the times lie on, if they do."""
    steps = curve.time_steps
    return max(_fit_lattice_step(steps, 1.0), _fit_lattice_step(steps, steps[len(steps) // 10])) or None


def get_rounding_limit(curve: LightCurve) -> float | None:
    """The shortest period that rounded times can tell; None if that is below the default anyway."""
    needed = curve.time_resolution / _COARSEST_ROUNDING
    return needed if needed > SHORTEST_DEFAULT_PERIOD else None


def build_precision_error(curve: LightCurve) -> UnusableCurve:
    return UnusableCurve(
        "time_precision_lost",
        f"single precision has rounded the times to {curve.time_resolution:.2g} d. Give them in double "
        f"precision, or set the shortest period to {curve.time_resolution / _COARSEST_ROUNDING:.2g} d "
        "or more",
    )


def choose_min_period(curve: LightCurve, min_period: float | None, max_period: float | None) -> float:
    """The period asked for, or the default: 0.04 d, or the Nyquist limit of a regular cadence."""
    check_period_range(min_period, max_period)
    needed = curve.time_resolution / _COARSEST_ROUNDING
    if needed > (min_period or SHORTEST_DEFAULT_PERIOD):
        raise build_precision_error(curve)
    if min_period is not None:
        return min_period
    step = find_regular_step(curve)
    if step is None:
        default = min(SHORTEST_DEFAULT_PERIOD, curve.span / 10)
    else:
        default = max(2 * step, min(SHORTEST_DEFAULT_PERIOD, curve.span / _MAX_DEFAULT_CYCLES))
    default = max(default, needed)
    if max_period is not None and max_period <= default:
        message = f"the longest period, {max_period:g} d, is not above the default shortest, {default:.3g} d"
        raise UnusableCurve("no_periods_in_range", f"{message}; set the shortest period too")
    return default


def check_period_range(min_period: float | None, max_period: float | None) -> None:
    if any(period is not None and not 0 < period < math.inf for period in (min_period, max_period)):
        raise InputError("the shortest and longest periods must be positive numbers of days")
    if min_period is not None and max_period is not None and min_period >= max_period:
        raise InputError(
            f"the shortest period, {min_period:g} d, must be below the longest, {max_period:g} d"
        )


def build_frequency_grid(
    curve: LightCurve, min_period: float | None, max_period: float | None, samples_per_peak: float
) -> Grid:
    """A grid that ends on the limits. With no longest period it starts one step from zero."""
    highest = 1 / choose_min_period(curve, min_period, max_period)
    step = 1 / (samples_per_peak * curve.span)
    lowest = min(step, highest / 2) if max_period is None else 1 / max_period
    size = max(math.ceil((highest - lowest) / step), 4) + 1
    if size > MAX_FREQUENCIES:
        raise UnusableCurve(
            "too_many_frequencies",
            f"periods down to {1 / highest:.3g} d over {curve.span:.6g} d need {size:,} frequencies, "
            f"above the limit of {MAX_FREQUENCIES:,}. Raise the shortest period, or check the times",
        )
    return Grid(lowest, (highest - lowest) / (size - 1), size)
