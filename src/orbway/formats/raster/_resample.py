"""Giving a frame's cells the values of rasters whose pixels aren't those cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from orbway.base._arrays import Array
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._values import Costs, Heights, Layer, MissingClassesError, Place
from orbway.geometry.resampling._pixels import NOWHERE
from orbway.geometry.resampling._sheets import Picks, Sheet, View, place_of, resample_sheets, tiles, with_halo
from orbway.world._cost import MAX_CELL_COST


@dataclass(frozen=True)
class Resampling:
    layers: Sequence[Layer]
    frame: Frame
    sea_level: float | None

    def read(self, rows: range, columns: range, place: Callable[[range, range], Place]) -> list[Array]:
        """Each layer's values for the world. `place` names the cells of some rows and columns in a refusal."""
        wholes: list[Array] = []
        missing: list[MissingClassesError] = []
        for down, across, views in tiles(self.views, rows, columns):
            try:
                parts = self._tile(views, down, across, place(down, across))
            except MissingClassesError as error:
                missing.append(error)
                continue
            wholes = wholes or [np.empty((len(rows), len(columns)), part.dtype) for part in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[place_of(down, rows), place_of(across, columns)] = part
        if missing:
            raise MissingClassesError.joined(missing)
        return wholes

    def views(self, rows: range, columns: range) -> list[View]:
        return [self.view(index, rows, columns) for index in range(len(self.layers))]

    def view(self, index: int, rows: range, columns: range) -> View:
        grid = self.layers[index].grid
        stored, places = grid.stored, self.frame.pixels(grid, rows, columns)
        return View.of(*places, self._spans[index], (stored.height, stored.width), stored.period or 0)

    @cached_property
    def _spans(self) -> list[tuple[float, float]]:
        return [_pixels_per_cell(layer.grid, self.frame) for layer in self.layers]

    def _tile(self, views: Sequence[View], rows: range, columns: range, place: Place) -> list[Array]:
        stored = [layer.grid.stored.read(*view.window).ravel() for layer, view in zip(self.layers, views, strict=True)]
        sheets = list(map(partial(self._sheet, place), self.layers, views, self._spans, stored))
        picks = resample_sheets(sheets, self.frame.inside(with_halo(rows), with_halo(columns)))
        return list(map(partial(_converted, place), self.layers, sheets, stored, picks))

    def _sheet(self, place: Place, layer: Layer, view: View, spans: tuple[float, float], stored: Array) -> Sheet:
        is_cells = self.frame.is_pixels_of(layer.grid)
        if not isinstance(layer, Heights):
            return Sheet(view, layer.weights(stored), are_heights=False, is_cells=is_cells)
        wide, high = (span if span > 1.05 else 1.0 for span in spans)
        return Sheet(view, layer.converted(stored, place), True, (wide, high), self.sea_level, is_cells)


def _converted(place: Place, layer: Layer, sheet: Sheet, stored: Array, picks: Picks) -> Array:
    """Only the pixels that cells take are checked."""
    if isinstance(layer, Heights):
        return picks.values
    taken = stored.take(picks.pixels)
    taken[picks.pixels == NOWHERE] = np.nan
    values, weights = layer.converted(taken, place), sheet.values.take(picks.pixels)
    if (is_spread := (picks.values != weights) & (picks.pixels != NOWHERE)).any():
        spread = values[is_spread] * (picks.values[is_spread].astype(np.float64) / weights[is_spread])
        values[is_spread] = np.rint(spread).clip(1, MAX_CELL_COST) if isinstance(layer, Costs) else spread
    return values


def _pixels_per_cell(grid: Grid, frame: Frame) -> tuple[float, float]:
    """The columns and the rows of `grid` that a usual cell spans."""
    spans = []
    for down, across in np.ndindex(3, 3):
        row, column = (frame.shape[0] - 1) * (2 * down + 1) // 6, (frame.shape[1] - 1) * (2 * across + 1) // 6
        with np.errstate(invalid="ignore"):
            places = np.array(frame.pixels(grid, range(row, row + 2), range(column, column + 2)))
            spans.append(np.hypot(places[:, 0, 1] - places[:, 0, 0], places[:, 1, 0] - places[:, 0, 0]))
    known = np.array(spans)[np.isfinite(spans).all(axis=1)]
    x, y = np.median(known, axis=0).tolist() if len(known) else (1.0, 1.0)
    return x, y
