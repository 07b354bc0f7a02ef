"""A flat world's cells, read from rasters a window at a time."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes
from orbway.base._errors import InvalidValueError
from orbway.base._messages import keyword
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._passages import closed_passage, rounded_down
from orbway.formats.raster._region import Region
from orbway.formats.raster._resample import Resampling
from orbway.formats.raster._values import Costs, Friction, Heights, Layer, MissingClassesError, Place
from orbway.geometry.resampling._sheets import View

FIELDS = {Heights: "ground", Costs: "costs", Friction: "friction"}
_STRIP_CELLS = 2**18


class Window(NamedTuple):
    """Arrays indexed [y, x], or None for what the rasters don't give. Each keeps its dtype in every window."""

    ground: Array | None = None
    """Metres, with NaN for a hole: float32 where the file's type allows, and otherwise float64."""
    costs: Bytes | None = None
    """With 0 for a wall."""
    friction: Array | None = None
    """float32, with NaN where nobody can walk."""

    @classmethod
    def of(cls, layers: Sequence[Layer], arrays: Sequence[Array]) -> "Window":
        return cls(**{FIELDS[type(layer)]: array for layer, array in zip(layers, arrays, strict=True)})


class FlatRaster:
    """The cells of a flat world. A cell has the same values in whichever window it is read.

    It can be pickled, forked and read from several threads. A value that isn't allowed is refused when it is read.
    """

    _sea_level: float | None = None

    def __init__(self, layers: Sequence[Layer], region: Region | None, sea_level: float | None = None) -> None:
        """Without a `region`, the grids have no place on a map, and their pixels are the cells."""
        first = layers[0].grid
        self.name, self.region, self.layers, self._sea_level = first.name, region, list(layers), sea_level
        self.shape = region.frame.shape if region else (first.height, first.width)
        self.origin = (0, 0) if region else first.origin
        """The x and y of the first cell. `read` counts from there."""

    @cached_property
    def resampling(self) -> Resampling | None:
        """None where the pixels are the cells."""
        if self.region is None or all(self.region.frame.is_pixels_of(layer.grid) for layer in self.layers):
            return None
        return Resampling(self.layers, self.region.frame, self._sea_level)

    def read(self, rows: slice, columns: slice) -> Window:
        """A window of at least one cell. As in NumPy, it ends at the world's edge."""
        return Window.of(self.layers, self._arrays(range(self.shape[0])[rows], range(self.shape[1])[columns]))

    def read_whole(self) -> Window:
        """Every cell. It is refused if they are too large to keep the passages."""
        height, width = self.shape
        if self.resampling:
            wholes = self._arrays(range(height), range(width))
            self._check_passages(self.resampling, wholes)
            return Window.of(self.layers, wholes)
        count, wholes, missing = max(_STRIP_CELLS // width, 1), [], list[MissingClassesError]()
        for top in range(0, height, count):
            try:
                strips = self._arrays(range(height)[top : top + count], range(width))
            except MissingClassesError as error:
                missing.append(error)
                continue
            wholes = wholes or [np.empty(self.shape, strip.dtype) for strip in strips]
            for whole, strip in zip(wholes, strips, strict=True):
                whole[top : top + count] = strip
        if missing:
            raise MissingClassesError.joined(missing)
        return Window.of(self.layers, wholes)

    def _arrays(self, rows: range, columns: range) -> list[Array]:
        if self.resampling:
            return self.resampling.read(rows, columns, self._place)
        window, place = (slice(rows.start, rows.stop), slice(columns.start, columns.stop)), self._place(rows, columns)
        return [layer.converted(np.ascontiguousarray(layer.grid.read(*window)), place) for layer in self.layers]

    def _place(self, rows: range, columns: range) -> Place:
        def place(grid: Grid, index: tuple[int, ...]) -> str:
            y, x = self.origin[1] + rows[index[0]], self.origin[0] + columns[index[1]]
            return f"{grid.name}, {grid.locate(y, x) if grid.locate and not self.region else f'cell ({x}, {y})'}"

        return place

    def _check_passages(self, resampling: Resampling, wholes: Sequence[Array]) -> None:
        assert self.region is not None
        for index, (layer, whole) in enumerate(zip(self.layers, wholes, strict=True)):
            if resampling.frame.is_pixels_of(layer.grid):
                continue
            views, is_open = partial(resampling.view, index), partial(_open, layer.is_open(whole))
            if closed := closed_passage(self.shape, views, partial(_passable, layer), is_open):
                size = self.region.cell_size
                raise InvalidValueError(
                    f"Cells of {size:.4g} m can't keep both the barriers of {layer.grid.name} and the passages between "
                    f"them, near cell ({closed.column}, {closed.row}). Give "
                    + keyword("cell_size", float(f"{rounded_down(size / closed.refinement):g}"))
                    + "."
                )


def _passable(layer: Layer, view: View) -> Bools:
    passable: Bools = ~np.isnan(layer.weights(layer.grid.stored.read(*view.window).ravel()))
    return passable


def _open(is_open: Bools, rows: range, columns: range) -> Bools:
    """No cell is open past the world's edge."""
    part = is_open[max(rows.start, 0) : rows.stop, max(columns.start, 0) : columns.stop]
    sides = zip((rows, columns), is_open.shape, strict=True)
    return np.pad(part, [(max(-at.start, 0), max(at.stop - size, 0)) for at, size in sides])
