"""A lower bound on the cost between a cell and a search's target."""

import math
from typing import NamedTuple

from orbway._kernels import inline, routine, wide
from orbway.routing.graph._graph import NO_NODE, Graph
from orbway.routing.search._queue import NO_KEY
from orbway.store._terrain import column_indices, column_of, column_spot


class Heuristic(NamedTuple):
    """Where a search is heading."""

    x: float
    y: float
    z: float
    u: int
    v: int
    straight: int
    """The least cost of a cell width, or 0 for a search with no heuristic."""
    bend: int
    """What a diagonal step adds to a straight one."""
    ceiling: int
    """No estimate is higher, because a cheap link may lead close to the target from anywhere."""


@inline
def estimate(graph: Graph, aim: Heuristic, node: int) -> int:
    """The great circle or the octile distance, at the least cost in the world."""
    if aim.straight == 0:
        return 0
    layout = graph.layout
    if layout.shape.is_planet:
        x, y, z = column_spot(layout, column_of(layout, node))
        chord = math.sqrt((x - aim.x) ** 2 + (y - aim.y) ** 2 + (z - aim.z) ** 2)
        # Near the antipode asin magnifies rounding, so the chord is kept a hair short.
        widths = math.asin(chord * (0.5 - 1e-12)) * layout.shape.width * (4 / math.pi)
        return min(int(widths * aim.straight), aim.ceiling)
    _, u, v = column_indices(layout, column_of(layout, node))
    across, down = abs(u - aim.u), abs(v - aim.v)
    return min(max(across, down) * aim.straight + min(across, down) * aim.bend, aim.ceiling)


@inline
def no_aim() -> Heuristic:
    return Heuristic(0.0, 0.0, 0.0, 0, 0, 0, 0, 0)


@routine
def aim_overland(graph: Graph, target: int) -> Heuristic:
    """An aim that ignores links."""
    column = column_of(graph.layout, target)
    x, y, z = column_spot(graph.layout, column)
    _, u, v = column_indices(graph.layout, column)
    bend = int(graph.least_step * (math.sqrt(2) - 1)) if graph.diagonals else graph.least_step
    return Heuristic(x, y, z, u, v, graph.least_step, bend, NO_KEY)


@routine
def aim_at(graph: Graph, target: int, inward: bool) -> Heuristic:
    """The aim of a search toward `target`, which follows steps backward if `inward`. NO_NODE gives none."""
    if target == NO_NODE:
        return no_aim()
    aim, ceiling = aim_overland(graph, target), NO_KEY
    links = graph.links_in if inward else graph.links_out
    for row in range(len(links)):
        near, far, cost = wide(links[row, 0]), wide(links[row, 1]), wide(links[row, 2])
        through = cost + estimate(graph, aim, far)
        # Only a link that undercuts the estimate at its own start can make any estimate too high.
        if through < estimate(graph, aim, near):
            ceiling = min(ceiling, through)
    return Heuristic(aim.x, aim.y, aim.z, aim.u, aim.v, aim.straight, aim.bend, ceiling)
