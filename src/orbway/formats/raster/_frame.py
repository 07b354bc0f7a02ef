"""A grid of cells on a map, and where their centres fall on a raster."""

from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats
from orbway.formats.raster._grid import Grid, Placement
from orbway.geometry._georeference import project

_SPACING = 16
"""Cells between points that are projected. Those between are interpolated, since a point takes 0.6 µs."""
_MOST_ERROR = 0.04
"""In pixels, at twice the spacing, and so four times what is left. A block that bends more is projected in full."""
_EDGE = 0.499


class Frame(NamedTuple):
    placement: Placement
    shape: tuple[int, int]
    crs: Any = None

    def is_pixels_of(self, grid: Grid) -> bool:
        same = (grid.placement, (grid.height, grid.width)) == (self.placement, self.shape)
        return same and grid.warp is None and self._shares_coordinates(grid)

    def inside(self, rows: range, columns: range) -> Bools:
        down, across = np.array(rows), np.array(columns)
        return np.outer((down >= 0) & (down < self.shape[0]), (across >= 0) & (across < self.shape[1]))

    def pixels(self, grid: Grid, rows: range, columns: range) -> tuple[Floats, Floats]:
        """Cells beyond the frame stand on its edge."""
        down, across = (
            np.clip(np.array(part), -_EDGE, size - 1 + _EDGE)
            for part, size in zip((rows, columns), self.shape, strict=True)
        )
        if self._shares_coordinates(grid):
            xs, ys = np.meshgrid(*grid.map_to_pixels(*self._on_map(down, across)))
        else:
            with np.errstate(invalid="ignore"):
                xs, ys = self._interpolated(grid, down, across)
        return grid.pixels_to_stored(xs, ys)

    def _shares_coordinates(self, grid: Grid) -> bool:
        return not (grid.crs and self.crs) or grid.crs is self.crs or bool(grid.crs == self.crs)

    def _on_map(self, rows: Array, columns: Array) -> tuple[Floats, Floats]:
        left, top, step_x, step_y = self.placement
        return left + (columns + 0.5) * step_x, top - (rows + 0.5) * step_y

    def _projected(self, grid: Grid, rows: Array, columns: Array) -> Floats:
        points = project(self.crs, grid.crs, *self._on_map(rows, columns))
        return np.stack(grid.map_to_pixels(points[..., 0], points[..., 1]))

    def _interpolated(self, grid: Grid, rows: Floats, columns: Floats) -> Floats:
        """The lattice of projected points is fixed to the frame, so that every window gives a cell the same place."""
        lattice, spans = [], []
        for cells in (rows, columns):
            before, share = np.divmod(cells / _SPACING, 1)
            first, last = int(before[0]) // 2 * 2, int(before[-1]) // 2 * 2 + 2
            lattice.append(np.arange(first, last + 1) * _SPACING)
            spans.append((before.astype(np.intp) - first, share))
        known = self._projected(grid, *np.meshgrid(*lattice, indexing="ij"))
        (above, down), (left, across) = spans
        lines = known[:, :, left] + np.diff(known, axis=2)[:, :, left] * across
        places: Floats = np.diff(lines, axis=1).take(above, axis=1)
        places *= down[:, None]
        places += lines.take(above, axis=1)
        if (bent := _bent_blocks(known)).any():
            row, column = np.nonzero(bent[np.ix_(above // 2, left // 2)])
            places[:, row, column] = self._projected(grid, rows[row], columns[column])
        return places


def _bent_blocks(known: Floats) -> Bools:
    """For each block of 3 × 3 lattice points, whether any middle one is not halfway between its neighbours."""
    across = np.abs(known[:, :, :-2:2] + known[:, :, 2::2] - 2 * known[:, :, 1::2]).max(axis=0) / 2
    down = np.abs(known[:, :-2:2] + known[:, 2::2] - 2 * known[:, 1::2]).max(axis=0) / 2
    errors = [across[:-2:2], across[1::2], across[2::2], down[:, :-2:2], down[:, 1::2], down[:, 2::2]]
    bent: Bools = ~(np.max(errors, axis=0) <= _MOST_ERROR)
    return bent
