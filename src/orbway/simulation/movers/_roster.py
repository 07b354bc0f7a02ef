"""Owning the crowd's arrays: adding and removing rows, and finding room in the pools."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Ints, grown, read_only
from orbway.geometry._shape import cells_to_surface_points
from orbway.routing._cache import GraphCache
from orbway.routing.graph._timetable import Timetable
from orbway.runtime._threads import for_each
from orbway.simulation.movers._choices import Choices
from orbway.simulation.movers._crowd import AGENT, BODY, ERRAND, LEG, MISPLACED, ORDER, PRINT, REMOVED, WAYPOINT, Crowd
from orbway.simulation.movers._outlooks import Outlook
from orbway.simulation.movers.planning._footprints import follow_routes
from orbway.store._chunks import ChunkStore

_T = TypeVar("_T")
_ROWS_FOR_THREAD = 3000
"""Fewer aren't worth waking a thread for."""
_LEAST_POOL = 1024


def in_spans(firsts: Array, ends: Array) -> Ints:
    """The indices of many ranges, one range after another."""
    lengths = ends.astype(np.int64) - firsts
    return np.asarray(np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum()))


def _packed(pool: Array, firsts: Array, ends: Array, room: int) -> tuple[Array, int]:
    """A new pool with only what the spans hold, and the length of that. The spans are moved to match."""
    kept, lengths = in_spans(firsts, ends), ends - firsts
    packed = np.zeros(2 * (len(kept) + room) + _LEAST_POOL, pool.dtype)
    np.take(pool, kept, out=packed[: len(kept)], mode="clip")
    ends[:] = np.cumsum(lengths)
    firsts[:] = ends - lengths
    return packed, len(kept)


