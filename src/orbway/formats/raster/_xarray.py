"""xarray's DataArray, in and out. Its attributes are read as CF has them, so rioxarray isn't needed."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._network import require_local, require_local_crs
from orbway.files._options import Options
from orbway.formats.raster._gdal import placed_or_plain, several_bands
from orbway.formats.raster._geotiff import by_positions, holds_positions
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._labels import Label, as_labelled
from orbway.formats.raster._missing import drop_fill_values
from orbway.formats.raster._netcdf import Axis, along_axes, chosen_variable, crs_of_mapping, role_of
from orbway.formats.raster._placing import UnplacedError, by_control_points, by_transform
from orbway.geometry._crs import GRID_MAPPING, parse_crs

_AS_IN_FILE = "orbway_as_in_file"
_NAMING = ("bounds", "climatology", "coordinates")
"""The attributes by which one variable names others that only serve it."""
_EDGES = r"_(bnds|bounds)$"
_CONTROL_POINTS = 33


def plane_of(source: Any, options: Options, is_main: bool) -> Any:
    """A copy of the one band that is wanted, with its grid mapping. Values that are still in their file stay there."""
    if _AS_IN_FILE in source.encoding:
        return source
    array, holder = _chosen_variable(source, options.variable)
    plane = _chosen_plane(_name(array), array, options.band, is_main).copy()
    if mapping := _grid_mapping(holder, plane):
        plane = plane.assign_coords({GRID_MAPPING: ((), 0, mapping)})
        plane.attrs["grid_mapping"] = GRID_MAPPING
    # Only values that are still read from their file are sure to be what its attributes describe.
    plane.encoding[_AS_IN_FILE] = type(getattr(array.variable, "_data", None)).__module__.startswith("xarray.")
    return plane


def open_plane(plane: Any, options: Options) -> Grid:
    name, tags = _name(plane), {str(key).lower(): value for key, value in plane.attrs.items()}
    fills = [fill for key in ("_fillvalue", "nodata", "nodatavals") for fill in np.ravel(tags.get(key, []))]
    grid = Grid(name, plane.shape[1], plane.shape[0], partial(_read, plane.variable, fills, options.nodata))
    if (plane.encoding[_AS_IN_FILE] or plane.chunks) and not options.allow_network:
        require_local(Path(str(plane.encoding.get("source", ""))))
    mapping = _grid_mapping(plane, plane)
    if (
        stated := mapping.get("crs_wkt") or mapping.get("spatial_ref") or tags.get("crs")
    ) and not options.allow_network:
        require_local_crs(name, str(stated))
    crs = parse_crs(stated) if stated else None
    label = Label(
        {key: _text(value) for key, value in (tags | _valid_range(plane, tags)).items()} | {"name": str(plane.name)},
        crs,
        axis_unit=str(plane[plane.dims[1]].attrs.get("units", "")),
        may_be_stale=not plane.encoding[_AS_IN_FILE],
        applied_offset=float(plane.encoding.get("add_offset", 0)),
    )
    is_packed = (label.number("scale_factor", 1), label.number("add_offset", 0)) != (1, 0)
    if is_packed and label.may_be_stale and plane.dtype.kind == "f":
        raise FormatError(
            f"{name} has a scale_factor or an add_offset, which xarray keeps through arithmetic, so its values may "
            "have had them already. If so, remove those attributes. If not, open its file with mask_and_scale=True."
        )
    grid = as_labelled(grid, label, options)
    transform = _stated_transform(mapping, *_axes(plane))
    if transform and holds_positions(plane.attrs, transform) and not crs and options.crs is None:
        return by_positions(grid, transform)
    return placed_or_plain(grid, partial(_placed, replace(grid, crs=crs), plane, mapping), options)


def _name(array: Any) -> str:
    return "the DataArray" + (f" {array.name!r}" if array.name is not None else "")


def _text(attribute: Any) -> str:
    return attribute.strip() if isinstance(attribute, str) else str(np.asarray(attribute, object).tolist())


def _valid_range(plane: Any, tags: Mapping[str, Any]) -> dict[str, Any]:
    """In the array's own terms. A file gives it in its stored integers, and xarray leaves it so on unpacking those."""
    ends = np.ravel(tags.get("valid_range", []))
    given = [tags.get(key, ends[at] if len(ends) == 2 else None) for at, key in enumerate(("valid_min", "valid_max"))]
    scale, offset = (plane.encoding.get(key, usual) for key, usual in (("scale_factor", 1), ("add_offset", 0)))
    if plane.dtype.kind == "f" and any(isinstance(end, np.integer) for end in given) and "scale_factor" not in tags:
        if "dtype" not in plane.encoding:
            # Arithmetic has dropped the record of how they were packed.
            given = [None, None]
        else:
            # Half a step allows for rounding.
            widened = zip(given, (-0.5, 0.5), strict=True)
            given = [None if end is None else (int(end) + half) * scale + offset for end, half in widened]
            given = given[:: -1 if scale < 0 else 1]
    return {"valid_range": "", "valid_min": given[0], "valid_max": given[1]}


def _read(variable: Any, fills: list[Any], nodata: float | None, rows: slice, columns: slice) -> Array:
    stored = np.asarray(variable[rows, columns].values)
    values = with_holes(stored, nodata)
    drop_fill_values(values, fills, stored.dtype.kind == "f")
    return values


def _chosen_variable(source: Any, variable: str | None) -> tuple[Any, Any]:
    """The DataArray, and the Dataset or the group of a DataTree that holds it."""
    if not hasattr(source, "data_vars"):
        if variable not in (None, source.name):
            raise InvalidValueError("A DataArray is one variable, so " + keyword("variable") + " is of no use.")
        return source, source
    grids = {}
    for group in getattr(source, "subtree", [source]):
        # The edges of pixels, and their longitudes and latitudes, have two dimensions too.
        labels = [each.attrs | each.encoding for each in group.variables.values()]
        helpers = {name for each in labels for key in _NAMING for name in str(each.get(key, "")).split()}
        prefix = "" if group is source else f"{group.relative_to(source)}/"
        for name, array in group.data_vars.items():
            if array.ndim >= 2 and name not in helpers and not re.search(_EDGES, str(name)):
                grids[f"{prefix}{name}"] = array, group
    return grids[chosen_variable(f"The {type(source).__name__}", grids, variable)]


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
        raise several_bands(name, count, f"along {' and '.join(map(str, others))}", is_main)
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
    x, y = _axes(plane)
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


def _axes(plane: Any) -> tuple[Axis | None, Axis | None]:
    y, x = (_axis(plane.coords[dim]) if dim in plane.coords else None for dim in plane.dims)
    return x, y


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
