"""Ranking a spectrum's peaks by their harmonics or by templates, as if the noise were white."""

import json
import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from starbeat.numerics.jit import Floats, Ints
from starbeat.numerics.lanes import WIDTH
from starbeat.spectra.evidence import TEMPLATE_ORDER, compute_harmonic_evidence, compute_template_evidence
from starbeat.spectra.groups import center_groups
from starbeat.spectra.peaks import find_highest_peaks, select_distinct_peaks
from starbeat.spectra.sampling import Grid
from starbeat.spectra.signal import Signal

_OFFSETS = np.arange(WIDTH) - (WIDTH - 1) / 2
_HARMONIC_VARIANCES = 5 * np.arange(1.0, 9) ** -2.5
_MAX_POINTS = 2000
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_TEMPLATE_PHASES = 28
_MAX_SORTED_PEAKS = 100


class Ranking(NamedTuple):
    """Best first, with log Bayes factors against white noise."""

    frequency: Floats
    score: Floats


@cache
def load_templates() -> tuple[Floats, Floats]:
    """Return the shapes and priors of `compute_template_evidence`, from `training.templates`."""
    rows = json.loads((files("starbeat.spectra") / "templates.json").read_text())
    harmonics = np.array([row["harmonics"] for row in rows]).view(complex)
    phases = np.outer(np.arange(_TEMPLATE_PHASES) / _TEMPLATE_PHASES, np.arange(1, TEMPLATE_ORDER + 1))
    shapes = (harmonics[:, None] * np.exp(2j * np.pi * phases)).conj().view(float)
    return shapes, np.array([row["prior"] for row in rows])


def find_peak_frequencies(grid: Grid, power: Floats, limits: tuple[float, float], count: int) -> Floats:
    """Return the frequencies of the ``count`` highest peaks between ``limits``, or else the lower limit."""
    first, last = (int(min(max((limit - grid.first) / grid.spacing, 0), grid.size)) for limit in limits)
    first = max(min(first, grid.size - 3), 0)
    power = power[first : last + 2]
    if count <= _MAX_SORTED_PEAKS:
        position = find_highest_peaks(power, count)[0]
    else:
        position = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
        if len(position) > count:
            position = np.sort(position[np.argpartition(power[position], -count)[-count:]])
    return grid.first + grid.spacing * (first + position) if len(position) else np.array([limits[0]])


class PeakRanker:
    """Refines and ranks trial frequencies between ``limits``, for ``values`` on a signal's times."""

    def __init__(self, signal: Signal, values: Floats, weight: Floats, limits: tuple[float, float]) -> None:
        self.signal, self.limits, self.span = signal, limits, signal.curve.span
        self.thinning = max(1.0, len(values) / _MAX_POINTS)
        used: Ints | slice = slice(None)
        if self.thinning > 1:
            # Steps of the golden ratio never resonate with a regular cadence.
            used = np.flatnonzero(np.arange(len(values)) * _GOLDEN_RATIO % 1 < 1 / self.thinning)
        group, weight = signal.group[used], weight[used]
        self.points = np.empty((len(group), 3))
        self.points[:, 0], self.points[:, 1] = signal.time[used], weight
        self.points[:, 2] = center_groups(values[used], weight, group)
        if signal.group_count > 1:
            self.points = self.points[group.argsort(kind="stable")]
        sizes = np.bincount(group)
        self.ends = sizes[sizes > 0].cumsum()
        self.dof = signal.effective_count / self.thinning * (1 - signal.group_count / len(values))

    def _build_trials(self, frequency: Floats, step: float) -> Floats:
        """Return eight trials about each frequency, ``step`` cycles over the span apart."""
        return np.minimum(
            np.maximum(frequency[:, None] + step / self.span * _OFFSETS, self.limits[0]), self.limits[1]
        )

    def _select_best(self, trials: Floats, evidence: Floats, count: int) -> Ranking:
        """Periods are log-uniform a priori, so a peak at a long one scores higher."""
        best = evidence.argmax(axis=1) + np.arange(0, evidence.size, WIDTH)
        frequency = trials.take(best)
        scores = self.thinning * evidence.take(best) - np.log(frequency * self.span)
        kept = select_distinct_peaks(frequency, scores, 0.4 / self.span, count)
        return Ranking(frequency[kept], scores[kept])

    def rank_peaks(self, peaks: Floats, count: int, first_step: float = 0.06) -> Ranking:
        """Return the best ``count`` of ``peaks``, each refined with four harmonics and then with eight."""
        for step, order, kept in ((first_step, 4, count + 1), (first_step / 3, 8, count)):
            trials = self._build_trials(peaks, step)
            evidence = compute_harmonic_evidence(
                self.points, self.ends, trials, _HARMONIC_VARIANCES[:order], self.dof
            )
            peaks, score = self._select_best(trials, evidence, kept)
        return Ranking(peaks, score)

    def _score_templates(self, trials: Floats) -> Floats:
        return compute_template_evidence(
            self.points, self.ends, trials, *load_templates(), self.signal.magnitude_scale, self.dof
        )

    def rank_templates(self, peaks: Floats, count: int) -> Ranking:
        """Return the best ``count`` frequencies for a template.

        Where it is a binary's, they are the orbit's.
        """
        trials = self._build_trials(peaks, 0.07)
        peaks = self._select_best(trials, self._score_templates(trials).max(axis=0), 2 * count).frequency
        trials = self._build_trials(peaks, 0.015)
        as_pulsator, half_orbit = self._score_templates(trials)
        # Halving a frequency must not change its prior.
        return self._select_best(
            np.vstack([trials, trials / 2]), np.vstack([as_pulsator, half_orbit - math.log(2)]), count
        )

    def score_templates(self, frequency: Floats) -> Floats:
        """Return rows of the log posterior of each frequency as a pulsator's, and as a binary's orbit."""
        trials = self._build_trials(np.concatenate([frequency, 2 * frequency]), 0.02)
        scores = self._score_templates(trials).max(axis=2) - np.log(trials[:, 0] * self.span)
        return np.stack([scores[0, : len(frequency)], scores[1, len(frequency) :]])
