"""How far the ground's normal leans from up."""

import math

from orbway.base._arrays import Floats, Ints
from orbway.geometry._cubesphere import NORMAL, U_AXIS, V_AXIS, Vector, along_axis
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST
from orbway.runtime._kernels import inline, kernel, routine
from orbway.store._layout import CHUNK_BITS, NO_COLUMN, Layout, column_point, neighbor_of, step_length, tick_of
from orbway.store._terrain import Ground, ground_at

SLOPE_RULES = ("gentlest", "steepest", "horn")
GENTLEST, STEEPEST, HORN = range(3)
_IN_ONE_LINE = 1e-2
"""Neighbours whose spread across is less than about this share of their spread along show no slope across."""


@inline
def rise_and_run(layout: Layout, ground: Ground, column: int, direction: int) -> tuple[float, float]:
    """Metres up and across to a neighbour. The rise is NaN where that is missing or a hole."""
    other = neighbor_of(layout, column, direction)
    if other == NO_COLUMN:
        return math.nan, 1.0
    run = step_length(layout, column, other, direction) * layout.shape.cell_width
    return ground_at(ground, other) - ground_at(ground, column), run


@routine
def _gradient(layout: Layout, ground: Ground, column: int, direction: int, max_step: float) -> float:
    """Rise over run toward one neighbour; 0 where it is missing or within `max_step`."""
    rise, run = rise_and_run(layout, ground, column, direction)
    return rise / run if abs(rise) > max_step else 0.0


@routine
def bearing(layout: Layout, column: int, a: Vector, b: Vector) -> tuple[float, float]:
    """The way from one surface point to another, as a unit vector on two square axes that are level at a column."""
    way = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    x, y = way[0], way[1]
    if layout.shape.is_planet:
        face, u, v = (
            layout.corner[column >> CHUNK_BITS, 0],
            tick_of(layout, column, 0, 0),
            tick_of(layout, column, 1, 0),
        )
        along_u, along_v, out = (
            along_axis(face, U_AXIS, way),
            along_axis(face, V_AXIS, way),
            along_axis(face, NORMAL, way),
        )
        x, y = along_u - u * out, ((1 + u * u) * along_v - u * v * along_u - v * out) / math.sqrt(1 + u * u + v * v)
    length = math.sqrt(x * x + y * y)
    return x / length, y / length


@routine
def step_bearing(layout: Layout, column: int, direction: int) -> tuple[float, float]:
    """The `bearing` of a neighbour that exists."""
    other = neighbor_of(layout, column, direction)
    return bearing(layout, column, column_point(layout, column), column_point(layout, other))


@routine
def horn_gradient(layout: Layout, ground: Ground, column: int, max_step: float) -> tuple[float, float]:
    """The ground's rise for each metre along the axes of `bearing`, by Horn's method.

    His 3 × 3 formula is the least-squares plane in which the four sides count double. Fitting that plane also serves
    where the formula doesn't: beside an edge or a hole, and on a planet, whose cells aren't square.
    """
    xx = xy = yy = xz = yz = 0.0
    for direction in range(DIRECTIONS):
        rise, run = rise_and_run(layout, ground, column, direction)
        if not math.isnan(rise):
            x, y = step_bearing(layout, column, direction)
            weight, gradient = run * run * (2 if direction < SIDES else 1), rise / run if abs(rise) > max_step else 0.0
            xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
            xz, yz = xz + weight * x * gradient, yz + weight * y * gradient
    determinant, trace = xx * yy - xy * xy, xx + yy
    if determinant > _IN_ONE_LINE * trace * trace:
        return (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
    return (xz / trace, yz / trace) if trace else (0.0, 0.0)


@routine
def ground_gradient(layout: Layout, ground: Ground, column: int, rule: int, max_step: float) -> float:
    """The tangent of the angle between a column's normal and up.

    On each axis GENTLEST takes the gentler of the two one-sided slopes, or none on a crest or in a dip, so that
    a cliff's foot, its rim and a narrow pass stay walkable. STEEPEST takes the steeper one.
    """
    if rule == HORN:
        x, y = horn_gradient(layout, ground, column, max_step)
        return math.sqrt(x * x + y * y)
    squares = 0.0
    for forward, backward in ((EAST, WEST), (SOUTH, NORTH)):
        ahead = _gradient(layout, ground, column, forward, max_step)
        behind = -_gradient(layout, ground, column, backward, max_step)
        if rule == STEEPEST:
            squares += max(abs(ahead), abs(behind)) ** 2
        elif ahead * behind > 0:
            squares += min(abs(ahead), abs(behind)) ** 2
    return math.sqrt(squares)


@kernel
def ground_slopes(layout: Layout, ground: Ground, columns: Ints, rule: int, out: Floats) -> None:
    for index, column in enumerate(columns):
        hole = math.isnan(ground_at(ground, column))
        out[index] = math.nan if hole else math.atan(ground_gradient(layout, ground, column, rule, 0.0))


def usual_slope_rule(is_real: bool) -> str:
    """A game's walkers may stand on a rim. On real ground a limit means what it does in a GIS."""
    return "horn" if is_real else "gentlest"
