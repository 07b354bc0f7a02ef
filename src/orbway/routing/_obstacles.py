"""Cells that are blocked for one query alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from orbway.routing._cache import GraphCache
from orbway.store._zones import cells_to_masks
from orbway.world._addressing import Cells
from orbway.world._core import core_of


class Obstacles:
    """Lends each such query tables of its own, so that no other query and no mover sees its cells.

    The tables are kept for the next, which repairs only the chunks in which its cells differ.
    """

    def __init__(self, cache: GraphCache) -> None:
        self._cache = cache
        self._spare: list[GraphCache] = []

    @contextmanager
    def lend(self, blocked: Cells | None) -> Iterator[GraphCache]:
        """A cache in which `blocked` can't be stood on. Without any, it is the navigator's own."""
        own = self._cache
        if blocked is None or not len(rows := np.atleast_2d(core_of(own.world).addressing.rows("blocked", blocked))):
            yield own
            return
        try:
            cache = self._spare.pop()
        except IndexError:
            cache = GraphCache(own.world, own.walker, has_obstacles=True)
        # One that is interrupted here may be torn, and isn't kept.
        cache.block(cells_to_masks(own.store.shape, rows))
        try:
            yield cache
        finally:
            self._spare.append(cache)
