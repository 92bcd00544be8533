"""The generators of candidate frequencies. They decide nothing; a condition only skips a costly search."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from starbeat.learning import dips, folds
from starbeat.learning.ranker import MAX_CANDIDATES
from starbeat.learning.views import CurveViews
from starbeat.numerics.jit import Floats
from starbeat.spectra.box import DUTY, find_box_frequencies
from starbeat.spectra.peaks import find_peaks_at_every_width, select_distinct_peaks
from starbeat.spectra.periodogram import compute_classical_power
from starbeat.spectra.power import compute_power_at
from starbeat.spectra.sampling import Grid, find_regular_step
from starbeat.spectra.screening import PeakRanker, find_peak_frequencies

SHORTEST_PERIOD = 5 / 1440
_MAX_SHORT_PERIOD_FREQUENCIES = 6_000_000
_RR_LYRAE_FREQUENCIES = (1.0, 4.6)
_SMOOTH_RESOLUTION = 0.15


class Proposal(NamedTuple):
    """Lower ``rank`` is kept first.

    ``resolution``, in cycles over the span, is how far a duplicate may lie.
    """

    frequency: float
    rank: float
    resolution: float = _SMOOTH_RESOLUTION


class Generator(NamedTuple):
    name: str
    propose: Callable[[CurveViews], Iterable[Proposal]]
    is_needed: Callable[[CurveViews], bool]


def _get_unexplained_fraction(views: CurveViews) -> float:
    return math.exp(views.leading_fold[0][folds.LOG_RESIDUAL])


def _is_unexplained(views: CurveViews) -> bool:
    """Return whether the leading peak might be noise, red or white, or an alias of a higher frequency."""
    row = views.leading_fold[0]
    is_strong = row[folds.EVIDENCE] > 30 and (
        row[folds.WHITENED_SNR] > 9 or _get_unexplained_fraction(views) < 0.1
    )
    return not is_strong or views.ranking.frequency[0] > 0.6 * views.limits[1]


def _propose_peaks(views: CurveViews) -> Iterable[Proposal]:
    frequencies, scores = views.ranking
    for rank, (frequency, score) in enumerate(zip(frequencies.tolist(), scores.tolist(), strict=True)):
        if rank < 3 or score > 0.6 * scores[0] - 10:
            yield Proposal(frequency, rank)
            yield Proposal(frequency / 2, 1.3 * rank + 0.1, _SMOOTH_RESOLUTION / 2)
    yield from (Proposal(frequencies[0] * 2, 2.0), Proposal(frequencies[0] / 3, 4.0, _SMOOTH_RESOLUTION / 3))


def _propose_residual_peaks(views: CurveViews) -> Iterable[Proposal]:
    frequencies, scores = views.residual_ranking
    for rank, frequency in enumerate(frequencies[scores > 0][:2].tolist()):
        yield Proposal(frequency, 1 + 2 * rank)
        yield Proposal(frequency / 2, 2.5 + 3 * rank, _SMOOTH_RESOLUTION / 2)


def _propose_templates(views: CurveViews) -> Iterable[Proposal]:
    # The fewer the visits, the further down among a sinusoid's peaks the true period can lie.
    spectrum, count = views.spectrum, int(min(1500 * (14 / views.visit_count) ** 3, 1500)) + 10
    peaks = np.append(
        views.peaks, find_peak_frequencies(spectrum.grid, spectrum.power, _RR_LYRAE_FREQUENCIES, count)
    )
    frequencies, scores = views.raw_ranker.rank_templates(peaks, 14)
    for rank, frequency in enumerate(frequencies[scores > scores[0] - 8].tolist()):
        yield Proposal(frequency, rank / 4 - 0.1, _SMOOTH_RESOLUTION / 3)


def _propose_few_nights(views: CurveViews) -> Iterable[Proposal]:
    """A few nights show few phases, and a sinusoid then says little about where a sharper shape fits."""
    scan = np.arange(views.limits[0], min(views.limits[1], 6), 0.2 / views.span)
    for rank, frequency in enumerate(
        views.raw_ranker.rank_peaks(scan, 3, 0.025).frequency.tolist() if len(scan) else ()
    ):
        yield Proposal(frequency, rank + 0.5, _SMOOTH_RESOLUTION / 3)


def _propose_few_cycles(views: CurveViews) -> Iterable[Proposal]:
    """What was removed as a trend may be a cycle or two."""
    yield Proposal(views.raw_ranker.rank_peaks(np.arange(1.2, 4, 0.4) / views.span, 1).frequency[0], 1.5)


def _propose_broad_peaks(views: CurveViews) -> Iterable[Proposal]:
    """An oscillation whose phase wanders spreads its power over many narrow peaks."""
    grid = views.spectrum.grid
    positions = find_peaks_at_every_width(views.spectrum.power[: 2**14], 1)[0, 2:4]
    for rank, position in enumerate(positions.tolist()):
        yield Proposal(grid.first + grid.spacing * position, 3.0 + rank, 0.5)


def _propose_fundamentals(views: CurveViews) -> Iterable[Proposal]:
    """A brief pulse, as at a heartbeat star's periastron, spreads its power over many harmonics."""
    grid, power = views.spectrum.grid, views.spectrum.power
    trials = np.arange(2, 40, 0.03) / views.span
    indices = np.rint((np.outer(trials, np.arange(2, 11)) - grid.first) / grid.spacing).astype(int)
    scores = np.sqrt(power.take(indices, mode="clip")).sum(axis=1) * trials**0.25
    peaks = trials[select_distinct_peaks(trials, scores, 0.3 / views.span, 3)]
    for rank, frequency in enumerate(views.raw_ranker.rank_peaks(peaks, 2, 0.015).frequency.tolist()):
        yield Proposal(frequency, 2.0 + 2 * rank, _SMOOTH_RESOLUTION / 2)


