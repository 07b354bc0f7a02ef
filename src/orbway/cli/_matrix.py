"""`orbway matrix`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import orbway
from orbway.base._errors import InvalidValueError
from orbway.base._progress import progress_bar
from orbway.cli._grids import AnyAngleFlag
from orbway.cli._harbours import settled_together
from orbway.cli._output import JsonFlag, ThreadsOption, check_outputs, note, protect_inputs
from orbway.cli._places import Cell, PlaceOptions
from orbway.cli._report import Report
from orbway.cli._route import WithinOption
from orbway.cli._scheduler import SchedulerOption, client_of
from orbway.cli._travel import TravelSource
from orbway.cli._walker_options import WalkerOptions, check_zones


def matrix(
    source: TravelSource,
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
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out the exact cost from every place to every other, or with a speed the seconds."""
    from orbway.files._files import write_text
    from orbway.formats.tables._places import matrix_csv
    from orbway.routing._walker import penalties_of

    check_outputs(output)
    protect_inputs([*source.files(), places, destinations], [output])
    kind, world = source.travelling(walker.build()), source.load_world(shares_encoding=True)
    check_zones(kind, world)
    if (speed := source.plain_speed) and penalties_of(kind):
        raise InvalidValueError("The factors of --avoid are costs and no times, so a matrix with them takes no speed.")
    out = Report.of(source.world, source, world, kind)
    navigator = orbway.Navigator(world, kind)

    def read(path: Path, may_be_solid: bool = False) -> "tuple[list[str], list[Cell | orbway.Place]]":
        found = placing.read_file(world, path, source.encoding, crs=source.vector_crs)
        found = found if may_be_solid else settled_together(placing, navigator, found, are_stops=False)
        return [place.name for place in found], [place.where for place in found]

    row_names, origins = read(places)
    near = within is not None
    column_names, goals = read(destinations or places, near) if destinations or near else (row_names, origins)
    with client_of(scheduler) as client, progress_bar("Origins", len(origins)) as advance:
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
    figures, unit = (costs / speed, "times in seconds") if speed else (costs, "costs")
    if output is not None:
        # Without the byte-order mark, Excel misreads accented names.
        is_plain = "".join(row_names + column_names).isascii()
        write_text(output, matrix_csv(row_names, column_names, figures), "utf-8" if is_plain else "utf-8-sig")
        note(f"Wrote {len(origins):,} x {len(goals):,} {unit} to {output}.")
    if as_json:
        times = {"durations": figures} if speed else {}
        out.print_json({"origins": row_names, "destinations": column_names, "costs": costs} | times)
        return
    # Standard output is for the table.
    with redirect_stdout(sys.stderr):
        out.print_fields({"table": unit} if speed else {})
    if output is None:
        sys.stdout.write(matrix_csv(row_names, column_names, figures))
