"""The result of training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from starbeat.learning.weights import Model
from starbeat.training.scores import Scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Report = Callable[[str], object]
"""Receives each line of progress."""
_LISTED_CLASS_COUNT = 4


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """A model fitted to every star.

    Attributes
    ----------
    scores
        On the stars' own curves, each by a model that was not trained on it.
    learning_curves
        For each fold: loss and accuracy by epoch.
    mismatch
        The data-mismatch test, if there was one. It prints its scores and has a ``plot``.
    taken
        For each new class, the share of other stars that it would take: ``all``, and by their shipped class.
    """

    model: Model
    scores: Scores
    learning_curves: Sequence[Mapping[str, Sequence[float]]]
    mismatch: Any = None
    taken: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def plot(self) -> Figure:
        """Draw the learning curves and the confusion matrix."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(13, 4.2), layout="constrained")
        *panels, matrix = figure.subplots(1, 3)
        for axes, name in zip(panels, ("loss", "accuracy"), strict=True):
            for key, label, color in ((name, "training", "C0"), (f"validation_{name}", "held out", "C1")):
                for number, values in enumerate(curve[key] for curve in self.learning_curves if key in curve):
                    axes.plot(
                        range(1, len(values) + 1), values, color, alpha=0.6, label=None if number else label
                    )
            axes.set(xlabel="Epoch", ylabel=name.capitalize())
        panels[0].legend()
        confusion, names = self.scores.confusion, self.scores.classes
        shares = confusion / self.scores.support.clip(1)[:, None]
        matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(confusion):
            color = "white" if shares[row, column] > 0.6 else "black"
            matrix.text(
                column,
                row,
                f"{count:.0f}",
                ha="center",
                va="center",
                color=color,
                size=min(10, 90 / len(names)),
            )
        matrix.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
        matrix.set_yticks(range(len(names)), names, parse_math=False)
        matrix.set(xlabel="Predicted", ylabel="True")
        return figure

    def __repr__(self) -> str:
        lines = [repr(self.model), "Cross-validation by star:", repr(self.scores)]
        for name, shares in self.taken.items():
            by_class = [f"{share:.1%} of {other}" for other, share in shares.items() if other != "all"]
            listing = ", ".join(by_class[:_LISTED_CLASS_COUNT])
            lines.append(f"{name} would take {shares['all']:.1%} of the shipped classes' stars: {listing}.")
        if self.mismatch is not None:
            lines += ["In the noise of the non-variable stars:", repr(self.mismatch)]
        return "\n".join(lines)