def _propose_mirrors(views: CurveViews) -> Iterable[Proposal]:
    """Times that stray from a lattice, as barycentric ones do, tell a frequency from its mirror images."""
    signal, step, frequency = views.signal, find_regular_step(views.signal.curve), views.ranking.frequency[0]
    assert step is not None
    steps = np.diff(signal.time) / step
    if np.abs(np.cumsum((steps - 1)[np.abs(steps - 1) < 0.01])).max(initial=0) < 0.003:
        return
    mirrors = np.add.outer(np.array([1, 2]) / step, [-frequency, frequency]).ravel()
    trials = np.add.outer(mirrors[mirrors * SHORTEST_PERIOD < 1], np.arange(-12, 12) / 8 / views.span).ravel()
    power = compute_power_at(signal.time, signal.weight, signal.residual, np.append(trials, frequency))
    if power.argmax() < len(trials):
        yield Proposal(trials[power.argmax()], 0.5)


def _propose_filtered_peaks(
    views: CurveViews, value: Floats, weight: Floats, grid: Grid
) -> Iterable[Proposal]:
    limits = max(grid.first, views.limits[0]), grid.last
    power = compute_classical_power(views.signal.time, weight, value, grid)
    peaks = find_peak_frequencies(grid, power, limits, 4 if views.signal.is_continuous else 10)
    frequencies, scores = PeakRanker(views.signal, value, weight, limits).rank_peaks(peaks, 3)
    for rank, frequency in enumerate(frequencies[scores > -3].tolist()):
        yield Proposal(frequency, rank + 0.5)


def _propose_flattened_peaks(views: CurveViews) -> Iterable[Proposal]:
    """Flattening removes a campaign's nightly zero points, which can bury a short period."""
    return _propose_filtered_peaks(
        views, views.flat.value.clip(-3, 3), views.signal.weight, views.spectrum.grid
    )


def _propose_short_periods(views: CurveViews) -> Iterable[Proposal]:
    spacing = 1 / (2 * views.span)
    highest = min(1 / SHORTEST_PERIOD, 0.25 / (views.signal.curve.time_resolution or 1e-9))
    size = min(int((highest - views.limits[1]) / spacing), _MAX_SHORT_PERIOD_FREQUENCIES)
    return (
        _propose_filtered_peaks(views, *views.whitened, Grid(views.limits[1], spacing, size))
        if size >= 8
        else ()
    )


def _should_search_for_dips(views: CurveViews) -> bool:
    flat = views.flat.value
    if views.signal.is_continuous or len(flat) < 25:
        return views.signal.is_continuous
    squares = flat * flat
    skewness = float(squares @ flat / len(flat) / (squares.mean() ** 1.5 + 1e-300))
    is_explained = _get_unexplained_fraction(views) < (0.04 if views.is_sparse else 0.15)
    return not is_explained and (skewness > 0.4 or (len(flat) > 2000 and _is_unexplained(views)))


