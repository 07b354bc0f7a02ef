"""Noticing that resampled barriers have closed a passage that the raster had."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Int32s, Ints
from orbway.formats.raster._pixels import NOWHERE, Box, Flood, are_joined
from orbway.formats.raster._resample import Cells, View, pixels_per_cell
from orbway.formats.raster._values import Layer
from orbway.runtime._kernels import kernel, routine, wide

_DETOUR = 6
"""In cells: a passage counts as closed if the way round strays farther from it than this."""
_TILE_PIXELS, _LEAST_TILE, _MOST_TILE = 2048, 16, 512
_UNTURNED = 1e-6
_SURE_CELLS_PER_PIXEL = 2
"""At any angle, a way one pixel wide then holds cells that are joined by their sides."""


class Closed(NamedTuple):
    """A passage that is closed."""

    row: int
    column: int
    refinement: float
    """Cells that are this many times narrower keep it."""


def closed_passage(layer: Layer, cells: Cells, is_open: Callable[[range, range], Bools]) -> Closed | None:
    """The one that needs the finest cells. `is_open` tells which cells the layer left open, also past the edges."""
    size = min(max(int(_TILE_PIXELS / max(pixels_per_cell(layer.grid, cells))), _LEAST_TILE), _MOST_TILE)
    overlap, found = max(2 * _DETOUR, size // 8), []
    for top in range(0, cells.shape[0], size):
        for left in range(0, cells.shape[1], size):
            rows, columns = (
                range(max(first - overlap, -2 * _DETOUR), min(first + size + overlap, length + 2 * _DETOUR))
                for first, length in zip((top, left), cells.shape, strict=True)
            )
            if closed := _in_tile(layer, cells, rows, columns, is_open(rows, columns)):
                found.append(closed)
    return max(found, key=lambda closed: closed.refinement, default=None)


def _in_tile(layer: Layer, cells: Cells, rows: range, columns: range, is_open: Bools) -> Closed | None:
    if is_open[cells.inside(rows, columns)].all():
        return None
    view = View.of(layer.grid, cells, rows, columns)
    passable = ~np.isnan(layer.weights(view.read()))
    if passable.all():
        return None
    # A cell or two that a ragged edge cuts off are no place to lose the way to.
    padded = np.pad(is_open, 1).astype(np.int8)
    neighbours = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    seeds = np.where(is_open & (neighbours > 1), view.nearest(), NOWHERE).ravel()
    is_inland = np.logical_and.reduce([padded[i : i + len(rows), j : j + len(columns)] for i, j in np.ndindex(3, 3)])
    owners, closed = np.full(len(passable), NOWHERE, np.int32), np.zeros(is_open.size, bool)
    flood = Flood(np.zeros(is_open.size, np.int32), np.empty(is_open.size, np.int32))
    tile, weights = Box(0, 0, len(rows), len(columns), 0), is_open.astype(np.float32).ravel()
    _mark_closed(
        view.box, passable, seeds, is_inland.ravel(), owners, np.empty_like(owners), tile, weights, flood, closed
    )
    down, across = np.divmod(np.flatnonzero(closed), len(columns))
    row, column = down + rows.start, across + columns.start
    # A neighbour toward the middle is a true one, where those past the edge aren't.
    steps = [np.where(2 * at < length - 1, 1, -1) for at, length in zip((row, column), cells.shape, strict=True)]
    needs = _refinements(view, (down, across), (down, across + steps[1]), (down + steps[0], across))
    needs[(row < 0) | (row >= cells.shape[0]) | (column < 0) | (column >= cells.shape[1])] = 0
    if not (needs > 1 + _UNTURNED).any():
        return None
    worst = np.argmax(needs)
    return Closed(int(row[worst]), int(column[worst]), float(needs[worst]))


def _refinements(view: View, cell: tuple[Ints, Ints], beside: tuple[Ints, Ints], below: tuple[Ints, Ints]) -> Floats:
    """How many times narrower some cells must be for every way of one pixel to stay open."""
    with np.errstate(invalid="ignore"):
        moves = np.array([[places[other] - places[cell] for other in (beside, below)] for places in (view.xs, view.ys)])
    moves = np.nan_to_num(moves, posinf=0, neginf=0)
    if period := view.box.period:
        moves[0] -= period * np.rint(moves[0] / period)
    is_upright = np.abs(moves[0, 1]) + np.abs(moves[1, 0]) < _UNTURNED
    longest = np.linalg.matrix_norm(np.moveaxis(moves, -1, 0), ord=2)
    needs: Floats = longest * np.where(is_upright & (not view.grid.in_degrees), 1, _SURE_CELLS_PER_PIXEL)
    return needs


def rounded_down(size: float) -> float:
    """To three digits."""
    unit = 10.0 ** (math.floor(math.log10(size)) - 2)
    return float(f"{math.floor(size / unit + 1e-4) * unit:.3g}")


@routine
def _is_parted(tile: Box, is_open: Array, a: int, b: int, flood: Flood, visit: int) -> bool:
    """Whether two cells have no short way between them. Near the tile's edge, the next tile tells."""
    (row, column), (to_row, to_column) = divmod(a, tile.width), divmod(b, tile.width)
    down, across = abs(row - to_row), abs(column - to_column)
    if down + across <= 1:
        return False
    if down == across == 1 and is_open[row * tile.width + to_column] + is_open[to_row * tile.width + column]:
        return False
    west, north, east, south = min(column, to_column), min(row, to_row), max(column, to_column), max(row, to_row)
    if min(west, north, tile.width - 1 - east, tile.height - 1 - south) < _DETOUR:
        return False
    span = (west - _DETOUR, north - _DETOUR, east + _DETOUR, south + _DETOUR)
    return not are_joined(tile, is_open, 0.0, span, (column, row), (to_column, to_row), flood, visit)


@kernel
def _mark_closed(
    box: Box,
    passable: Bools,
    seeds: Ints,
    is_inland: Bools,
    owners: Int32s,
    queue: Int32s,
    tile: Box,
    is_open: Array,
    flood: Flood,
    closed: Bools,
) -> None:
    """Let each open cell claim the pixels that it reaches first. Where two claims meet, the raster joins the cells.

    A cell with open ones all round it is inland, and at no passage's mouth.
    """
    count = done = visit = 0
    for cell, pixel in enumerate(seeds):
        if pixel != NOWHERE and passable[pixel] and owners[pixel] == NOWHERE:
            owners[pixel], queue[count] = cell, pixel
            count += 1
    while done < count:
        row, column = divmod(queue[done], box.width)
        owner = wide(owners[queue[done]])
        done += 1
        for side in range(4):
            to_column, to_row = column + (side == 0) - (side == 1), row + (side == 2) - (side == 3)
            if box.period:
                to_column %= box.period
            pixel = to_row * box.width + to_column
            if not (0 <= to_column < box.width and 0 <= to_row < box.height and passable[pixel]):
                continue
            if owners[pixel] == NOWHERE:
                owners[pixel], queue[count] = owner, pixel
                count += 1
            elif owners[pixel] != owner and not (is_inland[owner] or closed[owner]):
                visit += 1
                closed[owner] = _is_parted(tile, is_open, owner, wide(owners[pixel]), flood, visit)
