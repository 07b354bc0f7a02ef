"""The movers' part of a tick."""

import math
from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import compress
from time import perf_counter

import numpy as np

from orbway.base._arrays import NO_INTS, Floats, Ints, grown
from orbway.routing._budget import Budget
from orbway.routing._tick_planner import TickPlanner
from orbway.routing._walker import Walker, resolved
from orbway.simulation._clock import GAME_TICK, ticks_between
from orbway.simulation._profile import Profile
from orbway.simulation._tick_events import Events
from orbway.simulation.movers._bodies import Bodies, has_agent
from orbway.simulation.movers._crowd import BROKEN, MOVING, NO_NEED, REMOVED
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._orders import Orders
from orbway.simulation.movers._pacing import Pacing
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._avoidance import TURN_EVERY, Chains, avoid, avoidance_scratch, list_by_cell
from orbway.simulation.movers.motion._walk import walk
from orbway.simulation.movers.planning._better_ways import COMPARE_AFTER, BetterWays
from orbway.simulation.movers.planning._detours import Detours
from orbway.simulation.movers.planning._dispatcher import Dispatcher
from orbway.simulation.movers.planning._goals import batch_of
from orbway.simulation.movers.planning._heeding import Heeding
from orbway.simulation.movers.planning._path_queue import PathQueue
from orbway.simulation.movers.planning._rescue import CELLS_FOR_RESCUE, Rescuer, Rescues
from orbway.simulation.movers.planning._route_monitor import LONGEST_QUEUE, RouteMonitor
from orbway.world._core import core_of
from orbway.world._world import World

_REVIEW_SHARE = 2
"""Pricing routes again may cover this many times fewer cells than planning may."""
_COMPARE_EVERY = 4
"""While any wait for a route, better ways are looked for only in one of so many ticks."""
_SHOCK = 1000
"""A tick in which cuts and rescues use up the budget, and count for this much, makes no plan."""
_AFTERSHOCK_SHARE = 4
"""The plans after a cut find gates to repair, so in the next tick it counts again, this many times less."""
_QUEUE_SHARES = 1 / 4, 5 / 8
"""Of the budget. The path queue gets the first at least, and else what the other plans leave of the second."""
_PLAN_BUDGET, _REFRESH_BUDGET, MOST_BUDGET = 4000, 8, 10**9
"""The first two are for a game's tick. A longer one stands for so many of those, and gets all their budgets."""
_SPARE_PLANNERS = 2
"""So many are kept after their last movers, for a kind that comes and goes."""
_SPACING = 0.6


def _merged(parts: Iterable[Ints]) -> Ints:
    return np.sort(np.concatenate(list(parts)))


