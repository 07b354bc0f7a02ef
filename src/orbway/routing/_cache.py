"""One walker's tables, islands and hierarchy, each brought up to date when a query first needs it."""

import weakref
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from orbway import _checks
from orbway._arrays import Ints
from orbway._errors import InvalidValueError
from orbway._locking import SharedLock
from orbway._threads import for_each
from orbway.routing._walker import Walker
from orbway.routing.graph._islands import Islands
from orbway.routing.graph._tables import Tables
from orbway.routing.hierarchy._gate_search import GateSearch, make_gate_search
from orbway.routing.hierarchy._hierarchy import Hierarchy, grown
from orbway.routing.search._queue import make_queue, overflowed
from orbway.routing.search._search import Search, make_search, wipe
from orbway.store._chunks import StoreFullError
from orbway.world._addressing import Cell, Cells
from orbway.world._world import World

_T = TypeVar("_T")
_TABLES, _ISLANDS, _HIERARCHY = range(3)
_QUEUE_CAPACITY = 1 << 16

Located = Ints
"""Checked cells: nodes or, on a lazy world, where nodes can be dropped, rows of coordinates."""


class Dependent(Protocol):
    """A result that reads the tables on demand."""

    def _detach(self) -> None:
        """Take what is still needed from the tables, which are about to change."""


class _OutOfDateError(Exception):
    """A query needs a part that has to be updated first, which only a writer may do."""


class _QueueOverflowError(Exception):
    """A search lost an entry, and has to be run again on a larger queue."""


class Scratch:
    """What one query at a time searches with."""

    def __init__(self, nodes: int) -> None:
        self.search = make_search(nodes, _QUEUE_CAPACITY)
        self._gate_search = make_gate_search(1, 1)

    def gate_search(self, hierarchy: Hierarchy) -> GateSearch:
        """The scratch for a search over gates. It keeps its contents as it grows with the hierarchy."""
        held, gates = self._gate_search, len(hierarchy.gates.gate)
        if len(held.label) < gates or len(held.start_costs) < hierarchy.most_exits:
            self._gate_search = held._replace(
                label=grown(held.label, gates),
                parent=grown(held.parent, gates),
                seen=grown(held.seen, gates),
                improved=grown(held.improved, hierarchy.most_exits),
                start_costs=grown(held.start_costs, hierarchy.most_exits),
            )
        return self._gate_search

    def check_queue(self) -> None:
        """Call after a search and before trusting it."""
        if overflowed(self.search.queue):
            wipe(self.search)
            self.search = self.search._replace(queue=make_queue(4 * len(self.search.queue.entry)))
            raise _QueueOverflowError

    def take_labels(self) -> Search:
        """Hand over the last search's result, and go on with new arrays."""
        search = self.search
        self.search = make_search(len(search.label), _QUEUE_CAPACITY)
        return search


