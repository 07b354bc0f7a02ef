"""The last moment at which to leave each cell."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from orbway.base._arrays import Floats, Ints, read_only
from orbway.base._errors import InvalidTypeError
from orbway.base._public import public
from orbway.routing._field import CostField
from orbway.routing._route import Route
from orbway.world._addressing import Cell, Cells
from orbway.world._world import World


@public
class Departures:
    """The latest time to leave each cell for a shelter, in the world as it was when this was made."""

    def __init__(self, field: CostField) -> None:
        """Made by `Navigator.latest_departures`, of a field whose costs count down from its timetable's horizon."""
        if not isinstance(field, CostField):
            raise InvalidTypeError("Departures come from Navigator.latest_departures.")
        self._field = field

    def __repr__(self) -> str:
        return f"<Departures to {len(self.shelters)} shelters>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._field,)

    @property
    def world(self) -> World:
        """The world that it was made in."""
        return self._field.world

    @property
    def shelters(self) -> Ints:
        """As rows of cells, in the order given, those that close too. `allocation` indexes them."""
        return self._field.goals

    @cached_property
    def times(self) -> Floats:
        """The seconds on level 0, shaped like the ground: inf where a way stays open, -inf where there is none now."""
        return read_only(np.asarray(self.times_at()))

    @property
    def allocation(self) -> Ints:
        """Like `times`: the index in `shelters` of the one that each cell's `route` leads to, or -1."""
        return self._field.allocation

    def times_at(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The `times` of one cell or of many, or with no cells the whole grid of a level."""
        timetable = self._field._timetable
        times = np.asarray(timetable.horizon - self._field.cost_at(cells, level=level) / timetable.speed)
        times[times > timetable.last] = math.inf
        np.maximum(times, 0, out=times, where=times > -math.inf)
        return times if times.ndim else times.item()

    def allocation_at(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The `allocation` of one cell or of many, or with no cells the whole grid of a level."""
        return self._field.allocation_at(cells, level=level)

    def route(self, start: Cell) -> Route:
        """The way for one who leaves `start` at its last moment, which serves at any earlier one too.

        Where a way stays open it is the quickest of those, and is timed for when all has changed.
        """
        return self._field.route(start)