def propose_dips(views: CurveViews, limits: tuple[float, float] = (0, math.inf)) -> Iterable[Proposal]:
    """Propose the frequencies of the best trains of dips between ``limits``, and multiples of the best."""
    flat = views.flat
    seeds = np.outer(views.ranking.frequency[:3], [1 / 3, 0.5, 1]).ravel()
    # From the ground only eclipses are seen, which stand out one by one; the other points add only noise.
    value = (
        flat.value if views.signal.is_continuous or len(flat.value) > 2000 else np.maximum(flat.value, 1.0)
    )
    frequencies, boxes = find_box_frequencies(views.signal.time, value, flat.weight, limits, seeds, 12)
    rows = dips.extract_dip_features(views.signal.time, flat.value, flat.weight, frequencies)
    scores = np.hypot(rows[:, dips.SNR] + 2 * rows[:, dips.REPEATED_SNR], rows[:, dips.SECONDARY_SNR])
    order = np.arange(len(scores)) if views.is_sparse else np.argsort(-scores)
    for rank, index in enumerate(order[:7].tolist()):
        frequency, duty = frequencies[index], boxes[DUTY, index]
        if scores[index] > 0.65 * scores[order[0]]:
            yield Proposal(frequency, 0.6 * rank - 0.2, duty / 3)
        for factor in (0.5, 2) if rank < 2 else ():
            yield Proposal(frequency * factor, 0.7 + 2.5 * rank, duty * factor / 3)


GENERATORS = (
    Generator("peaks", _propose_peaks, lambda views: True),
    Generator("residual peaks", _propose_residual_peaks, lambda views: True),
    Generator("templates", _propose_templates, lambda views: views.is_sparse),
    Generator("few cycles", _propose_few_cycles, lambda views: len(views.signal.polynomial) > 0),
    Generator(
        "few nights",
        _propose_few_nights,
        lambda views: (
            views.span < 40 and views.visit_count > 2 and len(views.signal.time) * views.span < 12_000
        ),
    ),
    Generator(
        "broad peaks",
        _propose_broad_peaks,
        lambda views: views.residual_noise.likelihood_gain > 5 and _get_unexplained_fraction(views) > 0.25,
    ),
    Generator(
        "fundamentals",
        _propose_fundamentals,
        lambda views: views.signal.is_continuous and views.residual_noise.likelihood_gain > 20,
    ),
    Generator(
        "flattened peaks",
        _propose_flattened_peaks,
        lambda views: (
            views.signal.is_continuous and views.residual_noise.likelihood_gain > 20 and views.visit_count > 2
        ),
    ),
    Generator(
        "mirrors",
        _propose_mirrors,
        lambda views: find_regular_step(views.signal.curve) is not None and views.ranking.frequency[0] > 2,
    ),
    Generator(
        "short periods",
        _propose_short_periods,
        lambda views: (
            views.signal.effective_count > 35
            and _is_unexplained(views)
            and find_regular_step(views.signal.curve) is None
        ),
    ),
    Generator("dips", propose_dips, _should_search_for_dips),
)


def select_candidates(proposals: Iterable[Proposal], span: float) -> Floats:
    """Return at most `MAX_CANDIDATES` distinct frequencies, by rank."""
    selected: list[Proposal] = []
    for proposal in sorted(proposals, key=lambda proposal: proposal.rank):
        frequency, _, resolution = proposal
        if len(selected) < MAX_CANDIDATES and (frequency * span > 0.6 or proposal.rank <= 0):
            for other in selected:
                distance = abs(frequency - other.frequency) * span
                if distance < resolution and distance < other.resolution:
                    break
            else:
                selected.append(proposal)
    return np.array([proposal.frequency for proposal in selected])


def generate_candidates(views: CurveViews, extra: Iterable[Proposal] = (), skipped: str = "") -> Floats:
    """Return the candidate frequencies of a curve, in cycles a day, with ``extra`` proposals and no
    ``skipped`` generator.
    """
    needed = (
        generator for generator in GENERATORS if generator.name != skipped and generator.is_needed(views)
    )
    return select_candidates(
        [*extra, *(proposal for generator in needed for proposal in generator.propose(views))], views.span
    )
