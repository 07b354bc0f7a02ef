"""The strips under a picture: an elevation profile, a colour scale and a line of text."""

import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from orbway._arrays import Floats
from orbway.render._palette import COLORS, ramp_colors

_OVERSAMPLING = 2


def metres(value: float, largest: float | None = None) -> str:
    """A length, in the unit and precision that suit the `largest` of those beside it."""
    size = abs(value if largest is None else largest)
    if size >= 10_000:
        return f"{value / 1000:,.{0 if size >= 100_000 else 1}f} km"
    return f"{value:,.{0 if size >= 100 else 1}f} m"


def figure(value: float, digits: int = 3) -> str:
    """A number of any size, short enough for a label."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 10 ** max(digits, 6) else f"{value:.{digits}g}"


def cost_label(value: float, in_metres: bool, largest: float | None = None, step: float | None = None) -> str:
    """A cost, told apart from those `step` away on a scale that reaches `largest`."""
    size = abs(value if largest is None else largest)
    digits = 2 + max(math.ceil(math.log10(size / step)), 1) if step else 3
    if in_metres and digits <= 4 and (1 <= size < 1e9 or size == 0):
        return metres(value, size)
    return figure(value, digits) + " m" * in_metres


class _Panel:
    """A strip as wide as the picture, measured in heights of a line of text."""

    def __init__(self, width: int, lines: float) -> None:
        self.line = _OVERSAMPLING * int(np.clip(width / 55, 10, 20))
        self.width = _OVERSAMPLING * width
        self.image = Image.new("RGB", (self.width, round(lines * self.line / 2) * 2), COLORS["panel"])
        self.draw = ImageDraw.Draw(self.image)
        self._font: Any = ImageFont.load_default(0.8 * self.line)

    def text(self, x: float, lines_down: float, text: str, color: str = "faint", anchor: str = "lm") -> None:
        self.draw.text((x, lines_down * self.line), text, COLORS[color], self._font, anchor)

    def length_of(self, text: str) -> float:
        return self.draw.textlength(text, self._font)

    def finished(self) -> Image.Image:
        return self.image.reduce(_OVERSAMPLING)


def caption(width: int, text: str) -> Image.Image:
    panel = _Panel(width, 2)
    panel.text(panel.line, 1, text, "text")
    return panel.finished()


def route_key(width: int, costs: dict[str, str], facts: str) -> Image.Image:
    """A stroke of each colour in `costs` with that cost, then `facts` if there is room."""
    panel = _Panel(width, 2)
    x = float(panel.line)
    for color, cost in costs.items():
        panel.draw.line([x, panel.line, x + panel.line, panel.line], COLORS[color], 5)
        text = f"{'Smoothed' if color == 'route' else 'Cost'} {cost}"
        panel.text(x + 1.4 * panel.line, 1, text, "text")
        x += 2.6 * panel.line + panel.length_of(text)
    if x + panel.length_of(facts) < panel.width - 1.5 * panel.line:
        panel.text(panel.width - 1.5 * panel.line, 1, facts, anchor="rm")
    return panel.finished()


def color_scale(width: int, ramp: str, title: str, labels: dict[float, str]) -> Image.Image:
    """A ramp, with `labels` at places from 0 to 1. One that would run into the last is left out."""
    panel = _Panel(width, 3.2)
    panel.text(panel.line, 1.1, title, "text")
    left, length = int(0.42 * panel.width), max(int(0.52 * panel.width), 1)
    colors = (255 * ramp_colors(ramp, np.linspace(0, 1, length))).astype(np.uint8)
    panel.image.paste(Image.fromarray(np.tile(colors, (panel.line * 2 // 3, 1, 1))), (left, panel.line * 3 // 4))
    taken = 0.0
    for place, label in sorted(labels.items()):
        half = panel.length_of(label) / 2
        x = min(left + place * length, panel.width - half - 2)
        if x - half > taken:
            panel.text(x, 2.2, label, anchor="mm")
            taken = x + half + panel.line / 3
    return panel.finished()


def profile(width: int, distances: Floats, elevations: Floats) -> Image.Image:
    """Height against distance along a route."""
    top, bottom = 0.4, 6.4
    panel = _Panel(width, 8)
    left, right = 4.6 * panel.line, panel.width - 1.5 * panel.line
    low, high = float(elevations.min()), float(elevations.max())
    x = left + distances / distances[-1] * (right - left)
    y = (bottom - 0.3 - (elevations - low) / (high - low) * (bottom - top - 0.3)) * panel.line
    curve = np.stack([x, y], 1).ravel().tolist()
    for height, lines_down in ((high, top), ((low + high) / 2, (top + bottom - 0.3) / 2), (low, bottom - 0.3)):
        panel.draw.line([left, lines_down * panel.line, right, lines_down * panel.line], "#273247", 2)
        panel.text(left - panel.line / 2, lines_down, metres(height, high - low), anchor="rm")
    under = Image.new("L", panel.image.size)
    ImageDraw.Draw(under).polygon([*curve, right, bottom * panel.line, left, bottom * panel.line], 255)
    fade = np.linspace(0.5, 0.02, under.height)[:, None] * np.asarray(under)
    panel.image.paste(COLORS["route"], mask=Image.fromarray(fade.astype(np.uint8)))
    panel.draw.line(curve, COLORS["route"], 3)
    for part in np.linspace(0, 1, 5 if width >= 500 else 2).tolist():
        anchor = {0.0: "lm", 1.0: "rm"}.get(part, "mm")
        panel.text(
            left + part * (right - left), bottom + 0.8, metres(part * distances[-1], distances[-1]), anchor=anchor
        )
    return panel.finished()


def stacked(pictures: list[Image.Image]) -> Image.Image:
    """Pictures of one width, from the top down."""
    return Image.fromarray(np.concatenate([np.asarray(picture) for picture in pictures]))
