"""Figures of a whole catalogue. To add one, write a ``draw_`` function and list it in `CATALOG_FIGURES`."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.plotting import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Columns = Mapping[str, NDArray[Any]]

CLASS_COLUMN = "class"
_MAX_VECTOR_POINTS = 5000
_MAP_RADIUS = 25
_BACKGROUND_CLASSES = ("constant", "unknown", "unclassified", "other")
_CEPHEID_TYPES = {"classical": "cepheid_f", "type2": "type2_cepheid"}
_CLASS_ORDER = (
    *("rrab", "eclipsing", "cepheid_f", "rrc", "delta_scuti", "mira", "quasar"),
    *("rrd", "rotating", "cepheid_overtone", "type2_cepheid", "gamma_dor", "srv", "cataclysmic"),
    *("anomalous_cepheid", "solar_like", "cepheid_multimode", "supernova", "microlensing", "osarg"),
)


class CatalogFigure(NamedTuple):
    """``draw`` gets the catalogue's ``columns`` and ``class`` as arrays, with NaN or None for nulls."""

    title: str
    columns: tuple[str, ...]
    draw: Callable[[Axes, Columns], None]


def _get_class_style(name: str, classes: Columns) -> dict[str, Any]:
    """A shipped class has the same colour and marker in every figure."""
    if name in _BACKGROUND_CLASSES:
        return {"color": "0.7", "marker": "o" if name == "constant" else "X", "zorder": 1}
    names = [*_CLASS_ORDER, *sorted(set(classes[CLASS_COLUMN].tolist()).difference(_CLASS_ORDER))]
    marker_index, color_index = divmod(names.index(_CEPHEID_TYPES.get(name, name)), len(style.COLORS))
    return {"color": style.COLORS[color_index], "marker": style.MARKERS[marker_index % 5], "zorder": 2}


def draw_by_class(
    ax: Axes, columns: Columns, x: NDArray[Any], y: NDArray[Any], is_limit: NDArray[Any] | None = None
) -> None:
    """Draw the rows whose ``x`` and ``y`` are finite, with open markers where ``is_limit``, and a legend."""
    is_shown = np.isfinite(x) & np.isfinite(y)
    is_limit = np.zeros(len(x), bool) if is_limit is None else is_limit
    counts = Counter(columns[CLASS_COLUMN][is_shown].tolist())
    size = float(np.clip(9 - 1.7 * np.log10(counts.total() + 1), 1.5, 5))
    for name, _ in counts.most_common():
        options: dict[str, Any] = _get_class_style(name, columns) | {"linestyle": "", "markersize": size}
        options["rasterized"] = counts.total() > _MAX_VECTOR_POINTS
        is_member = is_shown & (columns[CLASS_COLUMN] == name)
        measured, limited = is_member & ~is_limit, is_member & is_limit
        ax.plot(x[measured], y[measured], markeredgewidth=0, label=style.escape_text(name), **options)
        ax.plot(x[limited], y[limited], markerfacecolor="none", markeredgewidth=0.6, **options)
    if counts:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, markerscale=5 / size)
    else:
        ax.text(0.5, 0.5, "No object has these values", transform=ax.transAxes, ha="center")


def _mask_values(values: NDArray[Any], is_used: NDArray[Any] | bool = True) -> NDArray[Any]:
    """Return ``values`` with NaN where they are unused, or invalid on a logarithmic axis."""
    return np.where(is_used & (values > 0), values, np.nan)


