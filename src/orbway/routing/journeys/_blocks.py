"""The coarse levels of a world, and how their blocks and nodes are numbered.

block  a square of one face. On level 1 it is a patch, and on each level above it is 8 × 8 blocks of the one below
tile   a block, as the level below sees it
node   a block's key, shifted by PART_BITS, plus the number of one of its parts. On level 0 a node is a true cell:
       its patch's key, shifted likewise, plus its place among the patch's cells of all levels

None of these numbers depends on what is loaded.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import directions_to_cells
from orbway.geometry._shape import Shape, cells_to_surface_points
from orbway.runtime._kernels import kernel
from orbway.store._chunks import ChunkStore
from orbway.store._lasting import lasting_to_cells
from orbway.store._layout import CHUNK, SIDE, cell_at, patch_key, place_in_patch

PART_BITS = 16
RATIO = 8
NO_BLOCK = -1
# The cells round a block that tell which blocks touch it: two along each side, clockwise from the north, and then the
# corner after each side. 0 to 3 stand for just before its first cell, its first, its last, and just past that.
_RING_U = np.array([1, 2, 3, 3, 2, 1, 0, 0, 3, 3, 0, 0])
_RING_V = np.array([0, 0, 1, 2, 3, 3, 2, 1, 0, 3, 3, 0])
RING, FIRST_CORNER = len(_RING_U), 8
_MOST_ROOT_TILES = 54


@kernel
def _fill_rings(shape: Shape, side: int, corners: Ints, out: Ints) -> None:
    across, down = (shape.width + side - 1) // side, (shape.height + side - 1) // side
    for row in range(len(corners)):
        face, left, top = corners[row, 0], corners[row, 1], corners[row, 2]
        right, bottom = min(left + side, shape.width), min(top + side, shape.height)
        us, vs = (left - 1, left, right - 1, right), (top - 1, top, bottom - 1, bottom)
        for place in range(RING):
            other, u, v = cell_at(shape, face, us[_RING_U[place]], vs[_RING_V[place]])
            out[row, place] = NO_BLOCK if other < 0 else (other * down + v // side) * across + u // side


class Blocks:
    """Those of one level. The last in a row or a column may overhang its face."""

    def __init__(self, shape: Shape, level: int) -> None:
        self.shape, self.side = shape, SIDE * RATIO ** (level - 1)
        self.width: float = self.side * shape.cell_width
        self._across, self._down = -(-shape.width // self.side), -(-shape.height // self.side)
        self.count: int = (6 if shape.is_planet else 1) * self._across * self._down

    def at(self, face: Array, u: Array, v: Array) -> Ints:
        return np.asarray((face * self._down + v // self.side) * self._across + u // self.side)

    def corners(self, keys: Ints) -> Ints:
        """Rows of the face, u and v of their first cells."""
        row, across = np.divmod(keys, self._across)
        face, down = np.divmod(row, self._down)
        return np.stack([face, across * self.side, down * self.side], 1)

    def over(self, finer: "Blocks", keys: Ints) -> Ints:
        """The blocks that hold those of a finer level."""
        return self.at(*finer.corners(keys).T)

    def within(self, coarser: "Blocks", tile: int) -> Ints:
        """The blocks of a tile, sorted."""
        face, left, top = coarser.corners(np.array([tile]))[0]
        u = np.arange(left, min(left + coarser.side, self.shape.width), self.side)
        v = np.arange(top, min(top + coarser.side, self.shape.height), self.side)
        return self.at(face, u, v[:, None]).ravel()

    def rings(self, keys: Ints) -> Ints:
        """[block, place] is a block that touches it, or NO_BLOCK. Off a seam, both places of a side name the same."""
        rings = np.empty((len(keys), RING), np.int64)
        _fill_rings(self.shape, self.side, self.corners(keys), rings)
        return rings

    def widened(self, keys: Ints, rings: int = 1) -> Ints:
        """`keys` and the blocks within `rings` of them, sorted."""
        for _ in range(rings):
            around = self.rings(keys := np.unique(keys))
            keys = np.concatenate([keys, around[around != NO_BLOCK]])
        return np.unique(keys)


def make_levels(shape: Shape) -> dict[int, Blocks]:
    """From level 1 up to the tiles of the root, which is the first level that is small enough to search whole."""
    levels = {1: Blocks(shape, 1)}
    while len(levels) < 2 or levels[len(levels)].count > _MOST_ROOT_TILES:
        levels[len(levels) + 1] = Blocks(shape, len(levels) + 1)
    return levels


def numbers_at(shape: Shape, face: Array, u: Array, v: Array, level: Array | int = 0) -> Ints:
    """True cells as nodes of level 0."""
    place = (level - shape.lowest_level) * CHUNK + place_in_patch(u, v)
    return np.asarray(patch_key(shape, face, u, v) << PART_BITS | place)


def numbers_to_cells(store: ChunkStore, numbers: Ints) -> Ints:
    return lasting_to_cells(store.shape, to_lasting(store.shape, numbers))


def numbers_to_points(store: ChunkStore, numbers: Ints) -> Floats:
    return cells_to_surface_points(store.shape, numbers_to_cells(store, numbers))


def nodes_to_numbers(store: ChunkStore, nodes: Array) -> Ints:
    return from_lasting(store.shape, store.lasting_numbers(nodes.astype(np.int64)))


def numbers_to_nodes(store: ChunkStore, numbers: Ints) -> Ints:
    """The store's own nodes, which are loaded if need be."""
    return store.nodes_numbered(to_lasting(store.shape, numbers))


def cells_in_patches(shape: Shape, patches: Ints) -> Ints:
    """The numbers of their cells on every level."""
    return (patches[:, None] << PART_BITS | np.arange(shape.levels * CHUNK)).ravel()


def mean_points(shape: Shape, sums: Floats) -> Floats:
    """The surface points in the middle of some, from their sums."""
    scale = np.linalg.norm(sums, axis=1, keepdims=True) if shape.is_planet else sums[:, 2:]
    return np.asarray(sums / np.maximum(scale, math.ulp(0)))


def cells_between(store: ChunkStore, first: int, last: int, count: int, share: float = 1.0) -> Ints:
    """True cells on the ground, evenly along a `share` of the straight line from one to another."""
    shape, (here, there) = store.shape, numbers_to_points(store, np.array([first, last]))
    points = mean_points(shape, np.linspace(here, here + share * (there - here), count + 2)[1:-1])
    if shape.is_planet:
        return numbers_at(shape, *directions_to_cells(points, shape.width))
    u, v, _ = np.rint(points).astype(np.int64).T
    return numbers_at(shape, np.zeros_like(u), u, v)


def from_lasting(shape: Shape, numbers: Ints) -> Ints:
    """Cells' lasting numbers as nodes of level 0."""
    keys, places = np.divmod(numbers, shape.levels * CHUNK)
    return np.asarray(keys << PART_BITS | places)


def to_lasting(shape: Shape, nodes: Ints) -> Ints:
    return np.asarray((nodes >> PART_BITS) * (shape.levels * CHUNK) + nodes % (1 << PART_BITS))
