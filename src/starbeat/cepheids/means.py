"""Mean J and H from a few epochs, by predicting their curves from the well-sampled Ks one."""

from typing import NamedTuple

import numpy as np

from starbeat.cepheids.bands import find_band
from starbeat.cepheids.funnel import fit_fourier_series
from starbeat.cepheids.relations import Relations, load_relations
from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.numerics.jit import Floats
from starbeat.periods.fourier import FourierFit

_HARMONIC_COUNT = 3
_MIN_FIT_POINTS = 12
# The typical deviation, in magnitudes, of a point of unknown phase from a Cepheid's infrared mean.
_RANDOM_PHASE_ERROR = 0.1


class Mean(NamedTuple):
    """The magnitude of the mean flux, and its standard error."""

    value: float
    error: float


def build_colour_terms(fit: FourierFit, time: Floats) -> Floats:
    """Return a colour curve's design matrix: each Ks harmonic, its quadrature, and both times log P - 1."""
    harmonics = fit.bands[fit.band].coefficients[:_HARMONIC_COUNT]
    waves = harmonics * np.exp(
        2j * np.pi * np.outer((time - fit.epoch) / fit.period, range(1, _HARMONIC_COUNT + 1))
    )
    terms = np.hstack([waves.real, -waves.imag])
    return np.hstack([terms, terms * (np.log10(fit.period).clip(0.5, 1.7) - 1)])


def _compute_robust_mean(values: Floats, points: LightCurve, model_error: float) -> Mean:
    """Return the clipped weighted mean of ``values``. ``model_error`` is common to one night's points."""
    variance = points.error**2 + model_error**2
    is_inlier = (np.abs(values - np.median(values)) < 4 * np.sqrt(variance)) | (len(values) < 4)
    is_inlier |= not is_inlier.any()
    night = np.cumsum(np.diff(points.time, prepend=-np.inf) > 0.3)
    weight = is_inlier / (points.error**2 + np.bincount(night, is_inlier)[night].clip(1) * model_error**2)
    return Mean(float(weight @ values / weight.sum()), float(weight.sum() ** -0.5))


@coerce_arguments
def mean_magnitudes(
    curve: LightCurve, period: float, *, relations: Relations | None = None
) -> dict[str, Mean]:
    """Return the intensity means ``j``, ``h`` and ``ks`` of the curve's bands, for ``period`` in days.

    With under 12 points in Ks the phases are unknown, and the means are plain ones with larger errors.
    """
    relations = relations or load_relations()
    names = {band.lower(): find_band(band, curve.band_names) for band in ("J", "H", "Ks")}
    bands = {band: curve.select_band(name) for band, name in names.items() if name}
    if not bands:
        raise InputError(f"it needs a band named J, H or Ks; the bands are {', '.join(curve.band_names)}")
    if len(bands.get("ks", ())) < _MIN_FIT_POINTS:
        return {
            band: _compute_robust_mean(points.value, points, _RANDOM_PHASE_ERROR)
            for band, points in bands.items()
        }
    fit = fit_fourier_series(bands.pop("ks"), period, refine=False)
    means = {"ks": Mean(fit.intensity_mean, fit.scatter / np.sqrt(fit.kept.sum() - 2 * fit.harmonics))}
    one_cycle = fit.epoch + period * np.arange(32) / 32
    for band, points in bands.items():
        table = relations["colour_curve", band]
        gains = np.ravel(table["gains"])
        intensity = -2.5 * np.log10(np.mean(10 ** (-0.4 * build_colour_terms(fit, one_cycle) @ gains)))
        model_error = np.hypot(table["scatter"], 1.5 * means["ks"].error * np.sqrt(2 * _HARMONIC_COUNT))
        means[band] = _compute_robust_mean(
            points.value - build_colour_terms(fit, points.time) @ gains + intensity, points, model_error
        )
    return means
