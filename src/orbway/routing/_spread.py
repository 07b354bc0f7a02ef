"""Driving the searches of a field or of a matrix's row: over cells at first, and by sweeps for as long as they pay."""

from collections.abc import Callable

import numpy as np

from orbway.base._arrays import NO_INTS, Floats, Ints, slices
from orbway.routing._cache import GraphCache
from orbway.routing._jobs import PAUSE_EVERY
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.routing.search._search import EXPANDED, NO_PAUSE, TOUCHED, resume, suspend, wipe
from orbway.routing.search._sweep import (
    FINISHED,
    GAVE_UP,
    GOING,
    REACHED,
    STATUS,
    WANTING,
    Sweep,
    Worker,
    begin_sweep,
    can_sweep,
    hand_over,
    make_sweep,
    make_worker,
    run_sweep,
)
from orbway.runtime._threads import for_each
from orbway.store._layout import CHUNK

SWEEP_FROM = 1 << 14
"""The cells from which a search is large enough to make up for the start of a sweep."""
THREADS_FROM = 1 << 16
_MOST_THREADS = 8
"""More would wait for each other, at the one queue of chunks."""
FEWEST_STEPS = 3
"""Where the mean cell has fewer, the ground is a maze, and no sweep is tried."""
ALLOWANCE, _PLANET_ALLOWANCES = 80_000, 10
"""The work that a sweep may waste, which is a tenth of what the search took to come to the first."""
_SOONER, _REST = 8, 7
"""In a matrix, a row that was swept lets the next start so many times sooner. One that hardly was spares so many."""
_GROWTH = 8
"""After a sweep gave up or was passed over, the next is tried when the search has grown so many times."""


class Rows:
    """What the searches of one matrix leave for each other."""

    def __init__(self) -> None:
        self.spare: list[Ints] = []
        """Clean labels."""
        self.are_swept = False
        """Whether the last was swept to its end, so that the next may well be."""
        self.rest = 0
        """How many are to try no sweep, since one tried in vain."""


