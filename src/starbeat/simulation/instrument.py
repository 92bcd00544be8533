"""From a source and a cadence to a light curve: noise, systematics, censoring and units."""

import math
from collections.abc import Collection
from functools import cache

import numpy as np
import scipy

from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.numerics.jit import Floats
from starbeat.simulation.artefacts import ARTEFACTS, compute_run_indices, draw_artefact_names
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import (
    Rng,
    draw_item,
    draw_log_normal,
    draw_log_uniform,
    draw_uniform,
)
from starbeat.simulation.source import Source
from starbeat.simulation.surveys import compute_moonlight
from starbeat.simulation.tables import NORMAL_SCORES, draw_table_row

EFFECT_PROBABILITIES = {
    "blend": 0.08,
    "saturation": 0.015,
    "faint_limit": 0.03,
    "moonlit_noise": 0.04,
    "outliers": 0.3,
    "tiny_errors": 0.01,
    "understated_errors": 0.06,
    "difference": 0.12,
}
"""Effects that any survey may have. ``zero_points`` and ``flattened`` depend on the source as well."""

_MIN_POINT_COUNT = 10
_FLUX_SURVEY_PROBABILITY = {"space": 0.9, "binned": 0.8, "survey": 0.12, "campaign": 0.1}


def _compute_median(values: Floats) -> float:
    """Return the upper median, at a fifth of the cost of ``np.median``."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def sample_source(source: Source, cadence: Cadence) -> Floats:
    """Return the source's magnitude offsets, averaged over exposures that are long for its period."""
    if not source.period < 10 * cadence.exposure:
        return source.evaluate(cadence.time, cadence.wavelength)
    delays = cadence.exposure * np.array([-1, 0, 1]) / 3
    return np.mean([source.evaluate(cadence.time + delay, cadence.wavelength) for delay in delays], axis=0)


def compute_signal_norm(source: Source, signal: Floats) -> float:
    """Return the total signal-to-noise ratio of ``signal`` at unit error.

    Outbursts and spots do not help to detect a period, so the amplitude bounds the estimate.
    """
    rms = min(float(signal.std()), 0.4 * source.amplitude)
    if source.label == "transit":
        rms = min(rms, 0.8 * source.amplitude * math.sqrt(0.06 * source.period ** (-2 / 3)))
    return rms * math.sqrt(len(signal))


def _draw_typical_error(rng: Rng, cadence: Cadence, source: Source, signal: Floats, min_snr: float) -> float:
    """Draw an error within the survey's range, at which the source is detected if that is possible."""
    best, worst = cadence.error_range
    norm = compute_signal_norm(source, signal)
    if norm == 0:
        return draw_log_uniform(rng, best, worst)
    # Dense curves are rarely marginal, and a period in them must stand out from correlated noise.
    max_error = norm / max(min_snr, 0.25 * math.sqrt(len(signal)) * (source.label != "transit"))
    if source.variant == "dwarf_nova_orbit":
        max_error = min(max_error, 0.1)
    if cadence.regime == "xray" and rng.random() < 0.6:
        return min(norm / min_snr, draw_uniform(rng, 0.5, worst))
    if rng.random() < 0.13:
        return min(max(max_error / draw_log_uniform(rng, 1, 3), best), 1.5 * worst)
    return best * max(min(worst, max_error) / best, 1) ** (rng.random() ** 1.3)


def _draw_unit_noise(rng: Rng, cadence: Cadence) -> Floats:
    """Draw noise with a core of unit width: Gaussian, Student's t, or that of real constant stars."""
    choice = rng.random()
    if choice < (0.3 if cadence.regime == "survey" else 0.7):
        return rng.standard_normal(len(cadence))
    if choice < 0.6 or cadence.regime != "survey":
        return rng.standard_t(draw_log_uniform(rng, 3, 30), len(cadence))
    return np.interp(rng.standard_normal(len(cadence)), NORMAL_SCORES, draw_table_row("noise", rng))


