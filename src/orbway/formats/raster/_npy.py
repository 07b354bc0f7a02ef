"""NumPy's .npy arrays."""

import tokenize
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from orbway._arrays import Array
from orbway._errors import FormatError
from orbway.formats._files import reading, replacing
from orbway.formats._options import Options
from orbway.formats.raster._grid import Grid, with_holes

MAGIC = b"\x93NUMPY"


def open_array(path: Path) -> Array:
    """The array, mapped and not yet read: a grid, or the six faces of a planet."""
    with reading(path), warnings.catch_warnings(action="ignore"):
        try:
            array: Array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, TypeError, OverflowError, SyntaxError, RecursionError, tokenize.TokenError) as error:
            raise FormatError(f"{path} is cut short, damaged or not an array of numbers: {error}") from None
    if array.dtype.kind == "b":
        raise FormatError(
            f"{path} holds True and False, which could mean wall or open. Save costs, such as np.where(is_wall, 0, 10)."
        )
    if array.dtype.kind not in "iuf":
        raise FormatError(f"{path} holds {array.dtype}, but must hold numbers.")
    is_cube = array.ndim == 3 and array.shape[0] == 6 and array.shape[1] == array.shape[2]
    if array.size == 0 or not (array.ndim == 2 or is_cube):
        raise FormatError(f"{path} has shape {array.shape}, but must be a grid [y, x] or a planet's [6, n, n].")
    return array


def open_npy(path: Path, options: Options) -> Grid:
    shape = open_array(path).shape
    if len(shape) != 2:
        raise FormatError(f"{path} has shape {shape}, but must be a grid indexed [y, x].")
    return Grid(str(path), shape[1], shape[0], _Mapped(path.absolute(), options.nodata), kind="costs")


@dataclass
class _Mapped:
    """Reads windows of a file. Pickled, it holds the path and not the values."""

    path: Path
    nodata: float | None

    @cached_property
    def _array(self) -> Array:
        return open_array(self.path)

    def __call__(self, rows: slice, columns: slice) -> Array:
        return with_holes(self._array[rows, columns], self.nodata)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Mapped, (self.path, self.nodata)


def write_array(path: Path, array: Array) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, array, allow_pickle=False)
