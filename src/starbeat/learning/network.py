"""One family of networks, from a plain perceptron to the CNNs of Dékány et al. (2019).

The forward pass is written against the array API: NumPy runs it for inference, and JAX for training.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError

Array = Any
Weights = Mapping[str, Array]
_VARIANCE_FLOOR = 1e-3
_BLOCK_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Convolutional blocks over a sequence, joined by scalar features, then dense layers and a softmax.

    Attributes
    ----------
    length, channels
        The sequence's shape. Without blocks there is no sequence.
    features
        How many scalars join after the blocks.
    filters
        For each block (convolution, batch norm, ELU, pooling by two), its number of filters.
    head
        How the last block's output becomes a vector.
    hidden
        The sizes of the dense layers before the softmax.
    block_dropout, dropout
        The share of units dropped in training: after the first block; and after the head and each dense
        layer.
    """

    classes: int
    length: int = 0
    channels: int = 0
    features: int = 0
    filters: tuple[int, ...] = ()
    width: int = 3
    batch_norm: bool = True
    head: Literal["max", "mean", "flatten"] = "max"
    hidden: tuple[int, ...] = ()
    block_dropout: float = 0.0
    dropout: float = 0.0

    def __post_init__(self) -> None:
        for name in ("filters", "hidden"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not (self.filters or self.features):
            raise InputError("a network needs convolutional blocks, scalar features or both")
        if self.filters and not (self.channels and self.length >> len(self.filters) and self.width % 2):
            raise InputError("blocks need an odd width, and a sequence that each of them can halve")

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of weights, batch-norm statistics included."""
        shapes: dict[str, tuple[int, ...]] = {}
        size = self.channels if self.filters else 0
        for block, filters in enumerate(self.filters):
            shapes[f"block{block}.kernel"] = (self.width * size, filters)
            for name in ("bias", *("scale", "shift", "mean", "variance") * self.batch_norm):
                shapes[f"block{block}.{name}"] = (filters,)
            size = filters
        size = size * (self.length >> len(self.filters) if self.head == "flatten" else 1) + self.features
        for layer, units in enumerate((*self.hidden, self.classes)):
            shapes |= {f"dense{layer}.kernel": (size, units), f"dense{layer}.bias": (units,)}
            size = units
        return shapes

    @property
    def n_parameters(self) -> int:
        return sum(map(math.prod, self.shapes.values()))


@dataclass
class TrainingPass:
    """What differs in training: units are dropped, and each batch's own statistics are used and recorded."""

    drop: Callable[[Array, float], Array]
    statistics: dict[str, Array] = field(default_factory=dict)


def initialize_weights(
    architecture: Architecture, rng: np.random.Generator
) -> dict[str, NDArray[np.float32]]:
    """Return Glorot's uniform kernels, zero biases and identity batch norms."""

    def draw_array(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        if name.endswith("kernel"):
            return rng.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape))
        return np.full(shape, float(name.endswith(("scale", "variance"))))

    return {name: draw_array(name, shape).astype(np.float32) for name, shape in architecture.shapes.items()}


def _apply_elu(xp: Any, x: Array) -> Array:
    negative = xp.minimum(x, 0.0)
    return x - negative + xp.exp(negative) - 1


def _apply_block(xp: Any, x: Array, layer: Weights, width: int, statistics: dict[str, Array] | None) -> Array:
    rows, length, _ = x.shape
    # The sequence is one cycle, so it is padded with its own other end.
    windows = xp.concat([xp.roll(x, width // 2 - tap, axis=1) for tap in range(width)], axis=2)
    x = xp.reshape(windows, (rows * length, -1)) @ layer["kernel"] + layer["bias"]
    if "scale" in layer:
        if statistics is not None:
            statistics |= {"mean": xp.mean(x, axis=0), "variance": xp.var(x, axis=0)}
        norm = statistics or layer
        gain = layer["scale"] / xp.sqrt(norm["variance"] + _VARIANCE_FLOOR)
        x = x * gain + (layer["shift"] - norm["mean"] * gain)
    pairs = xp.reshape(xp.reshape(x, (rows, length, -1))[:, : length // 2 * 2], (rows, length // 2, 2, -1))
    # The ELU rises monotonically, so pooling first gives the same for half the work.
    return _apply_elu(xp, xp.maximum(pairs[:, :, 0], pairs[:, :, 1]))


def run_network(
    xp: Any,
    architecture: Architecture,
    weights: Weights,
    sequence: Array | None,
    features: Array | None,
    training: TrainingPass | None = None,
) -> Array:
    """Return the logits of ``sequence`` (rows, length, channels) and ``features`` (rows, features)."""

    def apply_dropout(x: Array, share: float) -> Array:
        return training.drop(x, share) if training and share else x

    vectors = [features] if architecture.features else []
    if architecture.filters:
        x: Array = sequence
        for block in range(len(architecture.filters)):
            prefix = f"block{block}."
            block_weights = {
                name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)
            }
            statistics: dict[str, Array] = {}
            x = _apply_block(xp, x, block_weights, architecture.width, statistics if training else None)
            if training:
                training.statistics |= {prefix + name: value for name, value in statistics.items()}
            x = apply_dropout(x, 0.0 if block else architecture.block_dropout)
        flat = architecture.head == "flatten"
        x = xp.reshape(x, (x.shape[0], -1)) if flat else getattr(xp, architecture.head)(x, axis=1)
        vectors.insert(0, apply_dropout(x, architecture.dropout))
    x = xp.concat(vectors, axis=1)
    for layer in range(len(architecture.hidden) + 1):
        if layer:
            x = apply_dropout(_apply_elu(xp, x), architecture.dropout)
        x = x @ weights[f"dense{layer}.kernel"] + weights[f"dense{layer}.bias"]
    return x


def compute_logits(
    architecture: Architecture, weights: Weights, sequence: Array | None = None, features: Array | None = None
) -> NDArray[np.float64]:
    """Call `run_network` with NumPy, in blocks that stay in the cache."""
    inputs = [None if values is None else np.asarray(values, np.float32) for values in (sequence, features)]
    result = np.empty((max(len(values) for values in inputs if values is not None), architecture.classes))
    for start in range(0, len(result), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        first, second = (None if values is None else values[rows] for values in inputs)
        result[rows] = run_network(np, architecture, weights, first, second)
    return result


def softmax(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
