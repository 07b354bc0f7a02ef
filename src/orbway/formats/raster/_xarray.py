"""xarray's DataArray, in and out. Its attributes are read as CF has them, so rioxarray isn't needed."""

import importlib
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FormatError, InvalidValueError, MissingExtraError
from orbway.base._messages import keyword
from orbway.formats._options import Options
from orbway.formats.raster._crs import parse_crs
from orbway.formats.raster._gdal import drop_fill_values, placed_or_plain, scale_and_offset, warn_of_bands
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._netcdf import Axis, along_axes, crs_of_mapping, role_of
from orbway.formats.raster._placing import UnplacedError, by_control_points, by_transform
from orbway.formats.raster._prj import Projection
from orbway.world._core import core_of

if TYPE_CHECKING:
    from orbway.routing._field import CostField

_MAPPING = "spatial_ref"
"""The name that rioxarray gives the coordinate which holds the coordinate system."""
_CONTROL_POINTS = 33


def field_to_xarray(field: "CostField") -> Any:
    """See `CostField.to_xarray`."""
    try:
        xarray = importlib.import_module("xarray")
    except ImportError as error:
        raise MissingExtraError("to_xarray needs xarray. Run: pip install xarray") from error
    world, costs = field.world, field.costs.copy()
    if world.is_planet:
        dims = ("face", "v", "u")
        lats, lons = np.moveaxis(world.latlon(np.ones(world.shape, bool)).reshape(*world.shape, 2), -1, 0)
        coords = {dim: np.arange(size) for dim, size in zip(dims, world.shape, strict=True)}
        places = {"lat": (dims, lats, {"units": "degrees_north"}), "lon": (dims, lons, {"units": "degrees_east"})}
        return xarray.DataArray(costs, coords | places, dims, "cost")
    rows, columns = map(np.arange, world.shape)
    if (georeference := core_of(world).addressing.georeference) is None:
        (x, y), size = world.origin, world.cell_size
        return xarray.DataArray(costs, {"y": (rows + y) * size, "x": (columns + x) * size}, ("y", "x"), "cost")
    left, top, step = georeference.left, georeference.top, georeference.step
    mapping = {"GeoTransform": " ".join(map(repr, map(float, (left, step, 0, top, 0, -step))))}
    if georeference.crs:
        mapping |= {"crs_wkt": georeference.crs, "spatial_ref": georeference.crs}
    axes = {
        name: (name, values, {"axis": name.upper(), "standard_name": f"projection_{name}_coordinate"})
        for name, values in (("y", top - (rows + 0.5) * step), ("x", left + (columns + 0.5) * step))
    }
    array = xarray.DataArray(costs, axes | {_MAPPING: ((), 0, mapping)}, ("y", "x"), "cost")
    array.encoding["grid_mapping"] = _MAPPING
    return array


def open_data_array(source: Any, options: Options, is_main: bool) -> Grid:
    array = _chosen_variable(source, options.variable)
    name = "the DataArray" + (f" {array.name!r}" if array.name is not None else "")
    # A paged world goes on reading it. Values that are still in their file stay there.
    plane = _chosen_plane(name, array, options.band, is_main).copy()
    tags = {str(key).lower(): value for key, value in plane.attrs.items()}
    fills = [
        fill for key in ("_fillvalue", "missing_value", "nodata", "nodatavals") for fill in np.ravel(tags.get(key, []))
    ]
    grid = Grid(name, plane.shape[1], plane.shape[0], partial(_read, plane.variable, fills, options.nodata))
    mapping = _grid_mapping(source, plane)
    stated = mapping.get("crs_wkt") or mapping.get("spatial_ref") or tags.get("crs")
    crs = parse_crs(stated) if stated else None
    scaling = float(tags.get("scale_factor", 1)), float(tags.get("add_offset", 0))
    words = {key: str(value).strip() for key, value in tags.items()}
    applied = float(plane.encoding.get("add_offset", 0))
    grid = grid.rescaled(*scale_and_offset(name, words, scaling, crs, Projection(), options, applied))
    return placed_or_plain(grid, partial(_placed, replace(grid, crs=crs), plane, mapping), options)


def _read(variable: Any, fills: list[Any], nodata: float | None, rows: slice, columns: slice) -> Array:
    stored = np.asarray(variable[rows, columns].values)
    values = with_holes(stored, nodata)
    drop_fill_values(values, fills, stored.dtype.kind == "f")
    return values


def _chosen_variable(source: Any, variable: str | None) -> Any:
    if not hasattr(source, "data_vars"):
        if variable not in (None, source.name):
            raise InvalidValueError("A DataArray is one variable, so " + keyword("variable") + " is of no use.")
        return source
    names = [name for name, each in source.data_vars.items() if each.ndim >= 2]
    if variable in names or (variable is None and len(names) == 1):
        return source[variable or names[0]]
    held = ", ".join(map(str, names)) or "no grid"
    raise InvalidValueError(f"The Dataset holds {held}. Choose one with " + keyword("variable") + ".")


