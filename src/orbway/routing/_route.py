"""The answer to a query."""

from functools import cached_property
from typing import Any

import numpy as np

from orbway import _checks
from orbway._arrays import Floats, Int32s, Ints, read_only
from orbway._errors import InvalidTypeError, LimitError
from orbway._kernels import brief_kernel, wide
from orbway._notebook import notebook_png
from orbway.geometry._shape import cells_to_surface_points, running_distances, surface_points_to_positions
from orbway.routing._cache import GraphCache
from orbway.routing._query import Found, Status
from orbway.routing.smoothing._smoothing import Smoothed, smooth
from orbway.store._history import Snapshot
from orbway.store._layout import Layout, column_indices, column_of, level_index_of
from orbway.store._terrain import Ground, ground_at
from orbway.world._core import core_of
from orbway.world._world import World

_MOST_SAMPLES = 10**8
_NOTHING_SMOOTHED = Smoothed(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0), np.empty((0, 2)))


@brief_kernel
def _describe_path(layout: Layout, ground: Ground, path: Int32s, cells: Ints, elevations: Floats) -> None:
    shape, u_column = layout.shape, cells.shape[1] - 3
    for index in range(len(path)):
        node = wide(path[index])
        face, u, v = column_indices(layout, column_of(layout, node))
        row = cells[index]
        row[0] = face
        row[u_column], row[u_column + 1] = u + shape.origin_x, v + shape.origin_y
        row[u_column + 2] = level_index_of(layout, node) + shape.lowest_level
        elevations[index] = ground_at(ground, column_of(layout, node)) + row[u_column + 2] * shape.level_height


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

    Costs are metres of plain level ground, so cost ÷ speed is travel time. Lengths are horizontal metres.
    Without a path, the arrays are empty and the costs are inf.
    """

    def __init__(self, cache: GraphCache, found: Found, snapshot: Snapshot, lift: Floats | None = None) -> None:
        """Made within a query, by a Navigator or a CostField. The latter gives a boat's `water_surfaces` as `lift`."""
        if not isinstance(cache, GraphCache):
            raise InvalidTypeError("A Route comes from Navigator.route.")
        store, path = cache.store, found.path
        self._world, self._found, self._smoothed, self._lift = cache.world, found, _NOTHING_SMOOTHED, lift
        cells, elevations = np.empty((len(path), 4 if store.shape.is_planet else 3), np.int64), np.empty(len(path))
        self._unsmoothed: tuple[GraphCache, Snapshot] | None = None
        if len(path):
            _describe_path(store.layout, cache.tables.graph.ground, path, cells, elevations)
            if cache.walker.boat:
                self._lift = water_surfaces(self._world, path.astype(np.int64)) if lift is None else lift
                elevations += self._lift
            if store.is_whole:
                self._unsmoothed = cache, snapshot
            else:
                # Its nodes' numbers last only for this query.
                self._smoothed = smooth(cache, path)
        self._cells, self._elevations = read_only(cells), read_only(elevations)

    def __bool__(self) -> bool:
        return self.status is Status.FOUND

    def __repr__(self) -> str:
        details = f": {len(self.cells)} cells, cost {self.cost:.6g}" if len(self.cells) else ""
        return f"<Route {self.status.name}{details}>"

    def __getstate__(self) -> dict[str, Any]:
        self._smoothing()
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._unsmoothed = None
        vars(self).update(
            {name: read_only(part) if isinstance(part, np.ndarray) else part for name, part in state.items()}
        )

    def _repr_png_(self) -> bytes:
        return notebook_png(self)

    @property
    def world(self) -> World:
        return self._world

    @property
    def status(self) -> Status:
        return self._found.status

    @property
    def cost(self) -> float:
        return self._found.cost

    @property
    def expanded(self) -> int:
        """How many cells and entrances the searches expanded. It can vary with earlier edits and queries."""
        return self._found.expanded

    @property
    def cells(self) -> Ints:
        """Every cell from start to goal, as rows of (x, y, level) or (face, u, v, level)."""
        return self._cells

    @property
    def elevations(self) -> Floats:
        """The foot height in each cell."""
        return self._elevations

    @cached_property
    def positions(self) -> Floats:
        return read_only(surface_points_to_positions(core_of(self._world).store.shape, self._points, self.elevations))

    @cached_property
    def distances(self) -> Floats:
        """The length up to each cell."""
        return read_only(running_distances(core_of(self._world).store.shape, self._points))

    @property
    def length(self) -> float:
        return float(self.distances[-1]) if len(self._cells) else 0.0

    @property
    def climb(self) -> float:
        """The sum of all rises, in metres."""
        return float(np.diff(self.elevations).clip(min=0).sum())

    @cached_property
    def waypoints(self) -> Ints:
        """The corners of the smoothed route, as rows like `cells`."""
        return read_only(self._cells[self._smoothing().waypoints])

    @property
    def smooth_cost(self) -> float:
        return float(self._smoothing().costs[-1]) if len(self._cells) else self.cost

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
    def _points(self) -> Floats:
        return cells_to_surface_points(core_of(self._world).store.shape, self._cells)

    def _smoothing(self) -> Smoothed:
        if (unsmoothed := self._unsmoothed) is not None:
            cache, snapshot = unsmoothed
            self._smoothed = cache.query_at(snapshot, lambda then, scratch: smooth(then, self._found.path, scratch))
            self._unsmoothed = None
        return self._smoothed
