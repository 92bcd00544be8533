import numpy as np
from sklearn.linear_model import LogisticRegression

from starbeat.learning.head import compute_kernel
from starbeat.learning.network import softmax
from starbeat.training.classes.logistic import LogisticProblem, fit_logistic


def test_the_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels, weight = np.arange(90) % 3, rng.uniform(0.5, 2, 90)
    rows = (rng.normal(0, 0.5, (90, 3)) + np.eye(3)[labels]).astype(np.float32)
    kernel, target = compute_kernel(rows, rows), np.eye(3)[labels]
    problem = LogisticProblem(kernel, kernel, 0 * target, target, np.arange(90) < 45, weight, 2.0)
    variances, vectors = np.linalg.eigh(kernel.astype(float))
    features = vectors * np.sqrt(variances.clip(0))
    peer = LogisticRegression(alpha=0.5, fit_intercept=False, tol=1e-8).fit(features, labels, weight)
    assert np.allclose(softmax(kernel @ fit_logistic(problem, 100)), peer.predict_proba(features), atol=0.01)
