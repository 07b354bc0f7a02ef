"""Giving movers goals that keep their places relative to each other."""

import math

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints, sparse_zeros
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS, Shape, cells_to_surface_points
from orbway.routing._cache import GraphCache
from orbway.routing._request import WIDEST_RANGE
from orbway.routing.graph._graph import Graph, goes_both_ways, is_ready, node_beside
from orbway.routing.lines._line import make_line, trace_line
from orbway.runtime._kernels import inline, kernel, wide
from orbway.runtime._structs import Struct
from orbway.simulation.movers.motion._vectors import cell_length, centre_of, norm, plus, vector
from orbway.store._lasting import lasting_to_points
from orbway.store._layout import NO_NODE, Layout

_MARGIN = 2
"""In cell widths: how far outside a formation the way to a place in it may lead."""
_SPARE = 3
"""Bodies choose among at least so many times the ground that they need."""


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


class _Ground(Struct):
    """The cells round a goal, among which those choose whose places are cut off from it."""

    cells: Ints
    steps: Ints
    """From the goal to each."""
    seen: Bools
    filled: Floats
    """[node] is the share of it that has been given out."""


@inline
def _flood(graph: Graph, goal: int, reach: float, least: float, ground: _Ground) -> int:
    """List the cells that can be walked to from a goal within `reach`, or the `least` nearest. Gives their number."""
    cells, seen, centre = ground.cells, ground.seen, centre_of(graph.layout, goal)
    cells[0], ground.steps[0], seen[goal], head, count = goal, 0, True, 0, 1
    while head < count:
        for direction in range(DIRECTIONS if is_ready(graph, cells[head]) else 0):
            other = node_beside(graph, cells[head], direction)
            if goes_both_ways(graph, cells[head], direction) and not seen[other] and count < len(cells):
                cells[count], ground.steps[count], seen[other] = other, ground.steps[head] + 1, True
                count += count < least or norm(plus(centre_of(graph.layout, other), centre, -1.0)) <= reach
        head += 1
    return count


@inline
def _best_cell(layout: Layout, ground: _Ground, count: int, place: Vector, size: float) -> int:
    """The nearest to a place that has room. One behind a wall counts as farther by twice the way round that."""
    best, least, centre = 0, (wide(1), math.inf), centre_of(layout, ground.cells[0])
    for index in range(count):
        cell = ground.cells[index]
        point, is_full = centre_of(layout, cell), size > 0 and ground.filled[cell] > max(1 - size, 0.0)
        round_about = max(ground.steps[index] * cell_length(layout.shape) - norm(plus(point, centre, -1.0)), 0.0)
        score = wide(is_full), norm(plus(point, place, -1.0)) + 2 * round_about
        if score < least:
            best, least = cell, score
    return best


@inline
def _give_out(layout: Layout, ground: _Ground, count: int, node: int, size: float) -> None:
    """A body that is wider than a cell also fills those in which another like it would overlap it."""
    ground.filled[node] += size
    for cell in ground.cells[: count if size > 1 else 0]:
        apart = norm(plus(centre_of(layout, cell), centre_of(layout, node), -1.0)) / cell_length(layout.shape)
        ground.filled[cell] += apart * apart < size


@kernel
def _find_cells(
    graph: Graph, goal: int, places: Floats, sizes: Floats, reach: float, ground: _Ground, nodes: Ints
) -> None:
    """`sizes` are the squares of the bodies' diameters, in cells."""
    layout, centre, least, is_cut = graph.layout, centre_of(graph.layout, goal), 0.0, False
    for index in range(len(places)):
        line = make_line(layout, centre, vector(places[index]))
        trace = trace_line(graph, goal, line, wide(NO_NODE), math.inf, math.inf, graph.no_profile)
        nodes[index], is_cut = trace.last if trace.whole else NO_NODE, is_cut or not trace.whole
        least += _SPARE * sizes[index]
    count = _flood(graph, goal, reach, least, ground) if is_cut else wide(0)
    for index in range(len(places)):
        if nodes[index] != NO_NODE:
            _give_out(layout, ground, count, nodes[index], sizes[index])
    for index in range(len(places)):
        if nodes[index] == NO_NODE:
            nodes[index] = _best_cell(layout, ground, count, vector(places[index]), sizes[index])
            _give_out(layout, ground, count, nodes[index], sizes[index])


def cells_for(cache: GraphCache, goal: Ints, places: Floats, radii: Floats) -> Ints:
    """By lasting numbers: the cell of each place or, if that is cut off from `goal`, the nearest with room."""
    store, nodes = cache.store, np.empty(len(places), np.int64)
    width, centre = cell_length(store.shape), lasting_to_points(store.shape, goal)
    reach = np.linalg.norm(places - centre, axis=1).max() + _MARGIN * width
    sizes = (2 * radii / store.shape.cell_width) ** 2
    cells, steps = np.empty((2, math.ceil(8 * (reach / width + 1) ** 2 + _SPARE * sizes.sum())), np.int64)

    def find(graph: Graph) -> None:
        ground = _Ground(cells, steps, sparse_zeros(store.nodes, np.bool_), sparse_zeros(store.nodes, np.float64))
        _find_cells(graph, cache.nodes(goal).item(), places, sizes, reach, ground, nodes)

    def numbers(_: object) -> Ints:
        cache.until_supplied(find)
        return cache.numbers(nodes)

    return cache.query(numbers)
