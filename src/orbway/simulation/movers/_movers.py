"""The public face of the movers."""

import math
from enum import IntEnum
from itertools import compress
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Array, Bools, Floats, Ints, distinct
from orbway.base._errors import InvalidTypeError, InvalidValueError, LimitError, UnknownIdError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.geometry._cubesphere import components
from orbway.geometry._places import Point
from orbway.geometry._shape import Shape, cells_to_surface_points, distance_between
from orbway.routing._closes import Closes, Foresight, timetable_of
from orbway.routing._request import WIDEST_RANGE, checked_ranges, checked_terms, some_cells
from orbway.routing._status import STATUSES, Status
from orbway.routing._walker import Walker
from orbway.runtime._locking import atomic
from orbway.simulation.movers import _crowd
from orbway.simulation.movers._bodies import LEAST_RADIUS
from orbway.simulation.movers._crowd import FASTEST, MOST_TEAMS
from orbway.simulation.movers._orders import make_errands
from orbway.simulation.movers._traffic import MOST_BUDGET, Traffic
from orbway.simulation.movers.motion._positions import positions_of
from orbway.simulation.movers.planning._formation import cells_for, places_round
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._places import Place, holds_places

_STANDARD_WALKER = Walker()
_LATEST = 1e12


@public
class MoverState(IntEnum):
    """What a mover is doing."""

    IDLE = _crowd.IDLE
    """It has no goal: it stands, or is steered."""
    MOVING = _crowd.MOVING
    """It is on its way, or waits for its turn to get a route."""
    ARRIVED = _crowd.ARRIVED
    """It has reached its goal, or come as near as its order asks."""
    STUCK = _crowd.STUCK
    """No way leads to its goal, other bodies bar it, or it can't stand where it is. It goes on when that changes."""


