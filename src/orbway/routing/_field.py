"""The cost between every cell and the nearest of some goals."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Array, Bools, Floats, Ints, read_only
from orbway.base._errors import InvalidTypeError, InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.geometry._shape import ground_shape
from orbway.routing._allocation import allocate
from orbway.routing._areas import middle_cells
from orbway.routing._cache import GraphCache
from orbway.routing._ends import are_open, closing_times, ends_of
from orbway.routing._query import OutOfBudgetError, path_to_source
from orbway.routing._range import Range
from orbway.routing._readout import cells_within, metres_grid
from orbway.routing._request import MAX_COST_ROUNDING, USUAL, Conditions, Goals, one_cell
from orbway.routing._route import About, Route, route_of, water_surfaces
from orbway.routing._scratch import Scratch
from orbway.routing._spread import Spread
from orbway.routing._status import Found, Status
from orbway.routing._timing import field_penalties
from orbway.routing._touching import touching
from orbway.routing._walker import WALKING_SPEED, penalties_of
from orbway.routing.any_angle._parents import NO_PARENTS, PARENT
from orbway.routing.any_angle._query import AnyAngleQuery, along_lines, way_to_source
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.graph._timetable import time_after
from orbway.routing.lines._in_time import arrivals
from orbway.routing.search._labels import costs_in
from orbway.store._chunks import ChunkStore
from orbway.store._history import Snapshot
from orbway.store._lasting import cells_to_lasting, lasting_to_cells
from orbway.store._layout import CHUNK, CHUNK_BITS, SIDE
from orbway.world._addressing import Cell, Cells, Selection
from orbway.world._core import core_of
from orbway.world._places import Place
from orbway.world._world import World

_WIDEST_SPREAD = 1e10
"""Of initial costs, in cell widths. Beside a larger one, single steps would be lost to rounding."""


Lender = Callable[[], AbstractContextManager[GraphCache]]
"""Gives tables under a field's conditions for one read, so that many held fields need only one set."""
_T = TypeVar("_T")


class FieldRequest(NamedTuple):
    goals: Goals
    initial: Floats
    """For each place."""
    max_cost: float = math.inf
    direction: str = "to"
    any_angle: bool = False
    conditions: Conditions = USUAL
    progress: Callable[[int], object] | None = None
    threads: int = 1


