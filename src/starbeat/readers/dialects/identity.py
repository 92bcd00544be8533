"""Inference of the column that identifies a table's objects."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from starbeat.errors import InputError
from starbeat.readers.containers import cells
from starbeat.readers.containers.table import NotALightCurve
from starbeat.readers.dialects.columns import ColumnIndex, raise_ambiguous
from starbeat.readers.names import IDS

_PER_EXPOSURE_KEY = re.compile(
    r"exp|ccd|obs|visit|frame|image|file|cand|night|program|chip|det|amp|grid|mid|valid|^(q|p|n|rc|rf)id$"
)


def _encode_sample(columns: ColumnIndex, name: str) -> np.ndarray:
    return cells.parse_labels(columns.sample_cells(name)).codes


def _count_distinct(first: np.ndarray, second: np.ndarray | int = 0) -> int:
    """Return the number of distinct codes in `first`, or of distinct pairs with `second`."""
    return len(np.unique(first * 2**32 + second))


def guess_id_column(columns: ColumnIndex, *, has_dialect: bool) -> str | None:
    """Return the column that names objects. Of several, those that only number the rows are ignored."""
    candidates = columns.find_all(IDS, columns.per_row)
    if columns.depth:
        return candidates[0] if candidates else columns.find("healpix29|indexlevel0", columns.per_row)
    if len(candidates) < 2 and not has_dialect:
        return next(iter(candidates), None)
    codes = {name: _encode_sample(columns, name) for name in candidates}
    counts = {name: _count_distinct(codes[name]) for name in candidates}
    repeating = [name for name in candidates if counts[name] < len(codes[name]) or counts[name] == 1]
    if not repeating:
        return None if has_dialect else candidates[0]
    first, *others = repeating
    if any(_count_distinct(codes[first], codes[name]) > min(counts[first], counts[name]) for name in others):
        raise_ambiguous("objects' ids", repeating, "--id-column")
    return first


def require_one_object(columns: ColumnIndex, time: str, unused: Iterable[str], *, has_bands: bool) -> None:
    """Raise `InputError` if one of the `unused` columns appears to distinguish several objects."""
    if period := columns.find("period|per"):
        codes = _encode_sample(columns, period)
        if _count_distinct(codes) > max(2, len(codes) / 2):
            problem = "it is a list of objects, each with a period, not a light curve"
            raise NotALightCurve(f"{problem}; its columns are {columns.format_names()}")
    for name in unused:
        key = columns.get_key(name)
        if _PER_EXPOSURE_KEY.search(key) or pa.types.is_floating(columns.block.columns[name].type):
            continue
        if not 1 < (count := _count_distinct(codes := _encode_sample(columns, name))) <= len(codes) / 5:
            continue
        epochs, epoch_codes = np.unique(times := columns.sample_numbers(time), return_inverse=True)
        restarts, changes = np.diff(times) < 0, codes[1:] != codes[:-1]
        is_simultaneous = _count_distinct(epoch_codes, codes) > 1.5 * len(epochs) and not has_bands
        is_sequential = changes.sum() == count - 1 and restarts[changes].all() and restarts.mean() < 0.25
        if is_sequential or is_simultaneous or re.search("(id|name|num|number)$", key):
            raise InputError(
                f"column {name!r} may distinguish several objects; confirm with --id-column {name}, or read "
                "the table as one object with --id-column none"
            )
