"""A ragged batch of light curves in flat arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from starbeat.errors import InputError
from starbeat.lightcurve.bands import choose_main_band
from starbeat.lightcurve.cleaning import CleanedRows, clean_rows, renumber
from starbeat.lightcurve.coercion import Integers, Kind, Labels, Mask
from starbeat.lightcurve.curve import LightCurve
from starbeat.lightcurve.curve_data import OBJECT_FIELDS, POINT_FIELDS


@dataclass(frozen=True, eq=False, repr=False)
class LightCurves(CleanedRows):
    """A ragged batch: curve ``i`` holds the points ``offsets[i]:offsets[i + 1]`` of each flat array.

    Build one with `from_curves` or `from_rows`. Indexing, by position or by id, and iteration give
    `LightCurve` views. Band and segment codes count from 0 within each curve. ``ids``, ``band_names``,
    ``n_rows``, ``dropped``, ``flags``, ``time_resolution`` and ``meta`` have one entry a curve.
    """

    ids: list[str]
    meta: list[Mapping[str, Any]]

    @classmethod
    def from_rows(
        cls,
        ids: Any,
        time: Any,
        value: Any,
        error: Any = None,
        *,
        band: Any = None,
        segment: Any = None,
        kind: Kind | None = None,
        unit: str | None = None,
        rejected: Mapping[str, Mask] | None = None,
        errors_optional: Mask | bool = False,
    ) -> Self:
        """Validate the columns of a long table, whose rows may come in any order.

        ``ids`` names each row's object; curves come in order of first appearance. ``rejected`` marks rows
        to drop, by reason, and ``errors_optional`` those that are measurements even without an error.
        """
        object_indices, names = ids if isinstance(ids, Labels) else _encode_by_first_appearance(ids)
        options: dict[str, Any] = {"band": band, "segment": segment, "kind": kind, "unit": unit}
        options |= {"rejected": rejected or {}, "errors_optional": errors_optional}
        cleaned = clean_rows(object_indices, len(names), time, value, error, **options)
        return cls(**vars(cleaned), ids=list(names), meta=[{}] * len(names))

    @classmethod
    def from_curves(cls, curves: Iterable[LightCurve]) -> Self:
        """Concatenate `curves`, which must be all magnitudes or all fluxes."""
        curves = list(curves)
        if len({curve.kind for curve in curves}) > 1:
            raise InputError("curves must be all magnitudes or all fluxes; got both kinds")
        units = {curve.unit for curve in curves}
        sources = curves or [LightCurve([], [])]
        fields: dict[str, Any] = {
            name: np.concatenate([getattr(curve, name) for curve in sources]) for name in POINT_FIELDS
        }
        fields |= {name: [getattr(curve, name) for curve in curves] for name in (*OBJECT_FIELDS, "meta")}
        return cls(
            **fields,
            offsets=np.cumsum([0, *map(len, curves)]),
            ids=[curve.id for curve in curves],
            kind=sources[0].kind,
            unit=units.pop() if len(units) == 1 else None,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[LightCurve]:
        return map(
            self._make_view, range(len(self)), starmap(slice, pairwise(self.offsets.tolist())), strict=True
        )

    @overload
    def __getitem__(self, key: int | str) -> LightCurve: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: int | str | slice) -> LightCurve | Self:
        if isinstance(key, slice):
            return self.take(np.arange(len(self))[key])
        if isinstance(key, str) and key not in self.ids:
            raise KeyError(f"no curve has the id {key!r}; the ids are like {', '.join(self.ids[:3])}")
        index = self.ids.index(key) if isinstance(key, str) else range(len(self.ids))[key]
        return self._make_view(index, slice(*self.offsets[index : index + 2].tolist()))

    def _make_view(self, index: int, points: slice) -> LightCurve:
        return LightCurve._from_validated(
            {
                "id": self.ids[index],
                "time": self.time[points],
                "value": self.value[points],
                "error": self.error[points],
                "band": self.band[points],
                "segment": self.segment[points],
                "row": self.row[points],
                "band_names": self.band_names[index],
                "n_rows": self.n_rows[index],
                "kind": self.kind,
                "unit": self.unit,
                "dropped": self.dropped[index],
                "flags": self.flags[index],
                "time_resolution": self.time_resolution[index],
                "meta": self.meta[index],
            }
        )

    def __repr__(self) -> str:
        return f"<LightCurves: {len(self):,} objects, {len(self.time):,} points, {self.unit or self.kind}>"

    @property
    def lengths(self) -> Integers:
        """The number of points in each curve."""
        return np.diff(self.offsets)

    @property
    def object_indices(self) -> Integers:
        """For each point, the index of its curve."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, curves: Sequence[int] | NDArray[Any] | slice) -> Self:
        """Return the curves that a mask, indices or a slice select."""
        index = np.arange(len(self))[curves]
        lengths = self.lengths[index]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        points = np.arange(offsets[-1]) + np.repeat(self.offsets[index] - offsets[:-1], lengths)
        fields: dict[str, Any] = vars(self) | {name: getattr(self, name)[points] for name in POINT_FIELDS}
        fields |= {
            name: [fields[name][i] for i in index.tolist()] for name in (*OBJECT_FIELDS, "ids", "meta")
        }
        fields["offsets"] = offsets
        return type(self)(**fields)

    def select_band(self, name: str | None = None) -> Self:
        """Return one band of every curve, as `LightCurve.select_band` does. A curve without it is empty."""
        if all(len(names) <= 1 and name in (None, *names) for names in self.band_names):
            return self
        object_indices, count = self.object_indices, len(self)
        if name is None:
            width = max(map(len, self.band_names))
            points = np.bincount(object_indices * width + self.band, minlength=count * width).reshape(
                count, width
            )
            pairs = zip(self.band_names, points.tolist(), strict=True)
            codes = np.array([choose_main_band(names, counts) if names else -1 for names, counts in pairs])
        else:
            codes = np.array([names.index(name) if name in names else -1 for names in self.band_names])
        is_kept = self.band == codes[object_indices]
        object_indices = object_indices[is_kept]
        fields: dict[str, Any] = vars(self) | {name: getattr(self, name)[is_kept] for name in POINT_FIELDS}
        missing_error_counts = np.bincount(object_indices[fields["error"] == 0], minlength=count).tolist()
        fields["offsets"] = np.searchsorted(object_indices, np.arange(count + 1))
        fields["band"] = np.zeros_like(fields["band"])
        fields["segment"] = renumber(object_indices, count, fields["segment"])[0]
        fields["band_names"] = [
            names[code : code + 1] for names, code in zip(self.band_names, codes.tolist(), strict=True)
        ]
        fields["flags"] = [
            flags if n or not flags else tuple(flag for flag in flags if flag != "no_errors")
            for flags, n in zip(self.flags, missing_error_counts, strict=True)
        ]
        return type(self)(**fields)


def _encode_by_first_appearance(ids: Any) -> Labels:
    column = np.asarray(ids)
    column = column.astype(str) if column.dtype.kind in "OS" else column
    names, first_indices, codes = np.unique(column, return_index=True, return_inverse=True)
    order = np.argsort(first_indices)
    return Labels(np.argsort(order)[codes], tuple(map(str, names[order])))
