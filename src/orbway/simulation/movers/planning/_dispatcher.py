"""Planning routes for the movers that wait for one, within a budget of path cells for each tick."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import cast

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Int32s, Ints
from orbway.routing._batch import find_all
from orbway.routing._query import STATUSES, Found, OutOfBudgetError, Query, Status, found_in
from orbway.routing._records import FOUND, OUT_OF_BUDGET, START_BLOCKED
from orbway.routing._scratch import Scratch
from orbway.routing.smoothing._smoothing import smooth_all
from orbway.runtime._threads import for_each
from orbway.simulation._profile import Profile
from orbway.simulation.movers._crowd import CLIMBING, DEARER, MOVING, NO_NEED, STUCK
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.planning._ends import ends_of, errands_of, islands_of, numbered, obstacles
from orbway.simulation.movers.planning._routes import lay_routes
from orbway.simulation.movers.planning._shared_field import SharedField
from orbway.simulation.movers.planning._turns import LEAST_CROWD, next_turn
from orbway.store._chunks import ChunkStore
from orbway.store._slots import StoreFullError

_FAR = 64
"""A path of more cells shows that a kind's searches use the hierarchy."""
_CELLS_FOR_CLOSEST = 2000
"""What it counts for in the budget to find the closest cell to a goal that is out of reach."""
_SCREEN_EVERY = 16
"""Ticks between looks at whether a mover that waits has any way at all."""


