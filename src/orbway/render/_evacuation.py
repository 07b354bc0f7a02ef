"""The pictures of an evacuation."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.geometry._shape import cells_to_surface_points
from orbway.render._figure import blank_page, image_of
from orbway.render._flood import FloodPainter
from orbway.render._marks import Marks
from orbway.render._palette import COLORS, ramp_colors, rgb
from orbway.render._panels import Caption, ColorScale, Key, Page, Panel
from orbway.world._addressing import Cell
from orbway.world._world import World

People = Mapping[str, Ints]
"""Cells, under the name of the colour that they are marked in."""
_BANDS, _HOURS_FROM, _LEAST_QUEUE = 8, 3 * 3600, 1.0
_LINES = {"Have left": "waiting", "Safe": "shelter", "No room": "queueing", "Caught": "caught"}
_DASHES = "--", ":", "-."


class EvacuationPainter(FloodPainter):
    def __init__(
        self, world: World, shelters: People, areas: Bools, labels: Mapping[str, Cell], width: int | None = None
    ) -> None:
        """`areas` is the ground of the shelters that are more than a point."""
        super().__init__(world, width)
        self._is_safe = self.on_pixels(areas)
        self._shelters, self._labels = _with_any(shelters), labels

    def departures(self, latest: Floats, closed: Bools, ways: Sequence[Ints], lost: People) -> Image.Image:
        pixels, key = self.ground(), {}
        panels = self._paint_times(pixels, latest, "Alone, leave by: {} from the flood's start", is_urgency=True)
        for name, color, cells in ("Any time", "open", latest == math.inf), ("No way", "stuck", latest == -math.inf):
            if (is_shown := self.on_pixels(cells & self._is_ground())).any():
                pixels[is_shown], key[name] = 0.35 * pixels[is_shown] + 0.65 * 255 * rgb(color), rgb(color)
        return self._finish(pixels, panels, key | self.outline(pixels, closed), ways, _with_any(lost))

    def walks(self, seconds: Floats, ways: Sequence[Ints], lost: People) -> Image.Image:
        panels = self._paint_times(pixels := self.ground(), seconds, "The walk to a shelter, in {}", is_urgency=False)
        return self._finish(pixels, panels, {}, ways, _with_any(lost))

    def queues(self, seconds: Floats, closed: Bools, ways: Sequence[Ints]) -> Image.Image:
        """The bands go by factors, since a door's queue costs a thousand times what a busy street does."""
        pixels = self.ground()
        key = self.outline(pixels, closed)
        pixels = np.array(self._with_ways(pixels, ways, "stuck"))
        if (most := seconds.max()) < _LEAST_QUEUE:
            return self._finish(pixels, [Caption("Nobody queued.")], key, [], {})
        edges = np.array([each * 10**power for power in range(12) for each in (1, 3) if each * 10**power <= most])[-6:]
        colors = ramp_colors("field", np.linspace(0.15, 1, len(edges)))
        bands = self.on_pixels(np.searchsorted(edges, seconds, "right").astype(np.uint8))
        if self._camera.pixels_per_cell < 3:
            padded = np.pad(bands, 1)
            bands = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).max(axis=(2, 3))
        pixels[bands > 0] = (255 * colors[bands[bands > 0] - 1]).astype(np.uint8)
        labels = {at / len(edges): f"{edge:,}" for at, edge in enumerate(edges.tolist())}
        scale = ColorScale(colors, "Seconds that people lost to crowding in each cell", labels)
        return self._finish(pixels, [scale], key | {"Ways": rgb("stuck")}, [], {})

    def moment(self, water: tuple[Array, Bools] | None, people: People, title: str) -> Image.Image:
        """`water` is the depths, and the ground that it has taken."""
        pixels, panels = self.ground(), list[Panel]([Caption(title)])
        if water is not None:
            panels.append(self.flood(pixels, water[0], "Depth"))
            self.outline(pixels, water[1])
        return self._finish(pixels, panels, {}, [], people)

    def _is_ground(self) -> Bools:
        return np.asarray(self._world.move_cost() > 0)

    def _paint_times(self, pixels: Array, seconds: Floats, title: str, is_urgency: bool) -> list[Panel]:
        if not len(finite := seconds[np.isfinite(seconds)]):
            return []
        unit, size = _unit(np.abs(finite).max())
        low, high = finite.min() / size, finite.max() / size
        edges = np.asarray(MaxNLocator(_BANDS, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 0.1)))
        places = np.linspace(0.1, 0.9, len(edges) - 1)
        colors = ramp_colors("field", places[::-1] if is_urgency else places)
        bands = np.where(np.isfinite(seconds), np.searchsorted(edges[1:-1], seconds / size, "right") + 1, 0)
        shown = self.on_pixels(bands.astype(np.uint8))
        pixels[shown > 0] = 0.15 * pixels[shown > 0] + 0.85 * 255 * colors[shown[shown > 0] - 1]
        labels = {at / len(colors): f"{edge + 0:.6g}" for at, edge in enumerate(edges.round(9).tolist())}
        return [ColorScale(colors, title.format(unit.lower()), labels)]

    def _with_ways(self, pixels: Array, ways: Sequence[Ints], color: str) -> Image.Image:
        picture = Image.fromarray(pixels)
        if len(ways):
            marks = Marks(self._camera, self._world.is_planet, True)
            for cells in ways:
                marks.line(cells_to_surface_points(self._store.shape, cells), (color, 1, 0.6))
            marks.lay_over(picture)
        return picture

    def _finish(
        self, pixels: Array, panels: list[Panel], key: dict[str, Array], ways: Sequence[Ints], people: People
    ) -> Image.Image:
        pixels[self._is_safe] = 0.4 * pixels[self._is_safe] + 0.6 * 255 * rgb("shelter")
        picture, marks = self._with_ways(pixels, ways, "outline"), Marks(self._camera, self._world.is_planet, True)
        for groups, radius in (people, 3.5), (self._shelters, 13):
            for name, cells in groups.items():
                marks.dots(self._apart(cells), name, radius)
        marks.lay_over(picture)
        marked = {name.capitalize(): rgb(name) for name in (*people, *self._shelters)}
        keys = [Key(each) for each in (key | ({"Ways": rgb("outline")} if len(ways) else {}), marked) if each]
        return self.page(picture, [*panels, *keys], [], self._labels)

    def _apart(self, cells: Ints) -> Floats:
        """The surface points of as many as a picture can show."""
        points = cells_to_surface_points(self._store.shape, cells)
        return points[np.unique(np.nan_to_num(self._camera.project(points)) // 3, axis=0, return_index=True)[1]]


def _with_any(people: People) -> People:
    return {name: cells for name, cells in people.items() if len(cells)}


def _unit(seconds: float) -> tuple[str, int]:
    return ("Hours", 3600) if seconds >= _HOURS_FROM else ("Minutes", 60) if seconds >= 120 else ("Seconds", 1)


def arrivals_picture(lines: Mapping[str, Floats], people: int, has_flood: bool) -> Image.Image:
    """Each line counts its sorted times."""
    lines = {name: times for name, times in lines.items() if len(times) or name == "Safe"}
    every = np.concatenate([[0.0, 1.0], *lines.values()])
    (unit, size), begin, end = _unit(np.ptp(every)), every.min(), every.max() + 0.03 * np.ptp(every)
    with blank_page(Page(1200, 23, True), 700) as figure:
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        for index, (name, times) in enumerate(lines.items()):
            steps, counts = np.unique(times, return_counts=True)
            style = "-" if name in _LINES else _DASHES[index % len(_DASHES)]
            color = COLORS[_LINES.get(name, "shelter")]
            x, y = np.r_[begin, steps, end] / size, np.r_[0, np.cumsum(counts), len(times)]
            axes.step(x, y, style, where="post", color=color, label=name, linewidth=2.2 if name in _LINES else 1.4)
        axes.set(xlim=(begin / size, end / size), ylim=(0, 1.03 * people), ylabel=f"People, of {people:,}")
        axes.set_xlabel(unit + " from the flood's start" * has_flood)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid()
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        return image_of(figure)
