"""Assembly of rows that hold whole objects into light curves, each in one unit and one time system."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from starbeat.errors import UnusableCurve
from starbeat.lightcurve import Labels, LightCurve, LightCurves
from starbeat.lightcurve.coercion import Integers, Mask, as_labels
from starbeat.lightcurve.times import EARLIEST_JD, MJD_RANGE, compute_rounding_step
from starbeat.readers.containers.cells import parse_labels
from starbeat.readers.dialects.timesystems import TimeSystem
from starbeat.readers.objects import joining, rows
from starbeat.readers.objects.ids import NO_OBJECT
from starbeat.readers.objects.limit import TOO_MANY_ROWS
from starbeat.readers.objects.segments import pool_observers, rescale_segments
from starbeat.readers.objects.statistics import ReadStatistics

SAME_EXPOSURE_TOLERANCE = 1e-5
_FLAG_PROPERTIES = {
    "uncorrected_times": "is_uncorrected",
    "estimated_errors": "has_estimated_errors",
    "difference_flux": "is_difference",
}
_JOINED_SYSTEM = TimeSystem(0.0, "unknown", "TDB")


@dataclass(frozen=True)
class ReadResult:
    """Curves in the input's order. Those whose id is in `refused` must not be measured."""

    curves: list[LightCurve]
    refused: dict[str, UnusableCurve] = field(default_factory=dict)
    statistics: ReadStatistics = field(default_factory=ReadStatistics)


def assemble_curves(table: pa.Table, statistics: ReadStatistics) -> ReadResult:
    """Return the light curves in `table` (see `rows`), and add their counts to `statistics`."""
    return _Assembler(table, statistics).assemble() if len(table) else ReadResult([], {}, statistics)


