"""How far the ground's normal leans from up."""

import math

from orbway._arrays import Floats, Ints
from orbway._kernels import inline, kernel, routine, wide
from orbway.geometry._shape import EAST, NORTH, SOUTH, WEST, distance_between
from orbway.store._terrain import NO_COLUMN, Layout, column_spot


@routine
def column_distance(layout: Layout, column: int, other: int) -> float:
    """Horizontal metres between the centres of two columns."""
    return float(distance_between(layout.shape, column_spot(layout, column), column_spot(layout, other)))


@inline
def _gradient(layout: Layout, ground: Floats, column: int, direction: int, max_step: float) -> float:
    """Rise over run toward one neighbour; 0 where it is missing or within `max_step`."""
    other = wide(layout.neighbor[column, direction])
    if other == NO_COLUMN:
        return 0.0
    rise = float(ground[other] - ground[column])
    return rise / column_distance(layout, column, other) if abs(rise) > max_step else 0.0


@routine
def ground_slope(layout: Layout, ground: Floats, column: int, steepest: bool, max_step: float) -> float:
    """The angle between a column's normal and up.

    On each axis it takes the gentler of the two one-sided slopes, or none on a crest or in a dip, so that
    a cliff's foot, its rim and a narrow pass stay walkable. With `steepest` it takes the steeper one.
    """
    squares = 0.0
    for forward, backward in ((EAST, WEST), (SOUTH, NORTH)):
        ahead = _gradient(layout, ground, column, forward, max_step)
        behind = -_gradient(layout, ground, column, backward, max_step)
        if steepest:
            squares += max(abs(ahead), abs(behind)) ** 2
        elif ahead * behind > 0:
            squares += min(abs(ahead), abs(behind)) ** 2
    return math.atan(math.sqrt(squares)) if squares else 0.0


@kernel
def ground_slopes(layout: Layout, ground: Floats, columns: Ints, out: Floats) -> None:
    for index, column in enumerate(columns):
        hole = math.isnan(ground[column])
        out[index] = math.nan if hole else ground_slope(layout, ground, column, False, 0.0)
