"""What weather leaves in a world besides the levels of wetness and snow."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.runtime._kernels import inline
from orbway.runtime._worklist import Feed
from orbway.store._layout import CHUNK
from orbway.store._tiles import FLOOR, SOIL, WALL
from orbway.world._floors import open_ground
from orbway.world.water_state._water_store import WaterStore

ROUND = 32
"""The weather comes to each patch once in this many ticks."""
WHOLE_LEVEL = 2**24
"""The progress that makes a level of wetness or snow."""


class Progress(NamedTuple):
    """[node] is how far a cell has come toward the next level up, or below 0 toward the next one down."""

    wetness: Array
    snow: Array


@inline
def turn_of(key: Any) -> Any:
    """The tick of each round in which the weather comes to the patch with this key."""
    # The sum of the key's digits spreads rows and columns of patches alike over the whole round.
    return (key + 5 * (key >> 5) + 11 * (key >> 10)) % ROUND


class Climate:
    """Holds the part levels, and the weather of the land that a lazy world hasn't made yet."""

    def __init__(self, water_store: WaterStore) -> None:
        self._water_store = water_store
        self._store = water_store.store
        self.used = False
        self.open_land = np.zeros((ROUND, 4), np.int64)
        """[turn] is the wetness and its progress, then the snow and its progress, of all untouched dry land."""
        self.changed = Feed()
        """The patches in which `progress` has changed."""
        self._store.on_load.append(self._finish_patches)

    @cached_property
    def progress(self) -> Progress:
        return Progress(*(self._store.zeros(self._store.nodes, np.int32) for _ in Progress._fields))

    def _finish_patches(self, slots: Ints) -> None:
        if not self.used:
            return
        store, water_store = self._store, self._water_store
        for array in self.progress:
            array.reshape(-1, store.patches, CHUNK)[:, slots] = 0
        if not self.open_land.any():
            return
        columns = (slots[:, None] * CHUNK + np.arange(CHUNK)).ravel()
        nodes = open_ground(store, columns[~np.isnan(store.ground[columns])])
        if water_store.used:
            nodes = nodes[water_store.arrays.volume[nodes] == 0]
        states = self.open_land[turn_of(store.key[nodes % store.columns // CHUNK])]
        if store.is_voxel:
            tile = store.terrain.tile
            states[(nodes >= store.columns) & ((tile[nodes - store.columns] != SOIL) | (tile[nodes] == FLOOR)), :2] = 0
            states[(tile[nodes] >= SOIL) & (tile[nodes] <= WALL)] = 0
        arrays = store.terrain.wetness, self.progress.wetness, store.terrain.snow, self.progress.snow
        for array, values in zip(arrays, states.T, strict=True):
            array[nodes] = values
