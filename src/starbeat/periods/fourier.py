"""The shape of a periodic light curve, band by band."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.numerics.jit import Bools, Floats, Ints
from starbeat.periods.series import (
    HIGHEST_ORDER,
    LOWEST_ORDER,
    Complexes,
    Series,
    align_harmonics,
    evaluate_series,
    find_largest_gap,
    fit_series_with_offsets,
    sample_cycles,
)
from starbeat.plotting import figures
from starbeat.spectra.groups import list_group_indices
from starbeat.spectra.sampling import require_measurable
from starbeat.spectra.signal import Signal, preprocess_signal

MAX_ORDER = 200
_PHASE_COUNT = 256
# How far one band's shape may stray from the shape of all bands, as a share of the amplitude.
_BAND_FREEDOM = 0.15


@dataclass(frozen=True, eq=False)
class BandFit:
    """One band's series, in the curve's unit."""

    mean: float
    intensity_mean: float
    """The magnitude of the mean flux; for fluxes, the mean."""
    amplitude: float
    """Peak to peak."""
    scatter: float
    """The weighted root mean square of the residuals that were kept."""
    n_points: int
    """Not counting those clipped."""
    coefficients: Complexes = field(repr=False)
    """The series is ``mean + Re sum(coefficients[k - 1] exp(2 pi i k (t - epoch) / period))``."""


@dataclass(frozen=True, eq=False, repr=False)
class FourierFit:
    """A robust Fourier series. The shape is that of ``band``; ``bands`` has every band's.

    The Fourier parameters follow OGLE: magnitudes (or minus the flux) are
    ``A_0 + sum A_k cos(2 pi k t / P + phi_k)``, ``R_k1 = A_k / A_1`` and ``phi_k1 = phi_k - k phi_1``.

    Attributes
    ----------
    period, period_err : float
        In days. The error is NaN if the period was not refined.
    epoch : float
        The time of maximum light nearest to the middle of the data.
    phase_coverage : float
        One less the largest gap in phase.
    residual, kept : ndarray
        For each point of ``curve``: what the fit leaves, and whether it escaped clipping.
    """

    curve: LightCurve
    period: float
    period_err: float
    epoch: float
    band: str
    bands: Mapping[str, BandFit]
    phase_coverage: float
    residual: Floats
    kept: Bools

    @property
    def amplitude(self) -> float:
        return self.bands[self.band].amplitude

    @property
    def mean(self) -> float:
        return self.bands[self.band].mean

    @property
    def intensity_mean(self) -> float:
        return self.bands[self.band].intensity_mean

    @property
    def scatter(self) -> float:
        return self.bands[self.band].scatter

    @property
    def harmonics(self) -> int:
        return len(self.bands[self.band].coefficients)

    @property
    def signal_to_noise(self) -> float:
        """``amplitude sqrt(N) / scatter``."""
        return self.amplitude * math.sqrt(self.bands[self.band].n_points) / max(self.scatter, 1e-300)

    @property
    def aligned(self) -> Complexes:
        """Each harmonic as ``R_k1 exp(i phi_k1)``."""
        coefficients = self.bands[self.band].coefficients * (-1 if self.curve.kind == "flux" else 1)
        return align_harmonics(coefficients) / (abs(coefficients[0]) or 1.0)

    def _get_relative_harmonic(self, k: int) -> complex:
        return complex(self.aligned[k - 1]) if k <= self.harmonics else complex(math.nan, math.nan)

    @property
    def r21(self) -> float:
        return abs(self._get_relative_harmonic(2))

    @property
    def r31(self) -> float:
        return abs(self._get_relative_harmonic(3))

    @property
    def phi21(self) -> float:
        return float(np.angle(self._get_relative_harmonic(2))) % math.tau

    @property
    def phi31(self) -> float:
        return float(np.angle(self._get_relative_harmonic(3))) % math.tau

    def shape(self, phases: int = 38) -> Floats:
        """Faintness at even phases, with zero mean, unit variance and ``phi_1 = 0``."""
        values = sample_cycles(self.aligned, phases)
        return (values - values.mean()) / (values.std() or 1.0)

    def __call__(self, time: Floats, band: str | None = None) -> Floats:
        """The series at these times, without any slow trend or segment offsets."""
        fit = self.bands[band or self.band]
        return fit.mean + evaluate_series(
            fit.coefficients, (self.curve.convert_times(time) - self.epoch) / self.period
        )

    def plot(self, ax: Any = None, *, title: str | None = None, draw_periodogram: Any = None) -> Any:
        """Draw the folds at P and 2P, less any trend, and return their Matplotlib axes; on ``ax``, P only."""
        value = self.residual.copy()
        for code, band in enumerate(self.curve.band_names):
            value[self.curve.band == code] += self(self.curve.time[self.curve.band == code], band)
        options = {"title": title or repr(self).strip("<>"), "draw_periodogram": draw_periodogram, "ax": ax}
        return figures.plot_periodic_shape(
            self.curve, self.period, epoch=self.epoch, value=value, shape=self, **options
        )

    def __repr__(self) -> str:
        unit = self.curve.unit_name
        return (
            f"<FourierFit: period = {self.period:.9g} d, {self.harmonics} harmonics, amplitude = "
            f"{self.amplitude:.4g} {unit}, mean = {self.mean:.6g} {unit}, R21 = {self.r21:.3f}, "
            f"phi21 = {self.phi21:.3f} rad>"
        )


def _fit_band_series(signal: Signal, joint: Series, points: Ints | slice, huber: float) -> Series:
    """One band's own series, drawn toward a multiple of the joint one where its points are few."""
    time, group, order = signal.time[points], signal.group[points], min(len(joint.harmonics), HIGHEST_ORDER)
    terms, common = signal.polynomial[: None if len(time) > 30 else 0, points], joint(time)
    is_free = len(time) > len(terms) + np.count_nonzero(np.bincount(group)) + 3
    deviation = fit_series_with_offsets(
        time,
        signal.value[points] - common,
        signal.variance[points],
        group,
        np.vstack([terms, common]) if is_free else terms,
        joint.frequency,
        orders=(order, order),
        size=_BAND_FREEDOM if is_free else 1e-3,
        huber=huber,
    )
    harmonics = joint.harmonics * (1 + (deviation.terms[-1] if is_free else 0))
    harmonics[:order] += deviation.harmonics
    return replace(deviation, frequency_error=math.nan, harmonics=harmonics)


