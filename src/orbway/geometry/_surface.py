"""Distance, walkability and step cost for single positions, in any one unit."""

import math
from collections.abc import Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any

from orbway.base import _checks
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.base._messages import argument
from orbway.geometry._cubesphere import angle_between

MAX_WALKABLE_SLOPE = math.pi / 4
"""The default of `Walker.max_slope`: 45°, in radians."""
SLOPE_TOLERANCE = 1e-9
"""Slope limits are inclusive within this many radians."""

Position = Sequence[float] | Any


def exact_vector(name: str, vector: Position) -> tuple[Any, Any, Any]:
    """Three finite numbers, with integers kept at their full size."""
    try:
        x, y, z = vector
    except TypeError:
        raise InvalidTypeError(argument(name) + f" must be three numbers, not {_checks.shown(vector)}.") from None
    except ValueError:
        raise InvalidValueError(argument(name) + f" must be three numbers, not {_checks.shown(vector)}.") from None
    x, y, z = (int(part) if isinstance(part, Integral) else _checks.number(name, part) for part in (x, y, z))
    return x, y, z


def _rounded_difference(a: Any, b: Any) -> float:
    """Python's own subtraction rounds only once too, unless it makes a float of a large integer."""
    return float(a - b) + 0.0 if max(abs(a), abs(b)) <= 2**53 else float(Fraction(a) - Fraction(b))


def offset_from_center(name: str, position: Position, center: Position) -> tuple[float, float, float]:
    """`position - center`, subtracted exactly and only then rounded to floats."""
    pairs = zip(exact_vector(name, position), exact_vector("planet_center", center), strict=True)
    try:
        x, y, z = (_rounded_difference(part, middle) for part, middle in pairs)
    except OverflowError:
        raise InvalidValueError(f"{name} {_checks.shown(position)} is too far from the centre.") from None
    return x, y, z


def _direction(name: str, position: Position, center: Position = (0, 0, 0)) -> tuple[float, float, float]:
    x, y, z = offset_from_center(name, position, center)
    length = math.hypot(x, y, z)
    if length == 0:
        raise InvalidValueError(f"{name} {_checks.shown(position)} has no direction from {center}.")
    return x / length, y / length, z / length


def checked_slope(name: str, slope: object) -> float:
    """A slope limit in radians."""
    value = _checks.number(name, slope, 0)
    if value > math.pi / 2 + SLOPE_TOLERANCE:
        raise InvalidValueError(
            f"{name} is {value:g}, but slopes are radians, at most π/2. "
            f"For {value:g} degrees, pass math.radians({value:g})."
        )
    return value


def slope_factor(slope: float, slope_penalty: float) -> float:
    """How much dearer a step is for its slope, uphill or down."""
    return 1 + slope_penalty * abs(slope) / MAX_WALKABLE_SLOPE


def great_circle_distance(pos_a: Position, pos_b: Position, planet_center: Position, planet_radius: float) -> float:
    """The distance between two positions, along the surface at `planet_radius`.

    >>> round(great_circle_distance((5, 0, 0), (0, 7, 0), (0, 0, 0), 2.0), 4)
    3.1416
    """
    a, b = _direction("pos_a", pos_a, planet_center), _direction("pos_b", pos_b, planet_center)
    return _checks.positive("planet_radius", planet_radius) * float(angle_between(a, b))


def is_walkable(surface_normal: Position, gravity_direction: Position, max_slope: float = MAX_WALKABLE_SLOPE) -> bool:
    """Whether a surface's normal is within `max_slope` of up, which is against gravity."""
    x, y, z = _direction("gravity_direction", gravity_direction)
    tilt = float(angle_between(_direction("surface_normal", surface_normal), (-x, -y, -z)))
    return tilt <= checked_slope("max_slope", max_slope) + SLOPE_TOLERANCE


def edge_cost(
    from_height: float, to_height: float, surface_distance: float, slope_penalty_factor: float = 1.0
) -> float:
    """The cost of a step over plain ground.

    >>> edge_cost(0, 5, 5)
    10.0
    """
    rise = _checks.number("to_height", to_height) - _checks.number("from_height", from_height)
    distance = _checks.number("surface_distance", surface_distance, 0)
    penalty = _checks.number("slope_penalty_factor", slope_penalty_factor, 0)
    return distance * slope_factor(math.atan2(rise, distance), penalty)
