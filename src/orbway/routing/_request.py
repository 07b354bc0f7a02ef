"""What the planner is asked, and the checks that make it of users' arguments. Cells go by their lasting numbers."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Ints, read_only
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument, keyword
from orbway.routing._closes import Closes, timetable_of
from orbway.routing._walker import WALKING_SPEED, Walker
from orbway.routing.graph._timetable import NO_TIMETABLE, Timetable
from orbway.store._lasting import cells_to_lasting
from orbway.store._zones import Masks, cells_to_masks
from orbway.world._addressing import Addressing, Cell, Cells
from orbway.world._core import core_of
from orbway.world._world import World

ALGORITHMS = ("hpa", "astar")
WIDEST_RANGE = 256
"""In cell widths. Every cell in range is a goal of the search."""
MAX_COST_ROUNDING = 1 + 1e-12
"""A way that costs exactly `max_cost` is within it, however its steps were summed."""
_FEW_CELLS = 40


class Goals(NamedTuple):
    """Cells, and what counts as arriving at them. A term is one for all, or one for each."""

    cells: Ints
    adjacent: bool | Bools = False
    within: float | Floats = 0.0
    """In metres."""
    aims: Floats | None = None
    """The surface points that `within` is measured from. NaN, or none, stands for a cell's centre."""
    are_left: bool = False
    """Ways begin at them or go on from them, so they needn't be shelters."""
    places: Ints | None = None
    """For each cell, the index of the place that it is a part of, in order and with no gap. Without, each is one."""

    @property
    def size(self) -> int:
        """The number of places."""
        return len(self.cells) if self.places is None else self.places.item(-1) + 1

    @property
    def widest_terms(self) -> tuple[bool, float]:
        return bool(np.any(self.adjacent)), float(np.max(self.within, initial=0))

    @property
    def are_plain(self) -> bool:
        if self.adjacent is False and type(self.within) is float:
            return not self.within
        return not (np.count_nonzero(self.adjacent) or np.count_nonzero(self.within))

    def only(self, which: Array | slice) -> "Goals":
        terms: list[Any] = [term[which] if isinstance(term, np.ndarray) else term for term in self]
        return Goals(*terms)

    def part(self, first: int, stop: int) -> "Goals":
        """Some of the places, numbered from 0."""
        if self.places is None:
            return self.only(slice(first, stop))
        span = slice(*self.places.searchsorted((first, stop)))
        return self.only(span)._replace(places=self.places[span] - first)

    def place_of(self, indices: Any) -> Any:
        """From indices in `cells`."""
        return indices if self.places is None else self.places[indices]


NO_GOALS = Goals(NO_INTS)


class Conditions(NamedTuple):
    """What holds for one request alone."""

    blocked: Masks
    timetable: Timetable = NO_TIMETABLE
    speed: float = WALKING_SPEED

    @property
    def change_steps(self) -> bool:
        return bool(self.blocked) or self.timetable.applies

    def later_by(self, metres: float) -> "Conditions":
        """For a walker that sets off when it has spent so much."""
        timetable = self.timetable
        if not (timetable.applies and metres):
            return self
        return self._replace(timetable=timetable.replaced(depart=timetable.depart + metres / timetable.speed))

    def as_plain(self) -> tuple[Any, ...]:
        """For a pickle, which names no private class."""
        return self.blocked, self.timetable.__reduce__()[1], self.speed

    @staticmethod
    def from_plain(plain: tuple[Any, ...]) -> "Conditions":
        blocked, (grid, first_level, ranks, times, *rest), speed = plain
        return Conditions(blocked, Timetable(read_only(grid), first_level, ranks.copy(), times.copy(), *rest), speed)


USUAL = Conditions({})


class Request(NamedTuple):
    """The way from a start to the cheapest of some goals."""

    start: int
    goals: Goals
    algorithm: str = "hpa"
    partial: bool = False
    max_nodes: int | None = None
    via: Goals = NO_GOALS
    """Stops on the way. The goals' terms hold for them too."""
    conditions: Conditions = USUAL
    area: Ints = NO_INTS
    """The cells of a start that has several, of which `start` is one. The way leaves from the best."""

    def starting(self, cells: Ints) -> "Request":
        return self._replace(start=cells.item(0), area=cells if len(cells) > 1 else NO_INTS)

    @property
    def has_terms(self) -> bool:
        """Whether it may end elsewhere than at a goal."""
        return self.partial or not self.goals.are_plain


