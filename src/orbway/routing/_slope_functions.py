"""Published functions for the cost of walking on a slope, as tables for `Walker.slope_cost`."""

import math
from collections.abc import Callable

SlopeTable = tuple[tuple[float, float], ...]

_DEAREST = 20_000
_MEASURED = -0.45, 0.45
"""The gradients of Minetti's treadmill."""


def _table(cost: Callable[[float], float], *bends: float) -> SlopeTable:
    """From a cost by gradient, with further entries at the gradients where it bends."""
    slopes = sorted([*map(math.atan, bends), *(math.radians(quarter / 4) for quarter in range(-240, 241))])
    return tuple((slope, min(cost(math.tan(slope)) / cost(0), _DEAREST)) for slope in slopes)


def _polynomial(x: float, *coefficients: float) -> float:
    return sum(coefficient * x**power for power, coefficient in enumerate(coefficients))


def _minetti(gradient: float) -> float:
    # Past what was measured the polynomial turns negative, so there the cost goes by the height gained or lost.
    measured = min(max(gradient, _MEASURED[0]), _MEASURED[1])
    return _polynomial(measured, 2.5, 19.6, 51.9, -76.8, -58.7, 280.5) * (gradient / measured if gradient else 1)


TOBLER = _table(lambda gradient: math.exp(3.5 * (abs(gradient + 0.05) - 0.05)), -0.05)
"""Tobler's hiking function as a `slope_cost`: walking time against level ground, from 60° down to 60° up."""

HERZOG = _table(lambda gradient: _polynomial(gradient, 1.64, 19.825, 93.419, -78.199, -517.39, 278.19, 1337.8))
"""Herzog's polynomial of the sixth degree as a `slope_cost`: the energy of walking against level ground."""

MINETTI = _table(_minetti, *_MEASURED)
"""Minetti's energy of walking against level ground, as a `slope_cost`. Past about 24° it grows in proportion."""

SLOPE_FUNCTIONS = {"tobler": TOBLER, "herzog": HERZOG, "minetti": MINETTI}
