"""What explains a map, as plain data: scales, keys, captions and profiles. `_strips.py` draws them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.render._views import View

_NARROWEST_REPORT = 40
"""In lines of text. The legends need it."""


class Page(NamedTuple):
    """What a picture's parts are laid out on: dark and as wide as the map, or for a report white, with margins."""

    width: int
    line: int
    """The height of a line of text."""
    report: bool


def page_for(view: View, report: bool) -> Page:
    if not report:
        return Page(view.width, int(np.clip(view.width / 55, 10, 20)), False)
    # Printed as large as a page allows, the letters are then of 7 or 8 points.
    line = max(round(max(view.width, 0.9 * view.height) / 48), 19)
    return Page(max(view.width + 4 * line, _NARROWEST_REPORT * line), line, True)


class Caption(NamedTuple):
    text: str


class ColorScale(NamedTuple):
    colors: Array
    title: str
    labels: Mapping[float, str] | None
    """By their places in `span`. With None, it is marked at round lengths."""
    span: tuple[float, float] = 0.0, 1.0


class Key(NamedTuple):
    colors: Mapping[str, Array]
    of_lines: bool = False
    facts: str = ""
    """Written at the right, if there is room."""


class ScaleBar(NamedTuple):
    metres_across: float
    """The whole map's."""
    holds: str
    """Where, unless that is everywhere."""
    note: str


class Profile(NamedTuple):
    """Height against distance along a route, with a line at the distance of each of `stops`."""

    distances: Floats
    heights: Floats
    stops: Floats


Panel = Caption | ColorScale | Key | ScaleBar | Profile
