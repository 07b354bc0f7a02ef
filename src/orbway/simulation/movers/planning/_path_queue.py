"""The planning that goes on over ticks: searches too long for their turn, and trips to far goals in a paged world.

One search is at work at a time. A mover on a trip goes on needing a route until it has the last
stretch, so it doesn't arrive at the end of an earlier one. Its need is SENT, unless its stretch has been cut.
"""

from collections.abc import Mapping
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.routing._budget import Budget
from orbway.routing._request import Goals
from orbway.routing._status import STATUSES, Found, Status
from orbway.routing._tick_planner import PLAN_KEYS, TRIP_KEYS, Plan, Trip, Until
from orbway.simulation.movers._crowd import (
    BROKEN,
    CLIMBING,
    HELD,
    LED,
    NO_NEED,
    QUEUED,
    SENT,
    STANDING,
    STUCK,
    UNQUEUED,
)
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.planning._dispatcher import Dispatcher
from orbway.simulation.movers.planning._goals import errands_of, request_of
from orbway.simulation.movers.planning._turns import measure_widths, price_from_field
from orbway.store._chunks import ChunkStore
from orbway.store._lasting import lasting_to_keys, widths_between
from orbway.store._slots import StoreFullError

_NEAR_END = 64
"""A mover gets its next stretch within so many cell widths of the end of this one."""
_DRIFT_SHARE = 8
"""A follower plans anew when its target has moved by one part in so many of the way, and by more than _NEAR_END."""
_SOON = 4
"""In a line of more searches all get first steps, unless their goals are within `_NEAR_END` / 2."""
_LONG_TRIP = 1 << 17
"""One whose trip has spent this on setting out gets them too, once."""
_MOST_AT_ONCE = 64
"""Of those that set out, a tick looks at so many."""
_TURN = 1 << 18
"""A trip that has spent this on setting out lets those that have spent less go first."""
_LAY_PRICE, _LOOK_PRICE = 300, 50


class _Job(IntEnum):
    """In the order in which a tick does them. Every other tick moves LEAD, or else SET_OUT, ahead of GO_ON."""

    RETRY, GO_ON, LEAD, SET_OUT, PREPARE = range(5)


class _Search(NamedTuple):
    id: int
    since: int
    """The tick at which it began. It serves all that were waiting for its goals then."""
    plan: Plan


class QueueMark(NamedTuple):
    trips: dict[int, State]
    search: State


