"""Real light curves made sparser, noisier or otherwise like another survey's."""

import numpy as np

from starbeat.learning.views import convert_to_magnitudes
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.simulation.random_processes import Rng, draw_log_uniform
from starbeat.spectra.groups import center_groups

_MIN_POINT_COUNT = 20


def thin_curve(curve: LightCurve, rng: Rng) -> LightCurve:
    """Return at random one band, a part of the span, or a subset of the points."""
    is_kept = np.ones(len(curve), bool)
    if rng.random() < 0.35:
        is_kept &= curve.band == rng.choice(curve.band)
    if rng.random() < 0.25:
        is_kept &= np.abs(curve.time - rng.choice(curve.time)) < curve.span * rng.uniform(0.3, 0.7)
    indices = np.flatnonzero(is_kept) if is_kept.sum() >= _MIN_POINT_COUNT else np.arange(len(curve))
    if curve.span > 100 and len(indices) > _MIN_POINT_COUNT and rng.random() < 0.75:
        fraction = (_MIN_POINT_COUNT / len(indices)) ** (rng.random() ** 1.8)
        indices = rng.choice(indices, round(fraction * len(indices)), replace=False)
    return curve.take(indices)


def hide_band_names(curve: LightCurve) -> LightCurve:
    return curve._replace(band_names=tuple(f"band {index:02}" for index in range(len(curve.band_names))))


def degrade_curve(curve: LightCurve, rng: Rng, *, is_constant: bool) -> LightCurve:
    """Thin ``curve``, rescale its amplitude and errors, add noise, and at times subtract a reference."""
    curve = convert_to_magnitudes(thin_curve(curve, rng))
    deviation = center_groups(curve.value, np.ones(len(curve)), curve.band.astype(np.int64))
    scale = rng.lognormal(0, 0.6 if is_constant else 0.15)
    noise = (rng.random() < 0.6) * draw_log_uniform(rng, 0.08, 0.9) * scale * float(deviation.std())
    noise *= min(np.sqrt(len(curve) / 150), 1)
    relative_error = rng.lognormal(0, 0.2, len(curve))
    value = curve.value + (scale - 1) * deviation + noise * relative_error * rng.standard_t(7, len(curve))
    error = np.hypot(scale * curve.error, noise * relative_error) * rng.lognormal(0, 0.3)
    curve = curve.with_values(value=value, error=error)
    if curve.kind == "mag" and rng.random() < 0.1:
        flux = 10 ** (-0.4 * (value - np.median(value)))
        reference = [rng.choice(flux[curve.band == code], 4).mean() for code in range(len(curve.band_names))]
        curve = curve._replace(
            value=flux - np.array(reference)[curve.band],
            error=flux * error / MAGNITUDES_PER_E_FOLD, kind="flux",
            unit=None, flags=(*curve.flags, "difference_flux"),
        )  # fmt: skip
    return curve
