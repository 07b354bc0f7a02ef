"""The movers' part of a tick."""

from functools import partial
from time import perf_counter

import numpy as np

from orbway._arrays import Floats, Ints
from orbway.routing._walker import Walker
from orbway.simulation._clock import ticks_between
from orbway.simulation._events import Events
from orbway.simulation._profile import Profile
from orbway.simulation.movers._crowd import IDLE, MOVING, NO_NEED, SENT
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._avoidance import TURN_EVERY, avoid, list_by_cell
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.motion._walk import walk
from orbway.simulation.movers.planning._dispatcher import Dispatcher
from orbway.simulation.movers.planning._route_monitor import RouteMonitor
from orbway.world._core import core_of
from orbway.world._world import World

_REVIEW_SHARE = 2
"""Pricing routes again may cover this many times fewer cells than planning may."""
_SPACING = 0.6
_NO_ROWS = np.empty(0, np.int64)


class Traffic:
    """Everything about the movers that isn't their public face."""

    def __init__(
        self, world: World, algorithm: str, threads: int, refresh: str, uniform: bool, tick_seconds: float
    ) -> None:
        self.world, self.algorithm, self.refresh, self.uniform = world, algorithm, refresh, uniform
        self._store = store = core_of(world).store
        self._threads = threads
        self.roster = Roster(store)
        self.kinds: list[MoverClass] = []
        self.plan_budget, self.refresh_budget = 4000, 8
        self.spacing = _SPACING * min(1.0, store.shape.cell_width)
        self.tick_seconds = tick_seconds
        self._pace = ticks_between(TURN_EVERY, tick_seconds), 1 / tick_seconds
        self.tick = 0
        """The tick that is running, or else the next."""
        self.remainder = 0.0
        """The part of a tick that `advance` has been given and not yet run."""
        self.has_new_orders = False
        """Whether kinds or orders have come that the next tick may have to compile or build tables for."""
        self._dispatcher = Dispatcher(store, self.roster, self.kinds, algorithm, threads)
        self._monitors: list[RouteMonitor] = []
        self._heads, self._listings = np.zeros(store.nodes, np.int64), 0

    def add_kind(self, walker: Walker) -> MoverClass:
        kind = MoverClass(self.world, walker, len(self.kinds), self.uniform)
        self.kinds.append(kind)
        self.has_new_orders = True
        self._monitors.append(RouteMonitor(kind, self.roster, self._threads))
        return kind

    def spawn(self, nodes: Ints, speeds: Floats, walker: Walker) -> Ints:
        kind = next((kind for kind in self.kinds if kind.walker == walker), None) or self.add_kind(walker)
        rows = self.roster.add(nodes, speeds, kind.number)
        return self.roster.ids[rows]

    def send(self, rows: Ints, goals: Ints, adjacent: bool) -> None:
        orders = self.roster.orders
        # A game may repeat an order in every frame, which must not put its movers at the back of the queue.
        new = (
            (orders["goal"][rows] != goals) | (orders["adjacent"][rows] != adjacent) | (orders["state"][rows] != MOVING)
        )
        rows, goals = rows[new], goals[new]
        self.has_new_orders |= len(rows) > 0 and self._store.is_whole
        halt_rows(self._store.layout, self.roster.crowd, rows, True)
        orders["asked_at"][rows[orders["need"][rows] != SENT]] = self.tick
        orders["goal"][rows], orders["adjacent"][rows], orders["failures"][rows] = goals, adjacent, 0
        orders["state"][rows], orders["need"][rows] = MOVING, SENT

    def stop(self, rows: Ints) -> None:
        halt_rows(self._store.layout, self.roster.crowd, rows, True)
        self.roster.orders["state"][rows], self.roster.orders["need"][rows] = IDLE, NO_NEED

    def kinds_with_far_searches(self) -> set[int]:
        """The numbers of the kinds that are about to search over a hierarchy for the first time."""
        if self.algorithm != "hpa" or all(kind.needs_hierarchy for kind in self.kinds):
            return set()
        waiting = self.roster.orders["need"].nonzero()[0]
        return self._dispatcher.far_searchers(waiting, self.plan_budget) if len(waiting) else set()

    def prepare(self) -> None:
        """Build now what the first tick would."""
        for kind in self.kinds:
            kind.needs_hierarchy = self.algorithm == "hpa" and self._store.is_whole
            kind.cache.update(complete=True, hierarchy=kind.needs_hierarchy)

    def step(self, profile: Profile) -> Events | None:
        """Run the tick `self.tick`, and give its events if it has any."""
        if not self.kinds:
            return None
        tick, stuck = self.tick, _NO_ROWS
        for kind, monitor in zip(self.kinds, self._monitors, strict=True):
            kind.refresh(tick, self.refresh, self.refresh_budget, profile)
            start = perf_counter()
            followed, priced = monitor.check_ways(tick), monitor.review(tick, max(1, self.plan_budget // _REVIEW_SHARE))
            monitor.retry_stuck(tick)
            profile._add("PathCost", count=priced)
            profile._lap("LOS", start, followed + priced)
        if len(waiting := self.roster.orders["need"].nonzero()[0]):
            stuck = self._dispatcher.plan(waiting, tick, self.plan_budget, profile)
        arrived = self._move(profile)
        return Events(arrived, stuck) if len(arrived) or len(stuck) else None

    def _move(self, profile: Profile) -> Ints:
        """Steer and walk, and give the ids of those that arrived."""
        roster, start = self.roster, perf_counter()
        crowd, pairs = roster.crowd, 0
        self._listings += 1
        if self.spacing:
            list_by_cell(crowd, roster.count, self._heads, self._listings)
        for kind in self.kinds:
            pairs += sum(roster.in_parts(partial(self._steer, kind), self._threads))
        start = profile._lap("Avoid", start, pairs)
        parts = [part for kind in self.kinds for part in roster.in_parts(partial(self._walk, kind), self._threads)]
        arrived, moved = [ids for ids, _ in parts if len(ids)], sum(count for _, count in parts)
        profile._add("PathCost", count=moved)
        profile._lap("Move", start, moved)
        return np.sort(np.concatenate(arrived)) if arrived else _NO_ROWS

    def _steer(self, kind: MoverClass, first: int, end: int) -> int:
        crowd, turns = self.roster.crowd, np.empty(end - first, np.int64)
        return avoid(
            kind.graph,
            crowd,
            self._heads,
            self._listings,
            self.spacing,
            kind.number,
            self.tick,
            self._pace,
            first,
            turns,
        )

    def _walk(self, kind: MoverClass, first: int, end: int) -> tuple[Ints, int]:
        tables, arrivals = kind.cache.tables, np.empty(end - first, np.int64)
        count, moved = walk(
            self._store.terrain,
            tables.graph,
            tables.rules,
            self.roster.crowd,
            kind.number,
            self.tick,
            self.tick_seconds,
            first,
            arrivals,
        )
        return arrivals[:count], moved
