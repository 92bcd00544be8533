"""The types with which `surveys` describes each survey's tables.

Columns are named by key (see `names.to_key`), with ``|`` between alternatives in order of preference.
``+`` joins the parts of an id, and ``{}`` stands for the number of the table's first aperture.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from starbeat.lightcurve import Kind
from starbeat.readers.dialects.timesystems import TimeSystem


class Cut(NamedTuple):
    """Drop rows, counted under `reason`, where `column` passes `test`. Ignored if the table lacks `column`.

    The tests ``kepler``, ``tess`` and ``qlp`` apply the bit mask that ``--quality`` selects. With
    `value_column`, the cut applies only when that column is the one measured.
    """

    reason: str
    column: str
    test: Literal["!=", ">=", "<=", "<", "missing", "matches", "kepler", "tess", "qlp"]
    operand: float | str = 0
    value_column: str | None = None


class Channel(NamedTuple):
    """The columns of one series of measurements. `band` names it when bands lie in separate columns.

    With `error_flux`, `error` is the error of that flux column, and is converted to magnitudes.
    """

    time: str
    value: str
    error: str | None = None
    band: str | None = None
    cuts: tuple[Cut, ...] = ()
    error_flux: str | None = None


@dataclass(frozen=True)
class Dialect:
    """A survey's table. A table matches if it has every `required` column or nest, and one of `channels`."""

    name: str
    channels: tuple[Channel, ...]
    required: tuple[str, ...] = ()
    kind: Kind = "mag"
    unit: str | None = None
    system: TimeSystem = field(default_factory=TimeSystem)  # Unless the name, unit or keywords state one.
    id: str | None = None
    band: str | None = None
    band_names: Mapping[str, str] = field(default_factory=dict)
    segments: tuple[str, ...] | None = None
    segment_epochs: tuple[float, ...] = ()  # Times at which the zero point changes.
    cuts: tuple[Cut, ...] = ()
    zero_point: str | None = None  # A column of AB zero points, which scale fluxes to microjansky.
    difference_sign: str | None = None  # A column with the sign of a difference magnitude.
    difference_fluxes: str = ""  # Columns of fluxes measured against a reference image.
    error_scale: float = 1.0  # The unit of errors that are stored as integers.
    null_id: str | None = None  # The id of detections that belong to no object.
    id_is_optional: bool = False  # Rows without an id belong to the table's only object.
    ids_ignore_case: bool = False
    has_observers: bool = False  # Segments are observers, who may be thousands and need not state errors.
    splits_stars: bool = False  # A star has several ids, which only their positions connect.
    columns: tuple[str, ...] = ()  # The columns of a file without a header, which the next two recognise.
    first_row_pattern: str = ""  # Matches the first row, with its cells joined by commas.
    file_name_pattern: str = ""
    id_keywords: tuple[str, ...] = ()  # Each may follow a prefix for the id, as in "TIC TICID".
    segment_keywords: tuple[str, ...] = ()
    band_keywords: tuple[str, ...] = ()  # Their values are translated by `band_names`.
    file_band_pattern: str | None = None  # Captures the band in the file's name.
    position_pattern: str | None = None  # Captures right ascension and declination in the comments.
