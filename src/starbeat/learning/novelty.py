"""How unlike the reference set of known stars an object is."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.learning.labels import LABELS, UNKNOWN, get_family
from starbeat.learning.neighbors import NeighborIndex
from starbeat.numerics.jit import Floats

NEIGHBOR_COUNT = 5
_UNCERTAINTY_GAIN, _CONSTANT_DISCOUNT = 0.75, 0.8
_FAMILY_NAMES = sorted({get_family(label) for label in LABELS} - {UNKNOWN})
_FAMILY_MEMBERS = np.equal.outer([get_family(label) for label in LABELS], _FAMILY_NAMES).astype(float)


class Isolation(NamedTuple):
    """Each row's mean ``distance`` from its nearest reference stars, and its ratio to their own.

    That ratio is a local outlier factor. A new survey changes it less than it changes the distance.
    """

    distance: Floats
    factor: Floats


def measure_isolation(index: NeighborIndex, spacing: Floats, representation: NDArray[Any]) -> Isolation:
    """``spacing`` is each reference star's mean distance from its own neighbours."""
    indices, distances = index.find_nearest(representation, NEIGHBOR_COUNT)
    return Isolation(distances.mean(axis=1), distances.sum(axis=1) / spacing[indices].sum(axis=1))


def compute_novelty(probabilities: Floats, isolation: Isolation) -> Floats:
    """Return a number that rises with isolation and with doubt about the family.

    It is low for a star that is probably constant, however unusual its noise is.
    """
    uncertainty = np.sqrt((1 - (probabilities @ _FAMILY_MEMBERS).max(axis=1)).clip(0))
    variability = 1 - _CONSTANT_DISCOUNT * probabilities[:, LABELS.index("constant")]
    return (
        np.sqrt(isolation.distance * isolation.factor) * (1 + _UNCERTAINTY_GAIN * uncertainty) * variability
    )


def compute_anomaly_scores(arrays: Mapping[str, Any], probabilities: Floats, isolation: Isolation) -> Floats:
    """Return the quantile of each row's novelty, given a network's ``arrays``. It nears 1 beyond them."""
    quantiles, novelty = arrays["novelty_quantiles"], compute_novelty(probabilities, isolation)
    excess = 1 - quantiles[-1] / np.maximum(novelty, quantiles[-1])
    return (np.interp(novelty, quantiles, np.arange(len(quantiles))) + excess) / len(quantiles)
