"""Finding the ways out for movers that are built on, flooded or left with nothing to stand on.

One search serves them all. It spreads from the movers over the cells that can't be walked on, and then back from the
shore that it found, so that a crowd in a flood costs no more than the flood's area. What a mover gets from it doesn't
depend on the others.
"""

from collections.abc import Iterator
from itertools import count as counting

import numpy as np

from orbway.base._arrays import Int32s, Ints, sparse_zeros
from orbway.geometry._shape import SIDES
from orbway.routing._cache import GraphCache
from orbway.routing.graph._build_state import BuildState
from orbway.routing.graph._graph import Graph, is_ready
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._stepping import CLEAR, barrier_between
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import (
    NO_COLUMN,
    NO_NODE,
    STEP_IN_PATCH,
    Layout,
    column_of,
    extent_of,
    is_on_rim,
    neighbor_of,
    node_rank,
    patch_of,
)
from orbway.store._terrain import Terrain, ground_at
from orbway.store._tiles import FLOOR
from orbway.world._cost import BLOCKED, is_solid

# How a way out may go: round solids, floors, fences and cliffs; through them on its own level; or through everything.
_ROUND, _ACROSS, _THROUGH = range(3)
_FIRST_REACH, _ACROSS_REACH, _PAGED_REACH, _GROWTH = 48, 8, 96, 4
_ALL = 2**62
_UP, _DOWN = SIDES, SIDES + 1
_UNSEEN, _COVERED, _SHORE = range(3)
_TIES_WITHIN, _MOST_TIES = 8, 32
"""A mover gets a choice of all the nearest cells if they are at most so many steps away. Any other gets one."""


class Spread(Struct):
    depth: Int32s
    """[node] is _UNSEEN, _COVERED, or _SHORE plus the steps from there."""
    exit: Int32s
    """[node] is the first by rank of the nearest cells of the shore."""
    covered: Int32s
    queue: Int32s
    ties: Int32s


@inline
def _is_inside(layout: Layout, node: int) -> bool:
    """Whether a cell's neighbours are all in its patch."""
    across, down = extent_of(layout, patch_of(layout, node))
    return not is_on_rim(node, across, down)


@routine
def _beside(layout: Layout, node: int, way: int) -> int:
    if way < SIDES:
        column = column_of(layout, node)
        beside = neighbor_of(layout, column, way)
        return NO_NODE if beside == NO_COLUMN else node - column + beside
    other = node + layout.columns if way == _UP else node - layout.columns
    return other if 0 <= other < layout.columns * layout.shape.levels else NO_NODE


@inline
def _ways(graph: Graph, mode: int) -> int:
    return SIDES if mode == _ACROSS or graph.layout.shape.levels == 1 else _DOWN + 1


@inline
def _is_open(terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, node: int, other: int, way: int) -> bool:
    """Whether no barrier or floor is between two cells. A solid one can be left only sideways."""
    if way < SIDES:
        here, there = column_of(graph.layout, node), column_of(graph.layout, other)
        rise = ground_at(graph.ground, there) - ground_at(graph.ground, here)
        return barrier_between(graph, rules, state, node, other, way, rise) == CLEAR
    solid = is_solid(wide(terrain.tile[node])) or is_solid(wide(terrain.tile[other]))
    return not solid and terrain.tile[max(node, other)] != FLOOR


@routine
def _cover(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, spread: Spread, count: int, mode: int, reach: int
) -> tuple[int, int, int]:
    """Spread `reach` steps from the first `count` of `covered`, and in a whole world on until that has doubled.

    Gives their new count, that of the shore, and the steps within which all is known.
    """
    layout, depths, covered, ways = graph.layout, spread.depth, spread.covered, _ways(graph, mode)
    first = shore = steps = enough = 0
    goes_on = graph.complete and mode != _ACROSS and reach > 1
    while first < count and (steps < reach or (goes_on and count < enough)):
        ring, first, steps = range(first, count), count, steps + 1
        for index in ring:
            node = wide(covered[unsigned(index)])
            inside = _is_inside(layout, node)
            for way in range(ways):
                other = node + STEP_IN_PATCH[way] if inside and way < SIDES else _beside(layout, node, way)
                if other == NO_NODE or depths[unsigned(other)] != _UNSEEN:
                    continue
                if mode == _ROUND and (
                    is_solid(wide(terrain.tile[other])) or not _is_open(terrain, graph, rules, state, node, other, way)
                ):
                    continue
                if not is_ready(graph, other):
                    continue
                if graph.cost[unsigned(other)] == BLOCKED:
                    depths[unsigned(other)], covered[unsigned(count)], count = _COVERED, other, count + 1
                else:
                    depths[other], spread.exit[other], spread.queue[shore] = _SHORE, other, other
                    shore += 1
        enough = 2 * count if steps == reach else enough
    return count, shore, _ALL if first == count and graph.complete and mode != _ACROSS else max(steps, reach)


