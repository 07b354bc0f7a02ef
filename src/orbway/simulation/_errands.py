"""Putting movers down at random, each with somewhere to go."""

import numpy as np

from orbway.base._arrays import Ints
from orbway.base._errors import InvalidValueError
from orbway.geometry._shape import indices_to_cells
from orbway.routing._navigator import Navigator
from orbway.world._core import core_of

_LAZY_REACH = 100
"""On a lazy world, movers keep within this many plain steps of one cell."""
_LAZY_TRIES, _SAMPLES = 60, 64


def _mainland(navigator: Navigator) -> Ints:
    """The cells of the largest island, on every level."""
    world = navigator.world
    level, *face, v, u = np.nonzero([navigator.islands(level) == 1 for level in world.levels])
    return indices_to_cells(core_of(world).store.shape, face[0] if face else level, u, v, level + world.levels[0])


def _clearing(navigator: Navigator, random: np.random.Generator) -> Ints:
    """On a lazy world, cells that can be reached from one at random."""
    world = navigator.world
    for _ in range(_LAZY_TRIES):
        if world.is_planet:
            # A region that is read as part of a planet leaves most of it holes.
            face, (u, v) = random.integers(6, size=_SAMPLES), random.integers(world.shape[1], size=(2, _SAMPLES))
            ground = core_of(world).store.sample(face, u, v).ground
            index = 0 if ground is None else np.argmin(np.isnan(ground))
            middle = (face[index], u[index], v[index])
        else:
            middle = tuple(random.integers(world.shape[::-1]) + world.origin)
        reach = _LAZY_REACH * world.cell_size * world.friction(middle)
        if np.isfinite(reach) and len(cells := navigator.cost_field(middle, reach).cells) > _LAZY_REACH:
            return cells
    return np.empty((0, 4), np.int64)


def errands(navigator: Navigator, count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Starts, and goals that can be reached from them."""
    cells = _clearing(navigator, random) if navigator.world.is_lazy else _mainland(navigator)
    if not len(cells):
        raise InvalidValueError("No cell was found that movers can stand in. 'orbway info' shows what is walkable.")
    return random.choice(cells, count), random.choice(cells, count)
