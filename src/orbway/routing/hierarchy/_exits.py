"""The steps by which routes leave a chunk, chosen so that few stand for all.

A diagonal is legal only when both ways round it are, so side steps alone join all that can be joined. A run
is a line of border cells that step across side by side and are joined along the border on both sides of it.
One crossing of a run then reaches all that any other does.

Cheap routes need more. A run's crossings, diagonal ones too, are taken from the cheapest up, and one is left
out when the detour along the border, over one that was kept and back, is within its cell's slack. The choice
reads only the steps of the chunk's cells and those along the far side of its border.
"""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Ints
from orbway._kernels import inline, routine, wide
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, STEP_U, STEP_V, WEST
from orbway.routing.graph._graph import (
    LINK,
    NO_NODE,
    OTHER_WAYS,
    SIDE_WAYS,
    Graph,
    cheapest_step,
    level_step,
    next_step,
    node_beside,
)
from orbway.store._terrain import CHUNK, CHUNK_BITS, SIDE, column_indices, column_of

FROM, TO, COST, SLACK = range(4)
"""The columns of a list of exits."""

_SPACING = 8
"""Cells between exits on even ground."""
_SLACK_STEPS = 10
"""With 12 there are 7% fewer gates, and the mean excess on curved roads at 2:1 goes from 0.37% to 0.45%."""
_SLACK_DIVISOR = 4
"""Slack grows by the cost of the way to cheaper ground over this. 8 takes a tenth more gates, and gains nothing."""
_NEVER = 2**60
_NEAR, _FAR = range(2)


class Border(NamedTuple):
    """Scratch for choosing exits. The crossings of a run are indexed [near cell, far cell - near cell + 1]."""

    slack: Ints
    """[place in the chunk] is the dearest detour that a route which crosses from there can bear."""
    along: Ints
    """[_NEAR or _FAR, backward, cell] is the cost along the run from its first cell, or back to it."""
    target: Ints
    cost: Ints
    rank: Ints
    """The lowest is kept next. It is _NEVER for a crossing that is settled."""


def make_border() -> Border:
    crossings = (np.zeros((SIDE, 3), np.int64) for _ in range(3))
    return Border(np.zeros(CHUNK, np.int64), np.zeros((2, 2, SIDE), np.int64), *crossings)


def make_exit_list(graph: Graph) -> Ints:
    """Room for the exits of any one chunk."""
    return np.empty((3 * SIDES * SIDE + CHUNK * (LINK - DIRECTIONS) + len(graph.links_out), 4), np.int64)


@inline
def _joined(graph: Graph, node: int, other: int) -> bool:
    """Whether a side step within one chunk joins two cells."""
    if node >> CHUNK_BITS != other >> CHUNK_BITS:
        return False
    apart = other - node
    side = EAST if apart == 1 else WEST if apart == -1 else SOUTH if apart == SIDE else NORTH
    return bool((graph.ways[node] & SIDE_WAYS) >> side & 1)


