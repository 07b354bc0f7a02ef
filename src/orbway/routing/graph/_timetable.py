"""When cells close, as a filter on steps.

A step holds both its cells until it ends, so both must close after that. Cells never open, so to be early never
hurts and waiting never helps: a search from the start that passes over the steps which end too late is exact.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Floats, Ints, read_only
from orbway.runtime._kernels import inline, routine
from orbway.runtime._structs import Struct
from orbway.store._layout import Layout, column_indices, column_of, level_index_of, node_rank


class Timetable(Struct):
    """Seconds for a whole `grid`, or for a list of cells. Any other cell never closes."""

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


NO_TIMETABLE = Timetable(read_only(np.zeros((0, 0, 0, 0))), 0, np.zeros(0, np.int64), np.zeros(0), 1.0, 0.0, False)


@routine
def closing_time(layout: Layout, timetable: Timetable, node: int) -> float:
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
def time_after(timetable: Timetable, metres: Any) -> Any:
    return timetable.depart + metres / timetable.speed


@inline
def in_time(layout: Layout, timetable: Timetable, a: int, b: int, metres: float) -> bool:
    """Whether two cells are still open when a way has cost so much."""
    closes = min(closing_time(layout, timetable, a), closing_time(layout, timetable, b))
    return bool(time_after(timetable, metres) < closes)
