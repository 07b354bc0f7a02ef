"""Exact costs from each of some cells to each of others."""

import math
from collections.abc import Callable

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._errors import LimitError
from orbway.routing._cache import GraphCache, Located
from orbway.routing._query import OutOfBudgetError, Query
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.search._labels import costs_in

MOST_ENTRIES = 2**30
"""8 GiB of costs."""

Progress = Callable[[int], object]
"""Called with the number of origins that were just finished."""


def _costs_from(cache: GraphCache, scratch: Scratch, origin: Located, destinations: Located) -> Floats:
    query, source, targets = Query(cache, scratch), cache.nodes(origin), cache.nodes(destinations)
    costs = np.full(len(targets), math.inf)
    wanted = np.flatnonzero(cache.walkable(targets) & cache.walkable(source))
    if cache.islands is not None:
        wanted = wanted[cache.joined(scratch, source, targets[wanted])]
    if len(wanted):
        try:
            query.settle(source, targets[wanted], False)
        except OutOfBudgetError:
            cell = tuple(origin[0].tolist())
            raise LimitError(f"destinations are over {query.expanded:,} cells of search from origin {cell}.") from None
        costs[wanted] = weight_to_metres(cache.store.shape, costs_in(scratch.search.label[targets[wanted]]))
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
