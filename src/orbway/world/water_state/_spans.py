"""How a world holds water.

span     a run of open cells in one column, from a bed (a solid, a door or a floor) up to a roof or the sky
base     a span's lowest node, which stores its volume
height   whole steps of 1/256 of a seventh of a level, above a planet's radius or a flat world's zero
area     a column's share of the ground: 256 on a flat world, and down to 181 beside a planet's seams
volume   whole units of area × height
"""

import math

from orbway.base._arrays import Array, Bools, Bytes, Int32s, Ints
from orbway.geometry._shape import SIDES, Shape
from orbway.runtime._kernels import inline, routine, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import (
    CHUNK_BITS,
    NO_COLUMN,
    NO_NODE,
    Layout,
    column_of,
    level_index_of,
    neighbor_of,
    tick_of,
)
from orbway.store._terrain import Terrain, ground_at, note_change
from orbway.store._tiles import DOOR, FLOOR
from orbway.world._cost import MAX_WATER_LEVEL, is_solid

SEVENTH = 256
LEVEL = MAX_WATER_LEVEL * SEVENTH
HYSTERESIS = SEVENTH // 4
FULL_AREA = 256
LEAST_DROP = 2
"""Water runs between two surfaces that differ by this much. Across one step it would rock to and fro."""
DEEPEST = 2**29
"""The most water that a span under the sky takes, which keeps sums of volumes within 64 bits."""
_HIGHEST = 2.0**50

UP, DOWN, WAYS = SIDES, SIDES + 1, SIDES + 2


class WaterArrays(Struct):
    """A world's water. Like the terrain's arrays, these take memory only where they are written."""

    volume: Ints
    """[node] at the base of a span, and 0 elsewhere."""
    speed: Array
    """[column] is the float32 metres a second of the water under the sky, as a flow in real time last left it."""
    hollow: Int32s
    """[base] is how far its bed lies below its bottom, which is then the deck of a bridge."""
    disturbed: Bools
    """[patch] is set by an edit. The next tick wakes it and the patches round it."""
    awake: Bools
    """[patch] is set while water may run in it."""
    uneven: Bools
    """[patch] is set while a body of water in it may not be level."""
    due: Ints
    """[patch] is the tick of the water's clock before which no levelling starts from it."""
    wet: Bools
    """[patch] is set if it has ever held water, or is about to."""
    flowed: Bools
    """[patch] is set when water moves in it, until the weather next looks at its soil."""
    stirred: Bools
    """[patch] is set when any volume in it changes, until then too."""
    surveyed: Bools
    """[patch] is set while the flow's tables of its spans are up to date."""
    pending: Ints
    """[node] is water on its way into or out of a cell. It is 0 between calls, like `seen`."""
    seen: Bytes
    queue: Int32s


@inline
def height_step(shape: Shape) -> float:
    """The metres in one step of height."""
    return shape.level_height / LEVEL


@inline
def metres_to_height(shape: Shape, metres: float) -> int:
    return math.floor(min(max(metres / height_step(shape), -_HIGHEST), _HIGHEST) + 0.5)


@inline
def column_area(layout: Layout, column: int) -> int:
    if not layout.shape.is_planet:
        return FULL_AREA
    along_u, along_v = 1 + tick_of(layout, column, 0, 0) ** 2, 1 + tick_of(layout, column, 1, 0) ** 2
    squared = along_u + along_v - 1
    return int(FULL_AREA * along_u * along_v / (squared * math.sqrt(squared)) + 0.5)


@inline
def node_area(layout: Layout, node: int) -> int:
    return column_area(layout, column_of(layout, node))


@inline
def is_open(terrain: Terrain, node: int) -> bool:
    """Whether water can be in a cell."""
    tile = wide(terrain.tile[node])
    return not (
        is_solid(tile) or tile == DOOR or math.isnan(ground_at(terrain.ground, column_of(terrain.layout, node)))
    )


@routine
def next_cell(terrain: Terrain, node: int, way: int) -> int:
    """The open cell that water reaches from `node` by a side, UP or DOWN, or NO_NODE."""
    layout = terrain.layout
    if way == UP:
        other = node + layout.columns
        if other >= len(terrain.tile) or terrain.tile[other] == FLOOR:
            return NO_NODE
    elif way == DOWN:
        other = node - layout.columns
        if other < 0 or terrain.tile[node] == FLOOR:
            return NO_NODE
    else:
        column = column_of(layout, node)
        beside = neighbor_of(layout, column, way)
        if beside == NO_COLUMN:
            return NO_NODE
        other = node - column + beside
    return other if is_open(terrain, other) else NO_NODE


