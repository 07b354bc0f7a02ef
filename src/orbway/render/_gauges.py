"""Depths and speeds at gauges, against time."""

from collections.abc import Sequence
from datetime import datetime

from matplotlib.figure import Figure
from PIL import Image

from orbway.render._figure import blank_page, image_of
from orbway.render._lettering import legible
from orbway.render._panels import Page
from orbway.simulation._forecast import Forecast

_COLORS, _DASHES = 10, ("-", "--", ":")
_MOST_NAMED, _LONGEST_NAME = _COLORS * len(_DASHES), 40
_HOURS_FROM = 3 * 3600


def gauge_picture(forecast: Forecast, names: Sequence[str], start: datetime | None) -> Image.Image:
    with blank_page(Page(1200, 23, True), 780) as figure:
        _draw(figure, forecast, names, start)
        return image_of(figure)


def _draw(figure: Figure, forecast: Forecast, names: Sequence[str], start: datetime | None) -> None:
    figure.set_layout_engine("constrained")
    unit, seconds = ("Hours", 3600) if forecast.seconds >= _HOURS_FROM else ("Minutes", 60)
    panels, times = figure.subplots(2, sharex=True), forecast.times / seconds
    for panel, label, values in zip(
        panels, ("Depth, m", "Speed, m/s"), (forecast.gauges, forecast.gauge_speeds), strict=True
    ):
        for index, line in enumerate(values.T):
            panel.plot(times, line, color=f"C{index % _COLORS}", linestyle=_DASHES[index // _COLORS % len(_DASHES)])
        panel.set(ylabel=label, xlim=(0, times[-1]), ylim=(0, None))
        panel.grid()
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel(unit + (f" from {start:%Y-%m-%d %H:%M %Z}" if start else ""))
    if len(names) <= _MOST_NAMED:
        key = figure.legend(panels[0].lines, [""] * len(names), loc="outside right upper", frameon=False)
        for index, (name, text) in enumerate(zip(names, key.get_texts(), strict=True)):
            words, families = legible(name, index, _LONGEST_NAME)
            text.set(text=words, family=families, parse_math=False)
