"""The roles of one table's columns."""

from dataclasses import dataclass
from typing import Any

from starbeat.lightcurve import Kind
from starbeat.readers.dialects.dialect import Channel, Dialect
from starbeat.readers.dialects.timesystems import TimeAxis


@dataclass(frozen=True)
class Layout:
    """A dialect resolved against one table: every column name here exists in that table."""

    dialect: Dialect
    format: str
    channels: tuple[Channel, ...]
    kind: Kind
    unit: str | None
    scales: tuple[float, float]  # The factors that convert values and errors to `unit`.
    time_axis: TimeAxis
    survey: str  # Equal for tables that share a zero point.
    is_nested: bool
    is_difference: bool
    segments: tuple[str, ...] | None
    position: tuple[str, ...]
    position_in_radians: bool
    zero_point: str | None
    difference_sign: str | None
    extras: dict[str, str]  # The position's and the carried columns, by their output names.
    carried_units: dict[str, str]
    assumptions: tuple[str, ...]
    band: str | None = None
    id: tuple[str, ...] = ()

    @property
    def columns(self) -> frozenset[str]:
        """Every column that must be read."""
        names = [self.zero_point, self.difference_sign, *(channel.error_flux for channel in self.channels)]
        names += [name for role_columns in self._group_by_role().values() for name in role_columns]
        return frozenset(filter(None, [*names, *self.extras.values()]))

    def _group_by_role(self) -> dict[str, list[str]]:
        times, values, errors, _, cuts, _ = zip(*self.channels, strict=True)
        roles = {"time": times, self.kind: values, "error": errors, "band": (self.band,), "id": self.id}
        roles |= {"segment": self.segments or (), "position": self.position}
        roles["quality"] = tuple(cut.column for channel_cuts in cuts for cut in channel_cuts)
        return {role: list(dict.fromkeys(filter(None, names))) for role, names in roles.items() if any(names)}

    def describe(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "dialect": self.dialect.name,
            "columns": self._group_by_role(),
            "unit": self.unit or self.kind,
            "time_system": str(self.time_axis.system),
            "splits_stars": self.dialect.splits_stars,
            "carried": self.carried_units,
            "assumed": self.assumptions,
        }
