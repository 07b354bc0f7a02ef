"""What brushes change, and taking it back: a stroke keeps what its cells held, and swaps that with what they hold."""

from typing import NamedTuple, Protocol

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Array, Bools, Bytes, Ints
from orbway.base._saved import State
from orbway.render._surface import FILM
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, patch_key
from orbway.store._tiles import FIRST_RAMP
from orbway.world._core import core_of
from orbway.world._floors import are_roofed
from orbway.world._world import World

_MOST_STROKES, _MOST_BYTES = 500, 2**28
_TILE_BITS, _ENTRY_BITS, _ENTRIES = 4, 12, 5
"""An entry is a tile, and above it a base cost. All zeros is bare ground."""
_TILE_MASK, _ENTRY_MASK = 2**_TILE_BITS - 1, 2**_ENTRY_BITS - 1


def saved_nodes(store: ChunkStore, state: State, key: str) -> Ints:
    """The nodes of cells that were saved by their lasting numbers."""
    shape = store.shape
    patches = 1 + patch_key(shape, 5 * shape.is_planet, shape.width - 1, shape.height - 1)
    return store.nodes_numbered(_saved.array(state, key, np.int64, (None,), 0, patches * shape.levels * CHUNK - 1))


class Layer(Protocol):
    """One thing that cells hold."""

    def read(self, nodes: Ints) -> Array: ...

    def write(self, nodes: Ints, values: Array) -> None: ...


class Piles:
    """Each cell's tile and those that were painted over, as one number: a stack of entries with the top one lowest."""

    def __init__(self, world: World) -> None:
        self._world, self._store = world, core_of(world).store
        self._covered = self._store.zeros(self._store.nodes, np.int64)

    def read(self, nodes: Ints) -> Ints:
        terrain = self._store.terrain
        costs = terrain.base_cost[nodes].astype(np.int64)
        return np.asarray(self._covered[nodes] << _ENTRY_BITS | costs << _TILE_BITS | terrain.tile[nodes])

    def write(self, nodes: Ints, values: Array) -> None:
        self._world.paint(self._store.cells_of(nodes), self.tiles(values))
        with self._store.lock:
            self._store.write("base_cost", nodes, (values & _ENTRY_MASK) >> _TILE_BITS)
        self._covered[nodes] = values >> _ENTRY_BITS

    @staticmethod
    def tiles(piles: Array) -> Ints:
        return np.asarray(piles & _TILE_MASK)

    @staticmethod
    def covered_by(piles: Ints, tile: int) -> Ints:
        """A ramp that is only turned covers nothing, and a full pile loses its top, so that the map's own stays."""
        tops = Piles.tiles(piles)
        replaces = (np.minimum(tops, FIRST_RAMP) == min(tile, FIRST_RAMP)) | (piles >> _ENTRY_BITS * (_ENTRIES - 1) > 0)
        return np.where(tops == tile, piles, np.where(replaces, Piles.uncovered(piles), piles) << _ENTRY_BITS | tile)

    @staticmethod
    def uncovered(piles: Ints) -> Ints:
        return piles >> _ENTRY_BITS

    def state(self) -> State:
        nodes = np.flatnonzero(self._covered)
        return {"cells": self._store.lasting_numbers(nodes), "entries": self._covered[nodes]}

    def restore(self, state: State) -> None:
        nodes = saved_nodes(self._store, state, "cells")
        most = 2 ** (_ENTRY_BITS * (_ENTRIES - 1)) - 1
        self._covered[nodes] = _saved.array(state, "entries", np.int64, nodes.shape, 0, most)


class Heights:
    """The ground under the cells."""

    def __init__(self, world: World) -> None:
        self._world, self._store = world, core_of(world).store

    def read(self, nodes: Ints) -> Array:
        return self._store.ground_of(nodes)

    def write(self, nodes: Ints, values: Array) -> None:
        self._world.set_ground(self._store.cells_of(nodes), values)


class Taps:
    """The rates of springs or of drains, with 0 for none."""

    def __init__(self, world: World, kind: str) -> None:
        self._water = core_of(world).water
        self._rates = self._water.springs if kind == "spring" else self._water.drains

    def read(self, nodes: Ints) -> Array:
        return np.array([self._rates.get(node, 0.0) for node in nodes.tolist()])

    def write(self, nodes: Ints, values: Array) -> None:
        for node, rate in zip(nodes.tolist(), values.tolist(), strict=True):
            if rate != self._rates.get(node, 0.0):
                self._water.set_taps(self._rates, [node], rate or None)


class Zone:
    """Whether cells are in one zone."""

    def __init__(self, world: World, name: str) -> None:
        self._world, self._store, self._name = world, core_of(world).store, name

    def read(self, nodes: Ints) -> Bools:
        chunks, rows = np.unique(self._store.lasting_numbers(nodes) >> CHUNK_BITS, return_inverse=True)
        return np.asarray(self._store.zones.read(self._name, chunks.tolist())[rows, nodes % CHUNK])

    def write(self, nodes: Ints, values: Array) -> None:
        if values.any():
            self._world.add_zone(self._name, self._store.cells_of(nodes[values]))
        if not values.all() and self._name in self._store.zones.masks:
            self._world.remove_zone(self._name, self._store.cells_of(nodes[~values]))


class _Stock(NamedTuple):
    nodes: Ints
    volumes: Ints
    bridges: dict[int, float]


