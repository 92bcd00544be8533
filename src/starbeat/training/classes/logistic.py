"""Multinomial logistic regression on a kernel expansion, with a Gaussian-process prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import OptimizeResult, minimize

from starbeat.learning.inference import Singles
from starbeat.numerics.jit import Bools, Floats

_JITTER = 1e-4
_TYPICAL_CURVATURE = 0.02
"""Of one row's loss with respect to one logit. It only preconditions the optimiser."""


@dataclass(frozen=True, eq=False)
class LogisticProblem:
    """The logits are ``offset + kernel @ weights``.

    Attributes
    ----------
    kernel, landmark_kernel
        Between the rows and the landmarks, and among the landmarks.
    target
        Where ``is_label``, 1 for each output that agrees with the row's label; elsewhere, probabilities.
    prior_variance
        Of a logit's change, where the kernel of a row with itself is 1.
    """

    kernel: Singles
    landmark_kernel: Singles
    offset: Floats
    target: Floats
    is_label: Bools
    row_weight: Floats
    prior_variance: float


def fit_logistic(
    problem: LogisticProblem, max_iterations: int, observe: Callable[[Singles], object] | None = None
) -> Singles:
    """Return the weights at the posterior's maximum. ``observe`` receives those of each iteration."""
    kernel, is_label = problem.kernel, problem.is_label
    offset, target, weight = (
        values.astype(np.float32) for values in (problem.offset, problem.target, problem.row_weight)
    )
    precision = (problem.landmark_kernel + _JITTER * np.eye(kernel.shape[1])) / problem.prior_variance
    weighted = kernel * np.sqrt(_TYPICAL_CURVATURE * problem.row_weight)[:, None]
    factor = cholesky(weighted.T @ weighted + precision)
    basis = solve_triangular(factor, np.eye(len(factor)))
    features, penalty = kernel @ basis.astype(np.float32), (basis.T @ precision @ basis).astype(np.float32)
    shape = len(basis), offset.shape[1]

    def compute_loss(flat: Floats) -> tuple[float, Floats]:
        coefficients = flat.reshape(shape).astype(np.float32)
        logits = offset + features @ coefficients
        logits = (logits - logits.max(axis=1, keepdims=True)).clip(-60)
        odds = np.exp(logits)
        total = odds.sum(axis=1, keepdims=True)
        expected, log_likelihood = target.copy(), np.einsum("ij,ij->i", target, logits)
        allowed = odds[is_label] * target[is_label]
        expected[is_label] = allowed / allowed.sum(axis=1, keepdims=True)
        log_likelihood[is_label] = np.log(allowed.sum(axis=1))
        shrinkage = penalty @ coefficients
        loss = problem.row_weight @ (np.log(total[:, 0]) - log_likelihood)
        gradient = features.T @ (weight[:, None] * (odds / total - expected)) + shrinkage
        return float(loss + flat @ shrinkage.ravel() / 2), gradient.ravel().astype(float)

    def compute_weights(flat: Floats) -> Singles:
        return (basis @ flat.reshape(shape)).astype(np.float32)

    def observe_iteration(intermediate_result: OptimizeResult) -> None:
        if observe:
            observe(compute_weights(intermediate_result.x))

    result = minimize(
        compute_loss,
        np.zeros(shape).ravel(),
        jac=True,
        method="L-BFGS-B",
        callback=observe_iteration,
        options={"maxiter": max_iterations, "ftol": 1e-4},
    )
    return compute_weights(result.x)
