"""Dense covariance matrices of every term, from their textbook formulae."""

import numpy as np

import starbeat as sb
from starbeat.stochastic.models import get_model


def compute_oscillator_covariance(lag, sigma, tau, period):
    roots = np.roots([1, 2 / tau, (2 * np.pi / period) ** 2]).astype(complex)
    return (
        sigma**2
        * (roots[1] * np.exp(roots[0] * lag) - roots[0] * np.exp(roots[1] * lag))
        / (roots[1] - roots[0])
    ).real


def compute_carma_covariance(lag, sigma, **factors):
    sides = {"ar": np.poly1d([1.0]), "ma": np.poly1d([1.0])}
    for name, tau in factors.items():
        if name.endswith("tau"):
            period = factors.get(name[:-3] + "period")
            sides[name[:2]] *= np.poly1d([1, 2 / tau, (2 * np.pi / period) ** 2] if period else [1, 1 / tau])
    a, b = sides.values()
    whole = sum(b(r) * b(-r) / (a.deriv()(r) * a(-r)) * np.exp(r * lag) for r in a.roots.astype(complex)).real
    return sigma**2 * whole / whole[0, 0]


KERNELS = {
    "white": lambda lag, sigma: sigma**2 * np.eye(len(lag)),
    "drw": lambda lag, sigma, tau: sigma**2 * np.exp(-lag / tau),
    "qpo": lambda lag, sigma, tau, period: sigma**2 * np.exp(-lag / tau) * np.cos(2 * np.pi * lag / period),
    "periodic": lambda lag, sigma, period: sigma**2 * np.cos(2 * np.pi * lag / period),
    "matern32": lambda lag, sigma, tau: sigma**2 * (1 + 3**0.5 * lag / tau) * np.exp(-(3**0.5) * lag / tau),
    "sho": compute_oscillator_covariance,
    "rotation": lambda lag, sigma, tau, period, ratio: (
        (
            compute_oscillator_covariance(lag, sigma, tau, period)
            + compute_oscillator_covariance(lag, sigma * ratio, tau, period / 2)
        )
        / (1 + ratio**2)
    ),
    "carma": compute_carma_covariance,
}


def draw_parameters(name, rng):
    names = [name for name in get_model(name).slots if name not in ("jitter", "error_scale")]
    return {
        key: float(np.exp(rng.uniform(0, 5) if key.endswith(("tau", "period")) else rng.uniform(-2, 0)))
        for key in names
    }


def build_covariance(name, time, values):
    model, lag = get_model(name), np.abs(time[:, None] - time)
    term_values = (
        {key: values[model.names[slot]] for key, slot in slots.items()} for slots in model.term_slots
    )
    return sum(
        KERNELS[term.name](lag, **item) for term, item in zip(model.total.terms, term_values, strict=True)
    )


def compute_dense_lnl(covariance, value, trend):
    inverse = np.linalg.inv(covariance)
    normal = trend.T @ inverse @ trend
    left = value - trend @ np.linalg.solve(normal, trend.T @ inverse @ value)
    determinants = sum(
        sign * np.linalg.slogdet(item)[1]
        for sign, item in ((1, covariance), (1, normal), (-1, trend.T @ trend))
    )
    return -0.5 * (left @ inverse @ left + determinants + (len(value) - trend.shape[1]) * np.log(2 * np.pi))


def simulate_noise(rng, size=70, **labels):
    return sb.LightCurve(
        np.sort(rng.uniform(0, 200, size)), rng.normal(0, 0.3, size), rng.uniform(0.05, 0.1, size), **labels
    )
