"""Object ids, which stay in Arrow until assembly: a block of a shuffled survey has as many as rows."""

import hashlib
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.lightcurve.coercion import Integers
from starbeat.readers.containers import cells
from starbeat.readers.containers.table import Block
from starbeat.readers.dialects.layout import Layout
from starbeat.readers.objects.origin import Origin

NO_ID = "(no id)"
NO_OBJECT = "(no object)"  # Rows that belong to no object, such as asteroids: counted, but not catalogued.
_SUMMARY_LABEL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|average|avg|mean|median|count|min|max):?")
_HASH_TABLES = np.frombuffer(hashlib.shake_128(b"starbeat").digest(64 * 256 * 8), "<i8").reshape(64, 256)


def get_object_ids(block: Block, layout: Layout, origin: Origin) -> pa.Array:
    """Return the object id of each row of `block`, as text."""
    dialect = layout.dialect
    if not layout.id:
        keywords = (pattern.rpartition(" ") for pattern in dialect.id_keywords)
        stated = (f"{prefix} {id}".strip() for prefix, _, key in keywords if (id := block.get_keyword(key)))
        name = next(stated, origin.name)
        if layout.is_nested and (len(block) > 1 or block.first_row):
            return pa.array([f"{name}#{block.first_row + row}" for row in range(len(block))], pa.string())
        return pa.repeat(pa.scalar(name, pa.string()), len(block))
    parts = [cells.parse_ids(block.columns[name], name) for name in layout.id]
    ids = pc.binary_join_element_wise(*parts, ".") if len(parts) > 1 else parts[0]
    if dialect.id_is_optional and ids.null_count and pc.count_distinct(ids).as_py() <= 1:
        return ids.fill_null(pc.max(ids).as_py() or origin.name)
    for label in filter(_SUMMARY_LABEL.fullmatch, ids[-4:].drop_null().to_pylist()):
        if pc.sum(is_summary := pc.equal(ids, label)).as_py() == 1:
            ids = pc.if_else(is_summary, NO_OBJECT, ids)
    if dialect.null_id:
        return pc.if_else(pc.equal(ids, dialect.null_id), NO_OBJECT, ids).fill_null(NO_OBJECT)
    if dialect.ids_ignore_case:
        spellings = ids.fill_null(NO_ID).to_pylist()
        commonest = {_fold_case(id): id for id, _ in reversed(Counter(spellings).most_common())}
        return pa.array([commonest[_fold_case(id)] for id in spellings], pa.string())
    return ids.fill_null(NO_ID)


def _fold_case(id: str) -> str:
    return "".join(id.upper().split())


def hash_id_runs(ids: pa.Array) -> tuple[Integers, Integers]:
    """Return the start of each run of equal values in the non-empty `ids`, and a 64-bit hash of its id."""
    starts = np.flatnonzero(np.append(True, pc.not_equal(ids[1:], ids[:-1]).to_numpy(zero_copy_only=False)))
    _, offset_buffer, text_buffer = ids.take(starts).buffers()
    offsets, text = (
        np.frombuffer(offset_buffer, np.int32)[: len(starts) + 1],
        np.frombuffer(text_buffer, "u1"),
    )
    # Tabulation hashing. Two ids that collide only share a partition; they remain two objects.
    hashes, lengths = np.zeros(len(starts), np.int64), np.diff(offsets)
    for position in range(lengths.max()):
        byte = text.take(offsets[:-1] + position, mode="clip")
        hashes += _HASH_TABLES[position % len(_HASH_TABLES)].take(byte) * (position < lengths)
    return starts, hashes