class _Assembler:
    """Holds the rows sorted by object: object ``i`` has the rows ``offsets[i]:offsets[i + 1]``."""

    def __init__(self, table: pa.Table, statistics: ReadStatistics) -> None:
        encoded = table["id"].combine_chunks().dictionary_encode()
        self.ids, objects = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        if (objects[1:] < objects[:-1]).any():
            order = objects.argsort(kind="stable")
            table, objects = table.drop_columns("id").take(order), objects[order]
        self.table, self.objects, self.statistics = table, objects, statistics
        self.offsets = objects.searchsorted(np.arange(len(self.ids) + 1, dtype=objects.dtype))
        self.time, self.value, self.error = (table[name].to_numpy().copy() for name in rows.NUMBER_COLUMNS)
        labels = (parse_labels(table[name].combine_chunks(), validate=False) for name in rows.LABEL_COLUMNS)
        self.band, self.segment, self.status, (self.calibration_codes, calibration_labels) = labels
        self.calibrations = list(map(rows.parse_calibration, calibration_labels))
        placeholders = (rows.NO_MEASUREMENTS, rows.TOO_LONG, rows.UNREADABLE)
        codes, statuses = self.status
        self.is_measurement = np.array([not status.startswith(placeholders) for status in statuses])[codes]
        is_kept = np.array([status == rows.KEPT for status in statuses])[codes]
        self.is_usable = is_kept & np.isfinite(self.time + self.value)
        self.flags: dict[int, list[str]] = defaultdict(list)
        self.refused: dict[int, UnusableCurve] = {}
        self.joined: set[int] = set()

    def assemble(self) -> ReadResult:
        self._record_placeholders()
        self._join_time_systems()
        curves: list[Any] = [None] * len(self.ids)
        codes = self._join_units()
        for code in np.unique(codes).tolist():
            members = np.flatnonzero(codes == code)
            for index, curve in zip(members.tolist(), self._build_batch(code, members), strict=True):
                curves[index] = curve
        self.statistics.count_curves(curves)
        if NO_OBJECT in self.ids:
            del curves[self.ids.index(NO_OBJECT)]
            self.statistics.n_objects -= 1
        refused = {self.ids[index]: error for index, error in sorted(self.refused.items())}
        self.statistics.add(
            ReadStatistics(refused=[f"{id}: {e}" for id, e in refused.items() if e.status != "unreadable"])
        )
        return ReadResult(curves, refused, self.statistics)

    def _get_property(self, name: str, row_indices: Integers) -> Any:
        """Return the field `name` of the calibration of each of `row_indices`."""
        values = np.array([getattr(calibration, name) for calibration in self.calibrations])
        return (
            values[self.calibration_codes[row_indices]] if values.any() else np.zeros(len(row_indices), bool)
        )

    def _encode_rows(self, keys: list[Any]) -> Integers:
        """Return for each row the first calibration whose entry in `keys` equals that of the row's own."""
        return np.array([keys.index(key) for key in keys])[self.calibration_codes]

    def _compute_ranges(self, values: Integers, is_used: Mask) -> tuple[Integers, Integers]:
        """Return each object's minimum and maximum of `values[is_used]`. The maximum of none is -1."""
        low = np.minimum.reduceat(np.where(is_used, values, 2**62), self.offsets[:-1])
        return low, np.maximum.reduceat(np.where(is_used, values, -1), self.offsets[:-1])

    def _group_rows(self, index: int, codes: np.ndarray, is_used: Mask) -> dict[int, Integers]:
        """Return the used rows of the object `index`, by their value in `codes`."""
        start, stop = self.offsets[index : index + 2]
        indices = start + np.flatnonzero(is_used[start:stop])
        return {code: indices[codes[indices] == code] for code in np.unique(codes[indices]).tolist()}

    def _record_placeholders(self) -> None:
        has_rows = np.logical_or.reduceat(self.is_measurement, self.offsets[:-1])
        problems = (rows.TOO_LONG, rows.UNREADABLE)
        is_problem = np.array([name.startswith(problems) for name in self.status.names])
        for row in np.flatnonzero(is_problem[self.status.codes]).tolist():
            index, status = int(self.objects[row]), self.status.names[self.status.codes[row]]
            if status == rows.TOO_LONG:
                self.refused[index] = UnusableCurve(rows.TOO_LONG, TOO_MANY_ROWS)
            elif has_rows[index]:
                self.flags[index].append("unreadable_file")
            else:
                self.refused[index] = UnusableCurve("unreadable", status.removeprefix(rows.UNREADABLE))

    def _join_time_systems(self) -> None:
        systems = [calibration.system for calibration in self.calibrations]
        codes, is_dated = self._encode_rows(systems), self.is_usable & (self.time > 0)
        keys = 3 * codes + (self.time > MJD_RANGE[0]) + (self.time > EARLIEST_JD)
        low, high = self._compute_ranges(keys, is_dated)
        for index in np.flatnonzero(low < high).tolist():
            groups = {
                systems[code]: indices for code, indices in self._group_rows(index, codes, is_dated).items()
            }
            try:
                is_joined, is_assumed = joining.join_time_systems(self.time, groups)
            except UnusableCurve as error:
                self.refused[index] = error
            else:
                self.joined |= {index} if is_joined else set()
                self.flags[index] += ["assumed_time_origin"] * is_assumed

    def _join_units(self) -> Integers:
        """Convert each object to one unit, and return the index of a calibration with that unit."""
        calibrations = self.calibrations
        unit_codes = self._encode_rows([calibration[:2] for calibration in calibrations])
        low, high = self._compute_ranges(unit_codes, self.is_measurement)
        for index in np.flatnonzero(low < high).tolist():
            groups = self._group_rows(index, self.calibration_codes, self.is_measurement)
            inputs = [
                (calibrations[code], self.value[group[self.is_usable[group]]])
                for code, group in groups.items()
            ]
            if (target := joining.choose_common_unit(inputs)) is None:
                units = " and ".join(calibrations[code].unit or "flux" for code in (low[index], high[index]))
                self.refused[index] = UnusableCurve(
                    "mixed_units",
                    f"its inputs are in {units}, and differences or negative fluxes of an unknown unit "
                    "cannot be converted; run them separately, or state the unit, as in flux[uJy]",
                )
                continue
            for code, group in groups.items():
                converted = joining.convert_unit(
                    self.value[group], self.error[group], calibrations[code], target
                )
                self.value[group], self.error[group] = converted
            calibrations += [] if target in calibrations else [target]
            high[index] = [calibration[:2] for calibration in calibrations].index(target[:2])
        return np.where(high < 0, high.max(initial=0), high)

    def _build_batch(self, calibration_code: int, members: Integers) -> LightCurves:
        """Validate the rows of the objects `members`, which share the unit of `calibration_code`."""
        batch_indices = np.full(len(self.ids), -1)
        batch_indices[members] = np.arange(len(members))
        selected = np.flatnonzero(self.is_measurement & (batch_indices >= 0)[self.objects])
        objects, status = batch_indices[self.objects[selected]], self.status.codes[selected]
        rejected: dict[str, Mask] = {}
        for code in np.flatnonzero(np.bincount(status)).tolist():
            if (reason := self.status.names[code]) != rows.KEPT:
                rejected[reason] = rejected.get(reason, False) | (status == code)
        bands = as_labels(Labels(self.band.codes[selected], self.band.names), len(selected))
        time, value = self.time[selected], self.value[selected]
        if len(
            alerts := np.flatnonzero(
                self._get_property("is_from_alerts", selected) & self.is_usable[selected]
            )
        ):
            # Each alert repeats the earlier detections, whose values may have been measured again.
            keys = np.array([time[alerts], bands.codes[alerts], objects[alerts]])
            order = np.lexsort((value[alerts], *keys))
            is_repeat = np.abs(np.diff(keys[:, order])).max(axis=0) < SAME_EXPOSURE_TOLERANCE
            rejected["duplicate"] = np.isin(np.arange(len(selected)), alerts[order[1:][is_repeat]])
        batch = LightCurves.from_rows(
            Labels(objects, tuple([self.ids[index] for index in members.tolist()])),
            time,
            value,
            self.error[selected],
            band=bands,
            segment=Labels(self.segment.codes[selected], self.segment.names),
            kind=self.calibrations[calibration_code].kind,
            unit=self.calibrations[calibration_code].unit,
            rejected=rejected,
            errors_optional=self._get_property("errors_optional", selected),
        )
        kept = objects.searchsorted(np.arange(len(members)))[batch.object_indices] + batch.row
        if (has_observer := self._get_property("has_observers", selected[kept])).any():
            batch = pool_observers(batch, has_observer)
        band_counts = Counter(dict(zip(bands.names, np.bincount(bands.codes[kept]).tolist(), strict=False)))
        segment_count = int(batch.segment.max(initial=-1)) + 1
        self.statistics.add(ReadStatistics(bands=band_counts, most_segments=segment_count))
        return rescale_segments(self._add_metadata(batch, members, selected[kept]))

    def _add_metadata(self, batch: LightCurves, members: Integers, point_rows: Integers) -> LightCurves:
        """Return `batch` with flags, time resolution and ``meta``. `point_rows` is each point's table row."""
        for flag, name in _FLAG_PROPERTIES.items():
            for index in np.unique(self.objects[point_rows[self._get_property(name, point_rows)]]).tolist():
                self.flags[index].append(flag)
        resolution = np.array(batch.time_resolution)
        if (precision := self._get_property("time_precision", point_rows)).any():
            steps = compute_rounding_step(self.table["time"].to_numpy()[point_rows], precision)
            np.maximum.at(resolution, batch.object_indices, steps)
        # The earliest point represents the object, so that the order of the rows does not matter.
        first_rows, has_points, indices = self.offsets[members], batch.lengths > 0, members.tolist()
        first_rows[has_points] = point_rows[batch.offsets[:-1][has_points]]
        pairs = zip(indices, self.calibration_codes[first_rows].tolist(), strict=True)
        systems = [
            _JOINED_SYSTEM if index in self.joined else self.calibrations[code].system
            for index, code in pairs
        ]
        for system, count in Counter(compress(systems, has_points)).items():
            self.statistics.time_systems[str(system)] += count
        dates = zip(systems, (self.time[first_rows] > EARLIEST_JD).tolist(), strict=True)
        origins = [0.0 if is_jd else system.origin or None for system, is_jd in dates]
        columns: dict[str, Any] = {"time_origin": origins}
        columns["time_scale"] = map({system: system.astropy_scale for system in set(systems)}.get, systems)
        for name in (name for name in self.table.column_names if name.startswith(rows.EXTRA_PREFIX)):
            columns[name.removeprefix(rows.EXTRA_PREFIX)] = self.table[name].take(first_rows).to_pylist()
        meta: list[Any] = [
            {
                name: item
                for name, item in zip(columns, items, strict=True)
                if item is not None and item == item
            }
            for items in zip(*columns.values(), strict=True)
        ]
        flags = [
            tuple(dict.fromkeys((*flags, *self.flags[index]))) if index in self.flags else flags
            for index, flags in zip(indices, batch.flags, strict=True)
        ]
        return replace(batch, time_resolution=resolution.tolist(), flags=flags, meta=meta)
