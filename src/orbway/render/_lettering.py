"""Writing on a map: the names of places, and the levels of lines."""

from collections.abc import Mapping
from functools import lru_cache

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from orbway.base._arrays import Floats
from orbway.render._marks import Box, Marks
from orbway.render._palette import COLORS
from orbway.render._views import View

_LONGEST_NAME, _MOST_NAMES = 28, 400


def legible(name: str, index: int, longest: int = _LONGEST_NAME) -> tuple[str, list[str]]:
    """A name on one line, and the fonts that it needs. If the machine has none for it, its number stands in."""
    text = " ".join(name.split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    families, usual = list(mpl.rcParams["font.family"]), font_manager.findfont(font_manager.FontProperties())
    others = [_family_with(letter) for letter in text if not _has(usual, letter)]
    if None in others:
        return str(index), families
    return text, families + [family for family in dict.fromkeys(others) if family]


def _has(font: str, letter: str) -> bool:
    return font_manager.get_font(font).get_char_index(ord(letter)) > 0


@lru_cache(maxsize=1024)
def _family_with(letter: str) -> str | None:
    plain = [font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400]
    plain = [font for font in plain if not font.name.startswith("Last Resort")]
    plain.sort(key=lambda font: ("Sans" not in font.name, font.name))
    return next((font.name for font in plain if _has(font_manager.findfont(font.name), letter)), None)


class Lettering:
    """Keeps labels inside the map, and clear of each other and of its pins. Places are in the picture's pixels."""

    def __init__(self, chart: Axes, view: View, marks: Marks) -> None:
        self._chart, self._size, self._marks, self._taken = chart, (view.width, view.height), marks, list(marks.taken)

    def names(self, places: Mapping[str, Floats]) -> None:
        """Each goes on the side of its place where it hides least of the routes. It is left out if none has room."""
        seen = [(index, name, at) for index, (name, at) in enumerate(places.items()) if self._is_inside((*at, *at))]
        for index, name, (x, y) in seen[:_MOST_NAMES]:
            words, families = legible(name, index)
            text, (across, down) = self._measured(words, 1.2, families)
            aside, above = across + self._marks.gap, down + self._marks.gap
            sides = [(x + aside, y), (x - aside, y), (x, y - above), (x, y + above)]
            sides.sort(
                key=lambda at: self._marks.hidden_by((at[0] - across, at[1] - down, at[0] + across, at[1] + down))
            )
            self._put(text, across, down, np.array(sides))

    def levels(self, lines: Mapping[str, Floats]) -> None:
        """Each goes on one of its line's pixels, as near to the one before as there is room, so that they line up."""
        last = np.array(self._size) / 2
        for label, pixels in lines.items():
            text, (across, down) = self._measured(label, 1, None)
            places = pixels[:: len(pixels) // 200 + 1] if len(pixels) > 4 * down else pixels[:0]
            found = self._put(text, across, down, places[np.argsort(np.hypot(*(places - last).T))])
            last = last if found is None else found

    def _measured(self, words: str, scale: float, families: list[str] | None) -> tuple[Text, Floats]:
        """Also gives half its width and height."""
        chart, size = self._chart, scale * mpl.rcParams["font.size"]
        text = chart.text(0, 0, words, size=size, family=families, ha="center", va="center", color=COLORS["outline"])
        text.set(parse_math=False, usetex=False, clip_on=True)
        text.set_path_effects([withStroke(linewidth=size / 3.5, foreground="white")])
        return text, (text.get_window_extent().size + size / 3.5) / 2 * self._size[0] / chart.bbox.width

    def _put(self, text: Text, across: float, down: float, places: Floats) -> Floats | None:
        for place in places:
            left, top, right, bottom = box = place[0] - across, place[1] - down, place[0] + across, place[1] + down
            if self._is_inside(box) and not any(
                left < c and a < right and top < d and b < bottom for a, b, c, d in self._taken
            ):
                self._taken.append(box)
                share = place[0] / self._size[0], 1 - place[1] / self._size[1]
                text.set_position(tuple(self._chart.transLimits.inverted().transform(share)))
                return np.asarray(place)
        text.remove()
        return None

    def _is_inside(self, box: Box) -> bool:
        return box[0] >= 0 and box[1] >= 0 and box[2] <= self._size[0] and box[3] <= self._size[1]
