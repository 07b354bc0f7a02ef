"""A picture of the ground alone, under a view."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from orbway.base._arrays import Array, Bools, Floats
from orbway.render._overlays import Canvas, Legend, Overlay
from orbway.render._overview import stand_in
from orbway.render._palette import ON_PAPER, rgb
from orbway.render._panels import page_for
from orbway.render._sampling import Samples, locate
from orbway.render._shading import shade
from orbway.render._style import Style
from orbway.render._surface import HEIGHT, Surface, surface_of
from orbway.render._views import View
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.store._tiles import SOIL, WALL
from orbway.world._core import core_of
from orbway.world._world import World


class Ground(NamedTuple):
    picture: Image.Image
    style: Style
    legend: Legend | None
    """The overlay's."""


def whole_surface(world: World, level: int, show_costs: bool = True, original: World | None = None) -> Surface:
    return surface_of(world, np.arange(core_of(world).store.columns), level, show_costs, original)


def _load_region(world: World, points: Floats, level: int, show_costs: bool) -> tuple[Samples, Surface]:
    store = core_of(world).store
    samples = locate(store, points)
    patches = store.load_around(np.unique(samples.columns >> CHUNK_BITS))
    return samples, surface_of(world, (patches[:, None] * CHUNK + np.arange(CHUNK)).ravel(), level, show_costs)


def needs_stand_in(world: World, view: View) -> bool:
    """Whether the view holds more of a lazy world than there are pixels for, or on a map, memory."""
    cells = view.width * view.height / view.pixels_per_cell**2
    return world.is_lazy and (
        view.pixels_per_cell < 1 or (not world.is_planet and cells > core_of(world).store.columns / 2)
    )


def _cast_shadows(pixels: Array, solid: Bools, pixels_per_cell: float) -> None:
    """Darken the ground to the south-east of walls, and catch the light on their north-west edges."""
    if pixels_per_cell < 3:
        return
    for reach in range(1, round(0.55 * pixels_per_cell) + 1):
        pixels[reach:, reach:][solid[:-reach, :-reach] & ~solid[reach:, reach:]] *= 0.62 ** (1.8 / pixels_per_cell)
    pixels[1:, 1:][solid[1:, 1:] & ~solid[:-1, :-1]] *= 1.3


def draw_ground(
    world: World, view: View, level: int, overlay: Overlay | None, surface: Surface | None, report: bool = False
) -> Ground:
    """A lazy world needs no `surface`."""
    store = core_of(world).store
    if needs_stand_in(world, view):
        flat, window = stand_in(world, view)
        return draw_ground(flat, window, 0, None, whole_surface(flat, 0, original=world), report)
    shown, points = view.points()
    if surface is not None:
        samples = locate(store, points)
    else:
        samples, surface = _load_region(world, points, level, overlay is None)
    colors = shade(store, surface, samples, view.light(points), view.pixels_per_cell)
    tiles = np.zeros(shown.shape, np.uint8)
    tiles[shown] = surface.tiles[samples.columns]
    holes = np.isnan(surface.relief[samples.columns, HEIGHT])
    canvas = Canvas(colors, samples, tiles[shown], holes, shown, page_for(view, report), surface.nodes)
    legend = overlay(canvas) if overlay else None
    if report:
        colors[holes] = rgb(ON_PAPER["panel"])
    pixels = np.tile(rgb("space"), (*shown.shape, 1))
    pixels[shown] = colors
    _cast_shadows(pixels, (tiles >= SOIL) & (tiles <= WALL), view.pixels_per_cell)
    view.finish(pixels, shown)
    return Ground(Image.fromarray((np.clip(pixels, 0, 1) * 255 + 0.5).astype(np.uint8)), surface.style, legend)
