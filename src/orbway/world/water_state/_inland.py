"""Which of a flat map's ground below the sea's level isn't sea: polders, mines and inland depressions.

The sea is the largest body of such ground, and those that reach the map's edge. Holes that reach the edge lie beyond
it. Maps are gone through as runs of like cells along their rows, so one that is read by window needn't be held.
Cells are numbered row by row, and a set of them is the sorted numbers at which its runs start and end.
"""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from orbway.base._arrays import Bools, Bytes, Ints
from orbway.base._errors import LimitError
from orbway.base._messages import keyword
from orbway.geometry._shape import Shape
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._chunks import ChunkStore
from orbway.store._sources import TILE, Raster
from orbway.store._terrain import Terrain, ground_at
from orbway.world._cost import BLOCKED
from orbway.world.water_state._spans import LEVEL, base_of, bed_of, height_step, is_open, metres_to_height

_HIGH, _LOW, _HOLE = range(3)
_MOST_READ = 10**10
"""Going through so many cells takes minutes."""
_WINDOW_WIDTH = 16 * TILE

_Window = tuple[int, int, Bytes]
"""Its top, its left, and the kind of each cell."""


def holds(runs: Ints, numbers: Ints) -> Bools:
    return np.asarray(np.searchsorted(runs, numbers, "right") & 1, np.bool_)


def inland_of_store(store: ChunkStore, level: float) -> Ints:
    """Of a whole world as it is now, where walls and floors count too."""
    kinds = np.zeros(store.columns, np.uint8)
    _classify(store.terrain, metres_to_height(store.shape, level), kinds)
    tops = range(0, store.shape.height, TILE)
    return _inland(store.shape, ((top, 0, store.to_grid(kinds, slice(top, top + TILE))) for top in tops))


def inland_of_raster(shape: Shape, raster: Raster, level: float) -> Ints:
    if shape.width * shape.height > _MOST_READ:
        raise LimitError(
            f"Telling the sea from low land means reading {shape.width * shape.height:,} cells, and the limit is "
            f"{_MOST_READ:,}. Load a part with " + keyword("bounds") + ", or give " + keyword("real", False) + " to "
            "flood all ground below " + keyword("sea_level", level) + "."
        )
    return _inland(shape, _windows(shape, raster, metres_to_height(shape, level)))


@kernel
def _classify(terrain: Terrain, surface: int, kinds: Bytes) -> None:
    for column in range(len(kinds)):
        node = len(terrain.tile) - len(kinds) + column
        if np.isnan(ground_at(terrain.ground, column)):
            kinds[column] = _HOLE
        elif is_open(terrain, node) and bed_of(terrain, base_of(terrain, node)) < surface:
            kinds[column] = _LOW


def _windows(shape: Shape, raster: Raster, surface: int) -> Iterator[_Window]:
    """As `_classify` would find them. Water passes over a wall only if there is a level above it."""
    under_ground = np.float64((surface - 0.5) * height_step(shape))
    has_storeys = shape.lowest_level + shape.levels > 1
    under_walls = under_ground - (LEVEL * height_step(shape) if has_storeys else np.inf)
    for top, left in itertools.product(range(0, shape.height, TILE), range(0, shape.width, _WINDOW_WIDTH)):
        bottom, right = min(top + TILE, shape.height), min(left + _WINDOW_WIDTH, shape.width)
        ground, costs, _ = raster.read(slice(top, bottom), slice(left, right))
        ground = np.zeros((bottom - top, right - left)) if ground is None else ground
        is_low = ground < (under_ground if costs is None else np.where(costs == BLOCKED, under_walls, under_ground))
        yield top, left, np.where(np.isnan(ground), np.uint8(_HOLE), is_low * np.uint8(_LOW))


def _runs_in(width: int, top: int, left: int, kinds: Bytes) -> Ints:
    """Rows of the start, the end and the kind of each run that isn't high."""
    begins = np.ones(kinds.shape, np.bool_)
    begins[:, 1:] = kinds[:, 1:] != kinds[:, :-1]
    firsts = np.flatnonzero(begins)
    rows, columns = np.divmod(firsts, kinds.shape[1])
    starts = (top + rows) * width + left + columns
    runs = np.stack([starts, starts + np.diff(firsts, append=kinds.size), kinds[rows, columns]], axis=1)
    return np.asarray(runs[runs[:, 2] != _HIGH])


def _inland(shape: Shape, windows: Iterable[_Window]) -> Ints:
    width = shape.width
    runs = np.concatenate([_runs_in(width, *window) for window in windows])
    starts, ends, kinds = runs[np.argsort(runs[:, 0], kind="stable")].T.copy()
    # A run touches the one before it, and fewer than two in the row above on average.
    shores, bodies = np.empty((3 * len(starts), 2), np.int64), np.arange(len(starts))
    shores = shores[: _join(starts, ends, kinds, width, bodies, shores)]
    is_outer = np.zeros(len(starts), np.bool_)
    at_edge = (starts < width) | (starts >= (shape.height - 1) * width) | (starts % width == 0) | (ends % width == 0)
    is_outer[bodies[at_edge]] = True
    low, hole = bodies[shores].T
    is_outer[low[is_outer[hole]]] = True
    if (is_low := kinds == _LOW).any():
        is_outer[np.bincount(bodies, (ends - starts) * is_low).argmax()] = True
    return np.asarray(np.stack([starts, ends], axis=1)[is_low & ~is_outer[bodies]].ravel())


@inline
def _first_of(bodies: Ints, run: int) -> int:
    while bodies[run] != run:
        bodies[run] = bodies[bodies[run]]
        run = bodies[run]
    return run


@inline
def _meet(kinds: Ints, bodies: Ints, shores: Ints, count: int, run: int, other: int) -> int:
    if kinds[run] == kinds[other]:
        one, two = _first_of(bodies, run), _first_of(bodies, other)
        bodies[max(one, two)] = min(one, two)
        return count
    shores[count, 0], shores[count, 1] = (run, other) if kinds[run] == _LOW else (other, run)
    return count + 1


@kernel
def _join(starts: Ints, ends: Ints, kinds: Ints, width: int, bodies: Ints, shores: Ints) -> int:
    """Give each run the first of its body. List in `shores` each low run and hole that touch, and return how many."""
    count, above = wide(0), wide(0)
    for run in range(len(starts)):
        if run and ends[run - 1] == starts[run] and starts[run] % width:
            count = _meet(kinds, bodies, shores, count, run, run - 1)
        while ends[above] <= starts[run] - width:
            above += 1
        other = above
        while starts[other] < ends[run] - width:
            count = _meet(kinds, bodies, shores, count, run, other)
            other += 1
    for run in range(len(starts)):
        bodies[run] = bodies[bodies[run]]
    return count
