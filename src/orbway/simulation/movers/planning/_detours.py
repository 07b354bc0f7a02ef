"""Finding another way for a body that is held up by a long jam, or by bodies that can't give way."""

from contextlib import suppress
from functools import partial

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Int32s, Ints
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._request import Conditions, Goals
from orbway.routing._tick_planner import TickPlanner
from orbway.routing.lines._smoothing import smooth_all
from orbway.simulation.movers._crowd import (
    ARRIVED,
    BARRED,
    CLIMBING,
    MOVING,
    NO_NEED,
    STANDING,
    STEERED,
    UNHINDERED,
    YIELDING,
)
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._vectors import metres_per_unit
from orbway.simulation.movers.planning._routes import lay_routes
from orbway.store._slots import StoreFullError
from orbway.store._zones import cells_to_masks

_MOST_ASKING = 4
"""At one look."""
_MOST_CELLS = 30_000
"""That one search expands."""
_STALLED = 1.2
"""In seconds without headway: such a body is part of a jam."""
_REACH = 64
"""In cell widths. Bodies so close count, and a detour rejoins the route beyond them."""
_CLOSE = 4
"""Times the sum of two radii."""
_WAIT_FOR_EACH = 3
"""In radii that it could walk: how long a body expects to wait for each one in a jam."""


