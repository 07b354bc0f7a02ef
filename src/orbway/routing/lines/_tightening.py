"""Turning a way over cells into the cheapest straight lines near it, and those into the cells under them."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import (
    OTHER_EDGES,
    Graph,
    cheapest_step,
    has_edge,
    is_ready,
    node_beside,
    weight_to_metres,
)
from orbway.routing.lines._line import line_between, price_line, step_along
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import column_of, column_point

_WINDOW = 8
"""In one pass, a line may replace so many."""
_MOST_ROUNDS = 8
_WORTH_A_ROUND = 1e-5
"""The share of the cost that a round must save for there to be another."""
_CHEAPER = 1 - 1e-11


class Lines(NamedTuple):
    """A chain of straight lines, ladders, ramps and links."""

    corners: Int32s
    costs: Floats
    """Metres from the first corner to each."""
    steps: Ints
    """From the corner before to each."""


@routine
def _join(graph: Graph, start: int, end: int, most: float) -> tuple[float, int]:
    """The cost of a line, or of a step where that is better, and its number of steps. It may be inf past `most`."""
    if not is_ready(graph, start):
        return math.inf, 0
    point = column_point(graph.layout, column_of(graph.layout, start))
    cost, between = price_line(graph, start, point, end, most, math.inf, graph.no_profile)
    if cost == math.inf or graph.edge_mask[start] & OTHER_EDGES:
        edge, weight = cheapest_step(graph, start, end)
        step = weight_to_metres(graph.layout.shape, weight)
        # Between neighbours the line's price counts, unless there is no line at any price.
        if step < cost and (edge >= DIRECTIONS or most == math.inf):
            return step, 1
    return cost, between + 1


@inline
def _drop_corners(graph: Graph, lines: Lines, count: int, before: Ints) -> int:
    """Keep the cheapest chain of corners, and of equal ones that with the longest lines. Gives their number."""
    corners, costs, steps = lines
    for last in range(1, count):
        costs[last], before[last] = math.inf, last - 1
        for first in range(max(last - _WINDOW, 0), last):
            most = costs[last] - costs[first] if first < last - 1 else math.inf
            cost, taken = _join(graph, wide(corners[first]), wide(corners[last]), most)
            if costs[first] + cost < costs[last] * _CHEAPER:
                costs[last], before[last], steps[last] = costs[first] + cost, first, taken
    index = count - 1
    while index > 0:
        before[index], index = -1, before[index]
    kept = 1
    for index in range(1, count):
        if before[index] < 0:
            corners[kept], costs[kept], steps[kept] = corners[index], costs[index], steps[index]
            kept += 1
    return kept


@routine
def _cost_via(graph: Graph, start: int, corner: int, end: int, most: float) -> float:
    cost = _join(graph, start, corner, most)[0]
    return cost + _join(graph, corner, end, most - cost)[0] if cost < most else math.inf


@inline
def _move_corners(graph: Graph, corners: Int32s, count: int) -> None:
    """Move each corner from cell to cell while that makes its two lines cheaper."""
    for index in range(1, count - 1):
        start, end, corner = wide(corners[index - 1]), wide(corners[index + 1]), -1
        least = _cost_via(graph, start, wide(corners[index]), end, math.inf)
        while corner != corners[index]:
            corner = wide(corners[index])
            for direction in range(DIRECTIONS):
                if has_edge(graph, corner, direction):
                    cost = _cost_via(graph, start, node_beside(graph, corner, direction), end, least)
                    if cost < least * _CHEAPER:
                        least, corners[index] = cost, node_beside(graph, corner, direction)


@kernel
def _tighten(graph: Graph, way: Int32s, lines: Lines, before: Ints) -> int:
    """Fill `lines` from the corners of `way`, and give their number."""
    count, cost = len(way), math.inf
    for index in range(count):
        lines.corners[index] = way[index]
    for rounds in range(_MOST_ROUNDS + 1):
        if rounds:
            _move_corners(graph, lines.corners, count)
        more = count + 1
        while count < more:
            more, count = count, _drop_corners(graph, lines, count, before)
        if not lines.costs[count - 1] < cost * (1 - _WORTH_A_ROUND):
            break
        cost = lines.costs[count - 1]
    return count


def tighten(cache: GraphCache, scratch: Scratch, way: Int32s) -> Lines:
    """Within a query: lines that cost no more than those between the nodes of `way`."""
    size = len(way)
    lines, before = Lines(np.zeros(size, np.int32), np.zeros(size), np.zeros(size, np.int64)), np.zeros(size, np.int64)
    cache.prepare(way.astype(np.int64))
    count = cache.until_supplied(lambda graph: _tighten(graph, way, lines, before), scratch)
    return Lines(lines.corners[:count], lines.costs[:count], lines.steps[:count])


@kernel
def _list_cells(graph: Graph, lines: Lines, path: Int32s) -> None:
    node, count = wide(lines.corners[0]), 1
    path[0] = node
    for index in range(1, len(lines.corners)):
        end, steps = wide(lines.corners[index]), lines.steps[index]
        line = line_between(graph.layout, node, end)
        for left in range(steps, 0, -1):
            node = step_along(graph, node, line, left == steps, end)[1] if left > 1 else end
            path[count], count = node, count + 1


def cells_under(cache: GraphCache, lines: Lines) -> Int32s:
    """Within the query that made `lines`: the nodes that they cross."""
    path = np.empty(lines.steps.sum() + 1, np.int32)
    _list_cells(cache.tables.graph, lines, path)
    return path
