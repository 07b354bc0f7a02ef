"""The one store behind every world: it loads patches from a source, drops them by age, and applies edits."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Int32s, Ints, distinct, slices, sparse_zeros
from orbway.base._errors import InvalidValueError, LimitError
from orbway.geometry._shape import DIRECTIONS, Shape, ground_shape
from orbway.runtime._interrupts import completed
from orbway.runtime._locking import Lock, SharedLock
from orbway.runtime._worklist import Feed, listed_in, make_worklist, take_all
from orbway.store._census import (
    FIRST_TILE,
    KINDS,
    count_patches,
    least_friction,
    make_census,
    note_changes,
    write_friction,
    write_layer,
    write_tiles,
)
from orbway.store._history import History, Snapshot
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    SIDE,
    SIDE_BITS,
    list_cells,
    list_neighbors,
    patch_key,
    place_in_patch,
    with_patches_around,
)
from orbway.store._links import Links
from orbway.store._slots import Slots
from orbway.store._sources import Contents, Paging, Source, VoxelSource, tile_order
from orbway.store._terrain import (
    KEEPING,
    LAYERS,
    VERSION,
    Ground,
    Journal,
    bits_to_friction,
    friction_to_bits,
    heights_in,
    make_terrain,
)
from orbway.store._tiles import AIR, SOIL, grid_costs_to_cells
from orbway.store._zones import Masks, Zones

MOST_NODES = 2**31 - 1


class ChunkStore:
    """Owns a world's arrays.

    Without `paging` it loads every patch at once, and lets go of its source. With it, it loads a patch when that is
    first needed. A node's number then holds until `begin_use` is next called, or for as long as a keeper names its
    patch. Code that edits a store, or touches a paged one, holds `lock`.
    """

    def __init__(self, shape: Shape, source: Source, paging: Paging | None = None) -> None:
        self.shape, self.paging, self.is_whole = shape, paging, paging is None
        self.is_voxel = isinstance(source, VoxelSource)
        self._across, self._down = -(-shape.width // SIDE), -(-shape.height // SIDE)
        self.patches = paging.patches if paging else (6 if shape.is_planet else 1) * self._across * self._down
        self.columns = self.patches * CHUNK
        self.nodes = self.columns * shape.levels
        if self.nodes > MOST_NODES:
            raise LimitError(
                f"This world would hold {self.nodes:,} cells over its levels, and the limit is {MOST_NODES:,}. "
                "Use fewer cells or levels, or give a planet's heights as a function."
            )
        self.nodes_last = self.is_whole and shape.levels == 1
        """A node is then its own lasting number."""
        self._first_chunks = np.arange(shape.levels)[:, None] * self.patches
        self.slots = Slots(shape, self.patches, self.is_whole)
        self.layout, self.key, self.pinned = self.slots.layout, self.slots.key, self.slots.pinned
        chunks = self.nodes // CHUNK
        before = sparse_zeros((chunks, len(LAYERS), CHUNK), np.uint8)
        self.zeros: Callable[[int, Any], Array] = sparse_zeros if self.is_voxel else np.zeros
        """Makes an array by node. Of a voxel world's, only the pages at its surfaces are written."""
        journal = Journal(make_worklist(chunks), before, np.zeros(2, np.int64))
        self.terrain = make_terrain(self.layout, journal, self.zeros)
        self.links = Links(self.layout)
        self.slots.keepers.add(self.links)
        self.history = History()
        self.zones = Zones(self.history)
        self.lock = Lock()
        self.searches: weakref.WeakSet[SharedLock] = weakref.WeakSet()
        """Searches read ground, friction and links in place, so an edit of those waits for these locks."""
        self.changed, self.moved, self.dropped = Feed(), Feed(), Feed()
        """The change log, as of the last `publish`: chunks in which anything changed, patches whose ground or
        friction did, and patches that were dropped or lost a neighbour."""
        self.unpinned = Feed()
        """The keys of the patches of a paged world that a restore has left with no edits."""
        self.journal_state = self.terrain.journal.state.data
        """A view that is quicker to read than the array."""
        self.moves = self.loads = self.drops = 0
        """How often ground, friction or links have been edited, and how often patches loaded and dropped."""
        self.derived_changes = 0
        """How much of `version` is owed to `note_derived_change`."""
        self.on_load: list[Callable[[Ints], None]] = []
        """Called with the slots of newly made patches, to finish them."""
        self._census = make_census()
        self._least_friction: float | None = None
        self._snapshot: Snapshot | None = None
        self._source: Source | None = source
        if self.is_whole:
            self._load(np.arange(self.patches))
            self._source = None

    @property
    def version(self) -> int:
        """Grows with every change. Loading and dropping are none."""
        return self.journal_state[VERSION]

    @property
    def ground(self) -> Array:
        """[column], as float32 where that loses nothing."""
        return heights_in(self.terrain.ground)

    def hold_voxels(self) -> None:
        """For a voxel world that is restored from its arrays, and so has no source to tell by."""
        self.is_voxel, self.zeros = True, sparse_zeros

    def loaded_patches(self) -> Ints:
        """The slots in use, in the order of their coordinates."""
        return self.slots.in_order

    def columns_at(self, face: Array, u: Array, v: Array) -> Ints:
        """The columns at face indices, which are loaded if need be."""
        return np.asarray(self.load(patch_key(self.shape, face, u, v)) * CHUNK + place_in_patch(u, v))

    def indices_of(self, columns: Array) -> tuple[Ints, Ints, Ints]:
        """The face, u and v of columns."""
        corner = self.layout.corner[columns >> CHUNK_BITS].astype(np.int64)
        u, v = columns & (SIDE - 1), (columns >> SIDE_BITS) & (SIDE - 1)
        return corner[..., 0], corner[..., 1] + u, corner[..., 2] + v

    def cells_of(self, nodes: Array) -> Ints:
        """Nodes as the rows that users see."""
        cells = np.empty((nodes.size, 3 + self.shape.is_planet), np.int64)
        list_cells(self.layout, np.array(nodes, np.int64).reshape(-1), cells)
        return cells.reshape(*nodes.shape, cells.shape[1])

    def patches_of(self, nodes: Array) -> Ints:
        return np.asarray(nodes % self.columns >> CHUNK_BITS, np.int64)

    def chunks_of(self, patches: Ints) -> Ints:
        """Those of every level, level by level."""
        return (self._first_chunks + patches).ravel()

    def neighbors_of(self, columns: Ints) -> Int32s:
        """[row of `columns`, direction] is a column or NO_COLUMN."""
        neighbors = np.empty((len(columns), DIRECTIONS), np.int32)
        list_neighbors(self.layout, np.ascontiguousarray(columns, np.int64), neighbors)
        return neighbors

    def ground_of(self, nodes: Array) -> Floats:
        return np.asarray(self.ground[nodes % self.columns], np.float64)

    @property
    def has_friction(self) -> bool:
        return len(self.terrain.friction) > 0

    def friction_of(self, nodes: Array) -> Floats:
        bits = self.terrain.friction
        return bits_to_friction(bits[nodes]).astype(np.float64) if len(bits) else np.ones(nodes.shape)

    def elevations_of(self, nodes: Array) -> Floats:
        """Foot heights in metres."""
        levels = nodes // self.columns + self.shape.lowest_level
        return np.asarray(self.ground_of(nodes) + levels * self.shape.level_height)

    def first_node(self, level: int) -> int:
        return (level - self.shape.lowest_level) * self.columns

    def require_whole(self, action: str, remedy: str = "Give the cells of a region.") -> None:
        if not self.is_whole:
            kind = "planet" if self.shape.is_planet else "map"
            raise InvalidValueError(f"{action} needs the whole world, and this {kind} is too large for that. " + remedy)

    def to_grid(self, values: Array, rows: slice = slice(None)) -> Array:
        """One value for each column, as a new array shaped like the ground, or like some `rows` of it."""
        top, bottom, _ = rows.indices(self.shape.height)
        blocks = values.reshape(-1, self._down, self._across, SIDE, SIDE)[:, top // SIDE : -(-bottom // SIDE)]
        grid = np.empty((len(blocks), bottom - top, self.shape.width), values.dtype)
        for index in range(blocks.shape[1]):
            first = (top // SIDE + index) * SIDE - top
            strip = blocks[:, index].swapaxes(1, 2).reshape(len(blocks), SIDE, -1)
            grid[:, max(first, 0) : first + SIDE] = strip[:, max(-first, 0) : bottom - top - first, : self.shape.width]
        return grid if self.shape.is_planet else grid[0]

    def from_grid(self, grid: Array, fill: float = 0) -> Array:
        """The inverse of `to_grid`, with `fill` in the columns that overhang."""
        faces = grid.reshape(-1, *ground_shape(self.shape)[-2:])
        padded = np.full((len(faces), self._down * SIDE, self._across * SIDE), fill, grid.dtype)
        padded[:, : self.shape.height, : self.shape.width] = faces
        return padded.reshape(-1, self._down, SIDE, self._across, SIDE).swapaxes(2, 3).ravel()

    def kinds_present(self) -> Bools:
        """[kind of the census] is set if any cell may be of it."""
        present = self._census.kinds > 0
        if self.paging:
            present[[FIRST_TILE + AIR, *range(self.paging.least_cost or KINDS, FIRST_TILE)]] = True
        return present

    def least_friction(self) -> float:
        """No cell has less."""
        if self._least_friction is None:
            least = least_friction(self._census) if len(self.terrain.friction) else 1.0
            self._least_friction = min(least, self.paging.least_friction) if self.paging else least
        return self._least_friction

    # Paging

    def begin_use(self) -> None:
        """Start a call or a query. The patches that it asks for stay until the next one begins."""
        self.slots.last_used[-1] += 1

    def load(self, keys: Ints) -> Ints:
        """The slots of the patches with these keys. Raises StoreFullError where they don't fit."""
        if self.is_whole:
            return keys
        with self.lock:
            wanted = distinct(np.ravel(keys))
            found = self.slots.find(wanted)
            self._use(found[found >= 0])
            if found.min(initial=0) < 0:
                self._use(self._load(wanted[found < 0]))
            return self.slots.find(keys)

    def sample(self, face: Ints, u: Ints, v: Ints) -> Contents:
        """What a paged world's source has in some columns, without edits. It loads nothing, so any spacing is cheap."""
        assert self._source is not None
        return self._source.sample(face, u, v)

    def sample_tiles(self, face: Ints, u: Ints, v: Ints) -> Array:
        """Likewise for a paged voxel world's tiles, indexed [level, column]."""
        assert isinstance(self._source, VoxelSource)
        return self._source.sample_tiles(face, u, v)

    def unedited(self, corners: Ints) -> Contents:
        """What a paged world's source has in whole patches, as `Source.read` gives it. It loads nothing."""
        assert self._source is not None
        return self._source.read(corners)

    def load_around(self, patches: Ints, rings: int = 1, use: bool = True) -> Ints:
        """Load every patch within `rings` of `patches`, and return them all. Without `use`, they stay spare."""
        if self.is_whole:
            return with_patches_around(self.layout, patches, rings)
        with self.lock:
            for ring in range(rings):
                if use and ring <= max(0, rings - self.slots.margin):
                    self._use(patches)
                if len(missing := self.slots.missing_around(patches)):
                    self._load(missing)
                patches = with_patches_around(self.layout, patches)
            return patches

    def surround(self, nodes: Ints) -> None:
        """Load the patches round those of `nodes`."""
        if not self.is_whole:
            self.load_around(distinct(self.patches_of(nodes)))

    def drop_oldest(self, least: int = 0, most: int | None = None) -> None:
        """Free slots of patches that are neither pinned nor in use: `least` or more, and by default a share of all."""
        patches = self.slots.oldest(least, most)
        self.publish()
        self._drop(patches, with_patches_around(self.layout, patches))

    @completed
    def _drop(self, patches: Ints, with_neighbors: Ints) -> None:
        self.dropped.post(with_neighbors)
        self.slots.release(patches, np.setdiff1d(with_neighbors, patches, assume_unique=True))
        self.drops += 1

    def _use(self, patches: Ints) -> None:
        self.slots.last_used[patches] = self.slots.last_used[-1]

    def _load(self, keys: Ints) -> Ints:
        assert self._source is not None
        if len(keys) > self.slots.free:
            self.drop_oldest(len(keys) - self.slots.free)
        slots, corners = self.slots.choose(keys), self.slots.corners_of(keys)
        for part in slices(np.argsort(tile_order(corners), kind="stable")):
            self._fill(slots[part], self._source.read(corners[part]))
        if isinstance(self._source, VoxelSource):
            for part in slices(np.arange(len(slots)), self._source.patches_at_once):
                self._fill_voxels(slots[part], self._source.read_tiles(corners[part]))
        # Only free slots have been written so far, so the source may fail or be interrupted.
        if self.is_whole:
            self.slots.enter(keys, slots)
            self.recount(slots, 1)
        else:
            self._take_in(keys, slots)
        return slots

    @completed
    def _take_in(self, keys: Ints, slots: Ints) -> None:
        self.slots.enter(keys, slots)
        self.loads += 1
        self.terrain.stamp[self.chunks_of(slots)] += 1
        edits = self.version - self.derived_changes
        for finish in self.on_load:
            finish(slots)
        # Filling in the sea is no edit, or a mere look at the world would change how movers plan.
        self.derived_changes = self.version - edits

    def _fill(self, slots: Ints, contents: Contents) -> None:
        ground, costs, friction = contents
        assert ground is not None
        self.make_room_for(ground, friction is not None)
        terrain, level = self.terrain, -self.shape.lowest_level

        def lay(array: Array, levels: int | slice, values: Array | int) -> None:
            array.reshape(-1, self.patches, CHUNK)[levels, slots] = values

        if not self.is_whole:
            for array in filter(len, (terrain.friction, *(getattr(terrain, name) for name in LAYERS))):
                # Writing zeros over zeros would take memory for nothing.
                if array.reshape(-1, self.patches, CHUNK)[:, slots].any():
                    lay(array, slice(None), 0)
        if not self.is_whole or ground.any():
            lay(self.ground, 0, ground)
        lay(terrain.tile, slice(0 if self.is_voxel else level), SOIL)
        if costs is not None:
            tiles, base_costs = grid_costs_to_cells(costs)
            lay(terrain.tile, level, tiles)
            lay(terrain.base_cost, level, base_costs)
        if friction is not None:
            lay(terrain.friction, level, friction_to_bits(friction))

    def _fill_voxels(self, slots: Ints, tiles: Array) -> None:
        """Chunks of air are left unwritten, and so take no memory."""
        levels, which = np.nonzero(tiles.any(axis=2))
        self.terrain.tile.reshape(-1, self.patches, CHUNK)[levels, slots[which]] = tiles[levels, which]

    def make_room_for(self, heights: Array | None, friction: bool) -> None:
        """Keep ground as float64 from the first height that needs it, and friction from the first that is given."""
        single, double = self.terrain.ground.single, self.terrain.ground.double
        if heights is not None and heights.dtype != np.float32 and not len(double):
            with np.errstate(over="ignore"):
                fits = ((heights.astype(np.float32) == heights) | np.isnan(heights)).all()
            if not fits:
                double, held = np.zeros(self.columns), np.flatnonzero(single.reshape(-1, CHUNK).any(axis=1))
                double.reshape(-1, CHUNK)[held] = single.reshape(-1, CHUNK)[held]
                self.terrain = self.terrain.replaced(ground=Ground(np.zeros(0, np.float32), double))
        if friction and not len(self.terrain.friction):
            self.terrain, self._least_friction = self.terrain.replaced(friction=np.zeros(self.nodes, np.uint32)), None

    # Edits

    def write(self, layer: str, nodes: Ints, values: Array) -> None:
        """Set one of the terrain's LAYERS."""
        values = np.array(values, np.uint8)
        write_layer(self.terrain, self._census, self.pinned, getattr(self.terrain, layer), np.array(nodes), values)

    def write_tiles(self, nodes: Ints, tiles: Array, base_costs: Array) -> None:
        tiles, base_costs = np.array(tiles, np.uint8), np.array(base_costs, np.uint8)
        write_tiles(self.terrain, self._census, self.pinned, np.array(nodes), tiles, base_costs)

    def write_ground(self, columns: Ints, heights: Floats) -> None:
        def write() -> None:
            self.make_room_for(heights, False)
            self._keep("ground", self.ground, columns)
            self.ground[columns] = heights
            self._note_moved(columns + self.first_node(0))

        self._between_searches(write)

    def write_friction(self, nodes: Ints, friction: Array) -> None:
        def write() -> None:
            self.make_room_for(None, True)
            self._keep("friction", self.terrain.friction, nodes)
            write_friction(self.terrain, self._census, np.array(nodes), friction_to_bits(friction))
            self._least_friction = None
            self._note_moved(nodes)

        self._between_searches(write)

    def write_link(self, a: int, b: int, cost: float | None, both_ways: bool = False) -> None:
        """Give the link from `a` to `b` a cost, or with None remove it."""
        pairs = [(a, b), (b, a)][: 1 + both_ways]

        def write() -> None:
            ends = np.array(pairs)
            self.history.keep(
                "links", map(tuple, self.lasting_numbers(ends).tolist()), map(self.links.costs.get, pairs)
            )
            for pair in pairs:
                self.links.set(*pair, cost)
            self._note_moved(ends[0])

        self._between_searches(write)

    def write_zone(self, name: str, masks: Masks, adding: bool) -> None:
        """Add cells to a zone, or take them from it. One that loses its last is gone."""
        if self.zones.write(name, self.zones.combined(name, masks, adding)):
            self._begin_version()
        if not (adding or self.zones.masks[name]):
            del self.zones.masks[name]

    def recount(self, patches: Ints, sign: int) -> None:
        """Add patches to the census or, with a `sign` of -1, take them out while their arrays are written directly."""
        count_patches(self.terrain, self._census, patches, sign)
        self._least_friction = None

    def _between_searches(self, edit: Callable[[], None]) -> None:
        for lock in list(self.searches):
            edit = functools.partial(lock.exclusively, edit)
        edit()

    def _keep(self, name: str, array: Array, nodes: Ints) -> None:
        if self.history.newest():
            chunks = distinct(nodes >> CHUNK_BITS)
            rows = array.reshape(-1, CHUNK)
            self.history.keep(name, self.lasting_numbers(chunks * CHUNK).tolist(), (rows[chunk] for chunk in chunks))

    def _note_moved(self, nodes: Ints) -> None:
        patches = distinct(self.patches_of(nodes))
        note_changes(self.terrain, np.array(nodes))
        self.pinned[patches] = True
        self.moved.post(patches)
        self.moves += 1

    # The change log

    def note_derived_change(self) -> None:
        """Start a new version for a change that the terrain doesn't show, and that only some readers have asked for."""
        self._begin_version()
        self.derived_changes += 1

    def _begin_version(self) -> None:
        self.terrain.journal.state[VERSION] += 1
        self._snapshot = None

    def publish(self) -> None:
        """Post the chunks that changed since the last call."""
        if self.terrain.journal.chunks.items.item(0):
            with self.lock:
                self._publish()

    def _publish(self) -> None:
        """If this is cut short, doing it again does no harm."""
        journal = self.terrain.journal
        chunks, self._snapshot = listed_in(journal.chunks), None
        if journal.state[KEEPING]:
            self.history.keep("layers", self.lasting_numbers(chunks * CHUNK).tolist(), journal.before[: len(chunks)])
            journal.state[KEEPING] = self.history.newest() > 0
        self.changed.post(chunks)
        take_all(journal.chunks)

    def snapshot(self) -> Snapshot:
        """Stands for the world as it is now, for as long as it is held."""
        snapshot = self._snapshot
        if snapshot is None or snapshot.version != self.journal_state[VERSION]:
            with self.lock:
                self.publish()
                self.terrain.journal.state[KEEPING] = True
                snapshot = self._snapshot = self._snapshot or self.history.take(self.version)
        return snapshot

    def lasting_numbers(self, nodes: Ints) -> Ints:
        """Numbers for cells that don't depend on their slots."""
        if self.nodes_last:
            return np.array(nodes, np.int64)
        level_index, columns = np.divmod(nodes, self.columns)
        return np.asarray((self.key[columns >> CHUNK_BITS] * self.shape.levels + level_index) * CHUNK + nodes % CHUNK)

    def nodes_numbered(self, numbers: Ints) -> Ints:
        """The inverse of `lasting_numbers`, which loads the cells if need be."""
        if self.nodes_last:
            return np.array(numbers, np.int64)
        keys, level_index = np.divmod(numbers >> CHUNK_BITS, self.shape.levels)
        return np.asarray(level_index * self.columns + self.load(keys) * CHUNK + numbers % CHUNK)
