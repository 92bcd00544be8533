"""The results of one object, and the dependencies between those results."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError, UnusableCurve
from starbeat.fixed_parameters import FixedParameters
from starbeat.learning.classifier import (
    Classification,
    Classifier,
    build_unclassified,
    load_classifier,
    load_context,
)
from starbeat.learning.weights import Model
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.lightcurve.bands import match_band
from starbeat.modeling.defaults import select_rotation_period
from starbeat.numerics.statespace import FREQUENCY
from starbeat.options import require_supported, split_options
from starbeat.periods.coherence import Coherence, measure_coherence
from starbeat.periods.frequencies import Frequencies, frequencies
from starbeat.periods.result import PeriodResult
from starbeat.periods.search import find_periods
from starbeat.periods.timings import Timings, measure_timings
from starbeat.quasars.parameters import Quasar, measure_quasar
from starbeat.result_cache import batched_result, cached_result
from starbeat.settings import Settings, get_column_prefix
from starbeat.spectra.indices import Indices, variability_indices
from starbeat.spectra.sampling import UNMEASURABLE_STATUSES, get_rounding_limit, require_measurable
from starbeat.spectra.variability import is_constant
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.lags import Lags, lags
from starbeat.stochastic.models import get_model
from starbeat.stochastic.observations import rescale_variance
from starbeat.stochastic.periodicity import Periodicity, periodicity
from starbeat.stochastic.result import Fit
from starbeat.stochastic.rotation import (
    PeriodEstimate,
    fit_with_rotation_defaults,
    has_rotation_term,
    remove_flares,
)
from starbeat.stochastic.spectral_peaks import PeakFinder
from starbeat.stochastic.trend import choose_default_trend

_DEFAULTS = Settings()
_MIN_POINTS_TO_SHARE_PEAKS = 150


def rescale_errors[Curves: (LightCurve, LightCurves)](curves: Curves, settings: Settings) -> Curves:
    if settings.error_scale == 1 and settings.error_floor == 0:
        return curves
    error = np.sqrt(rescale_variance(curves.error, settings.error_scale, settings.error_floor))
    return curves.with_values(error=error) if isinstance(curves, LightCurve) else replace(curves, error=error)


class Analysis:
    """All results for one object. Each is computed on first use, and cached.

    A stage receives one, and `analyse` returns one.

    Attributes
    ----------
    given : LightCurve
        The curve as it was read.
    settings : Settings
        The run's options, such as ``settings.min_period``.
    known : mapping
        This object's values from ``--fix``, and its ``period`` from ``--periods``.
    """

    def __init__(
        self,
        given: LightCurve,
        settings: Settings = _DEFAULTS,
        known: Mapping[str, float] | None = None,
        *,
        band: str | None = None,
        classifier: Model | None = None,
    ) -> None:
        self.given, self.settings, self.known = given, settings, known or {}
        self._band, self._classifier = band, classifier
        self._fits: dict[str, Fit] = {}
        self.failures: dict[str, UnusableCurve] = {}

    def __repr__(self) -> str:
        return f"<Analysis of {repr(self.given).strip('<>')}>"

    def seed(self, stream: str) -> int:
        """Return a 63-bit seed that depends on the run's seed, the object's id and ``stream`` alone."""
        key = f"{self.settings.seed}\0{self.given.id}\0{stream}".encode()
        return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()) >> 1

    def _apply_settings(self, curve: LightCurve) -> LightCurve:
        if self.settings.segments == "none" and curve.n_segments > 1:
            curve = curve._replace(segment=np.zeros_like(curve.segment))
        return rescale_errors(curve, self.settings)

    @cached_result
    def curve(self) -> LightCurve:
        """Every band, with ``--error-scale``, ``--error-floor`` and ``--segments none`` applied."""
        return self._apply_settings(self.given)

    @cached_result
    def given_single(self) -> LightCurve:
        """The points of `single` as they were read."""
        return self.given.join_bands() if self.settings.join_bands else self.given.select_band(self._band)

    @cached_result
    def single(self) -> LightCurve:
        """The one band of `curve` that the stochastic models take: by default the best sampled."""
        return self._scale_errors(self._single_with_stated_errors)

    @cached_result
    def _single_with_stated_errors(self) -> LightCurve:
        return self.curve if self.given_single is self.given else self._apply_settings(self.given_single)

    @cached_result
    def error_scale(self) -> float:
        """The factor that every model applies to the errors; 1 unless they are clearly understated."""
        settings = self.settings
        is_set_by_user = (
            settings.jitter or settings.fit_error_scale or settings.error_scale != 1 or settings.error_floor
        )
        return 1.0 if settings.errors_as_given or is_set_by_user else self.period.error_scale

    def _scale_errors(self, curve: LightCurve) -> LightCurve:
        return curve if self.error_scale == 1 else curve.with_values(error=curve.error * self.error_scale)

    @property
    def limits(self) -> dict[str, Any]:
        """``min_period`` and ``max_period``, as keyword arguments."""
        shortest = self.settings.min_period or get_rounding_limit(self.curve)
        return {"min_period": shortest, "max_period": self.settings.max_period}

    @cached_result
    def is_screened(self) -> bool:
        """Whether ``--variables-only`` skips this object. An object with known values is always measured."""
        return (
            self.settings.variables_only
            and not self.known
            and is_constant(self.curve, self.settings.min_period)
        )

    @batched_result
    @staticmethod
    def indices(stars: Sequence[Analysis]) -> Sequence[Indices]:
        """The `variability_indices` of `given_single`."""
        results: dict[Analysis, Indices] = {}
        for kind in {star.given.kind for star in stars}:
            group = [star for star in stars if star.given.kind == kind]
            arrays = variability_indices(LightCurves.from_curves(star.given_single for star in group))
            results |= zip(
                group,
                map(Indices, *(array.tolist() for array in vars(arrays).values()), strict=True),
                strict=True,
            )
        return [results[star] for star in stars]

    @batched_result
    @staticmethod
    def period(stars: Sequence[Analysis]) -> Sequence[PeriodResult | UnusableCurve]:
        """The result of `find_period` on all bands."""
        settings = stars[0].settings
        return find_periods(
            [star.curve for star in stars],
            min_period=settings.min_period,
            max_period=settings.max_period,
            known=[star.known.get("period") for star in stars],
        )

    @cached_result
    def trend(self) -> str:
        """The polynomial that this object's stochastic models share."""
        return self.settings.trend or choose_default_trend(self.period.significant)

    @cached_result
    def _period_estimate(self) -> PeriodEstimate | None:
        return select_rotation_period(self.period)

    @cached_result
    def _period_peaks(self) -> PeakFinder:
        return PeakFinder(self.period.spectrum.grid, self.period.spectrum.power)

    @cached_result
    def _single_fitter(self) -> Fitter:
        peak_finder, settings = None, self.settings
        if settings.needs_period_for_models:
            # Another band's periodogram has this band's peaks only if they are real and well sampled.
            is_single = self._single_with_stated_errors is self.curve
            if is_single or (self.period.significant and len(self.single) >= _MIN_POINTS_TO_SHARE_PEAKS):
                peak_finder = self._period_peaks
        return Fitter(
            self.single,
            trend=self.trend,
            segments=settings.segments,
            error_scale="chi2" if settings.fit_error_scale else 1.0,
            peak_finder=peak_finder,
            **self.limits,
        )

    @cached_result
    def _flare_free_fitter(self) -> Fitter:
        if self.settings.errors_as_given:
            return self._single_fitter
        return remove_flares(self._single_fitter, self._period_estimate)

    @cached_result
    def fitter(self) -> Fitter:
        """What the run's models share: the points, the trend, the periodogram and the fit of white noise."""
        has_rotation = any(has_rotation_term(get_model(name)) for name in self.settings.model_names)
        return self._flare_free_fitter if has_rotation else self._single_fitter

    def _get_plain_fitter(self, curve: LightCurve, trend: str, segments: str) -> Fitter:
        """Return a fitter with fixed errors: the models' own, if it has the same arguments."""
        settings = self.settings
        is_same = curve is self.single and trend == self.trend and segments == settings.segments
        if is_same and not settings.fit_error_scale:
            return self._single_fitter
        return Fitter(curve, trend=trend, segments=segments, **self.limits)

    def fit(self, name: str) -> Fit:
        """Return any model, such as ``"sho+drw"``, fitted under the run's settings."""
        if name not in self._fits:
            self._fits[name] = self._fit(name)
        return self._fits[name]

    def _fit(self, name: str) -> Fit:
        model, name = get_model(name), get_column_prefix(name)

        def select_parameters(values: Mapping[str, Any]) -> dict[str, Any]:
            return {slot: values[f"{name}_{slot}"] for slot in model.slots if f"{name}_{slot}" in values}

        fixed = select_parameters(self.known)
        if FREQUENCY in model.names and "period" in self.known:
            fixed.setdefault(model.names[FREQUENCY], self.known["period"])
        bounds = select_parameters(self.settings.parsed_bounds)
        if not has_rotation_term(model):
            return self.fitter.fit(model, fixed=fixed, bounds=bounds, jitter=self.settings.jitter)
        fitter, period = self._flare_free_fitter, self._period_estimate
        return fit_with_rotation_defaults(fitter, model, period, fixed, bounds, self.settings.jitter)

    @cached_result
    def drw(self) -> Fit:
        """The damped random walk."""
        return self.fit("drw")

    @cached_result
    def qpo(self) -> Fit:
        """The quasi-periodic oscillation."""
        return self.fit("qpo")

    @cached_result
    def periodic(self) -> Fit:
        """The strict sine."""
        return self.fit("periodic")

    @cached_result
    def coherence(self) -> Coherence:
        """For how many cycles the oscillation at `period` keeps its phase."""
        curve = self._single_with_stated_errors
        fitter = self._get_plain_fitter(curve, self.trend, self.settings.segments)
        return measure_coherence(fitter, self.period, self._period_peaks)

    @cached_result
    def quasar(self) -> Quasar:
        """The result of `fit_quasar`."""
        robust = not self.settings.errors_as_given
        # A pulsator's bands share no random walk, so the joint fit would be wasted on it.
        curve = self.single if self._band or self.period.significant else self._scale_errors(self.curve)
        fitter = self._get_plain_fitter(self.single, "constant", "offsets")
        quasar = measure_quasar(fitter, curve, self.known.get("redshift"), robust)
        return replace(
            quasar,
            error_scale=quasar.error_scale * self.error_scale,
            classification=self._shipped_classification,
        )

    @cached_result
    def periodicity(self) -> Periodicity:
        """The test of a period against red noise."""
        return periodicity(
            self._single_with_stated_errors,
            simulations=self.settings.simulations,
            seed=self.seed("periodicity"),
            trend=self.settings.periodicity_trend,
            segments=self.settings.segments,
            **self.limits,
        )

    @cached_result
    def frequencies(self) -> Frequencies:
        """The result of `frequencies`."""
        return frequencies(self.curve, modes=self.settings.modes, **self.limits)

    @cached_result
    def timings(self) -> Timings:
        """The result of `timings`."""
        return measure_timings(self.period, self.settings.extremum, self.settings.by)

    @cached_result
    def lags(self) -> Lags:
        """The result of `lags`."""
        names = "max_lag", "smoothing", "errors_as_given"
        options = {name: getattr(self.settings, name) for name in names}
        return lags(self.curve, band=self._band, seed=self.seed("lags"), **options)

    @cached_result
    def classification(self) -> Classification:
        """The result of `classify`."""
        requested = self._classifier or self.settings.model
        if not (requested or self.settings.context):
            return self._shipped_classification
        model = load_classifier(requested)
        table = load_context(model, self.settings.context)
        return self._classify_with(model, table.get_values(self.given.id) if table else None)

    @cached_result
    def _shipped_classification(self) -> Classification:
        return self._classify_with(load_classifier(None))

    @property
    def embedding(self) -> NDArray[np.float32]:
        """The network's description of the curve: a vector in which similar objects are near each other."""
        return self.period.embedding

    @property
    def anomaly_score(self) -> float:
        """From 0 to 1: the share of the training's real objects that are less unusual than this one."""
        return self.period.prediction.anomaly_score

    def _classify_with(self, model: Classifier, context: Mapping[str, float] | None = None) -> Classification:
        require_measurable(self.curve)
        try:
            return self.period.classify(model, context)
        except UnusableCurve as error:
            if error.status not in UNMEASURABLE_STATUSES:
                raise
            return build_unclassified("too_few_points")


