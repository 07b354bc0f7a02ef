"""Reports go to standard output; notes and progress go to standard error."""

import io
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.base._progress import is_on_terminal, progress_bar

_NOTE_EVERY = 30
"""Seconds."""
JsonFlag = Annotated[bool, typer.Option("--json", help="Report as JSON.")]
SpeedOption = Annotated[
    float | None, typer.Option(help="Metres a second on plain level ground, for travel times: 1.4 is a walk.")
]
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


def print_rows(headings: list[str], rows: list[list[str]], most: int | None = None, more: str = "") -> None:
    """A table after an empty line. `more` stands for the rows beyond the `most`."""
    lines = [headings, *rows[:most], *([[more]] if most and len(rows) > most else [])]
    widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    print()
    for name, *counts in lines:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, counts, widths[1:])]).rstrip())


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


def travel_time(duration: float) -> str:
    if duration < 600:
        return f"{duration:.3g} s"
    hours, minutes = divmod(round(duration / 60), 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"


def clock_time(elapsed: float) -> str:
    """Rounded down, so that a time to leave is never too late."""
    minutes, seconds = divmod(math.floor(elapsed + 1e-6), 60)
    parts = zip((*divmod(minutes, 60), seconds), ("h", "min", "s"), strict=True)
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count) or "0 s"


def cost_text(world: "orbway.World", cost: float, explained: bool = False) -> str:
    from orbway.world._core import core_of

    # Friction has a unit of the user's own, so with it a cost isn't a length.
    if core_of(world).store.has_friction:
        return f"{cost:,.6g}" + ", in metres times friction" * explained
    return metres(cost) + " of plain level ground" * explained


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def checked_speed(speed: float | None) -> float | None:
    return None if speed is None else _checks.positive("speed", speed)


def check_inputs(paths: Sequence[str | Path]) -> None:
    """Refuse files that can't be read, before a large world is."""
    from orbway.files._files import read_start

    for path in paths:
        read_start(_without_layer(path))


def _without_layer(path: str | Path) -> Path:
    from orbway.files.vector._reading import LAYER_MARK

    return Path(str(path).partition(LAYER_MARK)[0])


def check_outputs(*paths: Path | None) -> None:
    """Refuse paths that can't be written, before the work that would be lost."""
    from orbway.files._files import require_writable

    for path in filter(None, paths):
        require_writable(path)


def protect_inputs(inputs: Sequence[str | Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse to write a result over a file that it is made from. Maps and results share their endings."""
    sources, seen = [file for path in inputs if path and os.path.isfile(file := _without_layer(path))], set()
    for output in filter(None, outputs):
        if (real := os.path.realpath(output)) in seen:
            raise InvalidValueError(
                f"{output} is given for two results, and one would be lost. Write each to its own file."
            )
        seen.add(real)
        if os.path.isfile(output) and any(os.path.samefile(output, path) for path in sources):
            raise InvalidValueError(f"{output} is an input of this command, and would be lost. Write to another file.")


def check_picture(path: Path | None) -> None:
    """Like `check_outputs`, and also refuse a kind of picture that can't be written."""
    if path is not None:
        from orbway.render._files import picture_format

        picture_format(path)


def draw(subject: Any, path: Path | None, **options: Any) -> None:
    """Write a picture for a report, if one is asked for."""
    if path is not None:
        with working(f"Drawing {path}"):
            orbway.plot(subject, path, report=True, **options)


@contextmanager
def long_progress(
    description: str, total: int, worded: Callable[[int], str], is_even: bool = True
) -> Iterator[Callable[[int], None]]:
    """A progress bar, or in a log a note now and then. `worded` tells how far a count has come.

    The time that is left is told only for a count that goes at an even pace.
    """
    done, noted, noted_done = 0, time.monotonic(), 0

    def step(count: int) -> None:
        nonlocal done, noted, noted_done
        advance(count)
        done += count
        if (passed := time.monotonic() - noted) >= _NOTE_EVERY and not is_on_terminal():
            left = passed * (total - done) / (done - noted_done) if is_even and done > noted_done else None
            note(f"{description}: {worded(done)}{'' if left is None else f', with about {clock_time(left)} to go'}.")
            noted, noted_done = noted + passed, done

    with progress_bar(description, total) as advance:
        yield step


@contextmanager
def working(description: str) -> Iterator[None]:
    """A progress bar for work that can't be counted."""
    with progress_bar(description, None):
        yield
