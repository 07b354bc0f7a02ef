"""What an eye over one cell sees, by node."""

from functools import cached_property

import numpy as np

from orbway.base._arrays import Bools, Ints
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.store._lasting import cells_to_lasting
from orbway.world._core import core_of
from orbway.world._world import World

EYE_HEIGHTS = (1.7, 10, 30, 100, 1000, 10_000)
"""The metres on offer."""
_LAZY_RADIUS = 200
"""In cells."""


class Viewshed:
    def __init__(self, world: World, eye: int, height: float) -> None:
        self._world, self._store, self._height = world, core_of(world).store, height
        self._eye = self._store.cells_of(np.array(eye))
        self.radius = _LAZY_RADIUS * world.cell_size if world.is_lazy else None

    def holds(self, cells: Ints | None, level: int | None) -> Bools:
        """For rows of cells, or else as the grid of a level."""
        if cells is None:
            return self._world.viewshed(self._eye, self._height, self.radius, level=level)
        numbers = cells_to_lasting(self._store.shape, cells)
        return np.asarray(self._seen.take(np.searchsorted(self._seen, numbers), mode="clip") == numbers)

    def looks_at(self, node: int) -> bool:
        shape = self._store.shape
        eye, target = cells_to_surface_points(shape, np.stack([self._eye, self._store.cells_of(np.array(node))]))
        return self.radius is None or distance_between(shape, components(eye), components(target)) <= self.radius

    @cached_property
    def _seen(self) -> Ints:
        """Sorted lasting numbers, after one that no cell has."""
        cells = self._world.viewshed(self._eye, self._height, self.radius, sparse=True)
        return np.append(-1, np.sort(cells_to_lasting(self._store.shape, cells)))
