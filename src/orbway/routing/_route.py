"""The answer to a query."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from orbway._notebook import notebook_png
from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Array, Floats, Ints, read_only
from orbway.base._errors import InvalidTypeError, LimitError
from orbway.base._public import public
from orbway.geometry._shape import cells_to_surface_points, running_distances, surface_points_to_positions
from orbway.routing._cache import GraphCache
from orbway.routing._records import cells_in, elevations_in, head_in, path_in, record_from, record_of
from orbway.routing._scratch import Scratch
from orbway.routing._status import STATUSES, Found, Status
from orbway.routing._timing import time_costs
from orbway.routing._walker import WALKING_SPEED
from orbway.routing.lines._in_time import corners_in_time
from orbway.routing.lines._smoothing import Smoothed, smooth
from orbway.store._history import Snapshot
from orbway.store._lasting import cells_to_lasting, lasting_to_cells
from orbway.world._core import core_of
from orbway.world._world import World

_MOST_SAMPLES = 10**8
_NOTHING_SMOOTHED = Smoothed(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0), np.empty((0, 2)))


def _along_great_circles(a: Floats, b: Floats, share: Floats) -> Floats:
    """The unit vectors at `share` of the way from each of `a` to each of `b`."""
    pole = np.cross(a, b)
    sine = np.linalg.norm(pole, axis=1, keepdims=True)
    turn = share * np.arctan2(sine, (a * b).sum(axis=1, keepdims=True))
    # Between the ends of a ladder, or of a link to the antipode, any heading serves.
    heading = np.cross(np.where(sine < 1e-14, np.eye(3)[np.abs(a).argmin(axis=1)], pole), a)
    return np.asarray(a * np.cos(turn) + heading / np.linalg.norm(heading, axis=1, keepdims=True) * np.sin(turn))


def water_surfaces(world: World, nodes: Ints) -> Floats:
    """What a boat's elevations lack above their levels: its tables hold no ground, and it floats at the surface."""
    store = core_of(world).store
    return np.asarray(store.ground_of(nodes) + core_of(world).water.depths(nodes))


class _Lines(NamedTuple):
    smoothed: Smoothed = _NOTHING_SMOOTHED
    time_costs: tuple[float, float] | None = None
    """Of the steps and of the lines, without penalties, where the walker has any."""


class About(NamedTuple):
    """What a route knows beside its record and its lines."""

    speed: float = WALKING_SPEED
    goal_index: int = 0
    by_lines: bool = False
    """Whether the lines are the answer, and the cells only lie under them."""
    lift: Floats | None = None
    """A boat's `water_surfaces`, which the record's elevations include and the lines' don't."""
    stops: Ints | None = None
    """Lasting numbers of the start, stops and goal that a route which isn't whole was asked for, for its picture."""
    legs: "tuple[Route, ...]" = ()


