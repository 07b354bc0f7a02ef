"""A rectangle of a flat world as a small world of its own, with the edits, the sea and the zones that lie in it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, patch_key
from orbway.store._sources import Contents
from orbway.store._terrain import LAYERS
from orbway.world._core import Core, core_of
from orbway.world._world import World, make_world
from orbway.world.water_state._inland import holds


def why_indivisible(world: World) -> str | None:
    """What a world has that no excerpt can, if anything."""
    core = core_of(world)
    faults = {
        "is a planet": world.is_planet,
        "has several levels": len(world.levels) > 1 or world.is_voxel,
        "has links": len(core.store.links.costs) > 0,
        "has bridges over running water": len(core.water.bridges) > 0,
    }
    return next((fault for fault, applies in faults.items() if applies), None)


def read_source(world: World, rows: slice, columns: slice) -> Contents:
    """What the raster of a lazy world has there. A whole world has let go of its own."""
    return Contents(*core_of(world).heights.raster.read(rows, columns)) if world.is_lazy else Contents()


@contextmanager
def excerpt(world: World, rows: slice, columns: slice, cells: Contents) -> Iterator[World]:
    """`rows` and `columns` begin at a patch, and `cells` is their `read_source`. `world` is only read."""
    core, (ground, costs, friction) = core_of(world), cells
    size = {"width": columns.stop - columns.start, "height": rows.stop - rows.start, "origin_x": 0, "origin_y": 0}
    part = make_world(core.store.shape._replace(**size), ground, costs=costs, friction=friction, real=core.is_real)
    own = core_of(part)
    _, u, v = own.store.layout.corner.astype(np.int64).T
    keys = np.asarray(patch_key(core.store.shape, 0, u + columns.start, v + rows.start))
    if (sea_level := core.water.endless_sea) is not None:
        if len(core.water.inland):
            numbers = np.arange(rows.start, rows.stop)[:, None] * world.shape[1] + range(columns.start, columns.stop)
            own.water.is_inland[:] = own.store.from_grid(holds(core.water.inland, numbers))
        own.water.fill_sea("sea_level", sea_level, False)
    slots = core.store.slots.find(keys)
    if len(edited := np.flatnonzero((slots >= 0) & core.store.pinned[slots])):
        _copy_patches(core, slots[edited], own, edited)
    for name, masks in core.store.zones.masks.items():
        own.store.write_zone(name, {at: masks[key] for at, key in enumerate(keys.tolist()) if key in masks}, True)
    try:
        yield part
    finally:
        # A world's parts refer to each other, so its arrays would otherwise wait for the garbage collector.
        for each in (own.store, own.water):
            vars(each).clear()


def _copy_patches(source: Core, slots: Ints, target: Core, patches: Ints) -> None:
    def arrays(store: ChunkStore) -> list[Array]:
        layers = [getattr(store.terrain, name) for name in LAYERS]
        return [store.ground, *layers, *[store.terrain.friction] * source.store.has_friction]

    target.store.recount(patches, -1)
    target.store.make_room_for(source.store.ground.reshape(-1, CHUNK)[slots], source.store.has_friction)
    pairs = list(zip(arrays(source.store), arrays(target.store), strict=True))
    if source.water.used:
        theirs, ours, target.water.used = source.water.arrays, target.water.arrays, True
        pairs += [(theirs.volume, ours.volume), (theirs.speed, ours.speed)]
        ours.wet[patches] = theirs.wet[slots]
    for held, copy in pairs:
        copy.reshape(-1, CHUNK)[patches] = held.reshape(-1, CHUNK)[slots]
    target.store.recount(patches, 1)
