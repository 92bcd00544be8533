"""The data's own power spectrum and structure function, in bins, to draw models over."""

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.sampling import Grid

_BIN_COUNT = 24
_MAX_PAIR_COUNT = 300_000


def _average_in_log_bins(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    logs = np.log(x)
    bins = ((logs - logs.min()) / (np.ptp(logs) + 1e-9) * _BIN_COUNT).astype(np.int64)
    counts = np.bincount(bins)
    return np.exp(np.bincount(bins, logs)[counts > 0] / counts[counts > 0]), np.bincount(bins, y)[
        counts > 0
    ] / counts[counts > 0]


def estimate_power_spectrum(time: Floats, value: Floats) -> tuple[Floats, Floats]:
    span = time[-1] - time[0]
    grid = Grid(1 / span, 0.5 / span, int(min(span / max(np.median(np.diff(time)), 1e-9), 4 * len(time))) + 8)
    return _average_in_log_bins(
        grid.frequency, compute_classical_power(time, np.ones(len(time)), value, grid) * value.var() * span
    )


def estimate_structure_function(time: Floats, value: Floats) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    first = rng.integers(len(time), size=_MAX_PAIR_COUNT)
    second = first + np.exp(rng.uniform(0, np.log(len(time)), _MAX_PAIR_COUNT)).astype(np.int64)
    first, second = first[second < len(time)], second[second < len(time)]
    lag = time[second] - time[first]
    lag, squares = _average_in_log_bins(lag[lag > 0], (value[second] - value[first])[lag > 0] ** 2)
    return lag, np.sqrt(squares)
