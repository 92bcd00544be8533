"""Simulated Ks curves of the kinds that the Cepheid search must tell apart."""

import numpy as np

import starbeat as sb

EXTRA_KINDS = {"round": (12.0, [0.15, 0.008 * np.exp(0.5j)])}
"""A shape that either type can have."""
KINDS = {
    "classical": (5.3, [0.1, 0.03 * np.exp(5.8j), 0.014 * np.exp(4.9j), 0.005 * np.exp(3.5j)]),
    "type2": (16.1, [0.37, 0.02 * np.exp(2.5j), 0.012 * np.exp(4.5j)]),
    "binary": (12.4, [0.04, 0.11, 0.02, 0.03]),
    "constant": (1.0, [0.0]),
    "rr_lyrae": (0.5431, [0.13, 0.05 * np.exp(5.0j), 0.02 * np.exp(3.5j)]),
}


def evaluate_signal(kind, time, period=None):
    default_period, harmonics = (KINDS | EXTRA_KINDS)[kind]
    return (
        np.exp(2j * np.pi * np.outer(time / (period or default_period), range(1, len(harmonics) + 1)))
        @ harmonics
    ).real


def draw_times(rng, size=70):
    """Nightly, in five seasons."""
    return np.sort(
        55300 + 365 * rng.integers(5, size=size) + rng.integers(180, size=size) + rng.uniform(0, 0.15, size)
    )


def make_curve(kind, seed=0, *, error=0.015, size=70, period=None, mean=13.0, id=None, band="Ks"):
    rng = np.random.default_rng(seed)
    time = draw_times(rng, size)
    mag = rng.normal(mean + evaluate_signal(kind, time, period), error)
    return sb.LightCurve(time, mag, np.full(size, error), band=band, id=id or kind)


def as_table(curves):
    import pandas as pd

    return pd.concat(
        pd.DataFrame(
            {
                "id": c.id,
                "time": c.time,
                "mag": c.value,
                "magerr": c.error,
                "band": np.array(c.band_names)[c.band],
            }
        )
        for c in curves
    ).reset_index(drop=True)
