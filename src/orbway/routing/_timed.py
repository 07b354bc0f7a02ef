"""The earliest arrival over cells that close.

A step holds both its cells until it ends, so both must close after that. Cells never open, so to be early never
hurts and waiting never helps: A* that passes over the steps which end too late is exact.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Int32s, Ints, read_only
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument
from orbway.geometry._shape import ground_shape
from orbway.routing._cache import GraphCache, Located
from orbway.routing._jobs import PAUSE_EVERY
from orbway.routing._query import Found, OutOfBudgetError, Query, Status
from orbway.routing._route import Route
from orbway.routing._scratch import Scratch
from orbway.routing._walker import WALKING_SPEED
from orbway.routing.graph._graph import Graph, is_ready, next_step, node_beside, weight_to_metres
from orbway.routing.search._closest import closest_among
from orbway.routing.search._heuristic import heuristic_to
from orbway.routing.search._labels import UNREACHED, cost_in, extended
from orbway.routing.search._queue import front, least_key, pop
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    NO_PAUSE,
    PAUSED,
    TOUCHED,
    Search,
    add_source,
    begin,
    clear,
    cost_of,
)
from orbway.routing.smoothing._line import cross_cell, make_line
from orbway.routing.smoothing._smoothing import may_skip, smooth
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.runtime._structs import Struct
from orbway.store._chunks import ChunkStore
from orbway.store._layout import NO_NODE, column_indices, column_of, column_point, level_index_of
from orbway.store._terrain import friction_at
from orbway.store._tiles import PLAIN_COST

_ROUNDING = 1e-9


class Timetable(Struct):
    closes: Floats
    """[level, face, v, u] in seconds."""
    first_level: int
    """The index of the level that it starts with. Those that it leaves out never close."""
    speed: float
    depart: float


def checked_timetable(
    store: ChunkStore, closes: ArrayLike | None, speed: float | None, depart: float | None
) -> Timetable | None:
    if closes is None is speed is depart:
        return None
    if closes is None:
        given = argument("depart" if speed is None else "speed")
        raise InvalidValueError(given + " needs " + argument("closes") + ". Route.duration gives a plain route's time.")
    store.require_whole("A route with closes", "Load the part that floods as a world of its own.")
    shape, grid, ground = store.shape, _checks.numbers("closes", closes), ground_shape(store.shape)
    if grid.shape not in (ground, (shape.levels, *ground)):
        raise InvalidValueError(
            f"closes has shape {grid.shape}, but must have the ground's, {ground}, or be one such grid for each level."
        )
    _checks.refuse("closes", grid, np.isnan(grid), "it must be seconds: inf where a cell never closes, 0 where it has")
    return Timetable(
        read_only(np.ascontiguousarray(grid).reshape(-1, 6 if shape.is_planet else 1, shape.height, shape.width)),
        -shape.lowest_level if grid.shape == ground else 0,
        WALKING_SPEED if speed is None else _checks.positive("speed", speed),
        0.0 if depart is None else _checks.number("depart", depart, 0),
    )


@routine
def _closing(graph: Graph, timetable: Timetable, node: int) -> float:
    level = level_index_of(graph.layout, node) - timetable.first_level
    face, u, v = column_indices(graph.layout, column_of(graph.layout, node))
    return timetable.closes[level, face, v, u] if 0 <= level < len(timetable.closes) else math.inf


@kernel
def _closings(graph: Graph, timetable: Timetable, nodes: Ints, out: Floats) -> None:
    for index, node in enumerate(nodes):
        out[index] = _closing(graph, timetable, node)


@inline
def _time_after(timetable: Timetable, metres: float) -> float:
    return timetable.depart + metres / timetable.speed


@inline
def _is_open(graph: Graph, timetable: Timetable, node: int, label: int) -> bool:
    metres = weight_to_metres(graph.layout.shape, cost_in(label))
    return _time_after(timetable, metres) < _closing(graph, timetable, node)


@kernel
def _race(
    graph: Graph, search: Search, timetable: Timetable, start: int, goals: Ints, is_goal: Bools, pause_at: int
) -> int:
    """Search until the earliest goal is settled, or everything is. With NO_NODE to `start` from, a search goes on."""
    heuristic, best = heuristic_to(graph, goals[0] if len(goals) == 1 else NO_NODE, False), math.inf
    if start != NO_NODE:
        clear(search)
        begin(graph, search, heuristic, False, False)
        add_source(graph, search, heuristic, start, 0.0)
    for goal in goals:
        best = min(best, cost_of(search, goal))
    while True:
        key = least_key(search.queue)
        if key == math.inf or key > best:
            return FINISHED
        node, label = front(search.queue)
        if search.state[EXPANDED] >= pause_at or not is_ready(graph, node):
            return PAUSED
        pop(search.queue)
        if label != search.label[node]:
            continue
        search.state[EXPANDED] += 1
        edge, other, weight = next_step(graph, node, wide(-1), False)
        while other != NO_NODE:
            arrival = extended(label, weight)
            sooner = arrival < search.label[other]
            if sooner and _is_open(graph, timetable, node, arrival) and _is_open(graph, timetable, other, arrival):
                add_source(graph, search, heuristic, other, cost_in(arrival))
                best = min(best, cost_in(arrival)) if is_goal[other] else best
            edge, other, weight = next_step(graph, node, edge, False)


@kernel
def _way_back(graph: Graph, search: Search, timetable: Timetable, node: int) -> tuple[int, float]:
    """Write the way from a settled node to the start into the search's `path`. Gives its cells and its weight."""
    count, total = 0, cost_of(search, node)
    while node != NO_NODE:
        search.path[count], label = node, search.label[node]
        count += 1
        edge, other, weight = next_step(graph, node, wide(-1), True)
        while other != NO_NODE:
            before = search.label[other]
            if before < label and extended(before, weight) == label and _is_open(graph, timetable, other, label):
                break
            edge, other, weight = next_step(graph, node, edge, True)
        node = other
    return count, total


