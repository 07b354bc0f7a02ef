"""The one rule of sight: whether the straight line from an eye to a target is clear.

The line is followed through every column that it crosses. The ground is judged where the line crosses a column's
diagonal, as GRASS does, and solids and floors all along it. Through a corner, it takes both sides to block it.
A place on the line is its share `t` of the way, from 0 to 1.
"""

import math
from typing import NamedTuple

from orbway.base._arrays import Bools, Bytes, Ints
from orbway.geometry._cubesphere import NORMAL, U_AXIS, V_AXIS, along_axis
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SOUTH, WEST, Shape
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    NO_COLUMN,
    SIDE,
    Layout,
    column_distance,
    column_of,
    column_point,
    extent_of,
    level_index_of,
    neighbor_of,
    tick_of,
)
from orbway.store._tiles import FLOOR
from orbway.world._cost import is_solid
from orbway.world.sight._scenery import HIDDEN, SEEN, UNSURE, Scenery, column_at, surface_in, surface_of, survey

GRAZE = 1e-6
"""Both ends are lifted by these metres, so that a line which only touches the ground clears it."""
SAME = 1 + 1e-9
"""Distances within this factor are equal."""
_CORNER = 1e-6
"""A line that comes within these cells of a corner goes through it."""
_CLEAR, _NOT_LOADED = -1, -2
"""In place of the column that blocks a line."""


class _Line(NamedTuple):
    start: tuple[float, float, float]
    """From a planet's centre, or (u, v, height)."""
    span: tuple[float, float, float]
    sag: float
    lowest: float
    """The `t` at which it is lowest."""
    tie: float
    """`_CORNER` as a `t`."""
    first: int
    last: int
    is_over_ground: bool


class _Axis(NamedTuple):
    """On one face, a line is at the tick (start + t · step) / (depth + t · sink), and moves toward `sign`."""

    start: float
    step: float
    depth: float
    sink: float
    sign: int


@routine
def height_in(scenery: Scenery, node: int, height: float) -> float:
    """The elevation of a point over a cell's floor. That of an open cell stays under its ceiling."""
    terrain = scenery.terrain
    layout, shape = terrain.layout, terrain.layout.shape
    above, room = node + layout.columns, shape.level_height
    if not is_solid(wide(terrain.tile[node])):
        while above < len(terrain.tile) and room < height + 2 * GRAZE:
            if is_solid(wide(terrain.tile[above])) or terrain.tile[above] == FLOOR:
                height = room - 2 * GRAZE
            above, room = above + layout.columns, room + shape.level_height
    level = level_index_of(layout, node) + shape.lowest_level
    return float(surface_of(scenery, column_of(layout, node)) + level * shape.level_height + height + GRAZE)


@inline
def _point(scenery: Scenery, node: int, height: float) -> tuple[float, float, float]:
    layout, elevation = scenery.terrain.layout, height_in(scenery, node, height)
    x, y, z = column_point(layout, column_of(layout, node))
    if layout.shape.is_planet:
        radius = layout.shape.radius + elevation
        return x * radius, y * radius, z * radius
    return x, y, elevation


@inline
def _line(scenery: Scenery, first: int, last: int, height: float, target_height: float) -> _Line:
    layout = scenery.terrain.layout
    start, end = _point(scenery, first, height), _point(scenery, last, target_height)
    x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    if layout.shape.is_planet:
        squared, sag = max(x * x + y * y + z * z, 1e-30), 0.0
        lowest = -(start[0] * x + start[1] * y + start[2] * z) / squared
        cells = math.sqrt(squared) / layout.shape.cell_width
    else:
        cells, sag = math.sqrt(x * x + y * y), scenery.curve * (x * x + y * y)
        lowest = (sag - z) / (2 * sag) if sag > 0 else 1.0 * (z < 0)
    is_over_ground = min(first, last) >= -layout.shape.lowest_level * layout.columns and not scenery.is_voxel
    return _Line(start, (x, y, z), sag, lowest, _CORNER / max(cells, 1.0), first, last, is_over_ground)


