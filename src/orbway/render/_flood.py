"""A flood on shaded relief, for a report or as the frames of an animation."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageFilter

from orbway._arrays import Bools, Floats
from orbway.render import _panels
from orbway.render._ground import draw_ground, whole_surface
from orbway.render._labels import exact
from orbway.render._overlays import Canvas, Legend
from orbway.render._palette import ramp_colors, rgb
from orbway.render._plot import marked_and_framed
from orbway.render._scene import scene_of
from orbway.render._views import FlatView, View, WorldMap
from orbway.routing._route import Route
from orbway.world._addressing import Cell
from orbway.world._core import core_of
from orbway.world._world import World

_DEPTHS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10])
"""Where the bands begin, in metres. Rain leaves a film everywhere, which would hide the streams."""
_CLOSED = "#d7301f"


class FloodPainter:
    """Draws water over the ground as it was when the painter was made, so that mud doesn't change the colours."""

    def __init__(self, world: World, width: int | None = None) -> None:
        self._world, self._store, shape = world, core_of(world).store, core_of(world).store.shape
        self._surface = whole_surface(world, 0, show_costs=False)
        last = np.array([shape.width - 1, shape.height - 1])
        self._camera: View = WorldMap(shape, width) if world.is_planet else FlatView(np.zeros(2, int), last, width)

    def picture(
        self, depths: Floats, closed: Bools, title: str, routes: Sequence[Route], places: Mapping[str, Cell]
    ) -> Image.Image:
        """`closed` is the ground that the flood has taken from the walker, which is outlined."""
        world, camera, overlay = self._world, self._camera, partial(self._overlay, depths, closed, title)
        ground, scene = (
            draw_ground(world, camera, 0, overlay, self._surface, True),
            scene_of(world, routes, places, None),
        )
        return _panels.stacked(marked_and_framed(scene, world, camera, ground, 0, _panels.page_for(camera, True)))

    def _overlay(self, depths: Floats, closed: Bools, title: str, canvas: Canvas) -> Legend:
        columns, count = canvas.samples.columns, len(_DEPTHS)
        bands = np.searchsorted(_DEPTHS, self._store.from_grid(depths)[columns], "right") - 1
        scale = ramp_colors("depth", np.linspace(0, 1, count))
        canvas.colors[:] = 0.25 * canvas.colors + 0.5 * canvas.colors.mean(axis=1, keepdims=True) + 0.3
        canvas.colors[bands >= 0] = scale[bands[bands >= 0]]
        inside = np.zeros(canvas.shown.shape, np.bool_)
        inside[canvas.shown] = self._store.from_grid(closed)[columns]
        widened = Image.fromarray(inside.view(np.uint8)).filter(
            ImageFilter.MaxFilter(5 if self._camera.pixels_per_cell > 6 else 3)
        )
        canvas.colors[(np.asarray(widened, np.bool_) & ~inside)[canvas.shown]] = rgb(_CLOSED)
        labels = {index / count: f"{exact(depth)} m" for index, depth in enumerate(_DEPTHS)}
        key = _panels.swatches(canvas.page, {"Outline of the ground that has closed": rgb(_CLOSED)})
        return Legend([_panels.color_scale(canvas.page, scale, title, labels), key])
