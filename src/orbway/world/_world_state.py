"""A world as plain arrays and JSON values, and back.

Cell arrays are grids indexed [level, (face,) v, u]. A lazy world stores only its edited patches, listed by the
face, u and v of their first column, and its arrays are indexed [level, patch, v % 16, u % 16].
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Array, Ints
from orbway.base._errors import DamagedStateError, FormatError, InvalidValueError
from orbway.base._saved import Part, State
from orbway.geometry._georeference import Georeference
from orbway.geometry._shape import SIDES, Shape, ground_shape
from orbway.geometry._surface import exact_vector
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, SIDE, patch_key
from orbway.store._terrain import bits_to_friction, friction_to_bits
from orbway.store._tiles import Tile
from orbway.world._between import check_link
from orbway.world._climate import ROUND, WHOLE_LEVEL
from orbway.world._construction import DEFAULT_MEMORY_BUDGET, PagedRaster, flat_shape, planet_shape
from orbway.world._core import checked_gravity
from orbway.world._cost import MAX_SNOW, MAX_WATER_LEVEL, MAX_WETNESS, checked_friction
from orbway.world._globe import GLOBE_KEYS, Globe, globe_state, saved_globe
from orbway.world._migration import migrated_world
from orbway.world._voxels import Voxels
from orbway.world._world_frame import WorldFrame
from orbway.world._zones import ZONE_KEYS, saved_zones, zones_state
from orbway.world.water_state._queries import misplaced_water
from orbway.world.water_state._spans import DEEPEST, FULL_AREA
from orbway.world.water_state._water_store import LEDGER_ENTRIES

_World = TypeVar("_World", bound=WorldFrame)
_TERRAIN = {
    "tile": len(Tile) - 1,
    "base_cost": 255,
    "water_level": MAX_WATER_LEVEL,
    "wetness": MAX_WETNESS,
    "snow": MAX_SNOW,
}
"""The byte arrays, and their largest values."""
_PROGRESS = ("wetness_progress", "snow_progress")
_FLAGS = ("disturbed", "awake", "uneven", "flowed")
WATER_BY_PATCH = (*_FLAGS, "due")
_MOST_TICKS = 2**60
_TABLES = ("links", "water.springs", "water.drains", "water.bridges")
_KEYS = {
    "is_voxel",
    *("is_planet", "is_real", "size", "radius", "cell_size", "origin", "levels", "level_height", "center", "places"),
    *("georeference", "is_lazy", "patches", "memory_budget", "heights", "ground", "fence", "friction", "open_land"),
    *_TERRAIN,
    *_PROGRESS,
    *ZONE_KEYS,
    *GLOBE_KEYS,
    *("gravity", "water.speed"),
    *(f"barriers.{name}" for name in ("edges", "counts", "faces", "shared", "on_roads")),
    *(f"{table}.{half}" for table in _TABLES for half in ("cells", "values")),
    *(f"water.{name}" for name in ("sea_level", "inland", "used", "clock", "ledger", "volume", *WATER_BY_PATCH)),
}
"""All that a state may hold."""
OUTSIDE_THE_STATE = ("function", "raster")
"""The kinds of `heights` that a lazy world's state only names."""


class _Patches:
    """Converts between a store's arrays and saved ones."""

    def __init__(self, store: ChunkStore, slots: Ints) -> None:
        self._store, self.slots = store, slots
        self.shape = (len(slots), SIDE, SIDE) if not store.is_whole else ground_shape(store.shape)
        self.level_shape = (store.shape.levels, *self.shape)

    def read(self, array: Array) -> Array:
        store = self._store
        if not store.is_whole:
            return np.ascontiguousarray(array.reshape(-1, store.patches, SIDE, SIDE)[:, self.slots])
        return np.stack([store.to_grid(level) for level in array.reshape(-1, store.columns)])

    def write(self, array: Array, saved: Array) -> None:
        store = self._store
        if not store.is_whole:
            array.reshape(-1, store.patches, SIDE, SIDE)[:, self.slots] = saved
            return
        for level, grid in zip(array.reshape(-1, store.columns), saved, strict=True):
            # Writing zeros over zeros would take memory for nothing.
            if grid.any() or level.any():
                level[:] = store.from_grid(grid)


