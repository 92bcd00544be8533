"""Shared colours, labels and figure creation."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Floats = NDArray[np.float64]

# The palette of Okabe and Ito, which is distinguishable with the common colour vision deficiencies.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#888888"
COLORS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, BLACK)
MARKERS = "os^Dv"


class CurveLike(Protocol):
    """The attributes of `LightCurve` that plots read. This package cannot import that class."""

    @property
    def id(self) -> str: ...
    @property
    def time(self) -> Any: ...
    @property
    def value(self) -> Any: ...
    @property
    def error(self) -> Any: ...
    @property
    def band(self) -> Any: ...
    @property
    def segment(self) -> Any: ...
    @property
    def band_names(self) -> tuple[str, ...]: ...
    @property
    def kind(self) -> str: ...
    @property
    def unit(self) -> str | None: ...


def escape_text(text: str) -> str:
    """Escape dollar signs, which Matplotlib would parse as mathtext delimiters."""
    return text.replace("$", r"\$")


def format_brightness_label(curve: CurveLike) -> str:
    band = curve.band_names[0] if len(curve.band_names) == 1 else ""
    band = "" if band == "unknown" or len(band) > 8 else band
    unit = curve.unit or ("mag" if curve.kind == "mag" else "input units")
    name = "magnitude" if curve.kind == "mag" else "flux"
    return escape_text(f"{band} {name} ({unit})" if band else f"{name.capitalize()} ({unit})")


def create_figure(width: float, height: float) -> Figure:
    """Create a pyplot figure, so that notebooks and ``plt.show()`` display it. Sizes are in inches."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def set_x_scale(ax: Any, scale: str) -> None:
    """Set the scale. A logarithmic axis under two decades wide gets plain labels, which do not overlap."""
    ax.set_xscale(scale)
    low, high = ax.get_xlim()
    if scale == "log" and high < 100 * low:
        from matplotlib import ticker

        steps = (1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 4, 5, 6, 7, 8)
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
