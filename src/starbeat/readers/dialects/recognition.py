"""Resolution of a table's layout from the user's options, a survey's dialect, or inference."""

import re
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from starbeat.errors import InputError
from starbeat.lightcurve import Kind
from starbeat.options import split_list
from starbeat.readers import names
from starbeat.readers.containers import cells
from starbeat.readers.containers.table import Block
from starbeat.readers.dialects import guess, identity
from starbeat.readers.dialects.columns import ColumnIndex
from starbeat.readers.dialects.dialect import Channel, Cut, Dialect
from starbeat.readers.dialects.layout import Layout
from starbeat.readers.dialects.surveys import DIALECTS, QUALITY_MASKS, TRUE_PATTERN
from starbeat.readers.dialects.timesystems import TimeAxis, TimeSystem, get_days_per_unit, parse_time_system
from starbeat.readers.options import NO_COLUMN, ReadOptions

PLAIN = Dialect("plain table", ())
MAX_DAYS = 5e6
JULIAN_YEAR = 365.25
YEAR_ZERO_JD = 2451545.0 - 2000 * JULIAN_YEAR


def find_layout(block: Block, file_name: str, options: ReadOptions) -> Layout:
    """Return the roles of the columns in `block`. An unusable or ambiguous table raises `InputError`."""
    return _LayoutResolver(block, file_name, options).resolve()


