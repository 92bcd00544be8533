"""Warnings about a fit's parameters."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats, jit_with_gil
from starbeat.numerics.lanes import optimize_for_size
from starbeat.numerics.linear import cholesky, solve_lower
from starbeat.stochastic.models import is_time
from starbeat.stochastic.observations import Observations
from starbeat.stochastic.problem import Problem


@jit_with_gil
def compute_standard_errors(curvature: Floats, point: Floats, lower: Floats, upper: Floats) -> Floats:
    """Return the marginal errors of the free coordinates: 0 at a bound, infinite if ``point`` is no peak."""
    optimize_for_size()
    size, a = len(curvature), 0
    errors, column, factor = np.empty(size), np.empty(size), np.empty((size, size))
    for slot in range(len(point)):
        if lower[slot] < upper[slot]:
            errors[a] = lower[slot] < point[slot] < upper[slot]
            for b in range(a + 1):
                factor[a, b] = curvature[a, b] if errors[a] and errors[b] else a == b
            # One flat direction must not make all the errors infinite.
            factor[a, a] += 0.01
            a += 1
    is_peak = cholesky(factor, size)
    for a in range(size):
        for b in range(size):
            column[b] = a == b
        solve_lower(factor, column, size)
        variance = 0.0
        for b in range(size):
            variance += column[b] * column[b]
        if errors[a]:
            errors[a] = math.sqrt(variance) if is_peak else np.inf
    return errors


def list_parameter_flags(problem: Problem, point: Floats, errors: Floats, is_noise: bool) -> Iterator[str]:
    for (name, slot), error in zip(problem.free.items(), errors.tolist(), strict=True):
        is_at_bound = error == 0
        if is_at_bound:
            yield f"{name}_at_bound"
        is_uncertain = error > (point[slot] if slot == ss.FREQUENCY else 1)
        if is_uncertain or (is_time(name) and (is_noise or is_at_bound)):
            yield f"{name}_unconstrained"
    if is_noise:
        yield "white_noise"


def list_oscillation_flags(parameters: Mapping[str, float], observations: Observations) -> Iterator[str]:
    if "period" in parameters and "tau" in parameters:
        if parameters["tau"] < parameters["period"]:
            yield "incoherent"
        if parameters["tau"] < observations.cadence:
            yield "below_cadence"
