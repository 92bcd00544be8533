"""Conversion of one object's inputs to a common unit and a common time system."""

import numpy as np

from starbeat.errors import UnusableCurve
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD, Floats, Integers
from starbeat.lightcurve.times import EARLIEST_JD, MJD_RANGE, find_time_outliers
from starbeat.readers.dialects.timesystems import TimeSystem, compute_tdb_offset, infer_origins
from starbeat.readers.objects.rows import Calibration

MICROJANSKY_ZERO_POINT = 23.9
MAX_GAP = 20_000.0
_MICROJANSKYS_PER_UNIT = {"Jy": 1e6, "mJy": 1e3, "uJy": 1.0, "\u00b5Jy": 1.0, "\u03bcJy": 1.0, "nJy": 1e-3}


def to_microjansky(mag: Floats, error: Floats) -> tuple[Floats, Floats]:
    flux = 10 ** (-0.4 * (mag - MICROJANSKY_ZERO_POINT))
    return flux, flux * error / MAGNITUDES_PER_E_FOLD


def choose_common_unit(inputs: list[tuple[Calibration, Floats]]) -> Calibration | None:
    """Return a calibration whose unit can express the values of all `inputs`, or None if there is none."""
    fluxes = [(calibration, values) for calibration, values in inputs if calibration.kind == "flux"]
    first, has_magnitudes = fluxes[0][0], len(fluxes) < len(inputs)
    if has_magnitudes and all(not flux.is_difference and (values > 0).all() for flux, values in fluxes):
        return first._replace(kind="mag", unit="mag")
    if all(flux.unit in _MICROJANSKYS_PER_UNIT for flux, _ in fluxes):
        return first._replace(unit="uJy")
    # Counts and normalised fluxes: each input is a segment, which is later scaled to the others.
    are_positive = all(not flux.is_difference and np.mean(values > 0) > 0.9 for flux, values in fluxes)
    return first._replace(unit=None) if are_positive and not has_magnitudes else None


def convert_unit(
    value: Floats, error: Floats, source: Calibration, target: Calibration
) -> tuple[Floats, Floats]:
    """Convert values and errors. Magnitudes count as AB; each input's fitted zero point absorbs the rest."""
    if source.kind == "mag":
        return (value, error) if target.kind == "mag" else to_microjansky(value, error)
    scale = _MICROJANSKYS_PER_UNIT.get(source.unit or "", 1.0)
    if target.kind == "flux":
        return value * scale, error * scale
    with np.errstate(all="ignore"):
        return MICROJANSKY_ZERO_POINT - 2.5 * np.log10(value * scale), MAGNITUDES_PER_E_FOLD * error / value


def join_time_systems(time: Floats, rows_by_system: dict[TimeSystem, Integers]) -> tuple[bool, bool]:
    """Convert one object's rows of `time` in place to full Julian dates in TDB, if they need a common system.

    Mistyped times become NaN. Return whether the times were converted, and whether an origin was assumed.
    """
    groups = {}
    for system, rows in rows_by_system.items():
        dates = time[rows] + np.nan_to_num(infer_origins(time[rows], system))
        time[rows[dates.argsort()][find_time_outliers(np.sort(dates))]] = np.nan
        groups[system] = rows[np.isfinite(time[rows])]
    all_times = np.sort(time[np.concatenate(list(groups.values()))])
    if len(groups) == 1 and np.diff(all_times).max() <= MAX_GAP:
        return False, False
    origins = {system: infer_origins(time[rows], system) for system, rows in groups.items()}
    short_origins = {system.origin for system in groups if time[groups[system]].max() < MJD_RANGE[0]} - {
        None,
        0,
    }
    for system, rows in groups.items():
        if len(short_origins) == 1:
            origins[system][np.isnan(origins[system]) & (time[rows] < MJD_RANGE[0])] = next(
                iter(short_origins)
            )
        if len(unplaced := time[rows][np.isnan(origins[system])]):
            if all_times[-1] < MJD_RANGE[0] and not short_origins:
                return False, False
            message = f"times such as {unplaced[0]:.10g} have no stated origin, and cannot be joined with its"
            raise UnusableCurve(
                "mixed_time_systems", f"{message} other dates; correct them, or give --time-origin"
            )
    is_assumed = any(not system.origin and time[rows].min() <= EARLIEST_JD for system, rows in groups.items())
    for system, rows in groups.items():
        time[rows] += origins[system]
        time[rows] += compute_tdb_offset(time[rows], system.scale)
    return True, is_assumed
