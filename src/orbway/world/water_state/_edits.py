"""Putting water into cells, and pushing it out of the way of what is built."""

from orbway.base._arrays import Floats, Ints
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import NO_NODE, Layout, neighbor_of
from orbway.store._terrain import Terrain, ground_at
from orbway.world._cost import MAX_WATER_LEVEL
from orbway.world.water_state._spans import (
    LEVEL,
    SEVENTH,
    WAYS,
    WaterArrays,
    above_bed,
    base_of,
    bed_of,
    is_base,
    is_highest,
    is_open,
    metres_to_height,
    next_cell,
    node_area,
    room_in,
    set_volume,
    show_level,
    show_span,
    top_of,
)


@kernel
def set_levels(terrain: Terrain, arrays: WaterArrays, nodes: Ints, levels: Ints) -> int:
    """Bring the surface to a level in each open cell, and return the volume gained."""
    gained = 0
    for index, node in enumerate(nodes):
        if not is_open(terrain, node):
            continue
        base = base_of(terrain, node)
        volume = (above_bed(terrain.layout, arrays, node, base) + levels[index] * SEVENTH) * node_area(
            terrain.layout, node
        )
        # An empty cell says nothing of the water below it, nor a full one of the water above.
        if levels[index] == 0:
            volume = min(volume, arrays.volume[base])
        elif levels[index] == MAX_WATER_LEVEL and top_of(terrain, node) != node:
            volume = max(volume, arrays.volume[base])
        gained += set_volume(terrain, arrays, base, volume)
    return gained


@routine
def _share(terrain: Terrain, arrays: WaterArrays, first: int, last: int, amount: int) -> int:
    """Deal `amount` evenly to the spans of the queue's cells from `first` to `last`. Returns what didn't fit."""
    while amount > 0:
        takers = 0
        for index in range(first, last):
            node = wide(arrays.queue[index])
            takers += is_open(terrain, node) and room_in(terrain, arrays, base_of(terrain, node)) > 0
        if takers == 0:
            break
        portion = (amount + takers - 1) // takers
        for index in range(first, last):
            node = wide(arrays.queue[index])
            if is_open(terrain, node):
                base = base_of(terrain, node)
                given = min(portion, amount, room_in(terrain, arrays, base))
                amount -= set_volume(terrain, arrays, base, arrays.volume[base] + given)
    return amount


@routine
def _next_ring(terrain: Terrain, arrays: WaterArrays, first: int, last: int, only_wet: bool) -> int:
    """Queue the unseen open cells beside those from `first` to `last`, and return the queue's new end."""
    end = last
    for index in range(first, last):
        for way in range(WAYS):
            other = next_cell(terrain, wide(arrays.queue[index]), way)
            if other == NO_NODE or arrays.seen[other] or (only_wet and arrays.volume[base_of(terrain, other)] == 0):
                continue
            arrays.seen[other] = True
            arrays.queue[end] = other
            end += 1
    return end


@inline
def _forget(arrays: WaterArrays, first: int, last: int) -> None:
    for index in range(first, last):
        arrays.seen[arrays.queue[index]] = False


@routine
def _gather(terrain: Terrain, arrays: WaterArrays, start: int) -> tuple[int, int]:
    """Queue the block of cells with pending water that holds `start`. Returns their number and their water."""
    layout = terrain.layout
    arrays.queue[0], arrays.seen[start] = start, True
    index, end, amount = 0, 1, 0
    while index < end:
        node = wide(arrays.queue[index])
        column = node % layout.columns
        amount += arrays.pending[node]
        arrays.pending[node] = 0
        index += 1
        for way in range(WAYS):
            if way < WAYS - 2:
                beside = neighbor_of(layout, column, way)
                other = node - column + beside if beside >= 0 else NO_NODE
            else:
                other = node + (layout.columns if way == WAYS - 1 else -layout.columns)
            if 0 <= other < len(arrays.seen) and arrays.pending[other] > 0 and not arrays.seen[other]:
                arrays.queue[end], arrays.seen[other] = other, True
                end += 1
    return end, amount


