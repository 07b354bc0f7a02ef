"""Tables of the spans, made a patch at a time as water comes near, so that a tick need not read tiles."""

import numpy as np

from orbway.base._arrays import Array, Bools, Int32s, Ints
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, NO_NODE, SIDE, Layout, neighbor_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import FLOOR
from orbway.world.water_state._spans import (
    DEEPEST,
    HYSTERESIS,
    LEVEL,
    WaterArrays,
    bed_of,
    column_area,
    headroom,
    is_open,
    show_level,
)
from orbway.world.water_state._water_store import WaterStore

INNER_STEPS = (-SIDE, 1, SIDE, -1)
"""From a node to those on its four sides, within a patch."""
SEVERAL = -2
"""In `only`: the column has a roofed span."""


class Spans(Struct):
    """All that moving water reads and writes."""

    columns: int
    layout: Layout
    only_roofed: bool
    """Whether two spans under the sky count as unconnected, because another flow moves water between them."""
    area: Array
    """[column]"""
    stack: Array
    """[column] is its number of spans."""
    only: Int32s
    """[column] is the base of its one span, which is under the sky; else SEVERAL, or NO_NODE where it has none."""
    inner: Bools
    """[column] is set if it and the four beside it are in one patch, with an only span each and on one level."""
    may_be_wet: Bools
    """[chunk] is set if a span that begins in it may have water. A tick passes over rock, open air and dry caves."""
    base: Int32s
    """[node] is the base of its span, or NO_NODE in a closed cell."""
    bed: Ints
    """[node] is the height of its bottom, or under a bridge that of the ground."""
    hollow: Int32s
    surface: Ints
    """[base] is the height of its water, which is its bed when dry and its roof when full."""
    headroom: Int32s
    """[base] is the depth that fills it."""
    volume: Ints
    change: Ints
    """[base] is what it gains in this tick."""
    awake: Bools
    uneven: Bools
    flowed: Bools


