"""Kernels that find the lines of a raster which run between the centres of cells.

A line is high ground that parts lower ground. Low lines, such as roads and channels, are found upside down.
"""

import math
from typing import NamedTuple

from orbway.base._arrays import Array, Bools, Bytes, Floats, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V
from orbway.geometry.resampling._pixels import (
    NOWHERE,
    Box,
    Flood,
    around,
    beside,
    clamped,
    held,
    lowest_pass,
    number,
    within,
)
from orbway.geometry.resampling._standing import ACROSS, DOWN
from orbway.runtime._kernels import inline, kernel, routine, wide

FREE, HELD, AWAY, ON_LINE = 0, 1, 2, 3
"""A cell's role. One that is held by another line leaves this one to a free neighbour, and one that is away must."""
UNKNOWN = -2
_WIDEST_STRIP = 3.0
"""In cells. One as wide as this is well served by the pixels at their centres."""


class Relief(NamedTuple):
    """The pixels of a box, of either two levels or many."""

    box: Box
    levels: Array
    """float32. Of two levels, a line's is 1 and the other is 0."""
    by_corners: bool
    """Whether a way round a line may pass between pixels that touch by a corner."""
    standing: Bytes
    """Not 0 where a pixel may be on a line. Of many levels, a bit for each direction in which it stands out."""
    reach: tuple[int, int]
    """The columns and the rows from a line to its feet, or zeros for two levels."""
    passes: Int32s
    """For a pixel on a line, the line's lowest close by. NOWHERE for any other, or UNKNOWN."""
    feet: Int32s
    """For a pixel on a line, the higher of its two feet."""
    flood: Flood


class Stations(NamedTuple):
    """Where cells lie on a raster, indexed [row, column]."""

    centre_xs: Floats
    centre_ys: Floats
    xs: Floats
    """A cell stands at its centre, unless it has taken a low line, and then on that."""
    ys: Floats


class Takers(NamedTuple):
    """The cells that may take a line."""

    roles: Bytes
    levels: Array
    """float32. A step needs no line that is as low as one of its cells."""
    near: Bools
    """False where no pixel close by stands out, and along the edges."""
    strict: Bools


class Catch(NamedTuple):
    """For each cell the pixel of the line that it takes, which lies `share` of the way `toward` a neighbour."""

    pixels: Int32s
    toward: Int32s
    share: Array


@inline
def _pixel(box: Box, column: int, row: int) -> int:
    column, row = held(box, column, row)
    return number(box, column, row)


@inline
def _higher(levels: Array, a: int, b: int) -> int:
    return b if levels[b] > levels[a] else a


@inline
def _halfway(relief: Relief, pixel: int, foot: int) -> float:
    return float(relief.levels[pixel] + relief.levels[foot]) / 2


@routine
def _is_line(relief: Relief, column: int, row: int) -> bool:
    """Whether a pixel stands out from two feet, and every way between those climbs over half as high."""
    box, levels, pixel = relief.box, relief.levels, number(relief.box, column, row)
    if relief.standing[pixel] and relief.passes[pixel] == UNKNOWN:
        relief.passes[pixel], (wide_by, high_by) = NOWHERE, relief.reach
        span = within(box, (column - wide_by, row - high_by, column + wide_by, row + high_by))
        for direction in range(4):
            if not relief.standing[pixel] >> direction & 1:
                continue
            across, down = ACROSS[direction], DOWN[direction]
            dx, dy = across * wide_by, down * high_by
            ends = within(box, (column - dx, row - dy, column + dx, row + dy))
            foot = _higher(levels, number(box, ends[0], ends[1]), number(box, ends[2], ends[3]))
            if levels[foot] >= levels[pixel if relief.passes[pixel] == NOWHERE else relief.feet[pixel]]:
                continue
            floor = _halfway(relief, pixel, foot)
            found = lowest_pass(box, levels, relief.by_corners, span, ends, floor, pixel, relief.flood)
            if found != NOWHERE:
                relief.passes[pixel], relief.feet[pixel] = found, foot
    return bool(relief.passes[pixel] >= 0)


