"""The cost field from which a crowd with one goal reads its paths."""

import numpy as np

from orbway._arrays import Array, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.routing.search._labels import UNREACHED
from orbway.routing.search._search import take_path
from orbway.simulation.movers.planning._ends import joined


class SharedField:
    """It spreads only as far as the crowd stands, and serves again while the tables stay as they are."""

    def __init__(self, nodes: int) -> None:
        self._scratch = Scratch(nodes)
        self._made_for: tuple[object, ...] = ()
        self._starts = np.empty(0, np.int64)
        """The sorted nodes that it was spread to, and reached."""

    def spread(self, cache: GraphCache, starts: Ints, ends: Ints, needed: Ints) -> int:
        """Within a query: make the field of the walkable `ends` reach the starts that are `needed` now.

        If that takes a new one, it reaches all the sorted `starts`. Gives the nodes expanded.
        """
        made_for = (cache.tables, cache.tables.revision, ends.tobytes())
        if cache.store.is_whole and made_for == self._made_for:
            needed = self._with_a_way(cache, needed, ends)
            if np.isin(needed, self._starts).all():
                return 0
        query, starts = Query(cache, self._scratch), self._with_a_way(cache, starts, ends)
        self._made_for, self._starts = (), starts[:0]
        if len(ends) and len(starts):
            query.settle(ends, starts, True)
            self._made_for, self._starts = made_for, starts[self._scratch.search.label[starts] != UNREACHED]
        return query.expanded

    def path_from(self, cache: GraphCache, start: int) -> Array | None:
        """The cheapest path from one of the starts, if it has any."""
        search, place = self._scratch.search, self._starts.searchsorted(start)
        if place == len(self._starts) or self._starts[place] != start:
            return None
        return search.path[: take_path(cache.tables.graph, search.label, True, start, search.path, 0)].copy()

    def _with_a_way(self, cache: GraphCache, starts: Ints, ends: Ints) -> Ints:
        """One start that is cut off would make the field spread over the goal's whole island."""
        starts = starts[cache.walkable(starts)]
        if cache.islands is None:
            return starts
        if len(ends) > 1:
            ends = ends[np.unique(cache.islands.of(ends), return_index=True)[1]]
        ways = joined(cache, self._scratch, np.repeat(starts, len(ends)), np.tile(ends, len(starts)))
        return np.asarray(starts[ways.reshape(len(starts), len(ends)).any(axis=1)])
