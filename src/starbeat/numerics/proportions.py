"""Estimate a sample's class proportions from a classifier's probabilities (label shift)."""

import numpy as np

from starbeat.numerics.jit import Floats

_MAX_ITERATIONS = 2000
_TOLERANCE = 1e-7


def normalize_rows(weights: Floats) -> Floats:
    """Return ``weights`` scaled to sum to 1 along the last axis."""
    return weights / weights.sum(axis=-1, keepdims=True)


def estimate_proportions(
    likelihoods: Floats,
    default_proportions: Floats,
    *,
    prior_count: float = 10.0,
    row_priors: Floats | None = None,
) -> Floats:
    """Return the class proportions of maximum posterior density, by expectation-maximisation.

    A row's posterior is then ``normalize_rows(likelihoods * proportions * row_priors)``.

    Parameters
    ----------
    likelihoods
        By row and class, up to a factor for each row: a classifier's probabilities divided by the class
        proportions of its training set. Every row needs a positive entry.
    default_proportions
        The result for an empty sample. They must be positive and sum to 1.
    prior_count
        The weight of ``default_proportions``, as a number of rows of known class.
    row_priors
        By row and class: factors on each row's prior, from covariates that the classifier did not see. The
        fit is conditional on them, so a sample that was selected by those covariates does not bias it.
    """
    joint = likelihoods if row_priors is None else likelihoods * row_priors
    proportions = default_proportions
    for _ in range(_MAX_ITERATIONS):
        # Both counts are divided by `proportions`, so that no array of rows by classes is allocated.
        posterior_counts = (1 / (joint @ proportions)) @ joint
        prior_counts = len(joint) if row_priors is None else (1 / (row_priors @ proportions)) @ row_priors
        previous = proportions
        proportions = normalize_rows(
            (previous * posterior_counts + prior_count * default_proportions) / (prior_counts + prior_count)
        )
        if np.abs(proportions - previous).max() < _TOLERANCE:
            break
    return proportions
