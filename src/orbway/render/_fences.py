"""Where fences and the outlines of areas lie, as short straight pieces."""

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._cubesphere import cells_to_directions
from orbway.geometry._shape import SIDES, STEP_U, STEP_V, Shape
from orbway.store._chunks import ChunkStore
from orbway.world._places import open_sides

_PIECES_ROUND_A_FACE = 256
"""A planet's cell edges are cut at least this finely, so that they curve."""


def fence_pieces(store: ChunkStore, level: int) -> Floats:
    """[piece, end] is a point. A fence comes twice, once from each of its cells."""
    fence = store.terrain.fence[store.first_node(level) : store.first_node(level + 1)]
    columns = np.flatnonzero(fence)
    which, sides = np.nonzero(fence[columns, None] >> np.arange(SIDES) & 1)
    return _side_pieces(store.shape, *store.indices_of(columns[which]), STEP_U[sides], STEP_V[sides])


def outline_pieces(shape: Shape, rows: Ints) -> Floats:
    """Likewise, round some cells."""
    axis, way, which = np.nonzero(open_sides(rows, 0 * rows[:, 0]))
    u, v, out = rows[which, -3] - shape.origin_x, rows[which, -2] - shape.origin_y, 2 * way - 1
    return _side_pieces(shape, rows[which, 0], u, v, out * (1 - axis), out * axis)


def _side_pieces(shape: Shape, *cells: Ints) -> Floats:
    """From each cell's face, u and v, and the step out of it."""
    face, at_u, at_v, out_u, out_v = (part[:, None] for part in cells)
    along = np.linspace(-0.5, 0.5, 1 + (-(-_PIECES_ROUND_A_FACE // shape.width) if shape.is_planet else 1))
    u, v = at_u + out_u / 2 + out_v * along, at_v + out_v / 2 + out_u * along
    if shape.is_planet:
        points = cells_to_directions(np.broadcast_to(face, u.shape), u, v, shape.width)
    else:
        points = np.stack([u, v, np.ones_like(u)], -1)
    return np.stack([points[:, :-1], points[:, 1:]], 2).reshape(-1, 2, 3)
