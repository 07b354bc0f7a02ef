"""Laying a global raster on a cubesphere."""

import math
from dataclasses import replace

import numpy as np

from orbway._arrays import Array, Floats
from orbway.formats._options import Options
from orbway.formats.raster._crs import body_of, resample
from orbway.formats.raster._grid import Grid, Placement
from orbway.geometry._cubesphere import cells_to_directions, directions_to_latlons
from orbway.geometry._georeference import project

_LEAST_LATITUDES = 60
"""A band round the globe that spans fewer degrees than this is a polar cap, and so a region."""
_BATCH = 2**16
"""Cells interpolated at a time, which bounds the temporary arrays."""


def whole_globe(width: int, height: int) -> Placement:
    """The usual place of a picture of a planet: north up, with longitude 0 in the middle."""
    return Placement(-180.0, 90.0, 360 / width, 180 / height)


def as_global(grid: Grid, options: Options) -> Grid | None:
    """`grid` in degrees, if it goes round the globe."""
    if grid.placement is None:
        return None
    if not grid.in_degrees:
        if not _covers_globe(grid):
            return None
        grid = in_degrees(grid, options)
    _, south, _, north = grid.bounds
    return grid if grid.period and north - south >= _LEAST_LATITUDES else None


def _covers_globe(grid: Grid) -> bool:
    body = body_of(grid.crs)
    west, south, east, north = grid.bounds
    # Projections of the whole globe are at least four radii wide, which spares small maps the probing.
    if body is None or (east - west) * grid.crs.units_factor[1] < 4 * body.radius:
        return False
    lons, lats = np.meshgrid(np.arange(-165.0, 180, 30), [-45.0, 0, 45])
    xs, ys = project(body.crs(), grid.crs, lons.ravel(), lats.ravel()).T
    return bool(((west <= xs) & (xs <= east) & (south <= ys) & (ys <= north)).all())


def in_degrees(grid: Grid, options: Options) -> Grid:
    """A projected grid on pixels of longitude and latitude."""
    body, terms = body_of(grid.crs), grid.crs.to_dict()
    assert body is not None
    assert grid.placement is not None
    if terms.get("proj") == "eqc":
        # Planetary archives state degrees as metres of this projection, so the pixels can stay as they are.
        left, top, step_x, step_y = (part * grid.crs.units_factor[1] for part in grid.placement)
        per_degree = math.radians(body.equatorial)
        per_degree_east = per_degree * math.cos(math.radians(terms.get("lat_ts", 0)))
        placement = Placement(
            (left - terms.get("x_0", 0)) / per_degree_east + terms.get("lon_0", 0),
            (top - terms.get("y_0", 0)) / per_degree + terms.get("lat_0", 0),
            step_x / per_degree_east,
            step_y / per_degree,
        )
        return replace(grid, placement=placement, crs=body.crs(), in_degrees=True)
    shape = (max(grid.width // 2, 1), grid.width)
    placement = whole_globe(*shape[::-1])

    def read(rows: slice, columns: slice) -> Floats:
        return resample(grid, options, body.crs(), placement, shape, blend=False)[rows, columns]

    return replace(grid, height=shape[0], read=read, placement=placement, crs=body.crs(), in_degrees=True)


def sample_faces(grid: Grid, options: Options, cells: int, blend: bool) -> Floats:
    """A grid in degrees at the centres of a planet's cells: interpolated if `blend`, else the nearest pixel."""
    values = grid.values(options)
    faces = np.empty(6 * cells * cells)
    for start in range(0, len(faces), _BATCH):
        face, v, u = np.unravel_index(np.arange(start, min(start + _BATCH, len(faces))), (6, cells, cells))
        latlons = directions_to_latlons(cells_to_directions(face, u, v, cells))
        faces[start : start + _BATCH] = _sample(grid, values, latlons, blend)
    return faces.reshape(6, cells, cells)


def _sample(grid: Grid, values: Floats, latlons: Floats, blend: bool) -> Floats:
    assert grid.placement is not None
    left, top, step_x, step_y = grid.placement
    xs, ys = (latlons[:, 1] - left) % 360 / step_x, (top - latlons[:, 0]) / step_y

    def pixels(columns: Array, rows: Array) -> Floats:
        columns = columns % grid.period if grid.period else np.clip(columns, 0, grid.width - 1)
        return values[np.clip(rows, 0, grid.height - 1).astype(np.intp), columns.astype(np.intp)]

    # A pixel's grace at the poles serves rasters whose stated edge is a little off.
    grace = 1 if grid.period else 0
    covered = (ys >= -grace) & (ys <= grid.height + grace) & (xs <= grid.width + grace)
    nearest = np.where(covered, pixels(np.floor(xs), np.floor(ys)), np.nan)
    if not blend:
        return nearest
    (columns, across), (rows, down) = np.divmod(xs - 0.5, 1), np.divmod(ys - 0.5, 1)
    total, weights = np.zeros(len(xs)), np.zeros(len(xs))
    for east, south in np.ndindex(2, 2):
        corner = pixels(columns + east, rows + south)
        known = ~np.isnan(corner)
        weight = known * (across if east else 1 - across) * (down if south else 1 - down)
        total += weight * np.where(known, corner, 0)
        weights += weight
    np.divide(total, weights, out=nearest, where=~np.isnan(nearest))
    return nearest
