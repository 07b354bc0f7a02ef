"""The world as the page holds it, and which chunks of it have changed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from orbway._arrays import Array, Bytes, Floats, Ints
from orbway._kernels import kernel
from orbway.render._costs import ground_shades
from orbway.render._style import Style
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.store._terrain import Terrain
from orbway.world._core import core_of
from orbway.world._cost import has_support, stands_on_soil
from orbway.world._world import World

_DEPTH_STEPS = 128
"""To a level. Rounding keeps ripples that nobody could see from being sent."""
_SNOW_SHIFT, _SUPPORT_SHIFT, _FENCE_SHIFT = 2, 4, 4
_ZONE_SHIFT = 14
_UNHEEDED, _AVOIDED, _FORBIDDEN = 1, 2, 3
"""The sternest zone that a cell is in, as the top two bits of its second byte."""


class _Cells(NamedTuple):
    """All zeros is an empty cell in mid-air, so empty chunks are never sent."""

    packed: Array
    """[node] is four bytes: the tile and fences; wetness, snow and support; the cost's shade; the overlay's value."""
    depth: Array
    revision: Ints
    """[chunk] grows whenever the chunk changes."""


@kernel
def _pack(terrain: Terrain, nodes: Ints, depths: Floats, shades: Bytes, overlay: Bytes, cells: _Cells) -> None:
    step = terrain.layout.shape.level_height / _DEPTH_STEPS
    for index, node in enumerate(nodes):
        conditions = terrain.snow[node] << _SNOW_SHIFT | has_support(terrain, node) << _SUPPORT_SHIFT
        if terrain.wetness[node] and stands_on_soil(terrain, node):
            conditions |= terrain.wetness[node]
        tile = terrain.tile[node] | terrain.fence[node] << _FENCE_SHIFT
        packed = tile | conditions << 8 | shades[index] << 16 | overlay[node] << 24
        depth = np.float32(round(depths[index] / step) * step)
        if packed != cells.packed[node] or depth != cells.depth[node]:
            cells.packed[node], cells.depth[node] = packed, depth
            cells.revision[node >> CHUNK_BITS] += 1


class Mirror:
    """One copy serves every tab: each tab remembers only the revisions that it was sent."""

    def __init__(self, world: World, style: Style, avoid: Mapping[str, float | None]) -> None:
        self._world, self._style, self._avoid = world, style, avoid
        store = self._store = core_of(world).store
        chunks = store.nodes // CHUNK
        self._cells = _Cells(np.zeros(store.nodes, "<u4"), np.zeros(store.nodes, "<f4"), np.zeros(chunks, np.int64))
        self._changed, self._moved = store.changed.subscribe(), store.moved.subscribe()
        self._moved.posts.append(store.loaded_patches())
        self._volumes = np.zeros(store.nodes, np.int64)
        self._overlay = np.zeros(store.nodes, np.uint8)
        self._zones, self._rezoned = np.zeros((chunks, CHUNK), np.uint8), store.zones.changed.subscribe()
        self._rezoned.posts += [np.array(list(masks), np.int64) for masks in store.zones.masks.values()]

    def nothing_sent(self) -> Ints:
        return np.zeros_like(self._cells.revision)

    def refresh(self, overlay: Bytes) -> None:
        """Catch up with the world, looking only at the patches in which something changed."""
        store, terrain, water_store = self._store, self._store.terrain, core_of(self._world).water
        store.publish()
        touched, moved = np.zeros(len(terrain.stamp), np.bool_), self._moved.take()
        touched[self._changed.take()] = touched[moved] = True
        if water_store.used:
            touched |= (water_store.arrays.volume != self._volumes).reshape(-1, CHUNK).any(axis=1)
            self._volumes[:] = water_store.arrays.volume
        if overlay is not self._overlay:
            touched |= (overlay != self._overlay).reshape(-1, CHUNK).any(axis=1)
        self._overlay = overlay
        # A cell's support and water depend on the levels below and above it, so patches are packed whole.
        patches = np.flatnonzero(touched.reshape(-1, store.patches).any(axis=0))
        chunks = (np.arange(store.shape.levels)[:, None] * store.patches + patches).ravel()
        nodes = (chunks[:, None] * CHUNK + np.arange(CHUNK)).ravel()
        shades = ground_shades(store, nodes, self._style.costs, self._style.tint_plain)
        _pack(terrain, nodes, water_store.depths(nodes), shades, overlay, self._cells)
        self._cells.revision[store.first_node(0) // CHUNK + moved] += 1
        if len(rezoned := self._rezoned.take()):
            self._refresh_zones(rezoned)

    def _refresh_zones(self, lasting_chunks: Ints) -> None:
        zones, chunks = self._store.zones, self._store.nodes_numbered(lasting_chunks * CHUNK) >> CHUNK_BITS
        self._zones[chunks] = 0
        for name in zones.masks:
            factor = self._avoid.get(name, 1)
            kind = np.uint8(_FORBIDDEN if factor is None else _AVOIDED if factor > 1 else _UNHEEDED)
            self._zones[chunks] = np.maximum(self._zones[chunks], kind * zones.read(name, lasting_chunks.tolist()))
        self._cells.revision[chunks] += 1

    def changes(self, sent: Ints, limit: int) -> tuple[dict[str, Array], int]:
        """Up to `limit` chunks that are newer than `sent`, which this updates, and how many were still never sent."""
        store, cells = self._store, self._cells
        lag = cells.revision - sent
        waiting = np.flatnonzero(lag)
        # Those never sent, then those furthest behind, so that a busy part of the world starves no other.
        chunks = waiting[np.lexsort((-lag[waiting], sent[waiting] > 0))[:limit]]
        sent[chunks] = cells.revision[chunks]
        level_indices, patches = np.divmod(chunks, store.patches)
        arrays = {
            "places": np.column_stack([store.layout.corner[patches], level_indices]).astype("<i4"),
            "ground": store.ground.reshape(-1, CHUNK)[patches].astype("<f4"),
            "depth": cells.depth.reshape(-1, CHUNK)[chunks],
            "cells": cells.packed.reshape(-1, CHUNK)[chunks] | self._zones[chunks].astype(np.uint32) << _ZONE_SHIFT,
        }
        return arrays, int(np.count_nonzero(sent[waiting] == 0))
