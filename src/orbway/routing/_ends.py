"""The cells in which a walker has arrived at some goals, and what is known of the ways there."""

import math

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._reach import NO
from orbway.routing._request import Goals
from orbway.routing._scratch import Scratch
from orbway.routing._status import FOUND, GOAL_BLOCKED, START_BLOCKED, UNREACHABLE
from orbway.routing.graph._graph import Graph, is_ready, shift_at
from orbway.routing.graph._range import ROUNDING, beyond_range
from orbway.routing.graph._square import nodes_beside
from orbway.routing.graph._timetable import closing_time, seeks_shelter
from orbway.routing.search._closest import distances
from orbway.routing.search._labels import UNREACHED, UNREACHED_INSIDE
from orbway.routing.search._search import TOUCHED, Search, clear, set_label
from orbway.runtime._kernels import brief_kernel, wide
from orbway.store._layout import NO_COLUMN, column_of, column_point, neighbor_of
from orbway.world._cost import BLOCKED

_BY_STANDING = np.array([START_BLOCKED, GOAL_BLOCKED], np.uint8)
_CENTRE = (math.nan, math.nan, math.nan)


@brief_kernel
def _list_in_range(graph: Graph, search: Search, goal: int, aim: Vector, within: float) -> int:
    """Put in `search.path` the walkable cells in range of an aim, its goal first, and give their number."""
    layout, index, count = graph.layout, 0, 0
    aim = column_point(layout, column_of(layout, goal)) if math.isnan(aim[0]) else aim
    levels = int(min(within * ROUNDING / layout.shape.level_height, layout.shape.levels)) if graph.stepped else 0
    clear(search)
    set_label(search, goal, UNREACHED_INSIDE)
    while index < search.state[TOUCHED]:
        node, index = wide(search.touched[index]), index + 1
        column = column_of(layout, node)
        centre = column_point(layout, column)
        if node != goal and distance_between(layout.shape, centre, aim) > within * ROUNDING:
            continue
        if not is_ready(graph, node):
            continue
        for rank in range(2 * levels + 1):
            end = node + shift_at(rank) * layout.columns
            if not (0 <= end < len(graph.cost) and is_ready(graph, end)) or graph.cost[end] == BLOCKED:
                continue
            if end == goal or beyond_range(graph, end, centre, goal, aim, within) <= 0:
                search.path[count], count = end, count + 1
        for direction in range(DIRECTIONS):
            beside = neighbor_of(layout, column, direction)
            if beside != NO_COLUMN and search.label[node - column + beside] == UNREACHED:
                set_label(search, node - column + beside, UNREACHED_INSIDE)
    clear(search)
    return count


@brief_kernel
def _list_closing_times(graph: Graph, nodes: Ints, times: Floats) -> None:
    for index, node in enumerate(nodes):
        # The nodes of a patch that lie beyond the world are blocked, and have no place in a grid.
        times[index] = closing_time(graph.layout, graph.timetable, node) if graph.cost[node] != BLOCKED else -math.inf


def closing_times(cache: GraphCache, nodes: Array) -> Floats:
    times = np.empty(len(nodes))
    _list_closing_times(cache.tables.graph, nodes.astype(np.int64), times)
    return times


def are_open(cache: GraphCache, nodes: Ints) -> Bools:
    """Within a query: whether the walker can stand in cells when it sets off."""
    walkable, timetable = cache.walkable(nodes), cache.tables.graph.timetable
    return walkable & (closing_times(cache, nodes) > timetable.depart) if timetable.applies else walkable


def ends_of(cache: GraphCache, scratch: Scratch, goals: Goals) -> tuple[Ints, Ints]:
    """Within a query: the open cells that count as arriving, as (the index of the goal, node), goal by goal."""
    nodes = cache.nodes(goals.cells)
    which = np.arange(len(nodes))
    if not goals.are_plain:
        adjacent, within = np.full(len(nodes), goals.adjacent), np.full(len(nodes), goals.within)
        plain, ranged = ~adjacent & (within == 0), which[within > 0]
        parts = [(which[plain], nodes[plain])]
        if adjacent.any():
            tables, beside = cache.tables, cache.prepare(nodes[adjacent])
            place, ends = nodes_beside(cache.store, beside, tables.rules.width, tables.graph.diagonals)
            order = np.argsort(cache.numbers(ends))
            parts.append((which[adjacent][place[order]], ends[order]))
        for index in ranged.tolist():
            aim = _CENTRE if goals.aims is None else tuple(goals.aims[index].tolist())
            ends = _in_range(cache, scratch, nodes.item(index), aim, float(within[index]))
            parts.append((np.full(len(ends), index), ends))
        which, nodes = map(np.concatenate, zip(*parts, strict=True))
        by_goal = np.argsort(which, kind="stable")
        which, nodes = which[by_goal], nodes[by_goal]
    is_open = are_open(cache, nodes)
    if seeks_shelter(cache.tables.graph.timetable) and not goals.are_left:
        is_open &= closing_times(cache, nodes) == math.inf
    return which[is_open], nodes[is_open]


def goal_served(cache: GraphCache, scratch: Scratch, goals: Goals, end: int) -> int:
    """Within a query: the index of the first goal that is fulfilled in the node `end`, or else of the closest."""
    metres = distances(cache.store, cache.nodes(goals.cells), np.array([end]))
    slack = (cache.walker.width + 1) * cache.store.shape.cell_width
    for index in () if goals.are_plain else np.flatnonzero(metres <= goals.within + slack).tolist():
        if end in ends_of(cache, scratch, goals.only(slice(index, index + 1)))[1]:
            return int(index)
    return int(metres.argmin())


def foretell(cache: GraphCache, scratch: Scratch, starts: Ints, goals: Goals, owners: Ints) -> Bytes:
    """Within a query: why a search from each of the nodes `starts` would fail, or FOUND if nothing shows that it would.

    Each goal is for the start whose index is its owner.
    """
    standing, (which, ends) = are_open(cache, starts), ends_of(cache, scratch, goals)
    outcomes, asking = _BY_STANDING[standing.view(np.uint8)], owners[which]
    if np.count_nonzero(standing) < len(starts):
        asking, ends = asking[standing[asking]], ends[standing[asking]]
    outcomes[asking] = UNREACHABLE
    answers = cache.reach.between(starts, ends, True) if len(starts) == 1 else cache.reach.between(starts[asking], ends)
    outcomes[asking[answers != NO]] = FOUND
    return outcomes


def foretell_one(cache: GraphCache, scratch: Scratch, start: int, goals: Goals) -> int:
    """As `foretell`, for one cell."""
    nodes = cache.nodes(np.array([start, *goals.cells.tolist()]))
    is_open = are_open(cache, nodes).tolist()
    if not is_open[0]:
        return START_BLOCKED
    are_ends = goals.are_plain and all(is_open) and not cache.tables.graph.timetable.applies
    if not len(ends := nodes[1:] if are_ends else ends_of(cache, scratch, goals)[1]):
        return GOAL_BLOCKED
    return FOUND if np.count_nonzero(cache.reach.between(nodes[:1], ends, True)) else UNREACHABLE


def _in_range(cache: GraphCache, scratch: Scratch, goal: int, aim: Vector, within: float) -> Ints:
    count = cache.until_supplied(lambda graph: _list_in_range(graph, scratch.search, goal, aim, within), scratch)
    return scratch.search.path[:count].astype(np.int64)
