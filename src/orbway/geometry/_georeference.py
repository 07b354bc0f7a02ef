"""Where a flat world lies in a map's coordinate system."""

from dataclasses import dataclass

import numpy as np

from orbway import _checks
from orbway._arrays import Array, Floats
from orbway._errors import InvalidValueError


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
        grid = np.stack([self.left + (xy[:, 0] + 0.5) * self.step, self.top - (xy[:, 1] + 0.5) * self.step], 1)
        return _reproject(self.crs, self.geographic_crs, grid)[:, ::-1]

    def latlons_to_cells(self, latlons: Array) -> Floats:
        """Fractional (x, y)."""
        return self._grid_to_cells(_reproject(self.geographic_crs, self.crs, latlons[:, ::-1]))

    def map_points_to_cells(self, points: Array) -> Floats:
        """Fractional (x, y)."""
        return self._grid_to_cells(_reproject(self.source_crs, self.crs, points) if self.source_crs else points)

    def _grid_to_cells(self, points: Array) -> Floats:
        return np.stack([points[:, 0] - self.left, self.top - points[:, 1]], 1) / self.step - 0.5


def _reproject(source: str | None, target: str | None, points: Array) -> Floats:
    if source is None or target is None:
        raise InvalidValueError("This map has no coordinate system, so it has no latitude and longitude.")
    warp = _checks.optional_module("rasterio.warp", "geo", "Converting map coordinates")
    return np.array(warp.transform(source, target, points[:, 0], points[:, 1]), dtype=np.float64).T
