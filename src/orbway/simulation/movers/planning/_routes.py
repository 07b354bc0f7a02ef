"""Giving a mover a route, and pricing that route again when the world has changed."""

import math

import numpy as np

from orbway.base._arrays import Floats, Int32s, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing.graph._graph import Graph, cheapest_step, dearness, is_ready, weight_to_metres, without_penalties
from orbway.routing.lines._line import price_line
from orbway.routing.lines._smoothing import Smoothed, SmoothedPaths, path_at, shortcut_cost
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import DEARER, MOVING, NO_NEED, WALKING, Crowd, Record
from orbway.simulation.movers.motion._legs import halt, rail_point, start_from
from orbway.simulation.movers.motion._vectors import centre_of, vector

_AT_CENTRE = 1e-6
"""In cell widths."""
_DEARER_SHARE, _DEARER_WIDTHS = 0.15, 6.0
"""A route is much dearer once it has risen by this share of its cost, or by this many plain steps."""
_CELLS_FOR_LEG = 4
"""What a leg counts for in a budget, beside the cells on it."""


@routine
def _price(graph: Graph, node: int, point: Vector, end: int) -> tuple[float, int]:
    return price_line(graph, node, point, end, math.inf, math.inf, graph.no_profile)


@inline
def price_leg(graph: Graph, node: int, point: Vector, waypoint: Record) -> tuple[float, int]:
    """The cost in metres from `point` in `node` to a waypoint, or inf, and the cells between."""
    if waypoint.straight:
        return _price(graph, node, point, wide(waypoint.node))
    if not is_ready(graph, node):
        return math.inf, 0
    return weight_to_metres(graph.layout.shape, cheapest_step(graph, node, wide(waypoint.node))[1]), 0


@kernel
def _price_routes(graph: Graph, crowd: Crowd, rows: Ints, costs: Floats) -> None:
    for place, row in enumerate(rows):
        leg, costs[place] = crowd.legs[row], 0.0
        node, point = wide(leg.rail), rail_point(graph.layout, leg, leg.share)
        for index in range(leg.next, leg.end):
            waypoint = crowd.waypoints[index]
            if waypoint.straight or node != waypoint.node:
                costs[place] += price_leg(graph, node, point, waypoint)[0]
            node, point = wide(waypoint.node), centre_of(graph.layout, wide(waypoint.node))


def costs_left(cache: GraphCache, crowd: Crowd, rows: Ints, _: object = None, *, zones: bool = True) -> Floats:
    """Within a query: what the rest of each route costs in metres, with or without the factors of `zones`."""
    costs = np.empty(len(rows))

    def price(graph: Graph) -> None:
        _price_routes(graph if zones else without_penalties(graph), crowd, rows, costs)

    cache.until_supplied(price)
    return costs


@inline
def _is_line(graph: Graph, node: int, target: int) -> bool:
    """Whether the step between two cells of a path is walked as a line, as smoothing prices it."""
    if cheapest_step(graph, node, target)[0] >= DIRECTIONS:
        return False
    return _price(graph, node, centre_of(graph.layout, node), target)[0] < math.inf


@inline
def _lay_route(graph: Graph, crowd: Crowd, row: int, path: Int32s, smoothed: Smoothed, at: int) -> None:
    """Write a route into the waypoints from `at`, and start the mover on it from where its body is."""
    layout, leg = graph.layout, crowd.legs[row]
    halt(layout, crowd, row)
    node, point = wide(path[0]), vector(leg.start)
    off_centre = distance_between(layout.shape, point, centre_of(layout, node))
    for index, last in enumerate(smoothed.waypoints):
        waypoint, before = crowd.waypoints[at + index], max(index - 1, 0)
        first = smoothed.waypoints[before]
        waypoint.node, waypoint.dearest = path[last], 0
        waypoint.cost = smoothed.costs[index] - smoothed.costs[before]
        waypoint.original = smoothed.original_costs[index] - smoothed.original_costs[before]
        waypoint.straight = last != first + 1 or _is_line(graph, wide(path[first]), wide(path[last]))
        for step in range(first, last + 1):
            waypoint.dearest = max(waypoint.dearest, dearness(graph, wide(path[step])))
    leg.next, leg.end = at, at + len(smoothed.waypoints)
    to_centre = crowd.waypoints[at]
    to_centre.cost = to_centre.original = _price(graph, node, point, node)[0]
    if len(path) > 1:
        onward = crowd.waypoints[at + 1]
        if off_centre < _AT_CENTRE * layout.shape.cell_width:
            point = centre_of(layout, node)
            leg.next += 1
        elif onward.straight:
            replaced = to_centre.original + onward.original
            cost = shortcut_cost(graph, node, point, wide(onward.node), replaced, np.float64(onward.dearest))
            if cost < math.inf:
                onward.cost, onward.original = cost, replaced
                leg.next += 1
    start_from(leg, point)


