"""Reading a world's water: how deep it is, and which way it would run."""

import math

from orbway.base._arrays import Floats, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, kernel, routine
from orbway.store._layout import CHUNK, NO_NODE, Layout, column_of, column_point, neighbor_of
from orbway.store._terrain import Terrain
from orbway.world.water_state._spans import (
    LEAST_DROP,
    WaterArrays,
    base_of,
    bed_of,
    depth_in,
    height_step,
    is_base,
    is_open,
    next_cell,
    node_area,
    room_in,
    top_of,
    water_bed,
)

_CANCELLED = 0.01
"""On a crest the pulls cancel to less than this share of the strongest, and say nothing of the way."""


@kernel
def water_depths(terrain: Terrain, arrays: WaterArrays, nodes: Ints, out: Floats) -> None:
    for index, node in enumerate(nodes):
        if is_open(terrain, node):
            out[index] = depth_in(terrain, arrays, node) * height_step(terrain.layout.shape)


@inline
def _surface(terrain: Terrain, arrays: WaterArrays, base: int) -> int:
    return int(water_bed(terrain, arrays, base) + arrays.volume[base] // node_area(terrain.layout, base))


@routine
def _drop(terrain: Terrain, arrays: WaterArrays, base: int, side: int) -> float:
    """Metres from a span's surface down to the lowest that it can pour into on one side, or 0."""
    drop = 0
    for node in range(base, top_of(terrain, base) + 1, terrain.layout.columns):
        other = next_cell(terrain, node, side)
        if other != NO_NODE:
            other = base_of(terrain, other)
            if room_in(terrain, arrays, other) >= node_area(terrain.layout, other):
                drop = max(drop, _surface(terrain, arrays, base) - _surface(terrain, arrays, other))
    return drop * height_step(terrain.layout.shape) if drop >= LEAST_DROP else 0.0


@inline
def _toward(layout: Layout, column: int, side: int, weight: float) -> Vector:
    """`weight` times the level way from a column to its neighbour, in metres."""
    here, there = column_point(layout, column), column_point(layout, neighbor_of(layout, column, side))
    scale = weight * (layout.shape.radius if layout.shape.is_planet else layout.shape.cell_width)
    return (there[0] - here[0]) * scale, (there[1] - here[1]) * scale, (there[2] - here[2]) * scale


@routine
def _run_off(terrain: Terrain, arrays: WaterArrays, base: int) -> tuple[Vector, float]:
    """The level part and the fall of the way that water leaves a span, in proportion."""
    layout, column = terrain.layout, column_of(terrain.layout, base)
    x = y = z = fall = steepest = 0.0
    best = (0.0, 0.0, 0.0)
    for side in range(SIDES):
        drop = _drop(terrain, arrays, base, side)
        if drop > 0:
            pull = _toward(layout, column, side, drop)
            x, y, z, fall = x + pull[0], y + pull[1], z + pull[2], fall + drop * drop
            if drop > steepest:
                steepest, best = drop, pull
    if math.sqrt(x * x + y * y + z * z) < _CANCELLED * steepest * layout.shape.cell_width:
        return best, steepest * steepest
    return (x, y, z), fall


@kernel
def flow_directions(terrain: Terrain, arrays: WaterArrays, nodes: Ints, out: Floats) -> None:
    layout = terrain.layout
    for index, node in enumerate(nodes):
        if not is_open(terrain, node):
            continue
        base = base_of(terrain, node)
        if _surface(terrain, arrays, base) < bed_of(terrain, node):
            along, fall = (0.0, 0.0, 0.0), 1.0
        else:
            along, fall = _run_off(terrain, arrays, base)
        if fall > 0:
            up = column_point(layout, column_of(layout, node)) if layout.shape.is_planet else (0.0, 0.0, 1.0)
            x, y, z = along[0] - fall * up[0], along[1] - fall * up[1], along[2] - fall * up[2]
            length = math.sqrt(x * x + y * y + z * z)
            out[index, 0], out[index, 1], out[index, 2] = x / length, y / length, z / length


@kernel
def misplaced_water(terrain: Terrain, arrays: WaterArrays, patches: Ints) -> bool:
    """Whether any volume in `patches` is off the base of a span, or more than it holds. Also fills in `wet`."""
    for patch in patches:
        for first in range(patch * CHUNK, len(arrays.volume), terrain.layout.columns):
            for node in range(first, first + CHUNK):
                if arrays.volume[node] != 0:
                    arrays.wet[patch] = True
                    if not is_base(terrain, node) or room_in(terrain, arrays, node) < 0:
                        return True
    return False
