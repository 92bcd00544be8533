"""Fit the map from today's features to those of versions 1 and 2.

``python -m starbeat.training.migration DATA_DIRECTORY RECORDED.npz`` needs the old features, which only the
release 0.2 can measure. Without that file it writes the curves for ``benchmarks/record_old_features.py``.
"""

import pickle
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from starbeat.learning.migration import MAP_PATH
from starbeat.learning.network import Architecture, Weights, initialize_weights, run_network
from starbeat.learning.weights import Model
from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats
from starbeat.periods.ranking import rank_candidates
from starbeat.periods.search import build_views
from starbeat.training.datasets import load_dataset
from starbeat.training.ranker.examples import generate_examples

_STARS_PER_LABEL = {
    "ogle3_lmc": 90, "crts_north": 25, "crts_field": 60, "crts_transients": 12, "ztf_chen": 25, "ztf_agn": 30,
    "ztf_bts": 40, "gaia_dr3": 30, "s82_qso": 50, "s82_rrlyrae": 30, "asas_acvs": 25, "kepler_tda": 15,
}  # fmt: skip
_SIMULATED_COUNT = 1200
_HIDDEN_SIZE, _STEP_COUNT, _BATCH_SIZE, _INPUT_NOISE = 256, 3000, 128, 0.25


def select_curves(data_directory: Path) -> list[LightCurve]:
    """Return real training stars of every label, and seeded simulated ones."""
    curves = []
    for dataset, limit in _STARS_PER_LABEL.items():
        by_label: dict[tuple[str, str], list[LightCurve]] = {}
        for star in load_dataset(data_directory, dataset, partition="train"):
            by_label.setdefault((star.truth["family"], star.truth["class"]), []).append(star.curve)
        curves += [curve for members in by_label.values() for curve in members[:limit]]
    simulated = (example.curve for example in generate_examples(data_directory, "simulated-migration"))
    return curves + list(islice((curve for curve in simulated if 20 <= len(curve) <= 1500), _SIMULATED_COUNT))


def fit_feature_map(
    inputs: Floats, outputs: Floats, names: list[str], first_version_names: list[str]
) -> Model:
    """Fit a perceptron by Huber's loss on standardised values, and fold the standardisation into it."""
    import jax
    import jax.numpy as jnp
    import optax

    rng = np.random.default_rng(0)
    architecture = Architecture(classes=len(names), features=inputs.shape[1], hidden=(_HIDDEN_SIZE,))
    (input_mean, input_scale), (output_mean, output_scale) = (
        (rows.mean(axis=0), np.maximum(rows.std(axis=0), 0.2)) for rows in (inputs, outputs)
    )
    inputs, outputs = (inputs - input_mean) / input_scale, (outputs - output_mean) / output_scale
    optimizer = optax.adamw(optax.cosine_decay_schedule(0.003, _STEP_COUNT), weight_decay=0.05)

    @jax.jit
    def take_step(weights: Weights, state: Any, x: Floats, y: Floats) -> Any:
        gradient = jax.grad(
            lambda w: optax.huber_loss(run_network(jnp, architecture, w, None, x), y, delta=0.5).mean()
        )(weights)
        updates, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state

    weights = initialize_weights(architecture, rng)
    state = optimizer.init(weights)
    for rows in rng.integers(len(inputs), size=(_STEP_COUNT, _BATCH_SIZE)):
        noise = _INPUT_NOISE * rng.standard_normal((_BATCH_SIZE, inputs.shape[1]), np.float32)
        weights, state = take_step(weights, state, inputs[rows] + noise, outputs[rows])
    fitted: dict[str, Any] = {name: np.array(value) for name, value in weights.items()}
    fitted["dense0.kernel"] /= input_scale[:, None]
    fitted["dense0.bias"] -= input_mean @ fitted["dense0.kernel"]
    fitted["dense1.kernel"] *= output_scale
    fitted["dense1.bias"] = fitted["dense1.bias"] * output_scale + output_mean
    return Model(
        "migration",
        tuple(names),
        architecture,
        (fitted,),
        {},
        {"first_version_features": first_version_names},
    )


def main(data_directory: Path, recorded_path: Path) -> None:
    curves_path = recorded_path.with_suffix(".curves")
    if not recorded_path.exists():
        arguments = [
            {"time": c.time, c.kind: c.value, f"{c.kind}err": c.error,
             "band": np.array(c.band_names)[c.band], "segment": c.segment}
            for c in select_curves(data_directory)
        ]  # fmt: skip
        curves_path.write_bytes(pickle.dumps(arguments))
        print(
            "With release 0.2 installed, run:",
            f"python benchmarks/record_old_features.py {curves_path} {recorded_path}",
        )
        return
    recorded, arguments = np.load(recorded_path), pickle.loads(curves_path.read_bytes())
    descriptors = [
        rank_candidates(build_views(LightCurve(**arguments[index])), (0, np.inf)).prediction.descriptor
        for index in recorded["index"].tolist()
    ]
    names = recorded["names"].tolist(), recorded["first_version_names"].tolist()
    fit_feature_map(np.array(descriptors), recorded["features"].astype(np.float32), *names).save(MAP_PATH)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
