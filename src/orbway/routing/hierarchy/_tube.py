"""Taking the detours through gates out of a route, by one search over the cells in a tube round it."""

import math

from orbway._arrays import Ints
from orbway._kernels import inline, routine, unsigned, wide
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import IRREGULAR, PATTERN, Graph, dearness, is_ready
from orbway.routing.search._heuristic import no_heuristic
from orbway.routing.search._search import (
    NO_PAUSE,
    TOUCHED,
    Search,
    add_source,
    admit,
    advance,
    begin,
    clear,
    cost_of,
    trace,
)
from orbway.store._layout import NO_COLUMN, column_of, neighbor_of

_TUBE_RADIUS = 2
"""In cells. A radius of 3 takes a sixth longer, and takes the mean excess only from 0.20% to 0.15%."""
_DEAR_RINGS = 8
"""More cells of radius where a cell costs over twice the route's mean, as a detour weighs most there."""


@routine
def _widen(graph: Graph, search: Search, rings: int) -> None:
    """Admit the cells within `rings` of those that are admitted."""
    ring_start = 0
    for _ in range(rings):
        ring_end = wide(search.state[TOUCHED])
        for index in range(ring_start, ring_end):
            node = wide(search.touched[index])
            pattern = unsigned(graph.edge_mask[unsigned(node)] >> PATTERN)
            if not is_ready(graph, node):
                continue
            if pattern != IRREGULAR:
                for direction in range(DIRECTIONS):
                    admit(search, node + graph.offsets[pattern, direction])
            else:
                column = column_of(graph.layout, node)
                for direction in range(DIRECTIONS):
                    other = neighbor_of(graph.layout, column, direction)
                    if other != NO_COLUMN:
                        admit(search, node - column + other)
        ring_start = ring_end


@inline
def _admit_tube(graph: Graph, search: Search, count: int) -> bool:
    """Tells whether all of it is READY."""
    total, ready = 0.0, True
    for node in search.path[:count]:
        total += dearness(graph, wide(node))
    for node in search.path[:count]:
        if dearness(graph, wide(node)) * count > 2 * total:
            admit(search, wide(node))
    _widen(graph, search, wide(_DEAR_RINGS))
    for node in search.path[:count]:
        admit(search, wide(node))
    _widen(graph, search, wide(_TUBE_RADIUS))
    for node in search.touched[: 0 if graph.complete else search.state[TOUCHED]]:
        ready &= is_ready(graph, wide(node))
    return ready


@routine
def refine(graph: Graph, search: Search, count: int, start: int, goals: Ints) -> tuple[int, float]:
    """Replace the `count` cells in `path` by the cheapest route near them. Gives its cells and its cost.

    With no cells, it wants chunks.
    """
    cost = math.inf
    if _admit_tube(graph, search, count):
        begin(graph, search, no_heuristic(), True, True)
        for goal in goals:
            add_source(graph, search, no_heuristic(), goal, 0.0)
        advance(graph, search, no_heuristic(), start, math.inf, wide(NO_PAUSE))
        count, cost = trace(graph, search.label, True, start, search.path, wide(0)), cost_of(search, start)
    else:
        count = 0
    clear(search)
    return count, cost
