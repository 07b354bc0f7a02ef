"""Finding the routes that an edit or a flood has cut.

After every change, no mover keeps a route with a step that isn't legal. Following all routes again would show
which those are. Footprints only spare that work: they list the squares that each route crosses, and a route is
followed again when one of its squares loses a step. They decide nothing, and aren't saved.
"""

import numpy as np
from numpy.typing import NDArray

from orbway._arrays import Ints
from orbway._kernels import inline, kernel, routine, wide
from orbway.routing.graph._graph import DROP, Graph, all_edges, cheapest_step, is_ready
from orbway.routing.smoothing._line import Line, leave_cell, make_line
from orbway.simulation.movers._crowd import STANDING, Crowd
from orbway.simulation.movers.motion._legs import ask_again, halt
from orbway.simulation.movers.motion._swerving import step_to
from orbway.simulation.movers.motion._vectors import centre_of, vector
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE, SIDE, SIDE_BITS, column_of
from orbway.world._cost import BLOCKED

# How following a leg ends.
_CLEAR, _CUT, _INTERRUPTED = range(3)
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
            # One bit stands for all of a cell's drops, so it doesn't show that one of them went.
            if ~wide(known[node]) & ~edges & _ALL_EDGES or edges >> DROP + 1:
                lost[chunk] |= _block_bit(node)
                any_lost = True
            known[node] = ~edges & _ALL_EDGES
    return any_lost


@kernel
def find_touched(crowd: Crowd, kind: int, lost: Ints, first: int, touched: Ints) -> int:
    """List, of the rows from `first` that `touched` has room for, those whose place or route is in a lost square."""
    count = 0
    for row in range(first, first + len(touched)):
        order, node = crowd.orders[row], wide(crowd.bodies[row].node)
        if order.kind == kind:
            blocks = lost[node >> CHUNK_BITS] & _block_bit(node)
            for index in range(order.first_print, order.end_print):
                blocks |= lost[crowd.prints[index].chunk] & crowd.prints[index].blocks
            touched[count] = row
            count += blocks != 0
    return count


@inline
def _leave_print(graph: Graph, crowd: Crowd, row: int, node: int) -> bool:
    """False if there is no room for the print, or the node's tables aren't ready."""
    order, chunk = crowd.orders[row], node >> CHUNK_BITS
    if order.end_print == order.first_print or crowd.prints[order.end_print - 1].chunk != chunk:
        if order.end_print == len(crowd.prints) or not is_ready(graph, node):
            return False
        crowd.prints[order.end_print].chunk, crowd.prints[order.end_print].blocks = chunk, 0
        order.end_print += 1
    crowd.prints[order.end_print - 1].blocks |= _block_bit(node)
    return True


@routine
def _follow_line(graph: Graph, crowd: Crowd, row: int, node: int, line: Line, end: int) -> int:
    shape = graph.layout.shape
    # No true line is longer, and one from a damaged file must not go round for ever.
    for _ in range(8 * (shape.width + shape.height)):
        if not _leave_print(graph, crowd, row, node):
            return _INTERRUPTED
        if node == end:
            # The rail can be in a cell that is built on while the body is still beside it.
            return _CUT if graph.cost[node] == BLOCKED else _CLEAR
        t, direction = leave_cell(graph.layout, column_of(graph.layout, node), line)
        node = step_to(graph, node, direction)
        if node == NO_NODE or t > 1:
            break
    return _CUT


@inline
def _follow_leg(graph: Graph, crowd: Crowd, row: int, index: int) -> int:
    layout, leg, end = graph.layout, crowd.legs[row], wide(crowd.waypoints[index].node)
    node = wide(leg.rail if index == leg.next else crowd.waypoints[index - 1].node)
    if crowd.waypoints[index].straight:
        start = vector(leg.start) if index == leg.next else centre_of(layout, node)
        return _follow_line(graph, crowd, row, node, make_line(layout, start, centre_of(layout, end)), end)
    if not (_leave_print(graph, crowd, row, node) and _leave_print(graph, crowd, row, end)):
        return _INTERRUPTED
    return _CLEAR if node == end or cheapest_step(graph, node, end)[0] >= 0 else _CUT


@kernel
def follow_routes(graph: Graph, crowd: Crowd, rows: Ints, used: int, tick: int) -> tuple[int, int]:
    """Make the footprints of `rows` anew, from the print `used` on, and end each route where it is cut.

    Gives the rows done, which are fewer than all when it needs room or wants a chunk, and the prints now used.
    """
    for done, row in enumerate(rows):
        order, leg = crowd.orders[row], crowd.legs[row]
        order.first_print = order.end_print = used
        for index in range(leg.next, leg.end):
            outcome = _follow_leg(graph, crowd, row, index)
            if outcome == _INTERRUPTED:
                return done, wide(order.end_print)
            if outcome == _CUT:
                leg.end = index
                ask_again(order, tick)
                break
        used = wide(order.end_print)
        if leg.mode != STANDING and leg.end == leg.next:
            halt(graph.layout, crowd, row)
    return len(rows), used
