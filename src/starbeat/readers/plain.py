"""Tables that are not light curves, such as labels, reference stars and maps, with columns found by key."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.disk import wrap_read_errors
from starbeat.errors import InputError
from starbeat.lightcurve.coercion import Floats
from starbeat.readers.containers import cells
from starbeat.readers.containers.memory import from_memory, is_table
from starbeat.readers.containers.opening import read_blocks
from starbeat.readers.dialects.columns import ColumnIndex
from starbeat.readers.names import IDS

ID = "|".join(("id", *IDS))
_PLAIN_NUMBER = re.compile(r"\s*[+-]?[\d.]+\s*")


class PlainTable:
    """A key such as ``"label|class"`` lists alternatives in order of preference; see `names.to_key`."""

    def __init__(self, source: Any, expected_names: Sequence[str] = ()) -> None:
        is_path = isinstance(source, str | os.PathLike)
        if not (is_path or is_table(source)):
            raise InputError(f"give a file or a table, not a {type(source).__name__}")
        self._blocks = list(read_blocks(Path(source), expected_names)) if is_path else [from_memory(source)]
        self._columns = ColumnIndex(self._blocks[0])

    def __len__(self) -> int:
        return sum(map(len, self._blocks))

    @property
    def has_names(self) -> bool:
        return self._blocks[0].has_names

    @property
    def keys(self) -> list[str]:
        return [name.key for name in self._columns.names.values()]

    def format_names(self) -> str:
        return self._columns.format_names()

    def has(self, key: str) -> bool:
        return self._columns.find(key) is not None

    def find_column(self, key: str) -> str:
        if (name := self._columns.find(key)) is None:
            expected = " or ".join(key.split("|")[:2])
            raise InputError(
                f"it needs a column named {expected} in a header row; it has {self.format_names()}"
            )
        return name

    def get_unit(self, key: str) -> str:
        return self._columns.get_unit(self.find_column(key))

    def read_numbers(self, key: str) -> Floats:
        return self._parse_numbers(self.find_column(key))

    def _parse_numbers(self, name: str) -> Floats:
        decimal_comma = self._blocks[0].decimal_comma
        return np.concatenate(
            [cells.parse_numbers(block.columns[name], name, decimal_comma) for block in self._blocks]
        )

    def read_numeric_columns(self, excluded: str) -> dict[str, Floats]:
        """Return the columns but ``excluded``, by name. One that starts with text or dates is left out."""
        columns = {}
        for name in (name for name in self._columns.per_row if name != excluded):
            try:
                columns[name] = self._parse_numbers(name)
            except InputError:
                if _PLAIN_NUMBER.fullmatch(str(self._blocks[0].columns[name].drop_null()[0])):
                    raise
        return columns

    def read_texts(self, key: str) -> NDArray[np.str_]:
        """Return cells as written, but whole numbers without a decimal point. Nulls are empty strings."""
        name = self.find_column(key)
        labels = (cells.parse_labels(cells.parse_ids(block.columns[name], name)) for block in self._blocks)
        return np.concatenate([np.array(names, str)[codes] for codes, names in labels])


@contextmanager
def open_table(source: Any, expected_names: Sequence[str] = ()) -> Iterator[PlainTable]:
    """Open a file in any supported format, or an in-memory table. Errors in the context name the file."""
    with wrap_read_errors(source if isinstance(source, str | os.PathLike) else "the table"):
        yield PlainTable(source, expected_names)
