"""When a body has arrived, and where it may then stand.

Bodies with one errand are mates. One that has arrived makes room for a mate by going elsewhere for good, but only
where its order stays fulfilled: in range, beside the goal, or in the crowd on the goal's side of every doorway.
"""

import math

from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import EAST, NORTH, SOUTH, WEST
from orbway.routing.graph._graph import Graph, has_edge, is_ready, mask_at, node_beside
from orbway.routing.graph._range import beyond_range
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import ARRIVED, NO_NEED, STANDING, Crowd, Record
from orbway.simulation.movers.motion._swerving import HERE, direction_of
from orbway.simulation.movers.motion._vectors import centre_of, norm, on_surface, plus, vector
from orbway.simulation.movers.motion.bodies._scene import GATHERED, Scene, makes_way
from orbway.simulation.movers.motion.bodies._walls import sightline
from orbway.store._layout import NO_NODE, Layout, column_indices, column_of, level_index_of
from orbway.store._terrain import Terrain

_PACKING = 0.75
"""The share of the ground that a gathered crowd covers."""
_IN_VAIN = 3.0
"""The seconds without headway after which a body has come as close as it can."""


@inline
def has_region(order: Record) -> bool:
    """Whether some cells fulfil an order, where otherwise one point and the crowd round it do."""
    return bool((order.within > 0 or order.adjacent) and not order.falls_short)


@routine
def is_mate(layout: Layout, crowd: Crowd, scene: Scene, own: Record, disc: Record) -> bool:
    """Whether a disc has arrived at the place that the disc `own` is bound for, or has arrived at too."""
    if disc.role != GATHERED or not makes_way(crowd, scene, wide(own.row), disc):
        return False
    order, its, both = crowd.orders[own.row], crowd.orders[disc.row], 0.99 * (own.radius + disc.radius)
    in_the_way = own.end != NO_NODE and _apart(layout, wide(own.end), vector(disc.centre)) < both
    if order.falls_short or its.falls_short:
        alike = order.falls_short and its.falls_short and order.goal == its.goal and order.kind == its.kind
        return bool(alike or (in_the_way and order.falls_short))
    if has_region(its):
        # One on a detour is bound for a cell that is still free, and only passes the others.
        return bool(in_the_way or (has_region(order) and order.goal == its.goal and not own.detours))
    # Goals too close together for both to stand on are one goal.
    level = level_index_of(layout, wide(order.goal)) == level_index_of(layout, wide(its.goal))
    return (
        level and not has_region(order) and _apart(layout, wide(order.goal), centre_of(layout, wide(its.goal))) < both
    )


@inline
def _apart(layout: Layout, node: int, point: Vector) -> float:
    return norm(plus(centre_of(layout, node), point, -1.0))


@inline
def is_narrow(graph: Graph, node: int) -> bool:
    """Whether a cell is shut on two opposite sides, as in a doorway or a corridor."""
    edges = mask_at(graph, node)
    return not (edges & (1 << NORTH | 1 << SOUTH) and edges & (1 << EAST | 1 << WEST))


@inline
def _is_beside(terrain: Terrain, graph: Graph, agent: Record, node: int, goal: int) -> bool:
    """Whether a walker's square surely touches a goal. The planner also knows about fences and seams."""
    layout, level = graph.layout, level_index_of(graph.layout, goal)
    if terrain.fence[goal] or level_index_of(layout, node) != level:
        return False
    face, u, v = column_indices(layout, column_of(layout, node))
    its_face, its_u, its_v = column_indices(layout, column_of(layout, goal))
    if layout.shape.is_planet and face != its_face:
        return False
    across, down = its_u - u, its_v - v
    past_u, past_v = abs(across - agent.even / 2) - agent.margin, abs(down - agent.even / 2) - agent.margin
    is_open = False
    for side in (EAST if across > 0 else WEST, SOUTH if down > 0 else NORTH):
        is_open |= has_edge(graph, node, side) and level_index_of(layout, node_beside(graph, node, side)) == level
    at_corner = graph.diagonals and is_open and not terrain.fence[node]
    return bool(0.5 < max(past_u, past_v) < 1.5 and (min(past_u, past_v) < 0.5 or at_corner))


@inline
def _is_home(graph: Graph, order: Record, agent: Record, node: int) -> bool:
    """Whether a body has arrived, and came to rest in this cell."""
    return bool(order.state == ARRIVED and not order.target and direction_of(graph, node, vector(agent.home)) == HERE)


@routine
def may_rest(terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, node: int, point: Vector) -> bool:
    """Whether a body's order is fulfilled at a point in a cell, given that it is among its mates there."""
    layout, order, goal = graph.layout, crowd.orders[row], wide(crowd.orders[row].goal)
    if _is_home(graph, order, scene.agents[row], node):
        return True
    if not has_region(order):
        return not is_narrow(graph, node) or (is_ready(graph, goal) and is_narrow(graph, goal))
    if order.within:
        point = point if order.target else centre_of(layout, node)
        return beyond_range(graph, node, point, goal, vector(crowd.legs[row].aim), order.within) <= 0
    leg = crowd.legs[row]
    is_planned = order.need == NO_NEED and leg.mode != STANDING and crowd.waypoints[leg.end - 1].node == node
    return is_planned or _is_beside(terrain, graph, scene.agents[row], node, goal)


@routine
def is_in_place(terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, mate: int) -> bool:
    """Whether a body's order is fulfilled where it is. `mate` is the disc of one that it touches, or -1."""
    order, body = crowd.orders[row], crowd.bodies[row]
    node, point = wide(body.node), vector(body.point)
    if has_region(order):
        return may_rest(terrain, graph, crowd, scene, row, node, point)
    is_there = bool(node == order.goal or (order.falls_short and _is_home(graph, order, scene.agents[row], node)))
    if is_there or mate < 0 or has_region(crowd.orders[mate]):
        return is_there
    beside = plus(plus(point, vector(scene.discs[mate].centre), 1.0), vector(scene.discs[row].centre), -1.0)
    in_sight = sightline(graph, node, point, on_surface(graph.layout.shape, beside), math.inf) == 1
    return in_sight and may_rest(terrain, graph, crowd, scene, row, node, point)


@inline
def gets_no_closer(terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, mate: int) -> bool:
    """Whether a body has arrived short of its route's end. It pushes on into a crowd until that lies round the goal."""
    order, radius = crowd.orders[row], scene.discs[row].radius
    if scene.agents[row].stalled < _IN_VAIN:
        if mate < 0:
            return False
        end, crowded = wide(crowd.waypoints[crowd.legs[row].end - 1].node), scene.gathered[crowd.orders[mate].goal]
        left = _apart(graph.layout, end, vector(crowd.bodies[row].point))
        if not has_region(order) and left > math.sqrt((crowded + radius * radius) / _PACKING):
            return False
    return is_in_place(terrain, graph, crowd, scene, row, mate)
