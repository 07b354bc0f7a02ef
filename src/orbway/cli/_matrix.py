"""`orbway matrix`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import orbway
from orbway.base._errors import FileAccessError
from orbway.base._progress import progress_bar
from orbway.cli._grids import AnyAngleFlag
from orbway.cli._output import JsonFlag, ThreadsOption, check_outputs, note, protect_inputs
from orbway.cli._places import Cell, PlaceOptions
from orbway.cli._report import Report
from orbway.cli._route import WithinOption
from orbway.cli._walker_options import WalkerOptions, check_zones
from orbway.cli._world_options import WorldSource

_CONNECT_SECONDS = 10


def matrix(
    source: WorldSource,
    walker: WalkerOptions,
    placing: PlaceOptions,
    places: Annotated[
        Path, typer.Argument(metavar="PLACES", help="A point file, or a CSV of name, lat and lon or x and y.")
    ],
    destinations: Annotated[
        Path | None, typer.Option(help="A second such file. By default, the places are their own destinations.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the CSV here, not to the screen.")
    ] = None,
    any_angle: AnyAngleFlag = False,
    within: WithinOption = None,
    max_cost: Annotated[float | None, typer.Option(help="Go no farther than this cost; others are inf.")] = None,
    threads: ThreadsOption = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out the exact cost from every place to every other."""
    from orbway.files._files import write_text
    from orbway.formats.tables._places import matrix_csv

    check_outputs(output)
    protect_inputs([*source.files(), places, destinations], [output])
    kind, world = walker.build(), source.load_world(shares_encoding=True)
    check_zones(kind, world)
    out = Report.of(source.world, source, world, kind)
    navigator = orbway.Navigator(world, kind)

    def read(path: Path, may_be_solid: bool = False) -> "tuple[list[str], list[Cell | orbway.Place]]":
        found = placing.read_file(world, path, source.encoding, crs=source.vector_crs)
        found = found if may_be_solid else [placing.settled(navigator, place, True) for place in found]
        return [place.name for place in found], [place.where for place in found]

    row_names, origins = read(places)
    near = within is not None
    column_names, goals = read(destinations or places, near) if destinations or near else (row_names, origins)
    with _client(scheduler) as client, progress_bar("Origins", len(origins)) as advance:
        costs = navigator.cost_matrix(
            origins,
            goals,
            threads,
            max_cost=max_cost,
            any_angle=any_angle,
            within=within,
            client=client,
            progress=advance,
        )
    if output is not None:
        # Without the byte-order mark, Excel misreads accented names.
        is_plain = "".join(row_names + column_names).isascii()
        write_text(output, matrix_csv(row_names, column_names, costs), "utf-8" if is_plain else "utf-8-sig")
        note(f"Wrote {len(origins):,} x {len(goals):,} costs to {output}.")
    if as_json:
        out.print_json({"origins": row_names, "destinations": column_names, "costs": costs})
        return
    # Standard output is for the table.
    with redirect_stdout(sys.stderr):
        out.print_fields({})
    if output is None:
        sys.stdout.write(matrix_csv(row_names, column_names, costs))


@contextmanager
def _client(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    import asyncio

    from orbway.base._checks import optional_module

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
