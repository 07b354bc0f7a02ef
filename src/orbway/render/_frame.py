"""What makes a map fit for a report: margins with coordinates, a scale bar and a legend of heights."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import directions_to_latlons
from orbway.geometry._georeference import described
from orbway.render import _panels
from orbway.render._labels import lettered, multiples, round_length, round_step
from orbway.render._palette import ON_PAPER, ramp_colors
from orbway.render._panels import Page, Panel
from orbway.render._style import Style
from orbway.render._views import View
from orbway.world._core import core_of
from orbway.world._world import World

_LINES_BETWEEN_TICKS = 6.5
_WIDE_DEGREES = (10, 15, 30, 45, 60, 90, 180)


class _System(NamedTuple):
    name: str
    in_degrees: bool


def framed(picture: Image.Image, page: Page, world: World, view: View) -> list[Image.Image]:
    """The map between its margins, and the strips that go under it."""
    system, left, top = _system(world), (page.width - view.width) // 2, page.line
    across, down = np.arange(view.width + 1.0), np.arange(view.height + 1.0)
    xs = _coordinates(world, view.points_at(across, np.full_like(across, view.height - 0.5)))[:, 0]
    ys = _coordinates(world, view.points_at(np.full_like(down, 0.5), down))[:, 1]
    whole = not world.is_planet and core_of(world).addressing.georeference is None
    sheet = Image.new("RGB", (page.width, top + view.height + 1), ON_PAPER["panel"])
    # The left margin is a strip like the bottom one, turned on its side.
    side_ticks = _ticks(ys[::-1], page.line, whole, "NS" if system.in_degrees else "")
    side = _margin(page._replace(width=sheet.height), 1, side_ticks, upward=True).rotate(90, expand=True)
    sheet.paste(side, (left - side.width, 0))
    sheet.paste(picture, (left, top))
    ImageDraw.Draw(sheet).rectangle((left - 1, top - 1, left + view.width, top + view.height), None, ON_PAPER["text"])
    ticks = _ticks(xs, page.line, whole, "EW" if system.in_degrees else "")
    bar = _scale_bar(page, world.cell_size / view.pixels_per_cell, view.scale_holds, system.name * bool(ticks))
    return [sheet, _margin(page, left, ticks, upward=False), bar]


def height_legend(page: Page, style: Style) -> Image.Image:
    span = style.high - style.low
    step = round_step(span / 7, (1, 2, 5))
    marked = multiples(step, style.low, style.high).tolist()
    labels = {(height - style.low) / span: round_length(height, 2.5 * step) for height in marked}
    return _panels.color_scale(page, ramp_colors(style.ramp, np.linspace(0, 1, 256)), "Height", labels)


def _system(world: World) -> _System:
    """The margins give coordinates as the world's file does."""
    georeference = core_of(world).addressing.georeference
    if world.is_planet:
        return _System("Longitude and latitude", True)
    if georeference is None:
        return _System(f"Cells of {world.cell_size:.4g} m", False)
    if (wkt := georeference.source_crs or georeference.crs) is None:
        return _System("Map coordinates", False)
    crs = described(wkt)
    if crs.is_geographic:
        return _System("Longitude and latitude", True)
    return _System("Map coordinates" if crs.name == "unknown" else lettered(crs.name, 50) or "", False)


def _coordinates(world: World, points: Floats) -> Floats:
    """The x and y, or longitude and latitude, of surface points."""
    if world.is_planet:
        return directions_to_latlons(points)[:, ::-1]
    georeference = core_of(world).addressing.georeference
    cells = points[:, :2] + world.origin
    return cells if georeference is None else georeference.cells_to_map_points(cells)


def _ticks(values: Floats, line: int, whole: bool, hemispheres: str) -> dict[float, str]:
    """Labels by their pixel, where a coordinate that has `values` along an edge passes round numbers."""
    pixels = np.flatnonzero(np.isfinite(values))
    values = np.unwrap(values[pixels], period=360) if hemispheres == "EW" else values[pixels]
    if len(pixels) < 2 or not np.ptp(values):
        return {}
    room = _LINES_BETWEEN_TICKS * line
    least = max(float(np.ptp(values)) * min(room / len(pixels), 1), float(whole))
    step = round_step(least, (1, 2, 5))
    if hemispheres and step > 5:
        # Whole degrees have short labels, which can stand closer.
        step, room = next((wide for wide in _WIDE_DEGREES if wide >= 0.6 * least), 180), 0.6 * room
    decimals = max(-math.floor(math.log10(step)), 0)
    counts, ticks, last = np.floor(values / step), {}, -np.inf
    for index in np.flatnonzero(np.diff(counts)).tolist():
        value = max(counts[index], counts[index + 1]) * step
        pixel = float(pixels[index] + (value - values[index]) / (values[index + 1] - values[index]))
        if pixel - last > 0.7 * room and 1 < pixel < pixels[-1] - 1:
            ticks[last := pixel] = _degrees(value, decimals, hemispheres) if hemispheres else f"{value:z,.{decimals}f}"
    return ticks


def _degrees(value: float, decimals: int, hemispheres: str) -> str:
    value = round((value + 180) % 360 - 180, 9)
    return f"{abs(value):.{decimals}f}°" + ("" if value in (0, -180) else hemispheres[bool(value < 0)])


def _margin(page: Page, start: int, ticks: dict[float, str], upward: bool) -> Image.Image:
    panel = Panel(page, 1.6)
    edge, toward = (1.6, -1) if upward else (0, 1)
    for pixel, label in ticks.items():
        x, half = (start + pixel) * panel.width / page.width, panel.length_of(label) / 2
        panel.draw.line([x, edge * panel.line, x, (edge + toward * 0.3) * panel.line], panel.colors["text"], 2)
        if half <= x <= panel.width - half:
            panel.text(x, edge + toward * 0.9, label, anchor="mm")
    return panel.finished()


def _scale_bar(page: Page, metres_per_pixel: float, holds: str, note: str) -> Image.Image:
    panel = Panel(page, 2)
    length = round_step(metres_per_pixel * page.width / 9, (1, 2, 5))
    parts = 5 if f"{length:e}".startswith("5") else 4
    part = length / parts / metres_per_pixel * panel.width / page.width
    for index in range(parts):
        box = panel.left + index * part, 0.8 * panel.line, panel.left + (index + 1) * part, 1.2 * panel.line
        panel.draw.rectangle(box, panel.colors["panel" if index % 2 else "text"], panel.colors["text"], 2)
    x, text = panel.left + parts * part + panel.line / 2, f"{round_length(length, 5 * length)} {holds}"
    panel.text(x, 1, text, "text")
    if x + panel.length_of(text + note) + panel.line < panel.right:
        panel.text(panel.right, 1, note, anchor="rm")
    return panel.finished()
