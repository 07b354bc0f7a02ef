"""The cells from which a walker's square touches a goal.

An odd square grows ring by ring from the walker's cell. An even one grows from that cell and the three toward +u and
+v. Rings follow the seams of a planet, where offsets wouldn't.
"""

import numpy as np

from orbway.base._arrays import Bools, Ints
from orbway.geometry._shape import DIRECTIONS, EAST, SIDES, SOUTH
from orbway.store._chunks import ChunkStore
from orbway.store._layout import NO_COLUMN, NO_NODE
from orbway.store._tiles import SOIL, WALL

EVEN_CORE = 1 << EAST | 1 << SOUTH | 1 << (SIDES + EAST)
"""A bit for each direction in which an even square reaches one cell farther."""
_NEXT_SIDE = (np.arange(SIDES) + 1) % SIDES
_CORE_DIRECTIONS = [direction for direction in range(DIRECTIONS) if EVEN_CORE >> direction & 1]


def _neighbors(store: ChunkStore, cells: Ints) -> Ints:
    """[cell, direction] on the same level, or NO_NODE. A cell is a node plus any multiple of the world's nodes."""
    columns = cells % store.columns
    beside = store.neighbors_of(columns)
    return np.where(beside == NO_COLUMN, NO_NODE, beside + (cells - columns)[:, None])


def _joined(cells: Ints, others: Ints) -> Ints:
    return np.union1d(cells, others[others != NO_NODE])


def _grown(store: ChunkStore, cells: Ints, rings: int) -> Ints:
    for _ in range(rings):
        cells = _joined(cells, _neighbors(store, cells))
    return cells


def _covering(store: ChunkStore, cells: Ints, width: int) -> Ints:
    """Where a walker's square covers one of `cells`."""
    cells = _grown(store, cells, (width - 1) // 2)
    if width % 2:
        return cells
    near = _grown(store, cells, 1)
    return _joined(cells, near[np.isin(_neighbors(store, near)[:, _CORE_DIRECTIONS], cells).any(axis=1)])


def _fenced_sides(store: ChunkStore, cells: Ints) -> Bools:
    """[cell, side]"""
    return np.asarray((store.terrain.fence[cells % store.nodes, None] >> np.arange(SIDES)) & 1 != 0)


def _holds_fence(store: ChunkStore, nodes: Ints) -> bool:
    """Whether a fence stands between two of `nodes`."""
    return bool(np.isin(_neighbors(store, nodes)[:, :SIDES][_fenced_sides(store, nodes)], nodes).any())


def _touching(store: ChunkStore, cells: Ints, diagonals: bool) -> Ints:
    """[cell, direction] is a neighbour with no fence between, or NO_NODE.

    Any fence at a corner parts a diagonal, and so do solids on both sides of it.
    """
    beside, fenced = _neighbors(store, cells), _fenced_sides(store, cells)
    sides, corners = beside[:, :SIDES], beside[:, SIDES:]
    if not diagonals:
        return np.where(fenced, NO_NODE, sides)
    solid = _are_solid(store, sides) | np.isnan(store.ground_of(sides))
    parted = fenced | fenced[:, _NEXT_SIDE] | (solid & solid[:, _NEXT_SIDE])
    for row, corner in np.argwhere((corners != NO_NODE) & (store.terrain.fence[corners % store.nodes] != 0)):
        far = corners[row, corner : corner + 1]
        parted[row, corner] |= _holds_fence(store, np.append(far, sides[row, [corner, (corner + 1) % SIDES]]))
    return np.where(np.hstack([fenced, parted]), NO_NODE, beside)


def _touching_over_a_step(store: ChunkStore, cells: Ints, diagonals: bool, rise: int) -> Ints:
    """Neighbours on the level above or below. As at a corner, solids on both sides of the way part them."""
    level_indices, shift = cells % store.nodes // store.columns + rise, rise * store.columns
    shifted = cells[(level_indices >= 0) & (level_indices < store.shape.levels)] + shift
    beside = _touching(store, shifted, diagonals)
    is_parted = _are_solid(store, shifted)[:, None] & _are_solid(store, beside - shift)
    return np.asarray(beside[(beside != NO_NODE) & ~is_parted])


def _are_solid(store: ChunkStore, cells: Ints) -> Bools:
    tiles = store.terrain.tile[cells % store.nodes]
    return np.asarray((tiles >= SOIL) & (tiles <= WALL))


def nodes_beside(store: ChunkStore, nodes: Ints, width: int, diagonals: bool) -> tuple[Ints, Ints]:
    """Where a walker's square touches one of `nodes` and doesn't cover it, walkable or not: (which one, node)."""
    goals = np.arange(len(nodes)) * store.nodes + nodes
    beside = _touching(store, goals, diagonals)
    if store.is_voxel:
        beside = np.concatenate(
            [beside.ravel(), *(_touching_over_a_step(store, goals, diagonals, up) for up in (-1, 1))]
        )
    if width == 1:
        return np.divmod(np.unique(beside[beside != NO_NODE]), store.nodes)
    touching, covering = _covering(store, _joined(goals, beside), width), _covering(store, goals, width)
    if store.is_voxel:
        covering = np.add.outer(covering, np.arange(-1, 2) * store.columns)
    return np.divmod(np.setdiff1d(touching, covering), store.nodes)
