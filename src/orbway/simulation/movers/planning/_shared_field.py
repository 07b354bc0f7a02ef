"""The cost field from which a crowd with one goal reads its paths."""

import numpy as np

from orbway._arrays import Array, Ints
from orbway.routing._cache import GraphCache, Scratch
from orbway.routing._query import Query
from orbway.routing.search._search import take_path
from orbway.world._cost import BLOCKED


class SharedField:
    """It spreads only as far as the crowd stands, and serves again while the tables stay as they are."""

    def __init__(self, nodes: int) -> None:
        self._scratch = Scratch(nodes)
        self._made_for: tuple[object, ...] = ()
        self._starts = np.empty(0, np.int64)
        """The sorted nodes that it was spread to, and reached."""

    def spread(self, cache: GraphCache, starts: Ints, goal: int, adjacent: bool) -> int:
        """Within a query: make the field of `goal` reach the sorted `starts`. Gives the nodes expanded."""
        tables, lazy = cache.tables, cache.store.lazy
        if lazy:
            tables.prepare(np.append(starts, goal))
        query = Query(cache, self._scratch)
        ends, starts = query.open_ends(np.array([goal]), adjacent), starts[tables.graph.cost[starts] != BLOCKED]
        if (islands := cache.islands()) is not None:
            # One start that is cut off would make the field spread over the goal's whole island.
            _, first, island = np.unique(islands.of(starts), return_index=True, return_inverse=True)
            joined = [islands.within_reach(start, ends).any() for start in starts[first].tolist()]
            starts = starts[np.array(joined, np.bool_)[island]]
        made_for = (tables, int(tables.survey.revision.sum()), goal, adjacent)
        if lazy or made_for != self._made_for or not np.isin(starts, self._starts).all():
            self._made_for, self._starts = (), starts[:0]
            if len(ends) and len(starts):
                query.settle(ends, starts, True)
                self._made_for, self._starts = made_for, starts[self._scratch.search.label[starts] != 0]
        return query.expanded

    def path_from(self, cache: GraphCache, start: int) -> Array | None:
        """The cheapest path from one of the starts, if it has any."""
        search, place = self._scratch.search, np.searchsorted(self._starts, start)
        if place == len(self._starts) or self._starts[place] != start:
            return None
        return search.path[: take_path(cache.tables.graph, search, start)].copy()
