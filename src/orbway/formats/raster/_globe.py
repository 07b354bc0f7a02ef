"""Laying a raster on a planet, whatever its left edge, row order, prime meridian or repeated last column."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from orbway.base._arrays import Array, Bools
from orbway.base._errors import InvalidValueError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._passages import closed_passage
from orbway.formats.raster._region import cell_size_for, lattice
from orbway.formats.raster._resample import Resampling
from orbway.formats.raster._values import Layer, Place
from orbway.formats.raster._windows import FIELDS, Window
from orbway.geometry._crs import Body, body_of
from orbway.geometry._faces import Face
from orbway.geometry._georeference import described, project
from orbway.geometry.resampling._sheets import View
from orbway.runtime._threads import for_each, thread_count
from orbway.world._globe import Globe, Pixels

_LEAST_LATITUDES = 60
"""A band round the globe that spans fewer degrees than this is a region."""
_PROBE = 2.0
"""Degrees between the places at which a raster's extent is sought."""
_LEAST_ROWS = 256
"""So that the edges of large pixels stay in place."""
_MOST_THREADS = 4
"""Each takes memory for a tile and its pixels."""
_TILE = 512


def whole_globe(width: int, height: int) -> Placement:
    """The usual place of a picture of a planet: north up, with longitude 0 in the middle."""
    return Placement(-180.0, 90.0, 360 / width, 180 / height)


def is_global(grid: Grid) -> bool:
    if grid.placement is None:
        return False
    west, south, east, north = grid.bounds
    if grid.in_degrees:
        return bool(grid.period) and north - south >= _LEAST_LATITUDES
    body = body_of(grid.crs)
    # Projections of the whole globe are at least four radii wide, which spares small maps the probing.
    if body is None or (east - west) * (grid.unit or 1) < 4 * body.radius:
        return False
    return bool(_holds(grid, body, *np.meshgrid(np.arange(-165.0, 180, 30), [-45.0, 0, 45])).all())


def _holds(grid: Grid, body: Body, lons: Array, lats: Array) -> Bools:
    xs, ys = grid.map_to_pixels(*np.moveaxis(project(body.crs(), grid.crs, lons, lats), -1, 0))
    return (xs >= 0) & (xs <= grid.width) & (ys >= 0) & (ys <= grid.height)


def globe_of(layers: Sequence[Layer], options: Options) -> Globe:
    pixels = {FIELDS[type(layer)]: _as_pixels(layer, options) for layer in layers}
    return Globe(**pixels, sea_level=math.nan if options.sea_level is None else options.sea_level)


def _as_pixels(layer: Layer, options: Options) -> Pixels:
    """A layer's values for the world, on upright pixels of true longitude and latitude."""
    layer = replace(layer, grid=(grid := layer.grid.in_memory(options)))
    if (placement := _in_degrees(grid)) is None:
        frame = _frame_over(grid)
    else:
        layer = replace(layer, grid=(grid := replace(grid, placement=placement, crs=None, in_degrees=True)))
        frame = Frame(placement, (grid.height, grid.period or grid.width))
    options.limit_bytes(grid.name, 8 * math.prod(frame.shape), "Read a part with " + keyword("bounds"))

    def place(rows: range, columns: range) -> Place:
        return lambda _, at: f"{grid.name}, pixel ({columns[at[1]]}, {rows[at[0]]})"

    rows, columns = map(range, frame.shape)
    if placement is None or grid.warp:
        (values,) = Resampling([layer], frame, options.sea_level).read(rows, columns, place)
    else:
        stored = grid.read(slice(0, len(rows)), slice(0, len(columns)))
        values = layer.converted(np.ascontiguousarray(stored), place(rows, columns))
    return Pixels(values, *frame.placement)


def _in_degrees(grid: Grid) -> Placement | None:
    """The place of a grid whose pixels are even in true longitude and latitude."""
    assert grid.placement is not None
    if (body := body_of(grid.crs)) is None:
        if not grid.in_degrees:
            raise InvalidValueError(f"{grid.name} has no coordinate system, so it can't be laid on a planet.")
        return grid.placement
    if grid.in_degrees:
        is_rotated = described(grid.crs).is_derived
        return None if is_rotated else grid.placement._replace(left=grid.placement.left + _prime_meridian(grid))
    if (terms := grid.crs.to_dict()).get("proj") != "eqc":
        return None
    # Planetary archives state degrees as metres of this projection.
    in_metres = grid.in_unit(1).placement
    assert in_metres is not None
    left, top, step_x, step_y = in_metres
    per_degree = math.radians(body.equatorial)
    per_degree_east = per_degree * math.cos(math.radians(terms.get("lat_ts", 0)))
    return Placement(
        (left - terms.get("x_0", 0)) / per_degree_east + terms.get("lon_0", 0) + _prime_meridian(grid),
        (top - terms.get("y_0", 0)) / per_degree + terms.get("lat_0", 0),
        step_x / per_degree_east,
        step_y / per_degree,
    )


