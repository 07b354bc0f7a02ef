"""Asking the planner for the routes of the movers that wait for one, within a budget of path cells for each tick.

A search that needs more than its share of that goes to the path queue.
"""

import threading
from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Int32s, Ints
from orbway.routing._budget import Budget
from orbway.routing._request import Goals
from orbway.routing._status import (
    FOUND,
    GOAL_BLOCKED,
    OUT_OF_BUDGET,
    PARTIAL,
    START_BLOCKED,
    STATUSES,
    UNREACHABLE,
    Found,
)
from orbway.routing._tick_planner import Batch
from orbway.routing.lines._smoothing import SmoothedPaths, smooth_all
from orbway.simulation._clock import ticks_between
from orbway.simulation._profile import Profile
from orbway.simulation.movers._crowd import CLIMBING, DEARER, MOVING, NO_NEED, QUEUED, STUCK, UNQUEUED
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.planning._goals import (
    batch_of,
    errands_of,
    foretell_goals,
    near_choices,
    numbered,
    obstacles,
    request_of,
)
from orbway.simulation.movers.planning._routes import lay_routes
from orbway.simulation.movers.planning._turns import LEAST_CROWD, Turn, next_turn
from orbway.store._chunks import ChunkStore

_FAR = 64
"""A path of more cells shows that a kind's searches use the hierarchy."""
_CLOSE = 4
"""In cell widths."""
_SCREEN_EVERY = 16
"""A game's ticks between looks at whether a mover that waits has any way at all."""

_GoalsOf = Callable[[int], Goals]


