"""The outline of a world: flat or round, its size, and where its cells lie in space."""

import math
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, side_by_side
from orbway.geometry._cubesphere import Vector, angle_between, cells_to_directions, components
from orbway.runtime._kernels import inline

NORTH, EAST, SOUTH, WEST = 0, 1, 2, 3
SIDES = 4
DIRECTIONS = 8
# The four sides, then the corner clockwise of each. Within a face, `direction ^ 2` leads back.
STEP_U = np.array([0, 1, 0, -1, 1, 1, -1, -1])
STEP_V = np.array([-1, 0, 1, 0, -1, 1, 1, -1])


class Shape(NamedTuple):
    """A flat world is one face whose (u, v) count from its origin."""

    is_planet: bool
    width: int
    height: int
    cell_width: float
    radius: float
    origin_x: int
    origin_y: int
    lowest_level: int
    levels: int
    level_height: float


@inline
def distance_between(shape: Shape, a: Vector, b: Vector) -> Any:
    """Horizontal metres between two surface points.

    A point is a unit direction on a planet and (u, v, 1) on a flat world. On both, the straight way between
    two points runs through their weighted means, so one piece of code can follow it.
    """
    if shape.is_planet:
        return shape.radius * angle_between(a, b)
    return shape.cell_width * np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


def planet_cell_width(radius: float, cells: int) -> float:
    return radius * math.pi / (2 * cells)


def ground_shape(shape: Shape) -> tuple[int, ...]:
    """The shape of an array with one value for each column."""
    return (6, shape.height, shape.width) if shape.is_planet else (shape.height, shape.width)


def indices_to_cells(shape: Shape, face: Array, u: Array, v: Array, level: Array) -> Ints:
    """Rows as users see them: (face, u, v, level) or (x, y, level)."""
    parts = (face, u, v, level) if shape.is_planet else (u + shape.origin_x, v + shape.origin_y, level)
    return side_by_side(*parts, dtype=np.int64)


def cells_to_surface_points(shape: Shape, cells: Array) -> Floats:
    if shape.is_planet:
        return cells_to_directions(cells[..., 0], cells[..., 1], cells[..., 2], shape.width)
    return side_by_side(cells[..., 0] - shape.origin_x, cells[..., 1] - shape.origin_y, 1)


def surface_points_to_positions(shape: Shape, points: Array, elevations: Array) -> Floats:
    if shape.is_planet:
        return np.asarray(points * (shape.radius + elevations)[..., None])
    x, y = points[..., 0] + shape.origin_x, points[..., 1] + shape.origin_y
    return side_by_side(x * shape.cell_width, y * shape.cell_width, elevations)


def running_distances(shape: Shape, points: Array) -> Floats:
    """Horizontal metres from the first of a chain of points to each."""
    distances = np.zeros(len(points))
    np.cumsum(distance_between(shape, components(points[:-1]), components(points[1:])), out=distances[1:])
    return distances
