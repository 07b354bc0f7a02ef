"""Kernels that look at a raster's pixels from the centres of cells.

Places are fractional columns and rows of the whole raster, so that no result depends on which window was read.
"""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Int32s, Ints
from orbway.runtime._kernels import inline, kernel, routine

NOWHERE = -1
NUDGE = 1e-7
"""In pixels, added to every place: one on the edge between two pixels is in the later, however it was rounded."""
_ROAD_CONTRAST = 2
"""A road may vary along its length as far as it is over this many times cheaper than the ground beside it."""


class Box(NamedTuple):
    """The window of a raster that is at hand. Its pixels are numbered row by row."""

    top: int
    left: int
    height: int
    width: int
    period: int
    """The columns once round the globe if the window has them all, and otherwise 0."""


class Flood(NamedTuple):
    """Scratch with an entry for each pixel."""

    visit: Int32s
    queue: Int32s


@inline
def _column(box: Box, column: int) -> int:
    return column % box.period if box.period else column - box.left


@inline
def _number(box: Box, column: int, row: int) -> int:
    return (row - box.top) * box.width + _column(box, column)


@inline
def _beside(box: Box, x: float, near: float) -> float:
    """`x`, the short way round the globe from `near`."""
    return x - box.period * math.floor((x - near) / box.period + 0.5) if box.period else x


@inline
def _clamped(box: Box, x: float, y: float) -> tuple[int, int]:
    """The column and row of the nearest pixel in the box."""
    if not box.period:
        x = min(max(x, box.left), box.left + box.width - 1)
    return math.floor(x), math.floor(min(max(y, box.top), box.top + box.height - 1))


@kernel
def find_pixels(box: Box, xs: Floats, ys: Floats, out: Ints) -> None:
    """The number of the pixel under each place, or NOWHERE."""
    for i in range(xs.shape[0]):
        for j in range(xs.shape[1]):
            x, y = xs[i, j], ys[i, j]
            is_in = box.top <= y < box.top + box.height and box.left <= x < box.left + box.width + (box.period > 0)
            out[i, j] = _number(box, int(x), int(y)) if is_in else NOWHERE


@kernel
def blend(box: Box, values: Array, xs: Floats, ys: Floats, reach_x: float, reach_y: float, out: Array) -> None:
    """Turn the nearest values in `out` into means, weighted by a tent of that reach, of the pixels that have data."""
    per_x, per_y = 1 / reach_x, 1 / reach_y
    for i in range(xs.shape[0]):
        for j in range(xs.shape[1]):
            nearest, x, y = np.float64(out[i, j]), xs[i, j] - NUDGE - 0.5, ys[i, j] - NUDGE - 0.5
            if math.isnan(nearest):
                continue
            west, east = math.floor(x - reach_x) + 1, math.ceil(x + reach_x)
            if not box.period:
                west, east = max(west, box.left), min(east, box.left + box.width)
            total = weights = 0.0
            for row in range(
                max(math.floor(y - reach_y) + 1, box.top), min(math.ceil(y + reach_y), box.top + box.height)
            ):
                share = 1 - abs(row - y) * per_y
                for column in range(west, east):
                    value = values[_number(box, column, row)]
                    if not math.isnan(value):
                        weight = share * (1 - abs(column - x) * per_x)
                        total += weight * (value - nearest)
                        weights += weight
            out[i, j] = nearest + total / weights


@routine
def _widened(
    box: Box, span: tuple[int, int, int, int], x: float, y: float, to_x: float, to_y: float, share: float
) -> tuple[int, int, int, int]:
    """West, north, east and south of `span`, with the pixel that lies `share` of the way from one place to another."""
    x, y = x + (_beside(box, to_x, x) - x) * share, y + (to_y - y) * share
    if not math.isfinite(x + y):
        return span
    column, row = _clamped(box, x, y)
    return min(span[0], column), min(span[1], row), max(span[2], column), max(span[3], row)


@kernel
def mark_near(box: Box, marked: Bools, xs: Floats, ys: Floats, out: Bools) -> None:
    """Set `out` for the cells that have a marked pixel between themselves and the centres of their neighbours."""
    for i in range(1, xs.shape[0] - 1):
        for j in range(1, xs.shape[1] - 1):
            x, y = xs[i, j], ys[i, j]
            if not math.isfinite(x + y):
                continue
            span = _clamped(box, x, y) + _clamped(box, x, y)
            for k in range(i - 1, i + 2):
                for m in range(j - 1, j + 2):
                    span = _widened(box, span, x, y, xs[k, m], ys[k, m], 1.0)
            for row in range(span[1], span[3] + 1):
                for column in range(span[0], span[2] + 1):
                    out[i, j] |= marked[_number(box, column, row)]


