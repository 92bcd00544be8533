"""The charts that a catalogue's columns allow, counted over every row in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from starbeat.numerics.jit import Floats, Ints
from starbeat.readers.sky import to_galactic
from starbeat.report.limits import Rows, ValueKind, classify_values, get_plotted_values, list_required_columns
from starbeat.report.packing import pack_array
from starbeat.survey.selection import GROUPING_COLUMNS, assign_groups, get_float_column, iter_batches
from starbeat.survey.warning_filter import drop_period_warnings

DENSITY_CELLS = (96, 72)
_PREFERENCE_LIMITS, _PREFERENCE_BINS = (-12.0, 12.0), 240
_PERIOD_BINS = 40


@dataclass(frozen=True)
class Axis:
    column: str
    name: str
    is_log: bool = True
    is_reversed: bool = False

    def compute_positions(self, rows: Rows) -> Floats:
        """Return positions along the axis, with NaN for a row that has none."""
        values = (
            _compute_galactic(rows)[self.column]
            if self.column in ("l", "b")
            else get_plotted_values(rows, self.column)
        )
        with np.errstate(all="ignore"):
            values = np.log10(values) if self.is_log else values
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Plane:
    title: str
    description: str
    x: Axis
    y: Axis
    has_guides: bool = False
    """Whether to draw lines of constant tau / P."""


_PERIOD = Axis("period", "Period")
_QPO_PERIOD, _QPO_TAU, _QPO_SIGMA = (
    Axis("qpo_period", "QPO period"),
    Axis("qpo_tau", "QPO τ"),
    Axis("qpo_sigma", "QPO \u03c3"),
)
_PLANES = (
    Plane(
        "Period and amplitude",
        "Classes of variable star fall in their own regions.",
        _PERIOD,
        Axis("amplitude", "Amplitude"),
    ),
    Plane(
        "Significance against red noise",
        "The higher a point, the less a random walk can explain its period.",
        _PERIOD,
        Axis("p_value", "p-value", is_reversed=True),
    ),
    Plane(
        "Coherence",
        "How long each oscillation keeps its phase.",
        Axis("coherence_period", "Period"),
        Axis("coherence_tau", "Coherence time"),
        has_guides=True,
    ),
    Plane(
        "Quasar plane",
        "A damped random walk's timescale against its strength.",
        Axis("quasar_sigma_hat", "DRW \u03c3-hat"),
        Axis("quasar_tau", "DRW τ"),
    ),
    Plane(
        "Galactic map",
        "Where the objects are on the sky.",
        Axis("l", "Galactic longitude", is_log=False, is_reversed=True),
        Axis("b", "Galactic latitude", is_log=False),
    ),
    Plane(
        "Period and τ",
        "The quasi-periodic model's damping time and period.",
        _QPO_PERIOD,
        _QPO_TAU,
        has_guides=True,
    ),
    Plane("Period and \u03c3", "The quasi-periodic model's amplitude and period.", _QPO_PERIOD, _QPO_SIGMA),
    Plane("τ and \u03c3", "The quasi-periodic model's amplitude and damping time.", _QPO_TAU, _QPO_SIGMA),
)
_GALACTIC_PLANE = Plane(
    "The Galaxy from above",
    "The centre is at the origin, and the Sun is at negative x.",
    Axis("x", "Galactocentric x", is_log=False),
    Axis("y", "y", is_log=False),
)
_PREFERENCES = {
    "qpo_vs_drw": ("QPO", "DRW"),
    "qpo_vs_periodic": ("QPO", "periodic"),
    "coherence_vs_periodic": ("wandering phase", "periodic"),
}


def _compute_galactic(rows: Rows) -> dict[str, Floats]:
    """Return l, from -180 to 180 degrees, and b: the catalogue's where it has them."""
    computed = to_galactic(get_float_column(rows, "ra"), get_float_column(rows, "dec"))
    given = np.array([get_float_column(rows, "l"), get_float_column(rows, "b")])
    longitude, latitude = np.where(np.isnan(given).any(axis=0), computed, given)
    return {"l": (longitude + 180) % 360 - 180, "b": latitude}


def _compute_limits(values: Floats) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0.05 * (high - low) if high - low > 1e-6 else 0.5
    return low - margin, high + margin


def _find_bins(values: Floats, limits: tuple[float, float], bin_count: int) -> Ints:
    """Return each value's bin. Values beyond ``limits`` are counted at the edge."""
    return ((values - limits[0]) / (limits[1] - limits[0]) * bin_count).clip(0, bin_count - 1).astype(np.intp)


class _PlaneDensity:
    """The positions of the table's rows in a plane, and a two-dimensional histogram of all rows."""

    def __init__(self, plane: Plane, table_rows: pa.Table) -> None:
        self.plane, self.axes = plane, (plane.x, plane.y)
        self.positions = np.array([axis.compute_positions(table_rows) for axis in self.axes])
        self.positions[:, np.isnan(self.positions).any(axis=0)] = np.nan
        self.limits = [] if np.isnan(self.positions).all() else list(map(_compute_limits, self.positions))
        self.kinds = [classify_values(table_rows, axis.column) for axis in self.axes]
        self.counts = np.zeros(DENSITY_CELLS, np.int64)

    def add_rows(self, rows: pa.RecordBatch) -> None:
        """Count the rows whose two values are measurements."""
        positions = np.array([axis.compute_positions(rows) for axis in self.axes])
        kinds = np.array([classify_values(rows, axis.column) for axis in self.axes])
        is_measured = ((kinds == ValueKind.MEASURED) & ~np.isnan(positions)).all(axis=0)
        x, y = map(_find_bins, positions[:, is_measured], self.limits, DENSITY_CELLS, strict=True)
        np.add.at(self.counts, (x, y), 1)

    def pack(self, units: dict[str, str], with_density: bool) -> dict[str, Any]:
        axes = {
            key: _describe_axis(self.axes[index], self.limits[index], units)
            | {"positions": pack_array(self.positions[index], "f4")}
            | {"kinds": pack_array(self.kinds[index], "u1")}
            for index, key in enumerate("xy")
        }
        return axes | {
            "title": self.plane.title,
            "description": self.plane.description,
            "has_guides": self.plane.has_guides,
            "density": pack_array(self.counts, "u4") | {"cells": DENSITY_CELLS} if with_density else None,
        }


