"""Taking the detours through gates out of a route.

A window slides along the route, and each cell that it comes to takes the cheapest step from those that it has passed.
That needs no queue. Where the route crosses dear ground, a search of the cells round those stretches follows.
"""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V
from orbway.routing.graph._graph import (
    EVEN,
    IRREGULAR,
    LEVEL_EDGES,
    OTHER_EDGES,
    PATTERN,
    Graph,
    cheapest_step,
    dearness,
    has_edge,
    is_ready,
    node_beside,
    step_weight,
)
from orbway.routing.hierarchy._corridor import search_corridor
from orbway.routing.search._heuristic import no_heuristic
from orbway.routing.search._labels import UNREACHED, label_of
from orbway.routing.search._search import (
    EXPANDED,
    NO_PAUSE,
    TOUCHED,
    Search,
    add_source,
    admit,
    advance,
    begin,
    best_other_edge,
    clear,
    cost_of,
    reverse,
    set_label,
    trace,
)
from orbway.runtime._intrinsics import bits_to_float, float_to_bits, prefetch
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.store._layout import NO_COLUMN, NO_NODE, SIDE, SIDE_BITS, column_of, neighbor_of

_AHEAD = 2
"""The window's radius in cells. With 3 a long route takes a fifth longer, for a tenth less excess."""
_DEAR_RINGS = 8
"""The cells searched round one that costs over twice the route's mean, as a detour weighs most there."""
_ALONG_ROAD = 4
"""On a thin road that runs straight for so many cells both ways, nothing beside it is cheaper, and the window shuts."""
_PREFETCH_AHEAD = 12
_CODES = 15
_BY_OTHER_EDGE, _START = DIRECTIONS, DIRECTIONS + 1
"""The last bits of a label are the direction of the cell that it came from, or one of these."""
_HEADINGS = np.full((SIDE, SIDE), -1)
_HEADINGS[STEP_V, STEP_U] = range(DIRECTIONS)
"""By how the places of two cells in their patches differ."""


@routine
def _irregular_hop(graph: Graph, node: int, direction: int) -> int:
    column = column_of(graph.layout, node)
    if has_edge(graph, node, direction):
        return node_beside(graph, node, direction)
    other = neighbor_of(graph.layout, column, direction)
    return NO_NODE if other == NO_COLUMN else node - column + other


@inline
def _hop(graph: Graph, node: int, direction: int) -> int:
    """The cell beside a READY one, walkable or not, or NO_NODE."""
    pattern = unsigned(graph.edge_mask[unsigned(node)] >> PATTERN)
    if pattern == IRREGULAR:
        return _irregular_hop(graph, node, direction)
    return node + wide(graph.offsets[pattern, unsigned(direction)])


@inline
def _coded(before: int, label: int, code: int) -> int:
    """A label is always above the one that it came from, so that no way loops."""
    return max(label, before + _CODES + 1) & ~_CODES | code


@inline
def _after(before: int, weight: float, code: int) -> int:
    return _coded(before, float_to_bits(bits_to_float(before) - weight), code)


@routine
def _best_step(graph: Graph, labels: Ints, node: int) -> int:
    mask, best = wide(graph.edge_mask[unsigned(node)]), wide(labels[unsigned(node)])
    if mask & OTHER_EDGES:
        other, label = best_other_edge(graph, labels, node, False)
        best = best if other == NO_NODE else min(best, _coded(labels[other], label, _BY_OTHER_EDGE))
    edges = mask & LEVEL_EDGES
    for direction in range(DIRECTIONS if mask >> PATTERN != IRREGULAR else 0):
        before = labels[unsigned(node + graph.offsets[unsigned(mask >> PATTERN), direction])]
        edges &= ~(wide(before >= best) << direction)
    while edges:
        direction = wide(lowest_bit(edges))
        other, edges = node_beside(graph, node, direction), edges & (edges - 1)
        before, weight = wide(labels[unsigned(other)]), step_weight(graph, node, other, direction, True)
        best = min(best, _after(before, weight, direction) if (before != UNREACHED) & (weight < math.inf) else best)
    return best


