"""The public face of routing."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Floats, Ints
from orbway.base._errors import InvalidTypeError, InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.geometry._places import NavEdge
from orbway.routing import _lookups, _reasons
from orbway.routing._areas import one_place, some_places, with_checked_terms, with_terms
from orbway.routing._closes import Closes, counting_down
from orbway.routing._departures import Departures
from orbway.routing._field import CostField, FieldRequest, checked_initial
from orbway.routing._matrix import MOST_ENTRIES, MatrixRequest, Progress
from orbway.routing._planner import Planner
from orbway.routing._request import (
    ALGORITHMS,
    MAX_COST_ROUNDING,
    NO_GOALS,
    Conditions,
    Goals,
    Request,
    checked_conditions,
    checked_max_cost,
    checked_terms,
    one_cell,
    some_cells,
)
from orbway.routing._route import Route, with_stops
from orbway.routing._status import Status
from orbway.routing._walker import Walker
from orbway.routing.any_angle._query import require_diagonals
from orbway.routing.journeys._journey import Journey, journey_for
from orbway.routing.lines._raycast import Raycast, raycast
from orbway.runtime._threads import thread_count
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED
from orbway.world._places import holds_places
from orbway.world._world import World

_ALGORITHMS = (*ALGORITHMS, "any_angle")


@public
class Navigator:
    """Finds routes for one kind of walker. It sees the world's edits at once, and serves many threads.

    The options of `route` mean the same in every call that takes them. A start, a stop or a goal may be a `Place`.

    >>> import orbway as ow
    >>> nav = ow.Navigator(ow.World.from_costs([[10, 10, 14, 10, 10]]))
    >>> nav.route((0, 0), (4, 0)).cost
    4.4
    """

    def __init__(self, world: World, walker: Walker | None = None) -> None:
        self._walker = Walker() if walker is None else _checks.instance("walker", walker, Walker)
        self._planner = Planner(_checks.instance("world", world, World), self._walker)
        self._cache = self._planner.cache
        self._algorithms = _ALGORITHMS if self._walker.diagonals else ALGORITHMS
        self._plain_pair = core_of(world).addressing.plain_pair

    def __repr__(self) -> str:
        return f"<Navigator on {self.world!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.world, self.walker)

    @property
    def world(self) -> World:
        """The world that it searches, which is shared and not a copy."""
        return self._cache.world

    @property
    def walker(self) -> Walker:
        """Whose limits and costs its routes follow; `Walker()` if none was given."""
        return self._walker

    def route(
        self,
        start: Cell,
        goal: Cell,
        algorithm: str = "hpa",
        max_nodes: int | None = None,
        *,
        partial: bool = False,
        adjacent: bool = False,
        within: float | None = None,
        via: Cells | None = None,
        blocked: Cells | None = None,
        closes: Closes | None = None,
        speed: float | None = None,
        depart: float | None = None,
    ) -> Route:
        """The route from `start` to `goal`: nearly the cheapest with "hpa", and exactly so with "astar".

        - algorithm: with "any_angle" the route is made of straight lines, from each of its `waypoints` to the next.
        - max_nodes: the most expansions of all its searches, after which the status is OUT_OF_BUDGET.
        - partial: a goal out of reach gives a route to the closest cell within reach.
        - adjacent: the route ends where the walker's square touches the goal without covering it, on its level or a
          step off it, but not across a fence or diagonally between two solids. The goal may be solid.
        - within: it ends at most so many metres from the goal, up to 256 cell widths: the straight distance on its
          level, with the rise, whatever walls lie between. One value, or one for each goal; not with `adjacent`.
        - via: stops on the way, in order. The other options hold for each of the route's `legs`, and one that ends
          short of its stop is followed from there. Where goals differ in `within`, the stops take the largest.
        - blocked: cells in which nobody can stand, for this query alone.
        - closes: a Forecast, or the seconds at which cells close, as a grid or a dict by cell. The route is
          then exactly the earliest that leaves each cell before that.
        - speed, depart: the walker's metres a second on plain level ground (1.4), and when it sets off (0 s).
        """
        cache = self._cache
        if (
            max_nodes is None is via is blocked is closes is speed is depart
            and within is None
            and adjacent is False
            and type(partial) is bool
            and type(algorithm) is str
            and algorithm in self._algorithms
            and cache.gives_plain_routes
        ):
            first, last = self._plain_pair(start, goal)
            if first is not None and last is not None:
                snapshot = cache.store.snapshot()
                record = cache.find_at_once(first, last, algorithm == "hpa", snapshot.version)
                if record is not None:
                    by_lines = algorithm == "any_angle"
                    route = self._planner.straightened(record, snapshot) if by_lines else Route(cache, record, snapshot)
                    if len(route._cells):
                        return route
                    if not partial:
                        return with_stops(route, cache.numbers(np.array([first, last])))
        conditions = checked_conditions(self.world, blocked, closes, speed, depart, self._walker)
        starts = one_place(self.world, "start", start)
        goals = with_checked_terms(self.world, one_place(self.world, "goal", goal), adjacent, within)
        return self._planner.route(self._request(starts, goals, algorithm, max_nodes, partial, via, conditions))

    def routes(
        self,
        starts: Cells,
        goals: Cells,
        algorithm: str = "hpa",
        threads: int | None = None,
        *,
        max_nodes: int | None = None,
        partial: bool = False,
        adjacent: bool = False,
        within: ArrayLike | None = None,
        via: Cells | None = None,
        blocked: Cells | None = None,
        closes: Closes | None = None,
        speed: float | None = None,
        depart: float | None = None,
    ) -> list[Route]:
        """One route for each pair, in order, found on a pool of threads. One start or one goal serves all."""
        threads, conditions = (
            thread_count(threads),
            checked_conditions(self.world, blocked, closes, speed, depart, self._walker),
        )
        firsts, lasts = some_places(self.world, "starts", starts), some_places(self.world, "goals", goals)
        if firsts.size != lasts.size and 1 not in (firsts.size, lasts.size):
            raise InvalidValueError(
                f"starts has {firsts.size} cells and goals has {lasts.size}, but they must pair up."
            )
        count = lasts.size if firsts.size == 1 else firsts.size
        terms = checked_terms(self.world, adjacent, within, count)
        request = self._request(Goals(np.zeros(1, np.int64)), NO_GOALS, algorithm, max_nodes, partial, via, conditions)
        if firsts.places is None is lasts.places:
            sources, ends = (np.array(cells) for cells in np.broadcast_arrays(firsts.cells, lasts.cells))
            return self._planner.routes(sources, request._replace(goals=Goals(ends, *terms)), threads)

        def ask(index: int) -> Request:
            start, goal = (each.part(index % each.size, index % each.size + 1) for each in (firsts, lasts))
            goal = with_terms(self._cache.store.shape, goal, terms[0], float(np.broadcast_to(terms[1], count)[index]))
            return request.starting(start.cells)._replace(goals=goal)

        return self._planner.route_each(ask, count, threads)

    def nearest(
        self,
        start: Cell,
        goals: Cells,
        algorithm: str = "astar",
        max_nodes: int | None = None,
        *,
        partial: bool = False,
        adjacent: bool = False,
        within: ArrayLike | None = None,
        via: Cells | None = None,
        blocked: Cells | None = None,
        closes: Closes | None = None,
        speed: float | None = None,
        depart: float | None = None,
    ) -> Route:
        """The route to the cheapest of many goals, in one search. Its `goal_index` says which that is.

        Blocked goals are passed over. With `closes` it is the one that can be reached soonest before it closes.
        """
        conditions = checked_conditions(self.world, blocked, closes, speed, depart, self._walker)
        starts = one_place(self.world, "start", start)
        ends = with_checked_terms(self.world, some_places(self.world, "goals", goals), adjacent, within)
        return self._planner.route(self._request(starts, ends, algorithm, max_nodes, partial, via, conditions))

    def journey(
        self,
        start: Cell,
        goal: Cell,
        *,
        partial: bool = False,
        adjacent: bool = False,
        within: float | None = None,
        blocked: Cells | None = None,
        speed: float | None = None,
    ) -> Journey:
        """A way from `start` to `goal` at any distance: an outline now, and its `legs` as they are asked for.

        In a world that is held whole, its one leg is the route.
        """
        conditions, starts = checked_conditions(self.world, blocked, speed=speed), one_place(self.world, "start", start)
        goals = with_checked_terms(self.world, one_place(self.world, "goal", goal), adjacent, within)
        return journey_for(self._planner, self._request(starts, goals, "hpa", None, partial, None, conditions))

    def reachable(
        self,
        start: Cell,
        goal: Cell,
        *,
        adjacent: bool = False,
        within: float | None = None,
        blocked: Cells | None = None,
        closes: Closes | None = None,
        speed: float | None = None,
        depart: float | None = None,
    ) -> bool:
        """Whether there is a route. That takes a search only in a lazy world, with one-way steps, or with `closes`."""
        conditions = checked_conditions(self.world, blocked, closes, speed, depart, self._walker)
        starts = one_place(self.world, "start", start)
        goals = with_checked_terms(self.world, one_place(self.world, "goal", goal), adjacent, within)
        status = self._planner.foresee(Request(0, goals, conditions=conditions).starting(starts.cells))
        if status is Status.OUT_OF_BUDGET:
            raise LimitError(f"goal {goal} wasn't reached within a search's budget, so the answer is unknown.")
        return status is Status.FOUND

    def raycast(self, a: Cell, b: Cell, *, blocked: Cells | None = None) -> Raycast:
        """Walk the straight line, or the great circle, from `a` toward `b` for as long as this walker can.

        The line stays on the level of `a`, and takes no ladder, ramp, link or drop. On a planet, ends that are over
        177° apart are refused, and a line stops where it runs exactly through a corner of the cube. A lazy world
        refuses one that is too long for its `memory_budget`.
        """
        with self._planner.under(checked_conditions(self.world, blocked)) as planner:
            return raycast(planner.cache, one_cell(self.world, "a", a), one_cell(self.world, "b", b))

    def cost_field(
        self,
        goals: Cells,
        max_cost: float | None = None,
        *,
        direction: str = "to",
        initial: ArrayLike | None = None,
        any_angle: bool = False,
        adjacent: bool = False,
        within: ArrayLike | None = None,
        blocked: Cells | None = None,
        closes: Closes | None = None,
        speed: float | None = None,
        depart: float | None = None,
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> CostField:
        """Every cell's exact cost "to" the nearest goal, or "from" it, up to `max_cost`.

        `initial` is a cost, of any sign, for each goal. It is added to every way that ends or starts there, and
        counts toward `max_cost`, but not toward a route's cost. Where `goals` is a mask, it may be a whole grid.
        With `any_angle`, ways go in every direction and not only in the grid's eight, so isochrones are round.
        `closes` needs the direction "from". `progress` is called now and then with the number of cells just settled.
        A large field is spread over `threads`, by default one for each core, and is the same on any number.
        """
        threads, ends = thread_count(threads), some_places(self.world, "goals", goals)
        direction = _checks.choice("direction", direction, ("to", "from"))
        if (
            initial is None is within is closes is speed is depart
            and ends.places is None
            and progress is None
            and any_angle is False is adjacent
            and self._planner.ranges.may_serve(ends.cells, limit := checked_max_cost(max_cost))
        ):
            # The usual search may have to read them again.
            blocked = list(blocked) if isinstance(blocked, Iterator) else blocked
            shut = NO_INTS if blocked is None else some_cells(self.world, "blocked", blocked)
            if field := self._planner.move_range(ends.cells, limit, direction, shut):
                return field
        conditions = checked_conditions(self.world, blocked, closes, speed, depart, self._walker)
        if direction == "to" and closes is not None:
            raise InvalidValueError(
                keyword("closes") + " needs " + keyword("direction", "from") + ", since time counts from the start."
            )
        _checks.callback("progress", progress)
        ends = with_checked_terms(self.world, ends, adjacent, within)
        costs, any_angle = checked_initial(initial, goals, ends.size), self._any_angle(any_angle, conditions)
        limit = checked_max_cost(max_cost, float(costs.min(initial=0)))
        request = FieldRequest(ends, costs, limit, direction, any_angle, conditions, progress, threads)
        return self._planner.field(request)

    def latest_departures(
        self,
        shelters: Cells,
        closes: Closes,
        speed: float | None = None,
        *,
        adjacent: bool = False,
        within: ArrayLike | None = None,
        blocked: Cells | None = None,
        progress: Progress | None = None,
    ) -> Departures:
        """For every cell, the last moment at which one who walks at `speed` can leave it and reach a shelter.

        `closes` is a Forecast, or any that `route` takes. A shelter that ever closes is none.
        """
        core_of(self.world).store.require_whole("A map of departures", "Load a part of it as a world of its own.")
        if closes is None:
            raise InvalidTypeError(argument("closes") + " must be a Forecast, or the seconds at which cells close.")
        _checks.callback("progress", progress)
        conditions = checked_conditions(self.world, blocked, closes, speed, None, self._walker)
        conditions = conditions._replace(timetable=counting_down(self.world, conditions.timetable))
        ends = with_checked_terms(self.world, some_places(self.world, "shelters", shelters), adjacent, within)
        request = FieldRequest(ends, np.zeros(ends.size), conditions=conditions, progress=progress)
        return Departures(self._planner.field(request))

    def corridor(
        self,
        start: Cells,
        goal: Cells,
        max_cost: float | None = None,
        *,
        any_angle: bool = False,
        adjacent: bool = False,
        within: ArrayLike | None = None,
        blocked: Cells | None = None,
        sparse: bool = False,
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> Any:
        """Like a field's `costs`: that of the best route from `start` to `goal` through each cell, up to `max_cost`.

        With `sparse` it gives the rows of the cells that have one, on any level, and their costs.
        """
        addressing, limit, sparse = (
            core_of(self.world).addressing,
            checked_max_cost(max_cost),
            _checks.flag("sparse", sparse),
        )
        starts, goals = addressing.rows("start", start), goal if holds_places(goal) else addressing.rows("goal", goal)
        shared: dict[str, Any] = {"any_angle": any_angle, "blocked": blocked, "progress": progress, "threads": threads}
        inward = self.cost_field(goals, limit, adjacent=adjacent, within=within, **shared)
        outward = self.cost_field(starts, limit, direction="from", **shared)
        costs = outward.cost_at(inward.cells) + inward.cost_at(inward.cells) if sparse else outward.costs + inward.costs
        costs[costs > limit * MAX_COST_ROUNDING] = math.inf
        return (inward.cells[costs < math.inf], costs[costs < math.inf]) if sparse else costs

    def cost_matrix(
        self,
        origins: Cells,
        destinations: Cells | None = None,
        threads: int | None = None,
        *,
        max_cost: float | None = None,
        any_angle: bool = False,
        adjacent: bool = False,
        within: ArrayLike | None = None,
        blocked: Cells | None = None,
        closes: Closes | None = None,
        speed: float | None = None,
        depart: float | None = None,
        client: Any = None,
        progress: Progress | None = None,
    ) -> Floats:
        """Exact costs indexed [origin, destination], inf where there is no way. By default among the origins.

        It runs on threads, or on the Dask cluster of `client`. `progress` is called with the number of origins
        that were just finished. With `any_angle`, each row is read off such a field.
        """
        threads, conditions = (
            thread_count(threads),
            checked_conditions(self.world, blocked, closes, speed, depart, self._walker),
        )
        if speed is not None and closes is None:
            raise InvalidValueError(argument("speed") + " needs " + argument("closes") + ": a matrix holds costs.")
        _checks.callback("progress", progress)
        rows = some_places(self.world, "origins", origins)
        columns = rows if destinations is None else some_places(self.world, "destinations", destinations)
        if rows.size * columns.size > MOST_ENTRIES:
            raise LimitError(
                f"{rows.size:,} origins and {columns.size:,} destinations make a matrix of over {MOST_ENTRIES:,} "
                "costs. Pass some of the origins at a time, or use cost_field for the cost to the nearest."
            )
        ends = with_checked_terms(self.world, columns, adjacent, within)
        any_angle = self._any_angle(any_angle, conditions)
        request = MatrixRequest(rows, ends, checked_max_cost(max_cost), any_angle, conditions)
        if client is None:
            return self._planner.matrix(request, threads, progress)
        _checks.optional_module("distributed", "cluster", "A cost matrix on a cluster")
        from orbway.routing._cluster import cluster_matrix

        return cluster_matrix(self._planner, request, client, progress)

    def is_walkable(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """Whether this walker can stand in cells."""
        return self._cell_costs(cells, level=level) != BLOCKED

    def _cell_costs(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """What cells cost this walker, before friction and zones."""
        cache, chosen = self._cache, core_of(self.world).addressing.select("cells", cells, level)
        numbers = cache.numbers(chosen.nodes)
        return chosen.result(cache.query(lambda _: cache.costs(cache.nodes(numbers))))

    def why_blocked(self, cell: Cell) -> str | None:
        """What keeps this walker out of a cell, such as "a wall"; None if nothing does."""
        return _reasons.why_blocked(self._cache, one_cell(self.world, "cell", cell))

    def why_unreachable(self, start: Cell, goal: Cell) -> str | None:
        """What stops this walker where it comes closest to `goal`, such as "a fence".

        It is None if there is a way, or if the search of a lazy world gives up.
        """
        starts, goals = one_place(self.world, "start", start), one_place(self.world, "goal", goal)
        return _reasons.why_unreachable(self._planner, Request(0, goals).starting(starts.cells))

    def snap(
        self, cell: Cell, *, max_distance: float | None = None, blocked: Cells | None = None
    ) -> tuple[int, ...] | None:
        """The walkable cell closest to `cell`, which may be itself; None if none is within `max_distance` metres.

        It is on the place's own side of the barriers that `World.add_barriers` drew.
        """
        number = one_cell(self.world, "cell", cell)
        unbounded = max_distance is None or (isinstance(max_distance, float) and max_distance == math.inf)
        within = math.inf if unbounded else _checks.number("max_distance", max_distance, 0)
        with self._planner.under(checked_conditions(self.world, blocked)) as planner:
            return _lookups.snap(planner.cache, cell, number, within)

    def neighbors(self, cell: Cell) -> list[NavEdge]:
        """Every legal step from a cell."""
        return _lookups.neighbors(self._cache, one_cell(self.world, "cell", cell))

    def islands(self, level: int = 0) -> Ints:
        """A grid of the groups of cells that can reach each other, from 1 for the largest; 0 if unwalkable.

        Sizes count every level. A link, a drop or a step that goes one way doesn't join two islands.
        """
        return _lookups.islands(self._cache, level)

    def _request(
        self,
        start: Goals,
        goals: Goals,
        algorithm: str,
        max_nodes: int | None,
        partial: bool,
        via: Cells | None,
        conditions: Conditions,
    ) -> Request:
        if _checks.choice("algorithm", algorithm, _ALGORITHMS) == "any_angle":
            require_diagonals(self.walker, keyword("algorithm", algorithm))
        max_nodes = None if max_nodes is None else _checks.whole("max_nodes", max_nodes, 0)
        stops = NO_GOALS if via is None else some_places(self.world, "via", via)
        partial = _checks.flag("partial", partial)
        area = NO_INTS if start.places is None else start.cells
        return Request(start.cells.item(0), goals, algorithm, partial, max_nodes, stops, conditions, area)

    def _any_angle(self, any_angle: bool, conditions: Conditions) -> bool:
        """For a field or a matrix."""
        if any_angle := _checks.flag("any_angle", any_angle):
            require_diagonals(self.walker, argument("any_angle"))
        if any_angle and conditions.timetable.applies:
            raise InvalidValueError(
                argument("any_angle")
                + " interpolates costs, so it can't tell whether a way is in time for "
                + argument("closes")
                + ". Leave one of them out."
            )
        return any_angle

    def _entrances(self) -> Ints:
        """The cells by which the hierarchy enters chunks."""
        self._cache.update(hierarchy=True)
        return self._cache.query(lambda _: self._cache.store.cells_of(self._cache.hierarchy().gate_nodes()))

    def _rebuild_counts(self) -> Ints:
        """How often the hierarchy has built each chunk."""
        self._cache.update(hierarchy=True)
        return self._cache.query(lambda _: self._cache.hierarchy().rebuilds.copy())


def find_path(start: Cell, goal: Cell, nav: Navigator) -> list[tuple[int, ...]] | None:
    """The cells of the exact cheapest route, or None if there is none."""
    route = _checks.instance("nav", nav, Navigator).route(start, goal, "astar")
    return [core_of(nav.world).addressing.named(row) for row in route.cells] if route else None
