"""A bounded sample of light curves, kept beside the catalogue so that a report never needs the input.

It is an Arrow file with a row for each object, highest priority first, and is hidden so that it is never
read as input. It is written after the catalogue, by reading again only the parts that hold those objects, so
threads, clusters and resumed runs give the same file.
"""

import functools
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from starbeat.catalog.storage import METADATA_KEY
from starbeat.disk import require_known_version, write_atomically
from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.readers.objects.assemble import ReadResult
from starbeat.readers.planning.partitions import Partition
from starbeat.survey.selection import BACKGROUND, GROUPING_COLUMNS, assign_groups, rank_rows, read_rows

FORMAT_VERSION = 1
MAX_CURVES = 5000
MAX_BACKGROUND_CURVES = 500
MAX_POINTS = 1_300_000
MAX_POINTS_PER_CURVE = 4000
POINT_TYPES = {"time": "f8", "value": "f8", "error": "f4", "band": "i2", "segment": "i4"}
_ECLIPSE_COLUMNS = ("period", "primary_time", "eclipse_duration")
_SCHEMA = pa.schema(
    {"id": pa.string(), "kind": pa.string(), "unit": pa.string(), "n_points": pa.int64()}
    | {"band_names": pa.list_(pa.string())}
    | {name: pa.list_(pa.from_numpy_dtype(np.dtype(kind))) for name, kind in POINT_TYPES.items()}
)


class CachedPart:
    """A part that is read only once. A small run on this machine can afford to hold its whole input."""

    MAX_INPUT_POINTS = 2 * MAX_POINTS

    def __init__(self, part: Partition) -> None:
        self._part, self.n_objects, self._read = part, part.n_objects, functools.cache(part.read)

    def read(self) -> ReadResult:
        return self._read()

    def __reduce__(self) -> tuple[Any, ...]:
        return CachedPart, (self._part,)


def _sample_points(curve: LightCurve, eclipse: dict[str, float | None]) -> NDArray[np.intp]:
    """Return the indices of the points to keep. Up to half of them are near a primary eclipse.

    A long curve is thinned at random, since every n-th point of a regular cadence would alias.
    """
    if len(curve) <= MAX_POINTS_PER_CURVE:
        return np.arange(len(curve))
    period, epoch, duration = (eclipse.get(name) or np.nan for name in _ECLIPSE_COLUMNS)
    priority = np.random.default_rng(0).permutation(len(curve))
    offset = (curve.time[priority] - epoch + period / 2) % period - period / 2
    is_near = np.abs(offset) < 2 * duration
    is_near &= is_near.cumsum() <= MAX_POINTS_PER_CURVE // 2
    return np.sort(np.append(priority[is_near], priority[~is_near])[:MAX_POINTS_PER_CURVE])


def _build_record(curve: LightCurve, eclipse: dict[str, float | None]) -> dict[str, Any]:
    indices = _sample_points(curve, eclipse)
    attributes = {name: getattr(curve, name) for name in ("id", "kind", "unit", "band_names")}
    points = {name: getattr(curve, name)[indices].astype(kind) for name, kind in POINT_TYPES.items()}
    return attributes | {"n_points": len(curve)} | points


def write_curves(
    path: Path,
    catalog: Path,
    parts: Sequence[Partition],
    is_reused: Sequence[NDArray[np.bool_]],
    previous_curves: pa.Table | None,
    input_fingerprint: str,
) -> None:
    """Write the curves of the catalogue's highest-priority rows.

    ``is_reused`` has an array for each of ``parts``, with an entry for each of its rows. A row that an update
    reused takes its curve from ``previous_curves`` if it is there, which saves reading its part again.
    """
    rows = rank_rows(catalog, MAX_CURVES)
    candidates = read_rows(catalog, rows, ("id", "n_points", *GROUPING_COLUMNS, *_ECLIPSE_COLUMNS))
    is_background = np.isin(assign_groups(candidates), BACKGROUND)
    is_kept = ~is_background | (is_background.cumsum() <= MAX_BACKGROUND_CURVES)
    point_counts = candidates["n_points"].to_numpy().clip(max=MAX_POINTS_PER_CURVE)
    is_kept &= (point_counts * is_kept).cumsum() <= MAX_POINTS
    ids, rows = candidates["id"].filter(is_kept), rows[is_kept]
    table = _SCHEMA.empty_table()
    if previous_curves:
        reused_ids = ids.filter(np.concatenate(is_reused)[rows])
        table = previous_curves.filter(pc.is_in(previous_curves["id"], reused_ids)).replace_schema_metadata()
    available_ids, missing_ids = set(table["id"].to_pylist()), defaultdict(set)
    part_numbers = np.cumsum(list(map(len, is_reused))).searchsorted(rows, "right")
    for id, number in zip(ids.to_pylist(), part_numbers, strict=True):
        if id not in available_ids:
            missing_ids[number].add(id)
    rows_by_id = {row["id"]: row for row in candidates.to_pylist()}
    records = [
        _build_record(curve, rows_by_id[curve.id])
        for number, part_ids in sorted(missing_ids.items())
        for curve in parts[number].read().curves
        if curve.id in part_ids and len(curve)
    ]
    table = pa.concat_tables([table, pa.Table.from_pylist(records, _SCHEMA)])
    table = table.take(pc.index_in(ids.unique(), table["id"]).drop_null())
    # The catalogue counts one band's points, so other bands can take the total past the limit.
    table = table[: pc.list_value_length(table["time"]).to_numpy().cumsum().searchsorted(MAX_POINTS, "right")]
    stamp = json.dumps({"format_version": FORMAT_VERSION, "input": input_fingerprint})
    table = table.combine_chunks().replace_schema_metadata({METADATA_KEY: stamp})
    with write_atomically(path) as temporary, pa.ipc.new_file(str(temporary), table.schema) as writer:
        writer.write(table)


def read_curves(path: Path, metadata: dict[str, Any]) -> pa.Table:
    """Return the curves of the catalogue with ``metadata``; none if ``path`` is absent or another run's."""
    if not path.exists():
        return _SCHEMA.empty_table()
    try:
        with pa.OSFile(str(path)) as file:
            table = pa.ipc.open_file(file).read_all()
        stamp = json.loads(table.schema.metadata[METADATA_KEY])
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged; delete it for a report without light curves") from None
    require_known_version(path, stamp["format_version"], FORMAT_VERSION)
    return table if stamp["input"] == metadata["input"] else _SCHEMA.empty_table()