def patch_corners(store: ChunkStore, patches: Ints) -> Ints:
    """Patches as they are saved: the face, u and v of their first columns."""
    return store.layout.corner[patches].astype(np.int64)


def patches_at(store: ChunkStore, state: Mapping[str, Any], key: str) -> Ints:
    """The slots of saved `patch_corners`, which are loaded if need be."""
    shape = store.shape
    corners = _saved.array(state, key, np.int64, (None, 3), 0)
    keys = np.asarray(patch_key(shape, *corners.T))
    outside = corners >= (6 if shape.is_planet else 1, shape.width, shape.height)
    if outside.any() or (corners[:, 1:] % SIDE).any() or (np.diff(keys) <= 0).any():
        raise FormatError(f"The saved state is damaged: {key} isn't an ordered list of this world's patches.")
    return store.load(keys)


def world_state(world: WorldFrame) -> State:
    """Everything in a world, whatever is loaded and in whichever slots. The arrays are copies."""
    store, addressing = world._store, world._addressing
    with store.lock:
        slots = store.loaded_patches()
        patches = _Patches(store, slots[store.pinned[slots]])
        state: State = {
            **frame_state(world),
            "places": {name: [int(part) for part in cell] for name, cell in addressing.places.items()},
            "ground": _narrowed(patches.read(store.ground)[0]),
            **{name: patches.read(getattr(store.terrain, name)) for name in _TERRAIN},
            **_unless_zero({"fence": patches.read(store.terrain.fence)}),
            **_friction_state(store, patches),
            **table_state("links", store, store.links.costs, 2),
            **zones_state(store),
            **_saved.prefixed("barriers", addressing.barriers.state() if addressing.barriers else {}),
            **_climate_state(world, patches),
            **_saved.prefixed("water", _water_state(world, patches)),
        }
        if not store.is_whole:
            state["patches"] = patch_corners(store, patches.slots)
        return state


def frame_state(world: WorldFrame) -> State:
    """What never changes, once a world is made."""
    shape, georeference = world._store.shape, world._addressing.georeference
    state: State = {
        "is_planet": world.is_planet,
        "is_real": world.is_real,
        "is_voxel": world.is_voxel,
        "size": [shape.width, shape.height],
        "radius": world.radius,
        "cell_size": world.cell_size,
        "origin": list(world.origin),
        "levels": [world.levels.start, world.levels.stop],
        "level_height": world.level_height,
        "center": list(world._center),
        "gravity": world._core.gravity,
        "is_lazy": world.is_lazy,
        "georeference": georeference and dataclasses.asdict(georeference),
        "water.inland": world._water_store.inland.copy(),
    }
    if world.is_lazy:
        state["memory_budget"] = world._memory_budget
        state["heights"] = _heights_state(world._core.heights)
        state |= globe_state(world._core.heights) if state["heights"] == "globe" else {}
    return state


def restored(kind: type[_World], state: Mapping[str, Any], heights: Any) -> _World:
    """See `restore_world`."""
    _saved.refuse_unknown("entry", state, _KEYS)
    with _saved.reading():
        shape = _restore_shape(state)
        lazy = _checks.flag("is_lazy", _saved.entry(state, "is_lazy"))
        recorded = _saved.entry(state, "heights") if lazy else None
        is_voxel = _checks.flag("is_voxel", state.get("is_voxel", False))
    if recorded == "raster" and not isinstance(heights, PagedRaster):
        raise DamagedStateError("its raster is missing.")
    if recorded == "function" and heights is None:
        raise InvalidValueError(
            "This planet makes its ground from a function, which can't be saved. "
            f"Pass the same one as {'voxels' if is_voxel else 'heights'}=."
        )
    with _saved.reading():
        if lazy:
            heights = heights if recorded in OUTSIDE_THE_STATE else _restore_heights(state)
            heights = Voxels(heights) if is_voxel and callable(heights) else heights
        else:
            heights = _saved_ground(state, ground_shape(shape))
            # This comes before the store is made, so that a false number of levels takes no memory.
            _saved.array(state, "tile", np.uint8, (shape.levels, *heights.shape))
        state = migrated_world(state, shape, heights)
        budget = _saved.entry(state, "memory_budget") if lazy else DEFAULT_MEMORY_BUDGET
        world = kind._of(shape, heights, real=_checks.flag("is_real", state["is_real"]), memory_budget=budget)
        if lazy and not world.is_lazy:
            raise InvalidValueError("is_lazy is set, but the world is not.")
        if is_voxel:
            world._store.hold_voxels()
        _restore_contents(world, state)
    return world


