"""The appendix of Zinn et al. (2017): the mean curve, its error snake, the trend and realisations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from starbeat.errors import InputError
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.stochastic.problem import Problem
from starbeat.stochastic.simulation import draw_noise, draw_process
from starbeat.stochastic.smoother import Smoothed, smooth
from starbeat.stochastic.trend import validate_trend_matrix

_CENTURY = 36_525.0


@dataclass(frozen=True, eq=False)
class Prediction:
    """The noise-free light curve given the data, at the times asked for and in their order."""

    time: Floats
    mean: Floats
    std: Floats
    """The error snake, which includes the trend's uncertainty."""
    trend: Floats
    """The part of ``mean`` that is the best trend."""
    unit: str

    def __repr__(self) -> str:
        spread = (
            f", error {np.nanmin(self.std):.3g} to {np.nanmax(self.std):.3g} {self.unit}"
            if len(self.std)
            else ""
        )
        return f"<Prediction at {len(self.time):,} times{spread}>"


@dataclass(frozen=True, eq=False)
class TrendFit:
    """The trend's coefficients, in the curve's unit, and their covariance.

    For a polynomial: each segment's offset, then the factors of x, x^2, ..., where x runs from -1 to 1
    over the span. For a matrix: one for each column.
    """

    coefficients: Floats
    covariance: Floats


def _solve_trend(smoothed: Smoothed, terms: int) -> tuple[Floats, Floats]:
    """Return coefficients for each column after the trend's, and their covariance."""
    gram = (smoothed.innovation[:, :terms].T * smoothed.weight) @ smoothed.innovation
    covariance = np.asarray(np.linalg.inv(gram[:, :terms]), float)
    return covariance @ gram[:, terms:], covariance


def fit_trend(problem: Problem, point: Floats) -> TrendFit:
    observations = problem.observations
    coefficients, covariance = _solve_trend(
        smooth(observations.table, problem.model, point), observations.n_terms
    )
    mixing = observations.mixing
    return TrendFit(
        mixing.T @ (coefficients[:, 0] + observations.subtracted_coefficients), mixing.T @ covariance @ mixing
    )


class _Query:
    """The data and the times asked for, merged into one table."""

    def __init__(self, problem: Problem, times: Any, segment: Any, trend: Any) -> None:
        observations, curve = problem.observations, problem.observations.curve
        self.time = np.atleast_1d(curve.convert_times(times))
        if self.time.ndim != 1 or not np.isfinite(self.time).all():
            raise InputError(f"times must be a list of finite numbers; got {times!r:.60}")
        if (np.abs(self.time - curve.time[0]) > _CENTURY + 2 * curve.span).any():
            raise InputError(
                f"the data lie at {curve.time[0]:.10g} to {curve.time[-1]:.10g}, and some of these times "
                "over a century away; count them from the same origin"
            )
        if observations.trend is None:
            if trend is None:
                raise InputError(
                    "this fit has a trend matrix of your own; pass its rows at these times as trend="
                )
            terms = validate_trend_matrix(trend, len(self.time), slice(None))
            if len(terms) != observations.mixing.shape[1]:
                raise InputError(f"trend must have {observations.mixing.shape[1]} columns; got {len(terms)}")
        else:
            if segment is None:
                rows = slice(None) if observations.band is None else observations.band == 0
                segment = curve.segment[rows][
                    ((curve.time[rows][1:] + curve.time[rows][:-1]) / 2).searchsorted(self.time)
                ]
            segment = np.broadcast_to(segment, self.time.shape).astype(np.int64)
            if ((segment < 0) | (segment >= curve.n_segments)).any():
                raise InputError(
                    f"segment must be from 0 to {curve.n_segments - 1}; got {np.unique(segment)}"
                )
            terms = observations.trend.evaluate_terms(self.time, segment)
        self.basis = (observations.mixing @ terms).T
        requested = np.zeros((len(self.time), observations.table.shape[1]))
        requested[:, ss.VARIANCE], requested[:, ss.TREND : -1] = np.inf, self.basis
        if observations.band is not None and segment is not None:
            requested[:, ss.BAND] = observations.band[np.unique(curve.segment, return_index=True)[1]][segment]
        merged = np.concatenate([curve.time, self.time])
        order = np.argsort(merged, kind="stable")
        self.table = np.concatenate([observations.table, requested])[order]
        self.table[:, ss.TIME] = merged[order] - curve.time[0]
        self.table[:, ss.TIME_STEP] = np.diff(merged[order], prepend=merged[order[0]])
        self.data_rows, self.requested_rows = np.split(np.argsort(order), [len(curve)])


def _compute_conditional(
    problem: Problem, point: Floats, query: _Query, table: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the mean and the trend of each value column at the requested times, and the variance."""
    observations, terms = problem.observations, problem.observations.n_terms
    smoothed = smooth(table, problem.model, point)
    coefficients, covariance = _solve_trend(smoothed, terms)
    unexplained, value = np.split(smoothed.residual[query.requested_rows], [terms], axis=1)
    removed = (query.basis @ observations.subtracted_coefficients)[:, None]
    variance = smoothed.variance[query.requested_rows] + ((unexplained @ covariance) * unexplained).sum(
        axis=1
    )
    return unexplained @ coefficients - value + removed, query.basis @ coefficients + removed, variance


def _get_trend_matrix(problem: Problem) -> Floats:
    return problem.observations.table[:, ss.TREND : -1] @ np.linalg.pinv(problem.observations.mixing).T


def predict_for_plot(problem: Problem, point: Floats, times: Floats) -> Prediction:
    """Predict at ``times``, interpolating a trend matrix, which is known only at the data's times."""
    known, trend = problem.observations.curve.time, None
    if problem.observations.trend is None:
        trend = np.column_stack([np.interp(times, known, column) for column in _get_trend_matrix(problem).T])
    return predict(problem, point, times, None, trend)


def predict(problem: Problem, point: Floats, times: Any, segment: Any, trend: Any) -> Prediction:
    curve = problem.observations.curve
    if times is None:
        times, segment = curve.time, curve.segment
        if problem.observations.trend is None:
            trend = _get_trend_matrix(problem)
        arrange = curve.in_input_order
    else:
        arrange = np.asarray  # type: ignore[assignment]
    query = _Query(problem, times, segment, trend)
    mean, best_trend, variance = _compute_conditional(problem, point, query, query.table)
    columns = query.time, mean[:, 0], np.sqrt(np.maximum(variance, 0)), best_trend[:, 0]
    time, mean_values, std, trend_values = map(arrange, columns)
    return Prediction(time, mean_values, std, trend_values, curve.unit_name)


def draw_realisations(
    problem: Problem, point: Floats, times: Any, size: int, seed: Any, segment: Any, trend: Any
) -> Floats:
    """Return unconditional draws, each corrected by predicting its misfit (Rybicki & Press 1992)."""
    rng, query, points = (
        np.random.default_rng(seed),
        _Query(problem, times, segment, trend),
        np.tile(point, (size, 1)),
    )
    unconditional = draw_process(
        query.table[:, ss.TIME].copy(), problem.model, points, rng, query.table[:, ss.BAND]
    )
    misfit = np.zeros((len(query.table), size))
    simulated = unconditional[:, query.data_rows] + draw_noise(problem.observations.variance, points, rng)
    misfit[query.data_rows] = problem.observations.table[:, -1:] - simulated.T
    correction, _, _ = _compute_conditional(problem, point, query, np.hstack([query.table[:, :-1], misfit]))
    return unconditional[:, query.requested_rows] + correction.T
