"""Reading the period, its rivals and their probabilities off the network's joint distribution."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from starbeat.learning import dips, folds
from starbeat.learning.features import Features, extract_features
from starbeat.learning.inference import Prediction, load_network
from starbeat.learning.labels import (
    APERIODIC_FAMILIES,
    LABELS,
    PERIOD_TOLERANCES,
    RESOLUTION_LIMITS,
    get_family,
    match_periods,
)
from starbeat.learning.views import CurveViews
from starbeat.numerics.jit import Bools, Floats
from starbeat.periods.candidates import Proposal, generate_candidates
from starbeat.spectra.window import compute_window_strength

_MULTIPLES = np.array([1, 2, 3, 4, 1 / 2, 1 / 3, 1 / 4])
_GIVEN_PERIOD_LOG_ODDS = math.log(200)
"""How much likelier a period that was given, or a multiple of it, is a priori than any other candidate."""
_GIVEN_PERIOD_TOLERANCE = 5e-4
_FAMILY_NAMES, _FAMILY_CODES = np.unique([get_family(label) for label in LABELS], return_inverse=True)
_IS_MULTIMODE = np.isin(LABELS, ("delta_scuti", "gamma_dor", "rrd", "cepheid_multimode"))
_MIN_ALIAS_STRENGTH = 0.6
_BOX_PARAMETER_COST = 5.0


@dataclass(frozen=True, eq=False)
class PeriodChoice:
    """The chosen candidate.

    Attributes
    ----------
    probabilities
        For each candidate, the chance that the true period is the same within its precision.
    is_same, is_related
        Whether each candidate is the chosen one within that precision, or a small multiple or fraction of it.
    family_probability
        The chance that the true period is the chosen one or a small multiple or fraction of it.
    label
        The likeliest label, given that period.
    """

    index: int
    probabilities: Floats
    is_same: Bools
    is_related: Bools
    family_probability: float
    label: str
    is_periodic: bool


def choose_period(
    frequency: Floats, joint: Floats, span: float, is_allowed: Bools, min_tolerance: float = 0.0
) -> PeriodChoice:
    """Choose among the candidates that ``is_allowed`` marks, as the likeliest family would have it."""
    tolerance = np.maximum(PERIOD_TOLERANCES, min_tolerance)
    agrees = match_periods(frequency[:, None], frequency[:, None, None], span, tolerance, RESOLUTION_LIMITS)
    by_label = np.einsum("ijk,jk->ik", agrees, joint[1:])
    family = np.bincount(_FAMILY_CODES, joint.sum(axis=0)).argmax()
    is_periodic = _FAMILY_NAMES[family] not in APERIODIC_FAMILIES
    preference = np.where(family == _FAMILY_CODES, 1, 1e-3 if is_periodic else 1)
    leader = int(np.where(is_allowed, by_label @ preference, -1).argmax())
    label = int((by_label[leader] * preference).argmax())
    index = int(np.where(is_allowed & agrees[leader, :, label], joint[1:] @ preference, -1).argmax())
    multiples = frequency[index] * _MULTIPLES[:, None, None]
    is_related = match_periods(frequency[:, None], multiples, span, tolerance, RESOLUTION_LIMITS).any(axis=0)
    return PeriodChoice(
        index, by_label.sum(axis=1).clip(0, 1), agrees[index, :, label], is_related[:, label],
        float((is_related * joint[1:]).sum()), LABELS[label],
        is_periodic,
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class RankedCandidates:
    views: CurveViews
    features: Features
    prediction: Prediction
    choice: PeriodChoice
    is_allowed: Bools

    @property
    def index(self) -> int:
        return self.choice.index

    @property
    def label(self) -> str:
        return self.choice.label

    @property
    def frequency(self) -> float:
        return float(self.features.frequency[self.index])

    @property
    def probability(self) -> float:
        return float(self.choice.probabilities[self.index])

    @cached_property
    def is_significant(self) -> bool:
        """Whether the star has the chosen period, even if another of its modes may be the stronger."""
        probability, threshold = (
            self.choice.family_probability,
            load_network().metadata["significance_threshold"],
        )
        as_mode = self.prediction.joint[1:] @ _IS_MULTIMODE * ~self.choice.is_related
        if probability <= threshold < probability + as_mode.sum():
            beats = (self.features.frequency - self.frequency).tolist()
            strengths = np.array([compute_window_strength(self.views.signal, beat) for beat in beats])
            probability /= 1 - float(as_mode @ (strengths < _MIN_ALIAS_STRENGTH))
        return bool(self.choice.is_periodic and probability > threshold)

    @cached_property
    def shape_scores(self) -> Floats:
        """Rows of each candidate's log Bayes factor against white noise, as a series and as dips."""
        flat, rows = self.views.flat, self.features.dips
        explained = rows[:, dips.SNR] ** 2 / (flat.weight @ flat.value**2 + 1e-300)
        as_dips = -self.views.fold_input.dof / 2 * np.log1p(-explained.clip(0, 0.999)) - _BOX_PARAMETER_COST
        search_cost = np.log1p(self.features.frequency * self.views.span)
        return np.array([self.features.folds[:, folds.EVIDENCE], as_dips]) - search_cost

    @property
    def series_score(self) -> float:
        return float(self.shape_scores[0, self.index])

    def list_rivals(self) -> list[int]:
        """Return the indices of the other distinct periods that are allowed, likeliest first."""
        frequency, rivals = self.features.frequency.tolist(), list[int]()
        tolerance = PERIOD_TOLERANCES[LABELS.index(self.label)]
        for index in np.argsort(-self.choice.probabilities, kind="stable").tolist():
            width = max(min(0.4 / self.views.span, 0.01 * frequency[index]), tolerance * frequency[index])
            is_new = all(abs(frequency[index] - frequency[other]) > width for other in rivals)
            if is_new and self.is_allowed[index] and not self.choice.is_same[index]:
                rivals.append(index)
        return rivals


def rank_candidates(
    views: CurveViews, limits: tuple[float, float],
    extra: Iterable[Proposal] = (), given_frequency: float | None = None
) -> RankedCandidates:  # fmt: skip
    """Generate, describe and rank a curve's candidates.

    Those outside the frequencies ``limits`` take their share of the probability, but cannot be chosen. With
    ``given_frequency``, no other can.
    """
    if given_frequency:
        extra = [
            Proposal(given_frequency * multiple, index - 20, 0.01)
            for index, multiple in enumerate((1, 2, 0.5, 3))
        ]
    frequency = generate_candidates(views, extra)
    features, slack, log_prior = (
        extract_features(views, frequency),
        0.25 / views.span,
        np.zeros(len(frequency) + 1),
    )
    is_allowed = (frequency >= limits[0] - slack) & (frequency <= limits[1] + slack)
    if given_frequency:
        multiples = given_frequency * _MULTIPLES[:, None]
        log_prior[1:] = _GIVEN_PERIOD_LOG_ODDS * match_periods(
            frequency, multiples, views.span, _GIVEN_PERIOD_TOLERANCE
        ).any(axis=0)
    prediction = load_network().predict(features, log_prior)
    choice = choose_period(
        frequency, prediction.joint, views.counted_span,
        frequency == given_frequency if given_frequency else is_allowed,
        _GIVEN_PERIOD_TOLERANCE if given_frequency else 0.0,
    )  # fmt: skip
    return RankedCandidates(views, features, prediction, choice, is_allowed)
