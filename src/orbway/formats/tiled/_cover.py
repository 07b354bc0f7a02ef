"""The cells that a shape covers, and the sides of cells that it runs along."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats

_ROUNDING = 1e-7
_TIE_BREAK = (1e-6, 3.1e-9)
"""Moves an area's edges off the centres, so that it holds those on its left and top edges and not the opposite ones."""


class Outline(NamedTuple):
    """A shape's corners, as x and y."""

    points: Floats
    closed: bool


class Cover(NamedTuple):
    corner: Array
    """The x and y of `cells[0, 0]`."""
    cells: Bools
    sides: Array
    """Shaped (n, 2, 2): the x and y of the two cells that a line runs between, the lesser first."""


NO_SIDES: Array = np.empty((0, 2, 2), int)


def cover_of(outline: Outline, least: Array, beyond: Array) -> Cover:
    """What an outline, measured in cells, covers from the cell `least` up to the cell `beyond`.

    No step from one uncovered centre to the next crosses the shape, except through one of the sides.
    """
    low = np.clip(np.floor(outline.points.min(axis=0)) - 1, least, beyond).astype(int)
    high = np.clip(np.floor(outline.points.max(axis=0)) + 2, least, beyond).astype(int)
    points = np.vstack([outline.points, outline.points[:1]]) if outline.closed else outline.points
    points, cells = points - low, np.zeros((high - low)[::-1], bool)
    if outline.closed:
        area = points - _TIE_BREAK
        _mark_centres(cells, area)
        if cells.any():
            _close_leaks(cells, area)
            _close_leaks(cells.T, area[:, ::-1])
            return Cover(low, cells, NO_SIDES)
    if (points == points[0]).all():
        points = np.floor(points[[0, 0]]) + 0.5
    _mark_entered(cells, points)
    sides = np.concatenate([_sides_along(cells, points), _sides_along(cells.T, points[:, ::-1])[:, :, ::-1]])
    return Cover(low, cells, sides + low)


def pinches(cover: Cover) -> Array:
    """A side at each corner where two covered cells meet between two open ones. A fence there stops a diagonal."""
    cells = cover.cells
    first, right, below, last = cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]
    corners = np.argwhere((first == last) & (right == below) & (first != right))[:, ::-1] + cover.corner
    return np.asarray(corners[:, None] + np.array([(0, 0), (1, 0)]))


def _crossings(points: Floats, height: int) -> Iterator[tuple[Array, Floats]]:
    """For each edge, the rows whose line of centres it crosses, and the x at which it does."""
    for (x0, y0), (x1, y1) in pairwise(points.tolist()):
        first, stop = max(math.ceil(min(y0, y1) - 0.5), 0), min(math.ceil(max(y0, y1) - 0.5), height)
        if first < stop:
            rows = np.arange(first, stop)
            yield rows, x0 + (rows + 0.5 - y0) * ((x1 - x0) / (y1 - y0))


def _next_centres(xs: Floats, width: int) -> Array:
    return np.clip(np.ceil(xs - 0.5), 0, width).astype(int)


def _mark_centres(cells: Bools, points: Floats) -> None:
    """The cells whose centres a polygon holds, by the even-odd rule."""
    height, width = cells.shape
    changes = np.zeros((height, width + 1), bool)
    for rows, xs in _crossings(points, height):
        changes[rows, _next_centres(xs, width)] ^= True
    cells |= np.logical_xor.accumulate(changes, axis=1)[:, :width]


def _close_leaks(cells: Bools, points: Floats) -> None:
    """Where a polygon passes between two uncovered centres of a row, cover the cell that it passes through."""
    height, width = cells.shape
    for rows, xs in _crossings(points, height):
        after = _next_centres(xs, width)
        inside = (after > 0) & (after < width)
        rows, xs, after = rows[inside], xs[inside], after[inside]
        leaks = ~(cells[rows, after - 1] | cells[rows, after])
        cells[rows[leaks], xs[leaks].astype(int)] = True


def _overlapped(one: float, other: float, count: int) -> range:
    """The rows or columns that a span reaches into. Ending on a grid line isn't reaching in."""
    return range(max(math.floor(min(one, other) + _ROUNDING), 0), min(math.ceil(max(one, other) - _ROUNDING), count))


def _mark_entered(cells: Bools, points: Floats) -> None:
    height, width = cells.shape
    for (x0, y0), (x1, y1) in pairwise(points.tolist()):
        for row in _overlapped(y0, y1, height):
            ends = [x0, x1]
            if y0 != y1:
                ends = [x0 + (x1 - x0) * min(max((y - y0) / (y1 - y0), 0), 1) for y in (row, row + 1)]
            if columns := _overlapped(ends[0], ends[1], width):
                cells[row, columns.start : columns.stop] = True


def _sides_along(cells: Bools, points: Floats) -> Array:
    """The pairs of uncovered cells, one above the other, that an edge runs between."""
    height, width = cells.shape
    pairs = [
        ((x, row - 1), (x, row))
        for (x0, y0), (x1, y1) in pairwise(points.tolist())
        if 0 < (row := round(y0)) < height and max(abs(y0 - row), abs(y1 - row)) <= _ROUNDING
        for x in _overlapped(x0, x1, width)
        if not (cells[row - 1, x] or cells[row, x])
    ]
    return np.array(pairs, int).reshape(-1, 2, 2)