def check_world_state(world: WorldFrame, state: Mapping[str, Any]) -> None:
    """Raise what `restore_world` would for this world's own state, without making a second world."""
    _saved.refuse_unknown("entry", state, _KEYS)
    with _saved.reading():
        _restore_shape(state)
        if world.is_lazy and state["heights"] not in OUTSIDE_THE_STATE:
            _restore_heights(state)
        patches = _saved_patches(world._store, state)
        _check_contents(world, patches, state)
        _check_balance(world, patches)


def _restore_shape(state: Mapping[str, Any]) -> Shape:
    def pair(key: str) -> list[int]:
        found = _checks.instance(key, _saved.entry(state, key), list)
        if len(found) != 2:
            raise InvalidValueError(f"{key} must be two numbers, not {_checks.shown(found)}.")
        return [_checks.whole(key, part, -(2**40), 2**40) for part in found]

    (width, height), levels, level_height = pair("size"), range(*pair("levels")), _saved.entry(state, "level_height")
    if _checks.flag("is_planet", _saved.entry(state, "is_planet")):
        return planet_shape(_saved.entry(state, "radius"), width, levels, level_height)
    return flat_shape(width, height, _saved.entry(state, "cell_size"), pair("origin"), levels, level_height)


def _check_contents(world: WorldFrame, patches: _Patches, state: Mapping[str, Any]) -> None:
    """Check all that can be told from the state alone. `world` gives the shape, and isn't changed."""
    _saved_ground(state, patches.shape)
    if "fence" in state:
        _saved.array(state, "fence", np.uint8, patches.level_shape, 0, 2**SIDES - 1)
    if "friction" in state:
        checked_friction("friction", _saved.array(state, "friction", np.float32, patches.level_shape))
    for name, most in _TERRAIN.items():
        _saved.array(state, name, np.uint8, patches.level_shape, 0, most)
    for key in _PROGRESS:
        if key in state:
            _saved.array(state, key, np.int32, patches.level_shape, -WHOLE_LEVEL, WHOLE_LEVEL)
    if "open_land" in state:
        open_land = _saved.array(state, "open_land", np.int64, (ROUND, 4), -WHOLE_LEVEL, WHOLE_LEVEL)
        _checks.wholes("open_land", open_land[:, ::2], 0, min(MAX_WETNESS, MAX_SNOW))
    _check_water(world, patches, _saved.part(state, "water"))
    for (a, b), cost in _checked_table("links", world, state, 2):
        check_link(world._store, a, b, cost)
    saved_zones(world._store.shape, state)
    exact_vector("center", _saved.entry(state, "center"))
    checked_gravity(state.get("gravity"))
    _restore_places(_saved.entry(state, "places"))
    _restore_georeference(_saved.entry(state, "georeference"))


def _saved_patches(store: ChunkStore, state: Mapping[str, Any]) -> _Patches:
    return _Patches(store, patches_at(store, state, "patches") if not store.is_whole else store.loaded_patches())


