"""Checking the way ahead for one kind of mover: whose route is cut or dearer, and whose way has opened."""

from functools import partial

import numpy as np

from orbway.base._arrays import NO_INTS, Ints
from orbway.routing._status import FOUND, START_BLOCKED
from orbway.routing.graph._graph import Graph
from orbway.routing.graph._tables import Tables
from orbway.simulation._clock import ticks_between
from orbway.simulation.movers._crowd import MOVING, NO_NEED, SENT, STUCK, UNQUEUED
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.planning._footprints import cut_routes, find_touched, note_links, note_losses
from orbway.simulation.movers.planning._goals import obstacles
from orbway.simulation.movers.planning._routes import review_routes
from orbway.store._layout import CHUNK

LONGEST_QUEUE = 64
"""While more wait for a route, no other is priced again: it would only wait too."""
_REVIEW_AFTER = 12
"""The least ticks of a game between two pricings of one route."""
_RETRY_EVERY = 8
"""Those between looks at whether a way has opened for those that are stuck."""
_FIRST_WAIT, _MOST_DOUBLINGS = 15, 4
"""Where islands can't tell, a mover waits this many ticks, doubled for each failed search up to a limit."""


def _has_firm_prints(graph: Graph) -> bool:
    """Whether a route that isn't cut keeps its nodes. Paging renumbers them, and a new block lifts a line over it."""
    return bool(graph.complete and not graph.stepped)


