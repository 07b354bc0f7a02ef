"""A flat world's cells, read from rasters a window at a time."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes
from orbway.base._messages import keyword
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._passages import closed_passage, rounded_down
from orbway.formats.raster._region import Region
from orbway.formats.raster._resample import pixels_per_cell, resample
from orbway.formats.raster._values import Costs, Friction, Heights, Layer, MissingClassesError

_STRIP_CELLS = 2**18
_RESAMPLED_ROWS = 256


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
        fields = {Heights: "ground", Costs: "costs", Friction: "friction"}
        return cls(**{fields[type(layer)]: array for layer, array in zip(layers, arrays, strict=True)})


class FlatRaster:
    """The cells of a flat world. A cell has the same values in whichever window it is read.

    It can be pickled, forked and read from several threads. A value that isn't allowed is refused when it is read.
    """

    def __init__(self, layers: Sequence[Layer], region: Region | None) -> None:
        """Without a `region`, the grids have no place on a map, and their pixels are the cells."""
        first = layers[0].grid
        self.name, self.region = first.name, region
        self.shape = region.frame.shape if region else (first.height, first.width)
        self.origin = (0, 0) if region else first.origin
        """The x and y of the first cell. `read` counts from there."""
        as_stored = [region is None or region.frame.is_pixels_of(layer.grid) for layer in layers]
        self._frame = None if region is None or all(as_stored) else region.frame
        self.layers = [
            replace(layer, is_blended=False) if is_same and isinstance(layer, Heights) else layer
            for layer, is_same in zip(layers, as_stored, strict=True)
        ]
        self._resampled = [not is_same for is_same in as_stored]
        self._reach = pixels_per_cell(first, self._frame) if self._frame else (1.0, 1.0)

    def read(self, rows: slice, columns: slice) -> Window:
        """A window of at least one cell. As in NumPy, it ends at the world's edge."""
        return Window.of(self.layers, self._arrays(range(self.shape[0])[rows], range(self.shape[1])[columns]))

    def read_whole(self) -> Window:
        """Every cell, with a warning if resampling has closed a passage."""
        height, width = self.shape
        count = _RESAMPLED_ROWS if self._frame else max(_STRIP_CELLS // width, 1)
        wholes: list[Array] = []
        missing: list[MissingClassesError] = []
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
        self._warn_of_closed_passages(wholes)
        return Window.of(self.layers, wholes)

    def _arrays(self, rows: range, columns: range) -> list[Array]:
        if self._frame:
            stored = resample(self.layers, self._frame, rows, columns, self._reach)
        else:
            window = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
            stored = [layer.grid.read(*window) for layer in self.layers]

        def place(grid: Grid, index: tuple[int, ...]) -> str:
            y, x = self.origin[1] + rows[index[0]], self.origin[0] + columns[index[1]]
            return f"{grid.name}, {grid.locate(y, x) if grid.locate and not self.region else f'cell ({x}, {y})'}"

        return [
            layer.converted(np.ascontiguousarray(values), place)
            for layer, values in zip(self.layers, stored, strict=True)
        ]

    def _warn_of_closed_passages(self, wholes: Sequence[Array]) -> None:
        if self.region is None:
            return
        for layer, whole, is_resampled in zip(self.layers, wholes, self._resampled, strict=True):
            if is_resampled and (closed := closed_passage(layer, self.region.frame, partial(_open, layer, whole))):
                size = self.region.cell_size
                warnings.warn(
                    f"In cells of {size:.4g} m, the barriers of {layer.grid.name} close a passage that the file has, "
                    f"near cell ({closed.column}, {closed.row}). "
                    "To keep it, give "
                    + keyword("cell_size", float(f"{rounded_down(size / closed.refinement):g}"))
                    + ".",
                    stacklevel=2,
                )


def _open(layer: Layer, whole: Array, rows: range, columns: range) -> Bools:
    """Which cells the layer leaves open. None is past the world's edge."""
    part = layer.is_open(whole[max(rows.start, 0) : rows.stop, max(columns.start, 0) : columns.stop])
    beyond = [
        (max(-at.start, 0), max(at.stop - size, 0)) for at, size in zip((rows, columns), whole.shape, strict=True)
    ]
    return np.pad(part, beyond)