class GraphCache:
    """Runs queries against tables that are current. Queries on an eager world may run side by side."""

    def __init__(self, world: World, walker: Walker, *, uniform: bool = False, lag: bool = False) -> None:
        self.world, self.walker, self.store = world, walker, world._store
        self._options = {"uniform": uniform, "lag": lag and not self.store.lazy}
        self.lock = SharedLock()
        self.dependents: weakref.WeakSet[Dependent] = weakref.WeakSet()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.tables = Tables(self.world, self.walker, **self._options)
        self._islands = None if self.store.lazy else Islands(self.tables)
        self._hierarchy: Hierarchy | None = None
        self._spare: list[Scratch] = []

    def locate(self, name: str, cell: Cell) -> Located:
        """Check exactly one cell."""
        if not self.store.lazy:
            return np.array([self.world._addressing.node(name, cell)])
        row = self.world._addressing.rows(name, cell)
        if row.ndim != 1:
            raise InvalidValueError(f"{name} must be one cell, not {_checks.shown(cell)}.")
        return row[None]

    def locate_all(self, name: str, cells: Cells) -> Located:
        rows = np.atleast_2d(self.world._addressing.rows(name, cells))
        return rows if self.store.lazy else self.world._addressing.nodes_of(rows)

    def query(self, job: Callable[[Scratch], _T]) -> _T:
        """Run `job`, which may use `nodes`, `islands` and `hierarchy`. It may be cut short and started again."""
        if self.store.lazy:
            return self._query_lazily(job)
        need = None if self.tables.is_current else _TABLES
        while True:
            if need is not None:
                self.lock.exclusively(self._update, need)
            try:
                with self.lock:
                    return self._run(job)
            except _OutOfDateError as error:
                need = error.args[0]

    def for_each(self, job: Callable[[int], object], count: int, threads: int) -> None:
        """Run `job(0)` to `job(count - 1)`, which make queries, on threads."""
        # A new cache's first query may compile for a while, which Ctrl-C can end only on the caller's thread.
        alone = int(count > 0 and not self._spare)
        if alone:
            job(0)
        for_each(lambda index: job(index + alone), count - alone, threads)

    def nodes(self, located: Located) -> Ints:
        """Within a query: the nodes of located cells, with their tables ready."""
        if not self.store.lazy:
            return located
        nodes = self.world._addressing.nodes_of(located)
        self.tables.prepare(nodes)
        return nodes

    def islands(self, only_if_current: bool = False) -> Islands | None:
        """Within a query: the islands, which a lazy world doesn't have."""
        if self._islands is None or self._islands.is_current:
            return self._islands
        if only_if_current:
            return None
        raise _OutOfDateError(_ISLANDS)

    def hierarchy(self) -> Hierarchy:
        """Within a query: the hierarchy."""
        if self._hierarchy is None or not self._hierarchy.is_current:
            if not self.store.lazy:
                raise _OutOfDateError(_HIERARCHY)
            self._update(_HIERARCHY)
        assert self._hierarchy is not None
        return self._hierarchy

    def update(self, hierarchy: bool = False) -> None:
        """Outside a query: bring the tables, and if asked the hierarchy, up to date now."""
        self.query(lambda _: self.hierarchy() if hierarchy else None)

    def catch_up(self, chunks: Ints) -> None:
        """Outside a query: give lagging chunks their true costs."""
        self.lock.exclusively(self._catch_up, chunks)

    def _catch_up(self, chunks: Ints) -> None:
        self._update(_TABLES)
        self._detach_dependents()
        self.tables.catch_up(chunks)

    def _query_lazily(self, job: Callable[[Scratch], _T]) -> _T:
        with self.store.lock:
            try:
                self._update(_TABLES)
                return self._run(job)
            except StoreFullError:
                self.store.drop_untouched()
            self._update(_TABLES)
            return self._run(job)

    def _run(self, job: Callable[[Scratch], _T]) -> _T:
        spare = self._spare
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = Scratch(self.store.nodes)
        try:
            while True:
                try:
                    return job(scratch)
                except _QueueOverflowError:
                    continue
        finally:
            # Every search starts by clearing what the last one left, so an interrupted one does no harm.
            spare.append(scratch)

    def _update(self, need: int) -> None:
        if self.tables.epoch != self.store.epoch:
            self._start_afresh()
        if not self.tables.is_current:
            self._detach_dependents()
            self.tables.update()
        if need >= _ISLANDS and self._islands is not None:
            self._islands.update()
        if need == _HIERARCHY:
            # Tables and islands finish an interrupted update in the next. The hierarchy is kept only once it is whole.
            hierarchy, self._hierarchy = self._hierarchy or Hierarchy(self.tables, self._islands), None
            self._run(lambda scratch: hierarchy.update(scratch.search))
            self._hierarchy = hierarchy

    def _detach_dependents(self) -> None:
        for dependent in list(self.dependents):
            dependent._detach()
        self.dependents.clear()
