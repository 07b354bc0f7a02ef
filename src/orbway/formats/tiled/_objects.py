"""Where the objects of a Tiled map lie, in cells."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orbway._arrays import Bools, Floats
from orbway.formats.tiled._documents import Part

_ELLIPSE_SIDES = 32


class Outline(NamedTuple):
    """An object's corners, in cells from the corner of the map's first."""

    points: Floats
    closed: bool

    @property
    def middle(self) -> tuple[int, int]:
        x, y = np.floor((self.points.min(axis=0) + self.points.max(axis=0)) / 2).tolist()
        return int(x), int(y)


def outline_of(item: Part, alignment: str, offset: Floats, tile_size: Floats) -> Outline:
    """`alignment` names the corner or edge that the object's x and y refer to, such as "bottomleft"."""
    line = next((key for key in ("polygon", "polyline") if item.parts(key)), None)
    if line is not None:
        points = np.array([(point.number("x"), point.number("y")) for point in item.parts(line)])
    else:
        points = np.array([(0.0, 0.0), (1, 0), (1, 1), (0, 1)])
        if item.flag("ellipse"):
            angles = np.linspace(0, math.tau, _ELLIPSE_SIDES, endpoint=False)
            points = (np.stack([np.cos(angles), np.sin(angles)], 1) + 1) / 2
        anchor = [
            0 if low in alignment else 1 if high in alignment else 0.5
            for low, high in (("left", "right"), ("top", "bottom"))
        ]
        points = (points - anchor) * (item.number("width", 0), item.number("height", 0))
    turn = math.radians(item.number("rotation", 0))
    # Rounding keeps a right angle from moving a corner across a cell's edge.
    cos, sin = round(math.cos(turn), 12), round(math.sin(turn), 12)
    points = points @ [[cos, sin], [-sin, cos]] + (item.number("x", 0), item.number("y", 0)) + offset
    return Outline(points / tile_size, closed=line != "polyline")


def covered_cells(outline: Outline, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Bools]:
    """A window of the map, and in it the cells that a line touches or whose centres an area holds."""
    points = outline.points
    low = np.clip(np.floor(points.min(axis=0)), 0, shape[::-1]).astype(int)
    high = np.clip(np.floor(points.max(axis=0)) + 1, 0, shape[::-1]).astype(int)
    ys, xs = np.ogrid[low[1] : high[1], low[0] : high[0]]
    covered = np.zeros((ys.size, xs.size), bool)
    for (x0, y0), (x1, y1) in pairwise([*points, points[0]] if outline.closed else points):
        side = (x1 - x0) * (ys + 0.5 - y0) - (y1 - y0) * (xs + 0.5 - x0)
        if outline.closed:
            covered ^= ((y0 <= ys + 0.5) != (y1 <= ys + 0.5)) & (side * (y1 - y0) > 0)
        else:
            beside = (min(x0, x1) < xs + 1) & (xs <= max(x0, x1)) & (min(y0, y1) < ys + 1) & (ys <= max(y0, y1))
            covered |= beside & (np.abs(side) <= (abs(x1 - x0) + abs(y1 - y0)) / 2)
    if outline.closed and not covered.any():
        # An area that slips between the centres, as a thin wall does, counts by its edges.
        return covered_cells(Outline(np.vstack([points, points[:1]]), closed=False), shape)
    return (slice(low[1], high[1]), slice(low[0], high[0])), covered
