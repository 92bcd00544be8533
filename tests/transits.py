"""Simulated transits with known times, for the tests and the benchmark of `timings`."""

import numpy as np

import starbeat as sb

KEPLER_CADENCE = 0.020434
MINUTE = 1 / 1440


def simulate_transits(
    seed, *, period=5.3137, duration=0.12, ingress=7 * MINUTE, snr=30.0, cadence=KEPLER_CADENCE, span=90.0,
    exposure=0.0, timing_amplitude=0.0, spot_amplitude=0.0,
):  # fmt: skip
    """Return a curve of trapezoidal transits, and their mid-times.

    ``snr`` is that of one transit, ``timing_amplitude`` is that of a sinusoidal O-C over a third of the span,
    and ``spot_amplitude`` is that of the star's rotation, in transit depths.
    """
    rng, depth = np.random.default_rng(seed), 0.005
    time = np.arange(0, span, cadence)
    linear_times = np.arange(rng.uniform(0.2, 0.8) * period, span + period, period)
    mid_times = linear_times + timing_amplitude * np.sin(2 * np.pi * linear_times / (span / 3))
    nearest = mid_times[np.searchsorted((mid_times[1:] + mid_times[:-1]) / 2, time)]
    offset = (time - nearest)[:, None] + exposure * np.linspace(-0.45, 0.45, 10 if exposure else 1)
    flux = 1 - depth * ((duration / 2 - np.abs(offset)) / ingress).clip(0, 1).mean(axis=1)
    flux += spot_amplitude * depth * np.sin(2 * np.pi * time / 2.9)
    error = depth * np.sqrt(duration / cadence) / snr
    return sb.LightCurve(time, flux=rng.normal(flux, error), fluxerr=error), mid_times


def compute_timing_errors(timings, mid_times):
    """Return each timing minus the nearest true time, in days."""
    return timings.time - mid_times[np.abs(timings.time[:, None] - mid_times).argmin(axis=1)]
