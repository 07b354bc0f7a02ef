"""The horizon of a flat world's ground, which settles nearly all of a viewshed without lines.

A quadrant is taken a diagonal at a time, with the bearings of `_shadows.py`. A point's pitch is its height over the
eye, divided by k. The ground along a diagonal is straight from centre to corner, so its pitch is piecewise linear in
the bearing. So is the horizon, the greatest pitch so far, and each diagonal is merged into it.
"""

import math

from orbway.base._arrays import Bytes, Floats, Ints
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import column_indices, column_of, level_index_of
from orbway.world._cost import is_solid
from orbway.world.sight._line import GRAZE, SAME, height_in
from orbway.world.sight._scenery import (
    HIDDEN,
    SEEN,
    UNSURE,
    Scenery,
    column_at,
    corner_height,
    surface_of,
    survey_window,
)
from orbway.world.sight._shadows import quadrant_of

_END, _BASE, _RISE = range(3)
"""A piece of a horizon has the pitch base + rise · bearing, from the end of the last piece to its own."""
_NOTHING = -1e30
_BESIDE, _ROUNDING = 1e-13, 1e-10


@kernel
def survey_area(scenery: Scenery, slots: Ints, corner: tuple[int, int, int], seen: Bytes) -> tuple[bool, bool, bool]:
    return survey_window(scenery, slots, corner[0], corner[1], corner[2], seen.shape[0], seen.shape[1])


@inline
def _append(pieces: Floats, count: int, end: float, base: float, rise: float) -> int:
    """A full list only counts on."""
    if 0 < count <= len(pieces) and pieces[count - 1, _BASE] == base and pieces[count - 1, _RISE] == rise:
        count -= 1
    if count < len(pieces):
        pieces[unsigned(count), _END], pieces[unsigned(count), _BASE], pieces[unsigned(count), _RISE] = end, base, rise
    return count + 1


@routine
def _merge(old: Floats, new: Floats, ground: Floats, count: int, start: float) -> int:
    """Make `new` the higher of `old` and `count` pieces of ground that begin at `start`. Returns its length."""
    index = made = 0
    for piece in range(count):
        end, base, rise = ground[piece, _END], ground[piece, _BASE], ground[piece, _RISE]
        while start < end:
            while old[unsigned(index), _END] <= start:
                index += 1
            stop, old_base, old_rise = min(end, old[index, _END]), old[index, _BASE], old[index, _RISE]
            first, last = base - old_base + (rise - old_rise) * start, base - old_base + (rise - old_rise) * stop
            if first * last < 0:
                crossing = min(start + (stop - start) * first / (first - last), stop)
                made = _append(new, made, crossing, base if first > 0 else old_base, rise if first > 0 else old_rise)
                first = last
            is_higher = first + last > 0
            made = _append(new, made, stop, base if is_higher else old_base, rise if is_higher else old_rise)
            start = stop
    return made


@inline
def _set_piece(pieces: Floats, index: int, end: float, bearing: float, pitch: float, rise: float) -> None:
    is_hole = math.isnan(pitch)
    pieces[index, _END] = end
    pieces[index, _BASE], pieces[index, _RISE] = _NOTHING if is_hole else pitch - rise * bearing, 0 if is_hole else rise


@kernel
def sweep_quadrant(
    scenery: Scenery,
    slots: Ints,
    corner: tuple[int, int, int],
    quadrant: int,
    eye: int,
    first_node: int,
    heights: tuple[float, float],
    radius: float,
    is_built: bool,
    pieces: Floats,
    seen: Bytes,
) -> bool:
    """Mark the cells that the ground surely hides and, unless something `is_built`, those that it surely doesn't.

    Nothing may be dug. `pieces` is three lists, of over two for each cell of a diagonal. False if they are too short.
    """
    terrain, (_, left, top) = scenery.terrain, corner
    layout, curve = terrain.layout, scenery.curve
    _, u, v = column_indices(layout, column_of(layout, eye))
    sign_x, sign_y, across, down = quadrant_of(seen, u - left, v - top, quadrant)
    level = level_index_of(layout, first_node) + layout.shape.lowest_level
    own, lift = height_in(scenery, eye, heights[0]), level * layout.shape.level_height + heights[1] + GRAZE
    # The body's curve isn't straight from a centre to a corner, and is off by this much at the most.
    margin, reach = curve / 8 + _ROUNDING, (radius * SAME / layout.shape.cell_width) ** 2
    ground = pieces[2]
    pieces[1, 0, _END], pieces[1, 0, _BASE], pieces[1, 0, _RISE] = math.inf, _NOTHING, 0
    for k in range(1, across + down + 1):
        old, first, last, index, after = pieces[k & 1], max(k - across, 0), min(k, down), 0, math.nan
        for y in range(first, last + 1):
            x, bearing = k - y, y / k
            column = column_at(layout, slots, 0, left, top, u + sign_x * x, v + sign_y * y)
            centre, before, after = surface_of(scenery, column) - own - curve * (x * x + y * y), after, math.nan
            if not math.isnan(centre):
                if math.isnan(before):
                    before = corner_height(scenery, column, sign_x, -sign_y) - own
                    before -= curve * ((x + 0.5) ** 2 + (y - 0.5) ** 2)
                after = corner_height(scenery, column, -sign_x, sign_y) - own
                after -= curve * ((x - 0.5) ** 2 + (y + 0.5) ** 2)
            _set_piece(ground, 2 * (y - first), bearing, bearing, centre / k, 2 * (centre - before))
            _set_piece(ground, 2 * (y - first) + 1, (y + 0.5) / k, bearing, centre / k, 2 * (after - centre))

            while old[unsigned(index), _END] < bearing - _BESIDE:
                index += 1
            beside = index
            while old[unsigned(beside), _END] <= bearing + _BESIDE:
                beside += 1
            horizon = old[index, _BASE] + old[index, _RISE] * bearing
            over, state = (centre + lift) / k - horizon, UNSURE
            if math.isnan(centre) or x * x + y * y > reach:
                state = HIDDEN
            # A horizon has steps at the corners of holes, and a line through one has to be followed.
            elif abs(old[beside, _BASE] + old[beside, _RISE] * bearing - horizon) <= _ROUNDING:
                if over < -margin and not (is_built and is_solid(wide(terrain.tile[first_node + column]))):
                    state = HIDDEN
                elif over > margin and not is_built:
                    state = SEEN
            seen[unsigned(v - top + sign_y * y), unsigned(u - left + sign_x * x)] = state
        if _merge(old, pieces[~k & 1], ground, 2 * (last - first + 1), (first - 0.5) / k) > len(old):
            return False
    return True
