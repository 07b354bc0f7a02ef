"""Drawing routes and movers over a picture."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from orbway.base._arrays import Floats
from orbway.render._palette import COLORS
from orbway.render._views import View

_LONGEST_ARC = math.radians(0.25)
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in a picture's pixels."""


def along_great_circles(surface_points: Floats) -> Floats:
    """A chain of directions with more put between them, so that straight strokes follow the great circles."""
    chords = np.linalg.norm(np.diff(surface_points, axis=0), axis=1)
    # Longitude turns quickly near a pole, so lines there are cut finer.
    from_pole = np.hypot(surface_points[:, 0], surface_points[:, 2])
    room = np.clip(8 * (np.minimum(from_pole[:-1], from_pole[1:]) - chords), 0.02, 1)
    counts = np.maximum(np.ceil(chords / (_LONGEST_ARC * room)), 1).astype(int)
    leg = np.repeat(np.arange(len(chords)), counts)
    part = ((np.arange(len(leg)) - (np.cumsum(counts) - counts)[leg]) / counts[leg])[:, None]
    between = np.concatenate([surface_points[leg] * (1 - part) + surface_points[leg + 1] * part, surface_points[-1:]])
    return np.asarray(between / np.maximum(np.linalg.norm(between, axis=1, keepdims=True), 1e-12))


def strokes(points: Floats, wrap: float | None) -> Iterator[Floats]:
    """Split a line where it is hidden, and where it leaves one side of a map `wrap` wide for the other."""
    hidden = np.isnan(points[:, 0])
    for run in np.split(points, np.flatnonzero(hidden[1:] != hidden[:-1]) + 1):
        if len(run) < 2 or np.isnan(run[0, 0]):
            continue
        if wrap is None:
            yield run
            continue
        # Unwrapped, the line runs off the map; a copy for each turn brings it back on the other side.
        run = np.column_stack([np.unwrap(run[:, 0], period=wrap), run[:, 1]])
        for turn in range(math.floor(run[:, 0].min() / wrap), math.floor(run[:, 0].max() / wrap) + 1):
            yield run - (turn * wrap, 0)


class Marks:
    """A clear sheet over a view. Sizes are in thousandths of the picture's width."""

    def __init__(self, view: View, is_planet: bool, report: bool = False) -> None:
        self._view, self._is_planet = view, is_planet
        self._oversampling = 3 if view.width * view.height < 2_000_000 else 2
        # A report's picture is printed at one size, however many pixels it has.
        self._unit = self._oversampling * min(max(max(view.width, view.height) / 1000, 0.7), 5 if report else 1.25)
        self._sheet = Image.new("RGBA", (view.width * self._oversampling, view.height * self._oversampling))
        self._draw = ImageDraw.Draw(self._sheet)
        self.taken: list[Box] = []
        """What labels keep clear of."""
        self.gap = 12 * self._unit / self._oversampling
        """The pixels from a place to its name."""

    def line(self, surface_points: Floats, *coats: tuple[str, float, float]) -> None:
        """Draw a line once for each coat of colour, width and opacity."""
        if len(surface_points) < 2:
            return
        points = (
            self._view.project(along_great_circles(surface_points) if self._is_planet else surface_points)
            * self._oversampling
        )
        for color, width, opacity in coats:
            ink = (*ImageColor.getrgb(COLORS[color]), round(255 * opacity))
            for stroke in strokes(points, self._sheet.width if self._view.wraps else None):
                # Points nearer than a few pixels would make a wide line ragged.
                travelled = np.cumsum(np.hypot(*np.diff(stroke, axis=0).T)) // 5
                kept = np.concatenate([[True], np.diff(travelled, prepend=0) > 0])
                kept[-1] = True
                thickness = max(round(width * self._unit), 1)
                self._draw.line(stroke[kept].ravel().tolist(), ink, thickness, "curve" if thickness > 3 else None)

    def pieces(self, ends: Floats, *coats: tuple[str, float]) -> None:
        """Draw short straight pieces, given as [piece, end] surface_points, once for each coat of colour and width."""
        points = self._view.project(ends.reshape(-1, 3)).reshape(-1, 2, 2) * self._oversampling
        if self._view.wraps:
            points[..., 0] = np.unwrap(points[..., 0], period=self._sheet.width)
            points = np.concatenate([points + np.array([turn * self._sheet.width, 0]) for turn in (-1, 0, 1)])
        seen = ((points.max(axis=1) >= 0) & (points.min(axis=1) <= self._sheet.size)).all(axis=1)
        lines = np.unique(np.floor(points[seen]).reshape(-1, 4), axis=0).tolist()
        for color, width in coats:
            ink, thickness = ImageColor.getrgb(COLORS[color]), max(round(width * self._unit), 1)
            for x, y, to_x, to_y in lines:
                if max(abs(to_x - x), abs(to_y - y)) < thickness:
                    self._draw.rectangle(
                        (x - thickness // 2, y - thickness // 2, x + thickness // 2, y + thickness // 2), ink
                    )
                else:
                    self._draw.line((x, y, to_x, to_y), ink, thickness)

    def dots(self, surface_points: Floats, color: str, radius: float, rim: str = "outline") -> None:
        reach = radius * self._unit
        for x, y in self._seen(surface_points).tolist():
            box = x - reach, y - reach, x + reach, y + reach
            self._draw.ellipse(box, COLORS[color], COLORS[rim], max(round(reach / 3.5), 1))

    def pins(self, surface_points: Floats, color: str, radius: float) -> None:
        """Dots that no label may cover."""
        self.dots(surface_points, color, radius, "text")
        self._take(surface_points, radius)

    def crosses(self, surface_points: Floats) -> None:
        reach = 8 * self._unit
        for x, y in self._seen(surface_points).tolist():
            for color, width, arm in ("outline", 9, 1.27), ("raw route", 7, 1.18), ("goal", 4, 1):
                for down in -arm * reach, arm * reach:
                    ends = x - arm * reach, y - down, x + arm * reach, y + down
                    self._draw.line(ends, COLORS[color], round(width * self._unit))
        self._take(surface_points, 8)

    def hidden_by(self, box: Box) -> int:
        """How much of what is drawn a label would cover."""
        left, top, right, bottom = (side * self._oversampling for side in box)
        return int(np.count_nonzero(np.asarray(self._sheet.crop((left, top, right, bottom)))[..., 3]))

    def _take(self, surface_points: Floats, radius: float) -> None:
        points, reach = self._seen(surface_points), radius * self._unit
        self.taken += map(tuple, (np.hstack([points - reach, points + reach]) / self._oversampling).tolist())

    def _seen(self, surface_points: Floats) -> Floats:
        points = self._view.project(surface_points) * self._oversampling
        return np.asarray(points[~np.isnan(points[:, 0])])

    def lay_over(self, picture: Image.Image) -> None:
        sheet = self._sheet.reduce(self._oversampling)
        picture.paste(sheet, mask=sheet)
