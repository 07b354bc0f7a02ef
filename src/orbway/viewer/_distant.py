"""What the stage needs of a lazy world as a whole, which is read from its source without loading it."""

import math

import numpy as np

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import directions_to_cells
from orbway.render._overview import coarse_planet, stand_in
from orbway.render._style import Style, style_of
from orbway.render._views import FlatView
from orbway.viewer._pyramid import coarsest_stride
from orbway.world._core import core_of
from orbway.world._world import World

_PLANET_CELLS, _MAP_CELLS = 96, 48
"""Along a side of the stand-in. Each cell of a raster's may be a read of the file."""
_TRUE_SLOPES_UP_TO = 10.0
"""Metres between samples. Farther apart they miss the steep parts, and the more so the farther."""


def overall_look(world: World) -> tuple[Style, list[float]]:
    """The style of a lazy world, and the steepening that suits each stride from 1 up, in doublings."""
    shape = core_of(world).store.shape
    if world.is_planet:
        small = coarse_planet(world, _PLANET_CELLS)
    else:
        across = math.ceil(_MAP_CELLS * shape.width / max(shape.width, shape.height))
        small = stand_in(world, FlatView(np.zeros(2, int), np.array([shape.width, shape.height]) - 1, across))[0]
    style = style_of(small, np.arange(core_of(small).store.columns), world)
    spacings = shape.cell_width * 2.0 ** np.arange(coarsest_stride(shape).bit_length())
    ends = np.log([_TRUE_SLOPES_UP_TO, max(small.cell_size, 2 * _TRUE_SLOPES_UP_TO)])
    return style, (style.steepening ** np.interp(np.log(spacings), ends, [0, 1])).tolist()


def unedited_surface(world: World, surface_points: Floats, hole: float) -> Floats:
    """The height of the ground or the sea, in metres."""
    store = core_of(world).store
    if world.is_planet:
        face, u, v = directions_to_cells(surface_points, store.shape.width)
    else:
        u, v = np.clip(np.rint(surface_points[:, :2]), 0, np.array(world.shape[::-1]) - 1).astype(np.int64).T
        face = np.zeros_like(u)
    ground = np.nan_to_num(np.asarray(store.sample(face, u, v).ground, np.float64), nan=hole)
    return ground + core_of(world).water.untouched_depths(u, v, ground, face)
