"""A grid of costs as a DataArray."""

import importlib
from typing import Any

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._errors import MissingExtraError
from orbway.geometry._crs import GRID_MAPPING, horizontal
from orbway.world._core import core_of
from orbway.world._world import World


def costs_to_xarray(world: World, costs: Floats) -> Any:
    """See `CostField.to_xarray`."""
    try:
        xarray = importlib.import_module("xarray")
    except ImportError as error:
        raise MissingExtraError("to_xarray needs xarray. Run: pip install xarray") from error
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
        mapping |= dict.fromkeys(("crs_wkt", "spatial_ref"), horizontal(georeference.rasterio_crs()).to_wkt())
    axes = {
        name: (name, values, {"axis": name.upper(), "standard_name": f"projection_{name}_coordinate"})
        for name, values in (("y", top - (rows + 0.5) * step), ("x", left + (columns + 0.5) * step))
    }
    array = xarray.DataArray(costs, axes | {GRID_MAPPING: ((), 0, mapping)}, ("y", "x"), "cost")
    array.encoding["grid_mapping"] = GRID_MAPPING
    return array
