"""What a walker's tables tell without a search for a route. A cell is its lasting number, in an array."""

import numpy as np

from orbway.base._arrays import Bools, Ints
from orbway.geometry._places import NavEdge
from orbway.routing._cache import GraphCache
from orbway.routing._plan import closest_walkable
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph, next_step, weight_to_metres
from orbway.routing.graph._range import ROUNDING
from orbway.runtime._kernels import kernel
from orbway.store._lasting import cells_to_lasting, widths_between
from orbway.store._layout import NO_NODE
from orbway.world._addressing import Cell
from orbway.world._core import core_of
from orbway.world._snapping import on_own_bank


@kernel
def _step_from(graph: Graph, node: int, after: int) -> tuple[int, int, float]:
    return next_step(graph, node, after, False)


def snap(cache: GraphCache, place: Cell, cell: Ints, within: float) -> tuple[int, ...] | None:
    """`cell` is the one that holds `place`."""
    core, shape = core_of(cache.world), cache.store.shape

    def closest(_: Scratch) -> Ints:
        return cache.store.cells_of(closest_walkable(cache, cache.nodes(cell).item(), within))

    def are_walkable(rows: Ints) -> Bools:
        numbers = cells_to_lasting(shape, rows)
        near = widths_between(shape, numbers, cell) * shape.cell_width <= within * ROUNDING
        return np.asarray(near & cache.query(lambda _: cache.walkable(cache.nodes(numbers))))

    nearest = min(map(core.addressing.named, cache.query(closest)), default=None)
    return nearest and on_own_bank(core, place, nearest, are_walkable)


def neighbors(cache: GraphCache, cell: Ints) -> list[NavEdge]:
    def steps(_: Scratch) -> list[NavEdge]:
        node, edge, others, weights = int(cache.prepare(cache.nodes(cell))[0]), -1, [], []
        while (step := _step_from(cache.tables.graph, node, edge))[1] != NO_NODE:
            edge = step[0]
            others.append(step[1])
            weights.append(weight_to_metres(cache.store.shape, step[2]))
        cells = cache.store.cells_of(np.array(others, np.int64))
        return list(map(NavEdge, map(core_of(cache.world).addressing.named, cells), weights))

    return cache.query(steps)


def islands(cache: GraphCache, level: int) -> Ints:
    cache.store.require_whole("Listing islands", "A cost field with max_cost shows what a cell reaches in its region.")
    chosen = core_of(cache.world).addressing.select("cells", None, level)
    nodes, found = island_numbers(cache)
    numbers = np.zeros(cache.store.nodes, np.int32)
    numbers[nodes] = found
    return numbers[chosen.nodes].astype(np.int64).reshape(chosen.shape)


def island_numbers(cache: GraphCache) -> tuple[Ints, Ints]:
    """The walkable nodes of a whole world in order, and their islands, from 1 for the largest."""

    def numbered(_: Scratch) -> tuple[Ints, Ints]:
        cache.build_all()
        assert cache.reach.islands is not None
        nodes = np.flatnonzero(cache.tables.graph.cost)
        found = cache.reach.islands.mutual().of(nodes)
        sizes = np.bincount(found)
        firsts = np.zeros_like(sizes)
        firsts[found[::-1]] = nodes[::-1]
        return nodes, np.argsort(np.lexsort((firsts, -sizes)))[found] + 1

    return cache.query(numbered)
