"""Giving each cell a value from rasters whose pixels aren't the cells.

Heights are interpolated, and costs come from the nearest pixel. That alone would lose whatever is thinner than a cell,
so the way between each two neighbouring centres is followed in the raster. If a barrier parts them, one of the two is
blocked. Open cells that share a side are then always joined in the raster, and a diagonal step needs such pairs.
A cheap road between two centres goes to one of them in the same way.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._pixels import NOWHERE, NUDGE, Box, Flood, blend, catch_lines, find_pixels, mark_near
from orbway.formats.raster._values import Heights, Layer

_HALO = 3
"""A cell's road depends on whether its neighbours are blocked, that on theirs, and that on what lies round those."""
_TILE = 512
_MOST_PIXELS = 2**22
"""That are read at a time."""
_BARRIER_ASIDE, _ROAD_ASIDE = 0.5, 1.0
"""In cells: how far to each side a line must go on. Asking more of roads keeps noise from passing for them."""


class Cells(Protocol):
    """A flat world, or a face of a planet. Rows and columns may run past its edges."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def inside(self, rows: range, columns: range) -> Bools:
        """Which are cells of the world."""

    def pixels(self, grid: Grid, rows: range, columns: range) -> tuple[Floats, Floats]:
        """The fractional stored column and row at the centre of each, in new arrays."""


class View(NamedTuple):
    """Where some cells lie on a raster."""

    grid: Grid
    xs: Floats
    ys: Floats
    box: Box

    @classmethod
    def of(cls, grid: Grid, cells: Cells, rows: range, columns: range, reach: tuple[float, float] = (1, 1)) -> "View":
        xs, ys = cells.pixels(grid, rows, columns)
        grid = grid.stored
        xs += NUDGE
        ys += NUDGE
        period = grid.period or 0
        if period:
            with np.errstate(invalid="ignore"):
                xs -= period * np.floor(xs / period)
        (left, right), (top, bottom) = _span(xs, reach[0], period or grid.width), _span(ys, reach[1], grid.height)
        if period and (left == 0 or right == period or 2 * (right - left) >= period):
            return cls(grid, xs, ys, Box(top, 0, bottom - top, period, period))
        return cls(grid, xs, ys, Box(top, left, bottom - top, right - left, 0))

    def read(self) -> Array:
        """The box's pixels in one row."""
        top, left, height, width, _ = self.box
        return self.grid.read(slice(top, top + height), slice(left, left + width)).ravel()

    def nearest(self) -> Ints:
        pixels = np.empty(self.xs.shape, np.int64)
        find_pixels(self.box, self.xs, self.ys, pixels)
        return pixels

    def lines(self, weights: Array, own: Array, strict: Bools, aside: float) -> Ints:
        """For each cell the pixel that `catch_lines` gives it, or NOWHERE."""
        caught = np.full(self.xs.shape, NOWHERE, np.int64)
        flood = Flood(np.zeros(len(weights), np.int32), np.empty(len(weights), np.int32))
        catch_lines(self.box, weights, self.xs, self.ys, own.astype(np.float32), strict, aside, flood, caught)
        return caught


