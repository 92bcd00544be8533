"""The selection function: completeness against three quantities, and the confusion matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from starbeat.plotting import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type Rows = Sequence[Mapping[str, Any]]

_AXES = {
    "mean_mag": ("Host magnitude (mag)", "linear"),
    "injected_period": ("Injected period (d)", "log"),
    "injected_amplitude": ("Injected amplitude (mag)", "log"),
}
_MAX_CONFUSION_COLUMNS = 12


def _draw_completeness(ax: Axes, rows: Rows, class_names: Sequence[str], scale: str) -> None:
    for index, class_name in enumerate(class_names):
        names = ("low", "high", "completeness", "completeness_low", "completeness_high")
        bins = [[row[name] for name in names] for row in rows if row["injected_class"] == class_name]
        low, high, value, value_low, value_high = np.reshape(bins, (-1, len(names))).T
        center = np.sqrt(low * high) if scale == "log" else (low + high) / 2
        ax.errorbar(
            center, value, np.abs([value - value_low, value_high - value]), [center - low, high - center],
            fmt=style.MARKERS[index % len(style.MARKERS)], color=style.COLORS[index % len(style.COLORS)],
            markersize=4, linewidth=0.9, label=class_name,
        )  # fmt: skip
    if rows:
        style.set_x_scale(ax, scale)
    else:
        ax.text(0.5, 0.5, "The injections have no such value", transform=ax.transAxes, ha="center")
        ax.set_xticks([])


def _draw_confusion(ax: Axes, rows: Rows, class_names: Sequence[str]) -> None:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row["class"]] += row["fraction"]
    outputs = [name for name, _ in totals.most_common()]
    if len(outputs) > _MAX_CONFUSION_COLUMNS:
        outputs[_MAX_CONFUSION_COLUMNS - 1 :] = ["(others)"]
    matrix = np.zeros((len(class_names), len(outputs)))
    for row in rows:
        column = outputs.index(row["class"]) if row["class"] in outputs else -1
        matrix[class_names.index(row["injected_class"]), column] += 100 * row["fraction"]
    ax.imshow(matrix, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (y, x), percent in np.ndenumerate(matrix):
        if percent:
            text = "<1" if percent < 0.5 else f"{percent:.0f}"
            ax.text(x, y, text, ha="center", va="center", fontsize=8, color="w" if percent > 55 else "k")
    ax.set_xticks(range(len(outputs)), map(style.escape_text, outputs), rotation=40, ha="right", fontsize=8)
    ax.set_yticks(range(len(class_names)), class_names, fontsize=8)
    ax.set(xlabel="Assigned class (% of injections)", ylabel="Injected class")


def draw_selection_function(completeness: Rows, confusion: Rows) -> Figure:
    """Draw the rows of the two tables on a figure that pyplot does not manage, so it needs no display."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7.5), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    class_names = list(dict.fromkeys(row["injected_class"] for row in completeness))
    for ax, (quantity, (label, scale)) in zip(axes, _AXES.items(), strict=False):
        _draw_completeness(
            ax, [row for row in completeness if row["quantity"] == quantity], class_names, scale
        )
        ax.set(xlabel=label, ylabel="Completeness", ylim=(-0.03, 1.03))
    figure.legend(*axes[2].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    _draw_confusion(axes[3], [row for row in confusion if row["quantity"] == "all"], class_names)
    return figure