def empty_spans(water_store: WaterStore, only_roofed: bool) -> Spans:
    store, arrays = water_store.store, water_store.arrays
    return Spans(
        store.columns,
        store.layout,
        only_roofed,
        area=np.zeros(store.columns, np.int16),
        stack=np.zeros(store.columns, np.int16),
        only=np.zeros(store.columns, np.int32),
        inner=np.zeros(store.columns, np.bool_),
        may_be_wet=np.zeros(store.nodes // CHUNK, np.bool_),
        base=store.zeros(store.nodes, np.int32),
        bed=store.zeros(store.nodes, np.int64),
        hollow=arrays.hollow,
        surface=store.zeros(store.nodes, np.int64),
        headroom=store.zeros(store.nodes, np.int32),
        volume=arrays.volume,
        change=arrays.pending,
        awake=arrays.awake,
        uneven=arrays.uneven,
        flowed=arrays.flowed,
    )


@routine
def _survey_patch(terrain: Terrain, spans: Spans, patch: int) -> None:
    for column in range(patch * CHUNK, (patch + 1) * CHUNK):
        spans.area[column], spans.stack[column] = column_area(terrain.layout, column), 0
    for first in range(patch * CHUNK, len(spans.base), spans.columns):
        may_be_wet = False
        for place in range(CHUNK):
            node, column = first + place, patch * CHUNK + place
            below = node - spans.columns
            if not is_open(terrain, node):
                spans.base[node] = NO_NODE
            elif below >= 0 and spans.base[below] != NO_NODE and terrain.tile[node] != FLOOR:
                spans.base[node] = spans.base[below]
                spans.bed[node] = spans.bed[below] + LEVEL + (spans.hollow[below] if spans.base[below] == below else 0)
            else:
                spans.base[node], spans.bed[node] = node, bed_of(terrain, node) - spans.hollow[node]
                may_be_wet |= spans.only_roofed or spans.volume[node] != 0 or terrain.water_level[node] != 0
                spans.surface[node] = spans.bed[node] + spans.volume[node] // spans.area[column]
                spans.headroom[node] = headroom(terrain, node)
                spans.stack[column] += 1
        spans.may_be_wet[first >> CHUNK_BITS] = may_be_wet
    for column in range(patch * CHUNK, (patch + 1) * CHUNK):
        base = spans.base[len(spans.base) - spans.columns + column]
        spans.only[column] = base if spans.stack[column] == (0 if base == NO_NODE else 1) else SEVERAL
    for column in range(patch * CHUNK, (patch + 1) * CHUNK):
        inner = spans.only[column] >= 0 and not spans.only_roofed
        for side in range(SIDES):
            step = INNER_STEPS[side]
            inner = (
                inner
                and neighbor_of(spans.layout, column, side) == column + step
                and (column + step) >> CHUNK_BITS == patch
            )
            inner = inner and spans.only[column + step] == spans.only[column] + step
        spans.inner[column] = inner


@kernel
def survey(terrain: Terrain, arrays: WaterArrays, spans: Spans, patches: Ints) -> None:
    """Bring the tables of `patches`, and of the patches round them, up to date."""
    around = terrain.layout.around
    for middle in patches:
        for index in range(-1, around.shape[1]):
            patch = middle if index < 0 else wide(around[middle, index])
            if patch < 0:
                break
            if not arrays.surveyed[patch]:
                _survey_patch(terrain, spans, patch)
                arrays.surveyed[patch] = True


@inline
def span_column(spans: Spans, node: int) -> int:
    return node if node < spans.columns else node % spans.columns


@inline
def bases_within(spans: Spans, first: int) -> int:
    """How many nodes to look through for the bases of wet spans, from the `first` of a chunk."""
    return CHUNK if spans.may_be_wet[unsigned(first >> CHUNK_BITS)] else 0


@inline
def note_wet(spans: Spans, base: int) -> None:
    """The flags of many chunks share a cache line, which threads would fight over if each span wrote them."""
    if not spans.may_be_wet[unsigned(base >> CHUNK_BITS)]:
        spans.may_be_wet[unsigned(base >> CHUNK_BITS)] = True


@kernel
def find_wet(volume: Ints, columns: int, patches: Ints, wet: Bools) -> None:
    for index, patch in enumerate(patches):
        for first in range(patch * CHUNK, len(volume), columns):
            held = 0
            for place in range(CHUNK):
                held |= volume[unsigned(first + place)]
            if held:
                wet[index] = True
                break


@inline
def show_cell(terrain: Terrain, spans: Spans, node: int, base: int) -> None:
    """Store the water level of a cell in which water runs."""
    depth = spans.surface[unsigned(base)] - spans.bed[unsigned(node)]
    show_level(terrain, node, depth - spans.hollow[unsigned(node)] if depth > 0 else 0, HYSTERESIS)


@inline
def room_left(spans: Spans, base: int, column: int) -> int:
    capacity = wide(spans.headroom[unsigned(base)]) * wide(spans.area[unsigned(column)])
    return capacity - wide(spans.volume[unsigned(base)])


@inline
def is_full(spans: Spans, base: int, column: int) -> bool:
    return room_left(spans, base, column) < wide(spans.area[unsigned(column)])


@inline
def _left_to_other_flow(spans: Spans, base: int, other: int) -> bool:
    return bool(spans.only_roofed and spans.headroom[base] == DEEPEST and spans.headroom[other] == DEEPEST)


@inline
def connections(spans: Spans, base: int, column: int, found: Ints) -> int:
    """List the base and the column of each span beside this one that shares an open level, and count them."""
    count = 0
    for side in range(SIDES):
        beside = neighbor_of(spans.layout, column, side)
        if beside == NO_COLUMN:
            continue
        if spans.only[column] >= 0 and spans.only[beside] >= 0:
            found[count, 0], found[count, 1] = spans.only[beside], beside
            count += not spans.only_roofed
            continue
        node, last = base, wide(NO_NODE)
        while node < len(spans.base) and spans.base[node] == base:
            other = wide(spans.base[node - column + beside])
            if other != NO_NODE and other != last and not _left_to_other_flow(spans, base, other):
                found[count, 0], found[count, 1] = other, beside
                count, last = count + 1, other
            if other != NO_NODE and spans.headroom[other] == DEEPEST:
                break
            node += spans.columns
    return count


@inline
def shift(spans: Spans, base: int, column: int, amount: int) -> None:
    """Change a span's volume, and wake the patches in which that may set water running."""
    node, patch = unsigned(base), unsigned(column >> CHUNK_BITS)
    spans.volume[node] += amount
    note_wet(spans, base)
    # Dividing floats is exact at these sizes, and much quicker.
    surface = spans.bed[node] + int(spans.volume[node] / spans.area[unsigned(column)])
    if surface != spans.surface[node]:
        # The flags of many patches share a cache line, which threads would fight over if each span wrote them.
        if not (spans.awake[patch] and spans.uneven[patch]):
            spans.awake[patch] = spans.uneven[patch] = True
        if not spans.inner[unsigned(column)]:
            for side in range(SIDES):
                beside = neighbor_of(spans.layout, column, side)
                other = unsigned(beside >> CHUNK_BITS)
                if beside != NO_COLUMN and not spans.awake[other] and surface < spans.surface[node]:
                    spans.awake[other] = True
        spans.surface[node] = surface
