"""Lookup of a table's columns by key, and samples of their values."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from starbeat.errors import InputError
from starbeat.lightcurve.coercion import Floats
from starbeat.readers.containers import cells
from starbeat.readers.containers.table import DETECTIONS, Block
from starbeat.readers.names import TIMES, parse_name

SAMPLE_ROWS = 20_000
_ALERT_ID_KEYS = ("objectid", "oid", "diaobjectid", "id")


class ColumnIndex:
    """The columns that align with one column of times: in a nested table, one nest and its parents.

    `names` maps each to its parsed name, or to the parsed alias if `aliases` are given. `per_point` lists
    those with one value a measurement, and `per_row` those with one value a table row.
    """

    def __init__(self, block: Block, time: str | None = None, aliases: Sequence[str] = ()) -> None:
        self.block = block
        depths = {name: block.get_depth(name) for name in block.columns}
        renamed = dict(zip(block.columns, aliases, strict=False))
        parsed = {name: parse_name(renamed.get(name, name), depths[name] > 0) for name in block.columns}
        times = [time] if time else [name for name in parsed if depths[name] and _is_time(parsed[name].key)]
        self.nest = _choose_nest({parsed[name].nest for name in times})
        self.depth = max((depths[name] for name in times if parsed[name].nest == self.nest), default=0)
        self.names = {
            name: parts
            for name, parts in parsed.items()
            if depths[name] <= self.depth and (not parts.nest or f"{self.nest}.".startswith(f"{parts.nest}."))
            # An alert's other fields, such as the telescope's target, do not describe the object.
            if self.nest != DETECTIONS or parts.nest or parts.key in _ALERT_ID_KEYS
        }
        self.per_point = [name for name in self.names if depths[name] == self.depth]
        self.per_row = [name for name in self.names if depths[name] == 0]
        self._by_key: dict[str, list[str]] = {}
        for name in sorted(self.names, key=lambda name: -depths[name]):
            self._by_key.setdefault(self.names[name].key, []).append(name)

    def find_all(self, keys: Iterable[str], among: Sequence[str] | None = None) -> list[str]:
        return [name for key in keys for name in self._by_key.get(key, ()) if among is None or name in among]

    def find(self, keys: str | None, among: Sequence[str] | None = None) -> str | None:
        """Return the first column that has one of `keys`, which are written ``a|b``."""
        return next(iter(self.find_all(keys.split("|"), among)), None) if keys else None

    def get_key(self, name: str) -> str:
        return self.names[name].key

    def get_unit(self, name: str) -> str:
        return self.block.units.get(name) or self.names[name].unit

    def sample_cells(self, name: str) -> pa.Array:
        array = self.block.columns[name][:SAMPLE_ROWS]
        return pc.list_flatten(array, recursive=True) if self.block.get_depth(name) else array

    def sample_numbers(self, name: str) -> Floats:
        if cells.contains_dates(array := self.sample_cells(name)):
            return cells.parse_dates(array, name)
        return cells.parse_numbers(array, name, self.block.decimal_comma)

    def format_names(self) -> str:
        names = list(self.block.columns)
        return ", ".join(names[:40]) + (f" and {len(names) - 40} more" if len(names) > 40 else "")


def raise_ambiguous(role: str, candidates: Iterable[str], option: str) -> NoReturn:
    raise InputError(f"the {role} could be in any of {', '.join(candidates)}; choose with {option}")


def _is_time(key: str) -> bool:
    return key in TIMES or "time" in key or key.endswith("jd")


def _choose_nest(nests: set[str]) -> str:
    preferred = nests & {DETECTIONS} or {nest for nest in nests if "forced" in nest.lower()} or nests
    if len(preferred) > 1:
        raise_ambiguous("nested light curves", sorted(nests), "--time-column NEST.COLUMN")
    return next(iter(preferred), "")
