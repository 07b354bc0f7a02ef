"""The cost field from which a crowd with one goal reads its paths."""

from collections.abc import Callable

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.routing.search._labels import SIGN, UNREACHED
from orbway.routing.search._search import take_path
from orbway.simulation.movers.planning._ends import joined


class SharedField:
    """It spreads only as far as the crowd stands, and serves again while the tables stay as they are."""

    def __init__(self, nodes: int) -> None:
        self._scratch = Scratch(nodes)
        self._made_for: tuple[object, ...] = ()
        self._farthest = SIGN
        """No label up to this one can improve."""

    def spread(self, cache: GraphCache, starts: Ints, ends: Ints, later: Callable[[], Ints]) -> int:
        """Within a query: make the field of the walkable `ends` reach `starts`. Gives the nodes expanded.

        A new field also reaches the starts that will come `later`.
        """
        made_for = (cache.tables, cache.tables.revision, ends.tobytes())
        labels = self._scratch.search.label
        if cache.store.is_whole and made_for == self._made_for:
            beyond = starts[labels[starts] > self._farthest]
            if not len(self._with_a_way(cache, beyond, ends)):
                return 0
        query, starts = Query(cache, self._scratch), self._with_a_way(cache, np.append(starts, later()), ends)
        self._made_for = ()
        query.settle(ends if len(starts) else NO_INTS, starts, True)
        reached = labels[starts][labels[starts] != UNREACHED]
        # A search for one start is aimed at it, and settles little else.
        self._made_for, self._farthest = made_for, int(reached.max(initial=SIGN)) if len(starts) > 1 else SIGN
        return query.expanded

    def path_from(self, cache: GraphCache, start: int) -> Array | None:
        """The cheapest path from one of the starts, if it has any."""
        search = self._scratch.search
        if search.label[start] == UNREACHED:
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
