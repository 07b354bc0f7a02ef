"""How a world's cells are numbered, and how kernels find their way among them.

patch   16 × 16 columns of one face, in a numbered slot
column  patch * 256 + (v % 16) * 16 + u % 16
node    one cell: level_index * columns + column, where level_index counts from the lowest level
chunk   a patch on one level: node // 256

A paged world hands out slots in the order of use, so no result may depend on a node's number: `node_rank` gives
an order that depends on coordinates alone.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Bools, Floats, Int32s, Ints, distinct
from orbway.geometry._cubesphere import Vector, fold_over_seam, tangents_to_direction
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V, Shape, distance_between
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import brief_kernel, inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct

SIDE_BITS = 4
SIDE = 1 << SIDE_BITS
CHUNK_BITS = 2 * SIDE_BITS
CHUNK = 1 << CHUNK_BITS

NO_COLUMN = NO_NODE = -1
"""As a neighbour: off the map, past a cube corner, or in a patch that isn't loaded."""

STEP_IN_PATCH = STEP_V * SIDE + STEP_U
"""[direction] is what to add to a column to get its neighbour in the same patch."""
FRAMED = SIDE + 2
"""The side of a patch with the ring of columns round it."""
RIM = 2 * FRAMED + 2 * SIDE
MOST_PATCHES_AROUND = 16
"""A patch touches more than eight where a seam meets the part-filled patches of a reversed edge."""

_SERIES_UP_TO = 0.02
"""Up to this tangent, three terms of its series give an angle to eleven digits."""


class Layout(Struct):
    """Where the columns are. It changes only when patches are loaded or dropped."""

    shape: Shape
    columns: int
    corner: Int32s
    """[patch] is the face, u and v of its first column."""
    ticks: Floats
    """On a planet, [patch, 0 for u or 1 for v] is the tangents of the 33 borders and centres across it."""
    rim: Int32s
    """[patch] is the ring of columns round it, as `rim_place` orders them. Within a patch, neighbours are offsets."""
    around: Int32s
    """[patch] lists the loaded patches that touch it, then -1."""
    surrounded: Bools
    """[patch] is set when every patch that touches it is loaded."""


@inline
def patch_key(shape: Shape, face: Any, u: Any, v: Any) -> Any:
    """Numbers every patch of a world, loaded or not. In a world that is held whole, it is also the slot."""
    across, down = (shape.width + SIDE - 1) >> SIDE_BITS, (shape.height + SIDE - 1) >> SIDE_BITS
    return (face * down + (v >> SIDE_BITS)) * across + (u >> SIDE_BITS)


