"""Completeness predicted from injections, against that of real Catalina stars degraded to the same noise.

Each well-measured real star of the test partition is paired with a random noisier field star, whose residuals
and errors are laid on the real star's times. That curve is the injections' host, and its noise, added in
flux, degrades the real star. ``--quick`` uses a small sample.
"""

import argparse
import math
from itertools import islice

import numpy as np
from common import DATA, show
from scipy.stats import median_abs_deviation

import starbeat as sb
from starbeat.learning.labels import SUBTYPES
from starbeat.survey.recovery import match_periods
from starbeat.training.datasets import load_dataset

SCATTER_LIMIT = 0.08
"""Real stars scatter less than this about their Fourier fits, and field stars more; in magnitudes."""
INJECTIONS_PER_HOST = 3
AMPLITUDE_BIN_COUNT = 5


def compute_scatter(curve):
    return median_abs_deviation(curve.value, scale="normal")


def build_pair(star, scatter, field_curve):
    """Return a constant host and the degraded real curve, with the same times and noise."""
    curve = star.curve
    residual = np.resize(field_curve.value - np.median(field_curve.value), len(curve))
    error = np.resize(field_curve.error, len(curve))
    mean = np.median(field_curve.value)
    host = sb.LightCurve(curve.time, mean + residual, error, band=curve.band_names[0], id=curve.id)
    added_fraction = math.sqrt(1 - (scatter / compute_scatter(field_curve)) ** 2)
    noise_flux = 10 ** (-0.4 * residual) - 1
    flux = 10 ** (-0.4 * (curve.value - np.median(curve.value))) + added_fraction * noise_flux
    flux = np.where(flux > 0.1, flux, np.nan)
    degraded = sb.LightCurve(
        curve.time, mean - 2.5 * np.log10(flux), error * (1 + noise_flux) / flux, band=curve.band_names[0],
        id=curve.id,
    )  # fmt: skip
    return host, degraded


def measure_recovery(curves, stars, label):
    catalog = sb.run(curves, only="classify")
    periods, spans = np.array([(star.period, star.curve.span) for star in stars]).T
    is_period_right = match_periods(
        np.ma.filled(catalog["period"], np.nan), periods, spans, np.full(len(stars), label)
    )
    is_class_right = np.ma.filled(catalog["class"], "") == SUBTYPES.get(label, label)
    return np.asarray(is_class_right & is_period_right & np.ma.filled(catalog["period_significant"], False))


def format_fraction(values):
    return f"{100 * np.mean(values):.1f} +/- {100 * np.std(values) / math.sqrt(len(values)):.1f}%"


def compare_completeness(label, stars, field_curves, max_count):
    rng = np.random.default_rng(0)
    fitted = ((star, sb.fourier_fit(star.curve, star.period)) for star in stars)
    paired_stars, fits = zip(
        *islice((pair for pair in fitted if pair[1].scatter < SCATTER_LIMIT), max_count), strict=True
    )
    pairs = [
        build_pair(star, fit.scatter, field_curves[rng.integers(len(field_curves))])
        for star, fit in zip(paired_stars, fits, strict=True)
    ]
    hosts, degraded = zip(*pairs, strict=True)
    is_recovered = measure_recovery(degraded, paired_stars, label)
    injections = sb.completeness(hosts, class_=label, count=INJECTIONS_PER_HOST * len(hosts))
    is_predicted = np.asarray(injections["recovered"])

    # A user weights the table by the amplitudes of the population in question; here that is the real sample.
    amplitudes = [fit.amplitude for fit in fits]
    edges = np.quantile(amplitudes, np.arange(1, AMPLITUDE_BIN_COUNT) / AMPLITUDE_BIN_COUNT)
    bin_index = np.digitize(injections["injected_amplitude"], edges)
    weighted = np.average(is_predicted, weights=1 / np.bincount(bin_index)[bin_index])

    as_observed = measure_recovery([star.curve for star in paired_stars], paired_stars, label)
    show(f"{label}: {len(paired_stars)} real stars recovered, as observed", format_fraction(as_observed))
    show("  degraded", format_fraction(is_recovered))
    show("  predicted from injections", format_fraction(is_predicted), "within 5 points")
    show("  the same, weighted to the real amplitudes", f"{weighted:.1%}", "within 5 points")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--partition", default="test", choices=("train", "test"))
    options = parser.parse_args()
    stars = load_dataset(DATA, "crts_north", partition=options.partition)
    field_curves = [star.curve for star in load_dataset(DATA, "crts_field", partition=options.partition)]
    field_curves = [curve for curve in field_curves if compute_scatter(curve) > SCATTER_LIMIT]
    for label in ("rrab", "contact"):
        members = [star for star in stars if (star.truth["subtype"] or star.truth["class"]) == label]
        compare_completeness(label, members, field_curves, 40 if options.quick else 250)


if __name__ == "__main__":
    main()