@inline
def _lowest_between(box: Box, weights: Array, x: float, y: float, to_x: float, to_y: float) -> tuple[int, float]:
    """The lightest of the pixels under a line, which are joined by their sides, and its share of the way."""
    (column, row), (last_column, last_row) = _clamped(box, x, y), _clamped(box, to_x, to_y)
    dx, dy = to_x - x, to_y - y
    lowest, shares, count = _number(box, column, row), 0.0, 0
    while True:
        pixel = _number(box, column, row)
        if weights[pixel] < weights[lowest]:
            lowest, shares, count = pixel, 0.0, 0
        if weights[pixel] == weights[lowest]:
            shares += (column + 0.5 - x) * dx + (row + 0.5 - y) * dy
            count += 1
        if column == last_column and row == last_row:
            return lowest, shares / (count * max(dx * dx + dy * dy, 1e-30))
        leaves_by_side = abs((column + (dx > 0) - x) * dy) < abs((row + (dy > 0) - y) * dx)
        if row == last_row or (column != last_column and leaves_by_side):
            column += 1 if last_column > column else -1
        else:
            row += 1 if last_row > row else -1


@routine
def are_joined(
    box: Box,
    weights: Array,
    floor: float,
    span: tuple[int, int, int, int],
    start: tuple[int, int],
    goal: tuple[int, int],
    flood: Flood,
    visit: int,
) -> bool:
    """Whether pixels heavier than `floor`, joined by their sides, lead from one pixel to another within `span`."""
    west, north, east, south = span
    across, target = east - west + 1, _number(box, goal[0], goal[1])
    if weights[_number(box, start[0], start[1])] <= floor:
        return False
    flood.visit[_number(box, start[0], start[1])] = visit
    flood.queue[0], count, done = (start[1] - north) * across + start[0] - west, 1, 0
    while done < count:
        down, along = divmod(flood.queue[done], across)
        done += 1
        for side in range(4):
            column, row = west + along + (side == 0) - (side == 1), north + down + (side == 2) - (side == 3)
            if west <= column <= east and north <= row <= south:
                pixel = _number(box, column, row)
                if flood.visit[pixel] != visit and weights[pixel] > floor:
                    if pixel == target:
                        return True
                    flood.visit[pixel], flood.queue[count] = visit, (row - north) * across + column - west
                    count += 1
    return False


@kernel
def catch_lines(
    box: Box, weights: Array, xs: Floats, ys: Floats, own: Array, strict: Bools, aside: float, flood: Flood, out: Ints
) -> None:
    """Find the lines of light pixels that run between the centres of two neighbouring cells, unseen by both.

    A line parts the two centres: no heavier pixels lead round it within `aside` cells. A speck doesn't, and counts
    only beside a `strict` cell. The nearer cell gets the line's pixel in `out`, which makes the cells of a line touch
    at least by their corners. A cell whose `own` weight is inf takes none, and leaves it to the other.
    """
    height, width = xs.shape
    visit = 0
    for i in range(1, height - 1):
        for j in range(1, width - 1):
            for down in range(2):
                a, b = (i, j), (i + down, j + 1 - down)
                ends = np.float64(min(own[a], own[b]))
                if not 0 < ends < math.inf or not math.isfinite(xs[a] + ys[a] + xs[b] + ys[b]):
                    continue
                apart = abs(math.floor(xs[a]) - math.floor(xs[b])) + abs(math.floor(ys[a]) - math.floor(ys[b]))
                if apart <= 1 and own[a] + own[b] < math.inf:
                    continue
                # Two faces of a planet meet the same pair in opposite orders, and must agree.
                if ys[b] < ys[a] or (ys[b] == ys[a] and xs[b] < xs[a]):
                    a, b = b, a
                x, y, to_x, to_y = xs[a], ys[a], _beside(box, xs[b], xs[a]), ys[b]
                lowest, share = _lowest_between(box, weights, x, y, to_x, to_y)
                if weights[lowest] >= ends:
                    continue
                if not (strict[a] or strict[b]):
                    start, goal = _clamped(box, x, y), _clamped(box, to_x, to_y)
                    span = _widened(box, start + start, to_x, to_y, to_x, to_y, 0.0)
                    for side in range(-1, 2, 2):
                        p = (a[0] + side * (1 - down), a[1] + side * down)
                        q = (b[0] + side * (1 - down), b[1] + side * down)
                        span = _widened(box, span, x, y, xs[p], ys[p], aside)
                        span = _widened(box, span, to_x, to_y, xs[q], ys[q], aside)
                    visit += 1
                    floor = max(np.float64(weights[lowest]), math.sqrt(weights[lowest] * ends / _ROAD_CONTRAST))
                    if are_joined(box, weights, floor, span, start, goal, flood, visit):
                        continue
                taker = a if own[b] == math.inf or (share <= 0.5 and own[a] != math.inf) else b
                if out[taker] == NOWHERE or weights[lowest] < weights[out[taker]]:
                    out[taker] = lowest
