"""Inference of the columns of a table that matches no dialect. An ambiguous table raises `InputError`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

import numpy as np

from starbeat.errors import InputError
from starbeat.lightcurve import Kind
from starbeat.lightcurve.cleaning import PLACEHOLDER_MAGNITUDES
from starbeat.lightcurve.coercion import Floats
from starbeat.lightcurve.times import EARLIEST_JD, find_time_outliers
from starbeat.readers.containers import cells
from starbeat.readers.containers.table import NotALightCurve
from starbeat.readers.dialects.columns import ColumnIndex, raise_ambiguous
from starbeat.readers.dialects.dialect import Channel
from starbeat.readers.names import BANDS, ERRORS, FLUXES, MAGNITUDES, TIMES, is_time_unit_name, to_key

SAME_EPOCH_TOLERANCE = 0.02
MAX_MAGNITUDE = 35.0
HEADERLESS_NOTES = {
    "mag": "There is no header, so column 2 was taken for magnitudes. For fluxes, give --flux-column 2.",
    "flux": "There is no header, so column 2 was taken for fluxes. For magnitudes, give --mag-column 2.",
}
_ERROR_KEYS = sorted({*ERRORS, "dy", "yerr", "dm", "merr"} - {"d"})
_DATE_KEYS = ("date", "obsdate", "dateobs")
_NOT_BRIGHTNESS_KEY = re.compile(
    r"err|unc|sig|^(e|d|er)(mag|flux|.mag)|(mag|flux)e$"
    r"|lim|zp|zero|sky|bkg|back|ref|comp|check|mean|med|max|min|flag|image|snr|over"
)
_BANDS_BY_KEY = {band.lower(): band for band in BANDS if len(band) > 1}
_JOIN_ADVICE = "join them into one, as in 2024-02-01T03:30:00"


def guess_time_column(columns: ColumnIndex, band: str | None) -> str | None:
    """Return the times of `band`, as in ``mjd_g``, or else the preferred time column if all of them agree."""
    stems = [stem for stem in TIMES if band and stem not in ("t", "epoch")]
    keys = (to_key(name) for stem in stems for name in (f"{stem}{band}", f"{band}{stem}"))
    if band_times := columns.find_all(keys, columns.per_point):
        return band_times[0]
    candidates = columns.find_all(TIMES[:-1] if columns.find("period|per") else TIMES, columns.per_point)
    if columns.find("month") and columns.find("day") in candidates[:1]:
        raise InputError(f"years, months and days are in separate columns; {_JOIN_ADVICE}")
    unit_names = (name for name in columns.per_point if is_time_unit_name(columns.names[name].stem))
    candidates = candidates or list(unit_names)
    samples = {}
    for name in candidates if len(candidates) > 1 else ():
        with suppress(InputError):
            samples[name] = columns.sample_numbers(name)
    if not (counts := {name: count for name in samples if (count := np.isfinite(samples[name]).sum())}):
        return next(iter(candidates), None)
    best = next(name for name in counts if counts[name] >= 0.9 * max(counts.values()))
    if (
        columns.get_key(best) in _DATE_KEYS
        and len(counts) < len(candidates)
        and (samples[best] % 1 == 0.5).all()
    ):
        raise InputError(
            f"dates and clock times are in separate columns ({', '.join(candidates)}); {_JOIN_ADVICE}"
        )
    for name in (name for name in counts if columns.get_key(name) not in (*_DATE_KEYS, "day", "epoch")):
        offsets = samples[name] - samples[best]
        offsets = offsets[np.isfinite(offsets) & (samples[name] > 0) & (samples[best] > 0)]
        if len(offsets) and np.ptp(offsets) > SAME_EPOCH_TOLERANCE:
            raise_ambiguous("times", counts, "--time-column")
    return best


def guess_error_column(
    columns: ColumnIndex, value: str, *, is_sole: bool, adjacent: bool = True
) -> str | None:
    """Return the errors of the column `value`.

    If `value` `is_sole` brightness, a bare ``err`` matches; otherwise, with `adjacent`, one that follows it.
    """
    key = columns.get_key(value)
    stems = {key, *(["mag", "magnitude", "m"] if key in MAGNITUDES else [])}
    keys = {name for stem in stems for error in ERRORS for name in (stem + error, error + stem)}
    if match := re.fullmatch("(.*)(mag|flux)(.*)", key):
        prefix, word, suffix = match.groups()
        for error in ERRORS:
            keys |= {prefix + word + error + suffix, prefix + error + word + suffix}
            if prefix + suffix and error != "d":
                keys |= {prefix + suffix + error, error + prefix + suffix}
    matches = [name for name in columns.find_all(sorted(keys), columns.per_point) if name != value]
    if len(matches) > 1 and (band := parse_band(columns, value)):
        matches = [name for name in matches if band in re.sub("(?i)mag|flux|err(or)?|sig(ma)?", "", name)]
    if not matches and is_sole:
        matches = columns.find_all(_ERROR_KEYS, columns.per_point)
    elif not matches and adjacent and value in columns.per_point[:-1]:
        following = columns.per_point[columns.per_point.index(value) + 1]
        matches = [following] if columns.get_key(following).rstrip("0123456789") in _ERROR_KEYS else []
    if len(matches) > 1:
        raise_ambiguous("errors", matches, "--error-column")
    return next(iter(matches), None)


def parse_band(columns: ColumnIndex, value: str) -> str | None:
    """Return the band in a column name such as ``gmag``, ``MAG_G``, ``W1_flux`` or ``V``."""
    band = re.sub(r"(?i)[ _-]?(magnitude|mag|flux)[ _-]?", "", columns.names[value].stem, count=1)
    return band if len(band) == 1 and {band, band.swapcase()} & BANDS else _BANDS_BY_KEY.get(band.lower())


def guess_value_columns(columns: ColumnIndex) -> tuple[Kind, list[str]]:
    """Return one column of brightness, or one a band. Magnitudes are preferred unless they lack errors."""
    usable = [name for name in columns.per_point if not name.startswith("l_")]
    usable = [name for name in usable if not _NOT_BRIGHTNESS_KEY.search(columns.get_key(name))]
    choices: list[tuple[Kind, list[str]]] = []
    exact_keys: dict[Kind, tuple[str, ...]] = {"mag": MAGNITUDES, "flux": FLUXES}
    for kind, keys in exact_keys.items():
        similar = [name for name in usable if kind in columns.get_key(name)]
        if names := columns.find_all(keys, columns.per_point) or similar:
            choices.append((kind, names))
    if not choices:
        names = [name for name in columns.per_point if columns.names[name].stem in BANDS]
        with_errors = [name for name in names if guess_error_column(columns, name, is_sole=len(names) == 1)]
        # A bare y or z is more often a coordinate or a redshift than a band.
        names = with_errors or [name for name in names if columns.names[name].stem not in "yzYZ"]
        if names in ([], ["y"]):
            raise_missing_column(columns, "magnitudes or fluxes", "--mag-column or --flux-column")
        return "mag", names
    has_errors = [
        any(guess_error_column(columns, name, is_sole=False, adjacent=False) for name in names)
        for _, names in (choices if len(choices) == 2 else ())
    ]
    kind, names = choices[has_errors == [False, True]]
    if len(names) > 1 and len({parse_band(columns, name) for name in names} - {None}) < len(names):
        raise_ambiguous("brightness", names, f"--{kind}-column")
    return kind, names


def raise_missing_column(columns: ColumnIndex, role: str, option: str) -> NoReturn:
    raise NotALightCurve(
        f"it does not look like a light curve: no column holds {role}. Its columns are "
        f"{columns.format_names()}. If one does, name it with {option}"
    )


def guess_headerless_channel(columns: ColumnIndex, kind: Kind | None) -> tuple[Kind, Channel]:
    """Take a headerless table's first columns for time, brightness and error, if their values allow it."""
    names = list(columns.block.columns)
    implausible = InputError(
        f"it has no header, and its {len(names)} columns do not look like time, magnitude and error; number "
        "them from 1 with --time-column, --mag-column (or --flux-column) and --error-column"
    )
    try:
        time, value, *others = map(columns.sample_numbers, names)
    except InputError as error:
        raise (implausible if len(names) > 3 else error) from None
    channel = Channel(names[0], names[1], names[2] if others else None)
    if kind:
        return kind, channel
    level, *other_levels = map(compute_typical_value, (value, *others))
    if abs(level) in PLACEHOLDER_MAGNITUDES and (value == level).all():
        return "mag", channel._replace(error=None)
    is_normalised = 0.9 < level < 1.1
    is_mag = compute_typical_value(np.abs(value)) > 1e-6 and abs(level) < MAX_MAGNITUDE and not is_normalised
    is_plausible = len(names) <= 5 and np.isfinite(level) and np.isfinite(time).any()
    is_plausible &= len(time) < 10 or len(np.unique(time[:200])) > min(len(time), 200) / 5
    is_plausible &= not (others and other_levels[0] < 0)
    if others and (is_mag or len(others) > 1):
        is_plausible &= not other_levels[0] >= 1.5 and abs(level) < MAX_MAGNITUDE
    # Columns 4 and 5 must not be a second band, nor column 2 the times after a column of row numbers.
    is_plausible &= not (len(others) == 3 and abs(other_levels[1] - level) < 4 and other_levels[2] < 1)
    if not is_plausible or (not is_mag and len(time) >= 10 and (np.diff(value) > 0).all()):
        raise implausible
    return "mag" if is_mag else "flux", channel


