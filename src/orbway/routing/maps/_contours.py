"""The part of a grid whose values are at most some level, as polygons. Its cells' centres are at whole numbers."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats
from orbway.files.vector._shapes import shapely_module

_TILE = 256
"""Cells along the side of a part that is contoured at once, at about 200 bytes each."""
_HAIR = 1e-5
_ROUNDING = 1e-7
"""A value this much above a level is within it. One that is exactly on it would give rings with no area."""


def half_cell_values(ringed: Floats) -> Floats:
    """Values at the centres, sides and corners of the cells within a ring of others: the mean of the finite ones there.

    With these, an area reaches right up to a wall or the map's edge, and doesn't stop at the last centre.
    """
    finite = np.isfinite(ringed)
    sums = []
    for part in (np.where(finite, ringed, 0.0), finite.astype(np.float64)):
        doubled = part.repeat(2, axis=0).repeat(2, axis=1)
        rows = doubled[1:-2] + doubled[2:-1]
        sums.append(rows[:, 1:-2] + rows[:, 2:-1])
    values: Floats = np.divide(sums[0], sums[1], out=np.full(sums[0].shape, np.nan), where=sums[1] > 0)
    # Two cells that meet only at a corner may lie on both sides of a wall, and the far one must gain nothing.
    falling, rising = finite[:-1, :-1] & finite[1:, 1:], finite[:-1, 1:] & finite[1:, :-1]
    row, column = np.nonzero((falling | rising) & (sums[1][::2, ::2] == 2))
    lean = rising[row, column].astype(np.intp)
    values[2 * row, 2 * column] = np.maximum(ringed[row, column + lean], ringed[row + 1, column + 1 - lean])
    values[1::2, 1::2] = ringed[1:-1, 1:-1]
    return values


def areas_within(read: Callable[[range, range], Floats], rows: range, columns: range, levels: Floats) -> list[Any]:
    """A geometry for each level. `read` gives the values of a window, which may reach one cell past the grid."""
    shapely, contourpy = shapely_module(), _checks.optional_module("contourpy", "geo", "Drawing isochrones")
    pieces: list[list[Any]] = [[] for _ in levels]
    for top, left in product(rows[::_TILE], columns[::_TILE]):
        bottom, right = min(top + _TILE, rows.stop), min(left + _TILE, columns.stop)
        values = read(range(top - 1, bottom + 1), range(left - 1, right + 1))
        least, greatest, generator = values.min(), values.max(), None
        for level, found in zip((levels + np.abs(levels) * _ROUNDING).tolist(), pieces, strict=True):
            if greatest <= level and np.isfinite(least):
                found.append(shapely.box(left - 0.5, top - 0.5, right - 0.5, bottom - 0.5))
            elif least <= level:
                # A masked centre takes exactly the four quarters of its cell with it.
                generator = generator or contourpy.contour_generator(
                    z=half_cell_values(values), corner_mask=False, fill_type="OuterOffset"
                )
                for points, offsets in zip(*generator.filled(-np.inf, level), strict=True):
                    shell, *holes = np.split(_unpinched(points, offsets) / 2 + (left - 0.5, top - 0.5), offsets[1:-1])
                    if len(shell) > 3:
                        found.append(mended(shapely.Polygon(shell, [hole for hole in holes if len(hole) > 3])))
    return [shapely.union_all(found) for found in pieces]


def _unpinched(points: Floats, offsets: Array) -> Floats:
    """Closed rings, rounded off by a hair where two walls meet by their corners and make them touch.

    That is invalid, and Shapely takes minutes to mend thousands of holes.
    """
    firsts, lasts = offsets[:-1].astype(np.intp), offsets[1:].astype(np.intp) - 1
    before = np.roll(points, 1, axis=0)
    before[firsts] = points[lasts - 1]
    keys = points[:, 0] + 1j * points[:, 1]
    keys[lasts] = np.nan
    _, slots, counts = np.unique(keys, return_inverse=True, return_counts=True, equal_nan=False)
    moved: Floats = points + _HAIR * (counts[slots, None] > 1) * (before + np.roll(points, -1, axis=0) - 2 * points)
    moved[lasts] = moved[firsts]
    return moved


def mended(area: Any) -> Any:
    """Valid, as a ring that touches itself isn't, and with no parts that have collapsed to lines."""
    return area if area.is_valid else shapely_module().make_valid(area, method="structure", keep_collapsed=False)
