"""The other libraries, each set up to answer the same question as Orbway."""

import math
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from benchmarks.terrain import Grid

Router = Callable[[Any, Any], Any]


def w9_astar(costs: Grid) -> Router:
    from w9_pathfinding.envs import DiagonalMovement, Grid
    from w9_pathfinding.pf import AStar

    grid = Grid(
        np.where(costs == 0, -1, costs / 10).tolist(),
        diagonal_movement=DiagonalMovement.only_when_no_obstacle,
        diagonal_movement_cost_multiplier=math.sqrt(2),
    )
    return AStar(grid).find_path  # type: ignore[no-any-return]


def tcod_astar(costs: Grid) -> Router:
    """It cuts corners, which it has no way to forbid, so its routes can be cheaper."""
    from tcod.path import Pathfinder, SimpleGraph

    graph = SimpleGraph(cost=costs, cardinal=70, diagonal=99, greed=int(costs[costs > 0].min()))

    def route(start: Any, goal: Any) -> Any:
        finder = Pathfinder(graph)
        finder.add_root(start[::-1])
        return finder.path_to(goal[::-1])

    return route


def tcod_range(costs: Grid, reach: int) -> Router:
    """The (y, x) within `reach` plain cells of an (x, y), round some units. It searches only their square."""
    from tcod.path import dijkstra2d, maxarray

    def cells(start: Any, units: Any) -> Any:
        left, top = max(start[0] - reach, 0), max(start[1] - reach, 0)
        free = costs.copy()
        for x, y in units:
            free[y, x] = 0
        window = free[top : start[1] + reach + 1, left : start[0] + reach + 1]
        distance = maxarray(window.shape, np.int32)
        distance[start[1] - top, start[0] - left] = 0
        dijkstra2d(distance, window, 70, 99, out=distance)
        return np.argwhere(distance <= 700 * reach) + np.array([top, left])

    return cells


def dijkstra3d_field(friction: Any, source: Any) -> Any:
    """Float32 in Fortran's order needs no copy. It does less: a step costs the cell entered, whatever its length."""
    import dijkstra3d

    return dijkstra3d.distance_field(friction.T, source, connectivity=8).T


def grid_graph(costs: Grid) -> csr_array:
    """The steps of a cost grid, between nodes numbered y * width + x."""
    height, width = costs.shape
    padded, numbers = np.pad(costs, 1), np.arange(costs.size).reshape(costs.shape)

    def shifted(dx: int, dy: int) -> Grid:
        return padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

    parts = []
    for dx, dy in [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]:
        legal = (costs > 0) & (shifted(dx, dy) > 0) & (shifted(dx, 0) > 0) & (shifted(0, dy) > 0)
        weights = shifted(dx, dy)[legal] * math.hypot(dx, dy) / 10
        parts.append((weights, numbers[legal], numbers[legal] + dy * width + dx))
    weights, tails, heads = map(np.concatenate, zip(*parts, strict=True))
    return csr_array((weights, (tails.astype(np.int32), heads.astype(np.int32))), shape=(costs.size, costs.size))


def scipy_dijkstra(graph: csr_array, number: Callable[[Any], int]) -> Router:
    """It gives the cost. It can't stop at the goal, so it settles the whole map."""
    return lambda start, goal: dijkstra(graph, indices=number(start), return_predecessors=True)[0][number(goal)]


def _dissected(numbers: Grid, is_open: Grid) -> list[int]:
    """An order of contraction that splits a grid again and again, at the thinnest row or column near its middle."""
    if numbers.size <= 4:
        return numbers.ravel().tolist()
    if numbers.shape[0] < numbers.shape[1]:
        return _dissected(numbers.T, is_open.T)
    near = np.arange(len(numbers) * 2 // 5, len(numbers) * 3 // 5 + 1)
    cut = near[np.lexsort((abs(near - len(numbers) // 2), is_open[near].sum(axis=1)))[0]]
    halves = (_dissected(numbers[half], is_open[half]) for half in (slice(cut), slice(cut + 1, None)))
    return [*chain(*halves), *numbers[cut].tolist()]


class ContractionHierarchy:
    """routingkit-cch on a cost grid, with weights in thousandths."""

    def __init__(self, graph: csr_array, width: int) -> None:
        import routingkit_cch as cch

        edges, self._width = graph.tocoo(), width
        tails, heads = edges.row.tolist(), edges.col.tolist()
        has_steps = np.diff(graph.indptr).reshape(-1, width) > 0
        order = _dissected(np.arange(graph.shape[0]).reshape(-1, width), has_steps)
        self._hierarchy = cch.CCH(order, tails, heads, False)
        self._heads, self._weights = edges.col, np.rint(edges.data * 1000).astype(int)
        self._metric = cch.CCHMetric(self._hierarchy, self._weights.tolist())
        self._updater, self._make_query = cch.CCHMetricPartialUpdater(self._hierarchy), cch.CCHQuery

    def router(self) -> Router:
        """Drop it before an update."""
        query = self._make_query(self._metric)
        return lambda start, goal: query.run(self._number(start), self._number(goal)).node_path

    def update_of(self, cell: Any) -> Callable[[], None]:
        """A call that doubles the cost of one cell."""
        changes = {int(arc): 2 * int(self._weights[arc]) for arc in np.flatnonzero(self._heads == self._number(cell))}
        return lambda: self._updater.apply(self._metric, changes)

    def _number(self, cell: Any) -> int:
        return int(cell[1] * self._width + cell[0])
