"""A lower bound on the cost between a cell and a search's target."""

import math
from typing import NamedTuple

import numpy as np

from orbway.routing.graph._graph import Graph, metres_to_weight
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.store._layout import NO_NODE, column_indices, column_of, column_point

_PIECES = 256
_CHORDS = np.arange(_PIECES + 1) * (2 / _PIECES) * (1 - 1e-5)
_STEEPNESS = 1 / np.sqrt(1 - _CHORDS**2 / 4)
_TANGENTS = np.stack([2 * np.arcsin(_CHORDS / 2) - _STEEPNESS * _CHORDS, _STEEPNESS], 1) * (2 / math.pi)
"""Lines that touch the curve of quarter turns by chord. It is convex, so none of them is ever above it."""


class Heuristic(NamedTuple):
    """Where a search is heading."""

    x: float
    y: float
    z: float
    u: int
    v: int
    straight: float
    """The least weight of a cell width, or 0 for a search with no heuristic."""
    bend: float
    """What a diagonal step adds to a straight one, in cell widths."""
    ceiling: float
    """No estimate is higher, because a cheap link may lead close to the target from anywhere."""


@inline
def _chord_from(graph: Graph, heuristic: Heuristic, node: int) -> float:
    x, y, z = column_point(graph.layout, column_of(graph.layout, node))
    return math.sqrt((x - heuristic.x) ** 2 + (y - heuristic.y) ** 2 + (z - heuristic.z) ** 2)


@inline
def _octile(heuristic: Heuristic, u: int, v: int) -> float:
    across, down = abs(u - heuristic.u), abs(v - heuristic.v)
    return max(across, down) + min(across, down) * heuristic.bend


@inline
def widths_from(graph: Graph, heuristic: Heuristic, node: int) -> float:
    """The chord or the octile distance. No step changes it by more than its own length."""
    layout = graph.layout
    if layout.shape.is_planet:
        return _chord_from(graph, heuristic, node) * (layout.shape.width * (2 / math.pi))
    _, u, v = column_indices(layout, column_of(layout, node))
    return _octile(heuristic, u, v)


@inline
def estimate_across(heuristic: Heuristic, u: int, v: int) -> float:
    """`estimate` for a column of a flat world."""
    return min(_octile(heuristic, u, v) * heuristic.straight, heuristic.ceiling)


@inline
def estimate(graph: Graph, heuristic: Heuristic, node: int) -> float:
    """The great circle or the octile distance, at the least cost in the world."""
    if heuristic.straight == 0:
        return 0.0
    if graph.layout.shape.is_planet:
        chord = _chord_from(graph, heuristic, node)
        piece = unsigned(int(chord * (_PIECES / 2)))
        widths = float(_TANGENTS[piece, 0] + _TANGENTS[piece, 1] * chord) * graph.layout.shape.width
    else:
        widths = widths_from(graph, heuristic, node)
    return min(widths * heuristic.straight, heuristic.ceiling)


@inline
def no_heuristic() -> Heuristic:
    return Heuristic(0.0, 0.0, 0.0, 0, 0, 0.0, 0.0, 0.0)


@routine
def overland_to(graph: Graph, target: int) -> Heuristic:
    """A heuristic that ignores links."""
    column = column_of(graph.layout, target)
    x, y, z = column_point(graph.layout, column)
    _, u, v = column_indices(graph.layout, column)
    bend = math.sqrt(2) - 1 if graph.diagonals else 1.0
    return Heuristic(x, y, z, u, v, graph.least_step, bend, math.inf)


@routine
def heuristic_to(graph: Graph, target: int, inward: bool) -> Heuristic:
    """That of a search toward `target`, which follows steps backward if `inward`. NO_NODE gives none."""
    if target == NO_NODE:
        return no_heuristic()
    overland, ceiling = overland_to(graph, target), math.inf
    for link in graph.links.rows:
        if link.cost < math.inf:
            near, far = wide(link.node[wide(inward)]), wide(link.node[1 - wide(inward)])
            through = metres_to_weight(graph.layout.shape, link.cost) + estimate(graph, overland, far)
            # Only a link that undercuts the estimate at its own start can make any estimate too high.
            if through < estimate(graph, overland, near):
                ceiling = min(ceiling, through)
    x, y, z, u, v, straight, bend, _ = overland
    return Heuristic(x, y, z, u, v, straight, bend, ceiling)
