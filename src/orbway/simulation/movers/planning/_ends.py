"""The cells in which an order is fulfilled, and what keeps a mover from them."""

import math

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._records import FOUND, GOAL_BLOCKED, START_BLOCKED, UNREACHABLE
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph, elevation_of, is_ready
from orbway.routing.search._labels import UNREACHED, UNREACHED_INSIDE
from orbway.routing.search._search import TOUCHED, Search, clear, set_label
from orbway.runtime._kernels import brief_kernel, routine, wide
from orbway.simulation.movers._crowd import Crowd
from orbway.simulation.movers.motion._vectors import centre_of, vector
from orbway.store._layout import NO_COLUMN, column_of, level_index_of, neighbor_of
from orbway.world._cost import BLOCKED

WIDEST_RANGE = 256
"""In cell widths. Every cell in range is a goal of the search."""
_CLOSE = 4
"""In cell widths."""
_ROUNDING = 1 + 1e-6
"""A range is held as float32, and a cell exactly that far away is in it."""


@routine
def beyond_range(graph: Graph, node: int, point: Vector, goal: int, aim: Vector, within: float) -> float:
    """The metres by which a point in `node` is too far from `aim` in `goal`. From another level it is inf."""
    if level_index_of(graph.layout, node) != level_index_of(graph.layout, goal):
        return math.inf
    rise = elevation_of(graph, node) - elevation_of(graph, goal)
    # A goal in a hole has no height.
    metres = math.hypot(distance_between(graph.layout.shape, point, aim), 0.0 if math.isnan(rise) else rise)
    return metres - within * _ROUNDING


@brief_kernel
def _list_in_range(graph: Graph, search: Search, crowd: Crowd, row: int) -> int:
    """Put in `search.path` the walkable cells in range of a mover's aim, its goal first, and give their number."""
    layout, goal, within = graph.layout, wide(crowd.orders[row].goal), crowd.orders[row].within
    aim, index, count = vector(crowd.legs[row].aim), 0, 0
    clear(search)
    set_label(search, goal, UNREACHED_INSIDE)
    while index < search.state[TOUCHED]:
        node, index = wide(search.touched[index]), index + 1
        column, centre = column_of(layout, node), centre_of(layout, node)
        if node != goal and distance_between(layout.shape, centre, aim) > within * _ROUNDING:
            continue
        if not is_ready(graph, node):
            continue
        if graph.cost[node] != BLOCKED and (node == goal or beyond_range(graph, node, centre, goal, aim, within) <= 0):
            search.path[count], count = node, count + 1
        for direction in range(DIRECTIONS):
            beside = neighbor_of(layout, column, direction)
            if beside != NO_COLUMN and search.label[node - column + beside] == UNREACHED:
                set_label(search, node - column + beside, UNREACHED_INSIDE)
    clear(search)
    return count


def ends_of(cache: GraphCache, scratch: Scratch, crowd: Crowd, rows: Ints, alone: bool = False) -> tuple[Ints, Ints]:
    """Within a query: the walkable cells at which movers would have arrived, as (place in `rows`, node), by place.

    A close follower that is served `alone` heads for its target if it can, and is stopped when it comes in range.
    Going from one nearest cell in range to the next would draw a staircase.
    """
    orders = crowd.orders[rows]
    goals, ranged = orders["goal"].astype(np.int64), orders["within"] > 0
    if alone and ranged.any():
        starts = crowd.bodies["node"][rows].astype(np.int64)
        close = (orders["target"] != 0) & (orders["within"] <= _CLOSE * cache.store.shape.cell_width)
        close &= ranged & cache.walkable(starts) & cache.walkable(goals)
        ranged[close] = ~joined(cache, scratch, starts[close], goals[close])
    which = np.flatnonzero(~ranged & (orders["adjacent"] == 0))
    nodes = goals[which]
    if len(which) < len(rows):
        parts = [(which, nodes)]
        if len(adjacent := np.flatnonzero(orders["adjacent"])):
            place, beside = Query(cache, scratch).beside(goals[adjacent])
            parts.append((adjacent[place], beside))
        if len(discs := [_in_range(cache, scratch, crowd, row) for row in rows[ranged].tolist()]):
            parts.append((np.repeat(np.flatnonzero(ranged), list(map(len, discs))), np.concatenate(discs)))
        which, nodes = map(np.concatenate, zip(*parts, strict=True))
        by_place = np.argsort(which, kind="stable")
        which, nodes = which[by_place], nodes[by_place]
    walkable = cache.walkable(nodes)
    return which[walkable], nodes[walkable]


