"""The command line: options in, progress and messages out.

Each command is a module whose heavy imports are inside its function, so that ``--help`` is instant.
"""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from starbeat.cli import (
    calibrate,
    cepheids,
    completeness,
    export,
    inspect,
    measurements,
    plot,
    report,
    run,
    similar,
    simulate,
    train,
)
from starbeat.cli.options import as_command
from starbeat.errors import InputError
from starbeat.startup import SINGLE_THREAD_ENVIRONMENT, reduce_garbage_collection
from starbeat.version import __version__

COMMANDS = (
    run.run,
    inspect.inspect,
    plot.plot,
    report.report,
    completeness.completeness,
    measurements.frequencies,
    measurements.timings,
    measurements.lags,
    measurements.periodicity,
    cepheids.cepheids,
    calibrate.calibrate,
    train.train,
    similar.similar,
    simulate.simulate,
    export.export,
)
_SURVEY_COMMANDS = {command.__name__ for command in COMMANDS if "execution" in command.__annotations__}
INTERRUPTED_STATUS = 130
RESUME_ADVICE = "Any finished chunks are kept, and the same command resumes from them."

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in COMMANDS:
    app.command()(as_command(command))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"starbeat {__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Periods, stochastic models, coherence times and classes from survey light curves."""


def main() -> None:
    """Exit with 0 when finished, 2 for unusable input, 1 for a fault of the machine, 130 on Ctrl-C."""
    os.environ.update(SINGLE_THREAD_ENVIRONMENT | os.environ)
    reduce_garbage_collection()
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    advice = RESUME_ADVICE if set(sys.argv[1:2]) & _SURVEY_COMMANDS else "Nothing was replaced."
    try:
        app(prog_name="starbeat")
    except InputError as error:
        print(f"starbeat: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError) as error:
        print(f"starbeat: {str(error) or 'out of memory'}. {advice}", file=sys.stderr)
        sys.exit(1)
    except SystemExit as exit:
        if exit.code == INTERRUPTED_STATUS:
            print(f"Interrupted. {advice}", file=sys.stderr, flush=True)
            # A thread inside a compiled kernel cannot be stopped, and a normal exit would wait for it.
            os._exit(INTERRUPTED_STATUS)
        raise
