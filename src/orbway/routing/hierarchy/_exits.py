"""The steps by which routes leave a block, chosen so that few stand for all.

A run is a line of border cells that step across side by side and are joined along the border, both ways, on both sides
of it. One crossing of a run reaches all that any other does, but cheap routes need more. So a run's crossings, diagonal
ones too, are taken from the cheapest up, and one is left out when the detour along the border, over one that was kept
and back, is within its cell's slack. The choice reads only the steps of the block's cells and those along the far side
of its border.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, STEP_U, STEP_V, WEST
from orbway.routing.graph._graph import (
    LINK,
    OTHER_EDGES,
    Graph,
    cheapest_step,
    goes_both_ways,
    has_edge,
    level_step,
    mask_at,
    most_jumps,
    next_step,
    node_beside,
)
from orbway.routing.hierarchy._blocks import OUTSIDE, Cells, make_cells, most_cells, stays_in_patch
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, NO_NODE, SIDE, SIDE_BITS, extent_of, patch_of

EXIT = np.dtype([("source", np.int32), ("target", np.int32), ("weight", np.float32), ("slack", np.float32)], align=True)

_SPACING = 8
"""Cells between exits on even ground."""
_SLACK_STEPS = 10
"""With 12 there are 7% fewer exits, and the mean excess on curved roads at 2:1 goes from 0.37% to 0.45%."""
_SLACK_SHARE = 0.25
"""Slack grows by this share of the cost of the way to cheaper ground. Half as much takes a tenth more exits."""
_NEAR, _FAR = range(2)


class Border(Struct):
    """Scratch for choosing exits. The crossings of a run are indexed [near cell, far cell - near cell + 1]."""

    cells: Cells
    slack: Floats
    """[1 + place] is the dearest detour that a route which crosses from there can bear. For OUTSIDE it is inf."""
    run: Ints
    """The places of a run's cells."""
    along: Floats
    """[_NEAR or _FAR, backward, cell] is the cost along the run from its first cell, or back to it."""
    target: Ints
    cost: Floats
    rank: Floats
    """The lowest is kept next. It is inf for a crossing that is settled."""
    exits: Array


def most_exits(graph: Graph) -> int:
    """Of one chunk."""
    return 3 * SIDES * SIDE + CHUNK * (LINK - DIRECTIONS) + most_jumps(graph) + len(graph.links.rows)


