"""Time lags between bands that share one process."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.lightcurve.bands import match_band
from starbeat.lightcurve.coercion import convert_to_unit
from starbeat.numerics.jit import Floats
from starbeat.plotting.figures import format_title
from starbeat.plotting.spectra import plot_lag_likelihoods
from starbeat.stochastic.alignment import BandAlignment, LagProfile
from starbeat.stochastic.result import Fit
from starbeat.stochastic.terms import DRW
from starbeat.stochastic.terms.echo import Echo

MIN_POINTS_PER_BAND = 8
_MAX_TRIALS = 300
_MIN_RIVAL_PROBABILITY = 0.02


@dataclass(frozen=True)
class Lag:
    """Days behind the reference band. ``low`` and ``high`` enclose 68% of the probability of this solution.

    ``probability`` is that of the solution, and ``rivals`` are the others, as (lag, probability).
    ``overlap`` is the share of the band's points that, once shifted, have the reference's close by.
    """

    lag: float
    low: float
    high: float
    probability: float
    rivals: tuple[tuple[float, float], ...]
    overlap: float


@dataclass(frozen=True, eq=False, repr=False)
class Lags:
    """Index it by a band's name for its `Lag`.

    Attributes
    ----------
    fit : Fit
        The shared model, of the curve with each band shifted back by its lag.
    width : float
        The days over which the other bands are smoothed; 0 unless that was fitted. Lags include it.
    """

    reference: str
    bands: Mapping[str, Lag]
    width: float
    fit: Fit
    scans: Mapping[str, LagProfile]

    def __getitem__(self, band: str) -> Lag:
        return self.bands[band]

    def plot(self) -> Any:
        """Draw each band's likelihood against its lag. ``fit.plot()`` draws the shifted curves."""
        return plot_lag_likelihoods(
            self.scans, self.reference, format_title(self.fit.curve, repr(self).strip("<>"))
        )

    def __repr__(self) -> str:
        descriptions = (
            f"{band} {lag.lag:.3g} ({lag.low:.3g} to {lag.high:.3g}) d"
            for band, lag in self.bands.items()
            if band != self.reference
        )
        return f"<Lags behind {self.reference}: {', '.join(descriptions)}>"


def _compute_quantiles(lag: Floats, lnl: Floats) -> Floats:
    mass = np.exp(lnl - lnl.max()) * np.gradient(lag)
    return np.interp([0.158655, 0.5, 0.841345], (mass.cumsum() - mass / 2) / mass.sum(), lag)


def _find_solutions(lag: Floats, lnl: Floats, min_separation: float) -> list[tuple[Floats, float]]:
    """Return the quantiles and probability of each interval of likely lags, the most probable first."""
    mass, likely = np.exp(lnl - lnl.max()) * np.gradient(lag), np.flatnonzero(lnl > lnl.max() - 7)
    is_break = (np.diff(lag[likely]) > min_separation) & (np.diff(likely) > 1)
    solutions = []
    for run in np.split(likely, np.flatnonzero(is_break) + 1):
        rows = slice(max(run[0] - 1, 0), run[-1] + 2)
        solutions.append((_compute_quantiles(lag[rows], lnl[rows]), float(mass[rows].sum() / mass.sum())))
    return sorted(solutions, key=lambda solution: -solution[1])


def _compute_overlap(reference_time: Floats, time: Floats) -> float:
    """Return the fraction of ``time`` that lies within a few steps of a time in ``reference_time``."""
    after = reference_time.searchsorted(time).clip(1, len(reference_time) - 1)
    distance = np.minimum(np.abs(reference_time[after] - time), np.abs(time - reference_time[after - 1]))
    return float(
        np.mean(distance < max(3 * np.median(np.diff(reference_time)), np.ptp(reference_time) / 200))
    )


