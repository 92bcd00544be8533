"""Slow, obvious versions of what the kernels compute, and the curves that tests share."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

import starbeat as sb


def build_covariance(first, second, model, *, decay="shared", **p):
    lag = np.abs(np.subtract.outer(first, second))
    if model == "white":
        return np.zeros_like(lag)
    if model == "drw":
        return p["sigma"] ** 2 * np.exp(-lag / p["tau"])
    ratios = np.array([1.0] + [p[name] for name in p if name.startswith("ratio_")])
    total = p["drw_sigma"] ** 2 * np.exp(-lag / p["drw_tau"]) if model == "periodic_drw" else 0
    # Rounding each lag's phase on its own would spoil the matrix more than the kernels' errors do.
    turns = np.subtract.outer(*[np.fmod(time, p["period"]) / p["period"] for time in (first, second)])
    for k, share in enumerate(ratios**2 / (ratios**2).sum(), start=1):
        damping = np.exp(-lag / p.get("tau", np.inf) * (k**2 if decay == "wandering" else 1))
        total = total + p["sigma"] ** 2 * share * damping * np.cos(2 * np.pi * k * turns)
    return total


def compute_noise_variance(curve, model, **p):
    white = p["sigma"] ** 2 if model == "white" else 0
    return (p.get("error_scale", 1) * curve.error) ** 2 + p.get("jitter", 0) ** 2 + white


def build_polynomial(curve, order, time=None):
    x = ((curve.time if time is None else time) - curve.time.mean()) / curve.span
    return np.vander(x, order + 1, increasing=True)


def compute_marginal_lnl(value, trend, solve, log_determinant):
    value = value - trend @ np.linalg.lstsq(trend, value)[0]
    solved = solve(np.column_stack([trend, value]))
    normal, projected = trend.T @ solved[:, :-1], trend.T @ solved[:, -1]
    chi2 = value @ solved[:, -1] - projected @ np.linalg.solve(normal, projected)
    volume = np.linalg.slogdet(normal)[1] - np.linalg.slogdet(trend.T @ trend)[1]
    return -0.5 * (chi2 + log_determinant + volume + (len(value) - trend.shape[1]) * np.log(2 * np.pi))


def compute_dense_lnl(curve, model, trend, **p):
    factor = cho_factor(
        build_covariance(curve.time, curve.time, model, **p)
        + np.diag(compute_noise_variance(curve, model, **p))
    )
    return compute_marginal_lnl(
        curve.value, trend, lambda b: cho_solve(factor, b), 2 * np.log(np.diag(factor[0])).sum()
    )


def compute_celerite_lnl(curve, model, trend, *, decay="shared", **p):
    from celerite2 import GaussianProcess, terms

    parts = [terms.RealTerm(a=0.0, c=1.0)] if model == "white" else []
    if model in ("drw", "periodic_drw"):
        prefix = "drw_" * (model == "periodic_drw")
        parts.append(terms.RealTerm(a=p[f"{prefix}sigma"] ** 2, c=1 / p[f"{prefix}tau"]))
    if "period" in p:
        ratios = np.array([1.0] + [p[name] for name in p if name.startswith("ratio_")])
        for k, share in enumerate(ratios**2 / (ratios**2).sum(), start=1):
            rate = (k**2 if decay == "wandering" else 1) / p.get("tau", np.inf)
            parts.append(
                terms.ComplexTerm(a=p["sigma"] ** 2 * share, b=0.0, c=rate, d=2 * np.pi * k / p["period"])
            )
    process = GaussianProcess(terms.TermSum(*parts))
    process.compute(curve.time - curve.time[0], diag=compute_noise_variance(curve, model, **p))
    return compute_marginal_lnl(curve.value, trend, process.apply_inverse, process._log_det)


def simulate_sine_arrays(seed=0, points=120):
    """A sine of 0.3 mag at 0.57 d, with errors of 0.05, at random times over 300 d."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, 300, points))
    return (
        time,
        15 + 0.3 * np.sin(2 * np.pi * time / 0.57) + rng.normal(0, 0.05, points),
        np.full(points, 0.05),
    )


def simulate_sine(seed=0, points=120):
    return sb.LightCurve(*simulate_sine_arrays(seed, points))


def simulate_wandering_sawtooth(time, period, tau, rng, error=0.01, amplitude=0.5):
    """A fixed shape whose phase, in radians, random-walks with variance 2 t / tau."""
    drift = np.cumsum(rng.normal(0, np.sqrt(2 * np.diff(time, prepend=time[0]) / tau)))
    phase = (time / period + drift / (2 * np.pi) + rng.random()) % 1
    mag = 15 + amplitude * np.interp(phase, [0, 0.8, 1], [0, 1, 0])
    return sb.LightCurve(time, rng.normal(mag, error), np.full(len(time), error))
