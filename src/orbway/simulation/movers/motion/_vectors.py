"""Arithmetic on surface points and on the vectors between them, for the movers' kernels."""

import math
from typing import Any

from orbway.geometry._cubesphere import NORMAL, U_AXIS, V_AXIS, Vector, along_axis
from orbway.geometry._shape import Shape
from orbway.runtime._kernels import inline, unsigned
from orbway.store._layout import CHUNK_BITS, Layout, column_of, column_point, tick_of

ZERO = (0.0, 0.0, 0.0)


@inline
def vector(field: Any) -> Vector:
    """The value of a record's field of three floats."""
    return field[0], field[1], field[2]


@inline
def put(field: Any, value: Vector) -> None:
    field[0], field[1], field[2] = value


@inline
def plus(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@inline
def scaled(a: Vector, times: float) -> Vector:
    return a[0] * times, a[1] * times, a[2] * times


@inline
def dot(a: Vector, b: Vector) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


@inline
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def miss_of(place: Vector, way: Vector) -> float:
    """How close a walk along `way` comes to a place. Both are from the walk's start."""
    along = dot(place, way)
    return norm(plus(place, way, -min(along / dot(way, way), 1.0) if along > 0 else 0.0))


@inline
def metres_per_unit(shape: Shape) -> float:
    """The length on the ground of a vector of length 1 between points."""
    return shape.radius if shape.is_planet else shape.cell_width


@inline
def on_surface(shape: Shape, place: Vector) -> Vector:
    """The surface point under a place."""
    return scaled(place, 1 / norm(place)) if shape.is_planet else place


@inline
def centre_of(layout: Layout, node: int) -> Vector:
    return column_point(layout, column_of(layout, node))


@inline
def _from_middle(layout: Layout, column: int, axis: int, along: float) -> float:
    middle = tick_of(layout, column, axis, 0)
    border = tick_of(layout, column, axis, 1 if along > middle else -1)
    return float((along - middle) / (2 * abs(border - middle)))


@inline
def place_in_cell(layout: Layout, column: int, point: Vector) -> tuple[float, float]:
    """How far a point is from a column's centre along u and v, in cells. The borders are at ±½."""
    along_u, along_v = point[0], point[1]
    if layout.shape.is_planet:
        face = layout.corner[column >> CHUNK_BITS, 0]
        scale = 1 / along_axis(face, NORMAL, point)
        along_u, along_v = along_axis(face, U_AXIS, point) * scale, along_axis(face, V_AXIS, point) * scale
    return _from_middle(layout, column, 0, along_u), _from_middle(layout, column, 1, along_v)


@inline
def _side_of(layout: Layout, column: int, axis: int, along: float, scale: float) -> int:
    return (along >= scale * tick_of(layout, column, axis, 1)) - (along < scale * tick_of(layout, column, axis, -1))


@inline
def sides_of_cell(layout: Layout, column: int, place: Vector) -> tuple[int, int]:
    """Whether a place is before (-1), within (0) or past (1) a column, along u and v. It needn't be on the surface.

    Every mover waits for this in every tick, so it takes no division.
    """
    along_u, along_v, scale = place[0], place[1], 1.0
    if layout.shape.is_planet:
        face = unsigned(layout.corner[unsigned(column >> CHUNK_BITS), 0])
        along_u, along_v = along_axis(face, U_AXIS, place), along_axis(face, V_AXIS, place)
        scale = along_axis(face, NORMAL, place)
    return _side_of(layout, column, 0, along_u, scale), _side_of(layout, column, 1, along_v, scale)


@inline
def cell_length(shape: Shape) -> float:
    """A cell's width, between points."""
    return shape.cell_width / metres_per_unit(shape)


@inline
def along_ground(shape: Shape, direction: Vector, point: Vector) -> Vector:
    """The part of a direction that is level at a point."""
    return plus(direction, point, -dot(direction, point)) if shape.is_planet else (direction[0], direction[1], 0.0)


@inline
def right_of(shape: Shape, heading: Vector, point: Vector) -> Vector:
    # A flat world's y runs south, so that turning its up over keeps movers to their right there too.
    up = point if shape.is_planet else (0.0, 0.0, -1.0)
    return (
        heading[1] * up[2] - heading[2] * up[1],
        heading[2] * up[0] - heading[0] * up[2],
        heading[0] * up[1] - heading[1] * up[0],
    )
