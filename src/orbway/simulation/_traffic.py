"""The movers' part of a tick."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import TypeVar

import numpy as np

from orbway._arrays import Floats, Ints
from orbway._threads import for_each
from orbway.routing._planner import Scratch
from orbway.routing._walker import Walker
from orbway.simulation._avoidance import avoid, list_by_cell
from orbway.simulation._crowd import BROKEN, IDLE, MOVING, NO_NEED, SENT, STUCK
from orbway.simulation._dispatcher import Dispatcher
from orbway.simulation._escape import Escapes
from orbway.simulation._events import Events
from orbway.simulation._footprints import find_touched, follow_routes
from orbway.simulation._kind import Kind
from orbway.simulation._legs import halt_rows
from orbway.simulation._profile import Profile
from orbway.simulation._roster import Roster
from orbway.simulation._routes import review_routes
from orbway.simulation._stuck import may_go_on
from orbway.simulation._walk import walk
from orbway.world._cost import BLOCKED
from orbway.world._world import World

_T = TypeVar("_T")
_ROWS_FOR_THREAD = 3000
"""Fewer aren't worth waking a thread for."""
_REVIEW_SHARE = 2
"""Pricing routes again may cover this many times fewer cells than planning may."""
_LONGEST_QUEUE = 64
"""While more wait for a route, no other is priced again: it would only wait too."""
_RETRY_EVERY = 8
"""Ticks between looks at whether a way has opened for those that are stuck."""
_SPACING = 0.6
_NO_ROWS = np.empty(0, np.int64)
_NO_PROFILE = np.empty((0, 2))


