"""The answer to a query."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from orbway._notebook import notebook_png
from orbway.base import _checks
from orbway.base._arrays import Floats, Ints, read_only
from orbway.base._errors import InvalidTypeError, LimitError
from orbway.geometry._shape import cells_to_surface_points, running_distances, surface_points_to_positions
from orbway.routing._cache import GraphCache, Located
from orbway.routing._query import STATUSES, Found, Status, found_in, head_of
from orbway.routing._records import cells_in, elevations_in, head_in, record_of
from orbway.routing._scratch import Scratch
from orbway.routing._timing import time_costs
from orbway.routing._walker import WALKING_SPEED
from orbway.routing.smoothing._smoothing import Smoothed, smooth
from orbway.store._history import Snapshot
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


class Route:
    """A way from a start to a goal, or the reason for there being none. It never changes.

    Costs are metres of plain level ground, so cost ÷ speed is travel time unless the walker avoids zones.
    Lengths are horizontal metres. Without a path, the arrays are empty and the costs are inf.
    """

    _smoothed = _NOTHING_SMOOTHED
    _lift: Floats | None = None
    _unsmoothed: tuple[GraphCache, Snapshot] | None = None
    _time_costs: tuple[float, float] | None = None
    """`cost` and `smooth_cost` without penalties, where the walker has any. They come with the smoothing."""
    _stops: Ints | None = None
    """The start, stops and goal that a route which isn't whole was asked for, so that its picture can mark them."""

    def __init__(
        self,
        cache: GraphCache,
        found: Found | bytes,
        snapshot: Snapshot,
        lift: Floats | None = None,
        smoothed: Smoothed | None = None,
    ) -> None:
        """Made within a query, by a Navigator or a CostField. The latter gives a boat's `water_surfaces` as `lift`.

        The record of a route on the land of a whole world needs no query.
        """
        if type(cache) is not GraphCache:
            raise InvalidTypeError("A Route comes from Navigator.route.")
        if type(found) is not bytes:
            assert isinstance(found, Found)
            self._found, found = (
                found,
                record_of(cache.tables.graph, STATUSES.index(found.status), found.path, found.expanded, found.cost),
            )
        self._world, self._record, self._unsmoothed = cache.world, found, (cache, snapshot)
        self._cells = cells_in(found, cache.cell_columns)
        if smoothed is not None:
            self._smoothed, self._unsmoothed = smoothed, None
        if cache.gives_plain_routes or not len(self._cells):
            return
        if cache.walker.boat:
            self._lift = water_surfaces(self._world, self._found.path.astype(np.int64)) if lift is None else lift
        if not cache.can_recall and smoothed is None:
            (self._smoothed, self._time_costs), self._unsmoothed = self._smooth_and_time(cache), None

    def __bool__(self) -> bool:
        return self.status is Status.FOUND

    def __repr__(self) -> str:
        details = f": {len(self.cells)} cells, cost {self.cost:.6g}" if len(self.cells) else ""
        return f"<Route {self.status.name}{details}>"

    def __getstate__(self) -> dict[str, Any]:
        self._smoothing()
        decoded = {"_found": self._found, "_elevations": self._elevations}
        return {name: part for name, part in vars(self).items() if name != "_record"} | decoded

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            {name: read_only(part) if isinstance(part, np.ndarray) else part for name, part in state.items()}
        )
        self._record = head_of(self._found)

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
        """The sum of the steps along `cells`, in metres of plain level ground; inf without a path.

        It includes the factors of the zones that the walker avoids, which `duration` leaves out.
        """
        return head_in(self._record)[3]

    @property
    def expanded(self) -> int:
        """How many cells and entrances the searches expanded. It can vary with earlier edits and queries."""
        return head_in(self._record)[2]

    @property
    def cells(self) -> Ints:
        """Every cell from start to goal, as rows of (x, y, level) or (face, u, v, level)."""
        return self._cells

    @property
    def elevations(self) -> Floats:
        """The foot height in each cell, in metres; on a planet, above its radius. A boat's is the water's surface."""
        return self._elevations

    @cached_property
    def positions(self) -> Floats:
        """The centres of `cells` at foot height, as (n, 3) metres in the axes of `World.position`."""
        return read_only(surface_points_to_positions(core_of(self._world).store.shape, self._points, self.elevations))

    @cached_property
    def distances(self) -> Floats:
        """The horizontal metres up to each cell, from 0 at the start."""
        return read_only(running_distances(core_of(self._world).store.shape, self._points))

    @property
    def length(self) -> float:
        """The horizontal metres along `cells`; 0 without a path."""
        return float(self.distances[-1]) if len(self._cells) else 0.0

    @property
    def climb(self) -> float:
        """The sum of all rises, in metres."""
        return float(np.diff(self.elevations).clip(min=0).sum())

    @cached_property
    def waypoints(self) -> Ints:
        """The corners of the smoothed route, with its start and its end, as rows like `cells`."""
        return read_only(self._cells[self._smoothing().waypoints])

    @property
    def smooth_cost(self) -> float:
        """The cost of the lines between `waypoints`, which may be over or under `cost`; inf without a path."""
        return float(self._smoothing().costs[-1]) if len(self._cells) else self.cost

    @property
    def smooth_length(self) -> float:
        """The horizontal metres along the lines between `waypoints`; 0 without a path."""
        return float(self._smoothing().distances[-1]) if len(self._cells) else 0.0

    @property
    def legs(self) -> tuple["Route", ...]:
        """One route for each stretch between stops. Without stops, that is this one."""
        return (self,)

    def duration(self, speed: float = WALKING_SPEED) -> float:
        """The seconds along `cells`, for a walker that makes `speed` metres a second on plain level ground."""
        return time_cost(self) / _checks.positive("speed", speed)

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
        if self._lift is not None:
            elevations += np.interp(along, smoothed.distances, self._lift[smoothed.waypoints])
        return surface_points_to_positions(shape, points, elevations)

    @cached_property
    def _found(self) -> Found:
        return found_in(self._record, self._cells.shape[1])

    @cached_property
    def _elevations(self) -> Floats:
        elevations = elevations_in(self._record, self._cells.shape[1])
        return elevations if self._lift is None else read_only(elevations + self._lift)

    @cached_property
    def _points(self) -> Floats:
        return cells_to_surface_points(core_of(self._world).store.shape, self._cells)

    def _smoothing(self) -> Smoothed:
        if (unsmoothed := self._unsmoothed) is not None:
            cache, snapshot = unsmoothed
            if len(self._found.path):
                self._smoothed, self._time_costs = cache.query_at(snapshot, self._smooth_and_time)
            self._unsmoothed = None
        return self._smoothed

    def _smooth_and_time(
        self, cache: GraphCache, scratch: Scratch | None = None
    ) -> tuple[Smoothed, tuple[float, float] | None]:
        path = self._found.path
        smoothed = smooth(cache, path, scratch, self._found.corners)
        return smoothed, time_costs(cache, path, smoothed.waypoints) if len(cache.tables.graph.penalty) else None


def time_cost(route: Route, smoothed: bool = False) -> float:
    """Its `cost` or its `smooth_cost`, without what the walker's `avoid` adds. Divided by a speed, that is a time."""
    if len(route.legs) > 1:
        return math.fsum(time_cost(leg, smoothed) for leg in route.legs)
    (leg,) = route.legs
    if (unsmoothed := leg._unsmoothed) is not None and len(unsmoothed[0].tables.graph.penalty):
        leg._smoothing()
    if leg._time_costs is not None:
        return leg._time_costs[smoothed]
    return leg.smooth_cost if smoothed else leg.cost


def with_stops(route: Route, cache: GraphCache, stops: Located) -> Route:
    """`route`, which keeps what it was asked for unless its own cells tell that."""
    if not route:
        route._stops = cache.store.cells_of(stops) if cache.store.is_whole else stops
    return route


def is_any_angle(route: Route) -> bool:
    """Whether its `waypoints` are the result, and its `cells` only lie under them."""
    return any(len(leg._found.corners) for leg in route.legs)
