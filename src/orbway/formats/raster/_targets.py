"""The pixels that a world's grid is saved on, and the cell under each."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats._opening import open_grid
from orbway.formats.raster._crs import with_coordinates_settled
from orbway.formats.raster._dataset import closing_datasets
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._globe import whole_globe
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._region import region_for, with_assumed_body
from orbway.geometry._crs import Body, body_of
from orbway.geometry._cubesphere import directions_to_cells, latlons_to_directions
from orbway.geometry._georeference import Georeference, project, rasterio_module
from orbway.world._core import core_of
from orbway.world._world import World

_SHORT = 0.499
Under = tuple[tuple[Ints, ...], Bools]
"""For each pixel, an index into the grid, and whether the grid is there at all."""


class Ground(NamedTuple):
    """Where a grid lies."""

    shape: tuple[int, ...]
    georeference: Georeference | None = None
    body: Body | None = None
    """A planet's."""
    origin: tuple[int, int] = (0, 0)
    cell_size: float = 1.0


class Target(NamedTuple):
    shape: tuple[int, int]
    transform: Any
    crs: Any
    cells_under: Callable[[slice], Under] | None = None
    """For some rows. None where the pixels are the cells."""
    is_on_map: bool = True
    """False where the coordinates are the positions of a world without a map."""


def ground_of(world: World) -> Ground:
    body = None if world.radius is None else Body(world.radius, world.radius)
    return Ground(world.shape, core_of(world).addressing.georeference, body, world.origin, world.cell_size)


def on_world(ground: Ground) -> Target:
    height, width = ground.shape[-2:]
    if ground.body is not None:
        # Pixels of longitude and latitude, as wide as a cell at the equator.
        target = Target((2 * width, 4 * width), _affine(whole_globe(4 * width, 2 * width)), ground.body.crs())
        return target._replace(cells_under=partial(_on_planet, target, width))
    if ground.georeference is not None:
        return Target((height, width), ground.georeference.affine(), ground.georeference.rasterio_crs())
    # As in `position` and in GeoJSON, y grows with the rows.
    (x, y), size = ground.origin, ground.cell_size
    positions = Placement((x - 0.5) * size, (y - 0.5) * size, size, -size)
    return Target((height, width), _affine(positions), None, is_on_map=False)


def on_raster(like: Any, ground: Ground | None, shape: tuple[int, ...]) -> Target:
    """The raster's own pixels. Without `ground`, a grid of `shape` is of the world that the raster loads as."""
    with closing_datasets(), warnings.catch_warnings(action="ignore"):
        grid = open_grid("like", like, Options(height_scale=1, band=1))
    if grid.placement is None or (ground and not (ground.georeference or ground.body)):
        return _by_numbers(grid, ground or Ground(shape))
    georeference = ground.georeference if ground else None
    if georeference and not grid.crs:
        # The world knows what its user said of a raster that states no coordinate system.
        stated = georeference.source_crs or georeference.crs
        grid = with_coordinates_settled(grid, Options(crs=stated or "metres"))
    else:
        planet = Options(radius=ground.body.radius if ground and ground.body else None)
        grid = with_assumed_body(with_coordinates_settled(grid, planet), planet)
    target = _own_pixels(grid)
    if len(shape) == 3 and shape[0] == 6 and shape[1] == shape[2]:
        if not body_of(grid.crs):
            raise InvalidValueError(f"{grid.name} has no coordinate system, so a planet can't be laid on it.")
        return target._replace(cells_under=partial(_on_planet, target, shape[1]))
    if georeference is None:
        with suppress(InvalidValueError):
            region = region_for(grid, Options())
            georeference = region.georeference if region and region.frame.shape == shape else None
    if georeference is None:
        if shape == target.shape:
            return target
        raise _unknown_world(grid, shape)
    cells = Placement(georeference.left, georeference.top, georeference.step, georeference.step)
    under = Grid("the world", shape[1], shape[0], grid.read, placement=cells, crs=georeference.rasterio_crs())
    if grid.crs and not under.crs:
        raise InvalidValueError(f"This world has no coordinate system, so it can't be laid on {grid.name}.")
    target = target._replace(cells_under=partial(_on_map, target, under))
    _check_overlap(target, under, grid.name)
    return target


