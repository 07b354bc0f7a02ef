"""Cost fields, and any other grid of a world, as rasters."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.base._messages import keyword
from orbway.formats.raster._geotiff import open_geotiff, write_geotiff
from orbway.formats.raster._grid import Placement
from orbway.formats.raster._npy import write_array
from orbway.formats.raster._targets import Ground, Target, ground_of, on_raster, on_world
from orbway.routing._field import CostField, cost_rows
from orbway.store._sources import TILE
from orbway.world._world import World

_NO_MASK = 255


def write_field(field: CostField, path: Path, like: Any = None) -> None:
    """A .npy file holds `costs` as they are. A GeoTIFF lies on the world's map, with no data where there is no way."""
    if is_npy(path, like):
        write_array(path, field.costs)
    elif like is None and not field.world.is_planet:
        target = on_world(ground_of(field.world))
        _write(path, partial(cost_rows, field), target, np.dtype(np.float64), np.nan)
    elif field.world.is_planet and field.world.is_lazy and not (like is None or isinstance(like, World)):
        target = on_raster(like, ground_of(field.world), field.world.shape)
        _write(path, _sparse_strips(field, target), target, np.dtype(np.float64), np.nan)
    else:
        write_grid(field.costs, path, field.world if like is None else like, field.world)


def _sparse_strips(field: CostField, target: Target) -> Callable[[slice], Array]:
    """Of a lazy planet's field, which has no grid."""
    cells, shape = field.cells[field.cells[:, -1] == 0], field.world.shape
    # Cells are in the order of face, u and v, and a key past the last stands for all the others.
    keys = np.append(np.ravel_multi_index(tuple(cells[:, :3].T), shape), math.prod(shape))
    costs = np.append(field.cost_at(cells), np.nan)

    def strip(rows: slice) -> Array:
        assert target.cells_under is not None
        (face, v, u), inside = target.cells_under(rows)
        found = np.searchsorted(keys, wanted := np.ravel_multi_index((face, u, v), shape))
        return np.where(inside & (keys[found] == wanted), costs[found], np.nan)

    return strip


def write_grid(grid: Any, path: Path, like: Any, world: World | None) -> None:
    """`like` is the grid's world, or a raster, whose own pixels then each take the cell at their centre."""
    values = np.asanyarray(grid)
    if values.dtype.kind not in "biuf" or not values.size:
        raise InvalidTypeError(f"A grid to save must hold numbers, or True and False, not {_checks.shown(grid)}.")
    if is_npy(path, like):
        write_array(path, np.ma.filled(values, _storage(values)[1]) if values.dtype.kind == "f" else np.asarray(values))
        return
    if like is None and world is None:
        raise InvalidTypeError("An array has no place on a map. Give its world with " + keyword("like") + ".")
    if isinstance(like, World):
        like, world = None, like
    if world is not None and values.shape != _checks.instance("world", world, World).shape:
        raise InvalidValueError(f"The array has shape {values.shape}, but the ground of its world has {world.shape}.")
    ground: Ground | None = None if world is None else ground_of(world)
    target = on_world(ground) if like is None and ground else on_raster(like, ground, values.shape)
    dtype, nodata = _storage(values)

    def strip(rows: slice) -> Array:
        if target.cells_under is None:
            return np.ma.filled(values[rows].astype(dtype), nodata)
        index, inside = target.cells_under(rows)
        return np.where(inside, np.ma.filled(values[index].astype(dtype), nodata), nodata).astype(dtype)

    _write(path, strip, target, dtype, nodata)


def tiled_writer(
    path: Path, world: World, of_indices: bool
) -> AbstractContextManager[Callable[[int, int, Array], None]]:
    """A GeoTIFF of a flat world's cells, whose squares of TILE may come in any order."""
    target, (dtype, nodata) = on_world(ground_of(world)), ("int32", -1) if of_indices else ("float64", np.nan)
    layout = {"tiled": True, "blockxsize": TILE, "blockysize": TILE}
    return open_geotiff(path, target.shape, target.transform, target.crs, dtype, nodata, target.is_on_map, layout)


def is_npy(path: Path, like: Any) -> bool:
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".tif", ".tiff"):
        raise InvalidValueError(f"A cost field or a grid is saved as .tif or .npy, and {path} is neither.")
    if suffix == ".npy" and not (like is None or isinstance(like, World)):
        raise InvalidValueError(f"{path} can't lie on the raster of " + keyword("like") + ". Save it as .tif.")
    return suffix == ".npy"


def _storage(values: Array) -> tuple[np.dtype[Any], float]:
    """The type to store, and its value for no data. Among indices, such as an allocation's, that is -1."""
    if values.dtype.kind == "b":
        return np.dtype(np.uint8), _NO_MASK
    if values.dtype.kind in "iu":
        least, greatest = np.ma.filled(values, 0).min(), np.ma.filled(values, 0).max()
        # Many programs can't read 64-bit integers.
        if int(least) > -(2**31) and int(greatest) < 2**31:
            return np.dtype(np.int32), -1 if least >= -1 else -(2**31)
    return np.dtype(np.float32 if np.can_cast(values.dtype, np.float32) else np.float64), np.nan


def _write(path: Path, strip: Callable[[slice], Array], target: Target, dtype: np.dtype[Any], nodata: float) -> None:
    a, b, c, d, e, f = target.transform[:6]
    placement = Placement(c, f, a, -e)
    write_geotiff(path, strip, target.shape, placement, target.crs, (b, d), dtype.name, nodata, target.is_on_map)
