"""Laying a regional raster on square cells of true metres."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._placing import MOST_STRETCH
from orbway.geometry._crs import EARTH, Body, body_of
from orbway.geometry._cubesphere import angle_between, components, latlons_to_directions
from orbway.geometry._georeference import Georeference, girth, nearest_turn, project, transformer

_MOST_ERROR = 0.009
"""Of any length on a flat world."""
_TRUE_SCALE = 0.005
"""A projection that is this close to true, as UTM and national grids are, is taken at its word."""
_FARTHEST = math.radians(30)
"""From the middle of a flat world. A longer one, however narrow, has great circles that leave it."""
_OUTLINE_POINTS, _SCALE_POINTS = 33, 7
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


def region_for(grid: Grid, options: Options) -> Region | None:
    """The grid's own pixels if they are squares on the ground, or else new cells. None if it is too wide for that."""
    assert grid.placement is not None
    body, crs = body_of(grid.crs), grid.crs
    unit = 1.0 if grid.in_degrees else grid.unit or 1.0
    sizes, bounds = np.array(grid.placement[2:]) * unit, grid.bounds
    if body is not None:
        lon, lat = _middle(grid, body)
        lons, lats = np.moveaxis(project(grid.crs, body.crs(), *lattice(grid)), -1, 0)
        lons, lats = lons[known := np.isfinite(lons + lats)], lats[known]
        farthest = float(angle_between(*map(components, map(latlons_to_directions, (lat, lats), (lon, lons)))).max())
        if farthest > _FARTHEST:
            return None
        scales = np.array([]) if grid.in_degrees else _scales(grid, body) / unit
        if scale := _scale_within(scales):
            sizes, unit = sizes * scale, unit * scale
        elif _scale_within(np.array([1, least := float(np.sinc(farthest / math.pi))])):
            # This projection is true along its radii, and too long across them.
            crs, unit = body.crs_around(lat, lon), min((1 + _MOST_ERROR) * least, 1.0)
            points = project(body.crs(), crs, lons, lats)
            sizes, bounds = (
                np.array([cell_size_for(grid)]),
                (*points.min(axis=0).tolist(), *points.max(axis=0).tolist()),
            )
        else:
            return None
    cell_size = options.cell_size or _square(sizes)
    if crs is grid.crs and np.allclose(sizes, cell_size, rtol=1e-6, atol=0):
        placement, shape = grid.placement, (grid.height, grid.width)
    else:
        west, south, east, north = bounds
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
    left, top, step_x, step_y = frame.placement
    right, bottom = left + frame.shape[1] * step_x, top - frame.shape[0] * step_y
    bounds = (left, bottom, right, top)
    if grid.crs and frame.crs and grid.crs != frame.crs:
        bounds = transformer(frame.crs, grid.crs).transform_bounds(*bounds)
        if not grid.in_degrees and (round_globe := girth(grid.crs)):
            # Either may reach past the meridian at which the projection is cut open.
            xs, ys = np.meshgrid(np.linspace(left, right, _OUTLINE_POINTS), np.linspace(bottom, top, _OUTLINE_POINTS))
            xs = nearest_turn(project(frame.crs, grid.crs, xs, ys)[..., 0], sum(grid.bounds[::2]) / 2, round_globe)
            bounds = (xs.min(), bounds[1], xs.max(), bounds[3])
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


def cell_size_for(grid: Grid) -> float:
    """In metres, by the pixel in the middle of a grid that lies on a body."""
    body = body_of(grid.crs)
    assert body is not None
    assert grid.placement is not None
    west, south, east, north = grid.bounds
    steps = _steps(grid, body, np.array([(west + east) / 2]), np.array([(south + north) / 2]))[0]
    sizes = np.linalg.norm(steps, axis=-1) * grid.placement[2:]
    if not 0 < sizes.min() <= sizes.max() < math.inf:
        raise FormatError(
            f"{grid.name} has pixels of no size in its coordinate system. Correct it with " + keyword("crs") + "."
        )
    return _square(sizes)


def lattice(grid: Grid, count: int = _OUTLINE_POINTS) -> tuple[Floats, Floats]:
    """The x and y of points all over a grid, from edge to edge."""
    west, south, east, north = grid.bounds
    if grid.in_degrees:
        south, north = max(south, -90), min(north, 90)
    xs, ys = np.meshgrid(np.linspace(west, east, count), np.linspace(south, north, count))
    return xs.ravel(), ys.ravel()


def _square(sizes: Floats) -> float:
    return float(max(sizes.min(), sizes.max() / MOST_STRETCH))


def _middle(grid: Grid, body: Body) -> tuple[float, float]:
    """Its longitude and latitude. That of a ring round the globe is the nearer pole."""
    west, south, east, north = grid.bounds
    lon, lat = project(grid.crs, body.crs(), np.array([(west + east) / 2]), np.array([(south + north) / 2]))[0]
    if not math.isfinite(lon + lat):
        raise FormatError(
            f"{grid.name} lies outside its own coordinate system. Correct it with " + keyword("crs") + "."
        )
    return (0, math.copysign(90, lat)) if grid.period else (lon, lat)


def _scales(grid: Grid, body: Body) -> Floats:
    """The least and the most metres in a unit of the map, in any direction, at points all over it."""
    steps = _steps(grid, body, *lattice(grid, _SCALE_POINTS))
    return np.linalg.svdvals(steps) if np.isfinite(steps).all() else np.array([])


def _scale_within(scales: Floats) -> float | None:
    """One scale that serves for all of these, if there is any."""
    if not scales.size:
        return None
    least, most = scales.max() * (1 - _MOST_ERROR), scales.min() * (1 + _MOST_ERROR)
    middle = float(least + most) / 2
    if least <= 1 <= most and abs(middle - 1) <= _TRUE_SCALE:
        return 1.0
    return middle if 0 < least <= most else None


def _steps(grid: Grid, body: Body, xs: Floats, ys: Floats) -> Floats:
    """For each point, how far in space a unit of x and a unit of y lead, indexed [point, x or y, axis]."""
    half = 1e-5 if grid.in_degrees else 1 / (grid.unit or 1)
    ends = project(grid.crs, body.crs(), xs[:, None] + (-half, half, 0, 0), ys[:, None] + (0, 0, -half, half))
    with np.errstate(invalid="ignore"):
        normals = latlons_to_directions(ends[..., 1], ends[..., 0])
        axes = np.array([body.equatorial, body.polar, body.equatorial])
        points = normals * axes**2 / np.linalg.norm(normals * axes, axis=-1, keepdims=True)
    steps: Floats = (points[:, 1::2] - points[:, ::2]) / (2 * half)
    return steps
