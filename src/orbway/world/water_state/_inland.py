"""Which of a map's ground below the sea's level isn't sea: polders, mines and inland depressions.

The sea is the largest body of such ground, and those that reach the map's edge. Holes that reach the edge lie beyond
it. On a planet the edge is that of any vast hole. A whole globe has none, and there all low ground is sea.

Maps are gone through as runs of like cells along their rows, so one that is read by window needn't be held.
Cells are numbered row by row, and a set of them is the sorted numbers at which its runs start and end.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bools, Bytes, Floats, Ints
from orbway.base._errors import LimitError
from orbway.base._messages import keyword
from orbway.geometry._cubesphere import directions_to_latlons
from orbway.geometry._shape import SIDES, Shape
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._chunks import ChunkStore
from orbway.store._sources import TILE, Raster
from orbway.store._terrain import Terrain, ground_at
from orbway.world._cost import BLOCKED
from orbway.world._globe import Pixels
from orbway.world.water_state._spans import LEVEL, base_of, bed_of, height_step, is_open, metres_to_height

_HIGH, _LOW, _HOLE = range(3)
_MOST_READ = 10**10
"""Going through so many cells takes minutes."""
_WINDOW_WIDTH = 16 * TILE
_VAST = 0.01
"""A hole over this share of a planet lies beyond the map. A smaller one, such as a cap beyond 78.5°, is a gap in it."""
_NO_SEAMS = np.zeros((0, 2), np.int64)
_NEARBY = np.arange(-3, 4)
"""The pixels to each side from which a cell may have its height."""

_Window = tuple[int, int, Bytes]
"""Its top, its left, and the kind of each cell."""


class _Bodies(NamedTuple):
    """A map's runs of low ground and of holes."""

    starts: Ints
    ends: Ints
    kinds: Ints
    first: Ints
    """[run] is the first of its body."""
    shores: Ints
    """Rows of a low run and a hole that touch."""


def holds(runs: Ints, numbers: Ints) -> Bools:
    return np.asarray(np.searchsorted(runs, numbers, "right") & 1, np.bool_)


def inland_of_store(store: ChunkStore, level: float) -> Bools | None:
    """[column] of a whole world as it is now, where walls and floors count too, or None if there is no such ground."""
    kinds, shape = np.zeros(store.columns, np.uint8), store.shape
    _classify(store.terrain, metres_to_height(shape, level), kinds)
    width, height = shape.width, shape.height
    if shape.is_planet:
        # The faces lie one under another, parted by rows of high ground.
        faces = np.pad(store.to_grid(kinds), ((0, 0), (0, 1), (0, 0))).reshape(-1, width)
        shares = np.full(len(faces), 1 / (6 * height)), np.arange(width + 1) / width
        runs, grid = _inland_of_planet(faces, _seams_of(store), *shares), (6, height + 1, width)
    else:
        tops, grid = range(0, height, TILE), (1, height, width)
        runs = _inland_of_map(shape, ((top, 0, store.to_grid(kinds, slice(top, top + TILE))) for top in tops))
    if not len(runs):
        return None
    lengths = np.diff(runs, prepend=0, append=np.prod(grid))
    return store.from_grid(np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(grid)[:, :height])


def _inland_of_pixels(shape: Shape, ground: Pixels, level: float) -> Ints:
    """Of the raster of a lazy planet. Its pixels are numbered with a border of holes for the rest of the planet."""
    (height, width), values = ground.values.shape, ground.values
    kinds = np.full((height + 2, width + (not ground._wraps)), _HOLE, np.uint8)
    kinds[1:-1, :width] = np.where(np.isnan(values), np.uint8(_HOLE), values < _lowest_dry(shape, level))
    lats = np.clip([90, *(ground.top - ground.step_y * np.arange(height + 1)), -90], -90, 90)
    lefts = np.append(np.minimum(np.arange(kinds.shape[1]) * ground.step_x / 360, 1), 1)
    seams = np.arange(len(kinds))[:, None] * kinds.shape[1] + (0, kinds.shape[1] - 1)
    return _inland_of_planet(kinds, seams, -np.diff(np.sin(np.radians(lats))) / 2, lefts)


def holds_places(runs: Ints, shape: Shape, ground: Pixels, level: float, directions: Floats) -> Bools:
    """Whether the low pixel that is nearest to each of some places is among the runs of `_inland_of_pixels`."""
    (height, width), (xs, ys) = ground.values.shape, ground._places(*directions_to_latlons(directions).T)
    own_column, own_row, dry = np.floor(xs).astype(np.int64), np.floor(ys).astype(np.int64), _lowest_dry(shape, level)
    numbers, nearest = np.zeros(len(xs), np.int64), np.full(len(xs), np.inf)
    left = np.arange(len(xs))
    for offsets in [(0, 0)], itertools.product(_NEARBY, _NEARBY):
        for across, down in offsets if len(left) else ():
            columns, rows = own_column[left] + across, (own_row[left] + down).clip(0, height - 1)
            distances = np.hypot(columns + 0.5 - xs[left], rows + 0.5 - ys[left])
            columns = columns % width if ground._wraps else columns.clip(0, width - 1)
            better = (ground.values[rows, columns] < dry) & (distances < nearest[left])
            nearest[left[better]] = distances[better]
            numbers[left[better]] = ((rows + 1) * (width + (not ground._wraps)) + columns)[better]
        left = left[np.isinf(nearest[left])]
    return holds(runs, numbers)


