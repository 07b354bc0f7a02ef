"""Where a world lies in a map's coordinate system."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats
from orbway.base._errors import FormatError, InvalidValueError

_BODY_RADIUS = re.compile(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",\s*([\d.]+)')


@dataclass(frozen=True)
class Georeference:
    """Cell (x, y) has its centre at (left + (x + ½) · step, top − (y + ½) · step) in `crs`."""

    left: float
    top: float
    step: float
    crs: str | None = None
    """The grid's coordinate system as WKT, if it is known."""
    geographic_crs: str | None = None
    """Latitude and longitude on the same body."""
    source_crs: str | None = None
    """The file's own coordinate system, where the grid was resampled out of it."""

    @classmethod
    def of_planet(cls, geographic_crs: str, source_crs: str) -> "Georeference":
        """A planet has no one grid, so what the methods call a cell is (longitude, −latitude)."""
        return cls(-0.5, 0.5, 1.0, geographic_crs, geographic_crs, source_crs)

    @property
    def body_radius(self) -> float | None:
        """At the equator of the body that the map lies on, if it names one."""
        stated = _BODY_RADIUS.search(self.geographic_crs or self.crs or "")
        return float(stated[1]) if stated else None

    def latlons_to_map_points(self, latlons: Array) -> Floats:
        return _reproject(self.geographic_crs, self.source_crs or self.crs, latlons[:, ::-1])

    def map_points_to_latlons(self, points: Array) -> Floats:
        return _reproject(self.source_crs or self.crs, self.geographic_crs, points)[:, ::-1]

    def rasterio_crs(self) -> Any:
        return rasterio_module().CRS.from_user_input(self.crs) if self.crs else None

    def affine(self) -> Any:
        return rasterio_module().Affine(self.step, 0, self.left, 0, -self.step, self.top)

    def cells_to_latlons(self, xy: Array) -> Floats:
        return _reproject(self.crs, self.geographic_crs, self.cells_to_grid(xy))[:, ::-1]

    def cells_to_map_points(self, xy: Array) -> Floats:
        points = self.cells_to_grid(xy)
        return _reproject(self.crs, self.source_crs, points) if self.source_crs else points

    def latlons_to_cells(self, latlons: Array) -> Floats:
        """Fractional (x, y)."""
        return self.grid_to_cells(_reproject(self.geographic_crs, self.crs, latlons[:, ::-1]))

    def map_points_to_cells(self, points: Array) -> Floats:
        """Fractional (x, y)."""
        return self.grid_to_cells(_reproject(self.source_crs, self.crs, points) if self.source_crs else points)

    def cells_to_grid(self, xy: Array) -> Floats:
        return np.stack([self.left + (xy[:, 0] + 0.5) * self.step, self.top - (xy[:, 1] + 0.5) * self.step], 1)

    def grid_to_cells(self, points: Array) -> Floats:
        xs = nearest_turn(points[:, 0], self.left, girth(self.crs))
        return np.stack([xs - self.left, self.top - points[:, 1]], 1) / self.step - 0.5


def described(crs: Any) -> Any:
    """A coordinate system, given as WKT or as rasterio has it, as pyproj's CRS."""
    return _described(_wkt(crs))


def transformer(source: Any, target: Any) -> Any:
    """pyproj's conversion between two coordinate systems, with x or longitude first."""
    return _transformer(_wkt(source), _wkt(target))


def project(source: Any, target: Any, xs: Array, ys: Array) -> Floats:
    """Points in another coordinate system, with x and y on a last axis, and inf for those that have no place in it."""
    # pyproj takes an array of one point for a scalar, which NumPy refuses.
    points = (xs.item(), ys.item()) if xs.size == 1 else (xs, ys)
    return np.stack(transformer(source, target).transform(*points), -1).reshape(*xs.shape, 2)


def girth(crs: Any) -> float:
    """How far x runs once round the globe in a cylindrical projection, whose maps may go on past 180°. Otherwise 0."""
    return _girth(_wkt(crs)) if crs else 0.0


def nearest_turn(xs: Floats, near: float, period: float) -> Floats:
    """`xs`, moved by whole periods to lie closest to `near`."""
    with np.errstate(invalid="ignore"):
        return xs - period * np.floor((xs - near) / period + 0.5) if period else xs


@lru_cache(maxsize=32)
def _girth(wkt: str) -> float:
    system = _described(wkt)
    if not system.is_projected:
        return 0.0
    lons, lats = np.meshgrid([-170.0, -50, 70], [5.0, 50])
    xs = project(system.geodetic_crs.to_wkt(), wkt, lons, lats)[..., 0]
    if not np.isfinite(xs).all() or not np.allclose(xs[0], xs[1], rtol=1e-9):
        return 0.0
    thirds = np.diff(np.sort(xs[0]))
    return 3 * float(thirds[0]) if math.isclose(*thirds) else 0.0


def _wkt(crs: Any) -> str:
    return crs if isinstance(crs, str) else str(crs.to_wkt())


def rasterio_module(name: str = "rasterio") -> Any:
    return _checks.optional_module(name, "geo", "Working with rasters and coordinate systems")


def pyproj_module() -> Any:
    return _checks.optional_module("pyproj", "geo", "Converting map coordinates")


@lru_cache(maxsize=32)
def _described(wkt: str) -> Any:
    pyproj = pyproj_module()
    try:
        return pyproj.CRS.from_user_input(wkt)
    except (pyproj.exceptions.CRSError, UnicodeError) as error:
        raise FormatError(f"This map's coordinate system is damaged: {error}") from None


@lru_cache(maxsize=32)
def _transformer(source: str, target: str) -> Any:
    pyproj, systems = pyproj_module(), (_described(source), _described(target))
    try:
        return pyproj.Transformer.from_crs(*systems, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        names = " and ".join(repr(system.name) for system in systems)
        raise FormatError(f"There is no conversion between the coordinate systems {names}: {error}") from None


def _reproject(source: str | None, target: str | None, points: Array) -> Floats:
    if source is None or target is None:
        raise InvalidValueError("This map has no coordinate system, so it has no latitude and longitude.")
    return project(source, target, points[:, 0], points[:, 1])