@public
class Route:
    """A way from a start to a goal, or the reason for there being none. It never changes.

    Costs are metres of plain level ground, so cost ÷ speed is travel time unless the walker avoids zones.
    Lengths are horizontal metres. Without a path, the arrays are empty and the costs are inf.
    An any-angle route's `cost`, `length` and `duration` are those of its lines.
    """

    _about = About()
    _lines = _Lines()
    _unsmoothed: tuple[GraphCache, Snapshot] | None = None
    """Where its lines are to come from, until they are first asked for."""
    _corners = NO_INTS
    """The indices of its waypoints, where the search has chosen them."""

    def __init__(self, cache: GraphCache, record: bytes, snapshot: Snapshot) -> None:
        """A Navigator, a CostField or a Journey makes one."""
        if type(cache) is not GraphCache:
            raise InvalidTypeError("A Route comes from Navigator.route.")
        self._world, self._record, self._unsmoothed = cache.world, record, (cache, snapshot)
        self._cells = cells_in(record, cache.cell_columns)

    def _fill(self, world: World, record: bytes, about: About, lines: _Lines) -> "Route":
        self._world, self._record, self._about, self._lines = world, record, about, lines
        self._cells = cells_in(record, 3 + world.is_planet)
        return self

    def __bool__(self) -> bool:
        return self.status is Status.FOUND

    def __repr__(self) -> str:
        details = f": {len(self.cells)} cells, cost {self.cost:.6g}" if len(self.cells) else ""
        return f"<Route {self.status.name}{details}>"

    def __getstate__(self) -> dict[str, Any]:
        lines = tuple(self._smoothing()), self._lines.time_costs
        record = self.status, self.expanded, self.cost, self._cells, self.elevations
        return {"world": self._world, "record": record, "about": self._about._asdict(), "lines": lines}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _migrated(state) if "_found" in state else state
        lines = _Lines(Smoothed(*state["lines"][0]), state["lines"][1])
        self._fill(state["world"], record_from(*state["record"]), About(**state["about"]), lines)

    def _repr_png_(self) -> bytes:
        return notebook_png(self)

    @property
    def world(self) -> World:
        """The world that was searched. It may have been edited since."""
        return self._world

    @property
    def status(self) -> Status:
        """How the query ended. Only FOUND and PARTIAL come with cells."""
        return STATUSES[head_in(self._record)[0]]

    @property
    def cost(self) -> float:
        """That of the steps along `cells`, or of an any-angle route's lines, in metres of plain level ground.

        It is inf without a path. It includes the factors of avoided zones, which `duration` leaves out.
        """
        return head_in(self._record)[3]

    @property
    def expanded(self) -> int:
        """How many cells and entrances the searches expanded. It can vary with earlier edits and queries."""
        return head_in(self._record)[2]

    @property
    def goal_index(self) -> int | None:
        """Which of the goals that were given it serves, or comes closest to; None without a path."""
        return self._about.goal_index if len(self._cells) else None

    @property
    def cells(self) -> Ints:
        """Every cell from start to goal, as rows of (x, y, level) or (face, u, v, level)."""
        return self._cells

    @cached_property
    def elevations(self) -> Floats:
        """The foot height in each cell, in metres; on a planet, above its radius. A boat's is the water's surface."""
        return elevations_in(self._record, self._cells.shape[1])

    @cached_property
    def positions(self) -> Floats:
        """The centres of `cells` at foot height, as (n, 3) metres in the axes of `World.position`."""
        return read_only(surface_points_to_positions(core_of(self._world).store.shape, self._points, self.elevations))

    @cached_property
    def distances(self) -> Floats:
        """The horizontal metres up to each cell, from 0 at the start."""
        shape = core_of(self._world).store.shape
        steps = running_distances(shape, self._points)
        if not (self._about.by_lines and len(steps)):
            return read_only(steps)
        corners = self._waypoint_indices()
        return read_only(np.interp(steps, steps[corners], running_distances(shape, self._points[corners])))

    @property
    def length(self) -> float:
        """The horizontal metres along `cells`, or along an any-angle route's lines; 0 without a path."""
        return float(self.distances[-1]) if len(self._cells) else 0.0

    @property
    def climb(self) -> float:
        """The sum of all rises, in metres."""
        return float(np.diff(self.elevations).clip(min=0).sum())

    @cached_property
    def waypoints(self) -> Ints:
        """The corners of the smoothed route, with its start and its end, as rows like `cells`."""
        return read_only(self._cells[self._waypoint_indices()])

    @property
    def smooth_cost(self) -> float:
        """The cost of the lines between `waypoints`, which may be over or under `cost`; inf without a path."""
        return float(self._smoothing().costs[-1]) if len(self._cells) and not self._about.by_lines else self.cost

    @property
    def smooth_length(self) -> float:
        """The horizontal metres along the lines between `waypoints`; 0 without a path."""
        return float(self._smoothing().distances[-1]) if len(self._cells) else 0.0

    @property
    def legs(self) -> tuple["Route", ...]:
        """One route for each stretch between stops. Without stops, that is this one."""
        return self._about.legs or (self,)

    def duration(self, speed: float | None = None) -> float:
        """The seconds that it takes at `speed` metres a second on plain level ground: by default the request's."""
        return time_cost(self) / (self._about.speed if speed is None else _checks.positive("speed", speed))

    def sample(self, spacing: float) -> Floats:
        """Positions on the ground every `spacing` metres along the smoothed route, and at its end."""
        spacing = _checks.positive("spacing", spacing)
        smoothed, shape = self._smoothing(), core_of(self._world).store.shape
        if len(smoothed.waypoints) < 2:
            return self.positions.copy()
        total = smoothed.distances[-1]
        if total / spacing > _MOST_SAMPLES:
            raise LimitError(f"spacing {spacing:g} would give over {_MOST_SAMPLES:,} samples of {total:g} m.")
        along = np.append(np.arange(0, total * (1 - 1e-9), spacing), total)
        leg = np.minimum(np.searchsorted(smoothed.distances, along, "right"), len(smoothed.distances) - 1) - 1
        lengths = np.diff(smoothed.distances)[leg, None]
        share = (along - smoothed.distances[leg])[:, None] / lengths
        a, b = self._points[smoothed.waypoints[leg]], self._points[smoothed.waypoints[leg + 1]]
        points = _along_great_circles(a, b, share) if shape.is_planet else a + share * (b - a)
        elevations = np.interp(along, *smoothed.profile.T)
        if (lift := self._about.lift) is not None:
            elevations += np.interp(along, smoothed.distances, lift[smoothed.waypoints])
        return surface_points_to_positions(shape, points, elevations)

    @cached_property
    def _points(self) -> Floats:
        return cells_to_surface_points(core_of(self._world).store.shape, self._cells)

    def _waypoint_indices(self) -> Ints:
        return self._corners if len(self._corners) else self._smoothing().waypoints

    def _smoothing(self) -> Smoothed:
        if (unsmoothed := self._unsmoothed) is not None:
            if len(self._cells):
                path, (then, snapshot) = path_in(self._record, self._cells.shape[1]), unsmoothed
                self._lines = then.query_at(snapshot, lambda cache, it: _lines_of(cache, it, path, self._corners))
            self._unsmoothed = None
        elif self._about.legs and len(self._cells) and not len(self._lines.smoothed.waypoints):
            self._lines = _Lines(_end_to_end_smoothed([leg._smoothing() for leg in self._about.legs]))
        return self._lines.smoothed


