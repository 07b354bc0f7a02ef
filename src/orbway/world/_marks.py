"""Marking a world, and putting it back as it was, at the cost of what has changed.

A restore is an edit like any other, so readers are told of it and the history keeps what it overwrites. Time thus never
branches here, and marks can be restored in any order.
"""

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Ints, distinct
from orbway.base._saved import Part, State
from orbway.store._census import note_changes
from orbway.store._chunks import ChunkStore
from orbway.store._history import Snapshot
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.store._terrain import LAYERS, bits_to_friction
from orbway.store._trail import Trail
from orbway.world._climate import turn_of
from orbway.world._core import Core
from orbway.world._planes import Changes, Plane, chunks_in, planes_of
from orbway.world._world_frame import WorldFrame
from orbway.world._world_state import WATER_BY_PATCH, water_parts


def water_by_patch(core: Core) -> dict[str, tuple[Ints, Array]]:
    """Of each of the water's arrays by patch: the pinned patches at which it isn't 0, if any, and its values there."""
    found = {}
    for name in WATER_BY_PATCH if core.water.used else ():
        array = getattr(core.water.arrays, name)
        patches = array.astype(np.bool_, copy=False).nonzero()[0]
        if len(patches := patches if core.store.is_whole else patches[core.store.pinned[patches]]):
            found[name] = patches, array[patches]
    return found


class WorldMark:
    """In a paged world it keeps the patches that were edited in their slots. Those `in_use` may be dropped."""

    def __init__(self, core: Core, trails: dict[str, Snapshot], parts: list[State], in_use: Ints) -> None:
        self._store = store = core.store
        # The store's own has it keep old contents. Routes share that one, so it can't be renewed.
        self.snapshot = store.history.take(store.snapshot().version)
        self.trails, self.parts, self.by_patch = trails, parts, water_by_patch(core)
        self.zones, self.open_land = set(store.zones.masks), core.climate.open_land.copy()
        self.places, self.barriers = dict(core.addressing.places), core.addressing.barriers
        self.pinned = NO_INTS if store.is_whole else np.flatnonzero(store.pinned)
        self.in_use, self.keys, self.drops = in_use, store.key[in_use], store.drops
        if not store.is_whole:
            store.slots.keepers.add(self)

    def patches_in_use(self) -> Ints:
        return np.asarray(self.pinned[~self._store.pinned[self.pinned]])


class WorldMarks:
    """Hold the store's lock to use it."""

    def __init__(self, world: WorldFrame) -> None:
        self._core, self._store = world._core, world._store
        self._planes = planes_of(self._core)
        self._changes = Changes(self._store, self._planes)
        self._trails = {name: Trail() for name in self._planes}
        self._parts: list[Part] = water_parts(world)

    def mark(self, in_use: Ints) -> WorldMark:
        self._follow()
        trails = {name: trail.mark() for name, trail in self._trails.items()}
        return WorldMark(self._core, trails, [part.state() for part in self._parts], in_use)

    def restore(self, mark: WorldMark) -> Ints | None:
        """If any land has been dropped since, gives the present slot of each patch that was in use, by its old one."""
        core, store, slots = self._core, self._store, None
        if store.drops != mark.drops:
            # The store may be too full, so this comes before any change.
            store.begin_use()
            slots = np.arange(store.patches)
            slots[mark.in_use] = store.load(mark.keys)
        store.pinned[mark.pinned] = True
        self._follow()
        kept = store.pinned
        if not store.is_whole:
            kept = np.zeros_like(kept)
            kept[mark.pinned] = True
        had_water, used = core.water.used, [plane for plane in self._planes.values() if plane.is_used()]
        reshaped = _restore_terrain(store, mark.snapshot.number)
        _restore_links(store, mark.snapshot.number)
        _restore_zones(store, mark.snapshot.number, mark.zones)
        rewound = {name: self._rewind(name, mark.trails[name], kept) for name in self._planes}
        for part, state in zip(self._parts, mark.parts, strict=True):
            part.put_back(state)
        remade = NO_INTS if store.is_whole else self._remake(kept, mark.open_land, used)
        if had_water or core.water.used:
            of_water = (rewound[name] for name, plane in self._planes.items() if plane.changed is core.water.changed)
            self._restore_water(mark, distinct(reshaped, remade, *of_water))
        if mark.places != core.addressing.places:
            core.addressing.places = dict(mark.places)
        core.addressing.barriers = mark.barriers
        store.publish()
        store.history.renew(mark.snapshot)
        return slots

    def _follow(self) -> None:
        for name, chunks in self._changes.take()[0].items():
            self._trails[name].update(self._planes[name].arrays(), chunks)

    def _rewind(self, name: str, mark: Snapshot, kept: Array) -> Ints:
        """Gives the patches that this changes."""
        store, plane, trail = self._store, self._planes[name], self._trails[name]
        if not len(chunks := trail.rewind(mark)):
            return NO_INTS
        chunks = chunks[kept[chunks % store.patches]]
        for index, array in enumerate(plane.arrays()):
            array.reshape(-1, CHUNK)[chunks] = trail.rows[chunks, index]
        # The weather spares a patch for as long as its stamps stay.
        store.terrain.stamp[chunks] += 1
        plane.changed.post(patches := distinct(chunks % store.patches))
        return patches

    def _remake(self, kept: Array, open_land: Ints, used: list[Plane]) -> Ints:
        """Make a paged world's patches that aren't `kept` as they would be if they were loaded now, and give them."""
        store, climate = self._store, self._core.climate
        loaded, is_weathered = store.loaded_patches(), (climate.open_land != open_land).any(axis=1)
        loaded, climate.open_land[:] = loaded[~kept[loaded]], open_land
        store.unpinned.post(store.key[loaded[store.pinned[loaded]]])
        patches = loaded[store.pinned[loaded] | is_weathered[turn_of(store.key[loaded])]]
        store.pinned[:] = kept
        if len(patches):
            note_changes(store.terrain, store.chunks_of(patches) * CHUNK)
            others = (array for plane in used for array in plane.arrays())
            for array in (store.terrain.wetness, store.terrain.snow, *others):
                rows, chunks = array.reshape(-1, CHUNK), chunks_in(store, array, patches)
                rows[chunks[rows[chunks].any(axis=1)]] = 0
            for finish in store.on_load:
                finish(patches)
            for plane in self._planes.values():
                plane.changed.post(patches)
        return np.asarray(patches)

    def _restore_water(self, mark: WorldMark, changed: Ints) -> None:
        water, arrays = self._core.water, self._core.water.arrays
        for name in WATER_BY_PATCH:
            getattr(arrays, name).fill(0)
        for name, (patches, values) in mark.by_patch.items():
            getattr(arrays, name)[patches] = values
        if len(changed):
            arrays.surveyed[changed], arrays.stirred[changed] = False, True
            volumes = arrays.volume.reshape(-1, self._store.patches, CHUNK)[:, changed]
            arrays.wet[changed] |= volumes.any(axis=(0, 2))
            water.note_changes(changed)


