"""The mover that the camera follows."""

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Array, Floats
from orbway.base._errors import InvalidValueError
from orbway.base._saved import State
from orbway.simulation.movers._movers import Movers
from orbway.viewer._stage import Stage

_CLICK_ANGLE = 0.03
"""Radians from the pointer within which a mover counts as clicked: some 30 pixels, as it is small and on the move."""


class Follow:
    def __init__(self, movers: Movers, stage: Stage) -> None:
        self._movers, self._stage = movers, stage
        self.id: int | None = None

    def choose(self, origin: Floats, direction: Floats) -> None:
        """The mover that is nearest to a ray."""
        offsets = self._stage.points(self._movers.positions) - origin
        ahead = offsets @ direction
        angles = np.arctan2(np.linalg.norm(offsets - ahead[:, None] * direction, axis=1), ahead)
        if angles.min(initial=np.inf) > _CLICK_ANGLE:
            raise InvalidValueError("There is no mover there. Click one to follow it.")
        self.id = int(self._movers.ids[angles.argmin()])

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
