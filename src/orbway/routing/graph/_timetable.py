"""When cells close, and when a forecast has them grow dearer.

A step holds both its cells until it ends, so both must close after that. Cells never open or grow cheaper, so to be
early never hurts and waiting never helps: a search that passes over the steps which end too late is exact.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, read_only
from orbway.runtime._kernels import inline, routine, unsigned
from orbway.runtime._structs import Struct
from orbway.store._layout import Layout, column_indices, column_of, level_index_of, node_rank

RISES = 2
COURSE = np.dtype([("closes", np.float32), ("rises", np.float32, RISES), ("costs", np.uint8, RISES)], align=True)
"""A cell's future: the seconds at which it closes, those at which its cost rises, in order, and its costs from then."""


class Timetable(Struct):
    """Seconds for a whole `grid`, for a list of cells, or from a forecast. Any other cell never closes."""

    grid: Floats
    """[level, face, v, u]"""
    first_level: int
    """The index of the level that the grid starts with."""
    ranks: Ints
    """Those of the listed cells, sorted."""
    times: Floats
    speed: float
    depart: float
    applies: bool
    course: Array
    """[node], from a forecast."""
    last: float
    """No cell changes later, where that is known."""
    horizon: float
    """A backward search counts down from this time. With 0 it ignores time."""


NO_TIMETABLE = Timetable(
    read_only(np.zeros((0, 0, 0, 0))),
    0,
    np.zeros(0, np.int64),
    np.zeros(0),
    1.0,
    0.0,
    False,
    np.zeros(0, COURSE),
    0.0,
    0.0,
)


@routine
def _given_time(layout: Layout, timetable: Timetable, node: int) -> float:
    level = level_index_of(layout, node) - timetable.first_level
    if 0 <= level < len(timetable.grid):
        face, u, v = column_indices(layout, column_of(layout, node))
        return float(timetable.grid[level, face, v, u])
    rank, low, high = node_rank(layout, node), 0, len(timetable.ranks)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if timetable.ranks[middle] < rank else (low, middle)
    return float(timetable.times[low]) if low < len(timetable.ranks) and timetable.ranks[low] == rank else math.inf


@inline
def closing_time(layout: Layout, timetable: Timetable, node: int) -> float:
    if len(timetable.course):
        return np.float64(timetable.course[unsigned(node)].closes)
    return _given_time(layout, timetable, node)


@inline
def time_after(timetable: Timetable, metres: Any) -> Any:
    return timetable.depart + metres / timetable.speed


def seeks_shelter(timetable: Timetable) -> bool:
    """Whether a goal has to stay open for good."""
    return len(timetable.course) > 0 or timetable.horizon > 0
