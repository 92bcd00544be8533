"""The tables that calibration reads: detections, reference stars and published offsets."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.cepheids.distances import to_valid_floats
from starbeat.errors import InputError
from starbeat.lightcurve import UNKNOWN_BAND
from starbeat.numerics.jit import Floats
from starbeat.readers.containers.memory import is_table
from starbeat.readers.names import BAND_COLUMNS, DECLINATIONS, RIGHT_ASCENSIONS, TIMES, to_key
from starbeat.readers.plain import ID, PlainTable, open_table
from starbeat.readers.planning.files import list_input_files

Arrays = dict[str, NDArray[Any]]
KEYS = {
    "pawprint": "pawprint|obsid|pawprintid|exposure|expnum|frame|image|imageid",
    "chip": "chip|detector|ccd|chipid|ccdnum|extension",
    "band": "|".join(BAND_COLUMNS),
    "aperture": "aperture|aper",
}
"""The columns that together name one zero point."""
RA, DEC = "|".join(RIGHT_ASCENSIONS), "|".join(DECLINATIONS)


def get_magnitude_keys(band: str) -> tuple[str, str]:
    """Return the column keys of ``band``'s magnitudes and of their errors, including 2MASS's."""
    stems = ("ks", "k") if to_key(band) in ("ks", "k") else (to_key(band),)
    values = ("{}", "{}mag", "{}m", "mag{}", "mean{}")
    errors = ("{}err", "e{}", "e{}mag", "{}magerr", "{}msigcom", "{}cmsig", "{}error")
    value_keys, error_keys = (
        "|".join(form.format(stem) for stem in stems for form in forms) for forms in (values, errors)
    )
    return value_keys, error_keys


def _read_positions(table: PlainTable) -> Arrays:
    factor = np.degrees(1) if table.get_unit(RA).lower().startswith("rad") else 1
    ra, dec = factor * table.read_numbers(RA), factor * table.read_numbers(DEC)
    if (np.abs(dec) > 90).any():
        raise InputError(
            f"its declinations must be in degrees, from -90 to 90; got {dec[np.abs(dec) > 90][0]}"
        )
    return {"ra": ra, "dec": dec}


def _read_keys(table: PlainTable) -> Arrays:
    """Return the columns in `KEYS` as text, with whole numbers normalised (3.0 becomes 3)."""
    columns: Arrays = {}
    for key, names in KEYS.items():
        if table.has(names):
            texts, codes = np.unique(table.read_texts(names), return_inverse=True)
            columns[key] = np.array([re.sub(r"^(\d+)[.,]0+$", r"\1", text) for text in texts], str)[codes]
    return columns


def _read_errors(table: PlainTable, key: str) -> Floats:
    errors = to_valid_floats(table.read_numbers(key)) if table.has(key) else np.full(len(table), np.nan)
    return np.where(errors > 0, errors, np.nan)


def _read_detection_table(table: PlainTable, name: str, band: str | None, needs_positions: bool) -> Arrays:
    columns: Arrays = _read_keys(table)
    if "pawprint" not in columns:
        columns["pawprint"] = np.full(len(table), name) if name else table.read_texts(KEYS["pawprint"])
    columns.setdefault("band", np.full(len(table), band or UNKNOWN_BAND))
    columns["mag"] = to_valid_floats(
        table.read_numbers("mag|magcasu|pipelinemag|magpipeline|magnitude|instmag")
    )
    columns["magerr"] = _read_errors(table, "magerr|emag|magerror|err|error")
    if table.has(ID):
        columns["id"] = table.read_texts(ID)
    if needs_positions or table.has(RA) or "id" not in columns:
        columns |= _read_positions(table)
    # The most complete time column keeps its name, which identifies the time system.
    times = {key: table.read_numbers(key) for key in TIMES[: TIMES.index("datetime")] if table.has(key)}
    if times:
        best = max(times, key=lambda key: np.isfinite(times[key]).sum())
        columns[table.find_column(best)] = times[best]
    return columns


def read_detections(
    source: Any, band: str | None, *, needs_positions: bool, excluded_outputs: list[Path]
) -> Arrays:
    """Read tables, files, directories or globs. Without a pawprint column, each file is one pawprint."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    sources: list[Any] = list(list_input_files(items, excluded_outputs=excluded_outputs))
    sources += [item for item in items if not isinstance(item, str | os.PathLike)]
    parts = []
    for table_source in sources:
        with open_table(table_source, ("mag", "ra", "chip")) as table:
            name = str(table_source) if len(sources) > 1 and not is_table(table_source) else ""
            parts.append(_read_detection_table(table, name, band, needs_positions))
            if set(parts[-1]) != set(parts[0]):
                raise InputError(
                    f"it has {', '.join(parts[-1])}, but the first table has {', '.join(parts[0])}"
                )
    if not sum(len(part["mag"]) for part in parts):
        raise InputError("there are no detections")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def read_reference(source: Any, bands: Iterable[str]) -> Arrays:
    """Return ``ra``, ``dec``, and each band's magnitudes and ``_err``, for the stars with a position."""
    with open_table(source, ("ra", "dec")) as table:
        columns = _read_positions(table)
        for band in bands:
            value, error = get_magnitude_keys(band)
            value += "|mag" * (band == UNKNOWN_BAND)
            if not table.has(value):
                advice = (
                    "give --band"
                    if band == UNKNOWN_BAND
                    else "if only a colour term needs it, give --colour-terms none"
                )
                raise InputError(f"it has no magnitudes in the band {band!r}; {advice}")
            columns |= {
                band: to_valid_floats(table.read_numbers(value)),
                f"{band}_err": _read_errors(table, error),
            }
    has_position = np.isfinite(columns["ra"] + columns["dec"])
    return {name: values[has_position] for name, values in columns.items()}


def read_offsets(source: Any) -> Arrays:
    with open_table(source, ("chip", "offset", "zp_correction")) as table:
        table.find_column(KEYS["pawprint"])
        columns: Arrays = _read_keys(table)
        columns["offset"] = to_valid_floats(
            table.read_numbers("offset|zpcorrection|zpoffset|zpcorr|correction")
        )
        columns["offset_err"] = _read_errors(table, "offseterr|zperr|zpoffseterr|eoffset")
    return {name: values[np.isfinite(columns["offset"])] for name, values in columns.items()}
