"""A world's arrays, and how kernels find their way around them.

patch   16 × 16 columns of one face, in a numbered slot
column  patch * 256 + (v % 16) * 16 + u % 16
node    one cell: level_index * columns + column, where level_index counts from the lowest level
chunk   a patch on one level: node // 256

Arrays are allocated once, as zeros, and never move. Pages that nothing writes take no memory, so an empty
level or an unused slot is nearly free. Slots of a lazy world are handed out in the order of use, so no
result may depend on a node's number: `node_rank` gives an order that depends on coordinates alone.
"""

from typing import NamedTuple

from orbway._arrays import Bools, Bytes, Floats, Int32s, Ints
from orbway._kernels import inline, wide
from orbway.geometry._cubesphere import Vector, tangents_to_direction
from orbway.geometry._shape import DIRECTIONS, Shape

SIDE_BITS = 4
SIDE = 1 << SIDE_BITS
CHUNK_BITS = 2 * SIDE_BITS
CHUNK = 1 << CHUNK_BITS

NO_COLUMN = -1
"""In `neighbor`: off the map, past a cube corner, or in a patch that isn't loaded."""

MOST_PATCHES_AROUND = 16
"""A patch touches more than eight where a seam meets the part-filled patches of a reversed edge."""


class Layout(NamedTuple):
    """Where the columns are. It changes only when a lazy world loads or drops patches."""

    shape: Shape
    columns: int
    corner: Int32s
    """[patch] is the face, u and v of its first column."""
    ticks: Floats
    """[patch, 0 for u or 1 for v] is the 33 borders and centres across it: tangents, or plain u and v."""
    neighbor: Int32s
    """[column, direction] is a column or NO_COLUMN."""
    around: Int32s
    """[patch] lists the loaded patches that touch it, then -1."""
    surrounded: Bools
    """[patch] is set when every patch that touches it is loaded."""


class Terrain(NamedTuple):
    """What the cells hold."""

    layout: Layout
    ground: Floats
    """[column] in metres. NaN marks a hole, and the columns of a patch that overhang its face."""
    tile: Bytes
    base_cost: Bytes
    """[node] from `set_cost`, or 0 for the tile's own."""
    water_level: Bytes
    wetness: Bytes
    snow: Bytes
    stamp: Ints
    """[chunk] grows whenever a tile, a cost or a condition's level in it changes."""
    ground_stamp: Ints
    """[patch] grows whenever its ground changes, or it is loaded or dropped."""
    version: Ints
    """[0] grows with every stamp, so that a reader can tell at once that nothing changed."""


@inline
def column_of(layout: Layout, node: int) -> int:
    return node if node < layout.columns else node % layout.columns


@inline
def level_index_of(layout: Layout, node: int) -> int:
    return 0 if node < layout.columns else node // layout.columns


@inline
def column_indices(layout: Layout, column: int) -> tuple[int, int, int]:
    """The face, u and v of a column."""
    patch = column >> CHUNK_BITS
    return (
        wide(layout.corner[patch, 0]),
        layout.corner[patch, 1] + (column & (SIDE - 1)),
        layout.corner[patch, 2] + ((column >> SIDE_BITS) & (SIDE - 1)),
    )


@inline
def node_rank(layout: Layout, node: int) -> int:
    """A number that orders cells by level, face, v and u."""
    face, u, v = column_indices(layout, column_of(layout, node))
    return ((level_index_of(layout, node) * 6 + face) * layout.shape.height + v) * layout.shape.width + u


@inline
def column_spot(layout: Layout, column: int) -> Vector:
    """A column's centre: a unit direction on a planet, (u, v, 1) on a flat world."""
    patch = column >> CHUNK_BITS
    along_u = layout.ticks[patch, 0, 2 * (column & (SIDE - 1)) + 1]
    along_v = layout.ticks[patch, 1, 2 * ((column >> SIDE_BITS) & (SIDE - 1)) + 1]
    if layout.shape.is_planet:
        return tangents_to_direction(layout.corner[patch, 0], along_u, along_v)
    return along_u, along_v, 1.0


@inline
def direction_to(layout: Layout, column: int, other: int, guess: int) -> int:
    """The direction from `column` to `other`, or -1. `guess` is tried first; only a seam makes it wrong."""
    if layout.neighbor[column, guess] == other:
        return guess
    for direction in range(DIRECTIONS):
        if layout.neighbor[column, direction] == other:
            return direction
    return -1


@inline
def stamp_node(terrain: Terrain, node: int) -> None:
    """Tell the world's readers that a cell changed."""
    terrain.stamp[node >> CHUNK_BITS] += 1
    terrain.version[0] += 1