def _select_main_unit(columns: Columns, is_used: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    """Return the commonest unit among the used rows, and those that have it. An axis has one unit."""
    unit = Counter(columns["unit"][is_used].tolist()).most_common(1)[0][0] if is_used.any() else "mag"
    return style.escape_text(str(unit)), is_used & (columns["unit"] == unit)


def draw_period_coherence(ax: Axes, columns: Columns) -> None:
    period, tau = _mask_values(columns["coherence_period"]), _mask_values(columns["coherence_tau"])
    ax.set(xscale="log", yscale="log", xlabel="Period $P$ (d)")
    ax.set_ylabel(r"Coherence time $\tau$ (d); open markers are lower limits")
    draw_by_class(ax, columns, period, tau, columns["coherence_is_limit"].astype(bool))
    period_range, (lowest, highest) = np.array(ax.get_xlim()), ax.get_ylim()
    for ratio in (1, 1000):
        ax.plot(
            period_range, ratio * period_range, ":", color="0.4", linewidth=0.8, scalex=False, scaley=False
        )
        label_period = max(period_range[0], lowest / ratio)
        if label_period < period_range[1] / 2 and ratio * label_period < highest / 2:
            ax.text(
                label_period * 1.3,
                ratio * label_period * 1.1,
                rf"$\tau/P$ = {ratio}",
                fontsize=8,
                color="0.3",
            )


def draw_period_amplitude(ax: Axes, columns: Columns) -> None:
    unit, is_used = _select_main_unit(columns, columns["period_significant"].astype(bool))
    ax.set(xscale="log", yscale="log", xlabel="Significant period (d)")
    ax.set_ylabel(f"Peak-to-peak amplitude ({unit})")
    draw_by_class(ax, columns, _mask_values(columns["period"], is_used), _mask_values(columns["amplitude"]))


def draw_quasar_plane(ax: Axes, columns: Columns) -> None:
    unit, is_used = _select_main_unit(columns, np.isfinite(columns["quasar_tau"]))
    ax.set(xscale="log", yscale="log", xlabel=rf"$\hat\sigma$ ({unit} yr$^{{-1/2}}$)")
    ax.set_ylabel(r"Damping time $\tau$ (d); open markers have no upper limit")
    sigma_hat, tau = _mask_values(columns["quasar_sigma_hat"], is_used), _mask_values(columns["quasar_tau"])
    draw_by_class(ax, columns, sigma_hat, tau, np.isnan(columns["quasar_tau_high"]))


def draw_cepheid_map(ax: Axes, columns: Columns) -> None:
    ax.set(xlabel="$y$ (kpc), in the direction of rotation", ylabel="$x$ (kpc)")
    ax.set_aspect("equal", adjustable="datalim")
    ax.invert_xaxis()
    is_near = np.hypot(columns["x"], columns["y"]) < _MAP_RADIUS
    draw_by_class(ax, columns, np.where(is_near, columns["y"], np.nan), columns["x"])
    if far_count := np.count_nonzero(np.isfinite(columns["x"]) & ~is_near):
        ax.text(
            0.02,
            0.02,
            f"{far_count:,} beyond {_MAP_RADIUS} kpc not shown",
            transform=ax.transAxes,
            fontsize=8,
        )
    angle = np.linspace(0, 2 * np.pi, 200)
    for radius in (5, 10, 15):
        ax.plot(radius * np.cos(angle), radius * np.sin(angle), ":", color="0.6", linewidth=0.8, zorder=0)
    for name, x, marker in (("Sun", -8.1, "*"), ("Centre", 0, "+")):
        ax.plot(0, x, marker, color="black", zorder=3)
        ax.annotate(name, (0, x), (14, -3), textcoords="offset points", fontsize=8)


def draw_cepheid_sky(ax: Axes, columns: Columns) -> None:
    ax.set(xlabel="Galactic longitude (deg)", ylabel="Galactic latitude (deg)")
    ax.invert_xaxis()
    longitude = np.where(columns[CLASS_COLUMN] == "other", np.nan, (columns["l"] + 180) % 360 - 180)
    draw_by_class(ax, columns, longitude, columns["b"])


def draw_cepheid_delta(ax: Axes, columns: Columns) -> None:
    """Figure 4 of Dékány et al. (2019). The shaded corner selects classical Cepheids behind the bulge."""
    ax.set(xscale="log", xlabel="Distance as a type II Cepheid (kpc)")
    ax.set_ylabel(r"$\delta$: extinction minus the map's, in standard errors")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("{x:g}")
    draw_by_class(ax, columns, columns["distance_type2"], columns["delta"])
    (left, _), (_, top) = ax.get_xlim(), ax.get_ylim()
    ax.set_autoscale_on(False)
    ax.fill_between([min(left, 7.5), 7.5], 3, max(top, 3), color="0.93", zorder=0)
    ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)


def draw_cepheid_periods(ax: Axes, columns: Columns) -> None:
    ax.set(xscale="log", xlabel="Period (d)", ylabel="Cepheids")
    periods = {name: columns["period"][columns[CLASS_COLUMN] == name] for name in _CEPHEID_TYPES}
    limits = np.concatenate([[3.8, 40], *periods.values()])
    edges = np.geomspace(np.nanmin(limits), np.nanmax(limits), 21)
    for name, values in periods.items():
        color = _get_class_style(name, columns)["color"]
        ax.stairs(np.histogram(values, edges)[0], edges, color=color, linewidth=1.5, label=name)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("{x:g}")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)


CATALOG_FIGURES = {
    "period-amplitude": CatalogFigure(
        "Period and amplitude", ("period", "amplitude", "period_significant", "unit"), draw_period_amplitude
    ),
    "period-coherence": CatalogFigure(
        "Period and coherence time",
        ("coherence_period", "coherence_tau", "coherence_is_limit"),
        draw_period_coherence,
    ),
    "quasar-plane": CatalogFigure(
        "Damped random walk", ("quasar_tau", "quasar_tau_high", "quasar_sigma_hat", "unit"), draw_quasar_plane
    ),
    "cepheid-periods": CatalogFigure("Periods of the Cepheids", ("period", "p_type2"), draw_cepheid_periods),
    "cepheid-sky": CatalogFigure("The Cepheids on the sky", ("l", "b", "p_type2"), draw_cepheid_sky),
    "cepheid-map": CatalogFigure("The Galaxy from the north", ("x", "y", "p_type2"), draw_cepheid_map),
    "cepheid-delta": CatalogFigure(
        "Extinction and distance", ("distance_type2", "delta"), draw_cepheid_delta
    ),
}
