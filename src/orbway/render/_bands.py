"""Dividing a field's costs, or a corridor's, into the bands that a picture shows."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument
from orbway.render._labels import exact, round_length, round_step, roundest, time_unit

_EVEN_BANDS, _UNEVEN_BANDS = 14, 9
_MOST_BREAKS = 100
_MOST_CROWDED = 0.4
"""Even bands are given up when one would hold over this share of the cells. Round one goal, the fullest holds 0.15."""
_CORRIDOR_PERCENT = np.array([1.0, 2, 5, 10, 20])


class Bands(NamedTuple):
    edges: Floats
    """Rising, in the unit of the values."""
    labels: list[str]
    title: str


def checked_breaks(name: str, breaks: ArrayLike | None, positive: bool = False) -> Floats:
    """Where bands end, in rising order. Only initial costs make a field negative."""
    ends = np.unique(_checks.numbers(name, breaks))
    if not (0 < len(ends) <= _MOST_BREAKS and np.isfinite(ends).all() and (ends[0] > 0 or not positive)):
        wanted = f"from 1 to {_MOST_BREAKS} finite numbers" + " over 0" * positive
        raise InvalidValueError(argument(name) + f" must be {wanted}, not {_checks.shown(breaks)}.")
    return ends


def field_bands(costs: Floats, breaks: Floats | None, in_metres: bool) -> Bands:
    edges = _edges(costs, breaks)
    if not in_metres:
        return Bands(edges, [exact(edge) for edge in edges], "Cost, in metres times friction")
    # In kilometres, small steps beside a large initial cost would be all decimals.
    largest = np.abs(edges).max() if np.diff(edges).min() >= 100 else 0
    return Bands(edges, [round_length(edge, largest) for edge in edges], "Cost, in metres of plain ground")


def time_bands(seconds: Floats, hours: Floats | None, speed: float | None) -> Bands:
    longest = np.abs(seconds[np.isfinite(seconds)]).max(initial=0)
    unit, symbol = time_unit(longest) if hours is None else (3600, "h")
    edges = _edges(seconds / unit, hours)
    labels = [f"{exact(float(f'{edge:.6g}'))} {symbol}" for edge in edges]
    return Bands(edges * unit, labels, "Travel time" if speed is None else f"Travel time at {speed:g} m/s")


def corridor_bands(best: float, percent: Floats | None) -> Bands:
    edges = np.append(0, _CORRIDOR_PERCENT if percent is None else percent)
    return Bands(best * (1 + edges / 100), [f"{edge:g}%" for edge in edges], "Cost over the best route's")


def _edges(values: Floats, breaks: Floats | None) -> Floats:
    finite = values[np.isfinite(values)]
    least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    if breaks is not None:
        start = min(least, 0.0, breaks[0])
        return np.append(start if start < breaks[0] else start - (abs(start) or 1), breaks)
    # The scale starts at 0 unless initial costs, or a view far from the goals, would waste it.
    least = 0.0 if 0 <= least <= most / 2 else least
    step = round_step((most - least or abs(most) or 1) / _EVEN_BANDS)
    first = math.floor(least / step)
    even = np.asarray(np.arange(first, max(math.ceil(most / step), first + 1) + 1) * step, np.float64)
    if len(finite) < 10 * _UNEVEN_BANDS or np.histogram(finite, even)[0].max() <= _MOST_CROWDED * len(finite):
        return even
    # Friction over several decades: bands of about equal area, which end on round numbers.
    shares = (np.arange(1, _UNEVEN_BANDS)[:, None] + [-0.3, 0.3]) / _UNEVEN_BANDS
    inner = [roundest(low, high) for low, high in np.quantile(finite, shares).tolist() if high - low > 1e-9 * abs(high)]
    edges = [even[0], *inner, even[-1]]
    return np.array([edges[0], *(high for low, high in pairwise(edges) if high > low)]) if inner else even