@routine
def span_end(terrain: Terrain, node: int, way: int) -> int:
    """The last cell of an open cell's span, going UP or DOWN."""
    while next_cell(terrain, node, way) != NO_NODE:
        node += terrain.layout.columns if way == UP else -terrain.layout.columns
    return node


@inline
def base_of(terrain: Terrain, node: int) -> int:
    return node if node < terrain.layout.columns else span_end(terrain, node, wide(DOWN))


@inline
def top_of(terrain: Terrain, node: int) -> int:
    return node if is_highest(terrain, node) else span_end(terrain, node, wide(UP))


@inline
def is_highest(terrain: Terrain, node: int) -> bool:
    return node + terrain.layout.columns >= len(terrain.tile)


@inline
def is_base(terrain: Terrain, node: int) -> bool:
    return is_open(terrain, node) and base_of(terrain, node) == node


@inline
def bed_of(terrain: Terrain, node: int) -> int:
    """The height of the bottom of a cell."""
    layout = terrain.layout
    level = level_index_of(layout, node) + layout.shape.lowest_level
    return metres_to_height(layout.shape, ground_at(terrain.ground, column_of(layout, node))) + level * LEVEL


@inline
def height_above(layout: Layout, node: int, base: int) -> int:
    """How far the bottom of a cell lies above that of a lower one in its column."""
    return level_index_of(layout, node - base) * LEVEL


@inline
def water_bed(terrain: Terrain, arrays: WaterArrays, base: int) -> int:
    """The height on which a span's water lies."""
    return int(bed_of(terrain, base) - arrays.hollow[base])


@inline
def above_bed(layout: Layout, arrays: WaterArrays, node: int, base: int) -> int:
    """How far the bottom of a cell lies above the bed of its span."""
    return int(height_above(layout, node, base) + arrays.hollow[base])


@inline
def depth_in(terrain: Terrain, arrays: WaterArrays, node: int) -> float:
    """From the bottom of an open cell up to the surface."""
    layout, base = terrain.layout, base_of(terrain, node)
    if arrays.volume[base] == 0:
        return 0.0
    return float(max(arrays.volume[base] / node_area(layout, node) - above_bed(layout, arrays, node, base), 0.0))


@routine
def headroom(terrain: Terrain, base: int) -> int:
    """The depth of water that fills a span."""
    top = top_of(terrain, base)
    return DEEPEST if is_highest(terrain, top) else height_above(terrain.layout, top, base) + LEVEL


@inline
def room_in(terrain: Terrain, arrays: WaterArrays, base: int) -> int:
    return int(headroom(terrain, base) * node_area(terrain.layout, base) - arrays.volume[base])


@inline
def show_level(terrain: Terrain, node: int, depth: int, slack: int) -> None:
    """Store a cell's water level for a depth above its bottom. It falls only once `slack` under its mark."""
    stored = wide(terrain.water_level[node])
    level = min(max(depth, 0) // SEVENTH, MAX_WATER_LEVEL)
    if level > stored or (level < stored and depth <= stored * SEVENTH - slack):
        note_change(terrain, node)
        terrain.water_level[node] = level


@routine
def show_span(terrain: Terrain, arrays: WaterArrays, base: int) -> None:
    """Store the exact water levels of a span that an edit changed."""
    layout = terrain.layout
    depth = arrays.volume[base] // node_area(layout, base)
    for node in range(base, top_of(terrain, base) + 1, layout.columns):
        show_level(terrain, node, depth - above_bed(layout, arrays, node, base), 0)
    patch = column_of(layout, base) >> CHUNK_BITS
    arrays.surveyed[patch], arrays.wet[patch], arrays.stirred[patch] = False, True, True


@inline
def set_volume(terrain: Terrain, arrays: WaterArrays, base: int, volume: int) -> int:
    """Edit a span's water, and return how much it gained."""
    gain = int(volume - arrays.volume[base])
    if gain != 0:
        arrays.volume[base] = volume
        arrays.disturbed[column_of(terrain.layout, base) >> CHUNK_BITS] = True
    show_span(terrain, arrays, base)
    return gain