@inline
def _elevation(shape: Shape, line: _Line, t: float) -> float:
    x, y, z = line.start[0] + t * line.span[0], line.start[1] + t * line.span[1], line.start[2] + t * line.span[2]
    return math.sqrt(x * x + y * y + z * z) - shape.radius if shape.is_planet else z - line.sag * t * (1 - t)


@inline
def _passes_over(scenery: Scenery, line: _Line, patch: int, since: float, until: float) -> bool:
    """Whether a stretch of the line is above all that is in a surveyed patch."""
    least = _elevation(scenery.terrain.layout.shape, line, min(max(line.lowest, since), until))
    return bool(least > scenery.highest[unsigned(patch)] + scenery.built[unsigned(patch)])


@inline
def _axis(start: float, step: float, depth: float, sink: float) -> _Axis:
    return _Axis(start, step, depth, sink, wide(1 if step * depth >= start * sink else -1))


@inline
def _axes(layout: Layout, line: _Line, column: int) -> tuple[_Axis, _Axis]:
    start, span = line.start, line.span
    if not layout.shape.is_planet:
        return _axis(start[0], span[0], 1.0, 0.0), _axis(start[1], span[1], 1.0, 0.0)
    face = layout.corner[unsigned(column >> CHUNK_BITS), 0]
    depth, sink = along_axis(face, NORMAL, start), along_axis(face, NORMAL, span)
    return (
        _axis(along_axis(face, U_AXIS, start), along_axis(face, U_AXIS, span), depth, sink),
        _axis(along_axis(face, V_AXIS, start), along_axis(face, V_AXIS, span), depth, sink),
    )


@inline
def _when(axis: _Axis, tick: float, never: float) -> float:
    rate = axis.step - tick * axis.sink
    # Rounding mustn't take a line that runs along a seam to and fro across it.
    is_nearing = axis.sign * rate > 1e-13 * (abs(axis.step) + abs(axis.sink))
    return (tick * axis.depth - axis.start) / rate if is_nearing else never


@inline
def _exits(layout: Layout, u: _Axis, v: _Axis, column: int) -> tuple[float, float]:
    return _when(u, tick_of(layout, column, 0, u.sign), math.inf), _when(
        v, tick_of(layout, column, 1, v.sign), math.inf
    )


@inline
def _offset(layout: Layout, axis: _Axis, index: int, column: int, t: float) -> float:
    """From a column's centre, in cells."""
    tick, centre = axis.start + t * axis.step, tick_of(layout, column, index, 0)
    if not layout.shape.is_planet:
        return tick - centre
    width = tick_of(layout, column, index, 1) - tick_of(layout, column, index, -1)
    return (tick / max(axis.depth + t * axis.sink, 1e-30) - centre) / width


@routine
def _meets_tiles(scenery: Scenery, line: _Line, column: int, low: float, high: float) -> bool:
    """Whether a solid or a floor lies between two heights over a column's ground."""
    terrain = scenery.terrain
    shape = terrain.layout.shape
    first, last = (low / shape.level_height - shape.lowest_level, high / shape.level_height - shape.lowest_level)
    if first < 0:
        return True
    for index in range(int(min(first, shape.levels)), int(min(last, shape.levels - 1)) + 1):
        node = index * terrain.layout.columns + column
        tile = wide(terrain.tile[unsigned(node)])
        if (tile == FLOOR and index > first) or (is_solid(tile) and node != line.first and node != line.last):
            return True
    return False


