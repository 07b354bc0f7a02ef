"""Shadowcasting, which gives what lines would where the ground is level and they all stay in one level.

A quadrant is taken a diagonal at a time: the cells (x, y) from the eye with x + y = k. A bearing is y / k, and a
cell covers those within ½ / k of its own, so the shadows of square cells are exact.
"""

import math

from orbway.base._arrays import Bytes, Floats, Ints
from orbway.runtime._kernels import brief_kernel, inline, routine, unsigned, wide
from orbway.store._layout import column_indices, column_of
from orbway.store._terrain import ground_at
from orbway.world._cost import is_solid
from orbway.world.sight._line import SAME
from orbway.world.sight._scenery import HIDDEN, SEEN, Scenery, column_at, survey_window

_OPEN, _SOLID, _HOLE, _LIT = 0, 2, 4, 1
_ROUNDING = 1e-9


@inline
def quadrant_of(seen: Bytes, x: int, y: int, quadrant: int) -> tuple[int, int, int, int]:
    """Its signs along x and y, and how far the window reaches each way from (x, y)."""
    east, south = quadrant & 1, quadrant >> 1
    return 2 * east - 1, 2 * south - 1, seen.shape[1] - 1 - x if east else x, seen.shape[0] - 1 - y if south else y


@routine
def _light(cells: Bytes, eye_x: int, eye_y: int, quadrant: int, sectors: Floats) -> None:
    """`sectors` is a stack of the lit ones: the next diagonal, and the least and the greatest bearing."""
    sign_x, sign_y, across, down = quadrant_of(cells, eye_x, eye_y, quadrant)
    sectors[0, 0], sectors[0, 1], sectors[0, 2], count = 1, 0, 1, 1
    while count:
        count -= 1
        k, low, high = int(sectors[count, 0]), sectors[count, 1], sectors[count, 2]
        least, most, opened = low * k - _ROUNDING, high * k + _ROUNDING, -1
        first, last = max(math.ceil(least - 0.5), k - across), min(int(most + 0.5), down)
        for y in range(first, last + 2):
            is_open = False
            if y <= last:
                at = unsigned(eye_y + sign_y * y), unsigned(eye_x + sign_x * (k - y))
                is_open = not cells[at] & _SOLID
                cells[at] |= _LIT * (least <= y <= most)
            if is_open and opened < 0:
                opened = y
            elif not is_open and opened >= 0:
                sectors[count, 0], sectors[count, 1] = k + 1, max(low, (opened - 0.5) / k)
                sectors[count, 2], count, opened = min(high, (y - 0.5) / k), count + 1, -1


@inline
def _has_lit_front(cells: Bytes, x: int, y: int, eye_x: int, eye_y: int) -> bool:
    for front_y in range(max(y - 1, 0), min(y + 2, cells.shape[0])):
        for front_x in range(max(x - 1, 0), min(x + 2, cells.shape[1])):
            is_nearer = (front_x - eye_x) ** 2 + (front_y - eye_y) ** 2 < (x - eye_x) ** 2 + (y - eye_y) ** 2
            if cells[unsigned(front_y), unsigned(front_x)] == _OPEN | _LIT and is_nearer:
                return True
    return False


@brief_kernel
def cast_shadows(
    scenery: Scenery, slots: Ints, left: int, top: int, eye: int, radius: float, sectors: Floats, seen: Bytes
) -> bool:
    """Fill a flat world's window on the eye's level, if its ground is level. `sectors` has a row for each diagonal."""
    terrain, (rows, columns) = scenery.terrain, seen.shape
    layout = terrain.layout
    if not survey_window(scenery, slots, wide(0), left, top, rows, columns)[0]:
        return False
    _, u, v = column_indices(layout, column_of(layout, eye))
    eye_x, eye_y, first_node = u - left, v - top, eye - column_of(layout, eye)
    for y in range(rows):
        for x in range(columns):
            column = column_at(layout, slots, 0, left, top, left + x, top + y)
            kind = _SOLID * is_solid(wide(terrain.tile[unsigned(first_node + column)]))
            seen[y, x] = _HOLE if math.isnan(ground_at(terrain.ground, column)) else kind
    seen[eye_y, eye_x] |= _LIT
    for quadrant in range(4):
        _light(seen, eye_x, eye_y, quadrant, sectors)
    for y in range(rows):
        for x in range(columns):
            if seen[y, x] == _SOLID and _has_lit_front(seen, x, y, eye_x, eye_y):
                seen[y, x] |= _LIT
    reach = (radius * SAME / layout.shape.cell_width) ** 2
    for y in range(rows):
        for x in range(columns):
            is_seen = (seen[y, x] & (_HOLE | _LIT) == _LIT) & ((x - eye_x) ** 2 + (y - eye_y) ** 2 <= reach)
            seen[y, x] = SEEN if is_seen else HIDDEN
    return True
