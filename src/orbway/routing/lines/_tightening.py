"""Turning a way over cells into the cheapest straight lines near it, and those into the cells under them.

It begins with the smoothed way. Each round then finds the cheapest chain through the cells under the lines at which a
turn may pay, moves that chain's corners from cell to cell, and bends its lines where they enter other ground. No round
makes the lines dearer.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import (
    EVEN,
    LEVEL_EDGES,
    OTHER_EDGES,
    Graph,
    cheapest_step,
    dearness,
    has_edge,
    is_ready,
    node_beside,
    weight_to_metres,
)
from orbway.routing.lines._line import line_between, price_between, step_along
from orbway.routing.lines._smoothing import choose_waypoints, price_steps
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import NO_NODE, column_of, column_point

_SPACING, _PARTS = 16, 8
"""Where nothing else makes one, a place to turn comes after so many cells, or such a part of a longer line."""
_WINDOW, _GRADED_WINDOW = 4, 10
"""A line may come from any of so many places before its end, or so many on slopes and friction."""
_MOST_PASSED = 32
"""It may also come from where the line to the last place does, if that passes no more places than this."""
_ANCESTORS = 2
"""A line to a corner may also skip so many more of the chain, and with them a detour over a road or a link."""
_MOST_ROUNDS = 8
_WORTH_A_ROUND = 2e-3
"""The share of the cost that a round must save for there to be another."""
_WORTH_A_CHANGE = 1 - 1e-5
_CHEAPER = 1 - 1e-11
_BELOW_ROUNDING = 1 - 1e-6
_NO_ROOM = -1.0
_SPARE = 4
"""The last places are for trials: of two lines, and of a move."""
_PLACE = np.dtype(
    [
        ("point", np.float64, 3),
        ("cost", np.float64),
        ("node", np.int32),
        ("before", np.int32),
        ("steps", np.int32),
        ("is_corner", np.int32),
    ]
)
"""A place to turn, with the cost and the steps of the line to it. In `_choose_chain` the cost is from the start."""


class Lines(NamedTuple):
    """A chain of straight lines, ladders, ramps and links."""

    path: Int32s
    """The cells under them."""
    corners: Ints
    """Indices into `path`."""
    cost: float
    is_level: bool
    """All of those cells are EVEN."""
    is_uniform: bool
    """They are also equally dear."""


@inline
def _put(graph: Graph, place: Any, node: int) -> None:
    place.node = node
    place.point[0], place.point[1], place.point[2] = column_point(graph.layout, column_of(graph.layout, node))


@inline
def _least(graph: Graph, start: Any, end: Any) -> float:
    """A bound on `_join` between two places. It varies with what is built, so it may only spare lines that lose."""
    if graph.edge_mask[unsigned(start.node)] & OTHER_EDGES:
        return 0.0
    a, b, shape = start.point, end.point, graph.layout.shape
    pace = weight_to_metres(shape, graph.least_step) / shape.cell_width * _BELOW_ROUNDING
    return float(pace * distance_between(shape, (a[0], a[1], a[2]), (b[0], b[1], b[2])))


@inline
def _join(graph: Graph, start: int, end: int, most: float) -> tuple[float, int]:
    """The cost of a line, or of a step where that is better, and its number of steps. It may be inf past `most`."""
    if start == end or not is_ready(graph, start):
        return math.inf, 0
    cost, between = price_between(graph, start, end, most, math.inf)
    if cost == math.inf == most or graph.edge_mask[unsigned(start)] & OTHER_EDGES:
        edge, weight = cheapest_step(graph, start, end)
        step = weight_to_metres(graph.layout.shape, weight)
        # Between neighbours the line's price counts, unless there is no line at any price.
        if (step < cost or between == 0) if edge >= DIRECTIONS else cost == math.inf == most:
            return step, 1
    return cost, between + 1


@inline
def _jump_at(graph: Graph, path: Int32s, index: int) -> float:
    """How much dearer the dearer of the cells before and after one is."""
    before, after = dearness(graph, wide(path[unsigned(index - 1)])), dearness(graph, wide(path[unsigned(index + 1)]))
    return max(before, after) - dearness(graph, wide(path[unsigned(index)]))


@inline
def _may_turn_at(graph: Graph, path: Int32s, index: int) -> bool:
    """Whether the ground slopes there, the walls change, or dearer ground begins or ends."""
    masks = graph.edge_mask
    before, mask, after = masks[path[index - 1]], masks[path[index]], masks[path[index + 1]]
    return not mask & EVEN or ((mask ^ before) | (mask ^ after)) & LEVEL_EDGES != 0 or _jump_at(graph, path, index) > 0


@routine
def _list_places(graph: Graph, path: Int32s, corners: Ints, places: Array) -> int:
    count, passed, last, spacing = 0, 0, 0, 0
    for index in range(corners[-1] + 1):
        node, is_corner = wide(path[index]), index == corners[passed]
        if is_corner and index < corners[-1]:
            passed, spacing = passed + 1, max(_SPACING, (corners[passed + 1] - index) // _PARTS)
        if is_corner or index - last == spacing or _may_turn_at(graph, path, index):
            _put(graph, places[count], node)
            places[count].is_corner, count, last = is_corner, count + 1, index
    return count


@inline
def _try_line(graph: Graph, places: Array, first: int, last: int, is_old: bool) -> None:
    start, end = places[unsigned(first)], places[unsigned(last)]
    most = end.cost * _CHEAPER - start.cost if is_old else (end.cost - start.cost) * _WORTH_A_CHANGE
    if _least(graph, start, end) < most:
        cost, steps = _join(graph, wide(start.node), wide(end.node), math.inf if is_old else most)
        if cost < most:
            end.cost, end.before, end.steps = start.cost + cost, first, steps


@routine
def _choose_chain(graph: Graph, places: Array, count: int) -> int:
    """Keep the places on the cheapest chain, and give their number. Long lines come first, and so win ties."""
    places[0].cost, places[0].before, corner = 0, 0, 0
    for last in range(1, count):
        place, parent = places[last], wide(places[last - 1].before)
        place.cost, place.before, ancestor = math.inf, parent, wide(places[parent].before)
        if place.is_corner and ancestor < parent:
            _try_line(graph, places, ancestor, last, False)
        if parent != corner if place.is_corner else last - parent <= _MOST_PASSED:
            _try_line(graph, places, parent, last, False)
        if place.is_corner:
            _try_line(graph, places, corner, last, True)
            corner = last
        for _ in range(_ANCESTORS if place.is_corner else 0):
            if ancestor > 0:
                ancestor = wide(places[ancestor].before)
                _try_line(graph, places, ancestor, last, False)
        is_graded = len(graph.friction) > 0 or not graph.edge_mask[unsigned(place.node)] & EVEN
        window = _GRADED_WINDOW if is_graded else _WINDOW
        for first in range(max(last - window, 0), last):
            if first != parent:
                _try_line(graph, places, first, last, False)
    index, kept, cost = count - 1, 1, 0.0
    while index > 0:
        places[index].before, index = -1, wide(places[index].before)
    for index in range(1, count):
        if places[index].before < 0:
            places[kept] = places[index]
            places[kept].cost, cost, kept = places[kept].cost - cost, places[kept].cost, kept + 1
    return kept


@inline
def _move_if_cheaper(graph: Graph, places: Array, index: int, node: int) -> bool:
    start, corner, end, trial = places[index - 1], places[index], places[index + 1], places[-1]
    _put(graph, trial, node)
    most, least = (corner.cost + end.cost) * _WORTH_A_CHANGE, _least(graph, start, trial)
    if not is_ready(graph, node) or least + _least(graph, trial, end) >= most:
        return False
    # A line that a wall stops is most often stopped near the corner, so the one that starts there goes first.
    onward, steps_onward = _join(graph, node, wide(end.node), most - least)
    if not onward < most:
        return False
    cost, steps = _join(graph, wide(start.node), node, most - onward)
    if not cost + onward < most:
        return False
    _put(graph, corner, node)
    corner.cost, corner.steps, end.cost, end.steps = cost, steps, onward, steps_onward
    return True


@inline
def _cell_ahead(graph: Graph, node: int, direction: int, steps: int) -> int:
    for _ in range(steps):
        if not (is_ready(graph, node) and has_edge(graph, node, direction)):
            return wide(NO_NODE)
        node = node_beside(graph, node, direction)
    return node


@routine
def _move_corners(graph: Graph, places: Array, count: int) -> None:
    """Move each corner, in ever longer strides, while that makes its two lines cheaper."""
    for index in range(1, count - 1):
        direction, stride, failures = 0, 1, 0
        while failures < DIRECTIONS:
            node = _cell_ahead(graph, wide(places[index].node), direction, stride)
            if node != NO_NODE and _move_if_cheaper(graph, places, index, node):
                stride, failures = 2 * stride, 0
            else:
                direction, stride, failures = (direction + 1) % DIRECTIONS, 1, failures + (stride == 1)


@routine
def _choose_end(graph: Graph, places: Array, count: int, ends: Ints) -> int:
    """Lead the last line to the cheapest of `ends`. Gives the number of corners, less one if it starts in an end."""
    start, end, trial = places[count - 2], places[count - 1], places[-1]
    for node in ends:
        if node == start.node:
            return count - 1
        _put(graph, trial, node)
        if _least(graph, start, trial) < end.cost * _WORTH_A_CHANGE:
            cost, steps = _join(graph, wide(start.node), node, end.cost)
            if cost < end.cost * _WORTH_A_CHANGE:
                _put(graph, end, node)
                end.cost, end.steps = cost, steps
    return count


@inline
def _sharpest_border(graph: Graph, cells: Int32s) -> int:
    """The inner one of `cells` with the highest jump, or NO_NODE if none has any."""
    border, most = wide(NO_NODE), 0.0
    for index in range(1, len(cells) - 1):
        jump = _jump_at(graph, cells, index)
        if jump > most:
            border, most = wide(cells[index]), jump
    return border


@routine
def _refract(graph: Graph, places: Array, count: int, path: Int32s, corners: Ints) -> int:
    """Bend each line where its ground changes most, if that pays. Gives the new number of corners."""
    trio = places[-_SPARE:]
    for index in range(count - 1, 0, -1):
        border = _sharpest_border(graph, path[corners[index - 1] : corners[index] + 1])
        if border == NO_NODE:
            continue
        trio[0], trio[2] = places[index - 1], places[index]
        _put(graph, trio[1], border)
        for last in (1, 2):
            trio[last].cost, trio[last].steps = _join(graph, wide(trio[last - 1].node), wide(trio[last].node), math.inf)
        _move_corners(graph, trio, wide(3))
        if trio[1].cost + trio[2].cost < places[index].cost * _WORTH_A_CHANGE:
            for later in range(count, index + 1, -1):
                places[later] = places[later - 1]
            places[index], places[index + 1], count = trio[1], trio[2], count + 1
    return count


@routine
def _list_cells(graph: Graph, places: Array, count: int, path: Int32s, corners: Ints) -> float:
    """Gives the cost of the lines: inf if one is barred, and `_NO_ROOM` if `path` is too short."""
    node, cells, cost = wide(places[0].node), 1, 0.0
    for index in range(1, count):
        end, steps, cost = wide(places[index].node), wide(places[index].steps), cost + places[index].cost
        if not cost < math.inf or cells + steps > len(path):
            return _NO_ROOM if cost < math.inf else math.inf
        line = line_between(graph.layout, node, end)
        for left in range(steps, 0, -1):
            node = step_along(graph, node, line, left == steps, end)[1] if left > 1 else end
            path[cells], cells = node, cells + 1
        corners[index] = cells - 1
    return cost


@kernel
def _tighten(
    graph: Graph, way: Int32s, ends: Ints, places: Array, path: Int32s, corners: Ints, edges: Ints, original: Floats
) -> tuple[int, float, bool, bool]:
    """Gives the number of corners, or 0 if it wants chunks or room, and then the rest of `Lines`."""
    if not price_steps(graph, way, edges, original):
        return 0, 0.0, False, False
    count, cost = choose_waypoints(graph, way, edges, original, corners), math.inf
    for index, node in enumerate(way):
        path[index] = node
    for _ in range(_MOST_ROUNDS):
        count = _choose_chain(graph, places, _list_places(graph, path, corners[:count], places))
        count = _choose_end(graph, places, count, ends) if len(ends) > 1 < count else count
        _move_corners(graph, places, count)
        before, cost, straight = cost, _list_cells(graph, places, count, path, corners), count
        count = _refract(graph, places, count, path, corners) if 0 < cost < math.inf else count
        cost = _list_cells(graph, places, count, path, corners) if count > straight else cost
        if not 0 <= cost < math.inf:
            # A line is barred only where another thread's edit has cut the way, and the query is then run again.
            return wide(cost != _NO_ROOM), math.inf, True, True
        if not cost < before * (1 - _WORTH_A_ROUND):
            break
    is_level, is_uniform = True, True
    for node in path[: corners[count - 1] + 1]:
        is_level &= graph.edge_mask[node] & EVEN != 0
        is_uniform &= dearness(graph, wide(node)) == dearness(graph, wide(way[0]))
    return count, cost, is_level, is_level & is_uniform


def tighten(cache: GraphCache, scratch: Scratch, way: Int32s, ends: Ints = NO_INTS) -> Lines:
    """Within a query: lines that cost no more than the smoothed `way`. They may lead to any of `ends` instead."""
    size, edges, original = 2 * len(way), np.empty(len(way), np.int64), np.zeros(len(way))
    while True:
        places, path, corners = np.empty(size + _SPARE, _PLACE), np.empty(size, np.int32), np.empty(size, np.int64)
        count, cost, *ground = _tighten(cache.tables.graph, way, ends, places, path, corners, edges, original)
        if cache.supply(scratch):
            continue
        if count:
            return Lines(path[: corners.item(count - 1) + 1], corners[:count].copy(), cost, *ground)
        size *= 2
