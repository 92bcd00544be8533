"""Maximising the likelihood of the harmonic model with a wandering phase."""

import math

import numpy as np

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.periods.coherence.preparation import MAX_HARMONICS
from starbeat.periods.fourier import BandFit
from starbeat.spectra.signal import compute_median
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.models import convert_amplitudes, get_model
from starbeat.stochastic.paper_models import search_damped_oscillation, search_paper_model
from starbeat.stochastic.problem import Problem
from starbeat.stochastic.search import Search

TOLERANCE = 0.02
LIMIT_LNL_DROP = 2.0
"""Tau is a lower limit unless it beats a strict period by this much in ln L; the limit lies as far down."""
_MAX_COHERENCE = 1e6
_SAWTOOTH_HARMONICS = 4
_SAWTOOTH_LOG_RATIOS = np.log(np.geomspace(0.08, 0.7, 8))[:, None] * np.arange(1, _SAWTOOTH_HARMONICS)
_TAU_OVER_SPAN = np.geomspace(0.01, 1e4, 8)
_FRACTIONS = np.linspace(0, 1, 8)


def _select_amplitudes(band_fit: BandFit) -> Floats:
    """Return each harmonic's sigma, up to the order that the BIC chooses."""
    sigmas = np.abs(band_fit.coefficients[:MAX_HARMONICS]) / math.sqrt(2) + 1e-6 * band_fit.amplitude
    signal_to_noise = np.minimum(sigmas / (band_fit.scatter + 1e-300), 1e6)
    gain = (band_fit.n_points * signal_to_noise**2 - 2 * math.log(band_fit.n_points)).cumsum()
    return sigmas[: 1 + gain.argmax()]


class HarmonicSearcher:
    """Runs the searches of one curve. ``known_period`` is held fixed if it is given."""

    def __init__(self, fitter: Fitter, known_period: float | None) -> None:
        self.fitter, self.span = fitter, fitter.observations.curve.span
        self.fixed = {} if known_period is None else {"period": known_period}

    def _build_problem(self, harmonics: int, period: float, fixed: dict[str, float]) -> Problem:
        """The period may move by a factor of two, which is enough for a broad peak."""
        model = get_model("harmonic", harmonics, "wandering")
        bounds = {"tau": (0.01 * min(period, 1), _MAX_COHERENCE * period), "period": (period / 2, period * 2)}
        return self.fitter.build_problem(model, self.fixed | fixed, bounds, jitter=True)

    def fit_folded_shape(self, band_fit: BandFit, period: float) -> Search:
        """Fit tau with the folded curve's harmonic ratios, which hold if the phase is stable."""
        amplitudes = _select_amplitudes(band_fit)
        ratios = convert_amplitudes(amplitudes)
        sigma = ratios.pop("sigma")
        problem = self._build_problem(len(amplitudes), period, ratios)
        variance = band_fit.scatter**2
        jitter_variance = max(
            variance - compute_median(self.fitter.observations.variance), 0.05 * variance, 1e-300
        )
        points = problem.lower[None].repeat(len(_TAU_OVER_SPAN), axis=0)
        points[:, ss.SIGMA], points[:, ss.JITTER] = math.log(sigma), 0.5 * math.log(jitter_variance)
        points[:, ss.TAU], points[:, ss.FREQUENCY] = np.log(self.span * _TAU_OVER_SPAN), 1 / period
        start = problem.clip(Search(problem).select_best(points, 1))
        if start[0, ss.TAU] > math.log(10 * self.span):
            # The Fourier fit has already found sigma and the period.
            slots = [ss.SIGMA, ss.FREQUENCY]
            problem = problem.with_fixed(slots, start[0, slots])
        search = Search(problem, tolerance=TOLERANCE)
        search.optimize(start)
        return search

    def fit_sine(self, target_lnl: float) -> Search:
        """Search all periods for one harmonic. Starts that cannot approach ``target_lnl`` are abandoned."""
        problem = self.fitter.build_problem(get_model("qpo"), self.fixed, {}, jitter=True)
        qpo = Search(problem, tolerance=TOLERANCE, target_lnl=target_lnl)
        if self.fixed:
            search_paper_model(qpo, None)
        else:
            # The extra starts of a short curve would find only chance peaks, which are rejected later.
            search_damped_oscillation(qpo, self.fitter.peak_finder, is_exhaustive=False)
        sine = Search(self._build_problem(1, 1 / qpo.point[ss.FREQUENCY], {}), False, TOLERANCE, target_lnl)
        sine.optimize(qpo.point[None])
        return sine

    def fit_sawtooth(self, sine: Search, target_lnl: float) -> Search:
        """Add harmonics to ``sine``. The second's ratio is fitted, and the others follow geometrically."""
        points = np.hstack([sine.point[None].repeat(len(_SAWTOOTH_LOG_RATIOS), axis=0), _SAWTOOTH_LOG_RATIOS])
        points[:, ss.JITTER] -= 0.5
        problem = self._build_problem(_SAWTOOTH_HARMONICS, 1 / sine.point[ss.FREQUENCY], {})
        start, higher = Search(problem).select_best(points, 1), slice(ss.SIGMA + 2, None)
        search = Search(problem.with_fixed(higher, start[0, higher]), False, TOLERANCE, target_lnl)
        search.optimize(start)
        return search

    def fit_strict_period(self, best: Search) -> Search:
        """Refit ``best`` with an infinite tau."""
        strict, start = (
            Search(best.problem.with_fixed([ss.TAU], [math.inf]), tolerance=TOLERANCE),
            best.point.copy(),
        )
        if best.point[ss.TAU] < math.log(self.span):
            start[ss.JITTER] = math.log(self.fitter.observations.scatter)
            # The result is reported as asinh(difference in ln L), so a relative tolerance is enough.
            strict.tolerance = max(1e-3 * (best.lnl - strict.score(start[None])[0]), TOLERANCE)
        strict.optimize(start[None])
        return strict

    def find_lower_limit(self, best: Search) -> float:
        """Return the tau below the best at which ln L has fallen by `LIMIT_LNL_DROP`."""
        log_tau, points = best.point[ss.TAU], best.point[None].repeat(len(_FRACTIONS), axis=0)
        shortest = min(log_tau - 4, math.log(self.span / 30))
        points[:, ss.TAU] = log_tau + (shortest - log_tau) * (0.05 + 0.95 * _FRACTIONS)
        drop = np.maximum.accumulate(np.maximum(best.lnl - best.score(points), 1e-9))
        return math.exp(np.interp(math.log(LIMIT_LNL_DROP), np.log(drop), points[:, ss.TAU]))