def _span(places: Floats, reach: float, size: int) -> tuple[int, int]:
    """The pixels within `reach` of any of `places`, and at least one."""
    low, high = places.min(), places.max()
    if not math.isfinite(low) or not math.isfinite(high):
        finite = places[np.isfinite(places)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    first = min(max(math.floor(low - reach), 0), size - 1)
    return first, max(min(math.ceil(high + reach), size), first + 1)


def pixels_per_cell(grid: Grid, cells: Cells) -> tuple[float, float]:
    """The columns and the rows of `grid` that a usual cell spans, or 1 if it spans about one or less."""
    spans = []
    for down, across in np.ndindex(3, 3):
        row, column = (cells.shape[0] - 1) * (2 * down + 1) // 6, (cells.shape[1] - 1) * (2 * across + 1) // 6
        with np.errstate(invalid="ignore"):
            places = np.array(cells.pixels(grid, range(row, row + 2), range(column, column + 2)))
            spans.append(np.hypot(places[:, 0, 1] - places[:, 0, 0], places[:, 1, 0] - places[:, 0, 0]))
    x, y = np.median(np.nan_to_num(spans, posinf=0), axis=0).tolist()
    return (x if x > 1.05 else 1.0), (y if y > 1.05 else 1.0)


def resample(
    layers: Sequence[Layer], cells: Cells, rows: range, columns: range, reach: tuple[float, float] = (1.0, 1.0)
) -> list[Array]:
    """Each layer's stored values for some cells, with NaN for barriers. Heights are blended over `reach` pixels."""
    if max(len(rows), len(columns)) <= _TILE:
        wide = [range(part.start - _HALO, part.stop + _HALO) for part in (rows, columns)]
        views = [View.of(layer.grid, cells, wide[0], wide[1], reach) for layer in layers]
        if len(rows) * len(columns) <= _HALO**2 or all(v.box.height * v.box.width <= _MOST_PIXELS for v in views):
            tiles = _tile(layers, views, cells.inside(*wide), reach)
            return [tile[_HALO:-_HALO, _HALO:-_HALO] for tile in tiles]
    axis = int(len(columns) > len(rows))
    longer = (rows, columns)[axis]
    middle = _TILE * -(-len(longer) // (2 * _TILE)) if len(longer) > _TILE else len(longer) // 2
    halves = [
        resample(layers, cells, rows if axis else half, half if axis else columns, reach)
        for half in (longer[:middle], longer[middle:])
    ]
    return [np.concatenate(pair, axis) for pair in zip(*halves, strict=True)]


def _tile(layers: Sequence[Layer], views: Sequence[View], inside: Bools, reach: tuple[float, float]) -> list[Array]:
    stored = [view.read() for view in views]
    weights = [layer.weights(values) for layer, values in zip(layers, stored, strict=True)]
    barriers = [np.isnan(each) for each in weights]
    picked = [view.nearest() for view in views]
    for pixels, is_barrier in zip(picked, barriers, strict=True):
        if is_barrier.any():
            pixels[is_barrier[pixels]] = NOWHERE
    _keep_barriers(views, barriers, picked, inside)
    is_open, results = _open_cells(picked, inside), []
    for layer, view, values, weight, pixels in zip(layers, views, stored, weights, picked, strict=True):
        if not isinstance(layer, Heights):
            _keep_roads(view, weight, pixels, is_open)
        result = values.take(pixels)
        result[pixels == NOWHERE] = np.nan
        if isinstance(layer, Heights) and layer.is_blended:
            values[np.isinf(values)] = np.nan
            blend(view.box, values, view.xs, view.ys, *reach, result)
        results.append(result)
    return results


def _open_cells(picked: Sequence[Ints], inside: Bools) -> Bools:
    is_open: Bools = np.logical_and.reduce([inside, *(pixels != NOWHERE for pixels in picked)])
    return is_open


def _keep_barriers(views: Sequence[View], barriers: Sequence[Bools], picked: Sequence[Ints], inside: Bools) -> None:
    """Set `picked` to NOWHERE for the cells that must be blocked."""
    barred = [index for index, is_barrier in enumerate(barriers) if is_barrier.any()]
    if not barred:
        return
    is_open = _open_cells(picked, inside)
    for index in barred:
        # A way round one raster's barrier may run into another's.
        strict = np.zeros(inside.shape, bool)
        for other in set(barred) - {index}:
            mark_near(views[other].box, barriers[other], views[other].xs, views[other].ys, strict)
        cut = views[index].lines((~barriers[index]).astype(np.float32), is_open, strict, _BARRIER_ASIDE)
        picked[index][cut != NOWHERE] = NOWHERE


def _keep_roads(view: View, weights: Array, pixels: Ints, is_open: Bools) -> None:
    weights = np.where(np.isnan(weights), np.inf, weights)
    roads = view.lines(weights, np.where(is_open, weights[pixels], np.inf), np.zeros(is_open.shape, bool), _ROAD_ASIDE)
    np.copyto(pixels, roads, where=roads != NOWHERE)