@inline
def _spine_crossing(relief: Relief, column: int, row: int, x: float, y: float, dx: float, dy: float) -> float:
    """The share of a step at which it crosses a line that joins a pixel's centre to its high neighbours', or NaN."""
    box = relief.box
    pixel, to_x, to_y = number(box, column, row), column + 0.5 - x, row + 0.5 - y
    floor, total, count = _halfway(relief, pixel, relief.feet[pixel]), 0.0, 0
    for direction in range(DIRECTIONS):
        across, down = STEP_U[direction], STEP_V[direction]
        turn = dx * down - dy * across
        sign, turn = math.copysign(1.0, turn), abs(turn)
        share, along = sign * (to_x * down - to_y * across), sign * (to_x * dy - to_y * dx)
        crosses = (turn > 1e-12) & (min(share, along) >= 0) & (max(share, along) <= turn)
        if not (crosses and relief.levels[_pixel(box, column + across, row + down)] > floor):
            continue
        between = max(relief.levels[_pixel(box, column + across, row)], relief.levels[_pixel(box, column, row + down)])
        # A line goes through a corner only if it has no other way, and no way round it leads through there too.
        if direction < SIDES or not (relief.by_corners or between > floor):
            total, count = total + share / turn, count + 1
    return total / count if count else math.nan


@inline
def _rank(relief: Relief, pixel: int) -> float:
    if pixel == NOWHERE:
        return -math.inf
    return float(relief.levels[relief.passes[pixel] if relief.reach[0] else pixel])


@inline
def _highest_between(
    relief: Relief, x: float, y: float, to_x: float, to_y: float, over: float
) -> tuple[int, int, float]:
    """The first and the last pixel of the highest line `over` a level on a step, and its share of the way."""
    box = relief.box
    (column, row), (last_column, last_row) = clamped(box, x, y), clamped(box, to_x, to_y)
    dx, dy = to_x - x, to_y - y
    first = last = NOWHERE
    shares, count = 0.0, 1
    while True:
        pixel, share = number(box, column, row), math.nan
        if relief.standing[pixel] and not relief.reach[0]:
            share = ((column + 0.5 - x) * dx + (row + 0.5 - y) * dy) / max(dx * dx + dy * dy, 1e-30)
        elif relief.standing[pixel] and relief.levels[pixel] > over:
            is_line = relief.passes[pixel] >= 0 or (relief.passes[pixel] == UNKNOWN and _is_line(relief, column, row))
            share = _spine_crossing(relief, column, row, x, y, dx, dy) if is_line else math.nan
        if not math.isnan(share):
            over = relief.levels[pixel]
            if _rank(relief, pixel) > _rank(relief, first):
                first, shares, count = pixel, 0.0, 0
            if _rank(relief, pixel) == _rank(relief, first):
                last, shares, count = pixel, shares + share, count + 1
        if column == last_column and row == last_row:
            return first, last, min(max(shares / count, 0.0), 1.0)
        leaves_by_side = abs((column + (dx > 0) - x) * dy) < abs((row + (dy > 0) - y) * dx)
        if row == last_row or (column != last_column and leaves_by_side):
            column += 1 if last_column > column else -1
        else:
            row += 1 if last_row > row else -1


