"""The least cost and the least friction in each patch of a whole world, worked out when a search first asks."""

import math

import numpy as np

from orbway.base._arrays import Array, Bytes, Ints
from orbway.routing.graph._graph import PRICED, Graph
from orbway.runtime._kernels import routine, wide
from orbway.runtime._structs import Struct
from orbway.store._census import kind_of
from orbway.store._layout import CHUNK
from orbway.store._terrain import Terrain, friction_at
from orbway.world._cost import BLOCKED, MAX_CELL_COST

UNKNOWN = 0


class Floors(Struct):
    terrain: Terrain
    by_kind: Ints
    """[kind of the census] is the least that a cell of it can cost."""
    cost: Bytes
    """[patch], over all its levels, or UNKNOWN. It is empty where the world isn't held whole."""
    friction: Array
    pace: float
    """No step across one cell width weighs less than this times its cost and its friction."""


@routine
def floors_of(graph: Graph, floors: Floors, patch: int) -> tuple[float, float]:
    if floors.cost[patch] == UNKNOWN:
        least, least_friction, priced = wide(MAX_CELL_COST), math.inf, graph.stage[patch] >= PRICED
        for first in range(patch * CHUNK, len(graph.cost), graph.layout.columns):
            for node in range(first, first + CHUNK):
                cost = wide(graph.cost[node]) if priced else floors.by_kind[kind_of(floors.terrain, node)]
                if cost != BLOCKED:
                    least, least_friction = min(least, cost), min(least_friction, friction_at(graph.friction, node))
        floors.friction[patch] = least_friction
        floors.cost[patch] = least
    return float(floors.cost[patch]), np.float64(floors.friction[patch])
