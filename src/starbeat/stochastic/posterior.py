"""A posterior, and its summary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from starbeat.errors import InputError
from starbeat.numerics.jit import Floats
from starbeat.plotting.corner import plot_corner
from starbeat.stochastic.models import get_parameter_unit
from starbeat.stochastic.problem import Problem, Range
from starbeat.stochastic.sampler import draw_posterior

_ONE_SIGMA = (0.158655, 0.5, 0.841345)
# The density at a bound, over the highest density, past which the bound and not the data ends the posterior.
_OPEN_DENSITY = 0.1


@dataclass(frozen=True)
class Estimate:
    """One parameter. ``low`` and ``high`` enclose the central 68%.

    Where the posterior runs into its prior's upper bound, the data give only a ``"lower"`` limit,
    which is ``low``; at the lower bound an ``"upper"`` one; at both, nothing (``"unconstrained"``).
    """

    mean: float
    median: float
    low: float
    high: float
    prior: Range
    limit: Literal["lower", "upper", "unconstrained"] | None
    unit: str

    def __str__(self) -> str:
        if self.limit == "unconstrained":
            return "unconstrained"
        if self.limit:
            return (
                f"> {self.low:.4g} {self.unit}" if self.limit == "lower" else f"< {self.high:.4g} {self.unit}"
            )
        digits = 3 + max(0, int(np.log10(self.median / max(self.high - self.low, 1e-14 * self.median))))
        above, below = self.high - self.median, self.median - self.low
        return f"{self.median:.{digits}g} +{above:.2g} -{below:.2g} {self.unit}"


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Index it by a parameter's name for its `Estimate`.

    Attributes
    ----------
    samples : mapping
        Equally weighted draws of each free parameter, about ``ess`` of them.
    ess : float
        The effective number of independent samples.
    reason : str or None
        Why it has not converged.
    """

    model: str
    estimates: Mapping[str, Estimate]
    samples: Mapping[str, Floats]
    ess: float
    evaluations: int
    reason: str | None

    @property
    def converged(self) -> bool:
        return self.reason is None

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.estimates:
            raise KeyError(f"{name!r} was not sampled; choose from {', '.join(self.estimates)}")
        return self.estimates[name]

    def plot(self) -> Any:
        """Draw a corner plot, and return its square array of Matplotlib axes."""
        units = {name: estimate.unit for name, estimate in self.estimates.items()}
        notes = {name: str(estimate) for name, estimate in self.estimates.items()}
        state = "" if self.converged else " (not converged)"
        return plot_corner(
            self.samples, units=units, notes=notes, title=f"Posterior of the {self.model} model{state}"
        )

    def __repr__(self) -> str:
        values = ", ".join(f"{name}: {estimate}".rstrip() for name, estimate in self.estimates.items())
        state = "" if self.converged else f"; not converged: {self.reason}"
        return f"<Posterior {self.model}: {values}; {self.ess:.0f} effective samples{state}>"


def _summarize_parameter(logs: Floats, weight: Floats, prior: Range, unit: str) -> Estimate:
    order = np.argsort(logs)
    logs, below = logs[order], weight[order].cumsum() - weight[order] / 2
    low, median, high = np.exp(np.interp(_ONE_SIGMA, below, logs)).tolist()
    # Densities, from the widths that hold a tenth of the weight: at best, and against each bound.
    tenths = np.interp(np.linspace(0.05, 0.95, 10), below, logs)
    narrowest = np.diff(tenths).min()
    at_lower, at_upper = (
        2 * gap * _OPEN_DENSITY < narrowest for gap in np.abs(tenths[[0, -1]] - np.log(prior))
    )
    limit: Literal["lower", "upper", "unconstrained"] | None = "upper" if at_lower else None
    if at_upper:
        limit = "unconstrained" if at_lower else "lower"
    return Estimate(float(weight[order] @ np.exp(logs)), median, low, high, prior, limit, unit)


def sample(
    problem: Problem, best: Floats, seed: int | np.random.Generator, ess: int, max_evaluations: int
) -> Posterior:
    if not problem.free:
        raise InputError("every parameter is fixed, so there is nothing to sample")
    if ess < 1 or max_evaluations < 1:
        raise InputError(f"ess and max_evaluations must be positive; got {ess} and {max_evaluations}")
    rng, curve = np.random.default_rng(seed), problem.observations.curve
    draws = draw_posterior(problem, best, rng, ess, max_evaluations)
    reason = None
    if not draws.are_sufficient(ess):
        heaviest = f"one draw holds {draws.weight.max():.1%} of the weight"
        shortfall = f"{draws.ess:.0f} of {ess} effective samples" if draws.ess < ess else heaviest
        reason = (
            f"{shortfall} after {draws.evaluations:,} likelihoods; raise max_evaluations or narrow the bounds"
        )
    estimates = {
        name: _summarize_parameter(
            logs, draws.weight, problem.get_bounds(name), get_parameter_unit(name, curve)
        )
        for name, logs in zip(problem.free, draws.points, strict=True)
    }
    samples = dict(zip(problem.free, np.exp(draws.resample(max(int(draws.ess), 1), rng)), strict=True))
    return Posterior(problem.model.name, estimates, samples, draws.ess, draws.evaluations, reason)