@kernel
def catch_lines(relief: Relief, at: Stations, takers: Takers, axes: int, earlier: Int32s, catch: Catch) -> None:
    """Give each line that crosses a step to the nearer of its two cells: `axes` is 0 for sides and 2 for diagonals.

    A step is passed over if an `earlier` search gave either cell such a line.

    Of two levels, a line is whatever leaves no way between the two cells within a cell of them. A speck does leave
    one, and counts only beside a `strict` cell. Of many levels, that is asked only beside a held cell.
    """
    roles, levels, near, strict = takers
    box, (height, width) = relief.box, roles.shape
    for i in range(1, height - 1):
        for j in range(1, width - 1):
            if not near[i, j] or roles[i, j] == ON_LINE:
                continue
            for direction in range(axes, axes + 2):
                a, b = (i, j), (i + DOWN[direction], j + ACROSS[direction])
                if roles[b] == ON_LINE or roles[a] == roles[b] == AWAY:
                    continue
                if not (near[b] and math.isfinite(at.xs[a] + at.ys[a] + at.xs[b] + at.ys[b])):
                    continue
                # Two faces of a planet meet the same pair in opposite orders, and must agree.
                if at.ys[b] < at.ys[a] or (at.ys[b] == at.ys[a] and at.xs[b] < at.xs[a]):
                    a, b = b, a
                x, y, to_x, to_y = at.xs[a], at.ys[a], beside(box, at.xs[b], at.xs[a]), at.ys[b]
                first, last, share = _highest_between(relief, x, y, to_x, to_y, max(levels[a], levels[b]))
                if first == NOWHERE:
                    continue
                floor = _halfway(relief, first, relief.feet[first]) if relief.reach[0] else 0.0
                if max(_rank(relief, wide(earlier[a])), _rank(relief, wide(earlier[b]))) > floor:
                    continue
                if HELD in (roles[a], roles[b]) if relief.reach[0] else not (strict[a] or strict[b]):
                    ends = clamped(box, x, y) + clamped(box, to_x, to_y)
                    span = min(ends[0], ends[2]), ends[1], max(ends[0], ends[2]), ends[3]
                    span = around(box, span, at.centre_xs, at.centre_ys, a, x)
                    span = around(box, span, at.centre_xs, at.centre_ys, b, x)
                    if lowest_pass(box, relief.levels, relief.by_corners, span, ends, floor, first, relief.flood) < 0:
                        continue
                if roles[b] < roles[a] or (roles[b] == roles[a] and share > 0.5 + 1e-6):
                    a, b, first, share = b, a, last, 1 - share
                rival = wide(catch.pixels[a])
                if (-_rank(relief, first), share) < (-_rank(relief, rival), catch.share[a]):
                    catch.pixels[a], catch.toward[a], catch.share[a] = first, b[0] * width + b[1], share


@routine
def _excess(relief: Relief, costs: Array, pixel: int, direction: int) -> tuple[float, float]:
    """The pixels that a strip spans in one direction, and the sum of what they cost over the ground beside it."""
    box, foot = relief.box, relief.feet[pixel]
    floor, (row, column) = _halfway(relief, pixel, foot), divmod(wide(relief.passes[pixel]), box.width)
    count = total = 0.0
    for side in range(-1, 2, 2):
        for step in range(side > 0, max(relief.reach) + 1):
            x, y = column + side * step * ACROSS[direction], row + side * step * DOWN[direction]
            crossed = _pixel(box, box.left + x, box.top + y)
            if not relief.levels[crossed] > floor:
                break
            count, total = count + 1, total + costs[crossed] - costs[foot]
        else:
            return math.inf, math.inf
    return count, total


@kernel
def weigh_strips(relief: Relief, costs: Array, at: Stations, own: Ints, caught: Int32s, out: Floats) -> None:
    """For the cells that take a dear strip or stand on one, what the narrowest crossing adds, in cost times cells.

    `caught` gets the pixels of the latter, and loses those of strips that aren't thin.
    """
    box, xs, ys = relief.box, at.centre_xs, at.centre_ys
    for i in range(1, own.shape[0] - 1):
        for j in range(1, own.shape[1] - 1):
            pixel, caught[i, j] = wide(caught[i, j]), NOWHERE
            under = wide(own[i, j])
            if under != NOWHERE and relief.standing[under]:
                is_line = _is_line(relief, box.left + under % box.width, box.top + under // box.width)
                pixel = under if is_line and _rank(relief, under) > _rank(relief, pixel) else pixel
            if pixel == NOWHERE:
                continue
            x_by_u, y_by_u = beside(box, xs[i, j + 1], xs[i, j - 1]) - xs[i, j - 1], ys[i, j + 1] - ys[i, j - 1]
            x_by_v, y_by_v = beside(box, xs[i + 1, j], xs[i - 1, j]) - xs[i - 1, j], ys[i + 1, j] - ys[i - 1, j]
            area = abs(x_by_u * y_by_v - x_by_v * y_by_u) / 2
            for direction in range(4 if 0 < area < math.inf else 0):
                across, down = ACROSS[direction], DOWN[direction]
                cells = max(abs(y_by_v * across - x_by_v * down), abs(x_by_u * down - y_by_u * across)) / area
                count, total = _excess(relief, costs, pixel, direction)
                if count * cells < _WIDEST_STRIP and (caught[i, j] == NOWHERE or total * cells < out[i, j]):
                    caught[i, j], out[i, j] = pixel, total * cells
