"""Running the searches of one query, each to its end."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Bools, Floats, Int32s, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._jobs import (
    ALLOWANCE,
    ASKING,
    BEFORE_ASKING,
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
from orbway.routing._records import found_in
from orbway.routing._scratch import Scratch
from orbway.routing._status import OUT_OF_BUDGET, UNREACHABLE, Found
from orbway.routing._status import Status as Status  # Released pickles look for it here.
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.hierarchy._gate_search import WORK
from orbway.routing.search._labels import costs_in
from orbway.routing.search._search import EXPANDED, LARGE, NO_PAUSE, PAUSED, TOUCHED, run_search, take_path, wipe
from orbway.runtime._kernels import kernel
from orbway.store._layout import CHUNK, CHUNK_BITS

_CELLS_PER_GATE = 20
_SHARE_FOR_ALL = 16
"""A search that is to cover all it can has the whole world built once it has covered one cell in so many."""
_GROWTH, _PROBE_SHARE = 4, 16
"""Each time that a search has grown by the first, one from its goals may cover a part in the second of it."""
_MANY_CHUNKS = 32
"""A small one is made before so many are built at once, since jumps cross much land for few expansions."""
_BETWEEN_LOOKS, _POCKET_CELLS = 1024, 4096
_NO_COSTS = np.empty(0)


class OutOfBudgetError(Exception):
    """Ends a query from deep inside. It never reaches users."""


class Pocket(NamedTuple):
    """All the cells that a start can reach, or all that can reach some goals."""

    nodes: Ints
    holds_start: bool
    until: float = math.inf
    """For a start's: the time up to which that was followed."""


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

    def to_any(self, start: int, ends: Ints, algorithm: str) -> Found:
        """The route to the cheapest of `ends`."""
        record = self._run_jobs([start, ends.item(0)] if len(ends) == 1 else np.append(start, ends), 1, algorithm, 0)
        return found_in(record, self._cache.cell_columns)

    def from_any(self, starts: Ints, ends: Ints, limit: float) -> Found:
        """The exact route from the best of some open nodes to the cheapest of `ends`, if it weighs at most `limit`."""
        cache, reach = self._cache, self._cache.reach
        if not len(ends):
            return Found(Status.GOAL_BLOCKED)
        ends = ends[reach.from_any(starts, ends)]
        pocket = None if reach.decides else self.pocket_round(ends)
        if not len(ends) or (pocket is not None and not np.isin(starts, pocket).any()):
            return Found(Status.UNREACHABLE)
        self.settle_one_of_each(starts, ends, np.zeros_like(ends), limit)
        labels = self._arrays.label
        end = ends.item((costs := costs_in(labels[ends])).argmin())
        if costs.min() == math.inf or costs.min() > limit:
            return Found(Status.UNREACHABLE, expanded=self.expanded)
        path = path_to_source(cache, self._scratch, labels, False, end, self._arrays.path)[::-1].copy()
        return Found(Status.FOUND, path, float(weight_to_metres(cache.store.shape, costs.min())), self.expanded)

    def find_some(self, jobs: Ints, algorithm: str, allowance: int = 0) -> list[bytes]:
        """The records for rows of a start and its ends: of the first at least, and of all if they are quick.

        A search that is exact from its start is OUT_OF_BUDGET after an `allowance` of expansions, if there is one.
        """
        records = self._run_jobs(jobs.reshape(-1), len(jobs), algorithm, allowance)
        done = self._cache.jobs(self._scratch)
        return [records[start:end] for start, end in pairwise([0, *done.ends[: done.state[JOB]].tolist()])]

    def settle(self, sources: Ints, targets: Ints, inward: bool, limit: float = math.inf) -> None:
        """Run an open search until it has settled `targets` or passed `limit`, and leave its labels in the scratch."""
        if len(sources):
            self._search(sources, targets, inward, limit, _NO_COSTS)
        else:
            wipe(self._arrays)

    def settle_one_of_each(self, sources: Ints, targets: Ints, groups: Ints, limit: float) -> None:
        """As `settle`, forward, for only the cheapest of each run of `targets` with the same number in `groups`."""
        firsts = np.flatnonzero(np.diff(groups, prepend=-1))
        if len(firsts) == len(targets):
            return self.settle(sources, targets, False, limit)
        while not self._search(
            sources,
            NO_INTS,
            False,
            limit,
            _NO_COSTS,
            self.expanded + max(len(targets), _BETWEEN_LOOKS, self.expanded // 16),
        ):
            # Each label is the cost of some way, so nothing dearer can matter.
            cheapest = np.minimum.reduceat(costs_in(self._arrays.label[targets]), firsts)
            sources, limit = NO_INTS, min(limit, float(cheapest.max()))

    def pocket_round(self, ends: Ints) -> Ints | None:
        """All the nodes that lead to `ends`, if they are few. Without islands, that shows them to be walled in."""
        return self.flood(ends, True, _POCKET_CELLS + len(ends))

    def flood(self, sources: Ints, inward: bool, most: int, limit: float = math.inf) -> Ints | None:
        """All the nodes that `sources` lead to, or that lead to them; None if it takes over `most` expansions."""
        probe = Query(self._cache, self._scratch.second, most)
        try:
            probe.settle(sources, NO_INTS, inward, limit)
        except OutOfBudgetError:
            return None
        return probe._arrays.touched[: probe._state[TOUCHED]].astype(np.int64)

    def pocket(self, start: int, ends: Ints, limit: float) -> Pocket:
        """For a start with no way to `ends`: whichever side runs out first. That of the start also ends at `limit`."""
        most = BEFORE_ASKING
        while True:
            most = min(most, self._budget)
            if len(ends) and (nodes := self.flood(ends, True, most)) is not None and start not in nodes:
                return Pocket(nodes, False)
            if (nodes := self.flood(np.array([start]), False, most, limit)) is not None:
                return Pocket(nodes, True)
            if most == self._budget:
                raise OutOfBudgetError
            most *= _GROWTH

    def cover(
        self,
        sources: Ints,
        inward: bool,
        limit: float,
        initial: Floats,
        progress: Callable[[int], object] | None = None,
        labels: Ints | None = None,
    ) -> tuple[Ints, Ints]:
        """Settle all that costs at most `limit`. Gives the chunks that were reached, and new labels.

        Given the `labels` of a finished search, it lowers those in place.
        """
        store, self._state = self._cache.store, np.zeros_like(self._state)
        wipe(self._arrays)
        labels = np.zeros(store.nodes, np.int64) if labels is None else labels
        search = self._arrays = self._arrays.replaced(label=labels, state=self._state)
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

    def _is_spared(self, start: int, goals: Ints) -> bool:
        """Build the chunks that are wanted, unless the goals turn out to lie in a small pocket."""
        wanted = self._cache.withdraw_wanted()
        if not (is_walled_in := self._is_walled_in(start, goals, CHUNK)):
            self._cache.prepare(wanted)
        return is_walled_in

    def _is_walled_in(self, start: int, goals: Ints, most: int) -> bool:
        """Whether a search from the goals runs out, within `most` expansions, and hasn't met the start."""
        nodes = self.flood(goals[self._cache.walkable(goals)], True, most)
        return nodes is not None and start not in nodes

    def _run_jobs(self, ends: Ints | list[int], count: int, algorithm: str, allowance: int) -> bytes:
        """Drive the kernels of `_jobs.py`, and give their records."""
        cache, scratch, reach, each = self._cache, self._scratch, self._cache.reach, len(ends) // count - 1
        if not self._tables.graph.complete:
            cache.prepare(np.array(ends[:1]))
        if allowance:
            cache.guides.draw()
        elif self._by_default:
            cache.spend_on_guides()
        jobs = cache.jobs(scratch, ends=len(ends))
        jobs.ends[: len(ends)], jobs.state[ALLOWANCE] = ends, allowance
        within, begin_at = EXACT_WITHIN if algorithm == "hpa" else math.inf, self.expanded
        hierarchy, budget, gate_budget = None, self._budget, self._budget
        probe_at = NO_PAUSE if reach.decides else self.expanded + BEFORE_ASKING
        while True:
            jobs = cache.jobs(scratch)
            pause_at = min(budget, probe_at, (self.expanded // PAUSE_EVERY + 1) * PAUSE_EVERY)
            if hierarchy is None:
                result = find_exactly(jobs, begin_at, count, each, within, self._budget, pause_at)
            else:
                gate_search = scratch.gate_search(hierarchy)
                result = find_over_gates(jobs, hierarchy.gates, gate_search, each, self._budget, pause_at)
                hierarchy.credit += gate_search.state.item(WORK)
                gate_search.state[WORK] = 0
            scratch.check_queue()
            if result > 0:
                jobs.state[ALLOWANCE] = 0
                return jobs.records.data.cast("B")[:result].tobytes()
            begin_at, stage = RESUME, jobs.state.item(STAGE)
            over_gates = FAR <= stage < DONE
            budget = gate_budget if over_gates else self._budget
            if result == FULL:
                cache.jobs(scratch, records=4 * len(jobs.records))
            elif result == ASKING:
                start, goals = ends_of(jobs, each)
                if not reach.between(np.array([start]), goals, True).any():
                    end_job(jobs, UNREACHABLE)
            elif stage == FAR and hierarchy is None:
                hierarchy = cache.hierarchy(self._by_default)
                if self._by_default and budget < NO_PAUSE:
                    budget = gate_budget = self.expanded + budget // _CELLS_PER_GATE
            elif self._tables.graph.wanted.items.item(0) >= _MANY_CHUNKS and self._is_spared(*ends_of(jobs, each)):
                end_job(jobs, UNREACHABLE)
            elif not cache.supply(scratch) and self.expanded >= budget:
                end_job(jobs, OUT_OF_BUDGET)
            else:
                # A batch that has taken long ends with this job.
                jobs.state[COUNT] = jobs.state[JOB] + 1
                if self.expanded >= probe_at:
                    most = max(BEFORE_ASKING, probe_at * (_CELLS_PER_GATE if over_gates else 1) // _PROBE_SHARE)
                    probe_at *= _GROWTH
                    if self._is_walled_in(*ends_of(jobs, each), most):
                        end_job(jobs, UNREACHABLE)
