"""A journey that is planned a slice at a time, for a walker that is already on its way. Cells are lasting numbers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Ints
from orbway.base._saved import State
from orbway.routing._budget import Budget
from orbway.routing._cache import GraphCache
from orbway.routing._plan import closest_walkable
from orbway.routing._request import Request
from orbway.routing._status import Status
from orbway.routing.journeys._atlas import Atlas
from orbway.routing.journeys._blocks import PART_BITS, cells_between, cells_in_patches, from_lasting, to_lasting
from orbway.routing.journeys._itinerary import Itinerary
from orbway.routing.journeys._itinerary import Until as Until
from orbway.routing.journeys._searches import search_cells
from orbway.routing.journeys._state import ITINERARY_KEYS, itinerary_state, restore_itinerary, saved_cell
from orbway.store._lasting import lasting_to_keys, widths_between

_FAR = 256
"""In cell widths, past a goal's range. The search for a nearer goal makes no more land than a journey's start."""
_FIRST_STEPS, _FIRST_STEPS_PRICE = 32, 500
"""In cell widths. At a walk they take 20 seconds."""
TRIP_KEYS = ("asked", "spent", "has_stretch", "has_last", *ITINERARY_KEYS)


def range_of(cache: GraphCache) -> float:
    """The cell widths past which a goal takes a journey."""
    return _FAR if cache.store.paging else math.inf


def is_far(cache: GraphCache, request: Request) -> bool:
    shape, goals = cache.store.shape, request.goals
    widths = widths_between(shape, np.array([request.start]), goals.cells) - goals.within / shape.cell_width
    return bool(widths.min() > range_of(cache))


def aim_of(cache: GraphCache, request: Request) -> int:
    """The one goal or, if the request may end elsewhere, the closest walkable cell."""
    goal = request.goals.cells[:1]
    if request.has_terms:
        goal = np.append(cache.query(lambda _: cache.numbers(closest_walkable(cache, cache.nodes(goal).item()))), goal)
    return int(goal[0])


def first_steps(atlas: Atlas, start: int, goal: int, budget: Budget) -> Ints | None:
    """A short way toward a goal, to walk while the whole is planned. It is empty if there is none, and None as yet."""
    cache, shape, land = atlas.cache, atlas.store.shape, atlas.land
    share = min(_FIRST_STEPS / max(widths_between(shape, np.array([start]), np.array([goal])).item(), 1), 0.4)
    here, there = from_lasting(shape, np.array([start, goal])).tolist()
    beeline = np.append(here, cells_between(atlas.store, here, there, 15, share * 16 / 15)) >> PART_BITS

    def search(patches: Ints) -> Ints | None:
        if not cache.query(lambda _: land.make(patches, budget)):
            return None
        return search_cells(cache, patches, here, cells_in_patches(shape, beeline[-1:]))[0]

    cells = search(np.unique(beeline))
    if cells is not None and not len(cells):
        cells = search(land.around(beeline, 1))
    if cells is None:
        return None
    budget.spent += _FIRST_STEPS_PRICE
    return to_lasting(shape, cells) if len(cells) > 1 else NO_INTS


class Trip:
    def __init__(self, itinerary: Itinerary, asked: int, has_stretch: bool = False, has_last: bool = False) -> None:
        self._itinerary, self._shape = itinerary, itinerary.atlas.store.shape
        self.asked, self.has_stretch, self.has_last = asked, has_stretch, has_last
        """The goal as it was asked for; whether a stretch has been given; and whether that was the last."""
        self.spent = 0
        """Of budgets, so far."""

    @staticmethod
    def begin(atlas: Atlas, request: Request, budget: Budget) -> "Trip | None":
        """None if the budget doesn't allow it yet."""
        cache, shape, goal = atlas.cache, atlas.store.shape, request.goals.cells[:1]
        near_goal = atlas.land.around(lasting_to_keys(shape, goal), 1) if request.has_terms else NO_INTS
        if len(near_goal) and not cache.query(lambda _: atlas.land.make(near_goal, budget)):
            return None
        start, aim = from_lasting(shape, np.array([request.start, aim_of(cache, request)])).tolist()
        return Trip(Itinerary(atlas, start, aim), goal.item())

    @property
    def atlas(self) -> Atlas:
        return self._itinerary.atlas

    @property
    def status(self) -> Status:
        return self._itinerary.status

    @property
    def is_ready(self) -> bool:
        """Whether the land for the next stretch is made."""
        return self._itinerary.is_ready

    @property
    def has_news(self) -> bool:
        """Whether the world has been edited since it last worked."""
        self._itinerary.chart.notice_edits()
        return self._itinerary.chart.has_news

    def move_to(self, cell: int) -> bool:
        """Note that the walker has come to a cell, if that is on the way or near it. Tells whether it is."""
        return self._itinerary.move_to(from_lasting(self._shape, np.array(cell)).item())

    def work(self, budget: Budget, until: Until) -> Ints | None:
        """Gives the cells of a new stretch, once there is one."""
        before = budget.spent
        stretch = self._itinerary.work(budget, until)
        self.spent += int(budget.spent - before)
        self._itinerary.chart.has_news = False
        if stretch is None:
            return None
        self.has_stretch, self.has_last = True, stretch.is_last
        return to_lasting(self._shape, stretch.cells)

    def state(self) -> State:
        asked = from_lasting(self._shape, np.array(self.asked)).item()
        own = {"asked": asked, "spent": self.spent, "has_stretch": self.has_stretch, "has_last": self.has_last}
        return own | itinerary_state(self._itinerary)

    @staticmethod
    def restored(atlas: Atlas, state: Mapping[str, Any]) -> "Trip":
        """Within `_saved.reading`."""
        flags = (_checks.flag(name, _saved.entry(state, name)) for name in ("has_stretch", "has_last"))
        asked = to_lasting(atlas.store.shape, np.array(saved_cell(atlas, state, "asked"))).item()
        trip = Trip(restore_itinerary(atlas, state), asked, *flags)
        trip.spent = _checks.whole("spent", _saved.entry(state, "spent"), 0, 2**62)
        return trip
