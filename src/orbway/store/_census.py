"""How many cells have each cost and friction, so that the cheapest in a world is known without looking at it."""

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Ints
from orbway.runtime._kernels import inline, kernel, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, SIDE, extent_of, patch_of
from orbway.store._terrain import PLAIN_FRICTION, Terrain, note_change
from orbway.store._tiles import Tile

FIRST_TILE = 256
"""A cell's kind is its base cost or, where it has none, this plus its tile."""
KINDS = FIRST_TILE + len(Tile)
_BIN_SHIFT = 15
"""Friction is counted by the leading bits of its float32, so its least is known to 0.4%."""
_FINITE_BINS = int(np.float32(np.inf).view(np.uint32)) >> _BIN_SHIFT


class Census(Struct):
    """A paged world counts only its edits, so there an entry is right only for what its source never gives."""

    kinds: Ints
    friction: Ints


def make_census() -> Census:
    return Census(np.zeros(KINDS, np.int64), np.zeros(_FINITE_BINS + 1, np.int64))


def least_friction(census: Census) -> float:
    """No counted cell has less."""
    bins = census.friction > 0
    return float(np.uint32((np.argmax(bins) if bins.any() else _FINITE_BINS) << _BIN_SHIFT).view(np.float32))


@inline
def kind_of(terrain: Terrain, node: int) -> int:
    return wide(terrain.base_cost[node]) if terrain.base_cost[node] else FIRST_TILE + wide(terrain.tile[node])


@inline
def _bin_of(terrain: Terrain, node: int) -> int:
    bits = wide(terrain.friction[node]) if len(terrain.friction) else 0
    return min((bits ^ wide(PLAIN_FRICTION)) >> _BIN_SHIFT, _FINITE_BINS)


@kernel
def count_patches(terrain: Terrain, census: Census, patches: Ints, sign: int) -> None:
    """Add the cells of patches to the census, or with a `sign` of -1 take them out."""
    layout = terrain.layout
    for patch in patches:
        across, down = extent_of(layout, patch)
        for first in range(patch * CHUNK, len(terrain.tile), layout.columns):
            if not len(terrain.friction):
                census.friction[_bin_of(terrain, first)] += sign * across * down
            for row in range(first, first + down * SIDE, SIDE):
                for node in range(row, row + across):
                    census.kinds[kind_of(terrain, node)] += sign
                    if len(terrain.friction):
                        census.friction[_bin_of(terrain, node)] += sign


@inline
def _write(terrain: Terrain, census: Census, pinned: Bools, layer: Bytes, node: int, value: int) -> None:
    """Only the cells that really change are noted, and their patches pinned."""
    if layer[node] != value:
        note_change(terrain, node)
        pinned[patch_of(terrain.layout, node)] = True
        census.kinds[kind_of(terrain, node)] -= 1
        layer[node] = value
        census.kinds[kind_of(terrain, node)] += 1


@kernel
def write_layer(terrain: Terrain, census: Census, pinned: Bools, layer: Bytes, nodes: Ints, values: Bytes) -> None:
    """Edit one of the terrain's layers."""
    for index, node in enumerate(nodes):
        _write(terrain, census, pinned, layer, node, values[index])


@kernel
def write_tiles(terrain: Terrain, census: Census, pinned: Bools, nodes: Ints, tiles: Bytes, costs: Bytes) -> None:
    for index, node in enumerate(nodes):
        _write(terrain, census, pinned, terrain.tile, node, tiles[index])
        _write(terrain, census, pinned, terrain.base_cost, node, costs[index])


@kernel
def write_friction(terrain: Terrain, census: Census, nodes: Ints, bits: Array) -> None:
    for index, node in enumerate(nodes):
        census.friction[_bin_of(terrain, node)] -= 1
        terrain.friction[node] = bits[index]
        census.friction[_bin_of(terrain, node)] += 1


@kernel
def note_changes(terrain: Terrain, nodes: Ints) -> None:
    for node in nodes:
        note_change(terrain, node)
