"""Finding the way out for a mover that is built on, flooded or left with nothing to stand on."""

import numpy as np

from orbway._arrays import Bools, Ints
from orbway._kernels import inline, kernel, wide
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import SIDES, cells_to_surface_points, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._query import Query
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph, is_ready
from orbway.routing.graph._rules import Rules, rise_allowed
from orbway.store._layout import NO_COLUMN, NO_NODE, column_of, neighbor_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import FLOOR
from orbway.world._cost import BLOCKED, is_solid
from orbway.world._slope import rise_and_run

_OPEN_REACH, _SOLID_REACH = 48, 8
"""The cells that a mover looks through for a way out: round solids, and failing that through them."""
_MOST_CELLS = 1 << 15
_UP, _DOWN = SIDES, SIDES + 1


@inline
def _beyond(terrain: Terrain, graph: Graph, rules: Rules, node: int, way: int, through: bool) -> int:
    """The next cell to look at, or NO_NODE. Solids, floors, fences and cliffs stop it, unless it goes `through`."""
    layout, column = graph.layout, column_of(graph.layout, node)
    if way < SIDES:
        beside, fenced = neighbor_of(layout, column, way), (terrain.fence[node] >> way) & 1
        passable = rise_allowed(rules, *rise_and_run(layout, graph.ground, column, way)) and not fenced
        if beside == NO_COLUMN or not (through or passable):
            return NO_NODE
        other = node - column + beside
    else:
        other = node + layout.columns if way == _UP else node - layout.columns
        if through or not 0 <= other < len(terrain.tile) or is_solid(wide(terrain.tile[node])):
            return NO_NODE
        if terrain.tile[max(node, other)] == FLOOR:
            return NO_NODE
    return other if through or not is_solid(wide(terrain.tile[other])) else NO_NODE


@kernel
def _nearest_ring(
    terrain: Terrain, graph: Graph, rules: Rules, node: int, through: bool, seen: Bools, cells: Ints
) -> tuple[int, int]:
    """Spread from `node` until a ring holds a walkable cell. Gives that ring's span of `cells`, or an empty one."""
    cells[0], seen[node] = node, True
    ring_start, count, found = 0, 1, False
    for _ in range(_SOLID_REACH if through else _OPEN_REACH):
        inner_start, ring_start = ring_start, count
        for index in range(inner_start, ring_start):
            for way in range(_DOWN + 1):
                other = _beyond(terrain, graph, rules, wide(cells[index]), way, through)
                if other != NO_NODE and not seen[other] and count < len(cells) and is_ready(graph, other):
                    cells[count], seen[other] = other, True
                    count += 1
                    found |= graph.cost[other] != BLOCKED
        if found:
            break
    for index in range(count):
        seen[cells[index]] = False
    return ring_start if found else count, count


class Escapes:
    def __init__(self, nodes: int) -> None:
        self._seen, self._cells = np.zeros(nodes, np.bool_), np.zeros(_MOST_CELLS, np.int64)

    def way_out(self, cache: GraphCache, node: int, goal: int | None, adjacent: bool, scratch: Scratch) -> int | None:
        """Within a query: the nearest walkable cell, if there is one. Of several, one on the side of `goal`."""
        store, query = cache.store, Query(cache, scratch)
        exits = self._nearest(cache, query, node)
        if len(exits) <= 1:
            return int(exits[0]) if len(exits) else None
        cells, aim = store.cells_of(exits), store.cells_of(np.array([node if goal is None else goal]))
        points, aim_point = (components(cells_to_surface_points(store.shape, rows)) for rows in (cells, aim))
        cut_off = np.zeros(len(exits), np.bool_)
        if goal is not None and cache.islands is not None:
            ends = query.open_ends(np.array([goal]), adjacent)
            cut_off[:] = [not cache.joined(scratch, start, ends, True).any() for start in exits[:, None]]
        changes_level = exits // store.columns != node // store.columns
        distances = distance_between(store.shape, points, aim_point)
        return int(exits[np.lexsort((*cells.T, distances, changes_level, cut_off))[0]])

    def _nearest(self, cache: GraphCache, query: Query, node: int) -> Ints:
        tables = cache.tables
        cache.prepare(np.array([node]))
        for through in (False, True):
            first, end = self._ring(cache, node, through)
            if first < end:
                ring = self._cells[first:end]
                return np.asarray(ring[tables.graph.cost[ring] != BLOCKED])
        return query.closest_walkable(node)

    def _ring(self, cache: GraphCache, node: int, through: bool) -> tuple[int, int]:
        store, rules = cache.store, cache.tables.rules
        return cache.until_supplied(
            lambda graph: _nearest_ring(store.terrain, graph, rules, node, through, self._seen, self._cells)
        )
