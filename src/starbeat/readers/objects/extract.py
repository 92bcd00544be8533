"""Extraction of a block's measurements into rows, as its layout directs."""

import re
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.errors import InputError
from starbeat.lightcurve import UNKNOWN_BAND, Labels
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD, Floats, Integers, Mask
from starbeat.lightcurve.times import is_on_quarter_day
from starbeat.readers.containers import cells
from starbeat.readers.containers.table import DETECTIONS, Block, get_list_lengths, is_list, unnest
from starbeat.readers.dialects.dialect import Channel, Cut
from starbeat.readers.dialects.guess import compute_typical_value
from starbeat.readers.dialects.layout import Layout
from starbeat.readers.dialects.timesystems import compute_barycentric_correction, infer_origins
from starbeat.readers.objects import rows
from starbeat.readers.objects.ids import NO_ID, NO_OBJECT, get_object_ids
from starbeat.readers.objects.joining import MICROJANSKY_ZERO_POINT, to_microjansky
from starbeat.readers.objects.origin import Origin

EPHEMERIS_RANGE = (2378500.0, 2524600.0)
_COMPARISONS = {"!=": np.not_equal, ">=": np.greater_equal, "<=": np.less_equal, "<": np.less}


def extract_rows(block: Block, layout: Layout, origin: Origin) -> pa.Table:
    """Return the measurements in `block` as the table that the module `rows` describes."""
    ids = get_object_ids(block, layout, origin)
    tables = [_ChannelReader(block, layout, origin, channel).read(ids) for channel in layout.channels]
    if layout.is_nested:
        # Placeholders come first, so that objects keep the table's order even if some have no measurements.
        flat = {
            name: block.columns[column]
            for name, column in layout.extras.items()
            if not block.get_depth(column)
        }
        extras = {name: _parse_extra(name, array, block, layout) for name, array in flat.items()}
        tables.insert(0, rows.make_placeholder_rows(ids, rows.NO_MEASUREMENTS, extras))
    elif not len(block) and not layout.id and not block.first_row:
        tables.append(rows.make_placeholder_rows([origin.name], rows.NO_MEASUREMENTS))
    return tables[0] if len(tables) == 1 else rows.concatenate_rows(tables)


def combine_labels(first: Labels, second: Labels) -> Labels:
    """Return one label for each pair of labels that occurs."""
    if len(first.names) == 1:
        return Labels(second.codes, tuple(f"{first.names[0]} {name}" for name in second.names))
    pair_keys = first.codes.astype(np.int64) * len(second.names) + second.codes
    pairs, codes = np.unique(pair_keys, return_inverse=True)
    indices = (divmod(pair, len(second.names)) for pair in pairs.tolist())
    return Labels(codes, tuple(f"{first.names[i]} {second.names[j]}" for i, j in indices))


def _parse_extra(name: str, array: pa.Array, block: Block, layout: Layout) -> pa.Array:
    if name not in ("ra", "dec", "redshift"):
        return cells.infer_type(array, block.decimal_comma)
    values = cells.parse_numbers(array, name, block.decimal_comma)
    return pa.array(np.degrees(values) if layout.position_in_radians and name != "redshift" else values)


