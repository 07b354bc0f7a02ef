"""A cell as the page holds it: the depth of its water, and four bytes.

The bytes are the tile and fences; wetness, snow, support and the zone; the cost's shade; and the overlay's value. All
zeros is an empty cell in mid-air.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Ints
from orbway.render._costs import ground_shades
from orbway.render._style import Style
from orbway.runtime._kernels import kernel
from orbway.store._layout import CHUNK
from orbway.store._sources import Contents
from orbway.store._terrain import Terrain
from orbway.store._tiles import PLAIN_COST, SOIL, WALL
from orbway.world._core import core_of
from orbway.world._cost import has_support, stands_on_soil
from orbway.world._world import World

_DEPTH_STEPS = 128
"""To a level. Rounding keeps ripples that nobody could see from being sent."""
_FENCE_SHIFT, _WETNESS_SHIFT, _SNOW_SHIFT, _SHADE_SHIFT = 4, 8, 10, 16
SUPPORT_SHIFT, ZONE_SHIFT, OVERLAY_SHIFT = 12, 14, 24
_UNHEEDED, _AVOIDED, _FORBIDDEN = 1, 2, 3


class Cells(NamedTuple):
    packed: Array
    depth: Array


@kernel
def _pack(terrain: Terrain, nodes: Ints, shades: Bytes, packed: Array) -> None:
    for index, node in enumerate(nodes):
        cell = terrain.tile[node] | terrain.fence[node] << _FENCE_SHIFT | shades[index] << _SHADE_SHIFT
        if terrain.wetness[node] and stands_on_soil(terrain, node):
            cell |= terrain.wetness[node] << _WETNESS_SHIFT
        packed[index] = cell | terrain.snow[node] << _SNOW_SHIFT | has_support(terrain, node) << SUPPORT_SHIFT


class Packer:
    """It leaves the zone and the overlay at 0, since those change at other times than the rest."""

    def __init__(self, world: World, style: Style, avoid: Mapping[str, float | None]) -> None:
        self._core, self._store, self._style, self._avoid = core_of(world), core_of(world).store, style, avoid

    def cells(self, nodes: Ints) -> Cells:
        packed = np.empty(len(nodes), np.uint32)
        shades = ground_shades(self._store, nodes, self._style.costs, self._style.tint_plain)
        _pack(self._store.terrain, nodes, shades, packed)
        return Cells(packed, self.rounded(self._core.water.depths(nodes)))

    def untouched(self, contents: Contents, face: Ints, u: Ints, v: Ints) -> Cells:
        """[level index, column] for land that a lazy world needn't hold: its source's, with its sea and weather."""
        shape, (ground, costs, friction) = self._store.shape, contents
        assert ground is not None
        cells = Cells(*(np.zeros((shape.levels, len(ground)), dtype) for dtype in (np.uint32, np.float32)))
        surface, is_wall = -shape.lowest_level, np.zeros(len(ground), np.bool_) if costs is None else costs == 0
        cells.depth[surface] = self.rounded(self._core.water.untouched_depths(u, v, ground, face) * ~is_wall)
        costs = np.full(len(ground), PLAIN_COST) if costs is None else np.where(is_wall, PLAIN_COST, costs)
        costs = costs if friction is None else costs * friction
        is_tinted = (costs != PLAIN_COST) | (self._style.tint_plain & ~is_wall)
        shades = self._style.costs.shades(costs * is_tinted).astype(np.uint32)
        weather = self.open_weather(True) * (cells.depth[surface] == 0)
        cells.packed[:surface] = SOIL
        cells.packed[surface] = WALL * is_wall | weather | 1 << SUPPORT_SHIFT | shades << _SHADE_SHIFT
        return cells

    def open_weather(self, is_soil: Bools | bool) -> Array:
        """The wetness and the snow of a lazy world's untouched land."""
        wetness, _, snow, _ = self._core.climate.open_land[0].tolist()
        return np.asarray(is_soil * (wetness << _WETNESS_SHIFT) | snow << _SNOW_SHIFT)

    def zones(self, lasting_chunks: Ints) -> Bytes:
        """[row of `lasting_chunks`, place] is the sternest kind of zone that a cell is in, or 0."""
        zones, kinds = self._store.zones, np.zeros((len(lasting_chunks), CHUNK), np.uint8)
        for name in zones.masks:
            factor = self._avoid.get(name, 1)
            kind = np.uint8(_FORBIDDEN if factor is None else _AVOIDED if factor > 1 else _UNHEEDED)
            np.maximum(kinds, kind * zones.read(name, lasting_chunks.tolist()), out=kinds)
        return kinds

    def rounded(self, depths: Array) -> Array:
        step = self._store.shape.level_height / _DEPTH_STEPS
        return np.asarray(np.rint(depths / step) * step, np.float32)
