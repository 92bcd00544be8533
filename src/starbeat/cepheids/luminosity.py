"""Luminosity and the run's type proportions as evidence for a Cepheid's type."""

import numpy as np
import scipy

from starbeat.cepheids.distances import Distances
from starbeat.cepheids.galaxy import compute_density, compute_dust_column
from starbeat.cepheids.relations import Relations
from starbeat.cepheids.search import Reasons
from starbeat.cepheids.shapes import OTHER
from starbeat.learning.weights import Model
from starbeat.numerics.jit import Floats
from starbeat.numerics.proportions import estimate_proportions, normalize_rows

_NODES = np.linspace(-3, 3, 13)
"""The distances that are integrated over, in standard errors of the distance modulus."""
_TAIL_DEGREES = 4
_ASSUMED_EXTINCTION = 0.25
"""A_Ks, and its error, for a star with a parallax and no colour."""
_MAP_RANGE = 3.0
"""The range of E(J-Ks) over which an unmodelled star is spread."""


def compute_type_density(
    kind: str, distances: Distances, stars: dict[str, Floats], relations: Relations
) -> Floats:
    """Return the density of Cepheids of ``kind`` at each star's observables, or NaN if it lacks them.

    ``stars`` has ``period``, ``ks``, ``l``, ``b``, and ``map_excess`` and ``parallax`` with their ``_err``.
    The density is per steradian, mag of distance modulus, mag of E(J-Ks) and mas of parallax.
    """
    longitude, latitude = stars["l"], stars["b"]
    modulus = stars["ks"] - _ASSUMED_EXTINCTION - relations.evaluate(kind, "ks", stars["period"])
    relative_error = np.nan_to_num(distances.distance_err / distances.distance, nan=_ASSUMED_EXTINCTION / 2)
    distance = np.where(np.isnan(distances.distance), 10 ** (modulus / 5 - 2), distances.distance)
    distance = distance * np.exp(np.outer(_NODES, relative_error))
    density = compute_density(kind, longitude, latitude, distance, relations) * distance**3 * np.log(10) / 5

    ratio = relations["extinction", "j_ks"]["ratio"]
    dust_fraction = compute_dust_column(longitude, latitude, distances.distance, relations)
    dust_error = relations["galaxy", "dust"]["error"] * (dust_fraction - 1) * stars["map_excess"]
    map_error = np.hypot(dust_fraction * stars["map_excess_err"], dust_error)
    excess_error = np.hypot(distances.a_ks_own_err / ratio, map_error)
    expected_excess = dust_fraction * stars["map_excess"]
    map_term = scipy.stats.t.pdf(distances.a_ks / ratio, _TAIL_DEGREES, expected_excess, excess_error)
    # The node spacing limits the resolution in parallax.
    parallax_error = np.hypot(stars["parallax_err"], 0.3 * relative_error / distance)
    parallax_term = scipy.stats.t.pdf(stars["parallax"], _TAIL_DEGREES, 1 / distance, parallax_error)

    has_map, has_parallax = np.isfinite(map_term), np.isfinite(parallax_term[0])
    # Both types get the same floor, so the position of a star outside the model (in the LMC) counts little.
    floor = relations["galaxy", "unmodelled"]["density"]
    density = np.nan_to_num(np.where(has_map, density * map_term, density)) + floor / _MAP_RANGE**has_map
    density *= np.where(has_parallax, parallax_term, 1)
    return np.where(has_map | has_parallax, normalize_rows(np.exp(-(_NODES**2) / 2)) @ density, np.nan)


def get_training_proportions(model: Model) -> Floats:
    """Return the proportions of the two types in training. Models that do not record them had 48 to 11."""
    return normalize_rows(np.array(model.metadata.get("type_counts", (48.0, 11.0))))


def combine_evidence(
    shape_probabilities: Floats, training_proportions: Floats, reasons: Reasons, densities: Floats
) -> Floats:
    """Return the class probabilities after dividing each star's Cepheid probability between the two types.

    ``training_proportions`` and ``densities`` have a row per star and a column per type. The proportions of
    the types are estimated from the stars that passed vetting. A NaN density leaves a star with those alone.
    """
    likelihoods = (shape_probabilities[:, :OTHER] + 1e-300) / training_proportions
    is_vetted = ((reasons == "") | (reasons == "network")) & (shape_probabilities[:, OTHER] < 0.5)
    has_density, priors = np.isfinite(densities).all(axis=1), np.empty(likelihoods.shape)
    default_proportions = normalize_rows(training_proportions.sum(axis=0) + 1e-9)
    priors[:] = estimate_proportions(likelihoods[is_vetted], default_proportions)
    rows = is_vetted & has_density
    scales = estimate_proportions(likelihoods[rows], np.full(2, 0.5), row_priors=densities[rows])
    priors[has_density] = scales * densities[has_density]
    other = shape_probabilities[:, OTHER:]
    return np.hstack([(1 - other) * normalize_rows(likelihoods * priors), other])
