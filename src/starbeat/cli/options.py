"""Options that commands share. A parameter typed as a dataclass becomes one option for each field."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from starbeat.options import is_supported
from starbeat.settings import Settings

Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Files, directories or globs.", show_default=False)
]
OptionalInputs = Annotated[list[str] | None, get_args(Inputs)[1]]
Out = Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="The directory for the results.")]


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Expand each dataclass parameter of ``function`` into options, and rebuild it on each call."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            options = _build_options(parameter.annotation, function.__name__)
            groups[parameter.name] = parameter.annotation, [option.name for option in options]
            parameters += options
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @functools.wraps(function)
    def run_command(**arguments: Any) -> None:
        dataclasses = {
            name: group(**{field_name: arguments.pop(field_name) for field_name in names})
            for name, (group, names) in groups.items()
        }
        function(**arguments, **dataclasses)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _build_options(group: Any, command: str) -> list[inspect.Parameter]:
    options = []
    for field in fields(group):
        kind, help, *_ = get_args(field.type)
        if group is not Settings or is_supported(field, command):
            flag = "--" + field.name.rstrip("_").replace("_", "-")
            has_negation = field.default is True or kind == bool | None
            option = typer.Option(f"{flag}/--no-{flag[2:]}" if has_negation else flag, help=help)
            options.append(
                inspect.Parameter(
                    field.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=field.default,
                    annotation=Annotated[kind, option],
                )
            )
    return options
