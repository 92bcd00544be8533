"""Early rejection of an object with too many rows, before they exhaust the memory."""

import csv
from pathlib import Path

import pyarrow.compute as pc

from starbeat.errors import InputError
from starbeat.lightcurve import MAX_POINTS
from starbeat.readers.containers.opening import open_decompressed
from starbeat.readers.containers.table import Block
from starbeat.readers.dialects.layout import Layout

TOO_MANY_ROWS = f"it has over {MAX_POINTS:,} rows, the limit for one object; bin or split it"
_MIN_ROWS_TO_CHECK = 50_000


def require_text_within_limit(path: Path, block: Block, layout: Layout) -> None:
    """If the first `block` of a text file holds one object, count its lines without parsing them."""
    if (
        len(block) < _MIN_ROWS_TO_CHECK
        or not (delimiter := block.header.get("DELIMITER"))
        or layout.is_nested
    ):
        return
    ids = {list(block.columns).index(name): pc.unique(block.columns[name]).to_pylist() for name in layout.id}
    line_count = 0
    with open_decompressed(path) as stream:
        while len(pieces := (chunk := stream.read(2**20)).rsplit(b"\n", 2)) == 3:
            line = " ".join(pieces[1].decode(errors="replace").split(None if delimiter == " " else "\r"))
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if any(cells[index : index + 1] != [str(id).strip() for id in ids[index]] for index in ids):
                return
            if (line_count := line_count + chunk.count(b"\n") * bool(line.strip())) > MAX_POINTS + 1000:
                raise InputError(TOO_MANY_ROWS)
