"""Writing a GeoTIFF, a strip of rows at a time."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from orbway._arrays import Floats
from orbway.formats._files import replacing
from orbway.formats.raster._crs import gdal_errors
from orbway.formats.raster._grid import Placement
from orbway.geometry._georeference import rasterio_module

_STRIP_CELLS = 2**17


def write_geotiff(
    path: Path, strip: Callable[[slice], Floats], shape: tuple[int, int], placement: Placement, crs: Any
) -> None:
    """Write the rows that `strip` gives, with no data in place of inf.

    They aren't compressed, which would take several times as long and save a quarter of such floats.
    """
    rasterio, (height, width), (left, top, step_x, step_y) = rasterio_module(), shape, placement
    count = min(max(_STRIP_CELLS // width, 1), height)
    profile = {"driver": "GTiff", "width": width, "height": height, "count": 1, "dtype": "float64", "nodata": np.nan}
    profile |= {"crs": crs, "transform": rasterio.Affine(step_x, 0, left, 0, -step_y, top)}
    profile |= {"blockysize": count, "streamable_output": True}
    with replacing(path) as scratch, scratch.open("wb") as file, gdal_errors(f"{path} can't be written"):
        stream = _Stream(file)
        with rasterio.open("stream.tif", "w", opener=stream.opener, **profile) as dataset:
            for first in range(0, height, count):
                values = strip(slice(first, first + count))
                window = ((first, first + len(values)), (0, width))
                dataset.write(np.where(np.isinf(values), np.nan, values)[None], window=window)
                stream.check()
        stream.check(8 * width * height)


class _Stream(io.RawIOBase):
    """Python writes GDAL's bytes, because GDAL can let a full disk pass in silence."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._written = file, 0
        self._error: BaseException | None = None

    def opener(self, name: str, mode: str = "r") -> "_Stream":
        if "w" not in mode:
            raise FileNotFoundError(name)
        return self

    def write(self, content: Any) -> int:
        try:
            if self._error is None:
                self._written += self._file.write(content)
        except BaseException as error:
            # It can't be raised through GDAL.
            self._error = error
        return len(content)

    def tell(self) -> int:
        return self._written

    def check(self, least: int = 0) -> None:
        """Raise what went wrong in writing."""
        if self._error is not None:
            raise self._error
        if self._written < least:
            raise OSError("it was cut short")
