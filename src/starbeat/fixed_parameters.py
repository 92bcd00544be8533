"""Each object's values from ``--periods`` and ``--fix``. Each process reads the files once."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from starbeat.disk import cache_file_contents
from starbeat.errors import InputError
from starbeat.numerics.jit import Floats
from starbeat.readers.context import read_context
from starbeat.readers.known import map_values_by_id, read_days, read_periods
from starbeat.readers.names import to_key
from starbeat.readers.plain import PlainTable, open_table
from starbeat.settings import PARAMETERS, Settings

_NOISE_PARAMETERS = (
    f"{model}_{name}" for model in ("drw", "qpo", "periodic") for name in ("jitter", "error_scale")
)
_FIXABLE_PARAMETERS = (*PARAMETERS, *_NOISE_PARAMETERS, "redshift")


@cache_file_contents
def _read_fixed(path: Path) -> Mapping[str, Mapping[str, float]]:
    """Return values by parameter, then by id. Other columns are ignored, so a catalogue is valid input."""
    keys = {to_key(name): name for name in _FIXABLE_PARAMETERS}
    with open_table(path, ("id", *_FIXABLE_PARAMETERS)) as table:
        for key in () if table.has("status") else set(table.keys) - set(keys):
            if close_keys := get_close_matches(key, keys, cutoff=0.7):
                advice = "give it to --periods, or name" if key == "period" else "name"
                raise InputError(
                    f"{table.find_column(key)!r} is no parameter; {advice} it as in {keys[close_keys[0]]}"
                )
        if not (names := [name for key, name in keys.items() if table.has(key)]):
            expected = ", ".join(_FIXABLE_PARAMETERS)
            raise InputError(f"it needs some of the columns {expected}; it has {table.format_names()}")
        return {name: map_values_by_id(table, name, _read_values(table, name)) for name in names}


def _read_values(table: PlainTable, name: str) -> Floats:
    """Return the column ``name``, with NaN for negative placeholders such as -99."""
    if name.endswith(("tau", "period")):
        return read_days(table, to_key(name))
    values = table.read_numbers(to_key(name))
    return np.where(values >= 0, values, np.nan)


class FixedParameters:
    def __init__(self, settings: Settings) -> None:
        self._tables: dict[str, Mapping[str, float]] = dict(_read_fixed(settings.fix)) if settings.fix else {}
        self._context = read_context(settings.context) if settings.context else None
        if settings.periods:
            self._tables["period"] = read_periods(settings.periods)

    def get_inputs(self, id: str) -> dict[str, float]:
        """Return every value that the tables give for ``id``, including those of ``--context``."""
        context = self._context.get_values(id) if self._context else {}
        return self.get_values(id) | {f"context {name}": value for name, value in context.items()}

    def get_values(self, id: str) -> dict[str, float]:
        return {name: table[id] for name, table in self._tables.items() if id in table}
