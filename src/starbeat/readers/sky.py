"""Positions on the sky, in degrees."""

import erfa
import numpy as np

from starbeat.lightcurve.coercion import Floats


def to_unit_vectors(longitude: Floats, latitude: Floats) -> Floats:
    """Return unit vectors, which are NaN where the position is missing."""
    with np.errstate(invalid="ignore"):
        return erfa.s2c(np.radians(longitude), np.radians(latitude))


def to_galactic(ra: Floats, dec: Floats) -> Floats:
    """Convert ICRS positions to two rows: Galactic longitude and latitude."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isnan(ra + dec), np.nan, np.degrees(erfa.icrs2g(np.radians(ra), np.radians(dec))))
