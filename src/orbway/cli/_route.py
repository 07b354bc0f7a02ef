"""`orbway route`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base._errors import InvalidValueError
from orbway.cli._harbours import settled_together
from orbway.cli._output import (
    JsonFlag,
    check_outputs,
    check_picture,
    cost_text,
    draw,
    metres,
    protect_inputs,
    seconds,
    travel_time,
    working,
)
from orbway.cli._places import PLACE_HELP, NamedCell, PlaceOptions, describe_cell, labels_of, place_files
from orbway.cli._report import Report
from orbway.cli._travel import TravelSource
from orbway.cli._visit import in_best_order
from orbway.cli._walker_options import WalkerOptions, check_zones

if TYPE_CHECKING:
    from orbway.base._arrays import Ints
    from orbway.routing._navigator import Navigator
    from orbway.routing._route import Route

AlgorithmOption = Annotated[
    str, typer.Option("--algo", metavar="astar|hpa", help="'astar' is exact; 'hpa' is near it, and faster when far.")
]
WithinOption = Annotated[
    float | None, typer.Option(metavar="METRES", help="End at most this far from the goal, which may be solid.")
]
_ALGORITHM_HELP = "'astar' is exact on the grid; 'hpa' is near it, and faster when far; 'any_angle' leaves the grid."


def route(
    source: TravelSource,
    walker: WalkerOptions,
    placing: PlaceOptions,
    start: Annotated[str, typer.Option("--from", metavar="PLACE", help=f"The start: {PLACE_HELP}")],
    goal: Annotated[
        str | None, typer.Option("--to", metavar="PLACE", help="The goal, in the same forms. --visit needs none.")
    ] = None,
    via: Annotated[
        list[str] | None, typer.Option(metavar="PLACES", help="Stops on the way, in order; may be repeated.")
    ] = None,
    visit: Annotated[
        list[str] | None, typer.Option(metavar="PLACES", help="Or stops in the best order; may be repeated.")
    ] = None,
    algorithm: Annotated[str, typer.Option("--algo", metavar="astar|hpa|any_angle", help=_ALGORITHM_HELP)] = "hpa",
    partial: Annotated[
        bool, typer.Option("--partial", help="Get as close as possible to a goal out of reach.")
    ] = False,
    adjacent: Annotated[bool, typer.Option("--adjacent", help="End beside the goal.")] = False,
    within: WithinOption = None,
    journey: Annotated[
        bool, typer.Option("--journey", help="Give a coarse outline and an estimate, at any distance.")
    ] = False,
    max_nodes: Annotated[int | None, typer.Option(help="Give up after expanding this many nodes.")] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Report the smoothed route's waypoints too.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the route and its elevation profile.")] = None,
    output: Annotated[
        list[Path] | None, typer.Option("--output", "-o", help="Write the route as .geojson, .csv or .json.")
    ] = None,
    write_smooth: Annotated[
        bool, typer.Option("--write-smooth", help="Make -o write the smoothed route, and not each cell.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the cheapest way between two places."""
    algorithm, speed = algorithm.replace("-", "_"), source.plain_speed
    if goal is None and not visit:
        raise InvalidValueError("Give the goal with --to, or stops to end at any of with --visit.")
    if via and visit:
        raise InvalidValueError("--via keeps its stops in order, and --visit chooses one. Give one of them.")
    if journey:
        given = {"--via": via, "--visit": visit, "--algo": algorithm != "hpa"}
        given |= {"--max-nodes": max_nodes is not None, "--smooth": smooth, "--write-smooth": write_smooth}
        for flag in filter(given.get, given):
            raise InvalidValueError(f"{flag} is for a route, and doesn't go with --journey. Leave out one of them.")
    if write_smooth and not output:
        raise InvalidValueError("--write-smooth needs a file to write: give -o FILE.")
    # An any-angle route's lines are its result, and its cells only lie under them.
    write_smooth = write_smooth or algorithm == "any_angle"
    goals = [] if goal is None else [goal]
    smooth, files = smooth or write_smooth, place_files([start, *(via or visit or []), *goals])
    check_picture(plot)
    check_route_files(output or [])
    protect_inputs([*source.files(), *files], [plot, *(output or [])])
    kind, world = source.travelling(walker.build()), source.load_world(shares_encoding=bool(files))
    check_zones(kind, world)
    out = Report.of(source.world, source, world, kind)
    reading, flag = (source.encoding, source.vector_crs), "--via" if via else "--visit"
    stops = [
        placing.read_one(world, start, "--from", *reading),
        *(place for text in via or visit or [] for place in placing.read(world, text, flag, *reading)),
        *(placing.read_one(world, text, "--to", *reading) for text in goals),
    ]
    navigator = orbway.Navigator(world, kind)
    terms: dict[str, Any] = {"partial": partial, "adjacent": adjacent, "within": within}
    # A goal may be solid when the route is to end near it.
    near = "beside" if adjacent else None if within is None else f"within {metres(within)} of"
    stops = [placing.settled(navigator, stops[0]), *stops[1:]] if near else settled_together(placing, navigator, stops)
    if journey:
        return _outline(navigator, stops, terms, near, placing, speed, plot, output or [], out, as_json)
    began, is_best = time.perf_counter(), None
    if visit:
        stops, is_best = in_best_order(navigator, stops, bool(goals), adjacent, within)
    first, *between, last = (stop.where for stop in stops)
    with working("Searching"):
        found = navigator.route(first, last, algorithm, max_nodes, via=between or None, **terms)
    duration = time.perf_counter() - began
    for path in output or []:
        orbway.save(found, path, smooth=write_smooth)
    draw(found, plot, places=labels_of(stops), speed=speed)
    reason = why_not_whole(navigator, found, stops, placing, near, offer_partial=True)
    if as_json:
        asked: dict[str, Any] = {"start": stops[0].cell, "goal": stops[-1].cell, "algorithm": algorithm}
        asked |= {"via": [stop.cell for stop in stops[1:-1]]} if between else {}
        if visit:
            visited = stops[1 : len(stops) - len(goals)]
            asked |= {"order": [_describe(world, stop) for stop in visited], "is_best_order": is_best}
        out.print_json(_record(found, smooth, speed) | asked | {"reason": reason, "seconds": duration})
    else:
        order = {"order": "the best" if is_best else "the best that was found"} if visit and found else {}
        out.print_fields(_fields(found, stops, reason, smooth, speed) | order | {"time": seconds(duration)})
    if not found:
        raise typer.Exit(1)


