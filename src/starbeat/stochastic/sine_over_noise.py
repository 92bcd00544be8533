"""The search for a sinusoid on top of red noise, which hides it from a plain periodogram."""

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.numerics.kalman import build_table
from starbeat.spectra.peaks import find_highest_peaks
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.sampling import Grid
from starbeat.stochastic import starts
from starbeat.stochastic.search import Search
from starbeat.stochastic.smoother import smooth
from starbeat.stochastic.spectral_peaks import PeakFinder

DENSE_POINT_COUNT = 1500
_SCANNED_CYCLES, _SCANNED_CYCLES_IF_DENSE = 600, 22
_WHITENED_PEAK_COUNT = 8


def _find_whitened_peaks(search: Search, noise_point: Floats, grid: Grid) -> Floats:
    """Return the frequencies at which a faint sinusoid raises ln L most, to first order.

    That gain is the power of ``C^-1 r``, with C the covariance of the noise, times the noise's spectrum.
    """
    observations, point = search.problem.observations, search.problem.clip(noise_point)
    time, point[ss.SIGMA] = observations.curve.time, -np.inf
    table = build_table(time, observations.variance, observations.basis[:0], observations.residual)
    solved = smooth(table, search.problem.model, point).solved[:, 0].copy()
    log_sigma = starts.build_faint_starts(search.problem, noise_point, grid.frequency)[:, ss.SIGMA]
    gain = compute_classical_power(time, np.ones(len(time)), solved, grid) * np.exp(
        2 * (log_sigma - log_sigma.max())
    )
    return grid.first + grid.spacing * find_highest_peaks(gain, _WHITENED_PEAK_COUNT)[0]


def search_sine_over_noise(search: Search, finder: PeakFinder | None, noise_point: Floats) -> None:
    """Run ``search``, given the best fit ``noise_point`` of the model without its sinusoid."""
    problem, span = search.problem, search.problem.observations.curve.span
    is_dense = finder is not None and len(problem.observations.curve) > DENSE_POINT_COUNT
    cycles = _SCANNED_CYCLES_IF_DENSE if is_dense else search.scale_count(_SCANNED_CYCLES)
    lowest = problem.lower[ss.FREQUENCY]
    highest = min(problem.upper[ss.FREQUENCY], lowest + cycles / span)
    scan = starts.build_faint_starts(
        problem, noise_point, np.linspace(lowest, highest, int(2 * span * (highest - lowest)) + 3)
    )
    lnl = search.score(scan)
    points = scan[np.rint(find_highest_peaks(lnl - lnl.min() + 1e-9, search.scale_count(3))[0]).astype(int)]
    if finder is not None and is_dense:
        frequency = _find_whitened_peaks(search, noise_point, finder.grid)
        whitened = search.select_best(starts.build_faint_starts(problem, noise_point, frequency), 2)
        points = np.concatenate([points[:2], whitened])
    search.optimize(points)
    if finder is not None:
        # The noise model absorbs a strong sinusoid, whose gain shows only once the noise is fitted again.
        strong = starts.build_peak_starts(
            problem, finder.grid, finder.find_sharp_peaks(search.scale_count(8))
        )
        strong[:, ss.DRW_SIGMA] = noise_point[ss.DRW_SIGMA] - 0.6
        strong[:, ss.DRW_TAU] = noise_point[ss.DRW_TAU] - 1.2
        strong[:, ss.SIGMA + 1 :] = noise_point[ss.SIGMA + 1 :]
        search.optimize(np.concatenate([strong[:1], search.select_best(strong, search.scale_count(1))]))
