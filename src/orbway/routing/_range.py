"""Move ranges: fields so small that to set up the usual search would take ten times as long as they do.

One short sweep of the planner's own tables makes them, and leaves out the blocked cells by itself.
"""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Ints, sparse_zeros
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.search._labels import SIGN
from orbway.routing.search._sweep import (
    FINISHED,
    GOING,
    STATUS,
    WANTING,
    Sweep,
    Worker,
    begin_sweep,
    make_sweep,
    make_worker,
    run_sweep,
)

_FARTHEST, _MOST_GOALS, _MOST_CELLS = 32, 64, 1 << 13
"""The first is in cell widths of plain ground."""
_ALLOWANCE = 300_000
"""The work of the usual search's set-up."""


class Range(NamedTuple):
    which: Ints
    """The indices of the goals in which the walker can stand."""
    chunks: Ints
    labels: Ints


class Ranges:
    """For the walkers whose steps a blocked cell bars just as `shut_out` has it."""

    def __init__(self, cache: GraphCache) -> None:
        store, self._cache = cache.store, cache
        is_simple = store.is_whole and store.shape.levels == 1 and cache.walker.width == 1 and not cache.walker.boat
        self._farthest = _FARTHEST * store.shape.cell_width if is_simple else -math.inf
        self._spare: list[tuple[Sweep, Worker]] = []

    def may_serve(self, goals: Ints, max_cost: float) -> bool:
        return max_cost <= self._farthest and len(goals) <= _MOST_GOALS

    def find(self, scratch: Scratch, goals: Ints, blocked: Ints, inward: bool, limit: float) -> Range | None:
        """Within a query. It is None if that turns out to be a long search."""
        cache, tables = self._cache, self._cache.tables
        try:
            sweep, worker = self._spare.pop()
        except IndexError:
            sweep, worker = make_sweep(cache.store.nodes, True, cache.walker.cut_corners), make_worker(tables.graph)
        if len(tables.graph.friction) and not len(worker.sheet.friction):
            worker = make_worker(tables.graph)
        sweep.shut[blocked] = True
        which = (cache.costs(goals) * ~sweep.shut[goals]).nonzero()[0]
        labels, ends = sparse_zeros(cache.store.nodes, np.int64), goals[which].astype(np.int32)
        labels[ends] = SIGN
        begin_sweep(sweep, labels, ends, _ALLOWANCE)
        while True:
            run_sweep(tables.graph, sweep, worker, labels, NO_INTS, inward, limit, 1, _MOST_CELLS)
            if (status := sweep.state.item(STATUS)) != WANTING:
                break
            cache.supply(scratch)
            sweep.state[STATUS] = GOING
        chunks = sweep.visited.nonzero()[0]
        sweep.shut[blocked] = sweep.visited[chunks] = False
        # One that was cut short isn't clean, and isn't kept.
        if status != FINISHED:
            return None
        self._spare.append((sweep, worker))
        return Range(which, chunks, labels)