@routine
def _measure_slack(graph: Graph, chunk: int, border: Border) -> None:
    """A cell's slack is some of its cheapest step, or that of cheaper ground plus a share of the way there.

    So it is small wherever a cheap route can pass: on a road, and where one may cut across from road to road.
    """
    slack = border.slack
    slack[:] = _NEVER
    for sweep in range(2 * CHUNK):
        place = sweep if sweep < CHUNK else 2 * CHUNK - 1 - sweep
        node = chunk * CHUNK + place
        for direction in range(DIRECTIONS):
            if (graph.ways[node] >> direction) & 1:
                other, cost = level_step(graph, node, direction, False)
                slack[place] = min(slack[place], _SLACK_STEPS * cost)
                if other >> CHUNK_BITS == chunk:
                    slack[place] = min(slack[place], slack[other & (CHUNK - 1)] + cost // _SLACK_DIVISOR)


@inline
def _add_exit(exits: Ints, count: int, node: int, other: int, cost: int, slack: int) -> int:
    exits[count, FROM], exits[count, TO], exits[count, COST], exits[count, SLACK] = node, other, cost, slack
    return count + 1


@inline
def _measure_run(graph: Graph, first: int, stride: int, length: int, side: int, border: Border) -> None:
    for index in range(1, length):
        for bank in (_NEAR, _FAR):
            a, b = first + (index - 1) * stride, first + index * stride
            if bank == _FAR:
                a, b = node_beside(graph, a, side), node_beside(graph, b, side)
            border.along[bank, 0, index] = border.along[bank, 0, index - 1] + cheapest_step(graph, a, b)[1]
            border.along[bank, 1, index] = border.along[bank, 1, index - 1] + cheapest_step(graph, b, a)[1]


@inline
def _along(border: Border, bank: int, start: int, end: int) -> int:
    return abs(wide(border.along[bank, wide(end < start), end] - border.along[bank, wide(end < start), start]))


@routine
def _add_run(
    graph: Graph, first: int, stride: int, length: int, side: int, border: Border, exits: Ints, count: int
) -> int:
    """Add enough of a run's crossings to stand for all."""
    _measure_run(graph, first, stride, length, side, border)
    pieces = (length + _SPACING - 1) // _SPACING
    border.rank[:] = _NEVER
    for index in range(length):
        node = first + index * stride
        ahead, straight = level_step(graph, node, side, False)
        slack = wide(border.slack[node & (CHUNK - 1)])
        off_middle = abs((2 * index + 1) * pieces % (2 * length) - length) // pieces
        for way in (side, SIDES + side, SIDES + (side + SIDES - 1) % SIDES):
            if (graph.ways[node] >> way) & 1:
                other, cost = level_step(graph, node, way, False)
                shift = wide(STEP_U[way] if stride == 1 else STEP_V[way])
                if 0 <= index + shift < length:
                    border.target[index, shift + 1], border.cost[index, shift + 1] = other, cost
                    # A cell off the middle must be 3% cheaper to win, as a route has to go further out of its way.
                    border.rank[index, shift + 1] = (cost + level_step(graph, node, way, True)[1]) * (64 + off_middle)
                elif straight + cheapest_step(graph, ahead, other)[1] - cost > min(cost, slack):
                    # It cuts the corner of a third chunk, and the way through that is too dear.
                    count = _add_exit(exits, count, node, other, cost, 0)
    while True:
        kept, slant = 0, 1
        for index in range(length):
            for shift in range(3):
                if border.rank[index, shift] < border.rank[kept, slant]:
                    kept, slant = index, shift
        if border.rank[kept, slant] == _NEVER:
            return count
        node, other, cost = first + kept * stride, wide(border.target[kept, slant]), wide(border.cost[kept, slant])
        count = _add_exit(exits, count, node, other, cost, wide(border.slack[node & (CHUNK - 1)]))
        for index in range(length):
            for shift in range(3):
                if border.rank[index, shift] != _NEVER:
                    own, landing, goal = border.cost[index, shift], kept + slant - 1, index + shift - 1
                    detour = _along(border, _NEAR, index, kept) + cost + _along(border, _FAR, landing, goal) - own
                    # On even ground a route cuts most of a detour short. From one road to the next, it can't.
                    two_steps = 2 * own if shift == 1 else 3 * own // 2
                    over_like_ground = two_steps * (abs(index - kept) + abs(landing - goal))
                    if detour <= min(border.slack[(first + index * stride) & (CHUNK - 1)], over_like_ground):
                        border.rank[index, shift] = _NEVER


@routine
def list_exits(graph: Graph, chunk: int, follow_cost: bool, border: Border, exits: Ints) -> int:
    """List a crossing for each run, and every ladder and ramp step, and give their number.

    With `follow_cost`, runs get the crossings that cheap routes need, and links are listed too.
    """
    layout, corner, count = graph.layout, chunk * CHUNK, 0
    _, u, v = column_indices(layout, column_of(layout, corner))
    across, down = min(SIDE, layout.shape.width - u), min(SIDE, layout.shape.height - v)
    if follow_cost:
        _measure_slack(graph, chunk, border)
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
                    count = _add_run(graph, node - length * stride, stride, length, side, border, exits, count)
                else:
                    count = _add_exit(exits, count, node - stride, node_beside(graph, node - stride, side), 0, 0)
                length = 0
            length += crosses
    for node in range(corner, corner + CHUNK):
        if graph.ways[node] & OTHER_WAYS:
            way, other, cost = next_step(graph, node, DIRECTIONS, False)
            while other != NO_NODE and (follow_cost or way < LINK):
                count = _add_exit(exits, count, node, other, cost, 0)
                way, other, cost = next_step(graph, node, way + 1, False)
    return count
