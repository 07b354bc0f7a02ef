"""NumPy's .npy arrays."""

import tokenize
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.files._files import reading, replacing
from orbway.files._options import Options
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._labels import Label, as_labelled
from orbway.formats.raster._points import from_points
from orbway.formats.raster._stamp import Stamp, unchanged

MAGIC = b"\x93NUMPY"


def mapped(path: Path) -> Array:
    """The array, not yet read."""
    with reading(path), warnings.catch_warnings(action="ignore"):
        try:
            array: Array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, TypeError, OverflowError, SyntaxError, RecursionError, tokenize.TokenError) as error:
            raise FormatError(f"{path} is cut short, damaged or not an array of numbers: {error}") from None
    return array


def open_array(path: Path) -> Array:
    """A grid, or the six faces of a planet."""
    array = mapped(path)
    is_cube = array.ndim == 3 and array.shape[0] == 6 and array.shape[1] == array.shape[2]
    if array.ndim in (3, 4) and array.size and (array.dtype.kind == "b" or not is_cube):
        raise FormatError(
            f"{path} has shape {array.shape}, but must be a grid [y, x] or a planet's [6, n, n] of numbers. "
            "If it holds voxels, give " + keyword("kind", "voxels") + "."
        )
    if array.dtype.kind == "b":
        raise FormatError(
            f"{path} holds True and False, which could mean wall or open. Save costs, such as np.where(is_wall, 0, 10)."
        )
    if array.dtype.kind not in "iuf":
        raise FormatError(f"{path} holds {array.dtype}, but must hold numbers.")
    if array.size == 0 or not (array.ndim == 2 or is_cube):
        raise FormatError(f"{path} has shape {array.shape}, but must be a grid [y, x] or a planet's [6, n, n].")
    return array


def open_npy(path: Path, options: Options) -> Grid:
    array, name = open_array(path), str(path)
    if array.ndim != 2:
        raise FormatError(f"{path} has shape {array.shape}, but must be a grid indexed [y, x].")
    read = partial(_read_window, Stamp.of(path), options.nodata)
    grid = from_points(name, array, options) or Grid(name, array.shape[1], array.shape[0], read, kind="costs")
    return as_labelled(grid, Label(), options)


def open_faces(path: Path, options: Options) -> Array:
    """The six faces of a planet, with NaN for missing heights."""
    faces = open_array(path)
    if options.kind_or("costs") != "heights":
        return faces
    options.limit_cells(str(path), faces.size)
    grid = as_labelled(Grid.of(str(path), faces.reshape(-1, faces.shape[2]), options), Label(), options)
    return grid.read(slice(0, grid.height), slice(0, grid.width)).reshape(faces.shape)


def _read_window(stamp: Stamp, nodata: float | None, rows: slice, columns: slice) -> Array:
    # A mapping that was kept would hold every page that it had read, and crash the process if the file were cut.
    with unchanged([stamp]):
        return with_holes(open_array(stamp.path)[rows, columns], nodata)


def write_array(path: Path, array: Array) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        # np.save writes through a C stream of its own, and ignores a failure in closing that.
        stored = np.asarray(array, order="C")
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(stored))
        file.write(stored.reshape(-1).view(np.uint8).data)