class Dispatcher:
    """What it plans, and in which tick, depends on coordinates and counts alone."""

    def __init__(
        self, store: ChunkStore, roster: Roster, kinds: list[MoverClass], algorithm: str, threads: int
    ) -> None:
        self._store, self._roster, self._kinds, self._algorithm = store, roster, kinds, algorithm
        self._threads = 1 if not store.is_whole else threads
        self._lock = threading.Lock()
        self._field: SharedField | None = None
        self._hopeless: dict[tuple[object, ...], Found] = {}
        """Searches that failed with no islands to say why. They would again, until the world passes `_hopeless_at`."""
        self._hopeless_at = (0, 0)
        self._tick, self._pulling, self._pulled, self._expanded = 0, 0.0, 0, 0

    def plan(self, waiting: Ints, tick: int, budget: int, profile: Profile) -> Ints:
        """Serve the most urgent of the `waiting` rows, and give the ids of those that turn out to be stuck."""
        roster, orders, start = self._roster, self._roster.orders, perf_counter()
        rows, crowds, _, urgent = next_turn(self._store.layout, roster.crowd, waiting, tick, budget)
        self._tick, self._pulling, self._pulled, self._expanded = tick, 0.0, 0, 0
        orders["falls_short"][rows], orders["reason"][rows] = False, OUT_OF_BUDGET
        served = self._serve_alone(rows[crowds < 0])
        for crowd in np.unique(crowds[crowds >= 0]).tolist():
            served += self._serve_crowd(rows[crowds == crowd], urgent)
        failed = NO_INTS
        if len(served) < len(rows):
            partly, failed = self._fall_short(np.setdiff1d(rows, served), budget)
            served += partly
        routed = np.sort(np.array(served, np.int64))
        self._close(routed, MOVING, orders["falls_short"][routed])
        for kind in self._kinds if self._store.is_whole else ():
            roster.follow_routes(kind.cache, routed[orders["kind"][routed] == kind.number], tick)
        stuck = self._give_up(np.append(failed, self._without_a_way(urgent)) if len(urgent) > len(rows) else failed)
        profile._add("StringPull", self._pulling, self._pulled)
        profile._add("PathCost", count=self._expanded)
        profile._lap("Repath", start, len(routed) + len(failed))
        return stuck

    def screen(self, waiting: Ints, displaced: Ints, tick: int, profile: Profile) -> Ints:
        """For a tick that makes no plan. Gives the ids of those that turn out to be stuck."""
        self._tick, start = tick, perf_counter()
        stuck = self._give_up(self._without_a_way(waiting, displaced))
        profile._lap("Repath", start)
        return stuck

    def far_searchers(self, waiting: Ints, tick: int, budget: int) -> set[int]:
        """The kinds of those `waiting` that the next tick would give a search of their own for a far goal."""
        rows, crowds, widths, _ = next_turn(self._store.layout, self._roster.crowd, waiting, tick, budget)
        return set(self._roster.orders["kind"][rows[(crowds < 0) & (widths > _FAR)]].tolist())

    def lay_path(self, kind: MoverClass, row: int, cells: Ints, tick: int) -> None:
        """In a paged world: start a mover along rows of cells that were found elsewhere."""
        cache, rows, self._tick = kind.cache, np.array([row]), tick
        self._roster.orders["falls_short"][row] = False
        cache.query(lambda _: self._lay(kind, rows, [cache.prepare(cache.nodes(cells)).astype(np.int32)]))
        self._close(rows, MOVING, False)

    def give_up(self, rows: Ints, tick: int) -> Ints:
        """Make movers stuck, and give the ids of those that weren't before."""
        self._tick = tick
        return self._give_up(rows)

    def _close(self, rows: Ints, state: int, failed: Array | bool) -> None:
        orders = self._roster.orders
        orders["state"][rows], orders["need"][rows] = state, NO_NEED
        orders["asked_at"][rows] = orders["reviewed_at"][rows] = self._tick
        orders["failures"][rows] = np.where(failed, np.minimum(orders["failures"][rows], 254) + 1, 0)
        if state == MOVING:
            orders["reason"][rows] = FOUND

    def _give_up(self, rows: Ints) -> Ints:
        """Gives the ids of those that weren't stuck before."""
        if not len(rows):
            return NO_INTS
        roster, rows = self._roster, np.unique(rows)
        stuck: Ints = roster.ids[rows[roster.orders["state"][rows] != STUCK]]
        self._close(rows, STUCK, True)
        halt_rows(self._store.layout, roster.crowd, rows, False)
        return stuck

    def _without_a_way(self, rows: Ints, displaced: Ints = NO_INTS) -> Ints:
        """Of a share of the rows that wait, and all that were `displaced`, those that islands show to wait in vain."""
        roster, orders, ids = self._roster, self._roster.orders, self._roster.ids[rows]
        rows = rows[((ids + self._tick) % _SCREEN_EVERY == 0) | np.isin(ids, displaced)]
        needs = orders["need"][rows]
        rows = rows[(needs != NO_NEED) & (needs != DEARER) & (roster.legs["mode"][rows] < CLIMBING)]
        hopeless = [NO_INTS]
        for kind in self._kinds if self._store.is_whole else ():
            own = self._explain(kind, rows[orders["kind"][rows] == kind.number])
            reasons = orders["reason"][own]
            hopeless.append(own[np.where(orders["partial"][own], reasons == START_BLOCKED, reasons != FOUND)])
        return np.concatenate(hopeless)

    def _explain(self, kind: MoverClass, rows: Ints) -> Ints:
        """Note what islands say of the ways of `rows`, and give those back."""
        roster, cache = self._roster, kind.cache
        if len(rows):
            starts = roster.bodies["node"][rows].astype(np.int64)
            roster.orders["reason"][rows] = cache.query(lambda it: obstacles(cache, it, roster.crowd, rows, starts))
        return rows

    def _serve_alone(self, rows: Ints) -> list[int]:
        """Give each of `rows` a search of its own, and list those that got a route."""
        orders, served, rest = self._roster.orders, [], np.ones(len(rows), np.bool_)
        for kind in self._kinds if len(rows) else ():
            if kind.cache.islands_decide and (own := orders["kind"][rows] == kind.number).any():
                served += self._serve_in_batches(kind, rows[own])
                rest &= ~own
        return served + self._serve_each(rows[rest], self._search)

    def _serve_in_batches(self, kind: MoverClass, rows: Ints) -> list[int]:
        served, roster, cache = [], self._roster, kind.cache

        def take(batch: Ints, first: int, records: list[bytes]) -> None:
            paths = [self._path_of(kind, found_in(record, cache.cell_columns)) for record in records]
            served.extend(cache.query(lambda _: self._lay(kind, batch[first : first + len(paths)], paths)))

        which, ends = cache.query(lambda scratch: ends_of(cache, scratch, roster.crowd, rows, alone=True))
        sizes = np.bincount(which, minlength=len(rows))
        # The jobs of a batch have equally many goals.
        for size in sorted(set(sizes.tolist()) - {0}):
            batch = rows[sizes == size]
            jobs = np.column_stack([roster.bodies["node"][batch], ends[sizes[which] == size].reshape(-1, size)])
            find_all(cache, jobs, self._algorithm, kind.max_nodes, self._threads, partial(take, batch))
        return served

    def _serve_each(self, rows: Ints, find: Callable[[MoverClass, int, Scratch], Array | None]) -> list[int]:
        """Give each of `rows` the path that `find` finds for it, and list those that got one."""
        served, numbers = [], self._roster.orders["kind"][rows].tolist()

        def serve(index: int) -> None:
            kind, row = self._kinds[numbers[index]], rows[index : index + 1]
            with suppress(StoreFullError):
                served.extend(kind.cache.query(lambda scratch: self._lay(kind, row, [find(kind, row.item(), scratch)])))

        for_each(serve, len(rows), self._threads)
        return served

    def _search(self, kind: MoverClass, row: int, scratch: Scratch) -> Int32s | None:
        cache, crowd = kind.cache, self._roster.crowd
        order, start = crowd.orders[row], int(crowd.bodies["node"][row])
        goals, terms = np.array([order["goal"]], np.int64), (bool(order["partial"]), bool(order["adjacent"]))
        if order["within"]:
            ends = ends_of(cache, scratch, crowd, np.array([row]))[1]
            goals = np.append(goals, ends[ends != goals[0]])
        if self._hopeless_at != (now := (self._store.drops, self._store.version)):
            self._hopeless, self._hopeless_at = {}, now
        attempt = (kind.number, start, goals.tobytes(), terms)
        found = self._hopeless.get(attempt) or Query(cache, scratch, kind.max_nodes).find(
            start, goals, self._algorithm, *terms
        )
        order["reason"], order["falls_short"] = STATUSES.index(found.status), found.status is Status.PARTIAL
        if not (len(found.path) or cache.islands_decide):
            self._hopeless[attempt] = Found(found.status)
        return self._path_of(kind, found)

    def _path_of(self, kind: MoverClass, found: Found) -> Int32s | None:
        self._expanded += found.expanded
        if found.status not in (Status.FOUND, Status.PARTIAL):
            return None
        kind.needs_hierarchy |= self._algorithm == "hpa" and len(found.path) > _FAR and self._store.is_whole
        return found.path

    def _serve_crowd(self, rows: Ints, urgent: Ints) -> list[int]:
        """Serve movers with one errand from one field, which reaches the others that wait for it too."""
        roster, kind = self._roster, self._kinds[self._roster.orders["kind"][rows[0]]]

        def later() -> Ints:
            """A lazy world's field is made anew in every tick, so there it needn't reach them."""
            others = urgent[roster.orders["goal"][urgent] == roster.orders["goal"][rows[0]]]
            errands = errands_of(roster.crowd, np.append(rows[0], others))
            return np.asarray(roster.bodies["node"][others[(errands[1:] == errands[0]) & self._store.is_whole]])

        served = self._serve_from_field(
            kind, rows, lambda scratch: ends_of(kind.cache, scratch, roster.crowd, rows[:1])[1], later
        )
        if served is None:
            return self._serve_each(rows, self._search)
        if len(served) < len(rows) and not kind.cache.islands_decide:
            self._explain(kind, np.setdiff1d(rows, served))
        return served

    def _serve_from_field(
        self, kind: MoverClass, rows: Ints, ends: Callable[[Scratch], Ints], later: Callable[[], Ints] = lambda: NO_INTS
    ) -> list[int] | None:
        """None if the field is too large for a paged world."""
        nodes, cache = self._roster.bodies["node"], kind.cache
        field = self._field = self._field or SharedField(self._store.nodes)
        starts = nodes[rows].astype(np.int64)
        try:
            self._expanded += cache.query(lambda scratch: field.spread(cache, starts, ends(scratch), later))
        except (OutOfBudgetError, StoreFullError):
            return None
        # The paths are read first, since laying a route on a lazy world can drop the field's patches.
        paths = {row: field.path_from(cache, node) for row, node in zip(rows.tolist(), starts.tolist(), strict=True)}
        epoch = self._store.drops

        if self._store.is_whole:
            if self._algorithm == "hpa" and any(path is not None and len(path) > _FAR for path in paths.values()):
                kind.far_since = min(kind.far_since, self._tick)
            pieces = np.array_split(rows, min(self._threads, len(rows)))
            served: list[int] = []

            def serve(index: int) -> None:
                piece = pieces[index]
                served.extend(cache.query(lambda _: self._lay(kind, piece, [paths[row] for row in piece.tolist()])))

            for_each(serve, len(pieces), self._threads)
            return served

        def find(kind: MoverClass, row: int, scratch: Scratch) -> Array | None:
            return paths[row] if epoch == self._store.drops else self._search(kind, row, scratch)

        return self._serve_each(rows[[path is not None for path in paths.values()]], find)

    def _fall_short(self, rows: Ints, budget: int) -> tuple[list[int], Ints]:
        """For rows with no way: list those that go as close as they can, and give those that are stuck.

        Any that are in neither wait for another tick.
        """
        roster, orders, served = self._roster, self._roster.orders, []
        stuck, searches = rows, max(1, budget // _CELLS_FOR_CLOSEST)
        for kind in self._kinds:
            own = rows[orders["kind"][rows] == kind.number]
            own = self._explain(kind, own) if kind.cache.islands_decide else own
            own = own[(orders["partial"][own] != 0) & ~np.isin(orders["reason"][own], (START_BLOCKED, OUT_OF_BUDGET))]
            islands = islands_of(kind.cache, roster.bodies["node"][own].astype(np.int64))
            alike = numbered(errands_of(roster.crowd, own), islands)
            firsts = np.unique(alike)[:searches]
            for first in firsts.tolist():
                served += self._serve_closest(kind, own[alike == first])
            stuck, searches = np.setdiff1d(stuck, np.delete(own, firsts)), searches - len(firsts)
        return served, np.setdiff1d(stuck, served)

    def _serve_closest(self, kind: MoverClass, rows: Ints) -> list[int]:
        """Movers on one island with one errand all get closest in the cell that the first of them finds."""
        roster, served, rest = self._roster, self._serve_each(rows[:1], self._search), rows[1:]
        if not (served and len(rest)):
            return served
        end = roster.crowd.waypoints["node"][roster.legs["end"][rows[:1]] - 1].astype(np.int64)
        roster.orders["falls_short"][rest] = True
        if len(rest) >= LEAST_CROWD or not kind.cache.islands_decide:
            return served + (self._serve_from_field(kind, rest, lambda _: end) or [])

        def find(kind: MoverClass, row: int, scratch: Scratch) -> Array | None:
            start = int(roster.bodies["node"][row])
            return self._path_of(kind, Query(kind.cache, scratch, kind.max_nodes).find(start, end, self._algorithm))

        return served + self._serve_each(rest, find)

    def _lay(self, kind: MoverClass, rows: Ints, found: list[Int32s | None]) -> list[int]:
        """Within a query: smooth the paths that were `found`, start their movers on them, and list those."""
        rows, paths = rows[[path is not None for path in found]], [path for path in found if path is not None]
        if not paths:
            return []
        roster, cache, start = self._roster, kind.cache, perf_counter()
        smoothed = smooth_all(cache, paths)
        seconds = perf_counter() - start
        with self._lock:
            self._pulling, self._pulled = self._pulling + seconds, self._pulled + len(smoothed.nodes)
            at = roster.take_waypoints(int(smoothed.sizes[:, 0].sum()))
            cache.until_supplied(lambda graph: lay_routes(graph, roster.crowd, rows, smoothed, at))
        if not self._store.is_whole:
            # Only its footprints keep the patches under a route from being dropped for the next one's search.
            roster.follow_routes(cache, rows, self._tick)
        return cast(list[int], rows.tolist())
