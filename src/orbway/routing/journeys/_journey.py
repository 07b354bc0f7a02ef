"""The public face of a journey."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from orbway._notebook import notebook_png
from orbway.base._arrays import Floats, Ints, read_only
from orbway.routing._query import Found, Status
from orbway.routing._route import Route
from orbway.routing.journeys._atlas import Atlas
from orbway.routing.journeys._blocks import cells_to_numbers, numbers_to_cells, numbers_to_nodes
from orbway.routing.journeys._itinerary import Itinerary, Stretch, Until
from orbway.world._core import core_of
from orbway.world._world import World

_HELD_BACK = 40
"""The last cells of a stretch are bent toward its aim, so they are searched again as the start of the next."""
_SCOUTED_WITHIN, _MOST_SCOUTS = 2560, 3
"""In cell widths. On a way this short, walking up to a hidden cliff and then along it can add a third to the cost."""


class Journey(ABC):
    """A way to a goal at any distance, whose legs are found as they are asked for. `Navigator.journey` makes one.

    >>> import orbway as ow
    >>> journey = ow.Navigator(ow.World.flat(5, 1)).journey((0, 0), (4, 0))
    >>> journey.estimate, [leg.cost for leg in journey.legs()]
    (4.0, [4.0])
    """

    def __init__(self, world: World, ends: Ints) -> None:
        self._world, self._ends, self._is_over = world, ends, False
        self._status, self._outline, self._estimate = Status.FOUND, ends, math.inf

    def __bool__(self) -> bool:
        return self._status is Status.FOUND

    def __repr__(self) -> str:
        return f"<Journey {self._status.name}{f': estimate {self._estimate:.6g}' if self else ''}>"

    def _repr_png_(self) -> bytes:
        return notebook_png(self)

    @property
    def world(self) -> World:
        """The world that it crosses. An edit of it bears on the legs that are yet to be found."""
        return self._world

    @property
    def status(self) -> Status:
        """FOUND for as long as a way is known. A leg that is yet to be found may show that there is none."""
        return self._status

    @property
    def outline(self) -> Ints:
        """Rows of cells from start to goal: the ends of the legs so far, and then the coarse way. Empty without one."""
        return self._outline

    @property
    def estimate(self) -> float:
        """The cost of the legs so far and of the coarse way that is left, or inf."""
        return self._estimate

    def legs(self) -> Iterator[Route]:
        """The legs that haven't been given yet, each found in the world as it then is. They end at the goal, or
        where `status` ceases to be FOUND."""
        while True:
            with core_of(self._world).store.lock:
                leg = self._next_leg() if self and not self._is_over else None
            if leg is None:
                return
            yield leg

    @abstractmethod
    def _elevations(self) -> Floats:
        """Along the outline."""

    @abstractmethod
    def _next_leg(self) -> Route | None: ...


class OneLegJourney(Journey):
    """In a world that is held whole."""

    def __init__(self, world: World, ends: Ints, find: Callable[[], Route]) -> None:
        super().__init__(world, ends)
        self._find = find
        self._search()

    def _search(self) -> None:
        self._version = core_of(self._world).store.version
        route = self._route = self._find()
        self._status, self._outline, self._estimate = route.status, route.cells, route.cost

    def _next_leg(self) -> Route | None:
        if self._version != core_of(self._world).store.version:
            self._search()
        self._is_over = True
        return self._route or None

    def _elevations(self) -> Floats:
        return self._route.elevations


def _walk_on(itinerary: Itinerary) -> Stretch | None:
    """The next stretch without the cells that are held back. The itinerary goes on from its end."""
    while (stretch := itinerary.work()[0]) is not None:
        cells, costs, is_last = stretch
        if (end := len(cells) - 1 - (0 if is_last else _HELD_BACK)) > 0 or is_last:
            itinerary.ahead = cells[end:]
            return Stretch(cells[: end + 1], costs[: end + 1], is_last)
    return None


class PagedJourney(Journey):
    def __init__(self, atlas: Atlas, ends: Ints) -> None:
        super().__init__(atlas.cache.world, ends)
        self._cache, self._store = atlas.cache, atlas.store
        self._passed: list[int] = []
        """The first cell of each leg so far."""
        self._cost = 0.0
        with self._store.lock:
            self._itinerary = Itinerary(atlas, *cells_to_numbers(self._store.shape, ends).tolist())
            self._itinerary.work(until=Until.OUTLINED)
            self._take_stock()

    def _next_leg(self) -> Route | None:
        if not self._passed and self._itinerary.metres_to_goal <= _SCOUTED_WITHIN * self._store.shape.cell_width:
            self._scout()
        leg = None
        if (stretch := _walk_on(self._itinerary)) is not None:
            leg = self._route_along(stretch.cells, stretch.costs.item(-1))
            self._passed.append(stretch.cells.item(0))
            self._cost, self._is_over = self._cost + leg.cost, stretch.is_last
        self._take_stock()
        return leg

    def _scout(self) -> None:
        """Try the whole way, and begin again with what that has taught, until it teaches nothing."""
        start, chart = self._itinerary.ahead.item(0), self._itinerary.chart
        for _ in range(_MOST_SCOUTS):
            scout, known = self._itinerary, len(chart.patches)
            while (stretch := _walk_on(scout)) is not None and not stretch.is_last:
                pass
            self._itinerary = Itinerary(scout.atlas, start, scout.goal, chart)
            if len(chart.patches) == known or stretch is None:
                break

    def _elevations(self) -> Floats:
        """Those of the unedited ground, or of the sea under a boat, which needs nothing to be loaded."""
        shape, cells, sea_level = self._store.shape, self._outline, self._world.sea_level
        if not len(cells):
            return np.empty(0)
        face = cells[:, 0] if shape.is_planet else np.zeros(len(cells), np.int64)
        ground = self._store.sample(face, cells[:, -3] - shape.origin_x, cells[:, -2] - shape.origin_y).ground
        floor = sea_level if self._cache.walker.boat and sea_level is not None else -math.inf
        return np.asarray(np.maximum(np.nan_to_num(np.asarray(ground)), floor) + cells[:, -1] * shape.level_height)

    def _route_along(self, cells: Ints, cost: float) -> Route:
        cache, store = self._cache, self._store

        def make(_: object) -> Route:
            path = cache.prepare(numbers_to_nodes(store, cells)).astype(np.int32)
            return Route(cache, Found(Status.FOUND, path, cost), store.snapshot())

        return cache.query(make)

    def _take_stock(self) -> None:
        itinerary = self._itinerary
        self._status = itinerary.status
        ahead, left = (
            (itinerary.ahead, 0.0) if self._is_over else itinerary.outline() if self else (itinerary.ahead, math.inf)
        )
        cells = np.append(np.array(self._passed, np.int64), ahead)[: None if self else 0]
        self._outline, self._estimate = read_only(numbers_to_cells(self._store, cells)), self._cost + left
