"""Keeping a body that is off its rail out of walls, deep water and dear ground, and away from cliffs."""

import numpy as np

from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST
from orbway.routing.graph._graph import (
    IRREGULAR,
    PATTERN,
    Graph,
    can_step,
    dearness,
    goes_both_ways,
    mask_at,
    node_beside,
)
from orbway.runtime._intrinsics import lowest_bit
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.simulation.movers._crowd import Crowd, Record
from orbway.simulation.movers.motion._legs import ends_in_place, straighten
from orbway.simulation.movers.motion._vectors import (
    dot,
    metres_per_unit,
    norm,
    on_surface,
    plus,
    put,
    scaled,
    sides_of_cell,
    vector,
)
from orbway.store._layout import NO_NODE, column_of

WIDEST_OFFSET = 0.6
"""In cell widths. Even where a planet's cells are smallest, the body is then in the rail's cell or beside it."""

HERE = -1
DIRECTION_AT = np.array(
    [[SIDES + WEST, NORTH, SIDES + NORTH], [WEST, HERE, EAST], [SIDES + SOUTH, SOUTH, SIDES + EAST]]
)
"""[1 + step along v, 1 + step along u]"""


@inline
def step_to(graph: Graph, node: int, direction: int) -> int:
    """The neighbour in a direction, or NO_NODE where that step isn't legal."""
    return node_beside(graph, node, direction) if can_step(graph, node, direction, False) else NO_NODE


@inline
def _may_borrow(graph: Graph, rail: int, direction: int) -> bool:
    """Whether a body may be in a cell beside its rail's. Grass beside a floor will do, and mud beside grass won't."""
    if not goes_both_ways(graph, rail, direction):
        return False
    return 4 * dearness(graph, node_beside(graph, rail, direction)) <= 5 * dearness(graph, rail)


@inline
def direction_of(graph: Graph, node: int, point: Vector) -> int:
    across, down = sides_of_cell(graph.layout, column_of(graph.layout, node), point)
    return wide(DIRECTION_AT[unsigned(1 + down), unsigned(1 + across)]) if across | down else HERE


@inline
def _cell_for(graph: Graph, rail: int, point: Vector) -> int:
    """The node at `point`, if a body whose rail is in `rail` may be there; else NO_NODE."""
    direction = direction_of(graph, rail, point)
    if direction == HERE:
        return rail
    if not _may_borrow(graph, rail, direction):
        return NO_NODE
    if direction >= SIDES:
        first = direction - SIDES
        if not (_may_borrow(graph, rail, first) and _may_borrow(graph, rail, (first + 1) % SIDES)):
            return NO_NODE
    node = node_beside(graph, rail, direction)
    # Borders bend at a seam, so the neighbour that one cell's borders point to may not hold the point.
    return (
        node if graph.edge_mask[rail] >> PATTERN != IRREGULAR or direction_of(graph, node, point) == HERE else NO_NODE
    )


@routine
def may_step(graph: Graph, node: int, other: int) -> bool:
    # All eight are compared without a branch, as which one it is can't be predicted.
    toward = 0
    for direction in range(DIRECTIONS):
        toward |= (node_beside(graph, node, direction) == other) << direction
    toward &= mask_at(graph, node)
    return toward != 0 and can_step(graph, node, lowest_bit(toward), False)


@inline
def is_cut_off(graph: Graph, body: Record, leg: Record) -> bool:
    """Whether an edit, such as a new fence, has come between a body and its rail."""
    return bool(leg.swerving and body.node != leg.rail and not may_step(graph, wide(body.node), wide(leg.rail)))


@inline
def _move_body(graph: Graph, body: Record, leg: Record, on_rail: Vector, rail: int, offset: Vector, only: int) -> bool:
    """Put the body at an offset, if it may go there. Unless `only` is NO_NODE, no other cell will do."""
    place = plus(on_rail, offset, 1.0)
    node = _cell_for(graph, rail, place)
    if node == NO_NODE or (only != NO_NODE and node != only):
        return False
    if node != body.node and not may_step(graph, wide(body.node), node):
        return False
    put(leg.offset, offset)
    put(body.point, on_surface(graph.layout.shape, place))
    body.node = node
    return True


@inline
def carry_body(graph: Graph, crowd: Crowd, row: int, share: float, rail: int, stride: float) -> bool:
    """Move the body along with the rail, or tell that something is in its way.

    The rail goes on to `share` of its part, and is then in the node `rail`. `stride` is how far the mover can
    go in that time, between points.
    """
    shape, body, leg = graph.layout.shape, crowd.bodies[row], crowd.legs[row]
    offset, drift = vector(leg.offset), vector(leg.drift)
    if leg.settling and dot(offset, offset) <= dot(drift, drift) * stride * stride:
        straighten(leg)
        return True
    drifted, widest = plus(offset, drift, stride), WIDEST_OFFSET * shape.cell_width / metres_per_unit(shape)
    if dot(drifted, drifted) > widest * widest:
        drifted = scaled(drifted, widest / norm(drifted))
    on_rail = plus(vector(leg.entry), vector(leg.span), share)
    only = rail if share == 1 and leg.leave == 1 and ends_in_place(crowd, leg) else NO_NODE
    for attempt in range(2):
        if _move_body(graph, body, leg, on_rail, rail, offset if attempt else drifted, only):
            return True
    if dot(offset, offset) > 0:
        return False
    # On a border, the rail itself may seem to be in a cell that can't be borrowed.
    straighten(leg)
    return True


@routine
def draw_in(graph: Graph, crowd: Crowd, row: int, stride: float) -> None:
    """Move the body toward the rail, which waits for it. The way there is clear unless an edit closed it."""
    body, leg = crowd.bodies[row], crowd.legs[row]
    on_rail, offset = plus(vector(leg.entry), vector(leg.span), leg.share), vector(leg.offset)
    while stride < norm(offset):
        if _move_body(graph, body, leg, on_rail, wide(leg.rail), scaled(offset, 1 - stride / norm(offset)), NO_NODE):
            return
        stride = max(2 * stride, norm(offset) / 64)
    straighten(leg)
