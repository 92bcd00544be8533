"""Time units, origins and scales, and the barycentric correction."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

import erfa
import numpy as np

from starbeat.errors import InputError
from starbeat.lightcurve.coercion import Floats
from starbeat.lightcurve.times import EARLIEST_JD, MJD_ORIGIN, is_mjd_like
from starbeat.readers.names import TIME_SCALES
from starbeat.readers.sky import to_unit_vectors

EPHEMERIS_STEP = 8.0
EPHEMERIS_BLOCK = 32

Reference = Literal["barycentre", "sun", "observer", "unknown"]


class TimeSystem(NamedTuple):
    """`origin` is the Julian date of time 0, if known. `reference` is where the light's arrival is timed."""

    origin: float | None = None
    reference: Reference = "unknown"
    scale: str = "UTC"

    @property
    def astropy_scale(self) -> str | None:
        """The scale as Astropy spells it, or None if the input does not state one."""
        is_stated = self.reference != "unknown" or self.scale != "UTC"
        return self.scale.lower() if is_stated and self.scale.lower() in TIME_SCALES.split("|") else None

    def __str__(self) -> str:
        names = {"barycentre": f"BJD ({self.scale})", "sun": "HJD", "observer": "JD at the observer"}
        name = names.get(self.reference, "JD")
        if self.origin is None:
            return "days from an unstated origin" + ("" if self.reference == "unknown" else f", {name}")
        return f"{name} - {self.origin:.10g}" if self.origin else name


class TimeAxis(NamedTuple):
    """A column's values, times `days_per_unit`, plus `offset`, are days in `system`."""

    system: TimeSystem
    days_per_unit: float
    offset: float


_SYSTEMS_BY_NAME = {
    "btjd": TimeSystem(2457000.0, "barycentre", "TDB"),
    "bkjd": TimeSystem(2454833.0, "barycentre", "TDB"),
    "bmjd|mbjd": TimeSystem(MJD_ORIGIN, "barycentre", "TDB"),
    "hmjd|mhjd": TimeSystem(MJD_ORIGIN, "sun"),
    "bjd|^tdb": TimeSystem(0.0, "barycentre", "TDB"),
    "hjd": TimeSystem(0.0, "sun"),
    "mjd": TimeSystem(MJD_ORIGIN, "observer"),
    "rjd": TimeSystem(2400000.0, "observer"),
    "jd|julian": TimeSystem(0.0, "observer"),
    "": TimeSystem(),
}
_REFERENCES_BY_KEYWORD: dict[str, Reference] = {
    **{"BARY": "barycentre", "SOLA": "barycentre", "HELI": "sun"},
    **{"TOPO": "observer", "GEOC": "observer", "LOCA": "observer"},
}


@cache
def get_days_per_unit(unit: str, column: str, advice: str = "say which with --time-unit") -> float:
    """Return the length in days of `unit`, the time unit of `column`, which may be plural or abbreviated."""
    if re.search(rf"(?i)^[- ]*(d|days?)?[- ]*$|jd|julian|iso|\b({TIME_SCALES})\b", unit):
        return 1.0
    from astropy.units import Unit

    singular = re.sub(r"^(decimal ?|j)(?=year)|(?<=..)s$", "", unit.strip().lower())
    try:
        return float(Unit(re.sub("sec$", "s", singular)).to("d"))
    except ValueError:
        raise InputError(f"the unit of {column!r}, {unit!r}, is not a unit of time; {advice}") from None