def make_border(graph: Graph) -> Border:
    return Border(
        make_cells(graph),
        np.zeros(1 + most_cells(graph)),
        np.zeros(SIDE, np.int64),
        np.zeros((2, 2, SIDE)),
        np.zeros((SIDE, 3), np.int64),
        np.zeros((SIDE, 3)),
        np.zeros((SIDE, 3)),
        sparse_zeros(most_exits(graph) * (most_cells(graph) // CHUNK), EXIT),
    )


@inline
def _measure_slack(border: Border, size: int) -> None:
    """A cell's slack is some of its cheapest step, or that of cheaper ground plus a share of the way there.

    So it is small wherever a cheap route can pass: on a road, and where one may cut across from road to road.
    """
    slack, cells = border.slack, border.cells
    for at in range(1 + size):
        slack[at] = math.inf
    for sweep in range(2 * size):
        place = unsigned(sweep if sweep < size else 2 * size - 1 - sweep)
        least = slack[1 + wide(place)]
        for direction in range(DIRECTIONS):
            weight, beyond = cells.weight[place, direction], slack[unsigned(1 + cells.beside[place, direction])]
            least = min(least, min(_SLACK_STEPS * weight, beyond + _SLACK_SHARE * weight))
        slack[1 + wide(place)] = least


@inline
def _side_toward(node: int, other: int) -> int:
    """Within a patch."""
    apart = (other & (CHUNK - 1)) - (node & (CHUNK - 1))
    return EAST if apart == 1 else WEST if apart == -1 else SOUTH if apart == SIDE else NORTH


@inline
def _along_side(side: int) -> int:
    """The direction in which runs go."""
    return SOUTH if side & 1 else EAST


@routine
def _next_in_run(graph: Graph, cells: Cells, place: int, side: int) -> int:
    """The place of the cell that follows one in its run, or OUTSIDE."""
    following, node = wide(cells.beside[place, _along_side(side)]), wide(cells.node[place])
    if following == OUTSIDE or not (has_edge(graph, node, side) and has_edge(graph, wide(cells.node[following]), side)):
        return OUTSIDE
    far, beyond = node_beside(graph, node, side), node_beside(graph, wide(cells.node[following]), side)
    way = _side_toward(far, beyond)
    joined = stays_in_patch(graph, far, beyond) and node_beside(graph, far, way) == beyond
    both_ways = joined and goes_both_ways(graph, node, _along_side(side)) and goes_both_ways(graph, far, way)
    return following if both_ways else OUTSIDE


@inline
def _add_exit(border: Border, count: int, node: int, other: int, weight: float, slack: float) -> int:
    added = border.exits[count]
    added.source, added.target, added.weight, added.slack = node, other, weight, slack
    return count + 1


@inline
def _node_in_run(border: Border, index: int) -> int:
    return wide(border.cells.node[border.run[index]])


@inline
def _slack_in_run(border: Border, index: int) -> float:
    return float(border.slack[1 + border.run[index]])


@inline
def _measure_run(graph: Graph, length: int, side: int, border: Border) -> None:
    for index in range(1, length):
        far_a = node_beside(graph, _node_in_run(border, index - 1), side)
        far_b = node_beside(graph, _node_in_run(border, index), side)
        for backward in range(2):
            near = border.cells.weight[border.run[index - 1 + backward], _along_side(side) ^ 2 * backward]
            far = level_step(graph, far_a, _side_toward(far_a, far_b), backward != 0)[1]
            border.along[_NEAR, backward, index] = border.along[_NEAR, backward, index - 1] + near
            border.along[_FAR, backward, index] = border.along[_FAR, backward, index - 1] + far


@inline
def _along(border: Border, bank: int, start: int, end: int) -> float:
    return float(abs(border.along[bank, wide(end < start), end] - border.along[bank, wide(end < start), start]))


@inline
def _list_crossings(graph: Graph, length: int, side: int, border: Border, count: int) -> int:
    """Rank the crossings of a run. Those that land outside it are added as exits, if they are worth it."""
    pieces = (length + _SPACING - 1) // _SPACING
    for index in range(length):
        node, weights = _node_in_run(border, index), border.cells.weight[border.run[index]]
        off_middle = abs((2 * index + 1) * pieces % (2 * length) - length) // pieces
        border.rank[index, 0] = border.rank[index, 1] = border.rank[index, 2] = math.inf
        for direction in (side, SIDES + side, SIDES + (side + SIDES - 1) % SIDES):
            cost = np.float64(weights[direction])
            if cost == math.inf:
                continue
            other, back = level_step(graph, node, direction, True)
            shift = wide(STEP_U[direction] if _along_side(side) == EAST else STEP_V[direction])
            if 0 <= index + shift < length and other == node_beside(graph, _node_in_run(border, index + shift), side):
                border.target[index, shift + 1], border.cost[index, shift + 1] = other, cost
                # A cell off the middle must be 3% cheaper to win, as a route has to go further out of its way.
                border.rank[index, shift + 1] = (cost + (back if back < math.inf else cost)) * (64 + off_middle)
                continue
            onward = cheapest_step(graph, node_beside(graph, node, side), other)[1]
            if weights[side] + onward - cost > min(cost, _slack_in_run(border, index)):
                # It cuts the corner of a third chunk, or of a barrier, and the way round is too dear or there is none.
                count = _add_exit(border, count, node, other, cost, 0.0)
    return count


@routine
def _add_run(graph: Graph, length: int, side: int, border: Border, count: int) -> int:
    """Add enough of a run's crossings to stand for all."""
    _measure_run(graph, length, side, border)
    count = _list_crossings(graph, length, side, border, count)
    while True:
        kept, slant = 0, 1
        for index in range(length):
            for shift in range(3):
                if border.rank[index, shift] < border.rank[kept, slant]:
                    kept, slant = index, shift
        if border.rank[kept, slant] == math.inf:
            return count
        node, cost = _node_in_run(border, kept), border.cost[kept, slant]
        count = _add_exit(border, count, node, wide(border.target[kept, slant]), cost, _slack_in_run(border, kept))
        border.rank[kept, slant] = math.inf
        for index in range(length):
            for shift in range(3):
                if border.rank[index, shift] != math.inf:
                    own, landing, goal = border.cost[index, shift], kept + slant - 1, index + shift - 1
                    detour = _along(border, _NEAR, index, kept) + cost + _along(border, _FAR, landing, goal) - own
                    # On even ground a route cuts most of a detour short. From one road to the next, it can't.
                    over_like_ground = (2 if shift == 1 else 1.5) * own * (abs(index - kept) + abs(landing - goal))
                    if detour <= min(_slack_in_run(border, index), over_like_ground):
                        border.rank[index, shift] = math.inf


@routine
def list_exits(graph: Graph, border: Border, size: int) -> int:
    """List the chosen crossings and all the other edges of the first `size` of `Border.cells`. Gives their number."""
    cells, count = border.cells, wide(0)
    across, down = extent_of(graph.layout, patch_of(graph.layout, wide(cells.node[0])))
    _measure_slack(border, size)
    for side in range(SIDES):
        line, shift = across - 1 if side == EAST else down - 1 if side == SOUTH else 0, 0 if side & 1 else SIDE_BITS
        for first in range(size):
            node, before = wide(cells.node[first]), wide(cells.beside[first, _along_side(side) ^ 2])
            # A cell that may cross only by a diagonal is a run of its own.
            if (node >> shift) & (SIDE - 1) != line or not (has_edge(graph, node, side) or graph.lone_diagonals):
                continue
            if before == OUTSIDE or _next_in_run(graph, cells, before, side) != first:
                place, length = wide(first), wide(0)
                while place != OUTSIDE:
                    border.run[length], length = place, length + 1
                    place = _next_in_run(graph, cells, place, side)
                count = _add_run(graph, length, side, border, count)
    for place in range(size):
        node = wide(cells.node[place])
        edge, other = wide(DIRECTIONS - 1), node if mask_at(graph, node) & OTHER_EDGES else NO_NODE
        while other != NO_NODE:
            edge, other, weight = next_step(graph, node, edge, False)
            if other != NO_NODE:
                count = _add_exit(border, count, node, other, weight, 0.0)
    return count
