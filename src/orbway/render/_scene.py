"""What a picture is of: a world, and whatever lies on it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Floats, Ints
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.geometry._shape import cells_to_surface_points
from orbway.render._fences import fence_pieces, outline_pieces
from orbway.render._marks import Marks
from orbway.render._stops import stops_of
from orbway.routing._field import CostField
from orbway.routing._route import Route, is_any_angle
from orbway.routing._status import Status
from orbway.routing.journeys._journey import Journey
from orbway.simulation._simulation import Simulation
from orbway.simulation.movers._movers import MoverState
from orbway.world._addressing import Cell
from orbway.world._core import core_of
from orbway.world._places import Place, Places, middles
from orbway.world._world import World

Subject = World | Route | Journey | CostField | Simulation

_MOST_MOVER_ROUTES, _MOST_GOALS = 40, 500
"""More would hide the ground."""


@dataclass
class Scene:
    world: World
    routes: list[Route]
    cost_field: CostField | None = None
    movers: Ints | None = None
    mover_routes: list[Ints] = field(default_factory=list)
    places: dict[str, Ints] = field(default_factory=dict)
    """For each name, the rows of its cells."""
    corridor: Floats | None = None
    viewshed: Ints | None = None
    journey: Journey | None = None

    def landmarks(self) -> Floats:
        """The points that the picture should hold."""
        cells = [route.cells for route in self.routes] + ([] if self.movers is None else [self.movers])
        cells += [stops_of(route).cells for route in self.routes]
        cells += self.places.values()
        if self.journey is not None:
            cells += [self.journey.outline, self.journey._ends]
        if self.cost_field is not None:
            cells.append(self.cost_field.cells if self.world.is_lazy else self.cost_field.goals)
        cells = [rows for rows in cells if len(rows)]
        return self._points(np.concatenate(cells)) if cells else np.empty((0, 3))

    def draw(self, marks: Marks, level: int, pixels_per_cell: float) -> dict[str, Floats]:
        """Gives the point at which each place's name belongs."""
        if len(fences := fence_pieces(core_of(self.world).store, level)):
            # The pale edge shows a fence on dark ground, but would hide cells that are only a few pixels wide.
            coats = [("paper", 4.0), ("fence", 2.4)] if pixels_per_cell >= 8 else [("fence", 1.4)]
            marks.pieces(fences, *coats)
        shape = core_of(self.world).store.shape
        for rows in (rows for rows in self.places.values() if len(rows) > 1):
            marks.pieces(outline_pieces(shape, rows), ("paper", 3.6), ("outline", 1.6))
        named = {name: rows[middles(shape, rows, 0 * rows[:, 0])[0]] for name, rows in self.places.items()}
        for waypoints in self.mover_routes:
            marks.line(self._points(waypoints), ("mover route", 1.5, 0.85))
        for leg in (leg for route in self.routes for leg in route.legs if len(leg.cells)):
            smoothed = self._points(leg.waypoints)
            marks.line(smoothed, ("outline", 5.5, 0.75))
            if not is_any_angle(leg):
                marks.line(self._points(leg.cells), ("outline", 2.8, 0.6), ("raw route", 1.3, 1))
            marks.line(smoothed, ("route", 3, 1))
        if self.journey is not None:
            self._draw_journey(self.journey, marks)
        if self.movers is not None:
            here = self.movers[self.movers[:, -1] >= level]
            if self.world.is_voxel and len(self.movers):
                here = self.movers[self.world.floor_under(self.movers, level=level)[:, -1] == self.movers[:, -1]]
            radius = np.clip(0.45 * pixels_per_cell, 3.4 if len(here) <= 2000 else 1.8, 8)
            marks.dots(self._points(here), "mover", float(radius), "text" if len(here) <= 2000 else "mover")
        for cell in named.values():
            marks.pins(self._points(cell[None]), "outline", 5)
        for cells, missed in map(stops_of, self.routes):
            for part, color, radius in (slice(1, -1), "stop", 6), (slice(1), "start", 7), (slice(-1, None), "goal", 7):
                marks.pins(self._points(cells[part][~missed[part]]), color, radius)
            marks.crosses(self._points(cells[missed]))
        if self.cost_field is not None and len(goals := self.cost_field.goals[:_MOST_GOALS]):
            blocked = np.isinf(self.cost_field.cost_at(goals))
            marks.pins(self._points(goals[~blocked]), "goal", 6)
            marks.crosses(self._points(goals[blocked]))
        return {name: self._points(cell[None]) for name, cell in named.items()}

    def _draw_journey(self, journey: Journey, marks: Marks) -> None:
        ends = self._points(journey._ends)
        if journey:
            marks.line(self._points(journey.outline), ("outline", 5.5, 0.75), ("route", 3, 1))
        for end, color in enumerate(("start", "goal")):
            if journey or (journey.status is Status.START_BLOCKED) == bool(end):
                marks.pins(ends[end, None], color, 7)
            else:
                marks.crosses(ends[end, None])

    def _points(self, cells: Ints) -> Floats:
        return cells_to_surface_points(core_of(self.world).store.shape, np.asarray(cells))


def scene_of(
    subject: Subject,
    routes: Route | Iterable[Route],
    places: Mapping[str, Cell] | Places | None,
    corridor: ArrayLike | None,
) -> Scene:
    if not isinstance(subject, Subject):
        raise InvalidTypeError(
            f"subject must be a World, Route, Journey, CostField or Simulation, not {_checks.shown(subject)}."
        )
    world = subject if isinstance(subject, World) else subject.world
    given = routes if isinstance(routes, Iterable) else [routes]
    scene = Scene(world, [_checks.instance("each of routes", route, Route) for route in given])
    for route in scene.routes:
        if route.world.shape != world.shape or route.world.origin != world.origin:
            raise InvalidValueError(f"routes holds a route over {route.world}, but the picture is of {world}.")
    if places is not None:
        scene.places = _place_rows(world, places)
    if corridor is not None:
        core_of(world).store.require_whole("corridor")
        scene.corridor = _checks.numbers("corridor", corridor)
        if scene.corridor.shape != world.shape:
            raise InvalidValueError(f"corridor has shape {scene.corridor.shape}, but the ground's is {world.shape}.")
    if isinstance(subject, Route):
        scene.routes.append(subject)
    elif isinstance(subject, Journey):
        scene.journey = subject
    elif isinstance(subject, CostField):
        scene.cost_field = subject
    elif isinstance(subject, Simulation):
        movers = subject.movers
        scene.movers = movers.cells
        moving = np.flatnonzero(movers.states == MoverState.MOVING)[:_MOST_MOVER_ROUTES]
        for cell, mover in zip(scene.movers[moving], movers.ids[moving].tolist(), strict=True):
            scene.mover_routes.append(np.vstack([cell, movers.waypoints(mover)]))
    return scene


def _place_rows(world: World, places: Mapping[str, Cell] | Places) -> dict[str, Ints]:
    if isinstance(places, Places):
        counts = Counter(places.names)
        places = {place.name + f" ({index})" * (counts[place.name] > 1): place for index, place in enumerate(places)}
    if not isinstance(places, Mapping):
        raise InvalidTypeError(f"places must be Places or a dict of names and cells, not {_checks.shown(places)}.")
    found = {}
    for name, place in places.items():
        if (rows := core_of(world).addressing.rows("places", place)).ndim != 1 and not isinstance(place, Place):
            raise InvalidValueError(
                f"places must give one cell for each name, or a Place, and {name!r} has {len(rows)}."
            )
        found[str(name)] = np.atleast_2d(rows)
    return found
