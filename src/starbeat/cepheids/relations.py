"""Period-luminosity and period-colour relations, the extinction law and colour curves, all replaceable."""

import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from starbeat.disk import cache_file_contents, require_known_version, wrap_read_errors
from starbeat.errors import InputError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("relations.toml")
TYPES = ("classical", "type2")
COLOURS = {"j": "j_ks", "h": "h_ks"}


@dataclass(frozen=True, eq=False)
class Relations:
    """The tables of ``relations.toml``: ``relations["classical", "ks"]["slope"]``."""

    tables: Mapping[tuple[str, str], Mapping[str, Any]]

    def __getitem__(self, key: tuple[str, str]) -> Mapping[str, Any]:
        return self.tables[key]

    def evaluate(self, kind: str, quantity: str, period: Any) -> Any:
        """Return the absolute magnitude or intrinsic colour ``quantity`` at ``period`` in days."""
        line = self[kind, quantity]
        return line["at_10_days"] + line["slope"] * (np.log10(period) - 1)

    def replace_tables(self, changes: Mapping[str, Any]) -> Relations:
        """Return a copy with whole tables replaced, given as ``{"extinction": {"j_ks": {...}}}``."""
        tables = dict(self.tables)
        for key, table in _flatten_tables(changes).items():
            name = ".".join(key)
            if key not in tables:
                raise InputError(f"there is no table [{name}]; there are {', '.join(map('.'.join, tables))}")
            if set(table) != set(tables[key]):
                raise InputError(f"[{name}] must give exactly {', '.join(tables[key])}")
            for field in set(table) - {"source"}:
                value = np.array(table[field])
                if value.dtype.kind not in "if" or value.shape != np.shape(tables[key][field]):
                    raise InputError(f"{field} in [{name}] must be numbers like {tables[key][field]}")
                if not math.isfinite(value.sum()):
                    raise InputError(f"{field} in [{name}] must be finite")
            tables[key] = table
        return Relations(tables)


def _flatten_tables(document: Mapping[str, Any]) -> dict[tuple[str, str], Mapping[str, Any]]:
    require_known_version("it", document.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    groups = {name: group for name, group in document.items() if name != "format_version"}
    for name, group in groups.items():
        if not (isinstance(group, Mapping) and all(isinstance(table, Mapping) for table in group.values())):
            raise InputError(f"{name} must be in a table with a two-part name, such as [extinction.j_ks]")
    return {(name, part): table for name, group in groups.items() for part, table in group.items()}


def load_relations(source: str | os.PathLike[str] | Relations | None = None) -> Relations:
    """Return the shipped relations, overridden by the tables in the TOML file ``source``."""
    return source if isinstance(source, Relations) else _load_file(source or SHIPPED)


@cache_file_contents
def _load_file(path: Path) -> Relations:
    with wrap_read_errors(path):
        try:
            shipped, overrides = (tomllib.loads(file.read_text("utf-8-sig")) for file in (SHIPPED, path))
        except ValueError as error:
            raise InputError(f"it is not TOML ({error}); copy the tables to change from {SHIPPED}") from None
        return Relations(_flatten_tables(shipped)).replace_tables(overrides)