def _in_range(cache: GraphCache, scratch: Scratch, crowd: Crowd, row: int) -> Ints:
    count = cache.until_supplied(lambda graph: _list_in_range(graph, scratch.search, crowd, row), scratch)
    return scratch.search.path[:count].astype(np.int64)


def errands_of(crowd: Crowd, rows: Ints) -> Ints:
    """A number for each of `rows`, which is the same for those of one kind that have the same ends."""
    orders = crowd.orders
    kinds, adjacent = (orders[field][rows].astype(np.int64) for field in ("kind", "adjacent"))
    errands, within = kinds << 33 | adjacent << 32 | orders["goal"][rows], orders["within"][rows]
    if len(ranged := np.flatnonzero(within)):
        errands[ranged] = ~numbered(errands[ranged], within[ranged], *crowd.legs["aim"][rows[ranged]].T)
    return np.asarray(errands)


def numbered(*columns: Array) -> Ints:
    """For each row of a table, the place of the first that equals it."""
    order = np.lexsort(columns)
    differs = np.zeros(len(order), np.bool_)
    for column in columns:
        differs[1:] |= column[order[1:]] != column[order[:-1]]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = order[np.maximum.accumulate(np.where(differs, np.arange(len(order)), 0))]
    return numbers


def obstacles(cache: GraphCache, scratch: Scratch, crowd: Crowd, rows: Ints, starts: Ints) -> Bytes:
    """Within a query: why a search from each of `starts` would fail, or FOUND where nothing shows that it would."""
    orders, standing = crowd.orders, cache.walkable(starts)
    goals, adjacent = orders["goal"][rows].astype(np.int64), orders["adjacent"][rows] != 0
    outcomes = np.where(standing, GOAL_BLOCKED, START_BLOCKED).astype(np.uint8)
    direct = standing & ~adjacent & cache.walkable(goals)
    outcomes[direct] = np.where(joined(cache, scratch, starts[direct], goals[direct]), FOUND, UNREACHABLE)
    if len(rest := np.flatnonzero(standing & (outcomes != FOUND) & (adjacent | (orders["within"][rows] > 0)))):
        alike = rest[numbered(errands_of(crowd, rows[rest]), islands_of(cache, starts[rest]))]
        firsts = np.unique(alike)
        which, ends = ends_of(cache, scratch, crowd, rows[firsts])
        asking = firsts[which]
        outcomes[asking] = UNREACHABLE
        outcomes[asking[joined(cache, scratch, starts[asking], ends)]] = FOUND
        outcomes[rest] = outcomes[alike]
    return outcomes


def islands_of(cache: GraphCache, nodes: Ints) -> Ints:
    """Of walkable nodes. Without islands they are all alike."""
    return np.zeros_like(nodes) if cache.islands is None else cache.islands.of(nodes)


def joined(cache: GraphCache, scratch: Scratch, starts: Ints, ends: Ints) -> Bools:
    """As `GraphCache.joined`, or all True without islands.

    Over links or drops that lead one way, a pair of islands asks once.
    """
    if cache.islands is None:
        return np.ones(len(ends), np.bool_)
    if len(starts) <= 1 or not (cache.store.links.one_way or len(cache.tables.graph.drops)):
        return cache.joined(scratch, starts, ends)
    firsts, alike = np.unique(numbered(cache.islands.of(starts), cache.islands.of(ends)), return_inverse=True)
    return cache.joined(scratch, starts[firsts], ends[firsts])[alike]
