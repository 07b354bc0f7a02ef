"""The public face of routing."""

import dataclasses
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Floats, Ints
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.geometry._places import NavEdge
from orbway.routing._batch import find_all
from orbway.routing._cache import GraphCache, Located
from orbway.routing._field import CostField, checked_initial, checked_max_cost
from orbway.routing._matrix import MOST_ENTRIES, Progress, cost_matrix
from orbway.routing._obstacles import Obstacles
from orbway.routing._query import ALGORITHMS, Found, Query, Status
from orbway.routing._raycast import Raycast, raycast
from orbway.routing._route import Route, with_stops
from orbway.routing._scratch import Scratch
from orbway.routing._timed import TimedRequest, Timetable, checked_timetable
from orbway.routing._via import route_via
from orbway.routing._walker import Walker, penalties_of
from orbway.routing.any_angle._query import find_any_angle, require_diagonals
from orbway.routing.graph._blockage import blockage
from orbway.routing.graph._graph import Graph, next_step, weight_to_metres
from orbway.routing.journeys._atlas import Atlas
from orbway.routing.journeys._journey import Journey, OneLegJourney, PagedJourney
from orbway.runtime._kernels import kernel
from orbway.runtime._threads import thread_count
from orbway.store._layout import NO_NODE
from orbway.store._slots import StoreFullError
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED
from orbway.world._world import World

_ALGORITHMS = (*ALGORITHMS, "any_angle")


@kernel
def _step_from(graph: Graph, node: int, after: int) -> tuple[int, int, float]:
    return next_step(graph, node, after, False)


