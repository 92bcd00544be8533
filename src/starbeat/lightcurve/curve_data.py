"""The arrays of one light curve, their derived properties, and selections of points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve.bands import choose_main_band
from starbeat.lightcurve.cleaning import MAX_NONPOSITIVE_FRACTION
from starbeat.lightcurve.coercion import Floats, Integers, Kind, as_days, is_astropy_time
from starbeat.lightcurve.times import EARLIEST_JD, MJD_ORIGIN, is_mjd_like

POINT_FIELDS = ("time", "value", "error", "band", "segment", "row")
OBJECT_FIELDS = ("band_names", "n_rows", "dropped", "flags", "time_resolution")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class CurveData:
    """The base class of `LightCurve`, which documents the fields."""

    id: str
    time: Floats
    value: Floats
    error: Floats
    band: NDArray[np.int16]
    segment: Integers
    row: Integers
    band_names: tuple[str, ...]
    n_rows: int
    kind: Kind
    unit: str | None
    dropped: Mapping[str, int]
    flags: tuple[str, ...]
    time_resolution: float
    meta: Mapping[str, Any]

    @classmethod
    def _from_validated(cls, fields: dict[str, Any]) -> Self:
        curve = object.__new__(cls)
        object.__setattr__(curve, "__dict__", fields)
        return curve

    def _replace(self, **changes: Any) -> Self:
        fields = {name: self.__dict__[name] for name in self.__dataclass_fields__}
        return self._from_validated(fields | changes)

    def _with_times(self, time: Floats) -> Self:
        order = time.argsort(kind="stable")
        reordered = {name: getattr(self, name)[order] for name in POINT_FIELDS[1:]}
        return self._replace(time=time[order], **reordered)

    def _remove_flag(self, name: str) -> tuple[str, ...]:
        return tuple(flag for flag in self.flags if flag != name)

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def span(self) -> float:
        """Days from the first point to the last."""
        return float(self.time[-1] - self.time[0]) if len(self) else 0.0

    @cached_property
    def n_segments(self) -> int:
        return int(self.segment[self.segment.argmax()]) + 1 if len(self.time) else 0

    @cached_property
    def time_steps(self) -> Floats:
        """The intervals between distinct times, in ascending order."""
        steps = np.sort(self.time[1:] - self.time[:-1])
        return steps[steps.searchsorted(1e-7) :] if steps[-1] >= 1e-7 else steps[-1:]

    @property
    def time_origin(self) -> float | None:
        """The Julian date of time 0, or None if it is unknown. Unlabelled five-digit times count as MJDs."""
        if len(self) and self.time[0] > EARLIEST_JD:
            return 0.0
        inferred_origin = MJD_ORIGIN if len(self) and is_mjd_like(self.time[[0, -1]]).all() else None
        return self.meta.get("time_origin") or inferred_origin

    @property
    def unit_name(self) -> str:
        """The unit, or ``flux`` if it is unknown."""
        return self.unit or self.kind

    @property
    def is_difference(self) -> bool:
        """Whether the values are fluxes without a zero point: flagged as such, or often not positive."""
        return self.kind == "flux" and ("difference_flux" in self.flags or _is_often_nonpositive(self.value))

    @property
    def points_by_band(self) -> dict[str, int]:
        return dict(zip(self.band_names, np.bincount(self.band).tolist(), strict=True))

    @cached_property
    def main_band_index(self) -> int:
        """The index in ``band_names`` of the band that one-band results use; see `choose_main_band`."""
        if len(self.band_names) <= 1:
            return 0
        return choose_main_band(self.band_names, np.bincount(self.band).tolist())

    def convert_times(self, times: Any) -> Floats:
        """Return `times` as days on this curve's time axis.

        Numbers are unchanged. An Astropy `Time` or a datetime is converted to the curve's origin, and a
        `Time` to its time scale where that is known.
        """
        days = as_days(times)
        is_date = is_astropy_time(times) or np.asarray(times).dtype.kind in "MO"
        # `to_lightkurve` stores times of unknown origin as small Julian dates, which need no offset.
        if not is_date or not (days > EARLIEST_JD).any():
            return days
        if (origin := self.time_origin) is None:
            raise InputError(
                f"a date (JD {np.nanmax(days):.10g}) cannot be used on a curve whose times have no known "
                "origin; give a number of days, or read the curve with time_origin="
            )
        if not is_astropy_time(times):
            return days - origin
        times = getattr(times, self.meta.get("time_scale", times.scale))
        return np.asarray((times.jd1 - origin) + times.jd2)

    def select_band(self, name: str | None = None) -> Self:
        """Return the points of one band: by default the best sampled, as `choose_main_band` defines it."""
        if name is not None and name not in self.band_names:
            listing = ", ".join(self.band_names) or "none"
            raise UnusableCurve(
                "no_such_band", f"no usable points in band {name!r}; the bands are: {listing}"
            )
        if len(self.band_names) <= 1:
            return self
        return self.take(self.band == (self.main_band_index if name is None else self.band_names.index(name)))

    def join_bands(self) -> Self:
        """Return a one-band curve in which each former band is a segment with its own offset."""
        if len(self.band_names) <= 1:
            return self
        segment = _compact_codes(self.band.astype(np.int64) * self.n_segments + self.segment)[0]
        names = ("+".join(self.band_names),)
        return self._replace(band=np.zeros_like(self.band), band_names=names, segment=segment)

    def take(self, points: Sequence[int] | NDArray[Any] | slice) -> Self:
        """Return the points that a mask, indices or a slice select, in order of time."""
        indices = np.sort(np.arange(len(self))[points])
        band, remaining_bands = _compact_codes(self.band[indices])
        error = self.error[indices]
        return self._replace(
            time=self.time[indices],
            value=self.value[indices],
            error=error,
            row=self.row[indices],
            band=band,
            band_names=tuple([self.band_names[code] for code in remaining_bands.tolist()]),
            segment=_compact_codes(self.segment[indices])[0],
            flags=self._remove_flag("no_errors") if "no_errors" in self.flags and error.all() else self.flags,
        )

    def with_values(self, *, value: Floats | None = None, error: Floats | None = None) -> Self:
        """Return a copy with `value` or `error` replaced. The new arrays are not validated.

        Adding a reference flux that makes difference fluxes positive removes the flag ``difference_flux``.
        """
        changes: dict[str, Any] = {}
        for name, array in (("value", value), ("error", error)):
            if array is None:
                continue
            if np.shape(array) != self.time.shape:
                raise InputError(
                    f"{name} needs one entry for each of the {len(self)} points; got shape {np.shape(array)}"
                )
            changes[name] = np.require(array, np.float64, ["C", "W", "E"])
        was_difference = value is not None and "difference_flux" in self.flags
        if was_difference and _is_often_nonpositive(self.value) and (changes["value"] > 0).all():
            changes["flags"] = self._remove_flag("difference_flux")
        return self._replace(**changes)

    def in_input_order(self, per_point: Floats) -> Floats:
        """Rearrange one value a point to match the input rows, with NaN for dropped rows."""
        result = np.full(self.n_rows, np.nan)
        result[self.row] = per_point
        return result


def _is_often_nonpositive(flux: Floats) -> bool:
    return bool(np.count_nonzero(flux <= 0) > MAX_NONPOSITIVE_FRACTION * len(flux))


def _compact_codes(codes: NDArray[Any]) -> tuple[NDArray[Any], Integers]:
    """Return `codes` renumbered from 0 without gaps, and the old code of each new one."""
    counts = np.bincount(codes)
    used_codes = counts.nonzero()[0]
    if len(used_codes) == len(counts):
        return codes, used_codes
    return ((counts > 0).cumsum() - 1).astype(codes.dtype)[codes], used_codes
