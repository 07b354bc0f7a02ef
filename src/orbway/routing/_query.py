"""Choosing and driving the searches that answer one query."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from orbway._arrays import Array, Bytes, Int32s, Ints
from orbway._kernels import brief_kernel, wide
from orbway.routing._cache import GraphCache, Scratch
from orbway.routing.graph._graph import Graph
from orbway.routing.hierarchy._gate_search import (
    GATES_EXPANDED,
    MOST_SLACK,
    PATH_LENGTH,
    REFINED_COST,
    REFINED_LENGTH,
    SHORT,
    search_gates,
)
from orbway.routing.hierarchy._tube import refine
from orbway.routing.search._closest import closest_among, closest_passing, nodes_beside
from orbway.routing.search._queue import NO_KEY
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    NEEDED,
    NEEDS_PATCH,
    NO_COST,
    TOUCHED,
    cost_of,
    run_search,
    take_path,
    wipe,
)
from orbway.store._terrain import CHUNK_BITS, Layout, column_of
from orbway.world._cost import BLOCKED
from orbway.world._slope import column_distance

ALGORITHMS = ("hpa", "astar")
LAZY_BUDGET = 2_000_000
"""The cells that a query on a lazy world may cover, unless it is given `max_nodes`."""
_CELLS_PER_GATE = 20
_PAUSE_EVERY = 1 << 21
"""Expansions between chances for Ctrl-C: about a tenth of a second."""
_NEAR = 24
"""Cell widths within which an exact search is tried before anything is built."""
_EXACT_WITHIN = 64 + 1e-9
"""Cell widths within which "hpa" is exact."""
_LEAST_SLACKS = 5
"""A route over gates that costs less than this many times the slack of one of its exits is searched exactly too."""
_LONGEST_STEP = 1.7
"""In cell widths. The long diagonal of a cell at a cube corner is 1.63."""
_LAZY_SNAP_RINGS = 4
_NO_PATH = np.empty(0, np.int32)
_NO_COSTS = np.empty(0, np.int64)


class Status(StrEnum):
    """How a query ended."""

    FOUND = "FOUND"
    PARTIAL = "PARTIAL"
    UNREACHABLE = "UNREACHABLE"
    START_BLOCKED = "START_BLOCKED"
    GOAL_BLOCKED = "GOAL_BLOCKED"
    OUT_OF_BUDGET = "OUT_OF_BUDGET"


class Found(NamedTuple):
    status: Status
    path: Int32s = _NO_PATH
    cost: float = math.inf
    expanded: int = 0


class OutOfBudgetError(Exception):
    """Ends a query from deep inside. It never reaches users."""


@brief_kernel
def _size_up(layout: Layout, cost: Bytes, start: int, goals: Ints) -> tuple[float, int]:
    """The cell widths from `start` to the nearest goal, and the highest cost among them all."""
    least, dearest = math.inf, wide(cost[start])
    for goal in goals:
        least = min(least, column_distance(layout, column_of(layout, start), column_of(layout, wide(goal))))
        dearest = max(dearest, cost[goal])
    return least / layout.shape.cell_width, dearest


class Query:
    """One query. It lives within `GraphCache.query`."""

    def __init__(self, cache: GraphCache, scratch: Scratch, max_nodes: int | None = None) -> None:
        self._cache, self._scratch, self._tables = cache, scratch, cache.tables
        self._lazy = cache.store.lazy
        self._default_budget = max_nodes is None and self._lazy
        self._budget = LAZY_BUDGET if self._default_budget else NO_KEY if max_nodes is None else min(max_nodes, NO_KEY)
        self._state = scratch.search.state
        self._state[EXPANDED] = 0

    @property
    def expanded(self) -> int:
        return int(self._state.item(EXPANDED))

    @property
    def _graph(self) -> Graph:
        return self._tables.graph

    def find(self, start: int, goals: Ints, algorithm: str, partial: bool = False, adjacent: bool = False) -> Found:
        """The route to the cheapest of `goals`. With `partial` there is one goal."""
        if self._graph.cost[start] == BLOCKED:
            return Found(Status.START_BLOCKED)
        ends = self.open_ends(goals, adjacent)
        try:
            found = self._to_any(start, ends, algorithm) if len(ends) else None
            if found is None and partial:
                return self._toward(start, int(goals[0]), algorithm)._replace(status=Status.PARTIAL)
        except OutOfBudgetError:
            found = Found(Status.OUT_OF_BUDGET, expanded=self.expanded)
        finally:
            if self._state[TOUCHED]:
                wipe(self._scratch.search)
        return found or Found(
            Status.UNREACHABLE if len(ends) or not len(goals) else Status.GOAL_BLOCKED, expanded=self.expanded
        )

    def open_ends(self, goals: Ints, adjacent: bool = False) -> Ints:
        """The walkable cells that count as arriving at `goals`."""
        if adjacent:
            goals = np.unique(nodes_beside(self._cache.store, goals, self._tables.rules)[1])
            if self._lazy:
                self._tables.prepare(goals)
        if len(goals) == 1 and self._graph.cost[goals[0]] != BLOCKED:
            return goals
        return np.compress(self._graph.cost[goals] != BLOCKED, goals)

    def settle(
        self, sources: Ints, targets: Ints, inward: bool, limit: int = NO_KEY, initial: Ints = _NO_COSTS
    ) -> None:
        """Run an open search to its end, and leave its labels in the scratch."""
        fresh, search = True, self._scratch.search
        while True:
            pause_at = self._next_pause()
            outcome = run_search(self._graph, search, sources, initial, targets, inward, limit, pause_at, fresh)
            self._scratch.check_queue()
            if outcome == FINISHED:
                return
            self._make_way(outcome, self._budget)
            fresh = False

    def _next_pause(self) -> int:
        return min(self._budget, self.expanded + _PAUSE_EVERY)

    def _make_way(self, outcome: int, budget: int) -> None:
        """Let a search that stopped early go on, if the budget allows."""
        if outcome == NEEDS_PATCH:
            # Loading has a fixed cost, so a search that has grown large loads more at a time.
            rings = 0 if self.expanded < 2_000 else 1 if self.expanded < 20_000 else 3
            self._tables.prepare(self._state[NEEDED : NEEDED + 1], rings)
        elif self.expanded >= budget:
            raise OutOfBudgetError

    def _to_any(self, start: int, ends: Ints, algorithm: str) -> Found | None:
        islands = self._cache.islands(only_if_current=True)
        if islands is not None and not islands.any_within_reach(start, ends):
            return None
        widths, cost = _size_up(self._graph.layout, self._graph.cost, start, ends)
        if widths > _LONGEST_STEP * self._budget and not len(self._graph.links_out):
            raise OutOfBudgetError
        if widths <= _NEAR:
            found = self._exactly(start, ends, int(2 * (widths + 8) * cost * self._graph.unit))
            if found:
                return found
        if islands is None and (islands := self._cache.islands()) and not islands.any_within_reach(start, ends):
            return None
        if algorithm == "hpa" and widths > _EXACT_WITHIN:
            return self._over_gates(start, ends)
        return self._exactly(start, ends)

    def _exactly(self, start: int, ends: Ints, limit: int = NO_KEY) -> Found | None:
        """A*. It runs backward from several ends, so that it has one cell to aim at."""
        if len(ends) == 1:
            self.settle(np.array([start]), ends, False, limit)
            return self._traced(int(ends[0]), limit, reverse=True)
        self.settle(ends, np.array([start]), True, limit)
        return self._traced(start, limit, reverse=False)

    def _traced(self, node: int, limit: int, reverse: bool) -> Found | None:
        search = self._scratch.search
        cost = cost_of(search, node)
        if cost == NO_COST or cost > limit:
            return None
        path = search.path[: take_path(self._graph, search, node)]
        return self._found(path[::-1] if reverse else path, cost)

    def _found(self, path: Array, cost: int) -> Found:
        # NumPy's own copy would let go of the GIL, and another thread would keep this one waiting for it.
        copy = np.frombuffer(bytearray(path.data), np.int32)
        return Found(Status.FOUND, copy, self._tables.in_metres(int(cost)), self.expanded)

    def _over_gates(self, start: int, ends: Ints) -> Found | None:
        search, hierarchy, fresh = self._scratch.search, self._cache.hierarchy(), True
        budget = self.expanded + LAZY_BUDGET // _CELLS_PER_GATE if self._default_budget else self._budget
        while True:
            scratch, valid = self._scratch.gate_search(hierarchy), hierarchy.valid_landmarks
            pause_at = min(budget, self._next_pause())
            outcome = search_gates(self._graph, hierarchy.gates, search, scratch, valid, start, ends, pause_at, fresh)
            self._scratch.check_queue()
            if outcome == FINISHED:
                break
            self._make_way(outcome, budget)
            if outcome == NEEDS_PATCH:
                self._cache.hierarchy()
            fresh = False
        if hierarchy.landmarks:
            hierarchy.landmarks.search_work += int(scratch.state[GATES_EXPANDED])
        count = int(scratch.state[PATH_LENGTH])
        if count <= SHORT:
            return self._exactly(start, ends) if count else None
        if self._lazy:
            # The tube is narrower than a patch, but two that meet at a seam can each be one cell wide.
            self._tables.prepare(search.path[:count], rings=3)
            count, cost = refine(self._graph, search, count, start, ends)
            self._scratch.check_queue()
        else:
            count, cost = scratch.state.item(REFINED_LENGTH), scratch.state.item(REFINED_COST)
        if cost < _LEAST_SLACKS * scratch.state.item(MOST_SLACK):
            return self._exactly(start, ends)
        if self.expanded > self._budget:
            raise OutOfBudgetError
        return self._found(search.path[:count], cost)

    def _toward(self, start: int, goal: int, algorithm: str) -> Found:
        """The route to the closest cell within reach; of equally close ones, to the cheapest."""
        found = None
        if self._lazy and self._graph.cost[goal] == BLOCKED and len(ends := self.closest_walkable(goal)):
            found = self._to_any(start, ends, algorithm)
        closest = self._closest_seen if self._lazy else self._closest_within_reach
        found = found or self._to_any(start, closest(start, goal), algorithm)
        assert found is not None
        return found

    def _closest_within_reach(self, start: int, goal: int) -> Ints:
        islands, store = self._cache.islands(), self._cache.store
        assert islands is not None

        def within_reach(nodes: Ints) -> Array:
            passing = self._graph.cost[nodes] != BLOCKED
            passing[passing] = islands.within_reach(start, nodes[passing])
            return np.asarray(passing)

        return closest_passing(store, store.loaded_patches(), goal, within_reach)

    def _closest_seen(self, start: int, goal: int) -> Ints:
        """Without islands, only a search shows what can be reached."""
        self.settle(np.array([start]), np.array([goal]), False)
        seen = self._scratch.search.touched[: self._state[TOUCHED]].astype(np.int64)
        return closest_among(self._cache.store, seen, goal)

    def closest_walkable(self, node: int) -> Ints:
        """The walkable cells that tie for closest. A lazy world is looked at only near `node`."""
        store = self._cache.store
        patches = store.loaded_patches()
        if self._lazy:
            patches = store.load_around(np.array([node % store.columns >> CHUNK_BITS]), _LAZY_SNAP_RINGS)
            self._tables.prepare(patches << CHUNK_BITS)
        return closest_passing(store, patches, node, lambda nodes: self._graph.cost[nodes] != BLOCKED)
