"""The AAVSO's classic download format, which is not valid CSV.

It may lack a header. Rows have up to 25 cells, and comments hold delimiters, newlines and unbalanced quotes.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import TextIO

import pyarrow as pa

from starbeat.errors import InputError
from starbeat.readers.containers.table import Block

_COLUMNS = (
    *("JD", "Magnitude", "Uncertainty", "HQuncertainty", "Band", "Observer Code", "Comment Code(s)"),
    *("Comp Star 1", "Comp Star 2", "Charts", "Comments", "Transformed", "Airmass", "Validation Flag"),
    *("Cmag", "Kmag", "HJD", "Star Name", "Observer Affiliation", "Measurement Method", "Grouping Method"),
    *("ADS Reference", "Digitizer", "Credit"),
)
_OBSERVER, _COMMENTS, _STAR = map(_COLUMNS.index, ("Observer Code", "Comments", "Star Name"))
_HEADER = (
    r"(?i)JD([,\t;|])Magnitude\1Uncertainty\1HQ ?uncertainty\1Band\1Observer ?Code(\1[^,\t;|]*){7}\1Valid"
)
_ROW = (
    r"(?m)^2[34]\d{5}[.\d]*([,\t;|])[<>]?[-\d.]+:?\1[\d.]*\1[\d.]*\1(Vis\.|[A-Za-z][^,\t;|]*\1\w+(\1.*){8})"
)
_BLOCK_ROWS = 2**17


def detect_delimiter(head: str) -> str | None:
    """Return the delimiter if `head` is the start of an AAVSO download, and otherwise None."""
    match = re.match(_HEADER, head.lstrip())
    preamble = re.split(r"2[34]\d{5}", head, maxsplit=1)[0]
    if not match and not re.search(r"(?i)mag|flux|err|jd|\btime", preamble):
        match = re.search(_ROW, re.sub(r"\n(?!\d{7})", " ", "\n" + head[:4000].replace('"', "")))
    return match and match[1]


def read_download(stream: TextIO, head: str, delimiter: str) -> Iterator[Block]:
    lines = itertools.chain(io.StringIO(head + stream.readline(2**20)), stream)
    batches = itertools.batched(_iter_records(lines, delimiter), _BLOCK_ROWS, strict=False)
    for index, records in enumerate(itertools.chain([next(batches, ())], batches)):
        rows = [dict(zip(_COLUMNS, _split_record(record, delimiter), strict=False)) for record in records]
        columns = {name: pa.array([row.get(name) or None for row in rows], pa.string()) for name in _COLUMNS}
        yield Block(columns, "text", first_row=index * _BLOCK_ROWS)


def _iter_records(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """Join lines into records. A line that does not start with a date continues a comment, or is a header."""
    date, cell, record = r'"?\d[\d.,eE+]{6,}"?', f"[^{delimiter}]*[{delimiter}]", ""
    # A row whose date is unusable is recognised by its magnitude, errors and band, so that it is counted.
    record_start = re.compile(rf'{date}([{delimiter}]|$)|{cell}"?[<>]?\d+\.\d{cell * 3}"?[A-Za-z]{cell * 9}')
    for line in lines:
        if record_start.match(line):
            yield from filter(None, [record])
            record = line.rstrip("\n")
        elif record and not re.match(_HEADER, line):
            record += " " + line.rstrip("\n")
    if record and record.count(delimiter) < _OBSERVER:
        raise InputError(f"the row {record[:80]!r} ends early; the file may be truncated, so remove that row")
    yield from filter(None, [record])


def _split_record(record: str, delimiter: str) -> list[str]:
    is_quoted = '"' in record and not (record := record.replace('\\"', "")).count('"') % 2
    cells = next(csv.reader([record], delimiter=delimiter)) if is_quoted else record.split(delimiter)
    # Delimiters in an unquoted comment shift the cells Transformed, Airmass and Validation Flag.
    for end in range(_COMMENTS + 1, len(cells) - _STAR + _COMMENTS + 1):
        if re.fullmatch(r"(?i)(yes|no|[01]|) [-\d.]* [A-Z]", " ".join(cells[end : end + 3])):
            cells[_COMMENTS:end] = [delimiter.join(cells[_COMMENTS:end])]
            break
    return [cell.strip() for cell in cells]
