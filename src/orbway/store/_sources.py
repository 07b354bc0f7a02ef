"""Where chunks come from: an array, the windows of a raster, or a function."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from orbway.base._arrays import Array, Bytes, Ints, slices
from orbway.geometry._shape import Shape
from orbway.store._layout import CHUNK, SIDE, SIDE_BITS
from orbway.store._tiles import AIR, PLAIN_COST, SOIL, WALL

TILE = 256
"""Grids are read in squares of this many cells a side."""
_CACHED_TILES = 64
_VOXELS_AT_ONCE = 1 << 18


class Contents(NamedTuple):
    """What a source gives for some columns. A part that it doesn't have is None."""

    ground: Array | None = None
    costs: Bytes | None = None
    """Of level 0, as a cost grid has them: 10 is plain, and 0 is a wall."""
    friction: Array | None = None


_OVERHANG = (np.nan, PLAIN_COST, 1.0)
"""The parts of Contents in the columns that overhang."""


class Paging(NamedTuple):
    """How a world that is too large to hold is held in part, and what must be known of its source beforehand."""

    patches: int
    """How many are held at once."""
    search_budget: int
    """The cells that a search may cover, unless it is given `max_nodes`."""
    least_cost: int | None = None
    """Of its costs, if it has any."""
    least_friction: float = 1.0


class Source(Protocol):
    def read(self, corners: Ints) -> Contents:
        """Arrays indexed [patch, place] for the patches with these rows of face, u and v."""

    def sample(self, face: Ints, u: Ints, v: Ints) -> Contents:
        """Arrays with a value for each of some columns, however far apart."""


