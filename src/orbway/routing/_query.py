"""Choosing and driving the searches that answer one query."""

import math
from collections.abc import Callable
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Int32s, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._jobs import (
    ASKING,
    COUNT,
    DONE,
    EXACT_WITHIN,
    FAR,
    FULL,
    JOB,
    PAUSE_EVERY,
    RESUME,
    STAGE,
    end_job,
    ends_of,
    find_exactly,
    find_over_gates,
)
from orbway.routing._records import HEAD, OUT_OF_BUDGET, UNREACHABLE, path_in
from orbway.routing._scratch import Scratch
from orbway.routing.graph._square import nodes_beside
from orbway.routing.hierarchy._gate_search import WORK
from orbway.routing.search._closest import closest_among, closest_passing
from orbway.routing.search._search import EXPANDED, LARGE, NO_PAUSE, PAUSED, TOUCHED, run_search, take_path, wipe
from orbway.runtime._kernels import kernel
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.world._cost import BLOCKED

ALGORITHMS = ("hpa", "astar")
_CELLS_PER_GATE = 20
_SHARE_FOR_ALL = 16
"""A search that is to cover all it can has the whole world built once it has covered one cell in so many."""
_PAGED_SNAP_RINGS = 4
_NO_PATH, _NO_COSTS = np.empty(0, np.int32), np.empty(0)


class Status(StrEnum):
    """How a query ended."""

    FOUND = "FOUND"
    """The route reaches its goal. It is true with this status alone."""
    PARTIAL = "PARTIAL"
    """With `partial=True`: the goal is blocked or out of reach, and the route ends as close to it as it can."""
    UNREACHABLE = "UNREACHABLE"
    """No way joins the start to the goal."""
    START_BLOCKED = "START_BLOCKED"
    """The walker can't stand at the start. `Navigator.why_blocked` says why, and `Navigator.snap` where it can."""
    GOAL_BLOCKED = "GOAL_BLOCKED"
    """The walker can't stand at the goal. `adjacent=True` or `partial=True` ends near it instead."""
    OUT_OF_BUDGET = "OUT_OF_BUDGET"
    """The search gave up at `max_nodes`, or at the limits of a lazy world. There may yet be a way."""


STATUSES = tuple(Status)


class Found(NamedTuple):
    status: Status
    path: Int32s = _NO_PATH
    cost: float = math.inf
    expanded: int = 0
    corners: Ints = NO_INTS
    """Of an any-angle route: the indices in `path` at which its lines meet."""


class OutOfBudgetError(Exception):
    """Ends a query from deep inside. It never reaches users."""


def head_of(found: Found) -> bytes:
    """A record without its cells."""
    return HEAD.pack(STATUSES.index(found.status), 0, found.expanded, found.cost)


