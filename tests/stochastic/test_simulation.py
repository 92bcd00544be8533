import numpy as np
import pytest
from oracles import build_covariance, compute_noise_variance
from scipy import stats

import starbeat as sb

CASES = [
    ("white", {"sigma": 0.3}),
    ("drw", {"sigma": 0.3, "tau": 5, "jitter": 0.1}),
    ("qpo", {"sigma": 0.3, "tau": 20, "period": 3}),
    ("periodic", {"sigma": 0.3, "period": 3}),
    ("periodic_drw", {"sigma": 0.3, "period": 3, "drw_sigma": 0.2, "drw_tau": 9}),
    (
        "harmonic",
        {"sigma": 0.3, "tau": 50, "period": 3, "ratio_2": 0.6, "ratio_3": 0.4, "decay": "wandering"},
    ),
]


@pytest.mark.parametrize(("model", "p"), CASES)
def test_draws_have_the_models_covariance(model, p):
    time = np.random.default_rng(0).uniform(0, 40, 25)
    curves = [sb.simulate(time, model, error=0.02, mean=15, seed=seed, **p) for seed in range(300)]
    first = curves[0]
    matrix = build_covariance(first.time, first.time, model, **p) + np.diag(
        compute_noise_variance(first, model, **p)
    )
    white = np.linalg.solve(np.linalg.cholesky(matrix), np.array([curve.value - 15 for curve in curves]).T)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.003
    assert np.abs(np.cov(white) - np.eye(25)).max() < 0.3


def test_the_seed_decides_the_draw():
    draws = [sb.simulate(np.arange(20), "drw", sigma=1, tau=3, seed=seed).value for seed in (1, 1, 2)]
    assert (draws[0] == draws[1]).all()
    assert (draws[0] != draws[2]).all()


def test_bad_parameters_are_named():
    with pytest.raises(sb.InputError, match="needs tau"):
        sb.simulate([1, 2], "drw", sigma=1, seed=0)
    with pytest.raises(sb.InputError, match="positive"):
        sb.simulate([1, 2], "drw", sigma=1, tau=-1, seed=0)
