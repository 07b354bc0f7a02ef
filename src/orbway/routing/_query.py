"""Choosing and driving the searches that answer one query."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from orbway._arrays import NO_INTS, Array, Bools, Bytes, Floats, Int32s, Ints
from orbway._kernels import brief_kernel, kernel, wide
from orbway.routing._cache import GraphCache, Scratch
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.hierarchy._gate_search import (
    BEST_COST,
    GATES_EXPANDED,
    NEW,
    NO_WAY,
    PATH_LENGTH,
    STAGE,
    TOO_SHORT,
    search_gates,
)
from orbway.routing.search._closest import closest_among, closest_passing, nodes_beside
from orbway.routing.search._labels import UNREACHED
from orbway.routing.search._search import EXPANDED, LARGE, NO_PAUSE, PAUSED, TOUCHED, run_search, take_path, wipe
from orbway.store._layout import CHUNK, CHUNK_BITS, Layout, column_distance, column_of
from orbway.world._cost import BLOCKED

ALGORITHMS = ("hpa", "astar")
_CELLS_PER_GATE = 20
_PAUSE_EVERY = 1 << 20
"""Expansions between chances for Ctrl-C: about a tenth of a second."""
_EXACT_WITHIN = 64 + 1e-9
"""Cell widths within which "hpa" is exact."""
_BEFORE_ISLANDS = 1000
"""An exact search expands so many cells before it asks whether there is a way at all."""
_LONGEST_STEP = 1.7
"""In cell widths. The long diagonal of a cell at a cube corner is 1.63."""
_SHARE_FOR_ALL = 16
"""A search that is to cover all it can has the whole world built once it has covered one cell in so many."""
_PAGED_SNAP_RINGS = 4
_WIPED_FROM = 4096
"""A search that touched more cells clears them itself, so as not to slow the next."""
_NO_PATH, _NO_COSTS = np.empty(0, np.int32), np.empty(0)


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
def _widths_to(layout: Layout, cost: Bytes, start: int, goals: Ints) -> float:
    """The cell widths from `start` to the nearest walkable goal."""
    least = math.inf
    for goal in goals:
        if cost[goal] != BLOCKED:
            least = min(least, column_distance(layout, column_of(layout, start), column_of(layout, wide(goal))))
    return least / layout.shape.cell_width


@kernel
def _mark_chunks(nodes: Int32s, marked: Bools) -> None:
    for node in nodes:
        marked[node >> CHUNK_BITS] = True


def path_to_source(cache: GraphCache, scratch: Scratch, labels: Ints, inward: bool, node: int, room: Int32s) -> Int32s:
    """Within a query: the cheapest way from a settled node back to where a search began, as a part of `room`."""
    count = take_path(cache.tables.graph, labels, inward, node, room, 0)
    while cache.supply(scratch):
        count = take_path(cache.tables.graph, labels, inward, room.item(count - 1), room, count - 1)
    return room[:count]


class Query:
    """One query. It lives within `GraphCache.query`."""

    def __init__(self, cache: GraphCache, scratch: Scratch, max_nodes: int | None = None) -> None:
        self._cache, self._scratch, self._tables, paging = cache, scratch, cache.tables, cache.store.paging
        self._by_default = max_nodes is None
        self._budget = (
            min(max_nodes, NO_PAUSE) if max_nodes is not None else paging.search_budget if paging else NO_PAUSE
        )
        self._arrays, self._state = scratch.search, scratch.search.state
        self._state[EXPANDED] = 0

    @property
    def expanded(self) -> int:
        return int(self._state.item(EXPANDED))

    def find(self, start: int, goals: Ints, algorithm: str, partial: bool = False, adjacent: bool = False) -> Found:
        """The route to the cheapest of `goals`. With `partial` there is one goal."""
        ends = self.open_ends(goals, adjacent) if adjacent or len(goals) != 1 else goals
        widths = self._widths_to(start, ends)
        if self._tables.graph.cost.item(start) == BLOCKED:
            return Found(Status.START_BLOCKED)
        try:
            found = self._to_any(start, ends, algorithm, widths) if widths < math.inf else None
            if found is None and partial:
                return self._toward(start, int(goals[0]), algorithm)._replace(status=Status.PARTIAL)
        except OutOfBudgetError:
            found = Found(Status.OUT_OF_BUDGET, expanded=self.expanded)
        finally:
            if self._state.item(TOUCHED) > _WIPED_FROM:
                wipe(self._arrays)
        status = Status.UNREACHABLE if widths < math.inf or not len(goals) else Status.GOAL_BLOCKED
        return found or Found(status, expanded=self.expanded)

    def open_ends(self, goals: Ints, adjacent: bool = False) -> Ints:
        """The walkable cells that count as arriving at `goals`."""
        if adjacent:
            goals = np.unique(self.beside(goals)[1])
        return np.compress(self._cache.walkable(goals), goals)

    def beside(self, goals: Ints) -> tuple[Ints, Ints]:
        """As `nodes_beside`, for this walker."""
        self._cache.prepare(goals)
        return nodes_beside(self._cache.store, goals, self._tables.rules.reach, self._tables.graph.diagonals)

    def settle(self, sources: Ints, targets: Ints, inward: bool) -> None:
        """Run an open search until it has settled `targets`, and leave its labels in the scratch."""
        if len(sources):
            self._search(sources, targets, inward, math.inf, _NO_COSTS)
        else:
            wipe(self._arrays)

    def cover(self, sources: Ints, inward: bool, limit: float, initial: Floats) -> tuple[Ints, Ints]:
        """Settle all that costs at most `limit`. Gives the chunks that were reached, and new labels."""
        store, self._state = self._cache.store, np.zeros_like(self._state)
        wipe(self._arrays)
        search = self._arrays = self._arrays.replaced(label=np.zeros(store.nodes, np.int64), state=self._state)
        reached, until, finished = np.zeros(store.nodes // CHUNK, np.bool_), store.columns // _SHARE_FOR_ALL, False
        while len(sources) and not finished:
            first = not self.expanded
            finished = self._search(sources if first else NO_INTS, NO_INTS, inward, limit, initial, until)
            _mark_chunks(search.touched[: self._state[TOUCHED]], reached)
            # These labels are never cleared, so the list of touched nodes needn't grow with the world.
            self._state[TOUCHED], until = min(self._state[TOUCHED], LARGE), self.expanded + _PAUSE_EVERY
            if limit == math.inf and not finished:
                self._cache.build_all()
        return np.flatnonzero(reached), search.label

    def cost_at(self, node: int) -> float:
        """The weight of the way that the last open search found to a node, or inf."""
        labels = self._arrays.label
        return math.inf if labels.item(node) == UNREACHED else -labels.view(np.float64).item(node)

    def closest_walkable(self, node: int) -> Ints:
        """The walkable cells that tie for closest. A paged world is looked at only near `node`."""
        store = self._cache.store
        return closest_passing(store, node, self._cache.walkable, math.inf if store.is_whole else _PAGED_SNAP_RINGS)

    def _search(
        self, sources: Ints, targets: Ints, inward: bool, limit: float, initial: Floats, until: int = NO_PAUSE
    ) -> bool:
        """Search from `sources`, or with none go on, until `until` cells are expanded. Tells whether it finished."""
        scratch = self._scratch
        while True:
            pause_at = min(until, self._budget, self.expanded + _PAUSE_EVERY)
            outcome = run_search(self._tables.graph, self._arrays, sources, initial, targets, inward, limit, pause_at)
            scratch.check_queue()
            if outcome != PAUSED:
                return True
            self._make_way(self._budget)
            if self.expanded >= until:
                return False
            sources = NO_INTS

    def _make_way(self, budget: int) -> None:
        """Let a search that paused go on, if the budget allows."""
        if self.expanded >= budget:
            raise OutOfBudgetError
        self._cache.supply(self._scratch)

    def _widths_to(self, start: int, ends: Ints) -> float:
        tables = self._tables
        if not (len(ends) == 1 and tables.is_built(start) and tables.is_built(ends.item(0))):
            self._cache.prepare(np.append(ends, start))
        return _widths_to(tables.graph.layout, tables.graph.cost, start, ends)

    def _may_reach(self, start: int, ends: Ints) -> bool:
        cache = self._cache
        return cache.islands is None or cache.joined_to_any(self._scratch, start, ends)

    def _to_any(self, start: int, ends: Ints, algorithm: str, widths: float) -> Found | None:
        if widths > _LONGEST_STEP * self._budget and not self._cache.store.links.costs:
            raise OutOfBudgetError
        if algorithm == "hpa" and widths > _EXACT_WITHIN:
            return self._over_gates(start, ends) if self._may_reach(start, ends) else None
        return self._exactly(start, ends)

    def _exactly(self, start: int, ends: Ints) -> Found | None:
        """A*. It runs backward from several ends, so that it has one cell to aim at."""
        inward = len(ends) > 1
        sources, targets = (ends, np.array([start])) if inward else (np.array([start]), ends)
        if not self._search(sources, targets, inward, math.inf, _NO_COSTS, self.expanded + _BEFORE_ISLANDS):
            if not self._may_reach(start, ends):
                return None
            self._search(NO_INTS, targets, inward, math.inf, _NO_COSTS)
        search, cost = self._arrays, self.cost_at(targets.item(0))
        if cost == math.inf:
            return None
        path = path_to_source(self._cache, self._scratch, search.label, inward, targets.item(0), search.path)
        return self._found(path if inward else path[::-1], cost)

    def _found(self, path: Array, cost: float) -> Found:
        # NumPy's own copy would let go of the GIL, and another thread would keep this one waiting for it.
        copy = np.frombuffer(bytearray(path.data), np.int32)
        return Found(Status.FOUND, copy, weight_to_metres(self._cache.store.shape, cost), self.expanded)

    def _over_gates(self, start: int, ends: Ints) -> Found | None:
        search, hierarchy, budget = self._arrays, self._cache.hierarchy(self._by_default), self._budget
        if self._by_default and budget < NO_PAUSE:
            budget = self.expanded + budget // _CELLS_PER_GATE
        self._scratch.gate_search(hierarchy).state[STAGE] = NEW
        while True:
            scratch, valid = self._scratch.gate_search(hierarchy), hierarchy.valid_landmarks
            pause_at = min(budget, self.expanded + _PAUSE_EVERY)
            outcome = search_gates(self._tables.graph, hierarchy.gates, search, scratch, valid, start, ends, pause_at)
            self._scratch.check_queue()
            if outcome != PAUSED:
                break
            self._make_way(budget)
        hierarchy.credit += scratch.state.item(GATES_EXPANDED)
        if (stage := scratch.state.item(STAGE)) in (NO_WAY, TOO_SHORT):
            return self._exactly(start, ends) if stage == TOO_SHORT else None
        if self.expanded > self._budget:
            raise OutOfBudgetError
        return self._found(search.path[: scratch.state.item(PATH_LENGTH)], scratch.costs.item(BEST_COST))

    def _toward(self, start: int, goal: int, algorithm: str) -> Found:
        """The route to the closest cell within reach; of equally close ones, to the cheapest."""

        def to_any(ends: Ints) -> Found | None:
            return self._to_any(start, ends, algorithm, self._widths_to(start, ends)) if len(ends) else None

        if self._cache.islands_decide:
            found = to_any(self._closest_within_reach(start, goal))
        else:
            found = to_any(self.closest_walkable(goal)) if self._tables.graph.cost[goal] == BLOCKED else None
            found = found or to_any(self._closest_seen(start, goal))
        assert found is not None
        return found

    def _closest_within_reach(self, start: int, goal: int) -> Ints:
        def within_reach(nodes: Ints) -> Array:
            passing = self._cache.walkable(nodes)
            passing[passing] = self._cache.joined(self._scratch, np.array([start]), nodes[passing])
            return passing

        return closest_passing(self._cache.store, goal, within_reach, math.inf)

    def _closest_seen(self, start: int, goal: int) -> Ints:
        self.settle(np.array([start]), np.array([goal]), False)
        seen = self._arrays.touched[: self._state[TOUCHED]].astype(np.int64)
        return closest_among(self._cache.store, seen, goal)