class Roster:
    """Rows are in the order of their ids. Those of removed movers stay until they are many."""

    def __init__(self, store: ChunkStore) -> None:
        self._store = store
        self.crowd = Crowd(*(np.zeros(0, record) for record in (ORDER, BODY, LEG, WAYPOINT, PRINT)))
        self.agents = np.zeros(0, AGENT)
        """[row], as far as the last with a radius."""
        self.has_misplaced = False
        self.count = 0
        """Rows in use, with those of removed movers."""
        self.next_id = 0
        self.waypoints_used = self._prints_used = 0
        self.ids = np.zeros(0, np.int64)
        """[row], contiguous for the sake of searches."""
        self.queued: dict[int, deque[tuple[Any, ...]]] = {}
        """By the mover's id, the ERRANDs that wait behind its order, oldest first."""
        self.choices = Choices(store.shape, self._choices_in_use)
        self.unchecked: list[Ints] = []
        """Ids that the next tick has to look at, since they may be where they can't stand."""
        self.outlooks: dict[int, Outlook] = {}
        """By the number that orders name."""
        self.has_departures = False
        """Whether any may be held back until its time to leave."""
        self.gate_keys, self.gate_times = np.zeros(0, np.int64), np.zeros(0)
        """The narrow places that are booked, and until when."""
        self._removed = 0
        store.slots.keepers.add(self)

    def __len__(self) -> int:
        return self.count - self._removed

    @property
    def orders(self) -> Array:
        return self.crowd.orders[: self.count]

    @property
    def bodies(self) -> Array:
        return self.crowd.bodies[: self.count]

    @property
    def legs(self) -> Array:
        return self.crowd.legs[: self.count]

    def rows(self) -> Ints:
        """Those of the movers that exist."""
        return np.flatnonzero(self.orders["kind"] != REMOVED) if self._removed else np.arange(self.count)

    def waiting(self) -> Ints:
        """The rows of those that need a route."""
        # NumPy takes four times as long to look through a field of records as through booleans.
        return self.orders["need"].astype(np.bool_).nonzero()[0]

    def rows_of(self, ids: Ints) -> Ints:
        """Those of the movers among `ids` that exist."""
        rows = self.ids.searchsorted(ids)
        known = rows < self.count
        rows = rows[known]
        return np.asarray(rows[(self.ids[rows] == ids[known]) & (self.orders["kind"][rows] != REMOVED)])

    def with_rows_of(self, rows: Ints, *ids: Ints) -> Ints:
        """The sorted union of `rows` and the rows of `ids`."""
        chosen = np.zeros(self.count, np.bool_)
        chosen[rows] = chosen[self.rows_of(np.concatenate([NO_INTS, *ids]))] = True
        return np.flatnonzero(chosen)

    def add(self, nodes: Ints, points: Floats | None, speeds: Array, kind: int) -> Ints:
        """Place new movers, and give their rows."""
        first, count = self.count, self.count + len(nodes)
        if count > len(self.crowd.orders):
            capacity = max(count, 2 * first)
            orders, bodies, legs = (grown(records, capacity) for records in self.crowd[:3])
            self.crowd = self.crowd._replace(orders=orders, bodies=bodies, legs=legs)
        rows = np.arange(first, count)
        orders, _, legs = (records[first:count] for records in self.crowd[:3])
        orders["id"] = np.arange(self.next_id, self.next_id + len(nodes))
        orders["kind"], orders["goal"], legs["throttle"] = kind, nodes, 1
        self.ids = np.concatenate([self.ids, orders["id"]])
        self.count, self.next_id = count, self.next_id + len(nodes)
        self.set_speeds(rows, speeds)
        self.place(rows, nodes, points)
        self.unchecked.append(self.ids[rows])
        return rows

    def set_speeds(self, rows: Ints, speeds: Array) -> None:
        self.legs["speed"][rows], self.legs["free_speed"][rows], self.bodies["frozen"][rows] = (
            speeds,
            speeds,
            speeds == 0,
        )

    def number_of(self, timetable: Timetable, since: float) -> int:
        """That of an outlook, which is added if it is new. Those that no order names are then forgotten."""
        for number, outlook in self.outlooks.items():
            if outlook.is_same(timetable, since):
                return number
        used = np.unique(np.append(self.orders["closes"], self.all_queued()["closes"])).tolist()
        self.outlooks = {number: self.outlooks[number] for number in used if number}
        own = timetable.replaced(grid=read_only(timetable.grid.copy()))
        self.outlooks[number := max(used, default=0) + 1] = Outlook(self._store, own, since)
        return number

    def place(self, rows: Ints, nodes: Ints, points: Floats | None = None) -> None:
        """Put movers that have no route at `points` in `nodes`, or at their centres, as if they had long been there."""
        bodies, legs = self.bodies, self.legs
        if points is None:
            points = cells_to_surface_points(self._store.shape, self._store.cells_of(nodes))
        for field in (bodies["point"], legs["start"], legs["entry"], legs["last_point"]):
            field[rows] = points
        for field in (bodies["node"], legs["rail"], legs["anchor"], legs["last_node"]):
            field[rows] = nodes
        legs["last_lift"][rows] = legs["ticket"][rows] = 0
        if len(solid := rows[legs["solid"][rows] != 0]):
            self.agents["stance"][solid], self.has_misplaced = MISPLACED, True
        # A follower then takes its target to have moved.
        followers = self.orders["target"][rows] != 0
        legs["aim"][rows[followers]] = points[followers]

    def unrank(self, rows: Ints) -> None:
        """Have the bodies among `rows` take their orders for new ones."""
        if len(self.agents):
            rows = rows[rows < len(self.agents)]
            self.agents["rank"][rows] = self.agents["given"][rows] = self.agents["resigned"][rows] = 0

    def aim(self, rows: Ints, goals: Ints) -> None:
        """Give movers the nodes that they head for."""
        self.orders["goal"][rows] = goals
        if (ranged := self.orders["within"][rows] > 0).any():
            cells = self._store.cells_of(goals[ranged].astype(np.int64))
            self.legs["aim"][rows[ranged]] = cells_to_surface_points(self._store.shape, cells)

    def choose_nearest(self, rows: Ints) -> None:
        """Aim movers at the nearest of their untried goals, until a search tells which is the cheapest."""
        untried = self.orders["untried"][rows]
        for number in np.unique(untried[untried != 0]).tolist():
            own = rows[untried == number]
            self.aim(own, self._store.nodes_numbered(self.choices.nearest(number, self.bodies["point"][own])))

    def enqueue(self, errands: Array) -> None:
        listed: list[Any] = errands.tolist()
        for errand in listed:
            self.queued.setdefault(errand[0], deque()).append(errand)

    def all_queued(self) -> Array:
        """In the order of the movers' ids."""
        return np.array([errand for id in sorted(self.queued) for errand in self.queued[id]], ERRAND)

    def remove(self, rows: Ints) -> None:
        """`rows` must differ from each other."""
        for records in self.crowd[:3]:
            records[rows] = np.zeros(1, records.dtype)
        self.orders["kind"][rows] = REMOVED
        self._removed += len(rows)
        if 4 * self._removed > self.count:
            kept = self.rows()
            orders, bodies, legs = (records[kept] for records in self.crowd[:3])
            self.crowd = self.crowd._replace(orders=orders, bodies=bodies, legs=legs)
            self.agents = self.agents[kept[kept < len(self.agents)]]
            self.ids, self.count, self._removed = self.ids[kept], len(kept), 0

    def take_waypoints(self, count: int) -> int:
        """Set aside `count` waypoints, and give the index of the first."""
        if self.waypoints_used + count > len(self.crowd.waypoints):
            pool, self.waypoints_used = _packed(self.crowd.waypoints, self.legs["next"], self.legs["end"], count)
            self.crowd = self.crowd._replace(waypoints=pool)
        self.waypoints_used += count
        return self.waypoints_used - count

    def follow_routes(self, cache: GraphCache, rows: Ints, tick: int) -> None:
        """Within a query: make the footprints of `rows` anew, and end each route where it is cut."""
        while len(rows):
            done, self._prints_used = follow_routes(cache.tables.graph, self.crowd, rows, self._prints_used, tick)
            rows = rows[done:]
            if len(rows) and not cache.supply():
                self._make_room_for_prints()

    def in_parts(self, job: Callable[[int, int], _T], threads: int) -> list[_T]:
        """Run `job(first, end)` over all rows, on threads if they are many."""
        parts = min(threads, self.count // _ROWS_FOR_THREAD)
        if parts <= 1:
            return [job(0, self.count)]
        results: dict[int, _T] = {}

        def run(part: int) -> None:
            results[part] = job(self.count * part // parts, self.count * (part + 1) // parts)

        for_each(run, parts, parts)
        return [results[part] for part in range(parts)]

    def _choices_in_use(self) -> Array:
        return np.concatenate([self.orders["choices"], self.orders["untried"], self.all_queued()["choices"]])

    def _make_room_for_prints(self) -> None:
        orders = self.orders
        pool, self._prints_used = _packed(self.crowd.prints, orders["first_print"], orders["end_print"], 0)
        self.crowd = self.crowd._replace(prints=pool)

    def patches_in_use(self) -> Ints:
        store, rows = self._store, self.rows()
        orders, legs = self.orders[rows], self.legs[rows]
        walked = (
            self.bodies["node"][rows],
            *(legs[field] for field in ("rail", "anchor", "last_node")),
            self.crowd.waypoints["node"][in_spans(legs["next"], legs["end"])],
            self.crowd.prints["node"][in_spans(orders["first_print"], orders["end_print"])],
        )
        return np.unique(store.patches_of(np.concatenate([*walked, orders["goal"], self.all_queued()["goal"]])))