@public
class Movers:
    """`Simulation.movers`. Its arrays are copies, with a row for each mover in the order of `ids`.

    >>> import orbway as ow
    >>> sim = ow.Simulation(ow.World.flat(5, 1))
    >>> sim.movers.send(sim.movers.spawn((0, 0), speed=4), (4, 0))
    >>> sim.step(60).arrived.tolist()
    [0]
    """

    __slots__ = ("_roster", "_store", "_traffic")

    def __init__(self, traffic: Traffic) -> None:
        self._traffic, self._roster, self._store = traffic, traffic.roster, core_of(traffic.world).store

    def __len__(self) -> int:
        return len(self._roster)

    def __repr__(self) -> str:
        counts = np.bincount(self.states, minlength=len(MoverState))
        return f"<Movers: {', '.join(f'{counts[state]:,} {state.name.lower()}' for state in MoverState)}>"

    @atomic
    def spawn(
        self,
        cells: Cells,
        speed: ArrayLike = 1.4,
        *,
        walker: Walker | None = None,
        radius: ArrayLike | None = None,
        team: ArrayLike = 0,
    ) -> Ints:
        """Add a mover in each of `cells`, and give their ids. `speed` is metres a second on plain level ground.

        One that is put where it can't stand steps out in the next tick. With a `radius` in metres it is a body, which
        overlaps no other: if it is put on one, it is moved to the nearest room. Bodies make way for their own `team`,
        a whole number, and for no other. A `Point` keeps its place within its cell.
        """
        walker = _STANDARD_WALKER if walker is None else _checks.instance("walker", walker, Walker)
        nodes = self._nodes("cells", cells)
        radii = (
            np.zeros(len(nodes)) if radius is None else _radii(radius, len(nodes), walker, self._store.shape.cell_width)
        )
        teams = np.broadcast_to(_per_mover("team", _checks.wholes("team", team, 0, MOST_TEAMS), len(nodes)), len(nodes))
        return self._traffic.spawn(nodes, self._points(cells, nodes), _speeds(speed, len(nodes)), radii, teams, walker)

    @atomic
    def send(
        self,
        ids: ArrayLike,
        goals: Cells | None = None,
        *,
        any_of: Cells | None = None,
        adjacent: bool = False,
        partial: bool = False,
        within: ArrayLike | None = None,
        queue: bool = False,
        formation: bool = False,
        closes: Closes | None = None,
        depart: ArrayLike = 0.0,
    ) -> None:
        """Send movers to one goal, or to one each; with `queue`, once they have done their present orders.

        Given `any_of` some cells in place of `goals`, each goes to the one that is cheapest for it, as it
        does among the cells of a `Place`. In a lazy world, those over 256 cells away are tried only when the nearer
        fail, the nearest first. With `any_of`, `within` is at most 256 cell widths over the root of their number.
        With `adjacent` they stop beside it, and with `within` at most so many metres from it. Either way it may be
        solid. With `partial`, those that have no way go as close as they can, and arrive there.
        With `formation` they keep their places relative to each other, round one goal.

        They leave in `depart` seconds, which is one number or one each. With `closes`, a Forecast or seconds from now,
        they take only ways that are in time. One whose cell closes round it is `caught`, and stays there.
        """
        traffic, rows = self._traffic, self._rows("ids", ids)
        adjacent, ranges = checked_terms(traffic.world, adjacent, within, len(rows), "movers")
        terms, queue = {"adjacent": adjacent, "partial": _checks.flag("partial", partial)}, _checks.flag("queue", queue)
        if (goals is None) == (any_of is None):
            raise InvalidTypeError("send takes either " + argument("goals") + " or " + keyword("any_of") + ".")
        choices: Ints | int = 0
        if _checks.flag("formation", formation):
            nodes = self._formed_up(rows, goals)
        elif any_of is not None:
            if not len(cells := some_cells(traffic.world, "any_of", any_of)):
                raise InvalidValueError(argument("any_of") + " has no cell, but must have one at least.")
            nodes, choices = self._choosing([cells], ranges)
        elif holds_places(goals) and len(places := [goals] if isinstance(goals, Place) else cast(Any, goals)):
            which = _one_each("goals", np.arange(len(places)), "place", len(rows))
            sets = [some_cells(traffic.world, "goals", place) for place in places]
            nodes, choices = (each[which] for each in self._choosing(sets, ranges))
        else:
            nodes = self._one_each("goals", goals, len(rows))
        timing = {"depart": self._departures(depart, len(rows)), "closes": self._outlook(closes, rows)}
        errands = make_errands(self._roster.ids[rows], goal=nodes, choices=choices, within=ranges, **terms, **timing)
        if queue:
            traffic.orders.enqueue(rows, errands, traffic.tick)
        else:
            last = _last_of_each(rows)
            if not traffic.orders.send(rows[last], errands[last], traffic.tick):
                return
        traffic.note_orders()

    @atomic
    def follow(self, ids: ArrayLike, target_id: ArrayLike, *, within: ArrayLike = 1.0) -> None:
        """Have movers keep `within` so many metres of one mover, or of one each, until they get other orders."""
        traffic, rows, targets = self._traffic, self._rows("ids", ids), self._rows("target_id", target_id)
        targets = _one_each("target_id", targets, "id", len(rows))
        if (rows == targets).any():
            own = self._roster.ids[rows[np.argmax(rows == targets)]]
            raise InvalidValueError(f"Mover {own} can't follow itself. Leave it out of " + argument("ids") + ".")
        errands, last = (
            make_errands(self._roster.ids[rows], within=checked_ranges(traffic.world, within, len(rows), "movers")),
            _last_of_each(rows),
        )
        traffic.orders.follow(rows[last], errands[last], targets[last], traffic.tick)
        traffic.note_orders()

    @atomic
    def teleport(self, ids: ArrayLike, cells: Cells) -> None:
        """Put movers in one cell, or in one each. Those that are on their way go on from there.

        A `Point` keeps its place within its cell.
        """
        rows = self._rows("ids", ids)
        nodes, last = self._one_each("cells", cells, len(rows)), _last_of_each(rows)
        points = self._points(cells, nodes)
        self._traffic.orders.teleport(
            rows[last], nodes[last], None if points is None else points[last], self._traffic.tick
        )
        self._traffic.note_orders()

    @atomic
    def steer(self, ids: ArrayLike, velocity: ArrayLike) -> None:
        """Give movers one velocity, or one each, until their next orders. They slide along walls, and count as idle.

        It is metres a second on plain level ground, in the axes of `positions`. A flat world's may leave out z.
        Their own speed counts only on ladders and ramps, so even one of speed 0 can be knocked back.
        """
        rows, given = self._rows("ids", ids), _checks.numbers("velocity", velocity)
        sizes = (3,) if self._store.shape.is_planet else (2, 3)
        if given.shape[:-1] not in ((), (len(rows),)) or given.shape[-1:] not in [(size,) for size in sizes]:
            raise InvalidValueError(
                argument("velocity") + f" has shape {given.shape}, but must be {' or '.join(map(str, sizes))} numbers, "
                f"or a row of those for each of the {len(rows)} movers."
            )
        _checks.refuse("velocity", given, ~(np.abs(given) <= FASTEST), f"each part is a number within ±{FASTEST:g}")
        velocities, last = np.zeros((len(rows), 3)), _last_of_each(rows)
        velocities[:, : given.shape[-1]] = given
        rows, moves = rows[last], velocities[last].any(axis=1)
        if not moves.all():
            self._traffic.orders.stop(rows[~moves])
        self._traffic.steer(rows[moves], velocities[last][moves])

    @atomic
    def stop(self, ids: ArrayLike) -> None:
        """Make movers idle where they are, and drop their queued orders."""
        self._traffic.orders.stop(self._rows("ids", ids))

    @atomic
    def remove(self, ids: ArrayLike) -> None:
        """Take movers away. Their ids are never used again."""
        self._traffic.remove(distinct(self._rows("ids", ids)))

    @atomic
    def set_speed(self, ids: ArrayLike, speed: ArrayLike) -> None:
        """Give movers one speed, or one each. At 0 they stand still unless they are steered, and keep their orders."""
        rows = self._rows("ids", ids)
        self._roster.set_speeds(rows, _speeds(speed, len(rows)))

    def waypoints(self, id: int) -> Ints:
        """The waypoints that a mover has yet to reach, as rows like `cells`. Empty while it has no route."""
        leg = self._roster.legs[self._rows("id", _checks.whole("id", id))[0]]
        return self._cells(self._roster.crowd.waypoints["node"][leg["next"] : leg["end"]])

    def why_stuck(self, id: int) -> Status | None:
        """Why a mover is stuck, such as UNREACHABLE, GOAL_BLOCKED or CROWDED. None if it isn't."""
        rows = self._rows("id", _checks.whole("id", id))
        order = self._roster.orders[rows[0]]
        if order["state"] != _crowd.STUCK:
            is_crowded = self._roster.legs["solid"][rows[0]] and self._traffic.bodies.are_crowded(rows)[0]
            return Status.CROWDED if is_crowded else None
        # Older saves give no reason.
        return STATUSES[order["reason"]] if order["reason"] else Status.UNREACHABLE

    def index(self, ids: ArrayLike) -> Any:
        """The row of one mover in `positions` and the other arrays, or an array of rows for a list of ids."""
        rows, roster = self._rows("ids", ids), self._roster
        rows = rows if len(roster) == roster.count else roster.rows().searchsorted(rows)
        return int(rows[0]) if isinstance(ids, Real) else rows

    def near(self, cell: Cell, radius: float) -> Ints:
        """The ids of the movers whose positions are within `radius` metres of a cell's centre, or of a `Point`.

        Distance is measured along the ground and in height, through any wall or floor.
        """
        world, shape, radius = self._traffic.world, self._store.shape, _checks.number("radius", radius, 0)
        core_of(world).addressing.node("cell", cell)
        here, positions = np.array(cell if isinstance(cell, Point) else world.position(cell), float), self.positions
        if shape.is_planet:
            rise = np.linalg.norm(positions, axis=1) - np.linalg.norm(here)
            apart = distance_between(shape, components(_under(shape, positions)), components(_under(shape, here)))
        else:
            rise, apart = positions[:, 2] - here[2], np.linalg.norm(positions[:, :2] - here[:2], axis=1)
        # A hole has no height.
        return np.asarray(self.ids[np.hypot(apart, np.nan_to_num(rise)) <= radius * (1 + 1e-9)])

    @property
    def ids(self) -> Ints:
        """Every mover's id, in the order of spawning. Once one is removed, ids and row numbers differ."""
        return self._roster.ids[self._roster.rows()]

    @property
    def cells(self) -> Ints:
        """The cell that each is in, as rows of (x, y, level) or (face, u, v, level)."""
        return self._cells(self._roster.bodies["node"][self._roster.rows()])

    @property
    def goals(self) -> Ints:
        """The cells that movers were last sent to; for an idle one its own, and for a follower its target's.

        With `any_of`, it is the one that the mover has chosen, or the nearest until it has a route.
        """
        orders, nodes = self._roster.orders, self._roster.bodies["node"]
        states = np.where(orders["resting"], orders["resting"] - 1, orders["state"])
        idle = (states == _crowd.IDLE) | (states == _crowd.STEERED)
        return self._cells(np.where(idle, nodes, orders["goal"])[self._roster.rows()])

    @property
    def states(self) -> Ints:
        """Each one's `MoverState`, as its number."""
        states, bodies = self._roster.orders["state"].astype(np.int64), self._traffic.bodies
        if len(bodies.members):
            states[states == _crowd.STEERED] = _crowd.IDLE
            states[bodies.rows[bodies.are_crowded(bodies.rows)]] = _crowd.STUCK
        return states[self._roster.rows()]

    @property
    def speeds(self) -> Floats:
        """The metres a second that each makes on plain level ground. Costs and slopes change its true pace."""
        return self._roster.legs["free_speed"][self._roster.rows()]

    @property
    def delays(self) -> Floats:
        """The seconds that each has lost to crowding since it was spawned."""
        return self._roster.legs["delay"][self._roster.rows()]

    @property
    def caught(self) -> Ints:
        """The ids of those that were sent with `closes`, and whose cells closed round them. They are stuck."""
        return self._roster.ids[self._roster.orders["caught"].nonzero()[0]]

    @property
    def radii(self) -> Floats:
        """Each body's radius in metres, and 0 for a soft mover."""
        return self._traffic.bodies.radii(self._roster.rows())

    @property
    def waiting(self) -> Ints:
        """The ids of the movers that wait for their turn to get a route."""
        rows = self._roster.waiting()
        ids = self._roster.ids[rows[self._roster.orders["depart"][rows] < self._traffic.tick + 1]]
        return np.setdiff1d(ids, self._traffic.path_queue.under_way(), assume_unique=True)

    @property
    def positions(self) -> Floats:
        """Where their feet are after the last tick, as (n, 3) metres in the axes of `World.position`."""
        bodies = self._roster.bodies
        return self._positions(bodies["node"], bodies["point"], bodies["lift"])

    @property
    def interpolated_positions(self) -> Floats:
        """Positions to draw: between those of the last two ticks, by the part of a tick that `advance` has kept."""
        before = self._last_positions()
        return before + (self.positions - before) * self._traffic.remainder

    @property
    def velocities(self) -> Floats:
        """Metres a second over the last tick, in the axes of `positions`. A teleport or a link counts as no motion."""
        return (self.positions - self._last_positions()) / self._traffic.tick_seconds

    @property
    def spacing(self) -> float:
        """The metres that movers try to keep between them, up to a cell's width. 0 turns avoidance off."""
        return self._traffic.spacing

    @spacing.setter
    def spacing(self, metres: float) -> None:
        self._traffic.spacing = _checks.number("spacing", metres, 0, self._store.shape.cell_width)

    @property
    def plan_budget(self) -> int:
        """The path cells that may be planned in a tick. At least one route always is."""
        return self._traffic.plan_budget

    @plan_budget.setter
    def plan_budget(self, cells: int) -> None:
        self._traffic.plan_budget = _checks.whole("plan_budget", cells, 1, MOST_BUDGET)

    @property
    def refresh_budget(self) -> int:
        """The chunks whose changed costs each kind of mover may learn in a tick."""
        return self._traffic.refresh_budget

    @refresh_budget.setter
    def refresh_budget(self, chunks: int) -> None:
        self._traffic.refresh_budget = _checks.whole("refresh_budget", chunks, 1, MOST_BUDGET)

    def _by_walker(self) -> list[tuple[Walker, Bools]]:
        """Each kind of walker, and which of `ids` are of that kind."""
        numbers = self._roster.orders["kind"][self._roster.rows()]
        return [(kind.walker, numbers == kind.number) for kind in self._traffic.kinds]

    def _nodes(self, name: str, cells: Cells | None) -> Ints:
        if cells is None:
            raise InvalidTypeError(f"{name} must be one cell or many, not None.")
        return core_of(self._traffic.world).addressing.select(name, cells).nodes

    def _points(self, cells: Cells, nodes: Ints) -> Floats | None:
        """The surface points of movers that are put in `nodes`, unless all are the centres of those."""
        places = [cells] * len(nodes) if isinstance(cells, Point) else cells if isinstance(cells, list | tuple) else ()
        if Point not in set(map(type, places)):
            return None
        places, shape = list(places) * (len(nodes) // len(places)), self._store.shape
        points, exact = cells_to_surface_points(shape, self._cells(nodes)), [isinstance(each, Point) for each in places]
        points[exact] = _under(shape, np.array(list(compress(places, exact)), float))
        return points

    def _choosing(self, sets: list[Ints], ranges: ArrayLike) -> tuple[Ints, Ints]:
        """For each set of goals, the node of one of them and the set's number."""
        most = max(map(len, sets))
        widest = WIDEST_RANGE * self._traffic.world.cell_size / math.sqrt(most)
        if np.max(ranges, initial=0) > widest:
            raise LimitError(
                argument("within") + f" may be at most {widest:.4g} metres for {most:,} goals, since a tick "
                "lists every cell in range. Give fewer goals, or a smaller range."
            )
        self._roster.choices.sweep()
        self._store.begin_use()
        nodes = self._store.nodes_numbered(np.array([cells[0] for cells in sets]))
        return nodes, np.array([self._roster.choices.add(cells) for cells in sets])

    def _departures(self, depart: ArrayLike, count: int) -> Floats:
        """In ticks, with 0 for now."""
        seconds = _per_mover("depart", _checks.numbers("depart", depart), count)
        _checks.refuse("depart", seconds, ~((seconds >= 0) & (seconds <= _LATEST)), f"it is 0 to {_LATEST:g} seconds")
        return np.where(seconds > 0, self._traffic.tick + seconds / self._traffic.tick_seconds, 0.0)

    def _outlook(self, closes: Closes | None, rows: Ints) -> int:
        traffic = self._traffic
        if closes is None or not len(rows):
            return 0
        self._store.require_whole("Sending movers with closes", "Load the part that floods as a world of its own.")
        for number in np.unique(self._roster.orders["kind"][rows]).tolist():
            timetable = timetable_of(traffic.world, traffic.kinds[number].walker, closes)
        now = traffic.tick * traffic.tick_seconds
        since = closes.tick * closes.tick_seconds if isinstance(closes, Foresight) else now
        if since > now * (1 + 1e-9):
            raise InvalidValueError(
                f"This forecast starts {since:g} s into a simulation, and this one is only at {now:g} s. Make it anew."
            )
        return self._roster.number_of(timetable, since)

    def _formed_up(self, rows: Ints, goal: Cells | None) -> Ints:
        """The nodes of a formation round a goal."""
        if goal is None or len(nodes := self._nodes("goals", goal)) != 1:
            raise InvalidValueError(
                keyword("formation") + " takes one cell as " + argument("goals") + ", for its middle."
            )
        if not len(rows):
            return rows
        middle, cells, kinds = (
            self._store.lasting_numbers(nodes),
            np.empty_like(rows),
            self._roster.orders["kind"][rows],
        )
        places = places_round(self._store.shape, self._cells(self._roster.bodies["node"][rows]), self._cells(nodes))
        radii = self._traffic.bodies.radii(rows)
        for number in np.unique(kinds).tolist():
            own = kinds == number
            cells[own] = cells_for(self._traffic.kinds[number].present, middle, places[own], radii[own])
        self._store.begin_use()
        return self._store.nodes_numbered(cells)

    def _one_each(self, name: str, cells: Cells | None, count: int) -> Ints:
        return _one_each(name, self._nodes(name, cells), "cell", count)

    def _cells(self, nodes: Array) -> Ints:
        return self._store.cells_of(nodes.astype(np.int64))

    def _rows(self, name: str, ids: object) -> Ints:
        roster = self._roster
        given = list(ids) if isinstance(ids, set | frozenset) else ids
        wanted = np.atleast_1d(_checks.numbers(name, given))
        if wanted.ndim != 1 or np.asarray(given).dtype == np.bool_:
            raise InvalidTypeError(f"{name} must be one id or a list of ids, not {_checks.shown(ids)}.")
        whole = np.where((np.abs(wanted) < roster.next_id) & (np.floor(wanted) == wanted), wanted, -1).astype(np.int64)
        if len(rows := roster.rows_of(whole)) < len(whole):
            place = np.argmin(np.isin(whole, roster.ids[rows]))
            unknown, why = wanted[place], "has been removed" if whole[place] >= 0 else "was never spawned"
            raise UnknownIdError(f"{name}: mover {unknown:.15g} {why}.")
        return rows

    def _last_positions(self) -> Floats:
        legs = self._roster.legs
        return self._positions(legs["last_node"], legs["last_point"], legs["last_lift"])

    def _positions(self, nodes: Array, points: Array, lifts: Array) -> Floats:
        rows = self._roster.rows()
        points = self._traffic.bodies.centres(points)
        numbers, positions = self._roster.orders["kind"][rows], np.empty((len(rows), 3))
        for kind in self._traffic.kinds:
            places = np.flatnonzero(numbers == kind.number)
            own, rules = rows[places], kind.cache.tables.rules
            positions[places] = positions_of(
                self._traffic.world, rules, kind.walker.boat, nodes[own], points[own], lifts[own]
            )
        return positions


def _under(shape: Shape, positions: Floats) -> Floats:
    """The surface points under positions."""
    if shape.is_planet:
        return np.asarray(positions / np.linalg.norm(positions, axis=-1, keepdims=True))
    return np.asarray(positions / shape.cell_width * (1, 1, 0) - (shape.origin_x, shape.origin_y, -1))


def _last_of_each(rows: Ints) -> Ints:
    """Of several orders for one mover, the last counts. Gives their places."""
    return np.arange(len(rows)) if len(rows) < 2 else len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]