class Traffic:
    """Everything about the movers that isn't their public face."""

    def __init__(self, world: World, algorithm: str, threads: int, refresh: str, uniform: bool) -> None:
        self.world, self.refresh, self.uniform = world, refresh, uniform
        self._store = store = world._store
        self._threads = threads
        self.roster = Roster(store)
        self.kinds: list[Kind] = []
        self.plan_budget, self.refresh_budget = 4000, 16
        self.spacing = _SPACING * min(1.0, store.shape.cell_width)
        self.tick = 0
        """The tick that is running, or else the next."""
        self.remainder = 0.0
        """The part of a tick that `advance` has been given and not yet run."""
        self._dispatcher = Dispatcher(store, self.roster, algorithm, threads, self._follow)
        self._escapes = Escapes(store.nodes)
        self._heads, self._listings = np.zeros(store.nodes, np.int64), 0
        self._unchecked: list[Ints] = []
        """The ids of movers that may stand where they can't: new ones, and those that found no way out."""
        self._trapped: dict[int, tuple[int, Ints]] = {}
        self._retried: dict[int, int] = {}

    def kind_of(self, walker: Walker) -> Kind:
        for kind in self.kinds:
            if kind.walker == walker:
                return kind
        self.kinds.append(Kind(self.world, walker, len(self.kinds), self.uniform))
        return self.kinds[-1]

    def spawn(self, nodes: Ints, speeds: Floats, walker: Walker) -> Ints:
        rows = self.roster.add(nodes, speeds, self.kind_of(walker).number)
        self._unchecked.append(self.roster.ids[rows])
        return self.roster.ids[rows]

    def send(self, rows: Ints, goals: Ints, adjacent: bool) -> None:
        orders = self.roster.orders
        # A game may repeat an order in every frame, which must not put its movers at the back of the queue.
        new = (
            (orders["goal"][rows] != goals) | (orders["adjacent"][rows] != adjacent) | (orders["state"][rows] != MOVING)
        )
        rows, goals = rows[new], goals[new]
        halt_rows(self._store.layout, self.roster.crowd, rows, True)
        orders["asked_at"][rows[orders["need"][rows] != SENT]] = self.tick
        orders["goal"][rows], orders["adjacent"][rows], orders["failures"][rows] = goals, adjacent, 0
        orders["state"][rows], orders["need"][rows] = MOVING, SENT

    def stop(self, rows: Ints) -> None:
        halt_rows(self._store.layout, self.roster.crowd, rows, True)
        self.roster.orders["state"][rows], self.roster.orders["need"][rows] = IDLE, NO_NEED

    def step(self, profile: Profile) -> Events | None:
        """Run the tick `self.tick`, and give its events if it has any."""
        if not self.kinds:
            return None
        if self._store.lazy:
            with self._store.lock:
                return self._step(profile)
        return self._step(profile)

    def _step(self, profile: Profile) -> Events | None:
        roster, stuck = self.roster, _NO_ROWS
        newcomers = self._rows_of(np.concatenate(self._unchecked)) if self._unchecked else _NO_ROWS
        for kind in self.kinds:
            kind.refresh(self.tick, self.refresh, self.refresh_budget, profile)
            start = perf_counter()
            checked = self._check_ways(kind, newcomers) + self._review(kind, profile)
            if self.tick % _RETRY_EVERY == 0:
                self._retry_stuck(kind)
            profile._lap("LOS", start, checked)
        self._unchecked.clear()
        waiting = np.flatnonzero(roster.orders["need"])
        if len(waiting):
            stuck = self._dispatcher.plan(waiting, self.kinds, self.tick, self.plan_budget, profile)
        arrived = self._move(profile)
        return Events(arrived, stuck) if len(arrived) or len(stuck) else None

    def _rows_of(self, ids: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.roster.ids, ids))

    def _in_parts(self, job: Callable[[int, int], _T]) -> list[_T]:
        """Run `job(first, end)` over all rows, on threads if they are many."""
        count = self.roster.count
        parts = min(self._threads, count // _ROWS_FOR_THREAD)
        if parts <= 1:
            return [job(0, count)]
        results: dict[int, _T] = {}

        def run(part: int) -> None:
            results[part] = job(count * part // parts, count * (part + 1) // parts)

        for_each(run, parts, parts)
        return [results[part] for part in range(parts)]

    def _check_ways(self, kind: Kind, newcomers: Ints) -> int:
        """Free the movers that can't stand where they are, and end the routes that are cut. Gives those checked."""
        roster, (everything, lost) = self.roster, kind.losses()
        suspects = [newcomers] if len(newcomers) else []
        if everything:
            suspects.append(np.arange(roster.count))
        elif lost is not None:
            touched = np.empty(roster.count, np.int64)
            suspects += self._in_parts(
                lambda first, end: touched[first:][
                    : find_touched(roster.crowd, kind.number, lost, first, touched[first:end])
                ]
            )
        if kind.number in self._trapped and self._trapped[kind.number][0] != kind.reshapings:
            suspects.append(self._rows_of(self._trapped.pop(kind.number)[1]))
        if not suspects:
            return 0
        rows = np.unique(np.concatenate(suspects))
        rows = rows[roster.orders["kind"][rows] == kind.number]
        buried = kind.planner.query(partial(self._inspect, kind, rows))
        if len(buried):
            self._free(kind, buried)
        return len(rows)

    def _inspect(self, kind: Kind, rows: Ints, _: Scratch) -> Ints:
        """Within a query: follow the routes of `rows`, and give those in cells that aren't walkable."""
        nodes = self.roster.bodies["node"][rows].astype(np.int64)
        if self._store.lazy:
            kind.planner.tables.prepare(nodes)
        self._follow(kind, rows)
        return rows[kind.graph.cost[self.roster.bodies["node"][rows]] == BLOCKED]

    def _follow(self, kind: Kind, rows: Ints) -> None:
        roster = self.roster
        while len(rows):
            done, roster.prints_used = follow_routes(kind.graph, roster.crowd, rows, roster.prints_used, self.tick)
            rows = rows[done:]
            if len(rows) and not kind.planner.tables.prepare_missed():
                roster.make_room_for_prints()

    def _free(self, kind: Kind, rows: Ints) -> None:
        roster, planner = self.roster, kind.planner
        orders, exits = roster.orders, {}
        halt_rows(self._store.layout, roster.crowd, rows, False)
        moving = rows[(orders["state"][rows] == MOVING) & ~np.isin(orders["need"][rows], (BROKEN, SENT))]
        orders["need"][moving], orders["asked_at"][moving] = BROKEN, self.tick
        trapped = [self._trapped.get(kind.number, (0, _NO_ROWS))[1]]
        for row in rows.tolist():
            order, node = orders[row], int(roster.bodies["node"][row])
            goal = int(order["goal"]) if order["state"] in (MOVING, STUCK) else None
            plight = (node, goal, bool(order["adjacent"]))
            if plight not in exits:
                exits[plight] = planner.query(
                    lambda scratch, plight=plight: self._escapes.way_out(planner, scratch, *plight)
                )
            if exits[plight] is None:
                trapped.append(roster.ids[row : row + 1])
            else:
                roster.place(np.array([row]), np.array([exits[plight]]))
        if len(trapped) > 1:
            self._trapped[kind.number] = kind.reshapings, np.unique(np.concatenate(trapped))
        self._retried.pop(kind.number, None)

    def _review(self, kind: Kind, profile: Profile) -> int:
        """Price routes again, to find those that are much dearer and the waypoints that aren't needed."""
        roster = self.roster
        if np.count_nonzero(roster.orders["need"]) > _LONGEST_QUEUE:
            return 0
        first, skipped = int(np.searchsorted(roster.ids, kind.review_from)), np.empty(roster.count, np.int64)
        ticks, budget = (self.tick, kind.changed_at), max(1, self.plan_budget // _REVIEW_SHARE)

        def review(commit: bool) -> tuple[int, int, int]:
            rules = kind.planner.tables.rules
            return review_routes(
                kind.graph, rules, roster.crowd, kind.number, ticks, first, budget, _NO_PROFILE, skipped, commit
            )

        def rehearse(_: Scratch) -> None:
            review(False)
            while kind.planner.tables.prepare_missed():
                review(False)

        if self._store.lazy:
            kind.planner.query(rehearse)
        skips, cells, last = review(True)
        if last >= 0:
            kind.review_from = int(roster.ids[last]) + 1
            self._follow(kind, skipped[:skips])
        profile._add("PathCost", count=cells)
        return cells

    def _retry_stuck(self, kind: Kind) -> None:
        if not self._store.lazy and self._retried.get(kind.number) == kind.reshapings:
            return
        orders = self.roster.orders
        rows = np.flatnonzero(orders["state"] == STUCK)
        rows = rows[(orders["kind"][rows] == kind.number) & (orders["need"][rows] == NO_NEED)]
        if len(rows):
            rows = rows[may_go_on(kind.planner, orders[rows], self.roster.bodies["node"][rows], self.tick)]
            orders["need"][rows], orders["asked_at"][rows] = SENT, self.tick
        self._retried[kind.number] = kind.reshapings

    def _move(self, profile: Profile) -> Ints:
        """Steer and walk, and give the ids of those that arrived."""
        roster, start = self.roster, perf_counter()
        crowd, tick, pairs = roster.crowd, self.tick, 0
        self._listings += 1
        if self.spacing:
            list_by_cell(crowd, roster.count, self._heads, self._listings)
        for kind in self.kinds:
            steer = partial(avoid, kind.graph, crowd, self._heads, self._listings, self.spacing, kind.number, tick)
            pairs += sum(self._in_parts(steer))
        start = profile._lap("Avoid", start, pairs)
        parts = [part for kind in self.kinds for part in self._in_parts(partial(self._walk, kind))]
        arrived, moved = [ids for ids, _ in parts if len(ids)], sum(count for _, count in parts)
        profile._add("PathCost", count=moved)
        profile._lap("Move", start, moved)
        return np.sort(np.concatenate(arrived)) if arrived else _NO_ROWS

    def _walk(self, kind: Kind, first: int, end: int) -> tuple[Ints, int]:
        tables, arrivals = kind.planner.tables, np.empty(end - first, np.int64)
        count, moved = walk(
            self._store.terrain, tables.graph, tables.rules, self.roster.crowd, kind.number, self.tick, first, arrivals
        )
        return arrivals[:count], moved
