"""`orbway route`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.cli._output import (
    JsonFlag,
    check_outputs,
    check_picture,
    metres,
    print_fields,
    print_json,
    protect_inputs,
    seconds,
)
from orbway.cli._places import PLACE_HELP, Cell, SnapFlag, describe_cell, parse_place, snapped
from orbway.cli._walker_options import WalkerOptions
from orbway.cli._world_options import WorldSource

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator
    from orbway.routing._route import Route

AlgorithmOption = Annotated[
    str, typer.Option("--algo", metavar="astar|hpa", help="'astar' is exact; 'hpa' is near it, and faster when far.")
]


def route(
    source: WorldSource,
    walker: WalkerOptions,
    start: Annotated[str, typer.Option("--from", metavar="PLACE", help=f"The start: {PLACE_HELP}")],
    goal: Annotated[str, typer.Option("--to", metavar="PLACE", help="The goal, in the same forms.")],
    algorithm: AlgorithmOption = "hpa",
    snap: SnapFlag = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Get as close as possible to a goal out of reach.")
    ] = False,
    adjacent: Annotated[bool, typer.Option("--adjacent", help="End beside the goal.")] = False,
    max_nodes: Annotated[int | None, typer.Option(help="Give up after expanding this many nodes.")] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Report the smoothed route's waypoints too.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the route and its elevation profile.")] = None,
    output: Annotated[
        list[Path] | None, typer.Option("--output", "-o", help="Write the route as .geojson, .csv or .json.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the cheapest way between two places."""
    from orbway.formats._route_files import check_route_path, route_record

    check_picture(plot)
    check_outputs(*output or [])
    for path in output or []:
        check_route_path(path)
    protect_inputs([source.world, source.costs, source.friction], [plot, *(output or [])])
    kind, world = walker.build(), source.load_world()
    ends = {"--from": parse_place(world, start, "--from"), "--to": parse_place(world, goal, "--to")}
    navigator = orbway.Navigator(world, kind)
    # A goal may be solid when the route is to end beside it.
    to_stand_on = ["--from"] if adjacent else list(ends)
    if snap:
        ends |= {flag: snapped(navigator, ends[flag], flag) for flag in to_stand_on}
    began = time.perf_counter()
    found = navigator.route(
        ends["--from"], ends["--to"], algorithm=algorithm, max_nodes=max_nodes, partial=partial, adjacent=adjacent
    )
    duration = time.perf_counter() - began
    for path in output or []:
        orbway.save(found, path)
    if plot is not None:
        orbway.plot(found, plot)
    reason = _reason(navigator, found, {flag: ends[flag] for flag in to_stand_on}, snap)
    if as_json:
        asked = {"start": ends["--from"], "goal": ends["--to"], "algorithm": algorithm}
        print_json(route_record(found, smooth) | asked | {"reason": reason, "seconds": duration})
    else:
        print_fields(_fields(found, reason, smooth) | {"time": seconds(duration)})
    if not found:
        raise typer.Exit(1)


def _reason(navigator: "Navigator", found: "Route", ends: dict[str, Cell], snap: bool) -> str | None:
    """Why there is no whole route, and what to try. `ends` are those that have to be walkable, by their flags."""
    if found:
        return None
    if found.status is orbway.Status.OUT_OF_BUDGET:
        return f"The search gave up after {found.expanded:,} nodes. Raise --max-nodes, or choose a nearer goal."
    for flag, name in (("--from", "start"), ("--to", "goal")):
        if flag in ends and (obstacle := navigator.why_blocked(ends[flag])):
            advice = "No walkable cell is near." if snap else "--snap takes the nearest walkable cell."
            return f"The {name} {describe_cell(navigator.world, ends[flag])} is blocked by {obstacle}. {advice}"
    if found.status is orbway.Status.GOAL_BLOCKED:
        return "No cell beside the goal is walkable. --partial gets close."
    if found.status is orbway.Status.PARTIAL:
        return (
            f"The route ends short of the goal, at {describe_cell(navigator.world, tuple(found.cells[-1].tolist()))}."
        )
    islands = "" if navigator.world.is_lazy else "'orbway info --plot' shows the walkable islands; "
    return f"No way joins the two places. {islands}--partial gets close."


def _fields(found: "Route", reason: str | None, smooth: bool) -> dict[str, Any]:
    from orbway.world._core import core_of

    fields: dict[str, Any] = {"status": found.status.name}
    if reason is not None:
        fields["reason"] = reason
    if len(found.cells):
        fields["length"] = f"{metres(found.length)} over {len(found.cells):,} cells"
        # Friction has a unit of the user's own, so with it a cost isn't a length.
        rough = core_of(found.world).store.has_friction
        cost = "{:,.6g}".format if rough else metres
        fields["cost"] = cost(found.cost) + (", in metres times friction" if rough else " of plain level ground")
        fields["climb"] = metres(found.climb)
        if smooth:
            fields["smoothed"] = f"{cost(found.smooth_cost)} of cost over {len(found.waypoints):,} waypoints"
    return fields
