"""`orbway matrix`."""

import dataclasses
import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway._errors import FileAccessError, InapplicableOptionError
from orbway.cli._output import JsonFlag, ThreadsOption, check_outputs, note, print_json, progress, protect_inputs
from orbway.cli._places import Cell, SnapFlag, cell_at, snapped
from orbway.cli._walker_options import WalkerOptions
from orbway.cli._world_options import WorldSource

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator
    from orbway.world._world import World

_CONNECT_SECONDS = 10


def matrix(
    source: WorldSource,
    walker: WalkerOptions,
    places: Annotated[Path, typer.Argument(metavar="PLACES.csv", help="Columns name, lat and lon; or name, x and y.")],
    destinations: Annotated[
        Path | None, typer.Option(help="A second such file. By default, the places are their own destinations.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the CSV here, not to the screen.")
    ] = None,
    name_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column that names the places.")
    ] = None,
    snap: SnapFlag = False,
    threads: ThreadsOption = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out the exact cost from every place to every other."""
    from orbway.formats._files import write_text
    from orbway.formats.tables._places import matrix_csv

    check_outputs(output)
    protect_inputs([source.world, source.costs, source.friction, places, destinations], [output])
    kind, world = walker.build(), _world(source)
    navigator = orbway.Navigator(world, kind)
    read = functools.partial(_read, navigator, snap=snap, encoding=source.encoding, name_column=name_column)
    row_names, origins = read(places)
    column_names, goals = read(destinations) if destinations else (row_names, origins)
    with _client(scheduler) as client, progress("Origins", len(origins)) as advance:
        costs = navigator.cost_matrix(origins, goals, threads=threads, client=client, progress=advance)
    if output is not None:
        # Without the byte-order mark, Excel misreads accented names.
        is_plain = "".join(row_names + column_names).isascii()
        write_text(output, matrix_csv(row_names, column_names, costs), "utf-8" if is_plain else "utf-8-sig")
        note(f"Wrote {len(origins):,} x {len(goals):,} costs to {output}.")
    if as_json:
        print_json({"origins": row_names, "destinations": column_names, "costs": costs})
    elif output is None:
        sys.stdout.write(matrix_csv(row_names, column_names, costs))


def _world(source: WorldSource) -> "World":
    """--encoding is for the places too, so a world that isn't text does without it."""
    try:
        return source.load_world()
    except InapplicableOptionError as error:
        if error.option != "encoding":
            raise
    return dataclasses.replace(source, encoding=None).load_world()


def _read(
    navigator: "Navigator", path: Path, snap: bool, encoding: str | None, name_column: str | None
) -> tuple[list[str], list[Cell]]:
    from orbway.formats._options import Options
    from orbway.formats.tables._places import places_for
    from orbway.world._core import core_of

    world, names, cells = navigator.world, [], []
    for place in places_for(world, path, Options(encoding=encoding), name_column):
        name = f"{path}, {place.counted} {place.line}: {place.name}"
        if place.system is None:
            cell = tuple(core_of(world).addressing.rows(f"{path}, line {place.line}:", place.name).tolist())
        else:
            cell = cell_at(world, place.system, place.coordinates, place.level, name)
        if snap:
            cell = snapped(navigator, cell, name)
        if obstacle := navigator.why_blocked(cell):
            note(f"{name} is blocked by {obstacle}.{'' if snap else ' --snap takes the nearest walkable cell.'}")
        names.append(place.name)
        cells.append(cell)
    return names, cells


@contextmanager
def _client(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    import asyncio

    from orbway._checks import optional_module

    distributed = optional_module("distributed", "cluster", "--scheduler")

    async def knock() -> None:
        await (await distributed.comm.connect(scheduler, timeout=_CONNECT_SECONDS)).close()

    # A Client that fails to start holds up the exit and prints a traceback, so the address is tried first.
    try:
        asyncio.run(knock())
    except (OSError, ValueError) as error:
        raise FileAccessError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client
