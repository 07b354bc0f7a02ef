"""The sets of goals that movers may choose from."""

from collections.abc import Callable

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Ints, slices
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import Shape, distance_between
from orbway.store._lasting import lasting_to_points

_LEAST_SWEPT = 64
_PAIRS_AT_ONCE = 1 << 18


class Choices:
    """Equal sets share a number, from 1. Nothing depends on which that is."""

    def __init__(self, shape: Shape, in_use: Callable[[], Array]) -> None:
        self._shape, self._in_use = shape, in_use
        self._sets: dict[int, tuple[Ints, Floats]] = {}
        self._numbers: dict[bytes, int] = {}
        self._sweep_at, self._last = _LEAST_SWEPT, 0

    def __getitem__(self, number: int) -> Ints:
        """The lasting numbers of its cells."""
        return self._sets[number][0] if number else NO_INTS

    def add(self, cells: Ints) -> int:
        if not len(cells := np.unique(cells)):
            return 0
        if (key := cells.tobytes()) not in self._numbers:
            self._last += 1
            self._numbers[key], self._sets[self._last] = self._last, (cells, lasting_to_points(self._shape, cells))
        return self._numbers[key]

    def sweep(self) -> None:
        """Now and then, forget the sets that no order names."""
        if len(self._sets) >= self._sweep_at:
            self._sets = {number: self._sets[number] for number in np.unique(self._in_use()).tolist() if number}
            self._numbers = {key: number for key, number in self._numbers.items() if number in self._sets}
            self._sweep_at = max(2 * len(self._sets), _LEAST_SWEPT)

    def metres_from(self, number: int, points: Floats) -> Floats:
        """[point, cell of the set], in a straight line."""
        here, there = components(points[:, None]), components(self._sets[number][1])
        return np.asarray(distance_between(self._shape, here, there))

    def nearest(self, number: int, points: Floats) -> Ints:
        """For each point, the cell of a set."""
        parts = slices(np.arange(len(points)), max(_PAIRS_AT_ONCE // len(self[number]), 1))
        places = [self.metres_from(number, points[part]).argmin(axis=1) for part in parts]
        return np.asarray(self[number][np.concatenate(places)])
