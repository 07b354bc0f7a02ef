"""A voxel world as the page holds it: for each column, what is seen of it when all above a level is cut away.

So what is sent goes by the surface. The blocks under each top come too, for the cliffs and cave mouths on its sides.
"""

import functools
import zlib
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bytes, Ints
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, patch_key, place_in_patch
from orbway.store._tiles import AIR, SOIL, WALL
from orbway.viewer._overlays import Overlays
from orbway.viewer._packing import OVERLAY_SHIFT, SUPPORT_SHIFT, ZONE_SHIFT, Cells, Packer
from orbway.viewer._pyramid import MOST_WATCHED, Place, Pyramid, sampled_indices
from orbway.world._cost import is_solid
from orbway.world._floors import are_roofed, look_down
from orbway.world._world import World

_WORDS, _BLOCKS_IN_A_WORD = 4, 16
"""Of a column's strata. A block takes two bits: its tile if that is solid, and otherwise 0."""
_CAVE_FLOOR = 0


@kernel
def _fill_strata(tile: Bytes, columns: int, tops: Ints, strata: Array) -> None:
    for index, top in enumerate(tops):
        for depth in range(_WORDS * _BLOCKS_IN_A_WORD):
            node = top - depth * columns
            block = wide(tile[node]) if node >= 0 else SOIL
            if is_solid(block):
                strata[index, depth // _BLOCKS_IN_A_WORD] |= block << 2 * (depth % _BLOCKS_IN_A_WORD)


class _Section(NamedTuple):
    nodes: Ints
    tops: Ints
    """The level index at which each column ends."""
    strata: Array
    footing: Array
    """In place of a cell's support: the tile of the top block, or _CAVE_FLOOR under a roof."""


def section_of(tile: Bytes, width: int, columns: Ints, level_index: int) -> _Section:
    """Of tiles that are in levels of `width` columns."""
    nodes, strata = columns + level_index * width, np.zeros((len(columns), _WORDS), np.uint32)
    look_down(tile, width, nodes)
    is_cut = (tile[nodes] >= SOIL) & (tile[nodes] <= WALL)
    _fill_strata(tile, width, nodes - width * ~is_cut, strata)
    footing = np.where(are_roofed(tile, width, nodes), np.uint32(_CAVE_FLOOR), strata[:, 0] & 3)
    return _Section(nodes, nodes // width + is_cut, strata, footing << SUPPORT_SHIFT)


class Sections(Pyramid):
    """Its sheets have one layer, and serve whole worlds too."""

    _ARRAYS = (*Pyramid._ARRAYS, "strata")

    def __init__(self, world: World, packer: Packer, overlays: Overlays) -> None:
        super().__init__(world, packer, overlays)
        self._source_tiles = functools.lru_cache(2 * MOST_WATCHED)(self._read_tiles)

    def _read_tiles(self, place: Place) -> bytes:
        """They are kept for the cuts at other levels, and are mostly long runs."""
        return zlib.compress(self._store.sample_tiles(*sampled_indices(self._store.shape, place)).tobytes(), 1)

    def _sample(self, place: Place) -> bytes | None:
        return None if self._store.is_whole else self._source_tiles(place._replace(level=0))

    def _untouched(self, place: Place, source: Any) -> tuple[Array, ...]:
        """Where the `source` is no tiles, the sheet is a hole."""
        shape, (face, u, v) = self._store.shape, sampled_indices(self._store.shape, place)
        if not isinstance(source, bytes):
            zeros = np.zeros(len(u), np.float32)
            return zeros + np.nan, zeros.astype(np.uint32), zeros, np.zeros((len(u), _WORDS), np.uint32)
        tile = np.frombuffer(bytearray(zlib.decompress(source)), np.uint8)
        nodes, tops, strata, footing = section_of(tile, len(u), np.arange(len(u)), place.level - shape.lowest_level)
        ground = ((tops + shape.lowest_level) * shape.level_height).astype(np.float32)
        is_outside = (footing > 0) & (tops == nodes // len(u))
        depth = self._packer.rounded(self._core.water.untouched_depths(u, v, ground, face) * is_outside)
        weather = self._packer.open_weather(footing >> SUPPORT_SHIFT == SOIL) * (is_outside & (depth == 0))
        return ground, (tile[nodes] | footing | weather).astype(np.uint32), depth, strata

    def _drawn(self, place: Place, source: Any) -> tuple[Array, ...]:
        store, shape = self._store, self._store.shape
        ground, packed, depth, strata = self._untouched(place, source)
        has_overlay = self._overlays.name != "none" and (store.is_whole or place.stride == 1)
        held, columns = self._held(place, has_overlay)
        section = section_of(store.terrain.tile, store.columns, columns, place.level - shape.lowest_level)
        cells = self._cells(section, has_overlay)
        ground[held] = store.ground[columns] + (section.tops + shape.lowest_level) * shape.level_height
        packed[held], depth[held], strata[held] = cells.packed, cells.depth, section.strata
        if place.level - shape.lowest_level < shape.levels - 1:
            cut = np.full(len(ground), (place.level + 1) * shape.level_height, np.float32)
            cut[held] += store.ground[columns]
            np.fmin(depth, np.fmax(cut - ground, 0), out=depth)
        return ground, packed, depth, strata

    def _held(self, place: Place, wants_all: bool) -> tuple[Ints, Ints]:
        """The samples that are drawn from the store and not from its source, and their columns."""
        store, indices = self._store, sampled_indices(self._store.shape, place)
        if store.is_whole or wants_all or (place.stride == 1 and store.zones.masks):
            store.begin_use()
            return np.arange(len(indices[0])), store.columns_at(*indices)
        slots = store.slots.find(patch_key(store.shape, *indices))
        edited = np.flatnonzero((slots >= 0) & store.pinned[slots])
        return edited, slots[edited] * CHUNK + place_in_patch(*indices[1:])[edited]

    def _cells(self, section: _Section, has_overlay: bool) -> Cells:
        store, nodes = self._store, section.nodes
        packed, depth = self._packer.cells(nodes)
        packed = packed & ~np.uint32(1 << SUPPORT_SHIFT) | section.footing
        # A floor in mid-air has no block under it, and is still in the open.
        packed[(section.strata[:, 0] & 3 == AIR)] |= SOIL << SUPPORT_SHIFT
        if store.zones.masks:
            chunks, rows = np.unique(store.lasting_numbers(nodes) >> CHUNK_BITS, return_inverse=True)
            packed |= self._packer.zones(chunks)[rows, nodes % CHUNK].astype(np.uint32) << ZONE_SHIFT
        if has_overlay:
            packed |= self._overlays.values_at(nodes).astype(np.uint32) << OVERLAY_SHIFT
        return Cells(packed, depth)
