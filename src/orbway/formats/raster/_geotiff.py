"""Writing a GeoTIFF, a part at a time, and knowing one of a world without a map again."""

import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from orbway.base._arrays import Array
from orbway.files._files import read_start, replacing
from orbway.formats.raster._grid import Grid, Placement
from orbway.geometry._crs import gdal_errors, horizontal
from orbway.geometry._georeference import rasterio_module

_STRIP_CELLS = 2**17
_POSITIONS = {"ORBWAY_COORDINATES": "positions"}
"""Marks the file of a world without a map, in which y grows with the rows."""
_NOTES = ".aux.xml"
"""GDAL's side file for what a format can't hold, such as a coordinate system with a turned pole."""
_SIDE_FILES = (_NOTES, ".aux", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".vat.dbf", ".vat.cpg", "w")
"""After a raster's whole name: its statistics, overviews, mask, table of values and world file."""


def holds_positions(tags: Mapping[Any, Any], transform: Sequence[float]) -> bool:
    a, b, _, d, e, _ = transform[:6]
    return all(tags.get(key) == value for key, value in _POSITIONS.items()) and a == e > 0 and not (b or d)


def by_positions(grid: Grid, transform: Sequence[float]) -> Grid:
    """With no place on a map, and with the cells that the saved world had."""
    size, _, left, _, _, top = transform[:6]
    return replace(grid, transform=tuple(transform[:6]), origin=(round(left / size + 0.5), round(top / size + 0.5)))


def write_geotiff(
    path: Path,
    strip: Callable[[slice], Array],
    shape: tuple[int, int],
    placement: Placement,
    crs: Any,
    skew: tuple[float, float] = (0, 0),
    dtype: str = "float64",
    nodata: float = np.nan,
    is_on_map: bool = True,
) -> None:
    """Write the rows that `strip` gives, with NaN in place of inf. `skew` is b and d of a turned raster's transform.

    They aren't compressed, which would take several times as long and save a quarter of such floats.
    """
    (height, width), (left, top, step_x, step_y) = shape, placement
    count = min(max(_STRIP_CELLS // width, 1), height)
    transform = rasterio_module().Affine(step_x, skew[0], left, skew[1], -step_y, top)
    # Streaming is quicker, but GDAL misplaces the pixels of a streamed file that has tags.
    layout = {"blockysize": count, "streamable_output": is_on_map}
    with open_geotiff(path, shape, transform, crs, dtype, nodata, is_on_map, layout) as write:
        for first in range(0, height, count):
            write(first, 0, strip(slice(first, first + count)))


@contextmanager
def open_geotiff(
    path: Path,
    shape: tuple[int, int],
    transform: Any,
    crs: Any,
    dtype: str,
    nodata: float,
    is_on_map: bool,
    layout: Mapping[str, Any],
) -> Iterator[Callable[[int, int, Array], None]]:
    """Gives a function that writes values from a row and a column. `path` changes only if the block ends well."""
    profile = {"driver": "GTiff", "width": shape[1], "height": shape[0], "count": 1, "dtype": dtype, "nodata": nodata}
    profile |= {"crs": horizontal(crs), "transform": transform, **layout}
    side_files = dict[Path, bytes | None].fromkeys(_side_files(path))

    def write(top: int, left: int, values: Array) -> None:
        stored = np.where(np.isinf(values), np.nan, values) if values.dtype.kind == "f" else values
        with stream.checked():
            dataset.write(stored[None], window=((top, top + len(values)), (left, left + values.shape[1])))

    with (
        replacing(path, side_files) as scratch,
        scratch.open("w+b") as file,
        gdal_errors(f"{path} can't be written", GDAL_PAM_ENABLED=True),
    ):
        stream = _Stream(file)
        with stream.checked(), rasterio_module().open("stream.tif", "w", opener=stream.opener, **profile) as dataset:
            if not is_on_map:
                dataset.update_tags(**_POSITIONS)
            try:
                yield write
            except BaseException:
                # GDAL fills all that is missing when it closes a file, which may be many gigabytes.
                stream.discard()
                raise
        if stream.notes.content:
            side_files[path.with_name(path.name + _NOTES)] = stream.notes.content


def _side_files(path: Path) -> list[Path]:
    """Those that would describe an earlier file of this name. A .prj file may be a shapefile's, and is left."""
    names = {path, path.resolve()}
    endings = [ending for each in _SIDE_FILES for ending in (each, each.upper())]
    files = [each.with_name(each.name + ending) for each in names for ending in endings]
    files += [each.with_suffix(ending) for each in names for ending in (".tfw", ".TFW")]
    for pyramids in (each.with_suffix(".aux") for each in names):
        # Erdas's overviews name the raster that they are for.
        if os.path.isfile(pyramids) and (start := read_start(pyramids)).startswith(b"EHFA"):
            files += [pyramids] * (os.fsencode(path.name) in start)
    return files


class _Notes(io.BytesIO):
    """GDAL closes it."""

    content = b""

    def close(self) -> None:
        self.content = self.content if self.closed else self.getvalue()
        super().close()


class _Stream(io.RawIOBase):
    """Python writes GDAL's bytes, because GDAL can let a full disk pass in silence.

    An error can't be raised through GDAL. It is kept, and GDAL goes on as if all were well.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position, self._size = file, 0, 0
        self._error: BaseException | None = None
        self._is_wanted = True
        self.notes = _Notes()

    def discard(self) -> None:
        self._is_wanted = False

    def opener(self, name: str, mode: str = "r") -> "_Stream | _Notes":
        if "w" not in mode:
            raise FileNotFoundError(name)
        if name.endswith(_NOTES):
            self.notes = _Notes()
            return self.notes
        return self

    def write(self, content: Any) -> int:
        self._attempt(self._file.write, content)
        self._size = max(self._size, self.seek(len(content), os.SEEK_CUR))
        return len(content)

    def read(self, size: int = -1) -> bytes:
        content: bytes = self._attempt(self._file.read, size) or b""
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        self._attempt(self._file.truncate, self._size)
        return self._size

    def _attempt(self, action: Callable[[Any], Any], argument: Any) -> Any:
        try:
            if self._error is None and self._is_wanted:
                self._file.seek(self._position)
                return action(argument)
        except BaseException as error:
            self._error = error
        return None

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Raise what went wrong in the block, in place of whatever GDAL made of it."""
        try:
            yield
        finally:
            if self._error is not None:
                raise self._error
