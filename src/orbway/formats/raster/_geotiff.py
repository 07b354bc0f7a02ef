"""Writing a GeoTIFF, a strip of rows at a time."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from orbway.base._arrays import Array
from orbway.formats._files import replacing
from orbway.formats.raster._crs import gdal_errors
from orbway.formats.raster._grid import Placement
from orbway.geometry._georeference import rasterio_module

_STRIP_CELLS = 2**17


def write_geotiff(
    path: Path,
    strip: Callable[[slice], Array],
    shape: tuple[int, int],
    placement: Placement,
    crs: Any,
    skew: tuple[float, float] = (0, 0),
    dtype: str = "float64",
    nodata: float = np.nan,
) -> None:
    """Write the rows that `strip` gives, with NaN in place of inf. `skew` is b and d of a turned raster's transform.

    They aren't compressed, which would take several times as long and save a quarter of such floats.
    """
    rasterio, (height, width), (left, top, step_x, step_y) = rasterio_module(), shape, placement
    count = min(max(_STRIP_CELLS // width, 1), height)
    profile = {"driver": "GTiff", "width": width, "height": height, "count": 1, "dtype": dtype, "nodata": nodata}
    profile |= {"crs": crs, "transform": rasterio.Affine(step_x, skew[0], left, skew[1], -step_y, top)}
    profile |= {"blockysize": count, "streamable_output": True}
    with replacing(path) as scratch, scratch.open("wb") as file, gdal_errors(f"{path} can't be written"):
        stream = _Stream(file)
        with rasterio.open("stream.tif", "w", opener=stream.opener, **profile) as dataset:
            for first in range(0, height, count):
                values = strip(slice(first, first + count))
                window = ((first, first + len(values)), (0, width))
                stored = np.where(np.isinf(values), np.nan, values) if values.dtype.kind == "f" else values
                dataset.write(stored[None], window=window)
                stream.check()
        stream.check(np.dtype(dtype).itemsize * width * height)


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
