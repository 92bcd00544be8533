"""Validation of light curves: drop and count bad rows, then sort. It is vectorised over objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError
from starbeat.lightcurve.bands import choose_main_band
from starbeat.lightcurve.coercion import (
    MAX_ABSOLUTE_MAGNITUDE,
    Floats,
    Integers,
    Kind,
    Labels,
    Mask,
    as_brightness,
    as_days,
    as_labels,
    get_storage_precision,
)
from starbeat.lightcurve.noise import are_low_counts, compute_poisson_errors, estimate_missing_error
from starbeat.lightcurve.row_filter import RowFilter
from starbeat.lightcurve.times import (
    EARLIEST_JD,
    MIN_OUTLIER_GAP,
    MJD_ORIGIN,
    compute_rounding_step,
    find_time_outliers,
    is_mjd_like,
    is_on_quarter_day,
)

MAX_POINTS = 20_000_000

PLACEHOLDER_MAGNITUDES = np.array(
    [99, 99.9, 99.99, 99.999, 99.9999, 999, 999.9, 999.99, 999.999, 9999, 99999, 9.999995e8]
)
MAX_MAGNITUDE_ERROR = 9.0
EARLIEST_MJD = 10_000.0
MAX_NONPOSITIVE_FRACTION = 0.1
"""Fluxes of which a larger fraction is zero or negative are difference fluxes."""
MIN_LIMIT_FRACTION = 0.05


@dataclass(frozen=True, eq=False)
class CleanedRows:
    """Flat arrays sorted by object and time, and lists with one entry an object."""

    offsets: Integers
    time: Floats
    value: Floats
    error: Floats
    band: NDArray[np.int16]
    segment: Integers
    row: Integers
    kind: Kind
    unit: str | None
    band_names: list[tuple[str, ...]]
    n_rows: list[int]
    dropped: list[dict[str, int]]
    flags: list[tuple[str, ...]]
    time_resolution: list[float]


def clean_rows(
    object_indices: Any,
    n_objects: int,
    time: Any,
    value: Any,
    error: Any,
    *,
    band: Any,
    segment: Any,
    kind: Kind | None,
    unit: str | None,
    rejected: Mapping[str, Mask],
    errors_optional: Mask | bool = False,
) -> CleanedRows:
    """Validate the rows of `n_objects` objects. `object_indices` gives each row's, or is None for one."""
    days = np.atleast_1d(as_days(time))
    size = len(days)
    values, errors, kind, unit = as_brightness(value, error, kind, unit)
    bands, segments = as_labels(band, size), as_labels(segment, size)
    object_indices = (
        np.zeros(size, np.int64) if object_indices is None else np.asarray(object_indices, np.int64)
    )
    columns = {
        "values": values,
        "errors": errors,
        "bands": bands.codes,
        "segments": segments.codes,
        "ids": object_indices,
    }
    for name, column in columns.items():
        if len(column) != size:
            raise InputError(f"there are {size} times but {len(column)} {name}")
    if len(bands.names) > np.iinfo(np.int16).max:
        raise InputError(f"{len(bands.names)} distinct bands are too many; check --band-column")

    row_filter = RowFilter(object_indices, n_objects)
    for reason, rows in rejected.items():
        row_filter.drop(reason, rows)
    row_filter.drop("bad_time", ~np.isfinite(days))
    row_filter.drop("missing_value", ~np.isfinite(values))
    _drop_placeholder_times(row_filter, days)
    if kind == "mag":
        _drop_placeholder_magnitudes(row_filter, values, errors)
    days, is_shifted = _convert_mjds_among_julian_dates(row_filter, days)
    tie_breakers: tuple[NDArray[Any], ...] = (bands.codes, values)
    flags: list[tuple[str, ...]] = [()] * n_objects
    if (np.isfinite(errors) & (errors > 0)).all():
        order = _sort_without_duplicates(row_filter, days, (*tie_breakers, errors, segments.codes))
    else:
        series = object_indices * len(bands.names) + bands.codes
        is_empty_bin = (values == 0) & (errors == 0) & (kind == "flux")
        errors = _drop_bad_errors(row_filter, errors, series, segments.codes, is_empty_bin | errors_optional)
        # Two observers may give the same visual estimate at the same minute.
        is_visual = (errors == 0) & (np.round(values.clip(-99, 99), 1) == values) & (kind == "mag")
        tie_breakers += (errors, np.where(is_visual, segments.codes, -1), segments.codes)
        order = _sort_without_duplicates(row_filter, days, tie_breakers)
        order = _fill_missing_errors(
            row_filter, order, series, segments.codes, values, errors, is_empty_bin, flags
        )

    order = _drop_time_outliers(row_filter, days, order)

    conditions = {} if is_shifted is None else {"assumed_time_origin": row_filter.count_kept(is_shifted) > 0}
    if kind == "flux":
        max_counts = MAX_NONPOSITIVE_FRACTION * row_filter.count(row_filter.is_kept)
        conditions["difference_flux"] = row_filter.count_kept(values <= 0) > max_counts
    if "limit" in rejected:
        faintness = values if kind == "mag" else -values
        conditions["amplitude_lower_limit"] = _find_censored_objects(
            row_filter, faintness, bands, rejected["limit"]
        )
    for flag, applies in conditions.items():
        for index in np.flatnonzero(applies).tolist():
            # Empty bins of count data are zeros, not differences.
            if flag != "difference_flux" or "counting_errors" not in flags[index]:
                flags[index] += (flag,)

    n_rows = np.bincount(object_indices, minlength=n_objects)
    offsets = np.concatenate([[0], np.cumsum(row_filter.count(row_filter.is_kept))])
    kept_objects, days, errors = object_indices[order], days[order], errors[order]
    band_codes, bands_present = renumber(kept_objects, n_objects, bands.codes[order])
    return CleanedRows(
        offsets=offsets,
        time=days,
        value=values[order],
        error=errors,
        band=band_codes.astype(np.int16),
        segment=renumber(kept_objects, n_objects, segments.codes[order])[0],
        row=_rank_within_object(object_indices, n_rows)[order],
        kind=kind,
        unit=unit,
        band_names=[tuple([bands.names[code] for code in codes]) for codes in bands_present],
        n_rows=n_rows.tolist(),
        dropped=row_filter.dropped,
        flags=flags,
        time_resolution=_compute_time_resolution(days, kept_objects, n_objects, get_storage_precision(time)),
    )


