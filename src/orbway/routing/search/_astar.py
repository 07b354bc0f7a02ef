"""The exact search for a route, as a kernel's part that can pause and go on."""

import math

from orbway.base._arrays import Ints
from orbway.routing.graph._floors import Floors
from orbway.routing.graph._graph import EVEN, Graph
from orbway.routing.search._heuristic import heuristic_to
from orbway.routing.search._queue import restart
from orbway.routing.search._rings import lay_rings
from orbway.routing.search._search import (
    RINGED,
    Search,
    add_source,
    advance,
    begin,
    clear,
    cost_of,
    reverse,
    trace,
)
from orbway.runtime._kernels import inline, routine, wide

_BUCKET, _EVEN_BUCKET = 0.5, 1.5
"""In steps. On even ground wider buckets make larger batches for 5% more expansions. On Mars they make 60% more."""


@inline
def _target(start: int, goals: Ints) -> tuple[int, bool]:
    """A search runs backward from several goals, so that it has one cell to aim at. Also gives whether it does."""
    return start if len(goals) > 1 else wide(goals[0]), len(goals) > 1


@routine
def run_astar(
    graph: Graph, floors: Floors, search: Search, start: int, goals: Ints, nearest: int, pause_at: int
) -> int:
    """Begin a search, given the `nearest` of the goals, or with NO_NODE go on."""
    target, inward = _target(start, goals)
    heuristic = heuristic_to(graph, target, inward)
    if nearest >= 0:
        clear(search)
        begin(graph, search, heuristic, False, inward)
        typical = lay_rings(graph, floors, search.rings, heuristic, nearest if inward else start, target, inward)
        search.state[RINGED], even = typical > 0, graph.edge_mask[target] & EVEN != 0 and len(graph.friction) == 0
        restart(search.queue, (typical or graph.least_step) * (_EVEN_BUCKET if even else _BUCKET))
        for index in range(len(goals)):
            add_source(graph, search, heuristic, wide(goals[index]) if inward else start, 0.0)
    return advance(graph, search, heuristic, target, math.inf, pause_at)


@inline
def take_route(graph: Graph, search: Search, start: int, goals: Ints) -> tuple[int, float]:
    """Put what a finished search found in `path`. Gives its cells, 0 if there is no way, and its weight."""
    target, inward = _target(start, goals)
    weight = cost_of(search, target)
    count = trace(graph, search.label, inward, target, search.path, wide(0)) if weight < math.inf else 0
    reverse(search.path, 0 if inward else count)
    return count, weight
