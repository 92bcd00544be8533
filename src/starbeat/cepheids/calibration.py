"""Recalibrate pawprint photometry chip by chip, as Dékány et al. (2019) and Hajdu et al. (2020) do."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from starbeat.catalog.storage import add_stamp
from starbeat.cepheids.bands import find_band
from starbeat.cepheids.detections import KEYS, Arrays, read_detections, read_offsets, read_reference
from starbeat.cepheids.matching import are_blends, match_detections, match_one_to_one
from starbeat.cepheids.options import CalibrationOptions
from starbeat.cepheids.zeropoints import fit_zero_points
from starbeat.disk import require_new_file, write_atomically
from starbeat.errors import InputError
from starbeat.numerics.jit import Floats, Ints
from starbeat.options import split_options
from starbeat.readers.planning.files import list_input_files
from starbeat.readers.sky import to_unit_vectors

FILES = ("photometry.parquet", "zero_points.parquet")
VISTA_TERMS = {"J": (-0.077, "J", "H"), "H": (0.032, "J", "H"), "Ks": (0.010, "J", "Ks")}
"""VISTA = 2MASS + term x colour, from ESO's VIRCAM FAQ."""
_ASSUMED_ERROR = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Two Arrow tables, which `read` and `find_cepheids` take as they are.

    Attributes
    ----------
    photometry
        A row a detection, in the input's order: ``mag`` is ``uncalibrated`` less ``offset``, and null where
        there is no zero point.
    zero_points
        A row a pawprint, chip, band and aperture: ``offset``, ``offset_err``, ``n_stars`` and ``status``.
    """

    photometry: pa.Table
    zero_points: pa.Table
    summary: dict[str, Any]

    def save(self, output_directory: Path) -> None:
        for name, table in zip(FILES, (self.photometry, self.zero_points), strict=True):
            schema = add_stamp(table.schema, {"command": "calibrate", "summary": self.summary})
            with write_atomically(output_directory / name) as temporary:
                pq.write_table(table.replace_schema_metadata(schema.metadata), temporary, compression="zstd")

    def __repr__(self) -> str:
        return "\n".join(
            f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in self.summary.items()
        )


def _group_rows(columns: list[NDArray[Any]]) -> tuple[Ints, Ints]:
    """Group rows that are equal in all ``columns``; return each row's group and each group's first row."""
    code = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        encoded = pa.array(column).dictionary_encode()
        code = code * len(encoded.dictionary) + encoded.indices.to_numpy()
        _, first_rows, code = np.unique(code, return_index=True, return_inverse=True)
    return code, first_rows


def _identify_objects(columns: Arrays, radius: float) -> tuple[Ints, Floats]:
    """Return each detection's object and the objects' directions, matched by position.

    Sets ``columns["id"]`` to names made from the positions, unless the input's ids agree with the match.
    """
    has_position = np.isfinite(columns["ra"] + columns["dec"])
    if not has_position.any():
        raise InputError("no detection has a position")
    owner = np.full(len(has_position), -1)
    pawprint = _group_rows([columns["pawprint"][has_position], columns["band"][has_position]])[0]
    vectors = to_unit_vectors(columns["ra"], columns["dec"])[has_position]
    owner[has_position], objects = match_detections(vectors, pawprint, radius)
    if "id" in columns and len(_group_rows([columns["id"][has_position]])[1]) >= 0.99 * len(objects):
        pairs = _group_rows([columns["id"][has_position], owner[has_position]])[1]
        if len(pairs) <= 1.01 * len(objects):
            return owner, objects
    ra, dec = np.degrees([np.arctan2(objects[:, 1], objects[:, 0]) % (2 * np.pi), np.arcsin(objects[:, 2])])
    names = np.array(
        [f"J{a:010.6f}{d:+010.6f}" for a, d in zip(ra.tolist(), dec.tolist(), strict=True)] + [""]
    )
    if "id" in columns:
        columns["detection"] = columns["id"]
    columns["id"] = names[owner]
    return owner, objects


def _fit_offsets(
    columns: Arrays, group: Ints, source: Any, options: CalibrationOptions, summary: dict[str, Any]
) -> Arrays:
    owner, objects = _identify_objects(columns, options.match_radius)
    bands, count = np.unique(columns["band"]).tolist(), int(group.max()) + 1
    terms = {
        band: VISTA_TERMS[name] for band in bands for name in VISTA_TERMS
        if options.colour_terms != "none" and find_band(name, [band])
    }  # fmt: skip
    stars = read_reference(source, dict.fromkeys([*bands, *(b for _, *pair in terms.values() for b in pair)]))
    vectors = to_unit_vectors(stars["ra"], stars["dec"])
    matched_objects = match_one_to_one(objects, vectors, options.match_radius)
    matched = np.flatnonzero(matched_objects >= 0)
    if not len(matched):
        raise InputError(
            f"no reference star lies within {options.match_radius:g} arcseconds of an object; check that "
            "both tables give ra and dec in degrees, or raise --match-radius"
        )
    zero_points = {
        "offset": np.full(count, np.nan),
        "offset_err": np.full(count, np.nan),
        "n_stars": np.zeros(count, int),
    }
    blends, used_terms = np.zeros(len(matched), bool), {}
    for band in bands:
        rows = np.flatnonzero((columns["band"] == band) & (owner >= 0) & np.isfinite(columns["mag"]))
        counts = np.bincount(owner[rows], minlength=len(objects))
        mean_magnitudes = np.bincount(owner[rows], columns["mag"][rows], len(objects)) / counts.clip(1)
        flux, counterparts = 10 ** (-0.4 * mean_magnitudes) * (counts > 0), matched_objects[matched]
        is_blend = are_blends(vectors[matched], counterparts, objects, flux, counts, options.blend_radius)
        blends |= is_blend & (counts[counterparts] > 0)
        star_by_object = np.full(len(objects), -1)
        star_by_object[counterparts[~is_blend]] = matched[~is_blend]
        rows = rows[star_by_object[owner[rows]] >= 0]
        star, (term, blue, red) = star_by_object[owner[rows]], terms.get(band, (0.0, band, band))
        colour = stars[blue][star] - stars[red][star]
        difference = columns["mag"][rows] - stars[band][star] - term * colour
        error = np.hypot(
            *np.nan_to_num([columns["magerr"][rows], stars[f"{band}_err"][star]], nan=_ASSUMED_ERROR)
        )
        usable = np.isfinite(difference)
        fitted_colour = colour[usable] if options.colour_terms == "fit" and band in terms else None
        fit = fit_zero_points(difference[usable], error[usable], group[rows[usable]], count, fitted_colour)
        used_terms[band], is_fitted = round(term + fit.colour_term, 4), fit.n_stars >= options.min_stars
        zero_points["offset"][is_fitted] = fit.offset[is_fitted]
        zero_points["offset_err"][is_fitted] = fit.error[is_fitted]
        zero_points["n_stars"] += fit.n_stars
    summary["reference_stars"] = f"{len(matched):,} matched, of which {blends.sum():,} rejected as blends"
    summary["colour_terms"] = ", ".join(f"{band} {term:+g}" for band, term in used_terms.items())
    return zero_points | {"status": np.where(np.isnan(zero_points["offset"]), "too_few_stars", "ok")}


def _lookup_offsets(keys: Arrays, source: Any) -> Arrays:
    table, count = read_offsets(source), len(keys["pawprint"])
    shared = [
        name for name in keys if name in table and (name != "band" or np.isin(table[name], keys[name]).any())
    ]
    code = _group_rows([np.concatenate([keys[name], table[name]]) for name in shared])[0]
    row = np.full(code.max() + 1, -1)
    row[code[count:]] = np.arange(len(code) - count)
    if (conflicts := np.flatnonzero(table["offset"][row[code[count:]]] != table["offset"])).size:
        description = ", ".join(f"{name} {table[name][conflicts[0]]}" for name in shared)
        raise InputError(
            f"the table of offsets has several for {description}; the detections may lack one of its columns"
        )
    row = row[code[:count]]
    if (row < 0).all():
        raise InputError(f"no detection has the {', '.join(shared)} of a row in the table of offsets")
    zero_points = {name: np.append(table[name], np.nan)[row] for name in ("offset", "offset_err")}
    return zero_points | {"status": np.where(row < 0, "not_published", "ok")}


def _to_table(columns: Arrays) -> pa.Table:
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def calibrate(
    detections: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    reference: Any = None,
    offsets: Any = None,
    **options: Any,
) -> Calibration:
    """Fit or apply a zero point for each chip and pawprint, and gather the detections into light curves.

    Parameters
    ----------
    detections
        Files or tables with ``pawprint``, ``chip``, ``ra``, ``dec``, ``time``, ``mag``, ``magerr``, ``band``
        and optionally ``aperture``. With ``offsets``, ``id`` can stand in for the position.
    out
        A directory for ``photometry.parquet`` and ``zero_points.parquet``.
    reference
        A catalogue such as 2MASS to fit to: ``ra``, ``dec``, each band's magnitudes and their errors.
    offsets
        In place of that, a table of ``pawprint``, ``chip`` and ``offset``, which is subtracted.
    **options
        The command line's options, such as ``min_stars=20`` or ``colour_terms="fit"``.
    """
    (settings,) = split_options(options, CalibrationOptions)
    if (reference is None) == (offsets is None):
        raise InputError("give either --reference, to fit zero points, or --offsets, to apply published ones")
    output_directory = None if out is None else Path(out).absolute()
    detections = list(detections) if isinstance(detections, Iterator) else detections
    outputs = [output_directory / name for name in FILES] if output_directory else []
    inputs = [*list_input_files(detections, excluded_outputs=outputs), reference, offsets]
    for path in outputs:
        require_new_file(path, overwrite=settings.overwrite, inputs=inputs)
    columns = read_detections(
        detections, settings.band, needs_positions=offsets is None, excluded_outputs=outputs
    )
    names = [name for name in KEYS if name in columns]
    group, first = _group_rows([columns[name] for name in names])
    keys, summary = {name: columns[name][first] for name in names}, dict[str, Any]()
    if offsets is None:
        zero_points = _fit_offsets(columns, group, reference, settings, summary)
    else:
        zero_points = _lookup_offsets(keys, offsets)
        if "ra" in columns:
            _identify_objects(columns, settings.match_radius)
    columns |= {"uncalibrated": columns["mag"], "mag": columns["mag"] - zero_points["offset"][group]}
    columns |= {name: zero_points[name][group] for name in ("offset", "offset_err")}
    n_objects, n_lost = len(_group_rows([columns["id"]])[1]), np.isnan(columns["mag"]).sum()
    summary = {
        "detections": f"{len(group):,} of {n_objects:,} objects; {n_lost:,} have no calibrated magnitude",
        **summary,
        "zero_points": ", ".join(
            f"{name} {n:,}" for name, n in Counter(zero_points["status"].tolist()).items()
        ),
    }
    result = Calibration(
        _to_table({"id": columns.pop("id")} | columns), _to_table(keys | zero_points), summary
    )
    if output_directory:
        result.save(output_directory)
    return result
