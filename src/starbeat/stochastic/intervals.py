"""A profile-likelihood interval for a random walk's damping time."""

import math

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.kalman import evaluate_likelihood
from starbeat.stochastic.result import Fit

_LOG_TAU_STEPS = np.array([-0.7, -1.3, -3.5, 0.8, 1.4, 2.2, 3.5, 7])
"""In standard errors: three outwards on the short side, then five on the long side."""
_LOG_SIGMA_STEPS = np.array([[-0.1], [0], [0.1]])
_LNL_DROP = 0.5


def compute_tau_interval(fit: Fit) -> tuple[float, float]:
    """Return the values of tau at which ln L, maximised over sigma, has fallen by 0.5.

    The lower end is 0 and the upper end NaN where it never does.
    """
    system, point = fit.problem.system, fit.point
    error = fit.coordinate_errors[fit.free.index("tau")] or 1.0
    # Far past the span the likelihood is flat, so the steps start from no further out.
    center = min(point[ss.DRW_TAU], math.log(20 * fit.curve.span))
    log_tau = center + min(max(error, 0.01), 1.0) * _LOG_TAU_STEPS
    # The data constrain the variance of the change between neighbouring points, so that is held at first.
    cadence = fit.problem.observations.cadence
    change = -np.expm1(-cadence * np.exp(-log_tau)) / -math.expm1(-cadence / fit.tau)
    log_sigma = point[ss.DRW_SIGMA] - 0.5 * np.log(change)
    points = point[None].repeat(3 * len(log_tau), axis=0).reshape(3, len(log_tau), -1)
    points[..., ss.DRW_TAU] = log_tau
    for _ in range(2):
        points[..., ss.DRW_SIGMA] = log_sigma + _LOG_SIGMA_STEPS
        below, middle, above = evaluate_likelihood(system, points.reshape(-1, len(point)))[0].reshape(3, -1)
        shift = ((above - below) / np.maximum(2 * (2 * middle - above - below), 1e-9)).clip(-8, 8)
        log_sigma += 0.1 * shift
        if np.abs(shift).max() < 1.5:
            break
    depth = np.sqrt(np.maximum(fit.lnl - (middle + (above - below) * shift / 4), 0))
    low, high = (
        math.exp(
            np.interp(
                math.sqrt(_LNL_DROP),
                np.maximum.accumulate([0, *depth[side]]),
                [center, *log_tau[side]],
                right=math.nan,
            )
        )
        for side in (slice(3), slice(3, None))
    )
    return 0.0 if math.isnan(low) else min(low, fit.tau), high if high > fit.tau else math.nan