@public
class CostField:
    """Every cell's cost to the nearest goal, or from it, in the world as it was when the field was made."""

    _lend: Lender

    def __init__(
        self, cache: GraphCache, scratch: Scratch, snapshot: Snapshot, request: FieldRequest, lend: Lender
    ) -> None:
        """Made within a query, by `Navigator.cost_field`. A timetable starts at the least initial cost."""
        if not isinstance(cache, GraphCache):
            raise InvalidTypeError("A CostField comes from Navigator.cost_field.")
        store, (goals, initial, max_cost, direction, any_angle, conditions, progress, threads) = cache.store, request
        self._lend, self._snapshot, self._direction, self._speed = lend, snapshot, direction, conditions.speed
        self._timetable = cache.conditions.timetable
        self._world, self._least = cache.world, least_of(initial)
        """Labels count from the lowest initial cost, so that none is negative."""
        which, ends = ends_of(cache, scratch, goals._replace(are_left=direction == "from"))
        which = goals.place_of(which)
        if (timetable := cache.tables.graph.timetable).applies:
            in_time = closing_times(cache, ends) > time_after(timetable, initial[which] - self._least)
            which, ends = which[in_time], ends[in_time]
        costs, unit = initial[which] - self._least, weight_to_metres(store.shape, 1.0)
        order = np.argsort(costs, kind="stable")
        self._ends, self._owners = cache.numbers(ends[order]), which[order]
        """The cells at which ways end, from the lowest initial cost, and the goal that each serves."""
        self._goal_numbers = middle_cells(store.shape, goals, self._ends)
        self._limit = limit_of(store, max_cost - self._least)
        if (spread := costs.max(initial=0)) > _WIDEST_SPREAD * store.shape.cell_width:
            raise LimitError(f"initial spans {spread:g}, but may span at most {_WIDEST_SPREAD:g} cell widths.")
        query = AnyAngleQuery(cache, scratch) if any_angle else Spread(cache, scratch, threads)
        try:
            chunks, labels = query.cover(ends, direction == "to", self._limit, costs / unit, progress)
        except OutOfBudgetError:
            remedy = " to bound it." if max_cost == math.inf else f" under {max_cost:g}."
            raise LimitError(
                f"This field covers over {query.expanded:,} cells. Give a " + argument("max_cost") + remedy
            ) from None
        self._hold(chunks, labels)
        self._parents = query.parents if isinstance(query, AnyAngleQuery) else NO_PARENTS
        # Deep water rises and falls without a change that a snapshot would keep.
        self._surfaces = water_surfaces(cache.world, self._nodes()) if cache.walker.boat else None

    def __repr__(self) -> str:
        return f"<CostField {self._direction} {len(self._goals)} goals>"

    def __getstate__(self) -> dict[str, Any]:
        store = self._store
        with self._lend() as cache:
            walker, conditions = cache.walker, cache.conditions
        with store.lock:
            store.publish()
            kept = ("_direction", "_goals", "_ends", "_owners", "_least", "_limit", "_speed", "_surfaces")
            return {name: getattr(self, name) for name in kept} | {
                "world": self.world,
                "walker": walker,
                "conditions": conditions.as_plain() if conditions.change_steps else None,
                "history": store.history.export(self._snapshot),
                "chunks": store.lasting_numbers(self._chunks * CHUNK),
                "labels": self._labels.reshape(-1, CHUNK)[self._chunks],
                "parents": self._parents.reshape(-1, CHUNK)[self._chunks] if self.any_angle else None,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "_ends" in state else _migrated(state)
        vars(self).update({name: part for name, part in state.items() if name.startswith("_")})
        conditions = state["conditions"] and Conditions.from_plain(state["conditions"])
        cache = GraphCache(state["world"], state["walker"], conditions=conditions)
        self._world, self._lend, self._timetable = cache.world, lambda: nullcontext(cache), cache.conditions.timetable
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

    @property
    def world(self) -> World:
        """The world that it was made in. Later edits don't change the field."""
        return self._world

    @property
    def goals(self) -> Ints:
        """The goals as rows of cells, in the order given, blocked ones too. `allocation` indexes them.

        A `Place` has one row, which is of a cell in its middle.
        """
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
        return read_only(np.asarray(self.allocation_at()))

    def allocation_at(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The `allocation` of one cell or of many, or with no cells the whole grid of a level."""
        return self._read(self._allocated, cells, level, lambda owners: np.maximum(owners, 0, dtype=np.int64) - 1)

    def durations(self, speed: float | None = None, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The seconds along the route of each cell, or of some, at `speed` metres a second on plain level ground.

        By default that is the speed which the field was asked with.
        """
        speed = self._speed if speed is None else _checks.positive("speed", speed)
        costs = self.costs if cells is None is level else self.cost_at(cells, level=level)
        if has_penalties(self):
            costs = costs - self._read(self._penalties, cells, level, lambda penalties: penalties)
        return costs / speed

    @cached_property
    def cells(self) -> Ints:
        """Every cell that has a finite cost, on any level, in the order of their coordinates."""
        return read_only(cells_within(self._store, self._labels, self._chunks, self._limit))

    def cost_at(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The cost of one cell or of many, or with no cells the whole grid of a level."""
        return self._read(self._labels, cells, level, self._in_metres)

    def route(self, start: Cell) -> Route:
        """The cheapest route from `start` to a goal. In a field "from" its goals, from a goal to that cell.

        Its cost is that of its steps, without the goal's initial cost. A `Place` stands for its cheapest cell.
        """
        if isinstance(start, Place):
            cells = np.atleast_2d(core_of(self.world).addressing.rows("start", start))
            if len(cells):
                start = cells[self.cost_at(cells).argmin()]
        number = one_cell(self.world, "start", start)

        def read(cache: GraphCache, scratch: Scratch) -> Route:
            (found, before), lift = self._find(cache, scratch, cache.nodes(number)), None
            if self._surfaces is not None:
                order, chunks = np.argsort(self._chunks), found.path >> CHUNK_BITS
                rows = order.take(np.searchsorted(self._chunks, chunks, sorter=order), mode="clip")
                # A line may clip a chunk that the field didn't reach.
                held, lift = self._chunks[rows] == chunks, water_surfaces(self.world, found.path.astype(np.int64))
                lift[held] = self._surfaces[rows * CHUNK + found.path % CHUNK][held]
            about = About(self._speed, by_lines=self.any_angle, lift=lift)
            return route_of(cache, scratch, self._snapshot, found, about, before)

        return self._query(read)

    def isochrones(self, levels: ArrayLike) -> dict[str, Any]:
        """A GeoJSON FeatureCollection: for each level, a MultiPolygon of all ground within that "cost".

        It is in longitude and latitude, or in the world's own coordinates where it has none.
        """
        from orbway.routing.maps._isochrones import checked_levels, grid_isochrones, window_round

        levels, world = checked_levels(levels), self.world
        if world.is_planet and world.is_lazy:
            raise LimitError("A lazy planet has no isochrones. The field's `cells` and `cost_at` give its costs.")
        if world.is_planet:
            costs, corner = self.costs, world.origin
        elif not world.is_lazy:
            costs, corner = self._window()
        else:
            cells = self.cells[self.cells[:, -1] == 0]
            costs, corner = window_round(cells, self.cost_at(cells))
        bound = weight_to_metres(self._store.shape, self._limit) + self._least
        if (highest := levels.max()) > bound:
            raise InvalidValueError(
                f"The isochrone of {highest:g} would stop short, since this field ends at "
                + keyword("max_cost", float(f"{bound:g}"))
                + ". Leave that level out, or make a field that reaches it."
            )
        return grid_isochrones(world, costs, corner, levels)

    def to_xarray(self) -> Any:
        """`costs` as a DataArray: by y and x on the world's map, or by face, v and u with each cell's lat and lon."""
        from orbway.routing.maps._xarray import costs_to_xarray

        return costs_to_xarray(self.world, self.costs.copy())

    @property
    def _store(self) -> ChunkStore:
        return core_of(self._world).store

    @cached_property
    def _goals(self) -> Ints:
        return read_only(lasting_to_cells(self._store.shape, self._goal_numbers))

    def _query(self, job: Callable[[GraphCache, Scratch], _T]) -> _T:
        with self._lend() as cache:
            return cache.query_at(self._snapshot, job)

    def _hold(self, chunks: Ints, labels: Ints) -> None:
        self._chunks, self._labels = chunks, labels
        if not self._store.is_whole:
            self._keeper = _Keeper(chunks % self._store.patches)
            self._store.slots.keepers.add(self._keeper)

    def _find(self, cache: GraphCache, scratch: Scratch, start: Ints) -> tuple[Found, float]:
        """Also gives the metres spent at its start: an initial cost over the least, or a wait for the last moment."""
        node, inward = int(cache.prepare(start)[0]), self._direction == "to"
        if self._in_metres(self._labels[start])[0] == math.inf:
            if not are_open(cache, start)[0]:
                return Found(Status.START_BLOCKED if inward else Status.GOAL_BLOCKED), 0.0
            if len(self._goals) and not len(self._ends):
                return Found(Status.GOAL_BLOCKED if inward else Status.START_BLOCKED), 0.0
            return Found(Status.UNREACHABLE), 0.0
        if self.any_angle:
            way = way_to_source(cache, self._labels, self._parents, self._chunks, inward, node)
        else:
            way = path_to_source(
                cache, scratch, self._labels, inward, node, np.empty(len(self._chunks) * CHUNK, np.int32)
            )
        whole, before = weight_to_metres(self._store.shape, costs_in(self._labels[way[[0, -1]]])).tolist()
        path, goal = way if inward else way[::-1], self._owners.item(np.argmax(self._ends == cache.numbers(way[-1:])))
        if (timetable := cache.tables.graph.timetable).horizon:
            before = max(min(timetable.horizon * timetable.speed - whole, timetable.last * timetable.speed), 0.0)
            whole = arrivals(cache, path, before).item(-1)
        found = (
            along_lines(cache, scratch, path) if self.any_angle else Found(Status.FOUND, path.copy(), whole - before)
        )
        return found._replace(goal=goal), before

    @cached_property
    def _allocated(self) -> Array:
        search = self._labels, self._parents, self._direction == "to", self._limit, self._chunks
        return self._query(lambda cache, _: allocate(cache, *search, cache.nodes(self._ends), self._owners))

    @cached_property
    def _penalties(self) -> Floats:
        search = self._labels, self._parents, self._direction == "to", self._limit, self._chunks
        return self._query(lambda cache, _: field_penalties(cache, *search))

    def _read(self, values: Array, cells: Cells | None, level: int | None, convert: Callable[[Array], Array]) -> Any:
        """What `convert` makes of a copy of some cells' `values`, which are 0 for the nodes that weren't reached."""
        addressing = core_of(self.world).addressing
        if cells is None:
            return convert(self._grid(values, addressing.checked_level(level), slice(None)))
        chosen = addressing.select("cells", cells, level)
        return chosen.result(convert(values[chosen.nodes]))

    def _grid(self, values: Array, level: int, rows: slice) -> Array:
        store, first = self._store, self._store.first_node(level)
        if store.is_whole:
            return store.to_grid(values[first : first + store.columns], rows)
        *faces, height, width = ground_shape(store.shape)
        top, bottom, _ = rows.indices(height)
        if 8 * math.prod(shape := (*faces, bottom - top, width)) > self.world._memory_budget:
            raise LimitError(
                f"A grid of shape {shape} doesn't fit this world's " + argument("memory_budget") + ". Read the "
                "field's `cells` with cost_at, allocation_at and durations."
            )
        nodes, grid = self._nodes(), np.zeros(shape, values.dtype)
        face, u, v = store.indices_of(nodes % store.columns)
        inside = (nodes - nodes % store.columns == first) & (u < width) & (v >= top) & (v < bottom)
        grid.reshape(-1, *shape[-2:])[face[inside], v[inside] - top, u[inside]] = values[nodes[inside]]
        return grid

    def _window(self) -> tuple[Floats, tuple[int, int]]:
        """The part of a whole flat world's `costs` that holds the chunks which were reached, and its first cell."""
        store, (x, y) = self._store, self._world.origin
        corners = store.layout.corner[self._chunks % store.patches if len(self._chunks) else [0], 1:]
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), (corners.max(axis=0) + SIDE).tolist()
        return cost_rows(self, slice(top, bottom))[:, left:right], (x + left, y + top)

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


def limit_of(store: ChunkStore, max_cost: float) -> float:
    """The weight up to which a field's labels count."""
    return float(max_cost / weight_to_metres(store.shape, 1.0) * MAX_COST_ROUNDING)


def field_of_range(
    world: World,
    snapshot: Snapshot,
    goals: Ints,
    direction: str,
    limit: float,
    found: Range,
    lend: Lender,
) -> CostField:
    """`lend` gives it tables in which the same cells are blocked."""
    field = CostField.__new__(CostField)
    field._world, field._snapshot, field._lend = world, snapshot, lend
    field._goal_numbers, field._ends, field._owners = goals, goals[found.which], found.which
    field._direction, field._speed, field._least, field._limit = direction, WALKING_SPEED, 0.0, limit
    field._chunks, field._labels, field._parents, field._surfaces = found.chunks, found.labels, NO_PARENTS, None
    return field


def has_penalties(field: CostField) -> bool:
    """Whether its costs may be more than times, as its walker avoids zones by factors."""
    with field._lend() as cache:
        return bool(penalties_of(cache.walker))


def ways_in(field: CostField, nodes: Array) -> list[Found]:
    """The paths of many of a whole world's cells, without their costs, in a field of steps "to" its goals."""
    owners = dict(zip(field._ends.tolist()[::-1], field._owners.tolist()[::-1], strict=True))

    def read(cache: GraphCache, scratch: Scratch) -> list[Found]:
        starts, room = cache.prepare(nodes.astype(np.int64)), np.empty(len(field._chunks) * CHUNK, np.int32)
        found = []
        for node, cost in zip(starts.tolist(), field._in_metres(field._labels[starts]).tolist(), strict=True):
            if cost == math.inf:
                found.append(field._find(cache, scratch, np.array([node]))[0])
            else:
                path = path_to_source(cache, scratch, field._labels, True, node, room).copy()
                found.append(Found(Status.FOUND, path)._replace(goal=owners[cache.numbers(path[-1:]).item()]))
        return found

    return field._query(read)


def has_ends(field: CostField) -> bool:
    """Whether the walker can stand at any goal, or as near to it as was asked."""
    return len(field._ends) > 0


def touching_goals(field: CostField) -> Bools:
    """[a, b] tells whether a step leads from the catchment of one goal into that of another."""
    found = field._allocated, field._chunks, len(field.goals)
    return field._query(lambda cache, _: touching(cache, *found))


def cost_rows(field: CostField, rows: slice) -> Floats:
    """Some rows of `field.costs`, without making the rest."""
    if (store := field._store).is_whole:
        return metres_grid(store, field._labels[store.first_node(0) :], rows, field._limit, field._least)
    return field._in_metres(field._grid(field._labels, 0, rows))


def least_of(initial: Floats) -> float:
    return float(initial.min()) if len(initial) else 0.0


def _migrated(state: dict[str, Any]) -> dict[str, Any]:
    """The state of a pickle of version 2, whose ways all end at their goals."""
    order = state.pop("_goal_order", np.arange(len(state["_goals"])))
    ends = cells_to_lasting(core_of(state["world"]).store.shape, state["_goals"][order])
    return state | {"_ends": ends, "_owners": order, "_speed": WALKING_SPEED, "conditions": None}


def checked_initial(initial: ArrayLike | None, goals: Cells, count: int) -> Floats:
    """One cost for each of the `count` goals."""
    costs = _checks.numbers("initial", 0 if initial is None else initial)
    mask = goals if isinstance(goals, np.ndarray) and goals.dtype == np.bool_ else None
    costs = Selection(np.arange(count), (count,), mask).spread("initial", costs)
    _checks.refuse("initial", costs, ~np.isfinite(costs), "a goal's cost must be finite. Leave that goal out")
    return costs.astype(np.float64)
