"""Setting a map among its margins and panels with matplotlib, on a page of ours or in the user's own axes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from mpl_toolkits.axes_grid1 import make_axes_locatable
from PIL import Image

from orbway.render._chart import Chart
from orbway.render._coordinates import extent_of, mark_margins, system_of
from orbway.render._lettering import Lettering
from orbway.render._palette import COLORS, ON_PAPER
from orbway.render._panels import Page, Panel, Profile, ScaleBar
from orbway.render._strips import LINE, draw_panel, lines_of
from orbway.runtime._locking import Lock

_DOTS = 64
"""For each inch. A power of two keeps a size in pixels whole."""
_MARGIN = 1.6
"""The lines that the coordinates take."""
_styling = Lock()
"""matplotlib's settings are the whole process's."""


@contextmanager
def blank_page(page: Page, height: int) -> Iterator[Figure]:
    """A figure in our own style, whatever the user's is. Take its `image_of` before leaving."""
    colors, size = COLORS | ON_PAPER if page.report else COLORS, page.line / LINE * 72 / _DOTS
    style: dict[str, Any] = {
        "font.size": size,
        "lines.linewidth": size / 9,
        "lines.color": colors["profile"],
        "grid.color": colors["rule"],
        **dict.fromkeys(("figure.facecolor", "axes.facecolor"), colors["panel"]),
        **dict.fromkeys(("text.color", "axes.labelcolor"), colors["text"]),
        **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), colors["faint"]),
        **dict.fromkeys(("axes.linewidth", "grid.linewidth", "xtick.major.width", "ytick.major.width"), size / 15),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"), size / 3),
    }
    with _styling, matplotlib.style.context(["default", style]):
        figure = Figure((page.width / _DOTS, height / _DOTS), _DOTS)
        FigureCanvasAgg(figure)
        yield figure


def image_of(figure: Figure) -> Image.Image:
    canvas: Any = figure.canvas
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def on_page(chart: Chart, page: Page) -> Image.Image:
    """The map keeps its pixels."""
    view, line = chart.view, page.line
    panels = _with_scale_bar(chart) if page.report else chart.panels
    heights = [round(lines_of(panel) * line) for panel in panels]
    under = sum(heights) + round(_MARGIN * line) * page.report
    height, margin = line * page.report + view.height + under, line * (1 + page.report)
    with blank_page(page, height) as figure:

        def axes(*box: int) -> Axes:
            return figure.add_axes(tuple(np.divide(box, (page.width, height) * 2)))

        left = (page.width - view.width) // 2
        frame = axes(left, under, view.width, view.height)
        # Laid under clear axes, a large picture is copied and not resampled.
        figure.figimage(np.asarray(chart.picture), left, under, zorder=-1)
        extent = extent_of(chart.world, view)
        frame.set(xlim=extent[:2], ylim=extent[2:], facecolor="none")
        frame.spines[:].set_position(("outward", mpl.rcParams["axes.linewidth"]))
        strips, across = {}, max(page.width - 2 * margin, 1)
        for index, panel in enumerate(panels):
            strips[axes(margin, sum(heights[index + 1 :]), across, heights[index])] = panel
        _annotate(chart, frame, page.report, strips)
        return image_of(figure)


def in_axes(chart: Chart, frame: Axes) -> Image.Image:
    """The panels take their room from `frame`, as a colour bar does."""
    frame.imshow(np.asarray(chart.picture), extent=extent_of(chart.world, chart.view), aspect="equal", origin="upper")
    divider, line = make_axes_locatable(frame), LINE * mpl.rcParams["font.size"] / 72
    strips: dict[Axes, Panel] = {}
    panels = _with_scale_bar(chart)
    # In low axes, a profile would leave no room for the map.
    is_low = sum(map(lines_of, panels)) * line > 0.45 * frame.bbox.height / frame.figure.dpi
    for panel in (panel for panel in panels if not (is_low and isinstance(panel, Profile))):
        strips[divider.append_axes("bottom", lines_of(panel) * line, _MARGIN * line * (not strips))] = panel
    for axes in frame, *strips:
        axes.apply_aspect(axes.get_axes_locator()(axes, None))  # type: ignore[arg-type]
    _annotate(chart, frame, True, strips)
    return chart.picture


def _with_scale_bar(chart: Chart) -> list[Panel]:
    world, view = chart.world, chart.view
    return [
        ScaleBar(view.width * world.cell_size / view.pixels_per_cell, view.scale_holds, system_of(world)),
        *chart.panels,
    ]


def _annotate(chart: Chart, frame: Axes, report: bool, strips: Mapping[Axes, Panel]) -> None:
    has_margins = report and mark_margins(frame, chart.world, chart.view)
    if not report:
        frame.set_axis_off()
    lettering = Lettering(frame, chart.view, chart.marks)
    lettering.names(chart.names)
    lettering.levels(chart.levels)
    for strip, panel in strips.items():
        draw_panel(panel._replace(note="") if isinstance(panel, ScaleBar) and not has_margins else panel, strip, frame)
