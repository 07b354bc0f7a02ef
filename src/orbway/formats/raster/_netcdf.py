"""The axes of a NetCDF variable, as the CF conventions describe them.

GDAL takes the last two dimensions for y and x, evenly spaced and in metres or degrees, so the axes are read here.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array
from orbway.base._checks import optional_module
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.formats.raster._dataset import Dataset
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._placing import UnplacedError, by_axes
from orbway.formats.raster._units import metres_in
from orbway.geometry._crs import parse_crs
from orbway.geometry._georeference import pyproj_module, rasterio_module
from orbway.runtime._locking import Lock

ANY_AXES = {"GDAL_NETCDF_IGNORE_XY_AXIS_NAME_CHECKS": "YES"}
AS_STORED = ANY_AXES | {"GDAL_NETCDF_BOTTOMUP": "NO"}
_SIGNS = {
    "x": r"x|lon|longitude|easting|degrees?_?e(ast)?|projection_x_coordinate|grid_longitude",
    "y": r"y|lat|latitude|northing|degrees?_?n(orth)?|projection_y_coordinate|grid_latitude",
}
"""What the `axis`, `standard_name`, `units` or name of each kind of axis may be."""
_TELLING = ("axis", "standard_name", "units")
_USUAL_NAMES = ("x", "y", "X", "Y", "lon", "lat", "longitude", "latitude", "easting", "northing")
"""GDAL lists only those axes that have attributes."""
_NETCDF_LOCK = Lock()
"""netCDF4 isn't safe for two threads at once."""


class Axis(NamedTuple):
    name: str
    values: Array
    units: str
    variable: str = ""
    """Its name with its group, if it is read from a file."""

    @property
    def in_degrees(self) -> bool:
        return self.units.lower().startswith("deg") or (not self.units and self.name.lower()[:3] in ("lon", "lat"))


def chosen_variable(name: str, variables: Collection[str], wanted: str | None) -> str:
    """Variables in groups are named as in surface/z. The group may be left out where that leaves no doubt."""
    wanted = wanted and wanted.lstrip("/")
    found = [each for each in variables if each == wanted]
    found = found or [each for each in variables if wanted is None or each.endswith(f"/{wanted}")]
    if len(found) != 1:
        held = ", ".join(variables) or "no grid"
        raise InvalidValueError(f"{name} holds {held}. Choose one of them with " + keyword("variable") + ".")
    return found[0]


def role_of(name: str, attributes: Mapping[Any, Any]) -> str | None:
    """Whether a coordinate is "x", "y" or neither."""
    signs = [*(str(attributes.get(key, "")) for key in _TELLING), name.rpartition("/")[2]]
    return next((role for sign in signs for role in _SIGNS if re.fullmatch(_SIGNS[role], sign.lower())), None)


def _variable_of(file: Dataset) -> str:
    """Its name with its group, or "" if the file was opened as a whole."""
    return file.source.rpartition(":")[2].strip('"') if file.source != str(file.path) else ""


def _possible_axes(file: Dataset, dataset: Any) -> Iterator[str]:
    """Their names, the likeliest first."""

    def beside(variable: str) -> list[str]:
        group = variable.rpartition("/")[0]
        return [f"{group}/{name}" for name in _USUAL_NAMES if group]

    listed = (key.partition("#")[0] for key in dataset.tags() if "#" in key)
    yield from dict.fromkeys([*listed, *beside(_variable_of(file)), *_USUAL_NAMES])
    if not _variable_of(file):
        with _stored(file, dataset) as (_, variable):
            names = beside(variable)
        yield from names


@contextmanager
def _stored(file: Dataset, dataset: Any) -> Iterator[tuple[Any, str]]:
    """netCDF4's view of the file, and the grid's name in it. GDAL names no dimensions, nor a lone grid's group."""
    netcdf = optional_module("netCDF4", "geo", "Reading NetCDF")
    wanted = _variable_of(file) or dataset.tags(1)["NETCDF_VARNAME"]
    try:
        with _NETCDF_LOCK, netcdf.Dataset(file.path) as root:
            yield root, chosen_variable(file.name, list(_grids_in(root)), wanted)
    except (OSError, RuntimeError) as error:
        raise FormatError(f"{file.name} has dimensions that can't be read: {error}") from None


def _grids_in(group: Any) -> Iterator[str]:
    yield from (f"{group.path}/{name}".lstrip("/") for name, each in group.variables.items() if each.ndim > 1)
    for inner in group.groups.values():
        yield from _grids_in(inner)


def find_axes(file: Dataset, dataset: Any) -> tuple[Axis, Axis] | None:
    """The x and y axes, if both have coordinates."""
    tags = dataset.tags()
    others = {"NC_GLOBAL", dataset.tags(1).get("NETCDF_VARNAME"), *tags.get("NETCDF_DIM_EXTRA", "")[1:-1].split(",")}
    found: dict[str, Axis] = {}
    for name in _possible_axes(file, dataset):
        role = role_of(name, {key: tags.get(f"{name}#{key}", "") for key in _TELLING})
        if (
            role
            and role not in found
            and name.rpartition("/")[2] not in others
            and (axis := _axis(file, name, dataset.shape))
        ):
            found[role] = axis
            if len(found) == 2:
                break
    if len(found) < 2 or sorted(len(axis.values) for axis in found.values()) != sorted(dataset.shape):
        return None
    if dataset.tags(ns="GEOLOCATION") and not (dataset.crs or found["x"].in_degrees or metres_in(found["x"].units)):
        # These only number the rows and columns.
        return None
    return found["x"], found["y"]


