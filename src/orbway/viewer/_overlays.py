"""The sandbox's overlays, as one byte for each cell."""

import math
import time
from functools import cached_property

import numpy as np

from orbway._arrays import Array, Bytes, Ints
from orbway.geometry._cubesphere import cells_to_directions
from orbway.render._costs import CostScale
from orbway.render._palette import island_color_indices
from orbway.routing._navigator import Navigator
from orbway.store._layout import CHUNK
from orbway.viewer._pacer import Pacer
from orbway.world._core import core_of

OVERLAYS = ("none", "cost", "walkability", "islands", "flow", "chunks")

_WALKABLE, _TOO_STEEP, _BLOCKED = 1, 2, 3
_ENTRANCE = 128
_MARK_STEPS, _MARK_SECONDS = 7, 3.0
"""A rebuilt chunk's mark fades in this many steps, over this long."""


class Overlays:
    def __init__(self, navigator: Navigator, scale: CostScale | None) -> None:
        """Costs times friction don't fit a byte, so with friction they are sent as shades of a `scale`."""
        self._scale = scale
        self._navigator, self._world, self._store = navigator, navigator.world, core_of(navigator.world).store
        self.name = "none"
        self._values = np.zeros(self._store.nodes, np.uint8)
        self._version, self._pacer = -1, Pacer()
        self._rebuilds: Ints | None = None
        self._rebuilt_at = np.full(self._store.nodes // CHUNK, -math.inf)

    def choose(self, name: str) -> None:
        self.name, self._version, self._rebuilds = name, -1, None
        self._pacer.hurry()

    def values(self) -> Bytes:
        """[node] for the chosen overlay. It is the same array as before unless something may have changed."""
        version = self._store.version
        fading = self.name == "chunks" and time.monotonic() < self._rebuilt_at.max() + 2 * _MARK_SECONDS
        stale = self._version < 0 or (self.name != "none" and (version != self._version or fading))
        if stale and self._pacer.is_due:
            with self._pacer.working():
                self._version, self._values = version, self._make().astype(np.uint8)
        return self._values

    def _make(self) -> Array:
        if self.name == "none":
            return np.zeros(self._store.nodes)
        if self.name == "chunks":
            return self._chunks()
        on_level = {"cost": self._cost, "walkability": self._walkability, "islands": self._islands, "flow": self._flow}
        return np.concatenate([self._store.from_grid(on_level[self.name](level)) for level in self._world.levels])

    def _cost(self, level: int) -> Array:
        costs = np.where(self._navigator.is_walkable(level=level), self._world.move_cost(level=level), 0)
        if self._scale is None:
            return costs
        return self._scale.shades(costs * np.where(costs > 0, self._world.friction(level=level), 0))

    def _walkability(self, level: int) -> Array:
        unwalkable = np.where(self._world.move_cost(level=level) > 0, _TOO_STEEP, _BLOCKED * (level <= 0))
        return np.where(self._navigator.is_walkable(level=level), _WALKABLE, unwalkable)

    def _islands(self, level: int) -> Array:
        numbers = self._navigator.islands(level)
        return np.where(numbers > 0, 1 + island_color_indices(numbers), 0)

    def _flow(self, level: int) -> Array:
        """0 where water would stay, else 1 to 255 for its heading, which turns from +u toward +v."""
        flow = self._world.flow_direction(level=level)
        along_u, along_v = (np.einsum("...i,...i->...", flow, axis) for axis in self._grid_axes)
        headings = 1 + np.rint(np.arctan2(along_v, along_u) / (2 * math.pi) * 255).astype(int) % 255
        return np.where(np.hypot(along_u, along_v) > 1e-12, headings, 0)

    @cached_property
    def _grid_axes(self) -> tuple[Array, Array]:
        """The ways in which u and v grow at each cell."""
        if not self._world.is_planet:
            return np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
        face, v, u = np.indices(self._world.shape)
        cells = self._store.shape.width
        here = cells_to_directions(face, u, v, cells)
        along_u, along_v = cells_to_directions(face, u + 0.1, v, cells), cells_to_directions(face, u, v + 0.1, cells)
        return (along_u - here).astype(np.float32), (along_v - here).astype(np.float32)

    def _chunks(self) -> Array:
        entrances, rebuilds = self._navigator._entrances(), self._navigator._rebuild_counts()
        now = time.monotonic()
        if self._rebuilds is not None:
            self._rebuilt_at[rebuilds != self._rebuilds] = now
        self._rebuilds = rebuilds
        marks = np.ceil(_MARK_STEPS * np.maximum(1 - (now - self._rebuilt_at) / _MARK_SECONDS, 0))
        values = np.repeat(marks.astype(np.uint8), CHUNK)
        values[core_of(self._world).addressing.nodes_of(entrances)] |= _ENTRANCE
        return values