def inland_of_source(shape: Shape, source: Raster | Pixels, level: float) -> Ints:
    """Of a lazy world."""
    if isinstance(source, Pixels):
        return _inland_of_pixels(shape, source, level)
    if shape.width * shape.height > _MOST_READ:
        raise LimitError(
            f"Telling the sea from low land means reading {shape.width * shape.height:,} cells, and the limit is "
            f"{_MOST_READ:,}. Load a part with " + keyword("bounds") + ", or give " + keyword("real", False) + " to "
            "flood all ground below " + keyword("sea_level", level) + "."
        )
    return _inland_of_map(shape, _windows(shape, source, level))


def _lowest_dry(shape: Shape, level: float) -> np.float64:
    """Beds are rounded to whole steps."""
    return np.float64((metres_to_height(shape, level) - 0.5) * height_step(shape))


@kernel
def _classify(terrain: Terrain, surface: int, kinds: Bytes) -> None:
    for column in range(len(kinds)):
        node = len(terrain.tile) - len(kinds) + column
        if np.isnan(ground_at(terrain.ground, column)):
            kinds[column] = _HOLE
        elif is_open(terrain, node) and bed_of(terrain, base_of(terrain, node)) < surface:
            kinds[column] = _LOW


def _windows(shape: Shape, raster: Raster, level: float) -> Iterator[_Window]:
    """As `_classify` would find them. Water passes over a wall only if there is a level above it."""
    under_ground = _lowest_dry(shape, level)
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


def _seams_of(store: ChunkStore) -> Ints:
    """Rows of a cell on the border of a face and one beside it."""
    cells = store.shape.width
    face, end, along = np.indices((6, 2, cells)).reshape(3, -1)
    end = end * (cells - 1)
    columns = np.concatenate([store.columns_at(face, end, along), store.columns_at(face, along, end)])
    beside = store.neighbors_of(columns)[:, :SIDES].ravel()
    face, u, v = store.indices_of(np.stack([np.repeat(columns, SIDES), beside], axis=1))
    return np.asarray((face * (cells + 1) + v) * cells + u)


def _bodies_in(width: int, windows: Iterable[_Window], seams: Ints) -> _Bodies:
    """`seams` are rows of two cells that touch, though they aren't side by side in the grid."""
    runs = np.concatenate([_runs_in(width, *window) for window in windows])
    starts, ends, kinds = runs[np.argsort(runs[:, 0], kind="stable")].T.copy()
    begun = np.searchsorted(starts, seams, "right")
    joints = begun[(begun > np.searchsorted(ends, seams, "right")).all(axis=1)] - 1
    # A run touches the one before it, and fewer than two in the row above on average.
    shores, first = np.empty((3 * len(starts) + len(joints), 2), np.int64), np.arange(len(starts))
    return _Bodies(starts, ends, kinds, first, shores[: _join(starts, ends, kinds, width, joints, first, shores)])


def _inland_of_map(shape: Shape, windows: Iterable[_Window]) -> Ints:
    width = shape.width
    starts, ends, *_ = bodies = _bodies_in(width, windows, _NO_SEAMS)
    at_edge = (starts < width) | (starts >= (shape.height - 1) * width) | (starts % width == 0) | (ends % width == 0)
    return _cut_off(bodies, at_edge, ends - starts)


def _inland_of_planet(kinds: Bytes, seams: Ints, row_shares: Floats, lefts: Floats) -> Ints:
    """Each row has a share of the planet, and the sides of its cells are at the `lefts`, from 0 to 1."""
    width = kinds.shape[1]
    bodies = _bodies_in(width, ((top, 0, kinds[top : top + TILE]) for top in range(0, len(kinds), TILE)), seams)
    rows, columns = np.divmod(bodies.starts, width)
    shares = row_shares[rows] * (lefts[bodies.ends - rows * width] - lefts[columns])
    is_beyond = (bodies.kinds == _HOLE) & (np.bincount(bodies.first, shares)[bodies.first] > _VAST)
    return _cut_off(bodies, is_beyond, shares) if is_beyond.any() else NO_INTS


def _cut_off(bodies: _Bodies, at_edge: Bools, sizes: Array) -> Ints:
    """The low runs whose bodies are neither the largest, nor at the edge, nor beside a hole that is."""
    is_outer = np.zeros(len(sizes), np.bool_)
    is_outer[bodies.first[at_edge]] = True
    low, hole = bodies.first[bodies.shores].T
    is_outer[low[is_outer[hole]]] = True
    if (is_low := bodies.kinds == _LOW).any():
        is_outer[np.bincount(bodies.first, sizes * is_low).argmax()] = True
    return np.asarray(np.stack([bodies.starts, bodies.ends], axis=1)[is_low & ~is_outer[bodies.first]].ravel())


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
def _join(starts: Ints, ends: Ints, kinds: Ints, width: int, joints: Ints, bodies: Ints, shores: Ints) -> int:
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
    for index in range(len(joints)):
        count = _meet(kinds, bodies, shores, count, joints[index, 0], joints[index, 1])
    for run in range(len(starts)):
        bodies[run] = bodies[bodies[run]]
    return count
