"""From the best route over steps to one of straight lines.

Between long walls on uniform ground, tightening that route is enough. Elsewhere the grid's bias may have led it astray,
so a second way is tightened too. Over slopes, friction and clutter that comes from the any-angle search, in a band
round the first lines. Among patches of other costs the hierarchy's route does as well, in a tenth of the time.
"""

from operator import attrgetter

import numpy as np

from orbway.base._arrays import Int32s, Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing._cache import GraphCache
from orbway.routing._query import OutOfBudgetError, Query, path_to_source
from orbway.routing._scratch import Scratch
from orbway.routing._status import Found, Status
from orbway.routing.any_angle._parents import follow_parents
from orbway.routing.any_angle._query import AnyAngleQuery
from orbway.routing.graph._graph import Graph, has_edge, is_ready, metres_to_weight, node_beside
from orbway.routing.lines._tightening import Lines, tighten
from orbway.routing.search._closest import distances
from orbway.routing.search._labels import UNREACHED, UNREACHED_INSIDE, costs_in
from orbway.routing.search._search import EXPANDED, TOUCHED, Search, admit, clear
from orbway.runtime._intrinsics import count_bits
from orbway.runtime._kernels import brief_kernel, kernel, unsigned, wide
from orbway.store._layout import CHUNK, SIDE

ANY_ANGLE_SAVES = 1.25
"""No way over steps costs more than so many times one at any angle, even at the corner of a cube."""
_BAND_SHARE, _NARROWEST, _WIDEST = 0.1, 12, 40
"""The steps from the lines to the band's edge are a share of those under them, within bounds."""
_NEAR_END = 0.25
"""Many ends that lie within this share of a route's span from its own are left to its last line."""
_CLUTTER, _SAMPLES = 2, 8
"""The obstacles in a mean chunk from which ground is cluttered, and the chunks in which they are counted."""
_BY_COST = attrgetter("cost")


@kernel
def _admit_band(graph: Graph, search: Search, path: Int32s) -> None:
    """Admit the cells of the band round `path`."""
    clear(search)
    for node in path:
        admit(search, wide(node))
    first = 0
    for _ in range(min(max(int(_BAND_SHARE * len(path)), _NARROWEST), _WIDEST)):
        ring, first = search.touched[first : search.state[TOUCHED]], wide(search.state[TOUCHED])
        for node in ring:
            for direction in range(DIRECTIONS if is_ready(graph, wide(node)) else 0):
                if has_edge(graph, wide(node), direction):
                    admit(search, node_beside(graph, wide(node), direction))


@brief_kernel
def _is_cluttered(graph: Graph, path: Int32s) -> bool:
    """Walls and dearer cells are counted by their Euler number: each has four more outer corners than inner ones."""
    corners = 0
    for sample in range(_SAMPLES):
        node = wide(path[(2 * sample + 1) * len(path) // (2 * _SAMPLES)])
        cost, first, above = graph.cost[node], node & -CHUNK, 0
        for row in range(SIDE):
            bits = 0
            for index in range(SIDE):
                other = graph.cost[unsigned(first + row * SIDE + index)]
                bits |= ((other == 0) | (other > cost)) << index
            odd = (bits ^ bits >> 1 ^ above ^ above >> 1) & ((1 << SIDE - 1) - 1 if row else 0)
            corners += count_bits(odd) - 2 * count_bits(odd & (bits & bits >> 1 | above & above >> 1))
            above = bits
    return corners >= 4 * _CLUTTER * _SAMPLES


class _Straightener:
    """Its searches go on counting from the expansions that the first one `spent`, toward the same `max_nodes`."""

    def __init__(self, cache: GraphCache, scratch: Scratch, max_nodes: int | None, spent: int, ends: Ints) -> None:
        self._cache, self._scratch, self._max_nodes, self._ends = cache, scratch, max_nodes, ends
        self.query = Query(cache, scratch, max_nodes)
        scratch.search.state[EXPANDED] = spent

    def best_lines(self, way: Int32s) -> Lines:
        """Another end may be dearer than that of `way` by steps, and cheaper by lines. Each such gets its own way."""
        cache, scratch, rivals, best = self._cache, self._scratch, self._ends, self._lines_near(way)
        while len(rivals) > 1:
            store, start, search = cache.store, way[:1].astype(np.int64), scratch.search
            span, width = distances(store, start, way[-1:]).item(), store.shape.cell_width
            near = min(_NEAR_END * span + 2 * width, len(self._ends) * width)
            rivals = rivals[distances(store, rivals, way[-1:]) > near]
            limit = metres_to_weight(store.shape, best.cost * ANY_ANGLE_SAVES)
            self.query.settle(rivals, start, True, limit)
            if costs_in(search.label[start]).item() > limit:
                break
            way = path_to_source(cache, scratch, search.label, True, start.item(), search.path).copy()
            best = min(best, self._lines_near(way), key=_BY_COST)
        return best

    def _lines_near(self, way: Int32s) -> Lines:
        cache, scratch = self._cache, self._scratch
        lines = tighten(cache, scratch, way, self._ends)
        is_plain = lines.is_level and not _is_cluttered(cache.tables.graph, lines.path)
        if lines.is_uniform and (is_plain or len(lines.corners) == 2):
            return lines
        if is_plain and not len(cache.tables.graph.friction):
            other = self.query.to_any(way.item(0), way[-1:].astype(np.int64), "hpa").path
        else:
            other = self._way_in_band(lines.path)
        if not len(other):
            raise OutOfBudgetError
        if np.array_equal(other, way):
            return lines
        return min(lines, tighten(cache, scratch, other, self._ends), key=_BY_COST)

    def _way_in_band(self, path: Int32s) -> Int32s:
        cache, scratch, search, spent = self._cache, self._scratch, self._scratch.search, self.query.expanded
        cache.until_supplied(lambda graph: _admit_band(graph, search, path), scratch)
        band = AnyAngleQuery(cache, scratch, self._max_nodes, confined=True)
        search.state[EXPANDED] = spent
        band.spread(self._ends[search.label[self._ends] != UNREACHED])
        if search.label[path[0]] == UNREACHED_INSIDE:
            return path
        count = follow_parents(cache.tables.graph, search.label, band.parents, True, path.item(0), search.path)
        return search.path[:count]


def at_any_angle(cache: GraphCache, scratch: Scratch, max_nodes: int | None, grid: Found, ends: Ints) -> Found:
    """Within a query: the best lines to any of `ends`, given the best route over the `grid` to any."""
    if len(grid.path) < 2:
        return grid
    straightener = _Straightener(cache, scratch, max_nodes, grid.expanded, ends)
    try:
        lines = straightener.best_lines(grid.path)
    except OutOfBudgetError:
        return Found(Status.OUT_OF_BUDGET, expanded=straightener.query.expanded)
    return Found(grid.status, lines.path, lines.cost, straightener.query.expanded, lines.corners)
