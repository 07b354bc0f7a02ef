"""The cost field from which a crowd with one goal reads its paths."""

import numpy as np

from orbway._arrays import Array, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.routing.search._labels import UNREACHED
from orbway.routing.search._search import take_path


class SharedField:
    """It spreads only as far as the crowd stands, and serves again while the tables stay as they are."""

    def __init__(self, nodes: int) -> None:
        self._scratch = Scratch(nodes)
        self._made_for: tuple[object, ...] = ()
        self._starts = np.empty(0, np.int64)
        """The sorted nodes that it was spread to, and reached."""

    def spread(self, cache: GraphCache, starts: Ints, goal: int, adjacent: bool) -> int:
        """Within a query: make the field of `goal` reach the sorted `starts`. Gives the nodes expanded."""
        query = Query(cache, self._scratch)
        ends, starts = query.open_ends(np.array([goal]), adjacent), starts[cache.walkable(starts)]
        if cache.islands is not None:
            # One start that is cut off would make the field spread over the goal's whole island.
            joined = cache.joined(self._scratch, np.repeat(starts, len(ends)), np.tile(ends, len(starts)))
            starts = starts[joined.reshape(len(starts), len(ends)).any(axis=1)]
        made_for = (cache.tables, cache.tables.revision, goal, adjacent)
        if not cache.store.is_whole or made_for != self._made_for or not np.isin(starts, self._starts).all():
            self._made_for, self._starts = (), starts[:0]
            if len(ends) and len(starts):
                query.settle(ends, starts, True)
                self._made_for, self._starts = made_for, starts[self._scratch.search.label[starts] != UNREACHED]
        return query.expanded

    def path_from(self, cache: GraphCache, start: int) -> Array | None:
        """The cheapest path from one of the starts, if it has any."""
        search, place = self._scratch.search, np.searchsorted(self._starts, start)
        if place == len(self._starts) or self._starts[place] != start:
            return None
        return search.path[: take_path(cache.tables.graph, search.label, True, start, search.path, 0)].copy()
