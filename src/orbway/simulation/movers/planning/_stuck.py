"""Telling when a stuck mover is worth another search."""

import numpy as np

from orbway._arrays import Array, Bools
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing._cache import GraphCache, Scratch
from orbway.store._terrain import NO_COLUMN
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
    goals = orders["goal"].astype(np.int64)[:, None]
    columns = goals % store.columns
    beside = store.layout.neighbor[columns[:, 0], : DIRECTIONS if graph.diagonals else SIDES]
    adjacent = orders["adjacent"][:, None] != 0
    ends = np.where(adjacent & (beside != NO_COLUMN), goals - columns + beside, goals)
    usable = (graph.cost[ends] != BLOCKED) & (graph.cost[starts] != BLOCKED)[:, None] & (adjacent == (ends != goals))
    movers, places = np.nonzero(usable)
    starts, ends, joined = starts[movers], ends[movers, places], np.zeros(len(orders), np.bool_)
    homes = islands.of(starts)
    joined[movers[homes == islands.of(ends)]] = True
    # Only a link can lead from one island to another.
    for home in np.unique(homes) if len(graph.links_out) else ():
        there = np.flatnonzero(homes == home)
        joined[movers[there[islands.within_reach(int(starts[there[0]]), ends[there])]]] = True
    return joined
