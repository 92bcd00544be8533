"""The order in which labels teach a classifier most: uncertain objects first, unlike each other."""

import numpy as np
import pyarrow as pa

from starbeat.numerics.jit import Bools, Floats, Ints
from starbeat.survey.selection import get_float_column

REVIEW_RANK = pa.field(
    "review_rank",
    pa.int64(),
    metadata={"description": "In this report only: objects of uncertain class first, unlike each other"},
)
_DIVERSE_COUNT = 300
"""Objects after this many are ranked by their uncertainty alone."""


def rank_for_labelling(uncertainty: Floats, features: Floats) -> Ints:
    """Return row indices, each with the largest product of uncertainty and distance from those before it.

    Distances are capped at the typical distance between rows, so that outliers do not take every turn.
    """
    squared_norms = (features**2).sum(axis=1)
    squared_distances = np.full(len(features), 2 * features.var(axis=0).sum() + 1e-12)
    remaining, order = np.ones(len(features), bool), []
    for _ in range(min(_DIVERSE_COUNT, len(features))):
        index = int(np.where(remaining, uncertainty * np.sqrt(squared_distances), -1).argmax())
        order.append(index)
        remaining[index] = False
        from_chosen = squared_norms + squared_norms[index] - 2 * features @ features[index]
        squared_distances = np.minimum(squared_distances, from_chosen.clip(1e-12))
    by_uncertainty = np.argsort(-uncertainty, kind="stable")
    return np.append(order, by_uncertainty[remaining[by_uncertainty]]).astype(np.intp)


def _build_features(rows: pa.Table, probabilities: Floats) -> Floats:
    """Return a stand-in for the embeddings: root probabilities, and the log period and log amplitude."""
    logarithms = [np.log10(get_float_column(rows, name).clip(1e-6)) / 2 for name in ("period", "amplitude")]
    return np.column_stack([np.sqrt(probabilities.clip(0)), *logarithms])


def append_review_rank(
    rows: pa.Table, classes: list[str], has_curve: Bools, embeddings: Floats | None
) -> pa.Table:
    """Return ``rows`` with `REVIEW_RANK`, which is null for objects that have no curve or no class."""
    if not classes or REVIEW_RANK.name in rows.schema.names:
        return rows
    probabilities = np.column_stack([get_float_column(rows, f"p_{name}") for name in classes])
    is_known = np.array(classes) != "unknown"
    confidence = np.fmin(probabilities[:, is_known].max(axis=1, initial=0), 1)
    sample_probability = get_float_column(rows, "sample_probability")
    confidence = np.where(np.isnan(sample_probability), confidence, sample_probability)
    indices = np.flatnonzero(has_curve & ~np.isnan(probabilities).all(axis=1))
    if not len(indices):
        return rows
    features = _build_features(rows, probabilities) if embeddings is None else embeddings
    order = rank_for_labelling((1 - confidence[indices]).clip(1e-6), np.nan_to_num(features[indices]))
    ranks = np.zeros(len(rows), np.int64)
    ranks[indices[order]] = 1 + np.arange(len(order))
    return rows.append_column(REVIEW_RANK, pa.array(ranks, mask=ranks == 0))
