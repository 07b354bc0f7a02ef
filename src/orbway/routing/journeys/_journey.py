"""The public face of a journey."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orbway._notebook import notebook_png
from orbway.base._arrays import NO_INTS, Floats, Ints, read_only
from orbway.base._public import public
from orbway.routing._areas import facing
from orbway.routing._budget import Budget
from orbway.routing._planner import Planner
from orbway.routing._request import USUAL, Goals, Request
from orbway.routing._route import About, Route, route_of
from orbway.routing._scratch import Scratch
from orbway.routing._status import Found, Status
from orbway.routing._trip import aim_of, is_far
from orbway.routing.journeys._blocks import from_lasting, numbers_to_cells, numbers_to_nodes, to_lasting
from orbway.routing.journeys._itinerary import Itinerary, Stretch, Until
from orbway.store._history import Snapshot
from orbway.store._lasting import cells_to_lasting, lasting_to_cells
from orbway.world._core import core_of
from orbway.world._world import World

_HELD_BACK = 40
"""The last cells of a stretch are bent toward its aim, so they are searched again as the start of the next."""
_SCOUTED_WITHIN, _MOST_SCOUTS = 2560, 3
"""In cell widths. On a way this short, walking up to a hidden cliff and then along it can add a third to the cost."""
_MOST_FACING = 64
"""Of an area's cells, those that are tried as the end of a journey. Each may take a chunk to make."""


class _Progress(NamedTuple):
    """All that a journey has to show. It is replaced whole, so that Ctrl-C loses no leg."""

    status: Status
    outline: Ints
    estimate: float
    leg: Route | None = None
    """One that has been found, and not yet given."""
    is_over: bool = False
    passed: tuple[int, ...] = ()
    """The first cell of each leg so far, and then of the next."""
    cost: float = 0.0


@public
class Journey(ABC):
    """A way to a goal at any distance, whose legs are found as they are asked for. `Navigator.journey` makes one.

    >>> import orbway as ow
    >>> journey = ow.Navigator(ow.World.flat(5, 1)).journey((0, 0), (4, 0))
    >>> journey.estimate, [leg.cost for leg in journey.legs()]
    (4.0, [4.0])
    """

    _progress: _Progress

    def __init__(self, planner: Planner, request: Request) -> None:
        self._planner, self._request, self._world = planner, request, planner.cache.world
        self._ends = lasting_to_cells(planner.cache.store.shape, np.append(request.start, request.goals.cells))

    def __bool__(self) -> bool:
        return self.status is Status.FOUND

    def __repr__(self) -> str:
        return f"<Journey {self.status.name}{f': estimate {self.estimate:.6g}' if self else ''}>"

    def _repr_png_(self) -> bytes:
        return notebook_png(self)

    @property
    def world(self) -> World:
        """The world that it crosses. An edit of it bears on the legs that are yet to be found."""
        return self._world

    @property
    def status(self) -> Status:
        """FOUND for as long as a way is known. A leg that is yet to be found may show that there is none.

        START_BLOCKED and GOAL_BLOCKED say that the walker can't stand where it now is, or at the goal. UNREACHABLE says
        that either is walled in, or that no coarse way is left. OUT_OF_BUDGET says that 4,000 searches gave no new leg,
        or that the next one doesn't fit `memory_budget`.
        """
        return self._progress.status

    @property
    def outline(self) -> Ints:
        """Rows of cells from start to goal: the ends of the legs so far, and then the coarse way. Empty without one.

        The points ahead lie ever farther apart, and needn't be walkable.
        """
        return self._progress.outline

    @property
    def estimate(self) -> float:
        """The cost of the legs so far and of the coarse way that is left, or inf. It includes what `avoid` adds."""
        return self._progress.estimate

    def legs(self) -> Iterator[Route]:
        """The legs that haven't been given yet, each found in the world as it then is. They end at the goal, or
        where `status` ceases to be FOUND."""
        while True:
            with core_of(self._world).store.lock:
                if self._progress.leg is None and len(self.outline) and not self._progress.is_over:
                    self._progress = self._go_on()
            leg, given = self._progress.leg, self._progress._replace(leg=None)
            if leg is None:
                return
            # Python looks for Ctrl-C only at calls and loops, and there is none between these two lines.
            self._progress = given
            yield leg

    @abstractmethod
    def _elevations(self) -> Floats:
        """Along the outline."""

    @abstractmethod
    def _go_on(self) -> _Progress:
        """Find the next leg."""


class _OneLegJourney(Journey):
    """To a goal that one search can reach."""

    def __init__(self, planner: Planner, request: Request) -> None:
        super().__init__(planner, request)
        self._progress = self._search()

    def _search(self) -> _Progress:
        version = self._planner.cache.store.version
        route = self._planner.route(self._request)
        self._route, self._version = route, version
        return _Progress(route.status, route.cells, route.cost)

    def _go_on(self) -> _Progress:
        if self._version != self._planner.cache.store.version:
            self._search()
        route = self._route
        return _Progress(route.status, route.cells, route.cost, route if len(route.cells) else None, True)

    def _elevations(self) -> Floats:
        return self._route.elevations


def _walk_on(itinerary: Itinerary) -> Stretch | None:
    """The next stretch without the cells that are held back. The itinerary goes on from its end."""
    while (stretch := itinerary.work(Budget())) is not None:
        cells, costs, is_last = stretch
        if (end := len(cells) - 1 - (0 if is_last else _HELD_BACK)) > 0 or is_last:
            itinerary.ahead = cells[end:]
            return Stretch(cells[: end + 1], costs[: end + 1], is_last)
    return None


