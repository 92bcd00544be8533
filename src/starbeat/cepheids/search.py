"""The Cepheid search on a batch of single-band curves: cuts, Fourier fit, network and vetting."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from starbeat.cepheids.funnel import Cuts, Measurements, measure_curves
from starbeat.cepheids.shapes import CLASSES, CLASSICAL, OTHER, OVERTONE, Shapes
from starbeat.cepheids.vetting import vet_candidates
from starbeat.learning.weights import Model
from starbeat.lightcurve import LightCurves
from starbeat.numerics.jit import Floats, Ints
from starbeat.periods.fourier import FourierFit

type Reasons = NDArray[np.object_]

STEPS = {
    "variable": ("not_variable",),
    "periodic": ("no_period", "period_out_of_range"),
    "amplitude": ("low_amplitude",),
    "significant": ("weak_period",),
    "network": ("network",),
    "vetted": ("alias", "eclipsing_binary", "rotator"),
}
"""The steps of the funnel, each with its rejection reasons."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """One entry per curve. ``reason`` is empty for an accepted Cepheid, and ``label`` indexes `CLASSES`.

    ``overtone_fraction`` is the probability of the first overtone, given a classical Cepheid.
    """

    measurements: Measurements
    probabilities: Floats
    overtone_fraction: Floats
    better_period: Floats
    label: Ints
    reason: Reasons


def assign_labels(probabilities: Floats, reasons: Reasons) -> tuple[Ints, Reasons]:
    """Return labels and updated ``reasons``. A vetted star is accepted if a type is its likeliest class."""
    is_eligible = (reasons == "") | (reasons == "network")
    labels = np.where(is_eligible, probabilities.argmax(axis=1), OTHER)
    return labels, np.where(is_eligible, np.where(labels == OTHER, "network", ""), reasons)


def classify_measurements(model: Model, measurements: Measurements, cuts: Cuts) -> SearchResult:
    """Apply the network to the fitted curves, and vet those that may be Cepheids."""
    reasons, is_fitted = measurements.reason.copy(), measurements.reason == ""
    outputs, better_periods = np.full((len(reasons), 4), np.nan), np.full(len(reasons), np.nan)
    inputs = Shapes.from_measurements(measurements.take(is_fitted)).to_inputs(
        model.architecture, model.arrays
    )
    outputs[is_fitted, : len(model.classes)] = model.probabilities(*inputs)
    probabilities = outputs[:, : len(CLASSES)].copy()
    probabilities[:, OTHER] += np.nan_to_num(outputs[:, OVERTONE])
    # Below 0.5, luminosity can still make one type likelier than `other`, so these stars are vetted too.
    reasons[probabilities[:, OTHER] >= 0.5] = "network"
    rows = np.flatnonzero(reasons == "")
    reasons[rows], better_periods[rows] = vet_candidates(
        measurements.take(rows), probabilities[rows, OTHER], model.metadata["band"]
    )
    overtone_fraction = outputs[:, OVERTONE] / (outputs[:, OVERTONE] + outputs[:, CLASSICAL] + 1e-300)
    return SearchResult(
        measurements, probabilities, overtone_fraction, better_periods, *assign_labels(probabilities, reasons)
    )


def search_curves(
    model: Model, curves: LightCurves, cuts: Cuts, known_periods: Floats | None = None
) -> SearchResult:
    return classify_measurements(model, measure_curves(curves, cuts, known_periods), cuts)


def search_apertures(
    model: Model, curves: LightCurves, cuts: Cuts, known_periods: Floats
) -> tuple[SearchResult, Ints]:
    """Treat each segment as an aperture; return the result and index of the best by signal-to-noise ratio."""
    counts = [curve.n_segments for curve in curves]
    apertures = [curve.take(curve.segment == index) for curve in curves for index in range(curve.n_segments)]
    owner, first_rows = np.repeat(np.arange(len(curves)), counts), np.cumsum(counts) - counts
    measurements = measure_curves(LightCurves.from_curves(apertures), cuts, known_periods[owner])
    costs = [-fit.signal_to_noise if isinstance(fit, FourierFit) else 1 for fit in measurements.fit]
    best_rows = np.lexsort(np.array([costs, owner]))[first_rows]
    return classify_measurements(model, measurements.take(best_rows), cuts), best_rows - first_rows


def count_survivors(reasons: Iterable[str]) -> dict[str, int]:
    """Return the number of measurable curves, and the number that remain after each step."""
    counts = Counter(reasons)
    rejected = np.cumsum([0, *(sum(counts[reason] for reason in names) for names in STEPS.values())])
    return dict(zip(["measured", *STEPS], (counts.total() - rejected).tolist(), strict=True))
