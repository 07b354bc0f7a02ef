"""The ways to name a place."""

from enum import IntEnum
from typing import NamedTuple


class CubeFace(IntEnum):
    """A face of the cubesphere, named for its outward normal."""

    POS_X = 0
    NEG_X = 1
    POS_Y = 2
    NEG_Y = 3
    POS_Z = 4
    NEG_Z = 5


class NavNode(NamedTuple):
    """A cell of a planet. `height` is its level."""

    face: int
    u: int
    v: int
    height: int = 0


class NavEdge(NamedTuple):
    """A legal step to `target`, and its cost in metres of plain level ground."""

    target: tuple[int, ...]
    cost: float


class LatLon(NamedTuple):
    """Latitude and longitude in degrees, north and east positive."""

    lat: float
    lon: float


class Point(NamedTuple):
    """A position in metres: (x, y, height) on a flat world, the offset from the centre on a planet."""

    x: float
    y: float
    z: float


class MapPoint(NamedTuple):
    """A place in the coordinate system of the raster that a world was read from."""

    x: float
    y: float
