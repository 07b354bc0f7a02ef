"""Where fences lie, as short straight pieces."""

import numpy as np

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import cells_to_directions
from orbway.geometry._shape import SIDES, STEP_U, STEP_V
from orbway.store._chunks import ChunkStore

_PIECES_ROUND_A_FACE = 256
"""A planet's cell edges are cut at least this finely, so that they curve."""


def fence_pieces(store: ChunkStore, level: int) -> Floats:
    """[piece, end] is a point. A fence comes twice, once from each of its cells."""
    fence = store.terrain.fence[store.first_node(level) : store.first_node(level + 1)]
    columns = np.flatnonzero(fence)
    which, sides = np.nonzero(fence[columns, None] >> np.arange(SIDES) & 1)
    face, u, v = (part[:, None] for part in store.indices_of(columns[which]))
    shape, out_u, out_v = store.shape, STEP_U[sides, None], STEP_V[sides, None]
    along = np.linspace(-0.5, 0.5, 1 + (-(-_PIECES_ROUND_A_FACE // shape.width) if shape.is_planet else 1))
    u, v = u + out_u / 2 + out_v * along, v + out_v / 2 + out_u * along
    if shape.is_planet:
        points = cells_to_directions(np.broadcast_to(face, u.shape), u, v, shape.width)
    else:
        points = np.stack([u, v, np.ones_like(u)], -1)
    return np.stack([points[:, :-1], points[:, 1:]], 2).reshape(-1, 2, 3)
