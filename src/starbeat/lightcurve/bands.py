"""Band names: their wavelengths, alternative spellings, and the choice of an object's main band."""

import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from starbeat.lightcurve.coercion import UNKNOWN_BAND

_WAVELENGTH_MICRONS = {
    **{"u": 0.36, "g": 0.48, "r": 0.63, "i": 0.76, "z": 0.88, "y": 0.97, "c": 0.53, "o": 0.68},
    **{"U": 0.36, "B": 0.44, "V": 0.55, "R": 0.65, "I": 0.8, "Rc": 0.65, "Ic": 0.8, "Z": 0.88, "Y": 1.02},
    **{"J": 1.25, "H": 1.65, "K": 2.2, "Ks": 2.15, "W1": 3.4, "W2": 4.6, "G": 0.62, "BP": 0.51, "RP": 0.78},
}
_SYSTEM_PREFIX = re.compile(r"^(z(?=[gri])|ZTF_|Johnson |Cousins |Sloan )")

BAND_PRIORITY = (
    *("G", "g", "r", "i", "V", "I", "Ic", "B", "R", "Rc", "o", "c", "BP", "RP", "z", "y", "u", "U"),
    *("Ks", "K", "H", "J", "Y", "Z", "W1", "W2"),
)
EQUAL_SAMPLING_RATIO = 0.8
"""A band with this fraction of the largest point count is about as well sampled."""


def get_wavelength(band: str) -> float:
    """Return the effective wavelength of `band` in microns, or NaN if it is unknown."""
    return _WAVELENGTH_MICRONS.get(_SYSTEM_PREFIX.sub("", band), math.nan)


def match_band(requested: str, available: Collection[str]) -> str | None:
    """Return the name in `available` for `requested`: itself, ZTF's spelling, or a sole unnamed band."""
    spellings = (requested, f"z{requested}", f"ZTF_{requested}")
    match = next((name for name in spellings if name in available), None)
    return match or (UNKNOWN_BAND if list(available) == [UNKNOWN_BAND] else None)


def choose_main_band(band_names: tuple[str, ...], point_counts: Sequence[int]) -> int:
    """Return the index of the best-sampled band.

    Among bands that are about equally sampled, `BAND_PRIORITY` decides, so that a few missing points do
    not give the objects of one survey different bands.
    """
    min_count = EQUAL_SAMPLING_RATIO * max(point_counts)
    return next(index for index in _sort_by_priority(band_names) if point_counts[index] >= min_count)


@lru_cache(maxsize=1024)
def _sort_by_priority(band_names: tuple[str, ...]) -> list[int]:
    """Return indices into `band_names`. Names that `BAND_PRIORITY` lacks come last, in their given order."""
    names = [_SYSTEM_PREFIX.sub("", name) for name in band_names]
    ranks = [BAND_PRIORITY.index(name) if name in BAND_PRIORITY else math.inf for name in names]
    return sorted(range(len(ranks)), key=ranks.__getitem__)
