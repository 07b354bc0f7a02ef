"""Kernels that look at a raster's pixels from the centres of cells.

Places are fractional columns and rows of the whole raster, so that no result depends on which window was read.
"""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Int32s, Ints
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide

NOWHERE = -1
NUDGE = 1e-7
"""In pixels, added to every place: one on the edge between two pixels is in the later, however it was rounded."""
_LEAST_RISE = 1 / 8
"""Of what is left to its peak. A flood that rose a pixel at a time would take the square of their number."""
_BITS, _MASK = 32, 2**32 - 1
_ORDER = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1), (-1, 0), (0, -1), (0, 1), (1, 0)])
"""Steps along the longer and the shorter way to a goal: the diagonals, and then the sides."""
Span = tuple[int, int, int, int]
"""The west, north, east and south of some pixels, ends included."""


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
    stack: Ints
    floods: Int32s
    """One number: the floods so far. A pixel's `visit` is that of the last to reach it."""

    @classmethod
    def over(cls, pixels: int) -> "Flood":
        return cls(np.zeros(pixels, np.int32), np.empty(pixels, np.int64), np.zeros(1, np.int32))


@inline
def _column(box: Box, column: int) -> int:
    if box.period and not 0 <= column < box.period:
        return column % box.period
    return column - box.left


@inline
def number(box: Box, column: int, row: int) -> int:
    return (row - box.top) * box.width + _column(box, column)


@inline
def beside(box: Box, x: float, near: float) -> float:
    """`x`, the short way round the globe from `near`."""
    return x - box.period * math.floor((x - near) / box.period + 0.5) if box.period else x


@inline
def clamped(box: Box, x: float, y: float) -> tuple[int, int]:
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
            out[i, j] = number(box, int(x), int(y)) if is_in else NOWHERE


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
                    value = values[number(box, column, row)]
                    if not math.isnan(value):
                        weight = share * (1 - abs(column - x) * per_x)
                        total += weight * (value - nearest)
                        weights += weight
            out[i, j] = nearest + total / weights


@inline
def held(box: Box, column: int, row: int) -> tuple[int, int]:
    """As `clamped`, for whole numbers."""
    column = column if box.period else min(max(column, box.left), box.left + box.width - 1)
    return column, min(max(row, box.top), box.top + box.height - 1)


@inline
def within(box: Box, span: Span) -> Span:
    return held(box, span[0], span[1]) + held(box, span[2], span[3])


@inline
def around(box: Box, span: Span, xs: Floats, ys: Floats, cell: tuple[int, int], near: float) -> Span:
    """`span`, with the centres of a cell and its eight neighbours, taken the short way round from column `near`."""
    for i in range(cell[0] - 1, cell[0] + 2):
        for j in range(cell[1] - 1, cell[1] + 2):
            if math.isfinite(xs[i, j] + ys[i, j]):
                column, row = clamped(box, beside(box, xs[i, j], near), ys[i, j])
                span = min(span[0], column), min(span[1], row), max(span[2], column), max(span[3], row)
    return span


@kernel
def mark_near(box: Box, marked: Bytes, xs: Floats, ys: Floats, counts: Int32s, out: Bools) -> None:
    """Set `out` for the cells that may have a marked pixel between themselves and their neighbours.

    `counts` is zeros, with a row and a column more than the box, and becomes a summed-area table.
    """
    for row in range(box.height):
        count = 0
        for column in range(box.width):
            count += marked[row * box.width + column] != 0
            counts[row + 1, column + 1] = counts[row, column + 1] + count
    for i in range(1, xs.shape[0] - 1):
        for j in range(1, xs.shape[1] - 1):
            west = east = xs[i, j]
            north = south = ys[i, j]
            for k in range(i - 1, i + 2):
                for m in range(j - 1, j + 2):
                    west, east = min(west, xs[k, m]), max(east, xs[k, m])
                    north, south = min(north, ys[k, m]), max(south, ys[k, m])
            if not math.isfinite(west + east + north + south):
                out[i, j] = True
                continue
            left, top, right, bottom = clamped(box, west, north) + clamped(box, east, south)
            if box.period and (left < 0 or right >= box.period or 2 * (right - left) >= box.period):
                left, right = 0, box.period - 1
            left, top, right, bottom = left - box.left, top - box.top, right - box.left + 1, bottom - box.top + 1
            out[i, j] |= counts[bottom, right] + counts[top, left] > counts[top, right] + counts[bottom, left]


@routine
def lowest_pass(
    box: Box,
    levels: Array,
    by_corners: bool,
    span: Span,
    ends: Span,
    floor: float,
    peak: int,
    flood: Flood,
) -> int:
    """About the highest pixel on the lowest way between two `ends` within `span`. No way leads over NaN.

    It is NOWHERE if a way keeps to `floor`, and the pixel `peak` if none is lower than that.
    """
    west, north, east, south = span
    target, stack, visits = number(box, ends[2], ends[3]), flood.stack, flood.visit
    flood.floods[0] += 1
    visit, highest, top = flood.floods[0], NOWHERE, levels[peak]
    visits[number(box, ends[0], ends[1])] = visit
    # The stack grows from the front, and the shore, which is too high as yet, from the back.
    stack[0], count, shore = (ends[1] - north << _BITS) + ends[0] - west, 1, len(stack)
    while True:
        while count:
            count -= 1
            x, y = west + (stack[count] & _MASK), north + (stack[count] >> _BITS)
            if number(box, x, y) == target:
                return highest
            # The step toward the goal goes on the stack last, so most ways are found without a flood.
            to_x, to_y = 1 if ends[2] > x else -1, 1 if ends[3] > y else -1
            is_across = abs(ends[2] - x) > abs(ends[3] - y)
            for step in range(0 if by_corners else 4, 8):
                first, second = _ORDER[step, 0], _ORDER[step, 1]
                column, row = x + to_x * (first if is_across else second), y + to_y * (second if is_across else first)
                if west <= column <= east and north <= row <= south:
                    pixel, place = unsigned(number(box, column, row)), (row - north << _BITS) + column - west
                    if visits[pixel] != visit:
                        visits[pixel] = visit
                        if levels[pixel] <= floor:
                            stack[unsigned(count)] = place
                            count += 1
                        elif levels[pixel] < top:
                            shore -= 1
                            stack[unsigned(shore)] = place
        if shore == len(stack):
            return peak
        least = math.inf
        for place in stack[shore:]:
            pixel = unsigned(number(box, west + (place & _MASK), north + (place >> _BITS)))
            if levels[pixel] < least:
                least, highest = levels[pixel], wide(pixel)
        floor = max(least, floor + (top - floor) * _LEAST_RISE)
        for index in range(shore, len(stack)):
            place = stack[index]
            if levels[number(box, west + (place & _MASK), north + (place >> _BITS))] <= floor:
                stack[index] = stack[shore]
                stack[count] = place
                count, shore = count + 1, shore + 1
