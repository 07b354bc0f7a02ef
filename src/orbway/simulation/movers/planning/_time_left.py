"""How long the movers' routes will take, at the costs that the world has now."""

from functools import partial

import numpy as np

from orbway._arrays import Floats, Ints
from orbway._kernels import kernel, wide
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph, without_penalties
from orbway.simulation.movers._crowd import BROKEN, MOVING, SENT, Crowd
from orbway.simulation.movers._traffic import Traffic
from orbway.simulation.movers.motion._legs import rail_point
from orbway.simulation.movers.motion._vectors import centre_of
from orbway.simulation.movers.planning._routes import NO_PROFILE, price_leg


@kernel
def _price_routes(graph: Graph, crowd: Crowd, rows: Ints, none: Floats, costs: Floats) -> None:
    for place, row in enumerate(rows):
        leg = crowd.legs[row]
        node, point = wide(leg.rail), rail_point(graph.layout, leg, leg.share)
        for index in range(leg.next, leg.end):
            waypoint = crowd.waypoints[index]
            if waypoint.straight or node != waypoint.node:
                costs[place] += price_leg(graph, node, point, waypoint, none)[0]
            node, point = wide(waypoint.node), centre_of(graph.layout, wide(waypoint.node))


def _costs_left(cache: GraphCache, crowd: Crowd, rows: Ints, scratch: Scratch) -> Floats:
    def price(graph: Graph) -> Floats:
        costs = np.zeros(len(rows))
        _price_routes(without_penalties(graph), crowd, rows, NO_PROFILE, costs)
        return costs

    return cache.until_supplied(price, scratch)


def seconds_left(traffic: Traffic) -> Floats:
    """For each mover that has a route to its goal, if nothing changes and nobody is in its way."""
    roster, seconds = traffic.roster, [np.empty(0)]
    orders = roster.orders
    routed = (orders["state"] == MOVING) & ~np.isin(orders["need"], (BROKEN, SENT))
    for kind in traffic.kinds:
        rows, cache = np.flatnonzero(routed & (orders["kind"] == kind.number)), GraphCache(traffic.world, kind.walker)
        costs = cache.query(partial(_costs_left, cache, roster.crowd, rows))
        seconds.append((costs / roster.legs["speed"][rows])[np.isfinite(costs)])
    return np.concatenate(seconds)
