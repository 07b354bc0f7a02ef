"""How much dearer a slope makes a step or a line, by its gradient: rise ÷ run."""

import functools
import math

import numpy as np

from orbway.base._arrays import Floats
from orbway.runtime._kernels import inline, routine, unsigned
from orbway.runtime._structs import Struct

_PER_UNIT, _STEEPEST = 1024, 2
"""The table's entries for each unit of gradient, and the gradient that it reaches either way."""
_ENTRIES = 2 * _STEEPEST * _PER_UNIT
_TOLERANCE = 1e-6
_ANCHOR, _FACTOR, _BELOW, _ABOVE = range(4)


class SlopeFactors(Struct):
    angles: Floats
    factors: Floats
    """The factor at each of the signed `angles`. It is linear between them, and constant past the ends."""
    table: Floats
    """Spares the arctangent. Each entry is two straight pieces that meet at an anchor: the gradient there, its
    factor, and how that changes below and above it. The factor is NaN where they wouldn't be accurate."""
    driven_below: float
    """The friction under which ground is driven, and counts as level. It is 0 for one who always walks."""


@functools.lru_cache(32)
def make_slope_factors(pairs: tuple[tuple[float, float], ...], driven_below: float = 0.0) -> SlopeFactors:
    """From sorted (angle, factor) pairs."""
    angles, factors = np.array(pairs, np.float64).T.copy()

    def exact(gradients: Floats) -> Floats:
        return np.asarray(np.interp(np.arctan(gradients), angles, factors))

    lows = np.arange(_ENTRIES) / _PER_UNIT - _STEEPEST
    highs, anchors, bends = lows + 1 / _PER_UNIT, lows.copy(), np.tan(angles)
    bends = bends[np.abs(bends) < _STEEPEST]
    entries = ((bends + _STEEPEST) * _PER_UNIT).astype(np.int64).clip(max=_ENTRIES - 1)
    anchors[entries] = bends
    at = exact(anchors)
    with np.errstate(invalid="ignore", divide="ignore"):
        below, above = (
            np.nan_to_num((exact(ends) - at) / (ends - anchors), posinf=0, neginf=0) for ends in (lows, highs)
        )
    rough = np.bincount(entries, minlength=_ENTRIES) > 1
    for ends, change in ((lows, below), (highs, above)):
        for share in (0.01, 0.5, 0.99):
            off = share * (ends - anchors)
            rough |= np.abs((at + off * change) / exact(anchors + off) - 1) > _TOLERANCE
    return SlopeFactors(
        angles, factors, np.stack([anchors, np.where(rough, np.nan, at), below, above], 1), driven_below
    )


@routine
def _by_angle(slopes: SlopeFactors, angle: float) -> float:
    low, high = 0, len(slopes.angles) - 1
    if not slopes.angles[low] < angle < slopes.angles[high]:
        return float(slopes.factors[low if angle <= slopes.angles[low] else high])
    while high - low > 1:
        middle = (low + high) >> 1
        if slopes.angles[middle] <= angle:
            low = middle
        else:
            high = middle
    share = (angle - slopes.angles[low]) / (slopes.angles[high] - slopes.angles[low])
    return float(slopes.factors[low] + share * (slopes.factors[high] - slopes.factors[low]))


@inline
def slope_factor(slopes: SlopeFactors, gradient: float) -> float:
    place = (gradient + _STEEPEST) * _PER_UNIT
    if 0 <= place < _ENTRIES:
        entry = unsigned(int(place))
        off = gradient - slopes.table[entry, _ANCHOR]
        factor = slopes.table[entry, _FACTOR] + off * slopes.table[entry, unsigned(_BELOW + (off > 0))]
        if not math.isnan(factor):
            return float(factor)
    return _by_angle(slopes, math.atan(gradient))
