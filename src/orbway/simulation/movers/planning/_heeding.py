"""Routes for the movers that heed closing times. Each is planned when it is about to leave, for that moment.

A few get exact searches of their own. A crowd is served from two fields, which last for one tick: each takes the
quickest way of the present if that leaves time to spare, and else the way that stays open longest.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Ints, slices
from orbway.routing._cache import GraphCache
from orbway.routing._closes import counting_down
from orbway.routing._ends import closing_times
from orbway.routing._field import CostField, FieldRequest, ways_in
from orbway.routing._request import Conditions, Goals
from orbway.routing._scratch import Scratch
from orbway.routing._status import STATUSES, Found, Status
from orbway.routing.lines._in_time import corners_in_time, spare_seconds
from orbway.routing.lines._smoothing import SmoothedPaths, smooth_all
from orbway.simulation.movers._crowd import CLIMBING, DEARER, NO_NEED, SENT, STANDING
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.planning._dispatcher import Dispatcher
from orbway.simulation.movers.planning._goals import batch_of, errands_of, numbered, request_of

_LEAST_CROWD = 32
_AHEAD = 30.0
"""The seconds between two rounds of fields. Each serves all of a crowd that leave before the next."""
_SPARE = 60.0
"""The seconds that a crowd wants in hand, for the queues that it will make."""
_MOST_SPEEDS = 4
"""Where a crowd has more, those within a fifth of each other share the field of the slowest."""
_ROUNDING = 0.1
"""A way that is late by fewer seconds leaves it in doubt whether another is in time."""
_FAILED_PRICE, _CELL_PRICE = 8000, 32
"""What a search counts for, since its expansions depend on earlier ones: with no way, and for each cell of one."""
_AT_ONCE = 1024
_NEVER = 1e30


class _Way(NamedTuple):
    found: Found
    spare: float = -math.inf
    smoothed: SmoothedPaths | None = None


class Heeding:
    """What it plans, and in which tick, depends on the present state alone."""

    def __init__(
        self, roster: Roster, kinds: list[MoverClass], dispatcher: Dispatcher, seconds: float, threads: int
    ) -> None:
        self._roster, self._kinds, self._dispatcher = roster, kinds, dispatcher
        self._seconds, self._threads, self._tick = seconds, threads, 0
        self._round = max(round(_AHEAD / seconds), 1)
        self._failed: dict[int, int] = {}

    def plan(self, waiting: Ints, tick: int, budget: int) -> Ints:
        """Serve the `waiting` rows that are due, and give the ids of those that become stuck."""
        roster, orders, legs = self._roster, self._roster.orders, self._roster.legs
        self._tick, self._failed = tick, {}
        waiting = waiting[orders["depart"][waiting] < tick + 1 + self._round]
        waiting = waiting[(legs["mode"][waiting] < CLIMBING) & (legs["free_speed"][waiting] > 0)]
        if not (orders["depart"][waiting] < tick + 1).any():
            return NO_INTS
        groups = numbered(errands_of(roster.crowd, waiting), orders["closes"][waiting])
        for first in np.flatnonzero(np.bincount(groups) >= _LEAST_CROWD).tolist():
            rows = waiting[groups == first]
            if tick % self._round == 0 or ((orders["need"][rows] == SENT) & (orders["depart"][rows] < tick + 1)).any():
                self._serve_crowd(self._kinds[orders["kind"][rows[0]]], rows)
        due = waiting[(orders["need"][waiting] != NO_NEED) & (orders["depart"][waiting] < tick + 1)]
        for row in due[np.lexsort((orders["asked_at"][due], orders["need"][due]))].tolist():
            # To put off a departure could cost it its way, so no budget holds that back.
            if row not in self._failed and (budget > 0 or orders["need"][row] == SENT):
                budget -= self._serve_alone(self._kinds[orders["kind"][row]], row)
        failed = np.array(list(self._failed.items()), np.int64).reshape(-1, 2)
        return self._dispatcher.give_up(failed[:, 0], failed[:, 1])

    def _conditions(self, row: int) -> Conditions:
        order, speed = self._roster.orders[row], self._roster.legs["free_speed"].item(row)
        outlook = self._roster.outlooks[order["closes"]]
        depart = max(float(order["depart"]), self._tick) * self._seconds - outlook.since
        return Conditions({}, outlook.timetable.replaced(speed=speed, depart=max(depart, 0.0), applies=True), speed)

    def _serve_alone(self, kind: MoverClass, row: int) -> int:
        """Gives what that counts for in a budget."""
        request = request_of(kind, self._roster, row)._replace(conditions=self._conditions(row))
        with kind.timed.under(request.conditions) as planner:

            def search(scratch: Scratch) -> _Way:
                return _smoothed(planner.cache, _timed(planner.cache, planner.plan(request).run(scratch)))

            way = planner.cache.query(search)
        self._take(kind, row, request.goals, way)
        return _CELL_PRICE * len(way.found.path) or _FAILED_PRICE

    def _serve_crowd(self, kind: MoverClass, rows: Ints) -> None:
        roster, conditions = self._roster, self._conditions(rows.item(0))
        goals, is_forecast = batch_of(kind, roster, rows[:1]).goals, len(conditions.timetable.course) > 0
        shelters = goals
        if is_forecast and goals.are_plain:
            with kind.timed.under(conditions) as planner:
                cache = planner.cache
                stay = cache.query(lambda _: closing_times(cache, cache.prepare(cache.nodes(goals.cells)))) == math.inf
            shelters = goals.only(stay if stay.any() else slice(None))
        quickest = kind.timed.field(FieldRequest(shelters, np.zeros(shelters.size), threads=self._threads))
        hurried = [row for row, way in self._ways(kind, rows, quickest) if not self._may_take(kind, row, shelters, way)]
        speeds = roster.legs["free_speed"][hurried]
        classes = speeds if len(np.unique(speeds)) <= _MOST_SPEEDS else np.floor(4 * np.log2(speeds))
        for each in np.unique(classes).tolist():
            own, slowest = np.array(hurried)[classes == each], speeds[classes == each].min().item()
            timetable = counting_down(kind.cache.world, conditions.timetable.replaced(speed=slowest, depart=0.0))
            request = FieldRequest(shelters, np.zeros(shelters.size), conditions=Conditions({}, timetable, slowest))
            both = self._ways(kind, own, quickest, 0), self._ways(kind, own, kind.timed.field(request), 0)
            for (row, quick), (_, lasting) in zip(*both, strict=True):
                is_exact = (
                    is_forecast and roster.legs["free_speed"][row] == slowest and not roster.orders["partial"][row]
                )
                if (best := max(quick, lasting, key=lambda way: way.spare)).spare > 0:
                    self._take(kind, row, shelters, best)
                elif is_exact and lasting.spare < -_ROUNDING:
                    status = lasting.found.status
                    self._take(
                        kind, row, shelters, _Way(Found(Status.UNREACHABLE if status is Status.FOUND else status))
                    )
                else:
                    self._serve_alone(kind, row)

    def _may_take(self, kind: MoverClass, row: int, goals: Goals, way: _Way) -> bool:
        if way.spare > _SPARE:
            self._take(kind, row, goals, way)
        return way.spare > _SPARE

    def _ways(
        self, kind: MoverClass, rows: Ints, field: CostField, spare: float = _SPARE
    ) -> Iterator[tuple[int, _Way]]:
        """Each one's way in a field, timed for it. Those with more than `spare` seconds in hand are smoothed."""
        for part in slices(rows, _AT_ONCE):
            for row, found in zip(part.tolist(), ways_in(field, self._roster.bodies["node"][part]), strict=True):
                with kind.timed.under(self._conditions(row)) as planner:
                    cache = planner.cache
                    way = cache.query(lambda _: _smoothed(cache, _timed(cache, found), spare))  # noqa: B023
                yield row, way

    def _take(self, kind: MoverClass, row: int, goals: Goals, way: _Way) -> None:
        order, leg, rows = self._roster.orders[row], self._roster.legs[row], np.array([row])
        if way.smoothed is not None:
            kind.cache.query(lambda _: self._dispatcher.serve(kind, rows, [goals], [way.found], way.smoothed))
            leg["late_after"] = min(leg["delay"] + max(way.spare, 0.0), _NEVER)
        elif order["need"] == DEARER and leg["mode"] != STANDING:
            # Queues have made it late. Its way is still open, and no other is any better.
            order["need"], leg["late_after"] = NO_NEED, _NEVER
        else:
            self._failed[row] = STATUSES.index(way.found.status)


def _timed(cache: GraphCache, found: Found) -> _Way:
    cache.build_all()
    return _Way(found, spare_seconds(cache, found.path) if len(found.path) else -math.inf)


def _smoothed(cache: GraphCache, way: _Way, spare: float | None = None) -> _Way:
    if not len(path := way.found.path) or (spare is not None and way.spare <= spare):
        return way
    return way._replace(smoothed=smooth_all(cache, [path], corners=corners_in_time(cache, path, 0.0, False)[0]))
