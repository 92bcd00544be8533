"""The fit of white noise, against which every model is compared."""

from dataclasses import dataclass
from functools import cached_property

from starbeat.stochastic.global_search import maximize_likelihood
from starbeat.stochastic.models import get_model
from starbeat.stochastic.observations import Observations
from starbeat.stochastic.problem import build_problem


@dataclass(frozen=True, eq=False)
class WhiteNoiseFit:
    """It is computed on first use, once for all the fits of ``observations``."""

    observations: Observations
    fit_error_scale: bool

    @cached_property
    def lnl(self) -> float:
        problem = build_problem(
            self.observations, get_model("white"), fixed={}, bounds={}, fit_error_scale=self.fit_error_scale
        )
        return maximize_likelihood(problem, None, tolerance=1e-4).lnl