@routine
def _blocks(scenery: Scenery, line: _Line, column: int, since: float, until: float) -> bool:
    """Whether a column blocks the stretch of the line that is in it."""
    layout, patch, ground = scenery.terrain.layout, column >> CHUNK_BITS, surface_of(scenery, column)
    survey(scenery, patch)
    if math.isnan(ground) or _passes_over(scenery, line, patch, since, until):
        return False
    u, v = _axes(layout, line, column)
    u_in, v_in = _offset(layout, u, 0, column, since), _offset(layout, v, 1, column, since)
    u_out, v_out = _offset(layout, u, 0, column, until), _offset(layout, v, 1, column, until)
    before, after = u.sign * u_in + v.sign * v_in, u.sign * u_out + v.sign * v_out
    share = min(max(before / (before - after), 0.0), 1.0) if after > before else 0.0
    is_level = scenery.lowest[unsigned(patch)] == scenery.highest[unsigned(patch)]
    middle = _elevation(layout.shape, line, since + share * (until - since)) - (
        ground
        if is_level
        else surface_in(scenery, column, u_in + share * (u_out - u_in), v_in + share * (v_out - v_in))
    )
    if line.is_over_ground and not (scenery.built[unsigned(patch)] or scenery.dug[unsigned(patch)]):
        return middle < 0
    entering = _elevation(layout.shape, line, since) - (ground if is_level else surface_in(scenery, column, u_in, v_in))
    leaving = _elevation(layout.shape, line, until) - (
        ground if is_level else surface_in(scenery, column, u_out, v_out)
    )
    low = min(entering, middle, leaving)
    low = max(low, 0.0) if line.is_over_ground and middle >= 0 else low
    return _meets_tiles(scenery, line, column, low, max(entering, middle, leaving))


@inline
def _leap(scenery: Scenery, line: _Line, u: _Axis, v: _Axis, column: int, since: float) -> int:
    """The last column that the line crosses in this one's patch, if it passes over all of them. Else NO_COLUMN."""
    layout, patch = scenery.terrain.layout, column >> CHUNK_BITS
    across, down = extent_of(layout, patch)
    farthest = patch * CHUNK + (down - 1) * SIDE * (v.sign > 0) + (across - 1) * (u.sign > 0)
    by_u, by_v = _exits(layout, u, v, farthest)
    until = min(by_u, by_v, 1.0)
    survey(scenery, patch)
    if not _passes_over(scenery, line, patch, since, until):
        return NO_COLUMN
    for axis, index, stride in ((u, wide(0), wide(1)), (v, wide(1), wide(SIDE))):
        t = until - line.tie
        tick = (axis.start + t * axis.step) / (axis.depth + t * axis.sink)
        while (column ^ farthest) & (stride * (SIDE - 1)):
            if axis.sign * (tick - tick_of(layout, column, index, axis.sign)) <= 0:
                break
            column += axis.sign * stride
    return column


@routine
def _blocker(scenery: Scenery, line: _Line) -> int:
    """The first column that blocks the line, _CLEAR or _NOT_LOADED."""
    layout = scenery.terrain.layout
    column, since, patch, beside = column_of(layout, line.first), 0.0, wide(-1), wide(NO_COLUMN)
    u, v = _axes(layout, line, column)
    while True:
        leapt = wide(NO_COLUMN)
        if column >> CHUNK_BITS != patch:
            patch = column >> CHUNK_BITS
            if not layout.surrounded[unsigned(patch)]:
                return _NOT_LOADED
            u, v = _axes(layout, line, column)
            leapt = _leap(scenery, line, u, v, column, since)
        column = column if leapt == NO_COLUMN else leapt
        by_u, by_v = _exits(layout, u, v, column)
        until = max(min(by_u, by_v, 1.0), since)
        is_blocked = leapt == NO_COLUMN and _blocks(scenery, line, column, since, until)
        if is_blocked and (beside == NO_COLUMN or _blocks(scenery, line, beside, since, until)):
            return column
        if until >= 1:
            return _CLEAR
        along_u, along_v = wide(EAST if u.sign > 0 else WEST), wide(SOUTH if v.sign > 0 else NORTH)
        beside = neighbor_of(layout, column, along_v) if abs(by_u - by_v) <= line.tie else NO_COLUMN
        column, since = neighbor_of(layout, column, along_u if by_u <= by_v + line.tie else along_v), until


