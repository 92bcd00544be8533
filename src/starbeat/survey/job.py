"""What a run does to every part of its input: the stages, their settings, and the columns that result."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from starbeat.catalog import OBJECT_COLUMNS, Column, SideTable
from starbeat.catalog.storage import build_struct_type
from starbeat.errors import InputError
from starbeat.fixed_parameters import FixedParameters
from starbeat.flags import FLAGS, Flag, lookup
from starbeat.options import require_supported
from starbeat.settings import Settings
from starbeat.stages.stage import Stage

_STAGE_OF_OPTION = dict.fromkeys(("posterior", "jitter", "bounds", "fit_error_scale", "models"), "models") | {
    "model": "classify",
    "context": "classify",
    "embeddings": "classify",
}


@dataclass(frozen=True)
class Job:
    """``carried`` names the input's columns that go into the catalogue."""

    stages: tuple[Stage, ...]
    settings: Settings
    carried: tuple[str, ...] = ()
    code: str | None = None

    def check(self, command: str) -> None:
        """Raise `InputError` for unusable settings or stages, before any curve is read."""
        require_supported(self.settings, command)
        names = [stage.name for stage in self.stages]
        for name, stage_name in _STAGE_OF_OPTION.items():
            if (
                command == "run"
                and getattr(self.settings, name) != getattr(Settings, name)
                and stage_name not in names
            ):
                raise InputError(
                    f"--{name.replace('_', '-')} is for the {stage_name} stage; add that to --only"
                )
        FixedParameters(self.settings)
        for stage in self.stages:
            if stage.check:
                stage.check(self.settings)
        for kind, used_names in (
            ("stages", names),
            ("columns or tables", [field.name for field in self.row_type]),
        ):
            for name, count in Counter(used_names).items():
                if count > 1:
                    raise InputError(f"two {kind} are called {name!r}; give yours another name")

    @cached_property
    def columns(self) -> list[Column]:
        return [
            *OBJECT_COLUMNS,
            *(column for stage in self.stages for column in stage.get_columns(self.settings)),
        ]

    @cached_property
    def tables(self) -> list[SideTable]:
        return [table for stage in self.stages for table in stage.get_tables(self.settings)]

    @cached_property
    def row_type(self) -> pa.StructType:
        """The type of a chunk's row, which holds the object's rows of each side table as a list."""
        list_fields = [
            pa.field(table.name, pa.list_(build_struct_type(table.columns))) for table in self.tables
        ]
        return pa.struct([*build_struct_type(self.columns), *list_fields])

    @cached_property
    def carried_as(self) -> dict[str, str]:
        """Each carried column's name in the catalogue: prefixed with ``input_`` if a result has the name."""
        result_names = {field.name for field in self.row_type}
        return {
            name: f"input_{name}" if name in result_names else name
            for name in self.carried
            if name not in ("ra", "dec")
        }

    @cached_property
    def _flag_cache(self) -> dict[str, Flag]:
        return {}

    def get_flag(self, name: str) -> Flag:
        if name not in self._flag_cache:
            self._flag_cache[name] = lookup(
                name, [*(flag for stage in self.stages for flag in stage.flags), *FLAGS]
            )
        return self._flag_cache[name]
