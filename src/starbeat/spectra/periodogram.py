"""The generalised (weighted, floating-mean) Lomb-Scargle periodogram."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.lightcurve.arguments import as_curve, as_curves, coerce_arguments
from starbeat.lightcurve.coercion import convert_to_unit
from starbeat.numerics.jit import Floats
from starbeat.numerics.transform import COARSE, PRECISE, choose_plan
from starbeat.plotting import panels
from starbeat.spectra.groups import center_groups
from starbeat.spectra.power import compute_power_at, compute_power_on_grid
from starbeat.spectra.sampling import Grid, build_frequency_grid, require_measurable
from starbeat.spectra.signal import preprocess_signal
from starbeat.spectra.window import list_alias_periods

# A quarter is typical of the determinant; near zero it would magnify the transform's errors.
_DEGENERATE = 0.01


@dataclass(frozen=True, eq=False)
class Periodogram:
    """The share of the weighted variance, from 0 to 1, that a sinusoid explains at each frequency."""

    frequency: Floats
    """In cycles a day."""
    power: Floats
    curve: LightCurve | None = None

    @property
    def period(self) -> Floats:
        return 1 / self.frequency

    def plot(self, ax: Any = None, *, period: float | None = None) -> Any:
        """Mark ``period``, by default the highest peak, and its aliases; return the Matplotlib axes."""
        if period is None and np.isfinite(self.power).any():
            period = 1 / self.frequency[np.nanargmax(self.power)]
        aliases = list_alias_periods(preprocess_signal(self.curve), period) if self.curve and period else None
        return panels.draw_periodogram(self.frequency, self.power, period=period, aliases=aliases, ax=ax)

    def __repr__(self) -> str:
        if not np.isfinite(self.power).any():
            return "<Periodogram of a curve that cannot be measured>"
        top = self.power.argmax()
        return (
            f"<Periodogram: {len(self.power):,} frequencies, highest power {self.power[top]:.4f} "
            f"at {1 / self.frequency[top]:.7g} d>"
        )


def compute_grid_power(
    time: Floats, weight: Floats, value: Floats, grid: Grid, *, precise: bool = False
) -> Floats:
    """The power on a grid: to about 1e-3 for searches, or to 1e-8 if ``precise``."""
    plan = choose_plan(len(time), grid.size, PRECISE if precise else COARSE)
    return compute_power_on_grid(time, weight, value, *grid, plan, _DEGENERATE)


def compute_classical_power(time: Floats, weight: Floats, value: Floats, grid: Grid) -> Floats:
    """The classical periodogram: a third of the work, and much the same away from the sampling's periods."""
    plan = choose_plan(len(time), grid.size, COARSE)
    return compute_power_on_grid(time, weight, value, *grid, plan, 0.0)


def _as_grid(frequency: Floats) -> Grid | None:
    if frequency.ndim != 1 or not frequency.size or not (np.isfinite(frequency) & (frequency > 0)).all():
        raise InputError("frequency must be a list of positive numbers, in cycles a day")
    if len(frequency) < 64:
        return None
    grid = Grid(frequency[0], (frequency[-1] - frequency[0]) / (len(frequency) - 1), len(frequency))
    is_even = grid.spacing > 0 and np.abs(grid.frequency - frequency).max() <= 1e-15 * frequency[-1]
    return grid if is_even else None


@overload
def periodogram(
    curves: LightCurve,
    frequency: ArrayLike | None = ...,
    *,
    min_period: float | None = ...,
    max_period: float | None = ...,
    samples_per_peak: float = ...,
    band: str | None = ...,
) -> Periodogram: ...
@overload
def periodogram(
    curves: LightCurves | Iterable[LightCurve],
    frequency: ArrayLike | None = ...,
    *,
    min_period: float | None = ...,
    max_period: float | None = ...,
    samples_per_peak: float = ...,
    band: str | None = ...,
) -> list[Periodogram]: ...
@coerce_arguments
def periodogram(
    curves: LightCurve | LightCurves | Iterable[LightCurve],
    frequency: ArrayLike | None = None,
    *,
    min_period: float | None = None,
    max_period: float | None = None,
    samples_per_peak: float = 5,
    band: str | None = None,
) -> Periodogram | list[Periodogram]:
    """The periodogram of Zechmeister & Kürster (2009), for one curve or each of a batch.

    Its highest peak is often an alias or a harmonic; `find_period` weighs those.

    Parameters
    ----------
    frequency : array, optional
        In cycles a day. By default an even grid suited to each curve's span and cadence.
    min_period, max_period : float, optional
        The limits of that grid, in days.
    band : str, optional
        By default the best-sampled band. Each segment's own mean is taken out first.

    Returns
    -------
    Periodogram, or a list of them. In a batch, a curve that cannot be measured has NaN power.
    """
    if not samples_per_peak > 0:
        raise InputError("samples_per_peak must be positive")
    is_list = isinstance(curves, list | tuple | Iterator)
    curves = list(map(as_curve, curves)) if is_list else as_curves(curves)  # type: ignore[arg-type]
    frequency = convert_to_unit(frequency, "1/d", "frequency")
    given = None if frequency is None else np.array(frequency, dtype=float, ndmin=1)
    given_grid = None if given is None else _as_grid(given)

    def compute(curve: LightCurve) -> Periodogram:
        curve = curve.select_band(band)
        require_measurable(curve)
        weight = np.ones(len(curve)) if "no_errors" in curve.flags else curve.error**-2.0
        value = curve.value
        if curve.n_segments > 1:
            value = center_groups(value, weight, curve.segment)
        if given is not None and given_grid is None:
            return Periodogram(given, compute_power_at(curve.time, weight, value, given), curve)
        grid = given_grid or build_frequency_grid(curve, min_period, max_period, samples_per_peak)
        power = compute_grid_power(curve.time, weight, value, grid, precise=True)
        return Periodogram(grid.frequency if given is None else given, power, curve)

    def compute_or_blank(curve: LightCurve) -> Periodogram:
        try:
            return compute(curve)
        except UnusableCurve:
            blank = np.empty(0) if given is None else given
            return Periodogram(blank, np.full(len(blank), np.nan))

    return compute(curves) if isinstance(curves, LightCurve) else [compute_or_blank(c) for c in curves]
