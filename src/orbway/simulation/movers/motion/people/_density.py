"""How much the people ahead slow a mover, by Weidmann's curve.

Movers keep to their rails, which bunch along the shortest way. So density is taken over the whole breadth of the way,
which they would fill. It is taken ahead alone, so that the head of a queue walks off freely.
Those who go another way count only up to `_CROSSING`, so that no two streams can hold each other up for good.
"""

import math

from orbway.base._arrays import Int32s
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import EAST, NORTH, SIDES, SOUTH, WEST
from orbway.routing.graph._graph import Graph, has_edge, node_beside
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.simulation.movers._crowd import ARRIVED, REMOVED, WALKING, Crowd
from orbway.simulation.movers.motion._vectors import centre_of, dot, plus, vector
from orbway.store._layout import CHUNK_BITS, NO_COLUMN, NO_NODE, Layout, column_of, neighbor_of

JAM = 5.4
"""People on a square metre."""
_RESPONSE = 3.0
"""The metres a second that each square metre more than in a jam allows. Weidmann has 2.56, but his curve's greatest
flow is then under 1.2 a metre and second for all but brisk walkers."""
_SHUFFLE = 0.03
"""Metres a second. Nobody quite stands, so no crowd locks for good."""
_CROSSING = 3.0
ALL = SIDES
"""Counts are by node and by the side toward which people go. This column is of them all."""
_BREADTH, _DEPTH = 16.0, 2.5
_MOST_ACROSS, _MOST_AHEAD = 40, 8
"""The ground that a mover looks at, in metres and at most in cells."""


@inline
def open_beside(graph: Graph, node: int, side: int) -> int:
    """The neighbour along an edge, or NO_NODE. Of a paged world only the mover's own chunk is sure to be known."""
    if not has_edge(graph, node, side):
        return NO_NODE
    other = node_beside(graph, node, side)
    return other if graph.complete or other >> CHUNK_BITS == node >> CHUNK_BITS else NO_NODE


@routine
def along_side(layout: Layout, node: int, side: int, heading: Vector) -> float:
    """Over 0 if the step to a side, open or not, gains ground along `heading`."""
    beside, sign = neighbor_of(layout, column_of(layout, node), side), 1.0
    if beside == NO_COLUMN:
        beside, sign = neighbor_of(layout, column_of(layout, node), side ^ 2), -1.0
    if beside == NO_COLUMN:
        return 0.0
    return sign * dot(plus(centre_of(layout, beside), centre_of(layout, node), -1.0), heading)


@inline
def side_toward(layout: Layout, node: int, heading: Vector) -> int:
    east, south = along_side(layout, node, wide(EAST), heading), along_side(layout, node, wide(SOUTH), heading)
    if abs(east) >= abs(south):
        return wide(EAST if east >= 0 else WEST)
    return wide(SOUTH if south >= 0 else NORTH)


@inline
def _onward(graph: Graph, node: int, side: int) -> int:
    """A cell of the next row, also where a slanting wall is straight ahead; or NO_NODE."""
    ahead = open_beside(graph, node, side)
    for turn in (1, 3):
        aside = open_beside(graph, node, (side + turn) % SIDES) if ahead == NO_NODE else NO_NODE
        ahead = ahead if aside == NO_NODE else open_beside(graph, aside, side)
    return ahead


@routine
def _across(graph: Graph, counts: Int32s, node: int, side: int, most: int) -> tuple[int, int, int]:
    """In the row through `node`, from wall to wall: those who go toward `side`, all people, and the cells."""
    alike, people, cells, left, right = wide(counts[node, side]), wide(counts[node, ALL]), 1, node, node
    while cells < most and (left != NO_NODE or right != NO_NODE):
        left = left if left == NO_NODE else open_beside(graph, left, (side + 1) % SIDES)
        right = right if right == NO_NODE else open_beside(graph, right, (side + 3) % SIDES)
        for end in (left, right):
            if end != NO_NODE:
                alike, people = alike + counts[unsigned(end), unsigned(side)], people + counts[unsigned(end), ALL]
                cells += 1
    return alike, people, cells


@inline
def _density_ahead(graph: Graph, counts: Int32s, node: int, side: int, behind: float) -> float:
    """A mover is `behind` a share of the others in its row of cells. Past a dead end the rows count as empty."""
    width = graph.layout.shape.cell_width
    most, rows = min(math.ceil(_BREADTH / width), _MOST_ACROSS), min(math.ceil(_DEPTH / width), _MOST_AHEAD)
    alike, people, area, cells = 0.0, 0.0, 0.0, wide(1)
    for index in range(rows + 1):
        share = behind if index == 0 else 1 - behind if index == rows else 1.0
        if node != NO_NODE:
            own, every, cells = _across(graph, counts, node, side, most)
            alike, people = alike + share * (own - (index == 0)), people + share * (every - (index == 0))
            node = _onward(graph, node, side)
        area += share * cells * width * width
    return max(alike / area, min(people / area, _CROSSING))


@inline
def _slowing(speed: float, density: float) -> float:
    """Newell's form of the curve, in which a jam is as slow for a runner as for a walker."""
    if density <= 0 or speed <= _SHUFFLE:
        return 0.0
    return min(math.exp(-_RESPONSE / speed * (1 / density - 1 / JAM)), 1 - _SHUFFLE / speed)


@inline
def _is_about(crowd: Crowd, row: int, tick: int) -> bool:
    """Those that have arrived have gone in, and those that have yet to leave haven't come out."""
    order = crowd.orders[row]
    return bool(order.kind != REMOVED and order.state != ARRIVED and order.depart < tick + 1 and not order.caught)


@kernel
def count_people(layout: Layout, crowd: Crowd, tick: int, counts: Int32s, places: Int32s) -> None:
    """Add them to `counts`. A row of `places` gets the side toward which one goes or -1, and how many came before."""
    for row in range(len(places)):
        body, places[row, 0] = crowd.bodies[row], -1
        if _is_about(crowd, row, tick):
            counts[body.node, ALL] += 1
            if crowd.legs[row].mode == WALKING and crowd.legs[row].free_speed > 0:
                side = side_toward(layout, wide(body.node), vector(body.heading))
                places[row, 0], places[row, 1] = side, counts[body.node, side]
                counts[body.node, side] += 1


@kernel
def slow_down(graph: Graph, crowd: Crowd, kind: int, counts: Int32s, places: Int32s, first: int, end: int) -> None:
    """Those in one cell count as standing behind each other, so that a clump draws out."""
    for row in range(first, end):
        leg, node, side = crowd.legs[row], wide(crowd.bodies[row].node), wide(places[row, 0])
        if crowd.orders[row].kind == kind and leg.ticket == 0:
            leg.slowing = 0.0
            if side >= 0:
                behind = (places[row, 1] + 0.5) / counts[node, side]
                leg.slowing = _slowing(leg.free_speed, _density_ahead(graph, counts, node, side, behind))
