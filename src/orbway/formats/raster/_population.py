"""People from a raster of counts, on a world's cells. Each pixel's are shared among the cells under it."""

import itertools
import math
from pathlib import Path

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats._opening import open_grid
from orbway.formats.raster._crs import with_coordinates_settled
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._paging import windows
from orbway.formats.raster._region import with_assumed_body
from orbway.geometry._crs import body_of
from orbway.geometry._cubesphere import directions_to_cells, latlons_to_directions
from orbway.geometry._georeference import project
from orbway.world._core import core_of
from orbway.world._world import World

_ALL = slice(None)
_SAMPLES = 65
"""Along each side of a rectangle, to find where it lies in another coordinate system."""
_DECIMALS = 6
"""Of a cell. Rounding mustn't put a sliver of a pixel on the cell next door."""
_MOST_SPLIT = 64


class Population:
    """A raster of the people in each pixel, on any grid and in any coordinate system.

    They are taken to be spread evenly over their pixel. Those who live off the world are left out.
    """

    def __init__(self, world: World, path: Path, nodata: float | None = None) -> None:
        self._world, georeference = world, core_of(world).addressing.georeference
        grid = open_grid("population", path, Options(kind="population", nodata=nodata, height_scale=1), is_main=False)
        self.is_within = True
        """Whether the whole raster lies on the world."""
        self._frame: Frame | None = None
        if grid.placement is None or not (georeference or world.is_planet):
            if (grid.height, grid.width) != world.shape:
                raise InvalidValueError(
                    f"{grid.name} has shape {grid.height, grid.width} and the world has {world.shape}. "
                    "Unless both have map coordinates, they must be the same size."
                )
            self._grid = grid
            return
        if grid.warp is not None:
            raise FormatError(f"{grid.name} has turned or uneven pixels. Put it on a regular grid, by gdalwarp -r sum.")
        stated = None if grid.crs or not georeference else georeference.source_crs or georeference.crs or "metres"
        settings = Options(crs=stated, radius=world.radius)
        self._grid = grid = with_assumed_body(with_coordinates_settled(grid, settings), settings)
        assert grid.placement is not None
        self._frame = Frame(grid.placement, (grid.height, grid.width), grid.crs)
        if world.is_planet:
            if not body_of(grid.crs):
                raise InvalidValueError(f"{grid.name} has no coordinate system, so it can't be laid on a planet.")
            return
        assert georeference is not None
        if grid.crs and not world.crs:
            raise InvalidValueError(f"This world has no coordinate system, so {grid.name} can't be laid on it.")
        cells, (height, width) = Placement(georeference.left, georeference.top, *[georeference.step] * 2), world.shape
        self._cells = Grid("the world", width, height, grid.read, placement=cells, crs=world.crs)
        if not all(self._pixels_over(range(height), range(width))):
            raise InvalidValueError(f"{grid.name} covers no part of this world. Check its coordinate system.")
        # A resampled world has a whole number of cells, and so may end a little short of its own raster.
        xs, ys = _seen_from(self._cells, grid, range(grid.height), range(grid.width))
        self.is_within = bool(np.all((xs > -0.5) & (xs < width + 0.5) & (ys > -0.5) & (ys < height + 0.5)))

    def on_cells(self, rows: slice = _ALL, columns: slice = _ALL) -> Floats:
        """The people in each cell of the ground, or of a rectangle of a flat one. Rectangles add up to the whole."""
        if self._world.is_planet:
            return self._on_planet()
        down, across = range(self._world.shape[0])[rows], range(self._world.shape[1])[columns]
        if self._frame is None:
            return self._counts(down, across)
        people, (lines, files) = np.zeros(len(down) * len(across)), self._pixels_over(down, across)
        for some_lines, some_files in windows(f"Counting {self._grid.name}", len(lines), len(files)):
            counts = self._counts(lines[some_lines], files[some_files])
            if not (is_lived_in := counts > 0).any():
                continue
            spans = self._spans(lines[some_lines], files[some_files], is_lived_in)
            across_shares, down_shares = map(self._shares, spans, (across, down), self._world.shape[::-1])
            counts = counts[is_lived_in]
            for (u, part), (v, share) in itertools.product(across_shares, down_shares):
                np.add.at(people, v * len(across) + u, counts * part * share)
        return people.reshape(len(down), len(across))

    def _counts(self, rows: range, columns: range) -> Floats:
        counts = self._grid.read(slice(rows.start, rows.stop), slice(columns.start, columns.stop)).astype(np.float64)
        if (is_wrong := (counts < 0) | np.isinf(counts)).any():
            value = float(counts[is_wrong][0])
            raise FormatError(
                f"{self._grid.name} holds {value:g}, which is no number of people. If that marks missing data, give "
                + keyword("population_nodata", value)
                + "."
            )
        return np.nan_to_num(counts, copy=False)

    def _pixels_over(self, rows: range, columns: range) -> tuple[range, range]:
        """The rows and columns of all pixels that may reach some cells."""
        wider = (range(part.start - 2, part.stop + 2) for part in (rows, columns))
        xs, ys = _seen_from(self._grid, self._cells, *wider)
        if not (is_placed := np.isfinite(xs + ys)).any():
            return range(0), range(0)
        lines, files = (
            range(max(math.floor(at.min()) - 2, 0), min(math.ceil(at.max()) + 2, size))
            for at, size in ((ys[is_placed], self._grid.height), (xs[is_placed], self._grid.width))
        )
        return lines, files

    def _spans(self, rows: range, columns: range, chosen: Array) -> list[Floats]:
        """Where some pixels begin and end among the columns and among the rows of cells, each as an upright box."""
        assert self._frame is not None
        corners = self._frame._replace(shape=(self._grid.height + 1, self._grid.width + 1))
        left, top, step_x, step_y = corners.placement
        corners = corners._replace(placement=Placement(left - step_x / 2, top + step_y / 2, step_x, step_y))
        spans = []
        for at in corners.pixels(self._cells, range(rows.start, rows.stop + 1), range(columns.start, columns.stop + 1)):
            first, right, below = at[:-1, :-1][chosen], at[:-1, 1:][chosen], at[1:, :-1][chosen]
            half = np.hypot(right - first, below - first) / 2
            spans.append(np.nan_to_num((right + below) / 2 + [-half, half], nan=-1, posinf=-1, neginf=-1))
        return spans

    def _shares(self, span: Floats, cells: range, size: int) -> list[tuple[Ints, Floats]]:
        """Along one axis: for each pixel its first of `cells` and its share in that, then its second, and so on."""
        start, stop = span.round(_DECIMALS)
        if self.is_within:
            start = start.clip(0, size - 10.0**-_DECIMALS)
            stop = stop.clip(max=size)
        stop = np.maximum(stop, start + 10.0**-_DECIMALS / 2)
        first = np.floor(start).clip(cells.start, cells.stop)
        shares = []
        for further in range(int((np.ceil(stop).clip(max=cells.stop) - first).max())):
            at = first + further
            overlap = (np.minimum(stop, at + 1) - np.maximum(start, at)).clip(0) * (at < cells.stop)
            shares.append(((at.clip(max=cells.stop - 1) - cells.start).astype(np.int64), overlap / (stop - start)))
        return shares

    def _on_planet(self) -> Floats:
        """Each pixel is split into points, at most half a cell apart."""
        grid, people, body = self._grid, np.zeros(self._world.shape), body_of(self._grid.crs)
        assert body is not None
        assert grid.placement is not None
        left, top, step_x, step_y = grid.placement
        metres = max(step_x, step_y) * (math.radians(body.radius) if grid.in_degrees else grid.unit or 1)
        split = min(math.ceil(2 * metres / self._world.cell_size), _MOST_SPLIT)
        for rows, columns in windows(f"Counting {grid.name}", grid.height, grid.width):
            counts = self._counts(range(rows.start, rows.stop), range(columns.start, columns.stop))
            v, u = np.nonzero(counts)
            for down, across in itertools.product((np.arange(split) + 0.5) / split, repeat=2) if len(v) else ():
                points = left + (columns.start + u + across) * step_x, top - (rows.start + v + down) * step_y
                lons, lats = project(grid.crs, body.crs(), *points).T
                kept = np.isfinite(lons + lats)
                face, x, y = directions_to_cells(latlons_to_directions(lats[kept], lons[kept]), people.shape[1])
                np.add.at(people, (face, y, x), counts[v, u][kept] / split**2)
        return people


def _seen_from(viewer: Grid, grid: Grid, rows: range, columns: range) -> tuple[Floats, Floats]:
    """Points all over a rectangle of one grid's pixels, as fractional columns and rows of another's."""
    assert grid.placement is not None
    left, top, step_x, step_y = grid.placement
    u, v = np.meshgrid(*(np.linspace(part.start, part.stop, _SAMPLES) for part in (columns, rows)))
    xs, ys = left + u * step_x, top - v * step_y
    if grid.crs and viewer.crs and grid.crs != viewer.crs:
        xs, ys = np.moveaxis(project(grid.crs, viewer.crs, xs, ys), -1, 0)
    return viewer.map_to_pixels(xs, ys)
