"""Conversion of a catalogue to an Astropy table, and export to the formats of TOPCAT and spreadsheets."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

import astropy.table
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.io import fits
from astropy.units import Unit, UnitsWarning

from starbeat.catalog.spreadsheet import write_csv
from starbeat.catalog.storage import get_catalog_path, read_arrow, read_metadata
from starbeat.disk import require_new_file, require_suffix, write_atomically

ASTROPY_FORMATS = {
    ".ecsv": "ascii.ecsv",
    ".fits": "fits",
    ".fit": "fits",
    ".vot": "votable",
    ".xml": "votable",
}
FITS_NULL = np.iinfo(np.int64).min
_NOT_IN_FITS = re.compile(r"[^ -~]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def open_catalog(path: str | os.PathLike[str]) -> astropy.table.Table:
    """Return a catalogue, or a run's output directory, as a table with units.

    Nulls are masked, and ``meta`` has the settings.
    """
    return convert_to_astropy(read_arrow(path), read_metadata(path))


def convert_to_astropy(data: pa.Table, metadata: dict[str, Any] | None = None) -> astropy.table.Table:
    with warnings.catch_warnings(action="ignore", category=UnitsWarning):
        columns = list(map(_to_astropy_column, data.schema, data.columns, strict=True))
    return astropy.table.Table(columns, meta=metadata, copy=False)


def _to_astropy_column(field: pa.Field, column: pa.ChunkedArray) -> astropy.table.Column:
    metadata = {key.decode(): value.decode() for key, value in (field.metadata or {}).items()}
    unit = Unit(metadata["unit"], parse_strict="silent") if metadata.get("unit") else None
    options = {"name": field.name, "unit": unit, "description": metadata.get("description")}
    data_type = field.type
    if pa.types.is_floating(data_type) or pa.types.is_integer(data_type) or pa.types.is_boolean(data_type):
        null_value = (
            np.nan if pa.types.is_floating(data_type) else 0 if pa.types.is_integer(data_type) else False
        )
        values = column.fill_null(null_value).to_numpy().copy()
    else:
        values = column.cast(pa.string()).fill_null("").to_numpy().astype(str)
    if not column.null_count:
        return astropy.table.Column(values, **options)
    fill = {"f": np.nan, "i": FITS_NULL if values.itemsize == 8 else None, "U": ""}.get(values.dtype.kind)
    return astropy.table.MaskedColumn(values, mask=column.is_null().to_numpy(), fill_value=fill, **options)


def export(
    catalog: str | os.PathLike[str], destination: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write a catalogue as CSV, ECSV, FITS or VOTable, by the extension of ``destination``."""
    destination = Path(destination)
    suffix = destination.suffix.lower()
    require_suffix(destination, ".csv", *ASTROPY_FORMATS)
    read_metadata(catalog)
    require_new_file(destination, overwrite=overwrite, inputs=[get_catalog_path(catalog)])
    with write_atomically(destination) as temporary, warnings.catch_warnings(action="ignore"):
        if suffix == ".csv":
            file = pq.ParquetFile(get_catalog_path(catalog))
            write_csv(file.schema_arrow, file.iter_batches(), temporary)
        elif ASTROPY_FORMATS[suffix] == "fits":
            _write_fits(open_catalog(catalog), temporary)
        else:
            table = open_catalog(catalog)
            if ASTROPY_FORMATS[suffix] == "votable":
                _escape_table(table, _NOT_IN_XML)
            table.write(temporary, format=ASTROPY_FORMATS[suffix], overwrite=True)


def _escape_table(table: astropy.table.Table, forbidden: re.Pattern[str]) -> None:
    """Replace each `forbidden` character by its Python escape, in names, descriptions and cells."""

    def escape_text(text: str) -> str:
        return forbidden.sub(lambda match: ascii(match[0])[1:-1], text)

    for column in list(table.itercols()):
        if column.dtype.kind == "U" and forbidden.search("".join(cells := np.ma.filled(column, "").tolist())):
            column = astropy.table.MaskedColumn(
                list(map(escape_text, cells)),
                column.name,
                np.ma.getmaskarray(column),
                description=column.description,
            )
            table.replace_column(column.name, column)
        table[column.name].description = escape_text(column.description or "")
        table.rename_column(column.name, escape_text(column.name))


def _write_fits(table: astropy.table.Table, destination: Path) -> None:
    """Write `table` as FITS, which holds only ASCII text, flat keywords, and booleans without nulls."""
    table.meta = {"CREATOR": f"starbeat {table.meta['starbeat_version']}"}
    _escape_table(table, _NOT_IN_FITS)
    for column in list(table.itercols()):
        if column.dtype.kind == "U":
            table[column.name] = np.char.encode(np.ma.filled(column, ""), "ascii")
            table[column.name].description = column.description
        elif column.dtype.kind == "b" and hasattr(column, "mask"):
            table[column.name] = column.astype(np.int16)
            table[column.name].fill_value = -1
    hdu = fits.table_to_hdu(table)
    for number, column in enumerate(table.itercols(), 1):
        hdu.header[f"TCOMM{number}"] = column.description or ""
        # Astropy leaves out units that the FITS standard lacks, such as electrons.
        if column.unit and not hdu.columns[column.name].unit:
            hdu.columns[column.name].unit = str(column.unit)
    hdu.writeto(destination, overwrite=True)
