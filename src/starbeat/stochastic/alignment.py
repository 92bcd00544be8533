"""The likelihood of a shared process as a function of each band's time shift."""

import numpy as np

from starbeat.lightcurve import LightCurve
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.kalman import System, allocate_workspace, attach_pass, build_table, evaluate_into
from starbeat.numerics.lanes import WIDTH
from starbeat.stochastic.fitting import Fitter
from starbeat.stochastic.global_search import estimate_band_amplitudes, maximize_likelihood
from starbeat.stochastic.models import get_model
from starbeat.stochastic.robust import ERROR_SCALE_BOUNDS, compute_walk_residuals
from starbeat.stochastic.search import Search
from starbeat.stochastic.terms import Term
from starbeat.stochastic.terms.echo import Echo

type LagProfile = tuple[Floats, Floats]
"""Lags in ascending order, and ln L at each."""

_MAX_REFINEMENTS, _POINTS_PER_PEAK = 6, 10
_COLUMN_COUNT = ss.TREND + 3
# A fit to misaligned bands inflates the noise, so each lag is also tried with less noise.
_LOG_ERROR_SCALE_FACTORS = np.array([1, 1, 1, 0.5, 0.5, 0, 0, 0])
_LOG_AMPLITUDE_OFFSETS = 0.15 * np.array([0, 1, -1, 0.5, -0.5, 0, 1, -1])


@kernel
def _scan_shifts(system: System, fixed: Floats, moving: Floats, shifts: Floats, points: Floats) -> Floats:
    """Return the best ln L among eight ``points``, with the ``moving`` rows earlier by each of ``shifts``.

    The rows are merged by time into ``system.table``.
    """
    table, best_lnl, results = system.table, np.empty(len(shifts)), np.empty((2, WIDTH))
    workspace = allocate_workspace(system, points.shape[1])
    for trial in range(len(shifts)):
        a = b = 0
        for n in range(len(table)):
            time = moving[b, ss.TIME] - shifts[trial] if b < len(moving) else np.inf
            if a < len(fixed) and fixed[a, ss.TIME] <= time:
                for c in range(_COLUMN_COUNT):
                    table[n, c] = fixed[a, c]
                a += 1
            else:
                for c in range(_COLUMN_COUNT):
                    table[n, c] = moving[b, c]
                table[n, ss.TIME] = time
                b += 1
            table[n, ss.TIME_STEP] = table[n, ss.TIME] - table[max(n - 1, 0), ss.TIME]
        evaluate_into(system, points, len(points), workspace, results)
        best_lnl[trial] = -np.inf
        for lane in range(WIDTH):
            best_lnl[trial] = max(best_lnl[trial], results[0, lane])
    return best_lnl


class BandAlignment:
    """The current ``shift`` of each of ``bands`` in days, and the model that fits the shifted curve best."""

    def __init__(self, curve: LightCurve, bands: tuple[str, ...], term: Term, inflate_errors: bool) -> None:
        self.curve, self.bands, self.model = curve, bands, get_model(term, bands=bands)
        self.band = np.array([bands.index(name) for name in curve.band_names])[curve.band]
        self.shift = np.zeros(len(bands))
        self.bounds = dict(ERROR_SCALE_BOUNDS) if inflate_errors and curve.error.all() else {}
        if isinstance(term, Echo):
            self.bounds["width_tau"] = (curve.span * 1e-4, curve.span / 5)
        self.fitter = Fitter(curve, trend="constant", bands=bands)
        # The amplitudes are held during the global search, whose cost grows as the square of their number.
        amplitudes = estimate_band_amplitudes(self.fitter.observations)
        problem = self.fitter.build_problem(self.model, {}, self.bounds)
        problem = problem.with_fixed(slice(1 - len(bands), None), amplitudes)
        self.point = maximize_likelihood(problem, None, tolerance=0.02).point
        self.refit()

    def refit(self) -> Search:
        """Fit the model at the current shifts, and subtract each band's and segment's offset."""
        self.fitter = self.fitter.with_curve(self.curve._with_times(self.curve.time - self.shift[self.band]))
        search = Search(self.fitter.build_problem(self.model, {}, self.bounds), tolerance=0.02)
        search.optimize(self.point[None])
        observations, fit = self.fitter.observations, self.fitter.build_fit(search)
        detrended = compute_walk_residuals(observations, fit.point, fit.sigma, fit.tau)[1]
        self.point, self.value = search.point, self.fitter.curve.in_input_order(detrended)[self.curve.row]
        return search

    def compute_profile(self, band: int, limits: tuple[float, float], step: float) -> LagProfile:
        """Scan the shift of ``band`` over ``limits``, and then more finely wherever the likelihood is high.

        The other bands keep their shifts and their offsets relative to each other, so that a pass has two
        trend columns however many bands there are.
        """
        time = self.curve.time - self.shift[self.band]
        order = time.argsort(kind="stable")
        band_index, is_moving = self.band[order], self.band[order] == band
        amplitude = np.exp(np.append(0.0, self.point[1 - len(self.bands) :]))[band_index]
        offsets = np.array([is_moving, ~is_moving * amplitude])
        table = build_table(time[order], self.curve.error[order] ** 2, offsets, self.value[order])
        table[:, ss.BAND] = band_index
        system, fixed, moving = (
            attach_pass(self.model.build_layout(table)),
            table[~is_moving],
            table[is_moving],
        )
        points = self.point[None].repeat(WIDTH, axis=0)
        points[:, ss.ERROR_SCALE] *= _LOG_ERROR_SCALE_FACTORS
        if band:
            points[:, band - len(self.bands)] += _LOG_AMPLITUDE_OFFSETS

        def scan_lags(lag: Floats) -> Floats:
            return _scan_shifts(system, fixed, moving, lag - self.shift[band], points)

        lag = np.append(np.arange(*limits, step), [limits[1], self.shift[band]])
        lnl = scan_lags(lag)
        for refinement in range(_MAX_REFINEMENTS):
            if refinement > 1 and np.count_nonzero(lnl > lnl.max() - 3) >= _POINTS_PER_PEAK:
                break
            likely = lag[np.argsort(-lnl)[: min(np.count_nonzero(lnl > lnl.max() - 10), 10)]]
            finer = np.setdiff1d((likely[:, None] + step * np.array([-2, -1, 1, 2]) / 3).clip(*limits), lag)
            lag, lnl, step = np.append(lag, finer), np.append(lnl, scan_lags(finer)), step / 3
        return np.sort(lag), lnl[lag.argsort()]
