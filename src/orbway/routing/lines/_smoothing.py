"""String pulling that respects cost."""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Floats, Int32s, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import (
    OTHER_EDGES,
    Graph,
    cheapest_step,
    dearness,
    elevation_of,
    is_ready,
    mask_at,
    weight_to_metres,
)
from orbway.routing.lines._line import price_between, price_line
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import column_distance, column_of, column_point

_TOLERANCE = 0.1


class Smoothed(NamedTuple):
    """A smoothed path. Costs and distances are metres from its start, with one entry for each waypoint."""

    waypoints: Ints
    """Indices into the path."""
    costs: Floats
    original_costs: Floats
    """Of the path's own steps, priced as lines."""
    distances: Floats
    """Horizontal, except that a ladder counts as one cell width."""
    profile: Floats
    """(distance, elevation) of every cell on the way."""


class SmoothedPaths(NamedTuple):
    """Several paths end to end, each with its part of one `Smoothed`."""

    nodes: Int32s
    starts: Ints
    """[path] is where it starts in `nodes`. One more entry ends the last."""
    smoothed: Smoothed
    sizes: Ints
    """[path] is its number of waypoints, and that of the rows of its profile."""


@inline
def path_at(paths: SmoothedPaths, index: int) -> tuple[Int32s, Smoothed]:
    first, (waypoints, costs, original_costs, distances, profile) = paths.starts[index], paths.smoothed
    end, rows = first + paths.sizes[index, 0], profile[3 * first : 3 * first + paths.sizes[index, 1]]
    part = Smoothed(waypoints[first:end], costs[first:end], original_costs[first:end], distances[first:end], rows)
    return paths.nodes[first : paths.starts[index + 1]], part


@inline
def _most_for(graph: Graph, replaced: float) -> float:
    return replaced + min(_TOLERANCE * replaced, graph.layout.shape.cell_width)


@routine
def shortcut_cost(graph: Graph, node: int, point: Vector, end: int, replaced: float, dearest: float) -> float:
    """The weighted corridor check: the cost of a line, or inf if it may not replace a part of a route.

    `replaced` is what that part of the original route costs, and `dearest` its dearest cell. The tolerance
    alone would let a line clip the corner of mud that the route went round, so dearer cells are refused too.
    """
    return price_line(graph, node, point, end, _most_for(graph, replaced), dearest, graph.no_profile)[0]


@inline
def _centre(graph: Graph, node: int) -> Vector:
    return column_point(graph.layout, column_of(graph.layout, node))


@routine
def may_skip(graph: Graph, path: Int32s, original: Floats, first: int, last: int) -> bool:
    dearest = 0.0
    for index in range(first, last + 1):
        dearest = max(dearest, dearness(graph, wide(path[index])))
    most = _most_for(graph, original[last] - original[first])
    return price_between(graph, wide(path[first]), wide(path[last]), most, dearest)[0] < math.inf


@inline
def _farthest(graph: Graph, path: Int32s, original: Floats, first: int, last: int) -> int:
    """A far cell up to `last` that a line from `first` may go to: strides double until one fails, then halve."""
    good, bad, stride = first + 1, last + 1, 4
    while good + 1 < bad:
        trial = min(first + stride, last) if bad > last else (good + bad) // 2
        if may_skip(graph, path, original, first, trial):
            good, stride = trial, stride * 2
        else:
            bad = trial
    return good


@routine
def price_steps(graph: Graph, path: Int32s, edges: Ints, original: Floats) -> bool:
    """Fill in each step's edge, or 0 for any on a level, and the costs by lines. Tells whether all were READY."""
    ready = True
    for node in path:
        ready &= is_ready(graph, wide(node))
    for index in range(1, len(path) if ready else 0):
        node, target = wide(path[index - 1]), wide(path[index])
        edges[index] = cheapest_step(graph, node, target)[0] if mask_at(graph, node) & OTHER_EDGES else 0
        cost = price_between(graph, node, target, math.inf, math.inf)[0] if edges[index] < DIRECTIONS else math.inf
        if cost == math.inf:
            cost = weight_to_metres(graph.layout.shape, cheapest_step(graph, node, target)[1])
        original[index] = original[index - 1] + cost
    return ready


