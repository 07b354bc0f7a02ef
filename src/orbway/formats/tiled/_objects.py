"""Where shapes and tiles' pictures lie. Tiled turns and shifts them on the screen, so that is where they are placed."""

import math
from typing import NamedTuple, Self

import numpy as np

from orbway.base._arrays import Floats
from orbway.formats.tiled._cover import Outline
from orbway.formats.tiled._documents import Part

TILE_ID_MASK = 0x0FFFFFFF
_FLIPPED_X, _FLIPPED_Y, _FLIPPED_DIAGONALLY = 1 << 31, 1 << 30, 1 << 29
_SQUARE = np.array([(0.0, 0.0), (1, 0), (1, 1), (0, 1)])
_ELLIPSE_SIDES = 32
_SNAP_PIXELS, _SNAP_CELLS = 0.5, 1 / 32
"""A corner within both of these of a grid line is meant to be on it. Shapes drawn by hand overshoot by that much."""


class Projection(NamedTuple):
    """Between objects' own coordinates, the screen's pixels and cells. All three start at the first cell's corner."""

    tile_size: Floats
    is_isometric: bool

    def object_to_screen(self, points: Floats) -> Floats:
        if not self.is_isometric:
            return points
        # Tiled measures an isometric map's objects in tile heights along both axes.
        across = self.tile_size[0] / self.tile_size[1] / 2
        return np.asarray(points @ np.array([[across, 0.5], [-across, 0.5]]))

    def screen_to_cells(self, points: Floats) -> Floats:
        scaled = points / self.tile_size
        return np.round(scaled @ np.array([[1, -1], [1, 1]]) if self.is_isometric else scaled, 9)

    def snapped(self, outline: Outline) -> Outline:
        """An outline on the screen, in cells."""
        points = self.screen_to_cells(outline.points)
        is_near = np.abs(points - np.rint(points)) < min(_SNAP_PIXELS / self.tile_size.max(), _SNAP_CELLS)
        return Outline(np.where(is_near, np.rint(points), points), outline.closed)

    def placed(self, item: Part, points: Floats) -> Floats:
        """Pixels from an object's position, turned with it and put on the screen."""
        turn = math.radians(item.number("rotation", 0))
        cos, sin = math.cos(turn), math.sin(turn)
        turned: Floats = points @ np.array([[cos, sin], [-sin, cos]])
        return turned + self.object_to_screen(item.pair(("x", "y")))

    def outline(self, item: Part) -> Outline:
        """On the screen, for an object that isn't a tile."""
        line = next((key for key in ("polygon", "polyline") if item.parts(key)), None)
        size = item.pair(("width", "height"))
        if line is not None:
            points = np.array([(point.number("x"), point.number("y")) for point in item.parts(line)])
        elif item.flag("ellipse") or item.flag("capsule"):
            angles = np.linspace(0, math.tau, _ELLIPSE_SIDES, endpoint=False)
            circle = np.round(np.stack([np.cos(angles), np.sin(angles)], 1), 12)
            ends = size if item.flag("ellipse") else size.min()
            points = (circle * ends + np.where(circle < 0, ends - size, size - ends) + size) / 2
        else:
            points = _SQUARE * size
        return Outline(self.placed(item, self.object_to_screen(points)), closed=line != "polyline")


class Picture(NamedTuple):
    """A tile as it is drawn in a box, in pixels from the point that it is drawn at."""

    tileset: Part
    flips: int
    own_size: Floats
    corner: Floats
    """The top left of the box."""
    box: Floats

    @classmethod
    def in_layer(cls, tileset: Part, tile: Part, gid: int, grid: Projection) -> Self:
        """Drawn at the first cell's corner. A large tile grows up and to the right."""
        size = _own_size(tileset, tile, grid)
        box = grid.tile_size if tileset.text("tilerendersize") == "grid" else size
        width, height = grid.tile_size
        return cls(tileset, gid, size, np.array([-width / 2 if grid.is_isometric else 0, height - box[1]]), box)

    @classmethod
    def of_object(cls, tileset: Part, tile: Part, item: Part, grid: Projection) -> Self:
        size, box = _own_size(tileset, tile, grid), item.pair(("width", "height"))
        box = np.where(box == 0, size, box)
        alignment = tileset.text("objectalignment", "unspecified")
        if alignment == "unspecified":
            alignment = "bottom" if grid.is_isometric else "bottomleft"
        anchor = [
            0 if low in alignment else 1 if high in alignment else 0.5
            for low, high in (("left", "right"), ("top", "bottom"))
        ]
        return cls(tileset, item.whole("gid"), size, -box * anchor, box)

    @property
    def _scale(self) -> Floats:
        scale = self.box / self.own_size
        return np.full(2, scale.min()) if self.tileset.text("fillmode") == "preserve-aspect-fit" else scale

    @property
    def _offset(self) -> Floats:
        return self.tileset.part("tileoffset").pair(("x", "y")) * self._scale

    def drawn(self, points: Floats) -> Floats:
        """Where pixels of the tile's image end up."""
        points = (points - self.own_size / 2) * self._scale
        middle = self.corner + self.box / 2 + self._offset
        if self.flips & _FLIPPED_DIAGONALLY:
            points, middle = points[:, ::-1], middle + (self.box[1] - self.box[0]) / 2
        return points * [-1 if self.flips & flip else 1 for flip in (_FLIPPED_X, _FLIPPED_Y)] + middle

    def frame(self) -> Floats:
        return self.drawn(_SQUARE * self.own_size)

    def standing(self, foot: Floats, grid: Projection) -> Floats:
        """The middle of the cell-sized patch that the picture stands on, which is `foot` if it has no offset.

        An offset mostly lines a large picture up with its cell, so the patch moves only as far as it must to stay
        within the picture.
        """
        spare, middle = (self.box - grid.tile_size) / 2, self.corner + self.box / 2
        least, most = (np.where(spare < 0, foot, middle + side * spare) + self._offset for side in (-1, 1))
        return np.clip(foot, least, most)

    def foot(self, grid: Projection) -> Floats:
        """Half a cell above the middle of the bottom edge, where a tile layer would have the cell's centre."""
        width, height = self.box
        return self.standing(self.corner + np.array([width / 2, height - min(height, grid.tile_size[1]) / 2]), grid)

    def collision_outline(self, shape: Part) -> Outline:
        """One of the tile's collision shapes, which are drawn on the tileset's own grid."""
        grid = self.tileset.part("grid")
        if grid.text("orientation") == "isometric":
            size = np.array([grid.whole(side, least=1) for side in ("width", "height")], float)
            points, closed = Projection(size, True).outline(shape)
            points = points + np.array([size[0] / 2, self.own_size[1] - size[1]])
        else:
            points, closed = Projection(self.own_size, False).outline(shape)
        return Outline(self.drawn(points), closed)


def _own_size(tileset: Part, tile: Part, grid: Projection) -> Floats:
    """A tile's size is that of its part of an image, or else of its image, or else of all tiles in the set."""
    size = grid.tile_size
    for part, prefix in ((tileset, "tile"), (tile, "image"), (tile, "")):
        stated = part.pair((f"{prefix}width", f"{prefix}height"))
        size = np.where(stated >= 1, stated, size)
    return size
