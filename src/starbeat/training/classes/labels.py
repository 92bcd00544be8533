"""From a user's labels to the outputs of a model."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from starbeat.errors import InputError
from starbeat.learning.labels import FAMILIES, LABELS, SUBTYPES, UNKNOWN, get_family
from starbeat.numerics.jit import Bools, Floats

MIN_NEW_CLASS_SIZE = 10


def list_ancestry(label: str) -> tuple[str, str, str]:
    """Return ``label``, its class and its family."""
    return label, SUBTYPES.get(label, label), get_family(label)


SHIPPED_NAMES = frozenset(name for label in LABELS for name in list_ancestry(label))


@dataclass(frozen=True)
class LabelScheme:
    """``names`` are the distinct labels that the user gave, and ``outputs`` are those of the model."""

    names: tuple[str, ...]
    outputs: tuple[str, ...]
    replaces_classes: bool

    @property
    def is_new(self) -> Bools:
        """Whether each output is a class that the shipped network lacks."""
        return np.array([output not in SHIPPED_NAMES for output in self.outputs])

    def _is_allowed(self, name: str, output: str) -> bool:
        if name in self.outputs and output in self.names:
            return name == output
        return name in list_ancestry(output)

    def match_outputs(self, labels: Sequence[str]) -> Bools:
        """Return which outputs agree with each label. A family agrees with each of its classes."""
        rows = {name: [self._is_allowed(name, output) for output in self.outputs] for name in self.names}
        return np.array([rows[label] for label in labels])

    def map_shipped_labels(self) -> Floats:
        """Return a one-hot row for each of `LABELS`: the most specific output that covers it, or unknown."""
        names = [next(n for n in (*list_ancestry(label), UNKNOWN) if n in self.outputs) for label in LABELS]
        return np.eye(len(self.outputs))[[self.outputs.index(name) for name in names]]


def normalize_labels(labels: Mapping[str, str], *, replaces_classes: bool) -> dict[str, str]:
    """Spell the shipped names as the network does, and refuse other labels that differ only in case."""
    shipped = {UNKNOWN} if replaces_classes else SHIPPED_NAMES
    labels = {id: name.casefold() if name.casefold() in shipped else name for id, name in labels.items()}
    spellings: dict[str, str] = {}
    for name in labels.values():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"the labels {other!r} and {name!r} differ only in case; use one")
    return labels


def _format_counts(counts: Mapping[str, int], names: Collection[str]) -> str:
    return ", ".join(f"{name!r} has {counts[name]:,}" for name in sorted(names))


def build_label_scheme(labels: Sequence[str], *, replaces_classes: bool, fold_count: int) -> LabelScheme:
    """Return the scheme for stars with ``labels``, or raise `InputError` if a class has too few stars."""
    counts = Counter(labels)
    names = tuple(sorted(counts))
    if not replaces_classes:
        new_names = [name for name in names if name not in SHIPPED_NAMES]
        if rare := [name for name in new_names if counts[name] < MIN_NEW_CLASS_SIZE]:
            raise InputError(
                f"a new class needs at least {MIN_NEW_CLASS_SIZE} measurable stars, but "
                f"{_format_counts(counts, rare)}; label more stars, or use one of the shipped names: "
                f"{', '.join(sorted(SHIPPED_NAMES))}"
            )
        return LabelScheme(names, (*LABELS, *new_names), replaces_classes)
    if len(names) < 2 or any(counts[name] < fold_count for name in names if name != UNKNOWN):
        raise InputError(
            f"--replace-classes needs two classes or more, each with at least folds={fold_count} measurable "
            f"stars, but {_format_counts(counts, names)}"
        )
    outputs = [name for name in names if name != UNKNOWN and counts.keys().isdisjoint(FAMILIES.get(name, ()))]
    return LabelScheme(names, (*outputs, UNKNOWN), replaces_classes)