def _restore_contents(world: WorldFrame, state: Mapping[str, Any]) -> None:
    store, water_store = world._store, world._water_store
    water = _saved.part(state, "water")
    # A lazy world's patches are made with their sea.
    water_store.sea_level = _sea_level(water)
    water_store.used, water_store.inland = water_store.sea_level is not None, _saved_inland(store.shape, water)
    patches = _saved_patches(store, state)
    store.pinned[patches.slots] = True
    _check_contents(world, patches, state)
    _restore_cells(store, patches, state)
    _restore_climate(world, patches, state)
    _restore_water(world, patches, water)
    _check_balance(world, patches)
    for (a, b), cost in restore_table("links", world, state, 2):
        store.write_link(a, b, cost)
    for name, masks in saved_zones(store.shape, state).items():
        store.write_zone(name, masks, True)
    world._center = exact_vector("center", state["center"])
    world._core.gravity = checked_gravity(state.get("gravity"))
    world._addressing.places.update(_restore_places(state["places"]))
    world._addressing.georeference = _restore_georeference(state["georeference"])
    if barriers := _saved.part(state, "barriers"):
        from orbway.world.shapes._banks import saved_banks

        world._addressing.barriers = saved_banks(world, barriers)


def _restore_cells(store: ChunkStore, patches: _Patches, state: Mapping[str, Any]) -> None:
    store.recount(patches.slots, -1)
    store.make_room_for(state["ground"], "friction" in state)
    if not store.is_whole:
        _, u, v = store.indices_of(patches.slots[:, None] * CHUNK + np.arange(CHUNK))
        inside = ((u < store.shape.width) & (v < store.shape.height)).reshape(patches.shape)
        patches.write(store.ground, np.where(inside, state["ground"], np.nan))
    for name in state.keys() & {*_TERRAIN, "fence"}:
        patches.write(getattr(store.terrain, name), state[name])
    if len(store.terrain.friction):
        patches.write(store.terrain.friction, friction_to_bits(state.get("friction", np.ones(patches.level_shape))))
    store.recount(patches.slots, 1)


def _restore_places(saved: Any) -> dict[str, tuple[int, ...]]:
    return {
        name: tuple(_checks.whole("places", part) for part in _checks.instance("places", cell, list))
        for name, cell in _checks.instance("places", saved, dict).items()
    }


def _restore_georeference(saved: Any) -> Georeference | None:
    if saved is None:
        return None
    saved = _checks.instance("georeference", saved, dict)
    _saved.refuse_unknown("georeference entry", saved, _field_names(Georeference))
    left, top = (_checks.number(key, saved.get(key)) for key in ("left", "top"))
    systems = (
        None if saved.get(key) is None else _checks.instance(key, saved[key], str)
        for key in ("crs", "geographic_crs", "source_crs")
    )
    return Georeference(left, top, _checks.positive("step", saved.get("step")), *systems)


def _field_names(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record)]


def _heights_state(heights: Any) -> Any:
    from orbway.world.generate._planet_terrain import PlanetTerrain
    from orbway.world.generate._voxel_planet import VoxelPlanet

    if type(heights) is PlanetTerrain:
        return dataclasses.asdict(heights)
    if isinstance(heights, Voxels) and isinstance(heights.given, VoxelPlanet):
        return dataclasses.asdict(heights.given)
    if isinstance(heights, PagedRaster):
        return "raster"
    if isinstance(heights, Globe):
        return "globe"
    return "function" if callable(heights) or isinstance(heights, Voxels) else float(heights or 0)


def _restore_heights(state: Mapping[str, Any]) -> Any:
    from orbway.world.generate._planet_terrain import PlanetTerrain
    from orbway.world.generate._voxel_planet import VoxelPlanet

    if (recorded := state["heights"]) == "globe" and state["is_planet"]:
        return saved_globe(state)
    if not isinstance(recorded, dict):
        return _checks.number("heights", recorded)
    is_voxel = state.get("is_voxel", False)
    _saved.refuse_unknown("terrain setting", recorded, _field_names(VoxelPlanet if is_voxel else PlanetTerrain))
    try:
        return Voxels(VoxelPlanet(**recorded)) if is_voxel else PlanetTerrain(**recorded)
    except TypeError:
        raise InvalidValueError(f"heights {_checks.shown(recorded)} doesn't describe a PlanetTerrain.") from None


def table_state(name: str, store: ChunkStore, table: Mapping[Any, float], ends: int) -> State:
    """Numbers by node, or by pair of nodes, in the order of their cells."""
    if not table:
        return {
            f"{name}.cells": np.zeros((0, ends, 3 + store.shape.is_planet), np.int64),
            f"{name}.values": np.zeros(0),
        }
    cells = store.cells_of(np.array(list(table), np.int64).reshape(-1, ends))
    order = np.lexsort(cells.reshape(len(cells), ends * cells.shape[-1]).T[::-1])
    return {f"{name}.cells": cells[order], f"{name}.values": np.array(list(table.values()), np.float64)[order]}


