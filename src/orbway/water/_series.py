"""Values that vary in time: a hydrograph, a tide or a hyetograph.

A series is rows of knots: a time in seconds since the first tick, the value then, and the sum over time up to then.
It is linear between them, and held past the ends. A value that never changes has one knot.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats, read_only
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument
from orbway.runtime._kernels import inline

Times = tuple[float, float]
"""From one time to another, in seconds since the first tick."""
TIME, VALUE, SUM = range(3)
_LONGEST = 1e12


def steady(value: float) -> Floats:
    return read_only(np.array([[0.0, value, 0.0]]))


def is_series(given: object) -> bool:
    return isinstance(given, list | tuple) or np.ndim(given) > 0  # type: ignore[arg-type]


def checked_series(name: str, given: object, now: float, low: float, high: float) -> Floats:
    """The knots of (seconds from `now`, value) pairs."""
    pairs = _checks.numbers(name, given)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InvalidValueError(
            argument(name) + " must be a number, or (seconds, value) pairs such as [(0, 0), (600, 40)], "
            f"not {_checks.shown(given)}."
        )
    times, values, is_time = now + pairs[:, 0], pairs[:, 1], np.array([True, False])
    _checks.refuse(name, pairs, is_time & ~(np.abs(pairs) <= _LONGEST), "a time is a finite number of seconds")
    _checks.refuse(name, pairs, ~is_time & ~((pairs >= low) & (pairs <= high)), f"a value is from {low:g} to {high:g}")
    early = np.diff(times, prepend=-np.inf) <= 0
    _checks.refuse(name, pairs, is_time & early[:, None], "each time must be later than the one before")
    if len(pairs) == 1:
        return steady(values[0])
    sums = np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2)
    return read_only(np.stack([times, values, np.append(0.0, sums)], 1))


def saved_series(state: Mapping[str, Any], key: str, rows: slice, low: float, high: float) -> Floats:
    """From an entry that holds the times and values of knots."""
    return checked_series(key, _saved.array(state, key, np.float64, (None, 2))[rows], 0.0, low, high)


def peak_of(knots: Floats, times: Times) -> float:
    """The greatest value between two times."""
    if len(knots) == 1:
        return float(knots[0, VALUE])
    first, end = np.searchsorted(knots[:, TIME], times)
    return float(max(knots[first:end, VALUE].max(initial=-np.inf), *(value_at(knots, time) for time in times)))


@inline
def _read(knots: Floats, time: float) -> tuple[float, float]:
    low, high = 0, len(knots)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if knots[middle, TIME] <= time else (low, middle)
    since, first = time - knots[low, TIME], knots[low, VALUE]
    value = first
    if since > 0 and high < len(knots):
        value += (knots[high, VALUE] - first) * since / (knots[high, TIME] - knots[low, TIME])
    return value, knots[low, SUM] + since * (first + value) / 2


@inline
def value_at(knots: Floats, time: float) -> float:
    return _read(knots, time)[0]


@inline
def sums_at(knots: Floats, times: Times) -> tuple[float, float]:
    return _read(knots, times[0])[1], _read(knots, times[1])[1]


@inline
def whole_units(factor: Any, sums: tuple[float, float]) -> Any:
    """What comes between two sums. Parts of a unit add up over time."""
    return max(np.floor(factor * sums[1]) - np.floor(factor * sums[0]), 0.0)
