"""Fitting the ranker with AdamW. JAX is imported only when a fit starts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.learning.labels import LABELS
from starbeat.learning.network import Array, Weights
from starbeat.learning.ranker import MAX_CANDIDATES, initialize_weights, run_ranker
from starbeat.numerics.jit import Floats, Ints
from starbeat.training.fitting import scramble_bits
from starbeat.training.ranker.targets import ExampleTable

BATCH_SIZE = 384
_SHORT_SLOT_COUNT = 13
_DROPOUT, _FEATURE_NOISE = 0.1, 0.08
_LEARNING_RATE, _WEIGHT_DECAY = 0.003, 0.1
_MIN_FEATURE_SCALE = 0.25


def _compute_standardization(
    table: ExampleTable, rng: np.random.Generator
) -> dict[str, tuple[Floats, Floats]]:
    samples: dict[str, Any] = {
        name: rows[rng.integers(len(rows), size=30_000)].astype(np.float32)
        for name, rows in (("fold1", table.candidates), ("curve1", table.curve))
    }
    return {
        name: (rows.mean(axis=0), np.maximum(rows.std(axis=0), _MIN_FEATURE_SCALE))
        for name, rows in samples.items()
    }


def _build_step(standardization: dict[str, tuple[Floats, Floats]], optimizer: Any) -> Callable[..., Any]:
    import jax
    import jax.numpy as jnp
    import optax

    def draw_uniform(seed: Array, shape: tuple[int, ...]) -> Array:
        counter = scramble_bits(seed) + jnp.arange(np.prod(shape), dtype=jnp.uint32).reshape(shape)
        return (scramble_bits(counter) >> 8).astype(jnp.float32) / 2**24

    def compute_loss(weights: Weights, batches: list[tuple[Array, ...]], seed: Array) -> Array:
        def drop(x: Array) -> Array:
            nonlocal seed
            seed = seed + 1
            return jnp.where(draw_uniform(seed, x.shape) > _DROPOUT, x / (1 - _DROPOUT), 0.0)

        def standardize(name: str, x: Array) -> Array:
            nonlocal seed
            seed, (mean, scale) = seed + 1, standardization[name]
            return (x.astype(jnp.float32) - mean) / scale + _FEATURE_NOISE * 12**0.5 * (
                draw_uniform(seed, x.shape) - 0.5
            )

        total: Array = 0.0
        for candidates, mask, curve, slot_likelihood, label_likelihood in batches:
            inputs = standardize("fold1", candidates), mask, standardize("curve1", curve)
            logits = run_ranker(jnp, weights, *inputs, drop).logits
            odds = jnp.exp(logits - jax.lax.stop_gradient(logits.max(axis=(1, 2), keepdims=True)))
            explained = (odds * slot_likelihood[..., None] * label_likelihood[:, None]).sum(axis=(1, 2))
            total -= jnp.log(explained / odds.sum(axis=(1, 2)) + 1e-7).sum()
        return total / BATCH_SIZE

    def take_step(weights: Weights, state: Any, batches: list[tuple[Array, ...]], seed: Array) -> Any:
        loss, gradient = jax.value_and_grad(compute_loss)(weights, batches, seed)
        updates, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state, loss

    return jax.jit(take_step, donate_argnums=(0, 1))


def fit_ranker(
    table: ExampleTable, rows: Ints, sampling_weight: Floats,
    targets: tuple[NDArray[np.float32], NDArray[np.float32]],
    *, width: int, step_count: int, seed: int, report: Callable[[str], object] = print,
    start: Weights | None = None,
) -> dict[str, NDArray[np.float32]]:  # fmt: skip
    """Maximise the likelihood of ``targets`` over ``rows``. The weights take unstandardised features.

    From the weights ``start``, the fit continues at a lower learning rate.
    """
    import optax

    rng = np.random.default_rng(seed)
    standardization = _compute_standardization(table, rng)
    weights = initialize_weights(table.candidates.shape[1], table.curve.shape[1], len(LABELS), width, rng)
    if start is not None:
        weights = {name: np.array(value) for name, value in start.items()}
        for name, (mean, scale) in standardization.items():
            weights[f"{name}.bias"] += mean @ weights[f"{name}.kernel"]
            weights[f"{name}.kernel"] *= scale[:, None]
    learning_rate = _LEARNING_RATE if start is None else _LEARNING_RATE / 6
    schedule = optax.warmup_cosine_decay_schedule(1e-4, learning_rate, step_count // 20, step_count)
    is_kernel = {name: name.endswith("kernel") for name in weights}
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.adamw(schedule, b2=0.99, weight_decay=_WEIGHT_DECAY, mask=is_kernel),
    )
    take_step, state = _build_step(standardization, optimizer), optimizer.init(weights)

    # Curves with few candidates are padded less. Every step has both kinds, in their overall proportion.
    is_short = table.candidate_count[rows] <= _SHORT_SLOT_COUNT
    short_count = round(BATCH_SIZE * sampling_weight[rows[is_short]].sum() / sampling_weight[rows].sum())
    share = sampling_weight / sampling_weight.sum()
    draws = {
        slot_count: rng.choice(pool, (step_count, count), p=share[pool] / share[pool].sum())
        for slot_count, pool, count in (
            (_SHORT_SLOT_COUNT, rows[is_short], short_count),
            (MAX_CANDIDATES, rows[~is_short], BATCH_SIZE - short_count)
        )
    }  # fmt: skip
    losses = []
    for step in range(step_count):
        batches = [
            (
                *table.get_inputs(drawn[step], count),
                targets[0][drawn[step], : count + 1],
                targets[1][drawn[step]],
            )
            for count, drawn in draws.items()
        ]
        weights, state, loss = take_step(weights, state, batches, rng.integers(2**32, dtype=np.uint32))
        losses.append(float(loss))
        if (step + 1) % max(step_count // 10, 1) == 0:
            report(f"  step {step + 1}: loss {np.mean(losses[-200:]):.3f}")
    fitted = {name: np.array(value) for name, value in weights.items()}
    for name, (mean, scale) in standardization.items():
        fitted[f"{name}.kernel"] /= scale[:, None]
        fitted[f"{name}.bias"] -= mean @ fitted[f"{name}.kernel"]
    return fitted
