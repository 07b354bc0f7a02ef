"""The steps by which routes leave a chunk, chosen so that few stand for all.

A run is a line of border cells that step across side by side and are joined along the border, both ways, on both sides
of it. One crossing of a run reaches all that any other does, but cheap routes need more. So a run's crossings, diagonal
ones too, are taken from the cheapest up, and one is left out when the detour along the border, over one that was kept
and back, is within its cell's slack. The choice reads only the steps of the chunk's cells and those along the far side
of its border.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, STEP_U, STEP_V, WEST
from orbway.routing.graph._build_state import STEP_IN_FRAME, framed_place
from orbway.routing.graph._graph import (
    LINK,
    OTHER_EDGES,
    Graph,
    cheapest_step,
    goes_both_ways,
    has_edge,
    level_step,
    most_drops,
    next_step,
    node_beside,
    step_weight,
)
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, CHUNK_BITS, FRAMED, NO_NODE, SIDE, STEP_IN_PATCH, extent_of, is_on_rim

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

    weight: Array
    """[place in the chunk, direction] is that of the step, or inf."""
    slack: Floats
    """[place in the frame] is the dearest detour that a route which crosses from there can bear."""
    along: Floats
    """[_NEAR or _FAR, backward, cell] is the cost along the run from its first cell, or back to it."""
    target: Ints
    cost: Floats
    rank: Floats
    """The lowest is kept next. It is inf for a crossing that is settled."""
    exits: Array


def most_exits(graph: Graph) -> int:
    return 3 * SIDES * SIDE + CHUNK * (LINK - DIRECTIONS) + most_drops(graph) + len(graph.links.rows)


def make_border(graph: Graph) -> Border:
    return Border(
        np.zeros((CHUNK, DIRECTIONS), np.float32),
        np.zeros(FRAMED * FRAMED),
        np.zeros((2, 2, SIDE)),
        np.zeros((SIDE, 3), np.int64),
        np.zeros((SIDE, 3)),
        np.zeros((SIDE, 3)),
        np.zeros(most_exits(graph), EXIT),
    )


@inline
def _weigh_steps(graph: Graph, border: Border, first: int, across: int, down: int) -> None:
    for place in range(CHUNK):
        node, on_rim = first + place, is_on_rim(place, across, down)
        for direction in range(DIRECTIONS):
            weight = math.inf
            if has_edge(graph, node, direction):
                other = node_beside(graph, node, direction) if on_rim else node + wide(STEP_IN_PATCH[direction])
                weight = step_weight(graph, node, other, direction, False)
            border.weight[place, direction] = weight


@inline
def _measure_slack(border: Border) -> None:
    """A cell's slack is some of its cheapest step, or that of cheaper ground plus a share of the way there.

    So it is small wherever a cheap route can pass: on a road, and where one may cut across from road to road.
    """
    slack = border.slack
    for at in range(len(slack)):
        slack[at] = math.inf
    for sweep in range(2 * CHUNK):
        place = sweep if sweep < CHUNK else 2 * CHUNK - 1 - sweep
        at = framed_place(place)
        least = slack[unsigned(at)]
        for direction in range(DIRECTIONS):
            weight = border.weight[unsigned(place), direction]
            beyond = slack[unsigned(at + STEP_IN_FRAME[direction])]
            least = min(least, min(_SLACK_STEPS * weight, beyond + _SLACK_SHARE * weight))
        slack[unsigned(at)] = least


@inline
def _side_toward(node: int, other: int) -> int:
    apart = other - node
    return EAST if apart == 1 else WEST if apart == -1 else SOUTH if apart == SIDE else NORTH


@routine
def _joined(graph: Graph, node: int, other: int) -> bool:
    """Whether a side step within one chunk joins two cells, both ways."""
    return node >> CHUNK_BITS == other >> CHUNK_BITS and goes_both_ways(graph, node, _side_toward(node, other))


@inline
def _add_exit(border: Border, count: int, node: int, other: int, weight: float, slack: float) -> int:
    added = border.exits[count]
    added.source, added.target, added.weight, added.slack = node, other, weight, slack
    return count + 1


@inline
def _slack_of(border: Border, node: int) -> float:
    return float(border.slack[framed_place(node & (CHUNK - 1))])


@inline
def _measure_run(graph: Graph, first: int, stride: int, length: int, side: int, border: Border) -> None:
    for index in range(1, length):
        a, b = first + (index - 1) * stride, first + index * stride
        far_a, far_b = node_beside(graph, a, side), node_beside(graph, b, side)
        for backward in range(2):
            start, end = (b, a) if backward else (a, b)
            near = border.weight[start & (CHUNK - 1), _side_toward(start, end)]
            far = level_step(graph, far_a, _side_toward(far_a, far_b), backward != 0)[1]
            border.along[_NEAR, backward, index] = border.along[_NEAR, backward, index - 1] + near
            border.along[_FAR, backward, index] = border.along[_FAR, backward, index - 1] + far


@inline
def _along(border: Border, bank: int, start: int, end: int) -> float:
    return float(abs(border.along[bank, wide(end < start), end] - border.along[bank, wide(end < start), start]))


@inline
def _list_crossings(graph: Graph, first: int, stride: int, length: int, side: int, border: Border, count: int) -> int:
    """Rank the crossings of a run. Those that land outside it are added as exits, if they are worth it."""
    pieces = (length + _SPACING - 1) // _SPACING
    for index in range(length):
        node = first + index * stride
        off_middle = abs((2 * index + 1) * pieces % (2 * length) - length) // pieces
        border.rank[index, 0] = border.rank[index, 1] = border.rank[index, 2] = math.inf
        for direction in (side, SIDES + side, SIDES + (side + SIDES - 1) % SIDES):
            cost = np.float64(border.weight[node & (CHUNK - 1), direction])
            if cost == math.inf:
                continue
            other, back = level_step(graph, node, direction, True)
            shift = wide(STEP_U[direction] if stride == 1 else STEP_V[direction])
            if 0 <= index + shift < length:
                border.target[index, shift + 1], border.cost[index, shift + 1] = other, cost
                # A cell off the middle must be 3% cheaper to win, as a route has to go further out of its way.
                border.rank[index, shift + 1] = (cost + (back if back < math.inf else cost)) * (64 + off_middle)
                continue
            onward = cheapest_step(graph, node_beside(graph, node, side), other)[1]
            if border.weight[node & (CHUNK - 1), side] + onward - cost > min(cost, _slack_of(border, node)):
                # It cuts the corner of a third chunk, or of a barrier, and the way round is too dear or there is none.
                count = _add_exit(border, count, node, other, cost, 0.0)
    return count


@routine
def _add_run(graph: Graph, first: int, stride: int, length: int, side: int, border: Border, count: int) -> int:
    """Add enough of a run's crossings to stand for all."""
    _measure_run(graph, first, stride, length, side, border)
    count = _list_crossings(graph, first, stride, length, side, border, count)
    while True:
        kept, slant = 0, 1
        for index in range(length):
            for shift in range(3):
                if border.rank[index, shift] < border.rank[kept, slant]:
                    kept, slant = index, shift
        if border.rank[kept, slant] == math.inf:
            return count
        node, cost = first + kept * stride, border.cost[kept, slant]
        count = _add_exit(border, count, node, wide(border.target[kept, slant]), cost, _slack_of(border, node))
        border.rank[kept, slant] = math.inf
        for index in range(length):
            for shift in range(3):
                if border.rank[index, shift] != math.inf:
                    own, landing, goal = border.cost[index, shift], kept + slant - 1, index + shift - 1
                    detour = _along(border, _NEAR, index, kept) + cost + _along(border, _FAR, landing, goal) - own
                    # On even ground a route cuts most of a detour short. From one road to the next, it can't.
                    over_like_ground = (2 if shift == 1 else 1.5) * own * (abs(index - kept) + abs(landing - goal))
                    if detour <= min(_slack_of(border, first + index * stride), over_like_ground):
                        border.rank[index, shift] = math.inf