@inline
def _best_even_step(graph: Graph, labels: Ints, node: int, mask: int, first: int) -> int:
    """Of the four side steps or the four diagonals, which all weigh the same."""
    before = wide(UNREACHED)
    for direction in range(first, first + SIDES):
        label = labels[unsigned(node + graph.offsets[unsigned(mask >> PATTERN), direction])]
        before = min(before, (label & ~_CODES | direction) & -((mask >> direction) & 1))
    label = _after(before, graph.paces[first] * wide(graph.cost[unsigned(node)]), before & _CODES)
    return label if before < UNREACHED else UNREACHED


@inline
def _pull(graph: Graph, search: Search, node: int) -> None:
    mask, labels = wide(graph.edge_mask[unsigned(node)]), search.label
    if mask & (EVEN | OTHER_EDGES) == EVEN and mask >> PATTERN != IRREGULAR and len(graph.friction) == 0:
        sides, diagonals = (
            _best_even_step(graph, labels, node, mask, 0),
            _best_even_step(graph, labels, node, mask, SIDES),
        )
        best = min(min(sides, diagonals), wide(labels[unsigned(node)]))
    else:
        best = _best_step(graph, labels, node)
    search.touched[unsigned(search.state[TOUCHED])] = node
    search.state[TOUCHED] += (labels[unsigned(node)] == UNREACHED) & (best != UNREACHED)
    labels[unsigned(node)] = best


@routine
def _pull_along(graph: Graph, search: Search, node: int, direction: int, count: int) -> int:
    """Label so many cells in a row after `node`. Gives the last, NO_NODE at an edge, or less if it wants one."""
    for _ in range(count):
        node = _hop(graph, node, direction)
        if node == NO_NODE:
            break
        if not is_ready(graph, node):
            return NO_NODE - 1
        _pull(graph, search, node)
    return node


@inline
def _pull_edge(graph: Graph, search: Search, head: int, heading: int) -> bool:
    """Tells whether all was READY."""
    turn, length = (1, _AHEAD) if heading < SIDES else (2, 2 * _AHEAD)
    one, other = (heading + turn) % SIDES, (heading + 3) % SIDES
    return (
        min(_pull_along(graph, search, head, one, length), _pull_along(graph, search, head, other, length)) >= NO_NODE
    )


@inline
def _heading(node: int, following: int) -> int:
    """-1, or some direction, across a seam or by another edge. That only moves the window."""
    return wide(
        _HEADINGS[((following >> SIDE_BITS) - (node >> SIDE_BITS)) & (SIDE - 1), (following - node) & (SIDE - 1)]
    )


@inline
def _road_heading(graph: Graph, node: int, following: int) -> int:
    """The side to which the path goes on from an EVEN cell that is cheaper than those to its left and right, or -1."""
    heading, mask = _heading(node, following), wide(graph.edge_mask[unsigned(node)])
    if heading >= SIDES or heading < 0 or mask & (EVEN | OTHER_EDGES) != EVEN or len(graph.friction):
        return -1
    for side in (heading ^ 1, heading ^ 3):
        if (mask >> side) & 1 and graph.cost[unsigned(node_beside(graph, node, side))] <= graph.cost[unsigned(node)]:
            return -1
    return heading


