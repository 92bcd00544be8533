"""Is a period significant against red noise?

The null is a damped random walk, with a steeper term added if that fits better. The rivals are a QPO, and a
sinusoid or an oscillation on top of the null. Since the
period is searched for, no chi-square law applies to their gain in likelihood; so curves are drawn
from the null's posterior on the object's own cadence, and the whole search is repeated on each,
the choice of the null included.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.spectra.sampling import check_period_range
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.period_statistic import PeriodStatistic
from starbeat.stochastic.result import Fit
from starbeat.stochastic.robust import fit_robust_walk
from starbeat.stochastic.sampler import LogSpace, draw_posterior
from starbeat.stochastic.search import Search
from starbeat.stochastic.simulation import draw_noise, draw_process

DEFAULT_MIN_PERIOD = 10.0
_MAX_EXCEEDANCES = 10
_BATCH_SIZE = 32


@dataclass(frozen=True, eq=False, repr=False)
class Periodicity:
    """A period, and the chance that red noise would give one as convincing.

    Attributes
    ----------
    p_value : float
        Never below 1 / (1 + the most simulations allowed).
    simulations : int
        Fewer than allowed if p was plainly large.
    statistic : float
        The gain in ln L over the null, less the log of the period's sharpness P / dP, since a search
        holds more chances of a sharp peak.
    fit, null : Fit
        The better rival (such as ``"qpo"`` or ``"periodic_drw"``), and the red noise alone.
    """

    p_value: float
    simulations: int
    statistic: float
    fit: Fit
    null: Fit

    @property
    def period(self) -> float:
        """In days."""
        return self.fit.period

    def plot(self, ax: Any = None) -> Any:
        """Draw the better rival, as `Fit.plot` does."""
        return self.fit.plot(ax, title=repr(self).strip("<>"))

    def __repr__(self) -> str:
        return (
            f"<Periodicity: period = {self.period:.6g} d ({self.fit.model}), "
            f"p = {self.p_value:.3g} from {self.simulations} simulations>"
        )


@coerce_arguments
def periodicity(
    curve: LightCurve,
    *,
    min_period: float | None = None,
    max_period: float | None = None,
    simulations: int = 1000,
    seed: int | np.random.Generator = 0,
    trend: str = "constant",
    segments: str = "offsets",
    band: str | None = None,
) -> Periodicity:
    """Test a light curve for a period, against red noise of whatever slope the data show.

    Outliers are dropped and understated errors inflated first, since either would spoil the null.
    To use several surveys at once, give them as segments, or pass ``curve.join_bands()``.

    Parameters
    ----------
    min_period, max_period : float, optional
        In days. By default 10 d, or less for a span under 200 d, and half the span.
    simulations : int
        The most to draw. It stops once ten have beaten the data, which leaves the p-value valid
        (Besag & Clifford 1991).
    """
    check_period_range(min_period, max_period)
    if simulations < 1:
        raise InputError(f"simulations must be at least 1; got {simulations}")
    curve = fit_robust_walk(Fitter(curve.select_band(band), trend=trend, segments=segments)).fit.curve
    span, steps, default_shortest = curve.span, curve.time_steps, DEFAULT_MIN_PERIOD
    if span < 20 * DEFAULT_MIN_PERIOD:
        default_shortest = min(max(2.5 * float(steps[len(steps) // 2]), span / 1000), span / 5)
    shortest, longest = min_period or default_shortest, max_period or span / 2
    if shortest >= longest:
        message = f"no periods lie between {shortest:g} and {longest:g} d; set a shorter shortest period"
        raise UnusableCurve("no_periods_in_range", message)
    fitter = Fitter(curve, trend=trend, segments=segments, min_period=shortest, max_period=longest)
    statistic, observations, rng = PeriodStatistic(fitter), fitter.observations, np.random.default_rng(seed)
    observed = statistic.compute(observations)
    best = Search(observed.problem)
    best.optimize(observed.point[None])

    # The data cannot distinguish taus beyond the span, whose wide range would dominate the posterior.
    null = fitter.build_fit(statistic.fit_null(observations))
    tau_bounds = {name: (low, span) for name, (low, _) in null.bounds.items() if name.endswith("tau")}
    prior = fitter.build_problem(null.problem.model, {"jitter": 0.0}, tau_bounds)
    draws, space = draw_posterior(prior, null.point, rng, 300, 20_000), LogSpace(prior)
    count = exceedances = 0
    while count < simulations and exceedances < _MAX_EXCEEDANCES:
        points = space.to_coordinates(draws.resample(min(_BATCH_SIZE, simulations - count), rng).T)
        values = draw_process(curve.time, null.problem.model, points, rng)
        for value in values + draw_noise(observations.variance, points, rng):
            count += 1
            exceedances += (
                statistic.compute(observations.with_values(value), observed.value).value >= observed.value
            )
            if exceedances == _MAX_EXCEEDANCES:
                break
    p_value = exceedances / count if exceedances == _MAX_EXCEEDANCES else (exceedances + 1) / (count + 1)
    return Periodicity(p_value, count, observed.value, fitter.build_fit(best), null)
