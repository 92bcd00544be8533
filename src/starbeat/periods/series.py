"""One Fourier series fitted to a whole signal, all bands together."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.numerics.elementary import allocate_lanes, cos_sin, rotate
from starbeat.numerics.jit import Floats, Ints, jit_with_gil
from starbeat.numerics.lanes import WIDTH, as_lanes, splat
from starbeat.periods.regression import fit_robust_regression
from starbeat.spectra.groups import center_groups

Complexes = NDArray[np.complex128]
LOWEST_ORDER = 3
HIGHEST_ORDER = 12
HIGHEST_ECLIPSE_ORDER = 32
_ORDER_SAMPLE_SIZE = 6000
_MAX_DENSE_OFFSETS, _OFFSET_ITERATIONS = 20, 4


@dataclass(frozen=True, eq=False)
class Series:
    """``value = terms' coefficients + Re sum(harmonics[k - 1] exp(2 pi i k frequency time)) + residual``."""

    frequency: float
    frequency_error: float
    harmonics: Complexes
    harmonic_errors: Floats
    terms: Floats
    residual: Floats
    weight: Floats
    """Zero where a point was clipped."""

    def __call__(self, time: Floats) -> Floats:
        return evaluate_series(self.harmonics, self.frequency * time)


@jit_with_gil
def _sum_harmonics(harmonics: Complexes, phase: Floats) -> Floats:
    values = allocate_lanes(len(phase) // WIDTH + 1)
    for n in range(len(phase)):
        values[n] = phase[n]
    for j in range(len(values) // WIDTH):
        cosine, sine = cos_sin(splat(1.0), as_lanes(values)[j])
        real = imaginary = splat(0.0)
        for harmonic in harmonics[::-1]:
            real, imaginary = rotate(real + harmonic.real, imaginary + harmonic.imag, cosine, sine)
        as_lanes(values)[j] = real
    return values[: len(phase)]


def evaluate_series(harmonics: Complexes, phase: Any) -> Floats:
    phase = np.asarray(phase, float)
    return _sum_harmonics(harmonics, phase.ravel()).reshape(phase.shape)


@jit_with_gil
def find_largest_gap(phase: Floats) -> float:
    """Between sorted phases, the step from the last round to the first included."""
    gap = phase[0] + 1 - phase[-1]
    for n in range(1, len(phase)):
        gap = max(gap, phase[n] - phase[n - 1])
    return gap


def fit_series(
    time: Floats,
    value: Floats,
    variance: Floats,
    terms: Floats,
    frequency: float,
    *,
    max_shift: float = 0.0,
    orders: tuple[int, int] = (LOWEST_ORDER, HIGHEST_ORDER),
    size: float = 1.0,
    huber: float = 0.0,
) -> Series:
    """Fit values of about unit scatter, with a series whose first harmonic is about ``size``.

    The harmonics' priors fall with their order, which keeps the series calm across gaps in phase.
    """
    phase = frequency * time
    phase -= np.floor(phase)
    by_phase = phase.argsort()
    gap = find_largest_gap(phase[by_phase])
    highest = max(orders[0], min(orders[1], (len(time) - len(terms)) // 5, int(1.5 / gap)))
    if len(time) > 2 * _ORDER_SAMPLE_SIZE and highest > orders[0]:
        subset = by_phase[:: len(time) // _ORDER_SAMPLE_SIZE]
        trial = fit_series(
            time[subset],
            value[subset],
            variance[subset],
            terms[:, subset],
            frequency,
            max_shift=max_shift,
            orders=orders,
            size=size,
            huber=huber,
        )
        # The rest of the points can bring out further harmonics, but not many.
        highest = min(highest, 2 * len(trial.harmonics))
    steepness = 2.0 if orders[1] > HIGHEST_ORDER else 3.0
    prior = 2 * size**2 * np.arange(1.0, highest + 1) ** -steepness
    fit = fit_robust_regression(
        time[by_phase], value[by_phase], variance[by_phase], terms.take(by_phase, axis=1),
        frequency, max_shift, prior, orders[0], huber,
    )  # fmt: skip
    residual, weight = np.empty((2, len(time)))
    residual[by_phase], weight[by_phase] = fit.residual, fit.weight
    cosines, sines = fit.coefficients[len(terms) :].reshape(-1, 2).T
    errors = np.hypot(*fit.errors[len(terms) :].reshape(-1, 2).T)
    # Noise in the harmonics steepens the series, which would make the period look better known than it is.
    squares, powers = np.arange(1, len(errors) + 1) ** 2, cosines**2 + sines**2
    true_share = max(1 - squares @ errors**2 / (squares @ powers + 1e-300), 0.3)
    offsets = fit.coefficients[: len(terms)]
    return Series(
        fit.frequency,
        fit.frequency_error / true_share,
        cosines - 1j * sines,
        errors,
        offsets,
        residual,
        weight,
    )


def fit_series_with_offsets(
    time: Floats, value: Floats, variance: Floats, group: Ints,
    terms: Floats, frequency: float, **options: Any
) -> Series:  # fmt: skip
    """Return `fit_series` with an offset for each code of ``group``, whose coefficients precede ``terms``'s.

    Many offsets are fitted in alternation with the series, so that the cost stays linear in their number.
    """
    codes = np.flatnonzero(np.bincount(group))
    if len(codes) <= _MAX_DENSE_OFFSETS:
        return fit_series(
            time, value, variance, np.vstack([group == codes[:, None], terms]), frequency, **options
        )
    terms = np.vstack([np.ones(len(time)), terms])
    for _ in range(_OFFSET_ITERATIONS):
        series = fit_series(time, value, variance, terms, frequency, **options)
        centered = center_groups(series.residual, series.weight + 1e-9, group)
        value = value - series.residual + centered
    return replace(series, residual=centered)


@cache
def _tabulate_waves(order: int, phases: int) -> Complexes:
    return np.exp(2j * np.pi * np.outer(np.arange(1, order + 1), np.arange(phases) / phases))


def sample_cycles(harmonics: Complexes, phases: int) -> Floats:
    """Each row's series at even phases."""
    if harmonics.shape[-1] > HIGHEST_ECLIPSE_ORDER:
        return np.fft.irfft(np.insert(harmonics, 0, 0, axis=-1), phases) * phases / 2
    return (harmonics @ _tabulate_waves(harmonics.shape[-1], phases)).real


def align_harmonics(harmonics: Complexes) -> Complexes:
    """Each row shifted in time so that its first harmonic has phase zero."""
    first = harmonics[..., :1] + 1e-300
    return harmonics * (abs(first) / first) ** np.arange(1, harmonics.shape[-1] + 1)
