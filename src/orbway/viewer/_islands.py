"""A walker's islands at one moment, by node."""

from functools import cached_property

import numpy as np

from orbway.base._arrays import Ints
from orbway.routing._lookups import island_numbers
from orbway.routing._navigator import Navigator
from orbway.world._core import core_of


class Islands:
    def __init__(self, navigator: Navigator) -> None:
        self._core, store = core_of(navigator.world), core_of(navigator.world).store
        self.version = store.version
        self.walkable, self._numbers = island_numbers(navigator._cache)
        self.sizes = np.bincount(self._numbers, minlength=1)
        self.count = len(self.sizes) - 1

    def numbers_at(self, nodes: Ints) -> Ints:
        """From 1 for the largest; 0 where the walker can't stand."""
        if not self.count:
            return np.zeros_like(nodes)
        rows = np.minimum(np.searchsorted(self.walkable, nodes), len(self.walkable) - 1)
        return np.asarray(self._numbers[rows] * (self.walkable[rows] == nodes))

    def sample(self, numbers: Ints, random: np.random.Generator) -> Ints:
        """A node of each of these islands."""
        return np.asarray(self._nodes[np.cumsum(self.sizes)[numbers - 1] + random.integers(self.sizes[numbers])])

    def goals(self, cells: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The rows of `cells` that can be stood on, and for each a cell of its own island."""
        numbers = self.numbers_at(self._core.addressing.nodes_of(cells))
        rows = np.flatnonzero(numbers)
        return rows, self._core.store.cells_of(self.sample(numbers[rows], random))

    @cached_property
    def _nodes(self) -> Ints:
        """Island by island."""
        return self.walkable[np.argsort(self._numbers, kind="stable")]
