"""How far the ground's normal leans from up."""

import math

from orbway._arrays import Floats, Ints
from orbway._kernels import inline, kernel, routine
from orbway.geometry._shape import EAST, NORTH, SOUTH, WEST
from orbway.store._layout import NO_COLUMN, Layout, neighbor_of, step_length
from orbway.store._terrain import Ground, ground_at


@inline
def rise_and_run(layout: Layout, ground: Ground, column: int, direction: int) -> tuple[float, float]:
    """Metres up and across to a neighbour. The rise is NaN where that is missing or a hole."""
    other = neighbor_of(layout, column, direction)
    if other == NO_COLUMN:
        return math.nan, 1.0
    run = step_length(layout, column, other, direction) * layout.shape.cell_width
    return ground_at(ground, other) - ground_at(ground, column), run


@inline
def _gradient(layout: Layout, ground: Ground, column: int, direction: int, max_step: float) -> float:
    """Rise over run toward one neighbour; 0 where it is missing or within `max_step`."""
    rise, run = rise_and_run(layout, ground, column, direction)
    return rise / run if abs(rise) > max_step else 0.0


@routine
def ground_gradient(layout: Layout, ground: Ground, column: int, steepest: bool, max_step: float) -> float:
    """The tangent of the angle between a column's normal and up.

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
    return math.sqrt(squares)


@kernel
def ground_slopes(layout: Layout, ground: Ground, columns: Ints, out: Floats) -> None:
    for index, column in enumerate(columns):
        hole = math.isnan(ground_at(ground, column))
        out[index] = math.nan if hole else math.atan(ground_gradient(layout, ground, column, False, 0.0))
