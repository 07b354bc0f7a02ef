"""The tables that one kind of mover plans on, and the three ways of refreshing their costs."""

import math
from collections.abc import Mapping
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.base._saved import Part, State
from orbway.routing._cache import GraphCache
from orbway.routing._planner import Planner
from orbway.routing._tick_planner import TickPlanner
from orbway.routing.graph._graph import Graph
from orbway.simulation._profile import Profile
from orbway.simulation.movers._planned_costs import CostTrail
from orbway.store._history import Snapshot
from orbway.store._layout import CHUNK

REFRESH_MODES = ("on_change", "rolling", "never")
_ROLLING_SHARE = 2
"""Rolling visits this many times fewer chunks than the budget allows."""
_NO_CHUNKS = np.empty(0, np.int64)


class KindMark(NamedTuple):
    was_edited: bool
    land: State
    costs: Snapshot | None
    """None where they never lag, or no tick had planned on any."""


class MoverClass:
    """Once it has ticked, its tables change only within a tick, so that no query can alter what movers plan on."""

    def __init__(self, planner: TickPlanner, number: int) -> None:
        """The planner may have served an earlier kind."""
        self.planner, self.cache, self.walker, self.number = planner, planner.cache, planner.cache.walker, number
        self._store = planner.cache.store
        planner.land.clear()
        self.count = 0
        """Of its movers."""
        self.changed_at = 0
        """The last tick at which the world was edited, or costs caught up."""
        self.edited_at = 0
        """The last before which the program edited it."""
        self.refresh_from = 0
        """The chunk at which refreshing goes on."""
        self.review_from = 0
        """The id at which reviewing routes goes on."""
        self.compare_from = self.compare_at = 0
        """The id at which looking for better ways goes on, and the tick before which it doesn't."""
        self.saved_costs: Array | None = None
        """Those of a simulation that was loaded or restored, until its next tick."""
        self.seen_version = -1
        self.needs_hierarchy = False
        self.far_since = math.inf
        """The tick at which a field first gave far routes. After a change they may need searches of their own."""
        self._repairs_wait = False
        self._any_lagging = False
        self._built_ahead = self.graph.complete

    @cached_property
    def present(self) -> GraphCache:
        """Tables of the world as it is between two ticks, when its own may not change."""
        return GraphCache(self.cache.world, self.walker)

    @cached_property
    def timed(self) -> Planner:
        """For those that heed closing times, which plan on the world as it is."""
        return Planner(self.cache.world, self.walker)

    @property
    def graph(self) -> Graph:
        return self.cache.tables.graph

    @property
    def version(self) -> int:
        """The world's, without the soundings for other boats: what movers do can't depend on who else asks."""
        store, sounding = self._store, self.cache.tables.sounding
        return (
            store.version - store.derived_changes + (sounding.changes if sounding and self.planner.land.is_free else 0)
        )

    @property
    def world_was_edited(self) -> bool:
        """Since the last tick."""
        return self.seen_version != self.version

    def planned_costs(self) -> Array:
        """The costs by node that the last tick planned on."""
        return np.zeros_like(self.graph.cost) if (costs := self._planned) is None else costs

    def hash_of_costs(self) -> Array:
        """That of `planned_costs`. It is all zeros if they are."""
        return np.zeros(4, np.uint64) if (costs := self._planned) is None else self._cost_trail.total(costs)

    def mark(self) -> KindMark:
        costs = None if self._planned is None else self._cost_trail.mark(self._planned)
        return KindMark(self.world_was_edited, self.planner.land.state(), costs)

    def rewind(self, mark: KindMark) -> None:
        """Once the world is restored."""
        self.seen_version = -1 if mark.was_edited else self.version
        Part(self.planner.land.state, self._restore_land).put_back(mark.land)
        if mark.costs is None:
            self.saved_costs, self._built_ahead = None, self.cache.lags
        else:
            self._cost_trail.rewind(self._planned, mark.costs)
            self.saved_costs = self._cost_trail.rows

    def _restore_land(self, state: Mapping[str, Any]) -> None:
        self.planner.land.clear()
        self.planner.land.restore(state)

    @property
    def _planned(self) -> Array | None:
        if self.saved_costs is not None:
            return self.saved_costs
        return self.graph.cost if self.cache.lags and self.graph.complete and not self._built_ahead else None

    @cached_property
    def _cost_trail(self) -> CostTrail:
        return CostTrail(self.cache)

    def build_ahead(self, hierarchy: bool) -> None:
        """Build before a tick, where Ctrl-C can end it, what that tick would. No result or state shows it."""
        self._built_ahead |= self.cache.lags and not self.graph.complete
        if self._built_ahead or self.cache.is_current:
            self.cache.update(complete=True, hierarchy=hierarchy and self.cache.may_need_hierarchy())

    def refresh(self, tick: int, mode: str, budget: int, profile: Profile) -> None:
        """Take in walls and floods, and as many other costs as `mode` and `budget` allow."""
        cache, start = self.cache, perf_counter()
        edited = self.world_was_edited or self.planner.misses_changes
        if not (edited or self._any_lagging or self.saved_costs is not None):
            return
        cache.update(complete=True)
        if self._built_ahead:
            # Tables that were built in this tick would lag nowhere.
            cache.catch_up(np.flatnonzero(cache.tables.state.lagging))
            self._built_ahead = False
        if self.saved_costs is not None:
            self._put_back(self.saved_costs)
            self.saved_costs = None
        self.seen_version = self.version
        chunks = _NO_CHUNKS if mode == "never" else self._due_chunks(mode, budget)
        if len(chunks):
            cache.catch_up(chunks)
        if edited or len(chunks):
            self.changed_at = tick
        lap = profile._lap("PathCost", start, len(chunks) * CHUNK)
        profile._lap("HPARebuild", lap, len(chunks))
        profile._lap("HPA", start, 1)
        self._repairs_wait = True

    def _put_back(self, saved: Array) -> None:
        costs, held = saved.reshape(-1, CHUNK), self.graph.cost.reshape(-1, CHUNK)

        def differing(chunks: Ints) -> Ints:
            return np.asarray(chunks[(costs[chunks] != held[chunks]).any(axis=1)])

        if len(chunks := differing(self._cost_trail.doubtful(saved))):
            # A cell that has opened since they were saved gets its true cost, and not one from an undone future.
            self.cache.catch_up(chunks)
            if len(chunks := differing(chunks)):
                self.cache.restore_costs(chunks, costs[chunks])

    def repair_hierarchy(self, profile: Profile) -> None:
        """Before a tick's plans, so that none of them finds many ticks' repairs waiting. No result shows it."""
        if self._repairs_wait and (self.needs_hierarchy or self.changed_at > self.far_since):
            start, self._repairs_wait = (
                perf_counter(),
                self.cache.may_need_hierarchy() and self.cache.maintain_hierarchy(),
            )
            profile._add("HPARebuild", seconds := perf_counter() - start)
            profile._add("HPA", seconds)

    def _due_chunks(self, mode: str, budget: int) -> Ints:
        state = self.cache.tables.state
        chunks = np.flatnonzero(state.lagging)
        self._any_lagging = len(chunks) > 0
        if not len(chunks):
            return chunks
        if mode == "rolling" or len(chunks) > budget:
            walkable = np.flatnonzero(state.least_cost)
            # A change nearly everywhere, such as rain, alters few routes, so it isn't worth the whole budget.
            if mode == "rolling" or 2 * len(chunks) > len(walkable):
                chunks, budget = walkable, max(1, budget // _ROLLING_SHARE)
        turns = np.searchsorted(chunks, self.refresh_from) + np.arange(min(budget, len(chunks)))
        chunks = chunks[turns % len(chunks)]
        self.refresh_from = int(chunks[-1]) + 1
        return np.sort(chunks[state.lagging[chunks]])
