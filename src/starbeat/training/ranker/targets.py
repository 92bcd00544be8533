"""From cached shards to one table with the likelihood of each slot and label, and a weight for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.learning.labels import APERIODIC_FAMILIES, LABELS, PERIOD_TOLERANCES, get_family, match_periods
from starbeat.learning.ranker import MAX_CANDIDATES
from starbeat.numerics.jit import Bools, Floats, Ints

# Catalogues give these one of several periods, or a rough one, so a miss does not mean that there is none.
_ROUGH_PERIOD_LABELS = ("lpv", "srv", "osarg", "rotating", "other", "cepheid_multimode", "")
# What a survey's label may be, beside the network's labels of that name, class or family.
_ALTERNATIVES = {
    "rrab": {"blazhko": 0.3}, "blazhko": {"rrab": 0.1, "rrc": 0.05}, "quasar": {"blazar": 0.2},
    "eclipsing": {"contact": 1.0, "detached": 1.0, "ellipsoidal": 1.0}, "other": {"unknown": 1.0},
    "contact": {"detached": 0.03, "ellipsoidal": 0.1}, "detached": {"contact": 0.03},
}  # fmt: skip
_MIN_RV_TAURI_PERIOD = 16.0
_CATALOG_ERROR_RATE = 0.002
_MIN_DETECTABILITY, _MIN_DETECTABILITY_WITHOUT_PERIOD = 4.5, 7.0


@dataclass(frozen=True, eq=False)
class ExampleTable:
    """Row ``n`` owns ``candidate_count[n]`` rows of ``candidates`` from ``candidate_start[n]``."""

    candidates: NDArray[np.float16]
    candidate_start: Ints
    candidate_count: Ints
    curve: NDArray[np.float16]
    frequency: Floats
    periods: Floats
    span: Floats
    label: NDArray[np.str_]
    kind: NDArray[np.str_]
    dataset: NDArray[np.str_]
    partition: NDArray[np.str_]
    id: NDArray[np.str_]
    variant: NDArray[np.str_]
    detectability: Floats

    def __len__(self) -> int:
        return len(self.label)

    def get_inputs(
        self, rows: Ints, slot_count: int = MAX_CANDIDATES
    ) -> tuple[NDArray[Any], Bools, NDArray[Any]]:
        """Return the padded candidates, their mask and the curve features of ``rows``."""
        slots = np.arange(slot_count)
        mask = slots < self.candidate_count[rows, None]
        return self.candidates[self.candidate_start[rows, None] + slots * mask], mask, self.curve[rows, None]


def load_examples(paths: Sequence[Path]) -> ExampleTable:
    shards = [dict(np.load(path)) for path in paths]
    for shard, path in zip(shards, paths, strict=True):
        shard["kind"] = np.full(len(shard["label"]), path.stem.split("-")[0])
    columns = {name: np.concatenate([shard.pop(name) for shard in shards]) for name in list(shards[0])}
    counts = np.count_nonzero(columns["frequency"], axis=1)
    return ExampleTable(**columns, candidate_start=counts.cumsum() - counts, candidate_count=counts)


def _get_label_likelihood(name: str, is_real: bool) -> Floats:
    if not name:
        return np.ones(len(LABELS))
    likelihood = {
        label: 1.0 for label in LABELS if label == name or (name not in LABELS and get_family(label) == name)
    }
    if is_real:
        likelihood = (likelihood if name != "eclipsing" else {}) | _ALTERNATIVES.get(name, {})
    return np.array([likelihood.get(label, 0.0) for label in LABELS])


def _match_candidates(table: ExampleTable, label_likelihood: Floats, is_real: Bools) -> Bools:
    """Return which candidates are right: those that match closely or, if none does, loosely."""
    tolerance = (PERIOD_TOLERANCES * (label_likelihood == 1)).max(axis=1)
    has_dips = np.isin(table.label, ("eclipsing", "detached", "transit"))
    # Only a real star's further periods count: its catalogue does not say which mode is the strongest.
    periods = np.where(is_real[:, None] | (np.arange(3) == 0), table.periods, np.nan)
    # Catalogues list half of an RV Tauri star's period, from a deep minimum to a shallow one.
    is_rv_tauri = is_real & (table.label == "type2_cepheid") & (periods[:, 0] > _MIN_RV_TAURI_PERIOD)
    periods[is_rv_tauri, 1] = 2 * periods[is_rv_tauri, 0]
    truth = 1 / periods[:, None]
    close, loose = (
        match_periods(
            table.frequency[..., None], truth, table.span[:, None, None], values[:, None, None]
        ).any(axis=2)
        for values in (np.minimum(tolerance, 1.5e-4), tolerance)
    )
    close &= ~has_dips[:, None] | (np.abs(table.frequency * table.periods[:, :1] - 1) < 0.01)
    return np.where((close.any(axis=1) | has_dips)[:, None], close, loose) & (table.frequency > 0)


def build_targets(table: ExampleTable) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return, for each row, the likelihood of its catalogue entry given each slot, and given each label."""
    is_real = np.isin(table.kind, ("real", "degraded"))
    names, codes = np.unique(table.label, return_inverse=True)
    by_name = np.array(
        [[_get_label_likelihood(name, real) for name in names.tolist()] for real in (False, True)]
    )
    labels = by_name[is_real.astype(int), codes]
    labels[table.dataset == "ukirt_yso", LABELS.index("rotating")] = 1
    is_right = _match_candidates(table, labels, is_real)
    is_aperiodic = np.isin([get_family(name) for name in names.tolist()], APERIODIC_FAMILIES)[codes]
    is_right &= ~is_aperiodic[:, None]
    # Where a planet's period was missed, what an observer sees is the spotted star.
    has_only_rotation = (table.variant == "on_rotator") & ~is_right.any(axis=1)
    rotation = 1 / table.periods[has_only_rotation, 1:2]
    is_right[has_only_rotation] = np.abs(table.frequency[has_only_rotation] / rotation - 1) < 0.03
    labels[has_only_rotation] = np.equal(LABELS, "rotating")
    # A simulated variable that is lost in the noise is, to any observer, a constant star.
    is_lost = table.detectability < np.where(
        is_right.any(axis=1), _MIN_DETECTABILITY, _MIN_DETECTABILITY_WITHOUT_PERIOD
    )
    # Scenarios are drawn to be detectable, though an effect such as saturation may cancel the correlation.
    is_lost &= ~np.isin(table.kind, ("scenarios", "hardest"))
    labels[is_lost], is_right[is_lost] = np.equal(LABELS, "constant"), False
    is_missed = ~is_right.any(axis=1)
    slots = np.column_stack([is_missed, is_right]).astype(np.float32)
    is_open = is_real & is_missed & ~is_aperiodic
    is_unknown = is_open & np.isnan(table.periods[:, 0])
    slots[is_open & np.isin(table.label, _ROUGH_PERIOD_LABELS), 1:] = 0.3
    slots[is_unknown, 1:] = 1
    slots[is_unknown & ~np.isin(table.label, (*_ROUGH_PERIOD_LABELS, "cataclysmic", "transit")), 0] = 0.3
    slots[is_real], labels[is_real] = (
        np.maximum(values[is_real], _CATALOG_ERROR_RATE) for values in (slots, labels)
    )
    return slots, labels.astype(np.float32)


def compute_sampling_weights(table: ExampleTable) -> Floats:
    """A real curve counts for more than a copy, and a star of a rare label for more than one of a common."""
    _, codes, counts = np.unique(
        np.char.add(np.char.add(table.label, table.dataset), table.kind),
        return_inverse=True,
        return_counts=True,
    )
    return np.where(table.kind == "real", (300 / counts[codes].clip(60)) ** 0.5 * 1.3, 1.0)