class _LayoutResolver:
    def __init__(self, block: Block, file_name: str, options: ReadOptions) -> None:
        self.block, self.options = block, options
        self.assumptions: list[str] = []
        self.times = self._resolve_columns(options.time_column)
        self.dialect, self.columns = self._find_dialect(file_name, next(iter(self.times), None))
        self.dialect_channels = _match_channels(self.dialect, self.columns)

    def resolve(self) -> Layout:
        block, dialect, columns, options = self.block, self.dialect, self.columns, self.options
        kind, channels = self._resolve_channels()
        time, value = channels[0][:2]
        if not options.flux_column and re.fullmatch(r"m?mag(\(.*\))?", columns.get_unit(value)):
            kind = "mag"
        unit, scales = self._resolve_brightness_unit(kind, channels[0])
        is_default_value = value in {channel.value for channel in self.dialect_channels}
        zero_point = columns.find(dialect.zero_point) if kind == "flux" else None
        sign = columns.find(dialect.difference_sign) if is_default_value else None
        difference_columns = columns.find_all(filter(None, dialect.difference_fluxes.split("|")))
        is_difference = bool(sign) or value in difference_columns
        ra, dec = map(self._find_numeric_column, (names.RIGHT_ASCENSIONS, names.DECLINATIONS))
        carried = {name: self._resolve_column(name) for name in split_list(options.carry)}
        extras = ({"ra": ra, "dec": dec} if ra and dec else {}) | carried
        if redshift := self._find_numeric_column(names.REDSHIFTS):
            extras.setdefault("redshift", redshift)
        time_axis = self._resolve_time_axis(time)
        if dialect is PLAIN and not (block.has_names or options.mag_column or options.flux_column):
            self.assumptions.append(guess.HEADERLESS_NOTES[kind])
        # Surveys are distinguished by a table's contents alone, never by its path.
        survey = [dialect.name, f"{kind} {unit} {time_axis.system}"]
        if dialect is PLAIN:
            survey += [columns.get_key(name) for name in channels[0][:3] if name in columns.names]
        default_unit = dialect.unit if is_default_value or is_difference else None
        layout = Layout(
            dialect=dialect,
            format=block.format,
            channels=channels,
            kind="flux" if sign else kind,
            unit="uJy" if zero_point or sign else unit or default_unit,
            scales=scales,
            time_axis=time_axis,
            survey=" ".join([*survey, block.get_keyword("TELESCOP"), block.get_keyword("INSTRUME")]),
            is_nested=columns.depth > 0,
            is_difference=is_difference,
            segments=self._resolve_segments(),
            position=(ra, dec) if ra and dec else (),
            position_in_radians=bool(ra and dec) and columns.get_unit(ra) == "rad",
            zero_point=zero_point,
            difference_sign=sign,
            extras=extras,
            carried_units={name: block.units.get(column, "") for name, column in carried.items()},
            assumptions=tuple(self.assumptions),
        )
        layout = replace(layout, band=self._resolve_band(layout))
        return replace(layout, id=self._resolve_id(layout))

    def _resolve_columns(self, option: str | None) -> list[str]:
        return [] if option == NO_COLUMN else list(map(self._resolve_column, split_list(option)))

    def _resolve_column(self, requested: str) -> str:
        """Return the column that an option names: exactly, by number, or in any case and punctuation."""
        available = list(self.block.columns)
        if requested in available:
            return requested
        if requested.isdecimal() and 1 <= int(requested) <= len(available):
            return available[int(requested) - 1]
        keys = {name: names.parse_name(name, self.block.get_depth(name) > 0).key for name in available}
        key = names.parse_name(requested).key
        matches = [name for name in keys if key in (names.to_key(name), keys[name])]
        if len(matches) != 1:
            problem = "several columns" if matches else "no column"
            raise InputError(f"it has {problem} named {requested!r}; its columns are {', '.join(available)}")
        return matches[0]

    def _find_dialect(self, file_name: str, time: str | None) -> tuple[Dialect, ColumnIndex]:
        block, columns = self.block, ColumnIndex(self.block, time)
        for dialect in DIALECTS:
            if block.has_names and not dialect.columns:
                missing = (keys.split("|") for keys in dialect.required if not columns.find(keys))
                if all(names.to_key(columns.nest) in keys for keys in missing) and _match_channels(
                    dialect, columns
                ):
                    return dialect, columns
            elif not block.has_names and len(dialect.columns) == len(block.columns):
                first_row = ",".join(str(column[0].as_py() or "") for column in block.columns.values())
                if re.match(dialect.file_name_pattern, file_name) and re.match(
                    dialect.first_row_pattern, first_row
                ):
                    return dialect, ColumnIndex(block, time, dialect.columns)
        return PLAIN, columns

    def _resolve_channels(self) -> tuple[Kind, tuple[Channel, ...]]:
        columns, options, times = self.columns, self.options, self.times
        values = self._resolve_columns(options.mag_column or options.flux_column)
        kind: Kind = "flux" if options.flux_column else "mag" if values else self.dialect.kind
        known = (values and _match_channels(self.dialect, columns, values[0])) or self.dialect_channels
        if not self.block.has_names and not known and not (values and times):
            if times or values not in ([], list(self.block.columns)[1:2]):
                raise InputError(
                    "it has no header, so give both --time-column and --mag-column (or --flux-column)"
                )
            kind, channel = guess.guess_headerless_channel(columns, kind if values else None)
            known = [channel]
        if not (values := values or [channel.value for channel in known]):
            kind, values = guess.guess_value_columns(columns)
        errors, bands = split_list(options.error_column), split_list(options.band_names)
        for option, given in (("--time-column", times), ("--error-column", errors), ("--band-names", bands)):
            if len(given) not in (0, len(values)) and (len(given) > 1 or option == "--band-names"):
                raise InputError(f"{option} lists {len(given)} for {len(values)} columns of brightness")
        channels = []
        for index, value in enumerate(values):
            matches = [channel for channel in known if channel.value == value]
            channel = matches[0] if matches else self._infer_channel(value, known, is_sole=len(values) == 1)
            if times:
                channel = channel._replace(time=times[index % len(times)])
            if errors:
                error = next(iter(self._resolve_columns(errors[index % len(errors)])), None)
                channel = channel._replace(error=error, error_flux=None)
            cuts = tuple(
                cut._replace(operand=QUALITY_MASKS[cut.test][options.quality])
                if cut.test in QUALITY_MASKS
                else cut
                for cut in channel.cuts
                if cut.value_column in (None, columns.get_key(value))
            )
            channels.append(channel._replace(cuts=cuts, band=bands[index] if bands else channel.band))
        return kind, tuple(channels)

    def _infer_channel(self, value: str, known: list[Channel], *, is_sole: bool) -> Channel:
        """Build a channel for a column that no dialect describes, keeping the `known` times and cuts."""
        columns, error = self.columns, None
        if value not in columns.names:
            raise InputError(f"column {value!r} does not align with the times")
        band = guess.parse_band(columns, value) or (None if is_sole else value)
        times = [*self.times, *(channel.time for channel in known)]
        if not (time := times[0] if times else guess.guess_time_column(columns, band)):
            guess.raise_missing_column(columns, "times", "--time-column")
        if not self.options.error_column:
            error = guess.guess_error_column(columns, value, is_sole=is_sole)
            other_kind = "flux" if "mag" in columns.get_key(value) else "mag"
            pattern = f"(?!.*{other_kind}|ra|dec?|time|.?jd|pos|x|y).*(err|uncert|sigma)"
            similar = [name for name in columns.per_point if re.match(pattern, columns.get_key(name))]
            if error is None and is_sole and similar:
                advice = "choose with --error-column, which also takes 'none'"
                raise InputError(f"the errors may be in {', '.join(similar)}; {advice}")
        cuts = [cut for cut in known[0].cuts if cut.column not in known[0][1:3]] if len(known) == 1 else []
        # VizieR marks limits in a column l_mag, and Gammapy in is_ul.
        if limit := columns.find(f"l{columns.get_key(value)}|upperlimit|islimit|isupperlimit|isul|ul"):
            cuts.append(Cut("limit", limit, "matches", f"[<>]=?|{TRUE_PATTERN}"))
        return Channel(time, value, error, band, tuple(cuts))

    def _resolve_brightness_unit(
        self, kind: Kind, channel: Channel
    ) -> tuple[str | None, tuple[float, float]]:
        """Return the unit, and the factors that convert values and errors to it."""
        columns, error = self.columns, channel.error
        units = [
            columns.get_unit(channel.value),
            columns.get_unit(error) if error and not channel.error_flux else "",
        ]
        cells.require_decoded(units)
        unit, error_unit = (
            re.sub(r"^e-/s$|^'?electron'?[. ]s(\*\*)?-1$", "electron / s", text) for text in units
        )
        if kind == "mag":
            if re.search("Jy|erg|electron", unit):
                raise InputError(
                    f"column {channel.value!r} is in {unit}, not magnitudes; name it with --flux-column"
                )
            value_scale = 1e-3 if unit == "mmag" else 1.0
            error_scale = 1e-3 if (error_unit or unit) == "mmag" else 1.0
            if (
                error
                and self.dialect.error_scale != 1
                and guess.compute_typical_value(columns.sample_numbers(error)) > 2
            ):
                error_scale = self.dialect.error_scale
            return "mag", (value_scale, error_scale)
        if not unit or error_unit in ("", unit):
            return unit or None, (1.0, 1.0)
        from astropy.units import Unit

        try:
            return unit, (1.0, float(Unit(error_unit).to(unit)))
        except ValueError:
            raise InputError(f"the errors are in {error_unit} but the fluxes in {unit}") from None

    def _resolve_time_axis(self, time: str) -> TimeAxis:
        columns, options, key = self.columns, self.options, self.columns.get_key(time)
        keyword_unit = self.block.get_keyword("TIMEUNIT") if key in ("time", "t") else ""
        unit = options.time_unit or columns.get_unit(time) or names.find_time_unit(columns.names[time].stem)
        days_per_unit, offset = get_days_per_unit(unit or keyword_unit, time), 0.0
        if key == "time" and "jd" not in unit.lower():
            parts = (
                self.block.get_keyword("TIMEZERI", "TIMEZERO", "TIMEOFFS"),
                self.block.get_keyword("TIMEZERF"),
            )
            if offset := sum(float(part or 0) for part in parts):
                offset *= get_days_per_unit(keyword_unit or unit, "TIMEZERO")
        axis = TimeAxis(self._resolve_time_system(time), days_per_unit, offset)
        if pa.types.is_temporal(columns.sample_cells(time).type):
            return axis
        typical = guess.compute_typical_value(sample := columns.sample_numbers(time))
        if typical * days_per_unit > MAX_DAYS and not options.time_unit:
            advice = "give --time-unit, or write dates as ISO 8601"
            raise InputError(f"times such as {typical:.12g} in {time!r} cannot be days; {advice}")
        if days_per_unit == JULIAN_YEAR and 1500 < typical < 2500 and not options.time_origin:
            return axis._replace(system=TimeSystem(YEAR_ZERO_JD))
        is_stated = unit or keyword_unit or axis.system.origin is not None or "day" in key
        if not is_stated and (other_unit := guess.guess_other_time_unit(sample)):
            note = f"The times in {time!r} state no unit and were taken for days."
            self.assumptions.append(f"{note} For {other_unit}, give --time-unit.")
        return axis

    def _resolve_time_system(self, time: str) -> TimeSystem:
        columns, header = self.columns, self.block.header
        if cells.contains_dates(columns.sample_cells(time)):
            _, reference, scale = parse_time_system(time, "", {})
            return TimeSystem(0.0, "observer" if reference == "unknown" else reference, scale)
        # Keywords describe the columns that refer to them, or else TIME, or else whichever holds the times.
        has_keywords = time in (header.get("TIME_COLUMNS") or columns.find_all(("time", "t")) or [time])
        keywords = header if has_keywords else {}
        stated = parse_time_system(columns.names[time].stem, columns.get_unit(time), keywords)
        is_default_time = not self.times or time in {channel.time for channel in self.dialect_channels}
        default = self.dialect.system if is_default_time else TimeSystem()
        origins = (stated.origin, default.origin, self.options.time_origin)
        origin = next(filter(None, origins), 0.0 if 0.0 in origins else None)
        return (stated if default.reference == "unknown" else default)._replace(origin=origin)

    def _find_numeric_column(self, keys: tuple[str, ...]) -> str:
        """Return the outermost column with one of `keys` that holds numbers not in hours, or ``""``."""
        for name in sorted(self.columns.find_all(keys), key=self.block.get_depth):
            with suppress(InputError):
                self.columns.sample_numbers(name)
                if not self.columns.get_unit(name).startswith("h"):
                    return name
        return ""

    def _resolve_segments(self) -> tuple[str, ...] | None:
        if self.options.segment_column:
            return tuple(self._resolve_columns(self.options.segment_column)) or None
        keys = names.SEGMENTS if self.dialect.segments is None else self.dialect.segments
        return tuple(filter(None, map(self.columns.find, keys)))

    def _resolve_band(self, layout: Layout) -> str | None:
        columns = self.columns
        if self.options.band_column or len(layout.channels) > 1:
            return next(iter(self._resolve_columns(self.options.band_column)), None)
        band = columns.find(self.dialect.band) or columns.find("|".join(names.BAND_COLUMNS))
        return (
            band
            if band or self.dialect is not PLAIN
            else guess.guess_band_column(columns, self._list_unused(layout))
        )

    def _resolve_id(self, layout: Layout) -> tuple[str, ...]:
        columns, is_plain = self.columns, self.dialect is PLAIN
        if self.options.id_column:
            return tuple(self._resolve_columns(self.options.id_column))
        if all(parts := [columns.find(keys, columns.per_row) for keys in (self.dialect.id or "").split("+")]):
            return tuple(filter(None, parts))
        if id_column := identity.guess_id_column(columns, has_dialect=not is_plain):
            return (id_column,)
        if is_plain and not layout.is_nested and self.block.has_names:
            time, unused = layout.channels[0].time, self._list_unused(layout)
            identity.require_one_object(columns, time, unused, has_bands=bool(layout.band))
        return ()

    def _list_unused(self, layout: Layout) -> list[str]:
        used = layout.columns
        return [name for name in self.columns.names if name not in used]


def _match_channels(dialect: Dialect, columns: ColumnIndex, chosen_value: str | None = None) -> list[Channel]:
    """Return the channels of `dialect` that the table has, with the table's own column names."""
    channels = []
    for channel in dialect.channels:
        aperture = ""
        if "{}" in channel.value:
            keys = map(columns.get_key, [chosen_value] if chosen_value else columns.names)
            aperture = next((key[-1] for key in keys if re.fullmatch(channel.value.format(r"\d"), key)), "")
        templates = (*channel[:3], channel.error_flux)
        time, value, error, error_flux = (columns.find(keys and keys.format(aperture)) for keys in templates)
        if time and value and (error_flux or not channel.error_flux):
            cuts = {cut: columns.find(cut.column.format(aperture)) for cut in (*channel.cuts, *dialect.cuts)}
            present = tuple(cut._replace(column=name) for cut, name in cuts.items() if name)
            channels.append(Channel(time, value, error, channel.band, present, error_flux))
    return channels
