"""Finding the way out for a mover that is built on, flooded or left with nothing to stand on."""

import numpy as np

from orbway._arrays import Bools, Int32s, Ints
from orbway._kernels import inline, kernel, wide
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import SIDES, cells_to_spots, distance_between
from orbway.routing._cache import GraphCache, Scratch
from orbway.routing._query import Query
from orbway.routing.graph._graph import NO_NODE, Graph, node_beside
from orbway.store._terrain import NO_COLUMN, SIDE, Terrain, column_of
from orbway.store._tiles import FLOOR
from orbway.world._cost import BLOCKED, is_solid

_OPEN_REACH, _SOLID_REACH = 48, 8
"""The cells that a mover looks through for a way out: round solids, and failing that through them."""
_MOST_CELLS = 1 << 15
_UP, _DOWN = SIDES, SIDES + 1


@inline
def _beyond(terrain: Terrain, graph: Graph, slopes: Int32s, node: int, way: int, through: bool) -> int:
    """The next cell to look at, or NO_NODE. Unless it goes `through` them, solids, floors and cliffs stop it."""
    layout, column = graph.layout, column_of(graph.layout, node)
    if way < SIDES:
        if layout.neighbor[column, way] == NO_COLUMN or not (through or (slopes[column] >> way) & 1):
            return NO_NODE
        other = node_beside(graph, node, way)
    else:
        other = node + layout.columns if way == _UP else node - layout.columns
        if through or not 0 <= other < len(terrain.tile) or is_solid(wide(terrain.tile[node])):
            return NO_NODE
        if terrain.tile[max(node, other)] == FLOOR:
            return NO_NODE
    return other if through or not is_solid(wide(terrain.tile[other])) else NO_NODE


@kernel
def _nearest_ring(
    terrain: Terrain, graph: Graph, slopes: Int32s, node: int, through: bool, seen: Bools, cells: Ints
) -> tuple[int, int]:
    """Spread from `node` until a ring holds a walkable cell. Gives that ring's span of `cells`, or an empty one."""
    cells[0], seen[node] = node, True
    ring_start, count, found = 0, 1, False
    for _ in range(_SOLID_REACH if through else _OPEN_REACH):
        inner_start, ring_start = ring_start, count
        for index in range(inner_start, ring_start):
            for way in range(_DOWN + 1):
                other = _beyond(terrain, graph, slopes, wide(cells[index]), way, through)
                if other != NO_NODE and not seen[other] and count < len(cells):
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
        spots, aim_spot = (components(cells_to_spots(store.shape, rows)) for rows in (cells, aim))
        cut_off = np.zeros(len(exits), np.bool_)
        if goal is not None and (islands := cache.islands()) is not None:
            ends = query.open_ends(np.array([goal]), adjacent)
            cut_off[:] = [not islands.within_reach(start, ends).any() for start in exits.tolist()]
        changes_level = exits // store.columns != node // store.columns
        distances = distance_between(store.shape, spots, aim_spot)
        return int(exits[np.lexsort((*cells.T, distances, changes_level, cut_off))[0]])

    def _nearest(self, cache: GraphCache, query: Query, node: int) -> Ints:
        tables = cache.tables
        if cache.store.lazy:
            tables.prepare(np.array([node]), rings=_OPEN_REACH // SIDE + 2)
        for through in (False, True):
            first, end = _nearest_ring(
                cache.store.terrain, tables.graph, tables.survey.column_ways, node, through, self._seen, self._cells
            )
            if first < end:
                ring = self._cells[first:end]
                return np.asarray(ring[tables.graph.cost[ring] != BLOCKED])
        return query.closest_walkable(node)
