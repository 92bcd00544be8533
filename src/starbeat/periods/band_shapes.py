"""Each band's mean, amplitude and Fourier parameters, with standard errors.

The errors are those of a linear model about the fitted series. It has the fit's prior on each harmonic, and
two harmonics more than the fit, since leaving them out adds to the uncertainty of the amplitude.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.numerics.jit import Bools, Floats, kernel, step
from starbeat.numerics.linear import cholesky, dot, solve_lower
from starbeat.periods.fourier import FourierFit

_EXTRA_HARMONICS = 2
_BAND_SHAPE_FRACTION = 0.15
"""The expected difference between one band's shape and the shape of all bands, relative to the amplitude."""
_PRIOR_DEGREES_OF_FREEDOM = 4.0
"""The weight of the stated errors against the residuals, in estimating a band's noise."""
_ROBUST_VARIANCE_FACTOR = 1.15
"""Clipping both raises the variance of the estimates and lowers that of the residuals."""
_MAX_DESIGN_POINTS = 1000
_PHASE_COUNT = 128
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class BandShape(NamedTuple):
    """A row of ``bands.parquet``. A harmonic that was not fitted has NaN."""

    band: str
    n_points: int
    intensity_mean: float
    amplitude: float
    r21: float
    phi21: float
    r31: float
    phi31: float
    intensity_mean_err: float
    amplitude_err: float
    r21_err: float
    phi21_err: float
    r31_err: float
    phi31_err: float


