"""A whole world as the page holds it, and which chunks of it have changed."""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bytes, Ints
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.viewer._overlays import Overlays
from orbway.viewer._packing import OVERLAY_SHIFT, ZONE_SHIFT, Cells, Packer
from orbway.world._core import core_of
from orbway.world._world import World

_CHUNKS_IN_A_FRAME = 2048


class Mirror:
    """One copy serves every tab: each tab remembers only the revisions that it was sent."""

    def __init__(self, world: World, packer: Packer, overlays: Overlays) -> None:
        self._water, self._packer, self._overlays = core_of(world).water, packer, overlays
        store = self._store = core_of(world).store
        chunks = store.nodes // CHUNK
        self._cells = Cells(np.zeros((chunks, CHUNK), np.uint32), np.zeros((chunks, CHUNK), np.float32))
        self._revision = np.zeros(chunks, np.int64)
        """[chunk] grows whenever the chunk changes. So one of empty air is never sent."""
        self._changed, self._moved = store.changed.subscribe(), store.moved.subscribe()
        self._moved.posts.append(store.loaded_patches())
        self._volumes = np.zeros(store.nodes, np.int64)
        self._overlay = np.zeros(store.nodes, np.uint8)
        self._zones, self._rezoned = np.zeros((chunks, CHUNK), np.uint8), store.zones.changed.subscribe()
        self._rezoned.posts += [np.array(list(masks), np.int64) for masks in store.zones.masks.values()]

    def nothing_sent(self) -> Ints:
        return np.zeros_like(self._revision)

    def news(self, sent: Ints) -> tuple[dict[str, Any], dict[str, Array]]:
        """For a frame: some chunks that are newer than `sent`, which this updates, and how many were never sent."""
        self._refresh(self._overlays.values())
        store, cells, lag = self._store, self._cells, self._revision - sent
        waiting = np.flatnonzero(lag)
        if not len(waiting):
            return {}, {}
        # Those never sent, then those furthest behind, so that a busy part of the world starves no other.
        chunks = waiting[np.lexsort((-lag[waiting], sent[waiting] > 0))[:_CHUNKS_IN_A_FRAME]]
        sent[chunks] = self._revision[chunks]
        level_indices, patches = np.divmod(chunks, store.patches)
        return {"unseen": int(np.count_nonzero(sent[waiting] == 0))}, {
            "places": np.column_stack([store.layout.corner[patches], level_indices]),
            "ground": store.ground.reshape(-1, CHUNK)[patches].astype(np.float32),
            "depth": cells.depth[chunks],
            "cells": cells.packed[chunks] | self._zones[chunks].astype(np.uint32) << ZONE_SHIFT,
        }

    def _refresh(self, overlay: Bytes) -> None:
        """Catch up with the world, looking only at the patches in which something changed."""
        store, water = self._store, self._water
        store.publish()
        touched, moved = np.zeros(len(self._revision), np.bool_), self._moved.take()
        touched[self._changed.take()] = touched[moved] = True
        if water.used:
            touched |= (water.arrays.volume != self._volumes).reshape(-1, CHUNK).any(axis=1)
            self._volumes[:] = water.arrays.volume
        if overlay is not self._overlay:
            touched |= (overlay != self._overlay).reshape(-1, CHUNK).any(axis=1)
        self._overlay = overlay
        # A cell's support and water depend on the levels below and above it, so patches are packed whole.
        chunks = store.chunks_of(np.flatnonzero(touched.reshape(-1, store.patches).any(axis=0)))
        nodes = (chunks[:, None] * CHUNK + np.arange(CHUNK)).ravel()
        packed, depth = (part.reshape(-1, CHUNK) for part in self._packer.cells(nodes))
        packed |= overlay.reshape(-1, CHUNK)[chunks].astype(np.uint32) << OVERLAY_SHIFT
        self._revision[chunks] += ((packed != self._cells.packed[chunks]) | (depth != self._cells.depth[chunks])).any(1)
        self._cells.packed[chunks], self._cells.depth[chunks] = packed, depth
        self._revision[store.first_node(0) // CHUNK + moved] += 1
        if len(rezoned := self._rezoned.take()):
            chunks = store.nodes_numbered(rezoned * CHUNK) >> CHUNK_BITS
            self._zones[chunks] = self._packer.zones(rezoned)
            self._revision[chunks] += 1
