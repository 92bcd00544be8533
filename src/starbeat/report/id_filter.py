"""A Bloom filter of all the catalogue's ids, by which the page tells them from another survey's."""

import zlib
from pathlib import Path

import numpy as np

from starbeat.report.packing import pack_array
from starbeat.survey.selection import iter_batches

_BYTES_PER_ID = 2
_MIN_BYTES, _MAX_BYTES = 50_000, 1_000_000


def pack_id_filter(catalog: Path, row_count: int) -> dict[str, str]:
    """Return a bit array in which each id sets the bit at its CRC-32, modulo the number of bits."""
    bits = np.zeros(8 * min(max(row_count * _BYTES_PER_ID, _MIN_BYTES), _MAX_BYTES), bool)
    for rows in iter_batches(catalog, ("id",)):
        bits[[zlib.crc32(object_id.encode()) % len(bits) for object_id in rows["id"].to_pylist()]] = True
    return pack_array(np.packbits(bits, bitorder="little"), "u1")
