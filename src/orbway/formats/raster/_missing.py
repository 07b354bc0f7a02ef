"""Stored values that stand for missing data, whether the file says so or not."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from orbway.base._arrays import Array, Bools
from orbway.formats.raster._grid import Grid

_FLOAT_FILL = 1e30
"""Floats beyond this are a fill value that the file forgot to declare."""
_SAME_FLOAT = 2.4e-7
"""As in GDAL, a float that is this close to the no-data value is that value."""
USUAL_FILLS = (
    *(-999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99_999, -999_999, -9_999_999, -32_767, -32_768),
    *(-(2**31), 1 - 2**31, 9999, 99_999, 999_999, 32_767, 65_535, 2**31 - 1, 2**32 - 1),
    *(-8888, -88_888, -1e10, 1e10, -1e15, 1e15, -1e20, 1e20, -1e30, 1e30),
)
_NEAR = 0.95
"""A usual fill is ground if other heights come this far toward it, as they do to -9,999 m in an ocean trench."""
_BLOCK, _MARGIN = 256, 16
"""That is judged in fixed blocks of the file, so that a pixel is the same in whichever window it is read."""


def drop_fill_values(values: Array, fills: Sequence[float | None], is_float: bool) -> None:
    """Put NaN for the stated no-data values, and for floats that can be nothing else."""
    for fill in fills:
        if fill is not None and abs(fill := float(fill)) <= _FLOAT_FILL:
            slack = abs(fill) * _SAME_FLOAT * is_float
            values[(values >= fill - slack) & (values <= fill + slack)] = np.nan
    if is_float and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > _FLOAT_FILL:
        values[np.abs(values) > _FLOAT_FILL] = np.nan


def without_invalid(grid: Grid, fills: Sequence[float], least: float, greatest: float) -> Grid:
    """With NaN for `fills`, and for values outside the valid range."""
    if not fills and (least, greatest) == (-math.inf, math.inf):
        return grid
    return replace(grid, read=partial(_read_valid, grid, fills, least, greatest))


def _read_valid(
    grid: Grid, fills: Sequence[float], least: float, greatest: float, rows: slice, columns: slice
) -> Array:
    values = grid.read(rows, columns)
    drop_fill_values(values, fills, True)
    with np.errstate(over="ignore"):
        values[(values < least - abs(least) * _SAME_FLOAT) | (values > greatest + abs(greatest) * _SAME_FLOAT)] = np.nan
    return values


def without_usual_fills(grid: Grid) -> Grid:
    """With NaN for a value such as -9999 that the file doesn't declare, where it is far beyond the other heights."""
    return replace(grid, read=_Unfilled(grid))


@dataclass(frozen=True, eq=False)
class _Unfilled:
    grid: Grid
    extents: dict[tuple[int, int], tuple[float, float]] = field(default_factory=dict)
    """The least and greatest ordinary value of each block that has had to be read."""

    def __call__(self, rows: slice, columns: slice) -> Array:
        values = self.grid.read(rows, columns)
        if (suspects := _suspects(values)) is None:
            return values
        for (top, down), (left, across) in itertools.product(_blocks(rows), _blocks(columns)):
            part, found = values[down, across], suspects[down, across]
            # The part at hand mostly proves that they are ground, if they are.
            if found.any() and _are_far(part[found], *_extent(part, found)).any():
                part[found & _are_far(part, *self._block_extent(top, left))] = np.nan
        return values

    def _block_extent(self, top: int, left: int) -> tuple[float, float]:
        if (top, left) not in self.extents:
            ends = (top, self.grid.height), (left, self.grid.width)
            block = self.grid.read(*(slice(max(at - _MARGIN, 0), min(at + _BLOCK + _MARGIN, end)) for at, end in ends))
            self.extents[top, left] = _extent(block, _suspects(block))
        return self.extents[top, left]


def _suspects(values: Array) -> Bools | None:
    """Where the values are usual fills, or None if their range shows that none is."""
    fills = np.array(USUAL_FILLS, values.dtype)
    fills = fills[(fills >= np.fmin.reduce(values, None)) & (fills <= np.fmax.reduce(values, None))]
    return np.isin(values, fills) if len(fills) else None


def _extent(values: Array, suspects: Bools | None) -> tuple[float, float]:
    others = values if suspects is None else values[~suspects]
    return float(np.fmin.reduce(others, None, initial=0)), float(np.fmax.reduce(others, None, initial=0))


def _are_far(values: Array, least: float, greatest: float) -> Bools:
    far: Bools = (values < least / _NEAR) | (values > greatest / _NEAR)
    return far


def _blocks(span: slice) -> list[tuple[int, slice]]:
    """Where each block starts in the grid, and its part of the window."""
    first = span.start or 0
    starts = range(first - first % _BLOCK, span.stop, _BLOCK)
    return [(start, slice(max(start - first, 0), start + _BLOCK - first)) for start in starts]
