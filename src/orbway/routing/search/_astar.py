"""The exact search for a route, as a kernel's part that can pause and go on."""

import math

from orbway.base._arrays import Ints
from orbway.routing.graph._floors import Floors
from orbway.routing.graph._graph import EVEN, Graph, weight_to_metres
from orbway.routing.graph._timetable import closing_time
from orbway.routing.search._heuristic import heuristic_to
from orbway.routing.search._landmarks import aim_at, landmark_bound
from orbway.routing.search._queue import restart
from orbway.routing.search._rings import lay_rings
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    GUIDED,
    RINGED,
    Search,
    add_source,
    advance,
    begin,
    clear,
    cost_of,
    reverse,
    trace,
    unguided_bound,
)
from orbway.runtime._kernels import inline, routine, wide
from orbway.store._layout import NO_NODE

_BUCKET, _EVEN_BUCKET = 0.5, 1.5
"""In steps. On even ground wider buckets make larger batches for 5% more expansions. On Mars they make 60% more."""
_WORTH_LANDMARKS = 1.01
"""They are read when they promise so many times what the other bound does."""
_ROOM_FOR_LANDMARKS = 1.1
"""Their own bound falls short too, so they spare little unless a route weighs so many times the other bound. On an open
planet, steps in eight directions make it up to 1.08."""
_ROUNDING = 1 + 1e-9
_BETWEEN_LOOKS = 256
"""Expansions after which a search with no target looks whether it has come to a goal."""


@inline
def _target(graph: Graph, start: int, goals: Ints) -> tuple[int, bool]:
    """A search runs backward from several goals, so that it has one cell to aim at. Also gives whether it does.

    A timed one can't, and then has NO_NODE for its target.
    """
    if len(goals) == 1:
        return wide(goals[0]), False
    return (wide(NO_NODE), False) if graph.timetable.applies else (start, True)


@inline
def _cheapest(search: Search, goals: Ints) -> int:
    best = wide(goals[0])
    for goal in goals:
        best = wide(goal) if search.label[goal] < search.label[best] else best
    return best


@inline
def _latest(graph: Graph, goals: Ints) -> float:
    """No way that weighs more gets to a goal before it closes."""
    timetable, seconds = graph.timetable, 0.0
    if not timetable.applies:
        return math.inf
    for goal in goals:
        seconds = max(seconds, closing_time(graph.layout, timetable, wide(goal)) - timetable.depart)
    return float(_ROUNDING * seconds * timetable.speed / weight_to_metres(graph.layout.shape, 1.0))


@routine
def run_astar(
    graph: Graph, floors: Floors, search: Search, start: int, goals: Ints, nearest: int, may_guide: bool, pause_at: int
) -> int:
    """Begin a search, given the `nearest` of the goals, or with NO_NODE go on."""
    target, inward = _target(graph, start, goals)
    heuristic = heuristic_to(graph, target, inward)
    if nearest >= 0:
        clear(search)
        begin(graph, search, heuristic, False, inward)
        if target != NO_NODE:
            source = nearest if inward else start
            typical = lay_rings(graph, floors, search.rings, heuristic, source, target, inward)
            even = graph.edge_mask[target] & EVEN != 0 and len(graph.friction) == 0
            search.state[RINGED] = typical > 0
            if may_guide and aim_at(search.aim, target):
                gain = landmark_bound(search.aim, source) / max(unguided_bound(graph, search, heuristic, source), 1.0)
                search.state[GUIDED] = gain > _WORTH_LANDMARKS
            restart(search.queue, (typical or graph.least_step) * (_EVEN_BUCKET if even else _BUCKET))
        for index in range(len(goals) if inward else 1):
            add_source(graph, search, heuristic, wide(goals[index]) if inward else start, 0.0)
    while True:
        limit, until = _latest(graph, goals), pause_at
        if target == NO_NODE:
            limit = min(limit, cost_of(search, _cheapest(search, goals)))
            until = min(pause_at, search.state[EXPANDED] + max(len(goals), _BETWEEN_LOOKS))
        outcome = advance(graph, search, heuristic, target, limit, until)
        if outcome == FINISHED or not until <= search.state[EXPANDED] < pause_at:
            return outcome


@routine
def wanted_landmarks(graph: Graph, search: Search, start: int, goals: Ints, nearest: int, weight: float) -> bool:
    """Whether they spare work in such a search as has just found a route of that `weight`."""
    target, inward = _target(graph, start, goals)
    if target == NO_NODE:
        return False
    bound = unguided_bound(graph, search, heuristic_to(graph, target, inward), nearest if inward else start)
    return weight > _ROOM_FOR_LANDMARKS * bound


@inline
def take_route(graph: Graph, search: Search, start: int, goals: Ints) -> tuple[int, float]:
    """Put what a finished search found in `path`. Gives its cells, 0 if there is no way, and its weight."""
    target, inward = _target(graph, start, goals)
    target = _cheapest(search, goals) if target == NO_NODE else target
    weight = cost_of(search, target)
    count = trace(graph, search.label, inward, target, search.path, wide(0)) if weight < math.inf else 0
    reverse(search.path, 0 if inward else count)
    return count, weight
