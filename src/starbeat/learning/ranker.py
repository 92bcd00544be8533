"""The network that gives a joint distribution over the candidate period, or none, and the label.

The forward pass is written against the array API: NumPy runs it for inference, and JAX for training.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.learning.network import Array, Weights

MAX_CANDIDATES = 24
_ATTENTION_HEADS = 2
_MASKED = -1e4


class RankerOutput(NamedTuple):
    """Indexed by curve, then by slot: slot 0 stands for no period, and slot k for candidate k - 1.

    ``logits`` has a last axis of labels. ``hidden`` is the last layer, and ``context`` has no slot axis.
    """

    logits: Array
    hidden: Array
    context: Array


def initialize_weights(
    candidate_size: int, curve_size: int, label_count: int, width: int, rng: np.random.Generator
) -> dict[str, NDArray[np.float32]]:
    shapes = {
        "curve1": (curve_size, 2 * width), "curve2": (2 * width, 2 * width), "condition": (2 * width, width),
        "none": (2 * width, width), "fold1": (candidate_size, width), "fold2": (width, width),
        "attention": (width, _ATTENTION_HEADS), "context1": ((2 + _ATTENTION_HEADS) * width, 2 * width),
        "context2": (2 * width, 2 * width), "broadcast": (2 * width, width), "joint1": (width, width),
        "joint2": (width, width), "slot_output": (width, label_count),
        "curve_output": (2 * width, label_count),
    }  # fmt: skip
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        gain = 0.2 if name.endswith("output") else 1.0
        weights[f"{name}.kernel"] = rng.normal(0, gain / math.sqrt(inputs), (inputs, outputs)).astype(
            np.float32
        )
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return weights


def run_ranker(
    xp: Any, weights: Weights, candidates: Array, mask: Array, curve: Array,
    drop: Callable[[Array], Array] = lambda x: x,
) -> RankerOutput:  # fmt: skip
    """Apply the network to standardised ``candidates`` (curves, candidates, features) and ``curve``.

    ``curve`` is (curves, 1, features), so that every product is a stack with one matrix for each curve and a
    result does not depend on the batch. ``mask`` is false for padding.
    """

    def dense(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]

    def normalize(x: Array) -> Array:
        return x * (xp.mean(x * x, axis=-1, keepdims=True) + 1e-3) ** -0.5

    def activate(x: Array) -> Array:
        return xp.maximum(x, 0)

    summary = drop(activate(dense("curve1", curve)))
    summary = normalize(summary + activate(dense("curve2", summary)))
    hidden = activate(dense("fold1", candidates) + dense("condition", summary))
    hidden = hidden + activate(dense("fold2", hidden))
    scores = xp.where(mask[..., None], dense("attention", hidden), _MASKED)
    attention = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    attention = attention / xp.sum(attention, axis=1, keepdims=True)
    pooled = xp.reshape(xp.permute_dims(attention, (0, 2, 1)) @ hidden, (len(curve), 1, -1))
    context = drop(activate(dense("context1", xp.concat([summary, normalize(pooled)], axis=-1))))
    context = normalize(context + activate(dense("context2", context)))
    hidden = xp.concat([activate(dense("none", summary)), hidden], axis=1)
    hidden = hidden + activate(dense("joint1", hidden) + dense("broadcast", context))
    hidden = normalize(hidden + activate(dense("joint2", hidden)))
    logits = dense("slot_output", hidden) + dense("curve_output", drop(context))
    is_slot = xp.concat([xp.ones_like(mask[:, :1]), mask], axis=1)
    return RankerOutput(xp.where(is_slot[..., None], logits, _MASKED), hidden, context[:, 0])
