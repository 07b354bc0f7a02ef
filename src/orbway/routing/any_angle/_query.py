"""Driving the any-angle search, for fields and for routes."""

import numpy as np

from orbway.base._arrays import Array, Floats, Int32s, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._messages import Message, keyword
from orbway.routing._cache import GraphCache
from orbway.routing._query import OutOfBudgetError, Query
from orbway.routing._scratch import Scratch
from orbway.routing._status import Found, Status
from orbway.routing._walker import Walker
from orbway.routing.any_angle._front import make_any_angle, run_any_angle
from orbway.routing.any_angle._parents import follow_parents
from orbway.routing.graph._graph import Graph, metres_to_weight
from orbway.routing.lines._smoothing import smooth
from orbway.routing.lines._tightening import cells_under, tighten
from orbway.routing.search._search import Search
from orbway.store._layout import CHUNK

_ROUNDING = 1 + 1e-8


class AnyAngleQuery(Query):
    """A query whose `cover` goes at any angle. It serves one call of that."""

    def __init__(self, cache: GraphCache, scratch: Scratch, max_nodes: int | None = None) -> None:
        super().__init__(cache, scratch, max_nodes)
        self._extra = make_any_angle(cache.tables.graph, scratch.search)
        self.parents = self._extra.parents

    def _run_search(
        self,
        graph: Graph,
        search: Search,
        sources: Ints,
        costs: Floats,
        _: Ints,
        inward: bool,
        limit: float,
        pause: int,
    ) -> int:
        return run_any_angle(graph, search, self._extra, sources, costs, inward, limit, pause)


def require_diagonals(walker: Walker, asked: Message) -> None:
    if not walker.diagonals:
        raise InvalidValueError(
            asked + " goes in every direction, but a walker with " + keyword("diagonals", False) + " has only four. "
            "Leave one of them out."
        )


def way_to_source(cache: GraphCache, labels: Ints, parents: Array, chunks: Ints, inward: bool, node: int) -> Int32s:
    """Within a query: the cells along the way from a settled node back to where a search of `chunks` began."""
    room = np.empty(len(chunks) * CHUNK, np.int32)
    cache.prepare(chunks * CHUNK)
    return room[: follow_parents(cache.tables.graph, labels, parents, inward, node, room)]


def along_lines(cache: GraphCache, scratch: Scratch, *ways: Int32s) -> Found:
    """Within a query: the cheapest route of straight lines that any of `ways` can be tightened to."""
    tightened = (tighten(cache, scratch, np.ascontiguousarray(way)) for way in ways)
    lines = min(tightened, key=lambda lines: lines.costs[-1])
    return Found(Status.FOUND, cells_under(cache, lines), lines.costs.item(-1), corners=np.cumsum(lines.steps))


def at_any_angle(cache: GraphCache, scratch: Scratch, max_nodes: int | None, grid: Found, ends: Ints) -> Found:
    """Within a query: the best lines to `ends`. The `grid`'s route bounds the search, and is a rival at the end."""
    start = grid.path.item(0)
    spread = AnyAngleQuery(cache, scratch, None if max_nodes is None else max(max_nodes - grid.expanded, 0))
    limit = metres_to_weight(cache.store.shape, grid.cost) * _ROUNDING
    try:
        chunks, labels = spread.cover(np.array([start]), False, limit, np.zeros(1))
    except OutOfBudgetError:
        return Found(Status.OUT_OF_BUDGET, expanded=grid.expanded + spread.expanded)
    end = ends[np.lexsort((*cache.store.cells_of(ends).T, labels[ends]))[0]]
    way = way_to_source(cache, labels, spread.parents, chunks, False, int(end))[::-1]
    found = along_lines(cache, scratch, way, grid.path, grid.path[smooth(cache, grid.path, scratch).waypoints])
    return found._replace(status=grid.status, expanded=grid.expanded + spread.expanded)
