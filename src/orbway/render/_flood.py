"""A flood on shaded relief, for a report or as the frames of an animation."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from orbway.base._arrays import Array, Bools, Floats
from orbway.geometry._shape import cells_to_surface_points
from orbway.render._figure import on_page
from orbway.render._ground import draw_ground, whole_surface
from orbway.render._labels import exact
from orbway.render._marks import Marks
from orbway.render._overlays import Canvas, Legend
from orbway.render._palette import ramp_colors, rgb
from orbway.render._panels import ColorScale, Key, Panel, page_for
from orbway.render._plot import chart_of
from orbway.render._scene import scene_of
from orbway.render._views import FlatView, View, WorldMap
from orbway.routing._route import Route
from orbway.store._tiles import Tile
from orbway.world._addressing import Cell
from orbway.world._core import core_of
from orbway.world._world import World

_DEPTHS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10])
"""Where the bands begin, in metres. Rain leaves a film everywhere, which would hide the streams."""
_CLOSED = "#d7301f"
_CLOSED_KEY = {"Edge of closed ground": rgb(_CLOSED)}


class FloodPainter:
    """Shades the ground once, as it is before the flood, and paints water over copies of that."""

    def __init__(self, world: World, width: int | None = None) -> None:
        self._world, self._store, shape = world, core_of(world).store, core_of(world).store.shape
        last = np.array([shape.width - 1, shape.height - 1])
        self._camera: View = WorldMap(shape, width) if world.is_planet else FlatView(np.zeros(2, int), last, width)
        self._ground = draw_ground(world, self._camera, 0, self._pale, whole_surface(world, 0, show_costs=False), True)
        self._walls = self.on_pixels(np.asarray(world.tile() == Tile.WALL))

    def picture(
        self, depths: Floats, closed: Bools, title: str, routes: Sequence[Route], places: Mapping[str, Cell]
    ) -> Image.Image:
        """`closed` is the ground that the flood has taken. A second of the `routes` is for one who leaves last."""
        world, camera, pixels = self._world, self._camera, self.ground()
        scale = self.flood(pixels, depths, title)
        self.outline(pixels, closed)
        picture, key = Image.fromarray(pixels), dict(_CLOSED_KEY)
        if len(routes) > 1:
            marks, points = (
                Marks(camera, world.is_planet, True),
                cells_to_surface_points(self._store.shape, routes[1].waypoints),
            )
            marks.line(points, ("outline", 5.5, 0.75), ("late route", 3, 1))
            marks.pins(points[-1:], "goal", 7)
            marks.lay_over(picture)
            key |= {"Leaving at once": rgb("route"), "Leaving last": rgb("late route")}
        return self.page(picture, [scale, Key(key)], routes[:1], places)

    def ground(self) -> Array:
        return np.array(self._ground.picture)

    def flood(self, pixels: Array, depths: Array, title: str) -> ColorScale:
        colors = ramp_colors("depth", np.linspace(0, 1, len(_DEPTHS)))
        bands = self.on_pixels(np.searchsorted(_DEPTHS, depths, "right").astype(np.uint8))
        pixels[bands > 0] = (255 * colors).astype(np.uint8)[bands[bands > 0] - 1]
        return ColorScale(colors, title, {at / len(_DEPTHS): f"{exact(depth)} m" for at, depth in enumerate(_DEPTHS)})

    def outline(self, pixels: Array, closed: Bools) -> dict[str, Array]:
        """Gives its entry for a key, if there is any."""
        edge = _outline(self.on_pixels(closed), 2 if self._camera.pixels_per_cell > 6 else 1)
        pixels[edge & ~self._walls] = 255 * rgb(_CLOSED)
        return _CLOSED_KEY if closed.any() else {}

    def page(
        self, picture: Image.Image, panels: list[Panel], routes: Sequence[Route], places: Mapping[str, Cell]
    ) -> Image.Image:
        ground = self._ground._replace(picture=picture, legend=Legend(panels))
        chart = chart_of(scene_of(self._world, routes, places, None), self._world, self._camera, ground, 0, True)
        return on_page(chart, page_for(self._camera, True))

    def _pale(self, canvas: Canvas) -> Legend:
        """Fade the ground, and note which column each pixel shows."""
        canvas.colors[:] = 0.25 * canvas.colors + 0.5 * canvas.colors.mean(axis=1, keepdims=True) + 0.3
        self._shown, self._columns = canvas.shown, canvas.samples.columns
        return Legend([])

    def on_pixels(self, grid: Array) -> Array:
        pixels = np.zeros(self._shown.shape, grid.dtype)
        pixels[self._shown] = self._store.from_grid(grid)[self._columns]
        return pixels


def _outline(inside: Bools, thickness: int) -> Bools:
    widened = inside
    for _ in range(thickness):
        padded = np.pad(widened, 1)
        rows = padded[:-2] | padded[1:-1] | padded[2:]
        widened = rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
    return widened & ~inside
