"""Cross-validation of a head, on the labelled stars and on the background."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from starbeat.learning.classifier import choose_class
from starbeat.learning.head import Head
from starbeat.learning.labels import LABELS, SUBTYPES, UNKNOWN
from starbeat.learning.weights import Model
from starbeat.numerics.jit import Floats, Ints
from starbeat.training.classes.examples import Examples
from starbeat.training.classes.heads import TrainingSet, fit_context_head, fit_head
from starbeat.training.classes.labels import list_ancestry
from starbeat.training.scores import Scores, compute_scores

type LearningCurve = dict[str, list[float]]


@dataclass(frozen=True, eq=False)
class HeldOutOutputs:
    """The probabilities of each star and background row, by a head that was fitted without it."""

    stars: Floats
    background: Floats
    learning_curves: list[LearningCurve]


def _record_iteration(
    curve: LearningCurve, data: TrainingSet, parts: dict[str, Examples], head: Head
) -> None:
    for prefix, stars in parts.items():
        outputs, allowed = head.predict(stars.probabilities, stars.representation), data.allowed[stars.star]
        curve[f"{prefix}loss"].append(float(-np.log((outputs * allowed).sum(axis=1)).mean()))
        curve[f"{prefix}accuracy"].append(
            float(allowed[np.arange(len(stars)), outputs.argmax(axis=1)].mean())
        )


def cross_validate_head(
    data: TrainingSet, folds: Ints, *, max_iterations: int, rng: np.random.Generator
) -> HeldOutOutputs:
    """``folds`` has the fold of each row of ``data.stars``."""
    fold_count, background = folds.max() + 1, Examples.joined([data.reference, data.simulated])
    background_folds = rng.integers(fold_count, size=len(background))
    reference_folds, simulated_folds = np.split(background_folds, [len(data.reference)])
    stars, others = (np.empty((len(rows), len(data.scheme.outputs))) for rows in (data.stars, background))
    curves = []
    for fold in range(fold_count):
        held_out, kept = data.stars.take(folds == fold), data.stars.take(folds != fold)
        training = replace(
            data,
            stars=kept,
            copies=data.copies.take(np.isin(data.copies.star, kept.star)),
            reference=data.reference.take(reference_folds != fold),
            simulated=data.simulated.take(simulated_folds != fold),
        )
        curve: LearningCurve = defaultdict(list)
        parts = {
            "": kept.take(rng.permutation(len(kept))[:200]),
            "validation_": held_out.take(rng.permutation(len(held_out))[:200]),
        }
        observe = partial(_record_iteration, curve, data, parts)
        head, _ = fit_head(training, member_count=1, max_iterations=max_iterations, rng=rng, observe=observe)
        stars[folds == fold] = head.predict(held_out.probabilities, held_out.representation)
        rows = background.take(background_folds == fold)
        others[background_folds == fold] = head.predict(rows.probabilities, rows.representation)
        curves.append(dict(curve))
    return HeldOutOutputs(stars, others, curves)


def cross_validate_context(
    data: TrainingSet,
    outputs: Floats,
    context: Floats,
    folds: Ints,
    *,
    max_iterations: int,
    rng: np.random.Generator,
) -> Floats:
    """Return the held-out ``outputs`` of ``data.stars``, corrected by ``context`` fold by fold."""
    columns, adjusted = (outputs, data.stars.representation, context), outputs.copy()
    for fold in range(folds.max() + 1):
        kept, held_out = ([values[rows] for values in columns] for rows in (folds != fold, folds == fold))
        allowed = data.allowed[data.stars.star[folds != fold]]
        head = fit_context_head(kept[0], kept[1], kept[2], allowed, max_iterations=max_iterations, rng=rng)
        adjusted[folds == fold] = head.adjust_probabilities(*held_out)
    return adjusted


def score_outputs(model: Model, outputs: Floats, labels: Sequence[str]) -> Scores:
    """Compare each star's class with its label, at the label's own level: subtype, class or family."""
    names, predicted = sorted(set(labels)), []
    for label, row in zip(labels, outputs, strict=True):
        result = choose_class(model, row, is_unlike_training=False)
        ancestry = list_ancestry(result.subtype or result.label)
        is_right = label == ancestry[0] or (
            label in ancestry and not (label in model.classes and ancestry[0] in names)
        )
        predicted.append(label if is_right else next((n for n in ancestry if n in names), result.label))
    return compute_scores(labels, predicted, names)


def compute_taken_shares(data: TrainingSet, outputs: Floats) -> dict[str, dict[str, float]]:
    """Return the share of the background that each new class takes: ``all``, and by shipped class."""
    codes = np.vstack([data.reference.probabilities, data.simulated.probabilities]).argmax(axis=1)
    classes = np.array([SUBTYPES.get(label, label) for label in LABELS])[codes]
    sizes, shares = Counter(classes.tolist()), {}
    for index in np.flatnonzero(data.scheme.is_new).tolist():
        is_taken = outputs.argmax(axis=1) == index
        counts = Counter(classes[is_taken & (classes != UNKNOWN)].tolist())
        by_class = sorted(
            ((name, count / sizes[name]) for name, count in counts.items()), key=lambda x: -x[1]
        )
        shares[data.scheme.outputs[index]] = {"all": float(is_taken.mean()), "constant": 0.0} | dict(by_class)
    return shares