def _one_each(name: str, values: Ints, what: str, count: int) -> Ints:
    if len(values) not in (1, count):
        raise InvalidValueError(
            argument(name) + f" has {len(values)} {what}s, but must be one {what} or one for each of the {count} ids."
        )
    return values if len(values) == count else values.repeat(count)


def _per_mover(name: str, values: Array, count: int) -> Array:
    if values.shape not in ((), (count,)):
        raise InvalidValueError(
            argument(name) + f" has shape {values.shape}, but must be one value or one for each of the {count} movers."
        )
    return values


def _speeds(speed: ArrayLike, count: int) -> Floats:
    speeds = _checks.numbers("speed", speed)
    _checks.refuse("speed", speeds, ~((speeds >= 0) & (speeds <= FASTEST)), f"a speed is from 0 to {FASTEST:g}")
    return _per_mover("speed", speeds, count)


def _radii(radius: ArrayLike, count: int, walker: Walker, cell_width: float) -> Floats:
    radii = _checks.numbers("radius", radius)
    allowed = np.isfinite(radii) & ((radii >= LEAST_RADIUS) | (radii == 0))
    _checks.refuse("radius", radii, ~allowed, f"a radius is at least {LEAST_RADIUS:g} metres, or 0 for a soft mover")
    if (needed := np.ceil(2 * radii.max(initial=0) / cell_width - 1e-9)) > walker.width:
        raise InvalidValueError(
            argument("radius") + f" is {radii.max():g} m, but can be at most half its walker's width, which is "
            f"{walker.width * cell_width / 2:g} m. Give walker=Walker(width={needed:.15g}), so that its routes fit it."
        )
    return np.broadcast_to(_per_mover("radius", radii, count), count)