class Raster(Protocol):
    """A flat map that can be read in parts. A cell's values don't depend on the part that it is read in."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def read(self, rows: slice, columns: slice) -> tuple[Array | None, Bytes | None, Array | None]:
        """The parts of Contents, indexed [y, x]."""


class FunctionSource:
    """Contents from a function of the face, u and v of columns. It may give one height for all."""

    def __init__(self, shape: Shape, contents: Callable[[Array, Array, Array], Contents]) -> None:
        self._shape, self._contents = shape, contents

    def read(self, corners: Ints) -> Contents:
        inside, indices = _columns_in(self._shape, corners)
        parts: list[Any] = list(self.sample(*indices))
        for index, (values, fill) in enumerate(zip(parts, _OVERHANG, strict=True)):
            if values is not None:
                parts[index] = np.full(inside.shape, fill, values.dtype)
                parts[index][inside] = values
        return Contents(*parts)

    def sample(self, face: Ints, u: Ints, v: Ints) -> Contents:
        contents = self._contents(face, u, v)
        return contents._replace(ground=np.broadcast_to(np.asarray(contents.ground, np.float64), u.shape))


class VoxelSource:
    """Tiles indexed [level, column], from a function of the face, u and v of columns. The ground is at 0 m."""

    def __init__(self, shape: Shape, tiles: Callable[[Array, Array, Array], Bytes]) -> None:
        self._shape, self._tiles = shape, tiles
        self.patches_at_once = max(1, _VOXELS_AT_ONCE // (CHUNK * shape.levels))

    def read(self, corners: Ints) -> Contents:
        return Contents(np.where(_columns_in(self._shape, corners)[0], np.float32(0), np.float32(np.nan)))

    def read_tiles(self, corners: Ints) -> Bytes:
        """Indexed [level, patch, place]."""
        inside, indices = _columns_in(self._shape, corners)
        tiles = np.full((self._shape.levels, *inside.shape), AIR, np.uint8)
        tiles[:, inside] = self._tiles(*indices)
        return tiles

    def sample_tiles(self, face: Ints, u: Ints, v: Ints) -> Bytes:
        """Indexed [level, column]."""
        parts = slices(np.arange(len(u)), self.patches_at_once * CHUNK)
        return np.concatenate([self._tiles(face[part], u[part], v[part]) for part in parts], axis=1)

    def sample(self, face: Ints, u: Ints, v: Ints) -> Contents:
        """The land as it looks from afar: its ground is the top of the highest solid."""
        shape, levels = self._shape, np.zeros(len(u))
        tops = np.arange(1, shape.levels + 1, dtype=np.int16)[:, None]
        for part in slices(np.arange(len(u)), self.patches_at_once * CHUNK):
            tiles = self._tiles(face[part], u[part], v[part])
            levels[part] = (((tiles >= SOIL) & (tiles <= WALL)) * tops).max(axis=0)
        return Contents((levels + shape.lowest_level) * shape.level_height)


def _columns_in(shape: Shape, corners: Ints) -> tuple[Array, tuple[Ints, Ints, Ints]]:
    """Which places of some patches are on their faces, and the face, u and v of those."""
    places = np.arange(CHUNK)
    u, v = corners[:, 1:2] + (places & (SIDE - 1)), corners[:, 2:] + (places >> SIDE_BITS)
    inside = (u < shape.width) & (v < shape.height)
    return inside, (np.broadcast_to(corners[:, :1], u.shape)[inside], u[inside], v[inside])


class GridSource:
    """Grids that are read a square at a time, by a function of the face, the rows and the columns."""

    def __init__(self, shape: Shape, window: Callable[[int, slice, slice], Sequence[Any]], cached: bool) -> None:
        self._window = window
        read_tile = functools.partial(_read_tile, shape, window)
        self._tile = functools.lru_cache(_CACHED_TILES if cached else 1)(read_tile)

    def read(self, corners: Ints) -> Contents:
        parts: list[list[Array]] = [[], [], []]
        order, groups = _by_tile(corners)
        for inside in (corners[group] for group in groups):
            face, u, v = inside[0].tolist()
            down, across = inside[:, 2] % TILE // SIDE, inside[:, 1] % TILE // SIDE
            for found, blocks in zip(parts, self._tile(face, v - v % TILE, u - u % TILE), strict=True):
                if blocks is not None:
                    found.append(blocks[down, :, across].reshape(-1, CHUNK))
        back = slice(None) if (order[1:] > order[:-1]).all() else np.argsort(order)
        return Contents(*(np.concatenate(found)[back] if found else None for found in parts))

    def sample(self, face: Ints, u: Ints, v: Ints) -> Contents:
        """Of each square, only the window round the columns in it is read."""
        parts: list[Any] = [np.zeros(len(u)), None, None]
        for inside in _by_tile(np.stack([face, u, v], 1))[1]:
            across, down = u[inside], v[inside]
            rows, columns = (slice(int(at.min()), int(at.max()) + 1) for at in (down, across))
            for index, values in enumerate(self._window(face.item(inside[0]), rows, columns)):
                if values is not None:
                    parts[index] = np.empty(len(u), values.dtype) if parts[index] is None else parts[index]
                    parts[index][inside] = values[down - rows.start, across - columns.start]
        return Contents(*parts)


def tile_order(corners: Ints) -> Ints:
    """A number for each patch that is shared by those of one square."""
    return np.asarray((corners // (1, TILE, TILE)) @ (1 << 48, 1, 1 << 24))


def _by_tile(corners: Ints) -> tuple[Ints, list[Ints]]:
    """The indices of rows of face, u and v in the order of their squares, and the same square by square."""
    tiles = tile_order(corners)
    order = tiles.argsort(kind="stable")
    tiles = tiles[order]
    starts = ((tiles[1:] != tiles[:-1]).nonzero()[0] + 1).tolist()
    return order, [order[start:end] for start, end in pairwise([0, *starts, len(order)])]


def _read_tile(
    shape: Shape, window: Callable[[int, slice, slice], Sequence[Any]], face: int, top: int, left: int
) -> list[Array | None]:
    """A square's arrays, indexed [patch down, v, patch across, u]."""
    rows, columns = slice(top, min(top + TILE, shape.height)), slice(left, min(left + TILE, shape.width))
    down, across = rows.stop - top, columns.stop - left
    ground, costs, friction = window(face, rows, columns)
    ground = np.zeros((down, across), np.float32) if ground is None else ground
    blocks: list[Array | None] = []
    for values, fill in zip((ground, costs, friction), _OVERHANG, strict=True):
        if values is not None:
            if down % SIDE or across % SIDE:
                padded = np.full((down + -down % SIDE, across + -across % SIDE), fill, values.dtype)
                padded[:down, :across], values = values, padded
            values = values.reshape(-1, SIDE, values.shape[1] // SIDE, SIDE)
        blocks.append(values)
    return blocks