@routine
def choose_waypoints(graph: Graph, path: Int32s, edges: Ints, original: Floats, waypoints: Ints) -> int:
    """After `price_steps`: write their indices, and give their number."""
    waypoints[0], level_until, count = 0, 0, 1
    while waypoints[count - 1] < len(path) - 1:
        first = wide(waypoints[count - 1])
        level_until = max(level_until, first)
        while level_until + 1 < len(path) and edges[level_until + 1] < DIRECTIONS:
            level_until += 1
        waypoints[count], count = _farthest(graph, path, original, first, level_until), count + 1
    return count


@inline
def _pull(graph: Graph, path: Int32s, corners: Ints, edges: Ints, original: Floats, out: Smoothed) -> tuple[int, int]:
    """Fill `out`, and give the number of waypoints and of rows in the profile."""
    if not price_steps(graph, path, edges, original):
        return 0, 0
    if not len(corners):
        corners = out.waypoints[: choose_waypoints(graph, path, edges, original, out.waypoints)]
    out.profile[0, 1] = elevation_of(graph, wide(path[0]))
    layout, first, count, rows = graph.layout, 0, 1, 1
    while first < len(path) - 1:
        last = corners[count]
        start, end = wide(path[first]), wide(path[last])
        cost, before = original[last] - original[first], out.distances[count - 1]
        if last > first + 1:
            room = out.profile[rows : len(out.profile) - (len(path) - last)]
            cost, between = price_line(graph, start, _centre(graph, start), end, math.inf, math.inf, room)
            for row in range(min(between, len(room))):
                room[row, 0] += before
            rows += min(between, len(room))
        length = column_distance(layout, column_of(layout, start), column_of(layout, end))
        if length == 0:
            length = layout.shape.cell_width
        out.waypoints[count], out.original_costs[count] = last, original[last]
        out.costs[count], out.distances[count] = out.costs[count - 1] + cost, before + length
        out.profile[rows, 0], out.profile[rows, 1] = before + length, elevation_of(graph, end)
        first, count, rows = last, count + 1, rows + 1
    return count, rows


@kernel
def _pull_all(graph: Graph, paths: SmoothedPaths, corners: Ints, edges: Ints, original: Floats) -> None:
    for index in range(len(paths.sizes)):
        size = paths.starts[index + 1] - paths.starts[index]
        paths.sizes[index, 0], paths.sizes[index, 1] = size, 3 * size
        path, room = path_at(paths, index)
        paths.sizes[index, 0], paths.sizes[index, 1] = _pull(graph, path, corners, edges, original, room)


def smooth_all(
    cache: GraphCache, paths: list[Int32s], scratch: Scratch | None = None, corners: Ints = NO_INTS
) -> SmoothedPaths:
    """Within a query: pull legal paths tight. Both ends of a ladder, a ramp or a link stay waypoints."""
    starts = [0, *accumulate(map(len, paths))]
    size, nodes = starts[-1], paths[0] if len(paths) == 1 else np.concatenate(paths)
    room = Smoothed(np.zeros(size, np.int64), np.zeros(size), np.zeros(size), np.zeros(size), np.zeros((3 * size, 2)))
    out = SmoothedPaths(nodes, np.array(starts), room, np.zeros((len(paths), 2), np.int64))
    edges, original = np.zeros(size, np.int64), np.zeros(size)
    cache.until_supplied(lambda graph: _pull_all(graph, out, corners, edges, original), scratch)
    return out


def smooth(cache: GraphCache, path: Int32s, scratch: Scratch | None = None, corners: Ints = NO_INTS) -> Smoothed:
    """A path that was made from lines comes with the indices of their `corners`, which are its waypoints."""
    return path_at(smooth_all(cache, [path], scratch, corners), 0)[1]