def _lines_of(cache: GraphCache, scratch: Scratch, path: Array, corners: Ints = NO_INTS) -> _Lines:
    smoothed = smooth(cache, path, scratch, corners)
    return _Lines(smoothed, time_costs(cache, path, smoothed.waypoints) if len(cache.tables.graph.penalty) else None)


def route_of(
    cache: GraphCache,
    scratch: Scratch,
    snapshot: Snapshot,
    found: Found,
    about: About,
    before: float = 0.0,
    goes_on: bool = False,
) -> Route:
    """Within the query that `found` it. `before` and `goes_on` are as for `corners_in_time`."""
    graph, path, about = cache.tables.graph, found.path, about._replace(goal_index=found.goal) if found.goal else about
    if not len(path):
        return Route.__new__(Route)._fill(cache.world, record_of(graph, found), about, _Lines())
    lines = None
    if not cache.can_recall:
        corners, cost = (
            corners_in_time(cache, path, before, goes_on) if graph.timetable.applies else (found.corners, 0.0)
        )
        lines = _lines_of(cache, scratch, path, corners)
        if about.by_lines:
            found = found._replace(cost=cost if len(graph.timetable.course) else lines.smoothed.costs.item(-1))
    record = record_of(cache.tables.graph, found)
    if cache.walker.boat:
        lift = water_surfaces(cache.world, path.astype(np.int64)) if about.lift is None else about.lift
        cells, elevations = cells_in(record, cache.cell_columns), elevations_in(record, cache.cell_columns)
        record = record_from(found.status, found.expanded, found.cost, cells, elevations + lift, path)
        about = about._replace(lift=lift)
    route = Route.__new__(Route)._fill(cache.world, record, about, lines or _Lines())
    if lines is None:
        route._unsmoothed, route._corners = (cache, snapshot), found.corners
    return route


