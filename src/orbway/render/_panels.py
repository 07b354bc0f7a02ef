"""The strips under a picture: an elevation profile, a colour scale, a key and a line of text."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from orbway.base._arrays import Array, Floats
from orbway.render._labels import metres, multiples, round_length, round_step
from orbway.render._palette import COLORS, ON_PAPER
from orbway.render._views import View

_OVERSAMPLING = 2
_NARROWEST_REPORT = 40
"""In lines of text. The legends need it."""


class Page(NamedTuple):
    """What a picture's parts are laid out on: dark and as wide as the map, or for a report white, with margins."""

    width: int
    line: int
    """The height of a line of text."""
    margin: int
    report: bool


def page_for(view: View, report: bool) -> Page:
    if not report:
        line = int(np.clip(view.width / 55, 10, 20))
        return Page(view.width, line, line, False)
    # Printed as large as a page allows, the letters are then of 7 or 8 points.
    line = max(round(max(view.width, 0.9 * view.height) / 48), 19)
    return Page(max(view.width + 4 * line, _NARROWEST_REPORT * line), line, 2 * line, True)


class Panel:
    """A strip as wide as the page, and `lines` of text tall."""

    def __init__(self, page: Page, lines: float) -> None:
        self.line, self.width = _OVERSAMPLING * page.line, _OVERSAMPLING * page.width
        self.left, self.right = _OVERSAMPLING * page.margin, self.width - _OVERSAMPLING * page.margin
        self.colors = COLORS | ON_PAPER if page.report else COLORS
        self.image = Image.new("RGB", (self.width, round(lines * self.line / 2) * 2), self.colors["panel"])
        self.draw = ImageDraw.Draw(self.image)
        self._font: Any = ImageFont.load_default(0.8 * self.line)

    def text(self, x: float, lines_down: float, text: str, color: str = "faint", anchor: str = "lm") -> None:
        self.draw.text((x, lines_down * self.line), text, self.colors[color], self._font, anchor)

    def length_of(self, text: str) -> float:
        return self.draw.textlength(text, self._font)

    def finished(self) -> Image.Image:
        return self.image.reduce(_OVERSAMPLING)


def caption(page: Page, text: str) -> Image.Image:
    panel = Panel(page, 2)
    panel.text(panel.left, 1, text, "text")
    return panel.finished()