class _ChannelReader:
    """Reads one channel of one block. Each dropped row gets the first reason that applies."""

    def __init__(self, block: Block, layout: Layout, origin: Origin, channel: Channel) -> None:
        self.block, self.layout, self.origin, self.channel = block, layout, origin, channel
        self.list_lengths: list[Integers] = []
        self.times = block.columns[channel.time]
        while is_list(self.times.type):
            self.list_lengths.append(get_list_lengths(self.times))
            self.times = self.times.flatten()
        self.size = len(self.times)
        self.status, self.reasons = np.zeros(self.size, np.int32), [rows.KEPT]

    def read(self, ids: pa.Array) -> pa.Table:
        layout, channel, has_observers = self.layout, self.channel, self.layout.dialect.has_observers
        time, (value, error, is_estimated) = self._read_times(), self._read_brightness()
        is_measured, is_alert = (
            np.isfinite(time) & np.isfinite(value),
            channel.time.startswith(f"{DETECTIONS}."),
        )
        for cut in channel.cuts:
            self._reject(cut.reason, self._evaluate_cut(cut) & is_measured)
        for name in filter(None, {layout.band, *(cut.column for cut in channel.cuts)}):
            self._reject("unequal_lists", self._find_unpaired(name) & is_measured)
        if is_alert:
            self._reject("limit", np.isfinite(time) & ~is_measured)
        ids = unnest(ids, self.list_lengths)
        if layout.id:
            has_no_id = pc.is_in(ids, pa.array([NO_ID, NO_OBJECT]))
            self._reject("missing_id", has_no_id.to_numpy(zero_copy_only=False))
        extras, system = self._read_extras(), layout.time_axis.system
        is_corrected = self._correct_to_barycentre(time, extras)
        precision = {pa.float32(): 2.0**-23, pa.float16(): 2.0**-10}.get(self.times.type, 0.0)
        properties = (
            precision,
            layout.is_difference,
            has_observers or not channel.error,
            has_observers,
            is_alert,
        )
        calibrations = tuple(
            rows.format_calibration(
                rows.Calibration(layout.kind, layout.unit, time_system, *properties, has_estimates)
            )
            for has_estimates in (False, True)[: 1 + int(is_estimated.any())]
            for time_system in (system, system._replace(reference="barycentre", scale="TDB"))
        )
        calibration = Labels(is_corrected + 2 * is_estimated, calibrations)
        labels = (
            self._read_bands(),
            self._read_segments(),
            Labels(self.status, tuple(self.reasons)),
            calibration,
        )
        return rows.make_rows(ids, (time, value, error), labels, extras)

    def _reject(self, reason: str, is_rejected: Mask) -> None:
        if is_rejected.any():
            self.status[is_rejected & (self.status == 0)] = len(self.reasons)
            self.reasons.append(reason)

    def _read_cells(self, name: str) -> pa.Array:
        if is_list((array := unnest(self.block.columns[name], self.list_lengths)).type):
            raise InputError(f"column {name!r} holds lists, but the times do not")
        return array

    def _read_numbers(self, name: str) -> Floats:
        return cells.parse_numbers(self._read_cells(name), name, self.block.decimal_comma)

    def _match_labels(self, name: str, pattern: str) -> Mask:
        codes, labels = cells.parse_labels(self._read_cells(name))
        matches = [re.fullmatch(pattern, label.removesuffix(".0"), re.IGNORECASE) for label in labels]
        return np.array(list(map(bool, matches)), bool)[codes]

    def _find_unpaired(self, name: str) -> Mask:
        """Return which measurements have a non-empty list in `name` of another length than their times."""
        if not self.list_lengths or self.block.get_depth(name) != len(self.list_lengths):
            return np.zeros(self.size, bool)
        lengths = get_list_lengths(unnest(self.block.columns[name], self.list_lengths[:-1]))
        return np.repeat((lengths != self.list_lengths[-1]) & (lengths > 0), self.list_lengths[-1])

    def _read_times(self) -> Floats:
        if cells.contains_dates(self.times):
            return cells.parse_dates(self.times, self.channel.time)
        if pa.types.is_duration(self.times.type):
            return self.times.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
        _, days_per_unit, offset = self.layout.time_axis
        return self._read_numbers(self.channel.time) * days_per_unit + offset

    def _read_errors(self, name: str) -> tuple[Floats, Mask]:
        """Return the errors, and which are estimates: a list of the wrong length gives its median."""
        error, is_unpaired = self._read_numbers(name), self._find_unpaired(name)
        if is_unpaired.any():
            lists = unnest(self.block.columns[name], self.list_lengths[:-1])
            medians = [
                compute_typical_value(cells.parse_numbers(cell.values, name)) if cell else np.nan
                for cell in lists
            ]
            error = np.where(is_unpaired, np.repeat(medians, self.list_lengths[-1]), error)
        return error, is_unpaired & (error > 0)

    def _read_brightness(self) -> tuple[Floats, Floats, Mask]:
        layout, channel = self.layout, self.channel
        if cells.is_text(text := self._read_cells(channel.value)) and cells.contains_bytes(text, b"<>"):
            self._reject("limit", cells.match_cells(text, "^[ \t\xa0:]*[<>]"))
        missing = np.full(self.size, np.nan), np.zeros(self.size, bool)
        error, is_estimated = self._read_errors(channel.error) if channel.error else missing
        value, error = self._read_numbers(channel.value) * layout.scales[0], error * layout.scales[1]
        with np.errstate(all="ignore"):
            if channel.error_flux:
                error = MAGNITUDES_PER_E_FOLD * error / self._read_numbers(channel.error_flux)
            if layout.zero_point:
                scale = 10 ** (-0.4 * (self._read_numbers(layout.zero_point) - MICROJANSKY_ZERO_POINT))
                value, error = value * scale, error * scale
            if layout.difference_sign:
                value, error = to_microjansky(value, error)
                is_negative = self._match_labels(layout.difference_sign, "f|false|0|-1|negative")
                value = np.where(is_negative, -value, value)
        return value, error, is_estimated

    def _evaluate_cut(self, cut: Cut) -> Mask:
        if isinstance(cut.operand, str):
            return self._match_labels(cut.column, cut.operand)
        values = self._read_numbers(cut.column)
        if cut.test in _COMPARISONS:
            return _COMPARISONS[cut.test](values, cut.operand) & ~np.isnan(values)
        return (
            ~(values > 0)
            if cut.test == "missing"
            else np.nan_to_num(values).astype(np.int64) & int(cut.operand) != 0
        )

    def _read_bands(self) -> Labels:
        dialect = self.layout.dialect
        if self.layout.band:
            codes, names = cells.parse_labels(self._read_cells(self.layout.band))
            return Labels(
                codes, tuple(dialect.band_names.get(name.removesuffix(".0"), name) for name in names)
            )
        stated = self.block.get_keyword(*dialect.band_keywords or ("FILTER", "BAND"))
        stated = dialect.band_names.get(stated, "") if dialect.band_keywords else stated
        if dialect.file_band_pattern and (match := re.search(dialect.file_band_pattern, self.origin.name)):
            stated = match[1]
        band = self.channel.band or stated or self.origin.band or UNKNOWN_BAND
        return rows.make_constant_labels(band, self.size)

    def _read_segments(self) -> Labels:
        layout, epochs = self.layout, self.layout.dialect.segment_epochs
        if layout.segments is None:
            return rows.make_constant_labels("", self.size)
        survey = f"{layout.survey} {self.block.get_keyword(*layout.dialect.segment_keywords)}"
        arrays = [pa.array(np.searchsorted(epochs, self._read_numbers(self.channel.time)))] if epochs else []
        labels = map(cells.parse_labels, [*arrays, *map(self._read_cells, layout.segments)])
        return reduce(combine_labels, labels, rows.make_constant_labels(survey, self.size))

    def _read_extras(self) -> dict[str, pa.Array]:
        block, layout, pattern = self.block, self.layout, self.layout.dialect.position_pattern
        extras = {
            name: _parse_extra(name, self._read_cells(column), block, layout)
            for name, column in layout.extras.items()
        }
        positions = [tuple(map(block.header.get, keys)) for keys in (("RA", "DEC"), ("RA_OBJ", "DEC_OBJ"))]
        if pattern and (match := re.search(pattern, block.header.get("COMMENTS", ""))):
            positions.append(tuple(map(float, match.groups())))
        for ra, dec in positions if "ra" not in extras else ():
            if isinstance(ra, float) and isinstance(dec, float):
                extras |= {"ra": pa.repeat(ra, self.size), "dec": pa.repeat(dec, self.size)}
        return extras

    def _correct_to_barycentre(self, time: Floats, extras: dict[str, pa.Array]) -> Mask:
        """Correct an observer's `time` in place where position and date are known, and return those rows."""
        system = self.layout.time_axis.system
        if system.reference == "observer" and {"ra", "dec"} <= extras.keys():
            ra, dec, jd = (
                extras["ra"].to_numpy(),
                extras["dec"].to_numpy(),
                time + infer_origins(time, system),
            )
            is_known = (jd > EPHEMERIS_RANGE[0]) & (jd < EPHEMERIS_RANGE[1]) & (time > 0)
            is_known &= np.isfinite(ra) & (np.abs(dec) <= 90)
            # Times rounded to quarter days must remain recognisable as such.
            if not is_on_quarter_day(time[is_known]).all():
                time[is_known] += compute_barycentric_correction(
                    jd[is_known], ra[is_known], dec[is_known], system.scale
                )
                return is_known
        return np.zeros(self.size, bool)
