"""The answer to a query."""

from functools import cached_property
from typing import Any

import numpy as np

from orbway import _checks
from orbway._arrays import Floats, Int32s, Ints, read_only
from orbway._errors import InvalidTypeError, LimitError
from orbway._kernels import kernel, wide
from orbway.geometry._shape import cells_to_spots, running_distances, spots_to_positions
from orbway.routing._finder import Found, Status
from orbway.routing._graph import Graph
from orbway.routing._line import elevation_of
from orbway.routing._planner import Planner
from orbway.routing._smoothing import Smoothed, smooth
from orbway.world._terrain import column_indices, column_of, level_index_of
from orbway.world._world import World

_MOST_SAMPLES = 10**8
_NOTHING_SMOOTHED = Smoothed(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0), np.empty((0, 2)))


@kernel
def _describe(graph: Graph, path: Int32s, cells: Ints, elevations: Floats) -> None:
    layout, shape = graph.layout, graph.layout.shape
    for index in range(len(path)):
        node = wide(path[index])
        face, u, v = column_indices(layout, column_of(layout, node))
        cells[index, 0] = face
        cells[index, -3], cells[index, -2] = u + shape.origin_x, v + shape.origin_y
        cells[index, -1] = level_index_of(layout, node) + shape.lowest_level
        elevations[index] = elevation_of(graph, node)


class Route:
    """A way from a start to a goal, or the reason for there being none. It never changes.

    Costs are metres of plain level ground, so cost ÷ speed is travel time. Lengths are horizontal metres.
    Without a path, the arrays are empty and the costs are inf.
    """

    def __init__(self, planner: Planner, found: Found, snapshot: Graph | None = None) -> None:
        """Made within a query, by a Navigator or a CostField."""
        if not isinstance(planner, Planner):
            raise InvalidTypeError("A Route comes from Navigator.route.")
        self._world, self._found = planner.world, found
        cells = np.empty((len(found.path), 4 if planner.store.shape.is_planet else 3), np.int64)
        elevations = np.empty(len(cells))
        self._planner: Planner | None = None
        self._snapshot = snapshot
        self._smoothed = _NOTHING_SMOOTHED
        self._lift: Floats | None = None
        if len(cells):
            _describe(snapshot or planner.tables.graph, found.path, cells, elevations)
            self._planner = planner
            if planner.walker.boat:
                self._lift = self._surface(cells) - elevations
                elevations += self._lift
            if planner.store.lazy:
                # The patches that a line crosses have to be loaded while the world is still as it was.
                self._detach()
            else:
                planner.dependents.add(self)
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
        vars(self).update(
            {name: read_only(part) if isinstance(part, np.ndarray) else part for name, part in state.items()}
        )

    def _repr_png_(self) -> bytes:
        from orbway.render._notebook import route_png

        return route_png(self)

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
        return read_only(spots_to_positions(self._world._store.shape, self._spots, self._elevations))

    @cached_property
    def distances(self) -> Floats:
        """The length up to each cell."""
        return read_only(running_distances(self._world._store.shape, self._spots))

    @property
    def length(self) -> float:
        return float(self.distances[-1]) if len(self._cells) else 0.0

    @property
    def climb(self) -> float:
        """The sum of all rises, in metres."""
        return float(np.diff(self._elevations).clip(min=0).sum())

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
        smoothed, shape = self._smoothing(), self._world._store.shape
        if len(smoothed.waypoints) < 2:
            return self.positions.copy()
        total = smoothed.distances[-1]
        if total / spacing > _MOST_SAMPLES:
            raise LimitError(f"spacing {spacing:g} would give over {_MOST_SAMPLES:,} samples of {total:g} m.")
        along = np.append(np.arange(0, total * (1 - 1e-9), spacing), total)
        leg = np.minimum(np.searchsorted(smoothed.distances, along, "right"), len(smoothed.distances) - 1) - 1
        lengths = np.diff(smoothed.distances)[leg, None]
        share = (along - smoothed.distances[leg])[:, None] / lengths
        a, b = self._spots[smoothed.waypoints[leg]], self._spots[smoothed.waypoints[leg + 1]]
        if shape.is_planet:
            spots = a * np.sin((1 - share) * lengths / shape.radius) + b * np.sin(share * lengths / shape.radius)
            spots /= np.linalg.norm(spots, axis=1, keepdims=True)
        else:
            spots = a + share * (b - a)
        elevations = np.interp(along, *smoothed.profile.T)
        if self._lift is not None:
            elevations += np.interp(along, smoothed.distances, self._lift[smoothed.waypoints])
        return spots_to_positions(shape, spots, elevations)

    @cached_property
    def _spots(self) -> Floats:
        return cells_to_spots(self._world._store.shape, self._cells)

    def _surface(self, cells: Ints) -> Floats:
        """Where a boat floats."""
        world = self._world
        return np.asarray(world.ground(cells) + cells[:, -1] * world.level_height + world.water_depth(cells))

    def _smoothing(self) -> Smoothed:
        if (planner := self._planner) is not None:
            with planner.lock:
                self._detach()
        return self._smoothed

    def _detach(self) -> None:
        if (planner := self._planner) is not None:
            self._smoothed = smooth(planner.tables, self._found.path, self._snapshot)
            self._planner = self._snapshot = None