def one_cell(world: World, name: str, cell: Cell) -> Ints:
    """The number of exactly one cell, in an array."""
    core = core_of(world)
    if (node := core.addressing.plain_node(cell)) is not None and core.store.shape.levels == 1:
        return np.array([node])
    if cell is None or (row := core.addressing.rows(name, cell)).ndim != 1:
        raise InvalidValueError(argument(name) + f" must be one cell, not {_checks.shown(cell)}.")
    return cells_to_lasting(core.store.shape, row[None])


def some_cells(world: World, name: str, cells: Cells) -> Ints:
    core = core_of(world)
    if core.store.shape.levels == 1 and (nodes := _plain_nodes(core.addressing, cells)):
        return np.array(nodes)
    return cells_to_lasting(core.store.shape, np.atleast_2d(core.addressing.rows(name, cells)))


def _plain_nodes(addressing: Addressing, cells: Any) -> list[int | None]:
    """Those of a few cells that are all given as plain integers, or else none. That spares NumPy's fixed costs."""
    if type(cells) is np.ndarray and cells.ndim in (1, 2) and cells.dtype.kind in "iu" and len(cells) <= _FEW_CELLS:
        cells = list(map(tuple, np.atleast_2d(cells).tolist()))
    if type(cells) not in (tuple, list, set) or not 0 < len(cells) <= _FEW_CELLS:
        return []
    nodes = list(map(addressing.plain_node, [cells] if type(next(iter(cells))) is int else cells))
    return [] if None in nodes else nodes


def checked_ranges(world: World, within: ArrayLike, count: int, of_what: str) -> Floats:
    ranges, most = _checks.numbers("within", within), WIDEST_RANGE * world.cell_size
    allowed = f"it must be from 0 to {most:g} metres, which is {WIDEST_RANGE} cells"
    _checks.refuse("within", ranges, ~((ranges >= 0) & (ranges <= most)), allowed)
    if ranges.shape not in ((), (count,)):
        raise InvalidValueError(
            argument("within") + f" has shape {ranges.shape}, but must be one value or one for each of the "
            f"{count} {of_what}."
        )
    return ranges


def checked_terms(
    world: World, adjacent: bool, within: ArrayLike | None, count: int, of_what: str = "goals"
) -> tuple[bool, float | Floats]:
    if (adjacent := _checks.flag("adjacent", adjacent)) and within is not None:
        raise InvalidValueError(
            keyword("adjacent", True) + " and " + keyword("within") + " each say where to stop. Give one of them."
        )
    if within is None:
        return adjacent, 0.0
    ranges = checked_ranges(world, within, count, of_what)
    return adjacent, ranges.copy() if ranges.ndim else float(ranges)


def checked_goals(world: World, cells: Ints, adjacent: bool, within: ArrayLike | None) -> Goals:
    if adjacent is False and within is None:
        return Goals(cells)
    return Goals(cells, *checked_terms(world, adjacent, within, len(cells)))


def checked_max_cost(max_cost: float | None, least: float = 0.0) -> float:
    if max_cost is None or (isinstance(max_cost, float | np.floating) and max_cost == math.inf):
        return math.inf
    return _checks.number("max_cost", max_cost, least)


def checked_conditions(
    world: World,
    blocked: Cells | None,
    closes: Closes | None = None,
    speed: float | None = None,
    depart: float | None = None,
    walker: Walker | None = None,
) -> Conditions:
    """`closes` needs the `walker`."""
    if blocked is None is closes is speed is depart:
        return USUAL
    if closes is None and depart is not None:
        raise InvalidValueError(argument("depart") + " needs " + argument("closes") + ": no other route depends on it.")
    core, speed = core_of(world), WALKING_SPEED if speed is None else _checks.positive("speed", speed)
    masks: Masks = {}
    if blocked is not None:
        masks = cells_to_masks(core.store.shape, np.atleast_2d(core.addressing.rows("blocked", blocked)))
    if closes is None:
        return Conditions(masks, speed=speed)
    assert walker is not None
    timetable = timetable_of(world, walker, closes)
    depart = 0.0 if depart is None else _checks.number("depart", depart, 0)
    return Conditions(masks, timetable.replaced(speed=speed, depart=depart, applies=True), speed)
