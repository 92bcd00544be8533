"""Read the labelled curves, cross-validate a head, and fit it to every star."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from starbeat.errors import InputError
from starbeat.learning.inference import Network, load_network
from starbeat.learning.labels import SUBTYPES
from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats
from starbeat.readers.context import ContextTable, read_context
from starbeat.readers.inputs import read_curves, resolve_band
from starbeat.readers.labels import read_labels, require_matches
from starbeat.readers.options import ReadOptions
from starbeat.training.classes.examples import Examples, measure_background, measure_copies, measure_stars
from starbeat.training.classes.heads import TrainingSet, fit_context_head, fit_head
from starbeat.training.classes.labels import build_label_scheme, normalize_labels
from starbeat.training.classes.validation import (
    compute_taken_shares,
    cross_validate_context,
    cross_validate_head,
    score_outputs,
)
from starbeat.training.folds import assign_folds
from starbeat.training.options import TrainOptions
from starbeat.training.result import Report, Training

EXAMPLE_COUNT, ITERATION_COUNT = 1000, 40
_MIN_CONTEXT_COUNT = 10


def _select_context(table: ContextTable, ids: Sequence[str], labels: Sequence[str]) -> dict[str, Floats]:
    """Return the values for ``ids`` of each column that can tell their ``labels`` apart."""
    if len(set(labels)) < 2:
        raise InputError(
            f"--context compares labelled classes, but every label is {labels[0]!r}; "
            "also label some stars of the classes that it resembles"
        )
    columns = dict(zip(table.names, np.transpose([table.get_row(id) for id in ids]), strict=True))
    usable = {
        name: values for name, values in columns.items() if np.isfinite(values).sum() >= _MIN_CONTEXT_COUNT
    }
    if not usable:
        raise InputError(
            f"--context has no column with values for {_MIN_CONTEXT_COUNT} labelled stars; the curves have "
            f"ids such as {ids[0]!r}, and the table such as {next(iter(table.row_indices), '')!r}"
        )
    if ignored := [name for name in columns if name not in usable]:
        message = f"--context: under {_MIN_CONTEXT_COUNT} labelled stars have {', '.join(ignored)}; not used"
        warnings.warn(message, stacklevel=2)
    return usable


def build_training_set(
    network: Network,
    curves: Sequence[LightCurve],
    labels: Sequence[str],
    options: TrainOptions,
    report: Report,
) -> tuple[TrainingSet, list[int]]:
    """Measure the examples. Also return the indices of the curves that could be measured."""
    rules: dict[str, Any] = {"replaces_classes": options.replace_classes, "fold_count": options.folds}
    build_label_scheme(labels, **rules)
    report(f"Measuring {len(curves):,} labelled stars.")
    stars = measure_stars(network, curves, options.workers)
    indices = stars.star.tolist()
    if skipped := sorted(set(range(len(curves))).difference(indices)):
        message = f"{len(skipped):,} labelled curves cannot be measured, such as {curves[skipped[0]].id!r}"
        warnings.warn(message, stacklevel=2)
    curves, labels = [curves[index] for index in indices], [labels[index] for index in indices]
    scheme, count = build_label_scheme(labels, **rules), (options.examples or EXAMPLE_COUNT) // 2
    report("Measuring degraded copies of them, and simulated stars of the shipped classes on their cadences.")
    data = TrainingSet(
        network,
        scheme,
        scheme.match_outputs(labels),
        replace(stars, star=np.arange(len(stars))),
        measure_copies(network, curves, labels, count, options.seed, options.workers),
        Examples.from_reference(network),
        measure_background(network, curves, count, options.seed, options.workers),
    )
    return data, indices


def fit_classifier(
    data: TrainingSet, labels: Sequence[str], options: TrainOptions, context: Mapping[str, Floats]
) -> Training:
    """``labels`` and each column of ``context`` have an entry for each of ``data.stars``."""
    folds = assign_folds(data.stars.star, labels, options.folds, seed=options.seed)
    settings: dict[str, Any] = {
        "max_iterations": options.epochs or ITERATION_COUNT,
        "rng": np.random.default_rng(options.seed),
    }
    held_out = cross_validate_head(data, folds, **settings)
    head, proportions = fit_head(data, member_count=options.members, **settings)
    outputs = held_out.stars
    if context:
        values = np.column_stack(list(context.values()))
        context_head = fit_context_head(outputs, data.stars.representation, values, data.allowed, **settings)
        head = replace(head, context=context_head)
        outputs = cross_validate_context(data, outputs, values, folds, **settings)
    subtypes = {} if options.replace_classes else SUBTYPES
    priors: dict[str, float] = defaultdict(float)
    for name, proportion in zip(data.scheme.outputs, proportions.tolist(), strict=True):
        priors[subtypes.get(name, name)] += proportion
    metadata = {"subtypes": subtypes, "class_priors": dict(priors), "context_columns": list(context)}
    model = head.to_model(data.scheme.outputs, metadata)
    scores = score_outputs(model, outputs, labels)
    taken = compute_taken_shares(data, held_out.background)
    model = replace(model, metadata={**model.metadata, "cross_validation": scores.as_json(), "taken": taken})
    return Training(model, scores, held_out.learning_curves, taken=taken)


def train(source: Any, labels: Any, options: TrainOptions, reading: ReadOptions, report: Report) -> Training:
    label_by_id = normalize_labels(read_labels(labels), replaces_classes=options.replace_classes)
    context_table = read_context(options.context) if options.context else None
    curves = read_curves(source, reading)
    if options.band:
        band = resolve_band(options.band, curves)
        curves = [curve.select_band(band) for curve in curves if band in curve.band_names]
    require_matches([curve.id for curve in curves], label_by_id)
    curves = [curve for curve in curves if curve.id in label_by_id]
    names = [label_by_id[curve.id] for curve in curves]
    context = _select_context(context_table, [curve.id for curve in curves], names) if context_table else {}
    if context:
        report(f"Context columns: {', '.join(context)}.")
    data, indices = build_training_set(load_network(), curves, names, options, report)
    report(f"Cross-validating in {options.folds} folds, then fitting every star.")
    context = {name: values[indices] for name, values in context.items()}
    return fit_classifier(data, [names[index] for index in indices], options, context)
