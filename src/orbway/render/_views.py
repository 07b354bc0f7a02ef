"""The flat projections: a window on a flat world, a whole planet's map, and a part of a planet from above."""

import math
from abc import ABC, abstractmethod

import numpy as np

from orbway.base._arrays import Array, Bools, Floats
from orbway.geometry._cubesphere import directions_to_latlons, latlons_to_directions
from orbway.geometry._shape import Shape

_LEAST_CELLS_SHOWN = 48
_MARGIN = 1.2
_NORTH_WEST = math.sqrt(0.5)


class View(ABC):
    """Maps a world's points to a picture and back. Pixel (0, 0) covers 0 to 1 on both axes."""

    width: int
    height: int
    pixels_per_cell: float
    wraps = False
    """Whether the picture's left and right edges meet."""
    scale_holds = ""
    """Where `pixels_per_cell` is true, unless that is everywhere."""

    def points(self) -> tuple[Bools, Floats]:
        """Which pixels show the world, and the (n, 3) points that those show."""
        points = self.points_at(*(part.ravel() for part in self._centres()))
        shown = ~np.isnan(points[:, 0])
        return shown.reshape(self.height, self.width), points if shown.all() else points[shown]

    @abstractmethod
    def points_at(self, x: Floats, y: Floats) -> Floats:
        """The (n, 3) points at places in the picture; NaN where it shows space."""

    @abstractmethod
    def light(self, points: Floats) -> Array:
        """For `shade`."""

    @abstractmethod
    def project(self, points: Floats) -> Floats:
        """The (n, 2) places in the picture of points on the ground; NaN for those that are hidden."""

    def finish(self, pixels: Array, shown: Bools) -> None:  # noqa: B027
        """Add what lies over and round the ground."""

    def _centres(self) -> tuple[Floats, Floats]:
        x, y = np.meshgrid(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5)
        return x, y


class FlatView(View):
    """The cells from `first` to `last`, in (u, v), of a flat world."""

    def __init__(self, first: Array, last: Array, width: int | None) -> None:
        across, down = (last - first + 1).tolist()
        longer = max(across, down)
        # A whole number of pixels to a cell keeps every wall equally thick.
        fitting = min(round(1280 / longer), 48) if longer <= 2048 else 2048 / longer
        self.width = width or max(1, round(across * fitting))
        self.pixels_per_cell = self.width / across
        self.height = max(1, round(down * self.pixels_per_cell))
        self.first, self.last, self._corner = first, last, first - 0.5

    def points_at(self, x: Floats, y: Floats) -> Floats:
        return np.column_stack([np.stack([x, y], 1) / self.pixels_per_cell + self._corner, np.ones(len(x))])

    def light(self, points: Floats) -> Array:
        return np.array([[-_NORTH_WEST], [-_NORTH_WEST], [0]], np.float32)

    def project(self, points: Floats) -> Floats:
        return np.asarray((points[:, :2] - self._corner) * self.pixels_per_cell)


def window_around(shape: Shape, around: Floats, width: int | None) -> FlatView:
    """The surroundings of some points on a flat world."""
    low, high, size = around[:, :2].min(axis=0), around[:, :2].max(axis=0), np.array([shape.width, shape.height])
    sides = np.minimum(np.ceil(_framed(*np.maximum(_MARGIN * (high - low + 1), _LEAST_CELLS_SHOWN))), size)
    first = np.clip(np.rint((low + high + 1 - sides) / 2), 0, size - sides)
    return FlatView(first.astype(int), (first + sides - 1).astype(int), width)


def _framed(across: float, down: float) -> tuple[float, float]:
    """The sides of a landscape picture that holds these."""
    return max(across, 1.25 * down), max(down, 0.5 * across)


class WorldMap(View):
    """A whole planet, with longitude from -180° to 180° across and latitude down."""

    wraps = True
    scale_holds = "at the equator"

    def __init__(self, shape: Shape, width: int | None) -> None:
        self.width = width or 1600
        self.height = self.width // 2
        self.pixels_per_cell = self.width / (4 * shape.width)

    def points_at(self, x: Floats, y: Floats) -> Floats:
        return latlons_to_directions(90 - 180 * y / self.height, 360 * x / self.width - 180)

    def light(self, points: Floats) -> Array:
        east, north = _east_and_north(points)
        return np.asarray((north - east).T * _NORTH_WEST, np.float32)

    def project(self, points: Floats) -> Floats:
        lat, lon = directions_to_latlons(points).T
        return np.stack([(lon + 180) / 360 * self.width, (90 - lat) / 180 * self.height], 1)


def _east_and_north(directions: Floats) -> tuple[Floats, Floats]:
    longitude = np.arctan2(directions[..., 0], directions[..., 2])
    east = np.stack([np.cos(longitude), np.zeros_like(longitude), -np.sin(longitude)], -1)
    return east, np.cross(directions, east)


def camera_axes(facing: Floats) -> Floats:
    """The rows right, down and toward the eye, for a camera over the direction `facing` with north up."""
    east, north = _east_and_north(facing)
    return np.stack([east, -north, facing])


def middle_of(points: Floats) -> Floats:
    """A direction amid some directions."""
    middle = points.min(axis=0) + points.max(axis=0)
    length = np.linalg.norm(middle)
    return np.asarray(middle / length if length > 1e-6 else points[len(points) // 2])


class RegionView(View):
    """The surroundings of some points on a planet, from straight above."""

    def __init__(self, shape: Shape, around: Floats, width: int | None) -> None:
        self._axes = camera_axes(middle_of(around))
        cell = shape.cell_width / shape.radius
        across, down = np.maximum(
            2 * _MARGIN * np.abs(around @ self._axes[:2].T).max(axis=0), _LEAST_CELLS_SHOWN * cell
        )
        across, down = _framed(across, down)
        self.width = width or 1200
        self.height = max(1, round(self.width * down / across))
        self._scale = self.width / min(across, 2.6)
        self.pixels_per_cell = self._scale * cell
        # Short of that, the scale at the edges is within 1% of the centre's.
        self.scale_holds = "at the centre" * bool(across > 0.25)

    def points_at(self, x: Floats, y: Floats) -> Floats:
        x, y = (x - self.width / 2) / self._scale, (y - self.height / 2) / self._scale
        squares = 1 - x * x - y * y
        return np.asarray(np.stack([x, y, np.sqrt(np.where(squares > 0, squares, np.nan))], 1) @ self._axes)

    def light(self, points: Floats) -> Array:
        return np.asarray(-_NORTH_WEST * (self._axes[0] + self._axes[1])[:, None], np.float32)

    def project(self, points: Floats) -> Floats:
        seen = points @ self._axes.T
        return np.where(seen[:, 2:] > 0, seen[:, :2] * self._scale + (self.width / 2, self.height / 2), np.nan)