def renumber(
    object_indices: Integers, n_objects: int, codes: NDArray[np.integer]
) -> tuple[Integers, list[list[int]]]:
    """Return `codes` renumbered from 0 within each object, and each object's list of old codes."""
    width = int(codes.max(initial=0)) + 1
    pairs, pair_indices = _find_unique(object_indices * width + codes, n_objects * width)
    offsets = np.searchsorted(pairs, np.arange(n_objects + 1) * width)
    old_codes, bounds = (pairs % width).tolist(), offsets.tolist()
    return pair_indices - offsets[object_indices], [
        old_codes[bounds[i] : bounds[i + 1]] for i in range(n_objects)
    ]


def _find_unique(keys: Integers, limit: int) -> tuple[Integers, Integers]:
    """Return ``np.unique(keys, return_inverse=True)``, by counting if `keys` are dense below `limit`."""
    if limit > 4 * len(keys) + 1024:
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=limit) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def _drop_placeholder_times(row_filter: RowFilter, days: Floats) -> None:
    """Drop times such as 0 or -99 among real dates, which would extend the span by centuries."""
    is_nonpositive = row_filter.is_kept & (days <= 0)
    if not is_nonpositive.any():
        return
    is_positive = row_filter.is_kept & ~is_nonpositive
    first, last = np.full(row_filter.n_objects, np.inf), np.zeros(row_filter.n_objects)
    np.minimum.at(first, row_filter.object_indices[is_positive], days[is_positive])
    np.maximum.at(last, row_filter.object_indices[is_positive], days[is_positive])
    has_dates = np.isfinite(first) & (first > EARLIEST_MJD) & (first > last - first)
    row_filter.drop("bad_time", is_nonpositive & has_dates[row_filter.object_indices])


def _convert_mjds_among_julian_dates(row_filter: RowFilter, days: Floats) -> tuple[Floats, Mask | None]:
    """Return `days` with MJDs converted in objects that also have Julian dates, and the converted rows."""
    if not (days > EARLIEST_JD).any() or not (is_mjd := is_mjd_like(days)).any():
        return days, None
    has_julian_dates = row_filter.count_kept(is_mjd_like(days - MJD_ORIGIN)) > 0
    is_shifted = is_mjd & has_julian_dates[row_filter.object_indices]
    return np.where(is_shifted, days + MJD_ORIGIN, days), is_shifted