@routine
def list_exits(graph: Graph, chunk: int, border: Border) -> int:
    """Weigh a chunk's steps, and list its chosen crossings and all its other edges. Gives their number."""
    corner, count = chunk * CHUNK, wide(0)
    across, down = extent_of(graph.layout, chunk % len(graph.stage))
    _weigh_steps(graph, border, corner, across, down)
    _measure_slack(border)
    for side in range(SIDES):
        first = corner + (across - 1 if side == EAST else (down - 1) * SIDE if side == SOUTH else 0)
        stride, cells = (SIDE, down) if side & 1 else (1, across)
        length = wide(0)
        for index in range(cells + 1):
            node = first + index * stride
            crosses = index < cells and has_edge(graph, node, side)
            if length and not (
                crosses
                and has_edge(graph, node - stride, side)
                and _joined(graph, node - stride, node)
                and _joined(graph, node_beside(graph, node - stride, side), node_beside(graph, node, side))
            ):
                count, length = _add_run(graph, node - length * stride, stride, length, side, border, count), wide(0)
            # A cell that may cross only by a diagonal is a run of its own.
            length += crosses or (index < cells and graph.lone_diagonals)
    for node in range(corner, corner + CHUNK):
        edge, other = wide(DIRECTIONS - 1), node if graph.edge_mask[node] & OTHER_EDGES else NO_NODE
        while other != NO_NODE:
            edge, other, weight = next_step(graph, node, edge, False)
            if other != NO_NODE:
                count = _add_exit(border, count, node, other, weight, 0.0)
    return count