@step
def _fill_design_row(phase: float, coefficients: NDArray[np.complex128], row: Floats) -> None:
    """Set ``row`` to the derivatives by the mean, a gain on the series, and each harmonic's two parts."""
    rotation = complex(math.cos(math.tau * phase), math.sin(math.tau * phase))
    wave, row[0], row[1] = rotation, 1.0, 0.0
    for k in range(len(row) // 2 - 1):
        row[2 * k + 2], row[2 * k + 3] = wave.real, -wave.imag
        if k < len(coefficients):
            row[1] += (coefficients[k] * wave).real
        wave *= rotation


@step
def _fill_gradients(coefficients: NDArray[np.complex128], is_magnitude: bool, gradients: Floats) -> None:
    """Set the rows of ``gradients`` for the intensity mean, the amplitude, R21, phi21, R31 and phi31."""
    row = np.empty(gradients.shape[1])
    lowest, highest, lowest_phase, highest_phase, total_flux = math.inf, -math.inf, 0.0, 0.0, 0.0
    for index in range(_PHASE_COUNT):
        _fill_design_row(index / _PHASE_COUNT, coefficients, row)
        if row[1] < lowest:
            lowest, lowest_phase = row[1], index / _PHASE_COUNT
        if row[1] > highest:
            highest, highest_phase = row[1], index / _PHASE_COUNT
        flux = math.exp(-row[1] / MAGNITUDES_PER_E_FOLD) if is_magnitude else 1.0
        total_flux += flux
        for column in range(len(row)):
            gradients[0, column] += flux * row[column]
    _fill_design_row(highest_phase, coefficients, gradients[1])
    _fill_design_row(lowest_phase, coefficients, row)
    for column in range(len(row)):
        gradients[0, column] /= total_flux
        gradients[1, column] -= row[column]
    for k in range(2, min(len(coefficients), 3) + 1):
        ratio = abs(coefficients[k - 1]) / abs(coefficients[0])
        for order, ratio_factor, phase_factor in ((k, ratio, 1.0), (1, -ratio, -1.0 * k)):
            unit = coefficients[order - 1] * (1 / abs(coefficients[order - 1]) ** 2)
            gradients[2 * k - 2, 2 * order] = ratio_factor * unit.real
            gradients[2 * k - 2, 2 * order + 1] = ratio_factor * unit.imag
            gradients[2 * k - 1, 2 * order] = -phase_factor * unit.imag
            gradients[2 * k - 1, 2 * order + 1] = phase_factor * unit.real


@step
def _estimate_noise(error: Floats, residual: Floats, is_used: Bools, dof: float) -> tuple[float, float]:
    """Return the variance to add to each stated one, and a factor on the sums."""
    count = squared_residuals = squared_errors = chi2 = 0.0
    for n in range(len(error)):
        count += is_used[n]
        squared_residuals += is_used[n] * residual[n] ** 2
        squared_errors += is_used[n] * error[n] ** 2
    excess = max(squared_residuals / dof - squared_errors / count, 1e-6 * squared_residuals / dof, 1e-300)
    for n in range(len(error)):
        chi2 += is_used[n] * residual[n] ** 2 / (error[n] ** 2 + excess)
    return excess, _ROBUST_VARIANCE_FACTOR * (chi2 + _PRIOR_DEGREES_OF_FREEDOM) / (
        dof + _PRIOR_DEGREES_OF_FREEDOM
    )


@kernel
def _compute_errors(
    phase: Floats, error: Floats, residual: Floats, is_used: Bools, used_count: int,
    coefficients: NDArray[np.complex128], other_information: float, is_magnitude: bool,
) -> Floats:  # fmt: skip
    """Return the standard errors of one band, in the order of `_fill_gradients`.

    ``other_information`` is the inverse variance of a harmonic from the other bands, relative to the variance
    of the series; 0 if there are none.
    """
    size = 2 * (len(coefficients) + _EXTRA_HARMONICS + 1)
    fitted_count = 2.0 + len(coefficients) * (1 if other_information else 2)
    excess, factor = _estimate_noise(error, residual, is_used, used_count**2 / (used_count + fitted_count))
    information, row = np.zeros((size, size)), np.empty(size)
    sampled_fraction = min(1.0, _MAX_DESIGN_POINTS / used_count)
    for n in range(len(phase)):
        if is_used[n] and n * _GOLDEN_RATIO % 1 < sampled_fraction:
            _fill_design_row(phase[n], coefficients, row)
            weight = 1 / ((error[n] ** 2 + excess) * factor * sampled_fraction)
            for a in range(size):
                for b in range(a + 1):
                    information[a, b] += weight * row[a] * row[b]
    variance = 0.0
    for coefficient in coefficients:
        variance += abs(coefficient) ** 2 / 2
    information[1, 1] += 1.0
    for a in range(2, size):
        prior = 2.0 / (a // 2) ** 3
        if other_information:
            prior = 1 / (1 / prior + other_information) + _BAND_SHAPE_FRACTION**2 * prior
        information[a, a] += 1 / (prior * (variance + 1 / information[0, 0]))
    gradients, errors = np.zeros((6, size)), np.empty(6)
    _fill_gradients(coefficients, is_magnitude, gradients)
    is_definite = cholesky(information, size)
    for index in range(6):
        solve_lower(information, gradients[index], size)
        errors[index] = math.sqrt(dot(gradients[index], gradients[index])) if is_definite else math.nan
    return errors


def _compute_fourier_parameters(coefficients: list[complex], order: int) -> tuple[float, float]:
    """Return R_k1 and phi_k1 for k = ``order``."""
    if len(coefficients) < order or not coefficients[0]:
        return math.nan, math.nan
    first, harmonic = coefficients[0], coefficients[order - 1]
    return abs(harmonic) / abs(first), (cmath.phase(harmonic) - order * cmath.phase(first)) % math.tau


def measure_band_shapes(fit: FourierFit) -> list[BandShape]:
    """Return a `BandShape` for each band of ``fit``, in the convention of its own `r21` and `phi21`."""
    curve, shapes = fit.curve, []
    phase, is_magnitude = (curve.time - fit.epoch) / fit.period, curve.kind == "mag"
    # A series' variance is about an eighth of its squared amplitude, and a harmonic has half the weight.
    information = {
        name: band.n_points * (band.amplitude / band.scatter) ** 2 / 16 if band.scatter else 0.0
        for name, band in fit.bands.items()
    }
    for code, (name, point_count) in enumerate(curve.points_by_band.items()):
        band, is_used = fit.bands[name], fit.kept & (curve.band == code)
        other_information = float(sum(value for other, value in information.items() if other != name))
        errors = _compute_errors(
            phase, curve.error, fit.residual, is_used, max(band.n_points, 1), band.coefficients,
            other_information, is_magnitude,
        ).tolist()  # fmt: skip
        faintness = (band.coefficients[:3] if is_magnitude else -band.coefficients[:3]).tolist()
        ratios = [value for order in (2, 3) for value in _compute_fourier_parameters(faintness, order)]
        values = [band.intensity_mean, band.amplitude, *ratios]
        errors = [error if value == value else math.nan for value, error in zip(values, errors, strict=True)]
        shapes.append(BandShape(name, point_count, *values, *errors))
    return shapes
