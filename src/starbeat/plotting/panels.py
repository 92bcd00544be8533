"""Single panels. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from starbeat.plotting import style
from starbeat.plotting.style import CurveLike, Floats, escape_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ShapeFunction = Callable[[Floats, str], Floats]
"""Maps times and a band name to a periodic model's values."""

_MAX_ERROR_BARS = 3000
_MAX_FREQUENCIES = 20_000
_ALIAS_LINESTYLES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))


def _get_axes(ax: Axes | None) -> Axes:
    return ax or style.create_figure(8, 3.6).add_subplot()


def _draw_points(
    ax: Axes, curve: CurveLike, x: Floats, value: Floats, repeat: Sequence[float] = (0,)
) -> None:
    is_crowded = len(x) > _MAX_ERROR_BARS
    for code, name in enumerate(curve.band_names):
        is_in_band = curve.band == code
        error = np.tile(curve.error[is_in_band], len(repeat))
        color = style.COLORS[code % len(style.COLORS)]
        ax.errorbar(
            np.concatenate([x[is_in_band] + shift for shift in repeat]),
            np.tile(value[is_in_band], len(repeat)),
            None if is_crowded or not error.any() else error,
            fmt=style.MARKERS[code % len(style.MARKERS)],
            color=color,
            ecolor=(color, 0.3),
            markersize=1 if is_crowded else 2.5,
            markeredgewidth=0,
            elinewidth=0.6,
            label=escape_text(name) if len(curve.band_names) > 1 else None,
            rasterized=is_crowded,
        )
    ax.set_ylabel(style.format_brightness_label(curve))
    ax.yaxis.set_inverted(curve.kind == "mag")


def add_legend(ax: Axes) -> None:
    """Add a legend above the axes, where it covers no data."""
    if count := len(ax.get_legend_handles_labels()[1]):
        options: dict[str, Any] = {"frameon": False, "borderaxespad": 0, "columnspacing": 1, "markerscale": 2}
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=min(count, 7), fontsize=8, **options)


def draw_curve(curve: CurveLike, *, value: Floats | None = None, ax: Axes | None = None) -> Axes:
    """Draw brightness against time, with a colour and a marker per band. A magnitude axis is inverted."""
    ax = _get_axes(ax)
    _draw_points(ax, curve, curve.time, curve.value if value is None else value)
    ax.set_xlabel("Time (d)")
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.locator_params(axis="x", nbins=6)
    add_legend(ax)
    return ax


def draw_model(
    time: Floats, mean: Floats, std: Floats, *, trend: Floats | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a model's ``mean`` with a band of one ``std``, and optionally its ``trend``."""
    ax = _get_axes(ax)
    ax.plot(time, mean, color=style.VERMILION, linewidth=0.9, label="model", zorder=3)
    ax.fill_between(
        time, mean - std, mean + std, color=style.VERMILION, alpha=0.22, linewidth=0, label=r"$\pm 1\sigma$"
    )
    if trend is not None:
        ax.plot(time, trend, "--", color=style.BLACK, linewidth=0.8, label="trend")
    add_legend(ax)
    return ax


def draw_fold(
    curve: CurveLike,
    period: float,
    *,
    multiple: int = 1,
    epoch: float = 0.0,
    value: Floats | None = None,
    shape: ShapeFunction | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ``curve`` folded at ``multiple`` times ``period`` days, with phase zero at ``epoch``.

    ``value`` replaces ``curve.value``, for example with detrended values.
    """
    ax, fold_period = _get_axes(ax), multiple * period
    phase = (curve.time - epoch) / fold_period % 1
    _draw_points(ax, curve, phase, curve.value if value is None else value, repeat=(-1, 0, 1))
    if shape is not None:
        grid = np.linspace(-0.25, 1.25, 600)
        for name in curve.band_names:
            ax.plot(grid, shape(epoch + grid * fold_period, name), color=style.BLACK, linewidth=0.9, zorder=3)
    ax.set_xlim(-0.25, 1.25)
    ax.set_xlabel(f"Phase at {multiple if multiple > 1 else ''}P = {fold_period:.7g} d")
    return ax


def _select_envelope(frequency: Floats, power: Floats) -> tuple[Floats, Floats]:
    """Return the maximum in each of ``_MAX_FREQUENCIES`` bins of log frequency."""
    if len(frequency) <= _MAX_FREQUENCIES:
        return frequency, power
    edges = np.geomspace(frequency[0], frequency[-1], _MAX_FREQUENCIES, endpoint=False)
    starts = np.unique(frequency.searchsorted(edges))
    highest = np.repeat(np.maximum.reduceat(power, starts), np.diff(starts, append=len(power)))
    return frequency[power == highest], power[power == highest]


def draw_periodogram(
    frequency: Floats,
    power: Floats,
    *,
    period: float | None = None,
    aliases: Mapping[str, Sequence[float]] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ``power`` against period, mark ``period``, and draw the periods in ``aliases`` by name."""
    ax, order = _get_axes(ax), np.argsort(frequency)
    frequency, power = _select_envelope(frequency[order], power[order])
    ax.plot(1 / frequency, power, color=style.BLUE, linewidth=0.6)
    ax.set(xscale="log", xlabel="Period (d)", ylabel="Power (share of variance)")
    if not np.isfinite(power).any():
        return ax
    top = 1.15 * np.nanmax(power) or 1.0
    ax.set_ylim(0, top)
    if period is not None:
        ax.plot(period, 0.95 * top, "v", color=style.VERMILION, markersize=5, label=f"{period:.7g} d")
    for linestyle, (name, periods) in zip(_ALIAS_LINESTYLES, (aliases or {}).items(), strict=False):
        if visible_aliases := [alias for alias in periods if frequency[0] <= 1 / alias <= frequency[-1]]:
            options: dict[str, Any] = {"colors": style.GREY, "linestyles": linestyle, "linewidth": 0.8}
            ax.vlines(visible_aliases, 0, top, label=f"{name} aliases", zorder=1, **options)
    add_legend(ax)
    return ax
