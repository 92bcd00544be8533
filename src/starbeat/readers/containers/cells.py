"""Parsing of Arrow arrays, typed or textual, into numbers, dates, labels and ids."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.errors import InputError
from starbeat.lightcurve import Labels, as_days
from starbeat.lightcurve.coercion import Floats, Mask

ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)? ?(Z|[+-]\d\d(:?\d\d)?)?"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_UNDECODED = "\N{REPLACEMENT CHARACTER}"
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_ADVICE_BY_PATTERN = {
    r"\d[/.-]\w+[/.-]\d|\d:\d": "write dates as ISO 8601 (2024-02-01T03:30:00) or as Julian dates",
    r"[,.]": "use one decimal mark throughout, and no thousands separators or units",
    r"": "correct or empty that cell",
}


def is_text(array: pa.Array) -> bool:
    return array.type in (pa.string(), pa.large_string())


def match_cells(array: pa.Array, pattern: str) -> Mask:
    """Return which cells of the text `array` contain a match of the regular expression `pattern`."""
    return pc.match_substring_regex(array, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def contains_bytes(text: pa.Array, candidates: bytes) -> bool:
    """Return whether the buffer of `text` holds any of `candidates`: a fast test before `match_cells`."""
    return any(map(bytes(text.buffers()[2] or b"").__contains__, candidates))


def parse_numbers(array: pa.Array, name: str, decimal_comma: bool = False) -> Floats:
    """Return the column `name` as floats. Cells without digits are NaN; ``>13.7`` gives 13.7."""
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    if not (decimal_comma and is_text(array)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            floats = array if array.type == pa.float64() else array.cast(pa.float64(), safe=False)
            return floats.to_numpy(zero_copy_only=False)
    if not is_text(array):
        raise InputError(f"column {name!r} holds {array.type}, not numbers")
    text = pc.utf8_ltrim(pc.replace_substring(pc.utf8_trim(array, " \t\xa0:"), "\N{MINUS SIGN}", "-"), "<> ")
    point, thousands = (",", r"\.") if decimal_comma else (r"\.", ",")
    if (is_grouped := match_cells(text, rf"^[+-]?\d{{1,3}}({thousands}\d{{3}})+{point}\d+$")).any():
        text = pc.if_else(is_grouped, pc.replace_substring_regex(text, thousands, ""), text)
    text = pc.replace_substring_regex(text, r"(\d)[dD]([+-]\d)", r"\1e\2")
    is_valid = match_cells(text, _NUMBER.replace(r"\.", point))
    if (is_malformed := match_cells(text, r"\pN") & ~is_valid & ~match_cells(text, "^#")).any():
        _raise_malformed_number(array[int(is_malformed.argmax())].as_py(), name)
    return parse_numbers(pc.replace_substring(pc.if_else(is_valid, text, None), ",", "."), name)


def _raise_malformed_number(cell: str, name: str) -> NoReturn:
    require_decoded([cell])
    advice = next(advice for pattern, advice in _ADVICE_BY_PATTERN.items() if re.search(pattern, cell))
    if re.match(r"(?i)ra|de", name) and re.search(r"\d[: hd]\d", cell):
        advice = "give positions in decimal degrees"
    raise InputError(f"column {name!r} holds {cell!r}, which is not a plain number; {advice}")


def contains_dates(array: pa.Array) -> bool:
    if not is_text(array):
        return bool(pa.types.is_timestamp(array.type) or pa.types.is_date(array.type))
    return any(cell and re.fullmatch(ISO_DATE, cell.strip()) for cell in array[:5].to_pylist())


def parse_dates(array: pa.Array, name: str) -> Floats:
    """Return timestamps or ISO 8601 dates as Julian dates. They are in UTC unless they name a zone."""
    if is_text(array):
        text = pc.if_else(match_cells(array, r"\d"), pc.utf8_trim_whitespace(array), None)
        has_zone = match_cells(text, r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$").any()
        text = pc.replace_substring_regex(text, r"(\.\d{6})\d+| (Z|[+-][\d:]+)$", r"\1\2")
        try:
            array = text.cast(pa.timestamp("us", "UTC" if has_zone else None))
        except pa.ArrowInvalid as error:
            raise InputError(f"column {name!r} must hold ISO 8601 dates of one form ({error})") from None
    return as_days(array.to_numpy(zero_copy_only=False))


def parse_labels(array: pa.Array, *, validate: bool = True) -> Labels:
    """Return cells as trimmed text; a null is the empty label. The names may repeat."""
    if pa.types.is_dictionary(array.type) and len(array.dictionary) > len(array):
        array = array.dictionary_decode()
    encoded = array if pa.types.is_dictionary(array.type) else pc.dictionary_encode(array)
    names = [(name or "").strip().replace("\xa0", " ") for name in encoded.dictionary.cast("str").to_pylist()]
    require_decoded(names if validate else ())
    codes = encoded.indices.cast(pa.int64())
    if codes.null_count:
        codes, names = codes.fill_null(len(names)), [*names, ""]
    return Labels(codes.to_numpy(), tuple(names))


def require_decoded(texts: Iterable[str]) -> None:
    """Raise `InputError` if any of `texts` held bytes that are not UTF-8."""
    if invalid := next((text.replace(_UNDECODED, "?") for text in texts if _UNDECODED in text), None):
        raise InputError(f"{invalid!r} is in another encoding, such as Windows-1252; save the file as UTF-8")


def _trim_text(text: pa.Array) -> pa.Array:
    """Validate the encoding of `text`, trim it, and replace empty cells by nulls."""
    require_decoded(text.filter(pc.match_substring(text, _UNDECODED))[:1].to_pylist())
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text)


def parse_ids(array: pa.Array, name: str) -> pa.Array:
    """Return ids as trimmed text, null where empty. Ids that were rounded raise `InputError`."""
    if pa.types.is_floating(array.type):
        values = array.to_numpy(zero_copy_only=False)
        if (np.spacing(np.abs(values)) > 1).any():
            raise InputError(f"the ids in {name!r} are floats that have lost digits; save them as text")
        if (np.isnan(values) | (values == np.round(values))).all():
            array = pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
    if pa.types.is_integer(array.type):
        return array.cast(pa.string())
    text = _trim_text(pc.replace_substring(array.cast(pa.string()), "\xa0", " "))
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pa.array([id and unicodedata.normalize("NFC", id) for id in text.to_pylist()], pa.string())
    if id := next(filter(_ROUNDED_ID.fullmatch, text[:100].drop_null().to_pylist()), None):
        raise InputError(f"the id {id!r} in {name!r} was rounded, as spreadsheets do; save the ids as text")
    return text


def infer_type(array: pa.Array, decimal_comma: bool) -> pa.Array:
    """Cast text to integers or floats if that loses nothing, such as a leading zero. Decode binary cells."""
    was_encoded = pa.types.is_dictionary(array.type)
    array = array.dictionary_decode() if was_encoded else array
    if "binary" in str(array.type):
        cells = array.to_pylist()
        return pa.array([None if cell is None else cell.decode(errors="backslashreplace") for cell in cells])
    if was_encoded or not is_text(array):
        return array
    text = _trim_text(array)
    for data_type in () if match_cells(text, r"^(0\d|\+|\d{19})").any() else (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            return (pc.replace_substring(text, ",", ".") if decimal_comma else text).cast(data_type)
    return text


def split_lists(array: pa.Array) -> pa.Array:
    """Convert text cells such as ``[1.5,2.5]`` to lists of text. Any other column is returned unchanged."""
    if not is_text(array) or not pc.any(pc.starts_with(array, "[")).as_py():
        return array
    if not pc.all(pc.match_substring_regex(array, r"^(\[.*\]|null|)$")).as_py():
        return array
    items = pc.replace_substring(pc.utf8_trim(array, "[] "), '"', "")
    has_items = match_cells(array, r"^\[") & match_cells(items, ".")
    return pc.split_pattern(pc.if_else(has_items, items, None), ",")
