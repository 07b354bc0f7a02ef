"""Reports go to standard output; notes and progress go to standard error."""

import io
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from orbway._errors import InvalidValueError

JsonFlag = Annotated[bool, typer.Option("--json", help="Report as JSON.")]
ThreadsOption = Annotated[int | None, typer.Option(help="How many threads to use. By default, one for each core.")]


def encode_any_output() -> None:
    """Files and pipes get UTF-8. A terminal keeps its encoding, and gets an escape for a character that it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(report: Mapping[str, Any]) -> None:
    """Arrays become lists, and inf and NaN become null."""
    from orbway.formats._json import to_json

    print(to_json(report))


def print_fields(fields: Mapping[str, object]) -> None:
    """One aligned line for each field."""
    width = max(map(len, fields))
    for name, value in fields.items():
        print(f"{name:<{width}}  {value}")


def metres(length: float) -> str:
    if not math.isfinite(length):
        return "none"
    if 0 < abs(length) < 0.1 or abs(length) >= 1e12:
        return f"{length:.3g} m"
    if abs(length) >= 100_000:
        return f"{length / 1000:,.1f} km"
    return f"{length:,.0f} m" if abs(length) >= 1000 else f"{length:.2f} m"


def seconds(duration: float) -> str:
    return f"{duration:,.2f} s" if duration >= 1 else f"{duration * 1000:.1f} ms"


def check_outputs(*paths: Path | None) -> None:
    """Refuse paths that can't be written, before the work that would be lost."""
    from orbway.formats._files import require_writable

    for path in filter(None, paths):
        require_writable(path)


def protect_inputs(inputs: Sequence[str | Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse to write a result over a file that it is made from. Maps and results share their endings."""
    sources = [path for path in inputs if path and os.path.isfile(path)]
    for output in outputs:
        if output and os.path.isfile(output) and any(os.path.samefile(output, path) for path in sources):
            raise InvalidValueError(f"{output} is an input of this command, and would be lost. Write to another file.")


def check_picture(path: Path | None) -> None:
    """Like `check_outputs`, and also refuse a kind of picture that can't be written."""
    if path is not None:
        from orbway.render._files import picture_format

        picture_format(path)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and nothing elsewhere. Call what this yields with each amount of work just finished."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda finished: bar.advance(task, finished)
