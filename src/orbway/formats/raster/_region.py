"""Laying a regional raster on square cells of true metres."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.formats._options import Options
from orbway.formats.raster._crs import EARTH, Body, body_of
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._placing import MOST_STRETCH
from orbway.geometry._georeference import Georeference, project, transformer

_TRUE_SCALE = 0.005
"""A projection that is this close to true at the map's centre, as UTM and national grids are, is taken at its word."""
_EVEN_SCALE = 0.02
"""Pixels are kept while their size on the ground varies by less than this across the map."""

_OUTLINE_POINTS = 33
_COUNTLESS = 1e30


class Region(NamedTuple):
    """The cells of a flat world, on the map."""

    frame: Frame
    cell_size: float
    georeference: Georeference


def with_assumed_body(grid: Grid, options: Options) -> Grid:
    """Degrees with no coordinate system lie on a sphere of the user's radius, or else on Earth."""
    if not grid.in_degrees or grid.crs:
        return grid
    return replace(grid, crs=(Body(options.radius, options.radius) if options.radius else EARTH).crs())


def region_for(grid: Grid, options: Options) -> Region:
    """The grid's own pixels if they are squares on the ground, and otherwise new cells that are."""
    assert grid.placement is not None
    body = body_of(grid.crs)
    unit = 1.0 if grid.in_degrees else grid.unit or 1.0
    stated = np.array(grid.placement[2:]) * unit
    crs, sizes = grid.crs, stated
    if body is not None:
        local = _local_crs(grid, body)
        measured = _pixel_sizes(grid, local)
        is_even = np.allclose(measured / stated, measured[0, 0] / stated[0], rtol=_EVEN_SCALE, atol=0)
        if grid.in_degrees or not is_even:
            crs, sizes, unit = local, measured[0], 1.0
        elif abs((scale := float((measured[0] / stated).mean())) - 1) > _TRUE_SCALE:
            sizes, unit = stated * scale, unit * scale
    cell_size = options.cell_size or float(max(sizes.min(), sizes.max() / MOST_STRETCH))
    if crs is grid.crs and np.allclose(sizes, cell_size, rtol=1e-6, atol=0):
        placement, shape = grid.placement, (grid.height, grid.width)
    else:
        west, south, east, north = grid.bounds if crs is grid.crs else _extent(grid, crs, body)
        step = cell_size / unit
        across, down = (min(length / step, _COUNTLESS) for length in (east - west, north - south))
        placement, shape = Placement(west, north, step, step), (max(round(down), 1), max(round(across), 1))
    georeference = Georeference(
        *placement[:3],
        crs=crs.to_wkt() if crs else None,
        geographic_crs=body.crs().to_wkt() if body else None,
        source_crs=None if crs is grid.crs else grid.crs.to_wkt(),
    )
    return Region(Frame(placement, shape, crs), cell_size, georeference)


def part_under(option: str, grid: Grid, frame: Frame) -> Grid:
    """The window of a second, perhaps far larger, raster that covers a frame."""
    assert grid.placement is not None
    left, top, step, _ = frame.placement
    bounds = (left, top - frame.shape[0] * step, left + frame.shape[1] * step, top)
    if grid.crs and frame.crs and grid.crs != frame.crs:
        bounds = transformer(frame.crs, grid.crs).transform_bounds(*bounds)
    margin = np.array([-1, -1, 1, 1]) * max(grid.placement[2:])
    try:
        if not np.isfinite(bounds).all():
            raise InvalidValueError
        part = grid.within((bounds + margin).tolist())
    except InvalidValueError:
        raise InvalidValueError(keyword(option) + f" names {grid.name}, which covers no part of the heights.") from None
    if grid.placement[2:] == frame.placement[2:]:
        with suppress(InvalidValueError):
            if frame.is_pixels_of(exact := grid.within(bounds)):
                return exact
    return part


def _local_crs(grid: Grid, body: Body) -> Any:
    """A projection that keeps distances from the grid's centre."""
    west, south, east, north = grid.bounds
    lon, lat = project(grid.crs, body.crs(), np.array([(west + east) / 2]), np.array([(south + north) / 2]))[0]
    if not math.isfinite(lon + lat):
        raise FormatError(
            f"{grid.name} lies outside its own coordinate system. Correct it with " + keyword("crs") + "."
        )
    if grid.period:
        lon, lat = 0, math.copysign(90, lat)
    return body.crs_around(lat, lon)


def _pixel_sizes(grid: Grid, local: Any) -> Floats:
    """The metres across and down a pixel: at the centre, then at the middle of each edge."""
    assert grid.placement is not None
    left, top, step_x, step_y = grid.placement
    shares = np.array([(0.5, 0.5), (0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)])
    centres = shares * (grid.width - 1, grid.height - 1) + 0.5
    ends = (centres[:, None] + np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])).reshape(-1, 2)
    points = project(grid.crs, local, left + ends[:, 0] * step_x, top - ends[:, 1] * step_y).reshape(-1, 2, 2, 2)
    with np.errstate(invalid="ignore"):
        sizes: Floats = np.linalg.norm(points[:, :, 1] - points[:, :, 0], axis=-1)
    if not 0 < sizes[0].min() <= sizes[0].max() < math.inf:
        raise FormatError(
            f"{grid.name} has pixels of no size in its coordinate system. Correct it with " + keyword("crs") + "."
        )
    return sizes


def _extent(grid: Grid, local: Any, body: Body | None) -> tuple[float, float, float, float]:
    assert body is not None
    west, south, east, north = grid.bounds
    if grid.in_degrees:
        south, north = max(south, -90), min(north, 90)
    xs, ys = np.meshgrid(np.linspace(west, east, _OUTLINE_POINTS), np.linspace(south, north, _OUTLINE_POINTS))
    points = project(grid.crs, local, xs.ravel(), ys.ravel())
    points = points[np.isfinite(points).all(axis=1)]
    if np.linalg.norm(points, axis=1).max() > 1.01 * body.equatorial * math.pi / 2:
        raise InvalidValueError(
            f"{grid.name} is too wide to lie flat, and doesn't go round the globe. Read a part with "
            + keyword("bounds")
            + "."
        )
    (west, south), (east, north) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return west, south, east, north
