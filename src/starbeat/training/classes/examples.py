"""The network's outputs for labelled stars, for degraded copies of them, and for stars of its own classes."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.learning.classifier import MIN_POINT_COUNT
from starbeat.learning.inference import Network, Singles
from starbeat.learning.labels import LABELS
from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats, Ints
from starbeat.numerics.records import ByRow
from starbeat.periods.ranking import rank_candidates
from starbeat.periods.search import build_views
from starbeat.simulation import Cadence, simulate_star
from starbeat.simulation.random_processes import draw_item
from starbeat.spectra.sampling import require_measurable
from starbeat.survey.executors import count_available_cores
from starbeat.training.ranker.augmentation import degrade_curve

_MAX_COPIES_PER_STAR = 8
_CONSTANT_SHARE = 0.2
"""Of the simulated stars, beyond their usual share: most stars of a survey are constant."""


@dataclass(frozen=True, eq=False)
class Examples(ByRow):
    """``star`` is the index of the labelled star that a row was made from, or -1."""

    probabilities: Floats
    representation: Singles
    star: Ints

    def __len__(self) -> int:
        return len(self.star)

    @classmethod
    def from_reference(cls, network: Network) -> Self:
        probabilities = network.arrays["reference_probabilities"].astype(float)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return cls(
            probabilities, network.arrays["reference"].astype(np.float32), np.full(len(probabilities), -1)
        )


type CurveFactory = Callable[[], LightCurve | None]


def _measure_curve(network: Network, create_curve: CurveFactory) -> tuple[Floats, Singles] | None:
    try:
        if (curve := create_curve()) is None or len(curve) < MIN_POINT_COUNT:
            return None
        require_measurable(curve, fitted=max(len(curve.band_names), curve.n_segments))
        prediction = rank_candidates(build_views(curve), (0, np.inf)).prediction.repeat_with(network)
    except UnusableCurve:
        return None
    return prediction.label_probabilities, prediction.representation


def _measure_curves(
    network: Network, factories: Iterable[CurveFactory], stars: Ints, workers: int | None
) -> Examples:
    """Return a row for each curve that can be measured. Curves are created one at a time, to save memory."""
    with ThreadPoolExecutor(workers or count_available_cores()) as pool:
        results = list(pool.map(partial(_measure_curve, network), factories))
    rows = [result for result in results if result]
    return Examples(
        np.reshape([row[0] for row in rows], (-1, len(LABELS))),
        np.reshape([row[1] for row in rows], (-1, network.arrays["reference"].shape[1])).astype(np.float32),
        stars[np.array([result is not None for result in results], bool)],
    )


def measure_stars(network: Network, curves: Sequence[LightCurve], workers: int | None) -> Examples:
    stars = _measure_curves(
        network, (partial(curves.__getitem__, i) for i in range(len(curves))), np.arange(len(curves)), workers
    )
    if not len(stars):
        raise InputError(f"no labelled curve can be measured; each needs at least {MIN_POINT_COUNT} points")
    return stars


def measure_copies(
    network: Network,
    curves: Sequence[LightCurve],
    labels: Sequence[str],
    count: int,
    seed: int,
    workers: int | None,
) -> Examples:
    """Return about ``count`` sparser and noisier copies of ``curves``, equally many of each label."""
    rng = np.random.default_rng([seed, 0])
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    expected = np.minimum(count / len(sizes) / sizes[codes], _MAX_COPIES_PER_STAR)
    stars = np.repeat(np.arange(len(curves)), (expected + rng.random(len(curves))).astype(int))
    factories = (
        partial(degrade_curve, curves[star], stream, is_constant=labels[star] == "constant")
        for star, stream in zip(stars.tolist(), rng.spawn(len(stars)), strict=True)
    )
    return _measure_curves(network, factories, stars, workers)


def measure_background(
    network: Network, curves: Sequence[LightCurve], count: int, seed: int, workers: int | None
) -> Examples:
    """Return about ``count`` simulated stars of the network's classes, on the cadences of ``curves``.

    Without them, a new class would be told from the reference set by its survey.
    """
    codes = np.unique(network.arrays["reference_probabilities"].argmax(axis=1))
    known_labels = {LABELS[code] for code in codes.tolist()}

    def simulate_curve(rng: np.random.Generator) -> LightCurve | None:
        label = "constant" if rng.random() < _CONSTANT_SHARE else None
        star = simulate_star(rng, label, Cadence.from_curve(draw_item(rng, curves)))
        return star.curve if star.source.label in known_labels else None

    factories = (partial(simulate_curve, rng) for rng in np.random.default_rng([seed, 1]).spawn(count))
    return _measure_curves(network, factories, np.full(count, -1), workers)
