"""Telling when a stuck mover is worth another search."""

import numpy as np

from orbway._arrays import Array, Bools
from orbway.routing._cache import GraphCache, Scratch
from orbway.routing.search._closest import nodes_beside
from orbway.world._cost import BLOCKED

_FIRST_WAIT, _MOST_DOUBLINGS = 15, 4
"""On a lazy world, a mover waits this many ticks, doubled for each failed search up to a limit."""


def may_go_on(cache: GraphCache, orders: Array, nodes: Array, tick: int) -> Bools:
    """For stuck movers at `nodes`: whether there is now a way. A lazy world can't tell, so there they try in time."""
    if cache.store.lazy:
        waits = _FIRST_WAIT << np.minimum(orders["failures"].astype(np.int64), _MOST_DOUBLINGS)
        return np.asarray(tick - orders["asked_at"] >= waits)
    return cache.query(lambda scratch: _joined(cache, scratch, orders, nodes.astype(np.int64)))


def _joined(cache: GraphCache, _: Scratch, orders: Array, starts: Array) -> Bools:
    store, graph, islands = cache.store, cache.tables.graph, cache.islands()
    assert islands is not None
    goals = orders["goal"].astype(np.int64)
    direct, adjacent = np.flatnonzero(orders["adjacent"] == 0), np.flatnonzero(orders["adjacent"])
    which, beside = nodes_beside(store, goals[adjacent], cache.tables.rules)
    movers, ends = np.append(direct, adjacent[which]), np.append(goals[direct], beside)
    usable = (graph.cost[ends] != BLOCKED) & (graph.cost[starts[movers]] != BLOCKED)
    movers, ends = movers[usable], ends[usable]
    starts, joined = starts[movers], np.zeros(len(orders), np.bool_)
    homes = islands.of(starts)
    joined[movers[homes == islands.of(ends)]] = True
    # Only a link can lead from one island to another.
    for home in np.unique(homes) if len(graph.links_out) else ():
        there = np.flatnonzero(homes == home)
        joined[movers[there[islands.within_reach(int(starts[there[0]]), ends[there])]]] = True
    return joined
