import json

import numpy as np
import pytest

from starbeat import InputError
from starbeat.learning.network import Architecture, compute_logits, initialize_weights
from starbeat.learning.weights import Model, load_model

PAPER = Architecture(classes=3, length=38, channels=3, filters=(24, 48))


def draw_weights(architecture, rng):
    start = initialize_weights(architecture, rng)
    return {name: (w + rng.uniform(-0.3, 0.3, w.shape)).astype(np.float32) for name, w in start.items()}


def run_slow_network(architecture, weights, x, features):
    def apply_elu(v):
        return np.where(v > 0, v, np.expm1(v))

    for block in range(len(architecture.filters)):
        layer = {name.split(".")[1]: w for name, w in weights.items() if name.startswith(f"block{block}")}
        kernel = layer["kernel"].reshape(3, x.shape[1], -1)
        x = np.array([sum(x[(i + t - 1) % len(x)] @ kernel[t] for t in range(3)) for i in range(len(x))])
        x = x + layer["bias"]
        if architecture.batch_norm:
            x = (x - layer["mean"]) / np.sqrt(layer["variance"] + 1e-3) * layer["scale"] + layer["shift"]
        x = np.array([apply_elu(x[i : i + 2]).max(axis=0) for i in range(0, len(x) - 1, 2)])
    pooled = {"max": x.max(axis=0), "mean": x.mean(axis=0), "flatten": x.ravel()}[architecture.head]
    x = np.concatenate([pooled if architecture.filters else [], features])
    for layer in range(len(architecture.hidden) + 1):
        x = (apply_elu(x) if layer else x) @ weights[f"dense{layer}.kernel"] + weights[f"dense{layer}.bias"]
    return x


def test_the_papers_network_has_4179_parameters():
    assert PAPER.n_parameters == 4179


@pytest.mark.parametrize(
    "options",
    [
        {"filters": (24, 48)},
        {"filters": (4, 5, 6, 7), "batch_norm": False, "head": "mean", "features": 2},
        {"filters": (4, 5, 6), "head": "flatten", "hidden": (8, 5), "features": 3},
        {"features": 7, "hidden": (9,)},
    ],
)
def test_forward_pass_matches_plain_loops(options):
    architecture, rng = Architecture(classes=3, length=38, channels=3, **options), np.random.default_rng(0)
    weights = draw_weights(architecture, rng)
    sequence, features = rng.normal(size=(300, 38, 3)), rng.normal(size=(300, architecture.features))
    expected = [run_slow_network(architecture, weights, sequence[i], features[i]) for i in (0, 299)]
    assert np.allclose(
        compute_logits(architecture, weights, sequence, features)[[0, 299]], expected, atol=1e-3
    )


@pytest.fixture
def model():
    members = tuple(draw_weights(PAPER, np.random.default_rng(seed)) for seed in (0, 1))
    return Model("cepheids", ("a", "b", "ç"), PAPER, members, {"centre": np.arange(3.0)}, {"band": "Ks"})


def test_a_saved_model_comes_back_the_same(model, tmp_path):
    model.save(tmp_path / "mine")
    loaded, sequence = load_model(tmp_path / "mine", "cepheids"), np.ones((2, 38, 3))
    assert np.array_equal(loaded.probabilities(sequence), model.probabilities(sequence))
    assert (loaded.classes, loaded.metadata, loaded.architecture) == (model.classes, model.metadata, PAPER)
    assert loaded.arrays["centre"].tolist() == [0, 1, 2]


def test_unusable_model_files_are_refused_clearly(model, tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(InputError, match="No such file"):
        load_model(path)
    model.save(path)
    with pytest.raises(InputError, match="--task classify"):
        load_model(path, "classify")
    for damaged in (path.read_bytes()[:3000], b"id,class\n", b""):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a model"):
            load_model(path)
    np.savez(path, starbeat=np.frombuffer(json.dumps({"format_version": 99}).encode(), np.uint8))
    with pytest.raises(InputError, match="upgrade starbeat"):
        load_model(path)