def key_corners(shape: Shape, keys: Ints) -> Ints:
    """The face, u and v of the first columns of the patches with these keys."""
    row, across = np.divmod(keys, -(-shape.width // SIDE))
    face, down = np.divmod(row, -(-shape.height // SIDE))
    return np.stack([face, across * SIDE, down * SIDE], 1)


@inline
def place_in_patch(u: Any, v: Any) -> Any:
    return (v & (SIDE - 1)) * SIDE + (u & (SIDE - 1))


@inline
def column_of(layout: Layout, node: int) -> int:
    return node if node < layout.columns else node % layout.columns


@inline
def patch_of(layout: Layout, node: int) -> int:
    return column_of(layout, node) >> CHUNK_BITS


@inline
def level_index_of(layout: Layout, node: int) -> int:
    return 0 if node < layout.columns else node // layout.columns


@inline
def column_indices(layout: Layout, column: int) -> tuple[int, int, int]:
    """The face, u and v of a column."""
    patch = unsigned(column >> CHUNK_BITS)
    return (
        wide(layout.corner[patch, 0]),
        layout.corner[patch, 1] + (column & (SIDE - 1)),
        layout.corner[patch, 2] + ((column >> SIDE_BITS) & (SIDE - 1)),
    )


@kernel
def list_cells(layout: Layout, nodes: Ints, cells: Ints) -> None:
    """Fill `cells` with the rows that users see."""
    shape, last = layout.shape, cells.shape[1] - 1
    for row, node in enumerate(nodes):
        cells[row, 0], u, v = column_indices(layout, column_of(layout, node))
        cells[row, last - 2], cells[row, last - 1] = u + shape.origin_x, v + shape.origin_y
        cells[row, last] = level_index_of(layout, node) + shape.lowest_level


@inline
def rank_of(shape: Shape, level_index: Any, face: Any, u: Any, v: Any) -> Any:
    """A number that orders cells by level, face, v and u."""
    return ((level_index * 6 + face) * shape.height + v) * shape.width + u


@inline
def node_rank(layout: Layout, node: int) -> int:
    face, u, v = column_indices(layout, column_of(layout, node))
    return wide(rank_of(layout.shape, level_index_of(layout, node), face, u, v))


@inline
def extent_of(layout: Layout, patch: int) -> tuple[int, int]:
    """The columns across and down a patch that are on its face. The rest overhang, and are holes."""
    corner, shape = layout.corner, layout.shape
    return min(SIDE, shape.width - corner[unsigned(patch), 1]), min(SIDE, shape.height - corner[unsigned(patch), 2])


@inline
def is_on_rim(place: int, across: int, down: int) -> bool:
    """Whether a place in a patch of this extent has neighbours outside the patch."""
    u, v = place & (SIDE - 1), (place >> SIDE_BITS) & (SIDE - 1)
    return not (0 < u < across - 1 and 0 < v < down - 1)


@inline
def rim_place(u: int, v: int, down: int) -> int:
    """Where `rim` has the column at (u, v) from a patch's corner: the rows above and below, then the two sides."""
    if v < 0 or v >= down:
        return u + 1 + FRAMED * (v >= 0)
    return 2 * FRAMED + v + SIDE * (u >= 0)


@inline
def neighbor_of(layout: Layout, column: int, direction: int) -> int:
    """The column in one of the eight directions, or NO_COLUMN."""
    u = (column & (SIDE - 1)) + STEP_U[unsigned(direction)]
    v = ((column >> SIDE_BITS) & (SIDE - 1)) + STEP_V[unsigned(direction)]
    across, down = extent_of(layout, column >> CHUNK_BITS)
    if 0 <= u < across and 0 <= v < down:
        return column + wide(STEP_IN_PATCH[unsigned(direction)])
    return wide(layout.rim[unsigned(column >> CHUNK_BITS), unsigned(rim_place(u, v, down))])


@routine
def direction_to(layout: Layout, column: int, other: int) -> int:
    """The direction from `column` to `other`, or -1."""
    for direction in range(DIRECTIONS):
        if neighbor_of(layout, column, direction) == other:
            return direction
    return -1


@kernel
def list_neighbors(layout: Layout, columns: Ints, out: Int32s) -> None:
    """Fill `out`, indexed [row of `columns`, direction]. A column that overhangs its face has none."""
    for row, column in enumerate(columns):
        _, u, v = column_indices(layout, column)
        inside = u < layout.shape.width and v < layout.shape.height
        for direction in range(DIRECTIONS):
            out[row, direction] = neighbor_of(layout, column, direction) if inside else NO_COLUMN


@inline
def tick_of(layout: Layout, column: int, axis: int, half_cells: int) -> float:
    """Where a column's centre (0), or a border (-1 or 1), lies on one axis: as a tangent, or as plain u or v."""
    patch, index = unsigned(column >> CHUNK_BITS), (column >> (axis * SIDE_BITS)) & (SIDE - 1)
    if layout.shape.is_planet:
        return float(layout.ticks[patch, axis, unsigned(2 * index + 1 + half_cells)])
    return float(layout.corner[patch, 1 + axis] + index + 0.5 * half_cells)


@inline
def prefetch_ticks(layout: Layout, column: int) -> None:
    """Ask ahead for what `tick_of` reads."""
    for axis in range(2):
        index = (column >> (axis * SIDE_BITS)) & (SIDE - 1)
        prefetch(layout.ticks, (2 * (column >> CHUNK_BITS) + axis) * (2 * SIDE + 1) + 2 * index + 1)


@inline
def point_in(layout: Layout, column: int, u: int, v: int) -> Vector:
    """The surface point that lies `u` and `v` half cells, from -1 to 1, from a column's centre."""
    along_u, along_v = tick_of(layout, column, 0, u), tick_of(layout, column, 1, v)
    if layout.shape.is_planet:
        return tangents_to_direction(layout.corner[unsigned(column >> CHUNK_BITS), 0], along_u, along_v)
    return along_u, along_v, 1.0


@inline
def column_point(layout: Layout, column: int) -> Vector:
    """The surface point at a column's centre: a unit direction on a planet, (u, v, 1) on a flat world."""
    return point_in(layout, column, 0, 0)


@routine
def column_distance(layout: Layout, column: int, other: int) -> float:
    """Horizontal metres between the centres of two columns."""
    return float(distance_between(layout.shape, column_point(layout, column), column_point(layout, other)))


@inline
def step_length(layout: Layout, column: int, other: int, direction: int) -> float:
    """`column_distance` between neighbours, in cell widths, and to the bit the same from both ends."""
    shape = layout.shape
    if not shape.is_planet:
        return 1.0 if direction < SIDES else math.sqrt(2)
    if layout.corner[unsigned(column >> CHUNK_BITS), 0] == layout.corner[unsigned(other >> CHUNK_BITS), 0]:
        u, v = tick_of(layout, column, 0, 0), tick_of(layout, column, 1, 0)
        other_u, other_v = tick_of(layout, other, 0, 0), tick_of(layout, other, 1, 0)
        twist = u * other_v - other_u * v
        tangent = math.sqrt((u - other_u) ** 2 + (v - other_v) ** 2 + twist**2) / (1 + u * other_u + v * other_v)
        if tangent <= _SERIES_UP_TO:
            squared = tangent * tangent
            return tangent * (1 - squared * (1 / 3 - squared * 0.2)) * (shape.width * (2 / math.pi))
    return column_distance(layout, column, other) / shape.cell_width


@inline
def _slot_of(keys: Ints, slots: Ints, key: int) -> int:
    # Where every patch is loaded, a key's place is the key.
    low, high = (key, key) if 0 <= key < len(keys) and keys[key] == key else (0, len(keys))
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return int(slots[low]) if low < len(keys) and keys[low] == key else -1


@brief_kernel
def find_slots(keys: Ints, slots: Ints, wanted: Ints) -> None:
    """Turn `wanted` keys into the `slots` of the sorted `keys`, or into -1."""
    for index, key in enumerate(wanted):
        wanted[index] = _slot_of(keys, slots, key)


@inline
def cell_at(shape: Shape, face: int, u: int, v: int) -> tuple[int, int, int]:
    """The cell meant by (u, v), which may be one step off `face`. The face is -1 where there is none."""
    if 0 <= u < shape.width and 0 <= v < shape.height:
        return face, u, v
    return fold_over_seam(face, u, v, shape.width) if shape.is_planet else (-1, u, v)


@kernel
def join_patches(layout: Layout, patches: Ints, keys: Ints, slots: Ints, touching: Ints) -> None:
    """Fill the rims of `patches`, given the sorted `keys` of the loaded patches and their `slots`.

    `touching`, indexed like `around`, gets the keys of the patches round each, loaded or not.
    """
    for patch in patches:
        face, left, top = column_indices(layout, patch * CHUNK)
        across, down = extent_of(layout, patch)
        for index in range(MOST_PATCHES_AROUND):
            touching[patch, index] = layout.around[patch, index] = -1
        for place in range(RIM):
            layout.rim[patch, place] = NO_COLUMN
        count = loaded = 0
        last_key = last_slot = -1
        for v in range(-1, down + 1):
            for u in range(-1, across + 1, across + 1 if 0 <= v < down else 1):
                other_face, other_u, other_v = cell_at(layout.shape, face, left + u, top + v)
                if other_face < 0:
                    continue
                key = patch_key(layout.shape, other_face, other_u, other_v)
                if key != last_key:
                    index = 0
                    while index < count and touching[patch, index] != key:
                        index += 1
                    last_key, last_slot = key, _slot_of(keys, slots, key)
                    if index == count:
                        touching[patch, count], layout.around[patch, loaded] = key, last_slot
                        count, loaded = count + 1, loaded + (last_slot >= 0)
                if last_slot >= 0:
                    layout.rim[patch, rim_place(u, v, down)] = last_slot * CHUNK + place_in_patch(other_u, other_v)
        layout.surrounded[patch] = loaded == count


def with_patches_around(layout: Layout, patches: Ints, rings: int = 1) -> Ints:
    """`patches` and the loaded patches within `rings` of them, sorted if there are any rings."""
    for _ in range(rings):
        around = layout.around[patches]
        patches = distinct(patches, around[around >= 0])
    return patches
