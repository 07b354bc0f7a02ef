"""Costs from each of some places to each of others."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.base._errors import LimitError
from orbway.base._messages import argument
from orbway.routing._cache import GraphCache
from orbway.routing._ends import are_open, ends_of
from orbway.routing._query import OutOfBudgetError, Query
from orbway.routing._request import MAX_COST_ROUNDING, USUAL, Conditions, Goals
from orbway.routing._scratch import Scratch
from orbway.routing._spread import Rows, Spread
from orbway.routing.any_angle._query import AnyAngleQuery
from orbway.routing.any_angle._routes import ANY_ANGLE_SAVES
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.search._labels import costs_in
from orbway.store._lasting import lasting_to_cells

MOST_ENTRIES = 2**30
"""8 GiB of costs."""

Progress = Callable[[int], object]
"""Called with the number of origins that were just finished."""


class MatrixRequest(NamedTuple):
    origins: Goals
    """They have no terms."""
    destinations: Goals
    max_cost: float = math.inf
    any_angle: bool = False
    conditions: Conditions = USUAL


def cost_matrix(cache: GraphCache, request: MatrixRequest, threads: int, progress: Progress | None) -> Floats:
    """One search from each origin, which stops when every destination is settled."""
    origins, matrix = request.origins, np.empty((request.origins.size, request.destinations.size))
    bounded = cache.reach.can_deny or request.max_cost < math.inf or not origins.size
    pockets = {} if bounded else _pockets(cache, request.destinations)
    rows = Rows()

    def fill(row: int) -> None:
        origin = origins.part(row, row + 1).cells
        apart = [index for index, pocket in pockets.items() if not np.isin(origin, pocket).any()]
        matrix[row] = cache.query(lambda scratch: _costs_from(cache, scratch, origin, request, apart, rows))
        if progress:
            progress(1)

    cache.for_each(fill, len(matrix), cache.threads_for(threads))
    return matrix


def _pockets(cache: GraphCache, destinations: Goals) -> dict[int, Ints]:
    """By the index of each destination that is walled in, all the cells that lead to it."""

    def pocket(index: int) -> Ints | None:
        def flood(scratch: Scratch) -> Ints | None:
            ends = ends_of(cache, scratch, destinations.part(index, index + 1))[1]
            nodes = Query(cache, scratch).pocket_round(ends)
            return None if nodes is None else cache.numbers(nodes)

        return cache.query(flood)

    return {index: found for index in range(destinations.size) if (found := pocket(index)) is not None}


def _costs_from(
    cache: GraphCache, scratch: Scratch, origin: Ints, request: MatrixRequest, apart: list[int], rows: Rows
) -> Floats:
    source, (which, ends) = cache.nodes(origin), ends_of(cache, scratch, request.destinations)
    costs, unit = np.full(request.destinations.size, math.inf), weight_to_metres(cache.store.shape, 1.0)
    source, which = source[are_open(cache, source)], request.destinations.place_of(which)
    if not len(source):
        return costs
    wanted = cache.reach.from_any(source, ends) & ~np.isin(which, apart)
    which, ends, limit = which[wanted], ends[wanted], request.max_cost / unit * MAX_COST_ROUNDING
    query: Query = (spread := Spread(cache, scratch))
    try:
        farthest = limit * (ANY_ANGLE_SAVES if request.any_angle else 1)
        np.minimum.at(costs, which, costs_in(spread.labels_at(source, ends, which, farthest, rows)))
        if request.any_angle and len(reached := costs[costs < math.inf]):
            query = AnyAngleQuery(cache, scratch)
            labels = query.cover(source, False, min(limit, reached.max() * MAX_COST_ROUNDING), np.zeros(len(source)))[1]
            np.minimum.at(costs, which, costs_in(labels[ends]))
    except OutOfBudgetError:
        cell = tuple(lasting_to_cells(cache.store.shape, origin)[0].tolist())
        raise LimitError(
            f"Some destinations are over {query.expanded:,} cells of search from origin {cell}. Give a "
            + argument("max_cost")
            + " to bound the search."
        ) from None
    return np.asarray(weight_to_metres(cache.store.shape, np.where(costs <= limit, costs, math.inf)))