def _own_pixels(grid: Grid) -> Target:
    """Turned, or with south first, if that is how a transform stores them."""
    assert grid.placement is not None
    if grid.transform is not None:
        return Target((grid.stored.height, grid.stored.width), rasterio_module().Affine(*grid.transform), grid.crs)
    return Target((grid.height, grid.width), _affine(grid.placement), grid.crs)


def _by_numbers(grid: Grid, ground: Ground) -> Target:
    """Where one of the two has no coordinates, a cell is the pixel of the same number."""
    if ground.body is not None and abs(grid.width - 2 * grid.height) <= 1:
        target = Target((grid.height, grid.width), _affine(whole_globe(grid.width, grid.height)), ground.body.crs())
        return target._replace(cells_under=partial(_on_planet, target, ground.shape[1]))
    if (grid.height, grid.width) == ground.shape:
        return _own_pixels(grid) if grid.placement else on_world(ground)
    raise InvalidValueError(
        f"The grid has shape {ground.shape} and {grid.name} has {grid.height, grid.width}. "
        "Unless both have map coordinates, they must be the same size."
    )


def _unknown_world(grid: Grid, shape: tuple[int, ...]) -> InvalidValueError:
    return InvalidValueError(
        f"The array has shape {shape}, which is neither that of {grid.name} nor that of the world which it loads as. "
        "Give the array's world with " + keyword("world") + "."
    )


def _check_overlap(target: Target, under: Grid, name: str) -> None:
    """By the boxes round both, since either may be far smaller than the other."""
    bounds = rasterio_module("rasterio.transform").array_bounds(*target.shape, target.transform)
    xs, ys = np.meshgrid(np.linspace(bounds[0], bounds[2], 33), np.linspace(bounds[1], bounds[3], 33))
    if target.crs and under.crs:
        xs, ys = np.moveaxis(project(target.crs, under.crs, xs, ys), -1, 0)
    xs, ys = under.map_to_pixels(xs, ys)
    if xs.max() < 0 or xs.min() > under.width or ys.max() < 0 or ys.min() > under.height:
        raise InvalidValueError(keyword("like") + f" names {name}, which covers no part of this world.")


def _affine(placement: Placement) -> Any:
    return rasterio_module().Affine(placement.step_x, 0, placement.left, 0, -placement.step_y, placement.top)


def _centres(target: Target, rows: slice, crs: Any) -> tuple[Floats, Floats]:
    """The x and y of some rows' pixels in a coordinate system."""
    a, b, c, d, e, f = target.transform[:6]
    down, across = np.arange(target.shape[0])[rows, None] + 0.5, np.arange(target.shape[1]) + 0.5
    xs, ys = a * across + b * down + c, d * across + e * down + f
    if crs and target.crs and crs != target.crs:
        xs, ys = np.moveaxis(project(target.crs, crs, xs, ys), -1, 0)
    return xs, ys


def _on_planet(target: Target, cells: int, rows: slice) -> Under:
    body = body_of(target.crs)
    lons, lats = _centres(target, rows, body and body.crs())
    inside = np.isfinite(lons + lats)
    face, u, v = directions_to_cells(latlons_to_directions(np.where(inside, lats, 0), np.where(inside, lons, 0)), cells)
    return (face, v, u), inside


def _on_map(target: Target, under: Grid, rows: slice) -> Under:
    a, b, c, d, e, f = target.transform[:6]
    if b or d:
        xs, ys = under.map_to_pixels(*_centres(target, rows, under.crs))
    else:
        frame = Frame(Placement(c, f, a, -e), target.shape, target.crs)
        xs, ys = frame.pixels(under, range(target.shape[0])[rows], range(target.shape[1]))
    # A resampled world has a whole number of cells, and so may end up to half of one short of its raster.
    inside = (xs >= 0) & (xs < under.width + _SHORT) & (ys >= 0) & (ys < under.height + _SHORT)
    row, column = (np.where(inside, at, 0).clip(max=size - 1) for at, size in ((ys, under.height), (xs, under.width)))
    return (row.astype(np.intp), column.astype(np.intp)), inside
