"""Seas and lakes filled at once, to the state in which they would come to rest."""

from orbway.base._arrays import Bools, Ints
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import CHUNK, NO_NODE
from orbway.store._terrain import Terrain, note_change
from orbway.world._cost import MAX_WETNESS, stands_on_soil
from orbway.world.water_state._spans import (
    DOWN,
    WAYS,
    WaterArrays,
    base_of,
    headroom,
    is_open,
    next_cell,
    node_area,
    show_span,
    water_bed,
)


@routine
def _fill_span(terrain: Terrain, arrays: WaterArrays, base: int, surface: int, may_fall: bool) -> int:
    """Bring a span's water to `surface`, soak the soil under it, and return the volume gained."""
    depth = min(max(surface - water_bed(terrain, arrays, base), 0), headroom(terrain, base))
    gain = int(depth * node_area(terrain.layout, base) - arrays.volume[base])
    if gain == 0 or (gain < 0 and not may_fall):
        return 0
    arrays.volume[base] += gain
    show_span(terrain, arrays, base)
    if gain > 0 and stands_on_soil(terrain, base) and terrain.wetness[base] != MAX_WETNESS:
        note_change(terrain, base)
        terrain.wetness[base] = MAX_WETNESS
    return gain


@kernel
def fill_sea(
    terrain: Terrain, arrays: WaterArrays, patches: Ints, inland: Bools, reach: int, surface: int, whole: bool
) -> int:
    """Bring to `surface` the spans of `patches` that are under the sky and below `reach`, and the caves off them.

    Returns the volume gained. Higher water is left alone, unless `surface` is below `reach`. So are the `inland`
    columns, unless a cave leads there.
    """
    highest = len(arrays.volume) - terrain.layout.columns
    gained = end = 0
    for patch in patches:
        for node in range(highest + patch * CHUNK, highest + (patch + 1) * CHUNK):
            is_low = is_open(terrain, node) and water_bed(terrain, arrays, base_of(terrain, node)) < reach
            if is_low and not inland[node - highest]:
                arrays.queue[end], arrays.seen[node] = node, True
                end += 1
    # Only a whole world is followed sideways: a lazy one's new patches have no caves, and must not touch old ones.
    first_way = 0 if highest and whole else DOWN
    index = 0
    while index < end:
        node = wide(arrays.queue[index])
        index += 1
        if base_of(terrain, node) == node:
            gained += _fill_span(terrain, arrays, node, surface, surface < reach)
        for way in range(first_way, WAYS):
            other = next_cell(terrain, node, way)
            if (
                other != NO_NODE
                and not arrays.seen[other]
                and water_bed(terrain, arrays, base_of(terrain, other)) < reach
            ):
                arrays.queue[end], arrays.seen[other] = other, True
                end += 1
    for index in range(end):
        arrays.seen[arrays.queue[index]] = False
    return gained


@inline
def _push(rims: Heap, arrays: WaterArrays, node: int, height: int) -> None:
    """Queue a cell by the height to which water must rise to leave it."""
    arrays.seen[node] = True
    push(rims, node, height)


@routine
def _flood(terrain: Terrain, arrays: WaterArrays, rims: Heap) -> int:
    gained = 0
    while rims.size[0]:
        node, height = pop(rims)
        if base_of(terrain, node) == node:
            gained += _fill_span(terrain, arrays, node, height, False)
        for way in range(WAYS):
            other = next_cell(terrain, node, way)
            if other != NO_NODE and not arrays.seen[other]:
                _push(rims, arrays, other, max(height, water_bed(terrain, arrays, base_of(terrain, other))))
    return gained


@kernel
def fill_basins(terrain: Terrain, arrays: WaterArrays, rims: Heap, outlets: Ints, last_resorts: Ints) -> int:
    """Fill every span to the lowest rim between it and an outlet, and return the volume gained.

    Land that no outlet drains runs to the first of its `last_resorts`. This leaves `arrays.seen` set.
    """
    for node in outlets:
        if is_open(terrain, node) and not arrays.seen[node]:
            _push(rims, arrays, node, water_bed(terrain, arrays, base_of(terrain, node)))
    gained = _flood(terrain, arrays, rims)
    for node in last_resorts:
        if is_open(terrain, node) and not arrays.seen[node]:
            _push(rims, arrays, node, water_bed(terrain, arrays, base_of(terrain, node)))
            gained += _flood(terrain, arrays, rims)
    return gained
