"""The cost between every cell and the nearest of some goals."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway import _checks
from orbway._arrays import Array, Floats, Ints, read_only
from orbway._errors import InvalidTypeError, InvalidValueError, LimitError
from orbway.routing._cache import GraphCache, Scratch
from orbway.routing._query import LAZY_BUDGET, Found, OutOfBudgetError, Query, Status
from orbway.routing._route import Route, water_surfaces
from orbway.routing.graph._graph import Graph
from orbway.routing.search._queue import NO_KEY, make_queue
from orbway.routing.search._search import OPEN, TOUCHED, take_path
from orbway.store._patches import with_patches_around
from orbway.store._terrain import CHUNK_BITS
from orbway.world._addressing import Cell, Cells, Selection
from orbway.world._cost import BLOCKED
from orbway.world._world import World

_EVERYTHING = np.empty(0, np.int64)
_WIDEST_SPREAD = 2**59


class CostField:
    """Every cell's cost to the nearest goal, or from it, in the world as it was when the field was made."""

    def __init__(
        self, cache: GraphCache, scratch: Scratch, goals: Ints, initial: Floats, max_cost: float, direction: str
    ) -> None:
        """Made within a query, by `Navigator.cost_field`."""
        if not isinstance(cache, GraphCache):
            raise InvalidTypeError("A CostField comes from Navigator.cost_field.")
        self._cache, self._tables, self._store, self._direction = cache, cache.tables, cache.store, direction
        self._goals = read_only(self._store.cells_of(goals))
        query, walkable = Query(cache, scratch), self._tables.graph.cost[goals] != BLOCKED
        ends, initial = goals[walkable], initial[walkable]
        self._least = float(initial.min()) if len(ends) else 0.0
        """Labels count from the lowest initial cost, so that none is negative."""
        unit, span = self._tables.in_metres(1), max_cost - self._least
        self._limit = NO_KEY if span >= unit * NO_KEY else self._tables.in_units(max(span, -unit))
        if (spread := float(initial.max(initial=self._least)) - self._least) > unit * _WIDEST_SPREAD:
            raise LimitError(f"initial spans {spread:g}, but may span at most {unit * _WIDEST_SPREAD:.3g} here.")
        head_starts = np.rint((initial - self._least) / unit).astype(np.int64)
        try:
            query.settle(ends, _EVERYTHING, direction == "to", self._limit, head_starts)
        except OutOfBudgetError:
            raise LimitError(f"max_cost {max_cost:g} covers over {LAZY_BUDGET:,} cells. Give a lower one.") from None
        blocked = Status.GOAL_BLOCKED if direction == "to" else Status.START_BLOCKED
        self._no_way = blocked if len(goals) and not len(ends) else Status.UNREACHABLE
        self._expanded, self._search = query.expanded, scratch.take_labels()
        self._snapshot: Graph | None = None
        if cache.walker.boat:
            # Deep water rises and falls without a change to the tables, so a snapshot would miss it.
            self._afloat = np.sort(self._reached())
            self._surfaces = water_surfaces(cache.world, self._afloat)
        if self._store.lazy:
            self._detach()
            self._store.keepers.add(self._held)
        else:
            cache.dependents.add(self)

    def __repr__(self) -> str:
        return f"<CostField {self._direction} {len(self._goals)} goals>"

    def __getstate__(self) -> dict[str, Any]:
        if self._store.lazy:
            raise InvalidValueError(
                "A cost field of a lazy planet can't be pickled or copied. Keep its `cells` and their `cost_at`."
            )
        graph = self._cache.query(lambda _: self._snapshot or self._tables.snapshot(self._store.loaded_patches()))
        made_again = ("_cache", "_tables", "_store", "costs", "cells")
        state = {name: part for name, part in vars(self).items() if name not in made_again}
        search = self._search._replace(queue=make_queue(1), path=np.empty(0, np.int32))
        return state | {"_snapshot": graph, "_search": search, "world": self.world, "walker": self._cache.walker}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cache = GraphCache(state.pop("world"), state.pop("walker"))
        vars(self).update(state, _cache=cache, _tables=cache.tables, _store=cache.store)
        read_only(self._goals)

    @property
    def world(self) -> World:
        return self._cache.world

    @property
    def goals(self) -> Ints:
        return self._goals

    @property
    def direction(self) -> str:
        return self._direction

    @cached_property
    def costs(self) -> Floats:
        """The costs on level 0, shaped like the ground; inf where there is no way within `max_cost`."""
        if self._store.lazy:
            raise InvalidValueError("This planet is too large for `costs`. Use cost_at with the cells of a region.")
        first = self._store.first_node(0)
        return read_only(self._in_metres(self._store.to_grid(self._search.label[first : first + self._store.columns])))

    @cached_property
    def cells(self) -> Ints:
        """Every cell that has a finite cost, on any level, in the order of their coordinates."""
        nodes = self._reached()
        cells = self._store.cells_of(nodes[self._search.label[nodes] - OPEN <= self._limit])
        return read_only(cells[np.lexsort(cells.T[::-1])])

    def cost_at(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The cost of one cell or of many, or with no cells the whole grid of a level."""
        chosen = self.world._addressing.select("cells", cells, level)
        return chosen.result(self._in_metres(self._search.label[chosen.nodes]))

    def route(self, start: Cell) -> Route:
        """The cheapest route from `start` to a goal. In a field "from" its goals, from a goal to that cell.

        Its cost is that of its steps, without the goal's initial cost.
        """
        with self._store.lock if self._store.lazy else self._cache.lock:
            found = self._find(self.world._addressing.node("start", start))
            lift = self._surfaces[np.searchsorted(self._afloat, found.path)] if self._cache.walker.boat else None
            return Route(self._cache, found, self._snapshot, lift)

    def _find(self, node: int) -> Found:
        graph, cost = self._snapshot or self._tables.graph, float(self._in_metres(self._search.label[[node]])[0])
        if cost == math.inf:
            known = not self._store.lazy or node % self._store.columns >> CHUNK_BITS in self._held.patches
            if known and graph.cost[node] == BLOCKED:
                return Found(Status.START_BLOCKED if self._direction == "to" else Status.GOAL_BLOCKED)
            return Found(self._no_way)
        # A path of its own lets several threads read one field.
        search = self._search._replace(path=np.empty(self._search.state[TOUCHED], np.int32))
        path = search.path[: take_path(graph, search, node)]
        cost = self._tables.in_metres(int(search.label[node] - search.label[path[-1]]))
        return Found(Status.FOUND, (path if self._direction == "to" else path[::-1]).copy(), cost, 0)

    def _in_metres(self, labels: Array) -> Floats:
        costs = labels - OPEN
        metres: Floats = self._tables.in_metres(costs) + self._least
        metres[costs > min(self._limit, -OPEN - 1)] = math.inf
        return metres

    def _reached(self) -> Ints:
        return self._search.touched[: self._search.state[TOUCHED]].astype(np.int64)

    def _detach(self) -> None:
        store = self._store
        patches = store.loaded_patches()
        if store.lazy:
            patches = np.unique(self._reached() % store.columns >> CHUNK_BITS)
            self._held = _Held(patches[self._tables.graph.ready[patches]], with_patches_around(store.layout, patches))
            patches = self._held.patches
        self._snapshot = self._tables.snapshot(patches)


class _Held:
    """Keeps the patches under a lazy world's field from being dropped."""

    def __init__(self, patches: Ints, with_neighbors: Ints) -> None:
        self.patches, self._with_neighbors = patches, with_neighbors

    def patches_in_use(self) -> Ints:
        return self._with_neighbors


def checked_initial(initial: ArrayLike | None, goals: Cells, count: int) -> Floats:
    """One cost for each of the `count` goals."""
    costs = _checks.numbers("initial", 0 if initial is None else initial)
    mask = goals if isinstance(goals, np.ndarray) and goals.dtype == np.bool_ else None
    costs = Selection(np.arange(count), (count,), mask).spread("initial", costs)
    _checks.refuse("initial", costs, ~np.isfinite(costs), "a goal's cost must be finite. Leave that goal out")
    return costs.astype(np.float64)


def checked_max_cost(cache: GraphCache, max_cost: float | None, least: float) -> float:
    if max_cost is not None and not (isinstance(max_cost, float | np.floating) and max_cost == math.inf):
        return _checks.number("max_cost", max_cost, least)
    if cache.store.lazy:
        raise InvalidValueError("This planet is too large for a whole cost field. Give max_cost to bound its region.")
    return math.inf
