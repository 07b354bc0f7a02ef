"""One walker's tables, islands and hierarchy, and the one driver that supplies what a query wants of them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import get_ident
from typing import Any, TypeVar

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Ints, distinct
from orbway.routing._guides import CREDIT, DUE, Guides
from orbway.routing._jobs import EXACT_WITHIN, FAR, PAUSE_EVERY, PAUSED, STAGE, Jobs
from orbway.routing._reach import Reach
from orbway.routing._request import USUAL, Conditions
from orbway.routing._scratch import RestartError, Scratch
from orbway.routing._walker import Walker, resolved
from orbway.routing.graph._avoidance import OBSTACLES
from orbway.routing.graph._graph import Graph, is_ready
from orbway.routing.graph._islands import Islands
from orbway.routing.graph._tables import Tables
from orbway.routing.hierarchy._hierarchy import Hierarchy
from orbway.routing.search._search import NO_PAUSE
from orbway.runtime._kernels import brief_kernel
from orbway.runtime._locking import SharedLock
from orbway.runtime._threads import for_each
from orbway.runtime._worklist import take_all
from orbway.store._history import History, Snapshot
from orbway.store._layout import CHUNK_BITS
from orbway.store._past import Past
from orbway.store._slots import StoreFullError
from orbway.store._terrain import VERSION
from orbway.store._zones import Zones
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED
from orbway.world._world import World

_T = TypeVar("_T")
_SUPPLIES_FOR_RING, _MOST_RINGS = 8, 4
"""A supply has a fixed cost. So a query that has needed so many gets one more ring of patches with each."""

_UNLOCKED_TRIES = 2


class _OvertakenError(Exception):
    """An edit got into the tables while a query was at work."""


@brief_kernel
def _want(graph: Graph, nodes: Ints) -> None:
    for node in nodes:
        is_ready(graph, node)


class GraphCache:
    """Runs queries against tables that are current, or that are those of a `snapshot`.

    Queries of a whole world run side by side, and take turns to build what they want. Those of a paged one take turns.
    Work on the tables that is cut short, as by Ctrl-C, throws them away. Tables that are made with `conditions` can be
    given others between queries. With `lag`, costs wait for `catch_up` in a world whose tables can be complete.
    """

    def __init__(
        self,
        world: World,
        walker: Walker,
        *,
        uniform: bool = False,
        lag: bool = False,
        snapshot: Snapshot | None = None,
        conditions: Conditions | None = None,
    ) -> None:
        self.world, self.walker, self.store = world, resolved(walker, world), core_of(world).store
        self._past = None if snapshot is None else Past(self.store, snapshot)
        self._obstacles, self.conditions = None if conditions is None else Zones(History()), USUAL
        self.lags = lag and self.store.is_whole
        self._options: dict[str, Any] = {"uniform": uniform, "lag": self.lags, "past": self._past}
        self._takes_turns = not self.store.is_whole or snapshot is not None
        self.cell_columns = 3 + self.store.shape.is_planet
        self.can_recall = self.store.is_whole and conditions is None
        """A route's nodes and a snapshot say what the route was found on, so it can be smoothed later."""
        self.gives_plain_routes = self.can_recall and not walker.boat
        """A route's record then says all that a Route needs."""
        self._lock = SharedLock()
        self.store.searches.add(self._lock)
        self._spare: list[Scratch] = []
        self._updates = self._writes = self._supplies = 0
        self._start_afresh()
        if conditions is not None:
            self.impose(conditions)

    def _start_afresh(self) -> None:
        self.tables = Tables(core_of(self.world), self.walker, obstacles=self._obstacles, **self._options)
        if self.conditions.timetable.applies:
            self.tables.graph = self.tables.graph.replaced(timetable=self.conditions.timetable)
        self._islands = None if self._takes_turns else Islands(self.tables)
        self.guides = Guides(self.tables, not (self._takes_turns or self.tables.graph.stepped))
        self._hierarchy: Hierarchy | None = None
        self._seen_version = self._seen_moves = self._built_at = -1
        self._torn = False

    @property
    def is_current(self) -> bool:
        return self._seen_version == self.store.version and not self._torn

    @property
    def reach(self) -> Reach:
        return Reach(self.tables, self._islands, self._supply_more)

    def query(self, job: Callable[[Scratch], _T]) -> _T:
        """Run `job`, which may use the methods marked "within a query". It may be cut short and started again."""
        if not self._takes_turns:
            return self._query(job)
        with self.store.lock:
            self.store.begin_use()
            self._lock.exclusively(self._write, self._forget_dropped)
            return self._query(job)

    def query_now(self, job: Callable[[Scratch, Snapshot], _T]) -> _T:
        """A `query` that sees one world throughout, which the snapshot stands for, whatever other threads edit."""

        def unlocked(scratch: Scratch, snapshot: Snapshot) -> _T:
            if self._seen_version == snapshot.version:
                result = job(scratch, snapshot)
                if self._seen_version == snapshot.version >= self._built_at:
                    return result
            raise _OvertakenError

        for _ in range(0 if self._takes_turns else _UNLOCKED_TRIES):
            with suppress(_OvertakenError):
                return self.query(partial(unlocked, snapshot=self.store.snapshot()))
        with self.store.lock:
            snapshot = self.store.snapshot()
            return self.query(lambda scratch: job(scratch, snapshot))

    def find_at_once(self, start: int, goal: int, hpa: bool, version: int) -> bytes | None:
        """The record of a route in a whole world that is at `version`, if the kernels find it with no help."""
        lock, store, spare = self._lock, self.store, self._spare
        if self._seen_version != version and spare:
            self._take_in_edits()
        with lock.seats.get(get_ident()) or lock.seat():
            current = self._seen_version == store.journal_state[VERSION] == version and self._seen_moves == store.moves
            if not current or lock.has_writer or self._torn:
                return None
            try:
                scratch = spare.pop()
            except IndexError:
                return None
            try:
                if scratch.handle_at != self._writes:
                    scratch.make_handle(self.tables, self._islands, self.guides, self._hierarchy)
                    scratch.handle_at = self._writes
                exactly, over_gates, jobs, reach, ends, state, account, records = scratch.handle
                if account[CREDIT] >= account[DUE]:
                    return None
                ends[0], ends[1] = start, goal
                size = exactly(jobs, 0, 1, 1, EXACT_WITHIN if hpa else reach, NO_PAUSE, PAUSE_EVERY)
                if size == PAUSED and hpa and over_gates and state[STAGE] == FAR:
                    size = over_gates()
                return records[:size].tobytes() if size > 0 else None
            finally:
                spare.append(scratch)

    def query_at(self, snapshot: Snapshot, job: Callable[["GraphCache", Scratch], _T]) -> _T:
        """Run a query on the tables of the world as it was at a snapshot: these, if it hasn't changed since."""
        if self._past is not None or snapshot.version == self.store.version:
            result = self.query(lambda scratch: job(self, scratch))
            if self._past is not None or snapshot.version == self.store.version:
                return result
        # A view holds on to its conditions, so no others can come to have their id.
        conditions = self.conditions if self.conditions.change_steps else None
        with self.store.lock:
            if (key := (self.walker, id(conditions))) not in snapshot.views:
                snapshot.views[key] = GraphCache(self.world, self.walker, snapshot=snapshot, conditions=conditions)
        past: GraphCache = snapshot.views[key]
        return past.query_at(snapshot, job)

    def threads_for(self, threads: int) -> int:
        """As many of them as its queries can keep busy."""
        return 1 if self._takes_turns else threads

    def for_each(self, job: Callable[[int], object], count: int, threads: int) -> None:
        """Run `job(0)` to `job(count - 1)`, which make queries, on threads."""
        # A new cache's first query may compile for a while, which Ctrl-C can end only on the caller's thread.
        alone = int(count > 0 and not self._spare)
        if alone:
            job(0)
        for_each(lambda index: job(index + alone), count - alone, threads)

    def update(self, complete: bool = False, hierarchy: bool = False) -> None:
        """Take in the world's edits now. If asked, build all of a whole world's tables, and all of its hierarchy."""

        def build(_: Scratch) -> None:
            if complete or hierarchy:
                self.build_all()
            if hierarchy and self._islands:
                self._lock.as_writer(self._write, self.hierarchy().complete)

        self.query(build)

    def may_need_hierarchy(self) -> bool:
        """Whether a search has asked for it, or the world isn't plain enough for jumps to serve every route."""
        self.update(complete=True)
        return self._hierarchy is not None or not self.query(lambda _: self.guides.suffice())

    def maintain_hierarchy(self) -> bool:
        """As `update` with `hierarchy`, but a short step at a time. Tells whether more are to come."""
        self.query(lambda _: self._lock.as_writer(self._write, self.hierarchy().maintain))
        return self._hierarchy is not None and self._hierarchy.lacks_landmarks

    def impose(self, conditions: Conditions) -> None:
        """Between queries. Only the chunks in which the blocked cells differ from the last are repaired."""
        assert self._obstacles is not None
        self.conditions = conditions
        if self._obstacles.replace(OBSTACLES, conditions.blocked):
            self._seen_version = -1
        if self.tables.graph.timetable is not conditions.timetable:
            self.tables.graph = self.tables.graph.replaced(timetable=conditions.timetable)

    def numbers(self, nodes: Array) -> Ints:
        """The lasting numbers of nodes."""
        wide = np.asarray(nodes, np.int64)
        return wide if self.store.nodes_last else self.store.lasting_numbers(wide)

    def catch_up(self, chunks: Ints) -> None:
        """Give lagging chunks their true costs."""
        self.query(lambda _: self._lock.as_writer(self._write, self.tables.catch_up, chunks))

    def restore_costs(self, chunks: Ints, costs: Array) -> None:
        """As `Tables.restore_costs`."""
        self.query(lambda _: self._lock.as_writer(self._write, self.tables.restore_costs, chunks, costs))

    # Within a query

    def nodes(self, numbers: Ints) -> Ints:
        """The nodes of cells, by their lasting numbers."""
        if self.store.nodes_last:
            return numbers
        nodes = self.store.nodes_numbered(numbers)
        self._notice_drops()
        return nodes

    def prepare(self, nodes: Ints) -> Ints:
        """Make the chunks of `nodes` READY, and give them back."""
        if not self.tables.graph.complete:
            self._notice_drops()
            _want(self.tables.graph, nodes)
            self.supply()
        return nodes

    def costs(self, nodes: Ints) -> Bytes:
        return np.asarray(self.tables.graph.cost[self.prepare(nodes)])

    def walkable(self, nodes: Ints) -> Bools:
        return np.asarray(self.costs(nodes) != BLOCKED)

    def supply(self, scratch: Scratch | None = None) -> bool:
        """Load and build the chunks that kernels want, and tell whether there were any. They can then go on."""
        hierarchy = self._hierarchy
        if not (self.tables.graph.wanted.items.item(0) or (hierarchy and hierarchy.gates.wanted.items.item(0))):
            return False
        rings = 0
        if scratch is not None:
            rings, scratch.supplies = min(scratch.supplies // _SUPPLIES_FOR_RING, _MOST_RINGS), scratch.supplies + 1
        self._build(self._supply, rings)
        return True

    def withdraw_wanted(self) -> Ints:
        """A node of each chunk that kernels want, which they then don't. They will ask again."""
        taken: list[Ints] = []
        self._build(lambda: taken.append(distinct(take_all(self.tables.graph.wanted))))
        return np.left_shift(taken[0], CHUNK_BITS, dtype=np.int64)

    def until_supplied(self, call: Callable[[Graph], _T], scratch: Scratch | None = None) -> _T:
        """Repeat a kernel's call until it has had all the chunks that it wants."""
        while True:
            result = call(self.tables.graph)
            if not self.supply(scratch):
                return result

    def build_all(self) -> None:
        """Make all of a whole world READY."""
        if self.store.is_whole and not self.tables.graph.complete:
            self._build(self.tables.build_all)

    def jobs(self, scratch: Scratch, ends: int = 0, records: int = 0) -> Jobs:
        return scratch.jobs(self.tables, self._islands, self.guides, ends, records)

    def spend_on_guides(self) -> None:
        """Do the work toward landmarks among the cells that searches have earned."""
        if self.guides.is_due:
            self._build(self._spend_on_guides)

    def hierarchy(self, spend: bool = False) -> Hierarchy:
        """With `spend`, it first does what work toward landmarks it can afford."""
        if self._hierarchy is None or not self._hierarchy.is_current:
            self._build(self._update_hierarchy)
        assert self._hierarchy is not None
        if spend and self._hierarchy.affordable():
            self._build(self._spend_on_landmarks)
        return self._hierarchy

    def _supply_more(self) -> None:
        """For islands, which have no scratch to count their supplies in."""
        self._supplies += 1
        self._build(self._supply, min(self._supplies // _SUPPLIES_FOR_RING, _MOST_RINGS))

    def _query(self, job: Callable[[Scratch], _T]) -> _T:
        store, spare = self.store, self._spare
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = Scratch(store)
        try:
            taken_in = False
            while True:
                # Tables look torn while another thread builds, so only a reader may ask. Taking in edits needs the
                # store's lock, which a tick holds while it waits for its threads.
                with self._lock:
                    if self._is_sound() and (taken_in or self.is_current):
                        try:
                            scratch.supplies = self._supplies = 0
                            return job(scratch)
                        except RestartError:
                            continue
                self._take_in_edits()
                taken_in = True
        finally:
            # Every search starts by clearing what the last one left, so an interrupted one does no harm.
            spare.append(scratch)

    def _is_sound(self) -> bool:
        """Whether the tables agree with what searches read from the world itself."""
        return not self._torn and (self._seen_moves == self.store.moves or self._past is not None)

    def _take_in_edits(self) -> None:
        with self.store.lock:
            self.store.publish()
            self._lock.exclusively(self._write, self._update)

    def _write(self, job: Callable[..., object], *arguments: Any) -> None:
        if self._torn:
            self._start_afresh()
            self._updates += 1
        self._torn, self._writes = True, self._writes + 1
        job(*arguments)
        self.guides.update()
        self._torn = False

    def _update(self) -> None:
        if self._past is None:
            self.tables.update()
        if self._islands is not None:
            self._islands.update()
        self._seen_version, self._seen_moves = self.store.version, self.store.moves
        self._updates += 1

    def _notice_drops(self) -> None:
        """Loading in the middle of a query may give a new patch the slot of one that was READY."""
        if self.tables.has_dropped:
            self._lock.as_writer(self._write, self.tables.forget_dropped)

    def _forget_dropped(self) -> None:
        self.tables.forget_dropped()
        take_all(self.tables.graph.wanted)
        if self._hierarchy is not None:
            take_all(self._hierarchy.gates.wanted)

    def _build(self, job: Callable[..., object], *arguments: Any) -> None:
        """Add to the tables in the middle of a query, which starts again if another has changed them meanwhile."""
        updates, outcome = self._updates, []

        def build() -> None:
            if updates == self._updates and self._is_sound():
                try:
                    self._write(job, *arguments)
                except StoreFullError:
                    # Loading comes before building, so the tables are whole.
                    self._torn = False
                    raise
                # Building reads the world as it is, which may be ahead of the rest of the tables.
                self._built_at = self.store.version
                outcome.append(True)

        self._lock.as_writer(build)
        if not outcome:
            raise RestartError

    def _supply(self, rings: int) -> None:
        tables = self.tables
        wanted = distinct(take_all(tables.graph.wanted))
        if len(wanted):
            tables.build(wanted)
            if rings:
                tables.build(tables.load_ahead(wanted, rings), use=False)
        if self._hierarchy is not None:
            self._hierarchy.supply(rings)

    def _update_hierarchy(self) -> None:
        self._hierarchy = self._hierarchy or Hierarchy(self.tables, self._islands)
        self.guides.yield_to_hierarchy()
        self._hierarchy.update()
        self._updates += 1

    def _spend_on_guides(self) -> None:
        self.guides.spend()
        self._updates += 1

    def _spend_on_landmarks(self) -> None:
        assert self._hierarchy is not None
        self._hierarchy.update()
        self._hierarchy.spend()
        self._updates += 1
