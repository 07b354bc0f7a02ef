"""Which patches of a paged world its source doesn't tell one walker the truth about."""

import numpy as np

from orbway.base._arrays import NO_INTS, Ints, distinct
from orbway.routing._cache import GraphCache
from orbway.runtime._worklist import Feed
from orbway.world._core import core_of


class Edits:
    """It gives the keys of patches. Loading is no edit, and nor is weather on untouched land."""

    def __init__(self, cache: GraphCache) -> None:
        self._store, self._water, self._avoided = cache.store, core_of(cache.world).water, list(cache.walker.avoid)
        self._blocked = np.fromiter(cache.conditions.blocked, np.int64) // cache.store.shape.levels
        self._store.publish()
        self._changes, self._undone = self._store.changed.subscribe(), self._store.unpinned.subscribe()
        self._zone_changes = (self._store.zones.changed if self._avoided else Feed()).subscribe()
        self._sea_level = self._water.sea_level

    def all(self) -> Ints:
        store = self._store
        zoned = (np.fromiter(store.zones.masks.get(name, ()), np.int64) // store.shape.levels for name in self._avoided)
        return distinct(store.key[store.pinned], self._blocked, *zoned)

    def take(self) -> Ints | None:
        """Those that have been edited since the last call, or None if a new sea level has changed all."""
        store = self._store
        store.publish()
        if self._sea_level != self._water.sea_level:
            self._sea_level = self._water.sea_level
            return None
        if not (self._changes or self._zone_changes or self._undone):
            return NO_INTS
        slots = self._changes.take() % store.patches
        zoned = self._zone_changes.take() // store.shape.levels
        return distinct(store.key[slots[store.pinned[slots]]], zoned, self._undone.take())
