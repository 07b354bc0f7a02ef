"""Driving the any-angle search, and reading routes off it."""

import math

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Int32s, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._messages import Message, keyword
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.routing._status import Found, Status
from orbway.routing._walker import Walker
from orbway.routing.any_angle._front import make_any_angle, run_any_angle
from orbway.routing.any_angle._parents import follow_parents
from orbway.routing.graph._graph import Graph
from orbway.routing.lines._tightening import tighten
from orbway.routing.search._search import Search
from orbway.store._layout import CHUNK


class AnyAngleQuery(Query):
    """A query whose search goes at any angle. It serves one search, which may be `confined` to the admitted cells."""

    def __init__(
        self, cache: GraphCache, scratch: Scratch, max_nodes: int | None = None, confined: bool = False
    ) -> None:
        super().__init__(cache, scratch, max_nodes)
        self._extra = make_any_angle(cache.tables.graph, scratch.search, confined)
        self.parents = self._extra.parents

    def spread(self, ends: Ints) -> None:
        """Settle all that leads to `ends`, and leave its labels in the scratch."""
        self._search(ends, NO_INTS, True, math.inf, np.zeros(len(ends)))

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


def along_lines(cache: GraphCache, scratch: Scratch, way: Int32s) -> Found:
    """Within a query: the route of straight lines that `way` can be tightened to."""
    lines = tighten(cache, scratch, np.ascontiguousarray(way))
    return Found(Status.FOUND, lines.path, lines.cost, corners=lines.corners)
