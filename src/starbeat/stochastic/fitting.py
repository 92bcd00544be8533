"""Fitting models to a light curve under a given trend."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Literal

from numpy.typing import ArrayLike

from starbeat.errors import UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.numerics import statespace as ss
from starbeat.settings import ALL_BANDS
from starbeat.spectra.sampling import require_measurable
from starbeat.stochastic.global_search import maximize_likelihood
from starbeat.stochastic.models import NOISE_SLOTS, Covariance, from_coordinate
from starbeat.stochastic.observations import build_observations
from starbeat.stochastic.problem import Problem, Range, build_problem
from starbeat.stochastic.result import Fit
from starbeat.stochastic.search import Search
from starbeat.stochastic.spectral_peaks import PeakFinder, compute_periodogram
from starbeat.stochastic.white_noise import WhiteNoiseFit


def select_bands(curve: LightCurve, band: str | None) -> tuple[LightCurve, tuple[str, ...]]:
    """Return one band and (); or for ``band="all"``, the whole curve and its bands, the main one first."""
    if band != ALL_BANDS:
        return curve.select_band(band), ()
    counts = curve.points_by_band
    main_band = curve.band_names[curve.main_band_index] if counts else None
    return curve, tuple(sorted(counts, key=lambda name: (name != main_band, -counts[name])))


class Fitter:
    """Fits models to a curve of one band, or of several ``bands``.

    The fits share the trend, the periodogram and the fit of white noise. ``peak_finder`` supplies a
    periodogram that was already computed.
    """

    def __init__(
        self,
        curve: LightCurve,
        *,
        trend: str | ArrayLike,
        segments: str = "offsets",
        error_scale: float | Literal["chi2"] = 1.0,
        error_floor: float = 0.0,
        min_period: float | None = None,
        max_period: float | None = None,
        peak_finder: PeakFinder | None = None,
        bands: tuple[str, ...] = (),
    ) -> None:
        require_measurable(curve)
        self.curve, self.bands, self.fit_error_scale = curve, bands, error_scale == "chi2"
        self._options: dict[str, Any] = {
            "trend": trend,
            "segments": segments,
            "error_floor": error_floor,
            "bands": bands,
        }
        self._error_scale = error_scale
        self.observations = build_observations(
            curve, error_scale=1.0 if error_scale == "chi2" else error_scale, **self._options
        )
        require_measurable(curve, fitted=self.observations.n_terms)
        self.min_period, self.max_period, self._peak_finder = min_period, max_period, peak_finder
        self.white_noise = WhiteNoiseFit(self.observations, self.fit_error_scale)
        self._default_fits: dict[Covariance, Fit] = {}

    def with_curve(self, curve: LightCurve, peak_finder: PeakFinder | None = None) -> Fitter:
        """Return a fitter of ``curve`` with the same options. For the same curve it shares the trend."""
        if curve is self.curve:
            fitter = copy.copy(self)
            fitter._peak_finder, fitter._default_fits = peak_finder, {}
            return fitter
        limits: dict[str, Any] = {"min_period": self.min_period, "max_period": self.max_period}
        return Fitter(
            curve, error_scale=self._error_scale, peak_finder=peak_finder, **limits, **self._options
        )

    def build_problem(
        self, model: Covariance, fixed: Mapping[str, float], bounds: Mapping[str, Range], jitter: bool = False
    ) -> Problem:
        return build_problem(
            self.observations,
            model,
            fixed=fixed,
            bounds=bounds,
            min_period=self.min_period,
            max_period=self.max_period,
            jitter=jitter,
            fit_error_scale=self.fit_error_scale,
        )

    @property
    def peak_finder(self) -> PeakFinder:
        if self._peak_finder is None:
            self._peak_finder = compute_periodogram(self.observations, self.min_period, self.max_period)
        return self._peak_finder

    def fit(
        self,
        model: Covariance,
        *,
        fixed: Mapping[str, float] | None = None,
        bounds: Mapping[str, Range] | None = None,
        jitter: bool = False,
    ) -> Fit:
        """Return the global maximum of the likelihood. A fit with no options is cached."""
        is_default = not (fixed or bounds or jitter)
        if is_default and model in self._default_fits:
            return self._default_fits[model]
        problem = self.build_problem(model, fixed or {}, bounds or {}, jitter)
        if not problem.is_free(ss.FREQUENCY):
            finder = None
        elif bounds and (period_range := bounds.get(model.names[ss.FREQUENCY])):
            finder = compute_periodogram(self.observations, *period_range)
        else:
            finder = self.peak_finder
        fit = self.build_fit(maximize_likelihood(problem, finder), fixed)
        if is_default:
            self._default_fits[model] = fit
        return fit

    def build_fit(self, search: Search, fixed: Mapping[str, float] | None = None) -> Fit:
        """Return the best point of ``search`` as a `Fit`. Values in ``fixed`` are reported unrounded."""
        if not math.isfinite(search.lnl):
            raise UnusableCurve("fit_failed", "the likelihood is not finite for any parameters tried")
        problem = search.problem
        free, coordinates, blank = problem.free, search.point.tolist(), problem.model.blank.tolist()
        parameters = {
            name: from_coordinate(slot, coordinates[slot])
            for name, slot in problem.model.slots.items()
            if name not in NOISE_SLOTS or name in free or coordinates[slot] != blank[slot]
        } | {name: float(value) for name, value in (fixed or {}).items()}
        if (name := problem.model.names.get(ss.FREQUENCY, "")) in free:
            shortest, longest = problem.get_bounds(name)
            parameters[name] = min(max(parameters[name], shortest), longest)
        return Fit(
            problem.model.name, parameters, search.lnl, search.chi_square, problem, search.point,
            search.curvature, self.white_noise,
        )  # fmt: skip
