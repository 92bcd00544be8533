"""The final fit of a detached binary or a planet: two eclipses on a gentle wave.

An eclipse is ``depth * (1 - |x| ** (1 + flatness)) ** 2``, where x runs from -1 to 1 between the contacts.
"""

import math
from dataclasses import replace

import numpy as np

from starbeat.learning import dips
from starbeat.numerics.jit import Bools, Floats, kernel
from starbeat.numerics.lanes import optimize_for_size
from starbeat.periods.eclipses import Eclipses
from starbeat.periods.series import Series, fit_series_with_offsets
from starbeat.spectra.flattening import smooth_with_spline
from starbeat.spectra.groups import center_groups
from starbeat.spectra.signal import SIGMA_PER_MAD, Signal, compute_median

# Each eclipse has a depth, a phase and a log half-width. The wave has an offset and two harmonics.
DEPTH, PHASE, LOG_WIDTH, SECONDARY, LOG_FLATNESS, FREQUENCY, WAVE, PARAMETER_COUNT = 0, 1, 2, 3, 6, 7, 8, 13
_MAX_LOG_WIDTH, _MAX_LOG_FLATNESS = math.log(0.25), math.log(25)
_MAX_ITERATIONS = 25
_MAX_HARMONICS = 512


@kernel
def evaluate_eclipses(time: Floats, parameters: Floats) -> Floats:
    """Return rows of the model's derivative by each parameter, and last the model itself."""
    optimize_for_size()
    rows, flatness = np.zeros((PARAMETER_COUNT + 1, len(time))), math.exp(parameters[LOG_FLATNESS])
    widths = math.exp(parameters[LOG_WIDTH]), math.exp(parameters[SECONDARY + LOG_WIDTH])
    for n in range(len(time)):
        turns = time[n] * parameters[FREQUENCY]
        angle = np.float32(2 * math.pi * (turns - np.floor(turns)))
        cosine, sine = math.cos(angle), math.sin(angle)
        rows[WAVE, n], rows[WAVE + 1, n], rows[WAVE + 2, n] = 1.0, cosine, sine
        rows[WAVE + 3, n], rows[WAVE + 4, n] = cosine * cosine - sine * sine, 2 * sine * cosine
        for k in range(WAVE, PARAMETER_COUNT):
            rows[-1, n] += parameters[k] * rows[k, n]
        for index in range(2):
            first, width = index * SECONDARY, widths[index]
            x = (turns - parameters[first + PHASE] - np.rint(turns - parameters[first + PHASE])) / width
            if abs(x) < 1:
                depth, log_x = parameters[first + DEPTH], math.log(abs(x) + 1e-12)
                power = math.exp((1 + flatness) * log_x)
                by_log_x = -2 * depth * (1 - power) * power * (1 + flatness)
                by_turns = by_log_x / (x * width + 1e-300)
                rows[-1, n] += depth * (1 - power) ** 2
                rows[first + DEPTH, n], rows[first + PHASE, n] = (1 - power) ** 2, -by_turns
                rows[first + LOG_WIDTH, n] = -by_log_x
                rows[LOG_FLATNESS, n] += by_log_x * log_x * flatness / (1 + flatness)
                rows[FREQUENCY, n] += by_turns * time[n]
    return rows


def _remove_trend(
    signal: Signal, frequency: float, is_outside: Bools, cutoff_frequency: float
) -> tuple[Floats, bool]:  # fmt: skip
    """Return the values without offsets or slow changes, and whether a wave at ``frequency`` is real."""
    variance, terms = np.where(is_outside, signal.variance, 1e6), signal.get_trend_terms(frequency)
    wave = fit_series_with_offsets(
        signal.time, signal.clipped, variance, signal.group, terms, frequency, orders=(2, 2)
    )
    model = wave(signal.time)
    if not signal.is_continuous:
        return wave.residual + model, True
    # Spots of another period leak into the wave, so it is kept only where it accounts for most of the change.
    has_wave = bool(model[is_outside].var() > wave.residual[is_outside].var())
    residual = wave.residual if has_wave else signal.clipped
    cutoff = max(min(cutoff_frequency, frequency / 2), 0.35) if has_wave else cutoff_frequency
    weight = is_outside + 1e-9
    for _ in range(2):
        flat = residual - smooth_with_spline(signal.time, residual, weight, cutoff)
        weight = (
            is_outside / (1 + (flat / (4.5 * compute_median(np.abs(flat[is_outside])) + 1e-12)) ** 4) + 1e-9
        )
    return flat + has_wave * model, has_wave


