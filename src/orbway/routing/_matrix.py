"""Exact costs from each of some cells to each of others."""

import math
from collections.abc import Callable

import numpy as np

from orbway._arrays import Floats
from orbway._errors import LimitError
from orbway.routing._cache import GraphCache, Located, Scratch
from orbway.routing._query import LAZY_BUDGET, OutOfBudgetError, Query
from orbway.routing.search._search import OPEN
from orbway.world._cost import BLOCKED

MOST_ENTRIES = 2**30
"""8 GiB of costs."""

Progress = Callable[[int], object]
"""Called with the number of origins that were just finished."""


def _costs_from(cache: GraphCache, scratch: Scratch, origin: Located, destinations: Located) -> Floats:
    source, targets = cache.nodes(origin), cache.nodes(destinations)
    costs, walkable = np.full(len(targets), math.inf), cache.tables.graph.cost
    if walkable[source[0]] == BLOCKED:
        return costs
    wanted = np.flatnonzero(walkable[targets] != BLOCKED)
    if islands := cache.islands():
        wanted = wanted[islands.within_reach(int(source[0]), targets[wanted])]
    if len(wanted):
        try:
            Query(cache, scratch).settle(source, targets[wanted], False)
        except OutOfBudgetError:
            cell = tuple(origin[0].tolist())
            raise LimitError(f"destinations are over {LAZY_BUDGET:,} cells of search from origin {cell}.") from None
        labels = scratch.search.label[targets[wanted]]
        costs[wanted] = np.where(labels == 0, math.inf, cache.tables.in_metres(labels - OPEN))
    return costs


def cost_matrix(
    cache: GraphCache, origins: Located, destinations: Located, threads: int, progress: Progress | None = None
) -> Floats:
    """One search from each origin, which stops when every destination is settled."""
    matrix = np.empty((len(origins), len(destinations)))

    def fill(row: int) -> None:
        matrix[row] = cache.query(lambda scratch: _costs_from(cache, scratch, origins[row : row + 1], destinations))
        if progress:
            progress(1)

    cache.for_each(fill, len(origins), threads)
    return matrix
