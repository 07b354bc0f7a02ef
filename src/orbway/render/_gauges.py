"""Depths and speeds at gauges, against time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from PIL import Image

from orbway.base import _checks
from orbway.simulation._forecast import Forecast

_COLORS, _DASHES = 10, ("-", "--", ":")
_MOST_NAMED, _LONGEST_NAME = _COLORS * len(_DASHES), 40
_HOURS_FROM = 3 * 3600


def matplotlib_module(name: str) -> Any:
    return _checks.optional_module(f"matplotlib.{name}", "flood", "Plotting gauges")


def gauge_picture(forecast: Forecast, names: Sequence[str], start: datetime | None) -> Image.Image:
    figure = matplotlib_module("figure").Figure((10, 6.5), dpi=120, layout="constrained")
    canvas = matplotlib_module("backends.backend_agg").FigureCanvasAgg(figure)
    unit, seconds = ("Hours", 3600) if forecast.seconds >= _HOURS_FROM else ("Minutes", 60)
    panels, times = figure.subplots(2, sharex=True), forecast.times / seconds
    for panel, label, values in zip(
        panels, ("Depth, m", "Speed, m/s"), (forecast.gauges, forecast.gauge_speeds), strict=True
    ):
        for index, line in enumerate(values.T):
            panel.plot(times, line, color=f"C{index % _COLORS}", linestyle=_DASHES[index // _COLORS % len(_DASHES)])
        panel.set(ylabel=label, xlim=(0, times[-1]), ylim=(0, None))
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel(unit + (f" from {start:%Y-%m-%d %H:%M %Z}" if start else ""))
    if len(names) <= _MOST_NAMED:
        # A pair of dollar signs would be read as a formula.
        labels = [name[:_LONGEST_NAME].replace("$", r"\$") for name in names]
        figure.legend(panels[0].lines, labels, loc="outside right upper", frameon=False)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