class Detours:
    """It searches on tables of its own, in which the cells of the jam are blocked."""

    def __init__(self, roster: Roster, kinds: list[MoverClass]) -> None:
        self._roster, self._kinds = roster, kinds

    def look(self, bodies: Ints, tick: int) -> int:
        """Serve some of the `bodies` that ask for another way, all close together. Gives their number."""
        roster, orders, agents = self._roster, self._roster.orders, self._roster.agents
        rows = bodies[agents["jammed"][bodies] != 0]
        if not len(rows):
            return 0
        modes = roster.legs["mode"][rows]
        rows = rows[(orders["need"][rows] == NO_NEED) & (orders["state"][rows] == MOVING) & (modes < CLIMBING)]
        rows = rows[(roster.legs["mode"][rows] != STANDING) & (roster.legs["speed"][rows] > 0)]
        # A way round knows nothing of closing times.
        rows = rows[orders["closes"][rows] == 0]
        if not len(rows):
            return 0
        rows = rows[np.argsort(agents["asked_after"][rows] - agents["stalled"][rows], kind="stable")]
        kind, points = self._kinds[orders["kind"][rows[0]]], roster.bodies["point"]
        alike = (orders["kind"][rows] == kind.number) & (self._widths(points[rows], rows[0]) < _REACH / 4)
        barred = agents["hindrance"][rows] == BARRED
        rows = rows[alike & (barred == barred[0]) & (agents["team"][rows] == agents["team"][rows[0]])][:_MOST_ASKING]
        agents["jammed"][rows], agents["asked_after"][rows] = False, agents["stalled"][rows]
        near = bodies[self._widths_from_way(points[bodies], rows[0]) < _REACH]
        conditions, jam, fixed = self._block(kind, rows, near)
        with kind.planner.under(conditions) as planner:
            self._serve(planner, rows, jam, fixed, near[orders["state"][near] == ARRIVED], tick)
        return len(rows)

    def _serve(self, planner: TickPlanner, rows: Ints, jam: Ints, fixed: Bools, arrived: Ints, tick: int) -> None:
        roster, agents, cache = self._roster, self._roster.agents, planner.cache
        kind, points = self._kinds[roster.orders["kind"][rows[0]]], roster.bodies["point"]
        for row in rows.tolist():
            apart = self._widths_from_way(points[jam], row) * cache.store.shape.cell_width / agents["radius"][row]
            worth = 2 * agents["stalled"][row] * roster.legs["speed"][row]
            worth += _WAIT_FOR_EACH * agents["radius"][jam[apart < _REACH]].sum()
            close = (apart < _CLOSE * (1 + agents["radius"][jam] / agents["radius"][row])) & ~np.isin(jam, rows)
            order = roster.orders[row]
            seeks_room = (order["within"] or order["adjacent"]) and not order["falls_short"]
            is_barred = (fixed & close).any() or (seeks_room and (self._widths(points[arrived], row) < _CLOSE).any())
            is_barred |= agents["hindrance"][row] == BARRED and fixed.any()
            if not (is_barred or close.any()):
                continue
            taken = roster.bodies["node"][arrived] if seeks_room else None
            with suppress(StoreFullError):
                if self._go_round(planner, row, np.inf if is_barred else worth, taken):
                    kind.cache.query(partial(self._follow, kind, row, tick))
                elif (fixed & close).any():
                    roster.legs["detouring"][row] = False

    def _centres(self, nodes: Array) -> Floats:
        store = self._kinds[0].cache.store
        return cells_to_surface_points(store.shape, store.cells_of(nodes.astype(np.int64)))

    def _widths_between(self, points: Floats, point: Floats) -> Floats:
        shape = self._kinds[0].cache.store.shape
        return np.asarray(distance_between(shape, components(points), components(point)) / shape.cell_width)

    def _widths(self, points: Floats, row: int) -> Floats:
        return self._widths_between(points, self._roster.bodies["point"][row])

    def _widths_from_way(self, points: Floats, row: int) -> Floats:
        """From a body or, if it has a link to take next and that is nearer, from the link's far end."""
        widths, waypoint = self._widths(points, row), self._roster.crowd.waypoints[self._roster.legs["next"][row]]
        if waypoint["straight"]:
            return widths
        landing = self._centres(np.array([waypoint["node"]]))[0]
        return np.asarray(np.minimum(widths, self._widths_between(points, landing)))

    def _block(self, kind: MoverClass, asking: Ints, near: Ints) -> tuple[Conditions, Ints, Bools]:
        """Gives the cells to keep out of, the rows in the jam, and which of those won't make way."""
        roster, store, agents, legs = self._roster, kind.cache.store, self._roster.agents, self._roster.legs
        stands, foreign = legs["mode"][near] == STANDING, agents["team"][near] != agents["team"][asking[0]]
        stalled = (agents["stalled"][near] > _STALLED) & ~stands
        fixed = (legs["speed"][near] == 0) | (roster.orders["state"][near] == STEERED) | (foreign & (stands | stalled))
        # A queue at a barrier would get going if it had another way, so it is no obstacle.
        queues = (stalled | (agents["stance"][near] == YIELDING)) & (agents["hindrance"][asking[0]] != BARRED)
        held = fixed | queues
        jam, fixed = near[held], fixed[held]
        own = roster.bodies["node"][asking]
        # Each has to be able to stand where it is. A narrow one that has nestled into a barrier backs out first.
        own = np.setdiff1d(own, roster.bodies["node"][jam[fixed]]) if kind.walker.width == 1 else own
        nodes = np.setdiff1d(self._nodes_under(jam), own)
        for row in asking.tolist() if kind.walker.width > 1 else ():
            nodes = nodes[self._widths(self._centres(nodes), row) > 0.75 * kind.walker.width]
        return Conditions(cells_to_masks(store.shape, store.cells_of(nodes))), jam, fixed

    def _start_of(self, cache: GraphCache, row: int) -> int:
        """A body's node or, if that is blocked, the nearest beside it that isn't."""
        store, node = cache.store, self._roster.bodies["node"].item(row)
        beside = store.neighbors_of(np.array([node % store.columns]))
        nodes = np.append(node, beside[beside >= 0].astype(np.int64) + node - node % store.columns)
        widths = self._widths(self._centres(nodes), row)
        widths[0] = 0
        return int(nodes[np.argmin(np.where(cache.query(lambda _: cache.walkable(nodes)), widths, np.inf))])

    def _nodes_under(self, rows: Ints) -> Ints:
        """The cells of bodies, and those whose centres they cover."""
        roster, store = self._roster, self._kinds[0].cache.store
        nodes = roster.bodies["node"][rows].astype(np.int64)
        under = [nodes]
        for row in rows[roster.agents["radius"][rows] > store.shape.cell_width / 2].tolist():
            node, widths = int(roster.bodies["node"][row]), roster.agents["radius"][row] / store.shape.cell_width
            columns = np.array([node % store.columns])
            for _ in range(int(widths + 0.5)):
                beside = store.neighbors_of(columns)
                columns = np.union1d(columns, beside[beside >= 0])
            covered = self._widths(self._centres(columns), row) <= widths
            under.append(columns[covered] + node - node % store.columns)
        return np.unique(np.concatenate(under))

    def _go_round(self, planner: TickPlanner, row: int, worth: float, taken: Array | None) -> bool:
        """Lay a way round the jam, if that adds at most `worth` metres to a body's route.

        With `taken`, it may end in any other cell that fulfils the body's order.
        """
        roster = self._roster
        leg = roster.legs[row]
        ahead = roster.crowd.waypoints[leg["next"] : leg["end"]].copy()
        points = self._centres(ahead["node"])
        widths = self._widths(points, row)
        rejoin = int(np.argmax(np.append(self._widths_from_way(points, row)[:-1] > _REACH, True)))
        # Of the present leg, only the share that lies ahead counts.
        behind = self._widths(leg["start"][None], row)[0]
        planned = ahead["cost"][0] * widths[0] / max(widths[0] + behind, 1e-9) + ahead["cost"][1 : rejoin + 1].sum()
        lay = partial(self._lay, planner.cache, row, planned + worth, ahead[rejoin + 1 :])
        order, goals = roster.orders[row], Goals(planner.cache.numbers(ahead["node"][[rejoin]]))
        if rejoin + 1 == len(ahead) and taken is not None:
            cells, aims = planner.cache.numbers(np.array([order["goal"]])), leg["aim"][None].copy()
            goals = Goals(cells, bool(order["adjacent"]), float(order["within"]), aims)
        taken = NO_INTS if taken is None or goals.are_plain else taken
        return planner.short_path(self._start_of(planner.cache, row), goals, taken, _MOST_CELLS, lay)

    def _lay(self, cache: GraphCache, row: int, most: float, rest: Array, path: Int32s) -> bool:
        """Within a query: lay a path and then the `rest` of the route, if the first costs at `most` so much."""
        roster, paths, leg = self._roster, smooth_all(cache, [path]), self._roster.legs[row]
        count = int(paths.sizes[0, 0])
        if paths.smoothed.costs[count - 1] > most:
            return False
        at = roster.take_waypoints(count + len(rest))
        cache.until_supplied(lambda graph: lay_routes(graph, roster.crowd, np.array([row]), paths, at))
        if path[0] != roster.bodies["node"][row]:
            leg["next"], first = at, roster.crowd.waypoints[at]
            first["cost"] = first["original"] = cache.store.shape.cell_width
        roster.crowd.waypoints[at + count : at + count + len(rest)] = rest
        leg["end"], leg["detouring"] = at + count + len(rest), True
        if roster.agents["hindrance"][row] == BARRED:
            roster.agents["hindrance"][row], roster.agents["resigned"][row] = UNHINDERED, 0.0
        roster.agents["detour"][row] = paths.smoothed.distances[count - 1] / metres_per_unit(cache.store.shape)
        return True

    def _follow(self, kind: MoverClass, row: int, tick: int, _: object) -> None:
        self._roster.follow_routes(kind.cache, np.array([row]), tick)