@kernel
def lay_routes(graph: Graph, crowd: Crowd, rows: Ints, paths: SmoothedPaths, at: int) -> None:
    for index, row in enumerate(rows):
        path, smoothed = path_at(paths, index)
        _lay_route(graph, crowd, row, path, smoothed, at)
        at += len(smoothed.waypoints)


@inline
def _has_grown_dearer(graph: Graph, crowd: Crowd, row: int) -> tuple[bool, int]:
    """Also gives the cells priced. The present leg is priced whole, since its planned cost is known only whole."""
    layout, leg = graph.layout, crowd.legs[row]
    node, point, planned, rise, cells = wide(leg.anchor), vector(leg.start), 0.0, 0.0, 0
    for index in range(leg.next, leg.end):
        waypoint = crowd.waypoints[index]
        end = wide(waypoint.node)
        cost, between = price_leg(graph, node, point, waypoint)
        planned, rise = planned + waypoint.cost, rise + max(cost - waypoint.cost, 0.0)
        node, point, cells = end, centre_of(layout, end), cells + between + _CELLS_FOR_LEG
        if rise > _DEARER_WIDTHS * layout.shape.cell_width:
            return True, cells
    return rise > _DEARER_SHARE * planned, cells


@inline
def _skip_waypoint(graph: Graph, crowd: Crowd, row: int, commit: bool) -> bool:
    """Head for the waypoint after next, if the weighted corridor check allows it."""
    layout, leg = graph.layout, crowd.legs[row]
    if leg.next + 1 == leg.end or leg.detouring or not crowd.waypoints[leg.next + 1].straight:
        return False
    corner, onward = crowd.waypoints[leg.next], crowd.waypoints[leg.next + 1]
    end, dearest = wide(onward.node), np.float64(max(corner.dearest, onward.dearest))
    # A corner that the route still needs is kept, though a mover close to it can always see round it.
    both = corner.original + onward.original
    if shortcut_cost(graph, wide(leg.anchor), vector(leg.start), end, both, dearest) == math.inf:
        return False
    node, point, turn = wide(leg.rail), rail_point(layout, leg, leg.share), wide(corner.node)
    to_corner = _price(graph, node, point, turn)[0]
    from_corner = _price(graph, turn, centre_of(layout, turn), end)[0]
    # Measuring against the original steps keeps the tolerances of skip after skip from adding up.
    replaced = min(to_corner + from_corner, both - max(corner.cost - to_corner, 0.0))
    cost = shortcut_cost(graph, node, point, end, replaced, dearest)
    if commit and cost < math.inf:
        onward.cost, onward.original, onward.dearest = cost, replaced, dearest
        leg.next += 1
        start_from(leg, point)
    return cost < math.inf


@kernel
def review_routes(
    graph: Graph,
    crowd: Crowd,
    kind: int,
    ticks: tuple[int, int],
    first: int,
    budget: int,
    skipped: Ints,
    commit: bool,
) -> tuple[int, int, int]:
    """Price in turn, from the row `first`, the routes that were priced long enough ago, until `budget` is spent.

    `ticks` is the present one, and the one before which a route must have been priced. `skipped` has a place for each
    row, and gets the rows that skipped a waypoint. Gives their number, the cells priced, and the last row priced or
    -1. Without `commit` nothing changes, except that chunks may be wanted.
    """
    (tick, due_before), count = ticks, len(skipped)
    skips, cells, last = 0, 0, -1
    for turn in range(first, first + count):
        row = turn if turn < count else turn - count
        order = crowd.orders[row]
        if order.reviewed_at >= due_before or order.kind != kind or order.closes:
            continue
        if order.state != MOVING or order.need != NO_NEED or crowd.legs[row].mode != WALKING:
            continue
        dearer, priced = _has_grown_dearer(graph, crowd, row)
        skip = not (dearer or crowd.legs[row].solid) and _skip_waypoint(graph, crowd, row, commit)
        if skip:
            skipped[skips] = row
            skips += 1
        elif commit:
            order.reviewed_at = tick
            if dearer:
                order.need, order.asked_at = DEARER, tick
        cells, last = cells + priced, row
        if cells >= budget:
            break
    return skips, cells, last
