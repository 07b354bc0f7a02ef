"""Whatever rasterio opens: GeoTIFF, NetCDF, labelled PDS and more."""

import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FormatError, InvalidValueError, MissingExtraError
from orbway.base._messages import keyword
from orbway.formats._options import Options
from orbway.formats.raster import _netcdf
from orbway.formats.raster._crs import body_of, given_crs, parse_crs
from orbway.formats.raster._dataset import Dataset, LentDataset
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._placing import UnplacedError, by_control_points, by_transform
from orbway.formats.raster._prj import Projection, projection_beside
from orbway.formats.raster._units import height_unit
from orbway.geometry._georeference import rasterio_module

OPTIONS = frozenset({"band", "variable"})
_FLOAT_FILL = 1e30
"""Floats beyond this are a fill value that the file forgot to declare."""
_SAME_FLOAT = 2.4e-7
"""As in GDAL, a float that is this close to the no-data value is that value."""
_LISTED_BANDS = 8
_GEOLOCATION_SAMPLES = 33
_DEPTHS = r"depth|sea_floor_depth_below_\w+"
"""CF's standard names for heights that count downward."""


def opens(path: Path) -> bool:
    """Whether GDAL is at hand and takes the file for a raster."""
    try:
        with Dataset(path).opened():
            return True
    except (FormatError, MissingExtraError):
        return False


def open_raster(path: Path, options: Options, values: Array | None = None, is_main: bool = True) -> Grid:
    """`values` stand in for the file's own, where another reader knows them better."""
    file = Dataset(path, None, _netcdf.ANY_AXES)
    with file.opened() as dataset:
        if source := _chosen_variable(path, dataset, options.variable):
            file = Dataset(path, source, _netcdf.ANY_AXES)
    with file.opened() as dataset:
        band = 1 if values is not None else _chosen_band(path, dataset, options.band, is_main)
        axes = _netcdf.find_axes(file, dataset) if dataset.driver == "netCDF" else None
        read = _Band(Dataset(path, file.source, _netcdf.AS_STORED) if axes else file, band, options.nodata, values)
        projection = _projection(path, dataset, options)
        grid = _in_metres(Grid(str(path), dataset.width, dataset.height, read), dataset, band, projection, options)
        place = partial(_netcdf.on_axes, grid, dataset, *axes) if axes else partial(_placed, grid, dataset, projection)
        return placed_or_plain(grid, place, options)


def open_dataset(dataset: Any, options: Options, is_main: bool) -> Grid:
    """One that the user has opened. It is left open."""
    lent = LentDataset(dataset)
    with lent.opened():
        path, files = Path(dataset.name), [Path(name) for name in dataset.files]
        if dataset.driver == "netCDF" and files and files[0].is_file():
            # Its axes are further variables of the file.
            variable = options.variable or (dataset.tags(1).get("NETCDF_VARNAME") if dataset.count else None)
            return open_raster(files[0], replace(options, variable=variable), is_main=is_main)
        if _chosen_variable(path, dataset, options.variable):
            raise InvalidValueError(f"{path} holds several rasters. Open the one that is wanted, or give the path.")
        band, projection = _chosen_band(path, dataset, options.band, is_main), _projection(path, dataset, options)
        grid = Grid(lent.name, dataset.width, dataset.height, _Band(lent, band, options.nodata, None))
        grid = _in_metres(grid, dataset, band, projection, options)
        return placed_or_plain(grid, partial(_placed, grid, dataset, projection), options)


def placed_or_plain(grid: Grid, place: Callable[[], Grid], options: Options) -> Grid:
    """What `place` gives. If it can't, `cell_size` lets `grid` go without a place on the map."""
    try:
        return place()
    except UnplacedError as cause:
        if options.cell_size is not None:
            return grid
        raise FormatError(
            f"{grid.name} {cause}. Put it on a regular grid first, as with gdalwarp, "
            "or give " + keyword("cell_size") + " to read its pixels as squares with no place on a map."
        ) from None


@dataclass(frozen=True, eq=False)
class _Band:
    """Reads windows of the stored values."""

    file: Dataset | LentDataset
    band: int
    nodata: float | None
    values: Array | None

    def __call__(self, rows: slice, columns: slice) -> Array:
        window = ((rows.start, rows.stop), (columns.start, columns.stop))
        with self.file.opened() as dataset:
            if self.values is None:
                values = with_holes(dataset.read(self.band, window=window), self.nodata, copy=False)
            else:
                values = with_holes(self.values[rows, columns], self.nodata)
            masks = [flag.name for flag in dataset.mask_flag_enums[self.band - 1]]
            is_float = dataset.dtypes[self.band - 1].startswith("float")
            # GDAL's mask would read the values again.
            fills = [dataset.nodatavals[self.band - 1]] if masks == ["nodata"] and self.values is None else []
            if not fills and masks != ["all_valid"]:
                values[dataset.read_masks(self.band, window=window) == 0] = np.nan
        drop_fill_values(values, fills, is_float)
        return values


def drop_fill_values(values: Array, fills: Sequence[float | None], is_float: bool) -> None:
    """Put NaN for the stated no-data values, and for floats that can be nothing else."""
    for fill in fills:
        if fill is not None and abs(fill := float(fill)) <= _FLOAT_FILL:
            slack = abs(fill) * _SAME_FLOAT * is_float
            values[(values >= fill - slack) & (values <= fill + slack)] = np.nan
    if is_float and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > _FLOAT_FILL:
        values[np.abs(values) > _FLOAT_FILL] = np.nan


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
        lack = "variables, so " + keyword("variable") + " is of no use" if variable else "raster in it"
        raise FormatError(f"{path} has no " + lack + ".")
    raise InvalidValueError(f"{path} holds {', '.join(names)}. Choose one of them with " + keyword("variable") + ".")