def _prime_meridian(grid: Grid) -> float:
    meridian = described(grid.crs).prime_meridian
    return math.degrees(meridian.longitude * meridian.unit_conversion_factor)


def _frame_over(grid: Grid) -> Frame:
    """Pixels of longitude and latitude that cover a grid, and are as fine as its own."""
    body = body_of(grid.crs)
    assert body is not None
    # They end where the projection is cut open, so that neighbours among them are neighbours in it.
    left = grid.crs.to_dict().get("lon_0", 0) + _prime_meridian(grid) - 180.0
    if is_global(grid):
        shape = (max(grid.width // 2, 1), grid.width)
        return Frame(whole_globe(*shape[::-1])._replace(left=left), shape, body.crs())
    lons, lats = np.meshgrid(np.arange(-180, 180, _PROBE), np.arange(-90, 91, _PROBE))
    own, held = project(grid.crs, body.crs(), *lattice(grid)), _holds(grid, body, lons, lats)
    lons, lats = np.vstack([own[np.isfinite(own).all(-1)], np.column_stack([lons[held], lats[held]])]).T
    lons, south, north = np.sort(lons % 360), max(lats.min() - _PROBE, -90), min(lats.max() + _PROBE, 90)
    gaps, wide = np.diff(lons, prepend=lons[-1] - 360), 360.0
    if gaps.max() > 4 * _PROBE:
        left, wide = lons[gaps.argmax()] - _PROBE, 360 - gaps.max() + 2 * _PROBE
    step = min(math.degrees(cell_size_for(grid) / body.radius), (north - south) / _LEAST_ROWS)
    widest = math.cos(math.radians(max(south, -north, 0)))
    shape = (math.ceil((north - south) / step), math.ceil(wide * widest / step))
    return Frame(Placement(left, north, wide / shape[1], (north - south) / shape[0]), shape, body.crs())


def on_faces(globe: Globe, layers: Sequence[Layer], cells: int) -> Window:
    """Every cell of a planet, indexed [face, v, u]. It is refused if they are too large to keep the passages."""
    wholes = {name: np.empty((6, cells, cells), pixels.values.dtype) for name, pixels in globe.layers.items()}
    parts = [slice(start, start + _TILE) for start in range(0, cells, _TILE)]
    windows = list(itertools.product(range(6), parts, parts))

    def fill(index: int) -> None:
        face, rows, columns = windows[index]
        contents = globe.window(Face(face, cells), range(cells)[rows], range(cells)[columns])
        for name, whole in wholes.items():
            whole[face, rows, columns] = getattr(contents, name)

    for_each(fill, len(windows), min(thread_count(None), _MOST_THREADS))
    for layer in layers:
        if globe.layers[name := FIELDS[type(layer)]].has_barriers:
            _check_passages(layer.grid.name, globe.layers[name], layer.is_open(wholes[name]))
    return Window(**wholes)


def place_on_faces(grid: Grid, index: tuple[int, ...]) -> str:
    face, v, u = index
    return f"{grid.name}, cell ({face}, {u}, {v})"


def _check_passages(name: str, pixels: Pixels, is_open: Bools) -> None:
    cells = is_open.shape[1]

    def view(face: Face, rows: range, columns: range) -> View:
        return pixels.view(cells, *face.latlons(rows, columns))

    def open_cells(face: Face, rows: range, columns: range) -> Bools:
        return is_open[face.true_cells(rows, columns)]

    for face in (Face(number, cells) for number in range(6)):
        seen = partial(view, face), lambda view: ~np.isnan(pixels.numbers(view)), partial(open_cells, face)
        if closed := closed_passage((cells, cells), *seen):
            raise InvalidValueError(
                f"{cells} cells along a face can't keep both the barriers of {name} and the passages between them, "
                f"near cell ({face.face}, {closed.column}, {closed.row}). "
                "Give " + keyword("cells", math.ceil(cells * closed.refinement)) + "."
            )
