"""Keeping a body's rail a little ahead of it, and in its sight."""

import math

from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V
from orbway.routing.graph._graph import Graph, dearness, is_ready
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import STARTING, WALKING, Crowd, Record
from orbway.simulation.movers.motion._legs import enter_cell, rail_point, start_from
from orbway.simulation.movers.motion._swerving import may_step, step_to
from orbway.simulation.movers.motion._vectors import cell_length, centre_of, norm, on_surface, plus, vector
from orbway.simulation.movers.motion.bodies._scene import Scene, aim_at
from orbway.simulation.movers.motion.bodies._walls import sight_of, sightline
from orbway.store._layout import NO_NODE, column_of, point_in

_MOST_ADVANCE = 16
"""Cells, at one turn."""
_NEAR = 1.5
"""In cell widths."""
_TOLERANCE = 1.01
"""A line to the rail's next cell may cost this many times the way there by its present one."""


@inline
def at_route_end(crowd: Crowd, leg: Record) -> bool:
    return bool(leg.mode == WALKING and leg.next + 1 == leg.end and leg.rail == crowd.waypoints[leg.next].node)


@inline
def has_new_route(leg: Record) -> bool:
    return bool(leg.mode == STARTING and leg.share == 0)


@routine
def _enter(graph: Graph, crowd: Crowd, row: int) -> None:
    """Put the rail well inside its cell. It stays STARTING at the foot of a ladder, a ramp or a link."""
    leg = crowd.legs[row]
    if crowd.waypoints[leg.next].straight:
        leg.mode = WALKING
        enter_cell(graph, crowd, row)
    leg.share = 1.0 if leg.leave == 1 else 0.5


@inline
def _move_rail(graph: Graph, crowd: Crowd, row: int) -> bool:
    """Go on by a cell, or to the next leg, and tell whether there was one."""
    leg = crowd.legs[row]
    if leg.mode == STARTING or at_route_end(crowd, leg):
        return False
    if leg.rail != crowd.waypoints[leg.next].node:
        node = step_to(graph, wide(leg.rail), wide(leg.exit)) if leg.leave < 1 else NO_NODE
        if node == NO_NODE:
            return False
        leg.rail = node
    elif (graph.limits.by_heading or leg.detouring) and crowd.bodies[row].node != leg.rail:
        # To cut a switchback would be to climb too steeply, and a corner of a detour leads round bodies.
        return False
    else:
        start_from(leg, centre_of(graph.layout, wide(leg.rail)))
        leg.next += 1
    _enter(graph, crowd, row)
    return True


@routine
def _way_back(graph: Graph, agent: Record, node: int, point: Vector, rail: int, target: Vector) -> bool:
    """Head for the best cell close by from which `target`, in `rail`, is in sight, and tell whether there is one."""
    least = math.inf
    for direction in range(-1, DIRECTIONS):
        other = node if direction < 0 else step_to(graph, node, direction)
        if other != NO_NODE:
            centre = centre_of(graph.layout, other)
            cost = sight_of(graph, node, point, other, centre, math.inf)[1]
            if cost < least:
                cost += sight_of(graph, other, centre, rail, target, math.inf)[1]
            if cost < least:
                least = cost
                aim_at(agent, centre, 1.0)
    return least < math.inf


@routine
def _grope(graph: Graph, crowd: Crowd, agent: Record, row: int) -> bool:
    """Aim a body at the next cell of its route. Any can follow that, where a long line may graze too many corners."""
    layout, leg, node, point = (
        graph.layout,
        crowd.legs[row],
        wide(crowd.bodies[row].node),
        vector(crowd.bodies[row].point),
    )
    while node == leg.rail and _move_rail(graph, crowd, row):
        agent.groping = max(agent.groping - (node != leg.rail), 0)
        agent.least_left = norm(plus(rail_point(layout, leg, leg.share), point, -1.0))
    aim_at(agent, centre_of(layout, wide(leg.rail)), 1.0)
    for direction in range(SIDES, DIRECTIONS):
        if step_to(graph, node, direction) == leg.rail:
            way = plus(point_in(layout, column_of(layout, node), STEP_U[direction], STEP_V[direction]), point, -1.0)
            if norm(way) > 0:
                beyond = plus(point, way, 1 + 0.1 * cell_length(layout.shape) / norm(way))
                aim_at(agent, on_surface(layout.shape, beyond), 1.0)
    return bool(node == leg.rail or may_step(graph, node, wide(leg.rail)))


@routine
def guide(graph: Graph, crowd: Crowd, scene: Scene, row: int, lead: float) -> tuple[bool, bool]:
    """Aim a body at its rail, once that is `lead` ahead or as far as the body can see.

    Tells whether it has an aim, and whether that is the rail itself, known to be in sight.
    """
    layout, leg, agent = graph.layout, crowd.legs[row], scene.agents[row]
    node, point = wide(crowd.bodies[row].node), vector(crowd.bodies[row].point)
    if not is_ready(graph, wide(leg.rail)):
        return False, False
    if has_new_route(leg):
        _enter(graph, crowd, row)
        agent.least_left = norm(plus(rail_point(layout, leg, leg.share), point, -1.0))
    if agent.groping:
        return _grope(graph, crowd, agent, row), node == leg.rail
    rail, target = wide(leg.rail), rail_point(layout, leg, leg.share)
    way, near = plus(target, point, -1.0), _NEAR * cell_length(layout.shape)
    left = norm(way)
    aim_at(agent, target, 1.0)
    # While the rail is to stay where it is, only what is near matters.
    stays = left >= lead > 4 * near
    if stays and sightline(graph, node, point, on_surface(layout.shape, plus(point, way, near / left)), math.inf) == 1:
        return True, False
    share, cost = sight_of(graph, node, point, rail, target, math.inf)
    if cost == math.inf:
        # A body that slides round one corner may lose its rail behind another, which matters only once that is near.
        return share * left > near or _way_back(graph, agent, node, point, rail, target), False
    for _ in range(_MOST_ADVANCE):
        if left >= lead:
            break
        rail, dearest = wide(leg.rail), max(dearness(graph, node), crowd.waypoints[leg.next].dearest)
        scene.spare_legs[0] = leg
        if not _move_rail(graph, crowd, row):
            break
        onward, dearest = rail_point(layout, leg, leg.share), max(dearest, dearness(graph, wide(leg.rail)))
        direct = sight_of(graph, node, point, wide(leg.rail), onward, math.inf if node == rail else dearest)[1]
        by_rail = cost + sight_of(graph, rail, target, wide(leg.rail), onward, math.inf)[1]
        if direct == math.inf or (node != rail and direct > _TOLERANCE * by_rail):
            crowd.legs[row] = scene.spare_legs[0]
            break
        farther = norm(plus(onward, point, -1.0))
        agent.least_left += farther - left
        target, cost, left = onward, direct, farther
    aim_at(agent, target, 1.0)
    return True, True
