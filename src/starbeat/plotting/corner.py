"""A corner plot of posterior samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from starbeat.plotting import style
from starbeat.plotting.style import Floats

_ONE_SIGMA_PERCENTILES = (15.8655, 50, 84.1345)


def _transform_for_axis(name: str, values: Floats, unit: str) -> tuple[Floats, str]:
    """Return (values, label): logarithms for a wide range, offsets from the median for a narrow one."""
    median, value_range, suffix = np.median(values), np.ptp(values), f" ({unit})" if unit else ""
    if values.max() > 20 * values.min() > 0:
        return np.log10(values), f"log10 {name}{suffix}"
    if 0 < value_range < 0.01 * median:
        exponent = int(np.floor(np.log10(value_range))) - 1
        origin = f"{median:.{max(-exponent, 0)}f}"
        return (values - float(origin)) / 10.0**exponent, f"{name} - {origin}\n(1e{exponent} {unit})"
    return values, f"{name}{suffix}"


def plot_corner(
    samples: Mapping[str, Floats],
    *,
    units: Mapping[str, str] | None = None,
    notes: Mapping[str, str] | None = None,
    title: str = "",
) -> Any:
    """Plot each parameter's histogram, with its median and central 68%, and each pair's samples.

    ``notes`` are the histograms' titles. Returns a square array of axes with the upper triangle hidden.
    """
    parameter_count = len(samples)
    figure = style.create_figure(1.5 + 2.1 * parameter_count, 1.2 + 2 * parameter_count)
    figure.suptitle(style.escape_text(title), fontsize=10, wrap=True)
    axes = figure.subplots(parameter_count, parameter_count, sharex="col", squeeze=False)
    columns = [
        _transform_for_axis(name, values, (units or {}).get(name, "")) for name, values in samples.items()
    ]
    for row, (name, (y, label)) in enumerate(zip(samples, columns, strict=True)):
        diagonal = axes[row, row]
        diagonal.hist(y, bins=35, color=style.BLUE, histtype="stepfilled", alpha=0.6)
        for value, linestyle in zip(np.percentile(y, _ONE_SIGMA_PERCENTILES), ":-:", strict=True):
            diagonal.axvline(value, color=style.BLACK, linestyle=linestyle, linewidth=0.8)
        diagonal.set_yticks([])
        diagonal.locator_params(axis="x", nbins=4)
        diagonal.set_title(style.escape_text((notes or {}).get(name, "")), fontsize=8)
        axes[-1, row].set_xlabel(style.escape_text(label))
        for column in range(row):
            pair_axes = axes[row, column]
            pair_axes.plot(columns[column][0], y, ".", color=style.BLUE, markersize=2.5, alpha=0.3, mew=0)
            pair_axes.tick_params(labelleft=column == 0)
            axes[column, row].set_visible(False)
        axes[row, 0].set_ylabel(style.escape_text(label) if row else "Density")
    return axes
