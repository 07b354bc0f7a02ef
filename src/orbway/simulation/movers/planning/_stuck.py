"""Telling when a stuck mover is worth another search."""

import numpy as np

from orbway._arrays import Array, Bools
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch

_FIRST_WAIT, _MOST_DOUBLINGS = 15, 4
"""Where islands can't tell, a mover waits this many ticks, doubled for each failed search up to a limit."""


def may_go_on(cache: GraphCache, orders: Array, nodes: Array, tick: int) -> Bools:
    """For stuck movers at `nodes`: whether there is now a way. Where islands can't tell, they try again in time."""
    if not cache.islands_decide:
        waits = _FIRST_WAIT << np.minimum(orders["failures"].astype(np.int64), _MOST_DOUBLINGS)
        return np.asarray(tick - orders["asked_at"] >= waits)
    return cache.query(lambda scratch: _joined(cache, scratch, orders, nodes.astype(np.int64)))


def _joined(cache: GraphCache, scratch: Scratch, orders: Array, starts: Array) -> Bools:
    goals = orders["goal"].astype(np.int64)
    direct, adjacent = np.flatnonzero(orders["adjacent"] == 0), np.flatnonzero(orders["adjacent"])
    which, beside = Query(cache, scratch).beside(goals[adjacent])
    movers, ends = np.append(direct, adjacent[which]), np.append(goals[direct], beside)
    usable = cache.walkable(ends) & cache.walkable(starts[movers])
    movers, joined = movers[usable], np.zeros(len(orders), np.bool_)
    joined[movers[cache.joined(scratch, starts[movers], ends[usable])]] = True
    return joined
