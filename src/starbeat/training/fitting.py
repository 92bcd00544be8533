"""Fit a network with Adam. JAX is imported here alone, and only when a fit starts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError
from starbeat.learning.network import (
    Architecture,
    Array,
    TrainingPass,
    Weights,
    compute_logits,
    initialize_weights,
    run_network,
    softmax,
)
from starbeat.numerics.records import ByRow

_STATISTICS_MOMENTUM = 0.9


@dataclass(frozen=True, eq=False)
class Examples(ByRow):
    """Rows to learn from. ``target`` holds class numbers, or a probability for each class."""

    target: NDArray[Any]
    sequence: NDArray[Any] | None = None
    features: NDArray[Any] | None = None
    weight: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self.target)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. The rate and batch size are those of Dékány et al. (2019).

    ``weight_decay`` is AdamW's, on kernels alone. The rate falls along a cosine, to zero by the last epoch.
    """

    epochs: int = 30
    batch_size: int = 256
    learning_rate: float = 0.005
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size) < 1 or not self.learning_rate > 0:
            raise InputError("the epochs, batch size and learning rate must be positive")


@dataclass(frozen=True, eq=False)
class Trained:
    """``curves`` has ``loss`` and ``accuracy`` by epoch, and the same with ``validation_`` before them."""

    weights: Weights
    curves: dict[str, list[float]] = field(repr=False)


def require_training_libraries() -> None:
    if not (find_spec("jax") and find_spec("optax")):
        raise InputError("training needs JAX and Optax: pip install jax optax")


def _compute_metrics(xp: Any, log_probability: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    is_correct = xp.argmax(log_probability, axis=1) == xp.argmax(target, axis=1)
    return -xp.mean(weight * xp.sum(target * log_probability, axis=1)), xp.mean(weight * is_correct)


@cache
def _compile_epoch(architecture: Architecture, weight_decay: float) -> tuple[Any, Callable[..., Any]]:
    import jax
    import jax.numpy as jnp
    import optax

    kernels = {name: name.endswith("kernel") for name in architecture.shapes}
    optimizer = optax.chain(optax.scale_by_adam(), optax.add_decayed_weights(weight_decay, kernels))

    def compute_loss(weights: Weights, batch: dict[str, Array], noise: Array) -> Any:
        def apply_dropout(x: Array, share: float) -> Array:
            nonlocal noise
            noise = scramble_bits(noise + 1)
            draws = scramble_bits(noise + jnp.arange(x.size, dtype=jnp.uint32)).reshape(x.shape)
            return jnp.where(draws >= jnp.uint32(share * 2**32), x / (1 - share), 0.0)

        training = TrainingPass(apply_dropout)
        output = run_network(jnp, architecture, weights, batch["sequence"], batch["features"], training)
        metrics = _compute_metrics(jnp, jax.nn.log_softmax(output), batch["target"], batch["weight"])
        return metrics[0], (metrics, training.statistics)

    def take_step(carried: Any, inputs: Any) -> Any:
        (weights, state), (batch, rate, noise) = carried, inputs
        gradient, (metrics, statistics) = jax.grad(compute_loss, has_aux=True)(weights, batch, noise)
        updates, state = optimizer.update(gradient, state, weights)
        weights = {name: value - rate * updates[name] for name, value in weights.items()}
        for name, value in statistics.items():
            weights[name] = _STATISTICS_MOMENTUM * weights[name] + (1 - _STATISTICS_MOMENTUM) * value
        return (weights, state), metrics

    return optimizer, jax.jit(lambda carried, inputs: jax.lax.scan(take_step, carried, inputs))


def scramble_bits(x: Array) -> Array:
    """MurmurHash3's finaliser. On a CPU, dropout from JAX's own generator costs more than the network."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _prepare_examples(examples: Examples, classes: int) -> Examples:
    target = np.eye(classes)[examples.target] if examples.target.ndim == 1 else examples.target
    weight = np.ones(len(examples)) if examples.weight is None else examples.weight / examples.weight.mean()
    arrays = [target, examples.sequence, examples.features, weight]
    if not all(np.isfinite(array).all() for array in arrays if array is not None):
        raise InputError("the training examples hold values that are not finite")
    converted: list[Any] = [None if array is None else np.asarray(array, np.float32) for array in arrays]
    return Examples(*converted)


def _count_steps(row_count: int, batch_size: int) -> int:
    """Round up to three binary digits, so that folds of nearly equal size share one compilation."""
    steps = -(-row_count // batch_size)
    unit = 1 << max(steps.bit_length() - 3, 0)
    return -(-steps // unit) * unit


def fit_network(
    architecture: Architecture,
    examples: Examples,
    *,
    recipe: Recipe | None = None,
    validation: Examples | None = None,
    seed: int = 0,
) -> Trained:
    """Minimise the weighted cross-entropy. ``validation`` is only monitored: it does not affect the fit."""
    require_training_libraries()
    if not len(examples):
        raise InputError("there are no examples to train on")
    recipe, rng = recipe or Recipe(), np.random.default_rng(seed)
    examples = _prepare_examples(examples, architecture.classes)
    held_out = _prepare_examples(validation, architecture.classes) if validation else None
    optimizer, run_epoch = _compile_epoch(architecture, recipe.weight_decay)
    weights: Weights = initialize_weights(architecture, rng)
    carried = weights, optimizer.init(weights)
    steps = _count_steps(len(examples), recipe.batch_size)
    progress = np.arange(recipe.epochs * steps).reshape(-1, steps) / (recipe.epochs * steps)
    curves: dict[str, list[float]] = {}
    for rates in recipe.learning_rate * (1 + np.cos(np.pi * progress)) / 2:
        order = np.resize(rng.permutation(len(examples)), (steps, recipe.batch_size))
        noise = rng.integers(2**32, size=steps, dtype=np.uint32)
        carried, by_step = run_epoch(carried, (vars(examples.take(order)), rates.astype(np.float32), noise))
        weights = {name: np.asarray(value) for name, value in carried[0].items()}
        metrics = dict(zip(("loss", "accuracy"), np.mean(by_step, axis=1), strict=True))
        if held_out:
            probability = softmax(compute_logits(architecture, weights, held_out.sequence, held_out.features))
            validation_metrics = _compute_metrics(
                np, np.log(probability + 1e-30), held_out.target, held_out.weight
            )
            metrics["validation_loss"], metrics["validation_accuracy"] = validation_metrics
        for name, value in metrics.items():
            curves.setdefault(name, []).append(float(value))
    return Trained(weights, curves)