def found_in(record: bytes, columns: int) -> Found:
    outcome, _, expanded, cost = HEAD.unpack_from(record)
    return Found(STATUSES[outcome], path_in(record, columns), cost, expanded)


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

    _run_search = staticmethod(run_search)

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
        found = self._to_any(start, ends, algorithm)
        if partial and found.status in (Status.UNREACHABLE, Status.GOAL_BLOCKED):
            try:
                return self._toward(start, int(goals[0]), algorithm)._replace(status=Status.PARTIAL)
            except OutOfBudgetError:
                return Found(Status.OUT_OF_BUDGET, expanded=self.expanded)
        return found if len(goals) or found.status is Status.START_BLOCKED else Found(Status.UNREACHABLE)

    def find_some(self, pairs: Ints, algorithm: str) -> list[bytes]:
        """The records of the routes of (start, goal) rows: of the first at least, and of all if they are quick."""
        records = self._run_jobs(pairs.reshape(-1), len(pairs), algorithm)
        jobs = self._scratch.jobs(self._tables, self._cache.islands)
        return [records[start:end] for start, end in pairwise([0, *jobs.ends[: jobs.state[JOB]].tolist()])]

    def open_ends(self, goals: Ints, adjacent: bool = False) -> Ints:
        """The walkable cells that count as arriving at `goals`."""
        if adjacent:
            goals = np.unique(self.beside(goals)[1])
        return np.compress(self._cache.walkable(goals), goals)

    def beside(self, goals: Ints) -> tuple[Ints, Ints]:
        """As `nodes_beside`, for this walker."""
        self._cache.prepare(goals)
        return nodes_beside(self._cache.store, goals, self._tables.rules.width, self._tables.graph.diagonals)

    def settle(self, sources: Ints, targets: Ints, inward: bool) -> None:
        """Run an open search until it has settled `targets`, and leave its labels in the scratch."""
        if len(sources):
            self._search(sources, targets, inward, math.inf, _NO_COSTS)
        else:
            wipe(self._arrays)

    def cover(
        self,
        sources: Ints,
        inward: bool,
        limit: float,
        initial: Floats,
        progress: Callable[[int], object] | None = None,
    ) -> tuple[Ints, Ints]:
        """Settle all that costs at most `limit`. Gives the chunks that were reached, and new labels."""
        store, self._state = self._cache.store, np.zeros_like(self._state)
        wipe(self._arrays)
        search = self._arrays = self._arrays.replaced(label=np.zeros(store.nodes, np.int64), state=self._state)
        reached, until, finished = np.zeros(store.nodes // CHUNK, np.bool_), store.columns // _SHARE_FOR_ALL, False
        while len(sources) and not finished:
            before = self.expanded
            finished = self._search(NO_INTS if before else sources, NO_INTS, inward, limit, initial, until)
            if progress is not None:
                progress(self.expanded - before)
            _mark_chunks(search.touched[: self._state[TOUCHED]], reached)
            # These labels are never cleared, so the list of touched nodes needn't grow with the world.
            self._state[TOUCHED], until = min(self._state[TOUCHED], LARGE), self.expanded + PAUSE_EVERY
            if limit == math.inf and not finished:
                self._cache.build_all()
        return np.flatnonzero(reached), search.label

    def closest_walkable(self, node: int, within: float = math.inf) -> Ints:
        """The walkable cells that tie for closest, `within` metres. A paged world is looked at only near `node`."""
        store = self._cache.store
        rings = math.inf if store.is_whole else _PAGED_SNAP_RINGS
        return closest_passing(store, node, self._cache.walkable, rings, within)

    def _search(
        self, sources: Ints, targets: Ints, inward: bool, limit: float, initial: Floats, until: int = NO_PAUSE
    ) -> bool:
        """Search from `sources`, or with none go on, until `until` cells are expanded. Tells whether it finished."""
        scratch = self._scratch
        while True:
            graph, pause_at = self._tables.graph, min(until, self._budget, self.expanded + PAUSE_EVERY)
            outcome = self._run_search(graph, self._arrays, sources, initial, targets, inward, limit, pause_at)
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

    def _to_any(self, start: int, ends: Ints, algorithm: str) -> Found:
        record = self._run_jobs([start, ends.item(0)] if len(ends) == 1 else np.append(start, ends), 1, algorithm)
        return found_in(record, self._cache.cell_columns)

    def _run_jobs(self, ends: Ints | list[int], count: int, algorithm: str) -> bytes:
        """Drive the kernels of `_jobs.py`, and give their records."""
        cache, scratch, each = self._cache, self._scratch, len(ends) // count - 1
        scratch.jobs(self._tables, cache.islands, ends=len(ends)).ends[: len(ends)] = ends
        within, begin_at = EXACT_WITHIN if algorithm == "hpa" else math.inf, self.expanded
        hierarchy, budget, gate_budget = None, self._budget, self._budget
        while True:
            jobs = scratch.jobs(self._tables, cache.islands)
            pause_at = min(budget, self.expanded + PAUSE_EVERY)
            if hierarchy is None:
                result = find_exactly(jobs, begin_at, count, each, within, self._budget, pause_at)
            else:
                gate_search = scratch.gate_search(hierarchy)
                result = find_over_gates(jobs, hierarchy.gates, gate_search, each, self._budget, pause_at)
                hierarchy.credit += gate_search.state.item(WORK)
                gate_search.state[WORK] = 0
            scratch.check_queue()
            if result > 0:
                return jobs.records.data.cast("B")[:result].tobytes()
            begin_at, stage = RESUME, jobs.state.item(STAGE)
            budget = gate_budget if FAR <= stage < DONE else self._budget
            if result == FULL:
                scratch.jobs(self._tables, cache.islands, records=4 * len(jobs.records))
            elif result == ASKING:
                start, goals = ends_of(jobs, each)
                if not cache.joined(scratch, np.array([start]), goals, True).any():
                    end_job(jobs, UNREACHABLE)
            elif stage == FAR and hierarchy is None:
                hierarchy = cache.hierarchy(self._by_default)
                if self._by_default and budget < NO_PAUSE:
                    budget = gate_budget = self.expanded + budget // _CELLS_PER_GATE
            elif not cache.supply(scratch) and self.expanded >= budget:
                end_job(jobs, OUT_OF_BUDGET)
            else:
                # A batch that has taken long ends with this job.
                jobs.state[COUNT] = jobs.state[JOB] + 1

    def _toward(self, start: int, goal: int, algorithm: str) -> Found:
        """The route to the closest cell within reach; of equally close ones, to the cheapest."""

        def to_any(ends: Ints) -> Found | None:
            found = self._to_any(start, ends, algorithm)
            if found.status is Status.OUT_OF_BUDGET:
                raise OutOfBudgetError
            return found if found.status is Status.FOUND else None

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
