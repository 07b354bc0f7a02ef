"""One request on its way to an answer: run to its end at once, or a slice at a time."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Array, Bools, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.routing._areas import facing, on_rim
from orbway.routing._budget import Budget
from orbway.routing._cache import GraphCache
from orbway.routing._ends import are_open, closing_times, ends_of, goal_served
from orbway.routing._land import Land
from orbway.routing._query import OutOfBudgetError, Pocket, Query
from orbway.routing._reach import NO
from orbway.routing._request import MAX_COST_ROUNDING, WIDEST_RANGE, Goals, Request
from orbway.routing._scratch import Scratch
from orbway.routing._sliced import FRONT_KEYS, SlicedSearch
from orbway.routing._status import Found, Status
from orbway.routing.any_angle._routes import at_any_angle
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.graph._rules import SHORTEST_STEP
from orbway.routing.search._closest import closest_among, closest_passing, distances
from orbway.routing.search._search import NO_PAUSE
from orbway.store._lasting import checked_lasting, lasting_to_keys
from orbway.store._layout import SIDE
from orbway.store._slots import StoreFullError

_PAGED_RINGS = 4
"""Of patches round a goal, in which a paged world is looked through for the closest cell."""
_MOST_PAGED_CELLS = 1 << 18
"""That a sliced search expands in a paged world. What is farther round is better left to a journey."""
_SLICE_PRICE = 150
_CELLS_FOR_CLOSEST = 2000
_ARRAYS = ("stand_ins", "apart")
PLAN_KEYS = (
    *("cells", "adjacent", "within", "aims", "partial", "falls_short", "is_choosing", *_ARRAYS),
    *(f"{front}.{key}" for front in ("back", "probe") for key in FRONT_KEYS),
)


def closest_walkable(cache: GraphCache, node: int, within: float = math.inf) -> Ints:
    """Within a query: the walkable cells that tie for closest, `within` metres."""
    return closest_passing(cache.store, np.array([node]), cache.walkable, _rings_of(cache), within)


def _rings_of(cache: GraphCache) -> float:
    return _PAGED_RINGS if cache.store.paging else math.inf


class Plan:
    """Where a `partial` request has no way, the closest cells that aren't known to be out of reach stand in for its
    goals. Each search that fails shows more cells to be so, until one succeeds."""

    def __init__(self, cache: GraphCache, land: Land, request: Request) -> None:
        self._cache, self._land, self.request = cache, land, request
        self._falls_short = self._is_choosing = False
        self._stand_ins = self._apart = NO_INTS
        """Lasting numbers, as are those of the start's pocket."""
        self._reached: Pocket | None = None
        self._search: SlicedSearch | None = None

    def run(self, scratch: Scratch) -> Found:
        """Within a query."""
        cache, request = self._cache, self.request
        query, start = Query(cache, scratch, request.max_nodes), cache.nodes(np.array([request.start])).item()
        timed = cache.tables.graph.timetable.applies
        starts = cache.nodes(request.area) if len(request.area) else np.array([start])
        if (timed or len(request.area)) and not len(starts := starts[are_open(cache, starts)]):
            return Found(Status.START_BLOCKED)
        start, is_area = starts.item(0), len(starts) > 1
        if is_area and request.partial and len(request.goals.cells):
            start = cache.nodes(facing(cache.store.shape, cache.numbers(starts), request.goals.cells)[:1]).item()
        algorithm = "astar" if timed or request.algorithm == "any_angle" else request.algorithm
        goals = request.goals
        ends = (
            cache.nodes(goals.cells) if len(goals.cells) == 1 and goals.are_plain and not (timed or is_area) else None
        )
        ends = ends_of(cache, scratch, goals)[1] if ends is None else ends

        def search(ends: Ints) -> Found:
            return query.from_any(starts, ends, self._latest(ends)) if is_area else query.to_any(start, ends, algorithm)

        try:
            while self._is_in_vain(found := search(ends)):
                if found.status is Status.UNREACHABLE and not cache.reach.decides:
                    self._learn(self._pocket(query, start, ends))
                if not len(ends := self._closest(start, _rings_of(cache))):
                    self._learn(query.pocket(start, NO_INTS, math.inf))
                    ends = self._closest(start, 0)
        except OutOfBudgetError:
            return Found(Status.OUT_OF_BUDGET, expanded=query.expanded)
        if request.algorithm == "any_angle" and not timed:
            ends = found.path[-1:].astype(np.int64) if self._falls_short else ends
            found = at_any_angle(cache, scratch, request.max_nodes, found, ends)
        return self._answer(scratch, found)

    def advance(self, start: int, budget: Budget, take: Callable[[list[Found]], object]) -> bool:
        """Search on from the cell where the walker now is, exactly, and tell whether that has ended.

        The one answer goes to `take`, within a query. After one that is FOUND, the plan can serve another start.
        """

        def work(scratch: Scratch) -> bool:
            if (found := self._slice(scratch, start, budget)) is not None:
                take([self._answer(scratch, found)])
            return found is not None

        try:
            return budget.pay_fee(_SLICE_PRICE) and self._cache.query(work)
        except StoreFullError:
            self._search = None
            take([Found(Status.OUT_OF_BUDGET)])
            return True

    def knows_ways(self, nodes: Ints) -> Bools:
        """After an answer that is FOUND: the other starts for which `known_ways` can give one."""
        return np.zeros(len(nodes), np.bool_) if self._search is None else self._search.has_settled(nodes)

    def known_ways(self, nodes: Ints, take: Callable[[list[Found]], object]) -> None:
        """One is UNREACHABLE where steps have changed so that it can't be read off."""

        def read(scratch: Scratch) -> None:
            assert self._search is not None
            take([self._answer(scratch, self._search.way_from(scratch, node)) for node in nodes.tolist()])

        with suppress(StoreFullError):
            self._cache.query(read)

    def _slice(self, scratch: Scratch, start: int, budget: Budget) -> Found | None:
        cache, land, goals = self._cache, self._land, self.request.goals
        if not land.make(lasting_to_keys(cache.store.shape, np.array([start])), budget):
            return None
        starts = cache.nodes(np.array([start]))
        if not cache.walkable(starts)[0]:
            return Found(Status.START_BLOCKED)
        while True:
            if self._is_choosing and not self._choose_in_slices(starts.item(), budget):
                return None
            if self._search is None:
                if not (self._falls_short or land.make(self._round_goals(_rings_to_cover(cache, goals)), budget)):
                    return None
                ends = cache.nodes(self._stand_ins) if self._falls_short else ends_of(cache, scratch, goals)[1]
                if cache.reach.between(starts, ends, True).any() or (self._falls_short and not len(ends)):
                    self._search = SlicedSearch(cache, land, ends)
            if self._search is None:
                outcome: Found | Pocket | None = Found(Status.UNREACHABLE if len(ends) else Status.GOAL_BLOCKED)
            else:
                most = NO_PAUSE if land.is_free else _MOST_PAGED_CELLS
                outcome = self._search.advance(scratch, starts.item(), budget, most)
                is_unread = isinstance(outcome, Found) and outcome.status is Status.UNREACHABLE
                # Steps have changed under the search. If it ran out, islands tell whether there is another way now.
                if is_unread or (isinstance(outcome, Pocket) and cache.reach.decides):
                    self._search = None
                    return None
            if isinstance(outcome, Pocket):
                self._learn(outcome)
                outcome = Found(Status.UNREACHABLE)
            if outcome is None or not self._is_in_vain(outcome):
                return outcome
            self._search, self._is_choosing = None, True

    def _choose_in_slices(self, start: int, budget: Budget) -> bool:
        """Find the stand-ins, and tell whether the budget was enough for that."""
        cache, ends = self._cache, NO_INTS
        if self._reached is None and self._land.is_free and not budget.pay(_CELLS_FOR_CLOSEST):
            return False
        for rings in (math.inf,) if self._land.is_free or self._reached else range(1, _PAGED_RINGS + 1):
            if rings < math.inf and not self._land.make(self._round_goals(int(rings)), budget):
                return False
            ends = self._closest(start, rings)
            metres = distances(cache.store, ends[:1], cache.nodes(self.request.goals.cells)).min(initial=math.inf)
            if metres <= rings * SIDE * SHORTEST_STEP * cache.store.shape.cell_width:
                break
        self._stand_ins, self._is_choosing, self._reached = cache.numbers(ends), False, None
        return True

    def _round_goals(self, rings: int) -> Ints:
        return self._land.around(lasting_to_keys(self._cache.store.shape, self.request.goals.cells), rings)

    def _is_in_vain(self, found: Found) -> bool:
        """Whether a search has failed, and another is to end as close as it can."""
        failed = found.status in (Status.UNREACHABLE, Status.GOAL_BLOCKED)
        in_vain = failed and self.request.partial and len(self.request.goals.cells) > 0
        self._falls_short |= in_vain
        return in_vain

    def _latest(self, ends: Ints) -> float:
        """No way that weighs more gets to one of `ends` before it closes."""
        cache, timetable = self._cache, self._cache.tables.graph.timetable
        if not timetable.applies:
            return math.inf
        seconds = closing_times(cache, ends).max(initial=0) - timetable.depart
        return float(seconds * timetable.speed / weight_to_metres(cache.store.shape, 1.0) * MAX_COST_ROUNDING)

    def _pocket(self, query: Query, start: int, ends: Ints) -> Pocket:
        """A paged world has no end, so there a walker that is too late is followed only for a while longer."""
        cache, timetable, seconds = self._cache, self._cache.tables.graph.timetable, math.inf
        if timetable.applies and cache.store.paging:
            seconds = 2 * (closing_times(cache, ends).max() - timetable.depart)
        pocket = query.pocket(start, ends, seconds * timetable.speed / weight_to_metres(cache.store.shape, 1.0))
        return pocket._replace(until=timetable.depart + seconds)

    def _learn(self, pocket: Pocket) -> None:
        numbers = np.sort(self._cache.numbers(pocket.nodes))
        if pocket.holds_start:
            self._reached = pocket._replace(nodes=numbers)
        else:
            self._apart = np.union1d(self._apart, numbers)

    @cached_property
    def _rims(self) -> Ints:
        """The goals' cells, without those that lie inside an area."""
        goals = self.request.goals
        return goals.cells if goals.places is None else goals.cells[on_rim(self._cache.store.shape, goals)]

    def _closest(self, start: int, rings: float) -> Ints:
        """The closest cells to the goals, among those that the start may yet reach."""
        cache, reached, targets = self._cache, self._reached, self._cache.nodes(self._rims)
        if reached is not None and reached.until == math.inf:
            return closest_among(cache.store, cache.nodes(reached.nodes), targets)

        def may_reach(nodes: Ints) -> Array:
            passing = are_open(cache, nodes)
            if len(self._apart):
                passing &= ~np.isin(cache.numbers(nodes), self._apart)
            if reached is not None:
                passing &= np.isin(cache.numbers(nodes), reached.nodes) | (closing_times(cache, nodes) > reached.until)
            passing[passing] = cache.reach.between(np.array([start]), nodes[passing]) != NO
            return passing

        return closest_passing(cache.store, targets, may_reach, rings)

    def _answer(self, scratch: Scratch, found: Found) -> Found:
        cache, goals = self._cache, self.request.goals
        if not len(found.path):
            none_given = not len(goals.cells) and found.status is Status.GOAL_BLOCKED
            return Found(Status.UNREACHABLE) if none_given else found
        if goals.size > 1:
            found = found._replace(goal=int(goals.place_of(goal_served(cache, scratch, goals, found.path.item(-1)))))
        return found._replace(status=Status.PARTIAL) if self._falls_short else found

    def state(self) -> State:
        """Of one that is run in slices, and so has no conditions."""
        cells, adjacent, within, aims = self.request.goals[:4]
        state = {
            "cells": cells,
            "adjacent": bool(np.any(adjacent)),
            "within": float(np.max(within)),
            "aims": np.full((len(cells), 3), math.nan) if aims is None else aims,
            "partial": self.request.partial,
            "falls_short": self._falls_short,
            "is_choosing": self._is_choosing,
            **{name: getattr(self, f"_{name}") for name in _ARRAYS},
        }
        return state | (self._search.state() if self._search else {})

    @staticmethod
    def restored(cache: GraphCache, land: Land, state: Mapping[str, Any]) -> "Plan":
        """Within `_saved.reading`."""
        shape, flags = cache.store.shape, ("adjacent", "partial", "falls_short", "is_choosing")
        adjacent, partial, *stage = (_checks.flag(name, _saved.entry(state, name)) for name in flags)
        cells, within = checked_lasting(shape, state, "cells"), _saved.entry(state, "within")
        if not len(cells):
            raise DamagedStateError("a search has no goal.")
        aims = _saved.array(state, "aims", np.float64, (len(cells), 3), -1e30, 1e30)
        goals = Goals(
            cells, adjacent, _checks.number("within", within, 0, 1.001 * WIDEST_RANGE * shape.cell_width), aims
        )
        plan = Plan(cache, land, Request(0, goals, partial=partial))
        plan._falls_short, plan._is_choosing = stage
        plan._stand_ins, plan._apart = (checked_lasting(shape, state, name) for name in _ARRAYS)
        if _saved.part(state, "back"):
            plan._search = SlicedSearch.restored(cache, land, state)
        return plan


def _rings_to_cover(cache: GraphCache, goals: Goals) -> int:
    """The rings of patches round their own that hold all cells in which a walker has arrived at goals."""
    widths = np.max(goals.within) / cache.store.shape.cell_width + np.any(goals.adjacent) * cache.walker.width
    return math.ceil(widths / (SIDE * SHORTEST_STEP))
