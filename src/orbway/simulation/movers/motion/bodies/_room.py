"""Finding the nearest room for a body that was put down on another, or that a squeeze has left on one."""

from orbway.base._arrays import Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph, goes_both_ways, node_beside
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import ON_COURSE, SQUEEZING_OUT, Crowd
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
from orbway.simulation.movers.motion.bodies._cramps import is_out_of_turn, stop_squeezing_out
from orbway.simulation.movers.motion.bodies._discs import add_disc, centre_for, find_discs
from orbway.simulation.movers.motion.bodies._scene import FIRM, IDLY, Scene, aim_at
from orbway.simulation.movers.motion.bodies._walls import is_ready_round, list_walls
from orbway.store._layout import Layout, column_of, level_index_of, point_in
from orbway.world._cost import BLOCKED

_MOST_RINGS = 256
_OUTERMOST = 0.4999
"""In cells: the last ring is just inside its cell."""
_MOST_CELLS_OUT = 400
"""That one which squeezes out looks through, at each of its turns."""
_Search = tuple[int, int, int]
"""Of a breadth-first search: how many cells it has listed, the one that it is at, and the ring in that."""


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


@inline
def _is_clear(layout: Layout, scene: Scene, row: int, node: int, point: Vector, radius: float) -> bool:
    level, centre = level_index_of(layout, node), centre_for(layout, scene.agents[row], node, point)
    for index in range(find_discs(scene, centre, (level, level), 0.999 * radius, row)):
        if not (scene.agents[row].stance == SQUEEZING_OUT and is_out_of_turn(scene.discs[scene.found[index]], row)):
            return False
    return True


@inline
def _may_pass(layout: Layout, scene: Scene, row: int, node: int, radius: float) -> bool:
    """One that is put down goes anywhere, but one that squeezes out has to get past those on its way."""
    agent, level = scene.agents[row], level_index_of(layout, node)
    if agent.stance == SQUEEZING_OUT:
        centre = centre_for(layout, agent, node, centre_of(layout, node))
        for index in range(find_discs(scene, centre, (level, level), radius, row)):
            disc = scene.discs[scene.found[index]]
            if disc.role >= FIRM or disc.team != agent.team:
                return False
    return True


@routine
def _has_room(graph: Graph, scene: Scene, row: int, node: int, point: Vector, radius: float) -> bool:
    if not _is_clear(graph.layout, scene, row, node, point, radius):
        return False
    for index in range(list_walls(graph, scene, row, node, point, ZERO, ZERO, False)):
        if scene.limits[index, 2] < 0:
            return False
    return True


@inline
def _begin_search(scene: Scene, node: int) -> _Search:
    scene.cells[0, 0], scene.cells[0, 1], scene.seen[node] = node, node, True
    return wide(1), wide(0), wide(0)


@inline
def _end_search(scene: Scene, search: _Search) -> None:
    for at in range(search[0]):
        scene.seen[scene.cells[at, 0]] = False


@routine
def _search_on(
    graph: Graph, scene: Scene, row: int, radius: float, search: _Search, least: int, most: int
) -> tuple[_Search, bool, Vector]:
    """Go on among at `most` so many cells, of which the `least` are known to be full.

    Gives whether the one that it is then at has room, and where. With none, and cells left, it wants chunks.
    """
    (count, head, ring), cells, layout = search, scene.cells, graph.layout
    rings = min(int(cell_length(layout.shape) / (2 * radius)) + 1, _MOST_RINGS)
    while head < count and is_ready_round(graph, cells[head, 0]):
        cell = cells[head, 0]
        for place in range(max(8 * ring, 1) if head >= least else 0):
            spot = _spot(layout, cell, ring, place, _OUTERMOST / rings)
            if _has_room(graph, scene, row, cell, spot, radius):
                return (count, head, ring), True, spot
        ring += 1
        if ring > rings:
            for direction in range(DIRECTIONS):
                other = node_beside(graph, cell, direction)
                is_new = goes_both_ways(graph, cell, direction) and not scene.seen[other] and count < most
                if is_new and _may_pass(layout, scene, row, other, radius):
                    cells[count, 0], cells[count, 1], scene.seen[other] = other, cells[head, 1] if head else other, True
                    count += 1
            head, ring = head + 1, 0
    return (count, head, ring), False, ZERO


@routine
def head_for_room(graph: Graph, crowd: Crowd, scene: Scene, row: int) -> bool:
    """Aim a body that is SQUEEZING_OUT. With no room near, it stays for now. False if it wants chunks."""
    agent, node, radius = scene.agents[row], wide(crowd.bodies[row].node), scene.discs[row].radius
    search, found, spot = _search_on(
        graph, scene, row, radius, _begin_search(scene, node), wide(0), wide(_MOST_CELLS_OUT)
    )
    _end_search(scene, search)
    if found:
        aim_at(agent, centre_of(graph.layout, scene.cells[search[1], 1]) if search[1] else spot, 1.0)
    elif search[1] == search[0]:
        stop_squeezing_out(agent)
    return found or search[1] == search[0]


@kernel
def find_room(
    graph: Graph, crowd: Crowd, scene: Scene, rows: Ints, resume: tuple[int, int], tick: int
) -> tuple[int, int]:
    """List the misplaced `rows` as discs, each in the nearest room. One that finds none stays.

    Gives where to `resume`: the index at which it wants chunks, or else their number, and the cells that it found full.
    A body that is like the one before it goes on from where that one's search ended, so a heap takes time by its size
    and not by the square of that.
    """
    layout, origin, radius, search, done = graph.layout, -1, 0.0, (wide(0), wide(0), wide(0)), len(rows)
    first, full = resume
    for index in range(first, len(rows)):
        row = rows[index]
        body, leg, agent = crowd.bodies[row], crowd.legs[row], scene.agents[row]
        node, point, own = wide(body.node), vector(body.point), agent.radius / metres_per_unit(layout.shape)
        if node != origin or own != radius:
            _end_search(scene, search)
            origin, radius, search, full = node, own, _begin_search(scene, node), full if index == first else 0
        ready = is_ready_round(graph, node)
        if ready and graph.cost[node] != BLOCKED and not _is_clear(layout, scene, row, node, point, radius):
            search, found, spot = _search_on(graph, scene, row, radius, search, full, len(scene.cells))
            ready = found or search[1] == search[0]
            if found:
                node, point = scene.cells[search[1], 0], spot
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
        put(agent.lag, ZERO)
        agent.stance, agent.turn_in = ON_COURSE, 0.0
        add_disc(layout, scene, row, row, node, point, wide(IDLY))
        sort_if_due(scene.buckets)
    _end_search(scene, search)
    return done, max(search[1], full)
