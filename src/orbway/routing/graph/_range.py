"""When a walker is within so many metres of a goal."""

import math

from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import distance_between
from orbway.routing.graph._graph import Graph, elevation_of
from orbway.runtime._kernels import routine
from orbway.store._layout import level_index_of

ROUNDING = 1 + 1e-6
"""A mover's range is held as float32, and a cell exactly that far away is in it."""


@routine
def beyond_range(graph: Graph, node: int, point: Vector, goal: int, aim: Vector, within: float) -> float:
    """The metres by which a point in `node` is too far from `aim` in `goal`.

    From another level it is inf, unless the walker steps between levels.
    """
    if not graph.stepped and level_index_of(graph.layout, node) != level_index_of(graph.layout, goal):
        return math.inf
    rise = elevation_of(graph, node) - elevation_of(graph, goal)
    # A goal in a hole has no height.
    metres = math.hypot(distance_between(graph.layout.shape, point, aim), 0.0 if math.isnan(rise) else rise)
    return metres - within * ROUNDING
