"""`orbway network`."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._progress import progress_bar
from orbway.cli._grids import (
    AnyAngleFlag,
    LikeOption,
    check_grids,
    check_like,
    output_option,
    require_whole,
    write_grid,
)
from orbway.cli._harbours import settled_together
from orbway.cli._output import (
    JsonFlag,
    ThreadsOption,
    check_outputs,
    check_picture,
    cost_text,
    counted,
    draw,
    metres,
    protect_inputs,
    seconds,
    travel_time,
)
from orbway.cli._places import NamedCell, PlaceOptions, labels_of
from orbway.cli._report import Report
from orbway.cli._travel import TravelSource
from orbway.cli._walker_options import WalkerOptions, check_zones

if TYPE_CHECKING:
    from orbway.routing._network import Pair

_MOST_PLACES, _MOST_FOR_ALL_PAIRS = 5000, 500
_MOST_LISTED = 12
_PAIRS_HELP = "Join the places whose catchments touch, every pair, or all by the cheapest spanning tree."


def network(
    source: TravelSource,
    walker: WalkerOptions,
    placing: PlaceOptions,
    places: Annotated[Path, typer.Argument(metavar="PLACES", help="A file of points, lines or areas, or a CSV.")],
    pairs: Annotated[str, typer.Option(metavar="neighbors|all|tree", help=_PAIRS_HELP)] = "neighbors",
    max_cost: Annotated[float | None, typer.Option(help="Leave out the paths that cost more.")] = None,
    any_angle: AnyAngleFlag = False,
    output: Annotated[
        list[Path] | None, output_option("Write the paths as .geojson lines, or a .csv of costs.", "--output", "-o")
    ] = None,
    corridors: Annotated[
        Path | None, output_option("Write the least that any path costs more by way of each cell, as .tif or .npy.")
    ] = None,
    corridor_width: Annotated[
        float | None, output_option("End the corridors where that is over this.", metavar="COST")
    ] = None,
    crossings: Annotated[Path | None, output_option("Write how many paths cross each cell likewise.")] = None,
    like: LikeOption = None,
    plot: Annotated[Path | None, output_option("Draw the places and the paths.")] = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the cheapest paths among places, with their corridors."""
    from orbway.formats._network_files import check_network_path, write_network
    from orbway.routing import _network
    from orbway.routing._request import checked_max_cost

    pairs, speed = _checks.choice("pairs", pairs.replace("bours", "bors"), _network.KINDS), source.plain_speed
    is_bounded = checked_max_cost(max_cost) < math.inf
    if corridor_width is not None and not corridors:
        raise InvalidValueError("--corridor-width needs a file to write: give --corridors FILE.")
    width = math.inf if corridor_width is None else _checks.number("corridor_width", corridor_width, 0)
    for path in output or []:
        check_network_path(path)
    check_outputs(*output or [])
    check_grids([corridors, crossings], like)
    check_picture(plot)
    protect_inputs([*source.files(), places, like], [*(output or []), corridors, crossings, plot])
    kind, world = source.travelling(walker.build()), source.load_world(shares_encoding=True)
    check_zones(kind, world)
    out = Report.of(source.world, source, world, kind)
    if corridors or crossings:
        require_whole(world, "--corridors" if corridors else "--crossings")
    if world.is_lazy and not is_bounded:
        raise LimitError("This world is too large for a search over all of it. Give --max-cost.")
    check_like(world, like)
    found = placing.read_file(world, places, source.encoding, crs=source.vector_crs)
    _check_count(places, len(found), pairs)
    navigator = orbway.Navigator(world, kind)
    found = settled_together(placing, navigator, found, are_stops=False)

    began = time.perf_counter()
    with progress_bar("Searches", 2 * len(found)) as advance:
        study = _network.Network(navigator, [place.where for place in found], max_cost, any_angle, threads, advance)
        joined = study.pairs(pairs)
        routes, mosaic = study.routes(joined, width if corridors else None)
    duration = time.perf_counter() - began
    records = [_record(found, pair, route, speed) for pair, route in zip(joined, routes, strict=True)]
    if routes:
        for path in output or []:
            write_network(records, routes, path)
        if corridors and mosaic is not None:
            write_grid(mosaic, corridors, world, like)
        if crossings:
            write_grid(_network.crossings(world, routes), crossings, world, like)
    draw(world, plot, routes=routes, places=labels_of(found))
    groups = _network.groups_of(len(found), joined)
    status: dict[str, Any] = {"status": "FOUND"}
    if not routes:
        status = {"status": "UNREACHABLE", "reason": f"No way{' within --max-cost' * is_bounded} joins any two places."}
    if as_json:
        listed = [{"name": place.name, "group": group} for place, group in zip(found, groups, strict=True)]
        out.print_json(
            status | {"pairs": pairs, "places": listed, "paths": records, "any_angle": any_angle, "seconds": duration}
        )
    else:
        out.print_fields(status | _fields(world, found, groups, records) | {"time": seconds(duration)})
    if not routes:
        raise typer.Exit(1)


def _check_count(path: Path, count: int, pairs: str) -> None:
    if count < 2:
        raise InvalidValueError(f"{path} holds one place, and a network needs two or more.")
    if count > _MOST_PLACES:
        raise LimitError(f"{path} holds {count:,} places, and a network may have {_MOST_PLACES:,}.")
    if pairs == "all" and count > _MOST_FOR_ALL_PAIRS:
        raise LimitError(
            f"{path} holds {count:,} places, and --pairs all takes {_MOST_FOR_ALL_PAIRS}. "
            "Choose neighbors or tree, or get the costs alone from 'orbway matrix'."
        )


def _record(places: Sequence[NamedCell], pair: "Pair", route: "orbway.Route", speed: float | None) -> dict[str, Any]:
    ends = {"from": places[pair.start].name, "to": places[pair.goal].name}
    totals = {"cost": route.cost, "cost_back": pair.cost_back, "length": route.length}
    times = {"duration": route.duration(speed)} if speed else {}
    return ends | {"from_index": pair.start, "to_index": pair.goal} | totals | times


def _fields(
    world: "orbway.World", places: Sequence[NamedCell], groups: Sequence[int], records: Sequence[dict[str, Any]]
) -> dict[str, str]:
    sizes, fields = Counter(groups), {"places": f"{len(places):,}"}
    if len(sizes) > 1:
        fields["places"] += f", in {len(sizes):,} groups that no path joins"
    if alone := [place.name for place, group in zip(places, groups, strict=True) if sizes[group] == 1]:
        fields["alone"] = ", ".join(alone[:_MOST_LISTED]) + ", ..." * (len(alone) > _MOST_LISTED)
    if records:
        length, cost = (math.fsum(record[key] for record in records) for key in ("length", "cost"))
        total = f"{metres(length)} in all, at a cost of {cost_text(world, cost, explained=True)}"
        fields["paths"] = f"{counted(len(records), 'path')} of {total}"
    for number, record in enumerate(records[:_MOST_LISTED], 1):
        way = f"{metres(record['length'])}, at a cost of {cost_text(world, record['cost'])}"
        taking = f", in {travel_time(record['duration'])}" if "duration" in record else ""
        fields[f"  {number}"] = f"{record['from']} to {record['to']}: {way}{taking}"
    if len(records) > _MOST_LISTED:
        fields["  ..."] = "-o and --json list all"
    return fields
