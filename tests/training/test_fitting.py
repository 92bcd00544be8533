import numpy as np
import pytest

from starbeat.learning.network import Architecture, compute_logits, softmax
from starbeat.training.fitting import Examples, Recipe, fit_network

pytest.importorskip("optax")
PERCEPTRON = Architecture(classes=2, features=1, hidden=(4,))


def predict(trained, x):
    return softmax(compute_logits(PERCEPTRON, trained.weights, features=x))[:, 1]


def test_probabilities_follow_hard_targets_soft_targets_and_weights():
    rng = np.random.default_rng(0)
    x, grid = rng.normal(size=(4000, 1)), np.linspace(-1, 1, 5)[:, None]
    chance, expected = 1 / (1 + np.exp(-2 * x[:, 0])), 1 / (1 + np.exp(-2 * grid[:, 0]))
    hard = (rng.random(4000) < chance).astype(int)
    recipe = Recipe(epochs=40, learning_rate=0.02)
    for target in (hard, np.c_[1 - chance, chance]):
        trained = fit_network(PERCEPTRON, Examples(target, features=x), recipe=recipe)
        assert np.allclose(predict(trained, grid), expected, atol=0.04)
    weighted = fit_network(PERCEPTRON, Examples(hard, features=x, weight=1 + 2.0 * hard), recipe=recipe)
    assert np.allclose(predict(weighted, grid), 3 * expected / (1 + 2 * expected), atol=0.04)


def test_a_seed_fixes_the_fit_and_the_curves_fall():
    x = np.random.default_rng(0).normal(size=(4000, 1))
    examples = Examples((x[:, 0] > 0).astype(int), features=x)
    a, b, c = (fit_network(PERCEPTRON, examples, validation=examples, seed=seed) for seed in (1, 1, 2))
    assert a.curves == b.curves != c.curves
    assert a.curves["validation_loss"][-1] < a.curves["validation_loss"][0] / 2
    assert a.curves["validation_accuracy"][-1] > 0.98
