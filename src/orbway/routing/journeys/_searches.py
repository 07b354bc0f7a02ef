"""The searches within a corridor: over a chart's nodes on a coarse level, and over true cells on level 0."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Bools, Floats, Ints
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import Shape, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph, weight_to_metres
from orbway.routing.graph._slope_factor import SlopeFactors
from orbway.routing.journeys._blocks import PART_BITS, nodes_to_numbers, numbers_to_nodes
from orbway.routing.journeys._chart import Chart
from orbway.routing.journeys._guide import Guide
from orbway.routing.journeys._sheets import BARRED, DEARNESS, FIRST_SPOKE, HEIGHT, ROUGHNESS, joined, slope_dearness
from orbway.routing.journeys._spokes import SPOKES, spoke_toward
from orbway.routing.journeys._surveys import NO_EDGE, list_edges, places_in
from orbway.routing.search._heuristic import heuristic_to
from orbway.routing.search._labels import costs_in
from orbway.routing.search._search import (
    EXPANDED,
    NO_PAUSE,
    Search,
    add_source,
    admit,
    advance,
    begin,
    clear,
    cost_of,
    trace,
)
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import inline, kernel, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, SIDE

_TOO_STEEP = 4.0
"""What an edge that looks too steep is multiplied by. Only a survey can tell that there is no way up."""
_SHORTEST_RUN = 0.25
"""In blocks. The middles of two parts may be anywhere, and even the same."""
_MOST_ENCLOSED = 256


class Way(NamedTuple):
    """Nodes of one level, one after another."""

    anchors: Ints
    exact: Bools
    """Whether each stands for its anchor's part, and not for all its block."""
    points: Floats
    rates: Floats
    """The cost of a metre on the way to each."""

    def since(self, index: int) -> "Way":
        return Way(self.anchors[index:], self.exact[index:], self.points[index:], self.rates[index:])


class _Corridor(Struct):
    shape: Shape
    slopes: SlopeFactors
    max_gradient: float
    block_width: float
    has_spokes: bool
    traits: Floats
    surveyed: Bools
    edges: Ints
    tolls: Floats
    first: Ints
    following: Ints
    heap: Heap
    costs: Floats
    arrival: Ints
    """[node] is the edge by which it was reached."""