def _compute_weights(residual: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Return the inverse variances that match ``residual``, and the same under Huber's loss."""
    scatter = (SIGMA_PER_MAD * compute_median(np.abs(residual))) ** 2 + 1e-12
    weight = 1 / (variance + max(scatter - compute_median(variance), 0.1 * scatter))
    weight *= 1 / (scatter * compute_median(weight))
    return weight, weight / np.maximum(np.abs(residual) * np.sqrt(weight) / 2.5, 1)


def _minimize_loss(
    time: Floats, value: Floats, variance: Floats, start: Floats, prior_width: Floats
) -> tuple[Floats, Floats, Floats, Floats]:  # fmt: skip
    """Return the parameters, their errors, the residuals and their weights, by Levenberg-Marquardt steps."""
    parameters, rows, damping, ridge = start, evaluate_eclipses(time, start), 0.03, prior_width**-2.0
    for _ in range(_MAX_ITERATIONS):
        residual = value - rows[-1]
        weight, robust = _compute_weights(residual, variance)
        weighted = rows[:-1] * robust
        normal = weighted @ rows[:-1].T + np.diag(ridge)
        gradient = weighted @ residual - ridge * (parameters - start)
        loss = robust @ residual**2 + ridge @ (parameters - start) ** 2
        gain = 0.0
        while gain <= 0 and damping < 1e3:
            trial = parameters + np.linalg.solve(normal + np.diag(damping * normal.diagonal()), gradient)
            trial[[LOG_WIDTH, SECONDARY + LOG_WIDTH]] = trial[[LOG_WIDTH, SECONDARY + LOG_WIDTH]].clip(
                -9, _MAX_LOG_WIDTH
            )
            trial[LOG_FLATNESS] = min(max(trial[LOG_FLATNESS], -2), _MAX_LOG_FLATNESS)
            trial_rows = evaluate_eclipses(time, trial)
            gain = loss - robust @ (value - trial_rows[-1]) ** 2 - ridge @ (trial - start) ** 2
            damping *= 0.2 if gain > 0 else 10
        if gain > 0:
            parameters, rows = trial, trial_rows
        if gain < 0.2 + 2e-4 * loss:
            break
    residual = value - rows[-1]
    # Misfit inside the eclipses, and noise that neighbours share, make the formal errors too small.
    inside = np.flatnonzero(rows[DEPTH] + rows[SECONDARY + DEPTH])
    inflation = max(float(robust[inside] @ residual[inside] ** 2) / max(len(inside) - 4, 1), 1)
    standardized = (residual * np.sqrt(weight)).clip(-3, 3)
    correlation = min(
        max(standardized[1:] @ standardized[:-1] / (standardized @ standardized + 1e-300), 0), 0.9
    )
    scale = np.sqrt(normal.diagonal())
    variances = (
        np.linalg.inv(normal / np.outer(scale, scale) + 1e-12 * np.eye(len(scale))).diagonal() / scale**2
    )
    return (
        parameters,
        np.sqrt(variances * inflation * (1 + correlation) / (1 - correlation)),
        residual,
        weight,
    )


def fit_eclipses(
    signal: Signal, frequency: float, box: Floats, cutoff_frequency: float, *, is_fixed: bool
) -> tuple[Series, Eclipses]:  # fmt: skip
    """Fit the eclipses that ``box``, a row of `extract_dip_features`, outlines. Depths are in the signal's
    unit.

    The series is the Fourier expansion of the same model. With ``is_fixed``, ``frequency`` is not refined.
    """
    time, duty, has_secondary = signal.time, box[dips.DUTY], box[dips.SECONDARY_SNR] > 4.5
    phases = box[dips.PHASE] + np.array([0, box[dips.SECONDARY_PHASE] if has_secondary else 0.5])
    distances = np.abs((time * frequency - phases[:, None] + 0.5) % 1 - 0.5)
    is_outside = distances[: 1 + has_secondary].min(axis=0) > min(1.1 * duty, 0.14)
    is_outside |= np.count_nonzero(is_outside) < 8
    value, has_wave = _remove_trend(signal, frequency, is_outside, cutoff_frequency)

    start, prior_width = np.zeros((2, PARAMETER_COUNT))
    for first, phase, distance in zip((0, SECONDARY), phases, distances, strict=True):
        is_inside, is_free = distance < duty / 2, has_secondary or not first
        depth = value[is_inside].sum() / (np.count_nonzero(is_inside) + 1e-9) - compute_median(
            value[is_outside]
        )
        start[first : first + 3] = 1.2 * depth, phase, min(math.log(0.85 * duty), _MAX_LOG_WIDTH)
        prior_width[first : first + 3] = (
            2 * abs(start[DEPTH]) + 1e-6,
            *((duty / 2, 0.5) if is_free else (1e-6, 1e-3)),
        )
    start[LOG_FLATNESS : WAVE + 1] = 0.5, frequency, compute_median(value[is_outside])
    prior_width[LOG_FLATNESS : WAVE + 1] = 1.2, (1e-9 if is_fixed else duty) / signal.curve.span, 10
    prior_width[WAVE + 1 :] = 1 if has_wave else 1e-8
    parameters, errors, residual, weight = _minimize_loss(time, value, signal.variance, start, prior_width)

    frequency, period = parameters[FREQUENCY], 1 / parameters[FREQUENCY]
    is_swapped = has_secondary and parameters[SECONDARY + DEPTH] > parameters[DEPTH]
    primary, secondary = (SECONDARY, 0) if is_swapped else (0, SECONDARY)
    phase, duration = parameters[primary + PHASE], 2 * period * math.exp(parameters[primary + LOG_WIDTH])
    is_seen = has_secondary and parameters[secondary + DEPTH] > 2 * errors[secondary + DEPTH]
    eclipses = Eclipses(
        signal.curve, period, errors[FREQUENCY] * period**2,
        signal.middle + (phase - round(phase)) * period, errors[primary + PHASE] * period,
        parameters[primary], errors[primary], parameters[secondary], errors[secondary],
        duration, duration * errors[primary + LOG_WIDTH],
        (parameters[secondary + PHASE] - phase) % 1 if is_seen else math.nan,
        math.hypot(errors[PHASE], errors[SECONDARY + PHASE]) if is_seen else math.nan,
    )  # fmt: skip

    order = int(min(max(3 * period / duration, 12), _MAX_HARMONICS))
    cycle = evaluate_eclipses(np.arange(4 * order) / (4 * order) * period, parameters)[-1]
    harmonics = np.fft.rfft(cycle / (2 * order))[1 : order + 1]
    # The residuals keep the star's own slow changes, as those of a Fourier fit do.
    residual += center_groups(signal.value - value, weight, signal.group) if signal.is_continuous else 0
    is_kept = np.abs(value - evaluate_eclipses(time, parameters)[-1]) * np.sqrt(weight) < 5
    series = Series(
        frequency, errors[FREQUENCY], harmonics, np.zeros(order), np.zeros(0), residual, weight * is_kept
    )
    return series, eclipses


def scale_depths(eclipses: Eclipses, scale: float) -> Eclipses:
    names = "depth", "depth_err", "secondary_depth", "secondary_depth_err"
    return replace(eclipses, **{name: scale * getattr(eclipses, name) for name in names})
