"""Coordinate systems and reprojection, through rasterio."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from orbway import _checks
from orbway._arrays import Floats
from orbway._errors import FormatError, InvalidValueError
from orbway.formats._options import Options
from orbway.formats.raster._grid import Grid, Placement

PLAIN_METRES = "metres"
"""As `crs`, says that map coordinates are metres on a plane."""
PLANE_WKT = 'LOCAL_CS["Plane",UNIT["metre",1]]'
_EARTH_RADII = (6_360_000, 6_390_000)
_FINEST_METRES = 0.1
"""Without a coordinate system, pixels smaller than this are taken for degrees."""


class Body(NamedTuple):
    """The ellipsoid that a map lies on."""

    equatorial: float
    polar: float

    @property
    def radius(self) -> float:
        """The mean radius."""
        return self.equatorial - (self.equatorial - self.polar) / 3

    @property
    def is_earth(self) -> bool:
        return _EARTH_RADII[0] < self.equatorial < _EARTH_RADII[1]

    def wkt(self) -> str:
        """Longitude and latitude on this body."""
        flattening = 1 - self.polar / self.equatorial
        spheroid = f'SPHEROID["Body",{self.equatorial!r},{1 / flattening if flattening else 0!r}]'
        return f'GEOGCS["Body",DATUM["Body",{spheroid}],PRIMEM["Meridian",0],UNIT["degree",0.0174532925199433]]'

    def crs(self) -> Any:
        """Longitude and latitude. Places on Earth are in WGS 84, as GPS and GeoJSON have them."""
        return parse_crs("EPSG:4326" if self.is_earth else self.wkt())

    def crs_around(self, lat: float, lon: float) -> Any:
        """A projection in metres that keeps distances from one place."""
        figure = "+datum=WGS84" if self.is_earth else f"+a={self.equatorial} +b={self.polar}"
        return parse_crs(f"+proj=aeqd +lat_0={lat:.9f} +lon_0={lon:.9f} +units=m {figure}")


EARTH = Body(6_378_137.0, 6_356_752.314245)


def rasterio_module(name: str = "rasterio") -> Any:
    return _checks.optional_module(name, "geo", "Working with rasters and coordinate systems")


@contextmanager
def gdal_errors(subject: str) -> Iterator[None]:
    """Keep GDAL quiet inside the block, and raise its errors as FormatError after `subject`."""
    rasterio = rasterio_module()
    failures = (rasterio.errors.RasterioError, rasterio.errors.CRSError, rasterio._err.CPLE_BaseError, UnicodeError)
    with rasterio.Env(), warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        try:
            yield
        except failures as error:
            raise FormatError(f"{subject}: {error.__cause__ or error}") from None


def parse_crs(text: str) -> Any:
    with gdal_errors(f"{_checks.shown(text)} isn't a coordinate system, such as EPSG:4326"):
        return rasterio_module("rasterio.crs").CRS.from_user_input(text)


def body_of(crs: Any) -> Body | None:
    found = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([^,]+),([^,\]]+)', crs.to_wkt()) if crs else None
    if found is None:
        return None
    equatorial, inverse_flattening = float(found[1]), float(found[2])
    return Body(equatorial, equatorial * (1 - 1 / inverse_flattening) if inverse_flattening else equatorial)


def with_coordinates_settled(grid: Grid, options: Options) -> Grid:
    """`grid` with the user's `crs`, or else with a decision on whether bare coordinates are degrees."""
    if options.crs is not None:
        if grid.placement is None:
            raise InvalidValueError(f"crs= doesn't apply to {grid.name}, which has no map coordinates.")
        is_plane = options.crs.lower() in (PLAIN_METRES, "meters")
        grid = replace(grid, crs=None if is_plane else parse_crs(options.crs), in_degrees=False)
        if is_plane:
            return grid
    placement = grid.placement
    if placement is None:
        return grid
    if grid.crs:
        grid = replace(grid, in_degrees=grid.crs.is_geographic)
        if grid.in_degrees and not _fits_globe(grid):
            raise FormatError(f"{grid.name} is said to be in degrees, but reaches past a pole. Correct it with crs=.")
        return grid
    if grid.in_degrees or not _fits_globe(grid):
        return grid
    west, south, _, north = grid.bounds
    in_degrees, step = replace(grid, in_degrees=True), max(placement[2:])
    if options.radius is not None or (in_degrees.period and south < -45 and north > 45):
        return in_degrees
    if step >= 1 or (abs(west) <= step and min(abs(south), abs(north)) <= step):
        return grid
    if step < _FINEST_METRES:
        return in_degrees
    raise FormatError(
        f"{grid.name} has no coordinate system, and its pixels of {step:g} could be degrees or metres. "
        f'Give crs="EPSG:4326" or crs="{PLAIN_METRES}".'
    )


def _fits_globe(grid: Grid) -> bool:
    assert grid.placement is not None
    west, south, east, north = grid.bounds
    slack = max(grid.placement[2:])
    return max(-south, north) <= 90 + slack and max(-west, east) <= 720 and east - west <= 360 + 2 * slack


def affine(placement: Placement) -> Any:
    left, top, step_x, step_y = placement
    return rasterio_module().Affine(step_x, 0, left, 0, -step_y, top)


def resample(
    grid: Grid, options: Options, crs: Any, placement: Placement, shape: tuple[int, int], blend: bool
) -> Floats:
    """`grid` on other pixels: interpolated if `blend`, else each from its nearest. NaN stays NaN."""
    assert grid.placement is not None
    warp = rasterio_module("rasterio.warp")
    # GDAL wants coordinate systems even where there is nothing to convert.
    plane = parse_crs(PLANE_WKT)
    result = np.full(shape, np.nan)
    with gdal_errors(f"{grid.name} can't be resampled"):
        warp.reproject(
            grid.values(options),
            result,
            src_transform=affine(grid.placement),
            src_crs=grid.crs or crs or plane,
            src_nodata=np.nan,
            dst_transform=affine(placement),
            dst_crs=crs or grid.crs or plane,
            dst_nodata=np.nan,
            resampling=warp.Resampling.bilinear if blend else warp.Resampling.nearest,
        )
    return result