@inline
def _edge_cost(corridor: _Corridor, edge: int) -> float:
    a, b = corridor.traits[corridor.edges[edge, 0]], corridor.traits[corridor.edges[edge, 1]]
    dearness, roughness = (a[DEARNESS] + b[DEARNESS]) / 2, (a[ROUGHNESS] + b[ROUGHNESS]) / 2
    if not math.isnan(corridor.tolls[edge]):
        return float(corridor.tolls[edge] + corridor.block_width * dearness / 2)
    if corridor.has_spokes:
        spoke = spoke_toward(int(b[0]) // SIDE - int(a[0]) // SIDE, int(b[1]) // SIDE - int(a[1]) // SIDE)
        if spoke != SPOKES // 2:
            dearness = (a[DEARNESS] * a[FIRST_SPOKE + spoke] + b[DEARNESS] * b[FIRST_SPOKE + SPOKES - 1 - spoke]) / 2
    apart = distance_between(corridor.shape, (a[0], a[1], a[2]), (b[0], b[1], b[2]))
    run, most = max(apart, _SHORTEST_RUN * corridor.block_width), corridor.max_gradient
    gradient = (b[HEIGHT] - a[HEIGHT]) / run
    cost = run * dearness * slope_dearness(corridor.slopes, most, gradient, roughness)
    is_known = corridor.surveyed[corridor.edges[edge, 0]] and corridor.surveyed[corridor.edges[edge, 1]]
    return float(cost * _TOO_STEEP if abs(gradient) > most and not is_known else cost)


@kernel
def _search_blocks(corridor: _Corridor, starts: Ints, is_target: Bools) -> int:
    """Dijkstra's search. Gives the first target that it settles, or -1. It reaches barred nodes, and stops there."""
    heap, costs = corridor.heap, corridor.costs
    list_edges(corridor.edges, corridor.first, corridor.following)
    for node in starts:
        costs[node] = 0.0
        push(heap, node, 0.0)
    while heap.size[0]:
        node, cost = pop(heap)
        if cost > costs[node] or corridor.traits[node, BARRED] == 1:
            continue
        if is_target[node]:
            return node
        edge = corridor.first[node]
        while edge != NO_EDGE:
            other = corridor.edges[edge, 1]
            through = cost + _edge_cost(corridor, edge) if costs[other] > cost else math.inf
            if through < costs[other]:
                costs[other], corridor.arrival[other] = through, edge
                push(heap, other, through)
            edge = corridor.following[edge]
    return -1


def _cheapest(corridor: _Corridor, starts: Ints, is_target: Bools) -> list[int]:
    """The nodes of a way, or none."""
    path = [_search_blocks(corridor, starts, is_target)]
    if path[0] < 0:
        return []
    while (edge := corridor.arrival.item(path[-1])) != NO_EDGE:
        path.append(corridor.edges.item(edge, 0))
    return path[::-1]


def _along(corridor: _Corridor, keys: Ints, guide: Guide) -> _Corridor:
    """With only the edges that stay within a block, or lead to the guide's next. `keys` are the nodes' blocks."""
    blocks = np.unique(guide.blocks)
    steps, ends = places_in(blocks, guide.blocks), np.append(places_in(blocks, keys), -1)[corridor.edges]
    allowed = np.pad(np.eye(len(blocks), dtype=np.bool_), (0, 1))
    allowed[steps[:-1], steps[1:]] = True
    return corridor.replaced(
        edges=np.where(allowed[ends[:, 0], ends[:, 1]][:, None], corridor.edges, -1),
        heap=corridor.heap.replaced(size=np.zeros(1, np.int64)),
        costs=np.full(len(keys), math.inf),
        arrival=np.full(len(keys), NO_EDGE),
    )


def _beats(corridor: _Corridor, keys: Ints, path: list[int], guide: Guide) -> bool:
    """Whether a way is cheaper than the guide by what that can't know: a link, or land that wasn't looked at."""
    has_link = not np.isnan(corridor.tolls[corridor.arrival[path[1:]]]).all()
    return corridor.costs.item(path[-1]) < guide.costs.item(-1) and (
        has_link or not np.isin(keys[path], guide.within).all()
    )


def search_blocks(
    chart: Chart, level: int, tiles: Ints, starts: Ints, targets: Ints, thorough: bool, guide: Guide | None
) -> tuple[Way | None, Ints, bool, Ints]:
    """The cheapest way through tiles, if there is one, and the blocks that should be surveyed before that is believed.

    Also tells whether the targets are enclosed and, if the starts are, gives the nodes that they reach.
    A `thorough` search doubts a block on its way that is half barred.
    """
    shape, tables, blocks = chart.atlas.store.shape, chart.atlas.cache.tables, chart.atlas.levels[level]
    chart.atlas.prepare(level, tiles)
    nodes, anchors, traits, surveyed, edges, tolls = joined([chart.sheet(level, tile) for tile in tiles.tolist()])
    edges, count = places_in(nodes, edges), len(nodes)
    room, most = len(edges) + count, tables.rules.max_gradient
    corridor = _Corridor(
        *(
            shape,
            tables.graph.slopes,
            most,
            blocks.width,
            level == 1 and not shape.is_planet,
            traits,
            surveyed,
            edges,
            tolls,
        ),
        first=np.empty(count, np.int64),
        following=np.empty(len(edges), np.int64),
        heap=Heap(np.empty(room), np.empty(room, np.int64), np.zeros(1, np.int64)),
        costs=np.full(count, math.inf),
        arrival=np.full(count, NO_EDGE),
    )
    firsts = places_in(nodes, starts)
    firsts, is_target, keys = firsts[firsts >= 0], np.isin(nodes, targets), nodes >> PART_BITS
    if not (path := _cheapest(corridor, firsts, is_target)):
        reached = corridor.costs < math.inf
        doubts = keys[(traits[:, BARRED] == 1) & reached]
        leaks = len(doubts) or np.append(reached, False)[edges[edges[:, 1] < 0, 0]].any()
        return None, doubts, _is_enclosed(edges, corridor.costs, is_target), NO_INTS if leaks else nodes[reached]
    costs = corridor.costs[path]
    if guide is not None and not _beats(corridor, keys, path, guide):
        corridor = _along(corridor, keys, guide)
        if len(guided := _cheapest(corridor, firsts, is_target)) > 1:
            path, costs = guided, guide.costs_to(keys[guided])
    points, keys = traits[path, :HEIGHT], keys[path]
    runs = distance_between(shape, components(points[:-1]), components(points[1:]))
    runs = np.maximum(runs, _SHORTEST_RUN * blocks.width)
    rates = np.diff(costs) / runs
    rates = np.append(rates[0] if len(rates) else traits[path, DEARNESS], rates)
    steep = np.abs(np.diff(traits[path, HEIGHT])) > most * runs
    doubted = np.append(steep, False) | np.append(False, steep) | (thorough & (traits[path, BARRED] >= 0.5))
    doubts = keys[doubted & ~surveyed[path]]
    if level == 1:
        doubts = np.append(doubts, blocks.widened(keys[chart.beside_barriers(keys) & ~surveyed[path]]))
    return Way(anchors[path], surveyed[path], points, rates), chart.unsurveyed(level, np.unique(doubts)), False, NO_INTS


def _is_enclosed(edges: Ints, costs: Floats, is_target: Bools) -> bool:
    """Whether few nodes lead to the targets, and none of them is outside the corridor or was reached from the start.

    What isn't surveyed is taken to join all round it, so no survey could then show a way.
    """
    inside = np.append(is_target, False)
    while 0 < np.count_nonzero(inside) <= _MOST_ENCLOSED:
        tails = edges[inside[edges[:, 1]], 0]
        if (tails < 0).any():
            break
        if inside[tails].all():
            return bool(np.isinf(costs[inside[:-1]]).all())
        inside[tails] = True
    return False


@kernel
def _search_cells(graph: Graph, search: Search, firsts: Ints, start: int, targets: Ints) -> int:
    """A* within READY chunks, given by their first nodes. Gives the number of cells that it leaves in `path`."""
    clear(search)
    for first in firsts:
        for node in range(first, first + CHUNK):
            admit(search, node)
    heuristic = heuristic_to(graph, start, True)
    begin(graph, search, heuristic, True, True)
    for target in targets:
        add_source(graph, search, heuristic, target, 0.0)
    search.state[EXPANDED] = 0
    advance(graph, search, heuristic, start, math.inf, wide(NO_PAUSE))
    return trace(graph, search.label, True, start, search.path, wide(0)) if cost_of(search, start) < math.inf else 0


def search_cells(cache: GraphCache, patches: Ints, start: int, targets: Ints) -> tuple[Ints, Floats]:
    """The cheapest way through patches to any of `targets`, and the cost up to each of its cells. It may be empty."""
    store = cache.store

    def find(scratch: Scratch) -> tuple[Ints, Floats]:
        firsts = cache.prepare(store.chunks_of(store.load(patches)) * CHUNK)
        ends = numbers_to_nodes(store, np.append(start, targets))
        search, lasts = scratch.search, ends[1:][cache.walkable(ends[1:])]
        path = search.path[: _search_cells(cache.tables.graph, search, firsts, ends.item(0), lasts)]
        scratch.check_queue()
        left = weight_to_metres(store.shape, costs_in(search.label[path]))
        return nodes_to_numbers(store, path), left[:1] - left

    return cache.query(find)