class Traffic:
    """Everything about the movers that isn't their public face."""

    def __init__(
        self,
        world: World,
        algorithm: str,
        threads: int,
        refresh: str,
        uniform: bool,
        tick_seconds: float,
        rescue: bool,
        crowding: bool,
    ) -> None:
        self.world, self.algorithm, self.refresh, self.uniform = world, algorithm, refresh, uniform
        self._store = store = core_of(world).store
        self._threads = threads
        self.roster = Roster(store)
        self.kinds: list[MoverClass] = []
        self._spare_planners: deque[TickPlanner] = deque(maxlen=_SPARE_PLANNERS)
        game_ticks = max(round(tick_seconds / GAME_TICK), 1)
        self.plan_budget, self.refresh_budget = _PLAN_BUDGET * game_ticks, _REFRESH_BUDGET * game_ticks
        self.spacing = _SPACING * min(1.0, store.shape.cell_width)
        self.tick_seconds, self.rescue = tick_seconds, rescue
        self._pace = ticks_between(TURN_EVERY, tick_seconds), 1 / tick_seconds
        self._compare_every = ticks_between(_COMPARE_EVERY, tick_seconds)
        self.tick = 0
        """The tick that is running, or else the next."""
        self.remainder = 0.0
        """The part of a tick that `advance` has been given and not yet run."""
        self.has_new_orders = False
        """Whether kinds or orders have come that the next tick may have to compile or build tables for."""
        self._dispatcher = Dispatcher(store, self.roster, self.kinds, algorithm, threads, tick_seconds)
        self.path_queue = PathQueue(store, self.roster, self.kinds, self._dispatcher)
        self._heeding = Heeding(self.roster, self.kinds, self._dispatcher, tick_seconds, threads)
        self.pacing = Pacing(store, self.roster, self.kinds, crowding, tick_seconds, threads)
        self.orders = Orders(store, self.roster, self.kinds)
        self.watch: list[tuple[RouteMonitor, Rescuer, BetterWays]] = []
        self.bodies, self._detours = Bodies(world, self.roster, self.kinds, threads), Detours(self.roster, self.kinds)
        self._chains = Chains(np.zeros(store.nodes, np.int64), np.zeros(0, np.int32), 0)

    def add_kind(self, walker: Walker) -> MoverClass:
        planner = next((spare for spare in self._spare_planners if spare.cache.walker == walker), None)
        if planner is not None:
            self._spare_planners.remove(planner)
        kind = MoverClass(planner or TickPlanner(self.world, walker, uniform=self.uniform, lag=True), len(self.kinds))
        self.kinds.append(kind)
        self.has_new_orders = True
        better_ways = BetterWays(kind, self.roster, self.algorithm, ticks_between(COMPARE_AFTER, self.tick_seconds))
        monitor, rescuer = (
            RouteMonitor(kind, self.roster, self._threads, self.tick_seconds),
            Rescuer(kind, self.roster, self.rescue),
        )
        self.watch.append((monitor, rescuer, better_ways))
        return kind

    def spawn(
        self, nodes: Ints, points: Floats | None, speeds: Floats, radii: Floats, teams: Ints, walker: Walker
    ) -> Ints:
        if not len(nodes):
            return NO_INTS
        walker = resolved(walker, self.world)
        kind = next((kind for kind in self.kinds if kind.walker == walker), None) or self.add_kind(walker)
        rows = self.roster.add(nodes, points, speeds, kind.number)
        kind.count += len(rows)
        kind.planner.settle_in(nodes)
        if radii.any():
            self.bodies.add(rows[radii > 0], radii[radii > 0], teams[radii > 0], kind, self.tick)
            self.has_new_orders = True
        return self.roster.ids[rows]

    def steer(self, rows: Ints, velocities: Floats) -> None:
        """`rows` must differ from each other."""
        if len(soft := rows[~has_agent(self.roster.orders[rows], self.roster.legs[rows])]):
            self.bodies.enrol(soft)
            self.has_new_orders = True
        self.orders.steer(rows, velocities)

    def remove(self, rows: Ints) -> None:
        """`rows` must differ from each other."""
        for number, count in enumerate(np.bincount(self.roster.orders["kind"][rows]).tolist()):
            self.kinds[number].count -= count
        self.path_queue.forget(self.roster.ids[rows])
        self.orders.remove(rows, self.tick)
        self.release_kinds()

    def release_kinds(self) -> None:
        """Drop those that have no movers, and number the rest anew."""
        if all(kind.count for kind in self.kinds):
            return
        numbers, kept = self.roster.orders["kind"], np.array([kind.count > 0 for kind in self.kinds])
        numbers[numbers != REMOVED] = (np.cumsum(kept) - 1)[numbers[numbers != REMOVED]]
        self._spare_planners.extend(kind.planner for kind in self.kinds if not kind.count)
        self.kinds[:], self.watch = list(compress(self.kinds, kept)), list(compress(self.watch, kept))
        for number, kind in enumerate(self.kinds):
            kind.number = number

    def go_back_to(self, kinds: list[MoverClass], watch: list[tuple[RouteMonitor, Rescuer, BetterWays]]) -> None:
        """Take the kinds of a mark whose roster has been restored, and forget what came from the other roster."""
        if kinds != self.kinds:
            planners = [*self._spare_planners, *(kind.planner for kind in self.kinds)]
            in_use = [kind.planner for kind in kinds]
            self._spare_planners = deque((each for each in planners if each not in in_use), _SPARE_PLANNERS)
        self.kinds[:], self.watch = kinds, list(watch)
        self.orders = Orders(self._store, self.roster, self.kinds)
        self.bodies = Bodies(self.world, self.roster, self.kinds, self._threads)

    def patches_in_use(self) -> Ints:
        return np.append(self.roster.patches_in_use(), self.path_queue.patches_in_use())

    def note_orders(self) -> None:
        self.has_new_orders = True

    def kinds_with_far_searches(self) -> set[int]:
        """The numbers of the kinds that are about to search over a hierarchy for the first time."""
        if self.algorithm != "hpa" or all(kind.needs_hierarchy for kind in self.kinds):
            return set()
        waiting = self.roster.waiting()
        waiting = waiting[self.roster.orders["closes"][waiting] == 0]
        return self._dispatcher.far_searchers(waiting, self.tick, self.plan_budget) if len(waiting) else set()

    def prepare(self) -> None:
        """Build now what the first tick would."""
        for kind in self.kinds:
            kind.needs_hierarchy = self.algorithm == "hpa" and kind.cache.reach.can_deny
            kind.cache.update(complete=True, hierarchy=kind.needs_hierarchy)

    def note_edits(self) -> None:
        """Before the weather and the water of a tick, when any change to the world is the program's own."""
        for kind in self.kinds:
            if kind.world_was_edited:
                kind.edited_at = self.tick

    def step(self, profile: Profile) -> Events | None:
        """Run the tick `self.tick`, and give its events if it has any."""
        if not self.kinds:
            return None
        rescues = [self._check(kind, profile) for kind in self.kinds]
        self.roster.unchecked.clear()
        displaced, stranded, pending = rescues[0] if len(rescues) == 1 else map(_merged, zip(*rescues, strict=True))
        self.bodies.make_room(self.tick)
        stuck = self._plan(pending, displaced, profile)
        arrived, crowded = self._move(profile)
        stuck = np.unique(np.concatenate([stuck, stranded, crowded])) if len(stranded) + len(crowded) else stuck
        arrived, boarded = self.orders.carry_on(self._confirmed(arrived), self.tick), self._boarded()
        if len(arrived) or len(stuck) or len(displaced) or len(boarded):
            return Events(arrived, stuck, displaced=displaced, entered_link=boarded)
        return None

    def _check(self, kind: MoverClass, profile: Profile) -> Rescues:
        """Take in the world's changes, and see what they mean for one kind's movers."""
        tick, (monitor, rescuer, _) = self.tick, self.watch[kind.number]
        kind.refresh(tick, self.refresh, self.refresh_budget, profile)
        start = perf_counter()
        suspects, rewired = monitor.check_ways(tick)
        rescues = rescuer.attend(suspects, rewired, tick, self.plan_budget)
        monitor.may_have_opened |= len(rescues.displaced) > 0
        priced = monitor.review(tick, max(1, self.plan_budget // _REVIEW_SHARE))
        monitor.retry_stuck(tick, self.orders.may_follow)
        profile._add("PathCost", count=priced)
        profile._lap("LOS", start, len(suspects) + priced)
        return rescues

    def _plan(self, pending: Ints, displaced: Ints, profile: Profile) -> Ints:
        """Spend what rescues and cuts have left of the budget, and give the ids of those that became stuck."""
        orders, tick, dispatcher = self.roster.orders, self.tick, self._dispatcher
        waiting = self.roster.waiting()
        dispatcher.begin(tick)
        if self.roster.outlooks and (heeds := orders["closes"][waiting] != 0).any():
            start = perf_counter()
            stuck = self._heeding.plan(waiting[heeds], tick, self.plan_budget)
            dispatcher.report(profile, start)
            dispatcher.begin(tick)
            return _merged([stuck, self._plan_for(waiting[~heeds], pending, displaced, profile)])
        return self._plan_for(waiting, pending, displaced, profile)

    def _plan_for(self, waiting: Ints, pending: Ints, displaced: Ints, profile: Profile) -> Ints:
        orders, tick, dispatcher = self.roster.orders, self.tick, self._dispatcher
        unqueued, cut, spent, stuck = self.path_queue.leave_to_dispatcher(waiting), NO_INTS, 0.0, NO_INTS
        if len(waiting):
            cut = orders["asked_at"][unqueued[orders["need"][unqueued] == BROKEN]]
            spent = len(displaced) * CELLS_FOR_RESCUE * bool(len(unqueued)) + int(np.count_nonzero(cut == tick))
            if len(pending):
                waiting, unqueued = (np.setdiff1d(rows, pending, assume_unique=True) for rows in (waiting, unqueued))
        if spent >= max(self.plan_budget, _SHOCK):
            start = perf_counter()
            stuck = np.sort(dispatcher.screen(waiting, displaced))
            dispatcher.report(profile, start)
            return stuck
        for kind in self.kinds:
            kind.repair_hierarchy(profile)
        if len(waiting):
            start, spent = perf_counter(), spent + int(np.count_nonzero(cut == tick - 1)) // _AFTERSHOCK_SHARE
            stuck = self._serve(waiting, unqueued, self.plan_budget - int(spent))
            dispatcher.report(profile, start)
        if len(cut) <= LONGEST_QUEUE and (not len(waiting) or tick % self._compare_every == 0):
            start = perf_counter()
            profile._lap("LOS", start, sum(watch[2].look(tick, self.plan_budget) for watch in self.watch))
        if len(self.bodies.rows) and tick % self._pace[0] == 0:
            start = perf_counter()
            profile._lap("Repath", start, self._detours.look(self.bodies.rows, tick))
        return stuck

    def _serve(self, waiting: Ints, unqueued: Ints, budget: int) -> Ints:
        stuck, spent = self._dispatcher.plan(unqueued, budget, self.plan_budget) if len(unqueued) else (NO_INTS, 0)
        if not len(waiting := waiting[self.roster.orders["need"][waiting] != NO_NEED]):
            return np.sort(stuck)
        least, most = (math.ceil(share * self.plan_budget) for share in _QUEUE_SHARES)
        queued = self.path_queue.work(waiting, self.tick, Budget(max(min(budget, most) - math.ceil(spent), least, 1)))
        return _merged([stuck, queued, self._dispatcher.screen(waiting)])

    def _confirmed(self, arrived: Ints) -> Ints:
        """A wall or a fence may have come between a route's end and the goal beside it. Such a mover goes on."""
        if not len(arrived):
            return arrived
        orders, rows = self.roster.orders, self.roster.rows_of(arrived)
        beside = rows[(orders["adjacent"][rows] != 0) & (orders["falls_short"][rows] == 0)]
        for kind in self.kinds if len(beside) else ():
            own = beside[(orders["kind"][beside] == kind.number) & (orders["asked_at"][beside] <= kind.edited_at)]
            if len(own):
                own = own[~kind.planner.have_arrived(batch_of(kind, self.roster, own))]
                orders["state"][own], orders["need"][own], orders["asked_at"][own] = MOVING, BROKEN, self.tick
        return np.asarray(arrived[orders["state"][rows] != MOVING])

    def _boarded(self) -> Ints:
        """The ids of those that set off along a link in this tick."""
        if not self._store.links.costs:
            return NO_INTS
        rows = self.roster.orders["boarded"].nonzero()[0]
        self.roster.orders["boarded"][rows] = False
        return self.roster.ids[rows]

    def _move(self, profile: Profile) -> tuple[Ints, Ints]:
        """Steer and walk. Gives the ids of those that arrived, and of those that became crowded."""
        roster, start = self.roster, perf_counter()
        crowd, pairs, any_soft = roster.crowd, 0, len(roster) > len(self.bodies.rows)
        self.pacing.begin(self.tick)
        apart = [kind for kind in self.kinds if any_soft and not self.pacing.has_people(kind)]
        if self.spacing and apart:
            heads, following, listing = self._chains
            self._chains = Chains(heads, grown(following, len(crowd.bodies)), listing + 1)
            list_by_cell(crowd, roster.count, len(roster) < roster.count, self._chains)
        for kind in apart:
            pairs += sum(roster.in_parts(partial(self._steer, kind), self._threads))
        start = profile._lap("Avoid", start, pairs)
        parts = [part for kind in apart for part in roster.in_parts(partial(self._walk, kind), self._threads)]
        parts += [self.pacing.walk(kind, self.tick) for kind in self.kinds if any_soft and kind not in apart]
        crowded = NO_INTS
        if len(self.bodies.members):
            done, crowded, busy = self.bodies.move(self.tick, self.tick_seconds)
            parts.append((done, busy))
        self.pacing.end(self.bodies.rows, self.tick)
        arrived, moved = [ids for ids, _ in parts if len(ids)], sum(count for _, count in parts)
        profile._add("PathCost", count=moved)
        profile._lap("Move", start, moved)
        return np.sort(np.concatenate(arrived)) if arrived else NO_INTS, crowded

    def _steer(self, kind: MoverClass, first: int, end: int) -> int:
        crowd, ids, scratch = self.roster.crowd, self.roster.ids, avoidance_scratch(end - first)
        return avoid(
            kind.graph, crowd, ids, self._chains, self.spacing, kind.number, self.tick, self._pace, first, scratch
        )

    def _walk(self, kind: MoverClass, first: int, end: int) -> tuple[Ints, int]:
        terrain, tables, crowd, arrivals = (
            self._store.terrain,
            kind.cache.tables,
            self.roster.crowd,
            np.empty(end - first, np.int64),
        )
        count, moved = walk(
            terrain, tables.graph, tables.rules, crowd, kind.number, self.tick, self.tick_seconds, first, arrivals
        )
        return arrivals[:count], moved
