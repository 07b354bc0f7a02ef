"""The `orbway` command. Its modules import the library inside their functions, so that help comes at once."""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from orbway import __version__
from orbway.base._errors import OrbwayError
from orbway.cli._command import as_command
from orbway.cli._corridor import corridor
from orbway.cli._demo import demo
from orbway.cli._evacuate import evacuate
from orbway.cli._field import field
from orbway.cli._flood import flood
from orbway.cli._info import info
from orbway.cli._matrix import matrix
from orbway.cli._network import network
from orbway.cli._output import note
from orbway.cli._route import route
from orbway.cli._scen import scen
from orbway.cli._simulate import simulate
from orbway.cli._view import view
from orbway.cli._viewshed import viewshed

_COMMANDS = (route, field, corridor, network, viewshed, flood, evacuate, info, matrix, scen, simulate, demo, view)
_BAD_INPUT, _INTERRUPTED = 2, 130


def run_as_program() -> int:
    """`main` in a process of its own."""
    # Numba's import makes a great many objects that live to the end. Searching them for garbage, as they are
    # made and again on exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        application = _application(arguments)
        return int(application(list(arguments) or ["--help"], prog_name="orbway", standalone_mode=False) or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except typer.Abort as error:
        # Typer takes any EOFError for Ctrl-D at a prompt, and no command has one.
        message = f"A file or a stream ended too early: {error.__cause__}"
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        message = f"{error.format_message()} (see {context.command_path if context else 'orbway'} --help)"
    except OrbwayError as error:
        message = str(error)
    except MemoryError:
        message = "There isn't enough memory for this. Use a smaller world: see --cells and --bounds."
    note(f"orbway: {' '.join(message.splitlines())}")
    return _BAD_INPUT


def _application(arguments: Sequence[str]) -> typer.Typer:
    """With only the command that is named, if one is, since reading each one's options takes a while."""
    application = typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    application.callback()(_orbway)
    for command in [each for each in _COMMANDS if each.__name__ in arguments[:1]] or _COMMANDS:
        application.command()(as_command(command))
    return application


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"orbway {__version__}")
        raise typer.Exit


def _orbway(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Routes, water and crowds on planets and flat maps."""
