"""The cost between every cell and the nearest of some goals."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway import _layers_above
from orbway.base import _checks
from orbway.base._arrays import Array, Floats, Ints, read_only
from orbway.base._errors import InvalidTypeError, LimitError
from orbway.base._messages import keyword
from orbway.routing._allocation import allocate
from orbway.routing._cache import GraphCache
from orbway.routing._query import Found, OutOfBudgetError, Query, Status, path_to_source
from orbway.routing._route import Route, water_surfaces
from orbway.routing._scratch import Scratch
from orbway.routing._timing import field_penalties
from orbway.routing._walker import WALKING_SPEED, penalties_of
from orbway.routing.any_angle._parents import NO_PARENTS, PARENT
from orbway.routing.any_angle._query import AnyAngleQuery, along_lines, way_to_source
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.search._labels import costs_in
from orbway.store._chunks import ChunkStore
from orbway.store._history import Snapshot
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.world._addressing import Cell, Cells, Selection
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED
from orbway.world._world import World

_ROUNDING = 1 + 1e-12
"""A cell whose cost is `max_cost` is within it, though metres and weights round differently."""
_WIDEST_SPREAD = 1e10
"""Of initial costs, in cell widths. Beside a larger one, single steps would be lost to rounding."""


class CostField:
    """Every cell's cost to the nearest goal, or from it, in the world as it was when the field was made."""

    def __init__(
        self,
        cache: GraphCache,
        scratch: Scratch,
        snapshot: Snapshot,
        goals: Ints,
        initial: Floats,
        max_cost: float,
        direction: str,
        any_angle: bool = False,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        """Made within a query, by `Navigator.cost_field`."""
        if not isinstance(cache, GraphCache):
            raise InvalidTypeError("A CostField comes from Navigator.cost_field.")
        store, query = cache.store, (AnyAngleQuery if any_angle else Query)(cache, scratch)
        self._cache, self._snapshot, self._direction = cache, snapshot, direction
        self._goals, walkable = read_only(store.cells_of(goals)), cache.walkable(goals)
        self._goal_order = np.flatnonzero(walkable)[np.argsort(initial[walkable], kind="stable")]
        """The indices of the walkable goals, from the lowest initial cost."""
        ends, initial, unit = goals[walkable], initial[walkable], weight_to_metres(store.shape, 1.0)
        self._least = float(initial.min()) if len(ends) else 0.0
        """Labels count from the lowest initial cost, so that none is negative."""
        self._limit = (max_cost - self._least) / unit * _ROUNDING
        if (spread := initial.max(initial=self._least) - self._least) > _WIDEST_SPREAD * store.shape.cell_width:
            raise LimitError(f"initial spans {spread:g}, but may span at most {_WIDEST_SPREAD:g} cell widths.")
        try:
            chunks, labels = query.cover(ends, direction == "to", self._limit, (initial - self._least) / unit, progress)
        except OutOfBudgetError:
            raise LimitError(f"max_cost {max_cost:g} covers over {query.expanded:,} cells. Give a lower one.") from None
        blocked = Status.GOAL_BLOCKED if direction == "to" else Status.START_BLOCKED
        self._no_way = blocked if len(goals) and not len(ends) else Status.UNREACHABLE
        self._hold(chunks, labels)
        self._parents = query.parents if isinstance(query, AnyAngleQuery) else NO_PARENTS
        # Deep water rises and falls without a change that a snapshot would keep.
        self._surfaces = water_surfaces(cache.world, self._nodes()) if cache.walker.boat else None

    def __repr__(self) -> str:
        return f"<CostField {self._direction} {len(self._goals)} goals>"

    def __getstate__(self) -> dict[str, Any]:
        store = self._store
        with store.lock:
            store.publish()
            kept = ("_direction", "_goals", "_goal_order", "_least", "_limit", "_no_way", "_surfaces")
            return {name: getattr(self, name) for name in kept} | {
                "world": self.world,
                "walker": self._cache.walker,
                "history": store.history.export(self._snapshot),
                "chunks": store.lasting_numbers(self._chunks * CHUNK),
                "labels": self._labels.reshape(-1, CHUNK)[self._chunks],
                "parents": self._parents.reshape(-1, CHUNK)[self._chunks] if self.any_angle else None,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: part for name, part in state.items() if name.startswith("_")})
        self._cache = GraphCache(state["world"], state["walker"])
        store = self._store
        with store.lock:
            store.snapshot()
            self._snapshot = store.history.adopt(state["history"])
            store.begin_use()
            self._hold(store.nodes_numbered(state["chunks"]) >> CHUNK_BITS, np.zeros(store.nodes, np.int64))
        self._labels.reshape(-1, CHUNK)[self._chunks] = state["labels"]
        read_only(self._goals)
        self._parents = NO_PARENTS
        if state.get("parents") is not None:
            self._parents = np.zeros(store.nodes, PARENT)
            self._parents.reshape(-1, CHUNK)[self._chunks] = state["parents"]
        # Older pickles lack it.
        self._goal_order = state.get("_goal_order", np.arange(len(self._goals)))

    @property
    def world(self) -> World:
        """The world that it was made in. Later edits don't change the field."""
        return self._cache.world

    @property
    def goals(self) -> Ints:
        """The goals as rows of cells, in the order given, blocked ones too. `allocation` indexes them."""
        return self._goals

    @property
    def direction(self) -> str:
        """Whether the costs are those of going "to" the goals or "from" them. Slopes and drops can make them differ."""
        return self._direction

    @property
    def any_angle(self) -> bool:
        """Whether its ways go in every direction, and not only in the grid's eight."""
        return len(self._parents) > 0

    @cached_property
    def costs(self) -> Floats:
        """The costs on level 0, shaped like the ground; inf where there is no way within `max_cost`."""
        return read_only(cost_rows(self, slice(None)))

    @cached_property
    def allocation(self) -> Ints:
        """Like `costs`: the index in `goals` of the one that each cell's `route` joins it to, or -1."""
        store, inward = self._store, self._direction == "to"
        store.require_whole("`allocation`", "A cell's route ends at its goal: use route with the cells of a region.")
        goals = core_of(self.world).addressing.nodes_of(self._goals)
        search = self._labels, self._parents, inward, self._limit, self._chunks
        owners = self._cache.query_at(
            self._snapshot, lambda cache, _: allocate(cache, *search, goals, self._goal_order)
        )
        return read_only(store.to_grid(owners[store.first_node(0) : store.first_node(1)]).astype(np.int64))

    def durations(self, speed: float = WALKING_SPEED) -> Floats:
        """The seconds along each cell's route, at `speed` metres a second on plain level ground."""
        speed, costs, store = _checks.positive("speed", speed), self.costs, self._store
        if has_penalties(self):
            search = self._labels, self._parents, self._direction == "to", self._limit, self._chunks
            penalties = self._cache.query_at(self._snapshot, lambda cache, _: field_penalties(cache, *search))
            costs = costs - store.to_grid(penalties[store.first_node(0) : store.first_node(1)])
        return costs / speed

    @cached_property
    def cells(self) -> Ints:
        """Every cell that has a finite cost, on any level, in the order of their coordinates."""
        nodes = self._nodes()
        cells = self._store.cells_of(nodes[self._in_metres(self._labels[nodes]) < math.inf])
        return read_only(cells[np.lexsort(cells.T[::-1])])

    def cost_at(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The cost of one cell or of many, or with no cells the whole grid of a level."""
        chosen = core_of(self.world).addressing.select("cells", cells, level)
        return chosen.result(self._in_metres(self._labels[chosen.nodes]))

    def route(self, start: Cell) -> Route:
        """The cheapest route from `start` to a goal. In a field "from" its goals, from a goal to that cell.

        Its cost is that of its steps, without the goal's initial cost.
        """
        located = self._cache.locate("start", start)

        def read(cache: GraphCache, scratch: Scratch) -> Route:
            found, lift = self._find(cache, scratch, cache.nodes(located)), None
            if self._surfaces is not None:
                order, chunks = np.argsort(self._chunks), found.path >> CHUNK_BITS
                rows = order.take(np.searchsorted(self._chunks, chunks, sorter=order), mode="clip")
                # A line may clip a chunk that the field didn't reach.
                held, lift = self._chunks[rows] == chunks, water_surfaces(self.world, found.path.astype(np.int64))
                lift[held] = self._surfaces[rows * CHUNK + found.path % CHUNK][held]
            return Route(cache, found, self._snapshot, lift)

        return self._cache.query_at(self._snapshot, read)

    def isochrones(self, levels: ArrayLike) -> dict[str, Any]:
        """A GeoJSON FeatureCollection: for each level, a MultiPolygon of all ground within that "cost".

        It is in longitude and latitude, or in the world's own coordinates where it has none.
        """
        collection = _layers_above.isochrones(self, levels)
        bound = weight_to_metres(self._store.shape, self._limit) + self._least
        if (highest := np.asarray(levels).max()) > bound:
            warnings.warn(
                f"The isochrone of {highest:g} stops short, since this field ends at "
                + keyword("max_cost", float(f"{bound:g}"))
                + ".",
                stacklevel=2,
            )
        return collection

    def to_xarray(self) -> Any:
        """`costs` as a DataArray: by y and x on the world's map, or by face, v and u with each cell's lat and lon."""
        return _layers_above.field_to_xarray(self)

    @property
    def _store(self) -> ChunkStore:
        return self._cache.store

    def _hold(self, chunks: Ints, labels: Ints) -> None:
        self._chunks, self._labels = chunks, labels
        self._keeper = _Keeper(chunks % self._store.patches)
        self._store.slots.keepers.add(self._keeper)

    def _find(self, cache: GraphCache, scratch: Scratch, start: Ints) -> Found:
        node, inward = int(cache.prepare(start)[0]), self._direction == "to"
        if self._in_metres(self._labels[start])[0] == math.inf:
            if cache.tables.graph.cost[node] == BLOCKED:
                return Found(Status.START_BLOCKED if inward else Status.GOAL_BLOCKED)
            return Found(self._no_way)
        if self.any_angle:
            way = way_to_source(cache, self._labels, self._parents, self._chunks, inward, node)
            return along_lines(cache, scratch, way if inward else way[::-1])
        room = np.empty(len(self._chunks) * CHUNK, np.int32)
        path = path_to_source(cache, scratch, self._labels, inward, node, room)
        whole, initial = costs_in(self._labels[path[[0, -1]]]).tolist()
        cost = weight_to_metres(self._store.shape, whole - initial)
        return Found(Status.FOUND, (path if inward else path[::-1]).copy(), cost, 0)

    def _in_metres(self, labels: Array) -> Floats:
        """`labels` are overwritten."""
        costs = costs_in(labels)
        if self._limit < math.inf:
            costs[costs > self._limit] = math.inf
        for part in np.array_split(costs.reshape(-1), 1 + (costs.size >> 16)):
            part[:] = weight_to_metres(self._store.shape, part) + self._least
        return costs

    def _nodes(self) -> Ints:
        """Those of the chunks that it has reached."""
        return (self._chunks[:, None] * CHUNK + np.arange(CHUNK)).ravel()


class _Keeper:
    """Keeps the patches under a field from being dropped."""

    def __init__(self, patches: Ints) -> None:
        self._patches = patches

    def patches_in_use(self) -> Ints:
        return self._patches


def has_penalties(field: CostField) -> bool:
    """Whether its costs may be more than times, as its walker avoids zones by factors."""
    return bool(penalties_of(field._cache.walker))


def cost_rows(field: CostField, rows: slice) -> Floats:
    """Some rows of `field.costs`, without making the rest."""
    store = field._store
    store.require_whole("`costs`", "Use cost_at with the cells of a region.")
    return field._in_metres(store.to_grid(field._labels[store.first_node(0) : store.first_node(1)], rows))


def checked_initial(initial: ArrayLike | None, goals: Cells, count: int) -> Floats:
    """One cost for each of the `count` goals."""
    costs = _checks.numbers("initial", 0 if initial is None else initial)
    mask = goals if isinstance(goals, np.ndarray) and goals.dtype == np.bool_ else None
    costs = Selection(np.arange(count), (count,), mask).spread("initial", costs)
    _checks.refuse("initial", costs, ~np.isfinite(costs), "a goal's cost must be finite. Leave that goal out")
    return costs.astype(np.float64)


def checked_max_cost(store: ChunkStore, max_cost: float | None, least: float) -> float:
    if max_cost is not None and not (isinstance(max_cost, float | np.floating) and max_cost == math.inf):
        return _checks.number("max_cost", max_cost, least)
    store.require_whole("A cost field without a bound", "Give max_cost to bound its region.")
    return math.inf
