"""Detection of a text table's delimiter, decimal mark and header from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from starbeat.errors import InputError
from starbeat.readers.containers.cells import ISO_DATE
from starbeat.readers.names import BANDS, FLUXES, IDS, MAGNITUDES, TIMES, parse_name, to_key

HEAD_ROWS = 60
WHITESPACE = " "
FORMAT_NAMES = {
    **{"\t": "tab-separated text", ";": "semicolon-separated text", ",": "CSV"},
    **{"|": "bar-separated text", WHITESPACE: "whitespace text"},
}
COMMENT = re.compile(r"^[ \t]*(?:#|%|//).*\n", re.MULTILINE)
DATE_THEN_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d) +(?=\d\d:\d\d)")
_NUMERIC = re.compile(rf"[<>]?[+\-\N{{MINUS SIGN}}]?(\d[\d.,]*|[.,]\d+)([eEdD][+-]?\d+)?|{ISO_DATE}")
_EMPTY = re.compile(r"|nan|null|none|n/?a", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d]")
_TYPE_NAMES = ("", "char", "str", "string", "text", "int", "long", "none", "null", "na")


@dataclass(frozen=True)
class TextFormat:
    """`width` is the number of columns, and `data_start` the index of the first line of data."""

    delimiter: str
    width: int
    data_start: int = 0
    names: tuple[str, ...] = ()
    header_line: str = ""
    units: tuple[str, ...] = ()
    decimal_comma: bool = False
    has_trailing_delimiter: bool = False


def get_head_lines(text: str) -> list[str]:
    """Return the lines of `text` up to the last of its first `HEAD_ROWS` data lines."""
    lines, row_count = [], 0
    for line in io.StringIO(text[: 2**22]):
        lines.append(line)
        if (row_count := row_count + is_data_line(line)) == HEAD_ROWS:
            break
    return lines


def is_data_line(line: str) -> bool:
    return bool(line.strip(' \t\n,;|"')) and not COMMENT.match(line)


def _split_line(line: str, delimiter: str) -> list[str]:
    line = (
        " ".join(DATE_THEN_CLOCK.sub(r"\1T", line).split()) if delimiter == WHITESPACE else line.rstrip("\n")
    )
    if '"' in line:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(delimiter)]


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if _NUMERIC.fullmatch(cell))


def detect_format(lines: list[str], expected_keys: set[str]) -> TextFormat:
    """Choose the delimiter that yields most numbers; among equals, one for which a header exists."""
    if not (rows := list(filter(is_data_line, lines))):
        raise InputError("it has no rows of data")
    if "label" in expected_keys:
        return _find_header_by_keys(lines, expected_keys) or _make_format_from_header(lines, rows[0])
    delimiters = [mark for mark in FORMAT_NAMES if mark == WHITESPACE or mark in "".join(rows[-8:])]
    samples = {mark: [_split_line(row, mark) for row in rows[-8:]] for mark in delimiters}
    scores = {mark: sum(_count_numbers(row) for row in samples[mark] if len(row) > 1) for mark in delimiters}
    if not max(scores.values()):
        if by_keys := _find_header_by_keys(lines, expected_keys):
            return by_keys
        raise InputError(f"it has no rows of numbers; it ends with {rows[-1].strip()[:80]!r}")
    headerless: list[TextFormat] = []
    for delimiter in (mark for mark in scores if scores[mark] == max(scores.values())):
        sample = list(filter(_count_numbers, samples[delimiter]))
        widths = Counter(map(len, sample))
        numbers = [cell for row in sample for cell in row if _NUMERIC.fullmatch(cell) and ":" not in cell]
        marks = Counter(mark for cell in numbers for mark in re.findall(r"[.,](?=[^.,]*$)", cell))
        format = TextFormat(delimiter, widths.most_common(1)[0][0], decimal_comma=marks[","] > marks["."])
        format = replace(format, has_trailing_delimiter=not any(row[-1] for row in sample))
        if (format := _find_header(lines, format, expected_keys)).names:
            return format
        if not headerless or len(widths) == 1:
            headerless.append(format)
    for line in filter(is_data_line, lines[: (format := headerless[-1]).data_start]):
        if _is_light_curve_header(names := re.split(r"[,;|\s]+", line.strip()), expected_keys):
            raise InputError(
                f"its header has {len(names)} names ({line.strip()[:80]}) but its rows have {format.width} "
                "values; look for decimal commas in a comma-separated file, or spaces inside names"
            )
    return format


def _is_light_curve_header(names: Sequence[str], expected_keys: set[str]) -> bool:
    keys = {parse_name(name).key for name in names}
    has_brightness = re.search("mag|flux|err|jy", " ".join(keys)) or keys & {*MAGNITUDES, *FLUXES}
    return bool(keys & expected_keys or (keys.intersection(TIMES) and (has_brightness or BANDS & {*names})))


def parse_header(line: str, format: TextFormat) -> list[str] | None:
    """Return the cells of `line` if they can be the column names, and otherwise None."""
    line = line.lstrip("#%/ ") if COMMENT.match(line) else line
    # "time (d)" and "HJD - 2450000" are one name each, even in a whitespace-separated file.
    compact = re.sub(r"\s+(?=[(\[])|(?<=JD)\s+(?=-)|(?<=JD-)\s+|(?<=JD -)\s+", "", line)
    compact = re.sub(r"[(\[][^)\]]*[)\]]", lambda match: match[0].replace(" ", ""), compact)
    for delimiter in (format.delimiter, ",", "\t", WHITESPACE):
        names = [name.rstrip(",") for name in _split_line(compact if delimiter == " " else line, delimiter)]
        if len(names) == format.width + 1 and not names[-1]:
            names.pop()
        elif len(names) == format.width - 1 and format.has_trailing_delimiter:
            names.append("")
        if len(names) == format.width and not _count_numbers(names) and sum(map(bool, names)) > 1:
            return names
    return None


def _find_header(lines: list[str], format: TextFormat, expected_keys: set[str]) -> TextFormat:
    """Return `format` with the header line, which may follow titles and comments, and any row of units."""

    def split_row(index: int) -> list[str]:
        return _split_line(lines[index], format.delimiter) if is_data_line(lines[index]) else []

    data_indices: list[int] = []
    headers: dict[int, list[str]] = {}
    for index, line in enumerate(lines):
        if len(cells := split_row(index)) == format.width and _count_numbers(cells):
            data_indices.append(index)
            if len(data_indices) > 3:
                break
        elif (not data_indices or cells) and (candidate := parse_header(line, format)):
            headers[index] = candidate
    recognised = [index for index in headers if _is_light_curve_header(headers[index], expected_keys)]
    leading = [index for index in reversed(headers) if index < data_indices[0]]
    ranked = [index for index in leading if index in recognised] + recognised
    ranked += [index for index in leading if is_data_line(lines[index]) and _LETTER.search(lines[index])]
    # A commented "phase mag err" is a header too, though not of a light curve.
    for index, names in reversed(headers.items()):
        if {parse_name(name).key for name in names} & {"mag", "flux"} and "err" in lines[index].lower():
            ranked.append(index)
    if not ranked:
        starts = (index for index in data_indices if _count_numbers(split_row(index)) > 1)
        return replace(format, data_start=next(starts, data_indices[0]))
    names, start, units = headers[ranked[0]], ranked[0] + 1, tuple[str, ...]()
    while start < len(lines):
        cells = split_row(start)
        ids = [cell for name, cell in zip(names, cells, strict=False) if to_key(name) in IDS]
        is_data = _count_numbers(cells) or any(to_key(id) not in _TYPE_NAMES for id in ids)
        if cells and (is_data or all(map(_EMPTY.fullmatch, cells)) or start > ranked[0] + 3):
            break
        if len(cells) == format.width and not units and _LETTER.search(lines[start]):
            units = tuple(cell.strip("()[]") for cell in cells)
        start += 1
    return replace(format, data_start=start, names=tuple(names), header_line=lines[ranked[0]], units=units)


def _make_format_from_header(lines: list[str], header_line: str) -> TextFormat:
    text = header_line.lstrip("#% ")
    delimiter = next((mark for mark in FORMAT_NAMES if mark in text), ",")
    names = tuple(_split_line(text, delimiter))
    return TextFormat(delimiter, len(names), lines.index(header_line) + 1, names, header_line)


def _find_header_by_keys(lines: list[str], expected_keys: set[str]) -> TextFormat | None:
    """Find the line with most of `expected_keys`, for a table of labels, which may hold no number."""
    formats = (_make_format_from_header(lines, line) for line in lines[:HEAD_ROWS] if line.strip())
    counts = Counter({format: len(expected_keys & {*map(to_key, format.names)}) for format in formats})
    return next((format for format, count in counts.most_common(1) if count), None)
