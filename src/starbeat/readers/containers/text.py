"""Delimited and whitespace-separated text, parsed in blocks by Arrow."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from starbeat.errors import InputError
from starbeat.readers.containers import sniffing
from starbeat.readers.containers.cells import split_lists
from starbeat.readers.containers.sniffing import COMMENT, WHITESPACE, TextFormat
from starbeat.readers.containers.table import Block, flatten_structs
from starbeat.readers.names import FLUXES, IDS, MAGNITUDES, TIMES, parse_name, to_key

BLOCK_CHARACTERS = 2**24
NUMERIC_ROW = re.compile(r"[ \t]*[-+\d.eE]+([ \t]+[-+\d.eE]+){1,4}[ \t]*\n")


def read_text(stream: TextIO, head: str, expected_names: Sequence[str] = ()) -> Iterator[Block]:
    """Yield blocks of rows. `head` was already read from `stream`; `expected_names` mark the header line."""
    text = _read_whole_lines(stream, head)
    if len(text) < BLOCK_CHARACTERS and not expected_names and NUMERIC_ROW.match(text):
        # Surveys come as thousands of such files, which need no sniffing.
        with suppress(ValueError):
            arrays = map(pa.array, np.loadtxt(text.splitlines(), ndmin=2).T.copy())
            columns = {f"col{n}": array for n, array in enumerate(arrays, 1)}
            yield Block(columns, "whitespace text", has_names=False)
            return
    expected_keys = {parse_name(name).key for name in expected_names}
    quote_ids = _make_id_quoter(text, expected_keys)
    lines = sniffing.get_head_lines(text := quote_ids(text))
    format = sniffing.detect_format(lines, expected_keys)
    preamble = "".join(lines[: format.data_start])
    text, section, first_row = text[len(preamble) :], 0, 0
    while True:
        for new_names, body in _split_sections(text, format):
            if new_names:
                format, section = replace(format, names=new_names), section + 1
            header = {"COMMENTS": preamble, "SECTION": section, "DELIMITER": format.delimiter}
            yield (block := replace(_parse_block(body, format), header=header, first_row=first_row))
            first_row += len(block)
        if not (text := quote_ids(_read_whole_lines(stream, ""))):
            return


def _make_id_quoter(text: str, expected_keys: set[str]) -> Callable[[str], str]:
    """Return a function that quotes first cells such as ``#1``, if the header in `text` starts with an id.

    A row remains a comment if its id without the comment mark is the id of other rows.
    """
    id_keys = {*IDS, *expected_keys} - {*TIMES, *MAGNITUDES, *FLUXES}
    lines = re.finditer(r'(?m)^[# "]*(\w[\w-]*)"?( *[,;|\t]| +)(.*)', text[: 2**16])
    headers = (line for line in lines if to_key(line[1]) in id_keys and not re.match(r"\s*[\d=:]", line[3]))
    if not (header := next(headers, None)):
        return str
    delimiter = re.escape(header[2].strip(" ")) or r"[ \t]"
    numeric_cells = rf"(?= *{delimiter}(?:.*{delimiter})? *[-+]?\.?\d[\d.,eE+-]* *{delimiter}.*\d)"
    marked_id = re.compile(rf"(?m)^((?:#|%|//)+)([^\s\"{delimiter.strip('[]')}]+){numeric_cells}")

    def quote_ids(body: str) -> str:
        if not ("#" in body or "%" in body or "//" in body):
            return body
        is_used = cache(lambda id: re.search(rf"(?m)^{re.escape(id)} *{delimiter}", body))
        return marked_id.sub(lambda match: match[0] if is_used(match[2]) else f'"{match[0]}"', body)

    return quote_ids


def _read_whole_lines(stream: TextIO, start: str) -> str:
    text = start + stream.read(BLOCK_CHARACTERS) + (line := stream.readline(BLOCK_CHARACTERS))
    if len(line) == BLOCK_CHARACTERS:
        raise InputError(f"it has a line of over {BLOCK_CHARACTERS:,} characters, so it is not a table")
    # A quoted cell may span lines, but a stray quote, as in 3", must not consume the whole file.
    for _ in range(100 if '"' in text and text.count('"') % 2 else 0):
        text += (line := stream.readline(2**16))
        if line.count('"') % 2:
            break
    return text if not text or text.endswith("\n") else text + "\n"


def _split_sections(text: str, format: TextFormat) -> Iterator[tuple[tuple[str, ...] | None, str]]:
    """Split `text` where a comment repeats the column names, perhaps in another order, as ASAS-3 does."""
    names, start = None, 0
    for comment in COMMENT.finditer(text) if COMMENT.match(format.header_line) else ():
        repeated = sniffing.parse_header(comment[0], format)
        if repeated and sorted(repeated) == sorted(format.names):
            yield names, text[start : comment.start()]
            names, start = tuple(repeated), comment.end()
    yield names, text[start:]


def _parse_block(body: str, format: TextFormat) -> Block:
    if "#" in body or "%" in body or "//" in body:
        body = COMMENT.sub("", body)
    body = f"\n{body}".replace(f"\n{format.header_line}", "\n")
    if format.delimiter == WHITESPACE:
        body = sniffing.DATE_THEN_CLOCK.sub(r"\1T", body) if ":" in body else body
        body = "\n".join([" ".join(line.split()) for line in body.split("\n")])
    elif f'{format.delimiter} "' in body:
        body = re.sub(rf'(?<={re.escape(format.delimiter)}) +"', '"', body)
    table = _parse_csv(body, format)
    if all(column.null_count for column in table.columns):
        table = table.filter(pc.is_valid(pc.coalesce(*table.columns)))
    names = [name or f"col{n}" for n, name in enumerate(format.names or table.column_names, 1)]
    columns = flatten_structs(table.rename_columns(names))
    return Block(
        {name: split_lists(array) for name, array in columns.items()} if "[" in body else columns,
        sniffing.FORMAT_NAMES[format.delimiter],
        units=dict(zip(names, format.units, strict=False)),
        has_names=bool(format.names),
        decimal_comma=format.decimal_comma,
    )


def _parse_csv(body: str, format: TextFormat) -> pa.Table:
    """Parse `body` into text columns. A row of the wrong width raises `InputError`."""
    names, encoded = [f"col{n + 1}" for n in range(format.width)], body.encode()
    invalid_rows: list[Any] = []

    def record_invalid_row(row: Any) -> str:
        if sniffing.is_data_line(row.text) and row.text.strip("-=+ \t\x1a"):
            invalid_rows.append(row)
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(encoded),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(encoded) + 1),
        csv.ParseOptions(
            delimiter=format.delimiter, newlines_in_values=True, invalid_row_handler=record_invalid_row
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, "str"), strings_can_be_null=True, null_values=[""]
        ),
    )
    if not invalid_rows:
        return table
    # Editors strip trailing tabs, and with them empty cells. A short last row alone means truncation.
    if format.delimiter == "\t" and not body.rstrip("\n").endswith("\n" + invalid_rows[0].text):
        padded = "\n".join(line + "\t" * (format.width - 1 - line.count("\t")) for line in body.split("\n"))
        if padded != body:
            return _parse_csv(padded, format)
    raise InputError(
        f"the row {invalid_rows[0].text[:80]!r} has {invalid_rows[0].actual_columns} values where the others "
        f"have {format.width}; the file may be truncated, so correct or remove that row"
    )