class _PagedJourney(Journey):
    """If its request has terms, it makes for the walkable cell closest to the goal, and ends by a route."""

    def __init__(self, planner: Planner, request: Request) -> None:
        planner = planner.apart(request.conditions)
        super().__init__(planner, request._replace(conditions=USUAL._replace(speed=request.conditions.speed)))
        self._cache, self._store = planner.cache, planner.cache.store
        with self._store.lock:
            start, self._aim = from_lasting(self._store.shape, np.array([request.start, aim_of(self._cache, request)]))
            self._itinerary: Itinerary | None = Itinerary(planner.atlas, int(start), int(self._aim))
            self._itinerary.work(Budget(), Until.OUTLINED)
            self._progress = self._stock_of(self._itinerary, (int(start),), 0.0)

    def _go_on(self) -> _Progress:
        progress, shape = self._progress, self._store.shape
        here = progress.passed[-1]
        request = self._request._replace(start=to_lasting(shape, np.array(here)).item())
        if request.has_terms and not is_far(self._cache, request):
            last = self._planner.route(request)
            outline = np.concatenate([numbers_to_cells(self._store, np.array(progress.passed)), last.cells[-1:]])
            outline = read_only(outline[: None if len(last.cells) else 0])
            return _Progress(last.status, outline, progress.cost + last.cost, last if len(outline) else None, True)
        # One that Ctrl-C has torn is never used again.
        itinerary, self._itinerary = self._itinerary, None
        if itinerary is None or itinerary.ahead[0] != here:
            itinerary = Itinerary(self._planner.atlas, here, int(self._aim))
        if len(progress.passed) == 1 and itinerary.metres_to_goal <= _SCOUTED_WITHIN * shape.cell_width:
            itinerary = _scouted(itinerary)
        if (stretch := _walk_on(itinerary)) is None:
            return self._stock_of(itinerary, progress.passed, progress.cost)
        leg, passed = self._route_along(stretch), (*progress.passed, stretch.cells.item(-1))
        cost = progress.cost + leg.cost
        if stretch.is_last:
            outline = read_only(numbers_to_cells(self._store, np.array(passed)))
            return _Progress(Status.FOUND, outline, cost, leg, not request.has_terms, passed, cost)
        self._itinerary = itinerary
        return self._stock_of(itinerary, passed, cost)._replace(leg=leg)

    def _elevations(self) -> Floats:
        """Those of the unedited ground, or of the sea under a boat, which needs nothing to be loaded."""
        shape, cells, sea_level = self._store.shape, self.outline, self._world.sea_level
        if not len(cells):
            return np.empty(0)
        face = cells[:, 0] if shape.is_planet else np.zeros(len(cells), np.int64)
        ground = self._store.sample(face, cells[:, -3] - shape.origin_x, cells[:, -2] - shape.origin_y).ground
        floor = sea_level if self._cache.walker.boat and sea_level is not None else -math.inf
        return np.asarray(np.maximum(np.nan_to_num(np.asarray(ground)), floor) + cells[:, -1] * shape.level_height)

    def _route_along(self, stretch: Stretch) -> Route:
        cache, about = self._cache, About(self._request.conditions.speed)

        def make(scratch: Scratch, snapshot: Snapshot) -> Route:
            path = cache.prepare(numbers_to_nodes(cache.store, stretch.cells)).astype(np.int32)
            return route_of(cache, scratch, snapshot, Found(Status.FOUND, path, stretch.costs.item(-1)), about)

        return cache.query_now(make)

    def _stock_of(self, itinerary: Itinerary, passed: tuple[int, ...], cost: float) -> _Progress:
        cells, left = NO_INTS, math.inf
        if itinerary.status is Status.FOUND:
            ahead, left = itinerary.outline()
            cells = np.append(np.array(passed[:-1], np.int64), ahead)
        outline = read_only(numbers_to_cells(self._store, cells))
        return _Progress(itinerary.status, outline, cost + left, passed=passed, cost=cost)


def _scouted(itinerary: Itinerary) -> Itinerary:
    """Try the whole way, and begin again with what that has taught, until it teaches nothing."""
    start, chart = itinerary.ahead.item(0), itinerary.chart
    for _ in range(_MOST_SCOUTS):
        known = len(chart.patches)
        while (stretch := _walk_on(itinerary)) is not None and not stretch.is_last:
            pass
        itinerary = Itinerary(itinerary.atlas, start, itinerary.goal, chart)
        if len(chart.patches) == known or stretch is None:
            break
    return itinerary


def _between_cells(planner: Planner, request: Request) -> Request:
    """For areas, the ends of their route or, in a paged world, the walkable cells with which they face each other."""
    cache, goals, shape = planner.cache, request.goals, planner.cache.store.shape
    starts = request.area if len(request.area) else np.array([request.start])
    if not cache.store.paging and len((route := planner.route(request)).cells):
        starts = cells_to_lasting(shape, route.cells[:1])
        goals = Goals(cells_to_lasting(shape, route.cells[-1:])) if route else goals

    def closest(cells: Ints, others: Ints) -> Ints:
        near = facing(shape, cells, others)[:_MOST_FACING]
        return near[[cache.query(lambda _: cache.walkable(cache.nodes(near))).argmax()]]

    ends = Goals(closest(goals.cells, starts), *goals.widest_terms)
    return request._replace(start=closest(starts, goals.cells).item(), area=NO_INTS, goals=ends)


def journey_for(planner: Planner, request: Request) -> Journey:
    if len(request.area) or len(request.goals.cells) > 1:
        with planner.under(request.conditions) as lent:
            request = _between_cells(lent, request)
    is_paged = planner.cache.store.paging and (is_far(planner.cache, request) or not request.has_terms)
    return (_PagedJourney if is_paged else _OneLegJourney)(planner, request)