class Waters:
    """Water doesn't stay where it is poured or pushed, so a stroke that moves any keeps all of the world's."""

    def __init__(self, world: World) -> None:
        self._water = core_of(world).water

    @property
    def land_version(self) -> int:
        return self._water.land_version

    def are_near(self, nodes: Ints) -> bool:
        """Whether water can be seen in or beside the columns of `nodes`, or one of them is a bridge."""
        water, store = self._water, self._water.store
        if not water.used:
            return False
        columns = nodes % store.columns
        around = np.union1d(columns, store.neighbors_of(columns))
        stacks = np.arange(store.shape.levels)[:, None] * store.columns + around[around != NO_COLUMN]
        is_wet = water.depths(stacks.ravel()) >= FILM * store.shape.level_height
        return bool(is_wet.any() or np.isin(columns, water.decked).any())

    def stock(self) -> _Stock:
        nodes = self._wet_nodes()
        return _Stock(nodes, self._water.arrays.volume[nodes], dict(self._water.bridges))

    def put_back(self, stock: _Stock) -> None:
        water, nodes = self._water, np.union1d(stock.nodes, self._wet_nodes())
        with water.changing():
            water.set_bridges(stock.bridges)
        volumes = np.zeros(len(nodes), np.int64)
        volumes[np.searchsorted(nodes, stock.nodes)] = stock.volumes
        changed = water.arrays.volume[nodes] != volumes
        water.set_levels(nodes[changed], np.zeros(np.count_nonzero(changed), np.int64))
        water.add("edits", nodes[changed], volumes[changed])

    def _wet_nodes(self) -> Ints:
        """Without the sea of a lazy world, which keeps its own level."""
        store, volume = self._water.store, self._water.arrays.volume
        if store.is_whole:
            return np.flatnonzero(volume)
        nodes = (store.chunks_of(np.flatnonzero(store.pinned))[:, None] * CHUNK + np.arange(CHUNK)).ravel()
        nodes, sea_level = nodes[volume[nodes] > 0], self._water.sea_level
        if sea_level is None:
            return np.asarray(nodes)
        is_sea = store.ground_of(nodes) < sea_level
        if store.is_voxel:
            is_sea = (store.elevations_of(nodes) < sea_level) & ~are_roofed(store.terrain.tile, store.columns, nodes)
        return np.asarray(nodes[~is_sea | self._water.is_inland[nodes % store.columns]])


class Stroke:
    """All that one drag of a brush changes in a layer, and the water from before it, if it moves any."""

    def __init__(self, brush: str, layer: Layer, waters: Waters) -> None:
        self.brush, self.layer, self._waters = brush, layer, waters
        self._stock = waters.stock() if brush == "water" else None
        self.nodes = np.empty(0, np.int64)
        self._values = layer.read(self.nodes)
        self.is_open = True
        """Whether it may go on, which it may not once it has been undone."""

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes + self._values.nbytes + (2 * self._stock.nodes.nbytes if self._stock else 0)

    def write(self, nodes: Ints, values: Array) -> bool:
        """Tells whether anything changed."""
        held = self.layer.read(nodes)
        # A hole's height is NaN, and stays so.
        changed = (held != values) & (values == values)
        if changed.any():
            waters, land_version = self._waters, self._waters.land_version
            stock = waters.stock() if self._stock is None and waters.are_near(nodes[changed]) else None
            self.layer.write(nodes[changed], values[changed])
            if stock and waters.land_version != land_version:
                self._stock = stock
            fresh = changed & ~np.isin(nodes, self.nodes)
            self.nodes, self._values = np.append(self.nodes, nodes[fresh]), np.append(self._values, held[fresh])
        return bool(changed.any())

    def swap(self) -> None:
        held, stock = self.layer.read(self.nodes), self._stock and self._waters.stock()
        if len(self.nodes):
            self.layer.write(self.nodes, self._values)
        if self._stock:
            self._waters.put_back(self._stock)
        self._values, self._stock, self.is_open = held, stock, False

    def tiles_before(self, nodes: Ints, tiles: Bytes) -> Array:
        """The `tiles` of nodes as they were when it began."""
        return Piles.tiles(self._before(nodes, tiles)) if isinstance(self.layer, Piles) else tiles

    def ground_before(self, nodes: Ints, ground: Array) -> Array:
        return self._before(nodes, ground) if isinstance(self.layer, Heights) else ground

    def _before(self, nodes: Ints, present: Array) -> Array:
        if not len(self.nodes):
            return present
        order = np.argsort(self.nodes)
        rows = order.take(np.searchsorted(self.nodes, nodes, sorter=order), mode="clip")
        return np.where(self.nodes[rows] == nodes, self._values[rows], present)


class UndoHistory:
    """The strokes of every tab, in the order in which they began. The oldest are forgotten."""

    def __init__(self) -> None:
        self.done: list[Stroke] = []
        self.undone: list[Stroke] = []

    def enter(self, stroke: Stroke) -> None:
        self.undone.clear()
        if stroke not in self.done:
            self.done.append(stroke)
            held = np.cumsum([each.nbytes for each in reversed(self.done)])
            del self.done[: -int(np.clip(np.searchsorted(held, _MOST_BYTES), 1, _MOST_STROKES))]

    def undo(self) -> Stroke | None:
        return _swap_last(self.done, self.undone)

    def redo(self) -> Stroke | None:
        return _swap_last(self.undone, self.done)


def _swap_last(source: list[Stroke], target: list[Stroke]) -> Stroke | None:
    if not source:
        return None
    source[-1].swap()
    target.append(source.pop())
    return target[-1]
