"""The water's velocity in a cell, from the speeds over its four faces."""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import CHUNK_BITS, column_of
from orbway.store._terrain import Terrain
from orbway.water._charting import axis_of, face_width
from orbway.water._lanes import NEGLIGIBLE, larger, smaller
from orbway.water._sheet import DEPTH, FLOW, FRAME, ROW, SKEW, SPEED, WIDTH, Sheet, face_of, place_in_frame
from orbway.world.water_state._spans import WaterArrays, base_of, column_area, depth_in, is_highest, is_open, top_of

_F = np.float32


@inline
def _felt(state: Array, face: int, section: Any) -> Any:
    """A face's speed, in a cell whose water has this section. A thin jet into a deep pool doesn't speed it all."""
    most = abs(state[FLOW + face]) / larger(section, NEGLIGIBLE)
    return larger(smaller(state[SPEED + face], most), -most)


@inline
def speed_at(state: Array, metrics: Array, at: int) -> Any:
    """In a frame that is gauged."""
    depth, skew = state[DEPTH + at], metrics[SKEW + at]
    u = _felt(state, at, depth * metrics[WIDTH + at]) + _felt(state, at - 1, depth * metrics[WIDTH + at - 1])
    south, north = FRAME + at, FRAME + at - ROW
    v = _felt(state, south, depth * metrics[WIDTH + south]) + _felt(state, north, depth * metrics[WIDTH + north])
    across = v * np.sqrt(_F(1) + skew * skew) + skew * u
    return np.sqrt(u * u + across * across) * (_F(0.5) if depth > 0 else _F(0))


@kernel
def velocities(terrain: Terrain, arrays: WaterArrays, sheet: Sheet, nodes: Ints, out: Floats) -> None:
    layout = terrain.layout
    for index, node in enumerate(nodes):
        if not (
            is_open(terrain, node) and is_highest(terrain, top_of(terrain, node)) and depth_in(terrain, arrays, node)
        ):
            continue
        column = column_of(layout, node)
        state, at = sheet.state[column >> CHUNK_BITS], wide(place_in_frame(column))
        depth = arrays.volume[base_of(terrain, node)] / column_area(layout, column)
        east, south = axis_of(layout, column, wide(1)), axis_of(layout, column, wide(2))
        sine = math.sqrt(1 - (east[0] * south[0] + east[1] * south[1] + east[2] * south[2]) ** 2)
        for side in range(4):
            speed = _felt(state, face_of(at, side)[0], _F(depth * face_width(layout, column, side)))
            for axis in range(3):
                out[index, axis] += speed * layout.shape.cell_width / (2 * sine) * (east if side & 1 else south)[axis]