def _axis(file: Dataset, name: str, shape: tuple[int, int]) -> Axis | None:
    rasterio = rasterio_module()
    try:
        variable = rasterio.open(f'NETCDF:"{file.path}":{name}', HONOUR_VALID_RANGE="NO")
    except rasterio.errors.RasterioIOError:
        return None
    with variable:
        if variable.height != 1 or variable.width not in shape or variable.width < 2:
            return None
        values = variable.read(1)[0]
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        values = values * variable.scales[0] + variable.offsets[0]
        return Axis(name.rpartition("/")[2], values, variable.tags(1).get("units", ""), name)


def on_axes(grid: Grid, file: Dataset, dataset: Any, x: Axis, y: Axis) -> Grid:
    """`grid` has its rows and columns as they are stored."""
    return along_axes(grid.transposed() if _is_swapped(file, dataset, x, y) else grid, x, y, partial(_crs, dataset))


def _unwrapped(x: Axis) -> Axis:
    wraps = x.in_degrees and np.abs(np.diff(x.values)).max() > 180
    return x._replace(values=np.unwrap(x.values, period=360)) if wraps else x


def along_axes(grid: Grid, x: Axis, y: Axis, crs_for: Callable[[float | None], Any]) -> Grid:
    """`grid` has x along its rows. `crs_for` gives the coordinate system, from the metres in the axes' unit."""
    x = _unwrapped(x)
    for axis in (x, y):
        steps = np.diff(axis.values)
        if not (np.isfinite(steps).all() and ((steps > 0).all() or (steps < 0).all())):
            raise UnplacedError(f"has an axis, {axis.name}, that neither rises nor falls throughout")
    units = [None if axis.in_degrees else metres_in(axis.units) for axis in (x, y)]
    if x.in_degrees != y.in_degrees or any(
        axis.units not in ("", "1") and not (axis.in_degrees or unit) for axis, unit in zip((x, y), units, strict=True)
    ):
        raise UnplacedError(f"has axes in {x.units!r} and {y.units!r}, which are neither lengths nor degrees")
    unit = units[0] or units[1]
    grid = replace(grid, crs=crs_for(unit), in_degrees=x.in_degrees, unit=unit)
    return by_axes(grid, x.values, y.values * (units[1] / unit if unit and units[1] else 1))


def _is_swapped(file: Dataset, dataset: Any, x: Axis, y: Axis) -> bool:
    """Whether x runs down the stored rows."""
    if dataset.width != dataset.height:
        return bool(len(x.values) != dataset.width)
    with _stored(file, dataset) as (root, variable):
        own, along = root[variable].dimensions, (root[x.variable].dimensions[-1], root[y.variable].dimensions[-1])
    order = tuple(name for name in own if name in along)
    if along[0] == along[1] or order not in (along, along[::-1]):
        raise UnplacedError(
            f"is square, and its dimensions ({', '.join(own)}) don't tell which way its axes {x.name} and {y.name} run"
        )
    return order == along


def _crs(dataset: Any, unit: float | None) -> Any:
    # The attribute may go on to name the axes, as in "crs: x y".
    prefix = dataset.tags(1).get("grid_mapping", "").partition(":")[0].rpartition("/")[2] + "#"
    tags = {key.rpartition("/")[2]: value for key, value in dataset.tags().items()}
    mapping = {key.removeprefix(prefix): _parsed(value) for key, value in tags.items() if key.startswith(prefix)}
    is_rotated = mapping.get("grid_mapping_name") == "rotated_latitude_longitude"
    if mapping.keys() & {"crs_wkt", "spatial_ref"} or not (_shifts(mapping, unit) or is_rotated):
        return dataset.crs or None
    return crs_of_mapping(mapping, unit)


def _shifts(mapping: Mapping[str, Any], unit: float | None) -> dict[str, float]:
    """In metres, where they are in another unit: CF has them in that of the axes, and GDAL takes them for metres."""
    keys = [key for key in ("false_easting", "false_northing") if mapping.get(key)]
    return {} if unit is None or unit == 1 else {key: mapping[key] * unit for key in keys}


def crs_of_mapping(mapping: Mapping[str, Any], unit: float | None) -> Any:
    pyproj = pyproj_module()
    try:
        return parse_crs(pyproj.CRS.from_cf({**mapping, **_shifts(mapping, unit)}).to_wkt())
    except (pyproj.exceptions.CRSError, KeyError, TypeError, ValueError) as error:
        raise UnplacedError(f"has a grid mapping that can't be read ({error})") from None


def _parsed(attribute: str) -> Any:
    """GDAL gives numbers as text, and several of them as {1,2}."""
    try:
        numbers = [float(part) for part in attribute.strip("{}").split(",")]
    except ValueError:
        return attribute
    return numbers if len(numbers) > 1 else numbers[0]
