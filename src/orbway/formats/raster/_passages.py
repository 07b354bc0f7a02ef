"""Noticing that cells are too large to keep both a raster's barriers and the passages between them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Int32s, Ints
from orbway.geometry.resampling._pixels import NOWHERE, Box, Flood, lowest_pass
from orbway.geometry.resampling._sheets import HALO, View, tiles, with_halo
from orbway.runtime._kernels import kernel, wide

_DETOUR = 32
"""In cells: a passage counts as closed unless there is a way round, which is sought at least this far off."""
_LEAST_PLACE = 36
"""Fewer cells than this, as a ragged edge cuts off, are no place to lose the way to."""
_SURE_CELLS_PER_PIXEL = 2
"""At any angle, a way one pixel wide then holds cells that are joined by their sides."""


class Closed(NamedTuple):
    """A passage that is closed."""

    row: int
    column: int
    refinement: float
    """Cells that are this many times narrower keep it."""


def closed_passage(
    shape: tuple[int, int],
    view_of: Callable[[range, range], View],
    passable_in: Callable[[View], Bools],
    is_open: Callable[[range, range], Bools],
) -> Closed | None:
    """`is_open` tells which cells a raster left open, also past the edges, and `passable_in` which pixels."""
    whole = is_open(range(shape[0]), range(shape[1]))
    if whole.all() or not whole.any():
        return None
    for rows, columns, (view,) in tiles(lambda *cells: [view_of(*cells)], range(shape[0]), range(shape[1])):
        if (passable := passable_in(view)).all():
            continue
        wider = [range(part.start - _DETOUR, part.stop + _DETOUR) for part in map(with_halo, (rows, columns))]
        places = _places(is_open(*wider))[_DETOUR:-_DETOUR, _DETOUR:-_DETOUR]
        if places.max(initial=0) == places.min(initial=places.max(), where=places > 0):
            continue
        seeds, is_own = (
            np.where(places > 0, view.nearest(), NOWHERE),
            np.pad(whole[rows.start : rows.stop, columns.start : columns.stop], HALO),
        )
        owners = np.full(len(passable), NOWHERE, np.int32)
        found = _first_closed(view.box, passable, seeds.ravel(), places.ravel(), is_own.ravel(), owners, owners.copy())
        if found != NOWHERE:
            row, column = divmod(found, places.shape[1])
            return Closed(rows[row - HALO], columns[column - HALO], _SURE_CELLS_PER_PIXEL * max(*view.spans, 1))
    return None


def rounded_down(size: float) -> float:
    """To three digits."""
    unit = 10.0 ** (math.floor(math.log10(size)) - 2)
    return float(f"{math.floor(size / unit + 1e-4) * unit:.3g}")


def _places(is_open: Bools) -> Int32s:
    """For each cell a number that it shares with those joined to it, or 0 if it is in no place."""
    flood = Flood.over(is_open.size)
    _flood_all(Box(0, 0, is_open.shape[0], is_open.shape[1], 0), (~is_open).astype(np.float32).ravel(), flood)
    labels = flood.visit.reshape(is_open.shape) * is_open
    places: Int32s = labels * (np.bincount(labels.ravel()) >= _LEAST_PLACE)[labels]
    return places


@kernel
def _flood_all(tile: Box, walls: Array, flood: Flood) -> None:
    span = (0, 0, tile.width - 1, tile.height - 1)
    for cell in range(len(walls)):
        if not (walls[cell] or flood.visit[cell]):
            # No cell is the goal, and with an open one for its peak a flood keeps to open cells.
            lowest_pass(tile, walls, False, span, (cell % tile.width, cell // tile.width, -1, -1), 0.0, cell, flood)


@kernel
def _first_closed(
    box: Box, passable: Bools, seeds: Ints, places: Int32s, is_own: Bools, owners: Int32s, queue: Int32s
) -> int:
    """Let each cell claim the pixels that it reaches first. Where two claims meet, the raster joins their places."""
    count = done = 0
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
            elif is_own[owner] and places[owners[pixel]] != places[owner]:
                return owner
    return NOWHERE