class RouteMonitor:
    """What it remembers only spares work. A new one, as after a load, comes to the same decisions."""

    def __init__(self, kind: MoverClass, roster: Roster, threads: int, tick_seconds: float) -> None:
        self._kind, self._roster, self._threads, self._store = kind, roster, threads, kind.cache.store
        waits = (ticks_between(ticks, tick_seconds) for ticks in (_REVIEW_AFTER, _RETRY_EVERY))
        self._review_after, self._retry_every = waits
        self._waits = np.array([ticks_between(_FIRST_WAIT << n, tick_seconds) for n in range(_MOST_DOUBLINGS + 1)])
        self._tables: Tables | None = None
        self._doubts_all = False
        """Whether any route may be cut, whatever is known of the tables."""
        self.may_have_opened = True
        """Whether the tables or the place of a mover have changed since those that are stuck were looked at."""

    @property
    def is_current(self) -> bool:
        """Whether every route has been checked against the world as it is."""
        kind, is_known = self._kind, self._tables is self._kind.cache.tables and not self._doubts_all
        return is_known and not (kind.world_was_edited or self._rewired)

    def rewind(self, was_current: bool) -> None:
        """Once the world and the routes are those of a mark.

        The tables go back at once. Else an edit that repeats an undone one would seem to change nothing.
        """
        cache, self._doubts_all, self.may_have_opened = self._kind.cache, not was_current, True
        if was_current and not cache.is_current:
            cache.update()
        if was_current and self._tables is cache.tables:
            self._links_seen = self._store.links.version
            if self._rewired:
                note_losses(cache.tables.graph, self._known, chunks := self._rewired.take(), self._lost)
                self._lost[chunks] = 0

    def check_ways(self, tick: int) -> tuple[Ints, bool]:
        """End the routes that are cut. Gives the rows that may have lost their footing, and whether steps changed."""
        roster = self._roster
        touched = self._take_in_changes(tick)
        if touched is None and not roster.unchecked:
            return NO_INTS, False
        rows = roster.with_rows_of(NO_INTS if touched is None else touched, *roster.unchecked)
        return rows[roster.orders["kind"][rows] == self._kind.number], touched is not None

    def _take_in_changes(self, tick: int) -> Ints | None:
        """Gives the rows that the changes to the tables concern, or None if there are no changes."""
        roster, cache, tables, links = self._roster, self._kind.cache, self._kind.cache.tables, self._store.links
        if is_new := tables is not self._tables:
            self._tables, self._rewired, self._links_seen = tables, tables.rewired.subscribe(), -1
            self._forgotten = tables.forgotten.subscribe()
            self._known = np.zeros(self._store.nodes, np.uint32)
            self._lost = np.zeros(self._store.nodes // CHUNK, np.int64)
            if tables.graph.complete:
                # Or else the first change to each chunk would count all its walls as new.
                note_losses(tables.graph, self._known, np.arange(len(self._lost)), np.zeros_like(self._lost))
        is_new, self._doubts_all = is_new or self._doubts_all, False
        if self._forgotten:
            self._known.reshape(-1, CHUNK)[self._forgotten.take()] = 0
        if not (is_new or self._rewired or self._links_seen != links.version):
            return None
        chunks, relinked, whole = self._rewired.take(), self._links_seen != links.version, tables.graph.complete
        self.may_have_opened, self._links_seen, rows = True, links.version, NO_INTS
        any_lost = note_losses(tables.graph, self._known, chunks, self._lost)
        if is_new or (relinked and not whole):
            rows = np.flatnonzero(roster.orders["kind"] == self._kind.number)
        elif any_lost or relinked:
            chunks = np.append(chunks, note_links(tables.graph, self._lost)) if relinked else chunks
            rows = np.concatenate(roster.in_parts(partial(self._touched, tick), self._threads))
        self._lost[chunks] = 0
        if len(rows) and (is_new or not _has_firm_prints(tables.graph)):
            cache.query(lambda _: roster.follow_routes(cache, rows, tick))
        return rows

    def _touched(self, tick: int, first: int, end: int) -> Ints:
        crowd, graph, rows = self._roster.crowd, self._kind.graph, np.empty(end - first, np.int64)
        rows = rows[: find_touched(crowd, self._kind.number, self._lost, first, rows)]
        if _has_firm_prints(graph):
            cut_routes(graph, crowd, self._kind.number, self._lost, rows, tick)
        return rows

    def review(self, tick: int, budget: int) -> int:
        """Price routes again, to find the much dearer ones and the needless waypoints. Gives the cells priced."""
        roster, kind = self._roster, self._kind
        if np.count_nonzero(roster.orders["closes"][roster.waiting()] == 0) > LONGEST_QUEUE:
            return 0
        first, skipped = int(roster.ids.searchsorted(kind.review_from)), np.empty(roster.count, np.int64)

        def run(graph: Graph, commit: bool = False) -> tuple[int, int, int]:
            ticks = tick, min(kind.changed_at, tick - self._review_after + 1)
            return review_routes(graph, roster.crowd, kind.number, ticks, first, budget, skipped, commit)

        if not kind.graph.complete:
            kind.cache.query(lambda _: kind.cache.until_supplied(run))
        skips, cells, last = run(kind.graph, True)
        if last >= 0:
            kind.review_from = int(roster.ids[last]) + 1
        if skips:
            kind.cache.query(lambda _: roster.follow_routes(kind.cache, skipped[:skips], tick))
        return cells

    def retry_stuck(self, tick: int, any_follow: bool) -> None:
        """Let those that are stuck, or go only as close as they can, ask for a route again if there may now be one."""
        cache, orders = self._kind.cache, self._roster.orders
        only_followers = cache.reach.decides and not self.may_have_opened
        if tick % self._retry_every or (only_followers and not any_follow):
            return
        # A search that is under way may end with an answer from before the change.
        self.may_have_opened = self.may_have_opened and bool(orders["need"][orders["stage"] != UNQUEUED].any())
        states = orders["state"]
        rows = np.flatnonzero((states == STUCK) | ((states == MOVING) & (orders["falls_short"] != 0)))
        rows = rows[(orders["kind"][rows] == self._kind.number) & (orders["need"][rows] == NO_NEED)]
        rows = rows[(orders["resting"][rows] == 0) & ((orders["target"][rows] != 0) | (not only_followers))]
        # Closing times only ever close ways, so it takes an edit to open one.
        heeds = orders["closes"][rows] != 0
        rows = rows[~heeds | ((orders["asked_at"][rows] < self._kind.edited_at) & (orders["caught"][rows] == 0))]
        if not len(rows):
            return
        if cache.reach.decides:
            starts = self._roster.bodies["node"][rows].astype(np.int64)
            outcomes = obstacles(self._kind, self._roster, rows, starts)
            stuck = (outcomes != FOUND) & (states[rows] == STUCK)
            orders["reason"][rows[stuck]] = outcomes[stuck]
            # One that may stop short is stuck only while it can't stand.
            goes_on = (outcomes == FOUND) | (stuck & (orders["partial"][rows] != 0) & (outcomes != START_BLOCKED))
        else:
            waits = self._waits[np.minimum(orders["failures"][rows], _MOST_DOUBLINGS)]
            goes_on = tick - orders["asked_at"][rows] >= waits
        orders["need"][rows[goes_on]], orders["asked_at"][rows[goes_on]] = SENT, tick
