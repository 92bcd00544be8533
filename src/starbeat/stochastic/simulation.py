"""Drawing light curves from the models, in O(N) on any cadence."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve, as_days
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats, kernel
from starbeat.numerics.kalman import build_table
from starbeat.numerics.lanes import WIDTH, as_lanes, splat, sqrt
from starbeat.stochastic.models import Covariance, convert_amplitudes, get_model
from starbeat.stochastic.smoother import draw
from starbeat.stochastic.terms import Term


@kernel
def _draw_lanes(
    time: Floats, points: Floats, oscillators: int, walks: int, wandering: int, rng: np.random.Generator,
    work: Floats, normal: Floats, out: Floats,
) -> None:  # fmt: skip
    size = 2 * oscillators + walks
    variance = as_lanes(work)
    loading, decay_fraction, state = variance + size, variance + 2 * size, variance + 3 * size
    ss.fill_stationary_variances(as_lanes(points), oscillators, walks, variance)
    rates = ss.compute_rates(as_lanes(points))
    for n in range(len(time)):
        time_step = time[n] - time[max(n - 1, 0)]
        ss.fill_transition(
            rates, time[n] - time[0], time_step, oscillators, walks, wandering, loading, decay_fraction
        )
        signal = splat(0.0)
        for a in range(size):
            for lane in range(len(out)):
                normal[lane] = rng.standard_normal()
            fraction = decay_fraction[a] if n else splat(1.0)
            increment = sqrt(ss.compute_process_variance(variance[a], fraction)) * as_lanes(normal)[0]
            state[a] = state[a] * (1.0 - fraction) + increment
            signal += state[a] * loading[a]
        as_lanes(normal)[0] = signal
        for lane in range(len(out)):
            out[lane, n] = normal[lane]


def _draw_by_filtering(
    time: Floats, model: Covariance, points: Floats, rng: np.random.Generator, band: Any
) -> Floats:
    """Draw through the filter. A tiny jitter keeps a smooth process's innovation variance positive."""
    table, out = (
        build_table(time, np.zeros(len(time)), np.empty((0, len(time))), time),
        rng.standard_normal((len(points), len(time))),
    )
    table[:, ss.BAND], points = band, points.copy()
    largest = points[:, [slots["sigma"] for slots in model.term_slots]].max(axis=1)
    points[:, ss.WHITE], points[:, ss.JITTER] = -np.inf, largest + np.log(3e-6)
    are_alike = (points == points[0]).all()
    for point, rows in [(points[0], out)] if are_alike else zip(points, out[:, None], strict=True):
        draw(table, model, point, rows)
    return out


def draw_process(
    time: Floats, model: Covariance, points: Floats, rng: np.random.Generator, band: Any = 0
) -> Floats:
    """Draw the correlated part at the sorted ``time``: a row for each row of ``points``."""
    if model.paired or model.bands:
        return _draw_by_filtering(time, model, points, rng, band)
    out = np.empty((len(points), len(time)))
    work = np.zeros(4 * (2 * model.oscillators + model.walks + 1) * WIDTH)
    for first in range(0, len(points), WIDTH):
        block = np.resize(points[first : first + WIDTH], (WIDTH, points.shape[1])).T.copy()
        structure = (model.oscillators, model.walks, int(model.wandering))
        _draw_lanes(time, block, *structure, rng, work, np.zeros(WIDTH), out[first : first + WIDTH])
    return out


def draw_noise(variance: Floats, points: Floats, rng: np.random.Generator) -> Floats:
    """Draw the measurement errors and any extra white noise: a row for each row of ``points``."""
    variance_scale, white, jitter = np.exp(
        2 * points[:, [ss.ERROR_SCALE, ss.WHITE, ss.JITTER], None]
    ).swapaxes(0, 1)
    return np.sqrt(variance_scale * variance + white + jitter) * rng.standard_normal(
        (len(points), len(variance))
    )


def validate_sampling(time: ArrayLike, error: ArrayLike) -> tuple[Floats, Floats]:
    """Return ``time`` in days, and an ``error`` for each time."""
    days = np.atleast_1d(as_days(time))
    if days.ndim != 1 or not np.isfinite(days).all():
        raise InputError(f"time must be a list of finite numbers; got {time!r:.60}")
    errors = np.asarray(error, dtype=float)
    if errors.shape not in ((), days.shape) or not (errors >= 0).all():
        raise InputError(f"error must be one non-negative number, or one for each time; got {error!r:.60}")
    return days, np.broadcast_to(errors, days.shape)


@coerce_arguments
def simulate(
    time: ArrayLike,
    model: str | Term,
    *,
    seed: int | np.random.Generator,
    error: ArrayLike = 0.0,
    mean: float = 0.0,
    amplitudes: ArrayLike | None = None,
    decay: str = "shared",
    id: str = "",
    **parameters: float,
) -> LightCurve:
    """Draw a light curve, in magnitudes, from one of the models of `fit`.

    Parameters
    ----------
    time : array
        In days, in any order.
    error : float or array
        The measurement errors, which are both added and reported.
    amplitudes : array, optional
        For the harmonic model, each harmonic's sigma; or their proportions, if ``sigma`` is given too.
    **parameters
        The model's, such as ``sigma``, ``tau`` and ``period``, and optionally ``jitter``.
    """
    days, errors = validate_sampling(time, error)
    values: dict[str, Any] = (convert_amplitudes(amplitudes) if amplitudes is not None else {}) | parameters
    harmonics = 1 + sum(name.startswith("ratio_") for name in values) if model == "harmonic" else None
    structure = get_model(model, harmonics, decay)
    points, shape = structure.build_points(values)
    if shape or np.isnan(points).any():
        raise InputError(f"each parameter must be one positive number; got {parameters}")
    rng, order = np.random.default_rng(seed), np.argsort(days, kind="stable")
    value = mean + draw_noise(errors**2, points, rng)[0]
    value[order] += draw_process(days[order], structure, points, rng)[0]
    return LightCurve(days, value, errors if errors.any() else None, id=id, kind="mag")
