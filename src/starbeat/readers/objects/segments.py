"""Scaling and pooling of segments, the parts of a curve that have their own zero points."""

from dataclasses import replace

import numpy as np

from starbeat.lightcurve import LightCurves
from starbeat.lightcurve.cleaning import renumber
from starbeat.lightcurve.coercion import Mask

MAX_OBSERVERS = 40
MIN_POINTS_PER_OBSERVER = 8


def rescale_segments(batch: LightCurves) -> LightCurves:
    """Multiply each segment of fluxes to the median of the longest segment in its band.

    An aperture collects a fraction of the light, which an offset cannot correct. Calibrated fluxes need no
    factor, and difference fluxes do not determine one.
    """
    if batch.kind != "flux" or not batch.segment.any() or (batch.unit or "").endswith("Jy"):
        return batch
    factors = np.ones(len(batch.value))
    for index in np.unique(batch.object_indices[batch.segment > 0]).tolist():
        curve = batch[index]
        for band in range(0 if curve.is_difference else len(curve.band_names)):
            points = np.flatnonzero(curve.band == band)
            points = points[curve.segment[points].argsort(kind="stable")]
            boundaries = np.flatnonzero(np.diff(curve.segment[points])) + 1
            segments = np.split(batch.offsets[index] + points, boundaries)
            medians = np.array([np.median(batch.value[segment]) for segment in segments])
            for segment, median in zip(segments, medians, strict=True) if (medians > 0).all() else ():
                factors[segment] = medians[np.argmax(list(map(len, segments)))] / median
    return replace(batch, value=batch.value * factors, error=batch.error * factors)


def pool_observers(batch: LightCurves, has_observer: Mask) -> LightCurves:
    """Merge all but each band's most active observers into one segment: they have too few points for more."""
    segment, pooled_code = batch.segment.copy(), int(batch.segment.max()) + 1
    point_keys = (batch.object_indices * (int(batch.band.max()) + 1) + batch.band) * pooled_code + segment
    keys, observers, counts = np.unique(point_keys[has_observer], return_inverse=True, return_counts=True)
    series, ranks = keys // pooled_code, np.empty_like(keys)
    ranks[np.lexsort((-counts, series))] = np.arange(len(keys)) - series.searchsorted(series)
    is_pooled = (ranks >= MAX_OBSERVERS) | (counts < MIN_POINTS_PER_OBSERVER)
    segment[np.flatnonzero(has_observer)[is_pooled[observers]]] = pooled_code
    return replace(batch, segment=renumber(batch.object_indices, len(batch), segment)[0])
