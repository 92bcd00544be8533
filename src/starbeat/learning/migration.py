"""Users' classifiers at feature versions 1 and 2, whose features are estimated from today's.

`starbeat.training.migration` fits the map between the two.
"""

import numpy as np
from numpy.typing import NDArray

from starbeat.learning.network import softmax
from starbeat.learning.weights import SHIPPED, Model, load_model
from starbeat.numerics.jit import Floats

MAP_PATH = SHIPPED / "migration.npz"
_MAX_STANDARD_SCORE = 6.0


def compute_migrated_outputs(model: Model, descriptor: NDArray[np.float32]) -> tuple[Floats, Floats]:
    """Return the probabilities of ``model``, and its standardised inputs, for a `Prediction.descriptor`."""
    feature_map = load_model(MAP_PATH)
    estimates = dict(
        zip(feature_map.classes, feature_map.logits(features=descriptor[None])[0, 0].tolist(), strict=True)
    )
    is_first_version = model.metadata["feature_version"] == 1
    names = feature_map.metadata["first_version_features"] if is_first_version else model.metadata["features"]
    inputs = (np.array([estimates[name] for name in names]) - model.arrays["mean"]) / model.arrays["scale"]
    inputs = inputs.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
    logits = model.logits(features=inputs[None])[:, 0] / model.metadata["temperature"]
    return (softmax(logits.mean(axis=0)) if is_first_version else softmax(logits).mean(axis=0)), inputs