class PathQueue:
    """What it plans, and in which tick, depends on coordinates and counts alone."""

    def __init__(self, store: ChunkStore, roster: Roster, kinds: list[MoverClass], dispatcher: Dispatcher) -> None:
        self._store, self._roster, self._kinds, self._dispatcher = store, roster, kinds, dispatcher
        self._trips: dict[int, Trip] = {}
        """By the mover's id."""
        self._search: _Search | None = None
        self._failed: dict[int, int] = {}
        """By row, the outcomes of this tick."""

    def under_way(self) -> Ints:
        """The ids of the movers that are walking a stretch or their first steps, and so don't wait for a route."""
        roster, ids = self._roster, [id for id, trip in self._trips.items() if trip.has_stretch]
        walking = (np.isin(roster.ids, ids) | (roster.orders["stage"] == LED)) & (roster.legs["mode"] != STANDING)
        return np.asarray(roster.ids[walking])

    def leave_to_dispatcher(self, waiting: Ints) -> Ints:
        """Take in the `waiting` rows whose goals are far, and give those that aren't in the queue."""
        if not (len(waiting) or self._trips or self._search):
            return waiting
        orders, search_range = self._roster.orders, self._kinds[0].planner.range
        if self._search is not None and not self._is_queued(self._search.id):
            self._search = None
        if search_range < np.inf:
            left = self._ways_left(waiting)
            if self._trips:
                self._drop_outdated(waiting, left, search_range)
            joining = waiting[(left > search_range) | self._have_trips(waiting)]
            orders["stage"][joining] = np.maximum(orders["stage"][joining], QUEUED)
        return np.asarray(waiting[orders["stage"][waiting] == UNQUEUED])

    def work(self, waiting: Ints, tick: int, budget: Budget) -> Ints:
        """Work for those of the `waiting` rows that are in the queue, and give the ids of those that became stuck."""
        orders, self._failed = self._roster.orders, {}
        if not len(rows := waiting[orders["stage"][waiting] != UNQUEUED]):
            return NO_INTS
        for job, row in self._jobs(rows[self._roster.legs["mode"][rows] < CLIMBING], tick):
            if orders["stage"][row] == UNQUEUED or row in self._failed:
                continue
            try:
                if not self._do(job, row, rows, tick, budget):
                    break
            except StoreFullError:
                self._failed[row] = STATUSES.index(Status.OUT_OF_BUDGET)
        failed = np.array(list(self._failed.items()), np.int64).reshape(-1, 2)
        return self._dispatcher.fail(failed[:, 0], failed[:, 1])

    def _jobs(self, rows: Ints, tick: int) -> list[tuple[_Job, int]]:
        roster, jobs = self._roster, []
        rows = rows[np.argsort(roster.orders["asked_at"][rows], kind="stable")]
        has_begun = self._have_trips(rows)
        trips = [self._trips[id] for id in roster.ids[rows[has_begun]].tolist()]
        has_begun[has_begun] = [trip.has_stretch or trip.status is not Status.FOUND for trip in trips]
        if len(begun := rows[has_begun]):
            legs, ends = roster.legs[begun], roster.bodies["node"][begun]
            routed = legs["mode"] != STANDING
            ends[routed] = roster.crowd.waypoints["node"][legs["end"][routed] - 1]
            near_end, cut = self._widths(begun, ends) < _NEAR_END, ~routed | (roster.orders["need"][begun] == BROKEN)
            for row, id, is_near, is_cut in zip(
                *(part.tolist() for part in (begun, roster.ids[begun], near_end, cut)), strict=True
            ):
                trip = self._trips[id]
                if trip.status is not Status.FOUND:
                    jobs.append((_Job.RETRY, row))
                elif is_cut or (is_near and not trip.has_last):
                    jobs.append((_Job.GO_ON, row))
                elif not (trip.has_last or trip.is_ready):
                    jobs.append((_Job.PREPARE, row))
        line = rows[~has_begun]
        jobs += [(_Job.LEAD, row) for row in self._to_lead(line)[:_MOST_AT_ONCE].tolist()]
        line = self._in_turn(line)
        jobs += [(_Job.SET_OUT, row) for row in line[:_MOST_AT_ONCE].tolist()]
        first = _Job.GO_ON if tick % 2 == 0 else _Job.LEAD if any(job is _Job.LEAD for job, _ in jobs) else _Job.SET_OUT
        return sorted(jobs, key=lambda job: (job[0] is not _Job.RETRY, job[0] is not first, job[0]))

    def _in_turn(self, line: Ints) -> Ints:
        """Work that is begun comes first, unless it has taken long, and then those that have nothing to walk."""
        roster, ids = self._roster, self._roster.ids[line]
        is_begun, turns = self._have_trips(line), np.zeros(len(line), np.int64)
        turns[is_begun] = [self._trips[id].spent // _TURN for id in ids[is_begun].tolist()]
        is_begun |= ids == (self._search.id if self._search else -1)
        is_led = (roster.orders["stage"][line] == LED) & (roster.legs["mode"][line] != STANDING)
        return line[np.lexsort((is_led, ~is_begun, turns))]

    def _to_lead(self, line: Ints) -> Ints:
        """Those that stand, and would wait long for their turn."""
        roster, orders, search_range = self._roster, self._roster.orders, self._kinds[0].planner.range
        if search_range == np.inf or (len(line) <= _SOON and not self._trips):
            return NO_INTS
        is_new = (orders["stage"][line] != HELD) & (orders["failures"][line] == 0) & (orders["need"][line] == SENT)
        if not (is_due := is_new & (roster.legs["mode"][line] == STANDING)).any():
            return NO_INTS
        left = self._ways_left(line)
        # One search serves all that have the same near goal.
        is_far = left > search_range
        searches = np.count_nonzero(is_far) + len(np.unique(errands_of(roster.crowd, line)[~is_far]))
        if searches <= _SOON:
            spent = [self._trips[id].spent if id in self._trips else 0 for id in roster.ids[line].tolist()]
            is_due &= (np.array(spent) > _LONG_TRIP) & (orders["stage"][line] == QUEUED)
        return np.asarray(line[is_due & (left > _NEAR_END / 2)])

    def _do(self, job: _Job, row: int, queued: Ints, tick: int, budget: Budget) -> bool:
        """Tells whether the budget was enough."""
        roster = self._roster
        kind, id = self._kinds[roster.orders["kind"][row]], roster.ids.item(row)
        if not budget.allows(_LOOK_PRICE):
            return False
        if job is _Job.LEAD:
            return self._lead(kind, row, budget)
        if id in self._trips or self._ways_left(np.array([row])).item() > kind.planner.range:
            if self._search is not None and self._search.id == id:
                self._search = None
            return self._travel(kind, row, job, budget)
        if self._search is None:
            self._search = _Search(id, tick, kind.planner.plan(request_of(kind, roster, row)))
        return self._search.id != id or self._search_on(kind, row, queued, budget)

    def _here(self, kind: MoverClass, row: int) -> int:
        return int(kind.cache.numbers(self._roster.bodies["node"][row : row + 1]).item())

    def _lead(self, kind: MoverClass, row: int, budget: Budget) -> bool:
        goal = kind.cache.numbers(self._roster.orders["goal"][row : row + 1]).item()
        if (cells := kind.planner.first_steps(self._here(kind, row), goal, budget)) is not None:
            self._roster.orders["stage"][row] = LED if len(cells) else HELD
            if len(cells):
                kind.cache.query(lambda _: self._dispatcher.lay(kind, np.array([row]), [_path_of(kind, cells)]))
                budget.spent += _LAY_PRICE
        return cells is not None

    def _search_on(self, kind: MoverClass, row: int, queued: Ints, budget: Budget) -> bool:
        """Serve a mover, and then the others that wait for the same goals."""
        assert self._search is not None
        roster, orders, (_, since, plan), answers = self._roster, self._roster.orders, self._search, list[Found]()
        fellows = queued[(orders["asked_at"][queued] <= since) & (orders["target"][queued] == 0) & (queued != row)]
        fellows = fellows[orders["partial"][fellows] == orders["partial"][row]]
        errands = errands_of(roster.crowd, np.append(row, fellows))
        fellows = fellows[(errands[1:] == errands[0]) & (roster.legs["mode"][fellows] < CLIMBING)]
        fellows = fellows[(orders["stage"][fellows] != UNQUEUED) & ~self._have_trips(fellows)]
        if orders["target"][row] or (orders["untried"][row] and kind.planner.range < np.inf):
            fellows = NO_INTS

        def take(rows: Ints, found: list[Found]) -> None:
            answers[:] = found
            if has_path := [index for index, each in enumerate(found) if len(each.path)]:
                goals: list[Goals] = [plan.request.goals] * len(has_path)
                self._dispatcher.serve(kind, rows[has_path], goals, [found[index] for index in has_path])

        while plan.advance(self._here(kind, row), budget, partial(take, np.array([row]))):
            self._search, budget.spent, status = None, budget.spent + _LAY_PRICE, answers[0].status
            if status is Status.OUT_OF_BUDGET and kind.planner.range < np.inf:
                return self._travel(kind, row, _Job.SET_OUT, Budget(0, overdrawn=False), must_begin=True)
            if not len(answers[0].path):
                self._failed[row] = STATUSES.index(status)
            if status is not Status.FOUND or not len(
                fellows := fellows[self._ways_left(fellows) <= kind.planner.range]
            ):
                return True
            known = fellows[plan.knows_ways(roster.bodies["node"][fellows])]
            prices = np.cumsum(price_from_field(self._widths(known, orders["goal"][known])))
            if len(known := known[prices <= budget.left]):
                budget.spent += float(np.ceil(prices[len(known) - 1]))
                plan.known_ways(roster.bodies["node"][known], partial(take, known))
            if not len(fellows := fellows[orders["stage"][fellows] != UNQUEUED]):
                return True
            row, fellows = fellows.item(0), fellows[1:]
            self._search = _Search(roster.ids.item(row), since, plan)
        return False

    def _travel(self, kind: MoverClass, row: int, job: _Job, budget: Budget, must_begin: bool = False) -> bool:
        roster, order, here = self._roster, self._roster.orders[row], self._here(kind, row)
        trip = self._trips.get(id := int(order["id"]))
        if trip is not None and trip.status is not Status.FOUND:
            # One that is stuck remembers why, or each of its tries would plan it all again.
            trip = trip if order["failures"] > 0 and not trip.has_news else None
        elif trip is not None and job is not _Job.PREPARE and not trip.move_to(here):
            trip = None
        if trip is None:
            self._trips.pop(id, None)
            request = request_of(kind, roster, row)
            goals = request.goals._replace(cells=kind.cache.numbers(np.array([order["goal"]])))
            if (trip := kind.planner.trip(request._replace(goals=goals), Budget() if must_begin else budget)) is None:
                return False
            self._trips[id] = trip
        is_cut = job is _Job.GO_ON and (order["need"] == BROKEN or roster.legs["mode"][row] == STANDING)
        until = Until.READY if job is _Job.PREPARE else Until.MENDED if is_cut else Until.FOUND
        cells = trip.work(budget, until)
        budget.spent += _LOOK_PRICE if cells is None else _LAY_PRICE
        if cells is not None:
            serve = partial(self._dispatcher.serve, kind, np.array([row]), None)
            kind.cache.query(lambda _: serve([Found(Status.FOUND, _path_of(kind, cells))]))
            has_terms = order["adjacent"] or order["within"] or order["target"] or trip.asked != cells[-1]
            if trip.has_last and not has_terms:
                del self._trips[id]
            elif order["need"] == NO_NEED:
                order["need"] = SENT
        elif trip.status is not Status.FOUND:
            self._failed[row] = STATUSES.index(trip.status)
        return cells is not None or trip.status is not Status.FOUND or (job is _Job.PREPARE and trip.is_ready)

    def _have_trips(self, rows: Ints) -> Bools:
        ids = self._roster.ids[rows].tolist() if self._trips else ()
        return np.array([id in self._trips for id in ids], np.bool_) if ids else np.zeros(len(rows), np.bool_)

    def _is_queued(self, id: int) -> bool:
        orders = self._roster.orders[self._roster.rows_of(np.array([id]))]
        return bool(((orders["stage"] != UNQUEUED) & (orders["need"] != NO_NEED)).any())

    def _ways_left(self, rows: Ints) -> Floats:
        """Cell widths straight to the edges of their goals' ranges."""
        orders = self._roster.orders
        return np.asarray(
            self._widths(rows, orders["goal"][rows]) - orders["within"][rows] / self._store.shape.cell_width
        )

    def _widths(self, rows: Ints, nodes: Array) -> Floats:
        """Cell widths from movers straight to cells."""
        widths = np.empty(len(rows))
        measure_widths(self._store.layout, self._roster.crowd, rows, nodes.astype(np.int64), widths)
        return widths

    def _drop_outdated(self, waiting: Ints, left: Floats, search_range: float) -> None:
        """End the trips whose orders have ended or changed, and those that a search is to finish."""
        roster, store, kept = self._roster, self._store, {}
        rows = np.flatnonzero(np.isin(roster.ids, list(self._trips)))
        orders, ways_left = roster.orders[rows], dict(zip(waiting.tolist(), left.tolist(), strict=True))
        fields = (orders[field].tolist() for field in ("id", "state", "target", "within", "failures"))
        goals = store.lasting_numbers(orders["goal"].astype(np.int64)).tolist()
        for row, goal, id, state, target, within, failures in zip(rows.tolist(), goals, *fields, strict=True):
            trip, way = self._trips[id], ways_left.get(row)
            if way is None:
                keeps = state == STUCK
            elif trip.status is not Status.FOUND:
                keeps = way > search_range or (failures > 0 and not trip.has_news)
            elif trip.has_last:
                keeps = way > search_range
            else:
                keeps = way > _NEAR_END or not (within and trip.has_stretch)
            if keeps and goal != trip.asked:
                drift = widths_between(store.shape, np.array([goal]), np.array([trip.asked])).item()
                keeps = target != 0 and drift <= max(_NEAR_END, (way or 0) / _DRIFT_SHARE)
            if keeps:
                kept[id] = trip
            elif trip.has_stretch:
                roster.orders["stage"][row] = UNQUEUED
        self._trips = kept

    def forget(self, ids: Ints) -> None:
        """For movers that are removed."""
        for id in ids.tolist() if self._trips else ():
            self._trips.pop(id, None)
        if self._search is not None and self._search.id in ids:
            self._search = None

    def state(self) -> State:
        state: State = {}
        trips, search = self.mark()
        for number, id in enumerate(sorted(trips)):
            state |= _saved.prefixed(f"journey{number}", trips[id])
        return state | _saved.prefixed("search", search)

    def mark(self) -> QueueMark:
        trips, search = {id: {"id": id} | trip.state() for id, trip in self._trips.items()}, self._search
        return QueueMark(trips, {"id": search.id, "since": search.since} | search.plan.state() if search else {})

    def rewind(self, mark: QueueMark) -> None:
        """Once the movers are restored. A trip that is as it was stays, with all that it has worked out."""
        present, self._trips, self._search = self._trips, {}, None
        for id, state in mark.trips.items():
            planner, trip = self._kind_of(state).planner, present.get(id)
            if not (trip and trip.atlas is planner.atlas and _saved.is_same({"id": id} | trip.state(), state)):
                trip = planner.restored_trip(_saved.copied(state))
            self._trips[id] = trip
        self._restore_search(_saved.copied(mark.search))

    def patches_in_use(self) -> Ints:
        """Those that a paged world's search has come to."""
        state = self._search.plan.state() if self._search else {}
        cells = np.concatenate([NO_INTS, *(value for key, value in state.items() if key.endswith(".cells"))])
        return self._store.slots.find(np.unique(lasting_to_keys(self._store.shape, cells)))

    def restore(self, state: Mapping[str, Any]) -> None:
        """Once the movers are restored."""
        for number in range(_count(state)):
            own = _saved.part(state, f"journey{number}")
            trip = self._kind_of(own).planner.restored_trip(own)
            self._trips[own["id"]] = trip
        self._restore_search(_saved.part(state, "search"))

    def _restore_search(self, own: Mapping[str, Any]) -> None:
        if own:
            plan, since = self._kind_of(own).planner.restored_plan(own), _saved.entry(own, "since")
            self._search = _Search(own["id"], _checks.whole("since", since, 0, 2**62), plan)

    def _kind_of(self, state: Mapping[str, Any]) -> MoverClass:
        roster = self._roster
        if not len(
            rows := roster.rows_of(np.array([_checks.whole("id", _saved.entry(state, "id"), 0, roster.next_id)]))
        ):
            raise DamagedStateError("a search or a journey is of no mover.")
        return self._kinds[int(roster.orders["kind"][rows[0]])]


def _path_of(kind: MoverClass, cells: Ints) -> Array:
    """Within a query."""
    return kind.cache.prepare(kind.cache.nodes(cells)).astype(np.int32)


def _count(state: Mapping[str, Any]) -> int:
    return sum(key.startswith("journey") and key.endswith(".id") for key in state)


def queue_keys(state: Mapping[str, Any]) -> list[str]:
    """All that the path queue in a saved state may hold."""
    trips = [f"journey{number}.{key}" for number in range(_count(state)) for key in ("id", *TRIP_KEYS)]
    return trips + [f"search.{key}" for key in ("id", "since", *PLAN_KEYS)]