def _outline(
    navigator: "Navigator",
    stops: Sequence[NamedCell],
    terms: dict[str, Any],
    near: str | None,
    placing: PlaceOptions,
    speed: float | None,
    plot: Path | None,
    output: Sequence[Path],
    out: Report,
    as_json: bool,
) -> None:
    from orbway.formats._journey_files import journey_record
    from orbway.routing._journey_time import journey_time_cost

    began, (first, last) = time.perf_counter(), (stop.cell for stop in stops)
    with working("Planning"):
        journey = navigator.journey(stops[0].where, stops[-1].where, **terms)
    duration, record, reason = time.perf_counter() - began, journey_record(journey), None
    for path in output:
        orbway.save(journey, path)
    draw(journey, plot, places=labels_of(stops), speed=speed)
    if journey.status is orbway.Status.OUT_OF_BUDGET:
        reason = "Planning gave up. The ground is too tangled, or --memory-budget is too small."
    elif not journey:
        reason = _why_none(navigator, journey.status, journey.outline, stops, 0, placing, near)
    if as_json:
        record |= {"duration": journey_time_cost(journey) / speed} if speed else {}
        out.print_json(record | {"start": first, "goal": last, "reason": reason, "seconds": duration})
    else:
        fields = {"status": journey.status.name} | ({"reason": reason} if reason else {})
        if len(journey.outline):
            fields["outline"] = f"{metres(record['length'])} over {len(journey.outline):,} points"
            fields["estimate"] = cost_text(journey.world, journey.estimate, explained=True)
            fields |= {"duration": travel_time(journey_time_cost(journey) / speed)} if speed else {}
        out.print_fields(fields | {"time": seconds(duration)})
    if not journey:
        raise typer.Exit(1)


def check_route_files(paths: Sequence[Path]) -> None:
    from orbway.formats._route_files import check_route_path

    check_outputs(*paths)
    for path in paths:
        check_route_path(path)


def why_not_whole(
    navigator: "Navigator",
    found: "Route",
    stops: Sequence[NamedCell],
    placing: PlaceOptions,
    near: str | None = None,
    offer_partial: bool = False,
) -> str | None:
    """Why there is no whole route, and what to try. The first leg that fails gives the reason."""
    if found:
        return None
    index, leg = next((index, leg) for index, leg in enumerate(found.legs) if not leg)
    if leg.status is orbway.Status.OUT_OF_BUDGET:
        far = " 'orbway route --journey' outlines a way at any distance." * navigator.world.is_lazy
        return f"The search gave up after {leg.expanded:,} nodes. Raise --max-nodes, or choose a nearer goal.{far}"
    return _why_none(navigator, leg.status, leg.cells, stops, index, placing, near, offer_partial)


