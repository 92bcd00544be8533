"""The robust spectrum that proposes periods, to the period search and to the stochastic models."""

from dataclasses import dataclass

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats
from starbeat.spectra.periodogram import compute_classical_power, compute_grid_power
from starbeat.spectra.sampling import Grid, build_frequency_grid
from starbeat.spectra.signal import Signal, preprocess_signal

SAMPLES_PER_PEAK = 4
_MANY_POINTS = 200


@dataclass(frozen=True, eq=False)
class Spectrum:
    signal: Signal
    grid: Grid
    power: Floats


def compute_spectrum(signal: Signal, grid: Grid) -> Spectrum:
    # Many points cover all phases at nearly any frequency, and the peaks are evaluated exactly later.
    power = (
        compute_classical_power
        if min(signal.effective_count, 5 * signal.curve.span) > _MANY_POINTS
        else compute_grid_power
    )
    return Spectrum(signal, grid, power(signal.time, signal.weight, signal.residual, grid))


def search_spectrum(curve: LightCurve, min_period: float | None, max_period: float | None) -> Spectrum:
    grid = build_frequency_grid(curve, min_period, max_period, SAMPLES_PER_PEAK)
    return compute_spectrum(preprocess_signal(curve), grid)
