"""Print the manual's page of columns, docs/columns.md, from their declarations."""

from collections.abc import Iterable
from dataclasses import fields, replace

from starbeat.catalog.columns import OBJECT_COLUMNS, format_markdown_table
from starbeat.flags import GROUPS, Flag
from starbeat.settings import Settings
from starbeat.stages import COMMANDS

INTRODUCTION = """\
# The catalogue's columns

Generated from the code by `python -m starbeat.stages.manual > docs/columns.md`.

Times are in days. "mag or flux" is the light curve's own unit, which the `unit` column gives. A value that
was not measured is null. [survey.md](survey.md) lists the statuses and the catalogue's metadata.
"""
FLAGS = """\
## Flags

A flag is a remark on a row's results. The few that mean that its period or class may be wrong are
warnings: they are in the `warnings` column as well as in `flags`. A `*` stands for the name of a model, a
parameter or a stage, as in `qpo_tau_at_bound`.
"""


def render_columns_page() -> str:
    default = Settings()
    switches = [field.name for field in fields(Settings) if field.default is False]
    sections = [INTRODUCTION, f"## Every catalogue\n\n{format_markdown_table(OBJECT_COLUMNS)}\n"]
    for command, stages in COMMANDS.items():
        for stage in stages:
            columns = list(stage.get_columns(default))
            sections.append(f"## `starbeat {command}`, stage `{stage.name}`\n")
            sections += [f"{format_markdown_table(columns)}\n"] * bool(columns)
            for switch in switches:
                switched = replace(default, **dict.fromkeys([switch], True))  # type: ignore[arg-type]
                if added := [column for column in stage.get_columns(switched) if column not in columns]:
                    sections.append(
                        f"With `--{switch.replace('_', '-')}`:\n\n{format_markdown_table(added)}\n"
                    )
            for table in stage.get_tables(replace(default, embeddings=True)):
                sections.append(
                    f"In `{table.file_name}`:\n\n{format_markdown_table([*table.keys, *table.columns])}\n"
                )
    return "\n".join([*sections, FLAGS, *map(_render_flags_section, GROUPS, GROUPS.values(), strict=True)])


def _render_flags_section(title: str, flags: Iterable[Flag]) -> str:
    rows = [f"| `{flag.name}` | {'yes' * flag.is_warning} | {flag.sentence} |\n" for flag in flags]
    return f"### {title}\n\n| Flag | Warning | Meaning |\n|---|---|---|\n{''.join(rows)}"


if __name__ == "__main__":
    print(render_columns_page(), end="")