@inline
def _sweep(graph: Graph, search: Search, count: int) -> bool:
    """Label the cells near the path, from its start. Tells whether all were READY."""
    path, ready, head, heading = search.path, True, wide(NO_NODE), -1
    road, on_road, straight = -1, 0, 0
    set_label(search, wide(path[0]), label_of(0.0) | _START)
    for index in range(count):
        node, soon = wide(path[unsigned(index)]), wide(path[unsigned(min(index + _PREFETCH_AHEAD, count - 1))])
        for row in (soon - 2 * SIDE, soon, soon + 2 * SIDE):
            prefetch(search.label, row - 3)
            prefetch(search.label, row + 3)
            prefetch(graph.edge_mask, row)
        prefetch(graph.cost, soon)
        if not is_ready(graph, node):
            ready, head = False, wide(NO_NODE)
            continue
        if index + _ALONG_ROAD + 1 < count:
            ahead, last_road = wide(path[unsigned(index + _ALONG_ROAD)]), road
            road = _road_heading(graph, ahead, wide(path[unsigned(index + _ALONG_ROAD + 1)]))
            on_road = on_road + 1 if road == last_road and road >= 0 else 0
        else:
            on_road = 0
        # The window's edge is `_AHEAD` of the cell that the path last stepped to. At the start it has yet to get there.
        last_heading, heading = heading, _heading(wide(path[unsigned(max(index, 1) - 1)]), wide(path[max(index, 1)]))
        straight = straight + 1 if heading == last_heading and head >= 0 else 0
        is_passed = straight > _AHEAD and not graph.edge_mask[unsigned(node)] & OTHER_EDGES
        if not is_passed or search.label[unsigned(node)] == UNREACHED:
            _pull(graph, search, node)
        if heading < 0 or on_road >= 2 * _ALONG_ROAD:
            head = wide(NO_NODE)
            continue
        edges, steps = (_AHEAD + 1, 0) if index == 0 else (1, 1 if straight else _AHEAD)
        head = head if steps == 1 else node
        for _ in range(edges):
            if head >= 0:
                head, steps = _pull_along(graph, search, head, heading, wide(steps)), 1
                ready &= head == NO_NODE or (head >= 0 and _pull_edge(graph, search, head, heading))
    return ready


@inline
def _follow_back(graph: Graph, search: Search, goals: Ints) -> tuple[int, float]:
    """Put the way to the cheapest goal in `path`. Gives its cells and its weight."""
    labels, node, count, weight = search.label, wide(goals[0]), 0, 0.0
    for goal in goals:
        node = goal if labels[goal] < labels[node] else node
    while True:
        search.path[unsigned(count)], code = node, labels[unsigned(node)] & _CODES
        count += 1
        if code == _START:
            reverse(search.path, count)
            return count, weight
        if code == _BY_OTHER_EDGE:
            other = best_other_edge(graph, labels, node, False)[0]
            weight += cheapest_step(graph, other, node)[1]
        else:
            other = node_beside(graph, node, code)
            weight += step_weight(graph, node, other, code, True)
        node = other


@inline
def _admit_dear_stretches(graph: Graph, search: Search, count: int) -> bool:
    """Admit the cells round them, if there are any. Tells whether all are READY."""
    total, ring_start, ready = 0.0, 0, True
    for node in search.path[:count]:
        total += dearness(graph, wide(node))
    for node in search.path[:count]:
        if dearness(graph, wide(node)) * count > 2 * total:
            admit(search, wide(node))
    for ring in range(_DEAR_RINGS + 1):
        ring_end = wide(search.state[TOUCHED])
        for node in search.touched[ring_start:ring_end]:
            is_known = is_ready(graph, wide(node))
            ready &= is_known
            for direction in range(DIRECTIONS if is_known and ring < _DEAR_RINGS else 0):
                other = _hop(graph, wide(node), direction)
                if other != NO_NODE:
                    admit(search, other)
        ring_start = ring_end
    return ready


@routine
def sweep_tube(graph: Graph, search: Search, count: int, goals: Ints) -> tuple[int, float]:
    """Replace the `count` cells in `path` by a cheaper route near them. Gives its cells and its weight.

    With no cells, it wants chunks.
    """
    if graph.stepped:
        return search_corridor(graph, search, count, goals)
    clear(search)
    if not _sweep(graph, search, count):
        return 0, math.inf
    search.state[EXPANDED] += search.state[TOUCHED]
    return _follow_back(graph, search, goals)


@routine
def search_dear_stretches(graph: Graph, search: Search, count: int, weight: float, goals: Ints) -> tuple[int, float]:
    """As `sweep_tube`, for a route of that `weight`."""
    clear(search)
    if not _admit_dear_stretches(graph, search, count):
        return 0, math.inf
    if search.state[TOUCHED]:
        start = wide(search.path[0])
        for node in search.path[:count]:
            admit(search, wide(node))
        begin(graph, search, no_heuristic(), True, True)
        for goal in goals:
            add_source(graph, search, no_heuristic(), goal, 0.0)
        advance(graph, search, no_heuristic(), start, math.inf, wide(NO_PAUSE))
        count, weight = trace(graph, search.label, True, start, search.path, wide(0)), cost_of(search, start)
    return count, weight