def route_without_way(world: World, status: Status, about: About) -> Route:
    record = record_from(status, 0, math.inf, NO_INTS, np.empty(0))
    return Route.__new__(Route)._fill(world, record, about, _Lines())


def joined(legs: list[Route], about: About) -> Route:
    """Legs put end to end. Each is smoothed alone, so the stops stay waypoints."""
    failed = [leg for leg in legs if not len(leg.cells)]
    worst, parts = next(iter(failed or [leg for leg in legs if not leg] or legs)), failed[:1] or legs
    cells, elevations = _end_to_end([leg.cells for leg in parts]), _end_to_end([leg.elevations for leg in parts])
    expanded, cost = sum(leg.expanded for leg in legs), math.fsum(leg.cost for leg in legs)
    lifts = [leg._about.lift for leg in parts if leg._about.lift is not None]
    about = about._replace(goal_index=legs[-1]._about.goal_index, lift=_end_to_end(lifts) if lifts else None)
    record = record_from(worst.status, expanded, cost, cells, elevations)
    return Route.__new__(Route)._fill(worst.world, record, about._replace(legs=tuple(legs)), _Lines())


def _end_to_end(parts: list[Array]) -> Array:
    """Each part after the first begins with the row that the one before ends with."""
    return np.concatenate([parts[0], *(part[1:] for part in parts[1:])])


def _end_to_end_smoothed(legs: list[Smoothed]) -> Smoothed:
    parts = legs[:1]
    for leg in legs[1:]:
        ends = [column[-1] for column in parts[-1][:-1]]
        parts.append(Smoothed(*map(np.add, leg, [*ends, (parts[-1].distances[-1], 0)])))
    return Smoothed(*(_end_to_end(list(columns)) for columns in zip(*parts, strict=True)))


def _migrated(state: dict[str, Any]) -> dict[str, Any]:
    """The state of a pickle of version 1 or 2, which held a route's attributes."""
    found, legs, smoothed = state["_found"], state.get("_legs", ()), state.get("_smoothed", _NOTHING_SMOOTHED)
    by_lines = len(found.corners) > 0 or any(map(is_any_angle, legs))
    cost = math.fsum(leg.cost for leg in legs) if legs else smoothed.costs[-1] if by_lines else found.cost
    if (stops := state.get("_stops")) is not None:
        stops = cells_to_lasting(core_of(state["_world"]).store.shape, stops)
    return {
        "world": state["_world"],
        "record": (found.status, found.expanded, cost, state["_cells"], state["_elevations"]),
        "about": {"by_lines": by_lines, "lift": state.get("_lift"), "stops": stops, "legs": legs},
        "lines": (smoothed, state.get("_time_costs")),
    }


def time_cost(route: Route, smoothed: bool = False) -> float:
    """Its `cost` or its `smooth_cost`, without what the walker's `avoid` adds. Divided by a speed, that is a time."""
    if route._about.legs:
        return math.fsum(time_cost(leg, smoothed) for leg in route.legs)
    if (unsmoothed := route._unsmoothed) is not None and len(unsmoothed[0].tables.graph.penalty):
        route._smoothing()
    if route._lines.time_costs is not None:
        return route._lines.time_costs[smoothed or route._about.by_lines]
    return route.smooth_cost if smoothed else route.cost


def is_any_angle(route: Route) -> bool:
    """Whether its `waypoints` are the result, and its `cells` only lie under them."""
    return route._about.by_lines


def with_stops(route: Route, stops: Ints) -> Route:
    """For a route that is still in the making."""
    route._about = route._about._replace(stops=stops)
    return route


def stops_asked(route: Route) -> Ints | None:
    """The cells of the start, stops and goal that were asked for, unless the route's own cells tell them."""
    stops = route._about.stops
    return None if stops is None else lasting_to_cells(core_of(route.world).store.shape, stops)