def _checked_table(name: str, world: WorldFrame, state: Mapping[str, Any], ends: int) -> list[tuple[list[int], float]]:
    size = 4 if world.is_planet else 3
    cells = _saved.array(state, f"{name}.cells", np.int64, (None, ends, size))
    values = _saved.array(state, f"{name}.values", np.float64, (len(cells),))
    _checks.refuse(f"{name}.values", values, ~(values > 0), "it must be above 0")
    nodes = world._addressing.select(f"{name}.cells", cells.reshape(-1, size)).nodes
    return list(zip(nodes.reshape(-1, ends).tolist(), values.tolist(), strict=True))


def restore_table(name: str, world: WorldFrame, state: Mapping[str, Any], ends: int) -> list[tuple[list[int], float]]:
    table = _checked_table(name, world, state, ends)
    world._store.pinned[np.array([nodes for nodes, _ in table], np.int64) % world._store.columns // CHUNK] = True
    return table


def _narrowed(ground: Array) -> Array:
    """As float32 if that loses nothing, so that a state doesn't depend on the heights that a world once had."""
    with np.errstate(over="ignore"):
        single = ground.astype(np.float32, copy=False)
    return single if single is ground or np.array_equal(single, ground, equal_nan=True) else ground


def _saved_ground(state: Mapping[str, Any], shape: tuple[int, ...]) -> Array:
    dtype = np.float32 if getattr(state.get("ground"), "dtype", None) == np.float32 else np.float64
    most = float(np.finfo(dtype).max)
    return _saved.array(state, "ground", dtype, shape, -most, most)


def _friction_state(store: ChunkStore, patches: _Patches) -> State:
    bits = patches.read(store.terrain.friction) if len(store.terrain.friction) else store.terrain.friction
    return {"friction": bits_to_friction(bits)} if bits.any() else {}


def _unless_zero(arrays: State) -> State:
    """Arrays of zeros are left out, so that a state doesn't depend on whether they were ever made."""
    return {key: array for key, array in arrays.items() if array.any()}


def _climate_state(world: WorldFrame, patches: _Patches) -> State:
    climate = world._climate
    if not climate.used:
        return {}
    progress = dict(zip(_PROGRESS, map(patches.read, climate.progress), strict=True))
    return _unless_zero({**progress, "open_land": climate.open_land.copy()})


def _restore_climate(world: WorldFrame, patches: _Patches, state: Mapping[str, Any]) -> None:
    climate = world._climate
    for index, key in enumerate(_PROGRESS):
        if key in state:
            patches.write(climate.progress[index], state[key])
            climate.used = True
    if "open_land" in state:
        climate.open_land[:], climate.used = state["open_land"], True


def water_parts(world: WorldFrame) -> list[Part]:
    """All of the water that isn't by cell or by patch, for saves, marks and the hash alike."""
    water_store = world._water_store

    def counts() -> State:
        return {"used": water_store.used, "clock": water_store.clock, "ledger": dict(water_store.ledger)}

    def restore_counts(state: Mapping[str, Any]) -> None:
        water_store.used, water_store.clock = state["used"], int(state["clock"])
        water_store.ledger = {name: int(state["ledger"].get(name, 0)) for name in LEDGER_ENTRIES}

    def fixtures() -> State:
        return {
            "sea_level": water_store.sea_level,
            **table_state("springs", world._store, water_store.springs, 1),
            **table_state("drains", world._store, water_store.drains, 1),
            **(table_state("bridges", world._store, water_store.bridges, 1) if water_store.bridges else {}),
        }

    def restore_fixtures(state: Mapping[str, Any]) -> None:
        water_store.sea_level = _sea_level(state)
        for name, taps in (("springs", water_store.springs), ("drains", water_store.drains)):
            taps.clear()
            taps.update((node, rate) for (node,), rate in restore_table(name, world, state, 1))
        bridges = restore_table("bridges", world, state, 1) if "bridges.cells" in state else []
        water_store.set_bridges({node: metres for (node,), metres in bridges})
        water_store.taps_version += 1

    return [Part(counts, restore_counts), Part(fixtures, restore_fixtures)]


def _water_state(world: WorldFrame, patches: _Patches) -> State:
    water_store = world._water_store
    state = {key: value for part in water_parts(world) for key, value in part.state().items()}
    if water_store.used:
        state["volume"] = patches.read(water_store.arrays.volume)
        state |= _unless_zero({"speed": patches.read(water_store.arrays.speed)})
        state |= {name: getattr(water_store.arrays, name)[patches.slots] for name in WATER_BY_PATCH}
    return state


def _sea_level(state: Mapping[str, Any]) -> float | None:
    level = _saved.entry(state, "sea_level")
    return None if level is None else _checks.number("sea_level", level)


def _saved_inland(shape: Shape, state: Mapping[str, Any]) -> Ints:
    runs = _saved.array(state, "inland", np.int64, (None,), 0, 2**62 if shape.is_planet else shape.width * shape.height)
    if len(runs) % 2 or (np.diff(runs) < 0).any():
        raise DamagedStateError("inland isn't an ordered list of runs.")
    return runs


def _holds_water(state: Mapping[str, Any]) -> bool:
    used = _checks.flag("used", _saved.entry(state, "used"))
    return used or _sea_level(state) is not None or len(state["springs.cells"]) + len(state["drains.cells"]) > 0


def _check_water(world: WorldFrame, patches: _Patches, state: Mapping[str, Any]) -> None:
    ledger = _checks.instance("ledger", _saved.entry(state, "ledger"), dict)
    _saved.refuse_unknown("ledger entry", ledger, LEDGER_ENTRIES)
    for name, units in ledger.items():
        _checks.whole(f"ledger {name}", units)
    _checks.whole("clock", _saved.entry(state, "clock"), 0, _MOST_TICKS)
    _sea_level(state)
    _saved_inland(world._store.shape, state)
    for _, rate in _checked_table("springs", world, state, 1):
        _checks.positive("springs", rate)
    _checked_table("drains", world, state, 1)
    for _, metres in _checked_table("bridges", world, state, 1) if "bridges.cells" in state else ():
        _checks.positive("bridges", metres)
    if "speed" in state and np.isnan(_saved.array(state, "speed", np.float32, (1, *patches.shape), 0, 1e30)).any():
        raise DamagedStateError("speed has values that aren't numbers.")
    if _holds_water(state):
        _saved.array(state, "volume", np.int64, patches.level_shape, 0, DEEPEST * FULL_AREA)
        for name in _FLAGS:
            _saved.array(state, name, np.bool_, patches.slots.shape)
        _saved.array(state, "due", np.int64, patches.slots.shape, 0, _MOST_TICKS)


def _restore_water(world: WorldFrame, patches: _Patches, state: Mapping[str, Any]) -> None:
    water_store, slots = world._water_store, patches.slots
    for part in water_parts(world):
        part.restore(state)
    if _holds_water(state):
        water_store.used, arrays = True, water_store.arrays
        patches.write(arrays.volume, state["volume"])
        if "speed" in state:
            patches.write(arrays.speed, state["speed"])
        for name in _FLAGS:
            getattr(arrays, name)[slots] = state[name] != 0
        arrays.due[slots] = state["due"]


def _check_balance(world: WorldFrame, patches: _Patches) -> None:
    """Check the water as it lies in the world."""
    water_store = world._water_store
    if water_store.used and misplaced_water(world._store.terrain, water_store.arrays, patches.slots):
        raise InvalidValueError("volume puts water where there is no room for it.")
    if water_store.volume != sum(water_store.ledger.values()):
        # A lazy world's volume is counted from the sea over its unedited ground.
        is_users = _heights_state(world._core.heights) == "function"
        name = "voxels" if world.is_voxel else "heights"
        other_cause = f" Or {name}= isn't the function that the planet was made with." if is_users else ""
        raise InvalidValueError(f"the water's ledger doesn't balance.{other_cause}")
