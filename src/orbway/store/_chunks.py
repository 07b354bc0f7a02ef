"""The sparse set of patches behind a world: making them, finding them and dropping them."""

import weakref
from collections.abc import Callable
from typing import Protocol

import numpy as np

from orbway._arrays import Array, Floats, Ints
from orbway._errors import InvalidValueError, LimitError
from orbway._interrupts import completed
from orbway._locking import Lock
from orbway.geometry._cubesphere import cell_to_tangent
from orbway.geometry._shape import DIRECTIONS, Shape, ground_shape, indices_to_cells
from orbway.store._patches import join_patches, patch_key, place_in_patch, with_patches_around
from orbway.store._terrain import (
    CHUNK,
    CHUNK_BITS,
    MOST_PATCHES_AROUND,
    NO_COLUMN,
    SIDE,
    SIDE_BITS,
    Layout,
    Terrain,
)
from orbway.store._tiles import AIR, SOIL

MOST_NODES = 2**31 - 1
_BATCH = 1024
"""Patches made at a time, which bounds the temporary arrays."""

HeightSource = Callable[[Array, Array, Array], Floats]
"""Gives the ground of columns from their face, u and v."""


class StoreFullError(LimitError):
    """A lazy world has no free slot."""


class Keeper(Protocol):
    """Something that holds node numbers of a lazy world between calls."""

    def patches_in_use(self) -> Ints: ...