def parse_time_system(column: str, unit: str, header: Mapping[str, Any]) -> TimeSystem:
    """Return the system that the name `column` or its `unit` states, completed from keywords in `header`."""
    text = f"{column} {unit}".lower()
    pattern = next(pattern for pattern in _SYSTEMS_BY_NAME if re.search(pattern, text))
    origin, reference, scale = _SYSTEMS_BY_NAME[pattern]
    if offset := re.search(rf"jd(?:[ _]?(?:{TIME_SCALES}))?\s*(?:-|_|minus)\s*(\d{{5,7}}(?:\.\d+)?)", text):
        origin = (origin or 0.0) + float(offset[1])
    if stated_scale := re.search(r"(tdb|tcb|tai|utc|(?:(?<=[ _])|(?<=jd))tt)(?![a-z])", text):
        scale = stated_scale[1].upper()
    elif scale == "UTC":
        scale = str(header.get("TIMESYS") or header.get("TIME_SCALE") or scale).upper()
    # An Astropy `Time` in TDB or TCB is taken to be barycentric, as Lightkurve's are.
    if reference == "observer" and re.search("jd (tdb|tcb)", unit):
        reference = "barycentre"
    elif reference in ("observer", "unknown"):
        keyword = str(header.get("TREFPOS") or header.get("TIMEREF") or "")
        reference = _REFERENCES_BY_KEYWORD.get(keyword.upper()[:4], reference)
    for keyword in () if origin or "jd" in unit.lower() else ("TIME_ORIGIN", "BJDREF", "JDREF", "MJDREF"):
        parts = [header[keyword]] if keyword in header else [header.get(keyword + end) for end in "IF"]
        if isinstance(parts[0], int | float):
            origin = MJD_ORIGIN * (keyword == "MJDREF") + sum(float(part or 0) for part in parts)
    return TimeSystem(origin, reference, scale)


def infer_origins(time: Floats, system: TimeSystem) -> Floats:
    """Return each time's origin, or NaN. Full Julian dates need none, and five digits suggest an MJD."""
    return np.where(time > EARLIEST_JD, 0.0, system.origin or np.where(is_mjd_like(time), MJD_ORIGIN, np.nan))


def compute_tdb_offset(jd: Floats, scale: str) -> Floats:
    """Return the days to add to `jd` in `scale` to get TDB, within 2 ms."""
    if scale == "TCB":
        return -erfa.ELB * (jd - 2443144.5)
    leap_seconds = erfa.ufunc.dat(*erfa.ufunc.jd2cal(jd, 0.0)[:4])[0] if scale == "UTC" else np.zeros(len(jd))
    return (leap_seconds + erfa.TTMTAI * (scale in ("UTC", "TAI"))) * (1 / erfa.DAYSEC)


def compute_barycentric_correction(jd: Floats, ra: Floats, dec: Floats, scale: str) -> Floats:
    """Return the days to add to a geocentric `jd` to get BJD (TDB). The observatory's 21 ms is ignored."""
    offset = compute_tdb_offset(jd, scale)
    earth = _interpolate_earth_position(jd + offset)
    return offset + (earth * to_unit_vectors(ra, dec)).sum(axis=1) / erfa.DC


def _interpolate_earth_position(jd: Floats) -> Floats:
    """Return barycentric positions in au by cubic Hermite interpolation; ERFA's series costs 40 us a date."""
    node, fraction = np.divmod(jd / EPHEMERIS_STEP, 1.0)
    block, offset = np.divmod(node.astype(np.int64), EPHEMERIS_BLOCK)
    blocks, index = np.unique(block, return_inverse=True)
    grid, u = np.stack(list(map(_compute_ephemeris_block, blocks.tolist()))), fraction[:, None]
    (p0, v0), (p1, v1) = grid[index, offset].swapaxes(0, 1), grid[index, offset + 1].swapaxes(0, 1)
    return p0 + u * (v0 + u * (3 * (p1 - p0) - 2 * v0 - v1 + u * (2 * (p0 - p1) + v0 + v1)))


@cache
def _compute_ephemeris_block(block: int) -> Floats:
    dates = (block * EPHEMERIS_BLOCK + np.arange(EPHEMERIS_BLOCK + 1)) * EPHEMERIS_STEP
    earth = erfa.ufunc.epv00(dates, 0.0)[1]
    return np.stack([earth["p"], earth["v"] * EPHEMERIS_STEP], axis=1)
