"""The cost field from which a crowd with one goal reads its paths, in a world whose tables are complete."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from orbway.base._arrays import NO_INTS, Int32s, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._query import OutOfBudgetError, Query
from orbway.routing._scratch import Scratch
from orbway.routing.search._labels import SIGN, UNREACHED
from orbway.routing.search._search import settled_below, take_path


class SharedField:
    """It spreads only as far as the crowd stands, and serves again while the tables stay as they are.

    It always expands the same cells in the same order, so whom it reaches within a limit doesn't depend on that.
    """

    def __init__(self, cache: GraphCache) -> None:
        self._cache, self._scratch = cache, Scratch(cache.store)
        self._made_for: tuple[object, ...] = ()
        self._settled, self._is_spent = SIGN, False
        """No label under the first can improve. The second tells that the field has come to its limit."""

    def spread(self, starts: Ints, ends: Ints, later: Callable[[], Ints], most: int) -> int:
        """Within a query: make the field of the walkable `ends` reach `starts`, within `most` expansions.

        A new field also reaches the starts that will come `later`. Gives the nodes expanded.
        """
        cache, labels = self._cache, self._scratch.search.label
        made_for = (cache.tables, cache.tables.revision, ends.tobytes(), most)
        if made_for == self._made_for:
            beyond = starts[labels[starts] >= self._settled]
            if self._is_spent or not len(self._with_a_way(beyond, ends)):
                return 0
        query, starts = Query(cache, self._scratch, most), self._with_a_way(np.append(starts, later()), ends)
        self._made_for, self._is_spent = (), True
        with suppress(OutOfBudgetError):
            # A search for one target would be aimed at it.
            query.settle(ends if len(starts) else NO_INTS, np.append(starts, starts[:1]), True)
            self._is_spent = False
        self._made_for = made_for
        self._settled = settled_below(self._scratch.search) if len(starts) else SIGN
        return query.expanded

    def path_from(self, start: int) -> Int32s:
        """The cheapest path from one of the starts. It is empty unless the field has come to that."""
        search = self._scratch.search
        if search.label[start] == UNREACHED or search.label[start] >= self._settled:
            return search.path[:0]
        return search.path[: take_path(self._cache.tables.graph, search.label, True, start, search.path, 0)].copy()

    def _with_a_way(self, starts: Ints, ends: Ints) -> Ints:
        """One start that is cut off would make the field spread over the goal's whole island."""
        starts, reach = starts[self._cache.walkable(starts)], self._cache.reach
        if len(ends) > 1:
            ends = ends[np.unique(reach.groups(ends), return_index=True)[1]]
        ways = reach.between(np.repeat(starts, len(ends)), np.tile(ends, len(starts)))
        return np.asarray(starts[ways.reshape(len(starts), len(ends)).any(axis=1)])
