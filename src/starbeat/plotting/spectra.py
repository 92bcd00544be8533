"""Figures of power spectra, structure functions, amplitude spectra, timings and lags."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from starbeat.plotting.figures import create_layout
from starbeat.plotting.style import BLUE, COLORS, GREY, VERMILION, Floats, escape_text

Coordinates = tuple[Floats, Floats]


def plot_model_spectra(
    panels: Mapping[tuple[str, str], tuple[Coordinates, Floats, Floats, Floats]], title: str
) -> Any:
    """Plot a model over the data in two panels.

    ``panels`` maps (x label, y label) to the data, the model's x, its rows (low, best, high), and the model
    including measurement noise.
    """
    axes = create_layout(["ab"], title)
    for ax, (labels, (data, x, (low, best, high), noisy)) in zip(axes, panels.items(), strict=True):
        ax.loglog(*data, "o", color=GREY, markersize=4, label="Data")
        ax.plot(x, best, color=VERMILION, label="Model, with its 68% band")
        ax.fill_between(x, low, high, color=VERMILION, alpha=0.25, linewidth=0)
        ax.plot(x, noisy, "--", color=BLUE, label="Model and errors")
        ax.set(
            xlabel=labels[0],
            ylabel=escape_text(labels[1]),
            ylim=(data[1].min() / 30, max(data[1].max(), best.max()) * 3),
        )
    axes[0].legend(frameon=False, fontsize="small")
    return axes


def plot_amplitude_spectra(
    frequency: Floats, before: Floats, after: Floats, modes: Coordinates, unit: str, title: str
) -> Any:
    axes = create_layout(["a", "b"], title)
    stride = max(len(frequency) // 5000, 1)
    for ax, amplitude, name in zip(
        axes, (before, after), ("Before", "After the modes are taken out"), strict=True
    ):
        envelope = np.maximum.reduceat(amplitude, np.arange(0, len(amplitude), stride))
        ax.plot(frequency[::stride], envelope, color=BLUE, linewidth=0.6)
        ax.set(xlabel="Frequency (1/d)", ylabel=escape_text(f"Amplitude ({unit})"), ylim=(0, None))
        ax.set_title(name, loc="left", fontsize=9)
    axes[0].plot(*modes, "v", color=VERMILION, markersize=4, clip_on=False)
    return axes


def plot_timing_residuals(time: Floats, value: Floats, error: Floats, curve: Coordinates, title: str) -> Any:
    ax = create_layout(["a"], title)[0]
    ax.errorbar(time, value, error, fmt="o", color=BLUE, markersize=3, linewidth=0.7, label="Timings")
    ax.plot(*curve, color=VERMILION, label="Quadratic ephemeris")
    ax.set(xlabel="Time (d)", ylabel="Observed minus calculated (d)")
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_lag_likelihoods(scans: Mapping[str, Coordinates], reference: str, title: str) -> Any:
    ax = create_layout(["a"], title)[0]
    for index, (band, (lag, lnl)) in enumerate(scans.items()):
        ax.plot(lag, lnl - lnl.max(), color=COLORS[index % len(COLORS)], linewidth=1, label=escape_text(band))
    ax.set(xlabel=escape_text(f"Days behind {reference}"), ylabel="ln L, from its highest", ylim=(-25, 1))
    ax.legend(frameon=False, fontsize="small")
    return ax
