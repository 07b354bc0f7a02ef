"""A walker's islands at one moment, by node."""

from functools import cached_property

import numpy as np

from orbway._arrays import Ints
from orbway.routing._navigator import Navigator
from orbway.world._core import core_of


class Islands:
    def __init__(self, navigator: Navigator) -> None:
        store = core_of(navigator.world).store
        self.version = store.version
        by_level = [store.from_grid(navigator.islands(level).astype(np.int32)) for level in navigator.world.levels]
        self.numbers = np.concatenate(by_level)
        """[node], from 1 for the largest; 0 where the walker can't stand."""
        self.sizes = np.bincount(self.numbers)
        self.sizes[0] = 0
        self.count = len(self.sizes) - 1

    def sample(self, numbers: Ints, random: np.random.Generator) -> Ints:
        """A node of each of these islands."""
        return np.asarray(self._nodes[np.cumsum(self.sizes)[numbers - 1] + random.integers(self.sizes[numbers])])

    @cached_property
    def _nodes(self) -> Ints:
        """Island by island."""
        nodes = np.flatnonzero(self.numbers)
        return nodes[np.argsort(self.numbers[nodes], kind="stable")]
