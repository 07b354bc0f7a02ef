"""Finding the routes that an edit or a flood has cut.

After every change, each route with a step that isn't legal is ended there. Following all routes again would show
which those are. Footprints only spare that work: they list the squares that each route crosses, and when one of
those loses a step, the route is followed again through that chunk. They decide nothing, and aren't saved.

In a whole world a route keeps the line on which it is cut, and its mover walks on along that as far as it can.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orbway.base._arrays import Ints
from orbway.routing.graph._graph import DROP, Graph, all_edges, cheapest_step, is_ready
from orbway.routing.lines._line import Line, leave_cell, make_line, step_along
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import BROKEN, MOVING, STANDING, Crowd
from orbway.simulation.movers.motion._legs import halt
from orbway.simulation.movers.motion._vectors import centre_of, vector
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE, SIDE, SIDE_BITS, column_of
from orbway.world._cost import BLOCKED

# How following a leg ends.
_CLEAR, _CUT, _INTERRUPTED = range(3)
_EVERYWHERE = -1
"""In place of the one chunk through which a route is followed. It then leaves prints."""
_ALL_EDGES = (1 << DROP + 2) - 1


@inline
def _block_bit(node: int) -> int:
    across, down = (node & (SIDE - 1)) >> 1, ((node >> SIDE_BITS) & (SIDE - 1)) >> 1
    return 1 << (down * (SIDE // 2) + across)


@kernel
def note_losses(graph: Graph, known: NDArray[np.uint32], chunks: Ints, lost: Ints) -> bool:
    """Mark in `lost` the squares of `chunks` that may have lost a step, and tell if any have.

    `known` has the bits of the edges that each cell was last seen to lack, and is brought up to date.
    """
    any_lost = False
    for chunk in chunks:
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            edges = all_edges(graph, node) << 1 | (graph.cost[node] != BLOCKED)
            # One bit stands for all of a cell's drops, so it doesn't show that one of them went. A line can become
            # too steep for its heading while every step stays legal. And an edge can come to lead to another level.
            unsure = edges >> DROP + 1 or graph.limits.by_heading or graph.stepped
            if unsure or ~wide(known[node]) & ~edges & _ALL_EDGES:
                lost[chunk] |= _block_bit(node)
                any_lost = True
            if not graph.stepped:
                known[node] = ~edges & _ALL_EDGES
    return any_lost


def note_links(graph: Graph, lost: Ints) -> Ints:
    """Mark the ends of all links, and give their chunks. A cell that has lost a link but not its last shows no loss."""
    rows = graph.links.rows
    nodes: Any = rows["node"][rows["cost"] < math.inf].ravel().astype(np.int64)
    np.bitwise_or.at(lost, nodes >> CHUNK_BITS, _block_bit(nodes))
    return np.asarray(nodes >> CHUNK_BITS)


@kernel
def find_touched(crowd: Crowd, kind: int, lost: Ints, first: int, touched: Ints) -> int:
    """List, of the rows from `first` that `touched` has room for, those whose place or route is in a lost square."""
    count = 0
    for row in range(first, first + len(touched)):
        order, node = crowd.orders[row], wide(crowd.bodies[row].node)
        if order.kind == kind:
            blocks = lost[node >> CHUNK_BITS] & _block_bit(node)
            for index in range(order.first_print, order.end_print):
                blocks |= lost[crowd.prints[index].node >> CHUNK_BITS] & crowd.prints[index].blocks
            touched[count] = row
            count += blocks != 0
    return count


@inline
def _leave_print(graph: Graph, crowd: Crowd, row: int, index: int, node: int) -> bool:
    """False if there is no room for the print, or the node's tables aren't ready."""
    order, last = crowd.orders[row], crowd.orders[row].end_print - 1
    if last < order.first_print or (crowd.prints[last].node ^ node) >> CHUNK_BITS:
        if order.end_print == len(crowd.prints) or not is_ready(graph, node):
            return False
        new = crowd.prints[order.end_print]
        new.node, new.leg, new.blocks = node, crowd.waypoints[index].number, 0
        order.end_print += 1
    crowd.prints[order.end_print - 1].blocks |= _block_bit(node)
    return True


@routine
def _line_of(graph: Graph, crowd: Crowd, row: int, index: int) -> Line:
    layout, leg = graph.layout, crowd.legs[row]
    start = vector(leg.start) if index == leg.next else centre_of(layout, wide(crowd.waypoints[index - 1].node))
    return make_line(layout, start, centre_of(layout, wide(crowd.waypoints[index].node)))


@inline
def _follow_line(graph: Graph, crowd: Crowd, row: int, index: int, node: int, chunk: int) -> int:
    shape, line, end = graph.layout.shape, _line_of(graph, crowd, row, index), wide(crowd.waypoints[index].node)
    first = crowd.legs[row].anchor if index == crowd.legs[row].next else crowd.waypoints[index - 1].node
    # No true line is longer, and one from a damaged file must not go round for ever.
    for _ in range(8 * (shape.width + shape.height)):
        if not (_leave_print(graph, crowd, row, index, node) if chunk == _EVERYWHERE else node >> CHUNK_BITS == chunk):
            return _INTERRUPTED
        following = step_along(graph, node, line, node == first, end)[1]
        # The rail can be in a cell that is built on while the body is still beside it.
        if following == node and graph.cost[node] != BLOCKED:
            return _CLEAR
        if (following == node) | (following == NO_NODE):
            break
        node = following
    return _CUT


@inline
def _follow_step(graph: Graph, crowd: Crowd, row: int, index: int, chunk: int) -> int:
    leg, end = crowd.legs[row], wide(crowd.waypoints[index].node)
    node = wide(leg.rail if index == leg.next else crowd.waypoints[index - 1].node)
    if chunk == _EVERYWHERE and not (
        _leave_print(graph, crowd, row, index, node) and _leave_print(graph, crowd, row, index, end)
    ):
        return _INTERRUPTED
    return _CLEAR if node == end or cheapest_step(graph, node, end)[0] >= 0 else _CUT


@routine
def _follow(graph: Graph, crowd: Crowd, row: int, first: int, node: int, chunk: int, tick: int) -> int:
    """Follow a route from `node` on the leg `first`, while it is in `chunk`, and end it where it is cut."""
    order, leg = crowd.orders[row], crowd.legs[row]
    for index in range(first, leg.end):
        waypoint = crowd.waypoints[index]
        if waypoint.straight:
            outcome = _follow_line(graph, crowd, row, index, node, chunk)
        else:
            outcome = _follow_step(graph, crowd, row, index, chunk)
        if outcome == _CUT:
            # In a paged world, nothing would keep the patches under the rest of the line.
            leg.end = index + (waypoint.straight != 0 and graph.complete and graph.cost[leg.rail] != BLOCKED)
            if order.state == MOVING and order.need != BROKEN:
                order.need, order.asked_at = BROKEN, tick
            if leg.end == leg.next:
                halt(graph.layout, crowd, row)
        if outcome != _CLEAR:
            return outcome
        node = wide(waypoint.node)
    return _CLEAR


@kernel
def follow_routes(graph: Graph, crowd: Crowd, rows: Ints, used: int, tick: int) -> tuple[int, int]:
    """Make the footprints of `rows` anew, from the print `used` on, and end each route where it is cut.

    Gives the rows done, which are fewer than all when it needs room or wants a chunk, and the prints now used.
    """
    for done, row in enumerate(rows):
        order, leg = crowd.orders[row], crowd.legs[row]
        order.first_print = order.end_print = used
        for index in range(leg.next, leg.end):
            crowd.waypoints[index].number = index - leg.next
        if _follow(graph, crowd, row, wide(leg.next), wide(leg.rail), wide(_EVERYWHERE), tick) == _INTERRUPTED:
            return done, wide(order.end_print)
        used = max(used, wide(order.end_print))
    return len(rows), used


@inline
def _is_ahead(graph: Graph, crowd: Crowd, row: int, node: int) -> bool:
    """Whether a cell of the present leg is yet to come."""
    layout, leg = graph.layout, crowd.legs[row]
    if not crowd.waypoints[leg.next].straight:
        return True
    line = _line_of(graph, crowd, row, wide(leg.next))
    there, here = column_of(layout, node), column_of(layout, wide(leg.rail))
    return leave_cell(layout, there, line)[0] > leave_cell(layout, here, line)[0]


@kernel
def cut_routes(graph: Graph, crowd: Crowd, kind: int, lost: Ints, rows: Ints, tick: int) -> None:
    """End the routes of `rows` where they are cut, as `follow_routes` would. The graph must be complete."""
    for row in rows:
        order, leg = crowd.orders[row], crowd.legs[row]
        if order.kind != kind or leg.mode == STANDING:
            continue
        rail, present = wide(leg.rail), wide(leg.next)
        if lost[rail >> CHUNK_BITS] and _follow(graph, crowd, row, present, rail, rail >> CHUNK_BITS, tick) == _CUT:
            continue
        for mark in crowd.prints[order.first_print : order.end_print]:
            node = wide(mark.node)
            if not lost[node >> CHUNK_BITS] & mark.blocks:
                continue
            index = present + mark.leg - crowd.waypoints[present].number
            if index < present or (index == present and not _is_ahead(graph, crowd, row, node)):
                continue
            if _follow(graph, crowd, row, index, node, node >> CHUNK_BITS, tick) == _CUT:
                break