class Dispatcher:
    """What it plans, and in which tick, depends on coordinates and counts alone."""

    def __init__(
        self, store: ChunkStore, roster: Roster, kinds: list[MoverClass], algorithm: str, threads: int, seconds: float
    ) -> None:
        self._store, self._roster, self._kinds, self._algorithm = store, roster, kinds, algorithm
        self._threads, self._screen_every = threads, ticks_between(_SCREEN_EVERY, seconds)
        self._lock = threading.Lock()
        self._outcomes: dict[int, int] = {}
        """By row, those of this turn's searches."""
        self._is_far = False
        """Whether a long path has been laid since this was last cleared."""
        self._tick, self._pulling, self._pulled, self._expanded, self._plans = 0, 0.0, 0, 0, 0

    def begin(self, tick: int) -> None:
        self._tick, self._pulling, self._pulled, self._expanded, self._plans = tick, 0.0, 0, 0, 0

    def report(self, profile: Profile, start: float) -> None:
        """All that was planned since `begin`."""
        profile._add("StringPull", self._pulling, self._pulled)
        profile._add("PathCost", count=self._expanded)
        profile._lap("Repath", start, self._plans)

    def plan(self, waiting: Ints, budget: int, whole_budget: int) -> tuple[Ints, float]:
        """Serve the most urgent of the `waiting` rows. Gives the ids of those that become stuck, and the price.

        A crowd's field serves many ticks, so its size goes by the `whole_budget`, and not by what is left of that.
        """
        orders, self._outcomes, spent = self._roster.orders, {}, 0.0
        rows, crowds, _, urgent, price = self._turn(waiting, budget)
        alone, share = rows[crowds < 0], max(budget, 1) / max(len(rows), 1)
        for kind in self._kinds if len(alone) else ():
            if len(own := alone[orders["kind"][alone] == kind.number]):
                spent += self._serve_alone(kind, own, self._heading_for_targets(kind, own), share)
        for crowd in sorted(set(crowds.tolist()) - {-1}):
            self._serve_crowd(rows[crowds == crowd], urgent, whole_budget)
        failed = np.array([row for row in rows.tolist() if self._outcomes.get(row, FOUND) > PARTIAL], np.int64)
        if not len(failed):
            return NO_INTS, max(price, spent)
        spent += self._fall_short(failed, budget, share)
        outcomes = np.array([self._outcomes.get(row, FOUND) for row in failed.tolist()])
        orders["stage"][failed[outcomes == OUT_OF_BUDGET]] = QUEUED
        is_final = (outcomes > PARTIAL) & (outcomes != OUT_OF_BUDGET)
        return self.fail(failed[is_final], outcomes[is_final]), max(price, spent)

    def screen(self, waiting: Ints, displaced: Ints = NO_INTS) -> Ints:
        """Of a share of the rows that wait, and all that were `displaced`, stop those that are known to wait in vain.

        Gives the ids of those that weren't stuck before.
        """
        roster, orders, ids = self._roster, self._roster.orders, self._roster.ids[waiting]
        is_due = (ids + self._tick) % self._screen_every == 0
        rows = waiting[is_due | np.isin(ids, displaced) if len(displaced) else is_due]
        needs, stuck = orders["need"][rows], [NO_INTS]
        rows = rows[(needs != NO_NEED) & (needs != DEARER) & (roster.legs["mode"][rows] < CLIMBING)]
        for kind in self._kinds if len(rows) else ():
            if kind.cache.reach.can_deny and len(own := rows[orders["kind"][rows] == kind.number]):
                outcomes = obstacles(kind, roster, own, roster.bodies["node"][own].astype(np.int64))
                if np.count_nonzero(outcomes != FOUND):
                    hopeless = np.where(orders["partial"][own], outcomes == START_BLOCKED, outcomes != FOUND)
                    stuck.append(self.fail(own[hopeless], outcomes[hopeless]))
        return np.concatenate(stuck)

    def far_searchers(self, waiting: Ints, tick: int, budget: int) -> set[int]:
        """The kinds of those `waiting` that the next tick would give a search of their own over the hierarchy."""
        self._tick = tick
        rows, crowds, widths, *_ = self._turn(waiting, budget)
        numbers = set(self._roster.orders["kind"][rows[(crowds < 0) & (widths > _FAR)]].tolist())
        return {number for number in numbers if self._kinds[number].cache.reach.can_deny}

    def serve(
        self,
        kind: MoverClass,
        rows: Ints,
        goals: list[Goals] | None,
        found: list[Found],
        smoothed: SmoothedPaths | None = None,
    ) -> None:
        """Within a query: start movers on the paths that were `found`, and end their waiting.

        With their `goals`, each takes the one that its path serves for its own.
        """
        roster, orders = self._roster, self._roster.orders
        falls_short = np.array([STATUSES.index(each.status) == PARTIAL for each in found])
        with self._lock:
            orders["falls_short"][rows], orders["reason"][rows] = falls_short, FOUND
            self._close(rows, MOVING, falls_short)
            for row, own, each in zip(rows.tolist(), goals or (), found, strict=False):
                roster.aim(np.array([row]), kind.cache.nodes(own.cells[each.goal, None]))
                if own.aims is not None and orders["target"][row]:
                    roster.legs["aim"][row] = own.aims[0]
        self.lay(kind, rows, [each.path for each in found], smoothed)

    def lay(self, kind: MoverClass, rows: Ints, paths: list[Int32s], given: SmoothedPaths | None = None) -> None:
        """Within a query: smooth paths, unless that is `given`, and start movers on them."""
        roster, cache, start = self._roster, kind.cache, perf_counter()
        smoothed = given or smooth_all(cache, paths)
        seconds = perf_counter() - start
        with self._lock:
            self._pulling, self._pulled = self._pulling + seconds, self._pulled + len(smoothed.nodes)
            at = roster.take_waypoints(int(smoothed.sizes[:, 0].sum()))
            cache.until_supplied(lambda graph: lay_routes(graph, roster.crowd, rows, smoothed, at))
            roster.follow_routes(cache, rows, self._tick)

    def fail(self, rows: Ints, outcomes: Array) -> Ints:
        """Make movers stuck, unless they have goals left to try. Gives the ids of those that weren't stuck before."""
        if not len(rows):
            return NO_INTS
        if self._roster.orders["choices"][rows].any():
            goes_on = np.array([self._strike_out(*pair) for pair in zip(rows.tolist(), outcomes.tolist(), strict=True)])
            rows, outcomes = rows[~goes_on], outcomes[~goes_on]
        return self.give_up(rows, outcomes)

    def give_up(self, rows: Ints, outcomes: Array) -> Ints:
        """As `fail`, where all their goals have been tried."""
        roster, orders = self._roster, self._roster.orders
        stuck: Ints = roster.ids[rows[orders["state"][rows] != STUCK]]
        orders["reason"][rows], orders["falls_short"][rows] = outcomes, False
        self._close(rows, STUCK, True)
        halt_rows(self._store.layout, roster.crowd, rows, False)
        return stuck

    def _turn(self, waiting: Ints, budget: int) -> Turn:
        least_price = self._kinds[0].planner.least_price
        return next_turn(self._store.layout, self._roster, waiting, self._tick, budget, least_price)

    def _close(self, rows: Ints, state: int, failed: Array | bool) -> None:
        orders, self._plans = self._roster.orders, self._plans + len(rows)
        orders["state"][rows], orders["need"][rows], orders["stage"][rows] = state, NO_NEED, UNQUEUED
        orders["asked_at"][rows] = orders["reviewed_at"][rows] = self._tick
        orders["failures"][rows] = (
            failed * (np.minimum(orders["failures"][rows], 254) + 1) if np.count_nonzero(failed) else 0
        )

    def _strike_out(self, row: int, outcome: int) -> bool:
        """Note that the goals which a mover was searched for have failed, and tell whether it has others."""
        roster, order = self._roster, self._roster.orders[row]
        kind = self._kinds[order["kind"]]
        tried = np.append(near_choices(kind, roster, row), kind.cache.numbers(np.array([order["goal"]])))
        left = (
            0 if outcome == START_BLOCKED else roster.choices.add(np.setdiff1d(roster.choices[order["untried"]], tried))
        )
        order["untried"], order["stage"] = left or order["choices"], UNQUEUED
        roster.choose_nearest(np.array([row]))
        return bool(left)

    def _take(self, kind: MoverClass, rows: Ints, goals_of: _GoalsOf | None, indices: Ints, found: list[Found]) -> None:
        """The planner's `Take`. Each start's goals are needed only where there are some to choose from."""
        rows, has_path = rows[indices], [len(each.path) > 0 for each in found]
        with self._lock:
            self._outcomes |= {row: STATUSES.index(each.status) for row, each in zip(rows.tolist(), found, strict=True)}
            self._expanded += sum(each.expanded for each in found)
        if found := [each for each in found if len(each.path)]:
            goals = None if goals_of is None else list(map(goals_of, indices[has_path].tolist()))
            self.serve(kind, rows[has_path], goals, found)
            self._is_far = self._is_far or any(len(each.path) > _FAR for each in found)

    def _heading_for_targets(self, kind: MoverClass, rows: Ints) -> Batch:
        """A close follower heads for its target if it can, and is stopped when it comes in range.

        Going from one nearest cell in range to the next would draw a staircase.
        """
        batch, orders = batch_of(kind, self._roster, rows), self._roster.orders
        if np.count_nonzero(follows := orders["target"][rows]) and kind.cache.reach.decides:
            close = (follows != 0) & (orders["within"][rows] <= _CLOSE * self._store.shape.cell_width)
            close[close] = foretell_goals(kind, self._roster, rows[close], batch.starts[close]) == FOUND
            return batch._replace(goals=batch.goals._replace(within=batch.goals.within * ~close[batch.owners]))
        return batch

    def _serve_alone(self, kind: MoverClass, rows: Ints, batch: Batch, share: float, own_goals: bool = True) -> float:
        """Give each of `rows` a search of its own."""
        chooses, self._is_far = own_goals and np.count_nonzero(self._roster.orders["choices"][rows]), False
        take = partial(self._take, kind, rows, batch.goals_of if chooses else None)
        spent = kind.planner.find_each(batch, self._algorithm, share, kind.cache.threads_for(self._threads), take)
        kind.needs_hierarchy |= self._algorithm == "hpa" and self._is_far and kind.graph.complete
        return spent

    def _serve_crowd(self, rows: Ints, urgent: Ints, budget: int) -> None:
        """Serve movers with one errand from one field, which reaches the others that wait for it too."""
        roster, orders = self._roster, self._roster.orders
        kind = self._kinds[orders["kind"][rows[0]]]

        def fellows() -> Ints:
            field = "untried" if orders["untried"][rows[0]] else "goal"
            others = urgent[orders[field][urgent] == orders[field][rows[0]]]
            errands = errands_of(roster.crowd, np.append(rows[0], others))
            return np.asarray(others[errands[1:] == errands[0]])

        self._serve_from_field(kind, rows, batch_of(kind, roster, rows[:1]).goals, budget, fellows)
        if not len(rest := rows[[row not in self._outcomes for row in rows.tolist()]]):
            return
        outcomes = np.full(len(rest), FOUND)
        if kind.cache.reach.can_deny:
            outcomes = obstacles(kind, roster, rest, roster.bodies["node"][rest].astype(np.int64))
        self._outcomes |= dict(
            zip(rest.tolist(), np.where(outcomes == FOUND, OUT_OF_BUDGET, outcomes).tolist(), strict=True)
        )
        if (outcomes == FOUND).any():
            # One search in the path queue serves them all.
            others = fellows()
            orders["stage"][others[(orders["need"][others] != NO_NEED) & ~np.isin(others, rows)]] = QUEUED

    def _serve_from_field(
        self, kind: MoverClass, rows: Ints, goals: Goals, budget: int, fellows: Callable[[], Ints] = lambda: NO_INTS
    ) -> None:
        nodes, self._is_far = self._roster.bodies["node"], False
        take = partial(self._take, kind, rows, (lambda _: goals) if len(goals.cells) > 1 else None)
        starts = nodes[rows].astype(np.int64)
        self._expanded += kind.planner.find_for_crowd(
            starts, goals, lambda: nodes[fellows()], budget, self._threads, take
        )
        if self._algorithm == "hpa" and self._is_far:
            kind.far_since = min(kind.far_since, self._tick)

    def _fall_short(self, rows: Ints, budget: int, share: float) -> float:
        """Of rows with no way, serve those that may go as close as they can, or let them wait. Gives the price."""
        roster, orders, spare = self._roster, self._roster.orders, Budget(budget)
        outcomes = np.array([self._outcomes[row] for row in rows.tolist()])
        rows = rows[(orders["partial"][rows] != 0) & np.isin(outcomes, (UNREACHABLE, GOAL_BLOCKED))]
        for row in rows.tolist():
            del self._outcomes[row]
        for kind in self._kinds if len(rows) else ():
            own = rows[orders["kind"][rows] == kind.number]
            groups = (
                kind.planner.groups(roster.bodies["node"][own].astype(np.int64)) if kind.cache.reach.decides else own
            )
            alike = numbered(errands_of(roster.crowd, own), groups)
            for first in np.unique(alike).tolist():
                if spare.left > 0:
                    self._serve_closest(kind, own[alike == first], spare, budget, share)
        return spare.spent

    def _serve_closest(self, kind: MoverClass, rows: Ints, spare: Budget, budget: int, share: float) -> None:
        """Movers on one island with one errand all get closest in the cell that the first of them finds."""
        roster, request, rest = self._roster, request_of(kind, self._roster, rows.item(0)), rows[1:]
        take = partial(self._take, kind, rows, lambda _: request.goals, np.array([0]))
        if not kind.planner.plan(request).advance(request.start, spare, take):
            self._outcomes[rows.item(0)] = OUT_OF_BUDGET
        if not (len(rest) and self._outcomes[rows.item(0)] == PARTIAL):
            return
        end = kind.cache.numbers(roster.crowd.waypoints["node"][roster.legs["end"][rows[:1]] - 1])
        failures = roster.orders["failures"][rest]
        if len(rest) >= LEAST_CROWD:
            self._serve_from_field(kind, rest, Goals(end), budget)
        else:
            starts, owners = roster.bodies["node"][rest].astype(np.int64), np.arange(len(rest))
            self._serve_alone(kind, rest, Batch(starts, Goals(end.repeat(len(rest))), owners), share, own_goals=False)
        served = np.array([self._outcomes.setdefault(row, OUT_OF_BUDGET) == FOUND for row in rest.tolist()])
        roster.orders["falls_short"][rest[served]] = True
        roster.orders["failures"][rest[served]] = np.minimum(failures[served], 254) + 1