def _drop_time_outliers(row_filter: RowFilter, days: Floats, order: Integers) -> Integers:
    """Drop mistyped times, and return the remaining rows of `order`, which is sorted by object and time."""
    sorted_days, sorted_objects = days[order], row_filter.object_indices[order]
    gap_indices = np.flatnonzero(sorted_days[1:] > sorted_days[:-1] + MIN_OUTLIER_GAP)
    if not len(gap_indices):
        return order
    is_outlier = np.zeros(len(days), bool)
    gap_indices = gap_indices[sorted_objects[gap_indices] == sorted_objects[gap_indices + 1]]
    for index in np.unique(sorted_objects[gap_indices]).tolist():
        start, stop = sorted_objects.searchsorted([index, index + 1])
        is_outlier[order[start:stop]] = find_time_outliers(sorted_days[start:stop])
    row_filter.drop("bad_time", is_outlier)
    return order[row_filter.is_kept[order]]


def _find_censored_objects(row_filter: RowFilter, faintness: Floats, bands: Labels, is_limit: Mask) -> Mask:
    """Return which objects are often too faint to detect in their main band, so that minima are missing.

    A limit counts unless it is brighter than the faintest quarter of the detections.
    """
    is_censored = np.zeros(row_filter.n_objects, bool)
    rows = np.flatnonzero(
        (row_filter.is_kept | is_limit) & (row_filter.count(is_limit) > 1)[row_filter.object_indices]
    )
    rows = rows[row_filter.object_indices[rows].argsort(kind="stable")]
    for object_rows in np.split(rows, np.flatnonzero(np.diff(row_filter.object_indices[rows])) + 1):
        counts = np.bincount(
            bands.codes[object_rows[row_filter.is_kept[object_rows]]], minlength=len(bands.names)
        )
        if not counts.any():
            continue
        band_rows = object_rows[bands.codes[object_rows] == choose_main_band(bands.names, counts.tolist())]
        threshold = np.quantile(faintness[band_rows[row_filter.is_kept[band_rows]]], 0.75)
        limit_count = np.count_nonzero(is_limit[band_rows] & ~(faintness[band_rows] < threshold))
        is_censored[row_filter.object_indices[band_rows[0]]] = limit_count >= max(
            2, MIN_LIMIT_FRACTION * len(band_rows)
        )
    return is_censored


def _drop_placeholder_magnitudes(row_filter: RowFilter, values: Floats, errors: Floats) -> None:
    absolute = np.abs(values)
    is_out_of_range = absolute >= MAX_ABSOLUTE_MAGNITUDE
    if is_out_of_range.any():
        is_listed = np.zeros(len(absolute), bool)
        is_listed[is_out_of_range] = np.isclose(
            absolute[is_out_of_range, None], PLACEHOLDER_MAGNITUDES, rtol=1e-7, atol=0
        ).any(axis=1)
        row_filter.drop("placeholder", is_listed)
    # Fluxes passed as magnitudes lie mostly outside these limits, and must not lose their rows.
    is_suspect = is_out_of_range | (errors >= MAX_MAGNITUDE_ERROR)
    if is_suspect.any():
        row_filter.drop("placeholder", is_suspect & row_filter.is_majority(~is_suspect))
    if (values == 0).any():
        row_filter.drop(
            "placeholder",
            (values == 0) & row_filter.is_majority((values > 5) & ~is_out_of_range & (errors < 0.5)),
        )


def _drop_bad_errors(
    row_filter: RowFilter, errors: Floats, series: Integers, segment: NDArray[np.integer], is_optional: Mask
) -> Floats:
    """Drop rows without a valid error, unless their band or segment has none. Kept ones get error 0."""
    is_valid = np.isfinite(errors) & (errors > 0)

    def has_valid_error(keys: Integers) -> Mask:
        groups, group = _find_unique(keys, int(keys.max()) + 1)
        return (np.bincount(group[is_valid & row_filter.is_kept], minlength=len(groups)) > 0)[group]

    is_missing = np.isnan(errors) | (errors == 0)
    is_optional = is_optional | ~has_valid_error(series * (int(segment.max()) + 1) + segment)
    row_filter.drop("bad_error", ~is_valid & has_valid_error(series) & ~(is_missing & is_optional))
    return np.where(is_valid, errors, 0.0)


