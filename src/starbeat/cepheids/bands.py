"""The choice of the band to search, and of its model."""

import os
from collections.abc import Collection

from starbeat.errors import InputError, UnusableCurve
from starbeat.learning.weights import SHIPPED, Model, load_model
from starbeat.lightcurve import UNKNOWN_BAND, LightCurve
from starbeat.lightcurve.bands import match_band
from starbeat.readers.names import to_key

SHIPPED_BANDS = ("Ks", "I")
# A lower-case i is Sloan's band, which is not Cousins's I.
_SPELLINGS = {"Ks": ("ks", "k", "kshort"), "J": ("j",), "H": ("h",), "I": ("ic",)}
NO_MODEL = "no_model"


def find_band(band: str, names: Collection[str]) -> str | None:
    """Return the entry of ``names`` that is a spelling of ``band``, or None."""
    return band if band in names else next((n for n in names if to_key(n) in _SPELLINGS.get(band, ())), None)


def load_cepheid_model(band: str, path: str | os.PathLike[str] | None = None) -> Model:
    """Return the model in ``path``, or else the shipped model for ``band``."""
    if path is not None:
        return load_model(path, "cepheids")
    for shipped_band in SHIPPED_BANDS:
        if find_band(shipped_band, [band]):
            return load_model(SHIPPED / f"cepheids_{shipped_band.lower()}.npz")
    raise InputError(_format_no_model_message([band], SHIPPED_BANDS))


def _format_no_model_message(names: Collection[str], model_bands: Collection[str]) -> str:
    if list(names) == [UNKNOWN_BAND]:
        return f"the input does not name its band; give --band {' or --band '.join(model_bands)}"
    return (
        f"there is no Cepheid model for the band {', '.join(names)}, only for {' and '.join(model_bands)}. "
        "Make one with `starbeat train --task cepheids`, and give it with --model"
    )


def choose_band(curve: LightCurve, requested: str | None, model: Model | None) -> str:
    """Return the ``requested`` band, or else the best-sampled band that has a model; Ks wins a tie."""
    names = curve.band_names
    if requested:
        return find_band(requested, names) or match_band(requested, names) or requested
    model_bands = (model.metadata["band"],) if model else SHIPPED_BANDS
    available = [name for band in model_bands if (name := find_band(band, names))]
    if model and len(names) == 1 and UNKNOWN_BAND in (*names, *model_bands):
        return names[0]
    if not available:
        raise UnusableCurve(NO_MODEL, _format_no_model_message(names, model_bands))
    return available[0] if len(available) == 1 else max(available, key=curve.points_by_band.__getitem__)
