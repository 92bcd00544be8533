"""Positional matching of detections, objects and reference stars. Radii are in arcseconds."""

import numpy as np
import scipy

from starbeat.numerics.jit import Bools, Floats, Ints

_ARCSECOND = np.radians(1 / 3600)
BLEND_SHARE = 0.03
"""A reference star is a blend if its neighbours add this share to its flux."""


def match_one_to_one(targets: Floats, points: Floats, radius: float) -> Ints:
    """Return each point's nearest target within ``radius``; -1 if none, or if another point is nearer."""
    if not len(targets):
        return np.full(len(points), -1)
    separation, nearest = scipy.spatial.KDTree(targets, balanced_tree=False).query(
        points, distance_upper_bound=radius * _ARCSECOND
    )
    by_distance = np.argsort(separation, kind="stable")
    nearest_points = by_distance[np.unique(nearest[by_distance], return_index=True)[1]]
    matched = np.full(len(points), -1)
    matched[nearest_points] = np.where(np.isfinite(separation[nearest_points]), nearest[nearest_points], -1)
    return matched


def match_detections(direction: Floats, pawprint: Ints, radius: float) -> tuple[Ints, Floats]:
    """Return each detection's object index, and the objects' mean directions.

    Two sources in one pawprint are never one object, however close. Rows of one pawprint at the very same
    position, such as those of several apertures, are one source.
    """
    owner, sums = np.empty(len(direction), np.int64), np.empty((0, 3))
    order = np.argsort(pawprint, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(pawprint[order])) + 1):
        sources, source = np.unique(direction[rows], axis=0, return_inverse=True)
        matched = match_one_to_one(sums / np.linalg.norm(sums, axis=1, keepdims=True), sources, radius)
        is_new = matched < 0
        matched[is_new] = len(sums) + np.arange(is_new.sum())
        sums = np.vstack([sums, np.zeros((is_new.sum(), 3))])
        sums[matched] += sources
        owner[rows] = matched[source.ravel()]
    return owner, sums / np.linalg.norm(sums, axis=1, keepdims=True)


def are_blends(
    reference: Floats,
    matched_objects: Ints,
    objects: Floats,
    flux: Floats,
    detection_counts: Ints,
    radius: float,
) -> Bools:
    """Return whether each reference star has unresolved neighbours besides its ``matched_objects`` entry.

    ``flux`` and ``detection_counts`` are per object. A neighbour with under a quarter of the star's
    detections is treated as an artefact.
    """
    pairs = scipy.spatial.KDTree(reference).sparse_distance_matrix(
        scipy.spatial.KDTree(objects), radius * _ARCSECOND, output_type="ndarray"
    )
    star, other = pairs["i"], pairs["j"]
    is_companion = (other != matched_objects[star]) & (
        detection_counts[other] >= 0.25 * detection_counts[matched_objects[star]]
    )
    return np.bincount(star, flux[other] * is_companion, len(reference)) > BLEND_SHARE * flux[matched_objects]
