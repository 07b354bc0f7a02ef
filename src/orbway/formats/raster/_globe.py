"""Laying a global raster on a cubesphere."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._messages import keyword
from orbway.formats._options import Options
from orbway.formats.raster._crs import body_of
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._passages import closed_passage
from orbway.formats.raster._resample import resample
from orbway.formats.raster._values import Layer
from orbway.geometry._cubesphere import cells_to_directions, directions_to_cells, directions_to_latlons
from orbway.geometry._georeference import described, project
from orbway.world._globe import Pixels

_LEAST_LATITUDES = 60
"""A band round the globe that spans fewer degrees than this is a polar cap, and so a region."""
_JUST_PAST = 0.501
"""In cells, from the centre of a face's last one."""


class Face(NamedTuple):
    """One face's cells, by v and u. Past its edges lie those of the faces round it."""

    face: int
    cells: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells, self.cells

    def inside(self, rows: range, columns: range) -> Bools:
        return np.ones((len(rows), len(columns)), bool)

    def true_cells(self, rows: range, columns: range) -> tuple[Ints, Ints, Ints]:
        """The face, v and u of each."""
        last, farthest = self.cells - 1, max(self.cells // 4, 1)
        v, u = (np.clip(np.array(part), -farthest, last + farthest) for part in (rows, columns))
        v, u = np.meshgrid(v, u, indexing="ij")
        face, past = np.full(u.shape, self.face), (np.minimum(u, v) < 0) | (np.maximum(u, v) > last)
        # Straight across a seam, a point just past it is sure to be in the neighbouring cell.
        across, down = (
            np.select([at == -1, at == last + 1], [-_JUST_PAST, last + _JUST_PAST], at) for at in (u[past], v[past])
        )
        directions = cells_to_directions(face[past], across, down, self.cells)
        face[past], u[past], v[past] = directions_to_cells(directions, self.cells)
        return face, v, u

    def pixels(self, grid: Grid, rows: range, columns: range) -> tuple[Floats, Floats]:
        face, v, u = self.true_cells(rows, columns)
        lats, lons = np.moveaxis(directions_to_latlons(cells_to_directions(face, u, v, self.cells)), -1, 0)
        if grid.crs and described(grid.crs).is_derived:
            # Its pole is rotated.
            lons, lats = np.moveaxis(project(described(grid.crs).source_crs, grid.crs, lons, lats), -1, 0)
        xs, ys = grid.pixels_to_stored(*grid.map_to_pixels(lons, lats))
        if grid.period:
            # A pixel's grace at the poles serves rasters whose stated edge is a little off.
            height = grid.stored.height
            ys = np.where((ys >= -1) & (ys <= height + 1), np.clip(ys, 0, height - 0.5), ys)
        return xs, ys


def whole_globe(width: int, height: int) -> Placement:
    """The usual place of a picture of a planet: north up, with longitude 0 in the middle."""
    return Placement(-180.0, 90.0, 360 / width, 180 / height)


def as_global(layer: Layer, options: Options) -> Layer | None:
    """`layer` in degrees, if it goes round the globe."""
    if layer.grid.placement is None:
        return None
    if not layer.grid.in_degrees:
        if not _covers_globe(layer.grid):
            return None
        layer = in_degrees(layer, options)
    _, south, _, north = layer.grid.bounds
    return layer if layer.grid.period and north - south >= _LEAST_LATITUDES else None


def _covers_globe(grid: Grid) -> bool:
    body = body_of(grid.crs)
    west, south, east, north = grid.bounds
    # Projections of the whole globe are at least four radii wide, which spares small maps the probing.
    if body is None or (east - west) * (grid.unit or 1) < 4 * body.radius:
        return False
    lons, lats = np.meshgrid(np.arange(-165.0, 180, 30), [-45.0, 0, 45])
    xs, ys = project(body.crs(), grid.crs, lons.ravel(), lats.ravel()).T
    return bool(((west <= xs) & (xs <= east) & (south <= ys) & (ys <= north)).all())


def in_degrees(layer: Layer, options: Options) -> Layer:
    """A layer on pixels of longitude and latitude."""
    grid = layer.grid
    if grid.in_degrees:
        return layer
    if (body := body_of(grid.crs)) is None:
        raise InvalidValueError(f"{grid.name} has no coordinate system, so it can't be laid on a planet.")
    terms, globe = grid.crs.to_dict(), replace(grid, crs=body.crs(), in_degrees=True, unit=None)
    if terms.get("proj") == "eqc":
        # Planetary archives state degrees as metres of this projection, so the pixels can stay as they are.
        in_metres = grid.in_unit(1).placement
        assert in_metres is not None
        left, top, step_x, step_y = in_metres
        per_degree = math.radians(body.equatorial)
        per_degree_east = per_degree * math.cos(math.radians(terms.get("lat_ts", 0)))
        placement = Placement(
            (left - terms.get("x_0", 0)) / per_degree_east + terms.get("lon_0", 0),
            (top - terms.get("y_0", 0)) / per_degree + terms.get("lat_0", 0),
            step_x / per_degree_east,
            step_y / per_degree,
        )
        return replace(layer, grid=replace(globe, placement=placement))
    shape = (max(grid.width // 2, 1), grid.width)
    # The new pixels end where the projection is cut open, so that neighbours among them are neighbours in it.
    frame = Frame(whole_globe(*shape[::-1])._replace(left=terms.get("lon_0", 0) - 180.0), shape, body.crs())
    grid.limit_bytes(options)
    read = partial(_read_resampled, layer, frame)
    return replace(layer, grid=replace(globe, height=shape[0], read=read, placement=frame.placement, warp=None))


def _read_resampled(layer: Layer, frame: Frame, rows: slice, columns: slice) -> Array:
    return resample([layer], frame, range(frame.shape[0])[rows], range(frame.shape[1])[columns])[0]


def on_faces(layers: Sequence[Layer], cells: int, options: Options) -> list[Array]:
    """Each layer's values for a planet, indexed [face, v, u], with a warning if that has closed a passage."""
    layers = [in_degrees(layer, options) for layer in layers]
    layers = [replace(layer, grid=layer.grid.in_memory(options)) for layer in layers]
    faces = [resample(layers, Face(face, cells), range(cells), range(cells)) for face in range(6)]
    wholes = [
        layer.converted(np.stack(stored), place_on_faces)
        for layer, stored in zip(layers, zip(*faces, strict=True), strict=True)
    ]
    for layer, whole in zip(layers, wholes, strict=True):
        _warn_of_closed_passages(layer, layer.is_open(whole))
    return wholes


def as_pixels(layer: Layer, options: Options) -> Pixels:
    """A layer's values for the world, on upright pixels of true longitude and latitude."""
    layer = in_degrees(layer, options)
    layer = replace(layer, grid=(grid := layer.grid.in_memory(options)))
    is_rotated = bool(grid.crs) and described(grid.crs).is_derived
    placement, shape = grid.placement, (grid.height, grid.period or grid.width)
    assert placement is not None
    if is_rotated or grid.warp:
        shape = (max(shape[1] // 2, 1), shape[1]) if is_rotated else shape
        placement = whole_globe(*shape[::-1]) if is_rotated else placement
        frame = Frame(placement, shape, described(grid.crs).source_crs if is_rotated else None)
        stored = _read_resampled(layer, frame, slice(None), slice(None))
    else:
        stored = grid.read(slice(0, shape[0]), slice(0, shape[1]))
    values = layer.converted(np.ascontiguousarray(stored), lambda _, at: f"{grid.name}, pixel ({at[1]}, {at[0]})")
    return Pixels(values, *placement)


def place_on_faces(grid: Grid, index: tuple[int, ...]) -> str:
    face, v, u = index
    return f"{grid.name}, cell ({face}, {u}, {v})"


def _warn_of_closed_passages(layer: Layer, is_open: Bools) -> None:
    if is_open.all():
        return
    cells = is_open.shape[1]
    faces = [Face(face, cells) for face in range(6)]
    found = [(closed, face) for face in faces if (closed := closed_passage(layer, face, partial(_open, is_open, face)))]
    if found:
        closed, face = max(found, key=lambda pair: pair[0].refinement)
        warnings.warn(
            f"With {cells} cells along a face, the barriers of {layer.grid.name} close a passage that the file has, "
            f"near cell ({face.face}, {closed.column}, {closed.row}). "
            "To keep it, give " + keyword("cells", math.ceil(cells * closed.refinement)) + ".",
            stacklevel=2,
        )


def _open(is_open: Bools, face: Face, rows: range, columns: range) -> Bools:
    return is_open[face.true_cells(rows, columns)]