@inline
def _is_blocked_by(scenery: Scenery, line: _Line, column: int) -> bool:
    """For any column, on the line or not."""
    layout = scenery.terrain.layout
    u, v = _axes(layout, line, column)
    by_u, by_v = _exits(layout, u, v, column)
    until = min(by_u, by_v, 1.0)
    since = max(
        _when(u, tick_of(layout, column, 0, -u.sign), 0.0), _when(v, tick_of(layout, column, 1, -v.sign), 0.0), 0.0
    )
    if until - since <= 2 * line.tie:
        return False
    t = (since + until) / 2
    is_crossed = max(abs(_offset(layout, u, 0, column, t)), abs(_offset(layout, v, 1, column, t))) < 0.49
    return is_crossed and _blocks(scenery, line, column, since, until)


@routine
def _blocker_near(scenery: Scenery, first: int, last: int, height: float, target_height: float, hint: int) -> int:
    """What hides a cell mostly hides the next too, so the columns at and round `hint` are tried first."""
    line = _line(scenery, first, last, height, target_height)
    for direction in range(-1, DIRECTIONS if hint >= 0 else -1):
        column = hint if direction < 0 else neighbor_of(scenery.terrain.layout, hint, direction)
        if column != NO_COLUMN and _is_blocked_by(scenery, line, column):
            return column
    return _blocker(scenery, line)


@routine
def _look(scenery: Scenery, eye: int, target: int, height: float, target_height: float, hint: int) -> int:
    """As `_blocker`. A solid shows its face where an open cell that touches it, and is nearer, is seen."""
    terrain = scenery.terrain
    layout = terrain.layout
    home, column = column_of(layout, eye), column_of(layout, target)
    if math.isnan(surface_of(scenery, home)) or math.isnan(surface_of(scenery, column)):
        return column
    found = _blocker_near(scenery, eye, target, height, target_height, hint)
    for direction in range(DIRECTIONS if found >= 0 and is_solid(wide(terrain.tile[target])) else 0):
        other = neighbor_of(layout, column, direction)
        front = target - column + other
        if other == NO_COLUMN or is_solid(wide(terrain.tile[front])) or math.isnan(surface_of(scenery, other)):
            continue
        if column_distance(layout, home, other) * SAME < column_distance(layout, home, column):
            found = _blocker_near(scenery, eye, front, height, target_height, found)
            if found < 0:
                break
    return found


@kernel
def look_at_pairs(
    scenery: Scenery, eyes: Ints, targets: Ints, height: float, target_height: float, seen: Bools
) -> bool:
    """Fill `seen`, unless a line comes to a patch that isn't loaded."""
    for index in range(len(seen)):
        found = _look(scenery, eyes[index], targets[index], height, target_height, wide(NO_COLUMN))
        if found == _NOT_LOADED:
            return False
        seen[index] = found == _CLEAR
    return True


@kernel
def look_over(
    scenery: Scenery,
    slots: Ints,
    corner: tuple[int, int, int],
    rows: tuple[int, int],
    eye: int,
    first_node: int,
    heights: tuple[float, float],
    radius: float,
    seen: Bytes,
) -> None:
    """Settle the cells that are UNSURE, in some rows of a window on the level that begins at `first_node`."""
    layout, hint = scenery.terrain.layout, wide(NO_COLUMN)
    face, left, top = corner
    for y in range(rows[0], rows[1]):
        for x in range(seen.shape[1]):
            if seen[y, x] == UNSURE:
                column, seen[y, x] = column_at(layout, slots, face, left, top, left + x, top + y), HIDDEN
                if radius == math.inf or column_distance(layout, column_of(layout, eye), column) <= radius * SAME:
                    found = _look(scenery, eye, first_node + column, heights[0], heights[1], hint)
                    seen[y, x], hint = SEEN if found == _CLEAR else HIDDEN, found if found >= 0 else hint
