"""The water's velocity in a cell, from the flows over its four faces."""

import math

from orbway.base._arrays import Floats, Ints
from orbway.geometry._shape import SIDES, STEP_U, STEP_V
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK_BITS, column_of, point_in
from orbway.store._terrain import Terrain
from orbway.water._inertial import MOST_FROUDE, gravity_in
from orbway.water._sheet import FLOW_U, Sheet, face_of, face_width, place_in_frame
from orbway.world.water_state._spans import (
    FULL_AREA,
    WaterArrays,
    base_of,
    column_area,
    height_above,
    is_highest,
    is_open,
    top_of,
)


@kernel
def velocities(terrain: Terrain, arrays: WaterArrays, sheet: Sheet, nodes: Ints, out: Floats) -> None:
    """Each outflow times the way from the centre to its face, summed and over the volume, is the mean velocity."""
    layout, shape = terrain.layout, terrain.layout.shape
    for index, node in enumerate(nodes):
        if not (is_open(terrain, node) and is_highest(terrain, top_of(terrain, node))):
            continue
        base, column = base_of(terrain, node), column_of(layout, node)
        volume, area = arrays.volume[base], column_area(layout, column)
        if volume <= height_above(layout, node, base) * area:
            continue
        centre, x, y, z = point_in(layout, column, wide(0), wide(0)), 0.0, 0.0, 0.0
        for side in range(SIDES):
            face, sign = face_of(wide(place_in_frame(column)), side)
            outflow = sign * sheet.state[column >> CHUNK_BITS, FLOW_U + face] * face_width(layout, column, side)
            middle = point_in(layout, column, wide(STEP_U[side]), wide(STEP_V[side]))
            x, y = x + outflow * (middle[0] - centre[0]), y + outflow * (middle[1] - centre[1])
            z += outflow * (middle[2] - centre[2])
        up = x * centre[0] + y * centre[1] + z * centre[2] if shape.is_planet else 0.0
        x, y, z = x - up * centre[0], y - up * centre[1], z - up * centre[2]
        scale = FULL_AREA / volume * (shape.radius if shape.is_planet else shape.cell_width)
        # A cell that a front has only just reached holds next to nothing of what runs into it.
        most = MOST_FROUDE * math.sqrt(gravity_in(shape) * volume / area) * shape.cell_width
        scale = min(scale, most / max(math.sqrt(x * x + y * y + z * z), 1e-300))
        out[index, 0], out[index, 1], out[index, 2] = x * scale, y * scale, z * scale