def _chosen_band(path: Path, dataset: Any, band: int | None, is_main: bool) -> int:
    colours = [colour.name for colour in dataset.colorinterp]
    if band is None and {"red", "green", "blue"} <= set(colours):
        raise FormatError(
            f"{path} is a colour picture, not a grid of heights. To read one channel, give " + keyword("band") + "."
        )
    if band is not None and band > dataset.count:
        raise InvalidValueError(keyword("band", band) + f" isn't in {path}, which has {dataset.count}.")
    if "complex" in dataset.dtypes[(band or 1) - 1]:
        raise FormatError(f"{path} holds complex numbers, not heights.")
    bands = [index for index, colour in enumerate(colours, 1) if colour != "alpha"]
    if band is None and len(bands) > 1:
        listed = ", ".join(_band_name(dataset, index) for index in bands[:_LISTED_BANDS])
        warn_of_bands(str(path), len(bands), listed + " and more" * (len(bands) > _LISTED_BANDS), is_main)
    return band or 1


def warn_of_bands(name: str, count: int, listed: str, is_main: bool) -> None:
    remedy = (
        "Choose with " + keyword("band")
        if is_main
        else keyword("band") + " is for the heights, so save any other as a file of its own"
    )
    warnings.warn(f"{name} has {count:,} bands: {listed}. Band 1 is read. " + remedy + ".", stacklevel=2)


def _band_name(dataset: Any, band: int) -> str:
    prefix = "NETCDF_DIM_"
    steps = [f"{key.removeprefix(prefix)} {at}" for key, at in dataset.tags(band).items() if key.startswith(prefix)]
    name = dataset.descriptions[band - 1] or ", ".join(steps)
    return f"{band} ({name})" if name else str(band)


def _projection(path: Path, dataset: Any, options: Options) -> Projection:
    """GDAL reads the .prj file of only some formats, and never the unit of heights in its older form."""
    was_read = any(name.lower().endswith((".prj", "prj.adf")) for name in dataset.files)
    if dataset.transform.is_identity or (dataset.crs and not was_read):
        return Projection()
    try:
        return projection_beside(path, options)
    except FormatError:
        if dataset.crs:
            return Projection()
        raise


def _crs(dataset: Any, projection: Projection) -> Any:
    return dataset.crs or dataset.gcps[1] or projection.crs


def _in_metres(grid: Grid, dataset: Any, band: int, projection: Projection, options: Options) -> Grid:
    tags = {key.lower(): value.strip() for key, value in dataset.tags(band).items()}
    tags["units"] = dataset.units[band - 1] or tags.get("units", "")
    scaling = dataset.scales[band - 1], dataset.offsets[band - 1]
    return grid.rescaled(*scale_and_offset(grid.name, tags, scaling, _crs(dataset, projection), projection, options))


def scale_and_offset(
    name: str,
    tags: Mapping[str, str],
    scaling: tuple[float, float],
    crs: Any,
    projection: Projection,
    options: Options,
    applied: float = 0.0,
) -> tuple[float, float]:
    """From values to metres upward. `scaling` is the stated scale and offset, and `applied` an offset they have had."""
    sense = tags.get("positive", "down" if re.fullmatch(_DEPTHS, tags.get("standard_name", "")) else "up")
    stated = tags.get("units") or projection.height_unit
    unit = height_unit(name, options, (given_crs(options), crs, projection.crs), stated, sense.lower() == "down")
    scale, offset = scaling[0] * unit, scaling[1] * unit
    # Lunar archives store distances from the centre, by an offset of one radius.
    whole = offset + applied * unit
    if whole and (body := body_of(crs)) and math.isclose(whole, body.radius, rel_tol=0.01):
        offset -= body.radius
    return scale, offset


def _placed(grid: Grid, dataset: Any, projection: Projection) -> Grid:
    grid = replace(grid, crs=_crs(dataset, projection))
    geolocation = dataset.tags(ns="GEOLOCATION")
    if not dataset.transform.is_identity and (grid.crs or not geolocation):
        in_degrees = any(
            key.endswith("#units") and re.fullmatch(r"degrees?_?e(ast)?", value.lower())
            for key, value in dataset.tags().items()
        )
        return by_transform(replace(grid, in_degrees=in_degrees), dataset.transform)
    if points := dataset.gcps[0]:
        table = np.array([(point.col, point.row, point.x, point.y) for point in points])
        return by_control_points(grid, table[:, :2], table[:, 2:], "control points")
    if geolocation:
        return _by_geolocation(grid, geolocation)
    if dataset.tags(ns="RPC"):
        raise UnplacedError("is placed by a camera's RPCs, which need the heights of the ground")
    return grid


def _by_geolocation(grid: Grid, entries: dict[str, str]) -> Grid:
    """By two further arrays, which hold each pixel's longitude and latitude."""
    nature, places = "arrays of longitude and latitude", []
    rows, columns = (
        np.linspace(0, size - 1, min(size, _GEOLOCATION_SAMPLES)).astype(int) for size in (grid.height, grid.width)
    )
    for axis in "XY":
        with rasterio_module().open(entries.get(f"{axis}_DATASET", "")) as array:
            if array.shape != (grid.height, grid.width):
                raise UnplacedError(f"is placed by {nature} of another size than its own")
            lines = [array.read(1, window=((row, row + 1), (0, grid.width)), masked=True)[0, columns] for row in rows]
            places.append(
                np.concatenate([with_holes(line, None) for line in lines]) * array.scales[0] + array.offsets[0]
            )
    pixels = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2) + 0.5
    grid = replace(grid, crs=parse_crs(entries.get("SRS", "EPSG:4326")))
    return by_control_points(grid, pixels, np.column_stack(places).astype(np.float64), nature)