def _draw_systematics(
    rng: Rng, cadence: Cadence, source: Source, signal: Floats, error: float, effects: Collection[str]
) -> Floats:
    """Return the sum of the artefacts in ``effects``, and the zero points of segments and nights."""
    total = np.zeros(len(cadence))
    for name, draw_artefact in ARTEFACTS.items():
        if name in effects:
            total += error * draw_artefact(rng, cadence)
    total = total.clip(-1.2, 1.2)
    if source.amplitude and cadence.regime != "campaign":
        # A variable's label is meaningful only if its systematics do not dominate it.
        limit = source.amplitude * (0.25 if source.label == "transit" else 0.15) + 0.5 * error
        total *= min(1, limit / (float(total.std()) + 1e-12))
    segment_count = int(cadence.segment.max()) + 1
    if segment_count > 1:
        size = (
            draw_log_uniform(rng, 0.01, 0.2)
            if cadence.regime != "space"
            else error * draw_log_uniform(rng, 0.1, 30)
        )
        total += size * rng.standard_normal(segment_count)[cadence.segment]
    if "trend" in effects:
        position = (cadence.time - cadence.start) / cadence.span - rng.random()
        size = draw_item(rng, (-1, 1)) * draw_log_uniform(rng, 2, 25) * (float(signal.std()) or error)
        total += min(max(size, -4), 4) * position * (1 + draw_item(rng, (0, 1)) * position)
    if "zero_points" in effects:
        run = compute_run_indices(cadence)
        total += (
            draw_uniform(rng, 0.5, 4) * (float(signal.std()) or error) * rng.standard_normal(run[-1] + 1)[run]
        )
    return total


def _flatten(rng: Rng, cadence: Cadence, signal: Floats, error: float) -> Floats:
    """Subtract a running mean of clipped values, as pipelines do before a transit search."""
    step = _compute_median(np.diff(cadence.time))
    window = max(int(draw_uniform(rng, 0.4, 1.5) / max(step, 1e-4)), 5)
    center = _compute_median(signal)
    return signal - scipy.ndimage.uniform_filter1d(
        signal.clip(center - 4 * error, center + 4 * error), window
    )


def _apply_saturation(rng: Rng, signal: Floats) -> Floats:
    """The brightest points are clipped, or some of them read too faint."""
    threshold = np.sort(signal)[int(draw_uniform(rng, 0.1, 0.45) * len(signal))]
    excess = np.maximum(threshold - signal, 0)
    if rng.random() < 0.35:
        return signal + draw_uniform(rng, 0.5, 1.3) * excess
    is_affected = (excess > 0) & (rng.random(len(signal)) < draw_uniform(rng, 0.2, 0.7))
    return signal + is_affected * np.ptp(signal) * draw_uniform(rng, 0.4, 2.5) * rng.uniform(
        0.2, 1, len(signal)
    )


def _build_curve(cadence: Cadence, value: Floats, error: Floats, *, is_flux: bool) -> LightCurve:
    """Leave out the points whose ``value`` is NaN. The rest are valid, so they are not checked again."""
    band_names = tuple(sorted(cadence.band_names))
    band = np.array([band_names.index(name) for name in cadence.band_names], np.int16)[cadence.band]
    curve = _get_template_curve(is_flux)._replace(
        time=cadence.time, value=value, error=error, band=band, band_names=band_names,
        segment=cadence.segment, row=np.arange(len(cadence)), n_rows=len(cadence), dropped={}, meta={},
    )  # fmt: skip
    return curve.take(np.isfinite(value))


@cache
def _get_template_curve(is_flux: bool) -> LightCurve:
    return LightCurve([1.0, 2.0], [10.0, 11.0], 0.1, kind="flux" if is_flux else "mag")


def _draw_count_curve(rng: Rng, cadence: Cadence, signal: Floats, error: float) -> LightCurve:
    """Poisson counts with errors of sqrt(N), which are 0 in empty bins."""
    flux = 10 ** (-0.4 * signal)
    counts = rng.poisson(flux / flux.mean() * max(error**-2, 0.25)).astype(float)
    return LightCurve(cadence.time, flux=counts, fluxerr=np.sqrt(counts))


def _draw_effects(rng: Rng, cadence: Cadence, source: Source) -> set[str]:
    effects = {name for name, probability in EFFECT_PROBABILITIES.items() if rng.random() < probability}
    effects.update(draw_artefact_names(rng, cadence, 1.4 if source.label == "constant" else 1))
    if cadence.regime != "survey":
        effects -= {"saturation", "faint_limit", "moonlit_noise"}
    if source.amplitude < 0.2:
        effects -= {"saturation", "faint_limit"}
    can_flatten = source.label in ("transit", "constant") and not source.second_period > 0
    if cadence.regime == "space" and can_flatten and rng.random() < 0.35:
        effects = effects - {"drift", "scattered_light"} | {"flattened"}
    return effects


