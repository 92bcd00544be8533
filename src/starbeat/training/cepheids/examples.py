"""Training examples for the Cepheid network. Cadence and noise are drawn independently of the class."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from starbeat.cepheids.funnel import MIN_REPORTED_SCORE, Cuts, measure_curves
from starbeat.cepheids.shapes import CLASSICAL, OTHER, OVERTONE, TYPE2, Shapes
from starbeat.errors import UnusableCurve
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.numerics.jit import Bools, Floats, Ints
from starbeat.numerics.records import ByRow
from starbeat.simulation import Cadence, Source, draw_source, inject_source, observe
from starbeat.simulation.random_processes import draw_item, draw_log_uniform, draw_weighted
from starbeat.training.cepheids.infrared import KsTransform
from starbeat.training.cepheids.templates import Template

SHARES = {"classical": 0.45, "type2": 0.2, "overtone": 0.05, "binary": 0.17, "rotator": 0.06, "other": 0.07}
"""The groups' shares of the examples that come from real stars."""
_NOISE_SHARE, _SIMULATED_SHARE, _CONSTANT_MEAN_SHARE = 0.2, 0.16, 0.5
_SIMULATED_WEIGHTS = {"rotating": 0.76, "detached": 0.07, "ellipsoidal": 0.07, "osarg": 0.05, "unknown": 0.05}
_LOG_ROTATOR_AMPLITUDE = (np.log(0.2), 0.45)
LABELS = {"classical": CLASSICAL, "type2": TYPE2, "overtone": OVERTONE}
PERIOD_TOLERANCE = 0.01
_BATCH_SIZE = 2000


@dataclass(frozen=True, eq=False)
class Star:
    """A labelled star. ``group`` is a key of `SHARES`."""

    id: str
    group: str
    curve: LightCurve
    template: Template

    def get_label(self, cuts: Cuts) -> int:
        return LABELS.get(self.group, OTHER) if cuts.contains_period(self.template.period) else OTHER


@dataclass(frozen=True, eq=False)
class Sample(ByRow):
    """Fitted curves. A Cepheid whose period was missed has the label `OTHER`."""

    star_id: NDArray[np.str_]
    label: Ints
    shapes: Shapes


def is_correct_period(measured: Floats, expected: Floats) -> Bools:
    return np.abs(measured / expected - 1) < PERIOD_TOLERANCE


