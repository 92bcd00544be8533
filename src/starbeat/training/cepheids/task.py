"""``starbeat train --task cepheids``: choose an architecture by cross-validation, then fit every star."""

import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from starbeat.cepheids.funnel import Cuts
from starbeat.cepheids.shapes import CLASSES, OTHER
from starbeat.errors import InputError
from starbeat.options import split_list
from starbeat.readers.options import ReadOptions
from starbeat.training.cepheids.examples import SHARES, simulate_sample
from starbeat.training.cepheids.labelled import read_band, read_stars
from starbeat.training.cepheids.mismatch import Trials, inject_stars, run_trials
from starbeat.training.cepheids.network import ARCHITECTURES, RECIPE, fit_cepheid_model
from starbeat.training.folds import assign_folds
from starbeat.training.options import TrainOptions
from starbeat.training.result import Report, Training

_EXAMPLES_PER_STAR = 60
_EXAMPLE_LIMITS = (12_000, 90_000)


def _check_counts(counts: Counter[str], cuts: Cuts, fold_count: int) -> str:
    """Raise or warn if a class has fewer than ``fold_count`` stars; return the counts as text."""
    text = ", ".join(f"{name} {counts[name]:,}" for name in CLASSES)
    if max(counts["classical"], counts["type2"]) < fold_count:
        raise InputError(
            f"training needs {fold_count} or more stars labelled classical or type2, with periods of "
            f"{cuts.min_period:g}-{cuts.max_period:g} d; there are: {text}"
        )
    for name in (name for name in CLASSES if counts[name] < fold_count):
        warnings.warn(f"with {counts[name]} stars, the model can learn little of {name}", stacklevel=4)
    return text


def train(source: Any, labels: Any, options: TrainOptions, reading: ReadOptions, report: Report) -> Training:
    names = list(ARCHITECTURES) if options.architectures == "all" else split_list(options.architectures)
    if not names or not set(names) <= set(ARCHITECTURES):
        raise InputError(f"--architectures must be 'all', or some of {', '.join(ARCHITECTURES)}; got {names}")
    cuts = Cuts(**{name: value for name in ("min_period", "max_period") if (value := getattr(options, name))})
    stars, band = read_stars(source, labels, options.band, options.periods, reading)
    truth = [CLASSES[min(star.get_label(cuts), OTHER)] for star in stars]
    counts, seed = Counter(truth), options.seed
    description = _check_counts(counts, cuts, options.folds)
    report(f"Training in the band {band} on {len(stars):,} stars: {description}.")
    report("Scores leave out other stars in which no period is found.")

    quiet = read_band(options.noise, band, reading)[0] if options.noise else []
    size = options.examples or int(np.clip(_EXAMPLES_PER_STAR * len(stars), *_EXAMPLE_LIMITS))
    weights = {name: counts[name] ** 0.5 for name in CLASSES[:OTHER]}
    shares = SHARES | {name: 0.65 * weight / sum(weights.values()) for name, weight in weights.items()}
    hosts = [star.curve for star in stars] + quiet
    sample = simulate_sample(stars, hosts, size, cuts=cuts, quiet_hosts=quiet, shares=shares, seed=seed)
    fold_indices = assign_folds([star.id for star in stars], truth, options.folds, seed=seed)
    folds = [[stars[i] for i in np.flatnonzero(fold_indices == index)] for index in range(options.folds)]
    recipe = replace(RECIPE, epochs=options.epochs or RECIPE.epochs)
    fit_model = partial(fit_cepheid_model, band=band, cuts=cuts, recipe=recipe, seed=seed)

    masks, models, scores = [np.isin(sample.star_id, [star.id for star in fold]) for fold in folds], {}, {}
    for name in names:
        models[name] = [
            fit_model(sample.take(~mask), ARCHITECTURES[name], validation=sample.take(mask)) for mask in masks
        ]
        trials = [
            run_trials(model, fold, [star.curve for star in fold], replace(cuts, amplitude=0))
            for model, fold in zip(models[name], folds, strict=True)
        ]
        scores[name] = Trials.joined(trials).scores()
        report(
            f"  {name} ({ARCHITECTURES[name].n_parameters:,} parameters): accuracy "
            f"{scores[name].accuracy:.3f}, macro F1 {scores[name].macro_f1():.3f}"
        )
    best = max(names, key=lambda name: scores[name].macro_f1())
    trial_count = min(size, 33_000) // options.folds + 1
    trials = [
        run_trials(model, *inject_stars(fold, quiet, trial_count, noise="residuals", seed=seed), cuts)
        for model, fold in zip(models[best], folds, strict=True)
        if quiet
    ]
    model = fit_model(sample, ARCHITECTURES[best], members=options.members)
    notes = {"architecture": best, "seed": seed, "cross_validation": scores[best].as_json()}
    learning_curves = [fold_model.metadata["learning_curves"] for fold_model in models[best]]
    model = replace(model, metadata={**model.metadata, **notes})
    return Training(model, scores[best], learning_curves, Trials.joined(trials) if quiet else None)
