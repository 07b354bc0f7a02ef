"""Finding the nearest room for a body that was put down on another."""

from orbway.base._arrays import Bools, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph, goes_both_ways, node_beside
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import ON_COURSE, Crowd
from orbway.simulation.movers.motion._legs import ask_again, halt
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    cell_length,
    centre_of,
    metres_per_unit,
    on_surface,
    plus,
    put,
    vector,
)
from orbway.simulation.movers.motion.bodies._buckets import sort_if_due
from orbway.simulation.movers.motion.bodies._discs import add_disc, centre_for, find_discs
from orbway.simulation.movers.motion.bodies._scene import IDLY, Scene
from orbway.simulation.movers.motion.bodies._walls import is_ready_round, list_walls
from orbway.store._layout import Layout, column_of, level_index_of, point_in
from orbway.world._cost import BLOCKED

_MOST_RINGS = 256


@inline
def _spot(layout: Layout, node: int, ring: int, place: int, spacing: float) -> Vector:
    """A point on a square ring round a cell's centre, the middles of its sides first. `spacing` is in cells."""
    column, centre, turn, along = column_of(layout, node), centre_of(layout, node), place & 3, place >> 2
    across, down = ring, (along + 1) // 2 * (1 if along & 1 else -1)
    for _ in range(turn):
        across, down = -down, across
    corner = point_in(layout, column, 1, 1)
    along_u = plus(corner, point_in(layout, column, -1, 1), -1.0)
    along_v = plus(corner, point_in(layout, column, 1, -1), -1.0)
    return on_surface(layout.shape, plus(plus(centre, along_u, across * spacing), along_v, down * spacing))


@routine
def _has_room(graph: Graph, scene: Scene, row: int, node: int, point: Vector, radius: float) -> bool:
    centre = centre_for(graph.layout, scene.agents[row], node, point)
    if find_discs(scene, centre, level_index_of(graph.layout, node), 0.999 * radius, row):
        return False
    for index in range(list_walls(graph, scene, row, node, point, ZERO, ZERO, radius)):
        if scene.limits[index, 2] < 0:
            return False
    return True


@kernel
def find_room(
    graph: Graph, crowd: Crowd, scene: Scene, rows: Ints, first: int, tick: int, seen: Bools, cells: Ints
) -> int:
    """List the misplaced `rows` from `first` as discs, each in the nearest room. One that finds none stays.

    Gives the index at which it wants chunks, or else their number. A body that is like the one before it goes on
    from where that one's search ended, so a heap takes time by its size and not by the square of that.
    """
    layout, origin, radius, count, head, ring = graph.layout, -1, 0.0, 0, 0, wide(0)
    done = len(rows)
    for index in range(first, len(rows)):
        row = rows[index]
        body, leg, agent = crowd.bodies[row], crowd.legs[row], scene.agents[row]
        node, point, own = wide(body.node), vector(body.point), agent.radius / metres_per_unit(layout.shape)
        if node != origin or own != radius:
            for at in range(count):
                seen[cells[at]] = False
            origin, radius, cells[0], seen[node], count, head, ring = node, own, node, True, 1, 0, 0
        ready = is_ready_round(graph, node)
        placed = not ready or graph.cost[node] == BLOCKED
        level = level_index_of(layout, node)
        placed = placed or not find_discs(scene, centre_for(layout, agent, node, point), level, 0.999 * own, row)
        rings = min(int(cell_length(layout.shape) / (2 * radius)) + 1, _MOST_RINGS)
        while not placed and head < count:
            cell = cells[head]
            ready = is_ready_round(graph, cell)
            if not ready:
                break
            for place in range(max(8 * ring, 1)):
                spot = _spot(layout, cell, ring, place, 1 / (2 * rings + 1))
                placed = _has_room(graph, scene, row, cell, spot, radius)
                if placed:
                    node, point = cell, spot
                    break
            ring += not placed
            if ring > rings:
                head, ring = head + 1, 0
                for direction in range(DIRECTIONS):
                    other = node_beside(graph, cell, direction)
                    if goes_both_ways(graph, cell, direction) and not seen[other] and count < len(cells):
                        cells[count], seen[other] = other, True
                        count += 1
        if not ready:
            done = index
            break
        if node != body.node or point != vector(body.point):
            put(body.point, point)
            put(leg.last_point, point)
            body.node = leg.last_node = node
            halt(layout, crowd, row)
            ask_again(crowd.orders[row], tick)
        put(agent.home, point)
        agent.stance, agent.turn_in = ON_COURSE, 0.0
        add_disc(layout, scene, row, row, node, point, wide(IDLY))
        sort_if_due(scene.buckets)
    for at in range(count):
        seen[cells[at]] = False
    return done
