"""Giving movers goals that keep their places relative to each other."""

import math

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, Shape, cells_to_surface_points
from orbway.routing._cache import GraphCache
from orbway.routing._request import WIDEST_RANGE
from orbway.routing.graph._graph import Graph, goes_both_ways, is_ready, node_beside
from orbway.routing.lines._line import make_line, trace_line
from orbway.runtime._kernels import inline, kernel, wide
from orbway.simulation.movers.motion._vectors import cell_length, centre_of, norm, plus, vector
from orbway.store._lasting import lasting_to_points
from orbway.store._layout import NO_NODE

_MARGIN = 2
"""In cell widths: how far outside a formation the way to a place in it may lead."""


def places_round(shape: Shape, cells: Ints, goal: Ints) -> Floats:
    """The surface points that `cells` come to when their middle is moved to a goal."""
    points, there = cells_to_surface_points(shape, cells), cells_to_surface_points(shape, goal)[0]
    middle = points.mean(axis=0) if shape.is_planet else np.floor(points.mean(axis=0) + 0.5)
    if shape.is_planet:
        # From one of the cells, so that the others too come to the centres of cells, and not to their borders.
        middle = points[np.argmax(points @ middle)]
    offsets = points - middle
    if shape.is_planet:
        offsets -= np.outer(offsets @ middle, middle)
        offsets -= np.outer(offsets @ there, middle + there) / max(1 + middle @ there, 1e-9)
    widest = np.linalg.norm(offsets, axis=1).max() / (WIDEST_RANGE * cell_length(shape))
    places = there + offsets / max(widest, 1)
    return np.asarray(places / np.linalg.norm(places, axis=1, keepdims=True) if shape.is_planet else places)


@inline
def _flood(graph: Graph, goal: int, reach: float, seen: Bools, cells: Ints) -> int:
    """List the cells that can be walked to from a goal without going beyond `reach`, and give their number."""
    cells[0], seen[goal], head, count = goal, True, 0, 1
    while head < count:
        for direction in range(DIRECTIONS if is_ready(graph, cells[head]) else 0):
            other = node_beside(graph, cells[head], direction)
            if goes_both_ways(graph, cells[head], direction) and not seen[other] and count < len(cells):
                cells[count], seen[other] = other, True
                count += norm(plus(centre_of(graph.layout, other), centre_of(graph.layout, goal), -1.0)) <= reach
        head += 1
    return count


@kernel
def _find_cells(graph: Graph, goal: int, places: Floats, reach: float, seen: Bools, cells: Ints, nodes: Ints) -> None:
    count, centre = 0, centre_of(graph.layout, goal)
    for index in range(len(places)):
        place, least = vector(places[index]), math.inf
        line = make_line(graph.layout, centre, place)
        trace = trace_line(graph, goal, line, wide(NO_NODE), math.inf, math.inf, graph.no_profile)
        nodes[index] = trace.last
        if not trace.whole:
            count = count or _flood(graph, goal, reach, seen, cells)
            for cell in cells[:count]:
                apart = norm(plus(centre_of(graph.layout, cell), place, -1.0))
                if apart < least:
                    least, nodes[index] = apart, cell


def cells_for(cache: GraphCache, goal: Ints, places: Floats) -> Ints:
    """By lasting numbers: the cell of each place or, if that is cut off from `goal`, the nearest that is not."""
    store, nodes = cache.store, np.empty(len(places), np.int64)
    width, centre = cell_length(store.shape), lasting_to_points(store.shape, goal)
    reach = np.linalg.norm(places - centre, axis=1).max() + _MARGIN * width
    cells = np.empty(math.ceil(8 * (reach / width + 1) ** 2), np.int64)

    def find(graph: Graph) -> None:
        seen = sparse_zeros(store.nodes, np.bool_)
        _find_cells(graph, cache.nodes(goal).item(), places, reach, seen, cells, nodes)

    def numbers(_: object) -> Ints:
        cache.until_supplied(find)
        return cache.numbers(nodes)

    return cache.query(numbers)
