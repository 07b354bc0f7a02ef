"""Coordinate systems, and the bodies that they lie on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from orbway.base import _checks
from orbway.base._errors import FormatError
from orbway.geometry._georeference import described, rasterio_module

PLAIN_METRES = "metres"
"""As `crs`, says that map coordinates are metres on a plane."""
PLANE_WKT = 'LOCAL_CS["Plane",UNIT["metre",1]]'
GRID_MAPPING = "spatial_ref"
"""The name that rioxarray gives the coordinate which holds the coordinate system."""
_EARTH_RADII = (6_360_000, 6_390_000)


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


def horizontal(crs: Any) -> Any:
    """Without a vertical axis, whose unit and sense were those of a file's heights and are those of nothing else."""
    if not crs or len((whole := described(crs)).axis_info) < 3:
        return crs
    return parse_crs(whole.to_2d().to_wkt())


def body_of(crs: Any) -> Body | None:
    ellipsoid = described(crs).ellipsoid if crs else None
    return None if ellipsoid is None else Body(ellipsoid.semi_major_metre, ellipsoid.semi_minor_metre)
