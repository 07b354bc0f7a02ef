"""Opening a file or an object as a grid, whatever its format."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._files import checked_path
from orbway.files._options import LIMITS, OVERLAYS, Options
from orbway.formats._detection import format_of
from orbway.formats.raster import _esri_ascii, _gdal, _npy, _png, _zip
from orbway.formats.raster._grid import Grid
from orbway.formats.tables import _csv_grid

MAIN = "path"
"""The name of the main grid, beside those of the overlays."""
GRID_FORMAT_OPTIONS = {
    "npy": set(),
    "csv": {"decimal", "encoding"},
    "ascii": {"decimal", "encoding"},
    "png": {"band"},
    "raster": _gdal.OPTIONS,
    "zip": _gdal.OPTIONS | {"decimal", "encoding"},
}
OWN_NODATA = {"costs": "cost_nodata", "friction": "friction_nodata"}


def is_xarray(source: object) -> bool:
    return _comes_from(source, "xarray", "DataArray", "Dataset", "DataTree")


def is_raster(source: object) -> bool:
    return is_xarray(source) or _comes_from(source, "rasterio._base", "DatasetBase")


def _comes_from(source: object, module: str, *classes: str) -> bool:
    """A module that nobody has imported has made no objects."""
    return isinstance(source, tuple(getattr(sys.modules.get(module), name, ()) for name in classes))


def settled(source: Any, options: Options, is_main: bool = True) -> tuple[Any, Options]:
    """What to read in place of an object: a copy of one band of a DataArray, or the file behind some datasets."""
    if is_xarray(source):
        from orbway.formats.raster._xarray import plane_of

        return plane_of(source, options, is_main), options
    return (is_raster(source) and _gdal.file_behind(source, options)) or (source, options)


def open_grid(name: str, source: Any, options: Options, is_main: bool = True) -> Grid:
    """The grid of a file's path, a DataArray or an open dataset, which messages call by the argument's `name`."""
    source, options = settled(source, options, is_main)
    if isinstance(source, Grid):
        return source
    if is_xarray(source):
        from orbway.formats.raster._xarray import open_plane

        return open_plane(source, options)
    if is_raster(source):
        return _gdal.open_dataset(source, options, is_main)
    path = checked_path(name, source)
    return _open_grid(path, format_of(path), options, is_main)


def _open_grid(path: Path, form: str, options: Options, is_main: bool = True) -> Grid:
    match form:
        case "npy":
            return _npy.open_npy(path, options)
        case "csv":
            return _csv_grid.open_csv(path, options, options.kind_or("costs") == "costs")
        case "ascii":
            return _esri_ascii.open_ascii(path, options)
        case "png":
            table = {"costs": options.cost_table, "friction": options.friction_table}.get(options.kind or "")
            return _png.open_png(path, options, holds_classes=table is not None)
        case "zip":
            return _zip.open_zipped(path, options, partial(_open_unpacked, path, options, is_main))
        case "raster":
            return _gdal.open_raster(path, options, is_main=is_main)
    raise InvalidValueError(
        keyword(options.kind or "like") + f" must be a raster or a grid of numbers, and {path} is neither."
    )


def _open_unpacked(archive: Path, options: Options, is_main: bool, file: Path) -> Grid:
    if (form := format_of(file)) not in GRID_FORMAT_OPTIONS:
        raise FormatError(f"{archive} is an archive with no raster or grid in it: {file.name} is neither.")
    return _open_grid(file, form, options, is_main)


def open_overlays(options: Options) -> dict[str, Grid]:
    return {option: open_overlay(option, source, options) for option, source in options.given(OVERLAYS).items()}


def open_overlay(option: str, source: Any, options: Options) -> Grid:
    """A grid to lay over the heights. The options that describe the main file don't apply to it."""
    shared = options.given({"cost_table", "friction_table", "cell_size", "decimal", "encoding", *LIMITS})
    own = Options(kind=option, nodata=getattr(options, OWN_NODATA[option]), **shared)
    if isinstance(source, str | os.PathLike | Grid) or is_raster(source):
        return open_grid(option, source, own, is_main=False)
    is_numeric = isinstance(source, np.ndarray) and source.dtype.kind in "iuf"
    array = source if is_numeric else _checks.numbers(option, source)
    if array.ndim != 2:
        raise InvalidValueError(f"{option} has shape {array.shape}, but must be a grid indexed [y, x].")
    # A paged world goes on reading it, and mustn't see the caller's later changes.
    return Grid.of(option, array.copy() if array.flags.writeable else array, own)
