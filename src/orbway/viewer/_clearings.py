"""Where movers roam in a lazy world, which has no islands: among the cells that are a short walk from one."""

import numpy as np

from orbway.base._arrays import Ints
from orbway.routing._navigator import Navigator
from orbway.store._lasting import cells_to_lasting, lasting_to_cells
from orbway.world._core import core_of

_REACH = 80
"""In plain steps."""
_MOST_KEPT = 64


class Clearings:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator, self._store = navigator, core_of(navigator.world).store
        self.version = self._store.version
        self._known: list[Ints] = []
        """The sorted numbers of the cells of each, the latest first."""

    def around(self, cell: Ints) -> Ints:
        """Rows of the cells that can be reached from a walkable one."""
        return self._navigator.cost_field(cell, walking_reach(self._navigator, cell, _REACH), direction="from").cells

    def goals(self, cells: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The rows of `cells` that can be stood on, and for each a cell of its own clearing."""
        rows = np.flatnonzero(self._navigator.is_walkable(cells))
        numbers = cells_to_lasting(self._store.shape, cells[rows])
        goals, waiting, untried = numbers.copy(), np.ones(len(rows), np.bool_), iter(self._known[:])
        while waiting.any():
            if (clearing := next(untried, None)) is None:
                clearing = np.sort(cells_to_lasting(self._store.shape, self.around(cells[rows[waiting.argmax()]])))
                self._known = [clearing, *self._known[: _MOST_KEPT - 1]]
            inside = waiting & (clearing.take(np.searchsorted(clearing, numbers), mode="clip") == numbers)
            goals[inside] = random.choice(clearing, np.count_nonzero(inside))
            waiting &= ~inside
        return rows, lasting_to_cells(self._store.shape, goals)


def walking_reach(navigator: Navigator, cell: Ints, steps: int) -> float:
    """The cost of so many plain steps, at the friction of a walkable cell."""
    world = navigator.world
    return steps * world.cell_size * (1.0 if navigator.walker.boat else float(world.friction(cell)))
