"""Train the shipped network: ``python -m starbeat.training.ranker.shipped DATA CACHE``."""

import sys
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from starbeat.learning.inference import NETWORK_PATH, Network
from starbeat.learning.labels import get_family
from starbeat.training.ranker.calibration import calibrate_network
from starbeat.training.ranker.examples import DATASETS, cache_shard
from starbeat.training.ranker.optimization import fit_ranker
from starbeat.training.ranker.targets import (
    ExampleTable,
    build_targets,
    compute_sampling_weights,
    load_examples,
)

SHARD_COUNTS = {
    "simulated": 12,
    "hosted": 6,
    "degraded": 12,
    "sparse": 6,
    "scenarios": 5,
    "hardest": 5,
    "negatives": 2,
}
WIDTH, STEP_COUNT, REFINEMENT_STEP_COUNTS = 128, 4500, (900, 700)
# The first fit comes close to memorising the real curves, so the refinement draws fewer of them.
_REFINEMENT_WEIGHTS = {"real": 0.5, "scenarios": 1.3, "hardest": 3.5, "negatives": 2.0}


def build_examples(data_directory: Path, cache_directory: Path) -> ExampleTable:
    """Return all examples, measuring on every core those that ``cache_directory`` lacks."""
    names = [f"real-{dataset}" for dataset in DATASETS]
    names += [f"{kind}-{index}" for kind, count in SHARD_COUNTS.items() for index in range(count)]
    cache_directory.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        return load_examples(list(pool.map(partial(cache_shard, data_directory, cache_directory), names)))


def train_network(
    table: ExampleTable, *, width: int = WIDTH, step_count: int = STEP_COUNT, seed: int = 0,
    excluded_datasets: Collection[str] = (), excluded_families: Collection[str] = (),
    start: Network | None = None,
) -> Network:  # fmt: skip
    """Train and calibrate a network. An excluded dataset gives it neither stars nor cadences.

    With ``start``, that network is refined instead, with more weight on the hardest cases.
    """
    names, codes = np.unique(table.label, return_inverse=True)
    is_used = ~np.array([get_family(name) in excluded_families for name in names.tolist()])[codes]
    is_used &= ~np.isin(table.dataset, list(excluded_datasets))
    training_rows, calibration_rows = (
        np.flatnonzero(is_used & (table.partition == name)) for name in ("train", "calibration")
    )
    targets, weight = build_targets(table), compute_sampling_weights(table)
    emphasis = [
        _REFINEMENT_WEIGHTS.get(kind, 1.0) if start else kind not in ("hardest", "negatives")
        for kind in table.kind.tolist()
    ]
    member = fit_ranker(
        table, training_rows, weight * emphasis, targets, width=width, step_count=step_count, seed=seed,
        start=start.members[0] if start else None,
    )  # fmt: skip
    return calibrate_network([member], table, training_rows, calibration_rows, weight, targets, seed)


if __name__ == "__main__":
    examples = build_examples(Path(sys.argv[1]), Path(sys.argv[2]))
    network = train_network(examples)
    for seed, step_count in enumerate(REFINEMENT_STEP_COUNTS, start=1):
        network = train_network(examples, step_count=step_count, seed=seed, start=network)
    network.save(NETWORK_PATH)
