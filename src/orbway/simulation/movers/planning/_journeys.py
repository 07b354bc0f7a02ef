"""Taking movers to far goals in a paged world, a stretch at a time and within a budget for each tick.

A mover on a journey goes on needing a route until it has the last stretch. So it doesn't arrive at the end of an
earlier one, and nothing else plans for it. Its need is SENT, unless its stretch has been cut.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Array, Floats, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.routing._query import STATUSES, Query, Status
from orbway.routing.journeys._blocks import nodes_to_numbers, numbers_to_cells, numbers_to_points
from orbway.routing.journeys._itinerary import SEARCH_PRICE, Itinerary, Stretch, Until
from orbway.routing.journeys._state import ITINERARY_KEYS, itinerary_state, restore_itinerary, saved_cell
from orbway.simulation._profile import Profile
from orbway.simulation.movers._crowd import BROKEN, CLIMBING, NO_NEED, SENT, STANDING, STUCK
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.planning._dispatcher import Dispatcher
from orbway.store._chunks import ChunkStore
from orbway.store._slots import StoreFullError

_FAR = 256
"""In cell widths, past an order's range. The search for a nearer goal makes no more land than a journey's start."""
_NEAR_END = 64
"""A mover gets its next stretch within so many cell widths of the end of this one."""
_DRIFT_SHARE = 8
"""A follower plans anew when its target has moved by one part in so many of the way, and by more than _NEAR_END."""
_KEYS = ("id", "asked", "has_stretch", "has_last", *ITINERARY_KEYS)


@dataclass
class _Trip:
    itinerary: Itinerary
    asked: int
    """The order's goal. The itinerary's is beside it, if the order allows that and it is solid."""
    has_stretch: bool = False
    has_last: bool = False


class Journeys:
    """What it plans, and in which tick, depends on coordinates and counts alone."""

    def __init__(self, store: ChunkStore, roster: Roster, kinds: list[MoverClass], dispatcher: Dispatcher) -> None:
        self._store, self._roster, self._kinds, self._dispatcher = store, roster, kinds, dispatcher
        self._trips: dict[int, _Trip] = {}
        """By the mover's id."""

    def under_way(self) -> Ints:
        """The ids of the movers that are walking a stretch, and so don't wait for a route."""
        ids = np.array([id for id, trip in self._trips.items() if trip.has_stretch], np.int64)
        rows = np.flatnonzero(np.isin(self._roster.ids, ids))
        return np.asarray(self._roster.ids[rows[self._roster.legs["mode"][rows] != STANDING]])

    def attend(self, waiting: Ints, pending: Ints, tick: int, budget: int, profile: Profile) -> tuple[Ints, Ints]:
        """Work on the journeys of the `waiting` rows, but for those whose rescue is `pending`.

        Gives the rows that are left to the dispatcher, and the ids of those that became stuck.
        """
        if self._store.is_whole or not (len(waiting) or self._trips):
            return waiting, NO_INTS
        roster, orders, start = self._roster, self._roster.orders[waiting], perf_counter()
        left = self._widths(waiting, orders["goal"]) - orders["within"] / self._store.shape.cell_width
        self._drop_outdated(waiting, left)
        on_trip = np.isin(orders["id"], list(self._trips)) | (left > _FAR)
        rows = waiting[on_trip & (roster.legs["mode"][waiting] < CLIMBING) & ~np.isin(waiting, pending)]
        spent, failed = 0, []
        for row, until in self._turns(rows, tick):
            if 2 * spent > budget:
                break
            try:
                status, price = self._advance(row, until, tick, budget - spent)
            except StoreFullError:
                status, price = Status.OUT_OF_BUDGET, SEARCH_PRICE
            spent += price
            if status is not Status.FOUND:
                roster.orders["reason"][row] = STATUSES.index(status)
                failed.append(row)
        profile._lap("Repath", start)
        return waiting[~on_trip], self._dispatcher.give_up(np.array(failed, np.int64), tick)

    def _widths(self, rows: Ints, nodes: Array) -> Floats:
        """Cell widths from movers straight to cells."""
        shape = self._store.shape
        points = cells_to_surface_points(shape, self._store.cells_of(nodes.astype(np.int64)))
        return self._apart(self._roster.bodies["point"][rows], points)

    def _apart(self, points: Floats, others: Floats) -> Floats:
        shape = self._store.shape
        return np.asarray(distance_between(shape, components(points), components(others)) / shape.cell_width)

    def _drop_outdated(self, waiting: Ints, left: Floats) -> None:
        """End the trips whose orders have ended or changed, and those that the dispatcher is to finish."""
        roster, store = self._roster, self._store
        rows = np.flatnonzero(np.isin(roster.ids, list(self._trips)))
        orders, kept = roster.orders[rows], {}
        ways_left = dict(zip(waiting.tolist(), left.tolist(), strict=True))
        for row, order, goal in zip(
            rows.tolist(), orders, nodes_to_numbers(store, orders["goal"]).tolist(), strict=True
        ):
            trip, way = self._trips[id := int(order["id"])], ways_left.get(row)
            if way is None:
                # One that is stuck remembers why, or each of its tries would plan it all again.
                keeps = order["state"] == STUCK or order["need"] != NO_NEED
            elif trip.has_last or trip.itinerary.status is not Status.FOUND:
                keeps = way > _FAR
            else:
                keeps = way > _NEAR_END or not order["within"]
            if keeps and goal != trip.asked:
                drift = self._apart(*numbers_to_points(store, np.array([goal, trip.asked])))
                keeps = order["target"] != 0 and drift <= max(_NEAR_END, (way or 0) / _DRIFT_SHARE)
            if keeps:
                kept[id] = trip
        self._trips = kept

    def _turns(self, rows: Ints, tick: int) -> list[tuple[int, Until]]:
        """The rows that have work to do, the most urgent first, and how far that is to go."""
        roster, orders, legs = self._roster, self._roster.orders[rows], self._roster.legs[rows]
        ends, routed = roster.bodies["node"][rows], legs["mode"] != STANDING
        ends[routed] = roster.crowd.waypoints["node"][legs["end"][routed] - 1]
        near_end, cut = self._widths(rows, ends) < _NEAR_END, orders["need"] == BROKEN
        # Those that set out and those that are under way take turns to come first, so that neither holds up the other.
        setting_out = -1 if tick % 2 else 2
        turns = []
        for index, (row, id, since) in enumerate(
            zip(rows.tolist(), *(orders[f].tolist() for f in ("id", "asked_at")), strict=True)
        ):
            trip = self._trips.get(id)
            if trip is not None and trip.itinerary.status is not Status.FOUND:
                turns.append((-2, since, row, Until.FOUND))
            elif trip is None or not trip.has_stretch:
                turns.append((setting_out, since, row, Until.FOUND))
            elif cut[index] or not routed[index]:
                turns.append((0, since, row, Until.MENDED))
            elif near_end[index] and not trip.has_last:
                turns.append((0, since, row, Until.FOUND))
            elif not (trip.has_last or trip.itinerary.is_ready):
                turns.append((1, since, row, Until.READY))
        return [turn[2:] for turn in sorted(turns, key=lambda turn: turn[:3])]

    def _advance(self, row: int, until: Until, tick: int, budget: int) -> tuple[Status, int]:
        roster, id = self._roster, self._roster.ids.item(row)
        here, trip = nodes_to_numbers(self._store, roster.bodies["node"][row : row + 1]).item(), self._trips.get(id)
        if trip is not None and trip.itinerary.status is not Status.FOUND:
            trip.itinerary.chart.notice_edits()
            is_retry = roster.orders["failures"][row] > 0
            trip = trip if is_retry and not trip.itinerary.chart.has_news else None
        if trip is None or (until is not Until.READY and not trip.itinerary.move_to(here)):
            trip = self._trips[id] = self._set_out(row, here)
        stretch, price = trip.itinerary.work(budget, until)
        trip.itinerary.chart.has_news = False
        if stretch is not None:
            self._lay(row, trip, stretch, tick)
        return trip.itinerary.status, price

    def _set_out(self, row: int, here: int) -> _Trip:
        roster, store, order = self._roster, self._store, self._roster.orders[row]
        kind, goal = self._kinds[order["kind"]], np.array([order["goal"]], np.int64)
        aims = nodes_to_numbers(store, goal)
        if order["adjacent"] or order["within"] or order["partial"]:
            cache = kind.cache
            closest = cache.query(lambda it: nodes_to_numbers(store, Query(cache, it).closest_walkable(goal.item())))
            aims = np.append(aims, np.sort(closest)[:1])
        itinerary = Itinerary(kind.atlas, here, aims.item(-1))
        # Land that a companion has just made needn't be paid for again.
        others = [trip.itinerary for _, trip in sorted(self._trips.items()) if trip.itinerary.atlas is kind.atlas]
        if others := [other for other in others if not len(other.chores)]:
            points = numbers_to_points(store, np.array([other.ahead[0] for other in others]))
            itinerary.share_land(others[self._apart(points, roster.bodies["point"][row]).argmin()])
        return _Trip(itinerary, aims.item(0))

    def _lay(self, row: int, trip: _Trip, stretch: Stretch, tick: int) -> None:
        order = self._roster.orders[row]
        kind = self._kinds[order["kind"]]
        self._dispatcher.lay_path(kind, row, numbers_to_cells(self._store, stretch.cells), tick)
        trip.has_stretch, trip.has_last = True, stretch.is_last
        if stretch.is_last and not (
            order["adjacent"] or order["within"] or order["target"] or trip.asked != stretch.cells[-1]
        ):
            del self._trips[int(order["id"])]
        else:
            self._roster.orders["need"][row] = SENT

    def state(self) -> State:
        state: State = {}
        listed = set(self._roster.ids[self._roster.rows()].tolist())
        for number, id in enumerate(sorted(self._trips.keys() & listed)):
            trip = self._trips[id]
            own = {"id": id, "asked": trip.asked, "has_stretch": trip.has_stretch, "has_last": trip.has_last}
            state |= _saved.prefixed(f"journey{number}", own | itinerary_state(trip.itinerary))
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        """Once the movers are restored."""
        roster = self._roster
        for number in range(_count(state)):
            own = _saved.part(state, f"journey{number}")
            rows = np.flatnonzero(roster.ids == _checks.whole("id", _saved.entry(own, "id"), 0, roster.next_id))
            if self._store.is_whole or not len(rows):
                raise DamagedStateError("a journey is of no mover in a lazy world.")
            atlas = self._kinds[roster.orders["kind"][rows[0]]].atlas
            flags = (_checks.flag(name, _saved.entry(own, name)) for name in ("has_stretch", "has_last"))
            self._trips[own["id"]] = _Trip(restore_itinerary(atlas, own), saved_cell(atlas, own, "asked"), *flags)


def _count(state: Mapping[str, Any]) -> int:
    return sum(key.startswith("journey") and key.endswith(".id") for key in state)


def journey_keys(state: Mapping[str, Any]) -> list[str]:
    """All that the journeys in a saved state may hold."""
    return [f"journey{number}.{key}" for number in range(_count(state)) for key in _KEYS]
