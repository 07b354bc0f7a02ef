"""Whatever rasterio opens: GeoTIFF, NetCDF, labelled PDS and more."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FileAccessError, FormatError, InvalidValueError, MissingExtraError
from orbway.base._messages import keyword
from orbway.files._network import require_local, require_local_crs
from orbway.files._options import Options
from orbway.formats.raster import _netcdf
from orbway.formats.raster._dataset import Dataset, LentDataset
from orbway.formats.raster._geotiff import by_positions, holds_positions
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._labels import Label, as_labelled
from orbway.formats.raster._missing import drop_fill_values
from orbway.formats.raster._placing import UnplacedError, by_control_points, by_transform
from orbway.formats.raster._prj import Projection, projection_beside
from orbway.geometry._crs import parse_crs
from orbway.geometry._georeference import rasterio_module

OPTIONS = frozenset({"band", "variable"})
_OWN_READERS = ("PNG", "AAIGrid")
"""GDAL's names for the formats that Orbway reads itself, as for a palette's greys or a decimal comma."""
_LISTED_BANDS = 8
_GEOLOCATION_SAMPLES = 33
_ATTRIBUTES = ("units", "positive", "standard_name", "long_name", "missing_value")
_VALID_RANGE = ("valid_min", "valid_max")
"""GDAL keeps to these only if both are given. In a file that was made from NetCDF, they may be out of date."""


def opens(path: Path) -> bool:
    """Whether GDAL is at hand and takes the file for a raster."""
    try:
        with Dataset(path).opened():
            return True
    except (FormatError, MissingExtraError):
        return False
    except FileAccessError:
        # Reading it will say why, or be allowed online.
        return True


def open_raster(path: Path, options: Options, values: Array | None = None, is_main: bool = True) -> Grid:
    """`values` stand in for the file's own, where another reader knows them better."""
    part = partial(Dataset, path, allow_network=bool(options.allow_network))
    file = part(None, _netcdf.ANY_AXES)
    with file.opened() as dataset:
        if source := _chosen_variable(path, dataset, options.variable):
            file = part(source, _netcdf.ANY_AXES)
    with file.opened() as dataset:
        band = 1 if values is not None else _chosen_band(path, dataset, options.band, is_main)
        axes = _netcdf.find_axes(file, dataset) if dataset.driver == "netCDF" else None
        read = _Band(part(file.source, _netcdf.AS_STORED) if axes else file, band, options.nodata, values)
        projection = _projection(path, dataset, options)
        label = _label(dataset, band, projection, options)._replace(axis_unit=axes[0].units if axes else "")
        grid = as_labelled(Grid(str(path), dataset.width, dataset.height, read), label, options)
        if axes:
            return placed_or_plain(grid, partial(_netcdf.on_axes, grid, file, dataset, *axes), options)
        return placed_or_plain(grid, partial(_placed, grid, dataset, projection, options), options)


def file_behind(dataset: Any, options: Options) -> tuple[Path, Options] | None:
    """For a dataset that the user has opened, the file to read in its place, if any, and the options for that."""
    with LentDataset(dataset).opened():
        if not options.allow_network:
            require_local(Path(getattr(dataset, "src_dataset", dataset).name))
        if dataset.driver in _OWN_READERS and os.path.isfile(dataset.name):
            return Path(dataset.name), options
        if dataset.driver == "netCDF" and dataset.files and os.path.isfile(dataset.files[0]):
            # Its axes are further variables of the file.
            own = dataset.tags(1).get("NETCDF_VARNAME") if dataset.count else None
            if own and dataset.name.endswith(f"/{own}") and dataset.name != dataset.files[0]:
                own = dataset.name.rpartition(":")[2]
            return Path(dataset.files[0]), replace(options, variable=options.variable or own)
    return None


def open_dataset(dataset: Any, options: Options, is_main: bool) -> Grid:
    """One that the user has opened. It is left open."""
    lent, path = LentDataset(dataset), Path(dataset.name)
    with lent.opened():
        if _chosen_variable(path, dataset, options.variable):
            raise InvalidValueError(f"{path} holds several rasters. Open the one that is wanted, or give the path.")
        band, projection = _chosen_band(path, dataset, options.band, is_main), _projection(path, dataset, options)
        grid = Grid(lent.name, dataset.width, dataset.height, _Band(lent, band, options.nodata, None))
        grid = as_labelled(grid, _label(dataset, band, projection, options), options)
        return placed_or_plain(grid, partial(_placed, grid, dataset, projection, options), options)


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


def _chosen_variable(path: Path, dataset: Any, variable: str | None) -> str | None:
    """GDAL's name for it, unless it is what `dataset` holds."""
    if variable is None and dataset.count:
        return None
    # rasterio's own list drops the quotes, which a path with a colon needs.
    listed = [source for key, source in dataset.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
    sources = {source.rpartition(":")[2].strip('"').lstrip("/"): str(source) for source in listed}
    if not sources and (own := dataset.count and dataset.tags(1).get("NETCDF_VARNAME")):
        _netcdf.chosen_variable(str(path), [own], variable)
        return None
    if not sources:
        lack = "variables, so " + keyword("variable") + " is of no use" if variable else "raster in it"
        raise FormatError(f"{path} has no " + lack + ".")
    return sources[_netcdf.chosen_variable(str(path), sources, variable)]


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
        raise several_bands(str(path), len(bands), listed + " and more" * (len(bands) > _LISTED_BANDS), is_main)
    return band or 1


def several_bands(name: str, count: int, listed: str, is_main: bool) -> InvalidValueError:
    remedy = (
        "Choose one with " + keyword("band")
        if is_main
        else keyword("band") + " is for the heights, so give this one's band alone, as gdal_translate -b saves it"
    )
    return InvalidValueError(f"{name} has {count:,} bands: {listed}. " + remedy + ".")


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


def _label(dataset: Any, band: int, projection: Projection, options: Options) -> Label:
    tags = {key.lower(): value.strip() for key, value in dataset.tags(band).items()}
    kept = _ATTRIBUTES + _VALID_RANGE * (dataset.driver == "netCDF")
    attributes = {key: tags[key] for key in kept if key in tags} | {
        "name": tags.get("netcdf_varname") or dataset.descriptions[band - 1] or "",
        "units": dataset.units[band - 1] or tags.get("units", ""),
        "scale_factor": repr(dataset.scales[band - 1]),
        "add_offset": repr(dataset.offsets[band - 1]),
    }
    if (crs := _crs(dataset, projection)) and not options.allow_network:
        require_local_crs(dataset.name, crs.to_wkt())
    return Label(attributes, crs, projection, is_picture=dataset.driver == "PNG")


def _placed(grid: Grid, dataset: Any, projection: Projection, options: Options) -> Grid:
    if holds_positions(dataset.tags(), dataset.transform) and not dataset.crs and options.crs is None:
        return by_positions(grid, dataset.transform)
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
        if not options.allow_network:
            require_local_crs(grid.name, geolocation.get("SRS", ""))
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