class _Histogram:
    """The positions of the table's rows on one axis, and each group's counts over all rows."""

    def __init__(
        self,
        compute_positions: Callable[[Rows], Floats],
        table_rows: pa.Table,
        limits: tuple[float, float],
        bin_count: int,
    ) -> None:
        self.compute_positions, self.limits, self.bin_count = compute_positions, limits, bin_count
        positions = compute_positions(table_rows)
        self.table_bins = np.where(
            np.isnan(positions), bin_count, _find_bins(np.nan_to_num(positions), limits, bin_count)
        )
        self.counts: dict[str, Ints] = defaultdict(lambda: np.zeros(bin_count, np.int64))

    def add_rows(self, rows: pa.RecordBatch, group: NDArray[np.str_]) -> None:
        positions = self.compute_positions(rows)
        has_value = ~np.isnan(positions)
        bins, group = _find_bins(positions[has_value], self.limits, self.bin_count), group[has_value]
        for name in np.unique(group).tolist():
            self.counts[name] += np.bincount(bins[group == name], minlength=self.bin_count)

    def pack(self) -> dict[str, Any]:
        """A row with no value has the bin ``bin_count``."""
        return {
            "limits": self.limits,
            "bin_count": self.bin_count,
            "bins": pack_array(self.table_bins, "u1"),
            "counts": [(name, counts.tolist()) for name, counts in self.counts.items()],
        }


def _describe_axis(axis: Axis, limits: tuple[float, float], units: dict[str, str]) -> dict[str, Any]:
    label = f"{axis.name} ({units[axis.column]})" if units.get(axis.column) else axis.name
    return {"label": label, "log": axis.is_log, "limits": limits[::-1] if axis.is_reversed else limits}


def _get_units(metadata: dict[str, Any]) -> dict[str, str]:
    """Return each column's unit. Fluxes of unknown or mixed units have none in the catalogue."""
    defaults = {
        "qpo_sigma": "input units",
        "amplitude": "input units",
        "quasar_sigma_hat": "input units / √yr",
    }
    units = {name: unit.replace("yr(1/2)", "√yr") for name, unit in metadata["units"].items()}
    return defaults | units | {"l": "deg", "b": "deg"}


def _compute_significant_periods(rows: Rows) -> Floats:
    """Return log periods, with NaN where the period search or the test of periodicity found none."""
    is_insignificant = (get_float_column(rows, "period_significant") == 0) | (
        get_float_column(rows, "q_value") > 0.05
    )
    return np.where(is_insignificant, np.nan, _PERIOD.compute_positions(rows))


def _count_warnings(list_counts: Counter[str]) -> Counter[str]:
    """Return the count of each warning, given that of each comma-separated list."""
    counts: Counter[str] = Counter()
    for names, count in list_counts.items():
        counts.update(dict.fromkeys(names.split(","), count))
    return counts


def compute_charts(catalog: Path, table_rows: pa.Table, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the counts of groups and warnings, and the charts' data. ``table_rows`` sets the axes."""
    candidates = (*_PLANES, _GALACTIC_PLANE) if metadata["command"] == "cepheids" else _PLANES
    planes = [density for plane in candidates if (density := _PlaneDensity(plane, table_rows)).limits]
    histograms = {
        column: _Histogram(
            partial(get_float_column, name=column), table_rows, _PREFERENCE_LIMITS, _PREFERENCE_BINS
        )
        for column in _PREFERENCES
    }
    if not np.isnan(periods := _PERIOD.compute_positions(table_rows)).all():
        limits = _compute_limits(periods)
        histograms["period"] = _Histogram(_compute_significant_periods, table_rows, limits, _PERIOD_BINS)
    group_sizes: Counter[str] = Counter()
    warning_lists: Counter[str] = Counter()
    columns = [name for plane in planes for axis in plane.axes for name in list_required_columns(axis.column)]
    for rows in iter_batches(catalog, (*GROUPING_COLUMNS, *histograms, *columns, "ra", "dec", "warnings")):
        if "warnings" in rows.schema.names:
            warning_lists.update(filter(None, drop_period_warnings(rows).to_pylist()))
        group = assign_groups(rows)
        group_sizes.update(group.tolist())
        for plane in planes:
            plane.add_rows(rows)
        for histogram in histograms.values():
            histogram.add_rows(rows, group)
    units, period_histogram = _get_units(metadata), histograms.get("period")
    return {
        "groups": group_sizes.most_common(),
        "warned_count": warning_lists.total(),
        "warnings": _count_warnings(warning_lists).most_common(),
        "planes": [plane.pack(units, group_sizes.total() > len(table_rows)) for plane in planes],
        "preferences": [
            histograms[column].pack() | {"models": models}
            for column, models in _PREFERENCES.items()
            if histograms[column].counts
        ],
        "periods": period_histogram
        and period_histogram.pack() | {"x": _describe_axis(_PERIOD, period_histogram.limits, units)},
    }
