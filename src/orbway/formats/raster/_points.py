"""A grid that is written as a list of points, with x, y and a value on each row."""

from dataclasses import replace

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import FormatError
from orbway.files._options import Options
from orbway.formats.raster._grid import Grid, Placement

_LEAST_SIDE = 3
"""Without headings, fewer could be a narrow grid of costs that happen not to repeat."""
_LEAST_FILLED = 0.25
_EVEN = 0.05
"""In steps: coordinates that are this close to a lattice were only rounded."""


def from_points(name: str, table: Array, options: Options, is_headed: bool = False) -> Grid | None:
    """The grid of rows of (x, y, value), or None if the table is itself a grid. Scattered points are refused."""
    if not is_headed and (table.shape[1] != 3 or len(table) < _LEAST_SIDE**2):
        return None
    table = np.asarray(table, np.float64)
    if not (is_placed := np.isfinite(table[:, :2]).all(axis=1)).all():
        if is_headed:
            raise FormatError(f"{name} is a list of points, and point {is_placed.argmin() + 1} lacks a coordinate.")
        return None
    if (across := _lattice(table[:, 0])) and (down := _lattice(-table[:, 1])):
        (columns, step_x), (rows, step_y) = across, down
        height, width = int(rows.max()) + 1, int(columns.max()) + 1
        is_dense = len(table) >= _LEAST_FILLED * height * width
        # The columns of a narrow grid rise and fall together, where a lattice has many points in each row and column.
        is_wide = is_headed or (min(height, width) >= _LEAST_SIDE and len(table) > 2 * max(height, width))
        if is_dense and is_wide and len(np.unique(rows * width + columns)) == len(table):
            options.limit_cells(name, width * height)
            values = np.full((height, width), np.nan)
            values[rows, columns] = table[:, 2]
            left, top = float(table[:, 0].min()) - step_x / 2, float(table[:, 1].max()) + step_y / 2
            return replace(Grid.of(name, values, options), placement=Placement(left, top, step_x, step_y))
    if is_headed or _are_scattered(table):
        raise FormatError(
            f"{name} is a list of points that don't fill a regular grid, but a map is a grid of cells. "
            "Make a raster of them, as with gdal_grid."
        )
    return None


def _lattice(coordinates: Floats) -> tuple[Ints, float] | None:
    """Each one's number along an evenly spaced axis, and the step."""
    gaps = np.diff(distinct := np.unique(coordinates))
    if not len(gaps) or not np.ptp(distinct) <= gaps.min() * len(coordinates):
        return None
    step = float(np.ptp(distinct) / np.rint(gaps / gaps.min()).sum())
    numbers = (coordinates - distinct[0]) / step
    return (np.rint(numbers).astype(np.int64), step) if np.abs(numbers - np.rint(numbers)).max() <= _EVEN else None


def _are_scattered(table: Floats) -> bool:
    """Whether each column keeps to a range of its own, and x and y vary apart, as no neighbouring cells do."""
    lows, highs = np.fmin.reduce(table), np.fmax.reduce(table)
    order = np.argsort(lows)
    if not (highs[order[:-1]] < lows[order[1:]]).all():
        return False
    xs, ys = table[:, 0], table[:, 1]
    return bool(np.ptp(xs - ys) > max(np.ptp(xs), np.ptp(ys)) / 2 and min(len(np.unique(xs)), len(np.unique(ys))) > 4)
