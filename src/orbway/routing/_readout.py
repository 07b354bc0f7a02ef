"""A field's labels as the arrays that users get."""

import math

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.search._labels import UNREACHED, cost_in
from orbway.runtime._kernels import brief_kernel, kernel, unsigned
from orbway.store._chunks import ChunkStore
from orbway.store._layout import (
    CHUNK,
    SIDE,
    Layout,
    column_indices,
    column_of,
    level_index_of,
    patch_key,
    place_in_patch,
)

_CELLS_AT_ONCE = 1 << 22


@kernel
def _fill_rows(layout: Layout, labels: Ints, face: int, top: int, limit: float, least: float, rows: Floats) -> None:
    shape = layout.shape
    for row in range(len(rows)):
        for left in range(0, shape.width, SIDE):
            first = patch_key(shape, face, left, top + row) * CHUNK + place_in_patch(0, top + row)
            for u in range(min(SIDE, shape.width - left)):
                cost = cost_in(labels[unsigned(first + u)])
                rows[row, unsigned(left + u)] = weight_to_metres(shape, math.inf if cost > limit else cost) + least


def metres_grid(store: ChunkStore, labels: Ints, rows: slice, limit: float, least: float) -> Floats:
    """Some rows of a whole world's ground, from one level's labels. They count from `least`, and up to `limit`."""
    shape, (top, bottom, _) = store.shape, rows.indices(store.shape.height)
    grid, step = np.empty((6 if shape.is_planet else 1, bottom - top, shape.width)), -(-_CELLS_AT_ONCE // shape.width)
    for face in range(len(grid)):
        for row in range(0, bottom - top, step):
            _fill_rows(store.layout, labels, face, top + row, limit, least, grid[face, row : row + step])
    return grid if shape.is_planet else grid[0]


@brief_kernel
def _list_keys(layout: Layout, labels: Ints, chunks: Ints, limit: float, keys: Ints) -> int:
    """A number for each cell within `limit` that sorts as its coordinates do. Gives their count."""
    shape, count = layout.shape, 0
    for chunk in chunks:
        face, left, top = column_indices(layout, column_of(layout, chunk * CHUNK))
        level = level_index_of(layout, chunk * CHUNK)
        for place in range(CHUNK):
            label = labels[unsigned(chunk * CHUNK + place)]
            if label != UNREACHED and cost_in(label) <= limit:
                u, v = left + place % SIDE, top + place // SIDE
                keys[count], count = ((face * shape.width + u) * shape.height + v) * shape.levels + level, count + 1
    return count


@brief_kernel
def _keys_to_cells(layout: Layout, keys: Ints, cells: Ints) -> None:
    shape, first = layout.shape, cells.shape[1] - 3
    for row, key in enumerate(keys):
        column, level = divmod(key, shape.levels)
        line, v = divmod(column, shape.height)
        cells[row, 0], u = divmod(line, shape.width)
        cells[row, first], cells[row, first + 1] = u + shape.origin_x, v + shape.origin_y
        cells[row, first + 2] = level + shape.lowest_level


def cells_within(store: ChunkStore, labels: Ints, chunks: Ints, limit: float) -> Ints:
    """The rows of the cells of `chunks` that cost at most `limit`, in the order of their coordinates."""
    keys = np.empty(len(chunks) * CHUNK, np.int64)
    keys = keys[: _list_keys(store.layout, labels, chunks, limit, keys)]
    keys.sort()
    cells = np.empty((len(keys), 3 + store.shape.is_planet), np.int64)
    _keys_to_cells(store.layout, keys, cells)
    return cells
