"""Whether a flat raster is held whole or read by window, and what must be known of it for the latter."""

import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from orbway.base._errors import LimitError
from orbway.base._messages import keyword
from orbway.files._options import DEFAULT_MAX_BYTES, DEFAULT_MAX_CELLS, Options
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._values import Costs, Friction, MissingClassesError
from orbway.formats.raster._windows import FlatRaster
from orbway.store._sources import TILE
from orbway.world._construction import DEFAULT_MEMORY_BUDGET, MOST_CELLS, PagedRaster, checked_budget
from orbway.world._globe import least_resampled

_MOST_STREAMED = 10**10
"""Going through so many cells takes minutes."""
_WINDOW_TILES = 16
_SMALLER = "Give " + keyword("bounds") + " or a larger " + keyword("cell_size")


def budget_for(raster: FlatRaster, options: Options) -> int | None:
    """The memory that the world may take, or None for any. Refuses a raster past a limit that the user gave."""
    grid, cells = raster.layers[0].grid, math.prod(raster.shape)
    pixels = [layer.grid.width * layer.grid.height for layer in raster.layers]
    if options.max_cells is not None:
        options.limit_cells(grid.name, pixels[0], "Read a part with " + keyword("bounds"))
        options.limit_cells(f"{grid.name}, resampled,", cells, _SMALLER)
    if options.max_bytes is not None:
        for layer in raster.layers:
            layer.grid.limit_bytes(options)
    if max(raster.shape) > MOST_CELLS:
        raise LimitError(f"{grid.name} would be over {MOST_CELLS:,} cells across, which is the limit. {_SMALLER}.")
    if options.memory_budget is not None:
        return checked_budget(options.memory_budget)
    is_large = max(pixels[0], cells) > (options.max_cells or DEFAULT_MAX_CELLS)
    return DEFAULT_MEMORY_BUDGET if is_large or 8 * max(pixels) > (options.max_bytes or DEFAULT_MAX_BYTES) else None


def windows(action: str, height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Rows and columns that cover a grid, in runs of whole tiles. Refuses at once a grid that would take hours."""
    if height * width > _MOST_STREAMED:
        raise LimitError(
            f"{action} means reading {height * width:,} cells, and the limit is {_MOST_STREAMED:,}. "
            "Load a part with " + keyword("bounds") + "."
        )
    sides = (height, TILE), (width, _WINDOW_TILES * TILE)
    rows, columns = ([slice(at, min(at + step, size)) for at in range(0, size, step)] for size, step in sides)
    return itertools.product(rows, columns)


def paged(raster: FlatRaster) -> PagedRaster:
    """Reads the costs and the friction through once, and so refuses any value that isn't allowed."""
    least_cost, least_friction = None, 1.0
    for layer in raster.layers:
        if isinstance(layer, Costs) and (least := _least(layer)) < math.inf:
            least_cost = least_resampled(int(least)) if raster.resampling else int(least)
        elif isinstance(layer, Friction) and (least := _least(layer)) < math.inf:
            least_friction = least
    return PagedRaster(raster, least_cost, least_friction)


def _least(layer: Costs | Friction) -> float:
    """Of the file's own pixels. Resampling gives no cell less."""
    grid, least, missing = layer.grid.stored, math.inf, list[MissingClassesError]()
    for rows, columns in windows(f"Checking {grid.name}", grid.height, grid.width):
        try:
            stored = np.ascontiguousarray(grid.read(rows, columns))
            least = min(least, layer.least(layer.converted(stored, partial(_pixel, grid, rows, columns))))
        except MissingClassesError as error:
            missing.append(error)
    if missing:
        raise MissingClassesError.joined(missing)
    return least


def _pixel(stored: Grid, rows: slice, columns: slice, grid: Grid, index: tuple[int, ...]) -> str:
    y, x = stored.origin[1] + rows.start + index[0], stored.origin[0] + columns.start + index[1]
    return f"{grid.name}, {stored.locate(y, x) if stored.locate else f'pixel ({x}, {y})'}"
