"""Coordinate systems, and the bodies that they lie on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from orbway.base import _checks
from orbway.base._errors import FormatError, InapplicableOptionError
from orbway.base._messages import keyword
from orbway.formats._options import Options
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._units import map_unit
from orbway.geometry._georeference import described, rasterio_module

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


@contextmanager
def gdal_errors(subject: str, **settings: Any) -> Iterator[None]:
    """Keep GDAL quiet inside the block, and raise its errors as FormatError after `subject`."""
    rasterio = rasterio_module()
    failures = (rasterio.errors.RasterioError, rasterio.errors.CRSError, rasterio._err.CPLE_BaseError, UnicodeError)
    unplaced = rasterio.errors.NotGeoreferencedWarning
    with rasterio.Env(**settings), warnings.catch_warnings(action="ignore", category=unplaced):
        try:
            yield
        except failures as error:
            raise FormatError(subject + f": {error.__cause__ or error}") from None


def parse_crs(text: str) -> Any:
    with gdal_errors(f"{_checks.shown(text)} isn't a coordinate system, such as EPSG:4326"):
        return rasterio_module("rasterio.crs").CRS.from_user_input(text)


def given_crs(options: Options) -> Any:
    """The coordinate system that the user gave, unless that is none or a plain grid's."""
    return None if options.crs is None or options.crs.lower() in (PLAIN_METRES, "meters") else parse_crs(options.crs)


def horizontal(crs: Any) -> Any:
    """Without a vertical axis, whose unit and sense were those of a file's heights and are those of nothing else."""
    if not crs or len((whole := described(crs)).axis_info) < 3:
        return crs
    return parse_crs(whole.to_2d().to_wkt())


def body_of(crs: Any) -> Body | None:
    ellipsoid = described(crs).ellipsoid if crs else None
    return None if ellipsoid is None else Body(ellipsoid.semi_major_metre, ellipsoid.semi_minor_metre)


def with_coordinates_settled(grid: Grid, options: Options) -> Grid:
    """`grid` with the user's `crs`, or else with a decision on whether bare coordinates are degrees."""
    if options.crs is not None:
        if grid.placement is None:
            raise InapplicableOptionError("crs", f"{grid.name}, which has no map coordinates")
        grid = replace(grid, crs=given_crs(options), in_degrees=False)
        if not grid.crs:
            return replace(grid, unit=1.0)
    placement = grid.placement
    if placement is None:
        return grid
    if grid.crs:
        grid = replace(grid, crs=horizontal(grid.crs), in_degrees=grid.crs.is_geographic)
        if grid.in_degrees and not _fits_globe(grid):
            raise FormatError(
                f"{grid.name} is said to be in degrees, but reaches past a pole. Correct it with "
                + keyword("crs")
                + "."
            )
        return grid if grid.in_degrees else grid.in_unit(map_unit(grid.crs))
    if grid.in_degrees or grid.unit or not _fits_globe(grid):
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
        "Give " + keyword("crs", "EPSG:4326") + " or " + keyword("crs", PLAIN_METRES) + "."
    )


def _fits_globe(grid: Grid) -> bool:
    assert grid.placement is not None
    west, south, east, north = grid.bounds
    slack = max(grid.placement[2:])
    return max(-south, north) <= 90 + slack and max(-west, east) <= 720 and east - west <= 360 + 2 * slack
