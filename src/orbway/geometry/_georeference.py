"""Where a flat world lies in a map's coordinate system."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from orbway import _checks
from orbway._arrays import Array, Floats
from orbway._errors import FormatError, InvalidValueError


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

    def cells_to_latlons(self, xy: Array) -> Floats:
        return _reproject(self.crs, self.geographic_crs, self._cells_to_grid(xy))[:, ::-1]

    def cells_to_map_points(self, xy: Array) -> Floats:
        points = self._cells_to_grid(xy)
        return _reproject(self.crs, self.source_crs, points) if self.source_crs else points

    def latlons_to_cells(self, latlons: Array) -> Floats:
        """Fractional (x, y)."""
        return self._grid_to_cells(_reproject(self.geographic_crs, self.crs, latlons[:, ::-1]))

    def map_points_to_cells(self, points: Array) -> Floats:
        """Fractional (x, y)."""
        return self._grid_to_cells(_reproject(self.source_crs, self.crs, points) if self.source_crs else points)

    def _cells_to_grid(self, xy: Array) -> Floats:
        return np.stack([self.left + (xy[:, 0] + 0.5) * self.step, self.top - (xy[:, 1] + 0.5) * self.step], 1)

    def _grid_to_cells(self, points: Array) -> Floats:
        return np.stack([points[:, 0] - self.left, self.top - points[:, 1]], 1) / self.step - 0.5


def project(source: Any, target: Any, xs: Array, ys: Array) -> Floats:
    """Points in another coordinate system, as (x, y) rows, with inf for those that have no place in it."""
    warp = _checks.optional_module("rasterio.warp", "geo", "Converting map coordinates")
    import rasterio

    try:
        with rasterio.Env():
            return np.array(warp.transform(source, target, xs, ys), np.float64).T.reshape(-1, 2)
    except rasterio.errors.CRSError as error:
        raise FormatError(f"This map's coordinate system is damaged: {error}") from None
    except rasterio._err.CPLE_BaseError:
        if len(xs) <= 1:
            return np.full((len(xs), 2), np.inf)
    # One bad point fails the whole call.
    return np.vstack([project(source, target, xs[i : i + 1], ys[i : i + 1]) for i in range(len(xs))])


def _reproject(source: str | None, target: str | None, points: Array) -> Floats:
    if source is None or target is None:
        raise InvalidValueError("This map has no coordinate system, so it has no latitude and longitude.")
    return project(source, target, points[:, 0], points[:, 1])
