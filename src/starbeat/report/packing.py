"""Columns and light curves in the compact form that the page's ``data.js`` unpacks."""

import base64
import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from starbeat.report.limits import classify_values
from starbeat.survey.curve_sample import POINT_TYPES
from starbeat.survey.selection import get_float_column

_PRECISE_COLUMNS = re.compile(r"(period|runner_up_\d|epoch|time|frequency|^ra|^dec)$")
_MAX_TEXT_LENGTH = 400
_MIN_SEGMENT_POINTS = 20
_MAX_RANGE_RATIO = 30
"""Outliers are clipped to this many times the central 90%'s range, so that they cost no precision."""
_MAX_OUTLIER_COUNT = 2
"""More points than this far from the rest are an eclipse or a flare."""


def pack_array(values: ArrayLike, dtype: str) -> dict[str, str]:
    return {
        "type": dtype,
        "data": base64.b64encode(np.asarray(values).astype(f"<{dtype}").tobytes()).decode(),
    }


def pack_texts(texts: list[Any]) -> dict[str, Any]:
    codes: dict[Any, int] = {}
    return pack_array([codes.setdefault(text, len(codes)) for text in texts], "u2") | {"texts": list(codes)}


def pack_column(rows: pa.Table, field: pa.Field) -> dict[str, Any]:
    annotations = {key.decode(): value.decode() for key, value in (field.metadata or {}).items()}
    unit = annotations.get("unit", "").replace("yr(1/2)", "√yr")
    column: dict[str, Any] = {
        "name": field.name,
        "unit": unit,
        "description": annotations.get("description", ""),
    }
    is_integer = pa.types.is_integer(field.type)
    if is_integer or pa.types.is_floating(field.type):
        values = get_float_column(rows, field.name)
        magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
        if not (is_integer and (magnitudes >= 2**53).any()):
            is_precise = is_integer or bool(_PRECISE_COLUMNS.search(field.name))
            needs_double = (
                (magnitudes > 1e6).any() or (magnitudes < 1e-37).any() or (is_precise and not is_integer)
            )
            digits = 16 if is_integer else 10 if is_precise else 4
            if (kinds := classify_values(rows, field.name)).any():
                column["kinds"] = pack_array(kinds, "u1")
            return column | pack_array(values, "f8" if needs_double else "f4") | {"digits": digits}
    limit = None if field.name in ("id", "flags", "warnings") else _MAX_TEXT_LENGTH
    column["is_boolean"] = pa.types.is_boolean(field.type)
    cells = [str(cell).lower() if isinstance(cell, bool) else cell for cell in rows[field.name].to_pylist()]
    return column | pack_texts(["" if cell is None else str(cell)[:limit] for cell in cells])


def _assign_series(band: NDArray[Any], segment: NDArray[Any]) -> NDArray[Any]:
    """Return a code for each band and segment. A band's segments that are too short to level share a code."""
    if not segment.any():
        return band
    code = band.astype(np.int64) << 32
    _, indices, counts = np.unique(code + segment, return_inverse=True, return_counts=True)
    return code + np.where(counts[indices] >= _MIN_SEGMENT_POINTS, segment + 1, 0)


def _pack_curve(points: dict[str, NDArray[Any]]) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """Return a header and seven bytes per point.

    Those are 32 bits of the span, 16 of the range, and the error on a logarithmic scale.
    """
    code = _assign_series(points["band"], points["segment"])
    order = np.argsort(code, kind="stable")
    time, value, error, band = (points[name][order] for name in ("time", "value", "error", "band"))
    ranks = np.array([0, min(_MAX_OUTLIER_COUNT, len(value) // 20), len(value) // 20])
    minimum, inlier_low, low, maximum, inlier_high, high = np.sort(value)[[*ranks, *(-1 - ranks)]].tolist()
    if margin := _MAX_RANGE_RATIO * (high - low):
        minimum, maximum = max(minimum, inlier_low - margin), min(maximum, inlier_high + margin)
    start, span, extent = time.min(), np.ptp(time) or 1.0, (maximum - minimum) or 1.0
    ends = [*(np.flatnonzero(code[order][1:] != code[order][:-1]) + 1).tolist(), len(code)]
    header = {
        "time": [start, span],
        "value": [minimum, extent],
        "series": [[int(band[end - 1]), end] for end in ends],
    }
    return header, [
        np.rint((time - start) / span * (2**32 - 1)).astype("u4"),
        np.rint(((value - minimum) / extent).clip(0, 1) * (2**16 - 1)).astype("u2"),
        np.rint(220 + 12 * np.log2(error.astype(float) / extent + 1e-30)).clip(0, 255).astype("u1"),
    ]


def pack_curves(curves: pa.Table) -> dict[str, Any]:
    headers = curves.drop_columns(list(POINT_TYPES)).to_pylist()
    lists = {name: curves[name].combine_chunks() for name in POINT_TYPES}
    flat = {name: column.values.to_numpy() for name, column in lists.items()}
    offsets, pieces = lists["time"].offsets.to_pylist(), [[np.zeros(0, "u1")] * 3]
    for index, header in enumerate(headers):
        points = slice(offsets[index], offsets[index + 1])
        scales, arrays = _pack_curve({name: values[points] for name, values in flat.items()})
        header |= scales
        pieces.append(arrays)
    time, value, error = map(np.concatenate, zip(*pieces, strict=True))
    arrays_by_name = {
        "time": pack_array(time, "u4"),
        "value": pack_array(value, "u2"),
        "error": pack_array(error, "u1"),
    }
    return {"objects": headers, **arrays_by_name}