def _chosen_plane(name: str, array: Any, band: int | None, is_main: bool) -> Any:
    """One band, with y and x for its dimensions. Those that don't say which they are count as the last two."""
    if array.dtype.kind not in "iuf" or array.ndim < 2 or not array.size:
        raise FormatError(f"{name} holds {array.dtype} in the shape {array.shape}, but must be a grid of numbers.")
    if "face" in array.dims:
        raise FormatError(f"{name} holds a planet's faces. Pass its values to World.planet.")
    roles = {_role(array[dim]): dim for dim in array.dims}
    y, x = (roles["y"], roles["x"]) if {"x", "y"} <= roles.keys() else array.dims[-2:]
    others = {dim: size for dim, size in array.sizes.items() if dim not in (y, x)}
    count = math.prod(others.values())
    if band is not None and band > count:
        raise InvalidValueError(keyword("band", band) + f" isn't in {name}, which has {count}.")
    if band is None and count > 1:
        warn_of_bands(name, count, f"along {' and '.join(map(str, others))}", is_main)
    place = np.unravel_index((band or 1) - 1, tuple(others.values())) if others else ()
    return array.isel(dict(zip(others, place, strict=True))).transpose(y, x)


def _role(coordinate: Any) -> str | None:
    return role_of(str(coordinate.name), coordinate.attrs)


def _grid_mapping(source: Any, plane: Any) -> dict[str, Any]:
    """Arithmetic drops the attribute that names the mapping, and keeps its coordinate."""
    named = str(plane.attrs.get("grid_mapping") or plane.encoding.get("grid_mapping")).partition(":")[0]
    known = dict(plane.coords) | dict(getattr(source, "data_vars", {}))
    marks = {"crs_wkt", "spatial_ref", "grid_mapping_name", "GeoTransform"}
    found = known.get(named, next((each for each in plane.coords.values() if marks & each.attrs.keys()), None))
    return {} if found is None else dict(found.attrs)


def _placed(grid: Grid, plane: Any, mapping: Mapping[str, Any]) -> Grid:
    y, x = (_axis(plane.coords[dim]) if dim in plane.coords else None for dim in plane.dims)
    if transform := _stated_transform(mapping, x, y):
        # rioxarray gives a raster with no place the transform that GDAL does.
        return grid if transform == (1, 0, 0, 0, 1, 0) else by_transform(grid, transform)
    spread = {_role(each): each for each in plane.coords.values() if each.ndim == 2}
    if {"x", "y"} <= spread.keys() and not (x and y and (grid.crs or mapping or x.units)):
        rows, columns = (np.linspace(0, size - 1, min(size, _CONTROL_POINTS)).astype(int) for size in plane.shape)
        places = np.stack([spread[role].values[np.ix_(rows, columns)].ravel() for role in "xy"], 1).astype(np.float64)
        pixels = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2) + 0.5
        grid = replace(
            grid, in_degrees=Axis(str(spread["x"].name), places, spread["x"].attrs.get("units", "")).in_degrees
        )
        return by_control_points(
            replace(grid, crs=None if grid.in_degrees else grid.crs), pixels, places, "2-D coordinates"
        )
    if x is None or y is None:
        return replace(grid, crs=None)
    if min(plane.shape) < 2:
        raise UnplacedError("has a single row or column, so its coordinates give its pixels no size")
    is_cf = not grid.crs and "grid_mapping_name" in mapping
    return along_axes(grid, x, y, lambda unit: crs_of_mapping(mapping, unit) if is_cf else grid.crs)


def _axis(coordinate: Any) -> Axis | None:
    values = coordinate.values
    if values.dtype.kind not in "iuf":
        return None
    floats = values if values.dtype.kind == "f" else values.astype(np.float64)
    return Axis(str(coordinate.name), floats, str(coordinate.attrs.get("units", "")))


def _stated_transform(mapping: Mapping[str, Any], x: Axis | None, y: Axis | None) -> tuple[float, ...] | None:
    """GDAL's, which is exact, unless the coordinates show that the array has been cut or thinned since."""
    numbers = re.findall(r"[-+]?[\d.]+(?:e[-+]?\d+)?", str(mapping.get("GeoTransform", "")), re.IGNORECASE)
    if len(numbers) != 6:
        return None
    c, a, b, f, d, e = map(float, numbers)
    for axis, start, step in ((x, c, a), (y, f, e)):
        if axis and np.abs(start + (np.arange(len(axis.values)) + 0.5) * step - axis.values).max() > 1e-6 * abs(step):
            return None
    return a, b, c, d, e, f