def _align_bands(alignment: BandAlignment, max_lag: float, step: float) -> tuple[Fit, dict[int, LagProfile]]:
    """Move each band in turn to its best lag, at most twice. Return the fit and each band's last profile."""
    profiles, other_bands = {}, range(1, len(alignment.bands))
    for _ in range(2):
        previous_shift, previous_point = alignment.shift.copy(), alignment.point
        # The reference moves too, since the other bands may agree with each other and not with it.
        for band in (*other_bands, 0) if len(other_bands) > 1 else other_bands:
            origin = alignment.shift[0]
            lag, lnl = alignment.compute_profile(band, (origin - max_lag, origin + max_lag), step)
            alignment.shift[band], profiles[band] = lag[lnl.argmax()], (lag - origin, lnl)
        alignment.shift -= alignment.shift[0]
        search = alignment.refit()
        has_moved = np.abs(alignment.shift - previous_shift).max() >= step
        if not has_moved and np.allclose(search.point, previous_point, rtol=0, atol=0.1):
            break
    return alignment.fitter.build_fit(search), profiles


@coerce_arguments
def lags(
    curve: LightCurve,
    *,
    band: str | None = None,
    max_lag: float | None = None,
    smoothing: bool = False,
    errors_as_given: bool = False,
    seed: int = 0,
) -> Lags:
    """How far each band lags behind another, from a damped random walk that they all share.

    Each band has its own mean and amplitude. Every lag in the range is tried, so rival solutions are found
    too.

    Parameters
    ----------
    band : str, optional
        The reference. By default the best-sampled band.
    max_lag : float, optional
        In days, either way. By default a quarter of the span.
    smoothing : bool
        The other bands are echoes, as emission lines are, so fit the time over which they are smoothed.
    errors_as_given : bool
        Do not inflate errors that are too small for the bands to agree.
    seed : int
        Seed of the posterior of the smoothing width.
    """
    max_lag = convert_to_unit(max_lag, "d", "max_lag")
    if max_lag is not None and not 0 < max_lag < math.inf:
        raise InputError(f"max_lag must be a positive number of days; got {max_lag}")
    reference = curve.select_band(band and (match_band(band, curve.band_names) or band)).band_names[0]
    curve = curve.take(np.bincount(curve.band)[curve.band] >= MIN_POINTS_PER_BAND)
    if len(curve.band_names) < 2 or reference not in curve.band_names:
        message = f"lags need {MIN_POINTS_PER_BAND} points in {reference} and in another band"
        raise UnusableCurve("too_few_bands", message)
    bands = (reference, *(name for name in curve.band_names if name != reference))
    alignment = BandAlignment(curve, bands, Echo() if smoothing else DRW(), not errors_as_given)
    max_lag, resolution = min(max_lag or curve.span / 4, curve.span), curve.span / 5000
    times = [curve.time[alignment.band == index] for index in range(len(bands))]
    cadence = float(np.median(np.diff(np.unique(np.rint(times[0] / resolution))))) * resolution
    step = max(min(cadence, max_lag / 10), 2 * max_lag / _MAX_TRIALS)
    fit, profiles = _align_bands(alignment, max_lag, step)

    width, shared_error = fit.parameters.get("width_tau", 0.0), np.zeros(3)
    if smoothing:
        # A lag includes the width, and so shares its uncertainty.
        estimate = fit.sample(seed=seed, ess=300)["width_tau"]
        shared_error = np.array([estimate.low, estimate.median, estimate.high]) - estimate.median
    if len(bands) > 2:
        # Each profile holds the other bands fixed. The reference's uncertainty is common to all the lags.
        quantiles = _find_solutions(*profiles[0], 2 * step)[0][0]
        shared_error = np.hypot(shared_error, quantiles[1] - quantiles[::-1])
    results, scans = {reference: Lag(0.0, 0.0, 0.0, 1.0, (), 1.0)}, {}
    for index, name in enumerate(bands[1:], start=1):
        lag, lnl = profiles[index]
        scans[name] = lag + (alignment.shift[index] - lag[lnl.argmax()] + width), lnl
        (quantiles, probability), *others = _find_solutions(*scans[name], 2 * step)
        low, median, high = quantiles.tolist()
        results[name] = Lag(
            median,
            median - math.hypot(median - low, shared_error[0]),
            median + math.hypot(high - median, shared_error[2]),
            probability,
            tuple((float(other[1]), chance) for other, chance in others if chance > _MIN_RIVAL_PROBABILITY),
            _compute_overlap(times[0], times[index] - median),
        )
    return Lags(reference, {name: results[name] for name in curve.band_names}, width, fit, scans)