class ChunkStore:
    """Owns a world's arrays. An eager store holds every patch, in the order of `patch_key`.

    A lazy store has `capacity` slots and fills them on demand. Code that touches one holds `lock`, as does
    every edit and tick. Loading never renumbers a node; only `drop_untouched` does, and it counts up `epoch`.
    """

    def __init__(self, shape: Shape, heights: HeightSource, capacity: int | None = None) -> None:
        self.shape = shape
        self.lazy = capacity is not None
        self._across, self._down = -(-shape.width // SIDE), -(-shape.height // SIDE)
        self.patches = capacity or (6 if shape.is_planet else 1) * self._across * self._down
        self.columns = self.patches * CHUNK
        self.nodes = self.columns * shape.levels
        if self.nodes > MOST_NODES:
            raise LimitError(
                f"This world would hold {self.nodes:,} cells over its levels, and the limit is {MOST_NODES:,}. "
                "Use fewer cells or levels, or give a planet's heights as a function."
            )
        self.layout = Layout(
            shape,
            self.columns,
            corner=np.zeros((self.patches, 3), np.int32),
            ticks=np.zeros((self.patches, 2, 2 * SIDE + 1)),
            neighbor=np.zeros((self.columns, DIRECTIONS), np.int32),
            around=np.full((self.patches, MOST_PATCHES_AROUND), -1, np.int32),
            surrounded=np.zeros(self.patches, np.bool_),
        )
        self.terrain = Terrain(
            self.layout,
            ground=np.zeros(self.columns),
            tile=np.zeros(self.nodes, np.uint8),
            base_cost=np.zeros(self.nodes, np.uint8),
            water_level=np.zeros(self.nodes, np.uint8),
            wetness=np.zeros(self.nodes, np.uint8),
            snow=np.zeros(self.nodes, np.uint8),
            stamp=np.zeros(self.nodes // CHUNK, np.int64),
            ground_stamp=np.zeros(self.patches, np.int64),
            version=np.zeros(1, np.int64),
        )
        self.key = np.full(self.patches, -1, np.int64)
        """[patch] is its `patch_key`, or -1 for a free slot."""
        self.edited = np.zeros(self.patches, np.bool_)
        """[patch] is set when it can't be made again from the heights, and so is never dropped."""
        self.epoch = 0
        self.lock = Lock()
        self.keepers: weakref.WeakSet[Keeper] = weakref.WeakSet()
        self.on_load: list[Callable[[Ints], None]] = []
        """Called with the slots of newly made patches, to finish them."""
        self._heights: HeightSource | None = heights
        self._touching = np.full((self.patches, MOST_PATCHES_AROUND), -1, np.int64)
        self._sorted_keys = self._sorted_slots = np.empty(0, np.int64)
        if not self.lazy:
            self._load(np.arange(self.patches))
            self._heights = None

    def loaded_patches(self) -> Ints:
        """The slots in use, in the order of their coordinates."""
        return self._sorted_slots

    def columns_at(self, face: Array, u: Array, v: Array) -> Ints:
        """The columns at face indices, which are loaded if need be."""
        patches = self.load(patch_key(self.shape, face, u, v))
        return np.asarray(patches * CHUNK + place_in_patch(u, v))

    def indices_of(self, columns: Array) -> tuple[Ints, Ints, Ints]:
        """The face, u and v of columns."""
        corner = self.layout.corner[columns >> CHUNK_BITS].astype(np.int64)
        u, v = columns & (SIDE - 1), (columns >> SIDE_BITS) & (SIDE - 1)
        return corner[..., 0], corner[..., 1] + u, corner[..., 2] + v

    def cells_of(self, nodes: Array) -> Ints:
        """Nodes as the rows that users see."""
        level_index, columns = np.divmod(nodes, self.columns)
        return indices_to_cells(self.shape, *self.indices_of(columns), level_index + self.shape.lowest_level)

    def elevations_of(self, nodes: Array) -> Floats:
        """Foot heights in metres."""
        level_index, columns = np.divmod(nodes, self.columns)
        levels = level_index + self.shape.lowest_level
        return np.asarray(self.terrain.ground[columns] + levels * self.shape.level_height)

    def first_node(self, level: int) -> int:
        return (level - self.shape.lowest_level) * self.columns

    def require_whole(self, action: str, remedy: str = "Give the cells of a region.") -> None:
        if self.lazy:
            raise InvalidValueError(f"{action} needs the whole world, and this planet is too large for that. {remedy}")

    def to_grid(self, values: Array) -> Array:
        """One value for each column, as a new array shaped like the ground."""
        blocks = values.reshape(-1, self._down, self._across, SIDE, SIDE).swapaxes(2, 3)
        faces = blocks.reshape(-1, self._down * SIDE, self._across * SIDE)
        return faces[:, : self.shape.height, : self.shape.width].reshape(ground_shape(self.shape)).copy()

    def from_grid(self, grid: Array, fill: float = 0) -> Array:
        """The inverse of `to_grid`, with `fill` in the columns that overhang."""
        faces = grid.reshape(-1, self.shape.height, self.shape.width)
        padded = np.full((len(faces), self._down * SIDE, self._across * SIDE), fill, grid.dtype)
        padded[:, : self.shape.height, : self.shape.width] = faces
        return padded.reshape(-1, self._down, SIDE, self._across, SIDE).swapaxes(2, 3).ravel()

    def write(self, array: Array, nodes: Ints, values: Array) -> None:
        """Set one of the terrain's node arrays, and stamp the chunks in which it really changes."""
        changed = nodes[array[nodes] != values]
        array[nodes] = values
        self.stamp(changed)

    def stamp(self, nodes: Ints) -> None:
        """Record an edit of `nodes`."""
        if len(nodes):
            chunks = nodes >> CHUNK_BITS
            self.terrain.stamp[chunks] += 1
            self.edited[chunks % self.patches] = True
            self.terrain.version[0] += 1

    def load(self, keys: Ints) -> Ints:
        """The slots of the patches with these keys. Raises StoreFullError where they don't fit."""
        if not self.lazy:
            return keys
        with self.lock:
            wanted = np.unique(keys)
            missing = wanted[~self._is_loaded(wanted)]
            if len(missing):
                self._load(missing)
            return self._sorted_slots[np.searchsorted(self._sorted_keys, keys)]

    def load_around(self, patches: Ints, rings: int = 1) -> Ints:
        """Load every patch within `rings` of `patches`, and return them all."""
        for _ in range(rings):
            touching = self._touching[patches[~self.layout.surrounded[patches]]]
            self.load(touching[touching >= 0])
            patches = with_patches_around(self.layout, patches)
        return patches

    def drop_untouched(self, also_keep: Ints | None = None) -> None:
        """Free the slot of every patch that is neither edited nor held by a keeper."""
        with self.lock:
            keep = self.edited.copy()
            if also_keep is not None:
                keep[also_keep] = True
            for keeper in self.keepers:
                keep[keeper.patches_in_use()] = True
            self._drop(np.flatnonzero((self.key >= 0) & ~keep))

    def stamp_ground(self, patches: Ints) -> None:
        self.terrain.ground_stamp[patches] += 1
        self.terrain.version[0] += 1

    @completed
    def _drop(self, dropped: Ints) -> None:
        self.key[dropped] = -1
        self.terrain.ground.reshape(-1, CHUNK)[dropped] = np.nan
        self.layout.neighbor.reshape(self.patches, -1)[dropped] = NO_COLUMN
        self.layout.around[dropped] = -1
        self.layout.surrounded[dropped] = False
        kept = np.flatnonzero(self.key >= 0)
        self._sorted_slots = kept[np.argsort(self.key[kept])]
        self._sorted_keys = self.key[self._sorted_slots]
        self._join(kept)
        self.stamp_ground(dropped)
        self.epoch += 1

    def _is_loaded(self, keys: Ints) -> Array:
        return np.searchsorted(self._sorted_keys, keys, "right") > np.searchsorted(self._sorted_keys, keys)

    def _load(self, keys: Ints) -> None:
        slots = np.flatnonzero(self.key < 0)[: len(keys)]
        if len(slots) < len(keys):
            raise StoreFullError(
                f"This planet's memory_budget holds {self.columns:,} columns, and more are needed at once. "
                "Work on a smaller region, or raise memory_budget."
            )
        for start in range(0, len(keys), _BATCH):
            self._make(keys[start : start + _BATCH], slots[start : start + _BATCH])
        places = np.searchsorted(self._sorted_keys, keys)
        index = np.insert(self._sorted_keys, places, keys), np.insert(self._sorted_slots, places, slots)
        # Only free slots have been written so far, so the heights may fail or be interrupted. An eager store is
        # still being made, and is thrown away then.
        (completed(self._take_in) if self.lazy else self._take_in)(keys, slots, *index)

    def _take_in(self, keys: Ints, slots: Ints, sorted_keys: Ints, sorted_slots: Ints) -> None:
        self.key[slots] = keys
        self._sorted_keys, self._sorted_slots = sorted_keys, sorted_slots
        self._join(slots)
        if self.lazy:
            self._join(np.setdiff1d(with_patches_around(self.layout, slots), slots, assume_unique=True))
        self.stamp_ground(slots)
        for finish in self.on_load:
            finish(slots)

    def _make(self, keys: Ints, slots: Ints) -> None:
        assert self._heights is not None
        shape, terrain = self.shape, self.terrain
        row, across = np.divmod(keys, self._across)
        face, down = np.divmod(row, self._down)
        corners = np.stack([face, across * SIDE, down * SIDE], 1)
        self.layout.corner[slots] = corners
        ticks = corners[:, 1:, None] + np.arange(-1, 2 * SIDE) / 2
        self.layout.ticks[slots] = cell_to_tangent(ticks, shape.width) if shape.is_planet else ticks
        face, u, v = self.indices_of(slots[:, None] * CHUNK + np.arange(CHUNK))
        inside = (u < shape.width) & (v < shape.height)
        ground = np.full(inside.shape, np.nan)
        ground[inside] = self._heights(face[inside], u[inside], v[inside])
        terrain.ground.reshape(-1, CHUNK)[slots] = ground
        if self.epoch:
            for array in (terrain.base_cost, terrain.water_level, terrain.wetness, terrain.snow):
                array.reshape(shape.levels, -1, CHUNK)[:, slots] = 0
            terrain.tile.reshape(shape.levels, -1, CHUNK)[:, slots] = AIR
        terrain.tile.reshape(shape.levels, -1, CHUNK)[: -shape.lowest_level, slots] = SOIL

    def _join(self, patches: Ints) -> None:
        touching = np.full((len(patches), MOST_PATCHES_AROUND), -1, np.int64)
        join_patches(self.layout, patches, self._sorted_keys, self._sorted_slots, touching)
        self._touching[patches] = touching
