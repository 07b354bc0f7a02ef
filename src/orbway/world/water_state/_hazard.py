"""How dangerous water is to stand in: the classes of Australia's Guideline 7-3, by its depth and its speed."""

import numpy as np

from orbway.base._arrays import Bytes, Ints
from orbway.runtime._kernels import inline, kernel
from orbway.store._layout import column_of
from orbway.store._terrain import Terrain
from orbway.world.water_state._spans import WaterArrays, depth_in, height_step, is_highest, is_open, top_of

MOST_HAZARD = 6
_WET, _SPEED_COUNTS = 0.01, 0.05
"""Metres."""
_LIMITS = np.array([(0.3, 2, 0.3), (0.5, 2, 0.6), (1.2, 2, 0.6), (2, 2, 1), (4, 4, 4)]) * (1 + 1e-9)
"""[class - 1] is the most depth, speed and their product."""
_ROUNDING = 1 / 128
"""Of a step of height. Water that was poured to just a limit is within it."""


@inline
def danger_in(terrain: Terrain, arrays: WaterArrays, node: int) -> tuple[float, float, int]:
    """A cell's metres of water, their metres a second and its class. A dry one has neither speed nor class."""
    step = height_step(terrain.layout.shape)
    depth = depth_in(terrain, arrays, node) * step if is_open(terrain, node) else 0.0
    if depth < _WET - _ROUNDING * step or depth == 0:
        return depth, 0.0, 0
    is_outside = is_highest(terrain, top_of(terrain, node))
    speed = np.float64(arrays.speed[column_of(terrain.layout, node)]) if is_outside else 0.0
    least, felt, found = depth - _ROUNDING * step, speed if depth >= _SPEED_COUNTS else 0.0, 0
    while found < len(_LIMITS) and (
        least > _LIMITS[found, 0] or felt > _LIMITS[found, 1] or least * felt > _LIMITS[found, 2]
    ):
        found += 1
    return depth, speed, found + 1


@kernel
def hazards(terrain: Terrain, arrays: WaterArrays, nodes: Ints, out: Bytes) -> None:
    for index, node in enumerate(nodes):
        out[index] = danger_in(terrain, arrays, node)[2]
