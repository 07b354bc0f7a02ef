"""Planning routes for the movers that wait for one, within a budget of path cells for each tick."""

import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import cast

import numpy as np

from orbway._arrays import Array, Floats, Int32s, Ints
from orbway._threads import for_each
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.routing._batch import find_all
from orbway.routing._query import Found, OutOfBudgetError, Query, Status, found_in
from orbway.routing._scratch import Scratch
from orbway.routing.smoothing._smoothing import smooth_all
from orbway.simulation._profile import Profile
from orbway.simulation.movers._crowd import CLIMBING, DEARER, MOVING, NO_NEED, STUCK
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.planning._routes import lay_routes
from orbway.simulation.movers.planning._shared_field import SharedField
from orbway.store._chunks import ChunkStore
from orbway.store._slots import StoreFullError

_CELLS_FOR_PLAN = 40
"""What a plan counts for in the budget, beside the cells between its ends."""
_DEARER_SHARE = 8
"""Routes that are merely dearer get this many times less of the budget."""
_FIELD_SHARE = 4
"""Reading a route off a field counts this many times less than searching for it."""
_LEAST_CROWD, _WIDTHS_FOR_MEMBER = 8, 8
"""A field pays when this many wait for one goal, and one for every so many cells of the way there."""
_LEAST_SERVED = 128
"""A field may not outlast the tick, so this many of a crowd are served from it whatever the budget."""
_FAR = 64
"""A path of more cells shows that a kind's searches use the hierarchy."""


