"""What one query at a time searches with."""

from functools import cache, cached_property, partial
from typing import Any

from orbway.base._arrays import grown
from orbway.routing._guides import Guides
from orbway.routing._jobs import (
    EXACT_WITHIN,
    PAUSE_EVERY,
    Jobs,
    find_exactly,
    find_over_gates,
    make_jobs,
)
from orbway.routing.graph._islands import Islands, Parts, make_parts
from orbway.routing.graph._tables import Tables
from orbway.routing.hierarchy._gate_search import GateSearch, fitted, make_gate_search
from orbway.routing.hierarchy._hierarchy import Hierarchy
from orbway.routing.search._jumps import make_jumps
from orbway.routing.search._landmarks import make_aim
from orbway.routing.search._queue import Queue, enlarged, make_queue, overflowed
from orbway.routing.search._search import NO_PAUSE, Search, make_search
from orbway.runtime._kernels import without_dispatch
from orbway.store._chunks import ChunkStore

_QUEUE_CAPACITY = 1 << 16
_EXACT_AT_ONCE = 512.0
"""Cell widths within which an exact search of complete tables seldom pauses, and so loses its work."""
_SPARSE_LEVELS = 8
"""With so many, few nodes are walkable, and huge pages would waste more memory than they save time."""


class RestartError(Exception):
    """Runs a query again: it lost an entry of its queue, or the tables changed while it waited for chunks."""


@cache
def _no_parts() -> Parts:
    return make_parts(0, 0, False)


class Scratch:
    def __init__(self, store: ChunkStore) -> None:
        self._store, self._nodes = store, store.nodes
        self._gate_search: GateSearch | None = None
        self._jobs: Jobs | None = None
        self._queue: tuple[int, Queue] | None = None
        self.supplies = 0
        self.handle: tuple[Any, ...] = ()
        self.handle_at = -1
        """The count of its cache's writes for which `handle` holds."""

    @cached_property
    def search(self) -> Search:
        return make_search(self._nodes, min(_QUEUE_CAPACITY, self._nodes), self._store.shape.levels >= _SPARSE_LEVELS)

    @cached_property
    def second(self) -> "Scratch":
        """For a search beside the first."""
        return Scratch(self._store)

    def queue_of(self, capacity: int) -> Queue:
        """One with exactly this room, so that whether it overflows doesn't depend on earlier searches."""
        if self._queue is None or self._queue[0] != capacity or overflowed(self._queue[1]):
            self._queue = capacity, make_queue(capacity, 4 * capacity)
        return self._queue[1]

    def jobs(self, tables: Tables, islands: Islands | None, guides: Guides, ends: int = 0, records: int = 0) -> Jobs:
        """For route queries on the present tables, with so much room at least. They keep their state."""
        graph, floors, parts = tables.graph, tables.floors, _no_parts() if islands is None else islands.parts
        if self.search.aim.landmarks is not guides.landmarks:
            self.search = self.search.replaced(aim=make_aim(guides.landmarks))
        jobs = self._jobs
        if jobs is None or jobs.jumps.plains is not guides.plains:
            jobs = make_jobs(graph, floors, parts, self.search, make_jumps(guides.plains), guides.account)
        if not (jobs.graph is graph and jobs.floors is floors and jobs.parts is parts and jobs.search is self.search):
            jobs = jobs.replaced(graph=graph, floors=floors, parts=parts, search=self.search)
        if len(jobs.ends) < ends or len(jobs.records) < records:
            jobs = jobs.replaced(ends=grown(jobs.ends, ends), records=grown(jobs.records, records))
            self.handle_at = -1
        self._jobs = jobs
        return jobs

    def gate_search(self, hierarchy: Hierarchy) -> GateSearch:
        self._gate_search = fitted(self._gate_search or make_gate_search(), hierarchy.gates, hierarchy.most_exits)
        return self._gate_search

    def make_handle(self, tables: Tables, islands: Islands | None, guides: Guides, hierarchy: Hierarchy | None) -> None:
        """Gather all that `GraphCache.find_at_once` uses, in the forms that are quickest from Python."""
        jobs = self.jobs(tables, islands, guides)
        if self.handle and self.handle[2] is jobs:
            exactly = self.handle[0]
        else:
            exactly = without_dispatch(find_exactly, jobs, 0, 1, 1, EXACT_WITHIN, NO_PAUSE, PAUSE_EVERY)
        over_gates = None
        if hierarchy is not None and hierarchy.is_settled:
            arguments = jobs, hierarchy.gates, self.gate_search(hierarchy), 1, NO_PAUSE, PAUSE_EVERY
            over_gates = partial(find_over_gates, *arguments)
        reach = _EXACT_AT_ONCE if tables.graph.complete else EXACT_WITHIN
        views = jobs.ends.data, jobs.state.data, guides.account.data, jobs.records.data.cast("B")
        self.handle = exactly, over_gates, jobs, reach, *views

    def check_queue(self) -> None:
        """Call after a search and before trusting it."""
        if overflowed(self.search.queue):
            self.search, self.handle_at = self.search.replaced(queue=enlarged(self.search.queue)), -1
            raise RestartError