def route_key(page: Page, strokes: Mapping[str, str], facts: str) -> Image.Image:
    """A stroke of each colour in `strokes` with its text, then `facts` if there is room."""
    panel = Panel(page, 2)
    x = float(panel.left)
    for color, text in strokes.items():
        for ink, thickness in ("outline", panel.line // 4), (color, panel.line // 6):
            panel.draw.line([x, panel.line, x + panel.line, panel.line], COLORS[ink], thickness)
        panel.text(x + 1.4 * panel.line, 1, text, "text")
        x += 2.6 * panel.line + panel.length_of(text)
    if x + panel.length_of(facts) < panel.right:
        panel.text(panel.right, 1, facts, anchor="rm")
    return panel.finished()


def swatches(page: Page, colors: Mapping[str, Array]) -> Image.Image:
    """A square of each colour, with what it stands for."""
    panel = Panel(page, 1.8)
    x = float(panel.left)
    for text, color in colors.items():
        box = x, 0.35 * panel.line, x + 1.1 * panel.line, 1.05 * panel.line
        panel.draw.rectangle(box, tuple(_bytes(color).tolist()), panel.colors["faint"])
        panel.text(x + 1.5 * panel.line, 0.7, text, "text")
        x += 2.8 * panel.line + panel.length_of(text)
    return panel.finished()


def color_scale(page: Page, colors: Array, title: str, labels: dict[float, str]) -> Image.Image:
    """A bar of `colors`, with `labels` at places from 0 to 1. Some are left out if they are crowded."""
    panel = Panel(page, 3 if page.report else 3.2)
    panel.text(panel.left, 1.1, title, "text")
    left = panel.left + 13 * panel.line if page.report else int(0.42 * panel.width)
    length = max((panel.right - panel.line if page.report else int(0.94 * panel.width)) - left, 1)
    top, thickness = panel.line * 3 // 4, panel.line * 2 // 3
    bar = _bytes(colors)[np.arange(length) * len(colors) // length]
    panel.image.paste(Image.fromarray(np.tile(bar, (thickness, 1, 1))), (left, top))
    panel.draw.rectangle((left, top, left + length, top + thickness), outline=panel.colors["faint"])
    spans = [(left + place * length, panel.length_of(label) / 2, label) for place, label in sorted(labels.items())]
    for x, half, label in _thinned(spans, panel.line / 3):
        panel.draw.line([x, top + thickness, x, top + thickness + panel.line / 4], panel.colors["faint"], 2)
        panel.text(min(x, panel.width - half - 2), 2.2, label, anchor="mm")
    return panel.finished()


def _thinned(spans: list[tuple[float, float, str]], gap: float) -> list[tuple[float, float, str]]:
    """Every nth of some labels, each after its middle and half its length, so that none runs into the next."""
    for stride in range(1, len(spans)):
        chosen = spans[::stride]
        fits = [a + half_a + gap <= b - half_b for (a, half_a, _), (b, half_b, _) in pairwise(chosen)]
        # The last is often far the longest, and the rest matter more.
        if all(fits[:-1]):
            return chosen if fits[-1] else chosen[:-1]
    return spans


def profile(page: Page, distances: Floats, elevations: Floats, stops: Floats) -> Image.Image:
    """Height against distance along a route, with a line at the distance of each of `stops`."""
    top, bottom = 0.6, 6.4
    panel = Panel(page, 8)
    left, right, length = panel.left + 3.6 * panel.line, panel.right - panel.line, float(distances[-1])
    step = round_step(float(np.ptp(elevations)) / 4, (1, 2, 5))
    heights = np.arange(np.floor(elevations.min() / step), np.ceil(elevations.max() / step) + 1) * step

    def x_of(along: Floats) -> Floats:
        return np.asarray(left + along / length * (right - left))

    def y_of(values: Floats) -> Floats:
        return np.asarray((bottom - (values - heights[0]) / np.ptp(heights) * (bottom - top)) * panel.line)

    for height, y in zip(heights.tolist(), y_of(heights).tolist(), strict=True):
        panel.draw.line([left, y, right, y], panel.colors["rule"], 2)
        label = metres(height, step) if step < 1 else round_length(height, step)
        panel.text(left - panel.line / 2, y / panel.line, label, anchor="rm")
    curve = np.stack([x_of(distances), y_of(elevations)], 1).ravel().tolist()
    under = Image.new("L", panel.image.size)
    ImageDraw.Draw(under).polygon([*curve, right, bottom * panel.line, left, bottom * panel.line], 255)
    fade = np.linspace(0.5, 0.1, under.height)[:, None] * np.asarray(under)
    panel.image.paste(COLORS["route"], mask=Image.fromarray(fade.astype(np.uint8)))
    for x in x_of(stops).tolist():
        panel.draw.line([x, top * panel.line, x, bottom * panel.line], COLORS["stop"], 3)
    panel.draw.line(curve, panel.colors["profile"], 3)
    marked = multiples(round_step(length * max(1 / 8, 5 * panel.line / max(right - left, 1)), (1, 2, 5)), 0, length)
    for along, x in zip(marked.tolist(), x_of(marked).tolist(), strict=True):
        panel.draw.line([x, bottom * panel.line, x, (bottom + 0.25) * panel.line], panel.colors["faint"], 2)
        panel.text(x, bottom + 0.85, round_length(along, length), anchor="mm")
    return panel.finished()


def stacked(pictures: list[Image.Image]) -> Image.Image:
    """Pictures of one width, from the top down."""
    return Image.fromarray(np.concatenate([np.asarray(picture) for picture in pictures]))


def _bytes(colors: Array) -> Array:
    return np.asarray(255 * np.clip(colors, 0, 1), np.uint8)
