"""Rain on a building. Water can't lie on a wall or a door of the highest level, so it runs to the nearest ground."""

import numpy as np

from orbway.base._arrays import Array, Bools, Ints, sparse_zeros
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, neighbor_of
from orbway.store._terrain import Terrain, ground_at
from orbway.store._tiles import DOOR, WALL
from orbway.water._rainfall import NO_GRID, Rainfall, rain_over
from orbway.world.water_state._spans import WaterArrays, column_area, is_open
from orbway.world.water_state._water_store import WaterStore


@inline
def _is_roof(terrain: Terrain, column: int) -> bool:
    tile = wide(terrain.tile[len(terrain.tile) - terrain.layout.columns + column])
    return tile in (WALL, DOOR) and not np.isnan(ground_at(terrain.ground, column))


@kernel
def _shed(terrain: Terrain, arrays: WaterArrays, rainfall: Rainfall, patches: Ints, within: Bools, shed: Array) -> int:
    """Walk inward from the eaves, with each roof's gutter in `pending`. Returns the number of roofs."""
    layout, gutters, end = terrain.layout, arrays.pending, 0
    for patch in patches:
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            for side in range(SIDES if _is_roof(terrain, column) else 0):
                beside = neighbor_of(layout, column, side)
                is_there = beside != NO_COLUMN and within[beside >> CHUNK_BITS]
                if is_there and is_open(terrain, len(terrain.tile) - layout.columns + beside):
                    arrays.queue[end], arrays.seen[column], gutters[column] = column, True, beside
                    end += 1
                    break
    index = 0
    while index < end:
        column = wide(arrays.queue[index])
        gutter = gutters[column]
        shed[gutter] += rain_over(rainfall, column) * column_area(layout, column) / column_area(layout, gutter)
        for side in range(SIDES):
            beside = neighbor_of(layout, column, side)
            is_new = beside != NO_COLUMN and within[beside >> CHUNK_BITS] and not arrays.seen[beside]
            if is_new and _is_roof(terrain, beside):
                arrays.queue[end], arrays.seen[beside], gutters[beside] = beside, True, gutter
                end += 1
        index += 1
    for index in range(end):
        arrays.seen[arrays.queue[index]] = gutters[arrays.queue[index]] = 0
    return end


def shed_by_roofs(water_store: WaterStore, rainfall: Rainfall) -> Array:
    """`Rainfall.roofs`, for the world as it stands."""
    store = water_store.store
    within, shed = np.full(store.patches, store.is_whole), sparse_zeros(store.columns, np.float32)
    if not store.is_whole:
        within[store.load_around(np.flatnonzero(rainfall.row >= 0))] = True
    patches = store.loaded_patches()
    if not _shed(store.terrain, water_store.arrays, rainfall, patches[within[patches]], within, shed):
        return NO_GRID
    if not store.is_whole:
        gutters = np.flatnonzero(within)
        store.pinned[gutters[shed.reshape(-1, CHUNK)[gutters].any(axis=1)]] = True
    return shed
