"""The views of one curve that the candidate generators and the features share, each computed on first use."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from starbeat.learning.folds import LOG_RESIDUAL, FoldInput, extract_fold_features
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.bands import get_wavelength
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.numerics.jit import Floats
from starbeat.spectra.flattening import FlatSignal, flatten_signal
from starbeat.spectra.noise import RedNoise, fit_red_noise
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.sampling import Grid
from starbeat.spectra.screening import PeakRanker, Ranking, find_peak_frequencies
from starbeat.spectra.signal import SIGMA_PER_MAD, Signal, compute_median
from starbeat.spectra.spectrum import Spectrum

DOMINANT_GAP_FRACTION = 0.6
_SPARSE_EPOCH_COUNT = 100
_RESIDUAL_GRID_COARSENING = 1.6


class WhitenedSeries(NamedTuple):
    """A red-noise filter's innovations with outbursts suppressed, and their inverse variances."""

    value: Floats
    weight: Floats


def convert_to_magnitudes(curve: LightCurve) -> LightCurve:
    """Return total fluxes as magnitudes, point for point, so that the unit does not change a result."""
    if curve.kind == "mag" or curve.is_difference:
        return curve
    # A flux near zero has no magnitude, however small its error, so it gets the faintest one and little
    # weight.
    floor = np.maximum(curve.error, 1e-3 * abs(compute_median(curve.value)) + 1e-300)
    error = np.where(curve.value < floor, np.maximum(floor, compute_median(curve.error)), curve.error)
    flux = np.maximum(curve.value, error + 1e-300)
    value, error = -MAGNITUDES_PER_E_FOLD * np.log(flux), MAGNITUDES_PER_E_FOLD * error / flux
    return curve._replace(value=value, error=error, kind="mag", unit="mag")


def _whiten_series(signal: Signal, noise: RedNoise) -> WhitenedSeries:
    standardized = noise.innovation * np.sqrt(noise.precision)
    squared = (standardized / (3 * SIGMA_PER_MAD * compute_median(np.abs(standardized)) + 1e-12)) ** 2
    typical_precision = compute_median(noise.precision)
    # The cap keeps a dense run of points from outweighing the rest.
    weight = np.minimum(noise.precision / typical_precision, 4.0) * compute_median(signal.weight)
    return WhitenedSeries(noise.innovation / (1 + squared * squared), weight)


class CurveViews:
    """``spectrum`` is that of the curve after `convert_to_magnitudes`, over the default frequencies."""

    def __init__(self, spectrum: Spectrum) -> None:
        self.spectrum, self.signal, self.span = spectrum, spectrum.signal, spectrum.signal.curve.span
        self.limits = min(1 / self.span, spectrum.grid.last / 2), spectrum.grid.last

    def _fit_noise(self, values: Floats) -> RedNoise:
        steps = self.signal.curve.time_steps
        return fit_red_noise(
            self.signal.time, values, self.signal.variance, max(steps[len(steps) // 5], 1e-6)
        )

    @cached_property
    def counted_span(self) -> float:
        """The days over which cycles can surely be counted: the span, less a gap that is most of it."""
        gap = float(self.signal.curve.time_steps[-1])
        return (
            max(self.span - gap, 1e-3 * self.span) if gap > DOMINANT_GAP_FRACTION * self.span else self.span
        )

    @cached_property
    def noise(self) -> RedNoise:
        """The red noise that would explain the whole signal."""
        return self._fit_noise(self.signal.residual)

    @cached_property
    def whitened(self) -> WhitenedSeries:
        return _whiten_series(self.signal, self.noise)

    @cached_property
    def flat(self) -> FlatSignal:
        flat = flatten_signal(self.signal)
        return flat._replace(value=flat.value - flat.weight @ flat.value / flat.weight.sum())

    @cached_property
    def visit_count(self) -> int:
        """The number of groups of points that are more than an hour apart."""
        steps = self.signal.curve.time_steps
        return 1 + len(steps) - int(steps.searchsorted(0.04))

    @cached_property
    def is_sparse(self) -> bool:
        return (
            min(self.signal.effective_count, self.visit_count) < _SPARSE_EPOCH_COUNT
            and not self.signal.is_continuous
        )

    @cached_property
    def band_colors(self) -> tuple[Floats, bool]:
        """Each band's log wavelength about the points' mean, and whether the names gave the wavelengths."""
        curve = self.signal.curve
        colors = np.log([get_wavelength(name) for name in curve.band_names])
        if not (is_known := bool(np.isfinite(colors).all())):
            colors = 0.3 * (np.arange(len(colors)) == curve.main_band_index)
        return colors - colors @ np.bincount(curve.band) / len(curve), is_known

    @cached_property
    def fold_input(self) -> FoldInput:
        signal, noise = self.signal, self.noise
        detrended = signal.clipped - signal.winsorized + signal.residual
        return FoldInput(
            signal.time, signal.clipped, detrended, signal.weight / signal.weight.mean(), signal.group,
            signal.group_count,
            max(signal.effective_count * (1 - signal.group_count / len(signal.time)), 3.0),
            self.band_colors[0][signal.curve.band], noise.decay,
            noise.gain, noise.precision, noise.innovation,
        )  # fmt: skip

    @cached_property
    def peak_ranker(self) -> PeakRanker:
        return PeakRanker(self.signal, self.signal.residual, self.signal.weight, self.limits)

    @cached_property
    def raw_ranker(self) -> PeakRanker:
        """The same without the trend removed, which on a sparse or short curve may be part of the signal."""
        return PeakRanker(self.signal, self.signal.winsorized, self.signal.weight, self.limits)

    @cached_property
    def peaks(self) -> Floats:
        """The frequencies of the spectrum's highest peaks; a sparse curve needs more of them."""
        count = min(max(9000 // len(self.signal.time), 10), 200)
        return find_peak_frequencies(self.spectrum.grid, self.spectrum.power, self.limits, count)

    @cached_property
    def ranking(self) -> Ranking:
        return self.peak_ranker.rank_peaks(self.peaks, 6)

    @cached_property
    def leading_fold(self) -> tuple[Floats, Floats]:
        """The fold features of the first of `ranking`, and the residuals from that fold."""
        rows, residual = extract_fold_features(self.fold_input, self.ranking.frequency[:1].copy())
        return rows[0], residual

    @cached_property
    def residual_noise(self) -> RedNoise:
        return self._fit_noise(self.leading_fold[1])

    @cached_property
    def residual_series(self) -> WhitenedSeries:
        return _whiten_series(self.signal, self.residual_noise)

    @cached_property
    def residual_spectrum(self) -> Spectrum:
        """The spectrum of `residual_series`: further modes, and signals beneath red noise or outbursts."""
        first, spacing, size = self.spectrum.grid
        if self.leading_fold[0][LOG_RESIDUAL] < -1.5:
            # The further modes of a star that one period dominates lie near that period.
            size = min(size, int((6 + 3 * self.ranking.frequency[0]) / spacing))
        grid = Grid(
            first, spacing * _RESIDUAL_GRID_COARSENING, max(math.ceil(size / _RESIDUAL_GRID_COARSENING), 4)
        )
        value, weight = self.residual_series
        return Spectrum(self.signal, grid, compute_classical_power(self.signal.time, weight, value, grid))

    @cached_property
    def residual_ranking(self) -> Ranking:
        spectrum = self.residual_spectrum
        peaks = find_peak_frequencies(spectrum.grid, spectrum.power, self.limits, 4)
        return PeakRanker(self.signal, *self.residual_series, self.limits).rank_peaks(peaks, 3)
