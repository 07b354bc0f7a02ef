"""The keeper of a world's water: its volumes, its sea, its springs and drains, and the ledger."""

import math
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Ints, sparse_zeros
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument
from orbway.geometry._cubesphere import cells_to_directions
from orbway.geometry._shape import SIDES
from orbway.runtime._heap import Heap
from orbway.runtime._worklist import Feed
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN
from orbway.store._sources import Raster
from orbway.store._tiles import Tile
from orbway.world._globe import Pixels
from orbway.world.water_state import _edits, _fill, _inland
from orbway.world.water_state._queries import water_depths
from orbway.world.water_state._sounding import Sounding
from orbway.world.water_state._spans import DEEPEST, FULL_AREA, WaterArrays, height_step, metres_to_height

LEDGER_ENTRIES = ("edits", "poured", "sources", "rain", "drains", "soaked", "evaporated", "sea", "edges")

_OPEN, _BED, _CLOSED = range(3)
_KIND = np.full(len(Tile), _OPEN, np.uint8)
"""What each tile is to water. Painting one over another of its kind leaves the water alone."""
_KIND[Tile.FLOOR] = _BED
_KIND[[Tile.SOIL, Tile.ROCK, Tile.WALL, Tile.DOOR]] = _CLOSED


class WaterStore:
    """Edits a world's water, and enters every change of volume in the ledger."""

    def __init__(self, store: ChunkStore) -> None:
        self.store = store
        self.used = False
        """Until it is set, the world is dry and nothing touches the arrays."""
        self.sea_level: float | None = None
        self.source: Raster | Pixels | None = None
        """The map from which a lazy world has its ground, if any."""
        self.inland: Ints = NO_INTS
        """The runs of its cells or pixels that lie below the sea's level, and aren't sea."""
        self.is_inland: Bools = sparse_zeros(store.columns, np.bool_)
        """[column] is set for those that are loaded."""
        self.ledger = dict.fromkeys(LEDGER_ENTRIES, 0)
        self.clock = 0
        """Counts the ticks in which water had something to do."""
        self.springs: dict[int, float] = {}
        self.drains: dict[int, float] = {}
        """Cubic metres a second, by node. A drain that takes everything has inf."""
        self.taps_version = 0
        self.changed = Feed()
        """The patches in which a volume may have changed."""
        self.surveyor: object = None
        """The tables that `arrays.surveyed` speaks of, in case several simulations share the world."""
        self.unit = store.shape.cell_width**2 * height_step(store.shape) / FULL_AREA
        """The cubic metres in a unit of volume."""
        self.deepest = DEEPEST * height_step(store.shape)
        self._born_with = np.zeros(store.patches, np.int64)
        """[patch] is the sea that a lazy world made it with."""
        self._soundings: weakref.WeakValueDictionary[float, Sounding] = weakref.WeakValueDictionary()
        store.on_load.append(self._finish_patches)

    @cached_property
    def arrays(self) -> WaterArrays:
        nodes, patches = self.store.nodes, self.store.patches
        return WaterArrays(
            volume=np.zeros(nodes, np.int64),
            disturbed=np.zeros(patches, np.bool_),
            awake=np.zeros(patches, np.bool_),
            uneven=np.zeros(patches, np.bool_),
            due=np.zeros(patches, np.int64),
            wet=np.zeros(patches, np.bool_),
            flowed=np.zeros(patches, np.bool_),
            stirred=np.zeros(patches, np.bool_),
            surveyed=np.zeros(patches, np.bool_),
            pending=np.zeros(nodes, np.int64),
            seen=np.zeros(nodes, np.uint8),
            queue=np.zeros(nodes, np.int32),
        )

    @property
    def endless_sea(self) -> float | None:
        """The level of a lazy world's sea."""
        return None if self.store.is_whole else self.sea_level

    def untouched_depths(self, u: Ints, v: Ints, ground: Array, face: Ints | int) -> Floats:
        """The metres of sea over columns of a lazy world's source, by their face indices and their ground."""
        if self.sea_level is None:
            return np.zeros(np.shape(ground))
        depths = np.fmax(self.sea_level - ground, 0)
        return np.asarray(depths * ~self._among_inland(face, u, v, ground) if len(self.inland) else depths, np.float64)

    def beyond_the_sea(self, patches: Ints) -> Ints:
        """The volume in each of `patches`, less the sea that a lazy world made it with."""
        return np.asarray(self._by_patch(self.arrays.volume)[:, patches].sum(axis=(0, 2)) - self._born_with[patches])

    @property
    def volume(self) -> int:
        """The sum over all spans. A lazy world's is counted from its untouched sea, which has no sum."""
        if not self.used:
            return 0
        held = self._by_patch(self.arrays.volume).sum(axis=(0, 2), where=self.store.pinned[:, None])
        return int((held - self._born_with)[self.store.pinned].sum())

    def depths(self, nodes: Ints) -> Floats:
        depths = np.zeros(len(nodes))
        if self.used:
            water_depths(self.store.terrain, self.arrays, nodes, depths)
        return depths

    def sounding(self, draft: float) -> Sounding:
        """The cells that are at least so deep, kept current for as long as it is held."""
        with self.store.lock:
            if (sounding := self._soundings.get(draft)) is None:
                sounding = Sounding(self.store, self.depths, draft)
                if self.used:
                    sounding.measure(self.store.loaded_patches(), True)
                self._soundings[draft] = sounding
            return sounding

    def set_levels(self, nodes: Ints, levels: Array) -> None:
        if self.used or levels.any():
            with self.changing():
                self.ledger["edits"] += _edits.set_levels(self.store.terrain, self.arrays, nodes, levels.copy())
                self.store.pinned[nodes % self.store.columns >> CHUNK_BITS] = True

    def pour(self, nodes: Ints, depths: Array) -> None:
        amounts = np.zeros(len(nodes), np.int64)
        _edits.depths_to_volumes(self.store.layout, nodes, depths.copy(), amounts)
        self.add("poured", nodes, amounts)

    def add(self, entry: str, nodes: Ints, amounts: Ints) -> None:
        """Add units of water to cells. What overfills a span goes to the nearest room."""
        with self.changing(near=nodes):
            self.ledger[entry] += _edits.add_volumes(self.store.terrain, self.arrays, nodes, amounts)

    def reshaped_columns(self, nodes: Ints, tiles: Array) -> Ints:
        """The columns whose spans would change if `nodes` were painted with `tiles`."""
        if not self.used:
            return nodes[:0]
        return np.asarray(nodes[_KIND[self.store.terrain.tile[nodes]] != _KIND[tiles]] % self.store.columns)

    @contextmanager
    def making_way(self, columns: Ints, grounds: Floats) -> Iterator[None]:
        """Round an edit of the tiles of `columns`, or of their ground to `grounds`: push the water aside."""
        store = self.store
        # The last of a repeated column counts, as it does in the edit. Sorting by key keeps slots out of the result.
        ranks = store.key[columns >> CHUNK_BITS] * CHUNK + (columns & (CHUNK - 1))
        last = len(ranks) - 1 - np.unique(ranks[::-1], return_index=True)[1]
        columns = columns[last]
        with self.changing(near=columns):
            _edits.lift(store.terrain, self.arrays, columns, grounds[last])
            try:
                yield
            finally:
                self.ledger["edits"] -= _edits.settle(store.terrain, self.arrays, columns)
                self.arrays.disturbed[columns >> CHUNK_BITS] = True
                self.arrays.surveyed[columns >> CHUNK_BITS] = False

    @contextmanager
    def changing(self, near: Ints | None = None) -> Iterator[None]:
        """Round any change of water. `near` are nodes from which it may be pushed into other patches."""
        store = self.store
        with store.lock:
            if near is not None and not store.is_whole:
                # Water that is pushed aside goes no farther than the first untouched patch, which is all sky.
                store.load_around(np.union1d(np.flatnonzero(store.pinned), store.patches_of(near)))
            self.used = True
            with self._watched(near) if self._soundings or self.changed.has_readers else nullcontext():
                yield
            if not store.is_whole:
                store.pinned |= self.arrays.disturbed | self.arrays.awake

    def set_tap(self, taps: dict[int, float], node: int, rate: float | None) -> None:
        """Put a spring or a drain in a cell, or with None take it out."""
        with self.changing():
            if rate is None:
                del taps[node]
            else:
                taps[node] = rate
                self.arrays.disturbed[node % self.store.columns >> CHUNK_BITS] = True
            self.taps_version += 1

    def fill_sea(self, name: str, level: float, spares_inland: bool) -> None:
        store = self.store
        level = _checks.number(name, level)
        bottom = 0.0 if not store.is_whole else float(np.fmin.reduce(store.ground, initial=math.inf))
        if level - bottom > self.deepest:
            raise InvalidValueError(
                f"{name} is {level:g}, over ground at {bottom:g} m, but water is at most {self.deepest:,.0f} m deep "
                "at this "
                + argument("level_height")
                + ". Make missing ground NaN, or use a larger "
                + argument("level_height")
                + "."
            )
        if spares_inland and self.source is not None:
            self.inland = _inland.inland_of_source(store.shape, self.source, level)
        before, self.sea_level = self.sea_level, level
        with self.changing():
            if not store.is_whole:
                self._finish_patches(store.loaded_patches())
                return
            reach = level if before is None else max(before, level)
            self.ledger["edits"] += self._flood(
                store.loaded_patches(), self._inland_now(reach, spares_inland), reach, level
            )
            if level < reach:
                self.arrays.disturbed[:] = True
            self._wake_drains()

    def fill_basins(self, is_real: bool) -> None:
        store = self.store
        store.require_whole("fill_basins", "Fill a lake's cells with set_water.")
        ground, highest = store.ground, store.nodes - store.columns
        outlets = np.array(sorted(self.drains), np.int64)
        if self.sea_level is not None:
            is_sea = (ground < np.float64(self.sea_level)) & ~self._inland_now(self.sea_level, is_real)
            outlets = np.concatenate([outlets, highest + np.flatnonzero(is_sea)])
        if is_real or not len(outlets):
            beside = store.neighbors_of(np.arange(store.columns))[:, :SIDES]
            is_way_out = (beside == NO_COLUMN) | (is_real & np.isnan(ground)[beside])
            outlets = np.concatenate([outlets, highest + np.flatnonzero(is_way_out.any(axis=1))])
        rims = Heap(np.zeros(store.nodes, np.int64), self.arrays.queue, np.zeros(1, np.int64))
        lowest_first = highest + np.argsort(ground, kind="stable")
        with self.changing():
            try:
                self.ledger["edits"] += _fill.fill_basins(store.terrain, self.arrays, rims, outlets, lowest_first)
            finally:
                self.arrays.seen[:] = False
            self._wake_drains()

    def note_changes(self, patches: Ints) -> None:
        """Tell readers and soundings of patches in which a volume may have changed."""
        self.changed.post(patches)
        for sounding in list(self._soundings.values()):
            sounding.measure(patches, False)

    @contextmanager
    def _watched(self, near: Ints | None) -> Iterator[None]:
        """Round a change of water: note the patches that it stirs."""
        arrays = self.arrays
        stirred_before, arrays.stirred[:] = arrays.stirred.copy(), False
        try:
            yield
        finally:
            changed = arrays.stirred | arrays.awake
            arrays.stirred[stirred_before] = True
            if near is not None:
                changed[self.store.patches_of(near)] = True
            self.note_changes(np.flatnonzero(changed))

    def _wake_drains(self) -> None:
        self.arrays.disturbed[np.array(list(self.drains), np.int64) % self.store.columns >> CHUNK_BITS] = True

    def _among_inland(self, face: Ints | int, u: Ints, v: Ints, ground: Array) -> Bools:
        shape, level = self.store.shape, self.sea_level
        if not isinstance(self.source, Pixels) or level is None:
            return _inland.holds(self.inland, v * shape.width + u)
        found = np.asarray(ground < np.float64(level))
        directions = cells_to_directions(np.broadcast_to(face, u.shape)[found], u[found], v[found], shape.width)
        found[found] = _inland.holds_places(self.inland, shape, self.source, level, directions)
        return found

    def _inland_now(self, level: float, spares_inland: bool) -> Bools:
        """[column] of a whole world is set where a sea of this level leaves low ground dry."""
        found = _inland.inland_of_store(self.store, level) if spares_inland else None
        return self.is_inland if found is None else found

    def _flood(self, patches: Ints, inland: Bools, reach: float, level: float) -> int:
        store = self.store
        heights = metres_to_height(store.shape, reach), metres_to_height(store.shape, level)
        return _fill.fill_sea(store.terrain, self.arrays, patches, inland, *heights, store.is_whole)

    def _by_patch(self, array: Array) -> Array:
        return array.reshape(-1, self.store.patches, CHUNK)

    def _finish_patches(self, slots: Ints) -> None:
        if not self.used:
            return
        arrays = self.arrays
        if self.store.drops:
            self._by_patch(arrays.volume)[:, slots] = 0
            for array in (arrays.uneven, arrays.due, arrays.flowed, arrays.surveyed):
                array[slots] = 0
        if self.sea_level is not None:
            if len(self.inland):
                columns = slots[:, None] * CHUNK + np.arange(CHUNK)
                self.is_inland[columns] = self._among_inland(
                    *self.store.indices_of(columns), self.store.ground[columns]
                )
            self._flood(slots, self.is_inland, self.sea_level, self.sea_level)
            self._born_with[slots] = self._by_patch(arrays.volume)[:, slots].sum(axis=(0, 2))
        for sounding in list(self._soundings.values()):
            sounding.measure(slots, True)
