"""What a save of a world holds, in a short form that is brought up to date at the cost of what has changed."""

from collections.abc import Callable

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Array
from orbway.base._saved import State
from orbway.store._trail import ChunkSum
from orbway.world._marks import water_by_patch
from orbway.world._planes import Changes, planes_of, terrain_planes
from orbway.world._world_frame import WorldFrame
from orbway.world._world_state import frame_state, table_state, water_parts
from orbway.world._zones import zones_state


class WorldSummary:
    """Hold the store's lock to use it."""

    def __init__(self, world: WorldFrame) -> None:
        self._world, self._core, self._store = world, world._core, world._store
        self._planes = terrain_planes(self._store) | planes_of(self._core)
        self._changes = Changes(self._store, self._planes)
        self._sums = {name: ChunkSum(self._store) for name in self._planes}
        self._parts = water_parts(world)
        self._rezoned, self._rezonings = self._store.zones.changed.subscribe(), 0
        self._digests: dict[str, tuple[object, str]] = {}

    def state(self) -> State:
        core, store, addressing = self._core, self._store, self._core.addressing
        self._rezonings += len(self._rezoned.take())
        barriers, places = addressing.barriers, dict(addressing.places)
        for name, version, read in (
            ("frame", None, lambda: frame_state(self._world)),
            ("links", store.links.version, lambda: table_state("links", store, store.links.costs, 2)),
            ("zones", (self._rezonings, set(store.zones.masks)), lambda: zones_state(store)),
            ("places", places, lambda: {place: list(map(int, cell)) for place, cell in places.items()}),
            ("barriers", barriers, barriers.state if barriers else dict),
        ):
            self._refresh(name, version, read)
        state: State = {name: digest for name, (_, digest) in self._digests.items()}
        state |= {"cells": self._totals(), "open_land": core.climate.open_land}
        for part in self._parts:
            state |= part.state()
        for name, (patches, values) in water_by_patch(core).items():
            keys = store.key[patches]
            state[name] = np.array([keys, values]).take(keys.argsort(), axis=1)
        return state if store.is_whole else state | {"patches": np.sort(store.key[store.pinned])}

    def _refresh(self, name: str, version: object, read: Callable[[], State]) -> None:
        if name not in self._digests or self._digests[name][0] != version:
            self._digests[name] = version, _saved.digest(read())

    def _totals(self) -> Array:
        changed, turned = self._changes.take()
        for name, plane in self._planes.items():
            chunk_sum = self._sums[name]
            if not plane.is_used() and chunk_sum.total.any():
                # A restore has taken the world back to before it had any.
                self._sums[name] = ChunkSum(self._store)
            elif len(turned) and not self._store.is_whole:
                chunk_sum.forget(self._store.chunks_of(turned))
            if name in changed:
                chunk_sum.update(plane.arrays(), changed[name])
        return np.array([chunk_sum.total for chunk_sum in self._sums.values()])
