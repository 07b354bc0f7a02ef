"""A route as a line on the map: through every cell, or from waypoint to waypoint."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.formats._geojson import DEGREE_DECIMALS, METRE_DECIMALS
from orbway.geometry._cubesphere import angle_between, components, directions_to_latlons, latlons_to_directions
from orbway.geometry._shape import cells_to_surface_points, running_distances
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world.shapes._placing import body_under, cells_to_coordinates

if TYPE_CHECKING:
    from orbway.routing._route import Route

_STRAY = 0.01
"""In cells: how far a piece that is straight in longitude and latitude may lie from the way that it stands for."""
_LONGEST_PIECE = math.radians(0.5)
_MOST_HALVINGS = 20
_LEVEL_METRES, _LEVEL_CELLS = 0.05, 0.01
"""Heights that differ by less than both are level. A sea's surface is a bed plus a depth, and each is rounded."""


class Course(NamedTuple):
    """The cells at which a route's line turns, with the metres up to each and its height."""

    cells: Ints
    distances: Floats
    elevations: Floats

    @property
    def slopes(self) -> Floats:
        """In degrees, of the step to each cell: negative downhill, and 0 at the start."""
        rises, runs = (np.diff(part, prepend=part[:1]) for part in (self.elevations, self.distances))
        return np.degrees(np.arctan2(rises, runs))


def course_of(route: "Route", smooth: bool) -> Course:
    if not smooth:
        return Course(route.cells, route.distances, route.elevations)
    shape, heights = core_of(route.world).store.shape, dict(zip(map(bytes, route.cells), route.elevations, strict=True))
    distances = running_distances(shape, cells_to_surface_points(shape, route.waypoints))
    return Course(route.waypoints, distances, np.array([heights[bytes(cell)] for cell in route.waypoints]))


def ground_profile(route: "Route", course: Course) -> tuple[Floats, Floats]:
    """Distances along the smoothed route, at most half a cell apart, and the height at each."""
    world, length = route.world, course.distances[-1] if len(course.cells) else 0.0
    if not length:
        return course.distances, course.elevations
    positions = route.sample(length / math.ceil(2 * length / world.cell_size))
    heights = positions[:, 2] if world.radius is None else np.linalg.norm(positions, axis=1) - world.radius
    return np.linspace(0, length, len(heights)), heights


def profile_of(route: "Route", smooth: bool) -> tuple[Floats, Floats]:
    return ground_profile(route, course_of(route, smooth)) if smooth else (route.distances, route.elevations)


def is_level(world: World, heights: Floats) -> bool:
    return bool(np.ptp(heights) < min(_LEVEL_METRES, _LEVEL_CELLS * world.cell_size))


def climb_of(world: World, heights: Floats) -> float:
    return 0.0 if is_level(world, heights) else float(np.diff(heights).clip(min=0).sum())


def line_geometry(
    world: World, course: Course, profile: tuple[Floats, Floats] | None, stray: float = 0.0
) -> dict[str, Any] | None:
    """With the `profile` of a smoothed route, long lines get the vertices that keep them on their way.

    A line that is itself no more exact may `stray` by some cells.
    """
    if not len(course.cells):
        return None
    points = cells_to_surface_points(core_of(world).store.shape, course.cells)
    heights, body = course.elevations, body_under(world)
    if body is None:
        lines = [np.column_stack([_coordinates(world, points), np.round(heights, METRE_DECIMALS)]).tolist()]
    else:
        if profile is not None:
            points, heights = _densified(world, body.radius, points, course, profile, max(stray, _STRAY))
        lonlats = np.round(_coordinates(world, points), DEGREE_DECIMALS)
        lines = _split_at_antimeridian(np.column_stack([lonlats, np.round(heights, METRE_DECIMALS)]).tolist())
    if len(lines) > 1:
        return {"type": "MultiLineString", "coordinates": lines}
    # A line needs two positions, also for a route that goes nowhere.
    return {"type": "LineString", "coordinates": lines[0] * 2 if len(lines[0]) == 1 else lines[0]}


def _coordinates(world: World, points: Floats) -> Floats:
    if world.is_planet:
        return directions_to_latlons(points)[:, ::-1]
    return cells_to_coordinates(world, points[:, :2] + world.origin)


def _densified(
    world: World, radius: float, points: Floats, course: Course, profile: tuple[Floats, Floats], stray: float
) -> tuple[Floats, Floats]:
    """Surface points and their heights, with each piece halved until it is short and true."""
    distances, heights = course.distances, course.elevations
    for _ in range(_MOST_HALVINGS):
        middles, ends = (points[:-1] + points[1:]) / 2, _coordinates(world, points)
        if world.is_planet:
            middles /= np.linalg.norm(middles, axis=1, keepdims=True).clip(min=1e-300)
        drawn = ends[:-1] + ((np.diff(ends, axis=0) + 180) % 360 - 180) / 2
        pair = (components(latlons_to_directions(*each.T[::-1])) for each in (drawn, _coordinates(world, middles)))
        strays = angle_between(*pair) * radius > stray * world.cell_size
        if not len(split := np.flatnonzero(strays | (np.diff(distances) > _LONGEST_PIECE * radius))):
            break
        halfway = (distances[split] + distances[split + 1]) / 2
        points, distances = np.insert(points, split + 1, middles[split], 0), np.insert(distances, split + 1, halfway)
        heights = np.insert(heights, split + 1, np.interp(halfway, *profile))
    return points, heights


def _split_at_antimeridian(points: list[list[float]]) -> list[list[list[float]]]:
    """[lon, lat, height] points as lines that each end on 180 degrees where the route crosses it."""
    lines = [points[:1]]
    for before, after in pairwise(points):
        if abs(after[0] - before[0]) > 180:
            edge = 180.0 if before[0] > 0 else -180.0
            span = after[0] + 2 * edge - before[0]
            share = (edge - before[0]) / span if span else 0.0
            crossing = [round(a + share * (b - a), DEGREE_DECIMALS) for a, b in zip(before[1:], after[1:], strict=True)]
            lines[-1].append([edge, *crossing])
            lines.append([[-edge, *crossing]])
        lines[-1].append(after)
    return lines