def measure_signal(
    source: Source,
    signal: Floats,
    cadence: Cadence,
    rng: Rng,
    *,
    effects: Collection[str] = (),
    min_snr: float = 7,
) -> LightCurve:
    """Observe ``signal``, the result of `sample_source`. See `observe`."""
    point_count = len(cadence)
    effects = _draw_effects(rng, cadence, source).union(effects)
    is_hostless = source.variant == "hostless"
    if "blend" in effects and not is_hostless:
        signal = -2.5 * np.log10(10 ** (-0.4 * signal) + draw_log_uniform(rng, 0.1, 1.5))
    error = _draw_typical_error(rng, cadence, source, signal, min_snr)
    if cadence.regime == "xray":
        return _draw_count_curve(rng, cadence, signal, error)
    if "saturation" in effects:
        signal = _apply_saturation(rng, signal)

    # The typical error applies at the median flux, or for a transient without a host at half of its peak.
    signal = signal - (signal.min() + 0.75 if is_hostless else _compute_median(signal))
    error = draw_log_uniform(rng, 0.025, 0.14) if is_hostless else error
    true_flux = 10 ** (-0.4 * signal)
    signal = signal + _draw_systematics(rng, cadence, source, signal, error, effects)
    if "flattened" in effects:
        signal = _flatten(rng, cadence, signal, error)
    sky_weight = (
        0.9 if is_hostless or cadence.regime == "binned" else min(error / 0.08, 1) * rng.random() ** 0.5
    )
    floor_weight = (1 - sky_weight) * rng.random()
    variance = sky_weight + (1 - sky_weight - floor_weight) * true_flux + floor_weight * true_flux**2
    flux_error = error / MAGNITUDES_PER_E_FOLD * cadence.relative_error * np.sqrt(variance)
    if "moonlit_noise" in effects:
        moon_factor = 1 + draw_log_uniform(rng, 0.7, 5) * compute_moonlight(cadence.time)
        stated_error = flux_error * (moon_factor if rng.random() < 0.5 else 1)
        flux_error = flux_error * moon_factor
    else:
        stated_error = flux_error

    noise = _draw_unit_noise(rng, cadence)
    if "outliers" in effects:
        fraction = draw_log_uniform(rng, 0.002, 0.04) * min(1, 500 / point_count)
        index = rng.integers(0, point_count, rng.poisson(fraction * point_count) or 1)
        noise[index] += draw_log_uniform(rng, 4, 25) * rng.normal(draw_item(rng, (-1, 0, 1)), 0.8, len(index))
    flux = 10 ** (-0.4 * signal) - noise * flux_error
    if "faint_outliers" in effects:
        index = rng.integers(0, point_count, int(draw_uniform(rng, 2, 4 + min(point_count / 20, 6))))
        flux[index] *= 1 - min(draw_log_uniform(rng, 8, 60) * error, 0.7) * rng.uniform(0.15, 1, len(index))
    stated_error = stated_error * _draw_error_scale(rng, cadence, effects)
    if "tiny_errors" in effects:
        index = rng.integers(0, point_count, max(1, min(int(draw_uniform(rng, 1, 8)), point_count // 25)))
        flux[index] *= draw_item(rng, (0.0, 0.01, draw_uniform(rng, 0.3, 1.5))) + 1e-3 * rng.random(
            len(index)
        )
        stated_error[index] *= draw_log_uniform(rng, 1e-4, 0.1)

    if "difference" in effects:
        return _build_difference_curve(
            rng, cadence, flux, stated_error, true_flux, is_transient=source.label == "supernova"
        )
    limit = flux_error * (draw_uniform(rng, 3.5, 5) if is_hostless else draw_uniform(rng, 1, 3))
    if "faint_limit" in effects:
        limit = np.maximum(limit, np.sort(true_flux)[int(draw_uniform(rng, 0.1, 0.6) * point_count)])
    is_detected = (flux > limit) & (true_flux > 0.03 * is_hostless)
    is_flux = (
        not is_hostless
        and "faint_limit" not in effects
        and rng.random() < _FLUX_SURVEY_PROBABILITY[cadence.regime]
    )
    if is_flux or np.count_nonzero(is_detected) < _MIN_POINT_COUNT:
        scale = draw_item(rng, (1.0, draw_log_uniform(rng, 10, 1e5)))
        return _build_curve(cadence, scale * flux, scale * stated_error, is_flux=True)
    flux = np.where(is_detected, flux, np.nan)
    # Brighter objects have smaller errors, and redder ones are brighter at longer wavelengths.
    mean_magnitude = 19 + 3 * math.log10(error / 0.1) + rng.standard_normal()
    magnitude = (
        mean_magnitude - draw_uniform(rng, -0.3, 2) * np.log(cadence.wavelength) - 2.5 * np.log10(flux)
    )
    return _build_curve(cadence, magnitude, MAGNITUDES_PER_E_FOLD * stated_error / flux, is_flux=False)


def _draw_error_scale(rng: Rng, cadence: Cadence, effects: Collection[str]) -> float:
    """Draw the ratio of the stated errors to the true ones. Catalina overstates those of bright stars."""
    if "understated_errors" in effects:
        return draw_log_uniform(rng, 0.2, 0.65)
    if cadence.survey == "catalina":
        return draw_log_normal(rng, 1.5, 0.45)
    return draw_log_normal(rng, 0.93, 0.25) if rng.random() < 0.75 else 1.0


def _build_difference_curve(
    rng: Rng, cadence: Cadence, flux: Floats, error: Floats, true_flux: Floats, *, is_transient: bool
) -> LightCurve:
    """Subtract each band's reference image: a stack of epochs, which for a transient holds none of it."""
    band_count = len(cadence.band_names)
    epochs = true_flux[rng.integers(0, len(flux), (band_count, draw_item(rng, (1, 3, 15))))]
    reference = np.full(band_count, true_flux.min()) if is_transient else epochs.mean(axis=1)
    reference += 0.3 * _compute_median(error) * rng.standard_normal(band_count)
    scale = (draw_log_uniform(rng, 10, 1e4) * rng.lognormal(0, 0.3, band_count))[cadence.band]
    curve = _build_curve(cadence, scale * (flux - reference[cadence.band]), scale * error, is_flux=True)
    return curve._replace(flags=(*curve.flags, "difference_flux"))


def observe(source: Source, cadence: Cadence, rng: Rng, *, effects: Collection[str] = ()) -> LightCurve:
    """Observe ``source`` at a random noise level, with random systematics.

    The result is in magnitudes, total fluxes or difference fluxes. ``effects`` names keys of ``ARTEFACTS`` or
    ``EFFECT_PROBABILITIES`` that apply in addition to the random ones.
    """
    return measure_signal(source, sample_source(source, cadence), cadence, rng, effects=effects)


def inject_source(source: Source, host_curve: LightCurve, rng: Rng) -> LightCurve:
    """Return ``host_curve`` with the variability of ``source`` added, keeping the host's own noise.

    The host's median brightness becomes the source's. Residuals and errors scale with the flux as the
    sky-dominated noise of faint hosts, or the systematic floor of bright ones, would. A difference curve has
    no zero point, so its reference flux is drawn as 10 to 100 times its median error.
    """
    signal = source.evaluate(host_curve.time, Cadence.from_curve(host_curve).wavelength)
    signal = signal - _compute_median(signal)
    factor = 10 ** (-0.4 * signal)
    if host_curve.is_difference:
        noise_level = _compute_median(host_curve.error) or float(host_curve.value.std())
        reference = draw_log_uniform(rng, 10, 100) * noise_level
        return host_curve.with_values(value=host_curve.value + reference * (factor - 1))
    group = host_curve.band * host_curve.n_segments + host_curve.segment
    baseline = np.empty(len(host_curve))
    for code in np.unique(group):
        baseline[group == code] = np.median(host_curve.value[group == code])
    is_flux = host_curve.kind == "flux"
    magnitude_error = _compute_median(host_curve.error) / (_compute_median(baseline) if is_flux else 1)
    # The error in magnitudes goes as flux ** -exponent: 0 at the systematic floor and 1 in sky noise.
    exponent = min(math.sqrt(magnitude_error / 0.2), 1)
    noise_scale = (factor**-exponent).clip(0.3, 5)
    residual = host_curve.value - baseline
    if is_flux:
        noise_scale *= factor
    value = (baseline * factor if is_flux else baseline + signal) + residual * noise_scale
    return host_curve.with_values(value=value, error=host_curve.error * noise_scale)
