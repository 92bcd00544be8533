"""The shipped network: its file, and its prediction for one curve."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from starbeat.disk import require_known_version, write_atomically
from starbeat.learning.features import Features
from starbeat.learning.labels import LABELS
from starbeat.learning.neighbors import NeighborIndex
from starbeat.learning.network import Weights, softmax
from starbeat.learning.novelty import Isolation, compute_anomaly_scores, measure_isolation
from starbeat.learning.ranker import run_ranker
from starbeat.learning.weights import SHIPPED, select_arrays
from starbeat.numerics.jit import Bools, Floats

NETWORK_PATH = SHIPPED / "network.npz"
_FORMAT_VERSION = 1

type Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What the network says of one curve.

    Attributes
    ----------
    joint
        The probability of each slot (no period, then each candidate) and each of `LABELS`.
    embedding
        A vector in which similar objects are near each other. It changes when the network is retrained.
    descriptor
        The candidates' features averaged by their probabilities, then the curve's. Its meaning depends on
        `features.VERSION` alone.
    network, features, log_prior
        The network and its inputs, with which another network can repeat the prediction.
    """

    joint: Floats
    embedding: Singles
    descriptor: Singles
    network: Network
    features: Features
    log_prior: Floats | float

    @property
    def label_probabilities(self) -> Floats:
        return self.joint.sum(axis=0)

    @cached_property
    def representation(self) -> Singles:
        return self.network.compute_representation(self.embedding, self.descriptor)

    @cached_property
    def isolation(self) -> Isolation:
        return self.network.measure_isolation(self.representation[None])

    @property
    def anomaly_score(self) -> float:
        """The share of the training's real objects that are less unusual."""
        probabilities = self.label_probabilities[None]
        return float(compute_anomaly_scores(self.network.arrays, probabilities, self.isolation)[0])

    def repeat_with(self, network: Network) -> Prediction:
        """Return the prediction of ``network`` for the same curve."""
        is_same = network.metadata["id"] == self.network.metadata["id"]
        return self if is_same else network.predict(self.features, self.log_prior)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An ensemble of rankers. ``arrays`` and ``metadata`` hold what was fitted to their outputs."""

    members: tuple[Weights, ...]
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    classes = LABELS

    def compute_outputs(
        self, candidates: NDArray[Any], mask: Bools, curve: NDArray[Any], log_prior: Floats | float = 0.0
    ) -> tuple[Floats, Singles, Singles]:
        """Return the joint probabilities, last layers and descriptors, for the inputs of `run_ranker`."""
        slot_temperature, label_temperature = self.metadata.get("temperatures", (1.0, 1.0))
        joint, layers = np.zeros(1), []
        for member in self.members:
            logits, hidden, context = run_ranker(np, member, candidates, mask, curve)
            highest = logits.max(axis=2, keepdims=True).astype(float)
            slot_logits = highest[..., 0] + np.log(np.exp(logits - highest).sum(axis=2))
            slots = softmax(slot_logits / slot_temperature + log_prior)
            joint = joint + slots[..., None] * softmax((logits - highest) / label_temperature) / len(
                self.members
            )
            layers += [(slots[:, None].astype(np.float32) @ hidden)[:, 0], context]
        share = (joint[:, 1:].sum(axis=2) + 1e-30 * mask).astype(np.float32)
        fold = ((share / share.sum(axis=1, keepdims=True))[:, None] @ candidates)[:, 0]
        return joint, np.concatenate(layers, axis=1), np.concatenate([fold, curve[:, 0]], axis=1)

    @property
    def embedding_size(self) -> int:
        return self.arrays["projection"].shape[1]

    def compute_embedding(self, layers: Singles) -> Singles:
        return (layers - self.arrays["layer_mean"]) @ self.arrays["projection"]

    def compute_representation(self, embedding: Singles, descriptor: Singles) -> Singles:
        """Append the descriptor's main components, which keep what the network learnt to ignore."""
        components = (descriptor - self.arrays["descriptor_mean"]) @ self.arrays["descriptor_projection"]
        return np.concatenate([embedding, components], axis=-1)

    @cached_property
    def _reference_index(self) -> NeighborIndex:
        return NeighborIndex(self.arrays["reference"])

    def measure_isolation(self, representation: Singles) -> Isolation:
        return measure_isolation(self._reference_index, self.arrays["reference_spacing"], representation)

    def is_unlike_training(self, isolation: Isolation) -> Bools:
        return isolation.factor > self.arrays["max_outlier_factor"]

    def predict(self, features: Features, log_prior: Floats | float = 0.0) -> Prediction:
        """``log_prior`` is added to the log odds of each slot."""
        mask = np.ones((1, len(features.frequency)), bool)
        joint, layers, descriptor = self.compute_outputs(
            features.candidates[None], mask, features.curve[None, None], log_prior
        )
        return Prediction(
            joint[0], self.compute_embedding(layers[0]), descriptor[0], self, features, log_prior
        )

    def to_arrays(self) -> dict[str, Any]:
        header = {"format_version": _FORMAT_VERSION, "labels": LABELS, "metadata": self.metadata}
        contents: dict[str, Any] = {"starbeat": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        contents |= {
            f"weights.{name}": np.array([member[name] for member in self.members]) for name in self.members[0]
        }
        return contents | {f"arrays.{name}": array for name, array in self.arrays.items()}

    @classmethod
    def from_arrays(cls, contents: Mapping[str, NDArray[Any]]) -> Self:
        header = json.loads(contents["starbeat"].tobytes())
        require_known_version("the network", header["format_version"], _FORMAT_VERSION)
        stacks, arrays = select_arrays(contents, "weights."), select_arrays(contents, "arrays.")
        members = (dict(zip(stacks, layers, strict=True)) for layers in zip(*stacks.values(), strict=True))
        return cls(tuple(members), arrays, header["metadata"])

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary, temporary.open("wb") as stream:
            np.savez_compressed(stream, allow_pickle=False, **self.to_arrays())


@cache
def load_network(path: Path = NETWORK_PATH) -> Network:
    with np.load(path, allow_pickle=False) as file:
        return Network.from_arrays(file)