def _sample_cycle(series: Series, time: Floats) -> Floats:
    """One cycle, which in a gap may not stray far past what was seen."""
    cycle = sample_cycles(series.harmonics, max(_PHASE_COUNT, 8 * len(series.harmonics)))
    observed = cycle[(series.frequency * time % 1 * len(cycle)).astype(np.int64) % len(cycle)]
    margin = 0.1 * np.ptp(observed)
    return cycle.clip(observed.min() - margin, observed.max() + margin)


def describe_bands(signal: Signal, joint: Series, band: str | None = None, huber: float = 0.0) -> FourierFit:
    """Turn a fit to the signal into each band's own numbers."""
    curve = signal.curve
    main = curve.main_band_index if band is None else curve.band_names.index(band)
    indices = list_group_indices(curve.band)
    series = (
        [joint]
        if len(indices) == 1
        else [_fit_band_series(signal, joint, points, huber) for points in indices]
    )
    shapes = [_sample_cycle(band_series, signal.time[joint.weight > 0]) for band_series in series]
    before, at, after = shapes[main].take(shapes[main].argmin() + np.array([-1, 0, 1]), mode="wrap")
    brightest = (shapes[main].argmin() + 0.5 * (before - after) / (before - 2 * at + after or 1)) / len(
        shapes[main]
    )
    brightest -= round(brightest)

    bands, residual, kept = {}, np.empty(len(curve)), np.empty(len(curve), bool)
    for name, scale, points, band_series, cycle in zip(
        curve.band_names, signal.scale, indices, series, shapes, strict=True
    ):
        residual[points], kept[points] = scale * band_series.residual, band_series.weight > 0
        share = band_series.weight / band_series.weight.sum()
        mean = float(
            share @ (curve.value[points] - scale * (band_series(signal.time[points]) + band_series.residual))
        )
        intensity = (
            -2.5 * math.log10(np.exp(-scale / MAGNITUDES_PER_E_FOLD * cycle).mean())
            if curve.kind == "mag"
            else 0
        )
        bands[name] = BandFit(
            mean=mean,
            intensity_mean=mean + intensity,
            amplitude=float(abs(scale) * np.ptp(cycle)),
            scatter=abs(scale) * math.sqrt(share @ band_series.residual**2),
            n_points=int(np.count_nonzero(band_series.weight)),
            coefficients=scale
            * band_series.harmonics
            * np.exp(2j * np.pi * brightest * np.arange(1, len(band_series.harmonics) + 1)),
        )
    phase = np.sort(joint.frequency * signal.time[indices[main]][series[main].weight > 0] % 1)
    coverage = 1 - find_largest_gap(phase)
    period = 1 / joint.frequency
    epoch = signal.middle + brightest * period
    error = joint.frequency_error * period**2
    return FourierFit(curve, period, error, epoch, curve.band_names[main], bands, coverage, residual, kept)


