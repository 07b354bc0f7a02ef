"""A walker's limits on slope that depend on its heading: up, down and across."""

import functools
import math

from orbway.geometry._surface import SLOPE_TOLERANCE
from orbway.routing._walker import Walker
from orbway.runtime._kernels import inline
from orbway.runtime._structs import Struct


class Limits(Struct):
    up: float
    down: float
    across: float
    steepest: float
    """The tangents of `max_up`, `max_down`, `max_cross` and `max_slope`, or inf."""
    max_step: float
    """Metres of rise that are exempt from every limit on slope."""
    by_heading: bool
    """It has any of the first three."""
    one_way: bool
    """A step may be legal when the step back isn't."""


def gradient_limit(angle: float | None) -> float:
    """The greatest rise ÷ run within an inclusive limit."""
    return math.inf if angle is None or angle + SLOPE_TOLERANCE >= math.pi / 2 else math.tan(angle + SLOPE_TOLERANCE)


@functools.lru_cache(32)
def make_limits(walker: Walker) -> Limits:
    angles = (None,) * 3 if walker.boat else (walker.max_up, walker.max_down, walker.max_cross)
    up, down, across = map(gradient_limit, angles)
    steepest = gradient_limit(walker.max_slope)
    return Limits(
        up,
        down,
        across,
        steepest,
        (walker.max_step or 0.0) * (1 + SLOPE_TOLERANCE),
        min(up, down, across) < math.inf,
        min(up, steepest) != min(down, steepest),
    )


@inline
def may_climb(limits: Limits, rise: float, run: float) -> bool:
    """Whether a rise, or below 0 a fall, is within `max_up` and `max_down`."""
    return -limits.down * run <= rise <= limits.up * run or abs(rise) <= limits.max_step


@inline
def may_traverse(limits: Limits, gradient: tuple[float, float], heading: tuple[float, float]) -> bool:
    """Whether ground of this `horn_gradient` is within `max_cross` for one who heads along a `bearing`."""
    return abs(gradient[0] * heading[1] - gradient[1] * heading[0]) <= limits.across
