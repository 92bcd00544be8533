"""Fit a `Head` to labelled stars, against a background of stars that must keep the network's answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from starbeat.learning.head import (
    MIN_PROBABILITY,
    ContextHead,
    Head,
    build_context_rows,
    compute_context_kernel,
    compute_kernel,
)
from starbeat.learning.inference import Network, Singles
from starbeat.learning.labels import LABELS, UNKNOWN
from starbeat.learning.network import softmax
from starbeat.numerics.jit import Bools, Floats, Ints
from starbeat.numerics.proportions import normalize_rows
from starbeat.training.classes.examples import Examples
from starbeat.training.classes.labels import LabelScheme
from starbeat.training.classes.logistic import LogisticProblem, fit_logistic

_PRIOR_VARIANCE, _CONTEXT_PRIOR_VARIANCE = 100.0, 50.0
_NEW_CLASS_PRIOR = 0.04
_MIN_OVERLAP = 0.02
"""Under ``--replace-classes``, a shipped label with a smaller share of every new class is mostly unknown."""
_MIN_NEW_CLASS_WEIGHT, _COPY_WEIGHT = 30.0, 0.5
_MIN_BACKGROUND_WEIGHT, _BACKGROUND_PER_NEW_STAR = 80.0, 16.0
_SIMULATED_SHARE = 0.3
_CONSTANT_WEIGHT = 4.0
"""Most stars of a survey are constant, so taking a small share of them would swamp a new class."""
_HALVING_LABEL_COUNT = 2.0
"""The number of the user's stars with a shipped label at which its background has half its weight."""
_MAX_STAR_LANDMARKS, _BACKGROUND_LANDMARK_COUNT = 700, 300
_MAX_STORED_STARS, _QUANTILE_COUNT = 3000, 200


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """``allowed`` marks the outputs that agree with each label, and is indexed by `Examples.star`."""

    network: Network
    scheme: LabelScheme
    allowed: Bools
    stars: Examples
    copies: Examples
    reference: Examples
    simulated: Examples


def _compute_star_weights(allowed: Bools, is_new: Bools) -> Floats:
    """A star weighs about 1, and more if its label is rare."""
    _, codes, counts = np.unique(allowed, axis=0, return_inverse=True, return_counts=True)
    sizes = counts[codes]
    weight = np.minimum((sizes.mean() / sizes) ** 0.5, 3)
    weight /= weight.mean()
    return np.maximum(weight, allowed[:, is_new].any(axis=1) * _MIN_NEW_CLASS_WEIGHT / sizes)


def _compute_claims(data: TrainingSet) -> Floats:
    """Return the share of each shipped label that each new class starts from, by Bayes's rule."""
    members = data.allowed[data.stars.star] & data.scheme.is_new
    overlap = (data.stars.probabilities + 1e-3).T @ members / members.sum(axis=0).clip(1)
    rival = data.reference.probabilities.mean(axis=0) / _NEW_CLASS_PRIOR + _MIN_OVERLAP
    if data.scheme.replaces_classes:
        rival[data.scheme.map_shipped_labels()[:, data.scheme.outputs.index(UNKNOWN)] > 0] = _MIN_OVERLAP
    return overlap / (rival + overlap.sum(axis=1))[:, None]


def _compute_background_weights(data: TrainingSet, claims: Floats, new_class_weight: float) -> Floats:
    """Return the weights of the reference and simulated rows. Where the user's labels speak, they yield."""
    allowed = data.allowed[data.stars.star]
    label_counts = data.scheme.map_shipped_labels() @ (allowed * ~data.scheme.is_new).sum(axis=0)
    label_counts[data.scheme.map_shipped_labels()[:, data.scheme.outputs.index(UNKNOWN)] > 0] = 0
    by_label = (1 - claims.sum(axis=1)) / (1 + np.sqrt(label_counts / _HALVING_LABEL_COUNT))
    by_label[LABELS.index("constant")] *= _CONSTANT_WEIGHT
    total = _MIN_BACKGROUND_WEIGHT + _BACKGROUND_PER_NEW_STAR * new_class_weight
    parts = (data.reference, 1 - _SIMULATED_SHARE), (data.simulated, _SIMULATED_SHARE)
    return np.concatenate(
        [rows.probabilities @ by_label * total * share / max(len(rows), 1) for rows, share in parts]
    )


def _draw_rows(weight: Floats, count: int, rng: np.random.Generator) -> Ints:
    return np.sort(np.argsort(rng.exponential(size=len(weight)) / (weight + 1e-12))[:count])


def _draw_landmarks(
    stars: Singles, star_weight: Floats, background: Singles, rng: np.random.Generator
) -> Singles:
    """Return labelled stars, and background stars with a preference for those that resemble them."""
    selected = stars[_draw_rows(star_weight**2, _MAX_STAR_LANDMARKS, rng)]
    similarity = compute_kernel(background, selected).max(axis=1).astype(float)
    return np.vstack([selected, background[_draw_rows(similarity**2, _BACKGROUND_LANDMARK_COUNT, rng)]])


