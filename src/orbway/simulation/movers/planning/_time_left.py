"""How long the movers' routes will take, at the costs that the world has now."""

from functools import partial

import numpy as np

from orbway.base._arrays import Floats
from orbway.routing._cache import GraphCache
from orbway.simulation.movers._crowd import BROKEN, MOVING, SENT
from orbway.simulation.movers._traffic import Traffic
from orbway.simulation.movers.planning._routes import costs_left


def seconds_left(traffic: Traffic) -> Floats:
    """For each mover that walks a route to its goal, if nothing changes and nobody is in its way."""
    roster, seconds = traffic.roster, [np.empty(0)]
    orders = roster.orders
    routed = (orders["state"] == MOVING) & ~np.isin(orders["need"], (BROKEN, SENT)) & (roster.legs["free_speed"] > 0)
    for kind in traffic.kinds:
        rows, cache = np.flatnonzero(routed & (orders["kind"] == kind.number)), GraphCache(traffic.world, kind.walker)
        costs = cache.query(partial(costs_left, cache, roster.crowd, rows, zones=False))
        seconds.append((costs / roster.legs["free_speed"][rows])[np.isfinite(costs)])
    return np.concatenate(seconds)