def draw_noise(host: LightCurve, rng: np.random.Generator) -> LightCurve:
    """Return a constant star like ``host``, with its errors times Student's t (5 degrees of freedom)."""
    return host.with_values(
        value=np.sort(host.value)[len(host) // 2] + host.error * rng.standard_t(5, len(host))
    )


def _compute_draw_probabilities(stars: Sequence[Star], cuts: Cuts, shares: Mapping[str, float]) -> Floats:
    """Give each group its share. Long periods are rare among classical Cepheids, so they get more weight."""
    periods = np.array([star.template.period for star in stars])
    groups = np.array([star.group for star in stars])
    is_in_range = (0.9 * cuts.min_period < periods) & (periods < 1.1 * cuts.max_period)
    groups[np.isin(groups, list(LABELS)) & ~is_in_range] = "other"
    weights = np.where(groups == "classical", np.sqrt(periods), 1.0)
    for name, share in shares.items():
        weights[groups == name] *= share / (weights[groups == name].sum() or 1)
    return weights / weights.sum()


def _draw_real_source(
    star: Star, cuts: Cuts, transform: KsTransform | None, rng: np.random.Generator
) -> Source:
    template, is_geometric = star.template, star.group in ("binary", "rotator")
    # Eclipses and spots have nearly the same shape in every band, so those stars often skip the transform.
    if transform and (not is_geometric or rng.random() < 0.3):
        template = transform(template, rng)
    order = np.arange(1, len(template.harmonics) + 1)
    jitter = 0.02 * abs(template.harmonics[0]) * rng.normal(size=2 * len(order)).view(complex) / order
    period, factor = template.period * rng.lognormal(0, 0.05), rng.lognormal(0, 0.07)
    if is_geometric and rng.random() < 0.8:
        max_period = cuts.max_period * (2 if star.group == "binary" else 1)
        period = draw_log_uniform(rng, cuts.min_period, max_period)
    if star.group == "rotator":
        factor = rng.lognormal(*_LOG_ROTATOR_AMPLITUDE) / template.amplitude
    template = replace(template, period=period, harmonics=template.harmonics + jitter)
    return template.scale_amplitude(factor).to_source(rng)


def _draw_simulated_source(label: str, cadence: Cadence, cuts: Cuts, rng: np.random.Generator) -> Source:
    """Draw a source near the period range. A rotator is stretched into it, with a detectable amplitude."""
    period = draw_log_uniform(rng, cuts.min_period, cuts.max_period)
    sources = [draw_source(label, rng, cadence) for _ in range(5)]
    source = min(sources, key=lambda source: abs(np.log(np.nan_to_num(source.period, nan=1) / period)))
    if label != "rotating":
        return source
    stretch, amplitude = source.period / period, rng.lognormal(*_LOG_ROTATOR_AMPLITUDE)
    # Spots can move without changing the mean; only a dense curve tells that from a type II Cepheid.
    has_constant_mean = len(cadence) > 100 and rng.random() < _CONSTANT_MEAN_SHARE

    def evaluate(time: Floats, wavelength: Floats) -> Floats:
        shifts = [0, -period / 3, period / 3] if has_constant_mean else [0]
        values = np.array([source.evaluate((time + shift) * stretch, wavelength) for shift in shifts])
        return values[0] - has_constant_mean * values.mean(axis=0)

    scale = amplitude / (3 * evaluate(cadence.time, cadence.wavelength).std() + 1e-9)
    return Source(label, period, np.nan, amplitude, lambda time, band: scale * evaluate(time, band))


def _simulate_observation(
    source: Source, host: LightCurve, is_quiet: bool, rng: np.random.Generator
) -> LightCurve:
    """Use the residuals of a host that ``is_quiet``; or else drawn noise or the simulated instrument."""
    if len(host) > 20 and rng.random() < 0.3:
        host = host.take(rng.permutation(len(host))[: int(draw_log_uniform(rng, 16, min(len(host), 300)))])
    if not is_quiet and (rng.random() < 0.2 or not host.error.all()):
        with suppress(UnusableCurve):
            return observe(source, Cadence.from_curve(host), rng).in_magnitudes()
    if not is_quiet and host.error.all():
        factor = draw_log_uniform(rng, 0.004, 0.04) / np.median(host.error) if rng.random() < 0.3 else 1
        host = draw_noise(host.with_values(error=host.error * factor), rng)
    return inject_source(source, host, rng)


def simulate_sample(
    stars: Sequence[Star],
    hosts: Sequence[LightCurve],
    size: int,
    *,
    cuts: Cuts,
    quiet_hosts: Sequence[LightCurve] = (),
    transform: KsTransform | None = None,
    shares: Mapping[str, float] = SHARES,
    log_error_factor: tuple[float, float] = (0.1, 0.2),
    seed: int = 0,
) -> Sample:
    """Draw ``size`` real stars, simulated stars and shuffled hosts; return those that pass the cuts.

    ``log_error_factor`` is the mean and standard deviation of the logarithm of a factor on the quoted errors.
    """
    rng, samples = np.random.default_rng(seed), []
    lax_cuts = replace(cuts, amplitude=0, score=MIN_REPORTED_SCORE)

    def draw_example(star: Star) -> tuple[str, int, float, LightCurve]:
        is_quiet = bool(quiet_hosts) and rng.random() < 0.15
        host, choice = draw_item(rng, quiet_hosts if is_quiet else hosts), rng.random()
        if choice < _NOISE_SHARE:
            order = rng.permutation(len(host))
            return host.id, OTHER, np.nan, host.with_values(value=host.value[order], error=host.error[order])
        if choice < _NOISE_SHARE + _SIMULATED_SHARE:
            star_id, label, cadence = "", OTHER, Cadence.from_curve(host)
            source = _draw_simulated_source(draw_weighted(rng, _SIMULATED_WEIGHTS), cadence, cuts, rng)
        else:
            star_id, label = star.id, LABELS.get(star.group, OTHER)
            source = _draw_real_source(star, cuts, transform, rng)
        return star_id, label, source.period, _simulate_observation(source, host, is_quiet, rng)

    indices = rng.choice(len(stars), size, p=_compute_draw_probabilities(stars, cuts, shares))
    for batch in batched(indices, _BATCH_SIZE, strict=False):
        *columns, examples = zip(*(draw_example(stars[index]) for index in batch), strict=True)
        (ids, labels, periods), curves = map(np.array, columns), LightCurves.from_curves(examples)
        error_factors = rng.lognormal(*log_error_factor, len(curves))
        curves = replace(curves, error=curves.error * error_factors[curves.object_indices])
        # A search seldom finds the period of a sparse curve, but a user may supply it.
        is_known = cuts.contains_period(periods) & (curves.lengths < 30)
        measurements = measure_curves(curves, lax_cuts, np.where(is_known, periods, np.nan))
        labels[~is_correct_period(measurements.period, periods)] = OTHER
        rows = measurements.reason == ""
        samples.append(Sample(ids[rows], labels[rows], Shapes.from_measurements(measurements.take(rows))))
    return Sample.joined(samples)
