"""Drawing each panel in a strip of a matplotlib figure."""

import math
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from orbway.render._labels import round_length, round_step
from orbway.render._palette import COLORS
from orbway.render._panels import Caption, ColorScale, Key, Panel, Profile, ScaleBar

LINE = 1 / 0.72
"""The height of a line, in the font's size."""
_LETTER = 0.62
"""The width of a digit, likewise."""


def lines_of(panel: Panel) -> float:
    return _KINDS[type(panel)][0]


def draw_panel(panel: Panel, strip: Axes, chart: Axes) -> None:
    """`chart` holds the map."""
    strip.set_axis_off()
    _KINDS[type(panel)][1](panel, strip, chart)


def _ems_across(axes: Axes) -> float:
    return float(axes.bbox.width * 72 / axes.figure.dpi / mpl.rcParams["font.size"])


def _rounded(count: float) -> MaxNLocator:
    return MaxNLocator(max(int(count), 1), steps=[1, 2, 5, 10])


def _caption(panel: Caption, strip: Axes, chart: Axes) -> None:
    strip.text(0, 0.5, panel.text, va="center", clip_on=False, in_layout=False)


def _color_scale(panel: ColorScale, strip: Axes, chart: Axes) -> None:
    room = max(_ems_across(strip), 1)
    left = min(max(0.58 * len(panel.title) + 2, 0.25 * room) / room, 0.6)
    strip.text(0, 0.7, panel.title, va="center", in_layout=False)
    bar = strip.inset_axes((left, 0.58, max(1 - left - 1.5 / room, 0.1), 0.24), yticks=[])
    colors = np.clip(panel.colors, 0, 1)[None]
    bar.imshow(colors, aspect="auto", interpolation="nearest", extent=(*panel.span, 0, 1))
    if panel.labels is None:
        ticks = _rounded((1 - left) * room / 6)
        largest = 2.5 * np.diff(ticks.tick_values(*panel.span)).min()
        bar.xaxis.set(major_locator=ticks, major_formatter=lambda value, _: round_length(value, largest))
        return
    places, labels = zip(*sorted(panel.labels.items()), strict=True)
    letters = (1 - left) * room / _LETTER / max(len(labels) - 1, 1)
    stride = math.ceil((1 + max(map(len, labels[:-1] or labels))) / letters)
    # The last is often far the longest, and the rest matter more.
    fits = len(labels[-1]) + len(labels[max(-1 - stride, -len(labels))]) + 2 <= 2 * stride * letters
    end = None if fits else -1
    bar.set_xticks(places[:end:stride], labels[:end:stride])


def _key(panel: Key, strip: Axes, chart: Axes) -> None:
    edge = [withStroke(linewidth=0.35 * mpl.rcParams["font.size"], foreground=COLORS["outline"])]
    colors = [tuple(np.clip(color, 0, 1)) for color in panel.colors.values()]
    handles = [
        Line2D([], [], color=color, linewidth=0.22 * mpl.rcParams["font.size"], path_effects=edge)
        if panel.of_lines
        else Patch(facecolor=color, edgecolor=mpl.rcParams["xtick.color"], linewidth=0.6)
        for color in colors
    ]
    spacing = {"borderaxespad": 0, "borderpad": 0, "handlelength": 1.4, "handletextpad": 0.5, "columnspacing": 1.4}
    key = strip.legend(handles, panel.colors, loc="center left", ncols=max(len(handles), 1), frameon=False, **spacing)
    _note(strip, panel.facts, key)


def _scale_bar(panel: ScaleBar, strip: Axes, chart: Axes) -> None:
    length = round_step(panel.metres_across * strip.bbox.width / chart.bbox.width / 8, (1, 2, 5))
    text = f"{round_length(length, 5 * length)} {panel.holds}".strip()
    bar = AnchoredSizeBar(
        chart.transAxes, length / panel.metres_across, text, "center left", 0, 0, frameon=False, label_top=True
    )
    bar.size_bar.get_children()[0].set(linewidth=0.25 * mpl.rcParams["font.size"], edgecolor=mpl.rcParams["text.color"])
    _note(strip, panel.note, strip.add_artist(bar))


def _note(strip: Axes, text: str, beside: Any) -> None:
    note = strip.text(1, 0.5, text, ha="right", va="center", color=mpl.rcParams["xtick.color"], parse_math=False)
    if note.get_window_extent().padded(mpl.rcParams["font.size"]).overlaps(beside.get_window_extent()):
        note.remove()


def _profile(panel: Profile, strip: Axes, chart: Axes) -> None:
    room, length = max(_ems_across(strip), 10), float(panel.distances[-1])
    axes = strip.inset_axes((5 / room, 0.2, 1 - 6.5 / room, 0.72), xlim=(0, length))
    heights = _rounded(4).tick_values(panel.heights.min(), panel.heights.max())
    color = mpl.rcParams["lines.color"]
    axes.plot(panel.distances, panel.heights, color=color)
    axes.fill_between(panel.distances, panel.heights, heights[0], color=COLORS["route"], alpha=0.25, linewidth=0)
    axes.vlines(panel.stops, heights[0], heights[-1], COLORS["stop"])
    axes.set_yticks(heights, [round_length(height, heights[1] - heights[0]) for height in heights])
    axes.set_ylim(heights[0], heights[-1])
    axes.xaxis.set(major_locator=_rounded(min(room / 7, 8)), major_formatter=lambda at, _: round_length(at, length))
    axes.grid(axis="y")
    axes.tick_params("y", length=0)
    axes.spines[["top", "left", "right"]].set_visible(False)


_KINDS: dict[type, tuple[float, Callable[[Any, Axes, Axes], None]]] = {
    Caption: (2, _caption),
    ColorScale: (3, _color_scale),
    Key: (2, _key),
    ScaleBar: (2, _scale_bar),
    Profile: (8, _profile),
}
"""Each one's height in lines, and what draws it."""