def fit_head(
    data: TrainingSet,
    *,
    member_count: int,
    max_iterations: int,
    rng: np.random.Generator,
    observe: Callable[[Head], object] | None = None,
) -> tuple[Head, Floats]:
    """Return the mean of ``member_count`` heads with different landmarks, and the outputs' proportions.

    ``observe`` receives the head of each iteration.
    """
    destinations, claims = data.scheme.map_shipped_labels(), _compute_claims(data)
    inheritance = (1 - claims.sum(axis=1, keepdims=True)) * destinations + claims
    star_weight = np.zeros(len(data.allowed))
    star_weight[data.stars.star] = _compute_star_weights(data.allowed[data.stars.star], data.scheme.is_new)
    copy_weight = (
        star_weight * _COPY_WEIGHT / np.bincount(data.copies.star, minlength=len(star_weight)).clip(2)
    )
    new_class_weight = (star_weight @ data.allowed[:, data.scheme.is_new]).max(initial=0)
    background = Examples.joined([data.reference, data.simulated])
    rows = Examples.joined([data.stars, data.copies, background])
    is_label = rows.star >= 0
    target = np.vstack([data.allowed[rows.star[is_label]], background.probabilities @ destinations])
    background_weight = _compute_background_weights(data, claims, new_class_weight)
    row_weight = np.concatenate(
        [star_weight[data.stars.star], copy_weight[data.copies.star], background_weight]
    )
    offset = np.log(rows.probabilities @ inheritance + MIN_PROBABILITY)
    stored = data.stars.representation[_draw_rows(star_weight[data.stars.star], _MAX_STORED_STARS, rng)]
    members = []
    for _ in range(member_count):
        landmarks = _draw_landmarks(
            data.stars.representation, row_weight[: len(data.stars)], background.representation, rng
        )
        problem = LogisticProblem(
            compute_kernel(rows.representation, landmarks),
            compute_kernel(landmarks, landmarks),
            offset,
            target,
            is_label,
            row_weight,
            _PRIOR_VARIANCE,
        )
        build_head = partial(Head, data.network, inheritance, landmarks, star_representations=stored)
        observe_weights = observe and partial(lambda build, weights: observe(build(weights)), build_head)
        members.append(build_head(fit_logistic(problem, max_iterations, observe_weights)))
    landmarks, codes = np.unique(np.vstack([head.landmarks for head in members]), axis=0, return_inverse=True)
    weights = np.zeros((len(landmarks), len(data.scheme.outputs)), np.float32)
    np.add.at(weights, codes, np.vstack([head.weights for head in members]) / member_count)
    head = replace(members[0], landmarks=landmarks, weights=weights)
    return head, normalize_rows(row_weight @ head.predict(rows.probabilities, rows.representation))


def _fit_exponent(log_probabilities: Floats, target: Floats, weight: Floats) -> Floats:
    """Return the power of the probabilities that fits ``target`` best: below 1 if they are overconfident."""

    def compute_loss(exponent: float) -> float:
        return float(-weight @ np.log((softmax(exponent * log_probabilities) * target).sum(axis=1)))

    return np.array(minimize_scalar(compute_loss, bounds=(0, 1), method="bounded").x)


def fit_context_head(
    probabilities: Floats,
    representation: Singles,
    context: Floats,
    allowed: Bools,
    *,
    max_iterations: int,
    rng: np.random.Generator,
) -> ContextHead:
    """Fit a correction by ``context`` to the ``probabilities`` that a head gave to held-out stars."""
    shares = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
    columns = (values[np.isfinite(values)] for values in context.T)
    quantiles = np.array([np.quantile(values if len(values) else [0.0], shares) for values in columns])
    rows, is_labelled = build_context_rows(quantiles, context, representation), allowed.any(axis=0)
    weight = _compute_star_weights(allowed, np.zeros_like(is_labelled))
    landmarks = rows[_draw_rows(weight**2 * np.isfinite(context).any(axis=1), _MAX_STAR_LANDMARKS, rng)]
    log_probabilities, target = np.log(probabilities[:, is_labelled]), allowed[:, is_labelled].astype(float)
    exponent = _fit_exponent(log_probabilities, target, weight)
    problem = LogisticProblem(
        compute_context_kernel(len(quantiles), rows, landmarks),
        compute_context_kernel(len(quantiles), landmarks, landmarks),
        exponent * log_probabilities,
        target,
        np.ones(len(rows), bool),
        weight,
        _CONTEXT_PRIOR_VARIANCE,
    )
    return ContextHead(quantiles, landmarks, fit_logistic(problem, max_iterations), is_labelled, exponent)
