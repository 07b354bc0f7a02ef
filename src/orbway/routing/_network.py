"""The cheapest paths among places: which pairs are joined, their routes, and the corridors round them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.routing._field import touching_goals
from orbway.routing._navigator import Navigator
from orbway.routing._route import Route
from orbway.routing.any_angle._routes import ANY_ANGLE_SAVES
from orbway.runtime._threads import for_each, thread_count
from orbway.world._addressing import Cell
from orbway.world._core import core_of
from orbway.world._world import World

KINDS = ("neighbors", "all", "tree")
_ROUNDING = 1 + 1e-9


class Pair(NamedTuple):
    """Two places by their indices, in the direction that is the cheaper."""

    start: int
    goal: int
    cost: float
    cost_back: float


class Network:
    """`advance` is called with 1 as each of `passes` is done with a place."""

    def __init__(
        self,
        navigator: Navigator,
        places: Sequence[Cell],
        max_cost: float | None,
        any_angle: bool,
        threads: int | None,
        advance: Callable[[int], object],
    ) -> None:
        self._navigator, self._places, self._max_cost, self._advance = navigator, places, max_cost, advance
        self._any_angle, self._threads = any_angle, thread_count(threads)
        addressing = core_of(navigator.world).addressing
        self._cells = [np.atleast_2d(addressing.rows("places", place)) for place in places]

    def pairs(self, kind: str) -> list[Pair]:
        """Those that have a way: "all", those whose catchments touch, or the cheapest "tree" that joins them."""
        costs = self._neighbor_costs() if kind == "neighbors" else self._all_costs()
        cheaper = np.minimum(costs, costs.T)
        chosen = _spanning(cheaper) if kind == "tree" else np.argwhere(np.triu(cheaper < math.inf, 1)).tolist()
        directed = ((b, a) if costs[b, a] * _ROUNDING < costs[a, b] else (a, b) for a, b in chosen)
        return [Pair(a, b, costs.item(a, b), costs.item(b, a)) for a, b in directed]

    def routes(self, pairs: Sequence[Pair], width: float | None = None) -> tuple[list[Route], Floats | None]:
        """One for each pair and, with a `width`, the mosaic of their corridors up to that.

        A corridor is what the best route through each cell costs over the pair's own, and the mosaic is the least.
        """
        routes: dict[Pair, Route] = {}
        mosaic = None if width is None else np.full(self._navigator.world.shape, math.inf)
        for start, group in self._by_start(pairs):
            bound = max(pair.cost for pair in group) * _ROUNDING * (ANY_ANGLE_SAVES if self._any_angle else 1)
            outward, least = self._field([self._places[start]], bound + (width or 0), direction="from"), []
            for pair in group:
                routes[pair] = outward.route(self._places[pair.goal])
                least.append(outward.cost_at(self._cells[pair.goal]).min())
            if mosaic is not None:
                # With each goal's cost taken off at the outset, one field serves all of this start's corridors.
                inward = self._field([self._places[pair.goal] for pair in group], width, initial=-np.array(least))
                np.minimum(mosaic, outward.costs + inward.costs, out=mosaic)
        if mosaic is not None:
            mosaic[mosaic < max((pair.cost for pair in pairs), default=0) * (_ROUNDING - 1)] = 0
            mosaic[mosaic > width] = math.inf
        return [routes[pair] for pair in pairs], mosaic

    def _by_start(self, pairs: Sequence[Pair]) -> Iterator[tuple[int, list[Pair]]]:
        groups = defaultdict(list)
        for pair in pairs:
            groups[pair.start].append(pair)
        for start in range(len(self._places)):
            if start in groups:
                yield start, groups[start]
            self._advance(1)

    def _field(self, places: Sequence[Cell], bound: float | None, **terms: Any) -> Any:
        return self._navigator.cost_field(places, bound, any_angle=self._any_angle, threads=self._threads, **terms)

    def _matrix(self, origins: Sequence[Cell], destinations: Sequence[Cell], threads: int) -> Floats:
        return self._navigator.cost_matrix(
            origins, destinations, threads, max_cost=self._max_cost, any_angle=self._any_angle, progress=self._advance
        )

    def _all_costs(self) -> Floats:
        return self._matrix(self._places, self._places, self._threads)

    def _neighbor_costs(self) -> Floats:
        """Other pairs are inf. A place that shares all its cells has no catchment, so sharing one counts too."""
        touch = touching_goals(self._field(self._places, self._max_cost, direction="from"))
        for a, b in _sharing(self._cells):
            touch[a, b] = True
        touch, costs = touch | touch.T, np.full(touch.shape, math.inf)

        def fill(row: int) -> None:
            others = np.flatnonzero(touch[row]).tolist()
            costs[row, others] = self._matrix([self._places[row]], [self._places[other] for other in others], 1)[0]

        for_each(fill, len(costs), self._threads)
        return costs


def _sharing(cells: Sequence[Ints]) -> set[tuple[int, int]]:
    """The pairs of places that have a cell in common."""
    rows, owners = np.concatenate(cells), np.arange(len(cells)).repeat(list(map(len, cells)))
    order = np.lexsort(rows.T)
    firsts = np.flatnonzero(np.diff(rows[order], axis=0, prepend=rows[order[:1]] - 1).any(axis=1))
    spans = np.column_stack([firsts, np.append(firsts[1:], len(rows))])
    groups = {tuple(owners[order[first:stop]].tolist()) for first, stop in spans[np.ptp(spans, axis=1) > 1].tolist()}
    return {pair for group in groups for pair in combinations(group, 2)}


def _spanning(costs: Floats) -> list[list[int]]:
    """Prim's tree for each group of places that have ways, as sorted pairs."""
    least, parents, pairs = np.full(len(costs), math.inf), np.zeros(len(costs), np.int64), []
    waiting = np.arange(len(costs))
    while len(waiting):
        place = waiting.item(least[waiting].argmin())
        if least[place] < math.inf:
            pairs.append(sorted([parents.item(place), place]))
        waiting = waiting[waiting != place]
        parents[costs[place] < least] = place
        np.minimum(least, costs[place], out=least)
    return sorted(pairs)


def groups_of(count: int, pairs: Sequence[Pair]) -> list[int]:
    """For each place, the number of the group that the pairs join it to, from 0 in the places' order."""
    roots = np.arange(count)
    for pair in pairs:
        low, high = sorted([roots[pair.start], roots[pair.goal]])
        if low != high:
            roots[roots == high] = low
    return list(np.unique(roots, return_inverse=True)[1].tolist())


def crossings(world: World, routes: Sequence[Route]) -> Ints:
    """A grid of how many routes pass each column, on whichever level."""
    counts = np.zeros(world.shape, np.int64)
    for route in routes:
        *face, x, y, _ = route.cells.T
        # An index that repeats is added to once.
        counts[*face, y - world.origin[1], x - world.origin[0]] += 1
    return counts
