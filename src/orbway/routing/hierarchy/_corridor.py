"""Taking the detours through gates out of a route over terraces, by an exact search of the cells round it.

It keeps its labels by seat. Such a route is on another level every few steps, and by node they would lie pages apart.
"""

import math
import sys

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import (
    LEVEL_EDGES,
    Graph,
    is_ready,
    next_step,
    other_edges_at,
    seat_beside,
    seated_step_weight,
)
from orbway.routing.graph._seats import seat_of
from orbway.routing.search._labels import UNREACHED, UNREACHED_INSIDE, cost_in, extended, label_of
from orbway.routing.search._queue import front, least_key, pop, push, restart
from orbway.routing.search._search import EXPANDED, TOUCHED, Search, admit, clear
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.store._layout import NO_NODE, column_of

_RINGS_BY_CELLS, _LEAST_RINGS = 800, 2
"""A route has the first, divided by its cells, for its rings. One detour weighs more in a short route."""
_ANY_KEY = sys.float_info.max


@inline
def _label_index(graph: Graph, search: Search, node: int) -> int:
    """Where nearly every cell is walkable, there may be more seats than labels."""
    return seat_of(graph.seating, node) if graph.seating[len(graph.seating) - 1] < len(search.label) else node


@inline
def _admit_rings(graph: Graph, search: Search, count: int) -> bool:
    """Admit the cells within some steps of those in `path`, which they are added to. Tells whether all are READY."""
    nodes, rings, done, listed, ready = search.path, max(_RINGS_BY_CELLS // count, _LEAST_RINGS), 0, count, True
    for node in nodes[:count]:
        admit(search, _label_index(graph, search, wide(node)))
    for ring in range(rings + 1):
        for index in range(done, listed):
            node, done = wide(nodes[unsigned(index)]), index + 1
            is_known, seat = is_ready(graph, node), graph.seats[unsigned(seat_of(graph.seating, node))]
            ready, edges = ready & is_known, wide(seat.mask) & LEVEL_EDGES if is_known and ring < rings else 0
            while edges and listed < len(nodes):
                other, edges = seat_beside(graph, seat, node, lowest_bit(edges)), edges & (edges - 1)
                if search.label[unsigned(_label_index(graph, search, other))] == UNREACHED:
                    admit(search, _label_index(graph, search, other))
                    nodes[unsigned(listed)], listed = other, listed + 1
    return ready


@inline
def _offer(search: Search, node: int, index: int, label: int) -> None:
    if label < search.label[unsigned(index)] != UNREACHED:
        search.label[unsigned(index)] = label
        push(search.queue, node, label, cost_in(label))


@inline
def _expand(graph: Graph, search: Search, node: int, label: int) -> None:
    """Offer the way through a node to those that step into it."""
    seat, column = graph.seats[unsigned(seat_of(graph.seating, node))], column_of(graph.layout, node)
    edges = wide(seat.mask) & LEVEL_EDGES
    while edges:
        direction, edges = wide(lowest_bit(edges)), edges & (edges - 1)
        other = seat_beside(graph, seat, node, direction)
        index = _label_index(graph, search, other)
        if label < search.label[unsigned(index)] != UNREACHED:
            weight = seated_step_weight(graph, seat, node, column, other, direction, True)
            _offer(search, other, index, extended(label, weight) if weight < math.inf else UNREACHED_INSIDE)
    edge, other = wide(DIRECTIONS - 1), node if other_edges_at(graph, node) else NO_NODE
    while other != NO_NODE:
        edge, other, weight = next_step(graph, node, edge, True)
        if other != NO_NODE:
            _offer(search, other, _label_index(graph, search, other), extended(label, weight))


@inline
def _next_on_way(graph: Graph, search: Search, node: int) -> int:
    """By the first step that fits, or NO_NODE at a goal."""
    label = search.label[_label_index(graph, search, node)]
    edge, other, weight = next_step(graph, node, wide(-1), False)
    while other != NO_NODE:
        before = search.label[_label_index(graph, search, other)]
        if before < label and extended(before, weight) == label:
            break
        edge, other, weight = next_step(graph, node, edge, False)
    return other


@routine
def search_corridor(graph: Graph, search: Search, count: int, goals: Ints) -> tuple[int, float]:
    """As `sweep_tube`, for a stepped graph."""
    clear(search)
    if not _admit_rings(graph, search, count):
        return 0, math.inf
    node, queue = wide(search.path[0]), search.queue
    start = _label_index(graph, search, node)
    restart(queue, graph.least_step)
    for goal in goals:
        _offer(search, goal, _label_index(graph, search, goal), label_of(0.0))
    while least_key(queue) <= min(cost_in(wide(search.label[start])), _ANY_KEY):
        reached, label = front(queue)
        pop(queue)
        if label == search.label[unsigned(_label_index(graph, search, reached))]:
            _expand(graph, search, reached, label)
    search.state[EXPANDED] += search.state[TOUCHED]
    weight, count = cost_in(wide(search.label[start])), 0
    while node != NO_NODE:
        search.path[count], count, node = node, count + 1, _next_on_way(graph, search, node)
    return count, weight
