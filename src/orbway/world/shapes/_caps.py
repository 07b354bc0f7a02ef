"""The cells of a planet's face within some angle of points: a buffer on a sphere."""

import math
from collections.abc import Iterator

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._cubesphere import AXES, tangent_to_cell
from orbway.world.shapes._scan import Runs, counting

_QUARTER = math.pi / 2


def capped(face: int, cells: int, centres: Floats, paths: Ints, angle: float, all_touched: bool) -> Iterator[Runs]:
    """The cells on both sides of every border that a cap crosses, or else those whose own centres it holds.

    `centres` are unit vectors.
    """
    depth, along_u, along_v = AXES[face] @ centres.T
    if not all_touched:
        for index, row, lows, highs in _on_lines(depth, along_u, along_v, cells, angle, 0.5):
            yield Runs(paths[index], row, np.ceil(lows), np.floor(highs))
        return
    for index, border, firsts, lasts in _on_borders(depth, along_u, along_v, cells, angle):
        for row in (border - 1, border):
            yield Runs(paths[index], row.clip(0, cells - 1), firsts, lasts)
    # A cap may bulge into a column between two borders of rows.
    for index, border, firsts, _ in _on_borders(depth, along_v, along_u, cells, angle):
        yield Runs(paths[index], firsts, border - 1, border)


def _on_borders(depth: Floats, along: Floats, across: Floats, cells: int, angle: float) -> Iterator[tuple[Ints, ...]]:
    """Each cap and border that meet, and the first and last cell along it."""
    for index, border, *ends in _on_lines(depth, along, across, cells, angle, 0):
        yield index, border, *(np.rint(end).clip(0, cells - 1).astype(np.int64) for end in ends)


def _on_lines(
    depth: Floats, along: Floats, across: Floats, cells: int, angle: float, shift: float
) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Each cap and line that meet, and from where to where. Lines are great circles, `shift` cells past the borders."""
    tilt, off_axis, sine, step = np.arctan2(across, depth), np.hypot(across, depth), math.sin(angle), _QUARTER / cells
    is_narrow = (sine < off_axis) & (angle < _QUARTER)
    spread = np.where(is_narrow, np.arcsin(sine / np.maximum(off_axis, sine)), math.tau)
    equator = cells / 2 - shift
    lowest, highest = np.ceil((tilt - spread) / step + equator), np.floor((tilt + spread) / step + equator)
    for index, line in counting(lowest.clip(min=0), highest.clip(max=math.floor(cells - shift))):
        own_tilt = (line - equator) * step
        aside = off_axis[index] * np.sin(own_tilt - tilt[index])
        middle = np.arctan2(along[index], off_axis[index] * np.cos(own_tilt - tilt[index]))
        half = np.arctan2(np.sqrt((sine**2 - aside**2).clip(min=0)), math.cos(angle))
        end = np.arctan(np.cos(own_tilt))
        # A cap of more than a hemisphere can reach the face from behind as well.
        for turn in (0.0,) if angle < _QUARTER else (-math.tau, 0.0, math.tau):
            low, high = np.maximum(middle + turn - half, -end), np.minimum(middle + turn + half, end)
            met = low < high
            firsts, lasts = (tangent_to_cell(np.tan(arc[met]) / np.cos(own_tilt[met]), cells) for arc in (low, high))
            yield index[met], line[met], firsts, lasts