@coerce_arguments
def analyse(curve: LightCurve, *, period: float | None = None, **options: Any) -> Analysis:
    """One object's results under a run's options, each computed when it is first asked for.

    Parameters
    ----------
    period : float, optional
        A known period in days, to take in place of the search.
    **options
        Those of `run` that decide the values, such as ``band="I"``, ``min_period=0.1`` or ``jitter=True``.

    Examples
    --------
    >>> star = sb.analyse(curve, min_period=0.2)
    >>> star.period, star.qpo, star.coherence, star.quasar, star.classification
    """
    classifier = options.pop("model") if isinstance(options.get("model"), Model) else None
    (settings,) = split_options(options, Settings)
    require_supported(settings, "run")
    if settings.variables_only:
        raise InputError(
            "variables_only=True is valid only for sb.run; one object is always measured in full"
        )
    if period is not None and not 0 < period < math.inf:
        raise InputError(f"the period must be a positive number of days, not {period}")
    if settings.band:
        curve = curve.select_band(match_band(settings.band, curve.band_names) or settings.band)
    known = FixedParameters(settings).get_values(curve.id) | ({} if period is None else {"period": period})
    return Analysis(curve, settings, known, classifier=classifier)


def classify(curve: LightCurve, **options: Any) -> Classification:
    """Classify a light curve from its period, shape, noise and events, using all its bands.

    Parameters
    ----------
    model : path or Model, optional
        One from `train` or ``starbeat train``, in place of the shipped one.
    **options
        As for `analyse`. The class is the one that `run` gives with the same options.
    """
    return analyse(curve, **options).classification
