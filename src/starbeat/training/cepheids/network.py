"""The architectures of the Cepheid network, and fitting one to a sample."""

from dataclasses import asdict, replace

import numpy as np

from starbeat.cepheids.funnel import Cuts
from starbeat.cepheids.shapes import CLASSES, FEATURE_COUNT, OTHER, PHASE_COUNT
from starbeat.learning.network import Architecture
from starbeat.learning.weights import Model
from starbeat.training.cepheids.examples import Sample
from starbeat.training.fitting import Examples, Recipe, fit_network

_PAPER = Architecture(
    classes=3, length=PHASE_COUNT, channels=3, filters=(24, 48), block_dropout=0.05, dropout=0.1
)
ARCHITECTURES = {
    "paper": _PAPER,
    "quality": replace(
        _PAPER, classes=4, features=FEATURE_COUNT, hidden=(64, 32), block_dropout=0.0, dropout=0.0
    ),
    "features": Architecture(classes=4, features=FEATURE_COUNT, hidden=(96, 48), dropout=0.05),
    "second-input": replace(_PAPER, channels=1, features=2, hidden=(32,)),
    "dense": replace(_PAPER, head="flatten", hidden=(32, 16)),
    "no-batch-norm": replace(_PAPER, batch_norm=False),
    "three-blocks": replace(_PAPER, filters=(16, 32, 48)),
    "four-blocks": replace(_PAPER, filters=(16, 24, 32, 48), head="mean"),
}
RECIPE = Recipe(epochs=15, weight_decay=0.05)


def fit_cepheid_model(
    sample: Sample,
    architecture: Architecture,
    *,
    band: str,
    cuts: Cuts,
    recipe: Recipe = RECIPE,
    members: int = 1,
    validation: Sample | None = None,
    seed: int = 0,
) -> Model:
    """Return an ensemble of ``members`` networks. Its metadata has the first member's learning curves."""
    features = sample.shapes.features
    arrays = {"centre": features.mean(axis=0), "spread": features.std(axis=0).clip(0.02)}

    def to_examples(part: Sample) -> Examples:
        return Examples(
            part.label.clip(max=architecture.classes - 1), *part.shapes.to_inputs(architecture, arrays)
        )

    training, held_out = to_examples(sample), to_examples(validation) if validation else None
    fits = [
        fit_network(
            architecture, training, recipe=recipe, validation=None if index else held_out, seed=member_seed
        )
        for index, member_seed in enumerate(
            np.random.default_rng(seed).integers(2**31, size=members).tolist()
        )
    ]
    metadata = {"band": band, "cuts": asdict(cuts), "learning_curves": fits[0].curves}
    metadata["type_counts"] = (np.bincount(sample.label, minlength=OTHER)[:OTHER] + 1).tolist()
    classes = (*CLASSES, "overtone")[: architecture.classes]
    return Model("cepheids", classes, architecture, tuple(fit.weights for fit in fits), arrays, metadata)
