"""Multi-panel figures of one object. If ``ax`` is given, a function draws only its main panel on it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from starbeat.plotting import panels
from starbeat.plotting.style import CurveLike, Floats, create_figure, escape_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CYCLES = 120
"""With more cycles than this across a panel, the model line would fill the panel."""
_CLOSE_UP_CYCLES = 16


class PredictionLike(Protocol):
    @property
    def mean(self) -> Floats: ...
    @property
    def std(self) -> Floats: ...
    @property
    def trend(self) -> Floats: ...


def format_title(curve: CurveLike, text: str) -> str:
    return escape_text(": ".join(filter(None, (curve.id, text))))


def create_layout(rows: list[str], title: str) -> Any:
    """Create a figure from a mosaic such as ``["aa", "bc"]``, and return its axes in alphabetical order."""
    figure = create_figure(9, 0.9 + 2.5 * len(rows))
    figure.suptitle(title, fontsize=10, wrap=True)
    axes = figure.subplot_mosaic("\n".join(rows) + "\n" if len(rows) > 1 else rows[0])
    return np.array([axes[name] for name in sorted(axes)], dtype=object)


def _find_best_covered_window(time: Floats, duration: float) -> tuple[float, float]:
    """Return the best-covered window of ``duration`` days. Points within 0.5% of it count once."""
    time = time[np.diff(time // (duration / 200), prepend=-np.inf) > 0]
    end_indices = time.searchsorted(time + 0.9 * duration, side="right")
    first = int((end_indices - np.arange(len(time))).argmax())
    center = (time[first] + time[end_indices[first] - 1]) / 2
    return center - duration / 2, center + duration / 2


def _subtract_trend(trend: Floats, values: Floats, level: float) -> Floats:
    return values - trend + level


def _draw_model(
    curve: CurveLike,
    predict: Callable[[Floats], PredictionLike],
    trend: Floats,
    window: tuple[float, float] | None,
    ax: Axes,
) -> None:
    start, end = window or curve.time[[0, -1]]
    times_in_window = curve.time[(curve.time >= start) & (curve.time <= end)]
    time = np.union1d(np.linspace(start, end, 3000), times_in_window[:: 1 + len(times_in_window) // 10_000])
    prediction, level = predict(time), float(np.median(trend))
    # Among segments that overlap in time, the model would jump from one zero point to another.
    if np.count_nonzero(np.diff(curve.segment)) > curve.segment.max():
        panels.draw_curve(curve, value=_subtract_trend(trend, curve.value, level), ax=ax)
        panels.draw_model(
            time, _subtract_trend(prediction.trend, prediction.mean, level), prediction.std, ax=ax
        )
        ax.set_xlabel("Time (d); the segments' offsets and trends are taken out")
    else:
        has_trend = np.ptp(prediction.trend) > 1e-9 * np.ptp(prediction.mean)
        panels.draw_curve(curve, ax=ax)
        panels.draw_model(
            time, prediction.mean, prediction.std, trend=prediction.trend if has_trend else None, ax=ax
        )
    if window:
        ax.set_xlim(window)
        ax.set_title("Close-up", loc="left", fontsize=9)


def plot_light_curve(
    curve: CurveLike, *, period: float | None = None, epoch: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot ``curve`` against time, or against phase if ``period`` is given."""
    ax = ax or create_layout(["a"], format_title(curve, ""))[0]
    return (
        panels.draw_curve(curve, ax=ax)
        if period is None
        else panels.draw_fold(curve, period, epoch=epoch or 0.0, ax=ax)
    )


def plot_fitted_model(
    curve: CurveLike,
    predict: Callable[[Floats], PredictionLike],
    *,
    trend: Floats,
    period: float = math.nan,
    title: str = "",
    ax: Axes | None = None,
) -> Any:
    """Plot ``curve`` with the model and its 1-sigma band; with ``period``, also folds minus ``trend``.

    If the span exceeds ``_MAX_CYCLES`` periods, the model is drawn in the best-covered window only.
    """
    is_dense = curve.time[-1] - curve.time[0] > _MAX_CYCLES * period
    window = _find_best_covered_window(curve.time, _CLOSE_UP_CYCLES * period) if is_dense else None
    if ax is not None or math.isnan(period):
        ax = ax or create_layout(["a"], format_title(curve, title))[0]
        _draw_model(curve, predict, trend, window, ax)
        return ax
    axes = create_layout(["dd", "aa", "bc"] if is_dense else ["aa", "bc"], format_title(curve, title))
    _draw_model(curve, predict, trend, window, axes[0])
    level = _subtract_trend(trend, curve.value, float(np.median(trend)))
    for multiple in (1, 2):
        panels.draw_fold(
            curve, period, multiple=multiple, epoch=curve.time[0], value=level, ax=axes[multiple]
        )
    if is_dense:
        panels.draw_curve(curve, ax=axes[3]).axvspan(*axes[0].get_xlim(), color="0.75", zorder=0)
    return axes


def plot_periodic_shape(
    curve: CurveLike,
    period: float,
    *,
    epoch: float,
    value: Floats,
    shape: panels.ShapeFunction,
    title: str = "",
    draw_periodogram: Callable[[Axes], object] | None = None,
    ax: Axes | None = None,
) -> Any:
    """Plot folds at P and 2P with ``shape``; with ``draw_periodogram``, also the curve and that panel."""
    rows = ["cc", "dd", "ab"] if draw_periodogram else ["ab"]
    axes = [ax] if ax else create_layout(rows, format_title(curve, title))
    for multiple, fold_axes in zip((1, 2), axes, strict=False):
        panels.draw_fold(
            curve, period, multiple=multiple, epoch=epoch, value=value, shape=shape, ax=fold_axes
        )
    if ax is None and draw_periodogram:
        panels.draw_curve(curve, ax=axes[2])
        draw_periodogram(axes[3])
    elif ax is None:
        panels.add_legend(axes[1])
    return ax or axes