@coerce_arguments
def fourier_fit(
    curve: LightCurve,
    period: float,
    *,
    refine: bool = True,
    orders: tuple[int, int] = (LOWEST_ORDER, HIGHEST_ORDER),
    huber: float | None = None,
    band: str | None = None,
) -> FourierFit:
    """The robust Fourier fit of Dékány et al. (2019), to all bands at one period.

    The order is chosen by ten-fold cross-validation stratified in phase, the loss is Huber's, and
    3-sigma outliers are clipped until none is left.

    Parameters
    ----------
    period : float
        In days.
    refine : bool
        Let the period move, by up to half a cycle over the span.
    orders : (int, int)
        The lowest and highest order to try. Dékány et al. use (3, 8).
    huber : float, optional
        The residual, in the curve's unit, past which the loss is linear. By default two sigma;
        Dékány et al. use 0.05 mag.
    band : str, optional
        The band whose shape is reported. By default the best-sampled one.
    """
    if not 0 < period < math.inf:
        raise InputError(f"the period must be a positive number of days, not {period}")
    if not 1 <= orders[0] <= orders[1] <= MAX_ORDER:
        raise InputError(f"orders must be (lowest, highest), from 1 to {MAX_ORDER}; not {orders}")
    main = curve.select_band(band)
    require_measurable(curve)
    signal = preprocess_signal(curve)
    limit = (huber or 0.0) / abs(signal.scale[curve.band_names.index(main.band_names[0])])
    max_shift = min(0.5 / curve.span, 0.3 / period) * refine
    terms = signal.get_trend_terms(1 / period)
    joint = fit_series_with_offsets(
        signal.time, signal.value, signal.variance, signal.group,
        terms, 1 / period, max_shift=max_shift, orders=orders, huber=limit
    )  # fmt: skip
    return describe_bands(signal, joint, band, limit)


@coerce_arguments
def best_aperture(
    apertures: Sequence[LightCurve],
    period: float,
    *,
    refine: bool = True,
    orders: tuple[int, int] = (LOWEST_ORDER, HIGHEST_ORDER),
    huber: float | None = None,
) -> tuple[int, FourierFit]:
    """Of one star's curves through several apertures, the index and fit with the best signal to noise."""
    if isinstance(apertures, LightCurve):
        raise InputError("give a list of one star's curves, one for each aperture")
    fits, failure = {}, UnusableCurve("no_data", "no apertures were given")
    for index, curve in enumerate(apertures):
        try:
            fits[index] = fourier_fit(curve, period, refine=refine, orders=orders, huber=huber)
        except UnusableCurve as error:
            failure = error
    if not fits:
        raise failure
    return max(fits.items(), key=lambda item: item[1].signal_to_noise)