def _why_none(
    navigator: "Navigator",
    status: "orbway.Status",
    cells: "Ints",
    stops: Sequence[NamedCell],
    leg: int,
    placing: PlaceOptions,
    near: str | None,
    offer_partial: bool = False,
) -> str:
    """`near` says how close to its goal a leg has to come, such as "beside", unless it must end there."""
    world, hint = navigator.world, " --partial gets close." * offer_partial
    for end in leg, leg + 1:
        if not (near and end) and (obstacle := navigator.why_blocked(stops[end].cell)):
            return f"T{_with_role(world, stops, end)[1:]} is blocked by {obstacle}. {placing.advice()}"
    before, after = (_with_role(world, stops, end) for end in (leg, leg + 1))
    if status is orbway.Status.GOAL_BLOCKED:
        return f"No cell {near} {after} is walkable.{hint}"
    # A lazy world would search again, perhaps to the end of its budget.
    cause = None if world.is_lazy else navigator.why_unreachable(stops[leg].where, stops[leg + 1].where)
    stopped = f" The closest approach is blocked by {cause}." if cause else ""
    if status is orbway.Status.PARTIAL:
        return f"The route ends short of {after}, at {describe_cell(world, tuple(cells[-1].tolist()))}.{stopped}"
    islands = "" if world.is_lazy else " 'orbway info --plot' shows the walkable islands."
    return f"No way joins {before} and {after}.{stopped}{islands}{hint}"


def _with_role(world: "orbway.World", stops: Sequence[NamedCell], index: int) -> str:
    role = "start" if index == 0 else "goal" if index == len(stops) - 1 else "stop"
    return f"the {role} {_describe(world, stops[index])}"


def _describe(world: "orbway.World", stop: NamedCell) -> str:
    return stop.name or describe_cell(world, stop.cell)


def _record(found: "Route", smooth: bool, speed: float | None) -> dict[str, Any]:
    from orbway.formats._route_files import route_record
    from orbway.routing._route import time_cost

    def with_times(record: dict[str, Any], part: "Route") -> dict[str, Any]:
        if smooth:
            record["smooth_length"] = part.smooth_length
        if speed:
            record |= {"duration": part.duration(speed)} | (
                {"smooth_duration": time_cost(part, True) / speed} if smooth else {}
            )
        return record

    record = with_times(route_record(found, smooth), found)
    if len(found.legs) > 1:
        legs = (with_times(route_record(leg, smooth), leg) for leg in found.legs)
        record["legs"] = [{name: leg[name] for name in leg if name not in ("cells", "waypoints")} for leg in legs]
    return record


def _fields(
    found: "Route", stops: Sequence[NamedCell], reason: str | None, smooth: bool, speed: float | None
) -> dict[str, str]:
    from orbway.formats._route_lines import climb_of, profile_of
    from orbway.routing._route import is_any_angle, time_cost

    world, by_lines, fields = found.world, is_any_angle(found), {"status": found.status.name}

    def summary(part: "Route", smoothed: bool) -> str:
        length, cost = (part.smooth_length, part.smooth_cost) if smoothed else (part.length, part.cost)
        return f"{metres(length)}, at a cost of {cost_text(world, cost)}" + (
            f", in {travel_time(time_cost(part, smoothed) / speed)}" if speed else ""
        )

    if reason is not None:
        fields["reason"] = reason
    if len(found.cells):
        points = f"{len(found.waypoints):,} waypoints" if by_lines else f"{len(found.cells):,} cells"
        fields["length"] = f"{metres(found.length)} over {points}"
        fields["cost"] = cost_text(world, found.cost, explained=True)
        fields["climb"] = metres(climb_of(world, profile_of(found, by_lines)[1]))
        if speed:
            fields["duration"] = travel_time(found.duration(speed))
        if smooth and not by_lines:
            corners = f", over {len(found.waypoints):,} waypoints"
            fields["smoothed"] = summary(found, True) + corners
    for number, leg in enumerate(found.legs if len(stops) > 2 else (), 1):
        outcome = summary(leg, smooth) + ("" if leg else f" ({leg.status.name})") if len(leg.cells) else leg.status.name
        fields[f"leg {number}"] = f"to {_describe(world, stops[number])}: {outcome}"
    return fields
