"""The ways to name a place."""

from enum import IntEnum
from typing import NamedTuple

from orbway.base._public import public


@public
class CubeFace(IntEnum):
    """A face of the cubesphere, named for its outward normal."""

    POS_X = 0
    """Centred on the equator at 90° E. Its u runs toward −Z, and its v toward +Y."""
    NEG_X = 1
    """Centred on the equator at 90° W. Its u runs toward +Z, and its v toward +Y."""
    POS_Y = 2
    """Centred on the north pole. Its u runs toward +X, and its v toward −Z."""
    NEG_Y = 3
    """Centred on the south pole. Its u runs toward +X, and its v toward +Z."""
    POS_Z = 4
    """Centred on the equator at longitude 0. Its u runs toward +X, and its v toward +Y."""
    NEG_Z = 5
    """Centred on the equator at longitude 180°. Its u runs toward −X, and its v toward +Y."""


@public
class NavNode(NamedTuple):
    """A cell of a planet. `height` is its level."""

    face: int
    """A `CubeFace`, or its number from 0 to 5."""
    u: int
    """From 0 to the planet's `cells` − 1. It is the last index of a grid, which is [face, v, u]."""
    v: int
    """From 0 to the planet's `cells` − 1. On the four faces round the equator it grows northward."""
    height: int = 0
    """The level, not metres: 0 stands on the ground."""


@public
class NavEdge(NamedTuple):
    """A legal step to `target`, and its cost in metres of plain level ground."""

    target: tuple[int, ...]
    """The cell that the step ends in: (x, y, level), or a `NavNode` on a planet."""
    cost: float
    """What the step adds to `Route.cost`. The way back may cost otherwise, or be closed."""


@public
class LatLon(NamedTuple):
    """Latitude and longitude in degrees, north and east positive."""

    lat: float
    """Degrees north, from −90 to 90. On a planet, north is +Y."""
    lon: float
    """Degrees east. On a planet, 0 is +Z and 90 is +X, and 270 is the same as −90."""


@public
class Point(NamedTuple):
    """A position in metres: (x, y, height) on a flat world, the offset from the centre on a planet."""

    x: float
    """On a flat world, a cell's centre is at its x times `World.cell_size`. On a planet, +X is toward 90° E."""
    y: float
    """On a flat world it grows southward, as a cell's y does. On a planet, +Y is north."""
    z: float
    """On a flat world the height, which picks the level with the nearest floor. On a planet, +Z is longitude 0."""


@public
class MapPoint(NamedTuple):
    """A place in the coordinate system of the raster that a world was read from."""

    x: float
    """The easting in the raster's own units, or the longitude if those are degrees."""
    y: float
    """The northing in the raster's own units, or the latitude if those are degrees."""