def guess_other_time_unit(times: Floats) -> str:
    """Return the unit that unitless `times` appear to have if it is not days, or an empty string."""
    times = np.sort(times[np.isfinite(times)])
    if len(times := times[~find_time_outliers(times)]) < 10:
        return ""
    first, last, steps = times[0], times[-1], np.diff(times)
    step = compute_typical_value(steps := steps[steps > 0])
    is_regular = np.count_nonzero(np.abs(steps - step) < 0.05 * step) > len(steps) / 2
    exceeds_a_century = last - first > 40_000 and last < EARLIEST_JD
    if exceeds_a_century or (abs(first) < 1000 and step >= 1 and is_regular and last - first > 1000):
        return "seconds, minutes or hours"
    return "decimal years" if first > 1800 and 1950 < last < 2060 else ""


def compute_typical_value(values: Floats) -> float:
    """Return a median of the finite `values`, ignoring placeholders such as 99.99 if there are others."""
    finite = np.sort(values[np.isfinite(values)])
    usable = measured if len(measured := finite[np.abs(np.abs(finite) - 99.5) > 0.5]) else finite
    return float(usable[len(usable) // 2]) if len(usable) else np.nan


def guess_band_column(columns: ColumnIndex, unused: Iterable[str]) -> str | None:
    """Return the first of the `unused` columns whose cells are all band names."""
    for name in unused:
        if cells.is_text(columns.block.columns[name]) and not re.search("flag|grade|qual", name.lower()):
            labels = set(cells.parse_labels(columns.sample_cells(name)).names) - {""}
            if labels <= BANDS and len(labels) > columns.block.has_names:
                return name
    return None