@routine
def _measure(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, spread: Spread, count: int, mode: int
) -> None:
    """Spread back over what is covered, from the first `count` of the queue."""
    layout, depths, exits, queue, index = graph.layout, spread.depth, spread.exit, spread.queue, 0
    while index < count:
        node, index = wide(queue[unsigned(index)]), index + 1
        depth, nearest, inside = depths[unsigned(node)] + 1, wide(exits[unsigned(node)]), _is_inside(layout, node)
        for way in range(0 if mode == _ROUND and is_solid(wide(terrain.tile[node])) else _ways(graph, mode)):
            other = node + STEP_IN_PATCH[way] if inside and way < SIDES else _beside(layout, node, way)
            if other == NO_NODE:
                continue
            new = depths[unsigned(other)] == _COVERED
            if not new and (depths[unsigned(other)] != depth or exits[unsigned(other)] == nearest):
                continue
            if not new and node_rank(layout, wide(exits[other])) < node_rank(layout, nearest):
                continue
            if mode != _ROUND or _is_open(terrain, graph, rules, state, node, other, way):
                depths[unsigned(other)], exits[unsigned(other)], queue[unsigned(count)] = depth, nearest, other
                count += new


@routine
def _list_ties(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, spread: Spread, node: int, mode: int, ties: Int32s
) -> int:
    """List the cells of the shore that are nearest to `node`, and give their number."""
    ties[0], count, nearer = node, 1, spread.ties
    for depth in range(spread.depth[node] - 1, _SHORE - 1, -1):
        found = 0
        for cell in ties[:count]:
            for way in range(_ways(graph, mode)):
                other = _beside(graph.layout, wide(cell), way)
                fits = other != NO_NODE and spread.depth[other] == depth and found < len(ties)
                if fits and mode == _ROUND:
                    solid = is_solid(wide(terrain.tile[other]))
                    fits = not solid and _is_open(terrain, graph, rules, state, wide(cell), other, way)
                for index in range(found if fits else 0):
                    fits &= nearer[index] != other
                nearer[found], found = other, found + fits
        count = found
        for index in range(count):
            ties[index] = nearer[index]
    return count


@kernel
def _find_exits(
    terrain: Terrain,
    graph: Graph,
    rules: Rules,
    state: BuildState,
    spread: Spread,
    starts: Ints,
    mode: int,
    reach: int,
    exits: Int32s,
) -> bool:
    """Write the exits within `reach` into the row of each start, and then NO_NODE. Tells if no more is to be found."""
    count = 0
    for node in starts:
        spread.covered[count] = node
        count += spread.depth[node] == _UNSEEN
        spread.depth[node] = _COVERED
    count, shore, known = _cover(terrain, graph, rules, state, spread, wide(count), mode, reach)
    _measure(terrain, graph, rules, state, spread, shore, mode)
    for index, node in enumerate(starts):
        steps, found = spread.depth[node] - _SHORE, 0
        if 0 < steps <= known:
            if steps <= _TIES_WITHIN:
                found = _list_ties(terrain, graph, rules, state, spread, node, mode, exits[index])
            if found == 0:
                exits[index, 0], found = spread.exit[node], 1
        for place in range(found, _MOST_TIES):
            exits[index, place] = NO_NODE
    for index in range(count + shore):
        spread.depth[spread.covered[index] if index < count else spread.queue[index - count]] = _UNSEEN
    return known == _ALL


class Escapes:
    def __init__(self, nodes: int) -> None:
        depth, nearest, covered, queue = (sparse_zeros(nodes + 1, np.int32) for _ in range(4))
        self._spread = Spread(depth, nearest, covered, queue, np.zeros(_MOST_TIES + 1, np.int32))

    def exits(self, cache: GraphCache, nodes: Ints) -> Int32s:
        """Within a query: for each of `nodes`, a row of the nearest walkable cells that is filled up with NO_NODE."""
        exits, places = np.full((len(nodes), _MOST_TIES), NO_NODE, np.int32), np.arange(len(nodes))
        cache.prepare(nodes)
        for mode in (_ROUND, _ACROSS, _THROUGH) if cache.store.shape.levels > 1 else (_ROUND, _THROUGH):
            for reach in _reaches(mode, cache.tables.graph.complete):
                exits[places], complete = self._search(cache, nodes[places], mode, reach)
                if not len(places := places[exits[places, 0] == NO_NODE]):
                    return exits
                if complete:
                    break
        return exits

    def _search(self, cache: GraphCache, starts: Ints, mode: int, reach: int) -> tuple[Int32s, bool]:
        store, rules, exits = cache.store, cache.tables.rules, np.empty((len(starts), _MOST_TIES), np.int32)
        state = cache.tables.state
        return exits, cache.until_supplied(
            lambda graph: _find_exits(store.terrain, graph, rules, state, self._spread, starts, mode, reach, exits)
        )


def _reaches(mode: int, complete: bool) -> Iterator[int]:
    """The steps to look in one search after another. Most movers are one from a way out."""
    if mode == _ACROSS:
        yield _ACROSS_REACH
    elif complete:
        yield 1
        yield from (_FIRST_REACH * _GROWTH**power for power in counting())
    else:
        yield from (1, _FIRST_REACH if mode == _ROUND else _PAGED_REACH)
