"""A user's light curves and labels, as stars to train or test the Cepheid network on."""

import os
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from starbeat.cepheids.bands import find_band
from starbeat.cepheids.shapes import parse_label
from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.bands import match_band
from starbeat.readers.inputs import read_curves
from starbeat.readers.known import read_periods
from starbeat.readers.labels import read_labels, require_matches
from starbeat.readers.names import to_key
from starbeat.readers.options import ReadOptions
from starbeat.spectra.sampling import require_measurable
from starbeat.training.cepheids.examples import LABELS, Star
from starbeat.training.cepheids.templates import Template

_BINARY_PATTERN = re.compile(r"ecl|binary|^(e[abwc]|ell|ed|esd)$")


def read_band(
    source: Any, band: str | None, reading: ReadOptions | None = None
) -> tuple[list[LightCurve], str]:
    """Return the measurable curves of ``band`` (by default the best sampled) in magnitudes, and its name."""
    curves = read_curves(source, reading or ReadOptions())
    point_counts = sum((Counter(curve.points_by_band) for curve in curves), Counter[str]())
    band, usable = band or max(point_counts, key=point_counts.__getitem__, default=""), []
    for curve in curves:
        with suppress(UnusableCurve):
            name = find_band(band, curve.band_names) or match_band(band, curve.band_names) or band
            require_measurable(selected := curve.select_band(name).in_magnitudes(), fitted=8)
            usable.append(selected)
    if not usable:
        raise InputError(
            f"no curve has 12 or more points in the band {band!r}; the bands are {', '.join(point_counts)}"
        )
    return usable, band


def read_stars(
    source: Any,
    labels: Any,
    band: str | None,
    periods: str | os.PathLike[str] | None,
    reading: ReadOptions | None = None,
) -> tuple[list[Star], str]:
    """Return the labelled stars and their band. A period that is not in ``periods`` is searched for."""
    label_by_id = read_labels(labels, rejected_as="other")
    known_periods = read_periods(periods) if periods else {}
    (curves, band), stars = read_band(source, band, reading), []
    groups = {label: group for group, label in LABELS.items()}
    for curve in (curve for curve in curves if curve.id in label_by_id):
        label = label_by_id[curve.id]
        group = groups.get(parse_label(label), "binary" if _BINARY_PATTERN.search(to_key(label)) else "other")
        with suppress(UnusableCurve):
            stars.append(
                Star(curve.id, group, curve, Template.from_curve(curve, known_periods.get(curve.id)))
            )
    require_matches(
        [star.id for star in stars] or [curve.id for curve in curves if curve.id not in label_by_id],
        label_by_id,
    )
    return stars, band
