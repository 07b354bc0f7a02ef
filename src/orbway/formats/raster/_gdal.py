"""Whatever rasterio opens: GeoTIFF, NetCDF, labelled PDS and more."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from orbway._arrays import Array, Floats
from orbway._errors import FormatError, InvalidValueError
from orbway.formats._files import replacing
from orbway.formats._options import Options
from orbway.formats.raster._crs import affine, body_of, gdal_errors, rasterio_module
from orbway.formats.raster._grid import Grid, Placement, with_holes

OPTIONS = frozenset({"band", "variable"})
_METRES_IN = {
    r"f(ee|oo)?t|international.foot": 0.3048,
    r"us.?(survey.?)?f(ee|oo)?t|f(ee|oo)?t.?us": 1200 / 3937,
    r"km|kilomet(er|re)s?": 1000.0,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
}
_FLOAT_FILL = 1e30
"""Floats beyond this are a fill value that the file forgot to declare."""


def open_raster(path: Path, options: Options) -> Grid:
    # An absolute path can't be mistaken for a URL or for one of GDAL's prefixes.
    source = str(path.absolute())
    with _opened(path, source) as dataset:
        source = _chosen_variable(path, dataset, options.variable) or source
    with _opened(path, source) as dataset:
        band = _chosen_band(path, dataset, options.band)
        width, height, crs, transform = dataset.width, dataset.height, dataset.crs, dataset.transform
        is_as_stored = options.height_scale is not None or options.kind == "costs"
        unit = 1.0 if is_as_stored else _metres_in_unit(path, dataset, band)
        scale, offset = dataset.scales[band - 1] * unit, dataset.offsets[band - 1] * unit
        # Lunar archives store distances from the centre, by an offset of one radius.
        if (body := body_of(crs)) and math.isclose(offset, body.radius, rel_tol=0.01):
            offset -= body.radius
        in_degrees = any(
            key.endswith("#units") and re.fullmatch(r"degrees?_?e(ast)?", value.lower())
            for key, value in dataset.tags().items()
        )
    placement = _placement(transform, width, height)
    flip_rows, flip_columns = placement is not None and transform.e > 0, transform.a < 0

    def read(rows: slice, columns: slice) -> Floats:
        window = (_span(rows, height, flip_rows), _span(columns, width, flip_columns))
        with _opened(path, source) as dataset:
            values = with_holes(dataset.read(band, window=window, masked=True), options)
        values[np.abs(values) > _FLOAT_FILL] = np.nan
        values *= scale
        values += offset
        return values[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]

    return Grid(str(path), width, height, read, placement=placement, crs=crs or None, in_degrees=in_degrees)


def write_geotiff(path: Path, values: Array, placement: Placement, crs: Any) -> None:
    """Write floats, with NaN for no data."""
    height, width = values.shape
    profile = {"driver": "GTiff", "dtype": "float64", "count": 1, "nodata": np.nan, "compress": "deflate"}
    # Python writes the bytes, because GDAL can let a full disk pass in silence.
    with gdal_errors(f"{path} can't be written"), rasterio_module().MemoryFile() as memory:
        with memory.open(width=width, height=height, crs=crs, transform=affine(placement), **profile) as dataset:
            dataset.write(values, 1)
        with replacing(path) as scratch:
            scratch.write_bytes(memory.read())


@contextmanager
def _opened(path: Path, source: str) -> Iterator[Any]:
    with gdal_errors(f"{path} is damaged, or in no format that Orbway reads"), ExitStack() as stack:
        dataset = stack.enter_context(rasterio_module().open(source))
        if dataset.transform.b or dataset.transform.d:
            # Turned pixels are resampled upright.
            upright = rasterio_module("rasterio.vrt").WarpedVRT(dataset, nodata=np.nan, dtype="float64")
            dataset = stack.enter_context(upright)
        yield dataset


def _chosen_variable(path: Path, dataset: Any, variable: str | None) -> str | None:
    sources = {re.split("[:/]", source)[-1]: str(source) for source in dataset.subdatasets}
    if variable is None and dataset.count:
        return None
    if variable in sources:
        return sources[variable]
    names = list(sources) or [name for name in [dataset.count and dataset.tags(1).get("NETCDF_VARNAME")] if name]
    if variable in names:
        return None
    if not names:
        raise FormatError(f"{path} has no {'variables, so variable= is of no use' if variable else 'raster in it'}.")
    raise InvalidValueError(f"{path} holds {', '.join(names)}. Choose one of them with variable=.")


def _chosen_band(path: Path, dataset: Any, band: int | None) -> int:
    if band is None and {"red", "green", "blue"} <= {colour.name for colour in dataset.colorinterp}:
        raise FormatError(f"{path} is a colour picture, not a grid of heights. To read one channel, give band=.")
    if band is not None and band > dataset.count:
        raise InvalidValueError(f"band={band} isn't in {path}, which has {dataset.count}.")
    if "complex" in dataset.dtypes[(band or 1) - 1]:
        raise FormatError(f"{path} holds complex numbers, not heights.")
    return band or 1


def _metres_in_unit(path: Path, dataset: Any, band: int) -> float:
    stated = dataset.units[band - 1] or (dataset.crs.to_dict().get("vunits", "") if dataset.crs else "")
    if not stated and dataset.crs and re.search("f(oo|ee)t", dataset.crs.linear_units):
        warnings.warn(
            f"{path} is laid out in feet and gives its heights no unit, so they are read as metres. "
            "If they are feet, give height_scale=0.3048.",
            stacklevel=2,
        )
    return next((metres for unit, metres in _METRES_IN.items() if re.fullmatch(unit, stated.strip().lower())), 1.0)


def _placement(transform: Any, width: int, height: int) -> Placement | None:
    if transform.is_identity:
        return None
    left, top = transform.c + min(transform.a, 0) * width, transform.f + max(transform.e, 0) * height
    return Placement(left, top, abs(transform.a), abs(transform.e))


def _span(part: slice, size: int, flipped: bool) -> tuple[int, int]:
    return (size - part.stop, size - part.start) if flipped else (part.start, part.stop)
