"""The options of ``starbeat calibrate``. This module must import quickly, since ``--help`` reads it."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from starbeat.errors import InputError
from starbeat.options import coerce_options, require_at_least


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    """Each field is also a command-line option."""

    band: Annotated[str | None, "The band of detections that have no band column."] = None
    match_radius: Annotated[float, "For matching detections and reference stars, in arcseconds."] = 1.0
    blend_radius: Annotated[float, "The reference blends sources closer than this, in arcseconds."] = 3.0
    min_stars: Annotated[int, "A chip with fewer usable reference stars gets no zero point."] = 10
    colour_terms: Annotated[
        Literal["vista", "fit", "none"], "For J, H and Ks: those from 2MASS to VISTA, fitted ones, or none."
    ] = "vista"
    overwrite: Annotated[bool, "Replace the results that OUT already holds."] = False

    def __post_init__(self) -> None:
        coerce_options(self)
        if not (0 < self.match_radius < math.inf and 0 <= self.blend_radius < math.inf):
            raise InputError(
                "match_radius and blend_radius must be positive numbers of arcseconds; "
                f"got {self.match_radius} and {self.blend_radius}"
            )
        require_at_least(self, min_stars=3)
