"""The steps by which routes leave a chunk, chosen so that few stand for all.

A diagonal is legal only when both ways round it are, so side steps alone join all that can be joined. A run
is a line of border cells that step across side by side and are joined along the border on both sides of it.
One crossing of a run then reaches all that any other does.
"""

import numpy as np

from orbway._arrays import Ints
from orbway._kernels import inline, routine, wide
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST
from orbway.routing.graph._graph import LINK, NO_NODE, OTHER_WAYS, SIDE_WAYS, Graph, level_step, next_step, node_beside
from orbway.store._terrain import CHUNK, CHUNK_BITS, SIDE, column_indices, column_of

FROM, TO, COST = range(3)
"""The columns of a list of exits."""

_LONGEST_RUN = 8


def make_exit_list(graph: Graph) -> Ints:
    """Room for the exits of any one chunk."""
    return np.empty((SIDES * SIDE + CHUNK * (LINK - DIRECTIONS) + len(graph.links_out), 3), np.int64)


@inline
def _joined(graph: Graph, node: int, other: int) -> bool:
    """Whether a side step within one chunk joins two cells."""
    if node >> CHUNK_BITS != other >> CHUNK_BITS:
        return False
    apart = other - node
    side = EAST if apart == 1 else WEST if apart == -1 else SOUTH if apart == SIDE else NORTH
    return bool((graph.ways[node] & SIDE_WAYS) >> side & 1)


@inline
def _crossing_cost(graph: Graph, node: int, side: int) -> int:
    """The cost of the cells on both sides of a crossing."""
    return wide(graph.cost[node]) + wide(graph.cost[node_beside(graph, node, side)])


@inline
def _add_run(graph: Graph, first: int, stride: int, length: int, side: int, exits: Ints, count: int) -> int:
    """Add the cheapest crossing of a run; of equals, the one nearest its middle."""
    best, best_score = first, 2**62
    for index in range(length):
        node = first + index * stride
        _, outward = level_step(graph, node, side, False)
        _, inward = level_step(graph, node, side, True)
        # A cell off the middle must be 3% cheaper to win, as a route has to go further out of its way.
        score = (outward + inward) * (64 + abs(2 * index + 1 - length))
        if score < best_score:
            best, best_score = node, score
    exits[count, FROM] = best
    exits[count, TO], exits[count, COST] = level_step(graph, best, side, False)
    return count + 1


@inline
def _add_runs(graph: Graph, first: int, stride: int, length: int, side: int, exits: Ints, count: int) -> int:
    """Split a run where a road or other far cheaper ground crosses it, and where it is long."""
    start = 0
    for end in range(1, length + 1):
        if end < length:
            before = _crossing_cost(graph, first + (end - 1) * stride, side)
            after = _crossing_cost(graph, first + end * stride, side)
            if 4 * max(before, after) < 5 * min(before, after):
                continue
        pieces = (end - start + _LONGEST_RUN - 1) // _LONGEST_RUN
        for piece in range(pieces):
            low, high = start + (end - start) * piece // pieces, start + (end - start) * (piece + 1) // pieces
            count = _add_run(graph, first + low * stride, stride, high - low, side, exits, count)
        start = end
    return count


@routine
def list_exits(graph: Graph, chunk: int, follow_cost: bool, exits: Ints) -> int:
    """List a crossing for each run, and every ladder and ramp step, and give their number.

    With `follow_cost`, runs are split for the sake of cheap routes, and links are listed too.
    """
    layout, corner, count = graph.layout, chunk * CHUNK, 0
    _, u, v = column_indices(layout, column_of(layout, corner))
    across, down = min(SIDE, layout.shape.width - u), min(SIDE, layout.shape.height - v)
    for side in range(SIDES):
        first = corner + (across - 1 if side == EAST else (down - 1) * SIDE if side == SOUTH else 0)
        stride, cells = (SIDE, down) if side & 1 else (1, across)
        length = 0
        for index in range(cells + 1):
            node = first + index * stride
            crosses = index < cells and (graph.ways[node] >> side) & 1 != 0
            if length and not (
                crosses
                and _joined(graph, node - stride, node)
                and _joined(graph, node_beside(graph, node - stride, side), node_beside(graph, node, side))
            ):
                if follow_cost:
                    count = _add_runs(graph, node - length * stride, stride, length, side, exits, count)
                else:
                    exits[count, FROM], exits[count, TO] = node - stride, node_beside(graph, node - stride, side)
                    count += 1
                length = 0
            length += crosses
    for node in range(corner, corner + CHUNK):
        if graph.ways[node] & OTHER_WAYS:
            way, other, cost = next_step(graph, node, DIRECTIONS, False)
            while other != NO_NODE and (follow_cost or way < LINK):
                exits[count, FROM], exits[count, TO], exits[count, COST] = node, other, cost
                count += 1
                way, other, cost = next_step(graph, node, way + 1, False)
    return count
