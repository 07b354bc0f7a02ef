"""What routes and fields cost in time: their cost, less the penalties of the zones that the walker avoids."""

import math

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Int32s, Ints, slices
from orbway.geometry._shape import DIRECTIONS
from orbway.routing._cache import GraphCache
from orbway.routing.any_angle._parents import node_before
from orbway.routing.graph._graph import Graph, cheapest_step, penalty_at, weight_to_metres, without_penalties
from orbway.routing.lines._line import price_line
from orbway.routing.search._labels import cost_in
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK, NO_NODE, column_of, column_point


@kernel
def _price_path(graph: Graph, path: Int32s, waypoints: Ints) -> tuple[float, float]:
    layout, steps, lines = graph.layout, 0.0, 0.0
    for index in range(1, len(path)):
        steps += cheapest_step(graph, wide(path[index - 1]), wide(path[index]))[1]
    for index in range(1, len(waypoints)):
        start, end, cost = wide(path[waypoints[index - 1]]), wide(path[waypoints[index]]), math.inf
        edge, step = cheapest_step(graph, start, end)
        if edge < DIRECTIONS or waypoints[index] > waypoints[index - 1] + 1:
            point = column_point(layout, column_of(layout, start))
            cost = price_line(graph, start, point, end, math.inf, math.inf, graph.no_profile)[0]
        lines += cost if cost < math.inf else weight_to_metres(layout.shape, step)
    return weight_to_metres(layout.shape, steps), lines


def time_costs(cache: GraphCache, path: Int32s, waypoints: Ints) -> tuple[float, float]:
    """Within the query that smoothed `path`: the metres of its steps, and those of its lines."""
    return _price_path(without_penalties(cache.tables.graph), path, waypoints)


@kernel
def _sum_penalties(
    graph: Graph, labels: Ints, parents: Array, inward: bool, limit: float, chunks: Ints, sums: Floats, way: Int32s
) -> None:
    """Fill `sums` for the nodes of `chunks`, and for all on their ways. It is NaN until then."""
    for chunk in chunks:
        for first in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            if cost_in(labels[first]) > limit or cost_in(labels[first]) == math.inf:
                continue
            node, count = first, 0
            while node != NO_NODE and math.isnan(sums[node]):
                way[count] = node
                count += 1
                node = node_before(graph, labels, parents, node, inward)
            for index in range(count - 1, -1, -1):
                before, node = node, wide(way[index])
                sums[node] = 0.0
                if before != NO_NODE:
                    share = 1 - 1 / penalty_at(graph, before if inward else node)
                    sums[node] = sums[before] + share * (cost_in(labels[node]) - cost_in(labels[before]))


def field_penalties(
    cache: GraphCache, labels: Ints, parents: Array, inward: bool, limit: float, chunks: Ints, stops: Ints = NO_INTS
) -> Floats:
    """Within a query: [node] is the metres that penalties add to its cost in a field, since any of `stops`."""
    cache.prepare(chunks * CHUNK)
    sums, way = np.full(len(labels), math.nan), np.empty(len(chunks) * CHUNK, np.int32)
    sums[stops] = 0
    for part in slices(chunks):
        _sum_penalties(cache.tables.graph, labels, parents, inward, limit, part, sums, way)
    return np.asarray(weight_to_metres(cache.store.shape, np.nan_to_num(sums, copy=False)))
