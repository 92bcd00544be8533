"""The whole-sample step of ``starbeat cepheids``: final types, distances and Galactic positions."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from starbeat.catalog import Column
from starbeat.catalog.ownership import LABELS
from starbeat.catalog.spreadsheet import write_csv
from starbeat.catalog.storage import read_arrow, read_metadata
from starbeat.cepheids import galaxy
from starbeat.cepheids.detections import DEC, RA, get_magnitude_keys
from starbeat.cepheids.distances import cepheid_distances, fit_extinction_ratio, to_valid_floats
from starbeat.cepheids.luminosity import combine_evidence, compute_type_density, get_training_proportions
from starbeat.cepheids.relations import COLOURS, TYPES, load_relations
from starbeat.cepheids.search import assign_labels
from starbeat.cepheids.shapes import CLASSES
from starbeat.disk import write_atomically
from starbeat.errors import InputError
from starbeat.learning.weights import Model
from starbeat.numerics.jit import Floats
from starbeat.readers.plain import ID, open_table
from starbeat.readers.sky import to_galactic
from starbeat.settings import Settings
from starbeat.stages.stage import WholeSampleResult

_BANDS = {"j": "J", "h": "H", "ks": "Ks"}
_QUANTITIES = {
    "e_jk": ("mag", "Reddening E(J-Ks)"),
    "e_hk": ("mag", "Reddening E(H-Ks)"),
    "a_ks": ("mag", "Extinction in Ks"),
    "distance": ("kpc", "Distance"),
}
_SUFFIXES = {
    "": "for the star's class",
    "_classical": "as a classical Cepheid",
    "_type2": "as a type II Cepheid",
}


def _define_with_error(name: str, unit: str, description: str) -> tuple[Column, Column]:
    return Column(name, description, unit), Column(f"{name}_err", "Its standard error", unit)


_MEANS = [
    c for band, name in _BANDS.items() for c in _define_with_error(band, "mag", f"Intensity mean in {name}")
]
COLUMNS = (
    *_MEANS,
    *(
        column
        for suffix, words in _SUFFIXES.items()
        for name, (unit, description) in _QUANTITIES.items()
        for column in _define_with_error(name + suffix, unit, f"{description} {words}")
    ),
    Column("l", "Galactic longitude of a candidate", "deg"),
    Column("b", "Galactic latitude", "deg"),
    Column("x", "Galactocentric position; the Sun is at negative x", "kpc"),
    Column("y", "In the direction of the Sun's rotation", "kpc"),
    Column("z", "Toward the north Galactic pole", "kpc"),
    Column(
        "luminosity_log_odds",
        "Log odds of classical to type II from position, brightness and reddening or parallax",
    ),
    Column("luminosity_fits", "Whether either type fits those observables", type=bool),
    Column("delta", "Extinction as a type II Cepheid less the map's, in standard errors"),
    Column(
        "behind_bulge", "A Cepheid with `delta` of 3 or more and `distance_type2` under 7.5 kpc", type=bool
    ),
)
_SHAPE_COLUMNS = ("p_shape_classical", "p_shape_type2", "p_other")
READS = (
    "id", "band", "class", "class_source", "reason", "period", "ra", "dec", "p_classical", "p_type2",
    *_SHAPE_COLUMNS, *(column.name for column in _MEANS),
)  # fmt: skip
_KEYS = {
    "ra": RA,
    "dec": DEC,
    "l": "l|glon",
    "b": "b|glat",
    "parallax": "parallax|plx",
    "parallax_err": "parallaxerr|parallaxerror|eplx|eparallax",
    **{
        band + suffix: key
        for band in _BANDS
        for suffix, key in zip(("", "_err"), get_magnitude_keys(band), strict=True)
    },
}


def _read_colours(path: Path) -> tuple[list[str], dict[str, Floats]]:
    with open_table(path, ("id", "j", "h", "ks", "ra")) as table:
        columns = {name: table.read_numbers(key) for name, key in _KEYS.items() if table.has(key)}
        if "l" not in columns:
            # Without l, a column b is the B band.
            columns.pop("b", None)
        if not columns:
            raise InputError("it needs some of the columns j, h, ks, ra, dec and parallax")
        if "parallax" in columns and "parallax_err" not in columns:
            raise InputError(
                "it has a column parallax, so it needs parallax_err too; both in milliarcseconds"
            )
        return table.read_texts(ID).tolist(), columns


def check_settings(settings: Settings) -> None:
    relations = load_relations(settings.relations)
    if settings.colours:
        _read_colours(settings.colours)
    if settings.reddening_map:
        galaxy.ReddeningMap(settings.reddening_map, relations)


def _collect_observables(candidates: Mapping[str, NDArray[Any]], settings: Settings) -> dict[str, Floats]:
    """Return periods, means, positions, parallaxes and map values. ``--colours`` takes precedence."""
    missing = np.full(len(candidates["id"]), np.nan)
    stars = {name: candidates.get(name, missing).copy() for name in _KEYS}
    if settings.colours:
        ids, given = _read_colours(settings.colours)
        row_by_id = {id: row for row, id in enumerate(ids)}
        rows = np.array([row_by_id.get(id, -1) for id in candidates["id"]], int)
        given = {name: np.append(values, np.nan)[rows] for name, values in given.items()}
        for band in set(_BANDS) & set(given):
            # Catalogues write 0 where they have no magnitude.
            given[band] = np.where(given[band] == 0, np.nan, to_valid_floats(given[band]))
            stars[f"{band}_err"][np.isfinite(given[band])] = np.nan
        stars |= {name: np.where(np.isnan(values), stars[name], values) for name, values in given.items()}
    for name, angle in zip("lb", to_galactic(stars.pop("ra"), stars.pop("dec")), strict=True):
        stars[name] = np.where(np.isnan(angle), stars[name], angle)
    stars["period"] = np.where(candidates["reason"] == "alias", np.nan, candidates["period"])
    stars["map_excess"] = stars["map_excess_err"] = missing
    if settings.reddening_map:
        reddening_map = galaxy.ReddeningMap(settings.reddening_map, load_relations(settings.relations))
        stars["map_excess"], stars["map_excess_err"] = reddening_map.lookup(stars["l"], stars["b"])
    return stars


def _classify_candidates(
    candidates: Mapping[str, NDArray[Any]], densities: Floats, models: Mapping[str, Model]
) -> dict[str, NDArray[Any]]:
    """Return the final ``class``, ``reason`` and probabilities of the types."""
    shape_probabilities = np.column_stack([candidates[name] for name in _SHAPE_COLUMNS])
    training_proportions = np.reshape(
        [get_training_proportions(models[band]) for band in candidates["band"]], (-1, 2)
    )
    reasons = np.array([reason or "" for reason in candidates["reason"]], object)
    probabilities = combine_evidence(shape_probabilities, training_proportions, reasons, densities)
    labels, reasons = assign_labels(probabilities, reasons)
    is_known = candidates["class_source"] == "known"
    return {
        "class": np.where(is_known, candidates["class"], np.array(CLASSES, object)[labels]),
        "reason": np.where(reasons == "", np.array(None), reasons),
        "p_classical": probabilities[:, 0],
        "p_type2": probabilities[:, 1],
    }


def _fit_extinction_ratio(
    stars: Mapping[str, Floats], band: str, settings: Settings
) -> dict[str, float] | str:
    """Return the fit to the type II Cepheids ``stars``, or the reason why there is none."""
    try:
        fit = fit_extinction_ratio(
            stars["period"], stars["ks"], stars[band],
            band=band, ks_err=stars["ks_err"], other_err=stars[f"{band}_err"], relations=settings.relations,
        )  # fmt: skip
    except InputError as error:
        return str(error)
    return {name: round(value, 3) for name, value in asdict(fit).items()}


def compute_distances(
    catalog: Mapping[str, NDArray[Any]], settings: Settings, models: Mapping[str, Model]
) -> WholeSampleResult:
    """``models`` has the model of each band in ``catalog``."""
    is_candidate = (catalog["p_other"] < 0.5) | np.any([catalog["class"] == kind for kind in TYPES], axis=0)
    candidates = {name: column[is_candidate] for name, column in catalog.items()}
    stars, relations = _collect_observables(candidates, settings), load_relations(settings.relations)
    means = {column.name: stars[column.name] for column in _MEANS}
    by_type = {
        kind: cepheid_distances(stars["period"], kind=kind, relations=relations, **means) for kind in TYPES
    }
    densities = np.column_stack(
        [compute_type_density(kind, by_type[kind], stars, relations) for kind in TYPES]
    )
    values = means | {"l": stars["l"], "b": stars["b"]} | _classify_candidates(candidates, densities, models)
    values["luminosity_log_odds"] = np.log(densities[:, 0] / densities[:, 1])
    is_dense = densities.max(axis=1) > relations["galaxy", "unmodelled"]["density"] / 2
    values["luminosity_fits"] = np.where(np.isfinite(densities[:, 0]), is_dense, np.array(None))
    is_type = [values["class"] == kind for kind in TYPES]
    for name, suffix in product(_QUANTITIES, ("", "_err")):
        estimates = {f"{name}_{kind}{suffix}": getattr(by_type[kind], name + suffix) for kind in TYPES}
        values |= estimates | {name + suffix: np.select(is_type, list(estimates.values()), np.nan)}
    values |= zip(
        "xyz", galaxy.to_galactocentric(stars["l"], stars["b"], values["distance"], relations), strict=True
    )
    is_accepted = is_type[0] | is_type[1]
    summary: dict[str, Any] = {
        "with_distances": int(np.isfinite(values["distance"]).sum()),
        "typed_with_luminosity": int(np.isfinite(densities[is_accepted, 0]).sum()),
    }
    if settings.colours:
        summary["given_colours"] = len(set(_read_colours(settings.colours)[0]).intersection(catalog["id"]))
    if settings.reddening_map:
        delta = galaxy.compute_delta(
            by_type["type2"], stars["map_excess"], stars["map_excess_err"], relations
        )
        is_behind = galaxy.is_behind_bulge(delta, values["distance_type2"]) & is_accepted
        values |= {"delta": delta, "behind_bulge": np.where(np.isfinite(delta), is_behind, np.array(None))}
        summary["behind_the_bulge"] = {
            "tested": int(np.isfinite(delta).sum()),
            "selected": int(is_behind.sum()),
        }
    for band in COLOURS if settings.fit_extinction else ():
        type2_stars = {name: column[is_type[1]] for name, column in stars.items()}
        summary[f"extinction_ratio_{band}"] = _fit_extinction_ratio(type2_stars, band, settings)
    columns = {}
    for name, column in values.items():
        columns[name] = catalog.get(name, np.full(len(is_candidate), np.nan, column.dtype)).copy()
        columns[name][is_candidate] = column
    return WholeSampleResult(columns, summary)


def export_labels(out: Path) -> str | None:
    """Write the stars behind the bulge as labels for `starbeat train`, if the run had a reddening map."""
    # Labels that are there already are this run's, and may have been edited since.
    if (out / LABELS).exists() or not read_metadata(out)["settings"]["reddening_map"]:
        return None
    ids = read_arrow(out, ["id", "behind_bulge"]).filter(pc.field("behind_bulge")).select(["id"])
    labels = ids.append_column("label", pa.repeat("classical", len(ids)))
    with write_atomically(out / LABELS) as temporary:
        write_csv(labels.schema, labels.to_batches(), temporary)
    return f"{LABELS} lists the {len(ids):,} classical Cepheids behind the bulge, for `starbeat train`."
