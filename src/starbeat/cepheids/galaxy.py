"""Galactic positions, the reddening map, and smooth models of the Cepheids and the dust."""

from typing import Any

import numpy as np
import scipy

from starbeat.cepheids.distances import Distances
from starbeat.cepheids.relations import Relations
from starbeat.errors import InputError
from starbeat.numerics.jit import Bools, Floats
from starbeat.readers.plain import open_table
from starbeat.readers.sky import to_unit_vectors

MIN_DELTA = 3.0
MAX_TYPE2_DISTANCE = 7.5
"""In kpc."""
_DUST_STEPS = (np.arange(40) + 0.5)[:, None] / 40


def to_galactocentric(longitude: Floats, latitude: Floats, distance: Floats, relations: Relations) -> Floats:
    """Return rows of x, y and z in kpc. As in Astropy, the Sun is at negative x and moves toward +y."""
    sun = relations["galaxy", "sun"]
    x, y, z = (distance * component for component in to_unit_vectors(longitude, latitude).T)
    tilt = np.arcsin(sun["height"] / sun["distance"])
    x -= sun["distance"]
    return np.array([x * np.cos(tilt) + z * np.sin(tilt), y, z * np.cos(tilt) - x * np.sin(tilt)])


def compute_density(
    component: str, longitude: Floats, latitude: Floats, distance: Floats, relations: Relations
) -> Floats:
    """Return the density of ``classical`` or ``type2`` Cepheids per cubic kpc, or of ``dust`` in any unit."""
    x, y, z = to_galactocentric(longitude, latitude, distance, relations)
    disc, bulge, radius = relations["disc", component], relations["galaxy", "bulge"], np.hypot(x, y)
    beyond_sun = radius - relations["galaxy", "sun"]["distance"]
    height = disc["scale_height"] * np.exp(disc["flare"] * beyond_sun.clip(0, 20))
    surface_density = disc["local_surface_density"] * np.exp(-beyond_sun / disc["scale_length"])
    hole = 1 - disc["hole_depth"] * np.exp(-((radius / disc["hole_radius"]) ** 4))
    density = hole * surface_density * np.exp(-np.abs(z) / height) / (2 * height)
    if component != "type2":
        return density
    scaled_radius = np.hypot(radius, z / bulge["flattening"]) / bulge["core_radius"]
    return density + bulge["central_density"] * (1 + scaled_radius**2) ** -2


def compute_dust_column(
    longitude: Floats, latitude: Floats, distance: Floats, relations: Relations
) -> Floats:
    """Return the dust column to ``distance`` over that to the Galactic centre's, which the map measures."""
    column, mapped_column = (
        end * compute_density("dust", longitude, latitude, _DUST_STEPS * end, relations).mean(axis=0)
        for end in (distance, relations["galaxy", "sun"]["distance"])
    )
    return column / mapped_column


class ReddeningMap:
    """E(J - Ks) on the sky, from a file or table of l and b in degrees, ejk, and optionally ejk_err."""

    def __init__(self, source: Any, relations: Relations) -> None:
        with open_table(source, ("l", "b", "ejk")) as table:
            cells = to_unit_vectors(table.read_numbers("l|glon"), table.read_numbers("b|glat"))
            excess = table.read_numbers("ejk|ejks|e")
            error = (
                table.read_numbers(key) if table.has(key := "ejkerr|ejkserr|eejk|err") else excess * np.nan
            )
            has_position = np.isfinite(cells[:, 0])
            if has_position.sum() < 2:
                raise InputError(f"a reddening map needs two or more cells; it has {has_position.sum()}")
        default = relations["galaxy", "map_error"]
        error = np.where(error > 0, error, np.hypot(default["floor"], default["share"] * excess))
        # Maps write 0 where they have no value.
        self._values = np.where(excess > 0, [excess, error], np.nan)[:, has_position]
        self._tree = scipy.spatial.KDTree(cells[has_position], balanced_tree=False)

    def lookup(self, longitude: Floats, latitude: Floats) -> Floats:
        """Return rows of the nearest cell's value and error; NaN if it is farther than the cell spacing."""
        values = np.full((2, len(longitude)), np.nan)
        rows = np.flatnonzero(np.isfinite(longitude + latitude))
        separation, cell = self._tree.query(to_unit_vectors(longitude[rows], latitude[rows]))
        is_inside = separation <= self._tree.query(self._tree.data[cell], [2])[0][:, 0]
        values[:, rows[is_inside]] = self._values[:, cell[is_inside]]
        return values


def compute_delta(as_type2: Distances, excess: Floats, error: Floats, relations: Relations) -> Floats:
    """Return the extinction as a type II Cepheid minus that of the map's ``excess``, in standard errors."""
    ratio = relations["extinction", "j_ks"]["ratio"]
    return (as_type2.a_ks - ratio * excess) / np.hypot(as_type2.a_ks_own_err, ratio * error)


def is_behind_bulge(delta: Floats, distance_as_type2: Floats) -> Bools:
    """Return whether a star is too red to be a type II Cepheid in front of the bulge."""
    return (delta >= MIN_DELTA) & (distance_as_type2 < MAX_TYPE2_DISTANCE)