class Navigator:
    """Finds routes for one kind of walker. It sees the world's edits at once, and serves many threads.

    >>> import orbway as ow
    >>> nav = ow.Navigator(ow.World.from_costs([[10, 10, 14, 10, 10]]))
    >>> nav.route((0, 0), (4, 0)).cost
    4.4
    """

    def __init__(self, world: World, walker: Walker | None = None) -> None:
        self._walker = Walker() if walker is None else _checks.instance("walker", walker, Walker)
        self._cache = GraphCache(_checks.instance("world", world, World), self._walker)
        self._obstacles = Obstacles(self._cache)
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
        via: Cells | None = None,
        blocked: Cells | None = None,
        closes: ArrayLike | None = None,
        speed: float | None = None,
        depart: float | None = None,
    ) -> Route:
        """The route from `start` to `goal`: nearly the cheapest with "hpa", and exactly so with "astar".

        With "any_angle" it is made of straight lines: `waypoints` and `smooth_cost` are then the result.
        `max_nodes` bounds the search. With `partial`, a goal out of reach gives a route to the closest cell
        within reach. With `adjacent`, the route ends beside the goal, which may be solid. `via` lists stops on
        the way, in order; the other options then hold for each of the route's `legs`. Nobody can stand in the
        `blocked` cells, for this query alone.

        `closes` is a grid of the seconds at which cells close, such as a forecast's. The route is then exactly the
        earliest that leaves each cell before that, for a walker of `speed` (1.4 m/s) who sets off at `depart` (0 s).
        """
        cache = self._cache
        if (
            max_nodes is None is via is blocked is closes is speed is depart
            and partial is False is adjacent
            and type(algorithm) is str
            and algorithm in ALGORITHMS
            and cache.gives_plain_routes
        ):
            first, last = self._plain_pair(start, goal)
            if first is not None and last is not None:
                snapshot, record = cache.store.snapshot(), cache.find_at_once(first, last, algorithm == "hpa")
                if record is not None:
                    route = Route(cache, record, snapshot)
                    return route if len(route._cells) else with_stops(route, cache, np.array([first, last]))
        timetable = checked_timetable(cache.store, closes, speed, depart)
        with (self._by_time if timetable else self._obstacles).lend(blocked) as cache:
            run = _Request(cache, algorithm, max_nodes, partial, adjacent).runner(timetable, via is not None)
            starts, goals = cache.locate("start", start), cache.locate("goal", goal)
            stops = np.concatenate([starts, goals] if via is None else [starts, cache.locate_all("via", via), goals])
            route = run(starts, goals) if via is None else route_via(cache, stops, run)
            return with_stops(route, cache, stops)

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
        blocked: Cells | None = None,
    ) -> list[Route]:
        """One route for each pair, in order, found on a pool of threads. One start or one goal serves all."""
        threads = thread_count(threads)
        firsts, lasts = self._cache.locate_all("starts", starts), self._cache.locate_all("goals", goals)
        if len(firsts) != len(lasts) and 1 not in (len(firsts), len(lasts)):
            raise InvalidValueError(
                f"starts has {len(firsts)} cells and goals has {len(lasts)}, but they must pair up."
            )
        firsts, lasts = (np.array(cells) for cells in np.broadcast_arrays(firsts, lasts))
        with self._obstacles.lend(blocked) as cache:
            return _Request(cache, algorithm, max_nodes, partial, adjacent).run_all(firsts, lasts, threads)

    def journey(self, start: Cell, goal: Cell) -> Journey:
        """A way from `start` to `goal` at any distance: an outline now, and its `legs` as they are asked for.

        In a world that is held whole, its one leg is the route.
        """
        addressing = core_of(self.world).addressing
        first, last = self._cache.locate("start", start), self._cache.locate("goal", goal)
        if self._cache.store.is_whole:
            ends = [addressing.named(row) for row in self._cache.store.cells_of(np.concatenate([first, last]))]
            return OneLegJourney(self.world, np.array(ends), lambda: self.route(ends[0], ends[1]))
        return PagedJourney(self._atlas, np.concatenate([first, last]))

    @cached_property
    def _atlas(self) -> Atlas:
        return Atlas(self._cache)

    def nearest(
        self,
        start: Cell,
        goals: Cells,
        algorithm: str = "astar",
        max_nodes: int | None = None,
        *,
        adjacent: bool = False,
        blocked: Cells | None = None,
        closes: ArrayLike | None = None,
        speed: float | None = None,
        depart: float | None = None,
    ) -> Route:
        """The route to the cheapest of many goals, in one search. Blocked goals are passed over.

        With `closes`, as in `route`, it leads to the one that can be reached soonest before it closes.
        """
        timetable = checked_timetable(self._cache.store, closes, speed, depart)
        with (self._by_time if timetable else self._obstacles).lend(blocked) as cache:
            run = _Request(cache, algorithm, max_nodes, False, adjacent).runner(timetable, False)
            return run(cache.locate("start", start), cache.locate_all("goals", goals))

    def raycast(self, a: Cell, b: Cell, *, blocked: Cells | None = None) -> Raycast:
        """Walk the straight line, or the great circle, from `a` toward `b` for as long as this walker can.

        The line stays on the level of `a`, and takes no ladder, ramp, link or drop.
        """
        with self._obstacles.lend(blocked) as cache:
            return raycast(cache, cache.locate("a", a), cache.locate("b", b))

    def cost_field(
        self,
        goals: Cells,
        max_cost: float | None = None,
        *,
        direction: str = "to",
        initial: ArrayLike | None = None,
        any_angle: bool = False,
        progress: Progress | None = None,
    ) -> CostField:
        """Every cell's exact cost "to" the nearest goal, or "from" it, up to `max_cost`.

        `initial` is a cost, of any sign, for each goal. It is added to every way that ends or starts there.
        With `any_angle`, ways go in every direction and not only in the grid's eight, so isochrones are round.
        `progress` is called now and then with the number of cells that were just settled.
        """
        cache, direction = self._cache, _checks.choice("direction", direction, ("to", "from"))
        if any_angle := _checks.flag("any_angle", any_angle):
            require_diagonals(self.walker, argument("any_angle"))
        _checks.callback("progress", progress)
        located = cache.locate_all("goals", goals)
        costs = checked_initial(initial, goals, len(located))
        limit, snapshot = checked_max_cost(cache.store, max_cost, float(costs.min(initial=0))), cache.store.snapshot()
        return cache.query(
            lambda scratch: CostField(
                cache, scratch, snapshot, cache.nodes(located), costs, limit, direction, any_angle, progress
            )
        )

    def corridor(
        self, start: Cells, goal: Cells, *, any_angle: bool = False, progress: Progress | None = None
    ) -> Floats:
        """Like a field's `costs`: the cost of the best route from `start` to `goal` through each cell."""
        self._cache.store.require_whole("A corridor", "Add the cost_at of two fields with max_cost, for a region.")
        addressing = core_of(self.world).addressing
        starts, goals = addressing.rows("start", start), addressing.rows("goal", goal)
        outward = self.cost_field(starts, direction="from", any_angle=any_angle, progress=progress).costs
        return outward + self.cost_field(goals, any_angle=any_angle, progress=progress).costs

    def cost_matrix(
        self,
        origins: Cells,
        destinations: Cells | None = None,
        threads: int | None = None,
        *,
        client: Any = None,
        progress: Progress | None = None,
    ) -> Floats:
        """Exact costs indexed [origin, destination], inf where there is no way. By default among the origins.

        It runs on threads, or on the Dask cluster of `client`. `progress` is called with the number of origins
        that were just finished.
        """
        cache, addressing, threads = self._cache, core_of(self.world).addressing, thread_count(threads)
        _checks.callback("progress", progress)
        rows = np.atleast_2d(addressing.rows("origins", origins))
        columns = rows if destinations is None else np.atleast_2d(addressing.rows("destinations", destinations))
        if len(rows) * len(columns) > MOST_ENTRIES:
            raise LimitError(
                f"{len(rows):,} origins and {len(columns):,} destinations make a matrix of over {MOST_ENTRIES:,} "
                "costs. Pass some of the origins at a time, or use cost_field for the cost to the nearest."
            )
        if client is None:
            located = cache.locate_all("origins", rows), cache.locate_all("destinations", columns)
            return cost_matrix(cache, *located, threads, progress)
        _checks.optional_module("distributed", "cluster", "A cost matrix on a cluster")
        from orbway.routing._cluster import cluster_matrix

        return cluster_matrix(cache, rows, columns, client, progress)

    def reachable(self, start: Cell, goal: Cell) -> bool:
        """Whether there is a route. Only in a lazy world, or with one-way steps, does it take a search to tell."""
        cache = self._cache
        if not cache.islands_decide:
            route = self.route(start, goal)
            if route.status is Status.OUT_OF_BUDGET:
                raise LimitError(f"goal {goal} wasn't reached within a search's budget, so the answer is unknown.")
            return bool(route)
        ends = np.concatenate([cache.locate("start", start), cache.locate("goal", goal)])
        return cache.query(
            lambda scratch: bool(cache.walkable(ends).all() and cache.joined(scratch, ends[:1], ends[1:])[0])
        )

    def is_walkable(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """Whether this walker can stand in cells."""
        return self._cell_costs(cells, level=level) != BLOCKED

    def _cell_costs(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """What cells cost this walker, before friction and zones."""
        cache, chosen = self._cache, core_of(self.world).addressing.select("cells", cells, level)
        located = chosen.nodes if cache.store.is_whole else cache.store.cells_of(chosen.nodes)
        return chosen.result(cache.query(lambda _: cache.costs(cache.nodes(located))))

    def why_blocked(self, cell: Cell) -> str | None:
        """What keeps this walker out of a cell, such as "a wall"; None if nothing does."""
        cache, located = self._cache, self._cache.locate("cell", cell)
        return cache.query(lambda _: blockage(cache.tables, int(cache.prepare(cache.nodes(located))[0])))

    def snap(self, cell: Cell, *, max_distance: float | None = None) -> tuple[int, ...] | None:
        """The walkable cell closest to `cell`, which may be itself; None if none is within `max_distance` metres."""
        cache, located = self._cache, self._cache.locate("cell", cell)
        unbounded = max_distance is None or (isinstance(max_distance, float) and max_distance == math.inf)
        within = math.inf if unbounded else _checks.number("max_distance", max_distance, 0)

        def closest(scratch: Scratch) -> Ints:
            return cache.store.cells_of(Query(cache, scratch).closest_walkable(int(cache.nodes(located)[0]), within))

        return min(map(core_of(self.world).addressing.named, cache.query(closest)), default=None)

    def neighbors(self, cell: Cell) -> list[NavEdge]:
        """Every legal step from a cell."""
        cache, located = self._cache, self._cache.locate("cell", cell)

        def steps(_: Scratch) -> list[NavEdge]:
            node, edge, edges = int(cache.prepare(cache.nodes(located))[0]), -1, []
            while (step := _step_from(cache.tables.graph, node, edge))[1] != NO_NODE:
                edge, other, weight = step
                target = core_of(self.world).addressing.named(cache.store.cells_of(np.array(other)))
                edges.append(NavEdge(target, weight_to_metres(cache.store.shape, weight)))
            return edges

        return cache.query(steps)

    def islands(self, level: int = 0) -> Ints:
        """A grid of the groups of cells that can reach each other, from 1 for the largest; 0 if unwalkable.

        Sizes count every level. A link, a drop or a step that goes one way doesn't join two islands.
        """
        cache = self._cache
        cache.store.require_whole(
            "Listing islands", "A cost field with max_cost shows what a cell reaches in its region."
        )
        chosen = core_of(self.world).addressing.select("cells", None, level)

        def numbered(_: Scratch) -> Ints:
            cache.build_all()
            assert cache.islands is not None
            nodes = np.flatnonzero(cache.tables.graph.cost)
            found = cache.islands.mutual().of(nodes)
            sizes = np.bincount(found)
            firsts = np.zeros_like(sizes)
            firsts[found[::-1]] = nodes[::-1]
            numbers = np.zeros(cache.store.nodes, np.int32)
            numbers[nodes] = np.argsort(np.lexsort((firsts, -sizes)))[found] + 1
            return numbers[chosen.nodes].astype(np.int64).reshape(chosen.shape)

        return cache.query(numbered)

    @cached_property
    def _by_time(self) -> Obstacles:
        """Lends tables whose costs are times: those of a walker that avoids only its forbidden zones."""
        if not penalties_of(self.walker):
            return self._obstacles
        forbidden = {name: None for name, factor in self.walker.avoid.items() if factor is None}
        return Obstacles(GraphCache(self.world, dataclasses.replace(self.walker, avoid=forbidden)))

    def _entrances(self) -> Ints:
        """The cells by which the hierarchy enters chunks."""
        self._cache.update(hierarchy=True)
        return self._cache.query(lambda _: self._cache.store.cells_of(self._cache.hierarchy().gate_nodes()))

    def _rebuild_counts(self) -> Ints:
        """How often the hierarchy has built each chunk."""
        self._cache.update(hierarchy=True)
        return self._cache.query(lambda _: self._cache.hierarchy().rebuilds.copy())


class _Request:
    """The checked options of a request for routes."""

    def __init__(self, cache: GraphCache, algorithm: str, max_nodes: int | None, partial: bool, adjacent: bool) -> None:
        self._cache = cache
        self._algorithm = _checks.choice("algorithm", algorithm, _ALGORITHMS)
        if algorithm == "any_angle":
            require_diagonals(cache.walker, keyword("algorithm", algorithm))
        self._max_nodes = None if max_nodes is None else _checks.whole("max_nodes", max_nodes, 0)
        self._partial, self._adjacent = _checks.flag("partial", partial), _checks.flag("adjacent", adjacent)

    def runner(self, timetable: Timetable | None, stops: bool) -> Callable[[Located, Located], Route]:
        """What finds each leg of one route."""
        if timetable is None:
            return self.run
        return TimedRequest(self._cache, timetable, self._max_nodes, self._partial, self._adjacent, stops).run

    def run(self, start: Located, goals: Located) -> Route:
        cache = self._cache
        snapshot = cache.store.snapshot()

        def find(scratch: Scratch) -> Route:
            first, lasts = cache.nodes(start).item(0), cache.nodes(goals)
            if self._algorithm == "any_angle":
                found = find_any_angle(cache, scratch, self._max_nodes, first, lasts, self._partial, self._adjacent)
            else:
                query = Query(cache, scratch, self._max_nodes)
                found = query.find(first, lasts, self._algorithm, self._partial, self._adjacent)
            return Route(cache, found, snapshot)

        try:
            return cache.query(find)
        except StoreFullError:
            return Route(cache, Found(Status.OUT_OF_BUDGET), snapshot)

    def run_all(self, starts: Located, goals: Located, threads: int) -> list[Route]:
        cache, routes = self._cache, cast(list[Route], [None] * len(starts))
        if cache.gives_plain_routes and self._algorithm in ALGORITHMS and not (self._partial or self._adjacent):
            snapshot = cache.store.snapshot()

            def take(first: int, records: list[bytes]) -> None:
                routes[first : first + len(records)] = [Route(cache, record, snapshot) for record in records]

            find_all(cache, np.stack([starts, goals], 1), self._algorithm, self._max_nodes, threads, take)
            return routes

        def find(index: int) -> None:
            routes[index] = self.run(starts[index : index + 1], goals[index : index + 1])

        cache.for_each(find, len(starts), threads)
        return routes


def find_path(start: Cell, goal: Cell, nav: Navigator) -> list[tuple[int, ...]] | None:
    """The cells of the exact cheapest route, or None if there is none."""
    route = _checks.instance("nav", nav, Navigator).route(start, goal, "astar")
    return [core_of(nav.world).addressing.named(row) for row in route.cells] if route else None
