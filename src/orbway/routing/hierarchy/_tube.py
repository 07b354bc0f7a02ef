"""Taking the detours through gates out of a route, by one search over the cells in a tube round it."""

from orbway._arrays import Ints
from orbway._kernels import inline, kernel, routine, unsigned, wide
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import IRREGULAR, PATTERN, Graph
from orbway.routing.search._heuristic import no_aim
from orbway.routing.search._queue import NO_KEY
from orbway.routing.search._search import (
    FENCED,
    TOUCHED,
    Search,
    add_source,
    advance,
    begin,
    clear,
    cost_of,
    fence_in,
    trace,
)
from orbway.store._terrain import NO_COLUMN, column_of

_TUBE_RADIUS = 2
"""In cells. A radius of 3 takes a sixth longer, and takes the mean excess only from 0.20% to 0.15%."""
_DEAR_RINGS = 8
"""More cells of radius where a cell costs over twice the route's mean, as a detour weighs most there."""


@routine
def _widen(graph: Graph, search: Search, rings: int) -> None:
    """Fence in the cells within `rings` of those that are."""
    ring_start = 0
    for _ in range(rings):
        ring_end = wide(search.state[TOUCHED])
        for index in range(ring_start, ring_end):
            node = wide(search.touched[index])
            pattern = unsigned(graph.ways[unsigned(node)] >> PATTERN)
            if pattern != IRREGULAR:
                for direction in range(DIRECTIONS):
                    fence_in(search, node + graph.offsets[pattern, direction])
            else:
                column = column_of(graph.layout, node)
                for direction in range(DIRECTIONS):
                    other = graph.layout.neighbor[unsigned(column), direction]
                    if other != NO_COLUMN:
                        fence_in(search, node - column + other)
        ring_start = ring_end


@inline
def _fence_in_tube(graph: Graph, search: Search, count: int) -> None:
    total = 0
    for node in search.path[:count]:
        total += graph.cost[node]
    for node in search.path[:count]:
        if graph.cost[node] * count > 2 * total:
            fence_in(search, wide(node))
    _widen(graph, search, _DEAR_RINGS)
    for node in search.path[:count]:
        fence_in(search, wide(node))
    _widen(graph, search, _TUBE_RADIUS)


@kernel
def refine(graph: Graph, search: Search, count: int, start: int, goals: Ints) -> tuple[int, int]:
    """Replace the `count` cells in `path` by the cheapest route near them. Gives its cells and its cost."""
    _fence_in_tube(graph, search, count)
    begin(graph, search, no_aim(), FENCED, True)
    for goal in goals:
        if search.label[goal] != 0:
            add_source(graph, search, no_aim(), goal, 0)
    advance(graph, search, no_aim(), start, NO_KEY, NO_KEY)
    count, cost = trace(graph, search, start, 0), cost_of(search, start)
    clear(search)
    return count, cost