@kernel
def _line_in_time(
    graph: Graph,
    timetable: Timetable,
    path: Int32s,
    original: Floats,
    first: int,
    last: int,
    before: float,
    none: Floats,
) -> float:
    """The metres of cost at the end of a shortcut that starts at `before`, or inf if it isn't legal or is too late."""
    if not may_skip(graph, path, original, first, last, none):
        return math.inf
    layout, node, end = graph.layout, wide(path[first]), wide(path[last])
    line = make_line(
        layout, column_point(layout, column_of(layout, node)), column_point(layout, column_of(layout, end))
    )
    behind, travelled, metres = node, 0.0, before
    while True:
        _, direction, reached, factor = cross_cell(graph, node, line, node == behind, node == end)
        metres += (
            (reached - travelled) * factor * friction_at(graph.friction, node) * wide(graph.cost[node]) / PLAIN_COST
        )
        # As on a step, a cell is held until the next has been crossed.
        if _time_after(timetable, metres) >= min(_closing(graph, timetable, behind), _closing(graph, timetable, node)):
            return math.inf
        if node == end:
            return metres
        behind, node, travelled = node, node_beside(graph, node, direction), reached


class TimedRequest:
    """Finds the legs of one route in turn. Each departs when the last arrives."""

    def __init__(
        self, cache: GraphCache, timetable: Timetable, max_nodes: int | None, partial: bool, adjacent: bool, stops: bool
    ) -> None:
        self._cache, self._timetable, self._budget = cache, timetable, NO_PAUSE if max_nodes is None else max_nodes
        self._partial, self._adjacent, self._stops = partial, adjacent, stops

    def run(self, start: Located, goals: Located) -> Route:
        cache, snapshot = self._cache, self._cache.store.snapshot()

        def find(scratch: Scratch) -> Route:
            query = Query(cache, scratch)
            try:
                found = self._find(query, scratch, int(start[0]), goals)
            except OutOfBudgetError:
                found = Found(Status.OUT_OF_BUDGET)
            smoothed = smooth(cache, found.path, scratch, self._corners(found.path)) if len(found.path) else None
            return Route(cache, found._replace(expanded=query.expanded), snapshot, smoothed=smoothed)

        route = cache.query(find)
        if len(route.cells):
            self._timetable = self._timetable.replaced(depart=_time_after(self._timetable, route.cost))
        return route

    def _closings(self, nodes: Array) -> Floats:
        times = np.empty(len(nodes))
        _closings(self._cache.tables.graph, self._timetable, nodes.astype(np.int64), times)
        return times

    def _find(self, query: Query, scratch: Scratch, start: int, goals: Ints) -> Found:
        def still_open(nodes: Ints) -> Ints:
            return np.compress(self._closings(nodes) > self._timetable.depart, nodes)

        if not len(still_open(query.open_ends(np.array([start])))):
            return Found(Status.START_BLOCKED)
        ends = still_open(query.open_ends(goals, self._adjacent))
        if not (len(ends) or self._partial):
            return Found(Status.GOAL_BLOCKED if len(goals) else Status.UNREACHABLE)
        self._search(query, scratch, start, ends)
        search, status = scratch.search, Status.FOUND
        if search.label[ends].min(initial=UNREACHED) == UNREACHED:
            if not self._partial:
                return Found(Status.UNREACHABLE)
            seen = search.touched[: search.state[TOUCHED]].astype(np.int64)
            ends, status = closest_among(self._cache.store, seen, int(goals[0])), Status.PARTIAL
        end = self._cache.prepare(ends[np.argmin(search.label[ends]), None])
        count, weight = _way_back(self._cache.tables.graph, search, self._timetable, int(end[0]))
        return Found(status, search.path[:count][::-1].copy(), weight_to_metres(self._cache.store.shape, weight))

    def _search(self, query: Query, scratch: Scratch, start: int, ends: Ints) -> None:
        cache, is_goal = self._cache, np.zeros(self._cache.store.nodes, np.bool_)
        is_goal[ends] = True
        while True:
            pause_at = min(self._budget, query.expanded + PAUSE_EVERY)
            outcome = _race(cache.tables.graph, scratch.search, self._timetable, start, ends, is_goal, pause_at)
            scratch.check_queue()
            if outcome == FINISHED:
                return
            if query.expanded >= self._budget:
                raise OutOfBudgetError
            cache.supply(scratch)
            start = NO_NODE

    def _corners(self, path: Int32s) -> Ints:
        """The usual waypoints, with each line halved until it is in time and leaves time for the rest of the way."""
        if len(path) < 3:
            return NO_INTS
        cache, timetable = self._cache, self._timetable
        ahead = smooth(cache, path).waypoints[:0:-1].tolist()
        original = smooth(cache, path, corners=np.arange(len(path))).costs
        spare = (self._closings(path) - timetable.depart) * timetable.speed - np.append(original[1:], original[-1])
        spare[-1] = 0 if self._stops else spare[-1]
        latest = original * (1 + _ROUNDING) + np.minimum.accumulate(spare[::-1])[::-1].clip(min=0)
        corners, metres = [0], 0.0
        while ahead:
            first, last = corners[-1], ahead[-1]
            after = metres + original[last] - original[first]
            if last > first + 1:
                after = self._shortcut(path, original, first, last, metres)
                if after == math.inf or after > latest[last]:
                    ahead.append((first + last) // 2)
                    continue
            corners.append(ahead.pop())
            metres = after
        return np.array(corners)

    def _shortcut(self, path: Int32s, original: Floats, first: int, last: int, before: float) -> float:
        arguments = self._timetable, path, original, first, last, float(before), np.empty((0, 2))
        return self._cache.until_supplied(lambda graph: _line_in_time(graph, *arguments))