def _fill_missing_errors(
    row_filter: RowFilter,
    order: Integers,
    series: Integers,
    segment: NDArray[Any],
    values: Floats,
    errors: Floats,
    is_empty_bin: Mask,
    flags: list[tuple[str, ...]],
) -> Integers:
    """Update `errors` and `flags` for bands with errors on only some rows, and return the kept rows."""
    mixed_series = np.intersect1d(series[order[errors[order] == 0]], series[order[errors[order] > 0]])
    rows = order[np.isin(series[order], mixed_series)]
    rows = rows[np.argsort(series[rows], kind="stable")]
    is_failed = np.zeros(len(values), bool)
    new_flags: list[tuple[int, str]] = []
    for band_rows in np.split(rows, np.flatnonzero(np.diff(series[rows])) + 1) if len(rows) else ():
        if is_empty_bin[band_rows].any() and are_low_counts(values[band_rows], errors[band_rows]):
            errors[band_rows] = compute_poisson_errors(values[band_rows], errors[band_rows])
            new_flags.append((row_filter.object_indices[band_rows[0]], "counting_errors"))
            continue
        is_failed[band_rows] = is_empty_bin[band_rows]
        band_rows = band_rows[~is_empty_bin[band_rows]]
        if not errors[band_rows].all():
            errors[band_rows[errors[band_rows] == 0]] = estimate_missing_error(
                values[band_rows], errors[band_rows], segment[band_rows]
            )
            new_flags.append((row_filter.object_indices[band_rows[0]], "estimated_errors"))
    row_filter.drop("bad_error", is_failed)
    new_flags += [(index, "no_errors") for index in row_filter.count_kept(errors == 0).nonzero()[0].tolist()]
    for index, flag in dict.fromkeys(new_flags):
        flags[index] += (flag,)
    return order[row_filter.is_kept[order]]


def _sort_without_duplicates(
    row_filter: RowFilter, days: Floats, tie_breakers: tuple[NDArray[Any], ...]
) -> Integers:
    """Return the kept rows sorted by object, time and `tie_breakers`.

    Rows that are equal in all keys but the last are dropped as duplicates.
    """
    order = np.flatnonzero(row_filter.is_kept)
    object_indices, time = row_filter.object_indices[order], days[order]
    step = np.diff(object_indices)
    if ((step < 0) | ((step == 0) & (time[1:] < time[:-1]))).any():
        by_time = np.argsort(time, kind="stable")
        # NumPy sorts 16-bit keys by radix, in linear time.
        keys = object_indices.astype(np.uint16) if row_filter.n_objects <= 2**16 else object_indices
        order = order[by_time[np.argsort(keys[by_time], kind="stable")]]
        object_indices, time = row_filter.object_indices[order], days[order]
    is_tied = (object_indices[1:] == object_indices[:-1]) & (time[1:] == time[:-1])
    if not is_tied.any():
        return order
    tied_indices = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
    columns = (row_filter.object_indices, days, *tie_breakers)
    rows = order[tied_indices]
    rows = order[tied_indices] = rows[np.lexsort([column[rows] for column in reversed(columns)])]
    is_duplicate = np.zeros(len(days), bool)
    is_duplicate[rows[1:]] = np.all(
        [column[rows[1:]] == column[rows[:-1]] for column in columns[:-1]], axis=0
    )
    row_filter.drop("duplicate", is_duplicate)
    return order[row_filter.is_kept[order]]


def _rank_within_object(object_indices: Integers, n_rows: Integers) -> Integers:
    offsets = np.cumsum(n_rows) - n_rows
    ranks = np.arange(len(object_indices))
    if (object_indices[1:] < object_indices[:-1]).any():
        ranks[np.argsort(object_indices, kind="stable")] = ranks.copy()
    return ranks - offsets[object_indices]


def _compute_time_resolution(
    days: Floats, object_indices: Integers, n_objects: int, precision: float
) -> list[float]:
    resolution = np.zeros(n_objects)
    if precision:
        np.maximum.at(resolution, object_indices, compute_rounding_step(days, precision))
    elif days.max(initial=0) > EARLIEST_JD:
        unrounded_counts = np.bincount(object_indices[~is_on_quarter_day(days)], minlength=n_objects)
        # Whole and half days alone are what daily bins give.
        quarter_day_counts = np.bincount(object_indices[2 * days != np.floor(2 * days)], minlength=n_objects)
        resolution[(unrounded_counts == 0) & (quarter_day_counts > 1)] = 0.25
    return resolution.tolist()
