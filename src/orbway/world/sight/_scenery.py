"""The ground as sight meets it, and a summary of each patch that lets a line pass over it unread."""

import math

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.geometry._shape import EAST, NORTH, SOUTH, WEST
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import (
    CHUNK,
    NO_COLUMN,
    RIM,
    SIDE_BITS,
    Layout,
    neighbor_of,
    patch_key,
    place_in_patch,
)
from orbway.store._terrain import VERSION, Terrain, ground_at
from orbway.store._tiles import FLOOR
from orbway.world._cost import is_solid

HIDDEN, SEEN, UNSURE = range(3)
"""What a viewshed knows of a cell."""


class Scenery(Struct):
    terrain: Terrain
    sea: float
    """The height of the sea's surface, or -inf."""
    curve: float
    """The metres by which a flat world's body falls away over one cell. They grow with the distance squared."""
    is_voxel: bool
    paged: Ints
    """[0] grows when patches are loaded or dropped."""
    surveyed: Ints
    """[patch] tells for which state of the world the next four hold."""
    lowest: Floats
    highest: Floats
    """[patch] bounds the ground in it and in the ring round it."""
    built: Floats
    """[patch] is how far its solids and floors reach above the ground."""
    dug: Bools
    """[patch] is set if any cell below the ground is open."""


def make_scenery(terrain: Terrain, sea: float, curve: float, is_voxel: bool) -> Scenery:
    patches = terrain.layout.columns // CHUNK
    counts = np.zeros(1, np.int64), np.zeros(patches, np.int64)
    heights = np.zeros(patches), np.zeros(patches), np.zeros(patches)
    return Scenery(terrain, sea, curve, is_voxel, *counts, *heights, np.zeros(patches, np.bool_))


@inline
def column_at(layout: Layout, slots: Ints, face: int, left: int, top: int, u: int, v: int) -> int:
    """`slots` is a grid of the patches from the one at (left, top) on. It is empty in a world that is held whole."""
    if len(slots):
        patch = slots[unsigned((v >> SIDE_BITS) - (top >> SIDE_BITS)), unsigned((u >> SIDE_BITS) - (left >> SIDE_BITS))]
    else:
        patch = patch_key(layout.shape, face, u, v)
    return wide(patch * CHUNK + place_in_patch(u, v))


@inline
def surface_of(scenery: Scenery, column: int) -> float:
    """The height of a column's ground, or of the sea over it. NaN in a hole."""
    terrain = scenery.terrain
    height, layout = ground_at(terrain.ground, column), terrain.layout
    if height < scenery.sea and terrain.water_level[unsigned(column - layout.shape.lowest_level * layout.columns)]:
        return scenery.sea
    return height


@routine
def corner_height(scenery: Scenery, column: int, toward_u: int, toward_v: int) -> float:
    """The mean of the columns that meet at a corner, without holes."""
    along_u, along_v = EAST if toward_u > 0 else WEST, SOUTH if toward_v > 0 else NORTH
    diagonal = 4 + (along_u if toward_u == toward_v else along_v)
    total, count = surface_of(scenery, column), 1
    for direction in (wide(along_u), wide(along_v), wide(diagonal)):
        other = neighbor_of(scenery.terrain.layout, column, direction)
        height = math.nan if other == NO_COLUMN else surface_of(scenery, other)
        if not math.isnan(height):
            total, count = total + height, count + 1
    return total / count


@inline
def surface_in(scenery: Scenery, column: int, u: float, v: float) -> float:
    """At an offset of up to half a cell from its centre, on the four triangles from there to its corners."""
    own = height = surface_of(scenery, column)
    toward_u, toward_v = 1 if u > 0 else -1, 1 if v > 0 else -1
    near, far = abs(u) + abs(v), abs(u) - abs(v)
    if near > 1e-9:
        height += near * (corner_height(scenery, column, wide(toward_u), wide(toward_v)) - own)
    if abs(far) > 1e-9:
        turn = 1 if far > 0 else -1
        height += abs(far) * (corner_height(scenery, column, wide(toward_u * turn), wide(-toward_v * turn)) - own)
    return height


@routine
def _survey(scenery: Scenery, patch: int) -> None:
    terrain, lowest, highest = scenery.terrain, math.inf, -math.inf
    layout, shape = terrain.layout, terrain.layout.shape
    for place in range(CHUNK + RIM):
        column = patch * CHUNK + place if place < CHUNK else wide(layout.rim[patch, place - CHUNK])
        height = math.nan if column == NO_COLUMN else surface_of(scenery, column)
        if not math.isnan(height):
            lowest, highest = min(lowest, height), max(highest, height)
    built, dug = 0, False
    for level in range(shape.lowest_level, shape.lowest_level + shape.levels):
        first, solids, floors = (level - shape.lowest_level) * layout.columns + patch * CHUNK, 0, 0
        for place in range(CHUNK):
            tile = wide(terrain.tile[unsigned(first + place)])
            solids, floors = solids + is_solid(tile), floors + (tile == FLOOR)
        dug |= level < 0 and solids < CHUNK
        if solids or floors:
            built = max(built, level + (solids > 0))
    scenery.lowest[patch], scenery.highest[patch] = lowest, highest
    scenery.built[patch], scenery.dug[patch] = built * shape.level_height, dug


@inline
def survey(scenery: Scenery, patch: int) -> None:
    """Bring a patch's summary up to date."""
    now = scenery.terrain.journal.state[VERSION] + scenery.paged[0] + 1
    if scenery.surveyed[unsigned(patch)] != now:
        _survey(scenery, patch)
        scenery.surveyed[unsigned(patch)] = now


@routine
def survey_window(
    scenery: Scenery, slots: Ints, face: int, left: int, top: int, rows: int, columns: int
) -> tuple[bool, bool, bool]:
    """Whether its ground is level, whether anything is built on it, and whether anything is dug."""
    lowest, highest, built, dug = math.inf, -math.inf, False, False
    for down in range(top >> SIDE_BITS, ((top + rows - 1) >> SIDE_BITS) + 1):
        for across in range(left >> SIDE_BITS, ((left + columns - 1) >> SIDE_BITS) + 1):
            u, v = across << SIDE_BITS, down << SIDE_BITS
            patch = column_at(scenery.terrain.layout, slots, face, left, top, u, v) // CHUNK
            survey(scenery, patch)
            lowest, highest = min(lowest, scenery.lowest[patch]), max(highest, scenery.highest[patch])
            built, dug = built or scenery.built[patch] > 0, dug or scenery.dug[patch]
    return lowest == highest, built, dug
