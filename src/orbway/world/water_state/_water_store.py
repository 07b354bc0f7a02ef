"""The keeper of a world's water: its volumes, its sea, its springs and drains, and the ledger."""

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Array, Bools, Bytes, Floats, Ints, sparse_zeros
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
from orbway.world.water_state._hazard import hazards
from orbway.world.water_state._queries import water_depths
from orbway.world.water_state._sounding import Sounding
from orbway.world.water_state._spans import DEEPEST, FULL_AREA, WaterArrays, height_step, metres_to_height

LEDGER_ENTRIES = ("edits", "poured", "sources", "rain", "drains", "soaked", "evaporated", "sea", "edges", "stages")
_ROUNDING = 1 - 1e-9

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
        self.bridges: dict[int, float] = {}
        """The metres from each deck down to the ground that it spans, by its node on level 0."""
        self.taps_version = self.land_version = 0
        """The second grows whenever the spans may have changed."""
        self.before_edit: Callable[[], None] | None = None
        """Set by a flow that may be behind the time, to be called once."""
        self.changed = Feed()
        """The patches in which a volume may have changed."""
        self.surveyor: object = None
        """The tables that `arrays.surveyed` speaks of, in case several simulations share the world."""
        self.unit = store.shape.cell_width**2 * height_step(store.shape) / FULL_AREA
        """The cubic metres in a unit of volume."""
        self.deepest = DEEPEST * height_step(store.shape)
        self._born_with = np.zeros(store.patches, np.int64)
        """[patch] is the sea that a lazy world made it with."""
        self._soundings: weakref.WeakValueDictionary[str, Sounding] = weakref.WeakValueDictionary()
        store.on_load.append(self._finish_patches)

    @cached_property
    def arrays(self) -> WaterArrays:
        nodes, patches = self.store.nodes, self.store.patches
        return WaterArrays(
            volume=self.store.zeros(nodes, np.int64),
            speed=sparse_zeros(self.store.columns, np.float32),
            hollow=sparse_zeros(nodes, np.int32),
            disturbed=np.zeros(patches, np.bool_),
            awake=np.zeros(patches, np.bool_),
            uneven=np.zeros(patches, np.bool_),
            due=np.zeros(patches, np.int64),
            wet=np.zeros(patches, np.bool_),
            flowed=np.zeros(patches, np.bool_),
            stirred=np.zeros(patches, np.bool_),
            surveyed=np.zeros(patches, np.bool_),
            pending=self.store.zeros(nodes, np.int64),
            seen=self.store.zeros(nodes, np.uint8),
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
            water_depths(self.store.terrain, self.arrays, np.require(nodes, np.int64, ["C", "W"]), depths)
        return depths

    def hazards(self, nodes: Ints) -> Bytes:
        found = np.zeros(len(nodes), np.uint8)
        if self.used:
            hazards(self.store.terrain, self.arrays, nodes, found)
        return found

    def sounding(self, draft: float) -> Sounding:
        """The cells that are at least so deep, kept current for as long as it is held."""
        return self._sounding(f"deeper than {draft!r}", lambda nodes: self.depths(nodes) >= draft * _ROUNDING, False)

    def safe_ground(self, max_hazard: int) -> Sounding:
        """Likewise for those of at most this hazard."""
        return self._sounding(f"hazard to {max_hazard}", lambda nodes: self.hazards(nodes) <= max_hazard, True)

    def catch_up(self) -> None:
        """Bring the water up to the present, before something changes how it runs."""
        hook, self.before_edit = self.before_edit, None
        if hook is not None:
            hook()

    def enter(self, totals: Ints) -> None:
        """Move to the ledger what a kernel has added up in the order of its entries."""
        for entry, units in zip(LEDGER_ENTRIES, totals.tolist(), strict=True):
            self.ledger[entry] += units
        totals[:] = 0

    def still(self, patches: Ints) -> None:
        """Take away the speeds of patches, within `changing`."""
        speeds = self.arrays.speed.reshape(-1, CHUNK)
        patches = patches[speeds[patches].any(axis=1)]
        speeds[patches], self.arrays.stirred[patches] = 0, True

    def set_decks(self, columns: Ints, decks: Floats | None) -> None:
        """Raise the ground of columns into bridges, and leave their water where it lies. None takes bridges down."""
        store, nodes = self.store, columns + self.store.first_node(0)
        with self.changing(near=nodes):
            beds = store.ground_of(columns) - [self.bridges.get(node, 0.0) for node in nodes.tolist()]
            decks = beds if decks is None else np.maximum(decks, beds)
            store.write_ground(columns, decks)
            self.set_bridges(self.bridges | dict(zip(nodes.tolist(), (decks - beds).tolist(), strict=True)))
            _edits.show_columns(store.terrain, self.arrays, columns)
            self.arrays.disturbed[columns >> CHUNK_BITS] = True

    def set_bridges(self, bridges: dict[int, float]) -> None:
        """In place of those that there are, over the present ground."""
        if bridges == self.bridges:
            return
        store, hollow = self.store, self.arrays.hollow
        before, self.bridges = np.array(list(self.bridges), np.int64), {at: gap for at, gap in bridges.items() if gap}
        hollow[before] = 0
        for node, metres in self.bridges.items():
            deck = float(store.ground[node % store.columns])
            hollow[node] = min(
                metres_to_height(store.shape, deck) - metres_to_height(store.shape, deck - metres), DEEPEST
            )
        self.arrays.surveyed[store.patches_of(np.array([*before, *self.bridges], np.int64))] = False
        self.__dict__.pop("decked", None)

    @cached_property
    def decked(self) -> Ints:
        """The columns of the bridges."""
        return np.array(list(self.bridges), np.int64) % self.store.columns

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
            if self.bridges:
                moved = set((columns[grounds[last] != store.ground[columns]] + store.first_node(0)).tolist())
                self.set_bridges({node: gap for node, gap in self.bridges.items() if node not in moved})
            self.land_version += 1
            try:
                yield
            finally:
                self.ledger["edits"] -= _edits.settle(store.terrain, self.arrays, columns)
                self.arrays.disturbed[columns >> CHUNK_BITS] = True
                self.arrays.surveyed[columns >> CHUNK_BITS] = False

    @contextmanager
    def changing(self, near: Ints | None = None, is_edit: bool = True) -> Iterator[None]:
        """Round any change of water. `near` are nodes from which it may be pushed into other patches."""
        store = self.store
        with store.lock:
            if is_edit:
                self.catch_up()
            if near is not None and not store.is_whole:
                # Water that is pushed aside goes no farther than the first untouched patch, which is all sky.
                store.load_around(np.union1d(np.flatnonzero(store.pinned), store.patches_of(near)))
            self.used = True
            with self._watched(near) if self._soundings or self.changed.has_readers else nullcontext():
                yield
            if not store.is_whole:
                store.pinned |= self.arrays.disturbed | self.arrays.awake

    def set_taps(self, taps: dict[Any, Any], keys: list[Any], value: Any) -> None:
        """Put taps in a table, by their nodes or by those of their two ends, or with None take them out."""
        with self.changing():
            for key in keys:
                if value is None:
                    taps.pop(key, None)
                else:
                    taps[key] = value
            if value is not None:
                self.arrays.disturbed[self.store.patches_of(np.array(keys, np.int64).ravel())] = True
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

    def in_sea(self, columns: Ints, is_real: bool) -> Bools:
        """Whether the ground of each is the sea's bed, or level with its surface."""
        level = self.sea_level
        if level is None or not (is_low := self.store.ground_of(columns) <= level).any():
            return np.zeros(len(columns), np.bool_)
        return np.asarray(is_low & ~self._inland_now(level, is_real and self.store.is_whole)[columns])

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
        """Tell readers and soundings of patches whose water or land was put back as it once was."""
        self.land_version += 1
        self._post(patches)

    def _post(self, patches: Ints) -> None:
        self.changed.post(patches)
        for sounding in list(self._soundings.values()):
            sounding.measure(patches, False)

    def _sounding(self, name: str, are_fit: Callable[[Ints], Bools], fit_when_dry: bool) -> Sounding:
        with self.store.lock:
            if (sounding := self._soundings.get(name)) is None:
                sounding = Sounding(self.store, name, are_fit, fit_when_dry)
                if self.used:
                    loaded = self.store.loaded_patches()
                    sounding.measure(loaded[self.arrays.wet[loaded]], True)
                self._soundings[name] = sounding
            return sounding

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
            self._post(np.flatnonzero(changed))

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
            self.still(slots)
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