class Dispatcher:
    """What it plans, and in which tick, depends on coordinates and counts alone."""

    def __init__(
        self, store: ChunkStore, roster: Roster, kinds: list[MoverClass], algorithm: str, threads: int
    ) -> None:
        self._store, self._roster, self._kinds, self._algorithm = store, roster, kinds, algorithm
        self._threads = 1 if not store.is_whole else threads
        self._lock = threading.Lock()
        self._field: SharedField | None = None
        self._hopeless: set[tuple[int, ...]] = set()
        """Searches that failed with no islands to say why. They would again, until the world passes `_hopeless_at`."""
        self._hopeless_at = (0, 0)
        self._tick, self._pulling, self._pulled, self._expanded = 0, 0.0, 0, 0

    def plan(self, waiting: Ints, tick: int, budget: int, profile: Profile) -> Ints:
        """Serve the most urgent of the `waiting` rows, and give the ids of those that turn out to be stuck."""
        roster, start = self._roster, perf_counter()
        rows, crowds = self._batch(waiting[roster.legs["mode"][waiting] < CLIMBING], budget)
        self._tick, self._pulling, self._pulled, self._expanded = tick, 0.0, 0, 0
        served = self._serve_alone(rows[crowds < 0])
        for crowd in np.unique(crowds[crowds >= 0]).tolist():
            served += self._serve_crowd(rows[crowds == crowd], waiting)
        orders, found = roster.orders, np.isin(rows, served)
        routed, failed = rows[found], rows[~found]
        orders["need"][rows], orders["asked_at"][rows], orders["reviewed_at"][rows] = NO_NEED, tick, tick
        orders["state"][routed], orders["failures"][routed] = MOVING, 0
        stuck = np.sort(orders["id"][failed[orders["state"][failed] != STUCK]])
        if len(failed):
            orders["state"][failed], orders["failures"][failed] = STUCK, np.minimum(orders["failures"][failed], 254) + 1
            halt_rows(self._store.layout, roster.crowd, failed, False)
        for kind in self._kinds if self._store.is_whole else ():
            roster.follow_routes(kind.cache, routed[orders["kind"][routed] == kind.number], tick)
        profile._add("StringPull", self._pulling, self._pulled)
        profile._add("PathCost", count=self._expanded)
        profile._lap("Repath", start, len(rows))
        return stuck

    def far_searchers(self, waiting: Ints, budget: int) -> set[int]:
        """The kinds of those `waiting` that the next tick would give a search of their own for a far goal."""
        rows, crowds = self._batch(waiting, budget)
        return set(self._roster.orders["kind"][rows[(crowds < 0) & (self._widths(rows) > _FAR)]].tolist())

    def _widths(self, rows: Ints) -> Floats:
        """Cell widths from movers straight to their goals."""
        shape = self._store.shape
        goals = cells_to_surface_points(shape, self._store.cells_of(self._roster.orders["goal"][rows].astype(np.int64)))
        metres = distance_between(shape, components(self._roster.bodies["point"][rows]), components(goals))
        return np.asarray(metres / shape.cell_width)

    def _errands(self, rows: Ints) -> Ints:
        """A number that movers share when one field would serve them."""
        orders = self._roster.orders
        return np.asarray(
            orders["kind"][rows].astype(np.int64) << 33
            | orders["adjacent"][rows].astype(np.int64) << 32
            | orders["goal"][rows]
        )

    def _batch(self, waiting: Ints, budget: int) -> tuple[Ints, Ints]:
        """The rows to serve in this tick, and for each the number of its crowd, or -1."""
        orders = self._roster.orders
        turns = orders["need"][waiting].astype(np.int64) << 60 | orders["asked_at"][waiting]
        most = max(2 * _LEAST_SERVED, budget * _FIELD_SHARE // _CELLS_FOR_PLAN)
        if len(waiting) > most:
            soon = turns <= np.partition(turns, most)[most]
            waiting, turns = waiting[soon], turns[soon]
        rows = waiting[np.argsort(turns, kind="stable")[:most]]
        widths, dearer = self._widths(rows), orders["need"][rows] == DEARER
        cells, crowds = (widths + _CELLS_FOR_PLAN) * np.where(dearer, _DEARER_SHARE, 1), np.full(len(rows), -1)
        if len(rows) - np.count_nonzero(dearer) >= _LEAST_CROWD:
            crowds = self._crowds(np.where(dearer, -1 - rows, self._errands(rows)), widths)
            # A crowd is served together, in the turn of its first member.
            together = np.argsort(np.where(crowds < 0, np.arange(len(rows)), crowds), kind="stable")
            rows, crowds, cells = rows[together], crowds[together], cells[together]
            cells[crowds >= 0] /= _FIELD_SHARE
        count = int(np.searchsorted(np.cumsum(cells), budget)) + 1
        if count < len(rows) and crowds[count - 1] >= 0:
            members = np.flatnonzero(crowds == crowds[count - 1])
            count = max(count, int(members[:_LEAST_SERVED][-1]) + 1)
        return rows[:count], crowds[:count]

    @staticmethod
    def _crowds(errands: Ints, widths: Floats) -> Ints:
        """For each mover, the index of the first with its errand if they are enough to share a field, else -1."""
        _, first, group, size = np.unique(errands, return_index=True, return_inverse=True, return_counts=True)
        farthest = np.zeros(len(first))
        np.maximum.at(farthest, group, widths)
        enough = size >= np.clip(farthest / _WIDTHS_FOR_MEMBER, _LEAST_CROWD, _LEAST_SERVED)
        return np.asarray(np.where(enough, first, -1)[group])

    def _serve_alone(self, rows: Ints) -> list[int]:
        """Give each of `rows` a search of its own, and list those that got a route."""
        orders, served, rest = self._roster.orders, [], np.ones(len(rows), np.bool_)
        for kind in self._kinds if len(rows) else ():
            if kind.cache.islands_decide:
                plain = (orders["kind"][rows] == kind.number) & ~orders["adjacent"][rows].astype(np.bool_)
                served += self._serve_in_batches(kind, rows[plain])
                rest &= ~plain
        return served + self._serve_each(rows[rest], self._search)

    def _serve_in_batches(self, kind: MoverClass, rows: Ints) -> list[int]:
        served, roster = [], self._roster

        def take(first: int, records: list[bytes]) -> None:
            paths = [self._path_of(kind, found_in(record, kind.cache.cell_columns)) for record in records]
            served.extend(kind.cache.query(lambda _: self._lay(kind, rows[first : first + len(paths)], paths)))

        pairs = np.stack([roster.bodies["node"][rows], roster.orders["goal"][rows]], 1).astype(np.int64)
        find_all(kind.cache, pairs, self._algorithm, None, self._threads, take)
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
        cache, order = kind.cache, self._roster.crowd.orders[row]
        start, goal, adjacent = int(self._roster.crowd.bodies["node"][row]), int(order["goal"]), bool(order["adjacent"])
        ends, attempt = np.array([start, goal]), (kind.number, start, goal, adjacent)
        if self._hopeless_at != (now := (self._store.drops, self._store.version)):
            self._hopeless, self._hopeless_at = set(), now
        if attempt in self._hopeless:
            return None
        path = self._path_of(kind, Query(cache, scratch).find(start, ends[1:], self._algorithm, adjacent=adjacent))
        if path is None and not cache.islands_decide:
            self._hopeless.add(attempt)
        return path

    def _path_of(self, kind: MoverClass, found: Found) -> Int32s | None:
        self._expanded += found.expanded
        if found.status is not Status.FOUND:
            return None
        kind.needs_hierarchy |= self._algorithm == "hpa" and len(found.path) > _FAR and self._store.is_whole
        return found.path

    def _serve_crowd(self, rows: Ints, waiting: Ints) -> list[int]:
        """Serve movers with one errand from one field, which reaches the others that wait for it too."""
        order, nodes = self._roster.orders[rows[0]], self._roster.bodies["node"]
        cache, goal, adjacent = self._kinds[order["kind"]].cache, int(order["goal"]), bool(order["adjacent"])
        field = self._field = self._field or SharedField(self._store.nodes)
        # A lazy world's field is made anew in every tick, so there it needn't reach those that come later.
        members = rows if not self._store.is_whole else waiting[self._errands(waiting) == self._errands(rows[:1])]
        starts = np.unique(nodes[members]).astype(np.int64)
        try:
            self._expanded += cache.query(lambda _: field.spread(cache, starts, goal, adjacent))
        except (OutOfBudgetError, StoreFullError):
            return self._serve_each(rows, self._search)
        # The paths are read first, since laying a route on a lazy world can drop the field's patches.
        paths, epoch = {row: field.path_from(cache, int(nodes[row])) for row in rows.tolist()}, self._store.drops

        if self._store.is_whole:
            kind, pieces = self._kinds[order["kind"]], np.array_split(rows, min(self._threads, len(rows)))
            served: list[int] = []

            def serve(index: int) -> None:
                piece = pieces[index]
                served.extend(cache.query(lambda _: self._lay(kind, piece, [paths[row] for row in piece.tolist()])))

            for_each(serve, len(pieces), self._threads)
            return served

        def find(kind: MoverClass, row: int, scratch: Scratch) -> Array | None:
            return paths[row] if epoch == self._store.drops else self._search(kind, row, scratch)

        return self._serve_each(rows, find)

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
