"""The one driver of searches. Navigators, movers and journeys all ask it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import Self, cast

import numpy as np

from orbway.base._arrays import Floats, Ints, read_only
from orbway.routing._areas import middle_cells, with_terms
from orbway.routing._batch import find_all
from orbway.routing._cache import GraphCache
from orbway.routing._ends import foretell_one
from orbway.routing._field import CostField, FieldRequest, field_of_range, least_of, limit_of
from orbway.routing._land import Land
from orbway.routing._matrix import MatrixRequest, Progress, cost_matrix
from orbway.routing._plan import Plan
from orbway.routing._range import Ranges
from orbway.routing._records import found_in
from orbway.routing._request import USUAL, Conditions, Goals, Request
from orbway.routing._route import About, Route, joined, route_of, route_without_way, with_stops
from orbway.routing._scratch import Scratch
from orbway.routing._status import STATUSES, Status
from orbway.routing._walker import Walker, penalties_of, without_penalties
from orbway.routing.any_angle._routes import at_any_angle
from orbway.routing.journeys._atlas import Atlas
from orbway.store._history import Snapshot
from orbway.store._lasting import cells_to_lasting, lasting_to_cells
from orbway.store._slots import StoreFullError
from orbway.store._zones import cells_to_masks
from orbway.world._world import World

_BY_LINES = About(by_lines=True)


class Planner:
    """For one kind of walker. It owns the tables, and lends others to the requests that have conditions.

    So no other query and no mover sees those. Lent tables are kept for the next such request.
    """

    def __init__(
        self, world: World, walker: Walker, *, uniform: bool = False, lag: bool = False, is_lent: bool = False
    ) -> None:
        self.cache = GraphCache(world, walker, uniform=uniform, lag=lag, conditions=USUAL if is_lent else None)
        self._uniform = uniform
        self._spare: defaultdict[bool, list[Self]] = defaultdict(list)
        """By whether their costs leave out the factors of zones, so as to be times."""

    @cached_property
    def land(self) -> Land:
        return Land(self.cache)

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.cache, self.land)

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.cache)

    def under(self, conditions: Conditions) -> AbstractContextManager[Self]:
        """One whose tables are under `conditions`: this one, unless they change any step."""
        return self._lending(conditions) if conditions.change_steps else nullcontext(self)

    def plan(self, request: Request) -> Plan:
        """For a request whose conditions are those of the tables."""
        return Plan(self.cache, self.land, request)

    def route(self, request: Request) -> Route:
        about = About(request.conditions.speed, by_lines=request.algorithm == "any_angle")
        with self.under(request.conditions) as planner:
            route = planner._route_via(request, about) if request.via.size else planner._leg(request, about)
        if not route and request.goals.size == 1:
            start = (
                Goals(request.area, places=0 * request.area) if len(request.area) else Goals(np.array([request.start]))
            )
            stops = [middle_cells(self.cache.store.shape, each) for each in (start, request.via, request.goals)]
            with_stops(route, np.concatenate(stops))
        return route

    def routes(self, starts: Ints, request: Request, threads: int) -> list[Route]:
        """From each of `starts` to the goal with its index, on threads."""
        cache, goals, routes = self.cache, request.goals, cast(list[Route], [None] * len(starts))
        is_plain = goals.are_plain and not (request.partial or request.via.size) and request.conditions is USUAL
        by_lines = request.algorithm == "any_angle"
        if is_plain and cache.gives_plain_routes and not (by_lines and request.max_nodes is not None):
            finish = self.straightened if by_lines else partial(Route, cache)

            def take(first: int, records: list[bytes], snapshot: Snapshot | None) -> None:
                assert snapshot is not None
                routes[first : first + len(records)] = [finish(record, snapshot) for record in records]

            pairs = np.stack([cache.nodes(starts), cache.nodes(goals.cells)], 1)
            find_all(cache, pairs, "astar" if by_lines else request.algorithm, request.max_nodes, threads, take)
            return routes

        def ask(index: int) -> Request:
            return request._replace(start=starts.item(index), goals=goals.part(index, index + 1))

        return self.route_each(ask, len(starts), threads)

    def route_each(self, ask: Callable[[int], Request], count: int, threads: int) -> list[Route]:
        routes = cast(list[Route], [None] * count)

        def find(index: int) -> None:
            routes[index] = self.route(ask(index))

        self.cache.for_each(find, count, self.cache.threads_for(threads))
        return routes

    def straightened(self, record: bytes, snapshot: Snapshot) -> Route:
        """The any-angle route for a plain request, from the record of its exact route over steps."""
        grid = found_in(record, self.cache.cell_columns)

        def find(cache: GraphCache, scratch: Scratch) -> Route:
            found = at_any_angle(cache, scratch, None, grid, grid.path[-1:].astype(np.int64))
            return route_of(cache, scratch, snapshot, found, _BY_LINES)

        return self.cache.query_at(snapshot, find)

    def foresee(self, request: Request) -> Status:
        """How a request would end. It takes a search only where `Reach` can't tell."""
        with self.under(request.conditions) as planner:
            if (cache := planner.cache).reach.decides and not len(request.area):
                return STATUSES[cache.query(lambda scratch: foretell_one(cache, scratch, request.start, request.goals))]
        return self.route(request).status

    def field(self, request: FieldRequest) -> CostField:
        conditions = request.conditions.later_by(least_of(request.initial))
        if (timetable := conditions.timetable).applies:
            # The field goes on reading it.
            conditions = conditions._replace(timetable=timetable.replaced(grid=read_only(timetable.grid.copy())))
        with (lend := partial(self._tables_under, conditions))() as cache:
            return cache.query_now(lambda scratch, snapshot: CostField(cache, scratch, snapshot, request, lend))

    def move_range(self, goals: Ints, max_cost: float, direction: str, blocked: Ints) -> CostField | None:
        """The `field` of goals that `ranges` may serve, or None if it proves too large for that."""
        cache, limit = self.cache, limit_of(self.cache.store, max_cost)

        def lend() -> AbstractContextManager[GraphCache]:
            shape = cache.store.shape
            return self._tables_under(Conditions(cells_to_masks(shape, lasting_to_cells(shape, blocked))))

        def find(scratch: Scratch, snapshot: Snapshot) -> CostField | None:
            found = self.ranges.find(scratch, goals, blocked, direction == "to", limit)
            return found and field_of_range(cache.world, snapshot, goals, direction, limit, found, lend)

        return cache.query_now(find)

    def matrix(self, request: MatrixRequest, threads: int, progress: Progress | None) -> Floats:
        with self.under(request.conditions) as planner:
            return cost_matrix(planner.cache, request, threads, progress)

    def apart(self, conditions: Conditions) -> Self:
        """As `under`, for good."""
        return self._borrow(conditions)[0] if conditions.change_steps else self

    @contextmanager
    def _tables_under(self, conditions: Conditions) -> Iterator[GraphCache]:
        with self.under(conditions) as planner:
            yield planner.cache

    @contextmanager
    def _lending(self, conditions: Conditions) -> Iterator[Self]:
        lent, spare = self._borrow(conditions)
        try:
            yield lent
        finally:
            spare.append(lent)

    def _borrow(self, conditions: Conditions) -> tuple[Self, list[Self]]:
        """Also gives the list to put it back in."""
        walker = self.cache.walker
        by_time = conditions.timetable.applies and bool(penalties_of(walker))
        try:
            lent = self._spare[by_time].pop()
        except IndexError:
            walker = without_penalties(walker) if by_time else walker
            lent = type(self)(self.cache.world, walker, uniform=self._uniform, is_lent=True)
        # One that is interrupted here may be torn, and isn't kept.
        lent.cache.impose(conditions)
        return lent, self._spare[by_time]

    def _leg(self, request: Request, about: About, goes_on: bool = False) -> Route:
        cache = self.cache

        def find(scratch: Scratch, snapshot: Snapshot) -> Route:
            return route_of(cache, scratch, snapshot, self.plan(request).run(scratch), about, goes_on=goes_on)

        try:
            return cache.query_now(find)
        except StoreFullError:
            return route_without_way(cache.world, Status.OUT_OF_BUDGET, about)

    def _route_via(self, request: Request, about: About) -> Route:
        """A leg that ends short is followed from there, and each departs when the last arrives."""
        cache, goals, via, legs = self.cache, request.goals, request.via, []
        shape = cache.store.shape
        stops = (with_terms(shape, via.part(index, index + 1), *goals.widest_terms) for index in range(via.size))
        for ends in (*(stop._replace(are_left=True) for stop in stops), goals):
            legs.append(leg := self._leg(request._replace(goals=ends), about, goes_on=True))
            if not len(leg.cells):
                request = request.starting(ends.part(0, 1).cells) if len(ends.cells) else request
                continue
            request = request.starting(cells_to_lasting(shape, leg.cells[-1:]))
            if cache.conditions.timetable.applies:
                cache.impose(cache.conditions.later_by(leg.cost))
        return joined(legs, about)
