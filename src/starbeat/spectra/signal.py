"""All of a curve's bands as one signal, which outliers and slow trends cannot mislead."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.bands import get_wavelength
from starbeat.numerics.jit import Floats, Ints, jit_with_gil
from starbeat.numerics.linear import dot, subtract_multiple
from starbeat.numerics.running import compute_running_median
from starbeat.spectra.groups import (
    assign_offset_groups,
    count_visit_bands,
    list_group_indices,
    subtract_group_means,
)

# A sinusoid misses a real star's shape by about this share of its scatter, however small the errors.
SHAPE_MISFIT = 0.25
SIGMA_PER_MAD = 1.4826
_FLARE_DAYS = 1.0
_CONTINUOUS_STEP_DAYS, _RUN_GAP_DAYS, _MAX_CAMPAIGN_DAYS = 0.09, 0.3, 100.0
_MAX_TREND_DEGREE = 3
_MIN_WINSORIZED_COUNT = 12


@dataclass(frozen=True, eq=False)
class Signal:
    """Values are faintness (magnitude, or minus the flux) over each band's ``scale``."""

    curve: LightCurve
    time: Floats
    """Days from the middle of the span."""
    group: Ints
    """Points of one band and segment share a zero point."""
    group_count: int
    scale: Floats
    """For each band: its intrinsic scatter, negative for fluxes."""
    value: Floats
    """From the group's median."""
    variance: Floats
    winsorized: Floats
    """``value`` with lone outliers pulled in."""
    weight: Floats
    """Inverse variances, capped so that no point dominates."""
    effective_count: float
    """How many independent points there are."""
    polynomial: Floats
    """A row for each power of time, from the first, that the data call for."""
    residual: Floats
    """``winsorized`` without the trend."""
    trend_evidence: float
    """The log odds of those powers of time against offsets alone."""

    def get_trend_terms(self, frequency: float) -> Floats:
        """Return the rows of `polynomial` to fit beside a period: none if they could mimic its few cycles."""
        return self.polynomial[: None if frequency * self.curve.span > 4 else 0]

    @cached_property
    def clipped(self) -> Floats:
        """``winsorized``, with all but the two faintest points restored, so that eclipses stay deep."""
        third_faintest = np.partition(self.value, -3)[-3]
        return np.maximum(self.winsorized, np.minimum(self.value, third_faintest))

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the points come in unbroken runs: a spacecraft's, or the nights of one short campaign."""
        steps = self.curve.time_steps
        if len(steps) <= 50 or steps[len(steps) * 9 // 10] >= _CONTINUOUS_STEP_DAYS:
            return False
        within_runs = steps[: steps.searchsorted(_RUN_GAP_DAYS)]
        mean_run_days = within_runs.sum() / (1 + len(steps) - len(within_runs))
        return bool(self.curve.span < _MAX_CAMPAIGN_DAYS or mean_run_days > 1)

    @cached_property
    def magnitude_scale(self) -> float:
        """The magnitudes in one unit of ``value``, averaged over the points; 0 for fluxes."""
        if self.curve.kind != "mag":
            return 0.0
        return math.exp(np.bincount(self.curve.band) @ np.log(self.scale) / len(self.time))

    @cached_property
    def longest_group(self) -> float:
        """The most days that one zero point covers."""
        if self.group_count == 1:
            return self.curve.span
        return max(float(np.ptp(self.time[points])) for points in list_group_indices(self.group))

    @cached_property
    def main_scale(self) -> float:
        """That of the best-sampled band."""
        return float(self.scale[self.curve.main_band_index])

    @property
    def middle(self) -> float:
        return float(self.curve.time[0]) + self.curve.span / 2


def compute_median(values: Floats) -> float:
    """Ten times quicker than NumPy's on a short array."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def winsorize_outliers(deviation: Floats) -> Floats:
    """Limit lone outliers. Eclipses, which hold more than a point or two, keep most of their depth."""
    if len(deviation) < _MIN_WINSORIZED_COUNT:
        return deviation
    ordered = np.sort(deviation)
    spared_count = 1 + len(ordered) // 150
    spread = (ordered[-1 - len(ordered) // 10 - 1] - ordered[len(ordered) // 10 + 1]) or np.ptp(ordered)
    return deviation.clip(
        min(ordered[spared_count], 0) - spread / 2, max(ordered[-1 - spared_count], 0) + spread / 2
    )


@jit_with_gil
def _fit_trend(
    time: Floats, value: Floats, weight: Floats, group: Ints, group_count: int
) -> tuple[Floats, Floats, float]:
    """Return the powers of time that the data call for, the residuals, and the powers' log odds per epoch."""
    count, epoch_count = len(time), 1
    powers, rows = np.empty((_MAX_TREND_DEGREE, count)), np.empty((_MAX_TREND_DEGREE + 1, count))
    for n in range(count):
        x = time[n] / time[-1]
        epoch_count += n > 0 and np.rint(2500 * x) != np.rint(2500 * powers[0, n - 1])
        for k in range(_MAX_TREND_DEGREE):
            rows[k + 1, n] = powers[k, n] = x * (powers[k - 1, n] if k else 1.0)
        rows[0, n] = value[n]
    for row in rows:
        subtract_group_means(row, weight, group, group_count)
        for n in range(count):
            row[n] *= math.sqrt(weight[n])
    trial, residual = rows[0], rows[0].copy()
    degree, best, total = 0, 0.0, max(dot(trial, trial), 1e-12)
    for k in range(1, min(_MAX_TREND_DEGREE + 1, (count - group_count) // 8)):
        for lower in range(1, k):
            subtract_multiple(rows[k], dot(rows[k], rows[lower]) / dot(rows[lower], rows[lower]), rows[lower])
        norm = dot(rows[k], rows[k])
        if norm < 1e-18:
            break
        subtract_multiple(trial, dot(rows[k], trial) / norm, rows[k])
        # Sparse sampling of a fast pulsator mimics slopes, so a term must earn twice the BIC's penalty.
        evidence = epoch_count / 2 * math.log(total / max(dot(trial, trial), 1e-12)) - k * math.log(
            epoch_count
        )
        if evidence > best:
            degree, best = k, evidence
            for n in range(count):
                residual[n] = trial[n]
    for n in range(count):
        residual[n] /= math.sqrt(weight[n])
    return powers[:degree], residual, best / epoch_count


def _shrink_band_scales(scatter: Floats, curve: LightCurve) -> Floats:
    """A few points tell little of a band's amplitude, so it leans on the others, falling with wavelength."""
    if len(scatter) == 1:
        return scatter
    microns = np.array([get_wavelength(name) for name in curve.band_names])
    expected = (
        -np.log(microns.clip(0.43, 1.0)) * 1.1 if np.isfinite(microns).all() else np.zeros(len(scatter))
    )
    dof, excess = np.bincount(curve.band) - 1 + 1e-9, np.log(scatter) - expected
    common = math.log(dof @ np.exp(2 * excess) / dof.sum()) / 2
    return np.exp(expected + common + (excess - common) * dof**2 / (dof**2 + 400))


def _remove_flares(curve: LightCurve, value: Floats) -> Floats:
    """On a dense curve, the quiet level in place of each flare, from its rise until it
    has faded into the noise.
    """
    if len(value) < 500 or curve.time_steps[len(curve.time_steps) * 19 // 20] > _FLARE_DAYS / 20:
        return value
    sign = 1 if curve.kind == "flux" else -1
    quiet = value
    for _ in range(2):
        level = compute_running_median(curve.time, quiet, _FLARE_DAYS, curve.time)
        excess = sign * (value - level)
        sigma = compute_median(-excess[excess < 0]) / 0.6745 if (excess < 0).any() else math.inf
        run = np.cumsum(excess < 0.5 * sigma)
        is_flare = (np.bincount(run, excess > 4.5 * sigma)[run] > 0) & (excess >= 0.5 * sigma)
        quiet = np.where(is_flare, level, value)
    return quiet if 3 * np.count_nonzero(excess < -4.5 * sigma) < is_flare.sum() < 0.3 * len(value) else value


def preprocess_signal(curve: LightCurve, scale: Floats | None = None) -> Signal:
    group = assign_offset_groups(curve)
    group_count = int(group[group.argmax()]) + 1
    value, winsorized, scatter = curve.value.copy(), np.empty(len(curve)), []
    for points in list_group_indices(group):
        value[points] -= compute_median(value[points])
    for points in list_group_indices(curve.band) if len(curve.band_names) > 1 else ():
        if not value[points].any():
            # A band of identical values would say that there is no noise, so it gets what its errors state.
            value[points] = np.random.default_rng(0).normal(0, curve.error[points])
    quiescent = _remove_flares(curve, value)
    for points in list_group_indices(curve.band):
        winsorized[points] = deviation = winsorize_outliers(quiescent[points])
        observed, noise = (
            float(deviation @ deviation) / len(deviation),
            compute_median(curve.error[points]) ** 2,
        )
        scatter.append(math.sqrt(max(observed - noise, 0.1 * observed, 0.01 * noise) or 1.0))
    if scale is None:
        scale = -np.array(scatter) if curve.kind == "flux" else _shrink_band_scales(np.array(scatter), curve)
    unit = scale[curve.band]
    variance = (curve.error**2 + 1e4 * (value - quiescent) ** 2) / unit**2
    value, winsorized = value / unit, winsorized / unit
    if len(scale) > 1 and np.bincount(curve.band).min() < _MIN_WINSORIZED_COUNT:
        winsorized = winsorize_outliers(winsorized)
    # Bands taken together share their misfit, though not their noise.
    band_counts = count_visit_bands(curve)
    weight = 1 / (variance + band_counts * SHAPE_MISFIT**2)
    effective_count = float(weight @ (variance + SHAPE_MISFIT**2))
    time = curve.time - (curve.time[0] + curve.span / 2)

    terms, residual, evidence = _fit_trend(time, winsorized, weight, group, group_count)
    return Signal(
        curve, time, group, group_count, scale, value, variance,
        winsorized, weight, effective_count, terms, residual,
        evidence * effective_count,
    )  # fmt: skip
