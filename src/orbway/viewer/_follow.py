"""The mover that the camera follows, and that the keys may steer."""

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Array, Floats
from orbway.base._errors import InvalidValueError
from orbway.base._saved import State
from orbway.simulation.movers._movers import Movers
from orbway.viewer._picking import clicked_point
from orbway.viewer._stage import Stage


class Follow:
    def __init__(self, movers: Movers, stage: Stage) -> None:
        self._movers, self._stage = movers, stage
        self.id: int | None = None
        self._steered: int | None = None
        self._left: int | None = None

    def leave(self) -> None:
        """Steering takes the camera back to it."""
        if self.id is not None:
            self.id, self._left = None, self.id

    def clicked(self, origin: Floats, direction: Floats, bodies_only: bool = False) -> int | None:
        """The id of the mover at a ray."""
        rows = np.flatnonzero((self._movers.radii > 0) | (not bodies_only))
        index = clicked_point(self._stage.points(self._movers.positions[rows]), origin, direction)
        return None if index is None else int(self._movers.ids[rows[index]])

    def steer(self, velocity: Floats) -> None:
        """In the axes of the world's positions. It holds until the next, or until `let_go`."""
        self.let_go()
        if velocity.any():
            self.id = self._left if self.id is None else self.id
            if self.id is None or self.id not in self._movers.ids:
                raise InvalidValueError("There is no body to steer. Click one, or the ground to put one down.")
            self._movers.steer([self.id], velocity)
            self._steered = self.id

    def let_go(self) -> None:
        if self._steered is not None and self._steered in self._movers.ids:
            self._movers.steer([self._steered], np.zeros(3))
        self._steered = None

    def report(self) -> tuple[dict[str, object] | None, Array]:
        """Its point and level, and the line of its way ahead. One that has been removed is followed no more."""
        movers, stage = self._movers, self._stage
        if self.id is None or not len(rows := np.flatnonzero(movers.ids == self.id)):
            self.id = None
            return None, np.empty((0, 4), np.float32)
        cells = movers.cells[rows]
        point = stage.points(movers.positions[rows])[0].tolist()
        way = stage.line_through(np.concatenate([cells, movers.waypoints(self.id)]))
        way[0, :3] = point
        return {"id": self.id, "point": point, "level": stage.level_to_see(cells[0])}, way

    def state(self) -> State:
        return {"followed": np.array([] if self.id is None else [self.id], np.int64)}

    def restore(self, state: State) -> None:
        self.id = next(iter(_saved.array(state, "followed", np.int64, (None,)).tolist()), None)
