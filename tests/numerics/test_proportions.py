import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from starbeat.numerics.proportions import estimate_proportions, normalize_rows

UNIFORM = np.full(3, 1 / 3)
TRUE_PROPORTIONS = np.array([0.1, 0.7, 0.2])


def draw_likelihoods(priors, rng):
    """Each row's class is drawn from its ``priors``, and observed as 2 x class plus unit noise."""
    labels = (rng.random((len(priors), 1)) > priors.cumsum(axis=1)).sum(axis=1)
    return np.exp(-0.5 * (rng.normal(2 * labels)[:, None] - 2 * np.arange(3)) ** 2)


def test_proportions_match_a_direct_optimisation():
    likelihoods = draw_likelihoods(np.tile(TRUE_PROPORTIONS, (300, 1)), np.random.default_rng(0))

    def compute_loss(logits):
        return -np.log(likelihoods @ softmax(logits)).sum() - 10 * UNIFORM @ np.log(softmax(logits))

    expected = softmax(minimize(compute_loss, np.zeros(3)).x)
    assert estimate_proportions(likelihoods, UNIFORM) == pytest.approx(expected, abs=1e-4)


def test_selection_by_covariates_does_not_bias_the_proportions():
    rng = np.random.default_rng(0)
    row_priors = rng.lognormal([2, 0, 0], 1, (8000, 3))
    likelihoods = draw_likelihoods(normalize_rows(row_priors * TRUE_PROPORTIONS), rng)
    proportions = estimate_proportions(likelihoods, UNIFORM, row_priors=row_priors)
    assert proportions == pytest.approx(TRUE_PROPORTIONS, abs=0.02)


def test_an_empty_sample_gives_the_default_proportions():
    assert estimate_proportions(np.empty((0, 3)), TRUE_PROPORTIONS) == pytest.approx(TRUE_PROPORTIONS)
