"""Bridges, lifts and portals: extra steps between any two cells."""

from typing import NamedTuple

import numpy as np

from orbway import _checks
from orbway._errors import InvalidValueError, UnknownIdError
from orbway._locking import atomic
from orbway.store._chunks import ChunkStore

_MOST_CELL_WIDTHS = 10**8
"""Keeps sums of link costs inside the searches' 64-bit integers."""


class Link(NamedTuple):
    """A step from cell `a` to cell `b` that costs `cost` metres of plain ground."""

    a: tuple[int, ...]
    b: tuple[int, ...]
    cost: float
    both_ways: bool = True


class Links:
    """The directed links of a world, by node."""

    def __init__(self, store: ChunkStore) -> None:
        self._store = store
        self.costs: dict[tuple[int, int], float] = {}
        self.version = 0

    def check(self, a: int, b: int, cost: float) -> None:
        _checks.number("cost", _checks.positive("cost", cost), 0, _MOST_CELL_WIDTHS * self._store.shape.cell_width)
        if a == b:
            raise InvalidValueError(f"a and b are both {self._cell(a)}, but a link joins two cells.")

    @atomic
    def add(self, a: int, b: int, cost: float, both_ways: bool) -> None:
        self.check(a, b, cost)
        self.costs[a, b] = float(cost)
        if both_ways:
            self.costs[b, a] = float(cost)
        self._stamp(a, b)

    @atomic
    def remove(self, a: int, b: int, both_ways: bool) -> None:
        pairs = [pair for pair in [(a, b), (b, a)][: 1 + both_ways] if pair in self.costs]
        if not pairs:
            raise UnknownIdError(f"There is no link from a {self._cell(a)} to b {self._cell(b)}.")
        for pair in pairs:
            del self.costs[pair]
        self._stamp(a, b)

    def _cell(self, node: int) -> tuple[int, ...]:
        return tuple(self._store.cells_of(np.array(node)).tolist())

    def _stamp(self, a: int, b: int) -> None:
        self.version += 1
        self._store.stamp(np.array([a, b]))
