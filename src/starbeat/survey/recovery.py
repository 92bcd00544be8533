"""Completeness and confusion of injected sources, with binomial errors."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from starbeat.catalog import Column
from starbeat.catalog.storage import build_schema, read_arrow
from starbeat.learning.labels import SUBTYPES
from starbeat.numerics.jit import Bools, Floats
from starbeat.survey.injection import TRUTH_COLUMNS

type Columns = dict[str, NDArray[Any]]

UNCLASSIFIED = "unclassified"
_PERIOD_TOLERANCE, _INCOHERENT_PERIOD_TOLERANCE, _MAX_PHASE_DRIFT = 1e-3, 0.1, 0.25
_INCOHERENT_CLASSES = ("mira", "srv", "osarg", "rotating")
_LOGARITHMIC_QUANTITIES = {"mean_mag": False, "injected_period": True, "injected_amplitude": True}
_BIN_WIDTHS = (0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 50)

_INJECTED_CLASS = Column("injected_class", "The class or subtype that was injected", type=str)
_CLASS = Column("class", "The class that the pipeline gave", type=str)
INJECTION_COLUMNS = (
    Column("id", "The injection's id in injected/catalog.parquet", type=str),
    Column("host_id", "The input object whose curve it was added to", type=str),
    Column("mean_mag", "The host's median in its main band; null for difference fluxes", "mag"),
    _INJECTED_CLASS,
    Column("injected_period", "Null for an aperiodic source", "d"),
    Column("injected_amplitude", "Peak to peak, near 0.6 micron", "mag"),
    _CLASS,
    Column("period", "The period that the pipeline gave", "d"),
    Column("class_recovered", "`class` is the injected class, or the one that holds that subtype", type=bool),
    Column("period_recovered", "`period` is significant and right; null for an aperiodic source", type=bool),
    Column("recovered", "The class is recovered, and so is the period if there is one", type=bool),
)
_BIN_COLUMNS = (
    _INJECTED_CLASS,
    Column("quantity", "The binned column of injections.parquet, or `all`", type=str),
    Column("low", "The bin's lower edge"),
    Column("high", "The bin's upper edge"),
    Column("n_injected", "Injections in the bin", type=int),
)
COMPLETENESS_COLUMNS = (
    *_BIN_COLUMNS,
    Column("n_recovered", "Those that were recovered", type=int),
    Column("completeness", "n_recovered / n_injected"),
    Column("completeness_err", "Half the width of its 68% Wilson interval"),
    Column("completeness_low", "The interval's lower end"),
    Column("completeness_high", "The interval's upper end"),
    Column("class_completeness", "The fraction with the right class, whatever the period"),
    Column("period_completeness", "The fraction of periodic injections with the right period"),
)
CONFUSION_COLUMNS = (
    *_BIN_COLUMNS,
    _CLASS,
    Column("count", "Injections in the bin that were given `class`", type=int),
    Column("fraction", "count / n_injected"),
    Column("fraction_err", "Half the width of its 68% Wilson interval"),
)


def compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    """Return the one-sigma interval of a binomial proportion, which has a width even at 0 and 1."""
    center = (success_count + 0.5) / (trial_count + 1)
    half_width = math.sqrt(success_count * (1 - success_count / trial_count) + 0.25) / (trial_count + 1)
    return max(center - half_width, 0.0), min(center + half_width, 1.0)


def match_periods(period: Floats, true_period: Floats, span: Floats, true_class: NDArray[Any]) -> Bools:
    """Match to 0.1% or a quarter of a cycle over ``span``, and to 10% for stars whose phase wanders."""
    tolerance = np.clip(
        _MAX_PHASE_DRIFT * true_period / span, _PERIOD_TOLERANCE, _INCOHERENT_PERIOD_TOLERANCE
    )
    tolerance[np.isin(true_class, _INCOHERENT_CLASSES)] = _INCOHERENT_PERIOD_TOLERANCE
    return np.abs(period / true_period - 1) < tolerance


def score_injections(catalog: Path) -> Columns:
    """Compare the catalogue of injected curves with the truth that its carried columns hold."""
    table = read_arrow(catalog, ["id", *TRUTH_COLUMNS, "class", "period", "period_significant"])
    columns = {name: table[name].to_numpy() for name in table.column_names}
    for name in (*_LOGARITHMIC_QUANTITIES, "span"):
        columns[name] = columns[name].astype(float)
    true_class, true_period = columns["injected_class"], columns["injected_period"]
    is_class_right = columns["class"] == np.array([SUBTYPES.get(name, name) for name in true_class], object)
    is_period_right = columns["period_significant"].astype(bool)
    is_period_right &= match_periods(columns["period"], true_period, columns["span"].clip(1e-9), true_class)
    return columns | {
        "class_recovered": is_class_right,
        "period_recovered": np.where(np.isnan(true_period), np.array(None), is_period_right),
        "recovered": is_class_right & (is_period_right | np.isnan(true_period)),
    }


def _iter_bins(injections: Columns) -> Iterator[tuple[dict[str, Any], NDArray[np.intp]]]:
    """Yield the values of ``_BIN_COLUMNS`` and the row indices of every bin that is not empty."""
    for class_name in sorted(set(injections["injected_class"].tolist())):
        members = np.flatnonzero(injections["injected_class"] == class_name)
        yield {"injected_class": class_name, "quantity": "all", "n_injected": len(members)}, members
        for quantity, is_logarithmic in _LOGARITHMIC_QUANTITIES.items():
            values = injections[quantity][members]
            is_valid = values > 0 if is_logarithmic else np.isfinite(values)
            if not is_valid.any():
                continue
            values = np.log10(values[is_valid]) if is_logarithmic else values[is_valid]
            min_width = np.ptp(values) / np.clip(math.sqrt(len(values)) / 2, 3, 15)
            width = next((width for width in _BIN_WIDTHS if width >= min_width), min_width)
            bin_index = np.floor(values / width)
            for index in np.unique(bin_index):
                edges = np.array([index, index + 1]) * width
                low, high = 10**edges if is_logarithmic else edges
                rows = members[is_valid][bin_index == index]
                key = {"injected_class": class_name, "quantity": quantity, "low": low, "high": high}
                yield key | {"n_injected": len(rows)}, rows


def tabulate_recovery(injections: Columns) -> dict[str, pa.Table]:
    """Return the tables ``injections``, ``completeness`` and ``confusion``."""
    completeness, confusion = [], []
    for key, rows in _iter_bins(injections):
        recovered_count = int(injections["recovered"][rows].sum())
        low, high = compute_wilson_interval(recovered_count, len(rows))
        periodic = injections["period_recovered"][rows[injections["injected_period"][rows] > 0]]
        completeness.append(
            key
            | {"n_recovered": recovered_count, "completeness": recovered_count / len(rows)}
            | {"completeness_err": (high - low) / 2, "completeness_low": low, "completeness_high": high}
            | {"class_completeness": injections["class_recovered"][rows].mean()}
            | {"period_completeness": periodic.mean() if len(periodic) else None}
        )
        for name, count in Counter(injections["class"][rows].tolist()).most_common():
            low, high = compute_wilson_interval(count, len(rows))
            counts = {"count": count, "fraction": count / len(rows), "fraction_err": (high - low) / 2}
            confusion.append(key | {"class": name or UNCLASSIFIED} | counts)
    schema = build_schema(INJECTION_COLUMNS)
    arrays = [pa.array(injections[field.name], field.type, from_pandas=True) for field in schema]
    return {
        "injections": pa.table(arrays, schema=schema),
        "completeness": pa.Table.from_pylist(completeness, build_schema(COMPLETENESS_COLUMNS)),
        "confusion": pa.Table.from_pylist(confusion, build_schema(CONFUSION_COLUMNS)),
    }
