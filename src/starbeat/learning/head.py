"""A user's classifier: a kernel expansion that is added to the log probabilities of a network.

The model file holds a copy of that network, so its classes do not change when the shipped one is retrained.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from starbeat.learning.inference import Network, Singles
from starbeat.learning.neighbors import NeighborIndex
from starbeat.learning.network import Architecture, softmax
from starbeat.learning.novelty import Isolation
from starbeat.learning.weights import Model, select_arrays
from starbeat.numerics.jit import Bools, Floats

TASK = "classify"
MIN_PROBABILITY = 1e-4
"""Added to the network's probabilities, so that labels can overrule its most confident answers."""
_SQUARED_SCALES = (3.0, 12.0)
"""Of the kernel. Two random stars are at a squared distance of 4."""
_CONTEXT_SCALE = 1.0


def compute_kernel(rows: Singles, landmarks: Singles) -> Singles:
    """Return the similarity, from 0 to 1, of each representation in ``rows`` to each in ``landmarks``."""
    row_norms, landmark_norms = (np.einsum("ij,ij->i", values, values) for values in (rows, landmarks))
    exponent = np.minimum(2 * rows @ landmarks.T - row_norms[:, None] - landmark_norms, 0)
    terms = [np.exp(exponent / scale) for scale in _SQUARED_SCALES]
    return sum(terms[1:], terms[0]) / len(terms)


def compute_context_kernel(column_count: int, rows: Singles, landmarks: Singles) -> Singles:
    """As `compute_kernel`, for rows that start with ``column_count`` standard scores of context values.

    A missing value removes every term that has its column, so a row without any value gives 0.
    """
    product, gain = np.ones((len(rows), len(landmarks)), np.float32), min(1.0, 2 / column_count)
    for column in range(column_count):
        difference = (rows[:, column, None] - landmarks[:, column]) / _CONTEXT_SCALE
        product *= 1 + gain * np.nan_to_num(np.exp(-(difference**2) / 2))
    similarity = compute_kernel(rows[:, column_count:], landmarks[:, column_count:])
    return np.asarray((product - 1) / ((1 + gain) ** column_count - 1) * (1 + similarity) / 2, np.float32)


def _score_context(knots: Floats, values: Floats) -> Floats:
    """Return the mean of two standard scores: one by rank, which suits a skewed column, and one by value."""
    normal_scores = scipy.special.ndtri((np.arange(len(knots)) + 0.5) / len(knots))
    low, middle, high = (knots[int(share * len(knots))] for share in (0.1, 0.5, 0.9))
    linear_scores = (2.56 * (knots - middle) / (high - low or 1)).clip(-3, 3)
    return np.interp(values, knots, (normal_scores + linear_scores) / 2)


def build_context_rows(quantiles: Floats, context: Floats, representation: Singles) -> Singles:
    """Return the rows for `compute_context_kernel`. ``quantiles`` has a sorted row for each column."""
    scores = map(_score_context, quantiles, context.T, strict=True)
    return np.column_stack([*scores, representation]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ContextHead:
    """A second expansion, which moves probability only among the outputs that ``is_labelled`` marks."""

    quantiles: Floats
    landmarks: Singles
    weights: Singles
    is_labelled: Bools
    exponent: Floats

    def adjust_probabilities(self, probabilities: Floats, representation: Singles, context: Floats) -> Floats:
        rows = build_context_rows(self.quantiles, context, representation)
        shift = compute_context_kernel(len(self.quantiles), rows, self.landmarks) @ self.weights
        labelled, adjusted = probabilities[:, self.is_labelled], probabilities.copy()
        total = labelled.sum(axis=1, keepdims=True)
        adjusted[:, self.is_labelled] = total * softmax(self.exponent * np.log(labelled) + shift)
        return np.where(np.isnan(context).all(axis=1, keepdims=True), probabilities, adjusted)


@dataclass(frozen=True, eq=False)
class Head:
    """A network and its expansion.

    Attributes
    ----------
    inheritance
        For each label of ``network``, the share of its probability that each output starts from.
    landmarks, weights
        The representations at which the kernels are centred, and each one's contribution to each logit.
    star_representations
        Those of the labelled stars. A star near them is not unlike the training set.
    """

    network: Network
    inheritance: Floats
    landmarks: Singles
    weights: Singles
    star_representations: Singles
    context: ContextHead | None = None

    def predict(
        self, probabilities: Floats, representation: Singles, context: Floats | None = None
    ) -> Floats:
        """Return the probabilities of the outputs, from rows of the network's and of ``context`` values."""
        shift = compute_kernel(representation, self.landmarks) @ self.weights
        outputs = softmax(np.log(probabilities @ self.inheritance + MIN_PROBABILITY) + shift)
        if self.context is None or context is None:
            return outputs
        return self.context.adjust_probabilities(outputs, representation, context)

    @cached_property
    def _star_index(self) -> NeighborIndex:
        return NeighborIndex(self.star_representations)

    def is_unlike_training(self, representation: Singles, isolation: Isolation) -> Bools:
        """As the network's, except for rows that are nearer to a labelled star than to the reference set."""
        distance = self._star_index.find_nearest(representation, 1)[1][:, 0]
        return self.network.is_unlike_training(isolation) & (distance > isolation.distance)

    def to_model(self, classes: tuple[str, ...], metadata: Mapping[str, Any]) -> Model:
        arrays: dict[str, NDArray[Any]] = {name: getattr(self, name) for name in _ARRAY_NAMES}
        arrays |= {f"network.{name}": array for name, array in self.network.to_arrays().items()}
        if self.context:
            arrays |= {f"context.{name}": array for name, array in vars(self.context).items()}
        member = {"dense0.kernel": self.weights, "dense0.bias": np.zeros(len(classes), np.float32)}
        architecture = Architecture(classes=len(classes), features=len(self.landmarks))
        origin = {
            "network": self.network.metadata["id"],
            "feature_version": self.network.metadata["feature_version"],
        }
        return Model(TASK, classes, architecture, (member,), arrays, {**metadata, **origin})


_ARRAY_NAMES = ("inheritance", "landmarks", "star_representations")


@lru_cache(maxsize=4)
def unpack_head(model: Model) -> Head:
    """Return the head that `Head.to_model` stored in ``model``."""
    context = select_arrays(model.arrays, "context.")
    return Head(
        network=Network.from_arrays(select_arrays(model.arrays, "network.")),
        weights=model.members[0]["dense0.kernel"],
        context=ContextHead(**context) if context else None,
        **{name: model.arrays[name] for name in _ARRAY_NAMES},
    )