class Spread(Query):
    """A query that serves one call of `cover` or of `labels_at`."""

    def __init__(self, cache: GraphCache, scratch: Scratch, threads: int = 1) -> None:
        super().__init__(cache, scratch)
        self._threads = min(threads, _MOST_THREADS)
        self._sweep_at = SWEEP_FROM if cache.store.is_whole and can_sweep(cache.tables.graph) else NO_PAUSE
        self._allowance = ALLOWANCE * (_PLANET_ALLOWANCES if cache.store.shape.is_planet else 1)
        if cache.store.shape.is_planet:
            # A sweep measures every step, and the search over cells half of them, so it takes threads to win there.
            self._sweep_at = max(self._sweep_at, THREADS_FROM if threads > 1 else NO_PAUSE)
        self._sweep: Sweep | None = None
        self._workers: list[Worker] = []
        self._is_sweeping, self._swept = False, 0
        self._rows: Rows | None = None

    def cover(
        self,
        sources: Ints,
        inward: bool,
        limit: float,
        initial: Floats,
        progress: Callable[[int], object] | None = None,
        labels: Ints | None = None,
    ) -> tuple[Ints, Ints]:
        chunks, labels = super().cover(sources, inward, limit, initial, progress, labels)
        if self._sweep is not None:
            self._sweep.visited[chunks] = True
            chunks = np.flatnonzero(self._sweep.visited)
        return chunks, labels

    def labels_at(self, sources: Ints, targets: Ints, groups: Ints, limit: float, rows: Rows) -> Ints:
        """Those of `targets`, in a search that settles the cheapest of each group."""
        self._rows = rows
        if len(targets) == 1 or rows.rest > 0:
            self._sweep_at, rows.rest = NO_PAUSE, rows.rest - 1
        elif rows.are_swept:
            self._sweep_at //= _SOONER
        self.settle_one_of_each(sources if len(targets) else NO_INTS, targets, groups, limit)
        search = self._arrays
        found, rows.are_swept = search.label[targets], self._is_sweeping
        if self._sweep is not None:
            search.label.reshape(-1, CHUNK)[self._sweep.visited] = 0
            wipe(search)
            rows.rest = _REST if self._swept < self.expanded // _GROWTH else 0
            rows.spare.append(search.label)
        return np.asarray(found)

    def _search(
        self, sources: Ints, targets: Ints, inward: bool, limit: float, initial: Floats, until: int = NO_PAUSE
    ) -> bool:
        while True:
            if self._is_sweeping:
                finished = self._sweep_on(targets, inward, limit, until)
            else:
                finished = super()._search(sources, targets, inward, limit, initial, min(until, self._sweep_at))
                if not finished and self.expanded >= self._sweep_at:
                    self._try_sweep()
            if finished or self.expanded >= until:
                return finished
            sources = NO_INTS

    def _try_sweep(self) -> None:
        touched = self._state.item(TOUCHED)
        masks = self._tables.graph.edge_mask[self._arrays.touched[touched // 2 : touched : 1 + touched // CHUNK]]
        if np.count_nonzero(np.unpackbits(masks.astype(np.uint8))) < FEWEST_STEPS * len(masks):
            self._sweep_at = _GROWTH * self.expanded
            return
        if self._sweep is None:
            self._sweep = make_sweep(len(self._arrays.label))
            if self._rows is not None:
                self._leave_scratch(self._rows.spare)
        search, self._is_sweeping = self._arrays, True
        waiting = search.path[: suspend(search)]
        self._scratch.check_queue()
        begin_sweep(self._sweep, search.label, waiting, self._allowance)
        self._state[EXPANDED] += len(waiting)

    def _leave_scratch(self, spare: list[Ints]) -> None:
        """A sweep doesn't list the nodes that it touches, so the scratch's own labels would never be cleared."""
        search = self._arrays
        try:
            labels = spare.pop()
        except IndexError:
            labels = np.zeros(len(search.label), np.int64)
        touched, self._state = search.touched[: self._state[TOUCHED]], self._state.copy()
        labels[touched] = search.label[touched]
        self._arrays = search.replaced(label=labels, state=self._state)

    def _sweep_on(self, targets: Ints, inward: bool, limit: float, until: int) -> bool:
        """Sweep for a short while, and tell whether that finished the search."""
        sweep, graph, labels, workers = self._sweep, self._tables.graph, self._arrays.label, self._workers
        assert sweep is not None
        threads = self._threads if graph.complete and self.expanded >= THREADS_FROM else 1
        workers += [make_worker(graph) for _ in range(len(workers), threads)]
        most = min(until - self.expanded, PAUSE_EVERY if threads == self._threads else THREADS_FROM)
        terms = labels, targets, inward, limit, threads, most
        sweep.state[[STATUS, REACHED]] = GOING, 0
        for_each(lambda index: run_sweep(graph, sweep, workers[index], *terms), threads, threads)
        self._state[EXPANDED] += sweep.state[REACHED]
        self._swept += sweep.state.item(REACHED)
        if (status := sweep.state[STATUS]) == WANTING:
            self._cache.supply(self._scratch)
        elif status == GAVE_UP:
            self._end_sweep(sweep, targets, inward)
        return bool(status == FINISHED)

    def _end_sweep(self, sweep: Sweep, targets: Ints, inward: bool) -> None:
        search, count, awake = self._arrays, 0, np.flatnonzero(sweep.rows)
        self._cache.prepare(awake * CHUNK)
        for part in slices(awake):
            count += hand_over(self._tables.graph, sweep, search.label, part, inward, search.path[count:])
        resume(self._tables.graph, search, search.path[:count], targets, inward)
        self._is_sweeping, self._sweep_at = False, _GROWTH * self.expanded
