"""The options of reading. This module imports quickly, for ``--help``."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from starbeat.errors import InputError
from starbeat.options import coerce_options, require_at_least, require_at_most, split_list

NO_COLUMN = "none"
_MAX_JULIAN_DATE = 10_000_000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is also a command-line option. A column is given by name, or by number from 1."""

    time_column: Annotated[str | None, "The times. With bands in columns, one or a list."] = None
    mag_column: Annotated[str | None, "The magnitudes. With bands in columns, a list: gmag,rmag."] = None
    flux_column: Annotated[str | None, "The fluxes, in place of magnitudes."] = None
    error_column: Annotated[str | None, "Their errors, or 'none'."] = None
    band_column: Annotated[str | None, "The band of each row, or 'none'."] = None
    band_names: Annotated[str | None, "Names for the bands in columns, or for a file's one band."] = None
    id_column: Annotated[str | None, "The object of each row, or 'none' for one object a file."] = None
    segment_column: Annotated[str | None, "Groups with their own zero points, or 'none'."] = None
    time_unit: Annotated[Literal["d", "h", "min", "s", "yr"] | None, "The unit of the times."] = None
    time_origin: Annotated[float | None, "The Julian date of time 0, for files that do not state it."] = None
    quality: Annotated[
        Literal["none", "default", "hard", "hardest"],
        "Which flagged Kepler, K2 and TESS cadences to drop, as Lightkurve's quality_bitmask.",
    ] = "default"
    match_radius: Annotated[float | None, "Merge objects closer than this, in arcseconds."] = None
    carry: Annotated[str | None, "Columns to copy into the catalogue, separated by commas."] = None

    def __post_init__(self) -> None:
        coerce_options(self)
        require_at_least(self, time_origin=-_MAX_JULIAN_DATE)
        require_at_most(self, time_origin=_MAX_JULIAN_DATE)
        if self.mag_column and self.flux_column:
            raise InputError("give --mag-column or --flux-column, not both")
        if self.match_radius is not None and not 0 < self.match_radius < math.inf:
            raise InputError(f"--match-radius must be positive, in arcseconds; got {self.match_radius}")

    @property
    def named_columns(self) -> tuple[str, ...]:
        named = (self.time_column, self.mag_column, self.flux_column, self.id_column)
        return tuple(name for option in named for name in split_list(option) if name != NO_COLUMN)
