"""The data-mismatch test of Dékány et al. (2019): known signals in a survey's own noise."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from starbeat.cepheids.bands import load_cepheid_model
from starbeat.cepheids.funnel import Cuts, is_above_amplitude_cut
from starbeat.cepheids.luminosity import combine_evidence, get_training_proportions
from starbeat.cepheids.search import assign_labels, search_curves
from starbeat.cepheids.shapes import CLASSES, OTHER
from starbeat.learning.weights import Model, load_model
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.numerics.jit import Floats, Ints
from starbeat.numerics.records import ByRow
from starbeat.simulation import inject_source
from starbeat.training.cepheids.examples import LABELS, Star, draw_noise, is_correct_period
from starbeat.training.cepheids.infrared import KsTransform
from starbeat.training.cepheids.labelled import read_band, read_stars
from starbeat.training.scores import METRICS, Scores, compute_scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Noise = Literal["drawn", "residuals"]


@dataclass(frozen=True, eq=False, repr=False)
class Trials(ByRow):
    """The results of the search on curves of known class. Classes index `CLASSES`.

    A Cepheid found at a wrong period counts as missed. `scores` leaves out what failed the amplitude cut, as
    the paper does, and other stars in which no period was found.
    """

    star: NDArray[np.str_]
    magnitude: Floats
    truth: Ints
    predicted: Ints
    reason: NDArray[np.object_]
    probabilities: Floats
    period_found: NDArray[np.bool_]

    def scores(self, brightest: float = -np.inf, faintest: float = np.inf) -> Scores:
        rows = (self.magnitude > brightest) & (self.magnitude <= faintest) & (self.reason != "low_amplitude")
        rows &= (self.truth != OTHER) | np.isfinite(self.probabilities[:, 0])
        return compute_scores(self.truth[rows], self.predicted[rows], CLASSES)

    def plot(self, edges: ArrayLike | None = None) -> Figure:
        """Plot each type's metrics against magnitude: in bins, and cumulatively as dashed lines."""
        from matplotlib.figure import Figure

        edges = np.quantile(self.magnitude, np.linspace(0, 1, 11)) if edges is None else np.asarray(edges)
        bins = [self.scores(low, high) for low, high in pairwise(edges)]
        brighter = [self.scores(faintest=high) for high in edges[1:]]
        figure = Figure(figsize=(10, 4), layout="constrained")
        for index, axes in enumerate(figure.subplots(1, 2, sharey=True)):
            for metric in METRICS:
                binned, cumulative = ([getattr(s, metric)[index] for s in part] for part in (bins, brighter))
                name = "F1" if metric == "f1" else metric.replace("_", " ")
                (line,) = axes.plot((edges[1:] + edges[:-1]) / 2, binned, "o-", markersize=3, label=name)
                axes.plot(edges[1:], cumulative, "--", color=line.get_color(), linewidth=0.8)
            axes.set(title=CLASSES[index], xlabel="Mean magnitude (dashed: all brighter)", ylim=(-0.02, 1.02))
            axes.grid(alpha=0.3)
        figure.axes[0].legend()
        return figure

    def __repr__(self) -> str:
        return repr(self.scores())


def run_trials(
    model: Model,
    stars: Sequence[Star],
    curves: Sequence[LightCurve],
    cuts: Cuts,
    *,
    use_periods: bool = False,
) -> Trials:
    """Search one curve of each star, with the stars' true periods if ``use_periods``."""
    periods, batch = np.array([star.template.period for star in stars]), LightCurves.from_curves(curves)
    truth = np.array([min(star.get_label(cuts), OTHER) for star in stars])
    result = search_curves(model, batch, cuts, np.where(use_periods & (truth != OTHER), periods, np.nan))
    proportions = np.tile(get_training_proportions(model), (len(stars), 1))
    probabilities = combine_evidence(result.probabilities, proportions, result.reason, np.nan * proportions)
    labels, reasons = assign_labels(probabilities, result.reason)
    reasons[[not is_above_amplitude_cut(curve, cuts.amplitude) for curve in curves]] = "low_amplitude"
    is_recovered = is_correct_period(result.measurements.period, periods)
    ids = np.array([star.id for star in stars])
    magnitudes = np.array([curve.value.mean() for curve in curves])
    predicted = np.where((truth == OTHER) | is_recovered, labels, OTHER)
    return Trials(ids, magnitudes, truth, predicted, reasons, probabilities, is_recovered)


def inject_stars(
    stars: Sequence[Star], hosts: Sequence[LightCurve], size: int, *, noise: Noise,
    transform: KsTransform | None = None, seed: int = 0,
) -> tuple[list[Star], list[LightCurve]]:  # fmt: skip
    """Return ``size`` stars, each in turn, and their curves on random hosts. Cepheids are transformed."""
    rng = np.random.default_rng(seed)
    drawn, curves = [stars[index] for index in np.resize(rng.permutation(len(stars)), size).tolist()], []
    for star in drawn:
        template = transform(star.template, rng) if transform and star.group in LABELS else star.template
        host = hosts[int(rng.integers(len(hosts)))]
        curves.append(
            inject_source(template.to_source(rng), draw_noise(host, rng) if noise == "drawn" else host, rng)
        )
    return drawn, curves


def mismatch_test(
    signals: Any,
    labels: Any,
    quiet: Any,
    *,
    band: str | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    periods: str | os.PathLike[str] | None = None,
    noise: Noise = "residuals",
    size: int = 33_000,
    seed: int = 0,
) -> Trials:
    """Add known signals to a survey's noise, and score the search on them by magnitude.

    Parameters
    ----------
    signals, labels
        Well-observed light curves that the model was not trained on, and their classes.
    quiet
        Light curves of the survey's non-variable stars.
    model
        By default the shipped one for the band.
    periods
        A table of the signals' periods. By default they are found.
    noise : {"residuals", "drawn"}
        Add the quiet stars' own residuals; or use only their times and errors, with heavy-tailed noise.
    """
    stars, band = read_stars(signals, labels, band, periods)
    if not isinstance(model, Model):
        model = load_model(model, "cepheids") if model else load_cepheid_model(band)
    injected = inject_stars(stars, read_band(quiet, band)[0], size, noise=noise, seed=seed)
    return run_trials(model, *injected, Cuts(**model.metadata["cuts"]))
