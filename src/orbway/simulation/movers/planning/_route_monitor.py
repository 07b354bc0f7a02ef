"""Checking the way ahead for one kind of mover: who is buried, whose route is cut or dearer, whose way has opened."""

from functools import partial

import numpy as np

from orbway._arrays import Ints
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph
from orbway.routing.graph._tables import Tables
from orbway.simulation.movers._crowd import BROKEN, DEARER, MOVING, NO_NEED, SENT, STUCK
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.planning._escape import Escapes
from orbway.simulation.movers.planning._footprints import find_touched, note_losses
from orbway.simulation.movers.planning._routes import NO_PROFILE, review_routes
from orbway.simulation.movers.planning._stuck import may_go_on
from orbway.store._layout import CHUNK

_LONGEST_QUEUE = 64
"""While more wait for a route, no other is priced again: it would only wait too."""
_RETRY_EVERY = 8
"""Ticks between looks at whether a way has opened for those that are stuck."""
_NO_ROWS = np.empty(0, np.int64)


class RouteMonitor:
    """What it remembers only spares work. A new one, as after a load, comes to the same decisions."""

    def __init__(self, kind: MoverClass, roster: Roster, threads: int) -> None:
        self._kind, self._roster, self._threads, self._store = kind, roster, threads, kind.cache.store
        self._escapes = Escapes(self._store.nodes)
        self._tables: Tables | None = None
        self._next_id = 0
        """Movers from this id on are new, and may stand where they can't."""
        self._trapped = _NO_ROWS
        """The ids of those that found no way out."""
        self._may_have_opened = True

    def check_ways(self, tick: int) -> int:
        """Free the movers that can't stand where they are, and end the routes that are cut. Gives those checked."""
        roster, suspects = self._roster, self._suspects()
        if self._next_id < roster.next_id:
            suspects.append(np.arange(np.searchsorted(roster.ids, self._next_id), roster.count))
            self._next_id = roster.next_id
        if not suspects:
            return 0
        rows = np.unique(np.concatenate(suspects))
        rows = rows[roster.orders["kind"][rows] == self._kind.number]
        if len(rows) and len(buried := self._kind.cache.query(partial(self._inspect, rows, tick))):
            self._free(buried, tick)
        return len(rows)

    def _suspects(self) -> list[Ints]:
        """The rows that the changes to the tables since the last call may concern."""
        roster, tables, links = self._roster, self._kind.cache.tables, self._store.links
        if tables is not self._tables:
            self._tables, self._rewired, self._links_seen = tables, tables.rewired.subscribe(), -1
            self._forgotten = tables.forgotten.subscribe()
            self._known = np.zeros(self._store.nodes, np.uint32)
            self._lost = np.zeros(self._store.nodes // CHUNK, np.int64)
            if tables.graph.complete:
                # Or else the first change to each chunk would count all its walls as new.
                note_losses(tables.graph, self._known, np.arange(len(self._lost)), np.zeros_like(self._lost))
        if self._forgotten:
            self._known.reshape(-1, CHUNK)[self._forgotten.take()] = 0
        if not (self._rewired or self._links_seen != links.version):
            return []
        chunks, relinked = self._rewired.take(), self._links_seen != links.version
        self._may_have_opened, self._links_seen = True, links.version
        any_lost = note_losses(tables.graph, self._known, chunks, self._lost)
        suspects = [np.flatnonzero(np.isin(roster.ids, self._trapped))] if len(self._trapped) else []
        self._trapped = _NO_ROWS
        if relinked:
            suspects = [np.arange(roster.count)]
        elif any_lost:
            suspects += roster.in_parts(partial(self._touched, self._lost), self._threads)
        self._lost[chunks] = 0
        return suspects

    def _touched(self, lost: Ints, first: int, end: int) -> Ints:
        rows = np.empty(end - first, np.int64)
        return rows[: find_touched(self._roster.crowd, self._kind.number, lost, first, rows)]

    def _inspect(self, rows: Ints, tick: int, _: Scratch) -> Ints:
        """Within a query: follow the routes of `rows`, and give those in cells that aren't walkable."""
        cache, nodes = self._kind.cache, self._roster.bodies["node"]
        self._roster.follow_routes(cache, rows, tick)
        return np.asarray(rows[~cache.walkable(nodes[rows].astype(np.int64))])

    def _free(self, rows: Ints, tick: int) -> None:
        roster, cache, orders = self._roster, self._kind.cache, self._roster.orders
        halt_rows(self._store.layout, roster.crowd, rows, False)
        moving = rows[(orders["state"][rows] == MOVING) & np.isin(orders["need"][rows], (NO_NEED, DEARER))]
        orders["need"][moving], orders["asked_at"][moving] = BROKEN, tick
        self._may_have_opened = True
        for row in rows.tolist():
            order, node = orders[row], int(roster.bodies["node"][row])
            goal = int(order["goal"]) if order["state"] in (MOVING, STUCK) else None
            refuge = cache.query(partial(self._escapes.way_out, cache, node, goal, bool(order["adjacent"])))
            if refuge is None:
                self._trapped = np.append(self._trapped, order["id"])
            else:
                roster.place(np.array([row]), np.array([refuge]))

    def review(self, tick: int, budget: int) -> int:
        """Price routes again, to find the much dearer ones and the needless waypoints. Gives the cells priced."""
        roster, kind = self._roster, self._kind
        if np.count_nonzero(roster.orders["need"]) > _LONGEST_QUEUE:
            return 0
        first, skipped = int(roster.ids.searchsorted(kind.review_from)), np.empty(roster.count, np.int64)

        def run(graph: Graph, commit: bool = False) -> tuple[int, int, int]:
            ticks = tick, kind.changed_at
            return review_routes(graph, roster.crowd, kind.number, ticks, first, budget, NO_PROFILE, skipped, commit)

        if not kind.graph.complete:
            kind.cache.query(lambda _: kind.cache.until_supplied(run))
        skips, cells, last = run(kind.graph, True)
        if last >= 0:
            kind.review_from = int(roster.ids[last]) + 1
        if skips:
            kind.cache.query(lambda _: roster.follow_routes(kind.cache, skipped[:skips], tick))
        return cells

    def retry_stuck(self, tick: int) -> None:
        """Let those that are stuck ask for a route again, if there may now be one."""
        if tick % _RETRY_EVERY or (self._kind.cache.islands_decide and not self._may_have_opened):
            return
        orders, self._may_have_opened = self._roster.orders, False
        rows = np.flatnonzero(orders["state"] == STUCK)
        rows = rows[(orders["kind"][rows] == self._kind.number) & (orders["need"][rows] == NO_NEED)]
        if len(rows):
            rows = rows[may_go_on(self._kind.cache, orders[rows], self._roster.bodies["node"][rows], tick)]
            orders["need"][rows], orders["asked_at"][rows] = SENT, tick