@routine
def push_aside(terrain: Terrain, arrays: WaterArrays, start: int) -> int:
    """Move the pending water at and around `start` to the nearest room, and return what found none.

    It joins other water where it can, so that building on a shore doesn't throw it over the bank.
    """
    sources, amount = _gather(terrain, arrays, start)
    for only_wet in (True, False):
        first, last = wide(0), sources
        while amount > 0 and first < last:
            first, last = last, _next_ring(terrain, arrays, first, last, only_wet)
            amount = _share(terrain, arrays, first, last, amount)
        _forget(arrays, sources, last)
    _forget(arrays, 0, sources)
    return _share(terrain, arrays, wide(0), sources, amount)


@kernel
def depths_to_volumes(layout: Layout, nodes: Ints, depths: Floats, out: Ints) -> None:
    for index, node in enumerate(nodes):
        out[index] = metres_to_height(layout.shape, depths[index] * node_area(layout, node))


@kernel
def add_volumes(terrain: Terrain, arrays: WaterArrays, nodes: Ints, amounts: Ints) -> int:
    """Add water to the span of each open cell, and return the volume that found room."""
    gained = 0
    for index, node in enumerate(nodes):
        amount = amounts[index]
        if amount > 0 and is_open(terrain, node):
            base = base_of(terrain, node)
            fits = min(amount, room_in(terrain, arrays, base))
            gained += set_volume(terrain, arrays, base, arrays.volume[base] + fits)
            if fits < amount:
                arrays.pending[base] = amount - fits
                gained += amount - fits - push_aside(terrain, arrays, base)
    return gained


@kernel
def show_columns(terrain: Terrain, arrays: WaterArrays, columns: Ints) -> None:
    for column in columns:
        for node in range(column, len(arrays.volume), terrain.layout.columns):
            if is_base(terrain, node):
                show_span(terrain, arrays, node)


@kernel
def lift(terrain: Terrain, arrays: WaterArrays, columns: Ints, grounds: Floats) -> None:
    """Before columns are edited: give each cell its own water, and make pending what rising ground displaces."""
    layout = terrain.layout
    for index, column in enumerate(columns):
        area = node_area(layout, column)
        for base in range(column, len(arrays.volume), layout.columns):
            if arrays.volume[base] == 0 or not is_base(terrain, base):
                continue
            top, left = top_of(terrain, base), arrays.volume[base]
            if is_highest(terrain, top) and grounds[index] > ground_at(terrain.ground, column):
                rise = metres_to_height(layout.shape, grounds[index]) + layout.shape.lowest_level * LEVEL
                arrays.pending[base] = min(left, min(rise - bed_of(terrain, column), left // area + 1) * area)
                left -= arrays.pending[base]
            for node in range(base, top + 1, layout.columns):
                arrays.volume[node] = left if node == top else min(left, LEVEL * area)
                left -= arrays.volume[node]


@kernel
def settle(terrain: Terrain, arrays: WaterArrays, columns: Ints) -> int:
    """After `lift` and the edit: let the cells' water fall into the new spans. Returns the volume sealed out."""
    step = terrain.layout.columns
    for column in columns:
        for node in range(column, len(arrays.volume), step):
            amount, arrays.volume[node] = arrays.volume[node], 0
            if is_open(terrain, node):
                arrays.volume[base_of(terrain, node)] += amount
            else:
                arrays.pending[node] += amount
                show_level(terrain, node, 0, 0)
        for node in range(column, len(arrays.volume), step):
            if is_base(terrain, node):
                set_volume(terrain, arrays, node, arrays.volume[node])
    lost = 0
    for column in columns:
        for node in range(column, len(arrays.volume), step):
            if arrays.pending[node] > 0:
                lost += push_aside(terrain, arrays, node)
    return lost
