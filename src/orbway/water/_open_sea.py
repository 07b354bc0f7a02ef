"""A lazy world's endless sea under water that runs in real time. It is a boundary that keeps its level.

The open sea is the water at the sea's level or above that is joined, over beds below that level, to the sea of an
untouched patch. So a bay that is dammed off can be pumped dry, and fills at its true speed through a breach.
"""

from orbway.base._arrays import Bools
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE
from orbway.store._terrain import Terrain
from orbway.water._momentum import top_up
from orbway.water._sheet import FLOW, FRAME, OPEN, RAIN, ROW, SOIL, SPEED, Sheet, place_in_frame, sky_base
from orbway.water._survey import Spans
from orbway.world.water_state._spans import FULL_AREA, WaterArrays, base_of, is_open, next_cell, node_area, water_bed


@inline
def _is_brimming(terrain: Terrain, arrays: WaterArrays, node: int, sea: int) -> bool:
    base = base_of(terrain, node)
    return bool(0 < (sea - water_bed(terrain, arrays, base)) * node_area(terrain.layout, base) <= arrays.volume[base])


@kernel
def find_open_sea(terrain: Terrain, arrays: WaterArrays, touched: Bools, sea: int) -> int:
    """Queue the highest nodes of its columns in the `touched` patches, and return how many there are."""
    highest, end = len(arrays.volume) - terrain.layout.columns, 0
    for patch in range(len(touched)):
        first = highest + patch * CHUNK
        for node in range(first, first + CHUNK * (touched[patch] and arrays.wet[patch])):
            if not (is_open(terrain, node) and _is_brimming(terrain, arrays, node, sea)):
                continue
            for side in range(SIDES):
                other = next_cell(terrain, node, side)
                is_beyond = other != NO_NODE and not touched[(other - highest) >> CHUNK_BITS]
                if is_beyond and _is_brimming(terrain, arrays, other, sea):
                    arrays.queue[end], arrays.seen[node] = node, True
                    end += 1
                    break
    index = 0
    while index < end:
        for side in range(SIDES):
            other = next_cell(terrain, wide(arrays.queue[index]), side)
            is_new = other != NO_NODE and touched[(other - highest) >> CHUNK_BITS] and not arrays.seen[other]
            if is_new and _is_brimming(terrain, arrays, other, sea):
                arrays.queue[end], arrays.seen[other] = other, True
                end += 1
        index += 1
    for index in range(end):
        arrays.seen[arrays.queue[index]] = False
    return end


@routine
def hold_level(spans: Spans, sheet: Sheet, patch: int) -> int:
    """Put a frame's sea back at its level, still and out of the weather. Returns the volume that this adds."""
    gained, is_sea = 0, sheet.is_sea[patch]
    for column in range(patch * CHUNK, (patch + 1) * CHUNK):
        at = wide(place_in_frame(column))
        if not is_sea[at]:
            continue
        volume = (int(sheet.clock[0].sea) - spans.bed[sky_base(spans, column)]) * wide(spans.area[column])
        gained += volume - int(sheet.held[patch, at])
        top_up(sheet.state[patch], at, (volume - sheet.held[patch, at]) / FULL_AREA)
        sheet.held[patch, at] = volume
        sheet.exposure[patch, RAIN + at] = sheet.exposure[patch, SOIL + at] = sheet.exposure[patch, OPEN + at] = 0
        for face, other in (at, at + 1), (FRAME + at, at + ROW):
            if is_sea[other]:
                sheet.state[patch, SPEED + face] = sheet.state[patch, FLOW + face] = 0
    return gained
