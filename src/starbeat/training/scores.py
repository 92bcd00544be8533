"""The confusion matrix, and the metrics of Dékány et al. (2019) for each class against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

METRICS = ("precision", "recall", "false_alarm_rate", "f1")


def _divide_counts(numerator: NDArray[Any], denominator: NDArray[Any]) -> NDArray[np.float64]:
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """``confusion[true, predicted]`` counts objects. Metrics have an entry a class, NaN where undefined."""

    classes: tuple[str, ...]
    confusion: NDArray[Any]

    @property
    def support(self) -> NDArray[Any]:
        return self.confusion.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(_divide_counts(self.confusion.trace(), self.confusion.sum()))

    @property
    def precision(self) -> NDArray[np.float64]:
        return _divide_counts(self.confusion.diagonal(), self.confusion.sum(axis=0))

    @property
    def recall(self) -> NDArray[np.float64]:
        return _divide_counts(self.confusion.diagonal(), self.support)

    @property
    def false_alarm_rate(self) -> NDArray[np.float64]:
        """The share of all other objects that are given this class."""
        false_positives = self.confusion.sum(axis=0) - self.confusion.diagonal()
        return _divide_counts(false_positives, self.confusion.sum() - self.support)

    @property
    def f1(self) -> NDArray[np.float64]:
        return _divide_counts(2 * self.confusion.diagonal(), self.support + self.confusion.sum(axis=0))

    def macro_f1(self, min_support: int = 1) -> float:
        """Return the mean F1 of the classes with at least ``min_support`` true members."""
        return float(self.f1[self.support >= max(min_support, 1)].mean())

    def as_json(self) -> dict[str, Any]:
        metrics = {name: [None if np.isnan(x) else float(x) for x in getattr(self, name)] for name in METRICS}
        counts = {"classes": list(self.classes), "confusion": self.confusion.tolist()}
        return counts | {"accuracy": self.accuracy} | metrics

    def __repr__(self) -> str:
        rows = [["true \\ predicted", *self.classes, "precision", "recall", "false alarms", "F1"]]
        metrics = np.transpose([getattr(self, name) for name in METRICS])
        for name, counts, values in zip(self.classes, self.confusion, metrics, strict=True):
            rows.append([name, *(f"{count:,.0f}" for count in counts), *(f"{x:.3f}" for x in values)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
            for row in rows
        ]
        return "\n".join([*lines, f"accuracy {self.accuracy:.3f}"])


def compute_scores(truth: ArrayLike, predicted: ArrayLike, classes: Sequence[str]) -> Scores:
    """Compare classes, given by name or as indices into ``classes``.

    A name outside ``classes``, such as ``unknown``, becomes a further class, so it counts as wrong.
    """
    codes = {name: code for code, name in enumerate(classes)}

    def encode_classes(values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype.kind in "iu":
            return values.astype(np.int64)
        return np.array([codes.setdefault(name, len(codes)) for name in values.tolist()], np.int64)

    true_codes, predicted_codes = encode_classes(np.asarray(truth)), encode_classes(np.asarray(predicted))
    size = len(codes)
    return Scores(
        tuple(codes), np.bincount(true_codes * size + predicted_codes, minlength=size**2).reshape(size, size)
    )
