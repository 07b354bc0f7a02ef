"""The walls, costs and fences of a map, as its layers are laid from the bottom up."""

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes
from orbway.formats.tiled._cover import NO_SIDES, Cover
from orbway.formats.tiled._properties import Effect
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED


class Canvas:
    """Cells are given in Tiled's coordinates. What falls outside the map is left out."""

    def __init__(self, least: Array, beyond: Array) -> None:
        self.least, self.beyond = least, beyond
        self._costs = np.full((beyond - least)[::-1], PLAIN_COST, np.uint8)
        self._walls = np.zeros(self._costs.shape, bool)
        self._fences = [NO_SIDES]

    def holds(self, cells: Array) -> Bools:
        return np.asarray(((cells >= self.least) & (cells < self.beyond)).all(axis=-1))

    def lay(self, effect: Effect, cover: Cover) -> None:
        low = np.clip(cover.corner, self.least, self.beyond)
        high = np.clip(cover.corner + cover.cells.shape[::-1], self.least, self.beyond)
        if (low < high).all():
            window = _window(low - self.least, high - self.least)
            cells = cover.cells[_window(low - cover.corner, high - cover.corner)]
            if effect.is_wall:
                self._walls[window] |= cells
            elif effect.cost is not None:
                self._costs[window][cells] = effect.cost
        sides = cover.sides[self.holds(cover.sides).all(axis=1)]
        if effect.is_wall:
            self._fences.append(sides)
        elif effect.cost is not None:
            # A cost belongs to a cell, so a line between two gives it to the one below or to the right.
            xs, ys = (sides[:, 1] - self.least).T
            self._costs[ys, xs] = effect.cost

    def stamp(self, effect: Effect, cover: Cover, corner: Array, where: Bools) -> None:
        """Lay what a tile at (0, 0) covers from each cell of `where`, whose first cell is `corner`."""
        places, steps = np.argwhere(where)[:, ::-1] + corner, np.argwhere(cover.cells)[:, ::-1] + cover.corner
        if len(places) < len(steps):
            for place in places:
                self.lay(effect, Cover(cover.corner + place, cover.cells, NO_SIDES))
        else:
            for step in steps:
                self.lay(effect, Cover(corner + step, where, NO_SIDES))
        for side in cover.sides:
            self.lay(effect, Cover(corner, where[:0], places[:, None] + side))

    def costs(self) -> Bytes:
        return np.where(self._walls, np.uint8(BLOCKED), self._costs)

    def fences(self) -> Array:
        """Shaped (n, 2, 2): the x and y of the cells on either side of each fence, in order."""
        return np.unique(np.concatenate(self._fences).reshape(-1, 4), axis=0).reshape(-1, 2, 2)


def _window(low: Array, high: Array) -> tuple[slice, slice]:
    return slice(low[1], high[1]), slice(low[0], high[0])
