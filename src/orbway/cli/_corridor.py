"""`orbway corridor`."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import orbway
from orbway.base._progress import progress_bar
from orbway.cli._grids import (
    AnyAngleFlag,
    LikeOption,
    check_grids,
    check_like,
    check_polygons,
    describe_extent,
    output_option,
    parse_breaks,
    require_whole,
    write_grid,
    write_polygons,
)
from orbway.cli._harbours import settled_together
from orbway.cli._output import (
    JsonFlag,
    ThreadsOption,
    check_picture,
    cost_text,
    draw,
    protect_inputs,
    seconds,
    travel_time,
    working,
)
from orbway.cli._places import PLACE_HELP, PlaceOptions, labels_of, place_files
from orbway.cli._report import Report
from orbway.cli._route import check_route_files, why_not_whole
from orbway.cli._travel import TravelSource
from orbway.cli._walker_options import WalkerOptions, check_zones


def corridor(
    source: TravelSource,
    walker: WalkerOptions,
    placing: PlaceOptions,
    start: Annotated[str, typer.Option("--from", metavar="PLACE", help=f"The start: {PLACE_HELP}")],
    goal: Annotated[str, typer.Option("--to", metavar="PLACE", help="The goal, in the same forms.")],
    any_angle: AnyAngleFlag = False,
    within: Annotated[str, typer.Option(help="Its bands, in percent over the best route's cost.")] = "1,2,5,10,20",
    output: Annotated[
        list[Path] | None, output_option("Write the cost through each cell as .tif or .npy.", "--output", "-o")
    ] = None,
    polygons: Annotated[Path | None, output_option("Write the area of each band as .geojson.")] = None,
    route: Annotated[Path | None, output_option("Write the best route as .geojson, .csv or .json.")] = None,
    like: LikeOption = None,
    plot: Annotated[Path | None, output_option("Draw the bands and the best route.")] = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out the cost of the best route between two places through every cell."""
    from orbway.routing._route import time_cost
    from orbway.routing._walker import penalties_of
    from orbway.routing.maps._isochrones import grid_isochrones
    from orbway.world._extents import extent_of

    percent, speed, files = parse_breaks("--within", within), source.plain_speed, place_files([start, goal])
    check_grids(output or [], like)
    check_polygons(polygons)
    check_route_files([route] if route else [])
    check_picture(plot)
    protect_inputs([*source.files(), *files, like], [*(output or []), polygons, route, plot])
    kind, world = source.travelling(walker.build()), source.load_world(shares_encoding=bool(files))
    check_zones(kind, world)
    out = Report.of(source.world, source, world, kind)
    if world.is_planet or plot:
        require_whole(world, "A corridor" if world.is_planet else "A corridor's --plot")
    check_like(world, like)
    ends = [
        placing.read_one(world, text, flag, source.encoding, source.vector_crs)
        for flag, text in (("--from", start), ("--to", goal))
    ]
    navigator = orbway.Navigator(world, kind)
    ends = settled_together(placing, navigator, ends)
    first, last = (place.where for place in ends)

    began = time.perf_counter()
    with working("Finding the best route"):
        best = navigator.route(first, last, "any_angle" if any_angle else "astar")
    report: dict[str, Any] = {"status": best.status.name, "reason": why_not_whole(navigator, best, ends, placing)}
    if not best:
        draw(best, plot, places=labels_of(ends))
        (out.print_json if as_json else out.print_fields)(report)
        raise typer.Exit(1)
    bound = None
    if world.is_lazy:
        # An any-angle field may overstate its route's cost, but never that of the grid's steps.
        bound = (navigator.route(first, last, "astar") if any_angle else best).cost * (1 + percent[-1] / 100)
    with progress_bar("Cells", None if world.is_lazy else 2 * math.prod(world.shape)) as advance:
        costs = navigator.corridor(first, last, bound, any_angle=any_angle, progress=advance, threads=threads)
    duration = time.perf_counter() - began

    least = float(costs.min())
    in_time = time_cost(best) if penalties_of(kind) else least
    levels = least * (1 + percent / 100)
    for path in output or []:
        write_grid(costs, path, world, like)
    if polygons:
        with working(f"Writing {polygons}"):
            write_polygons(grid_isochrones(world, costs, world.origin, levels), {"percent": percent}, polygons)
    if route:
        orbway.save(best, route)
    draw(best, plot, places=labels_of(ends), corridor=costs, breaks=percent, speed=speed)
    bands = [
        {"percent": share, "cost": level} | extent_of(world, costs <= level)
        for share, level in zip(percent.tolist(), levels.tolist(), strict=True)
    ]
    if as_json:
        report |= {"start": best.cells[0], "goal": best.cells[-1], "cost": least}
        report |= {"duration": in_time / speed} if speed else {}
        out.print_json(report | {"bands": bands, "any_angle": any_angle, "seconds": duration})
        return
    fields = {"status": best.status.name, "cost": cost_text(world, least, explained=True)}
    if speed:
        fields["duration"] = travel_time(in_time / speed)
    fields |= {f"within {band['percent']:g}%": describe_extent(band) for band in bands}
    out.print_fields(fields | {"time": seconds(duration)})