def _edited_nodes(store: ChunkStore, numbers: Ints) -> Ints:
    """The nodes of cells by their lasting numbers, or -1 where a paged world has no edits to undo."""
    keys, level_index = np.divmod(numbers >> CHUNK_BITS, store.shape.levels)
    patches = keys if store.is_whole else store.slots.find(keys)
    nodes = level_index * store.columns + patches * CHUNK + numbers % CHUNK
    return np.where((patches >= 0) & store.pinned[patches], nodes, -1)


def _restore_terrain(store: ChunkStore, number: int) -> Ints:
    """Gives the patches in which a cell has changed."""
    changed = [NO_INTS]

    def recalled(name: str) -> tuple[Ints, Array]:
        if not (then := store.history.recall(number, name)):
            return NO_INTS, NO_INTS
        firsts = _edited_nodes(store, np.array(list(then), np.int64))
        return firsts[firsts >= 0] >> CHUNK_BITS, np.array(list(then.values()))[firsts >= 0]

    def differing(chunks: Ints, then: Array, array: Array) -> tuple[Ints, Array]:
        now = array.reshape(-1, CHUNK)[chunks]
        differs = then != now
        if then.dtype.kind == "f":
            differs &= ~(np.isnan(then) & np.isnan(now))
        places = np.flatnonzero(differs)
        if len(places):
            changed.append(chunks[differs.any(axis=1)] % store.patches)
        return chunks[places >> CHUNK_BITS] * CHUNK + places % CHUNK, then[differs]

    chunks, rows = recalled("layers")
    for index, name in enumerate(LAYERS) if len(chunks) else ():
        nodes, values = differing(chunks, rows[:, index], getattr(store.terrain, name))
        if len(nodes):
            store.write(name, nodes, values)
    chunks, rows = recalled("ground")
    if len(chunks) and len((found := differing(chunks, rows, store.ground))[0]):
        store.write_ground(found[0], found[1].astype(np.float64))
    chunks, rows = recalled("friction")
    if len(chunks) and len((found := differing(chunks, rows, store.terrain.friction))[0]):
        store.write_friction(found[0], bits_to_friction(found[1]))
    return np.concatenate(changed)


def _restore_links(store: ChunkStore, number: int) -> None:
    for ends, cost in store.history.recall(number, "links").items():
        a, b = _edited_nodes(store, np.array(ends)).tolist()
        if store.links.costs.get((a, b)) != cost:
            store.write_link(a, b, cost)


def _restore_zones(store: ChunkStore, number: int, names: set[str]) -> None:
    for name in names | store.zones.masks.keys():
        then = store.zones.differences(name, number)
        if then or (name in names) != (name in store.zones.masks):
            held = store.zones.masks.get(name, {})
            store.write_zone(name, {chunk: held[chunk] for chunk in then if chunk in held}, False)
            if name in names:
                store.write_zone(name, then, True)
