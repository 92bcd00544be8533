"""FITS, VOTable, ECSV, IPAC, CDS and Astropy's own Parquet. Importing this module is slow."""

import io
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

import numpy as np
from astropy.io import ascii, fits, votable
from astropy.table import Table

from starbeat.errors import InputError
from starbeat.readers.containers.memory import from_memory
from starbeat.readers.containers.table import Block, NotALightCurve

BLOCK_ROWS = 2**19
_ASCII_FORMATS = {"ECSV": "ecsv", "IPAC": "ipac", "CDS/MRT": "cds"}


def read_binary_table(stream: IO[bytes], start: bytes) -> Iterable[Block]:
    """Return the blocks of a FITS, Parquet or VOTable file, whose first bytes are `start`."""
    with warnings.catch_warnings(action="ignore"):
        if start.startswith(b"PAR1"):
            return [from_memory(Table.read(stream, format="parquet"), "Parquet")]
        if not start.startswith(b"SIMPLE"):
            return [_read_votable(stream)]
    return _read_fits(stream if isinstance(stream, io.BufferedReader) else io.BytesIO(stream.read()))


def _read_fits(stream: IO[bytes]) -> Iterator[Block]:
    with warnings.catch_warnings(action="ignore"), fits.open(stream) as hdus:
        tables = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        if not tables and hdus[0].header["NAXIS"]:
            raise NotALightCurve("it is a FITS image, not a table")
        if not tables:
            raise InputError("it is a FITS file without a table; it may be truncated")
        hdu = next((hdu for hdu in tables if hdu.name == "LIGHTCURVE"), tables[0])
        if hdu.name in ("TARGETTABLES", "PIXELS"):
            raise NotALightCurve("it is a target pixel file; extract a light curve from it first")
        header = dict(hdus[0].header) | dict(hdu.header)
        has_split_times = any(column.coord_type and column.format == "2D" for column in hdu.columns)
        table = Table.read(hdu, unit_parse_strict="silent", astropy_native=has_split_times)
        # Astropy drops units such as "BJD - 2457000, days", which state the time system.
        units = {column.name: column.unit for column in hdu.columns if column.unit and not column.coord_type}
    for first_row in range(0, max(len(table), 1), BLOCK_ROWS):
        block = from_memory(table[first_row : first_row + BLOCK_ROWS], "FITS", header)
        yield replace(block, units={**block.units, **units}, first_row=first_row)


def _read_votable(stream: IO[bytes]) -> Block:
    document = votable.parse(stream, verify="ignore")
    table = document.get_first_table()
    params = (item for item in document.iter_fields_and_params() if isinstance(item, votable.tree.Param))
    header = {str(param.name).upper(): param.value for param in params if np.ndim(param.value) == 0}
    for system in document.iter_timesys():
        if not header.get("TIME_COLUMNS"):
            header["TIME_COLUMNS"] = [field.name for field in table.fields if field.ref == system.ID]
            header |= {"TIMESYS": system.timescale, "TREFPOS": system.refposition}
            origin = {"MJD-origin": 2400000.5, "JD-origin": 0.0}.get(system.timeorigin, system.timeorigin)
            header |= {} if origin is None else {"JDREF": float(origin)}
    return from_memory(table.to_table(use_names_over_ids=True), "VOTable", header)


def read_ascii(text: str, format: str) -> Block:
    # The Gaia archive writes "null" in empty cells, and its flags as text, which Astropy reads as all true.
    if "bool[" in text:
        text = text.replace('""True""', "true").replace('""False""', "false")
    options = {"fill_values": [("", "0"), ("null", "0")]} if format == "ECSV" else {}
    with warnings.catch_warnings(action="ignore"):
        lines = [line for line in text.splitlines() if line.strip()]
        return from_memory(ascii.read(lines, format=_ASCII_FORMATS[format], guess=False, **options), format)
