"""Detection of a file's compression and format from its contents."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from compression import bz2, gzip, lzma, zstd
from pathlib import Path
from typing import IO, Any

from starbeat.errors import InputError
from starbeat.readers.containers import aavso
from starbeat.readers.containers.memory import from_json
from starbeat.readers.containers.parquet import ParquetFile
from starbeat.readers.containers.table import Block
from starbeat.readers.containers.text import read_text

PARQUET_MAGIC = b"PAR1"
MAX_CHARACTERS = 500_000_000
_CODECS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma, rb"\(\xb5/\xfd": zstd}
_ASTROPY_TEXT_SIGNATURES = {
    "ECSV": r"\A\s*# %ECSV",
    "IPAC": r"\A(\s*\\.*\n)*\s*\|.*\|\s*\n\|\s*(char|double|float|int|long|real|date|[cdfilr])\s*\|",
    "CDS/MRT": "Byte-by-byte Description",
}
_UNSUPPORTED_SIGNATURES = {
    rb"PK\x03\x04": "it is a zip archive or a workbook; unpack it, or save the sheet as CSV",
    rb".{257}ustar": "it is a tar archive; unpack it, and give its directory",
    rb"7z\xbc\xaf": "it is a 7z archive; unpack it",
    rb"\x89HDF": "it is an HDF5 file; save its table as Parquet, FITS or CSV",
    rb"Obj\x01": "it is an Avro file; save its table as Parquet",
    rb"\xff\xfe|\xfe\xff|\0?([\t-~]\0){8}": "its text is in UTF-16; save it as UTF-8",
    rb".*\0": "it is binary, and in no format that starbeat reads",
}


def open_decompressed(path: Path) -> IO[bytes]:
    if path.is_fifo() or path.is_char_device():
        raise InputError("it is a pipe or a device, which can be read only once; save it to a file first")
    stream = path.open("rb")
    if not (codec := next((_CODECS[magic] for magic in _CODECS if re.match(magic, stream.peek(8))), None)):
        return stream
    stream.close()
    return codec.open(path)


def read_first_bytes(path: Path) -> bytes:
    with open_decompressed(path) as stream:
        return stream.read(1024)


def read_blocks(path: Path, expected_names: Sequence[str] = ()) -> Iterator[Block]:
    """Yield at least one block of the table in `path`. `expected_names` help to find a text file's header."""
    with open_decompressed(path) as stream:
        if not (start := stream.read(1024)):
            raise InputError("it is empty")
        stream.seek(0)
        if start.startswith(PARQUET_MAGIC) and not (file := ParquetFile(path)).needs_astropy:
            yield from file.iter_blocks()
        elif start.startswith((PARQUET_MAGIC, b"SIMPLE  =", b"<?xml")) or b"<VOTABLE" in start:
            from starbeat.readers.containers.astropy_formats import read_binary_table

            yield from read_binary_table(stream, start)
        else:
            for signature, message in _UNSUPPORTED_SIGNATURES.items():
                if re.match(signature, start, re.DOTALL):
                    raise InputError(message)
            # An invalid byte in a comment is harmless; `cells` rejects one in an id or a label.
            yield from _read_text_format(io.TextIOWrapper(stream, "utf-8-sig", "replace"), expected_names)


def _read_text_format(stream: io.TextIOWrapper, expected_names: Sequence[str]) -> Iterator[Block]:
    head = stream.read(2**16)
    if formats := [name for name, pattern in _ASTROPY_TEXT_SIGNATURES.items() if re.search(pattern, head)]:
        from starbeat.readers.containers.astropy_formats import read_ascii

        yield read_ascii(_read_remainder(stream, head), formats[0])
    elif re.match(r'\s*(\[\s*)?\{\s*"', head):
        yield from_json(json.loads(_read_remainder(stream, head)))
    elif delimiter := aavso.detect_delimiter(head):
        yield from aavso.read_download(stream, head, delimiter)
    else:
        yield from read_text(stream, head, expected_names)


def _read_remainder(stream: io.TextIOWrapper, head: str) -> str:
    text = head + stream.read(MAX_CHARACTERS)
    if stream.read(1):
        raise InputError(f"a file in this format may hold {MAX_CHARACTERS:,} characters; save it as Parquet")
    return text
