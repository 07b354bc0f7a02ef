"""Saying what keeps a walker out of a cell, or from a goal."""

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import SIDES
from orbway.routing._cache import GraphCache
from orbway.routing._planner import Planner
from orbway.routing._request import Request
from orbway.routing._status import Status
from orbway.routing.graph._blockage import blockage, step_blockage
from orbway.routing.search._closest import distances
from orbway.store._lasting import cells_to_lasting
from orbway.store._layout import NO_COLUMN


def why_blocked(cache: GraphCache, cell: Ints) -> str | None:
    return cache.query(lambda _: blockage(cache.tables, cache.prepare(cache.nodes(cell)).item()))


def why_unreachable(planner: Planner, request: Request) -> str | None:
    """What stops the walker where it comes closest to the request's one goal, which may be an area."""
    cache, goal = planner.cache, request.goals.cells
    route = planner.route(request._replace(partial=True))
    if route.status is not Status.PARTIAL:
        return why_blocked(cache, np.array([request.start])) if route.status is Status.START_BLOCKED else None
    end = cells_to_lasting(cache.store.shape, route.cells[-1:])
    return cache.query(lambda _: _ahead_of(cache, cache.prepare(cache.nodes(end)).item(), cache.nodes(goal)))


def _ahead_of(cache: GraphCache, node: int, goal: Ints) -> str:
    store = cache.store
    column = node % store.columns
    beside = store.neighbors_of(np.array([column]))[0, :SIDES].astype(np.int64)
    sides = np.flatnonzero(beside != NO_COLUMN)
    others = cache.prepare(node - column + beside[sides])
    metres = distances(store, np.append(others, node), goal)
    for index in np.argsort(metres[:-1], kind="stable").tolist():
        if metres[index] < metres[-1] and (cause := step_blockage(cache.tables, node, others[index], sides[index])):
            return cause
    return "a change of level with no ladder or ramp that this walker can take"
