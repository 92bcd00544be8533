"""A fitted model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.coercion import convert_to_unit
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.plotting import figures
from starbeat.plotting.spectra import plot_model_spectra
from starbeat.spectra import empirical
from starbeat.stochastic import conversions
from starbeat.stochastic.flags import compute_standard_errors, list_oscillation_flags, list_parameter_flags
from starbeat.stochastic.models import get_parameter_unit
from starbeat.stochastic.posterior import Posterior, sample
from starbeat.stochastic.prediction import (
    Prediction,
    TrendFit,
    draw_realisations,
    fit_trend,
    predict,
    predict_for_plot,
)
from starbeat.stochastic.problem import Problem, Range
from starbeat.stochastic.sampler import LogSpace
from starbeat.stochastic.white_noise import WhiteNoiseFit

NOISE_THRESHOLD = 2.0


def compute_noise_threshold(problem: Problem) -> float:
    """Return the gain in ln L over white noise that a model needs: 2 plus the log of its trial periods."""
    trials = (problem.upper[ss.FREQUENCY] - problem.lower[ss.FREQUENCY]) * problem.observations.curve.span
    return NOISE_THRESHOLD + math.log1p(trials)


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model at the maximum of its likelihood.

    Attributes
    ----------
    parameters : mapping
        Fitted and fixed values: times in days; ``sigma`` and ``jitter`` in the curve's unit.
    lnl, white_lnl : float
        ln L of this model, and of white noise under the same trend.
    flags : tuple of str
        ``<parameter>_at_bound``; ``<parameter>_unconstrained`` (uncertain by more than a factor of e);
        ``incoherent`` (tau < P); ``below_cadence`` (an oscillation with tau under the median time step);
        ``white_noise`` (no better than it, allowing for the search); ``poor_fit`` (far worse than it, because
        the errors cannot explain the residuals).
    """

    model: str
    parameters: Mapping[str, float]
    lnl: float
    chi2: float
    problem: Problem = field(repr=False)
    point: Floats = field(repr=False)
    curvature: Floats = field(repr=False)
    white_noise: WhiteNoiseFit = field(repr=False)

    @property
    def white_lnl(self) -> float:
        return self.white_noise.lnl

    @cached_property
    def coordinate_errors(self) -> Floats:
        """The standard errors of the `free` parameters' coordinates, from the curvature."""
        return compute_standard_errors(self.curvature, self.point, self.problem.lower, self.problem.upper)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        problem = self.problem
        is_noise = self.model != "white" and self.lnl < self.white_lnl + compute_noise_threshold(problem)
        is_poor = is_noise and self.lnl < self.white_lnl - 10 and self.chi2 > problem.observations.dof
        return (
            *list_parameter_flags(problem, self.point, self.coordinate_errors, is_noise and not is_poor),
            *list_oscillation_flags(self.parameters, problem.observations),
            *["poor_fit"] * is_poor,
        )

    @property
    def curve(self) -> LightCurve:
        return self.problem.observations.curve

    @property
    def sigma(self) -> float:
        """The process's standard deviation on long timescales, all harmonics together."""
        sigmas = (self._get_parameter(slots["sigma"]) for slots in self.problem.model.term_slots)
        return math.hypot(*sigmas) if "+" in self.model else self.parameters["sigma"]

    def _get_parameter(self, slot: int) -> float:
        return self.parameters[self.problem.model.names[slot]]

    def _get_first_parameter(self, suffix: str, default: float) -> float:
        """Return the parameter called ``suffix``; in a sum, that of the first term that has it."""
        has_unprefixed_names = self.model == "periodic_drw"
        matches = (value for name, value in self.parameters.items() if name.endswith(suffix))
        return self.parameters.get(suffix, default if has_unprefixed_names else next(matches, default))

    @property
    def tau(self) -> float:
        """The damping or coherence time in days: infinite if periodic, 0 for white noise."""
        return self._get_first_parameter("tau", 0.0 if self.model == "white" else math.inf)

    @property
    def period(self) -> float:
        """In days; NaN for a model that has none."""
        return self._get_first_parameter("period", math.nan)

    @property
    def jitter(self) -> float:
        return self.parameters.get("jitter", 0.0)

    @property
    def sigma_hat(self) -> float:
        """``sigma sqrt(2 / tau)`` with tau in years."""
        return self.sigma * math.sqrt(2 * 365.25 / self.tau) if self.tau else math.inf

    @property
    def amplitudes(self) -> Floats:
        """Each harmonic's own sigma."""
        ratios = [self.parameters.get(f"ratio_{k + 1}", 1.0) for k in range(self.problem.model.oscillators)]
        return self.sigma * np.array(ratios) / math.hypot(*ratios)

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the fitted parameters."""
        return tuple(self.problem.free)

    @property
    def bounds(self) -> dict[str, Range]:
        return {name: self.problem.get_bounds(name) for name in self.free}

    @property
    def aic(self) -> float:
        return 2 * len(self.free) - 2 * self.lnl

    @property
    def bic(self) -> float:
        return len(self.free) * math.log(len(self.curve)) - 2 * self.lnl

    @property
    def chi2_dof(self) -> float:
        """``r' C^-1 r`` over the number of points less the trend's terms."""
        return self.chi2 / self.problem.observations.dof

    @property
    def trend(self) -> TrendFit:
        """The best trend's coefficients and their covariance."""
        return fit_trend(self.problem, self.point)

    def sample(
        self, *, seed: int | np.random.Generator = 0, ess: int = 2000, max_evaluations: int = 400_000
    ) -> Posterior:
        """The posterior, under priors that are log-uniform within `bounds`.

        It runs until it has ``ess`` effective samples, or has spent ``max_evaluations`` likelihoods;
        then ``converged`` is false and ``reason`` says why.
        """
        return sample(self.problem, self.point, seed, ess, max_evaluations)

    @cached_property
    def _log_space(self) -> LogSpace:
        return LogSpace(self.problem)

    def log_probability(self, logs: ArrayLike) -> Any:
        """The log posterior, up to a constant, at the natural logarithms of the `free` parameters.

        It takes one set or rows of them, as ``emcee.EnsembleSampler(..., vectorize=True)`` gives it.
        """
        logs = np.asarray(logs, dtype=float)
        if logs.shape[-1:] != (len(self._log_space.slots),):
            raise InputError(f"each row needs the logarithms of {', '.join(self.free)}")
        return self._log_space.compute_lnl(logs.reshape(-1, logs.shape[-1])).reshape(logs.shape[:-1])[()]

    def predict(
        self,
        times: ArrayLike | None = None,
        *,
        segment: ArrayLike | None = None,
        trend: ArrayLike | None = None,
    ) -> Prediction:
        """The mean light curve and its error snake, in O(N + M).

        Parameters
        ----------
        times : array, optional
            By default those of the rows given, in their order, with NaN for rows that were dropped.
        segment : int or array, optional
            Whose zero point to use. By default that of the nearest point in time.
        trend : array, optional
            For a fit with a trend matrix: its rows at these times.
        """
        return predict(self.problem, self.point, times, segment, trend)

    def __call__(self, times: ArrayLike, band: str | None = None) -> Floats:
        """Return the predicted mean at `times` in `band`, with the zero point of the nearest fitted point."""
        points = np.flatnonzero(np.isin(self.curve.row, self.curve.select_band(band).row))
        fitted_times = self.curve.time[points]
        days = np.atleast_1d(self.curve.convert_times(times))
        if np.array_equal(days, fitted_times):
            return self.predict().mean[self.curve.row[points]]
        nearest = ((fitted_times[1:] + fitted_times[:-1]) / 2).searchsorted(days)
        return self.predict(days, segment=self.curve.segment[points[nearest]]).mean

    def realise(
        self,
        times: ArrayLike,
        size: int = 1,
        *,
        seed: int | np.random.Generator = 0,
        segment: ArrayLike | None = None,
        trend: ArrayLike | None = None,
    ) -> Floats:
        """``size`` rows of noise-free light curves that agree with the data. The options are `predict`'s."""
        return draw_realisations(self.problem, self.point, times, size, seed, segment, trend)

    def psd(self, frequencies: ArrayLike, posterior: Posterior | None = None) -> Floats:
        """The one-sided power spectrum at frequencies per day, whose integral is the variance less any white
        part.

        With a ``posterior`` from `sample`, it gives three rows: the 16th, 50th and 84th percentiles.
        """
        frequency = np.asarray(convert_to_unit(frequencies, "1/d", "frequencies"), float)
        return self._compute_percentiles(
            posterior, lambda pairs: conversions.compute_power_spectrum(pairs, frequency)
        )

    def structure_function(self, lags: ArrayLike, posterior: Posterior | None = None) -> Floats:
        """The root mean square change over these lags in days, without white noise.

        ``posterior`` is as for `psd`.
        """
        lag = np.asarray(convert_to_unit(lags, "d", "lags"), float)
        return self._compute_percentiles(
            posterior,
            lambda pairs: np.sqrt(
                2 * np.maximum(pairs[:, 0].sum() - conversions.compute_covariance(pairs, lag), 0)
            ),
        )

    def _compute_percentiles(
        self, posterior: Posterior | None, measure: Callable[[Floats], Floats]
    ) -> Floats:
        if posterior is None:
            return measure(self._pairs)
        points = self._log_space.to_coordinates(
            np.log([posterior.samples[name][:300] for name in self.free]).T
        )
        return np.percentile(
            [measure(conversions.compute_pairs(self.problem.model, point)) for point in points],
            [16, 50, 84],
            axis=0,
        )

    @property
    def _pairs(self) -> Floats:
        return conversions.compute_pairs(self.problem.model, self.point)

    def to_celerite2(self) -> Any:
        """The kernel as a celerite2 term.

        White noise and jitter are not in it: add their variance to ``diag``.
        """
        return conversions.to_celerite2(self._pairs)

    def carma(self) -> tuple[Floats, Floats]:
        """The same process as CARMA coefficients in EzTao's order: alpha_1 to
        alpha_p, and beta_0 to beta_q.
        """
        return conversions.to_carma(self._pairs)

    def to_eztao(self) -> Any:
        """The kernel as an EzTao ``CARMA_term``."""
        from eztao.carma import CARMA_term

        return CARMA_term(*map(np.log, self.carma()))

    def plot_spectrum(self, posterior: Posterior | None = None) -> Any:
        """Draw the power spectrum and the structure function with their 68% bands, over the data's own."""
        posterior, observations = posterior or self.sample(ess=300), self.problem.observations
        rows = slice(None) if observations.band is None else observations.band == 0
        time, value = self.curve.time[rows], observations.residual[rows]
        white = np.exp(2 * self.point[[ss.WHITE, ss.JITTER]]).sum()
        noise = observations.variance[rows].mean() * math.exp(2 * self.point[ss.ERROR_SCALE]) + white
        # Uneven sampling spreads white noise over the frequencies up to half the mean rate of points.
        floor = 2 * noise * self.curve.span / len(time)
        power, steps = (
            empirical.estimate_power_spectrum(time, value),
            empirical.estimate_structure_function(time, value),
        )
        frequency, lag = (np.geomspace(data[0][0], data[0][-1], 600) for data in (power, steps))
        unit = self.curve.unit_name
        panels = {
            ("Frequency (1/d)", f"Power ({unit}\N{SUPERSCRIPT TWO} d)"): (
                power,
                frequency,
                self.psd(frequency, posterior),
                self.psd(frequency) + floor,
            ),
            ("Lag (d)", f"Structure function ({unit})"): (
                steps,
                lag,
                self.structure_function(lag, posterior),
                np.hypot(self.structure_function(lag), math.sqrt(2 * noise)),
            ),
        }
        return plot_model_spectra(panels, figures.format_title(self.curve, repr(self).strip("<>")))

    def plot(
        self, ax: Any = None, *, title: str | None = None, removed: Callable[[Floats], Floats] = np.zeros_like
    ) -> Any:
        """Draw the curve with its model and error snake, and return the Matplotlib axes.

        A model with a period adds folds at P and 2P, and gives an array of axes, unless ``ax`` is given.
        ``removed`` gives, at any times, what was taken from the values before the fit; it is put back.
        """

        def predict(times: Floats) -> Prediction:
            prediction = predict_for_plot(self.problem, self.point, times)
            return replace(prediction, mean=prediction.mean + removed(times))

        curve = self.curve.with_values(value=self.curve.value + removed(self.curve.time))
        trend, title = self.predict().trend[curve.row], repr(self).strip("<>") if title is None else title
        return figures.plot_fitted_model(curve, predict, trend=trend, period=self.period, title=title, ax=ax)

    def __repr__(self) -> str:
        values = [
            f"{name} = {value:.{9 if name.endswith('period') else 4}g} "
            f"{get_parameter_unit(name, self.curve)}".rstrip()
            + ("" if name in self.free else " (fixed)")
            for name, value in self.parameters.items()
        ]
        flags = f"; flags: {', '.join(self.flags)}" if self.flags else ""
        return f"<Fit {self.model}: {', '.join(values)}, ln L = {self.lnl:.2f}{flags}>"


def preference(first: Fit, second: Fit, *, criterion: str = "aic") -> float:
    """``asinh((AIC_1 - AIC_2) / 4)``, equation 6 of Zinn et al. (2017). Negative favours the first.

    It is not a significance where a period was searched for; `periodicity` gives that.
    """
    if criterion not in ("aic", "bic"):
        raise InputError(f"criterion must be 'aic' or 'bic', not {criterion!r}")
    if not (isinstance(first, Fit) and isinstance(second, Fit)):
        raise InputError(f"first and second must be results of sb.fit; got {first!r:.40} and {second!r:.40}")
    first_data, second_data = (fit.problem.observations for fit in (first, second))
    if first_data is not second_data and not (
        first_data.n_terms == second_data.n_terms
        and np.array_equal(first_data.curve.value, second_data.curve.value)
    ):
        raise InputError(
            "first and second must have the same points and trend; got "
            f"{len(first.curve)} and {len(second.curve)} points, "
            f"with {first_data.n_terms} and {second_data.n_terms} trend terms"
        )
    return math.asinh((getattr(first, criterion) - getattr(second, criterion)) / 4)
